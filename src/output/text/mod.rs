//! Text for a terminal: the summary of an annotation, the overview, and listings.

mod cells;
mod listing;
mod method;
mod overview;
pub(crate) mod page;
mod sections;
pub(crate) mod summary;

use crate::profile::Profile;
use page::Page;

/// What text is laid out for.
#[derive(Clone, Copy, Debug)]
pub struct Screen {
    /// In columns.
    pub width: usize,
    /// Whether to write ANSI colours.
    pub colour: bool,
}

impl Default for Screen {
    fn default() -> Self {
        Self { width: 160, colour: false }
    }
}

/// The overview, or with METHOD its listings. `all` folds nothing.
pub(crate) fn report(profile: &Profile, screen: Screen, top: usize, all: bool) -> String {
    let mut page = Page::new(screen);
    match &profile.query {
        Some(query) => method::write_matches(&mut page, profile, query, top, all),
        None => overview::write(&mut page, profile, top),
    }
    page.finish()
}
