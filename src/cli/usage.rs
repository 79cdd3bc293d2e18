//! Checks of the arguments that every command makes, and that clap cannot.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::error::ErrorKind;

use crate::Inputs;
use crate::files::Destination;
use crate::text::printable;

/// Ends the process with status 2, as clap does for what it can check itself.
pub(super) fn wrong_usage(message: &str) -> ! {
    clap::Error::raw(ErrorKind::ValueValidation, format!("{}\n", printable(message))).exit()
}

/// The destination for `path`, which must be none of `inputs`.
pub(super) fn destination<'a>(
    path: Option<&Path>,
    inputs: impl Iterator<Item = &'a PathBuf> + Clone,
) -> Result<Destination> {
    if inputs.clone().filter(|input| *input == Path::new("-")).count() > 1 {
        wrong_usage("only one input can be `-`, standard input");
    }
    let destination = path.map_or(Ok(Destination::Stdout), Destination::new)?;
    destination.spare(inputs)?;
    Ok(destination)
}

pub(super) fn named_files(inputs: &Inputs) -> impl Iterator<Item = &PathBuf> + Clone {
    inputs
        .recordings
        .iter()
        .chain(&inputs.dump)
        .chain(&inputs.symfs)
        .chain(&inputs.mapping)
        .chain(&inputs.kallsyms)
}
