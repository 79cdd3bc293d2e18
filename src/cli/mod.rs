//! The command: arguments in, a job run, and an exit status out.

mod annotate;
mod args;
mod diff;
mod pager;
mod report;
mod terminal;
mod usage;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use crate::files::{Destination, is_closed_pipe};
use args::{Cli, Command};

/// Runs the command with the arguments of this process.
pub fn main() -> ExitCode {
    let mut cli = Cli::parse();
    crate::files::fail_on_truncated_files();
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
