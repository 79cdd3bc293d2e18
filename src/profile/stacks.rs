//! The call stacks, as a tree, and what they add: total costs, callers and callees.
//!
//! Each node is a call that was in progress: a function, the offset of the call in it, and the node
//! of its own caller. Stacks that start alike share nodes.

use std::hash::Hash;
use std::sync::OnceLock;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::id::FunctionId;
use crate::costs::Costs;
use crate::graph::Offset;
use crate::recording::{Location, Recording};

/// The node above the outermost callers. It stands for no call.
const ROOT: u32 = 0;

#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    /// An index into [`Stacks::call_sites`].
    call_site: u32,
}

/// The samples in one function under one node.
struct Leaf {
    caller: u32,
    function: FunctionId,
    costs: Costs,
}

pub(super) struct Stacks {
    call_sites: IndexSet<(FunctionId, Offset), FxBuildHasher>,
    nodes: Vec<Node>,
    leaves: Vec<Leaf>,
    /// For each function, its costs with those of its callees.
    pub(super) totals: Vec<Costs>,
    calls: OnceLock<Calls>,
}

/// A caller or a callee, and the costs of the stacks that pass between the two functions.
#[derive(Clone)]
pub(super) struct Call {
    pub(super) function: FunctionId,
    pub(super) costs: Costs,
}

#[derive(Default)]
struct Calls {
    /// By callee.
    callers: FxHashMap<FunctionId, Vec<Call>>,
    /// By caller, with the offset of the call.
    callees: FxHashMap<FunctionId, Vec<(Offset, Call)>>,
}

/// Grows the tree.
#[derive(Default)]
pub(super) struct Builder {
    call_sites: IndexSet<(FunctionId, Offset), FxBuildHasher>,
    nodes: Vec<Node>,
    /// The children of a node, by parent and call site, apart from one that directly follows it in
    /// `nodes`. Most nodes have just that one, so most steps need no hashing.
    children: FxHashMap<(u32, u32), u32>,
    leaves: Vec<Leaf>,
}

impl Builder {
    pub(super) fn new() -> Self {
        Self { nodes: vec![Node { parent: ROOT, call_site: 0 }], ..Self::default() }
    }

    /// Adds the stacks of a recording. `series` is as for placement, and `locate` finds the function
    /// and the offset of a location.
    pub(super) fn add(
        &mut self,
        recording: &Recording,
        series: &[Option<usize>],
        locate: impl Fn(&Location) -> (FunctionId, Offset),
    ) {
        let call_sites: Vec<u32> = (recording.frames.iter())
            .map(|location| self.call_sites.insert_full(locate(location)).0 as u32)
            .collect();
        let nearest_callers: Vec<u32> = (0..recording.chains.len() as u32)
            .map(|chain| {
                let from_the_top = recording.chains[chain].iter().rev();
                from_the_top.fold(ROOT, |node, &frame| self.child(node, call_sites[frame as usize]))
            })
            .collect();
        let mut leaves: IndexMap<_, Costs, _> =
            IndexMap::with_capacity_and_hasher(nearest_callers.len(), FxBuildHasher);
        for hit in &recording.hits {
            let Some(series) = series[hit.event as usize] else { continue };
            let caller = hit.chain.map_or(ROOT, |chain| nearest_callers[chain as usize]);
            leaves.entry((caller, locate(&hit.location).0)).or_default().add(series, hit.cost);
        }
        // Walking the stacks in the order of their nodes is kinder to the cache.
        leaves.sort_unstable_keys();
        let leaf = |((caller, function), costs)| Leaf { caller, function, costs };
        self.leaves.extend(leaves.into_iter().map(leaf));
    }

    fn child(&mut self, parent: u32, call_site: u32) -> u32 {
        let new = self.nodes.len() as u32;
        let child = match self.nodes.get(parent as usize + 1) {
            None => new,
            Some(next) if (next.parent, next.call_site) == (parent, call_site) => parent + 1,
            Some(_) => *self.children.entry((parent, call_site)).or_insert(new),
        };
        if child == new {
            self.nodes.push(Node { parent, call_site });
        }
        child
    }

    pub(super) fn finish(self, functions: usize) -> Stacks {
        let Self { call_sites, nodes, leaves, .. } = self;
        let mut stacks =
            Stacks { call_sites, nodes, leaves, totals: Vec::new(), calls: OnceLock::new() };
        let mut totals = vec![OncePerStack::default(); functions];
        for (number, leaf) in stacks.leaves.iter().enumerate() {
            let callers = stacks.callers_of(leaf).map(|(function, _)| function);
            for function in callers.chain([leaf.function]) {
                totals[function.index()].add(&leaf.costs, number);
            }
        }
        stacks.totals = totals.into_iter().map(|total| total.costs).collect();
        stacks
    }
}

impl Stacks {
    pub(super) fn callers(&self, callee: FunctionId) -> &[Call] {
        self.calls().callers.get(&callee).map_or(&[], Vec::as_slice)
    }

    pub(super) fn callees(&self, caller: FunctionId) -> &[(Offset, Call)] {
        self.calls().callees.get(&caller).map_or(&[], Vec::as_slice)
    }

    /// The calls in progress at `leaf`, nearest first.
    fn callers_of(&self, leaf: &Leaf) -> impl Iterator<Item = (FunctionId, Offset)> {
        let parent = |&node: &u32| Some(self.nodes[node as usize].parent);
        let nodes = std::iter::successors(Some(leaf.caller), parent).take_while(|&it| it != ROOT);
        nodes.map(|node| self.call_sites[self.nodes[node as usize].call_site as usize])
    }

    fn calls(&self) -> &Calls {
        self.calls.get_or_init(|| {
            let (mut callers, mut callees) = (Table::default(), Table::default());
            for (number, leaf) in self.leaves.iter().enumerate() {
                let mut callee = leaf.function;
                for (caller, offset) in self.callers_of(leaf) {
                    callers.entry((callee, caller)).or_default().add(&leaf.costs, number);
                    callees.entry((caller, offset, callee)).or_default().add(&leaf.costs, number);
                    callee = caller;
                }
            }
            let mut calls = Calls::default();
            for ((callee, function), costs) in sorted(callers) {
                calls.callers.entry(callee).or_default().push(Call { function, costs });
            }
            for ((caller, offset, function), costs) in sorted(callees) {
                calls.callees.entry(caller).or_default().push((offset, Call { function, costs }));
            }
            calls
        })
    }
}

type Table<K> = FxHashMap<K, OncePerStack>;

fn sorted<K: Ord + Hash + Copy>(table: Table<K>) -> Vec<(K, Costs)> {
    let mut rows: Vec<_> = table.into_iter().map(|(key, sum)| (key, sum.costs)).collect();
    rows.sort_unstable_by_key(|&(key, _)| key);
    rows
}

/// A sum that a stack adds to once, however often recursion leads it past the same place.
#[derive(Clone, Default)]
struct OncePerStack {
    costs: Costs,
    last_stack: Option<usize>,
}

impl OncePerStack {
    fn add(&mut self, costs: &Costs, stack: usize) {
        if self.last_stack.replace(stack) != Some(stack) {
            self.costs += costs;
        }
    }
}
