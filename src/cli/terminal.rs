//! Terminal habits: width, colour, paging, progress, and messages on standard error.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use terminal_size::{Height, Width, terminal_size_of};

use super::pager;
use crate::Screen;
use crate::diagnostic::{Diagnostic, Severity};
use crate::files::Destination;
use crate::text::printable;

type Label = (&'static str, Style);

pub(super) const ERROR: Label = ("error", AnsiColor::Red.on_default().bold());
pub(super) const WARNING: Label = ("warning", AnsiColor::Yellow.on_default().bold());
const NOTE: Label = ("note", Style::new().bold());

/// One message on one line, so that it can be searched for.
pub(super) fn say((label, style): Label, message: &str) {
    tell(&format!("{style}{label}:{style:#} {}\n", printable(message)));
}

pub(super) fn tell(text: &str) {
    // If standard error is closed, there is nobody left to tell.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// Notes come first, so that the warnings are the last thing in sight.
pub(super) fn remark<'a>(diagnostics: impl Iterator<Item = &'a Diagnostic>) {
    let (notes, warnings): (Vec<_>, Vec<_>) =
        diagnostics.partition(|diagnostic| diagnostic.severity() == Severity::Note);
    notes.iter().for_each(|note| say(NOTE, &note.to_string()));
    warnings.iter().for_each(|warning| say(WARNING, &warning.to_string()));
}

fn width(of_terminal: Option<(Width, Height)>) -> Option<usize> {
    let asked = std::env::var("COLUMNS")
        .ok()
        .and_then(|columns| columns.parse().ok())
        .filter(|&columns| columns > 0);
    asked.or(of_terminal.map(|(Width(columns), _)| columns.into()))
}

pub(super) fn screen(destination: &Destination) -> Screen {
    let is_stdout = matches!(destination, Destination::Stdout);
    Screen {
        width: width(terminal_size_of(io::stdout()).filter(|_| is_stdout))
            .unwrap_or(Screen::default().width),
        colour: is_stdout && AutoStream::choice(&io::stdout()) != ColorChoice::Never,
    }
}

/// Unless it is a terminal, nothing is wrapped.
pub(super) fn error_screen() -> Screen {
    Screen { width: width(terminal_size_of(io::stderr())).unwrap_or(usize::MAX), colour: true }
}

/// Writes a result. With `may_page`, text that is longer than the terminal goes through a pager.
pub(super) fn deliver(
    destination: &Destination,
    may_page: bool,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let size = terminal_size_of(io::stdout())
        .filter(|_| may_page && matches!(destination, Destination::Stdout));
    let Some((_, Height(rows))) = size else { return destination.write(0, |out| write(out)) };
    let mut text = Vec::new();
    write(&mut text)?;
    let fits = memchr::memchr_iter(b'\n', &text).count() < rows.into();
    if fits || !pager::show(&text).unwrap_or(false) {
        AutoStream::auto(io::stdout()).write_all(&text)?;
    }
    Ok(())
}

/// A bar that shows on a terminal once the work has taken a second, and goes when this is dropped.
pub(super) struct Progress {
    bar: ProgressBar,
    _working: Sender<()>,
}

impl Progress {
    pub(super) fn start() -> Self {
        let bar = ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden())
            .with_message("Reading");
        let (working, finished) = channel();
        if let Some(style) =
            ProgressStyle::with_template("{spinner} {msg} {wide_bar} {percent:>3} %")
                .ok()
                .filter(|_| io::stderr().is_terminal())
        {
            let bar = bar.clone().with_style(style);
            std::thread::spawn(move || {
                if finished.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                    bar.set_draw_target(ProgressDrawTarget::stderr());
                    bar.enable_steady_tick(Duration::from_millis(100));
                }
            });
        }
        Self { bar, _working: working }
    }

    pub(super) fn bar(&self) -> ProgressBar {
        self.bar.clone()
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
