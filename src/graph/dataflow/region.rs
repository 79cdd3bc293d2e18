//! The blocks that one analysis looks at.

use rustc_hash::FxHashMap;

use crate::graph::{DepthFirst, Graph};

/// A loop with its inner loops, or a whole function.
pub(crate) struct Region {
    /// Whether it is a loop.
    pub(super) repeats: bool,
    /// The header or the entry first. Only a back edge leads to an earlier one.
    pub(crate) blocks: Vec<usize>,
    /// For each of those, positions in `blocks`.
    pub(super) predecessors: Vec<Vec<usize>>,
}

impl Region {
    /// The loop `index`, or else the function, without the blocks that `is_skipped` and those that
    /// only they lead to.
    pub(crate) fn new(
        graph: &Graph,
        index: Option<usize>,
        is_skipped: impl Fn(usize) -> bool,
    ) -> Self {
        let first = index.map_or(0, |index| graph.loops[index].header);
        let is_inside =
            |&block: &usize| index.is_none_or(|it| graph.in_loop(block, it)) && !is_skipped(block);
        let successors = |block: usize| graph.blocks[block].successors.iter().copied();
        let blocks = DepthFirst::search(graph.blocks.len(), [first], |block| {
            successors(block).filter(is_inside)
        })
        .reverse_postorder;
        let positions: FxHashMap<usize, usize> = blocks.iter().copied().zip(0..).collect();
        let mut predecessors = vec![Vec::new(); blocks.len()];
        for (from, &block) in blocks.iter().enumerate() {
            for &to in successors(block).filter_map(|to| positions.get(&to)) {
                predecessors[to].push(from);
            }
        }
        Self { repeats: index.is_some(), blocks, predecessors }
    }

    /// Whether any way back to its header is left.
    pub(crate) fn is_closed(&self) -> bool {
        !self.predecessors[0].is_empty()
    }

    pub(crate) fn instructions<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = usize> + 'a {
        self.blocks.iter().flat_map(|&block| graph.blocks[block].instructions.iter().copied())
    }
}
