//! Inputs that the user compressed as a whole.

use std::io::{self, BufReader, Read, Write};

use anyhow::{Context, Result, anyhow, ensure};
use flate2::read::MultiGzDecoder;

use super::input::Input;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packing {
    Zstd,
    Gzip,
}

/// The most that `packed` bytes may expand to. Real dumps shrink 150-fold.
pub(crate) fn expansion_limit(packed: u64, floor: u64) -> u64 {
    packed.saturating_mul(1000).max(floor)
}

impl Packing {
    pub(super) fn of(head: &[u8]) -> Option<Self> {
        match head {
            // The second is a skippable frame, which pzstd writes first.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            _ => None,
        }
    }

    /// The unpacked bytes of `input`, from its start.
    pub(crate) fn reader(self, input: &Input) -> io::Result<Box<dyn Read + '_>> {
        let bytes = input.reader(0..u64::MAX);
        Ok(match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(bytes)),
            Self::Zstd => {
                let mut decoder =
                    zstd::Decoder::with_buffer(BufReader::with_capacity(128 << 10, bytes))?;
                decoder.window_log_max(27)?;
                Box::new(decoder)
            }
        })
    }

    /// The first unpacked bytes, which tell what is inside.
    pub(crate) fn head(self, input: &Input) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        let read = self.reader(input)?.take(Input::HEAD).read_to_end(&mut head);
        read.map_err(|error| self.explain(error))?;
        Ok(head)
    }

    /// An unpacked copy in an unlinked file, for a format that cannot be read from front to back.
    pub(crate) fn unpack(self, input: &Input, limit: u64) -> Result<Input> {
        let no_room = "cannot unpack it to a temporary file; point TMPDIR at a disk with room";
        let mut file = tempfile::tempfile().context(no_room)?;
        let (mut reader, mut buffer, mut length) = (self.reader(input)?, vec![0; 256 << 10], 0);
        loop {
            let count = reader.read(&mut buffer).map_err(|error| self.explain(error))?;
            if count == 0 {
                return Ok(Input::of_file(file, length));
            }
            length += count as u64;
            ensure!(
                length <= limit,
                "it expands more than 1000-fold; if that is right, unpack it first"
            );
            file.write_all(&buffer[..count]).context(no_room)?;
        }
    }

    /// The cause and the remedy of an error from [`Self::reader`].
    pub(crate) fn explain(self, error: io::Error) -> anyhow::Error {
        if self == Self::Zstd && error.to_string().contains("memory") {
            anyhow!(
                "its zstd window is over the limit of 128 MiB; unpack it, or compress it with \
                 --long=27"
            )
        } else {
            anyhow!("cannot decompress it ({error}); it is damaged or cut short, so copy it again")
        }
    }
}
