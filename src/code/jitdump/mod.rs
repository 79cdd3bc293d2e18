//! `jit-PID.dump`: each piece of code that a JIT made, with its name, its lines, and when and where
//! it was loaded.
//!
//! Opening a dump only indexes its records. Code and lines are read for sampled functions alone.

mod image;
mod index;
mod lines;

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use linux_perf_data::jitdump::JitDumpHeader;
use linux_perf_event_reader::RawData;
use memmap2::Mmap;
use object::elf;
use rustc_hash::FxHashMap;

use super::code_source::{CodeSource, NoSymbol, Ordinal};
use super::recover::LARGEST_FUNCTION;
use crate::files::map_regular_file;
use crate::graph::{Address, Frames, Graph, Isa, Offset, Symbol, covering};
use crate::names::{Tier, demangle, script_file, without_tier};
use crate::text::decode;
use image::{ByAddress, Snapshot};
pub(crate) use index::Flaw;
use index::{Compilation, Index};
use lines::Lines;

const LITTLE_ENDIAN_MAGIC: &[u8] = b"DTiJ";
/// The header's flag for times that count the processor's ticks.
const ARCH_TIMESTAMP: u64 = 1;
/// What V8 and Dart write into the header's unused field, and where that is.
const V8_SIGNATURE: (Range<usize>, [u8; 4]) = (16..20, 0xdead_beef_u32.to_le_bytes());
const LONGEST_NAME: usize = 8192;

pub(crate) struct JitDump {
    path: PathBuf,
    map: Mmap,
    /// The process that wrote it, by the id that it has in its own container.
    pub(crate) pid: u32,
    /// Whether its times are nanoseconds of `CLOCK_MONOTONIC`.
    pub(crate) is_monotonic: bool,
    /// `None` for a processor whose code is not decoded.
    isa: Option<Isa>,
    is_by_art: bool,
    index: Index,
    line_bias: u64,
    by_address: OnceLock<ByAddress>,
    /// For each compilation.
    ordinals: OnceLock<Vec<Ordinal>>,
}

