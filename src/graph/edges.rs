//! A graph's edges, by kind.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::{Graph, Offset, Origin};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Edge {
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) kind: EdgeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum EdgeKind {
    Normal,
    Back,
    Exception,
    SlowPath,
}

impl EdgeKind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Normal => "normal",
            Self::Back => "back",
            Self::Exception => "exception",
            Self::SlowPath => "slow-path",
        }
    }
}

impl Graph {
    /// In the order of the blocks that they leave.
    pub(crate) fn edges(&self) -> Vec<Edge> {
        let mut edges = IndexSet::new();
        for (from, block) in self.blocks.iter().enumerate() {
            for &to in &block.successors {
                let closes = self.loops_around(from).any(|index| self.loops[index].header == to);
                edges.insert(Edge {
                    from,
                    to,
                    kind: if closes { EdgeKind::Back } else { EdgeKind::Normal },
                });
            }
            // ART hangs the slow paths on the exit block. Only branch targets tell the truth.
            for &to in block.handlers.iter().filter(|&&to| !self.is_slow_path(to)) {
                edges.insert(Edge { from, to, kind: EdgeKind::Exception });
            }
            for entry in
                block.instructions.iter().filter_map(|&index| self.slow_path_entered_by(index))
            {
                edges.insert(Edge {
                    from,
                    to: self.instructions[entry].block,
                    kind: EdgeKind::SlowPath,
                });
            }
        }
        edges.into_iter().collect()
    }

    /// The instruction in a slow path that the instruction at `index` branches to from outside.
    pub(crate) fn slow_path_entered_by(&self, index: usize) -> Option<usize> {
        let branch = &self.instructions[index];
        let target = self.instruction_at(branch.flow.local_target()?)?;
        let enters = self.is_slow_path(self.instructions[target].block);
        (enters && !self.is_slow_path(branch.block)).then_some(target)
    }

    /// For the IR of each slow path, the instructions that branch to it.
    pub(crate) fn slow_path_origins(&self) -> FxHashMap<usize, Vec<usize>> {
        let mut origins: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        for index in 0..self.instructions.len() {
            if let Some(ir) =
                self.slow_path_entered_by(index).and_then(|entry| self.instructions[entry].ir)
            {
                origins.entry(ir).or_default().push(index);
            }
        }
        origins
    }

    /// The blocks that control passes from the end of `block` to the instruction at `to`: any
    /// without code, and last the one of that instruction. Empty if there is no such edge.
    pub(crate) fn route(&self, block: usize, to: Offset) -> Vec<usize> {
        let successors = &self.blocks[block].successors;
        if self.origin == Origin::Dump {
            let next = successors.iter().find(|&&next| self.entry_offset(next) == Some(to));
            return next.map(|&next| self.through_empty(next).collect()).unwrap_or_default();
        }
        let Some(target) = self.instruction_at(to).map(|index| self.instructions[index].block)
        else {
            return Vec::new();
        };
        // The successors of a table, which can be many, are sorted.
        let leads_there = |from: usize| match &self.blocks[from].successors[..] {
            few @ ([_] | [_, _]) => few.contains(&target),
            many => many.binary_search(&target).is_ok(),
        };
        match successors.last() {
            _ if leads_there(block) => vec![target],
            Some(&last) if self.is_dispatcher(last) && leads_there(last) => vec![last, target],
            _ => Vec::new(),
        }
    }

    /// `block`, and the blocks that follow it for as long as they have no code.
    pub(crate) fn through_empty(&self, block: usize) -> impl Iterator<Item = usize> {
        // ART leaves a few such blocks in a row; the bound is for a cycle of them.
        const LONGEST: usize = 64;
        let next = |&index: &usize| {
            let block = &self.blocks[index];
            let is_passed = block.instructions.is_empty() && !self.is_dispatcher(index);
            if is_passed { block.successors.first().copied() } else { None }
        };
        std::iter::successors(Some(block), next).take(LONGEST)
    }

    /// Where control really goes on entering `block`.
    pub(crate) fn entry_offset(&self, block: usize) -> Option<Offset> {
        let first = self.blocks[self.through_empty(block).last()?].instructions.first()?;
        Some(self.instructions[*first].offset)
    }
}
