//! A file that the user named, readable more than once and from several threads.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::platform;

pub(crate) struct Input {
    file: File,
    /// Fixed at opening, so that every pass over a growing file sees the same bytes.
    length: u64,
}

impl Input {
    /// How much of a file's start is shown to the check of its format.
    pub(crate) const HEAD: u64 = 4096;

    pub(super) fn of_file(file: File, length: u64) -> Self {
        Self { file, length }
    }

    /// Opens `path`; `-` is standard input. A pipe is spooled to an unlinked file, but only once
    /// `identify` has accepted its first bytes, so that an endless stream is refused at once.
    pub(crate) fn open<T>(
        path: &Path,
        identify: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Result<(Self, T)> {
        if path == Path::new("-") {
            return Self::spool(io::stdin().lock(), identify);
        }
        ensure!(!path.is_dir(), "this is a folder; name the file in it");
        let file = File::open(path)
            .map_err(|error| anyhow::anyhow!("cannot open it: {error}; check the path"))?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Self::spool(file, identify);
        }
        let input = Self { file, length: metadata.len() };
        let kind = identify(&input.bytes(0..input.length.min(Self::HEAD))?)?;
        Ok((input, kind))
    }

    fn spool<T>(
        mut pipe: impl Read,
        identify: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Result<(Self, T)> {
        let mut head = Vec::new();
        pipe.by_ref().take(Self::HEAD).read_to_end(&mut head)?;
        let kind = identify(&head)?;
        let trouble = "cannot copy the pipe to a temporary file; point TMPDIR at a disk with room";
        let mut file = tempfile::tempfile().context(trouble)?;
        let length = io::copy(&mut head.chain(pipe), &mut file).context(trouble)?;
        Ok((Self { file, length }, kind))
    }

    pub(crate) fn len(&self) -> u64 {
        self.length
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    /// The bytes of a range that the caller has checked against [`Self::len`].
    pub(crate) fn bytes(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        platform::read_exact_at(&self.file, &mut bytes, range.start)?;
        Ok(bytes)
    }

    /// A reader of as much of `range` as the file has.
    pub(crate) fn reader(&self, range: Range<u64>) -> impl Read + Send + '_ {
        Slice { file: &self.file, rest: range.start..range.end.min(self.length) }
    }
}

struct Slice<'a> {
    file: &'a File,
    rest: Range<u64>,
}

impl Read for Slice<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.rest.end.saturating_sub(self.rest.start).min(buffer.len() as u64);
        if wanted == 0 {
            return Ok(0);
        }
        match platform::read_at(self.file, &mut buffer[..wanted as usize], self.rest.start)? {
            0 => Err(platform::shrank()),
            count => {
                self.rest.start += count as u64;
                Ok(count)
            }
        }
    }
}
