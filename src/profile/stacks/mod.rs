//! The call stacks, as a tree of the calls that were in progress. Stacks that start alike share nodes.
//!
//! `builder` grows the tree from the recordings' chains, and `sums` adds it up to total costs,
//! callers and callees.

mod builder;
mod roles;
mod sums;
mod tree;

pub(super) use builder::build;
pub(crate) use sums::Call;
pub(super) use sums::Stacks;
pub(super) use tree::NodeId;
pub(crate) use tree::StackFrame;
