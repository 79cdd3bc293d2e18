//! `perf2cfg diff`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::args::DiffArgs;
use super::terminal;
use super::usage::{destination, wrong_usage};
use crate::files::is_closed_pipe;
use crate::text::some_of;
use crate::{Comparison, ComparisonFormat, ComparisonOptions};

const GATE_EXCEEDED: u8 = 3;

pub(super) fn run(args: DiffArgs) -> Result<ExitCode> {
    let path = args.output_file.as_deref();
    let implied = implied_format(path);
    let format = args.format.unwrap_or(implied);
    let destination = destination(path, [&args.before, &args.after].into_iter())?;
    let options = ComparisonOptions {
        format,
        method: args.method,
        top: args.top,
        all: args.all,
        screen: terminal::screen(&destination),
    };

    let comparison = Comparison::new(&args.before, &args.after, options)?;
    let gate = args.fail_above.map(|percent| (percent, comparison.gate(percent)));
    for warning in comparison.warnings() {
        // A warning that stops the gate is said once, as the error.
        if !matches!(&gate, Some((_, Err(reason))) if reason.to_string() == *warning) {
            terminal::say(terminal::WARNING, warning);
        }
    }
    let may_page = format == ComparisonFormat::Text;
    match terminal::deliver(&destination, may_page, |out| comparison.write(out)) {
        // The gate holds even if the reader has seen enough.
        Err(error) if !is_closed_pipe(&error) => return Err(error),
        _ => {}
    }
    let Some((percent, outcome)) = gate else { return Ok(ExitCode::SUCCESS) };
    let regressions =
        outcome.with_context(|| format!("--fail-above {percent} cannot be checked"))?;
    if regressions.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    let message = format!("--fail-above {percent} is exceeded: {}", some_of(&regressions, 5));
    terminal::say(terminal::ERROR, &message);
    Ok(ExitCode::from(GATE_EXCEEDED))
}

fn implied_format(output: Option<&Path>) -> ComparisonFormat {
    let extension = output.and_then(Path::extension).unwrap_or_default();
    match extension.to_string_lossy().to_lowercase().as_str() {
        "json" => ComparisonFormat::Json,
        other @ ("dot" | "gv" | "html" | "htm" | "svg" | "png" | "pdf" | "jpg" | "jpeg" | "gif"
        | "ps" | "cfg" | "csv" | "tsv" | "xml" | "yaml" | "yml" | "xlsx" | "gz"
        | "zst") => wrong_usage(&format!(
            "a comparison cannot be a .{other} file; name the output .txt or .json"
        )),
        _ => ComparisonFormat::Text,
    }
}
