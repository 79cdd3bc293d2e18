//! Infers which method and bytecode each instruction of a dump came from.
//!
//! A dump gives an inlined instruction the dex pc that it has in its callee, and never names the
//! callee. So the code that the inliner added (`stretches`) is aligned (`alignment`) with all
//! that the vanished calls could have led to (`tree`), and the result is followed through the
//! remaining passes (`later`). Whatever the evidence leaves open is marked approximate.

mod alignment;
mod clues;
mod inliner;
mod kinds;
mod later;
mod pass;
mod stretches;
mod tree;

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use crate::graph::bytecode::{Bytecode, Callee, JavaName, Safepoint, Stack};
use crate::graph::{FRAME_ENTRY, Graph, Offset};
use inliner::Inliner;
pub(super) use kinds::body_of;
use pass::{Pass, dex_pc, environment};
use tree::{Attribution, Certainty, ROOT, Tree};

/// The receivers of virtual calls are looked for among this many classes.
const MOST_CLASSES: usize = 128;

/// The passes of one compilation.
pub(super) struct Passes<'a> {
    pub(super) before_inliner: &'a Graph,
    pub(super) after_inliner: &'a Graph,
    pub(super) last: &'a Graph,
}

impl Passes<'_> {
    /// Whether `bytecode` has what `method` was compiled from.
    pub(super) fn agree_with(&self, method: &str, bytecode: &dyn Bytecode) -> bool {
        bytecode.body(method).is_some_and(|body| kinds::agrees(&body, self.before_inliner))
    }

    /// The stack of each instruction of the last pass.
    pub(super) fn stacks(
        &self,
        method: &str,
        bytecode: &dyn Bytecode,
        safepoints: &[Safepoint],
    ) -> Vec<Stack> {
        let (before, after) = (Pass::new(self.before_inliner), Pass::new(self.after_inliner));
        let body = bytecode.body(method).unwrap_or_else(|| Arc::new(body_of(self.before_inliner)));
        let root = Callee { name: method.into(), body: Some(body) };
        let mut tree = Tree::new(root, bytecode, classes(self.after_inliner, safepoints));
        let inliner =
            Inliner { before: &before, after: &after, safepoints: by_ir(self.last, safepoints) };
        let inlined = inliner.attributions(&mut tree);
        let mut attributions = later::attributions(&after, &inlined, &Pass::new(self.last));
        // A slow path works for the instruction that branches to it.
        for (index, ir) in self.last.ir.iter().enumerate() {
            if self.last.is_slow_path(ir.block) {
                attributions[index] = None;
            }
        }
        for (slow_path, owner) in slow_path_owners(self.last) {
            attributions[slow_path] = attributions[owner];
        }
        let mut stacks = FxHashMap::default();
        let stack = |instruction: &crate::graph::Instruction| {
            let is_entry = self.last.blocks[instruction.block].name == FRAME_ENTRY;
            let in_method = Attribution {
                node: ROOT,
                pc: is_entry.then_some(0),
                certainty: Certainty::Approximate,
            };
            let attribution = instruction.ir.and_then(|ir| attributions[ir]).unwrap_or(in_method);
            Arc::clone(stacks.entry(attribution).or_insert_with(|| tree.stack(attribution)))
        };
        self.last.instructions.iter().map(stack).collect()
    }
}

/// For the IR of each slow path, the IR that it works for.
fn slow_path_owners(last: &Graph) -> FxHashMap<usize, usize> {
    let checks = last.ir.iter().enumerate().filter(|(_, ir)| ir.kind() == "SuspendCheck");
    let suspend_checks: FxHashMap<_, _> = checks.map(|(index, ir)| (ir.block, index)).collect();
    let owner = |(slow_path, branches): (usize, Vec<usize>)| {
        let branch = &last.instructions[*branches.first()?];
        // A loop's suspend check stands at its start, but has its code at its end.
        let in_header = match last.blocks[branch.block].innermost_loop {
            Some(around) if last.ir[slow_path].kind().starts_with("SuspendCheck") => {
                suspend_checks.get(&last.loops[around].header).copied()
            }
            _ => None,
        };
        Some((slow_path, in_header.or(branch.ir)?))
    };
    last.slow_path_origins().into_iter().filter_map(owner).collect()
}

/// The classes that the compiled code or its stack maps name.
fn classes<'a>(after_inliner: &'a Graph, safepoints: &'a [Safepoint]) -> Vec<&'a str> {
    let class_of = |member| JavaName::new(member).class;
    let recorded = safepoints.iter().flat_map(|safepoint| &safepoint.frames);
    let mut classes: IndexSet<_> =
        recorded.filter_map(|it| it.method.as_deref()).map(class_of).collect();
    for ir in &after_inliner.ir {
        classes.extend([" class_name:", " klass:"].into_iter().filter_map(|key| ir.attribute(key)));
        classes.extend(ir.attribute(" field_name:").map(class_of));
    }
    classes.into_iter().filter(|class| !class.ends_with(']')).take(MOST_CLASSES).collect()
}

/// The safepoints of inlined code, by the id of the IR instruction that each was recorded for.
fn by_ir<'a>(last: &Graph, safepoints: &'a [Safepoint]) -> FxHashMap<u32, &'a Safepoint> {
    /// A null check has no code: it is recorded at the access, a few IR instructions later.
    const CHECK_TO_ACCESS: usize = 3;
    let owners = slow_path_owners(last);
    let id_of = |safepoint: &Safepoint| {
        let instruction = last.instruction_over(Offset(safepoint.end.0.checked_sub(1)?))?;
        let ir = last.instructions[instruction].ir?;
        let mut near =
            last.ir[..=*owners.get(&ir).unwrap_or(&ir)].iter().rev().take(CHECK_TO_ACCESS);
        let recorded = (safepoint.frames.len(), Some(safepoint.frames.last()?.pc));
        near.find(|ir| (environment(ir).len(), dex_pc(ir)) == recorded)?.id()
    };
    let inlined = safepoints.iter().filter(|safepoint| safepoint.frames.len() > 1);
    inlined.filter_map(|safepoint| Some((id_of(safepoint)?, safepoint))).collect()
}
