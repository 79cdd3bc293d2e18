//! Text for a terminal: the summary of an annotation, the overview, and listings.

mod cells;
mod listing;
mod method;
mod overview;
pub(crate) mod page;
mod sections;
mod source;
pub(crate) mod summary;

use crate::view::View;
use page::Page;
pub use page::Screen;

/// The overview, or with METHOD its listings. `all` folds nothing.
pub(crate) fn report(view: View, screen: Screen, top: usize, all: bool) -> String {
    let mut page = Page::new(screen);
    match view.query() {
        Some(query) => method::write_matches(&mut page, view, query, top, all),
        None => overview::write(&mut page, view, top, all),
    }
    page.finish()
}
