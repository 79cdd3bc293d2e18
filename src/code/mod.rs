//! Compiled files: their symbols, their machine code as graphs, and their source lines.

mod apk;
mod calls;
mod code_source;
mod cold;
mod dwarf;
mod eh_frame;
mod elf;
mod frame_pointers;
mod go;
mod identity;
pub(crate) mod java;
pub(crate) mod jitdump;
pub(crate) mod kallsyms;
mod library;
mod locate;
mod oat;
pub(crate) mod perf_map;
mod recover;
pub(crate) mod source;
mod source_evidence;
mod symbols;
mod unwind;
pub(crate) mod unwinder;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::graph::{Address, ColdParts, FileOffset, Frames, Graph, Isa, Offset, Symbol};
use crate::isa::boundaries::{Boundaries, is_arm_code};
use calls::Imports;
pub(crate) use code_source::{CodeSource, NoSymbol, Ordinal};
use dwarf::DebugInfo;
pub(crate) use elf::Elf;
pub(crate) use frame_pointers::{Callee, Parts};
use go::GoTable;
pub(crate) use identity::{Identity, Mismatch};
pub(crate) use locate::{Locator, Rank, Wanted, same_build};
pub(crate) use oat::OatError;
use source_evidence::SourceEvidence;
use symbols::Symbols;

/// An ELF file that ran, with its separate debug file if it has one.
pub(crate) struct Binary {
    pub(crate) elf: Elf,
    pub(crate) debug: Option<Elf>,
    /// Other paths of it, beside which the files that its DWARF refers to may lie.
    pub(crate) homes: Vec<PathBuf>,
    symbols: Symbols,
    imports: OnceLock<Imports>,
    named_parts: OnceLock<cold::NamedParts>,
    /// What [`Self::name_of_code`] has found out. Few functions get most calls, and demangling is slow.
    callee_names: std::sync::RwLock<rustc_hash::FxHashMap<Address, Option<String>>>,
    /// What [`Self::returns`] has found out.
    returning: std::sync::Mutex<rustc_hash::FxHashMap<Address, Option<bool>>>,
    debug_info: OnceLock<Option<DebugInfo>>,
    go_table: OnceLock<Option<GoTable>>,
}

/// The graph of a function, and how well the samples agree with it.
pub(crate) struct Recovered {
    pub(crate) graph: Graph,
    /// Whether a sample lies inside an instruction, in data or in padding, though every
    /// instruction could be decoded. Then this is not the code that ran.
    pub(crate) contradicted: bool,
}

impl Binary {
    pub(crate) fn new(elf: Elf, debug: Option<Elf>) -> Self {
        Self {
            symbols: Symbols::read(&elf, debug.as_ref()),
            elf,
            debug,
            homes: Vec::new(),
            imports: OnceLock::new(),
            named_parts: OnceLock::new(),
            callee_names: Default::default(),
            returning: Default::default(),
            debug_info: OnceLock::new(),
            go_table: OnceLock::new(),
        }
    }

    /// The function that holds `address`. It has no name if the file is stripped.
    pub(crate) fn function_at(&self, address: Address) -> Option<Symbol> {
        self.declared_at(address)
            .or_else(|| self.imports().stub_at(address))
            .or_else(|| unwind::function_at(&self.elf, address, self.symbols.gap_around(address)))
    }

    /// The same, from the symbol table or an oat file's method headers alone.
    pub(crate) fn declared_at(&self, address: Address) -> Option<Symbol> {
        self.symbols.at(address).map(|entry| self.symbols.symbol(entry))
    }

    pub(crate) fn code(&self, function: &Symbol) -> Option<&[u8]> {
        self.elf.bytes_from(function.start)?.get(..function.size as usize)
    }

    /// Whether `address`, which no function holds, is padding or the header of an oat file's method.
    pub(crate) fn is_padding(&self, address: Address) -> bool {
        let precedes_method =
            (1..=4).any(|bytes| self.symbols.at(address.plus(Offset(bytes))).is_some());
        self.elf.is_oat() && precedes_method || self.elf.number_at(address, 4) == Some(0)
    }

    /// Where the instructions of `function` start, at least up to the one after `last`.
    pub(crate) fn boundaries(&self, function: &Symbol, last: Offset) -> Option<Boundaries> {
        const LONGEST_INSTRUCTION: usize = 15;
        let code = self.code(function).filter(|_| self.has_code(function))?;
        let needed = &code[..code.len().min(last.index() + 1 + LONGEST_INSTRUCTION)];
        Some(Boundaries::read(self.elf.isa, self.is_thumb(function.start), needed))
    }

