//! What kind of file the user named, told from its first bytes.
//!
//! Inputs are easily mixed up, so a reader that is given the wrong kind says what it got instead.

use anyhow::anyhow;

use super::packing::Packing;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Recording,
    Dump,
    Report,
    Packed(Packing),
    /// No bytes at all.
    Empty,
    /// Only white space so far, which a dump and a report may both start with.
    Blank,
    /// xz, bzip2 or zip.
    OtherArchive,
    Elf,
    Utf16,
    StudioTrace,
    Version1Recording,
    BigEndianRecording,
    Unknown,
}

/// The kinds of file that perf2cfg reads from the command line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted {
    Recording,
    Dump,
    Report,
}

impl Format {
    pub(crate) fn of(head: &[u8]) -> Self {
        const FIRST_WORD_OF_DUMP: &[u8] = b"begin_compilation";
        let starts = |magics: &[&[u8]]| magics.iter().any(|magic| head.starts_with(magic));
        if let Some(packing) = Packing::of(head) {
            return Self::Packed(packing);
        }
        match head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start() {
            _ if head.is_empty() => Self::Empty,
            _ if starts(&[b"PERFILE2"]) => Self::Recording,
            _ if starts(&[b"PERFFILE", b"ELIFFREP"]) => Self::Version1Recording,
            _ if starts(&[b"2ELIFREP"]) => Self::BigEndianRecording,
            _ if starts(&[b"SIMPLEPERF"]) => Self::StudioTrace,
            _ if starts(&[b"\x7fELF"]) => Self::Elf,
            _ if starts(&[b"\xfd7zXZ", b"BZh", b"PK\x03\x04"]) => Self::OtherArchive,
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..] => Self::Utf16,
            [] => Self::Blank,
            [b'{', ..] => Self::Report,
            // A dump that is still being written may end within its first word.
            text if text.starts_with(FIRST_WORD_OF_DUMP)
                || FIRST_WORD_OF_DUMP.starts_with(text) =>
            {
                Self::Dump
            }
            _ => Self::Unknown,
        }
    }

    /// The error for a file of this format that was given in place of the `wanted` kind.
    pub(crate) fn instead_of(self, wanted: Wanted) -> anyhow::Error {
        let (name, get_one) = match wanted {
            Wanted::Recording => {
                ("a perf.data recording", "record again with `simpleperf record` or `perf record`")
            }
            Wanted::Dump => ("a CFG dump", "pass the file that dex2oat's --dump-cfg wrote"),
            Wanted::Report => ("a JSON report", "write one with `perf2cfg report -o NAME.json`"),
        };
        let (what, remedy) = match (self, wanted) {
            (Self::Recording, Wanted::Report) => (
                "a recording",
                "write its report with `perf2cfg report --perf-data FILE -o NAME.json`",
            ),
            (Self::Recording, _) => ("a recording", "pass it with --perf-data"),
            (Self::Dump, Wanted::Report) => ("a CFG dump", get_one),
            (Self::Dump, _) => ("a CFG dump", "pass it with --cfg"),
            (Self::Elf, Wanted::Report) => ("a compiled file", get_one),
            (Self::Elf, _) => ("a compiled file", "pass it with --symfs"),
            (Self::Report, _) => ("JSON", get_one),
            (Self::Empty, _) => ("empty", get_one),
            (Self::Packed(_) | Self::OtherArchive, Wanted::Report) => {
                ("compressed", "unpack it first")
            }
            (Self::Packed(_), _) => ("compressed twice", "unpack it first"),
            (Self::OtherArchive, _) => ("compressed with neither zstd nor gzip", "unpack it first"),
            (Self::Utf16, _) => (
                "UTF-16, as PowerShell's `>` writes it",
                match wanted {
                    Wanted::Recording => "that has ruined it, so fetch it again with `adb pull`",
                    Wanted::Dump => "fetch the dump with `adb pull`, or save it as UTF-8",
                    Wanted::Report => "save it as UTF-8, or write it with `-o NAME.json`",
                },
            ),
            (Self::StudioTrace, _) => (
                "an Android Studio trace (simpleperf's protobuf report)",
                "use the perf.data it was made from, or record with `simpleperf record`",
            ),
            (Self::Version1Recording, Wanted::Recording) => {
                return anyhow!(
                    "this is a version 1 perf.data file, from before 2012; record again with a \
                     current perf"
                );
            }
            (Self::BigEndianRecording, Wanted::Recording) => {
                return anyhow!(
                    "it was recorded on a big-endian machine, whose code perf2cfg cannot read; \
                     use `perf annotate`"
                );
            }
            _ => return anyhow!("this is not {name}; {get_one}"),
        };
        anyhow!("this is {what}, not {name}; {remedy}")
    }
}
