//! Long text goes through `$PAGER`.

use std::env;
use std::io::{self, Write};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::files::{outlive_interrupts, shell_command};

/// Shows `text` in the pager. False if that failed or read none of it, so that nobody has seen it.
pub(super) fn show(text: &[u8]) -> io::Result<bool> {
    // As for git and man, the variable holds a line for the shell.
    let mut command = match env::var_os("PAGER") {
        Some(line) => shell_command(&line),
        None => {
            let mut less = Command::new("less");
            less.arg("-FRX");
            less
        }
    };
    command.env("LESS", env::var_os("LESS").unwrap_or_else(|| "FRX".into()));
    let (mut unread, mut input) = io::pipe()?;
    let mut pager = command.stdin(unread.try_clone()?).spawn()?;
    // Ctrl-C is for the pager, which would be left without a terminal if this process ended.
    let interrupted = Arc::new(AtomicBool::new(false));
    outlive_interrupts(Arc::clone(&interrupted))?;
    std::thread::scope(|scope| {
        scope.spawn(move || input.write_all(text));
        let status = pager.wait();
        // Reading what is left also lets the writer finish when the user quits before the end.
        let left = io::copy(&mut unread, &mut io::sink())?;
        Ok(interrupted.load(Ordering::Relaxed) || status?.success() && left < text.len() as u64)
    })
}
