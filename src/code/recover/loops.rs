//! Finds loops and their nesting, by Havlak's method.
//!
//! An edge to an ancestor in a depth-first search closes a loop. Inner loops are found first and
//! collapsed into their headers, so each edge is walked about once. A loop with a second way in,
//! such as from a catch block, stays a loop under the header that the search reached first.

use crate::graph::{DEEPEST_LOOP, Graph, Loop};

pub(super) fn find(graph: &mut Graph) {
    let count = graph.blocks.len();
    let Search { preorder, spans } = Search::run(graph);
    let is_below = |block: usize, ancestor: usize| spans[ancestor].contains(&spans[block].start);
    let mut predecessors = vec![Vec::new(); count];
    for (from, block) in graph.blocks.iter().enumerate() {
        block.successors.iter().for_each(|&to| predecessors[to].push(from));
    }

    // The header of the loop directly around each block; for a header, of the loop around its own.
    let mut around: Vec<Option<usize>> = vec![None; count];
    let mut is_header = vec![false; count];
    let mut collapsed: Vec<usize> = (0..count).collect();
    for &header in preorder.iter().rev() {
        let (mut pending, mut entries): (Vec<_>, Vec<_>) =
            predecessors[header].iter().partition(|&&from| is_below(from, header));
        is_header[header] = !pending.is_empty();
        while let Some(block) = pending.pop() {
            let member = outermost(&mut collapsed, block);
            if !is_below(member, header) {
                entries.push(block);
            } else if member != header {
                (around[member], collapsed[member]) = (Some(header), header);
                pending.append(&mut predecessors[member]);
            }
        }
        predecessors[header] = entries;
    }

    // Outer headers come first in the search, so their loops are numbered first.
    let mut depths = vec![0; count];
    for block in preorder {
        let parent = around[block].and_then(|header| graph.blocks[header].innermost_loop);
        depths[block] =
            around[block].map_or(0, |header| depths[header]) + usize::from(is_header[block]);
        graph.blocks[block].innermost_loop = parent;
        if is_header[block] && depths[block] <= DEEPEST_LOOP {
            graph.blocks[block].innermost_loop = Some(graph.loops.len());
            graph.loops.push(Loop { header: block, parent });
        }
    }
}

/// The header that `block` has been collapsed into.
fn outermost(collapsed: &mut [usize], mut block: usize) -> usize {
    while collapsed[block] != block {
        collapsed[block] = collapsed[collapsed[block]];
        block = collapsed[block];
    }
    block
}

struct Search {
    preorder: Vec<usize>,
    /// For each block, the positions in `preorder` of itself and its descendants.
    spans: Vec<std::ops::Range<usize>>,
}

impl Search {
    /// From the entry, and then from whatever that does not reach.
    fn run(graph: &Graph) -> Self {
        let count = graph.blocks.len();
        let mut search = Self { preorder: Vec::with_capacity(count), spans: vec![0..0; count] };
        let mut roots = 0..count;
        let mut path: Vec<(usize, std::slice::Iter<usize>)> = Vec::new();
        loop {
            let is_new = |block: &usize| search.spans[*block].is_empty();
            let next = match path.last_mut() {
                Some((_, successors)) => successors.copied().find(is_new),
                None => roots.find(is_new),
            };
            if let Some(block) = next {
                search.spans[block] = search.preorder.len()..usize::MAX;
                search.preorder.push(block);
                path.push((block, graph.blocks[block].successors.iter()));
            } else if let Some((block, _)) = path.pop() {
                search.spans[block].end = search.preorder.len();
            } else {
                return search;
            }
        }
    }
}
