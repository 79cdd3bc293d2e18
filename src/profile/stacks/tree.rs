//! The tree itself. Each node is a frame, and the node of its caller.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::graph::Offset;
use crate::profile::id::FunctionId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum StackFrame {
    /// A function, and the offset of the instruction that it is at.
    Recorded(FunctionId, Offset),
    /// A caller that frame pointers skipped, and its call if only one fits.
    Inferred(FunctionId, Option<Offset>),
    /// A skipped caller that could not be named.
    UnknownCaller,
    /// Stands for all outer callers of a stack that broke off.
    Incomplete,
}

impl StackFrame {
    pub(crate) fn function(self) -> Option<FunctionId> {
        match self {
            Self::Recorded(function, _) | Self::Inferred(function, _) => Some(function),
            Self::UnknownCaller | Self::Incomplete => None,
        }
    }

    pub(crate) fn offset(self) -> Option<Offset> {
        match self {
            Self::Recorded(_, offset) => Some(offset),
            Self::Inferred(_, offset) => offset,
            Self::UnknownCaller | Self::Incomplete => None,
        }
    }

    pub(crate) fn is_inferred(self) -> bool {
        matches!(self, Self::Inferred(..))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(u32);

/// The node above the outermost callers. It has no frame.
pub(super) const ROOT: NodeId = NodeId(0);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    parent: NodeId,
    /// An index into [`Tree::frames`].
    frame: u32,
}

pub(crate) struct Tree {
    pub(crate) frames: IndexSet<StackFrame, FxBuildHasher>,
    nodes: Vec<Node>,
    /// The children of each node, apart from one that directly follows it in `nodes`. Most nodes have
    /// just that one, so most steps need no hashing.
    children: FxHashMap<Node, NodeId>,
}

impl Tree {
    pub(super) fn new() -> Self {
        let nodes = vec![Node { parent: ROOT, frame: 0 }];
        Self { frames: IndexSet::default(), nodes, children: FxHashMap::default() }
    }

    pub(super) fn number(&mut self, frame: StackFrame) -> u32 {
        self.frames.insert_full(frame).0 as u32
    }

    /// The node under `parent` whose frame has this number. It is added if it is new.
    pub(super) fn child(&mut self, parent: NodeId, frame: u32) -> NodeId {
        let (node, new) = (Node { parent, frame }, NodeId(self.nodes.len() as u32));
        let child = match self.nodes.get(parent.0 as usize + 1) {
            None => new,
            Some(next) if *next == node => NodeId(parent.0 + 1),
            Some(_) => *self.children.entry(node).or_insert(new),
        };
        if child == new {
            self.nodes.push(node);
        }
        child
    }

    /// `node` and those above it, each with the number of its frame.
    pub(crate) fn upwards(&self, node: NodeId) -> impl Iterator<Item = (NodeId, usize)> {
        let parent = |node: &NodeId| Some(self.nodes[node.0 as usize].parent);
        let nodes = std::iter::successors(Some(node), parent).take_while(|&node| node != ROOT);
        nodes.map(|node| (node, self.nodes[node.0 as usize].frame as usize))
    }

    /// The frames at `node`, innermost first.
    pub(crate) fn stack(&self, node: NodeId) -> impl Iterator<Item = StackFrame> {
        self.upwards(node).map(|(_, frame)| self.frames[frame])
    }
}
