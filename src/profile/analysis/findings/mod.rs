//! The few things most worth knowing, in plain words: where the cost is, why, and what to try.
//!
//! `search` finds those of one method, and `across` those that only add up over many. `wording` has
//! all of their sentences.

mod across;
mod finding;
mod reasons;
mod search;
mod service;
mod wording;

pub(crate) use across::across;
pub(crate) use finding::{Claim, Finding};
pub(crate) use search::find;
