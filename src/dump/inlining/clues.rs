//! How badly one instruction, taken alone, fits one node of the tree.

use smallvec::SmallVec;

use super::kinds::{Fit, action_of, fit, guards_call, is_rewrite};
use super::pass::{dex_pc, environment, registers};
use super::tree::Tree;
use crate::graph::Ir;
use crate::graph::bytecode::{Action, Body, JavaName, RecordedFrame, Safepoint};

/// Penalties add up, and the reading with the least wins.
pub(super) type Penalty = i32;

/// For something that ART does, but less often than the alternative.
pub(super) const UNUSUAL: Penalty = 1;
/// For something that ART is not known to do. A rule may be wrong, so none is absolute.
pub(super) const CONTRADICTION: Penalty = 6;
/// A method without a body fits everything, so it must lose to one whose body fits.
const UNSEEN: Penalty = 2;

/// What the dump says of an instruction that the inliner added.
pub(super) struct Clues<'a> {
    pub(super) ir: &'a Ir,
    pub(super) id: u32,
    pub(super) pc: Option<u32>,
    pub(super) action: Option<Action>,
    /// The number of registers of each frame, outermost first, if it has an environment.
    pub(super) frame_sizes: SmallVec<[usize; 4]>,
    /// The calls of the stretch that it cannot belong to, by rank.
    pub(super) excluded: Vec<u32>,
    pub(super) safepoint: Option<&'a Safepoint>,
}

/// A node that an instruction could have come from.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub(super) node: usize,
    /// That of the operation in the node's body. What the simplifier made has none.
    pub(super) rank: Option<u32>,
    pub(super) penalty: Penalty,
}

impl<'a> Clues<'a> {
    pub(super) fn new(ir: &'a Ir) -> Self {
        Self {
            ir,
            id: ir.id().unwrap_or(0),
            pc: dex_pc(ir),
            action: action_of(ir),
            frame_sizes: environment(ir).into_iter().map(registers).collect(),
            excluded: Vec::new(),
            safepoint: None,
        }
    }

    /// Getters, setters and plain constructors are replaced by their field accesses without being
    /// built. Those all get dex pc 0.
    pub(super) fn may_be_pattern(&self) -> bool {
        self.pc == Some(0) && matches!(&self.action, Some(Action::Field(it)) if !it.is_static)
    }

    pub(super) fn candidate(&self, tree: &Tree, index: usize) -> Option<Candidate> {
        let node = &tree.nodes[index];
        let (rank, mut penalty) = match (&node.callee, node.body()) {
            (None, _) if guards_call(self.ir) && self.pc == node.call_pc => (None, 0),
            (None, _) => return None,
            (Some(callee), Some(body)) => self.in_body(body, &callee.name)?,
            (Some(callee), None) => (None, self.in_unseen(JavaName::new(&callee.name).class)),
        };
        let own_call = tree.nodes[node.path[0]].call_rank;
        let contradictions = [
            self.excluded.binary_search(&own_call).is_ok(),
            !self.has_environment_of(tree, index),
            !self.has_safepoint_of(tree, index),
        ];
        penalty += CONTRADICTION * contradictions.into_iter().map(Penalty::from).sum::<Penalty>();
        Some(Candidate { node: index, rank, penalty })
    }

    fn in_body(&self, body: &Body, method: &str) -> Option<(Option<u32>, Penalty)> {
        let (kind, own) = (self.ir.kind(), self.action.as_ref());
        let Some(pc) = self.pc else {
            let has_source = body.operations.iter().any(|it| is_rewrite(kind, own, &it.action));
            // A body that was read from IR has a gap where the simplifier has been at work.
            return Some((None, if has_source { UNUSUAL } else { UNSEEN + UNUSUAL }));
        };
        let operation = body.at(pc)?;
        let penalty = match fit(kind, own, &operation.action) {
            Some(Fit::Built) => 0,
            Some(Fit::Simplified) => UNUSUAL,
            None if self.may_be_pattern() && JavaName::new(method).method == "<init>" => {
                let is_own = |it: &Action| fit(kind, own, it) == Some(Fit::Built);
                if body.operations.iter().any(|it| is_own(&it.action)) { 0 } else { UNSEEN }
            }
            None => return None,
        };
        Some((Some(operation.rank), penalty))
    }

    /// Methods mostly use their own class.
    fn in_unseen(&self, class: &str) -> Penalty {
        let used = match &self.action {
            Some(Action::Field(field)) => Some(&*field.class),
            Some(Action::Call(call)) => Some(JavaName::new(&call.method).class),
            _ => self.ir.attribute(" class_name:"),
        };
        if used.is_some_and(|used| used != class) { UNSEEN + UNUSUAL } else { UNSEEN }
    }

    /// The nodes that an instruction in `node` has frames for, below the root.
    fn frames<'t>(tree: &'t Tree, node: usize) -> &'t [usize] {
        let node = &tree.nodes[node];
        &node.path[..node.path.len() - usize::from(node.callee.is_none())]
    }

    fn has_environment_of(&self, tree: &Tree, node: usize) -> bool {
        let Some((_root, sizes)) = self.frame_sizes.split_first() else { return true };
        let frames = Self::frames(tree, node);
        let is_unseen = tree.nodes[node].callee.is_some() && tree.nodes[node].body().is_none();
        let fits = |(&frame, &size): (&usize, &usize)| {
            tree.nodes[frame].body().and_then(|body| body.registers).is_none_or(|own| own == size)
        };
        (sizes.len() == frames.len() || is_unseen && sizes.len() > frames.len())
            && frames.iter().zip(sizes).all(fits)
    }

    fn has_safepoint_of(&self, tree: &Tree, node: usize) -> bool {
        let Some(safepoint) = self.safepoint else { return true };
        let fits = |(&frame, [caller, callee]): (&usize, &[RecordedFrame; 2])| {
            let node = &tree.nodes[frame];
            let seen = node.callee.as_ref().filter(|own| own.body.is_some());
            let names = seen.zip(callee.method.as_ref());
            node.call_pc == Some(caller.pc) && names.is_none_or(|(own, name)| own.name == *name)
        };
        Self::frames(tree, node).iter().zip(safepoint.frames.array_windows()).all(fits)
    }
}
