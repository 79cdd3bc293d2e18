//! Where a result goes. A file appears whole or not at all, and never in place of an input.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use same_file::Handle;

use super::platform;
use super::unfinished::Unfinished;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

pub(crate) enum Destination {
    Stdout,
    /// A file that the caller has opened, named like `/dev/stdout` or `/dev/fd/3`.
    Descriptor {
        path: PathBuf,
        file: File,
    },
    /// A device or a FIFO, which cannot be replaced and holds nothing to lose.
    Stream {
        path: PathBuf,
    },
    /// A regular file. Links stay as they are, and `target` is where they lead.
    File {
        path: PathBuf,
        target: PathBuf,
    },
}

impl Destination {
    /// Fails now, before any work is done, for a file that must not be replaced.
    pub(crate) fn new(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::Stdout);
        }
        Self::follow_links(path.to_owned()).map_err(|error| cannot_write(path.display(), error))
    }

    fn follow_links(path: PathBuf) -> io::Result<Self> {
        let mut target = path.clone();
        for _ in 0..=MOST_LINKS {
            if let Some(file) = platform::open_descriptor(&target) {
                return Ok(Self::Descriptor { path, file: file? });
            }
            match fs::symlink_metadata(&target) {
                Ok(found) if found.is_symlink() => {
                    target = target.with_file_name(fs::read_link(&target)?);
                    continue;
                }
                Ok(found) if !found.is_file() => return Ok(Self::Stream { path }),
                Ok(found) => check_writable(&target, &found)?,
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
            return Ok(Self::File { path, target });
        }
        Err(io::Error::other("its links lead in a circle"))
    }

    /// Fails if writing here would replace one of `inputs`, under whatever name or link.
    pub(crate) fn spare<'a>(&self, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
        let target = match self {
            Self::Stdout => Handle::stdout(),
            Self::Descriptor { file, .. } => file.try_clone().and_then(Handle::from_file),
            Self::Stream { .. } => return Ok(()),
            Self::File { target, .. } => Handle::from_path(target),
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
            sink.failure.map_or(result, |error| Err(cannot_write(self, error)))
        };
        let failed = |error| cannot_write(self, error);
        match self {
            Self::Stdout => into(&mut io::stdout()),
            Self::Descriptor { file, .. } => into(&mut &*file),
            Self::Stream { path } => {
                into(&mut File::options().write(true).open(path).map_err(failed)?)
            }
            Self::File { target, .. } => {
                let mut unfinished = Unfinished::create(target).map_err(failed)?;
                if let Ok(earlier) = fs::metadata(target) {
                    platform::inherit_access(&unfinished.file, &earlier).map_err(failed)?;
                }
                platform::reserve(&unfinished.file, expected);
                let value = into(&mut unfinished.file)?;
                unfinished.finish().map_err(failed)?;
                Ok(value)
            }
        }
    }
}

/// Replacing a file needs no right to the file itself, so that right is checked here. Root may open
/// anything, but a file that nobody may write was meant to be kept.
fn check_writable(path: &Path, metadata: &fs::Metadata) -> io::Result<()> {
    if metadata.permissions().readonly() {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
    }
    File::options().write(true).open(path).map(drop)
}

fn cannot_write(destination: impl fmt::Display, error: io::Error) -> anyhow::Error {
    let remedy = match error.kind() {
        ErrorKind::BrokenPipe => return error.into(),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
            "free some space or choose another place with -o"
        }
        _ => "choose another place with -o",
    };
    anyhow!("{destination}: cannot write it: {error}; {remedy}")
}

/// Whether writing failed only because the reader has seen enough.
pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}

impl fmt::Display for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdout => formatter.write_str("standard output"),
            Self::Descriptor { path, .. } | Self::Stream { path } | Self::File { path, .. } => {
                path.display().fmt(formatter)
            }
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
