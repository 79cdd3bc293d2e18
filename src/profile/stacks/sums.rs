//! What the stacks add up to: total costs, callers and callees.

use std::hash::Hash;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::roles::Role;
use super::tree::{NodeId, StackFrame, Tree};
use crate::costs::Costs;
use crate::graph::Offset;
use crate::profile::id::FunctionId;

/// The samples in one function under one node.
pub(super) struct Leaf {
    pub(super) caller: NodeId,
    pub(super) function: FunctionId,
    pub(super) costs: Costs,
}

pub(crate) struct Stacks {
    pub(crate) tree: Tree,
    /// For each hit of each recording, the node of its nearest caller.
    pub(crate) callers_of_hits: Vec<Vec<NodeId>>,
    /// For each function, its costs with those of its callees.
    pub(crate) totals: Vec<Costs>,
    /// The costs of the stacks that lack a frame, and for each function those that have it anyway.
    incomplete: (Costs, Vec<Costs>),
    leaves: Vec<Leaf>,
    /// By function.
    roles: Vec<Role>,
    calls: OnceLock<Calls>,
}

/// A caller or a callee, and the costs of the stacks that pass between the two functions.
#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) function: FunctionId,
    pub(crate) costs: Costs,
    /// Of those stacks, the samples in which the recording does not have the call.
    inferred_samples: u64,
}

impl Call {
    pub(crate) fn add(&mut self, other: &Self) {
        self.costs += &other.costs;
        self.inferred_samples += other.inferred_samples;
    }

    pub(crate) fn is_inferred(&self) -> bool {
        self.inferred_samples * 2 > self.costs.samples()
    }
}

#[derive(Default)]
struct Calls {
    /// By callee.
    callers: FxHashMap<FunctionId, Vec<Call>>,
    unknown_callers: FxHashMap<FunctionId, OncePerStack>,
    /// By caller, with the offset of the call.
    callees: FxHashMap<FunctionId, Vec<(Offset, Call)>>,
}

impl Stacks {
    pub(super) fn new(
        tree: Tree,
        leaves: Vec<Leaf>,
        callers_of_hits: Vec<Vec<NodeId>>,
        roles: Vec<Role>,
    ) -> Self {
        let mut totals = vec![OncePerStack::default(); roles.len()];
        let (mut incomplete, mut in_incomplete) = (Costs::default(), totals.clone());
        for (number, leaf) in leaves.iter().enumerate() {
            let functions =
                || tree.stack(leaf.caller).map(StackFrame::function).chain([Some(leaf.function)]);
            let mut is_incomplete = false;
            for function in functions() {
                match function {
                    Some(function) => totals[function.index()].add(&leaf.costs, number, false),
                    None => is_incomplete = true,
                }
            }
            if is_incomplete {
                incomplete += &leaf.costs;
                for function in functions().flatten() {
                    in_incomplete[function.index()].add(&leaf.costs, number, false);
                }
            }
        }
        let costs = |sums: Vec<OncePerStack>| sums.into_iter().map(|sum| sum.costs).collect();
        let (totals, incomplete) = (costs(totals), (incomplete, costs(in_incomplete)));
        Self { tree, callers_of_hits, totals, incomplete, leaves, roles, calls: OnceLock::new() }
    }

    /// The costs of the stacks from which `function` may have been lost.
    pub(crate) fn incomplete_without(&self, function: FunctionId) -> Costs {
        self.incomplete.0.less(&self.incomplete.1[function.index()])
    }

    pub(crate) fn callers(&self, callee: FunctionId) -> &[Call] {
        self.calls().callers.get(&callee).map_or(&[], Vec::as_slice)
    }

    /// The costs of the stacks that lack the caller of `callee`.
    pub(crate) fn unknown_callers(&self, callee: FunctionId) -> Option<&Costs> {
        Some(&self.calls().unknown_callers.get(&callee)?.costs)
    }

    pub(crate) fn callees(&self, caller: FunctionId) -> &[(Offset, Call)] {
        self.calls().callees.get(&caller).map_or(&[], Vec::as_slice)
    }

    /// For a sample in `leaf` under `caller`, the node of the method that ART was interpreting.
    pub(crate) fn interpreted_at(&self, caller: NodeId, leaf: FunctionId) -> Option<NodeId> {
        let role = |frame: usize| Some(self.roles[self.tree.frames[frame].function()?.index()]);
        if self.roles[leaf.index()] != Role::Glue {
            return None;
        }
        let (node, frame) = self.tree.upwards(caller).find(|it| role(it.1) != Some(Role::Glue))?;
        (role(frame) == Some(Role::Interpreted)).then_some(node)
    }

    /// The samples that ART spent on interpreting, each with the method and the offset in its bytecode.
    pub(crate) fn interpreted(&self) -> impl Iterator<Item = (FunctionId, Offset, &Costs)> {
        self.leaves.iter().filter_map(|leaf| {
            let frame = self.tree.stack(self.interpreted_at(leaf.caller, leaf.function)?).next()?;
            Some((frame.function()?, frame.offset()?, &leaf.costs))
        })
    }

    fn calls(&self) -> &Calls {
        self.calls.get_or_init(|| {
            let (mut callers, mut callees, mut calls) =
                (Table::default(), Table::default(), Calls::default());
            for (number, Leaf { caller, function, costs }) in self.leaves.iter().enumerate() {
                let (mut callee, mut is_inferred, mut is_direct) = (*function, false, true);
                for frame in self.tree.stack(*caller) {
                    let Some(caller) = frame.function() else {
                        calls.unknown_callers.entry(callee).or_default().add(costs, number, false);
                        is_direct = false;
                        continue;
                    };
                    // The recorded call proves that an inferred function was entered from there, but
                    // not what that function called.
                    is_inferred |= frame.is_inferred() || !is_direct;
                    if is_direct {
                        callers.entry((callee, caller)).or_default().add(
                            costs,
                            number,
                            frame.is_inferred(),
                        );
                    }
                    if let Some(offset) = frame.offset() {
                        callees.entry((caller, offset, callee)).or_default().add(
                            costs,
                            number,
                            is_inferred,
                        );
                    }
                    (callee, is_inferred, is_direct) = (caller, frame.is_inferred(), true);
                }
            }
            for ((callee, function), sum) in sorted(callers) {
                calls.callers.entry(callee).or_default().push(sum.into_call(function));
            }
            for ((caller, offset, function), sum) in sorted(callees) {
                calls.callees.entry(caller).or_default().push((offset, sum.into_call(function)));
            }
            calls
        })
    }
}

type Table<K> = FxHashMap<K, OncePerStack>;

fn sorted<K: Ord + Hash + Copy>(table: Table<K>) -> Vec<(K, OncePerStack)> {
    let mut rows = Vec::from_iter(table);
    rows.sort_unstable_by_key(|&(key, _)| key);
    rows
}

/// A sum that a stack adds to once, however often recursion leads it past the same place.
#[derive(Clone, Default)]
struct OncePerStack {
    costs: Costs,
    inferred_samples: u64,
    last_stack: Option<usize>,
}

impl OncePerStack {
    fn add(&mut self, costs: &Costs, stack: usize, is_inferred: bool) {
        if self.last_stack.replace(stack) != Some(stack) {
            self.costs += costs;
            if is_inferred {
                self.inferred_samples += costs.samples();
            }
        }
    }

    fn into_call(self, function: FunctionId) -> Call {
        Call { function, costs: self.costs, inferred_samples: self.inferred_samples }
    }
}
