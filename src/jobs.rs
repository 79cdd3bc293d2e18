//! The jobs that the command and the library offer. Each reads its inputs when it is made, so that
//! nothing is written unless they are sound.

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;

use crate::code::source::SourceFolders;
use crate::diagnostic::{Audience, Diagnostic, Severity, explain_no_samples};
use crate::output::text::Screen;
use crate::output::{cfg, dot, folded, html, json, text};
use crate::profile::{Depth, Inputs, Profile};
use crate::view::{Selection, View};

/// A profile, and the functions of it that a job shows.
pub(crate) struct Subject {
    profile: Profile,
    selection: Selection,
    warnings: Vec<String>,
}

impl Subject {
    fn new(profile: Profile, selection: Selection) -> Self {
        let diagnostics = View::new(&profile, &selection).early_diagnostics();
        let warnings = diagnostics.filter(|diagnostic| diagnostic.severity() == Severity::Warning);
        Self { warnings: warnings.map(ToString::to_string).collect(), profile, selection }
    }

    pub(crate) fn view(&self) -> View<'_> {
        View::new(&self.profile, &self.selection)
    }
}

/// What to put in an annotated CFG.
#[derive(Clone, Debug, Default)]
pub struct AnnotationOptions {
    /// Leave out the methods without samples.
    pub hot_only: bool,
    /// The folder whose source text may be copied into graphs from machine code.
    pub source_dir: Option<PathBuf>,
    /// More such folders, which are searched after it.
    pub source_dirs: Vec<PathBuf>,
}

/// A profile on ART's dump, or on graphs recovered from machine code, for c1visualizer.
pub struct Annotation {
    pub(crate) subject: Subject,
    hot_only: bool,
    progress: ProgressBar,
}

impl Annotation {
    /// Reads the inputs. Fails if no sample can be placed.
    pub fn new(inputs: &Inputs, options: AnnotationOptions) -> Result<Self> {
        Self::with_progress(inputs, options, ProgressBar::hidden())
    }

    pub(crate) fn with_progress(
        inputs: &Inputs,
        options: AnnotationOptions,
        progress: ProgressBar,
    ) -> Result<Self> {
        let folders = SourceFolders::new(options.source_dir.iter().chain(&options.source_dirs));
        let profile = Profile::new(inputs, Depth::Samples, folders, &progress)?;
        let selection = Selection::all(&profile);
        let subject = Subject::new(profile, selection);
        require_figures(&subject, inputs)?;
        Ok(Self { subject, hot_only: options.hot_only, progress })
    }

    /// Writes the annotated CFG, and returns its length.
    pub fn write(&self, out: &mut (dyn Write + Send)) -> Result<u64> {
        cfg::write(self.subject.view(), self.hot_only, &self.progress, out)
    }

    /// What makes the figures doubtful, such as a stale dump.
    pub fn warnings(&self) -> &[String] {
        &self.subject.warnings
    }

    /// A length that the output is sure to reach, so that the file system can set it aside at once.
    pub(crate) fn least_length(&self) -> u64 {
        match &self.subject.profile.dump {
            Some(dump) if !self.hot_only && !dump.is_cut_off => dump.length,
            _ => 0,
        }
    }
}

/// An annotation without a figure would only look like success, so this says why there is none.
fn require_figures(subject: &Subject, inputs: &Inputs) -> Result<()> {
    let profile = &subject.profile;
    let mut diagnostics = profile.diagnostics.iter();
    if let Some(other) = diagnostics.find(|it| matches!(it, Diagnostic::DumpOfOtherIsa { .. })) {
        bail!("{other}");
    }
    if subject.view().placed().any(|function| !function.costs().is_empty()) {
        return Ok(());
    }
    let recordings = recording_paths(inputs);
    let warnings: String = subject.warnings.iter().map(|it| format!(". Also, {it}")).collect();
    if profile.total.is_empty() {
        bail!(
            "{recordings}: there are no samples; {}{warnings}",
            explain_no_samples(&profile.filter, &profile.diagnostics)
        );
    }
    // Compiled Java is what the user came for, however little of it there is.
    let mut rows = profile.coverage();
    rows.sort_by_key(|row| inputs.dump.is_some() && !row.kind.is_compiled_java());
    let reasons: Vec<_> = (rows.iter().flat_map(|row| &row.reasons).take(2))
        .map(|(reason, costs)| format!("{:.1} % {reason}", profile.share(costs, &profile.total)))
        .collect();
    let lead = match &inputs.dump {
        Some(dump) => format!(
            "{}: none of its methods could be given samples of {recordings}",
            dump.display()
        ),
        None => format!("{recordings}: no sample could be placed"),
    };
    bail!("{lead}. {}{warnings}", reasons.join(". "))
}

