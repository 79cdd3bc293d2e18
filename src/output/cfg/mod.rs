//! The annotated CFG, for c1visualizer.

mod figures;
mod recovered;
mod rewrite;
mod splice;

use std::io::Write;

use anyhow::{Result, bail};
use indicatif::ProgressBar;

use crate::dump::Dump;
use crate::files::write_in_background;
use crate::profile::{Inputs, Profile};
use figures::Figures;

/// Returns the number of bytes written.
pub(crate) fn write(
    profile: &Profile,
    dump: Option<&Dump>,
    hot_only: bool,
    progress: &ProgressBar,
    out: &mut (dyn Write + Send),
) -> Result<u64> {
    let figures = Figures::new(profile);
    write_in_background(out, |out| match dump {
        Some(dump) => splice::splice(dump, &figures, hot_only, progress, out),
        None => recovered::write(&figures, out),
    })
}

/// An output without a figure would only look like success, so this says why there is none.
pub(crate) fn require_methods(profile: &Profile, inputs: &Inputs) -> Result<()> {
    if profile.methods.iter().any(|method| !method.costs.is_empty()) {
        return Ok(());
    }
    let recordings: Vec<_> =
        inputs.recordings.iter().map(|path| path.display().to_string()).collect();
    let recordings = recordings.join(", ");
    let warnings: String =
        profile.warnings.iter().map(|warning| format!(". Also, {warning}")).collect();
    if profile.total.is_empty() && profile.filter.keeps_all() {
        bail!(
            "{recordings}: there are no samples; record for longer, while the code runs{warnings}"
        );
    } else if profile.total.is_empty() {
        bail!(
            "{recordings}: no sample passes --dso, --pid, --tid and --comm; `perf2cfg report` \
             without them shows what ran{warnings}"
        );
    }
    // Compiled Java is what the user came for, however little of it there is.
    let mut rows: Vec<_> = profile.coverage.iter().collect();
    rows.sort_by_key(|row| inputs.dump.is_some() && !row.kind.is_compiled_java());
    let reasons = rows.iter().flat_map(|row| &row.reasons).take(2);
    let reasons: Vec<_> = reasons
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

/// `text` as c1visualizer can take it: ASCII, without what ends a string or free text.
fn harmless(text: &str) -> String {
    let spell = |c: char| match c {
        '"' => "'".to_owned(),
        '\t' => " ".to_owned(),
        ' '..='~' => c.to_string(),
        _ => c.escape_unicode().to_string(),
    };
    if text.bytes().all(|byte| matches!(byte, b' ' | b'!' | b'#'..=b'?' | b'A'..=b'~')) {
        return text.to_owned();
    }
    text.chars().map(spell).collect::<String>().replace("<|@", "<| @").replace("<@", "< @")
}
