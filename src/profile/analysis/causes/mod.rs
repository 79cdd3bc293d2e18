//! Why a hot loop, or hot code outside any loop, is slow.
//!
//! Code proves a shape, and samples show whether that shape is what the processor waits for. A rule
//! needs both, and gives no verdict where it is in doubt: a wrong cause is worse than none. Each
//! rule is a function of a `Scene`. `diagnosis` tries them in order.

mod arithmetic;
mod branches;
mod callees;
mod calls;
mod counters;
mod diagnosis;
mod lanes;
mod memory;
mod scene;
mod verdict;

pub(super) use callees::{Callees, short_length};
pub(super) use calls::{blames_call_of, call_cause};
pub(super) use diagnosis::diagnose;
pub(super) use lanes::{could_be_vectorised, remainders};
pub(super) use scene::Scene;
pub(super) use verdict::{Cause, Certainty, Verdict};
