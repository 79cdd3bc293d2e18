//! R8's and ProGuard's mappings, which lead from the names and lines of a dex back to the source.
//!
//! The `proguard` crate parses a whole file at once, and drops the signatures that R8 changed,
//! without which overloads cannot be told apart.

mod choice;
mod class;
mod file;
mod index;
mod inherited;
mod kotlin;
mod line;
mod method;
mod retrace;
mod retracer;

pub(crate) use choice::{Fit, MadeBy, MappingProblem};
pub(crate) use file::Mapping;
pub(super) use retracer::Retracer;
