//! The command: arguments in, a job run, and an exit status out.

mod annotate;
mod args;
mod diff;
mod report;
mod terminal;

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use crate::Inputs;
use crate::files::{self, Destination};
use args::{Cli, Command};

/// Runs the command with the arguments of this process.
pub fn main() -> ExitCode {
    let mut cli = Cli::parse();
    let result = match cli.command.take() {
        None => annotate::run(cli),
        Some(Command::Report(args)) => report::run(*args),
        Some(Command::Diff(args)) => diff::run(args),
        Some(Command::Completions { shell }) => print(|out| {
            clap_complete::generate(shell, &mut Cli::command(), "perf2cfg", out);
            Ok(())
        }),
        Some(Command::Man) => print(man_page),
    };
    match result {
        Ok(status) => status,
        // The reader has seen enough.
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::say(terminal::ERROR, &format!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}

fn print(render: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> Result<ExitCode> {
    let mut text = Vec::new();
    render(&mut text)?;
    Destination::Stdout.write(0, |out| Ok(out.write_all(&text)?))?;
    Ok(ExitCode::SUCCESS)
}

/// One page, with a section for the options of each job.
fn man_page(out: &mut Vec<u8>) -> io::Result<()> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    clap_mangen::Man::new(command.clone()).render(out)?;
    for job in command.get_subcommands().filter(|job| job.get_after_help().is_some()) {
        let mut options = Vec::new();
        clap_mangen::Man::new(job.clone()).render_options_section(&mut options)?;
        let title = format!(".SH {}: ", job.get_name().to_uppercase());
        out.extend(
            String::from_utf8_lossy(&options)
                .replace(".SH \"", ".SH ")
                .replace("\"\n", "\n")
                .replace(".SH ", &title)
                .bytes(),
        );
    }
    Ok(())
}

/// Ends the process with status 2, as clap does for what it can check itself.
fn wrong_usage(message: &str) -> ! {
    clap::Error::raw(
        clap::error::ErrorKind::ValueValidation,
        format!("{}\n", crate::text::printable(message)),
    )
    .exit()
}

/// The destination for `path`, which must be none of `inputs`. From here on, an interrupt removes
/// what is half written.
fn destination<'a>(
    path: Option<&Path>,
    inputs: impl Iterator<Item = &'a PathBuf> + Clone,
) -> Result<Destination> {
    if inputs.clone().filter(|input| *input == Path::new("-")).count() > 1 {
        wrong_usage("only one input can be `-`, standard input");
    }
    let destination = path.map_or(Destination::Stdout, Destination::new);
    destination.spare(inputs)?;
    if matches!(destination, Destination::File(_)) {
        const INTERRUPTED: i32 = 130;
        ctrlc::set_handler(|| {
            let _nothing_more = files::discard_unfinished();
            std::process::exit(INTERRUPTED);
        })?;
    }
    Ok(destination)
}

fn named_files(inputs: &Inputs) -> impl Iterator<Item = &PathBuf> + Clone {
    inputs.recordings.iter().chain(&inputs.dump).chain(&inputs.symfs)
}
