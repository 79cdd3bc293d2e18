//! One page that needs no network: the source, the graph, the listing and an overview, as
//! `doc/html.md` tells.
//!
//! Figures, links and geometry are all made in Rust. The scripts in `page/` only show them.

mod document;
mod drawing;
mod entry;
mod figures;
mod flame;
mod layout;
mod listing;
mod method;
mod overview;
mod passes;
mod source;

use std::io::Write;

use anyhow::Result;
use rayon::prelude::*;

use crate::profile::Function;
use crate::view::{Excerpt, Figures, Links, MethodView, View};
use document::inert_json;
use flame::FlameData;
use method::MethodData;
use overview::OverviewData;

/// Unless told otherwise, a page stops at this many methods or instructions. That is about 9 MB.
const USUAL_METHODS: usize = 300;
const USUAL_INSTRUCTIONS: usize = 60_000;
/// It has this many of the hottest however long they are.
const LEAST_METHODS: usize = 5;
/// The same limits for the further methods that matter by their cost with callees, which they do from
/// this percentage of the profile.
const USUAL_CALLERS: usize = 150;
const INSTRUCTIONS_OF_CALLERS: usize = 40_000;
const CALLER_MATTERS: f64 = 0.5;

/// `all` shows every method, and folds nothing.
pub(crate) fn write(view: View, top: Option<usize>, all: bool, out: &mut impl Write) -> Result<()> {
    let asked = if all { Some(usize::MAX) } else { top };
    let mut shown = shown_methods(view, asked);
    let callers = callers_that_matter(view, all);
    if all || top.is_none() {
        add_callers(view, &mut shown, &callers, all);
    }
    let links = Links::new(view, &shown, all);
    let with_passes = passes::choose(&shown, &links);
    let chosen = shown.iter().zip(&with_passes).filter(|(_, chosen)| **chosen);
    view.profile.expect_histories(chosen.map(|(of, _)| of.method.function));
    let methods = (shown.par_iter().zip(with_passes).with_max_len(1))
        .map(|(&of, with_passes)| inert_json(&MethodData::new(of, &links, !all, with_passes)))
        .collect::<Result<Vec<_>, _>>()?;
    let listed = asked.unwrap_or(0).max(USUAL_METHODS);
    let flame = FlameData::new(view, &links).as_ref().map(inert_json).transpose()?;
    let overview = OverviewData::new(view, &links, listed, &callers, all);
    Ok(document::write(&inert_json(&overview)?, flame.as_deref(), &methods, out)?)
}

/// The `asked` number of the hottest methods, or else as many as usually fit.
fn shown_methods(view: View<'_>, asked: Option<usize>) -> Vec<MethodView<'_>> {
    let functions: Vec<_> = view.placed().take(asked.unwrap_or(USUAL_METHODS)).collect();
    fitting(view, &functions, if asked.is_some() { usize::MAX } else { USUAL_INSTRUCTIONS })
}

/// By their cost with callees.
fn callers_that_matter(view: View<'_>, all: bool) -> Vec<Function<'_>> {
    let profile = view.profile;
    let callers = view.functions_and_callers().filter_map(|it| Some((it, it.total_costs()?)));
    let callers = callers
        .filter(|(_, total)| all || Figures::of_profile(profile, total).reaches(CALLER_MATTERS));
    profile.ranked(callers, |(_, total)| total).into_iter().map(|(function, _)| function).collect()
}

/// `shown` stays in the order of the profile.
fn add_callers<'p>(
    view: View<'p>,
    shown: &mut Vec<MethodView<'p>>,
    callers: &[Function<'p>],
    all: bool,
) {
    let (most, room) =
        if all { (usize::MAX, usize::MAX) } else { (USUAL_CALLERS, INSTRUCTIONS_OF_CALLERS) };
    let is_new = |function: &Function| {
        function.origin().is_ok()
            && shown.binary_search_by_key(&function.id, |of| of.method.id).is_err()
    };
    let new: Vec<Function> = callers.iter().copied().filter(is_new).take(most).collect();
    shown.extend(fitting(view, &new, room));
    shown.sort_by_key(|of| of.method.id);
}

/// The first of `functions`, as long as they have no more instructions than there is `room` for.
fn fitting<'p>(view: View<'p>, functions: &[Function<'p>], room: usize) -> Vec<MethodView<'p>> {
    // Only decoding tells how long a method is, and that is done for a few at a time.
    const BATCH: usize = 16;
    let methods = functions.chunks(BATCH).flat_map(|batch| {
        batch.par_iter().filter_map(|&function| view.method(function)).collect::<Vec<_>>()
    });
    let mut instructions = 0;
    let fitting = methods.enumerate().take_while(|(rank, of)| {
        instructions += Excerpt::longest(*of);
        *rank < LEAST_METHODS || instructions <= room
    });
    fitting.map(|(_, of)| of).collect()
}