    /// Recovers a function's graph, in which each of `sampled` starts an instruction.
    pub(crate) fn recover(&self, function: &Symbol, sampled: &[Offset]) -> Option<Recovered> {
        recover::function(self, function, sampled)
    }

    /// Whether the function that starts at `start` is Thumb code.
    fn is_thumb(&self, start: Address) -> bool {
        if self.elf.isa != Isa::Arm {
            return false;
        }
        if let Some(entry) = self.symbols.at(start) {
            return entry.thumb;
        }
        let code = self.function_at(start).and_then(|function| self.code(&function));
        self.imports().stub_at(start).is_none()
            && !code.is_some_and(|code| is_arm_code(start, code))
    }

    fn debug_info(&self) -> Option<&DebugInfo> {
        let load = || {
            let own = self.paths().into_iter().map(Path::to_owned);
            DebugInfo::load(
                self.debug.as_ref().unwrap_or(&self.elf),
                own.chain(self.homes.clone()).collect(),
            )
        };
        self.debug_info.get_or_init(load).as_ref()
    }

    /// Only asked where there is no DWARF.
    fn go_table(&self) -> Option<&GoTable> {
        self.go_table.get_or_init(|| GoTable::read(&self.elf)).as_ref()
    }

    fn imports(&self) -> &Imports {
        self.imports.get_or_init(|| Imports::read(&self.elf))
    }
}

impl CodeSource for Binary {
    fn symbol_at(&self, address: Address) -> Result<Symbol, NoSymbol> {
        let absence = self.symbols.oat_error.map_or(NoSymbol::NotListed, NoSymbol::UnreadableOat);
        self.function_at(address).ok_or(absence)
    }

    fn symbols(&self) -> Vec<Symbol> {
        self.symbols.all().map(|entry| self.symbols.symbol(entry)).collect()
    }

    fn paths(&self) -> Vec<&Path> {
        [&self.elf].into_iter().chain(&self.debug).map(|elf| elf.path.as_path()).collect()
    }

    fn address(&self, offset: FileOffset) -> Option<Address> {
        self.elf.address(offset)
    }

    fn cold_parts(&self, function: &Symbol) -> ColdParts {
        self.cold_parts(function)
    }

    fn possible_owners(&self, symbol: &Symbol) -> Vec<Address> {
        self.possible_owners(symbol)
    }

    fn isa(&self) -> Option<Isa> {
        Some(self.elf.isa)
    }

    fn code(&self, function: &Symbol) -> Option<&[u8]> {
        self.code(function)
    }

    fn has_code(&self, function: &Symbol) -> bool {
        (1..=recover::LARGEST_FUNCTION).contains(&function.size) && self.code(function).is_some()
    }

    fn graph(&self, function: &Symbol, sampled: &[Offset]) -> Option<Graph> {
        Some(self.recover(function, sampled)?.graph)
    }

    fn frames(&self, function: &Symbol, graph: &Graph) -> Frames {
        let offsets = graph.instructions.iter().map(|instruction| instruction.offset);
        (self.debug_info().map(|info| info.frames(function, graph)))
            .or_else(|| Some(self.go_table()?.frames(function, offsets)))
            .unwrap_or_default()
    }

    fn frames_at(&self, function: &Symbol, offsets: &[Offset]) -> Frames {
        let addresses = offsets.iter().map(|&offset| self.address_in(function, offset));
        (self.debug_info().map(|info| info.frames_at(function, addresses)))
            .or_else(|| Some(self.go_table()?.frames(function, offsets.iter().copied())))
            .unwrap_or_default()
    }

    fn inlined_at(&self, address: Address) -> Vec<Arc<str>> {
        (self.debug_info().map(|info| info.inlined_at(address)))
            .or_else(|| Some(self.go_table()?.inlined_at(address)))
            .unwrap_or_default()
    }

    fn source_evidence(&self, file: &str) -> SourceEvidence {
        self.debug_info().map(|info| info.source_evidence(file)).unwrap_or_default()
    }

    fn has_quick_frames(&self) -> bool {
        let holder = self.debug.as_ref().unwrap_or(&self.elf);
        DebugInfo::is_quick(holder) || holder.is_go() && !holder.has_dwarf()
    }
}
