//! Where the values in a loop come from, and how they change from one iteration to the next.
//!
//! `values` links each use to its definition. `sums` writes each value as a sum of simpler ones,
//! `motion` finds induction variables and strides in those sums, and `chains` finds recurrences.
//! All of it is about one [`Region`], and takes time in proportion to that region's size.

mod chains;
mod motion;
mod region;
mod sums;
mod values;

pub(crate) use chains::Chain;
pub(crate) use motion::{Dataflow, Motion};
pub(crate) use region::Region;
pub(crate) use values::Access;
