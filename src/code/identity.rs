//! The verdict on a file that was found: is it the one that the recording or the program means?

use std::fmt;

/// It serves for compiled files, and for what they lead to, such as source text and APKs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    /// A build id, a checksum or the file system proves that it is the right file.
    Verified,
    /// Nothing speaks against it, but a similar build would pass as well.
    Unverified,
    AnotherBuild(Mismatch),
}

/// How a file shows that it is another build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mismatch {
    Damaged,
    Architecture,
    BuildId,
    /// Its code differs from that of a file that is verified.
    Code,
    /// Its symbols are not those that the recorder stored.
    Symbols,
    /// Its code segments are not those that were mapped.
    Extent,
    /// Recorded addresses do not fit its instructions.
    Instructions,
    /// It, or the file that it is a copy of, took the recorded path after the code was mapped.
    Replaced,
    /// It was last written before the process that it would describe began.
    Older,
    /// A jitdump's addresses or times are not those of the process.
    OtherRun,
    /// It fits, but so does another file of its name, or another of that name was mapped.
    Namesake,
    /// Source text has another checksum than the debug info.
    Checksum,
    /// Source text has no code, or another function, where the program has some.
    Lines,
    /// Source text was written after the program was built from it.
    Edited,
}

/// Completes the sentence "The file was not used: …".
impl fmt::Display for Mismatch {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Damaged => "it is damaged, cut short or for an unknown processor",
            Self::Architecture => "it is for another architecture",
            Self::BuildId => "its build id differs",
            Self::Code => "its code differs from that of the file that was mapped",
            Self::Symbols => "its symbols differ from those recorded",
            Self::Extent => "its code is not of the size that was mapped",
            Self::Instructions => "recorded addresses do not fit its instructions",
            Self::Replaced => "it was rebuilt or replaced after it ran",
            Self::Older => "it is older than the process",
            Self::OtherRun => "its addresses or times are those of another run",
            Self::Namesake => "another file of that name has as good a claim",
            Self::Checksum => "its checksum differs",
            Self::Lines => "its lines do not fit the debug info",
            Self::Edited => "it has changed since the program was built",
        })
    }
}
