//! The one interface through which a profile learns what lies at an address.

use std::path::Path;
use std::sync::Arc;

use super::OatError;
use super::source_evidence::SourceEvidence;
use crate::graph::{Address, ColdParts, FileOffset, Frames, Graph, Isa, Offset, Symbol};

/// Something that describes mapped code: a compiled file, a jitdump, a perf map, the symbols in a
/// recording.
///
/// Every source has symbols. The other methods are for those that also have machine code or debug
/// info, and by default they know nothing.
pub(crate) trait CodeSource: Send + Sync {
    /// The function that holds `address`.
    fn symbol_at(&self, address: Address) -> Result<Symbol, NoSymbol>;

    /// Every function that it lists.
    fn symbols(&self) -> Vec<Symbol>;

    /// The files that it was read from, the main one first.
    fn paths(&self) -> Vec<&Path>;

    /// Whether two symbols can cover one address, so that each address must be looked up anew.
    fn has_overlaps(&self) -> bool {
        false
    }

    /// The address of the code at a recorded offset, if the source knows the file's layout.
    fn address(&self, _offset: FileOffset) -> Option<Address> {
        None
    }

    /// The address that people know `function` by, which need not tell it from all others.
    fn shown_address(&self, function: &Symbol) -> Address {
        function.start
    }

    /// Which of a JIT's compilations of one function this is.
    fn ordinal(&self, _function: &Symbol) -> Option<Ordinal> {
        None
    }

    /// The parts that the compiler has split from `function`.
    fn cold_parts(&self, _function: &Symbol) -> ColdParts {
        ColdParts::default()
    }

    /// The address of an offset of `function`, which may lie in a cold part.
    fn address_in(&self, function: &Symbol, offset: Offset) -> Address {
        if offset.0 < function.size {
            function.start.plus(offset)
        } else {
            self.cold_parts(function).address_of(function.start, offset)
        }
    }

    /// The starts of the functions that may have `symbol` among their cold parts.
    fn possible_owners(&self, _symbol: &Symbol) -> Vec<Address> {
        Vec::new()
    }

    fn isa(&self) -> Option<Isa> {
        None
    }

    /// The machine code of `function`.
    fn code(&self, _function: &Symbol) -> Option<&[u8]> {
        None
    }

    /// Whether [`Self::graph`] is worth asking. This decodes nothing.
    fn has_code(&self, _function: &Symbol) -> bool {
        false
    }

    /// The graph of `function`, in which each of `sampled` starts an instruction.
    fn graph(&self, _function: &Symbol, _sampled: &[Offset]) -> Option<Graph> {
        None
    }

    /// The source positions of the instructions of `graph`, which is that of `function`.
    fn frames(&self, _function: &Symbol, _graph: &Graph) -> Frames {
        Frames::default()
    }

    /// The same for code without a graph. An offset's index stands for the instruction's.
    fn frames_at(&self, _function: &Symbol, _offsets: &[Offset]) -> Frames {
        Frames::default()
    }

    /// The functions that were inlined at `address`, outermost first. This decodes nothing.
    fn inlined_at(&self, _address: Address) -> Vec<Arc<str>> {
        Vec::new()
    }

    /// What it remembers of a source file that its frames name.
    fn source_evidence(&self, _file: &str) -> SourceEvidence {
        SourceEvidence::default()
    }

    /// Whether it has frames that take less time to load than an overview takes to make.
    fn has_quick_frames(&self) -> bool {
        false
    }
}

/// The place of a compilation among all those of its function, counted from 1 in the order of time.
#[derive(Clone, Copy)]
pub(crate) struct Ordinal {
    pub(crate) number: u32,
    pub(crate) of: u32,
}

/// Why a source has no symbol for an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NoSymbol {
    NotListed,
    /// A JIT put several functions there, and the source does not say when.
    Reused,
    /// An oat file has no symbols, and its own tables do not help.
    UnreadableOat(OatError),
}
