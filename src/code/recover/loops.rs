//! Finds loops and their nesting, by Havlak's method.
//!
//! An edge to an ancestor in a depth-first search closes a loop. Inner loops are found first and
//! collapsed into their headers. An edge is set aside until the search's lowest common ancestor of
//! its ends is the header, since no loop further in can hold both (Ramalingam's correction). So each
//! edge is walked once, even where loops have several ways in.

use crate::disjoint_sets::DisjointSets;
use crate::graph::{DEEPEST_LOOP, DepthFirst, Graph, Loop};

/// A loop with several ways in has no natural header, so the nesting of such loops says more about
/// the order of the search than about the code. Those nested deeper count as the loop around them.
const DEEPEST_IRREDUCIBLE_LOOP: usize = 8;

/// What is known of a block once all loops have been collapsed.
#[derive(Clone, Default)]
struct Nesting {
    /// The header of the loop directly around it; for a header, of the loop around its own.
    around: Option<usize>,
    is_header: bool,
    /// Whether the loop that it heads is also entered at another block.
    is_irreducible: bool,
}

/// Each of `dispatchers` heads one loop of all the blocks that it reaches and that lead back to it.
pub(super) fn find(graph: &mut Graph, dispatchers: &[usize]) {
    let count = graph.blocks.len();
    let roots = dispatchers.iter().copied().chain(0..count);
    let search = DepthFirst::search(count, roots, |block| onwards(graph, block));
    let nesting = collapse(graph, &search);

    // Outer headers come first in the search, so their loops are numbered first.
    let mut depths = vec![(0, 0); count];
    for &block in &search.preorder {
        let Nesting { around, is_header, is_irreducible } = nesting[block];
        let parent = around.and_then(|header| graph.blocks[header].innermost_loop);
        let (all, irreducible) = around.map_or((0, 0), |header| depths[header]);
        let inner = (all + 1, irreducible + usize::from(is_irreducible));
        if is_header && inner.0 <= DEEPEST_LOOP && inner.1 <= DEEPEST_IRREDUCIBLE_LOOP {
            depths[block] = inner;
            graph.blocks[block].innermost_loop = Some(graph.loops.len());
            graph.loops.push(Loop { header: block, parent });
        } else {
            depths[block] = (all, irreducible);
            graph.blocks[block].innermost_loop = parent;
        }
    }
}

fn onwards(graph: &Graph, block: usize) -> impl Iterator<Item = usize> {
    let block = &graph.blocks[block];
    block.successors.iter().chain(&block.handlers).copied()
}

fn collapse(graph: &Graph, search: &DepthFirst) -> Vec<Nesting> {
    let count = graph.blocks.len();
    let edges = edges_by_ancestor(graph, search);
    // For each block, the position of the highest ancestor from below which an edge enters it or,
    // once it is a header, its loop.
    let mut entered_from = vec![usize::MAX; count];
    for edge in edges.iter().rev() {
        entered_from[edge.to] = edge.ancestor;
    }

    let mut nesting = vec![Nesting::default(); count];
    let mut collapsed = DisjointSets::new(count);
    let mut predecessors = vec![Vec::new(); count];
    for edges in edges.chunk_by(|a, b| a.ancestor == b.ancestor).rev() {
        let header = search.preorder[edges[0].ancestor];
        for edge in edges {
            predecessors[collapsed.root(edge.to)].push(edge.from);
        }
        let mut pending = std::mem::take(&mut predecessors[header]);
        nesting[header].is_header = !pending.is_empty();
        while let Some(block) = pending.pop() {
            let member = collapsed.root(block);
            if member != header {
                collapsed.merge(member, header);
                nesting[member].around = Some(header);
                nesting[header].is_irreducible |= entered_from[member] < search.position(header);
                entered_from[header] = entered_from[header].min(entered_from[member]);
                pending.append(&mut predecessors[member]);
            }
        }
    }
    nesting
}

struct Edge {
    from: usize,
    to: usize,
    /// The position in the search of the lowest common ancestor of both ends.
    ancestor: usize,
}

/// Sorted by ancestor. An edge between two trees of the search is in no loop, and is left out.
fn edges_by_ancestor(graph: &Graph, search: &DepthFirst) -> Vec<Edge> {
    let mut edges = Vec::new();
    let mut ancestors: Vec<usize> = Vec::new();
    for &from in &search.preorder {
        ancestors.truncate(ancestors.partition_point(|&above| search.is_below(from, above)));
        ancestors.push(from);
        for to in onwards(graph, from) {
            let common = ancestors.partition_point(|&above| search.is_below(to, above));
            if let Some(&lowest) = ancestors[..common].last() {
                edges.push(Edge { from, to, ancestor: search.position(lowest) });
            }
        }
    }
    edges.sort_unstable_by_key(|edge| edge.ancestor);
    edges
}
