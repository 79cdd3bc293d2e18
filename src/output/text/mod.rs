//! Text for a terminal: the summary of an annotation, the overview, and listings.

mod breakdowns;
mod cells;
mod listing;
mod method;
mod overview;
pub(crate) mod page;
mod passes;
mod sections;
mod source;
pub(crate) mod summary;
mod tree;

use crate::view::View;
use page::Page;
pub use page::Screen;

/// The methods that are listed, unless `top` says otherwise.
const USUAL_METHODS: usize = 10;

/// The overview, or with METHOD its listings. `all` folds nothing.
pub(crate) fn report(view: View, screen: Screen, top: Option<usize>, all: bool) -> String {
    let top = if all { Some(usize::MAX) } else { top };
    let (mut page, listed) = (Page::new(screen), top.unwrap_or(USUAL_METHODS));
    match view.query() {
        Some(query) => method::write_matches(&mut page, view, query, listed, all),
        None if view.shows_passes() => method::write_hottest_passes(&mut page, view, listed, all),
        None => return overview::page(view, screen, top, all).finish(),
    }
    page.finish()
}

/// The call tree, or with METHOD its callers and callees.
pub(crate) fn call_tree(view: View, screen: Screen, top: Option<usize>, all: bool) -> String {
    if view.profile.total.is_empty() {
        return report(view, screen, top, all);
    }
    let mut page = Page::new(screen);
    tree::write(&mut page, view, top, all);
    page.finish()
}
