//! What the costs mean: branch records, ratios, loops and findings.

pub(crate) mod branches;
pub(crate) mod findings;
pub(crate) mod loops;
pub(crate) mod ratios;

/// Below this many samples, a figure is off by a fifth or more too often to be stated.
pub(crate) const ENOUGH_SAMPLES: u64 = 20;
