//! Every way in which a method's calls could have been inlined, as a tree.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::graph::bytecode::{
    Body, Bytecode, Call, Callee, JavaName, LONGEST_INLINED, Position, Stack,
};

const DEEPEST: usize = 12;
/// The tree below one of the method's own calls is cut at the depth at which it has no more.
const MOST_PER_CALL: usize = 256;
const MOST_NODES: usize = 1 << 16;
/// ART does not inline a method into itself more often.
const MOST_RECURSIONS: usize = 5;

/// The compiled method itself.
pub(super) const ROOT: usize = 0;

/// A method as it would be inlined at one chain of calls.
pub(super) struct Node {
    /// `None` stands for the call itself, for the checks that the inliner puts around a callee.
    pub(super) callee: Option<Callee>,
    pub(super) parent: usize,
    /// The call, in the parent.
    pub(super) call_pc: Option<u32>,
    pub(super) call_rank: u32,
    pub(super) is_virtual: bool,
    /// Whether the receiver would have to be of another class than the call names.
    pub(super) is_override: bool,
    /// That of its body's last operation.
    pub(super) last_rank: u32,
    /// The nodes from a child of the root down to this one.
    pub(super) path: SmallVec<[usize; 6]>,
}

/// Where an instruction came from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Attribution {
    pub(super) node: usize,
    pub(super) pc: Option<u32>,
    pub(super) certainty: Certainty,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Certainty {
    Approximate,
    /// The calls are certain, but the code may be from something that the callee called in turn.
    CallsOnly,
    Exact,
}

impl Attribution {
    pub(super) fn approximate(self) -> Self {
        Self { certainty: Certainty::Approximate, ..self }
    }
}

impl Node {
    pub(super) fn body(&self) -> Option<&Body> {
        self.callee.as_ref()?.body.as_deref()
    }
}

/// What a call can run, and whether each is an override.
type Callees = Vec<(Callee, bool)>;

pub(super) struct Tree<'a> {
    /// A node comes before its children, and they are in the order in which ART inlines them.
    pub(super) nodes: Vec<Node>,
    bytecode: &'a dyn Bytecode,
    /// The classes that the compiler is seen to have known of. It can only have inlined a virtual
    /// call if it knew the receiver's class.
    classes: Vec<&'a str>,
    /// The longest body that counts as small enough to inline.
    longest: u32,
    /// By the method that a call names, and whether the call is virtual.
    callees: FxHashMap<(Arc<str>, bool), Callees>,
}

impl<'a> Tree<'a> {
    pub(super) fn new(root: Callee, bytecode: &'a dyn Bytecode, classes: Vec<&'a str>) -> Self {
        let root = Node {
            callee: Some(root),
            parent: ROOT,
            call_pc: None,
            call_rank: 0,
            is_virtual: false,
            is_override: false,
            last_rank: 0,
            path: SmallVec::new(),
        };
        let callees = FxHashMap::default();
        Self { nodes: vec![root], bytecode, classes, longest: LONGEST_INLINED, callees }
    }

    /// Adds what one of the root's calls, the `rank`th of its stretch, could have become.
    pub(super) fn add_own_call(&mut self, call: &Call, pc: Option<u32>, rank: u32) {
        let start = self.nodes.len();
        let deepest = if start < MOST_NODES { DEEPEST } else { 1 };
        for depth in (1..=deepest).rev() {
            self.nodes.truncate(start);
            if self.add_call(ROOT, call, pc, rank, depth, start + MOST_PER_CALL).is_some() {
                break;
            }
        }
    }

