//! The names of functions and files: how they are read, shown and typed.
//!
//! A symbol becomes a *full name* by [`demangle`]. Full names identify functions, in JSON too.
//! People are shown a *label*, which is as much of a full name as they need, and they find a
//! function by typing part of either, which is a [`Query`].

mod demangle;
mod labels;
mod name;
mod paths;
mod query;

pub(crate) use demangle::demangle;
#[allow(unused_imports)]
pub(crate) use labels::labels;
pub(crate) use name::{DEDUPED, Name, brief};
#[allow(unused_imports)]
pub(crate) use paths::{is_library_source, shown_file, shown_source};
pub(crate) use query::{Query, not_found};
