//! One page that needs no network: the graph, the listing and an overview, as `doc/html.md` tells.
//!
//! Figures, links and geometry are all made here. The scripts in `page/` only show them.

mod document;
mod drawing;
mod figures;
mod layout;
mod method;
mod order;
mod overview;
mod places;
mod summary;

use std::io::Write;

use anyhow::Result;
use rayon::prelude::*;

use crate::profile::Profile;
use document::inert_json;
use method::MethodData;
use overview::Overview;
use places::Places;

/// Unless told otherwise, a page stops at this many methods or instructions. That is about 9 MB.
pub(crate) const USUAL_METHODS: usize = 300;
const USUAL_INSTRUCTIONS: usize = 60_000;
/// It has this many of the hottest however long they are.
const LEAST_METHODS: usize = 5;

/// `all` shows every method, and folds nothing.
pub(crate) fn write(
    profile: &Profile,
    top: Option<usize>,
    all: bool,
    out: &mut impl Write,
) -> Result<()> {
    let asked = if all { Some(usize::MAX) } else { top };
    let shown = asked.unwrap_or_else(|| usual_count(profile)).min(profile.methods.len());
    let places = Places::new(profile, shown);
    let methods = (0..shown)
        .into_par_iter()
        .map(|number| inert_json(&MethodData::new(profile, &places, number, !all)))
        .collect::<Result<Vec<_>, _>>()?;
    let overview = Overview::new(profile, &places, asked.unwrap_or(0).max(USUAL_METHODS));
    Ok(document::write(&inert_json(&overview)?, &methods, out)?)
}

fn usual_count(profile: &Profile) -> usize {
    let mut instructions = 0;
    let fitting = profile.methods.iter().take_while(|method| {
        instructions += method.graph.instructions.len();
        instructions <= USUAL_INSTRUCTIONS
    });
    fitting.count().clamp(LEAST_METHODS, USUAL_METHODS)
}