    /// `None` if the tree would grow beyond `most` nodes.
    fn add_call(
        &mut self,
        parent: usize,
        call: &Call,
        call_pc: Option<u32>,
        call_rank: u32,
        levels: usize,
        most: usize,
    ) -> Option<()> {
        let callees = self.callees(parent, call).into_iter().map(|(it, other)| (Some(it), other));
        let guards = call.is_virtual.then_some((None, false));
        for (callee, is_override) in callees.chain(guards) {
            let index = self.nodes.len();
            if index >= most {
                return None;
            }
            let body = callee.as_ref().and_then(|callee| callee.body.clone());
            let path = self.nodes[parent].path.iter().copied().chain([index]).collect();
            let is_virtual = call.is_virtual;
            let ranks = body.iter().flat_map(|body| &body.operations).map(|it| it.rank);
            let last_rank = ranks.max().unwrap_or(0);
            let node = Node {
                callee,
                parent,
                call_pc,
                call_rank,
                is_virtual,
                is_override,
                last_rank,
                path,
            };
            self.nodes.push(node);
            if let Some(body) = body
                && levels > 1
            {
                let mut calls: Vec<_> = body.calls().collect();
                calls.sort_by_key(|(operation, _)| operation.rank);
                for (operation, call) in calls {
                    self.add_call(
                        index,
                        call,
                        Some(operation.pc),
                        operation.rank,
                        levels - 1,
                        most,
                    )?;
                }
            }
        }
        Some(())
    }

    /// The methods that could have been inlined for `call`, and whether each is an override.
    fn callees(&mut self, parent: usize, call: &Call) -> Callees {
        let known = self.callees.entry((Arc::clone(&call.method), call.is_virtual));
        let mut callees =
            known.or_insert_with(|| resolve(call, self.bytecode, &self.classes)).clone();
        let length = |callee: &Callee| callee.body.as_ref().map_or(0, |body| body.length());
        // The passes show that this one was inlined, so the compiler allowed its length.
        if let [(callee, _)] = &callees[..]
            && parent == ROOT
            && !call.is_virtual
        {
            self.longest = self.longest.max(length(callee));
        }
        callees.retain(|(callee, is_override)| {
            let callers = self.nodes[parent].path.iter().flat_map(|&node| &self.nodes[node].callee);
            (length(callee) <= self.longest || parent == ROOT && !is_override)
                && callers.filter(|caller| caller.name == callee.name).count() < MOST_RECURSIONS
        });
        callees
    }

    /// The ranks of the calls that lead to `node`, by which code runs in order within a block.
    pub(super) fn ranks(&self, node: usize) -> impl Iterator<Item = u32> {
        self.nodes[node].path.iter().map(|&node| self.nodes[node].call_rank)
    }

    /// `attribution`, and then the call in each of its callers.
    pub(super) fn callers(&self, attribution: Attribution) -> impl Iterator<Item = Attribution> {
        std::iter::successors(Some(attribution), |inner| {
            let node = &self.nodes[inner.node];
            let certainty = match inner.certainty {
                Certainty::CallsOnly => Certainty::Exact,
                other => other,
            };
            (inner.node != ROOT).then_some(Attribution {
                node: node.parent,
                pc: node.call_pc,
                certainty,
            })
        })
    }

    pub(super) fn stack(&self, attribution: Attribution) -> Stack {
        let position = |attribution: Attribution| {
            Some(Position {
                method: Arc::clone(&self.nodes[attribution.node].callee.as_ref()?.name),
                pc: attribution.pc,
                approximate: attribution.certainty != Certainty::Exact,
            })
        };
        let mut stack: Vec<_> = self.callers(attribution).filter_map(position).collect();
        stack.reverse();
        stack.into()
    }
}

/// What `call` runs for the class that it names, and then for each of `classes` that overrides it.
fn resolve(call: &Call, bytecode: &dyn Bytecode, classes: &[&str]) -> Callees {
    let named = JavaName::new(&call.method);
    if named.path == "java.lang.Object.<init>" {
        return Vec::new();
    }
    let mut callees: Vec<_> =
        bytecode.callees(call, named.class).into_iter().map(|it| (it, false)).collect();
    if callees.is_empty() {
        callees.push((Callee { name: Arc::clone(&call.method), body: None }, false));
    }
    let receivers = if call.is_virtual { classes } else { &[] };
    for callee in receivers.iter().flat_map(|class| bytecode.callees(call, class)) {
        if callee.body.is_some() && callees.iter().all(|(known, _)| known.name != callee.name) {
            callees.push((callee, true));
        }
    }
    callees
}
