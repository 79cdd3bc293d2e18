//! Source lines and inlined calls, from DWARF.

use std::borrow::Cow;
use std::sync::Arc;

use addr2line::Context;
use gimli::{DwarfSections, EndianSlice, LittleEndian, SectionId};
use indexmap::IndexSet;
use object::{CompressionFormat, Object, ObjectSection};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Binary;
use crate::graph::{Address, Graph, InlinedCall, SourceLine};
use crate::names::demangle;
use crate::text::decode;

/// The debug sections of one file, decompressed.
pub(crate) struct DebugInfo<'a>(DwarfSections<Cow<'a, [u8]>>);

impl<'a> DebugInfo<'a> {
    /// `None` for an oat file too: ART's lines are right only at calls.
    pub(crate) fn load(binary: &'a Binary) -> Option<Self> {
        let elf = binary.debug.as_ref().unwrap_or(&binary.elf);
        if elf.is_oat() || !elf.object()?.has_debug_symbols() {
            return None;
        }
        let section = |id: SectionId| {
            let is_unused = matches!(
                id,
                SectionId::DebugLoc
                    | SectionId::DebugLocLists
                    | SectionId::DebugMacro
                    | SectionId::DebugTypes
            );
            let section = if is_unused { None } else { elf.section(id.name()) };
            Ok::<_, ()>(section.map(|(_, bytes)| bytes).unwrap_or_default())
        };
        DwarfSections::load(section).ok().map(Self)
    }

    /// Whether loading it takes less time than an overview.
    pub(crate) fn is_quick(binary: &Binary) -> bool {
        const SMALL: u64 = 32 << 20;
        let file = binary.debug.as_ref().unwrap_or(&binary.elf).object();
        let stored = file
            .as_ref()
            .and_then(|file| file.section_by_name(".debug_info")?.compressed_file_range().ok());
        stored.is_some_and(|stored| {
            stored.uncompressed_size
                <= if stored.format == CompressionFormat::None { SMALL } else { SMALL / 32 }
        })
    }

    /// Units are parsed on first use, so a reader should serve many functions.
    pub(crate) fn reader(&self) -> Option<LineReader<'_>> {
        let context =
            Context::from_dwarf(self.0.borrow(|bytes| EndianSlice::new(bytes, LittleEndian)))
                .ok()?;
        Some(LineReader { context, files: FxHashSet::default(), names: FxHashMap::default() })
    }
}

pub(crate) struct LineReader<'a> {
    context: Context<EndianSlice<'a, LittleEndian>>,
    files: FxHashSet<Arc<str>>,
    /// Demangled, by their mangled form.
    names: FxHashMap<&'a [u8], Arc<str>>,
}

impl LineReader<'_> {
    /// The line of `address`, and the inlined functions around it, outermost first.
    pub(crate) fn look_up(&mut self, address: Address) -> (Option<SourceLine>, Vec<Arc<str>>) {
        let (mut line, mut functions) = (None, Vec::new());
        let Ok(mut frames) = self.context.find_frames(address.0).skip_all_loads() else {
            return (line, functions);
        };
        while let Ok(Some(frame)) = frames.next() {
            // Line 0 means that the compiler cannot say.
            if let Some((file, number)) = frame
                .location
                .and_then(|at| at.file.zip(at.line))
                .filter(|at| at.1 > 0 && functions.is_empty())
            {
                let file = self.files.get(file).cloned().unwrap_or_else(|| file.into());
                self.files.insert(Arc::clone(&file));
                line = Some(SourceLine { file, line: number });
            }
            let mangled = frame.function.map_or(&b"?"[..], |function| function.name.slice());
            functions.push(Arc::clone(
                self.names.entry(mangled).or_insert_with(|| demangle(&decode(mangled)).into()),
            ));
        }
        // The last frame is the function itself.
        functions.pop();
        functions.reverse();
        (line, functions)
    }

    /// Gives each instruction of the function at `start` its line and inlined call.
    pub(crate) fn describe(&mut self, start: Address, graph: &mut Graph) {
        let mut calls = IndexSet::new();
        for instruction in &mut graph.instructions {
            let (line, functions) = self.look_up(start.plus(instruction.offset));
            instruction.source = line;
            instruction.inlined = functions
                .into_iter()
                .fold(None, |parent, name| Some(calls.insert_full((parent, name)).0));
        }
        graph.inlined = calls
            .into_iter()
            .map(|(parent, name)| InlinedCall { name: name.to_string(), parent })
            .collect();
    }
}
