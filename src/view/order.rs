//! The order in which blocks are read from the top down, and the cold stretches of it.

use super::excerpt::Excerpt;
use super::method::MethodView;
use crate::graph::{DepthFirst, Graph};

/// A method of up to this many blocks is never folded.
const SMALL_METHOD: usize = 40;
/// The percentage of its method, in any event, that keeps a block out of a fold.
const WARM_BLOCK: f64 = 0.25;

/// What is drawn as one box: a block, or several cold ones.
pub(crate) struct Stretch {
    pub(crate) blocks: Vec<usize>,
    /// The innermost loop that is drawn around it.
    pub(crate) around: Option<usize>,
}

/// Every block by itself. Each loop is one run that starts with its header, and in a reducible
/// graph only back edges lead upwards.
pub(crate) fn every_block(graph: &Graph) -> Vec<Stretch> {
    let position = reverse_postorder(graph);
    let mut blocks: Vec<usize> = (0..graph.blocks.len()).collect();
    blocks.sort_by_cached_key(|&block| {
        let headers = graph.loops_around(block).map(|around| graph.loops[around].header);
        let mut path: Vec<usize> = headers.map(|header| position[header]).collect();
        path.reverse();
        if path.last() != Some(&position[block]) {
            path.push(position[block]);
        }
        path
    });
    let alone =
        |block: usize| Stretch { blocks: vec![block], around: graph.blocks[block].innermost_loop };
    blocks.into_iter().map(alone).collect()
}

/// `all` with each run of cold blocks as one, if the method is large and has such runs. Only
/// neighbours in that order are joined, which cannot make an edge lead upwards.
pub(crate) fn folded_blocks(of: MethodView, all: &[Stretch]) -> Option<Vec<Stretch>> {
    let graph = of.method.graph;
    if all.len() <= SMALL_METHOD {
        return None;
    }
    let mut is_kept = vec![false; graph.blocks.len()];
    let mut is_drawn = vec![false; graph.loops.len()];
    for block in 0..graph.blocks.len() {
        if of.block(block).figures.reaches(WARM_BLOCK) {
            is_kept[block] = true;
            for around in graph.loops_around(block) {
                (is_drawn[around], is_kept[graph.loops[around].header]) = (true, true);
            }
        }
    }
    if !is_kept.contains(&true) {
        return None;
    }
    let is_foldable = |block: usize| !is_kept[block] && !graph.is_slow_path(block);
    let stretches = joined(graph, all, is_foldable, |around| is_drawn[around]);
    (stretches.len() < all.len()).then_some(stretches)
}

/// `all` with each run of blocks that `excerpt` leaves out as one.
pub(crate) fn excerpt_blocks(graph: &Graph, all: &[Stretch], excerpt: &Excerpt) -> Vec<Stretch> {
    joined(graph, all, |block| !excerpt.blocks.has(block), |around| excerpt.loops.has(around))
}

fn joined(
    graph: &Graph,
    all: &[Stretch],
    is_foldable: impl Fn(usize) -> bool,
    is_drawn: impl Fn(usize) -> bool,
) -> Vec<Stretch> {
    let around = |block: usize| graph.loops_around(block).find(|&around| is_drawn(around));
    let order: Vec<usize> = all.iter().map(|stretch| stretch.blocks[0]).collect();
    let runs = order.chunk_by(|&a, &b| is_foldable(a) && is_foldable(b) && around(a) == around(b));
    runs.map(|run| Stretch { blocks: run.to_vec(), around: around(run[0]) }).collect()
}

/// Each block's position. Those that the entry does not lead to come last.
fn reverse_postorder(graph: &Graph) -> Vec<usize> {
    // The first successor is visited last, so that it is read first.
    let onwards = |index: usize| {
        let block = &graph.blocks[index];
        let handlers = block.handlers.iter().filter(|&&to| !graph.is_slow_path(to));
        block.successors.iter().chain(handlers).rev().copied()
    };
    let mut roots: Vec<usize> = (0..graph.blocks.len()).collect();
    let entry = graph.instructions.first().map(|first| first.block);
    roots.sort_by_key(|&block| (graph.is_slow_path(block), Some(block) != entry));
    let order = DepthFirst::search(graph.blocks.len(), roots, onwards).reverse_postorder;
    let mut position = vec![0; order.len()];
    order.into_iter().enumerate().for_each(|(at, block)| position[block] = at);
    position
}
