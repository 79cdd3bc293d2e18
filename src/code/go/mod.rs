//! `.gopclntab`: the names, lines and inlined calls that Go's runtime needs for its own tracebacks,
//! so that even a stripped program has them.

mod frames;
mod module;
mod table;

pub(super) use table::GoTable;
