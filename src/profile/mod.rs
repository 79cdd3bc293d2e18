//! The one model that every output shows: functions with their costs, and the call stacks that led
//! to them.
//!
//! Making a [`Profile`] reads the inputs and places every sample. Everything that is dear, such as
//! a function's name, graph and frames, is worked out when it is first asked for and then kept. So
//! the profile need not know who reads it, and a reader pays only for what it looks at.

pub(crate) mod analysis;
pub(crate) mod branches;
mod build;
pub(crate) mod call_tree;
mod code;
mod coverage;
mod doubts;
mod events;
mod function;
mod id;
mod inputs;
mod interpreted;
mod java;
mod lines;
mod mapping;
mod method;
mod model;
pub(crate) mod passes;
pub(crate) mod paths;
pub(crate) mod ratios;
mod record;
mod source;
mod stacks;
mod sums;
mod threads;
mod unwinding;
mod waits;

pub(crate) use crate::costs::{Costs, ENOUGH_SAMPLES, Hotness, percent};
pub(crate) use crate::placement::gap::Kind;
pub(crate) use coverage::Coverage;
pub(crate) use events::Event;
pub(crate) use function::Function;
pub(crate) use id::FunctionId;
pub(crate) use inputs::Depth;
pub use inputs::Inputs;
pub(crate) use method::Method;
pub(crate) use model::Profile;
pub(crate) use source::{Inlined, Source, SourceFile};
pub(crate) use stacks::{Call, StackFrame};
pub(crate) use sums::Sum;
pub(crate) use threads::ThreadCosts;
