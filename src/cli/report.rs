//! `perf2cfg report`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

use super::args::ReportArgs;
use super::terminal::{self, Progress};
use super::usage::{destination, named_files, wrong_usage};
use crate::{Format, Report, ReportOptions};

pub(super) fn run(args: ReportArgs) -> Result<ExitCode> {
    let path = args.output.output_file.as_deref();
    let format = choose_format(args.format, path);
    if args.tree && format != Format::Text {
        wrong_usage(
            "--tree is for text; for call stacks in a file, write a .folded or .html report",
        );
    }
    if args.passes && !matches!(format, Format::Text | Format::Json | Format::Html) {
        wrong_usage("--passes needs a report as text, JSON or HTML");
    }
    let source_dirs = args.shared.source_dirs(format == Format::Text)?;
    let inputs = args.shared.into_inputs(args.perf_data);
    let destination = destination(path, named_files(&inputs))?;
    let screen = terminal::screen(&destination);
    let options = ReportOptions {
        format,
        method: args.method,
        top: args.output.top,
        all: args.output.all,
        tree: args.tree,
        passes: args.passes,
        source_dir: None,
        source_dirs,
        screen,
    };

    let progress = Progress::start();
    let report = Report::with_progress(&inputs, options, &progress.bar())?;
    drop(progress);
    let view = report.subject.view();
    destination.spare(&view.profile.found_files())?;
    terminal::remark(view.early_diagnostics());
    terminal::deliver(&destination, format == Format::Text, |out| {
        report.write(out)?;
        // Writing has looked for more files, such as source text. The output is not yet in place.
        terminal::remark(view.profile.late_diagnostics().iter());
        destination.spare(&view.profile.found_files())
    })?;
    // The process is about to end, and frees it faster.
    std::mem::forget(report);
    Ok(ExitCode::SUCCESS)
}

/// The format that was asked for, or else the one that the output's extension names.
fn choose_format(asked: Option<Format>, output: Option<&Path>) -> Format {
    let extension = output
        .and_then(Path::extension)
        .map(|extension| extension.to_string_lossy().to_lowercase());
    let implied = match extension.as_deref().unwrap_or_default() {
        "json" => Format::Json,
        "dot" | "gv" => Format::Dot,
        "folded" => Format::Folded,
        "html" | "htm" => Format::Html,
        picture @ ("svg" | "png" | "pdf" | "jpg" | "jpeg" | "gif" | "ps") => wrong_usage(&format!(
            "perf2cfg does not write .{picture}; write a .dot report, and draw it with `dot \
                 -T{picture}`"
        )),
        other @ ("cfg" | "csv" | "tsv" | "xml" | "yaml" | "yml" | "xlsx" | "gz" | "zst") => {
            wrong_usage(&format!(
                "a report cannot be a .{other} file; name the output .txt, .json, .dot, .html or .folded"
            ))
        }
        _ => Format::Text,
    };
    asked.unwrap_or(implied)
}
