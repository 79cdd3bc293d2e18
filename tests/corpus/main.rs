//! The real binary on the corpus of real dumps and recordings, which `PERF2CFG_CORPUS` names.

#[path = "../support/mod.rs"]
mod support;

mod art;
mod java;
mod public;
