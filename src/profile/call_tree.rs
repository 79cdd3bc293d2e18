//! Stacks merged into a tree of callees or of callers.
//!
//! The costliest nodes are made first, and only so many, so a tree takes little time however many
//! stacks there are. What is left out is summed under each node, and no figure changes for it.

use std::collections::BinaryHeap;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::paths::{Path, Paths, Step};
use super::stacks::StackFrame;
use crate::costs::Costs;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    ToCallees,
    ToCallers,
}

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// A node needs this percentage of the tree in some event.
    pub(crate) least_share: f64,
    pub(crate) most_nodes: usize,
    pub(crate) most_children: usize,
}

pub(crate) enum Subject {
    /// A callable by its number, and its real frame in most of the samples.
    Call { callable: usize, frame: StackFrame, is_inferred: bool },
    /// So many siblings that were left out.
    Rest(usize),
}

pub(crate) struct Node {
    /// An earlier node. Siblings come from the most costly down, and the rest last.
    pub(crate) parent: Option<usize>,
    pub(crate) subject: Subject,
    pub(crate) costs: Costs,
    /// Of the samples that hit this very frame.
    pub(crate) own_costs: Costs,
    pub(crate) by_thread: Vec<(usize, Costs)>,
}

/// A path by its index, and a depth in it.
type Position = (usize, usize);

/// The stacks that have the same frames so far.
#[derive(Default)]
struct Branch {
    parent: Option<usize>,
    positions: Vec<Position>,
    costs: Costs,
}

impl Paths<'_> {
    /// `start` gives the depth at which a path enters the tree, unless it is left out.
    pub(crate) fn tree(
        &self,
        direction: Direction,
        limits: Limits,
        start: impl Fn(&Path) -> Option<usize>,
    ) -> Vec<Node> {
        let starts: Vec<Position> = self
            .all
            .iter()
            .enumerate()
            .filter_map(|(index, path)| Some((index, start(path)?)))
            .collect();
        let whole: Costs = starts.iter().map(|&(path, _)| &self.all[path].costs).sum();
        let events = self.profile.events.iter();
        let share =
            |costs: &Costs| events.clone().map(|it| it.share(costs, &whole)).fold(0.0, f64::max);

        let (mut nodes, mut branches) = (Vec::new(), Vec::new());
        // By share, whose bits are in its order. Of equals, the branch that was found first.
        let mut waiting = BinaryHeap::new();
        let mut found = self.split(None, starts.into_iter());
        while nodes.len() < limits.most_nodes {
            for (rank, branch) in found.drain(..).enumerate() {
                let share = share(&branch.costs);
                if share >= limits.least_share && rank < limits.most_children {
                    waiting.push((share.to_bits(), std::cmp::Reverse(branches.len())));
                }
                branches.push(Some(branch));
            }
            let Some(branch) = waiting.pop().and_then(|(_, index)| branches[index.0].take()) else {
                break;
            };
            let next = branch.positions.iter().filter_map(|&(path, depth)| match direction {
                Direction::ToCallees => {
                    (depth + 1 < self.all[path].depth()).then_some((path, depth + 1))
                }
                Direction::ToCallers => Some((path, depth.checked_sub(1)?)),
            });
            found = self.split(Some(nodes.len()), next);
            nodes.push(self.node(self.subject(&branch.positions), branch));
        }

        let mut rests: IndexMap<Option<usize>, (usize, Branch), FxBuildHasher> =
            IndexMap::default();
        for branch in branches.into_iter().flatten().chain(found) {
            let (count, rest) = rests.entry(branch.parent).or_default();
            (*count, rest.parent) = (*count + 1, branch.parent);
            rest.costs += &branch.costs;
            rest.positions.extend(branch.positions);
        }
        nodes
            .extend(rests.into_values().map(|(count, rest)| self.node(Subject::Rest(count), rest)));
        nodes
    }

    fn step_at(&self, (path, depth): Position) -> &Step {
        self.step(&self.all[path], depth).expect("a position lies in its path")
    }

    /// A branch for each callable at `positions`, most costly first.
    fn split(
        &self,
        parent: Option<usize>,
        positions: impl Iterator<Item = Position>,
    ) -> Vec<Branch> {
        let mut branches: IndexMap<usize, Branch, FxBuildHasher> = IndexMap::default();
        for position in positions {
            let branch = branches.entry(self.step_at(position).callable).or_default();
            branch.parent = parent;
            branch.positions.push(position);
            branch.costs += &self.all[position.0].costs;
        }
        branches.sort_unstable_keys();
        self.profile.ranked(branches.into_values(), |branch| &branch.costs)
    }

    fn subject(&self, positions: &[Position]) -> Subject {
        let mut by_frame: IndexMap<StackFrame, u64, FxBuildHasher> = IndexMap::default();
        let (mut all, mut inferred) = (0, 0);
        for &position in positions {
            let (step, samples) = (self.step_at(position), self.all[position.0].costs.samples());
            *by_frame.entry(step.frame).or_default() += samples;
            all += samples;
            inferred += if step.is_inferred { samples } else { 0 };
        }
        let first = self.step_at(positions[0]);
        let commonest =
            by_frame.into_iter().max_by_key(|&(frame, samples)| (samples, frame.offset()));
        let frame = commonest.map_or(first.frame, |(frame, _)| frame);
        Subject::Call { callable: first.callable, frame, is_inferred: inferred * 2 > all }
    }

    fn node(&self, subject: Subject, branch: Branch) -> Node {
        let (mut own_costs, mut by_thread) =
            (Costs::default(), FxHashMap::<usize, Costs>::default());
        for &(path, depth) in &branch.positions {
            let path = &self.all[path];
            *by_thread.entry(path.thread).or_default() += &path.costs;
            if depth + 1 == path.depth() {
                own_costs += &path.costs;
            }
        }
        let by_thread = Vec::from_iter(by_thread);
        Node { parent: branch.parent, subject, costs: branch.costs, own_costs, by_thread }
    }
}
