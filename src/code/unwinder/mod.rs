//! Finds the caller of a frame in a copy of a stack, on x86_64 and arm64, with framehop.
//!
//! Where framehop has no rule it follows the frame pointer without saying so. A guess must not pass
//! for a fact, so [`UnwindTables`] chooses the [`Rule`] for an address, and [`Frame`] applies it.

mod frame;
mod tables;

pub(crate) use frame::{Frame, RuleCache, Stop};
pub(crate) use tables::{Rule, UnwindTables};
