//! What the costs of a method mean: its loops, and the findings in it.

pub(crate) mod findings;
pub(crate) mod loops;
