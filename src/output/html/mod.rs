//! One page that needs no network: the source, the graph, the listing and an overview, as
//! `doc/html.md` tells.
//!
//! Figures, links and geometry are all made in Rust. The scripts in `page/` only show them.

mod document;
mod drawing;
mod figures;
mod layout;
mod listing;
mod method;
mod overview;
mod source;

use std::io::Write;

use anyhow::Result;
use rayon::prelude::*;

use crate::view::{Links, MethodView, View};
use document::inert_json;
use method::MethodData;
use overview::OverviewData;

/// Unless told otherwise, a page stops at this many methods or instructions. That is about 9 MB.
const USUAL_METHODS: usize = 300;
const USUAL_INSTRUCTIONS: usize = 60_000;
/// It has this many of the hottest however long they are.
const LEAST_METHODS: usize = 5;

/// `all` shows every method, and folds nothing.
pub(crate) fn write(view: View, top: Option<usize>, all: bool, out: &mut impl Write) -> Result<()> {
    let asked = if all { Some(usize::MAX) } else { top };
    let shown = shown_methods(view, asked);
    let links = Links::new(view, &shown);
    let methods = (shown.par_iter().with_max_len(1))
        .map(|&of| inert_json(&MethodData::new(of, &links, !all)))
        .collect::<Result<Vec<_>, _>>()?;
    let listed = asked.unwrap_or(0).max(USUAL_METHODS);
    let overview = OverviewData::new(view, &links, listed, all);
    Ok(document::write(&inert_json(&overview)?, &methods, out)?)
}

/// The `asked` number of the hottest methods, or else as many as usually fit.
fn shown_methods(view: View<'_>, asked: Option<usize>) -> Vec<MethodView<'_>> {
    // Only decoding tells how long a method is, and that is done for a few at a time.
    const BATCH: usize = 16;
    let functions: Vec<_> = view.placed().take(asked.unwrap_or(USUAL_METHODS)).collect();
    let methods = functions.chunks(BATCH).flat_map(|batch| {
        batch.par_iter().filter_map(|&function| view.method(function)).collect::<Vec<_>>()
    });
    let mut instructions = 0;
    let fitting = methods.enumerate().take_while(|(rank, of)| {
        instructions += of.method.graph.instructions.len();
        asked.is_some() || *rank < LEAST_METHODS || instructions <= USUAL_INSTRUCTIONS
    });
    fitting.map(|(_, of)| of).collect()
}
