//! What the costs of a method mean: its loops, why they are slow, and the findings that say so.

mod causes;
pub(crate) mod findings;
pub(crate) mod loops;
