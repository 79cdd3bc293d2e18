//! A method's passes for the page. It holds what each pass changed, and the page replays that.
//! `page/pass-types.d.ts` has the same types.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::drawing::{Drawing, text_size};
use super::figures::Figures;
use crate::graph::Graph;
use crate::profile::passes::{Change, Edit};
use crate::view::{Excerpt, Links, MethodView, Passes, tally};

/// Unless asked for all, a page has the passes of this many methods, or IR instructions in their
/// last graphs. That is a little over 1 MB.
const USUAL_METHODS: usize = 40;
const USUAL_IR: usize = 3_000;
/// In characters, as in `page/pass-shapes.js`: what stands before an instruction, and the most of
/// it that a block shows.
const MARGIN: usize = 10;
const LONGEST_TEXT: usize = 52;

/// For each of the `shown` methods, whether the page has its passes. The hottest has, unless
/// it is so large that the page has only an excerpt of it.
pub(super) fn choose(shown: &[MethodView], links: &Links) -> Vec<bool> {
    let (mut methods, mut ir) = (0, 0);
    let fits = |of: &MethodView| {
        let length = of.method.graph.ir.len();
        let has_room = methods == 0 || methods < USUAL_METHODS && ir + length <= USUAL_IR;
        let is_usual = has_room && links.excerpt(of.method.id).is_whole();
        let is_chosen = length > 0 && (is_usual || of.view.shows_passes());
        if is_chosen {
            (methods, ir) = (methods + 1, ir + length);
        }
        is_chosen
    };
    shown.iter().map(fits).collect()
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PassesData {
    passes: Vec<Pass>,
    shapes: Vec<Shape>,
    /// By id, what becomes of the instructions that live to the end.
    outcomes: BTreeMap<u32, Outcome>,
    /// For each machine instruction, the id of its IR.
    ir_of: Vec<Option<u32>>,
    /// By header, why a loop is scalar.
    scalar_loops: BTreeMap<String, String>,
}

#[derive(Serialize)]
struct Pass {
    name: String,
    /// Left out if it changed nothing.
    #[serde(flatten)]
    effect: Option<Effect>,
}

#[derive(Serialize)]
struct Effect {
    tally: String,
    shape: usize,
    changes: Vec<ChangeData>,
    /// The name of each block that changed, its ids, and the cost that they end up with.
    blocks: Vec<(String, Vec<u32>, Option<Figures>)>,
}

/// An id, a kind of change, and that change in words; then the instruction's new text and details.
#[derive(Serialize)]
#[serde(untagged)]
enum ChangeData {
    Plain(u32, &'static str, String),
    WithText(u32, &'static str, String, String, String),
}

#[derive(Serialize)]
struct Shape {
    blocks: Vec<String>,
    /// The header of each loop.
    loops: Vec<String>,
    drawing: Drawing,
}

#[derive(Serialize)]
struct Outcome {
    #[serde(skip_serializing_if = "Option::is_none")]
    figures: Option<Figures>,
    /// Its first machine instruction.
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    locations: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl PassesData {
    pub(super) fn new(of: MethodView, excerpt: &Excerpt) -> Option<Self> {
        let (all, graph) = (of.passes()?, of.method.graph);
        let history = &all.history;
        let passes = history.passes.iter().enumerate().map(|(index, pass)| {
            let blocks = pass.blocks.iter().map(|(name, ids)| {
                let figures = Figures::if_sampled(&all.figures(ids.iter().copied()));
                (name.to_string(), ids.clone(), figures)
            });
            let effect = history.has_effect(index).then(|| Effect {
                tally: tally(pass),
                shape: pass.shape,
                changes: pass.changes.iter().map(ChangeData::new).collect(),
                blocks: blocks.collect(),
            });
            Pass { name: pass.name.clone(), effect }
        });
        let outcomes = all.rows().map(|row| {
            let locations = history.last(row.id).and_then(|it| it.ir.attribute(" locations:"));
            let outcome = Outcome {
                figures: Figures::if_sampled(&row.figures),
                at: row.first_instruction.and_then(|at| excerpt.instructions.number(at)),
                locations: locations.map(str::to_owned),
                reason: all.reason(row.id).map(|reason| reason.text),
            };
            (row.id, outcome)
        });
        let scalar_loops = (0..graph.loops.len()).filter_map(|index| {
            Some((graph.loop_name(index).to_owned(), all.loop_reason(index)?.text))
        });
        let kept = (0..graph.instructions.len()).filter(|&at| excerpt.instructions.has(at));
        let ids = kept.map(|at| graph.ir_of(&graph.instructions[at])?.id());
        Some(Self {
            passes: passes.collect(),
            shapes: shapes(&all),
            outcomes: outcomes.collect(),
            ir_of: ids.collect(),
            scalar_loops: scalar_loops.collect(),
        })
    }
}

impl ChangeData {
    fn new(change: &Change) -> Self {
        let (id, kind, phrase) = (change.id, change.edit.key(), change.phrase());
        match change.edit {
            Edit::Removed(_) | Edit::Moved | Edit::Reordered => Self::Plain(id, kind, phrase),
            Edit::Added | Edit::Inputs | Edit::Attributes(_) => {
                Self::WithText(id, kind, phrase, text_of(change), change.after.details())
            }
        }
    }
}

/// A `Goto` is without its target, which the edges show and a pass can change unremarked.
fn text_of(change: &Change) -> String {
    let ir = &change.after.ir;
    if ir.kind() == "Goto" { format!("{} Goto", ir.name()) } else { ir.brief() }
}

/// A block has room for what it holds in any pass with that shape, so that stepping moves nothing.
fn shapes(all: &Passes) -> Vec<Shape> {
    let history = &all.history;
    let mut widths: FxHashMap<u32, usize> = FxHashMap::default();
    for change in history.passes.iter().flat_map(|pass| &pass.changes) {
        let width = widths.entry(change.id).or_default();
        *width = text_of(change).chars().count().min(LONGEST_TEXT).max(*width);
    }
    // For each block, its longest text and its number of lines: now, and at most in each shape.
    let mut now: FxHashMap<&str, (usize, usize)> = FxHashMap::default();
    let mut most: Vec<Vec<(usize, usize)>> =
        history.shapes.iter().map(|shape| vec![(0, 0); shape.blocks.len()]).collect();
    for pass in &history.passes {
        for (name, ids) in &pass.blocks {
            let longest = ids.iter().filter_map(|id| widths.get(id)).max();
            now.insert(name, (longest.copied().unwrap_or(0), ids.len()));
        }
        for (block, most) in history.shapes[pass.shape].blocks.iter().zip(&mut most[pass.shape]) {
            let (longest, lines) = now.get(&*block.name).copied().unwrap_or_default();
            *most = (most.0.max(longest), most.1.max(lines));
        }
    }
    let shape = |(graph, sizes): (&Graph, Vec<(usize, usize)>)| Shape {
        blocks: graph.blocks.iter().map(|block| block.name.clone()).collect(),
        loops: (0..graph.loops.len()).map(|index| graph.loop_name(index).to_owned()).collect(),
        drawing: Drawing::of_pass(graph, |block| {
            text_size(MARGIN + sizes[block].0, sizes[block].1)
        }),
    };
    history.shapes.iter().zip(most).map(shape).collect()
}
