//! The annotated CFG, for c1visualizer.

mod escape;
mod figures;
mod recovered;
mod rewrite;
mod splice;

use std::io::Write;

use anyhow::Result;
use indicatif::ProgressBar;

use crate::files::write_in_background;
use crate::view::View;
use figures::Figures;

/// Returns the number of bytes written.
pub(crate) fn write(
    view: View,
    hot_only: bool,
    progress: &ProgressBar,
    out: &mut (dyn Write + Send),
) -> Result<u64> {
    let figures = Figures::new(view);
    write_in_background(out, |out| match &view.profile.dump {
        Some(dump) => splice::splice(dump, &figures, hot_only, progress, out),
        None => recovered::write(&figures, out),
    })
}
