//! Everything that perf2cfg says about its figures, and the only place where that is worded.
//!
//! The other folders say what happened as typed values. Each becomes a sentence here, with its
//! cause and its remedy, for the terminal and for the reports that get shared.

pub(crate) mod comparison;
mod coverage;
mod events;
mod java;
mod mapping;
mod profile;
mod recording;
mod unwinding;

pub(crate) use coverage::{explain_gap, explain_no_samples, explain_origin};
pub(crate) use events::EventNote;
pub(crate) use profile::{Audience, Diagnostic, IsaConflict, Severity};
pub(crate) use unwinding::UnwindingProblem;