fn recording_paths(inputs: &Inputs) -> String {
    let paths: Vec<_> = inputs.recordings.iter().map(|path| path.display().to_string()).collect();
    paths.join(", ")
}

/// The form of a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Format {
    /// An overview, or the listing of METHOD
    #[default]
    Text,
    /// The whole model
    Json,
    /// Heat-coloured graphs for Graphviz
    Dot,
    /// One offline page with graphs and listings
    Html,
    /// Call stacks for any flame graph tool
    Folded,
}

/// What to put in a report.
#[derive(Clone, Debug, Default)]
pub struct ReportOptions {
    /// Its form.
    pub format: Format,
    /// Part of the name of the methods to show.
    pub method: Option<String>,
    /// How many methods to show, if not the format's own number. JSON has them all.
    pub top: Option<usize>,
    /// Show every method, and fold no cold code.
    pub all: bool,
    /// As text, show the call tree, or with `method` its callers and callees.
    pub tree: bool,
    /// Show which of ART's compiler passes made the hot code. It needs a dump.
    pub passes: bool,
    /// The folder whose source text may be shown. Without any, none is read.
    pub source_dir: Option<PathBuf>,
    /// More such folders, which are searched after it.
    pub source_dirs: Vec<PathBuf>,
    /// What text is laid out for.
    pub screen: Screen,
}

/// Where the time goes, and why.
pub struct Report {
    pub(crate) subject: Subject,
    options: ReportOptions,
}

impl Report {
    /// Reads the inputs. Succeeds even if no sample can be placed, because the report says why.
    pub fn new(inputs: &Inputs, options: ReportOptions) -> Result<Self> {
        Self::with_progress(inputs, options, &ProgressBar::hidden())
    }

    pub(crate) fn with_progress(
        inputs: &Inputs,
        options: ReportOptions,
        progress: &ProgressBar,
    ) -> Result<Self> {
        let folders = SourceFolders::new(options.source_dir.iter().chain(&options.source_dirs));
        let profile = Profile::new(inputs, Depth::Everything, folders, progress)?;
        let audience =
            if options.format == Format::Text { Audience::User } else { Audience::Anyone };
        let mut selection = match &options.method {
            Some(typed) => Selection::matching(&profile, typed, audience)
                .with_context(|| recording_paths(inputs))?,
            None => Selection::all(&profile),
        };
        selection.with_passes = options.passes;
        Ok(Self { subject: Subject::new(profile, selection), options })
    }

    /// Writes the report.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let (view, ReportOptions { format, top, all, tree, screen, .. }) =
            (self.subject.view(), &self.options);
        let top_or = |usual| if *all { usize::MAX } else { top.unwrap_or(usual) };
        let mut out = BufWriter::with_capacity(256 << 10, out);
        match format {
            Format::Text => {
                let write = if *tree { text::call_tree } else { text::report };
                out.write_all(write(view, *screen, *top, *all).as_bytes())?
            }
            Format::Folded => folded::write(view, &mut out)?,
            Format::Json => json::write(view, &mut out)?,
            Format::Dot => dot::write(view, top_or(3), *all, &mut out)?,
            Format::Html => html::write(view, *top, *all, &mut out)?,
        }
        Ok(out.flush()?)
    }

    /// What makes the figures doubtful, such as a stale dump.
    pub fn warnings(&self) -> &[String] {
        &self.subject.warnings
    }
}
