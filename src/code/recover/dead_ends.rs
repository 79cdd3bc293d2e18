//! Calls that do not return, and jumps that restart a function. Taking the code behind them for
//! their continuation closes loops that are not there.
//!
//! The walk knows the most common callees by name. Others are looked into only where it matters:
//! where the call stands in a loop, directly before code that is also reached in another way.

use rustc_hash::{FxHashMap, FxHashSet};

use super::image::Image;
use super::walk::Found;
use crate::graph::{Address, Flow, Graph, Offset, Target};
use crate::isa::Kind;

/// `graph` has its blocks and loops. Returns indices of instructions.
pub(super) fn in_loops(image: &dyn Image, graph: &Graph, found: &Found) -> Vec<usize> {
    let mut ways_in = vec![0; graph.blocks.len()];
    for block in &graph.blocks {
        block.successors.iter().chain(&block.handlers).for_each(|&to| ways_in[to] += 1);
    }
    // The instruction that goes on behind a call, and behind the padding after it.
    let continuation = |call: usize| {
        std::iter::successors(graph.instruction_after(call), |&at| graph.instruction_after(at))
            .take(16)
            .find(|&at| graph.instructions[at].kind() != Kind::Nop)
    };
    let block_of = |index: usize| graph.instructions[index].block;
    let meets_others =
        |call: usize, next: usize| block_of(next) != block_of(call) && ways_in[block_of(next)] > 1;

    let mut callees: FxHashMap<Address, Uses> = FxHashMap::default();
    for exit in found.exits.iter().filter(|exit| exit.is_call) {
        let Some(call) = graph.instruction_at(exit.from) else { continue };
        let uses = callees.entry(exit.to).or_default();
        match continuation(call) {
            None => uses.ends_code = true,
            Some(next) if !meets_others(call, next) => uses.is_continued = true,
            Some(next) => {
                let outermost = |index: usize| graph.loops_around(block_of(index)).last();
                if outermost(call).is_some() && outermost(call) == outermost(next) {
                    uses.in_loops.push(call);
                }
            }
        }
    }
    let never_returns = |(callee, uses): &(Address, Uses)| {
        !uses.in_loops.is_empty()
            && image.returns(*callee).map_or(uses.ends_code && !uses.is_continued, |it| !it)
    };
    let calls = callees.into_iter().filter(never_returns).flat_map(|(_, uses)| uses.in_loops);
    calls.chain(stack_retries(image, graph)).collect()
}

/// How a function calls one callee.
#[derive(Default)]
struct Uses {
    /// Whether there is no code behind some call. For a callee in another file, this is the only
    /// sign that the compiler knew it not to return.
    ends_code: bool,
    /// Whether behind some call there is code that only that call leads to.
    is_continued: bool,
    /// The calls that may close a false loop.
    in_loops: Vec<usize>,
}

/// A Go function that finds its stack too small calls `morestack`, and then starts again.
fn stack_retries(image: &dyn Image, graph: &Graph) -> impl Iterator<Item = usize> {
    let retries = graph.blocks.iter().filter_map(|block| {
        let flow = |index: &usize| graph.instructions[*index].flow;
        let last = block.instructions.last()?;
        let restarts = flow(last) == Flow::Jump(Target::Local(Offset(0)))
            && block.instructions.iter().map(flow).any(Flow::is_call);
        restarts.then_some(*last)
    });
    let retries: FxHashSet<_> = retries.collect();
    let is_go = !retries.is_empty() && image.is_go();
    retries.into_iter().filter(move |_| is_go)
}
