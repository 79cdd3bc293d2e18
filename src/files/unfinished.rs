//! An output file while it is written. However the process ends, no half of it is left behind.
//!
//! Where the system can, the file has no name until it is whole, so there is nothing to remove, even
//! after SIGKILL. Elsewhere it has a temporary name, which a signal handler removes.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::{NamedTempFile, TempPath};

use super::platform;

/// The temporary name, where the signal handler can reach it. A run writes one file.
static TEMPORARY: Mutex<Option<TempPath>> = Mutex::new(None);

pub(super) struct Unfinished {
    pub(super) file: File,
    target: PathBuf,
}

impl Unfinished {
    pub(super) fn create(target: &Path) -> io::Result<Self> {
        match platform::create_nameless(folder_of(target)) {
            Some(file) => Ok(Self { file, target: target.to_owned() }),
            None => Self::create_named(target),
        }
    }

    fn create_named(target: &Path) -> io::Result<Self> {
        platform::before_fatal_signal(discard_for_good)?;
        let mut name = temporary();
        // Created by hand, because tempfile's own files are readable by their owner alone.
        let (file, path) = beside(target, |path| File::create_new(path))?.into_parts();
        *name = Some(path);
        Ok(Self { file, target: target.to_owned() })
    }

    /// Puts the file in place of its target, in one step.
    pub(super) fn finish(self) -> io::Result<()> {
        let mut name = temporary();
        let path = match name.take() {
            Some(path) => path,
            // A link cannot replace a file, so the target's name is taken by renaming.
            None => beside(&self.target, |path| platform::link(&self.file, path))?.into_temp_path(),
        };
        Ok(path.persist(&self.target)?)
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        *temporary() = None;
    }
}

/// For a process that is about to end without unwinding.
pub(super) fn discard_for_good() {
    let mut name = temporary();
    *name = None;
    // The lock stays taken, so that no other file appears before the process has ended.
    std::mem::forget(name);
}

fn temporary() -> MutexGuard<'static, Option<TempPath>> {
    TEMPORARY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Calls `make` with an unused name in the folder of `target`.
fn beside<T>(
    target: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(".perf2cfg-").make_in(folder_of(target), make)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;

    use super::*;

    /// The command's tests run where files can be nameless, so this one covers the other way. It
    /// runs itself again as the process that gets the signals.
    #[test]
    fn signals_remove_a_temporary_name_unless_they_are_ignored() {
        if let Ok(signals) = std::env::var("SIGNALS_TO_RAISE") {
            let _unfinished = Unfinished::create_named(Path::new("out")).unwrap();
            assert_eq!(std::fs::read_dir(".").unwrap().count(), 1);
            for signal in signals.split(' ') {
                signal_hook::low_level::raise(signal.parse().unwrap()).unwrap();
            }
            std::thread::sleep(std::time::Duration::from_secs(60));
            panic!("no signal ended the process");
        }
        let (hangup, term) = (libc::SIGHUP, libc::SIGTERM);
        for (trap, signals, fatal) in [
            ("", term.to_string(), term),
            ("", libc::SIGXFSZ.to_string(), libc::SIGXFSZ),
            ("trap '' HUP;", format!("{hangup} {term}"), term),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let output = Command::new("sh")
                .args([
                    "-c",
                    &format!("ulimit -c 0; {trap} exec \"$0\" signals_remove_a_temporary"),
                ])
                .arg(std::env::current_exe().unwrap())
                .env("SIGNALS_TO_RAISE", signals)
                .current_dir(&folder)
                .output()
                .unwrap();
            assert_eq!(output.status.signal(), Some(fatal));
            assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
        }
    }
}
