//! The jobs that the command and the library offer. Each reads its inputs when it is made, so that
//! nothing is written unless they are sound.

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;
use indicatif::ProgressBar;

use crate::dump::Dump;
use crate::output::text::Screen;
use crate::output::{cfg, dot, html, json, text};
use crate::profile::{self, Inputs, Needs, Profile};

/// What to put in an annotated CFG.
#[derive(Clone, Debug, Default)]
pub struct AnnotationOptions {
    /// Leave out the methods without samples.
    pub hot_only: bool,
    /// The folder whose source text may be copied into graphs from machine code.
    pub source_dir: Option<PathBuf>,
}

/// A profile on ART's dump, or on graphs recovered from machine code, for c1visualizer.
pub struct Annotation {
    pub(crate) profile: Profile,
    dump: Option<Dump>,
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
        let needs = Needs { listings: true, source_dir: options.source_dir, ..Needs::default() };
        let (profile, dump) = profile::build(inputs, &needs, &progress)?;
        cfg::require_methods(&profile, inputs)?;
        Ok(Self { profile, dump, hot_only: options.hot_only, progress })
    }

    /// Writes the annotated CFG, and returns its length.
    pub fn write(&self, out: &mut (dyn Write + Send)) -> Result<u64> {
        cfg::write(&self.profile, self.dump.as_ref(), self.hot_only, &self.progress, out)
    }

    /// What makes the figures doubtful, such as a stale dump.
    pub fn warnings(&self) -> &[String] {
        &self.profile.warnings
    }

    /// No more than what will be written.
    pub(crate) fn least_length(&self) -> u64 {
        self.dump
            .as_ref()
            .filter(|dump| !self.hot_only && dump.warnings.is_empty())
            .map_or(0, |dump| dump.length)
    }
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
    /// The folder whose source text may be shown. Without one, none is read.
    pub source_dir: Option<PathBuf>,
    /// What text is laid out for.
    pub screen: Screen,
}

impl ReportOptions {
    pub(crate) fn top(&self) -> usize {
        let usual = match self.format {
            Format::Text => 10,
            Format::Dot => 3,
            Format::Html => html::USUAL_METHODS,
            Format::Json => usize::MAX,
        };
        if self.all || self.format == Format::Json { usize::MAX } else { self.top.unwrap_or(usual) }
    }
}

/// Where the time goes, and why.
pub struct Report {
    pub(crate) profile: Profile,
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
        let listings = options.format != Format::Text || options.method.is_some();
        let needs = Needs {
            report: true,
            listings,
            top: Some(options.top()).filter(|&top| top < usize::MAX),
            method: options.method.clone(),
            source_dir: options.source_dir.clone().filter(|_| listings),
        };
        Ok(Self { profile: profile::build(inputs, &needs, progress)?.0, options })
    }

    /// Writes the report.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let (profile, options) = (&self.profile, &self.options);
        let mut out = BufWriter::with_capacity(256 << 10, out);
        match options.format {
            Format::Text => out.write_all(
                text::report(profile, options.screen, options.top(), options.all).as_bytes(),
            )?,
            Format::Json => json::write(profile, &mut out)?,
            Format::Dot => dot::write(profile, options.top(), options.all, &mut out)?,
            Format::Html => html::write(profile, options.top, options.all, &mut out)?,
        }
        Ok(out.flush()?)
    }

    /// What makes the figures doubtful, such as a stale dump.
    pub fn warnings(&self) -> &[String] {
        &self.profile.warnings
    }
}
