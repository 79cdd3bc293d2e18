//! A comparison of two reports, as text or JSON.

mod figures;
pub(crate) mod json;
mod method;
mod overview;
mod sentences;

use super::text::Screen;
use super::text::page::Page;
use crate::diff::Diff;
pub(crate) use sentences::regression;

/// The overview, or with METHOD each match in detail. `all` leaves out no cold block.
pub(crate) fn text(diff: &Diff, screen: Screen, top: usize, all: bool) -> String {
    let mut page = Page::new(screen);
    overview::write_runs(&mut page, diff);
    match diff.method {
        Some(_) => method::write_matches(&mut page, diff, top, all),
        None => overview::write_changes(&mut page, diff, top),
    }
    page.finish()
}
