//! The main job: write an annotated CFG, and say in a few lines what it holds.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use indicatif::DecimalBytes;

use super::args::Cli;
use super::terminal::{self, Progress};
use super::usage::{destination, named_files, wrong_usage};
use crate::output::text::summary;
use crate::text::counted;
use crate::{Annotation, AnnotationOptions, Inputs};

/// c1visualizer holds a file's length in a signed 32-bit integer.
const TOO_LARGE_TO_OPEN: u64 = 1 << 31;

pub(super) fn run(cli: Cli) -> Result<ExitCode> {
    let options = AnnotationOptions {
        hot_only: cli.hot_only,
        source_dir: None,
        source_dirs: cli.shared.source_dirs(false)?,
    };
    let inputs = cli.shared.into_inputs(cli.perf_data);
    let path = cli.output_file.unwrap_or_else(|| default_output(&inputs));
    let destination = destination(Some(&path), named_files(&inputs))?;

    let progress = Progress::start();
    let annotation = Annotation::with_progress(&inputs, options, progress.bar())?;
    let view = annotation.subject.view();
    destination.spare(&view.profile.found_files())?;
    let length = destination.write(annotation.least_length(), |out| {
        let length = annotation.write(out)?;
        // Writing has looked for more files, such as source text. The output is not yet in place.
        destination.spare(&view.profile.found_files())?;
        Ok(length)
    })?;
    drop(progress);

    let methods = view.placed().map(|function| function.compilations().len().max(1) as u64).sum();
    let methods = counted(methods, "annotated method");
    let written = format!("Wrote {destination}: {}, {methods}.", DecimalBytes(length));
    terminal::tell(&summary::of_annotation(view.profile, &written, terminal::error_screen()));
    terminal::remark(view.diagnostics().iter());
    if length >= TOO_LARGE_TO_OPEN {
        let remedy = if cli.hot_only {
            "keep fewer samples with --dso".to_owned()
        } else {
            format!("for the sampled methods alone, run: {}", with_hot_only())
        };
        terminal::say(
            terminal::WARNING,
            &format!("c1visualizer cannot open a file of 2 GiB or more; {remedy}"),
        );
    }
    // Freeing every instruction takes a twentieth of the whole run.
    std::mem::forget(annotation);
    Ok(ExitCode::SUCCESS)
}

fn default_output(inputs: &Inputs) -> PathBuf {
    let input = inputs
        .dump
        .iter()
        .chain(&inputs.recordings)
        .next()
        .map_or(Path::new("-"), PathBuf::as_path);
    let is_stream = input == Path::new("-")
        || ["/dev/stdin", "/dev/fd", "/proc/self/fd"].iter().any(|alias| input.starts_with(alias))
        || input.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir());
    if is_stream {
        wrong_usage(&format!(
            "{} is a pipe, so the output cannot go beside it; name one with -o",
            input.display()
        ));
    }
    let is_packed =
        input.extension().is_some_and(|extension| extension == "zst" || extension == "gz");
    let plain = if is_packed { input.with_extension("") } else { input.to_owned() };
    let mut name = plain.file_stem().unwrap_or_default().to_owned();
    name.push("-annotated");
    let extension = if inputs.dump.is_some() { plain.extension() } else { Some("cfg".as_ref()) };
    plain.with_file_name(name).with_added_extension(extension.unwrap_or_default())
}

fn with_hot_only() -> String {
    let words: Vec<_> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    format!(
        "perf2cfg {} --hot-only",
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    )
}
