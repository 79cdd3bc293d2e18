//! The bytes of a dump, plain or compressed.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result};

use crate::files::{Format, Input, Packing, Wanted, read_exact_at};

pub(super) struct Source {
    pub(super) input: Input,
    pub(super) packing: Option<Packing>,
    /// Compressed text cannot be read from the middle, so indexing sets the useful passes aside.
    pub(super) excerpts: Option<File>,
}

impl Source {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let (input, packing) = Input::open(path, |head| match Format::of(head) {
            Format::Packed(packing) => Ok(Some(packing)),
            format => check_format(format).map(|()| None),
        })?;
        if let Some(packing) = packing {
            check_format(Format::of(&packing.head(&input)?))?;
        }
        Ok(Self { input, packing, excerpts: None })
    }

    pub(super) fn text(&self) -> Result<Box<dyn Read + '_>> {
        Ok(match self.packing {
            None => Box::new(self.input.reader(0..u64::MAX)),
            Some(packing) => packing.reader(&self.input)?,
        })
    }

    pub(super) fn excerpt(&self, stored_at: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length as usize];
        let file = self.excerpts.as_ref().unwrap_or(self.input.file());
        read_exact_at(file, &mut bytes, stored_at).context("cannot read it")?;
        Ok(bytes)
    }

    pub(super) fn unreadable(&self, error: io::Error) -> anyhow::Error {
        match self.packing {
            None => anyhow::anyhow!("cannot read it: {error}"),
            Some(packing) => packing.explain(error),
        }
    }
}

/// A dump's text, read from front to back.
pub(crate) struct Text<'a> {
    source: &'a Source,
    reader: Box<dyn Read + 'a>,
    position: u64,
}

impl<'a> Text<'a> {
    pub(super) fn new(source: &'a Source) -> Result<Self> {
        Ok(Self { source, reader: source.text()?, position: 0 })
    }

    pub(crate) fn position(&self) -> u64 {
        self.position
    }

    pub(crate) fn skip_to(&mut self, position: u64) -> io::Result<()> {
        if self.source.packing.is_none() {
            self.reader = Box::new(self.source.input.reader(position..u64::MAX));
        } else {
            io::copy(&mut (&mut self.reader).take(position - self.position), &mut io::sink())?;
        }
        self.position = position;
        Ok(())
    }
}

impl Read for Text<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).inspect(|&count| self.position += count as u64)
    }
}

/// A dump that has no text yet passes, since the index says more about that.
fn check_format(format: Format) -> Result<()> {
    match format {
        Format::Dump | Format::Empty | Format::Blank => Ok(()),
        other => Err(other.instead_of(Wanted::Dump)),
    }
}
