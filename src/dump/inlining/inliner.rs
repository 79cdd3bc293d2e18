//! The attribution of each instruction just after the inliner.

use rustc_hash::{FxHashMap, FxHashSet};

use super::alignment::align;
use super::clues::Clues;
use super::kinds::{action_of, fit, is_bookkeeping, is_rewrite};
use super::pass::{Pass, dex_pc, environment};
use super::stretches::{Stretch, stretches};
use super::tree::{Attribution, Certainty, ROOT, Tree};
use crate::graph::Ir;
use crate::graph::bytecode::{Action, Operation, Safepoint};

/// How many operations back the source of a simplified instruction is looked for.
const NEAR: usize = 32;
/// In a stretch of more calls, environments and results are not compared with each.
const MOST_COMPARED: usize = 256;

pub(super) struct Inliner<'a> {
    pub(super) before: &'a Pass<'a>,
    pub(super) after: &'a Pass<'a>,
    /// By the id of the instruction that each is for.
    pub(super) safepoints: FxHashMap<u32, &'a Safepoint>,
}

impl Inliner<'_> {
    /// Runs parallel to the IR after the inliner. `tree` gets the nodes that the attributions refer
    /// to.
    pub(super) fn attributions(&self, tree: &mut Tree) -> Vec<Option<Attribution>> {
        let own = |ir: &Ir| {
            self.before.find(ir)?;
            let pc = dex_pc(ir);
            let certainty = if pc.is_some() { Certainty::Exact } else { Certainty::CallsOnly };
            Some(Attribution { node: ROOT, pc, certainty })
        };
        let mut attributions: Vec<_> = self.after.graph.ir.iter().map(own).collect();
        let results = self.before.replaced_in(self.after);
        for stretch in stretches(self.before, self.after) {
            if !stretch.code.is_empty() {
                self.trace(&stretch, &results, tree, &mut attributions);
                self.trace_leftovers(&stretch, tree, &mut attributions);
            }
        }
        self.find_rewritten(tree, &mut attributions);
        attributions
    }

    fn trace(
        &self,
        stretch: &Stretch,
        results: &FxHashMap<u32, u32>,
        tree: &mut Tree,
        attributions: &mut [Option<Attribution>],
    ) {
        let first_node = tree.nodes.len();
        for (rank, invoke) in stretch.invokes.iter().enumerate() {
            // The bytecode has the callee's signature, which the dump leaves out.
            let pc = dex_pc(invoke);
            let in_bytecode = tree.nodes[ROOT].body().and_then(|body| body.at(pc?));
            let action =
                in_bytecode.map(|it| it.action.clone()).filter(|it| matches!(it, Action::Call(_)));
            if let Some(Action::Call(call)) = action.or_else(|| action_of(invoke)) {
                tree.add_own_call(&call, pc, rank as u32);
            }
        }
        let ir = &self.after.graph.ir;
        let telling: Vec<_> =
            stretch.code.iter().copied().filter(|&index| !is_bookkeeping(&ir[index])).collect();
        let code: Vec<_> =
            telling.iter().map(|&index| self.clues(&ir[index], stretch, results)).collect();
        let mut running_order = Vec::from_iter(0..telling.len());
        running_order.sort_by_key(|&at| telling[at]);
        let blocks = running_order.chunk_by(|&a, &b| code[a].ir.block == code[b].ir.block);
        let blocks: Vec<_> = blocks.map(<[usize]>::to_vec).collect();
        let found = align(tree, first_node..tree.nodes.len(), &code, &blocks);
        for (index, attribution) in telling.into_iter().zip(found) {
            attributions[index] = attribution;
        }
    }

    fn clues<'a>(
        &'a self,
        ir: &'a Ir,
        stretch: &Stretch,
        results: &FxHashMap<u32, u32>,
    ) -> Clues<'a> {
        let mut clues = Clues::new(ir);
        clues.safepoint = self.safepoints.get(&clues.id).copied();
        let outermost = environment(ir).first().copied();
        let result_of = results.get(&clues.id).copied();
        if (2..=MOST_COMPARED).contains(&stretch.invokes.len())
            && (outermost.is_some() || result_of.is_some())
        {
            // A later call can return what an earlier one has made, but not the other way round.
            let is_excluded = |invoke: &Ir| {
                result_of.is_some_and(|id| invoke.id() > Some(id))
                    || outermost.is_some_and(|frame| !self.is_frame_of(invoke, frame))
            };
            let ranks = (0..).zip(&stretch.invokes);
            clues.excluded =
                ranks.filter(|(_, it)| is_excluded(it)).map(|(rank, _)| rank).collect();
        }
        clues
    }

    /// Whether `frame` is the invoke's own environment, but for values that inlining replaced.
    fn is_frame_of(&self, invoke: &Ir, frame: &str) -> bool {
        let Some(&own) = environment(invoke).first() else { return true };
        let was_replaced = |value: &str| {
            let id = value.get(1..).and_then(|id| id.parse().ok());
            id.is_some_and(|id| self.after.index_of(id).is_none())
        };
        own.split(',').zip(frame.split(',')).all(|(old, new)| old == new || was_replaced(old))
    }

    /// Jumps, and whatever else was left out of the alignment, are from the same method as the
    /// instructions with the nearest ids, or from one of their callers.
    fn trace_leftovers(
        &self,
        stretch: &Stretch,
        tree: &Tree,
        attributions: &mut [Option<Attribution>],
    ) {
        let known: Vec<_> = stretch.code.iter().map(|&index| attributions[index]).collect();
        let mut following: Vec<_> = known.iter().rev().scan(None, last_known).collect();
        following.reverse();
        let preceding = known.iter().scan(None, last_known);
        for ((&index, preceding), following) in stretch.code.iter().zip(preceding).zip(following) {
            let ir = &self.after.graph.ir[index];
            let Some(pc) = dex_pc(ir).filter(|_| attributions[index].is_none()) else { continue };
            let action = action_of(ir);
            let fits = |attribution: &Attribution| {
                let operation = tree.nodes[attribution.node].body().and_then(|body| body.at(pc));
                operation.is_some_and(|it| fit(ir.kind(), action.as_ref(), &it.action).is_some())
            };
            let callers = preceding.into_iter().chain(following).flat_map(|it| tree.callers(it));
            let mut nodes = callers.filter(|attribution| attribution.node != ROOT).filter(fits);
            let Some(first) = nodes.next() else { continue };
            let attribution = Attribution { pc: Some(pc), ..first };
            let is_clear = ir.kind() == "Goto" && nodes.all(|other| other.node == first.node);
            attributions[index] =
                Some(if is_clear { attribution } else { attribution.approximate() });
        }
    }

    /// Gives what the simplifier made the dex pc of an operation that has left nothing else: the
    /// last such before the next instruction that has one.
    fn find_rewritten(&self, tree: &Tree, attributions: &mut [Option<Attribution>]) {
        let taken: FxHashSet<_> =
            attributions.iter().flatten().map(|it| (it.node, it.pc)).collect();
        for block in &self.after.by_block {
            let mut next: Option<Attribution> = None;
            for index in block.clone().rev() {
                let Some(attribution) = attributions[index] else { continue };
                if attribution.pc.is_some() {
                    next = Some(attribution);
                    continue;
                }
                let (ir, Some(body)) =
                    (&self.after.graph.ir[index], tree.nodes[attribution.node].body())
                else {
                    continue;
                };
                let action = action_of(ir);
                let is_source = |it: &&Operation| {
                    !taken.contains(&(attribution.node, Some(it.pc)))
                        && is_rewrite(ir.kind(), action.as_ref(), &it.action)
                };
                let in_node = |next| tree.callers(next).find(|it| it.node == attribution.node)?.pc;
                let bound = next.and_then(in_node);
                let earlier =
                    body.operations.partition_point(|it| bound.is_none_or(|pc| it.pc <= pc));
                let source = body.operations[..earlier].iter().rev().take(NEAR).find(is_source);
                attributions[index] = match source.map(|source| source.pc).or(bound) {
                    None if attribution.node == ROOT => None,
                    pc => Some(Attribution { pc, ..attribution }.approximate()),
                };
            }
        }
    }
}

fn last_known(
    last: &mut Option<Attribution>,
    attribution: &Option<Attribution>,
) -> Option<Option<Attribution>> {
    *last = attribution.or(*last);
    Some(*last)
}