impl JitDump {
    /// `None` unless `path` is a jitdump. It is mapped although it may still be growing, because
    /// runtimes only ever append to it.
    pub(super) fn open(path: &Path, is_by_art: bool) -> Option<Self> {
        let map = map_regular_file(path).filter(|map| map.starts_with(LITTLE_ENDIAN_MAGIC))?;
        let header = JitDumpHeader::parse(RawData::Single(&map)).ok()?;
        let isa = match u16::try_from(header.elf_machine_arch).map(elf::Machine) {
            Ok(elf::EM_386) => Some(Isa::X86),
            Ok(elf::EM_X86_64) => Some(Isa::X86_64),
            Ok(elf::EM_ARM) => Some(Isa::Arm),
            Ok(elf::EM_AARCH64) => Some(Isa::Arm64),
            Ok(elf::EM_RISCV) => Some(Isa::Riscv64),
            _ => None,
        };
        let index = Index::new(&map, header.total_size as usize, header.pid, isa == Some(Isa::Arm));
        Some(Self {
            path: path.to_owned(),
            pid: header.pid,
            is_monotonic: header.flags & ARCH_TIMESTAMP == 0,
            line_bias: line_bias(&map, &index, isa),
            isa,
            is_by_art,
            index,
            map,
            by_address: OnceLock::new(),
            ordinals: OnceLock::new(),
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn flaw(&self) -> Option<Flaw> {
        self.index.flaw
    }

    /// Each load and move: the process, the time, the addresses, and the start of the symbol.
    pub(crate) fn loads(&self) -> impl Iterator<Item = (u32, u64, Range<u64>, Address)> + Clone {
        self.index.loads.iter().map(|load| {
            let id = self.index.compilations[load.compilation].id;
            (load.pid, load.time, self.index.extent(load), id)
        })
    }

    fn bytes(&self, range: &Range<usize>) -> &[u8] {
        &self.map[range.clone()]
    }

    fn name(&self, compilation: &Compilation) -> Cow<'_, str> {
        let name = self.bytes(&compilation.name);
        decode(&name[..name.len().min(LONGEST_NAME)])
    }

    fn symbol(&self, compilation: &Compilation) -> Symbol {
        let name = self.name(compilation).into_owned();
        Symbol { start: compilation.id, size: compilation.size, name }
    }

    fn compilation(&self, id: Address) -> Option<&Compilation> {
        covering(&self.index.compilations, id, |it| (it.id, it.size))
    }

    fn lines(&self, function: &Symbol, offsets: impl Iterator<Item = Offset>) -> Option<Frames> {
        // V8 lists the positions of such code by their offsets in its bytecode.
        if matches!(Tier::of(&function.name), Some(Tier::Interpreted | Tier::Sparkplug)) {
            return None;
        }
        let record = self.bytes(&self.compilation(function.start)?.lines);
        let own_file = script_file(&function.name);
        let lines = Lines::read(record, function.size, self.line_bias, own_file)?;
        Some(lines.frames(&demangle(&function.name), offsets))
    }

    fn count_namesakes(&self) -> Vec<Ordinal> {
        let names: Vec<_> = self.index.compilations.iter().map(|it| self.name(it)).collect();
        let names: Vec<_> = names.iter().map(|name| without_tier(name)).collect();
        let mut counts: FxHashMap<&str, u32> = FxHashMap::default();
        let count = |name| *counts.entry(name).and_modify(|count| *count += 1).or_insert(1);
        let numbers: Vec<_> = names.iter().map(|name| &**name).map(count).collect();
        (names.iter().zip(numbers))
            .map(|(name, number)| Ordinal { number, of: counts[&**name] })
            .collect()
    }
}

/// What the writer has added to the addresses in its line records. `perf inject` once put the code
/// directly behind an ELF header without allowing for that, so V8, Dart and LLVM add its size.
fn line_bias(dump: &[u8], index: &Index, isa: Option<Isa>) -> u64 {
    /// One record may start there by chance, but so many do not.
    const CONVINCING: usize = 64;
    let (field, signature) = V8_SIGNATURE;
    if dump.get(field) == Some(&signature) {
        return if matches!(isa, Some(Isa::X86 | Isa::Arm)) { 0x34 } else { 0x40 };
    }
    let records = index.compilations.iter().map(|it| &dump[it.lines.clone()]);
    let least = records.filter_map(lines::first_offset).take(CONVINCING).min();
    if least == Some(0x40) { 0x40 } else { 0 }
}

impl CodeSource for JitDump {
    fn symbol_at(&self, id: Address) -> Result<Symbol, NoSymbol> {
        self.compilation(id).map(|it| self.symbol(it)).ok_or(NoSymbol::NotListed)
    }

    fn symbols(&self) -> Vec<Symbol> {
        self.index.compilations.iter().map(|it| self.symbol(it)).collect()
    }

    fn paths(&self) -> Vec<&Path> {
        vec![&self.path]
    }

    fn shown_address(&self, function: &Symbol) -> Address {
        let loaded_at = |it: &Compilation| Address(self.index.loads[it.load].address);
        self.compilation(function.start).map_or(function.start, loaded_at)
    }

    fn ordinal(&self, function: &Symbol) -> Option<Ordinal> {
        let index = self.index.compilations.element_offset(self.compilation(function.start)?)?;
        Some(self.ordinals.get_or_init(|| self.count_namesakes())[index])
    }

    fn isa(&self) -> Option<Isa> {
        self.isa
    }

    fn code(&self, function: &Symbol) -> Option<&[u8]> {
        Some(self.bytes(&self.compilation(function.start)?.code))
    }

    fn has_code(&self, function: &Symbol) -> bool {
        // .NET announces a block of stubs while it is still empty.
        let is_filled = |code: &[u8]| code.iter().any(|&byte| byte != 0);
        self.isa.is_some()
            && function.size <= LARGEST_FUNCTION
            && self.code(function).is_some_and(is_filled)
    }

    fn graph(&self, function: &Symbol, sampled: &[Offset]) -> Option<Graph> {
        Snapshot::new(self, self.compilation(function.start)?)?.graph(sampled)
    }

    fn frames(&self, function: &Symbol, graph: &Graph) -> Frames {
        self.lines(function, graph.instructions.iter().map(|it| it.offset)).unwrap_or_default()
    }

    fn frames_at(&self, function: &Symbol, offsets: &[Offset]) -> Frames {
        self.lines(function, offsets.iter().copied()).unwrap_or_default()
    }

    fn has_quick_frames(&self) -> bool {
        true
    }
}
