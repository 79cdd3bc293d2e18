//! Where a result goes. A file appears whole or not at all, and never in place of an input.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, anyhow, ensure};
use same_file::Handle;
use tempfile::TempPath;

use super::platform;

/// The temporary file being written, where an interrupt handler can reach it.
static UNFINISHED: Mutex<Option<TempPath>> = Mutex::new(None);

fn unfinished() -> MutexGuard<'static, Option<TempPath>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the half-written output. No other can appear while the returned guard lives.
pub(crate) fn discard_unfinished() -> impl Sized {
    let mut guard = unfinished();
    *guard = None;
    guard
}

pub(crate) enum Destination {
    Stdout,
    File(PathBuf),
}

impl Destination {
    pub(crate) fn new(path: &Path) -> Self {
        if path == Path::new("-") { Self::Stdout } else { Self::File(path.to_owned()) }
    }

    /// Fails if writing here would replace one of `inputs`, under whatever name or link.
    pub(crate) fn spare<'a>(&self, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
        let target = match self {
            Self::File(path) if path.is_file() => Handle::from_path(path),
            Self::File(_) => return Ok(()),
            Self::Stdout => Handle::stdout(),
        };
        let is_file = |handle: &Handle| handle.as_file().metadata().is_ok_and(|m| m.is_file());
        let Some(target) = target.ok().filter(is_file) else { return Ok(()) };
        for input in inputs {
            let handle = match input {
                _ if input == Path::new("-") => Handle::stdin(),
                _ if input.is_file() => Handle::from_path(input),
                _ => continue,
            };
            ensure!(
                handle.ok().as_ref() != Some(&target),
                "{self}: the output would overwrite the input {}; choose another with -o",
                input.display()
            );
        }
        Ok(())
    }

    /// Runs `produce` and keeps what it wrote if it succeeds. `expected` is a hint of the size.
    pub(crate) fn write<T>(
        &self,
        expected: u64,
        produce: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>,
    ) -> Result<T> {
        let into = |sink: &mut (dyn Write + Send)| {
            let mut sink = Watched { sink, failure: None };
            let result = produce(&mut sink).and_then(|value| Ok(sink.flush().map(|()| value)?));
            sink.failure.map_or(result, |error| Err(self.cannot_write(error)))
        };
        let Self::File(path) = self else { return into(&mut io::stdout()) };
        let failed = |error| self.cannot_write(error);
        let earlier = fs::metadata(path).ok();
        if earlier.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            // A device or a FIFO cannot be replaced, and holds nothing to lose.
            return into(&mut File::options().write(true).open(path).map_err(failed)?);
        }
        // A link stays, and its target is written, even if that does not exist yet.
        let linked = || fs::read_link(path).map(|target| path.with_file_name(target));
        let target = fs::canonicalize(path).or_else(|_| linked()).unwrap_or_else(|_| path.clone());
        let mut file = create_beside(&target).map_err(failed)?;
        platform::reserve(&file, expected);
        let result = into(&mut file);
        let temporary = unfinished().take().context("interrupted")?;
        let value = result?;
        if let Some(earlier) = earlier {
            file.set_permissions(earlier.permissions()).map_err(failed)?;
        }
        drop(file);
        temporary.persist(&target).map_err(|error| failed(error.error))?;
        Ok(value)
    }

    fn cannot_write(&self, error: io::Error) -> anyhow::Error {
        let remedy = match error.kind() {
            ErrorKind::BrokenPipe => return error.into(),
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
                "free some space or choose another place with -o"
            }
            _ => "choose another place with -o",
        };
        anyhow!("{self}: cannot write it: {error}; {remedy}")
    }
}

fn create_beside(target: &Path) -> io::Result<File> {
    let mut registered = unfinished();
    let folder = target.parent().unwrap_or(Path::new("."));
    // Created by hand, because tempfile's own files are readable by their owner alone.
    let made =
        tempfile::Builder::new().prefix(".perf2cfg-").make_in(folder, |p| File::create_new(p))?;
    let (file, path) = made.into_parts();
    *registered = Some(path);
    Ok(file)
}

impl std::fmt::Display for Destination {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Stdout => formatter.write_str("standard output"),
            Self::File(path) => path.display().fmt(formatter),
        }
    }
}

/// Keeps the first failure to write, so that it is blamed on the output and not on an input.
struct Watched<'a> {
    sink: &'a mut (dyn Write + Send),
    failure: Option<io::Error>,
}

impl Watched<'_> {
    fn watch<T>(&mut self, result: io::Result<T>) -> io::Result<T> {
        result.map_err(|error| {
            let kind = error.kind();
            self.failure.get_or_insert(error);
            kind.into()
        })
    }
}

impl Write for Watched<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let result = self.sink.write_all(bytes);
        self.watch(result).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let result = self.sink.flush();
        self.watch(result)
    }
}
