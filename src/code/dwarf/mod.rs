//! Source lines and inlined calls, from DWARF.
//!
//! A unit's line table and functions are parsed when an address first leads to them, and are then
//! shared by all threads. That is why this is written on gimli: addr2line's context serves one
//! thread, and parses the head of every unit at the start. Nothing here may call rayon, because a
//! thread that steals work while it fills a `OnceLock` can end up waiting for itself.

mod calls;
mod declarations;
mod evidence;
mod files;
mod frames;
mod lines;
mod names;
mod outline;
mod ranges;
mod unit;
mod units;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use object::{CompressionFormat, Object, ObjectSection};

use super::Elf;
use super::source_evidence::SourceEvidence;
use crate::graph::{Address, Frames, Graph, Symbol};
use evidence::FileIndex;
use files::DebugFiles;
use units::Units;

self_cell::self_cell!(
    /// The DWARF of one compiled file.
    pub(super) struct DebugInfo {
        owner: DebugFiles,
        #[not_covariant]
        dependent: Parsed,
    }
);

struct Parsed<'a> {
    units: Units<'a>,
    source_files: OnceLock<FileIndex<'a>>,
}

impl DebugInfo {
    /// `holder` has the debug sections, and the files that they refer to are looked for beside
    /// `homes`. An oat file's are not used, because ART's lines are right only at calls.
    pub(super) fn load(holder: &Elf, homes: Vec<PathBuf>) -> Option<Self> {
        if holder.is_oat() || !holder.object()?.has_debug_symbols() {
            return None;
        }
        Some(Self::new(DebugFiles::open(holder, homes), |files| Parsed {
            units: Units::index(files),
            source_files: OnceLock::new(),
        }))
    }

    /// Whether `holder` has DWARF that takes less time to load than an overview takes to make.
    pub(super) fn is_quick(holder: &Elf) -> bool {
        const SMALL: u64 = 32 << 20;
        let file = holder.object();
        let stored = file
            .as_ref()
            .and_then(|file| file.section_by_name(".debug_info")?.compressed_file_range().ok());
        stored.is_some_and(|stored| {
            stored.uncompressed_size
                <= if stored.format == CompressionFormat::None { SMALL } else { SMALL / 32 }
        })
    }

    pub(super) fn frames(&self, function: &Symbol, graph: &Graph) -> Frames {
        let address = |index: &usize| {
            graph.cold_parts.address_of(function.start, graph.instructions[*index].offset)
        };
        let instructions = graph.instructions.iter().enumerate().map(|(index, instruction)| {
            let block = &graph.blocks[instruction.block].instructions;
            let [first, last] =
                [block.first(), block.last()].map(|end| address(end.unwrap_or(&index)));
            (address(&index), first.0..=last.0)
        });
        self.with_dependent(|_, Parsed { units, .. }| {
            frames::of_instructions(units, function, instructions)
        })
    }

    pub(super) fn frames_at(
        &self,
        function: &Symbol,
        addresses: impl Iterator<Item = Address>,
    ) -> Frames {
        let instructions = addresses.map(|address| (address, address.0..=address.0));
        self.with_dependent(|_, Parsed { units, .. }| {
            frames::of_instructions(units, function, instructions)
        })
    }

    /// The functions that were inlined at `address`, outermost first.
    pub(super) fn inlined_at(&self, address: Address) -> Vec<Arc<str>> {
        self.with_dependent(|_, Parsed { units, .. }| frames::inlined_at(units, address))
    }

    pub(super) fn source_evidence(&self, file: &str) -> SourceEvidence {
        self.with_dependent(|_, Parsed { units, source_files }| {
            source_files.get_or_init(|| FileIndex::new(units)).evidence(units, file)
        })
    }
}
