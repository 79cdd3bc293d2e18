//! The bytes of a dump, plain or compressed.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use flate2::read::MultiGzDecoder;

use crate::files::{Input, read_exact_at};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Packing {
    Plain,
    Zstd,
    Gzip,
}

pub(super) struct Source {
    pub(super) input: Input,
    pub(super) packing: Packing,
    /// Compressed text cannot be read from the middle, so indexing sets the useful passes aside.
    pub(super) excerpts: Option<File>,
}

impl Source {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let (input, packing) = Input::open(path, |head| match head {
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Ok(Packing::Zstd),
            [0x1f, 0x8b, ..] => Ok(Packing::Gzip),
            _ => check_start(head).map(|()| Packing::Plain),
        })?;
        let source = Self { input, packing, excerpts: None };
        if packing != Packing::Plain {
            let mut head = Vec::new();
            source
                .text()?
                .take(4096)
                .read_to_end(&mut head)
                .map_err(|error| source.unreadable(error))?;
            check_start(&head)?;
        }
        Ok(source)
    }

    pub(super) fn text(&self) -> Result<Box<dyn Read + '_>> {
        let bytes = self.input.reader(0..u64::MAX);
        Ok(match self.packing {
            Packing::Plain => Box::new(bytes),
            Packing::Gzip => Box::new(MultiGzDecoder::new(bytes)),
            Packing::Zstd => {
                let mut decoder =
                    zstd::Decoder::with_buffer(BufReader::with_capacity(128 << 10, bytes))?;
                decoder.window_log_max(27)?;
                Box::new(decoder)
            }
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
            Packing::Plain => anyhow::anyhow!("cannot read it: {error}"),
            Packing::Zstd if error.to_string().contains("memory") => anyhow::anyhow!(
                "its zstd window is over the limit of 128 MiB; unpack it, or compress it with \
                 --long=27"
            ),
            _ => anyhow::anyhow!(
                "cannot decompress it ({error}); it is damaged or cut short, so copy it again"
            ),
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
        if self.source.packing == Packing::Plain {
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

/// Refuses text that cannot be a dump, and says what it is instead.
fn check_start(head: &[u8]) -> Result<()> {
    const FIRST_WORD: &[u8] = b"begin_compilation";
    let text = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
    if text.starts_with(FIRST_WORD) || FIRST_WORD.starts_with(text) {
        return Ok(());
    }
    bail!(match text {
        [b'P', b'E', b'R', b'F', b'I', b'L', b'E', ..] =>
            "this is a recording, not a CFG dump; pass it with --perf-data",
        [0x7f, b'E', b'L', b'F', ..] =>
            "this is a compiled file, not a CFG dump; pass it with --symfs",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            "it is in UTF-16, as PowerShell's `>` writes it; fetch the dump with `adb pull`, or \
             save it as UTF-8"
        }
        [0xfd, b'7', b'z', b'X', b'Z', ..] | [b'B', b'Z', b'h', ..] | [b'P', b'K', 3, 4, ..] => {
            "it is compressed with neither zstd nor gzip; unpack it first"
        }
        _ => {
            "this is not a CFG dump: it does not start with `begin_compilation`. Pass the file \
             that dex2oat's --dump-cfg wrote"
        }
    })
}
