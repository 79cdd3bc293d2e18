//! Why stacks could not be unwound to their end, and the remedy.

use std::fmt;

use crate::text::file_name;

/// Files go by their recorded paths.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum UnwindingProblem {
    MissingFile(String),
    NoTables(String),
    ShortCopies,
}

/// Completes the sentence "N % of the stacks break off …".
impl fmt::Display for UnwindingProblem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MissingFile(path) => write!(
                formatter,
                "in {}, which is needed to unwind them; pass the build that ran with --symfs",
                file_name(path)
            ),
            Self::NoTables(path) if path.starts_with("[JIT") => {
                formatter.write_str("in ART's JIT code; let simpleperf unwind while it records")
            }
            Self::NoTables(path) => write!(
                formatter,
                "in {}, at code that has no unwind tables; build it with them (dex2oat: \
                 --generate-mini-debug-info) or with frame pointers",
                file_name(path)
            ),
            Self::ShortCopies => formatter.write_str(
                "where the recorder's copy of the stack ends; record with --call-graph dwarf,65528",
            ),
        }
    }
}
