//! The names of functions and files: how they are read, shown and typed.
//!
//! A symbol becomes a *full name* by [`demangle`]. Full names identify functions, in JSON too.
//! People are shown a *label*, which is as much of a full name as they need, and they find a
//! function by typing part of either, which is a [`Query`].

mod brackets;
mod cold;
mod demangle;
mod detail;
mod dotnet;
mod go;
mod java;
mod labels;
mod name;
mod native;
mod paths;
mod query;
mod script;
#[cfg(test)]
mod tests;
mod tier;

pub(crate) use cold::without_cold_suffix;
pub(crate) use demangle::{demangle, hashed_name};
pub(crate) use java::{DEDUPED, is_obfuscated};
pub(crate) use labels::labels;
pub(crate) use name::{Name, brief};
pub(crate) use paths::{shown_file, shown_source};
pub(crate) use query::{Query, not_found};
pub(crate) use script::{script_file, without_position};
pub(crate) use tier::{Tier, without_tier};
