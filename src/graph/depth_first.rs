//! A depth-first search without recursion, since a path can be as long as a function.

use std::ops::Range;

pub(crate) struct DepthFirst {
    /// The nodes as they were reached.
    pub(crate) preorder: Vec<usize>,
    /// The tree of each root in turn, and within it each node before its descendants. In a
    /// reducible graph, only back edges lead to an earlier node of the same tree.
    pub(crate) reverse_postorder: Vec<usize>,
    /// For each node, the positions in `preorder` of itself and its descendants.
    spans: Vec<Range<usize>>,
}

impl DepthFirst {
    /// Searches from each of `roots` that an earlier one has not reached. The nodes are the numbers
    /// below `count`.
    pub(crate) fn search<I: Iterator<Item = usize>>(
        count: usize,
        roots: impl IntoIterator<Item = usize>,
        successors: impl Fn(usize) -> I,
    ) -> Self {
        let mut preorder = Vec::with_capacity(count);
        let mut finished = Vec::with_capacity(count);
        let mut spans = vec![0..0; count];
        let mut path: Vec<(usize, I)> = Vec::new();
        let mut roots = roots.into_iter();
        loop {
            let is_new = |node: &usize| spans[*node].is_empty();
            let next = match path.last_mut() {
                Some((_, successors)) => successors.find(is_new),
                None => roots.find(is_new),
            };
            if let Some(node) = next {
                spans[node] = preorder.len()..usize::MAX;
                preorder.push(node);
                path.push((node, successors(node)));
            } else if let Some((node, _)) = path.pop() {
                spans[node].end = preorder.len();
                finished.push(node);
                if path.is_empty() {
                    finished[spans[node].clone()].reverse();
                }
            } else {
                return Self { preorder, reverse_postorder: finished, spans };
            }
        }
    }

    /// Where `node` stands in [`Self::preorder`].
    pub(crate) fn position(&self, node: usize) -> usize {
        self.spans[node].start
    }

    /// Whether the search reached `node` by way of `ancestor`, or they are the same.
    pub(crate) fn is_below(&self, node: usize, ancestor: usize) -> bool {
        self.spans[ancestor].contains(&self.position(node))
    }
}
