//! The job that compares two saved reports. Like the others, it reads its inputs when it is made.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, bail};

use crate::diff::Diff;
use crate::output::{self, text::Screen};

/// The form of a comparison.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum ComparisonFormat {
    /// An overview, or the loops and blocks of METHOD
    #[default]
    Text,
    /// Every method
    Json,
}

/// What to put in a comparison.
#[derive(Clone, Debug, Default)]
pub struct ComparisonOptions {
    /// Its form.
    pub format: ComparisonFormat,
    /// Part of the name of the methods to compare in detail. The others are left out.
    pub method: Option<String>,
    /// How many methods to show, if not ten. JSON has them all.
    pub top: Option<usize>,
    /// Show every method, and every cold block.
    pub all: bool,
    /// What text is laid out for.
    pub screen: Screen,
}

/// What changed between two JSON reports, and whether that is more than noise.
///
/// ```
/// use perf2cfg::{Comparison, ComparisonOptions};
///
/// let report = "testdata/x86_64/report-v1.json";
/// let comparison = Comparison::new(report, report, ComparisonOptions::default())?;
/// comparison.write(&mut std::io::stdout())?;
/// assert!(comparison.gate(5.0)?.is_empty());
/// # Ok::<(), anyhow::Error>(())
/// ```
pub struct Comparison {
    diff: Diff,
    warnings: Vec<String>,
    options: ComparisonOptions,
}

impl Comparison {
    /// Reads both reports; `-` is standard input. Fails if they cannot be compared.
    pub fn new(
        before: impl AsRef<Path>,
        after: impl AsRef<Path>,
        options: ComparisonOptions,
    ) -> Result<Self> {
        let diff = Diff::new([before.as_ref(), after.as_ref()], options.method.as_deref())?;
        let warnings = diff.warnings.iter().map(ToString::to_string).collect();
        Ok(Self { diff, warnings, options })
    }

    /// Writes the comparison.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let ComparisonOptions { format, top, all, screen, .. } = self.options;
        let top = if all { usize::MAX } else { top.unwrap_or(10) };
        let mut out = BufWriter::new(out);
        match format {
            ComparisonFormat::Text => {
                out.write_all(output::diff::text(&self.diff, screen, top, all).as_bytes())?;
            }
            ComparisonFormat::Json => output::diff::json::write(&self.diff, &mut out)?,
        }
        Ok(out.flush()?)
    }

    /// A sentence for each method that got significantly slower by more than `percent` of its own
    /// cost, or is new and adds that much to the total. The gate is passed if there is none.
    ///
    /// Fails if there is none but one could have been missed, such as in hot code that a report has
    /// no graph for.
    pub fn gate(&self, percent: f64) -> Result<Vec<String>> {
        let found = self.diff.regressions(percent);
        let sentences: Vec<_> =
            found.map(|(change, it)| output::diff::regression(&self.diff, change, it)).collect();
        match self.diff.blind_spot(percent) {
            Some(reason) if sentences.is_empty() => bail!("{reason}"),
            _ => Ok(sentences),
        }
    }

    /// Every reason not to pass the [gate](Self::gate): the regressions, or else why it could not
    /// judge. It is empty only if the gate is passed.
    pub fn regressions(&self, percent: f64) -> Vec<String> {
        self.gate(percent).unwrap_or_else(|reason| vec![reason.to_string()])
    }

    /// What makes the verdicts doubtful, such as runs that did different work.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
