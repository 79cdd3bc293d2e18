//! The hot regions of a method that is too long for a page, and how its parts are numbered there.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::method::MethodView;
use super::place::Part;
use crate::graph::Graph;
use crate::profile::Costs;
use crate::text::grouped;

/// A longer method is cut down to about this many instructions, in at most so many blocks.
const MOST_INSTRUCTIONS: usize = 30_000;
const MOST_BLOCKS: usize = 8000;
/// On each side of a hot instruction.
const NEIGHBOURS: usize = 4;

/// The parts of a method that a page has.
#[derive(Default)]
pub(crate) struct Excerpt {
    pub(crate) instructions: Kept,
    pub(crate) blocks: Kept,
    pub(crate) loops: Kept,
}

/// Some indices of a graph's, in order. The page numbers them by their position.
#[derive(Default)]
pub(crate) enum Kept {
    #[default]
    All,
    Only(Vec<usize>),
}

impl Kept {
    pub(crate) fn number(&self, index: usize) -> Option<usize> {
        match self {
            Self::All => Some(index),
            Self::Only(indices) => indices.binary_search(&index).ok(),
        }
    }

    pub(crate) fn has(&self, index: usize) -> bool {
        self.number(index).is_some()
    }

    /// Of those that are kept.
    pub(crate) fn numbers(&self, indices: &[usize]) -> Vec<usize> {
        indices.iter().filter_map(|&index| self.number(index)).collect()
    }
}

impl Excerpt {
    /// The code around the hottest instructions and calls, and the headers of the loops around it.
    pub(super) fn new(of: MethodView) -> Self {
        let graph = of.method.graph;
        if graph.instructions.len() <= MOST_INSTRUCTIONS {
            return Self::default();
        }
        let (mut instructions, mut blocks, mut loops) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for hot in std::iter::once(0).chain(hottest_first(of)) {
            if instructions.len() >= MOST_INSTRUCTIONS || blocks.len() >= MOST_BLOCKS {
                break;
            }
            for at in neighbours(graph, hot) {
                let block = graph.instructions[at].block;
                instructions.insert(at);
                blocks.insert(block);
                for around in graph.loops_around(block).filter(|&around| loops.insert(around)) {
                    let header = graph.loops[around].header;
                    blocks.insert(header);
                    instructions.extend(graph.blocks[header].instructions.first());
                }
            }
        }
        let only = |indices: BTreeSet<usize>| Kept::Only(Vec::from_iter(indices));
        Self { instructions: only(instructions), blocks: only(blocks), loops: only(loops) }
    }

    /// The most instructions that an excerpt of `of` can have, near enough.
    pub(crate) fn longest(of: MethodView) -> usize {
        of.method.graph.instructions.len().min(MOST_INSTRUCTIONS)
    }

    pub(crate) fn is_whole(&self) -> bool {
        matches!(self.instructions, Kept::All)
    }

    /// `part` by its number in the page, if the page has it.
    pub(crate) fn part(&self, part: Part) -> Option<Part> {
        match part {
            Part::Whole => Some(Part::Whole),
            Part::Block(index) => self.blocks.number(index).map(Part::Block),
            Part::Instruction(index) => self.instructions.number(index).map(Part::Instruction),
        }
    }

    /// What is left out, if anything.
    pub(crate) fn statement(&self, of: MethodView) -> Option<String> {
        let Kept::Only(kept) = &self.instructions else { return None };
        let left_out = of.method.sampled().filter(|&(at, _)| !self.instructions.has(at));
        let cost = of.figures(&left_out.map(|(_, costs)| costs).sum()).primary();
        let all = of.method.graph.instructions.len();
        Some(format!(
            "Only its hot regions are shown. This page leaves out {} of its {} instructions, which \
             have {} of its cost. --all includes them",
            grouped((all - kept.len()) as u64),
            grouped(all as u64),
            if cost.samples == 0 { "none".to_owned() } else { cost.to_string() },
        ))
    }
}

/// The sampled instructions and calls. Where the page opens for each event comes first.
fn hottest_first(of: MethodView) -> Vec<usize> {
    let profile = of.view.profile;
    let called = |at: usize| -> Costs {
        of.instruction(at).callees().iter().map(|callee| &callee.figures.costs).sum()
    };
    let own = of.method.sampled().map(|(at, costs)| (at, profile.weight(costs)));
    let calls = of.method.call_sites().map(|at| (at, profile.weight(&called(at))));
    let mut weighed: Vec<_> = own.chain(calls).collect();
    weighed.sort_by_key(|&(_, weight)| Reverse(weight));
    let starts = profile.events.iter().filter_map(|event| of.start(event));
    starts.chain(weighed.into_iter().map(|(at, _)| at)).collect()
}

fn neighbours(graph: &Graph, at: usize) -> std::ops::Range<usize> {
    at.saturating_sub(NEIGHBOURS)..(at + NEIGHBOURS + 1).min(graph.instructions.len())
}
