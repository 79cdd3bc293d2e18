//! A mapped file, what was found of it on disk, and what kind of code it holds.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::gap::{Gap, Kind};
use crate::code::jitdump::Flaw;
use crate::code::{Binary, CodeSource, Elf, Identity, Mismatch, NoSymbol};
use crate::graph::{Address, Family, FileOffset, Frames, Graph, Isa, Offset, Symbol};
use crate::recording::{Contents, MappedFile, Recording, Runtime};
use crate::text::file_name;

pub(crate) struct CodeFile {
    pub(crate) mapped: Arc<MappedFile>,
    pub(crate) recording: usize,
    /// What the recorder ran on.
    pub(super) family: Option<Family>,
    /// For JIT code, what compiled it, if that is known.
    pub(crate) runtime: Option<Runtime>,
    /// For JIT code of a process that wrote a jitdump, why that does not give it a graph.
    pub(super) jit_gap: Option<Gap>,
    /// That jitdump, if it is not whole.
    pub(crate) jit_flaw: Option<(PathBuf, Flaw)>,
    /// What was found on disk, and nothing in the recording contradicts.
    found: Option<(Arc<dyn CodeSource>, Identity)>,
    /// The same source, if it is a compiled file.
    pub(crate) binary: Option<Arc<Binary>>,
    /// Files of its name that are other builds, and how that shows.
    pub(crate) rejected: Vec<(PathBuf, Mismatch)>,
    /// Those files themselves, if no other was found. A dump may be of one of them.
    pub(super) other_builds: Vec<Elf>,
    /// For the kernel or a module, why no list of its symbols is used.
    pub(super) kernel_gap: Option<Gap>,
}

/// The symbols that the recorder stored. They are of the file that ran, whatever became of it.
impl CodeSource for MappedFile {
    fn symbol_at(&self, address: Address) -> Result<Symbol, NoSymbol> {
        self.stored_symbol(address).cloned().ok_or(NoSymbol::NotListed)
    }

    fn symbols(&self) -> Vec<Symbol> {
        self.symbols.clone()
    }

    fn paths(&self) -> Vec<&Path> {
        Vec::new()
    }
}

impl CodeFile {
    /// The file at `index` in `recording`, which is the run's recording with this `number`.
    pub(super) fn new(recording: &Recording, number: usize, index: u32) -> Self {
        let mapped = Arc::clone(&recording.files[index as usize]);
        let runtime = recording.runtime_of(&mapped);
        Self {
            mapped,
            recording: number,
            family: recording.family,
            runtime,
            jit_gap: None,
            jit_flaw: None,
            found: None,
            binary: None,
            rejected: Vec::new(),
            other_builds: Vec::new(),
            kernel_gap: None,
        }
    }

    pub(super) fn use_source(&mut self, source: Arc<dyn CodeSource>, identity: Identity) {
        self.found = Some((source, identity));
    }

    pub(super) fn use_binary(&mut self, binary: Arc<Binary>, identity: Identity) {
        self.binary = Some(Arc::clone(&binary));
        self.use_source(binary, identity);
    }

    pub(super) fn give_up_source(&mut self, reason: Mismatch) {
        if let Some(path) = self.path() {
            self.rejected.insert(0, (path.to_owned(), reason));
        }
        (self.found, self.binary) = (None, None);
    }

    /// What was found on disk, if it is used.
    pub(crate) fn found(&self) -> Option<&dyn CodeSource> {
        self.found.as_ref().map(|(source, _)| source.as_ref())
    }

    /// Its sources, the most trusted first.
    fn sources(&self) -> impl Iterator<Item = &dyn CodeSource> {
        std::iter::once(self.mapped.as_ref() as &dyn CodeSource).chain(self.found())
    }

    /// The verdict on the file that is used, or else on the likeliest that was found. `None` if
    /// there was none.
    pub(crate) fn identity(&self) -> Option<Identity> {
        let rejected = self.rejected.first().map(|&(_, reason)| Identity::AnotherBuild(reason));
        self.found.as_ref().map(|&(_, identity)| identity).or(rejected)
    }

    /// The file on disk that is used.
    pub(crate) fn path(&self) -> Option<&Path> {
        self.found()?.paths().first().copied()
    }

    /// Every file that was read for it, used or not. No output may overwrite these.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        let rejected = self.rejected.iter().map(|(path, _)| path.as_path());
        self.sources().flat_map(CodeSource::paths).chain(rejected)
    }

    /// The function at `address`, or why there is none.
    pub(crate) fn symbol_at(&self, address: Address) -> Result<Symbol, Gap> {
        let mut absence = NoSymbol::NotListed;
        for source in self.sources() {
            match source.symbol_at(address) {
                Ok(symbol) => return Ok(symbol),
                Err(reason) => absence = reason,
            }
        }
        let kind = self.kind();
        if let NoSymbol::UnreadableOat(error) = absence {
            return Err(Gap::UnreadableOat(kind, error));
        }
        Err(match kind {
            _ if self.is_jit_dump() => Gap::UntimedJitDump,
            _ if let Some(gap) = &self.jit_gap => gap.clone(),
            _ if absence == NoSymbol::Reused => Gap::ReusedAddress(self.runtime),
            Kind::Jit if self.mapped.contents != Contents::Jit => Gap::NoPerfMap(self.runtime),
            _ if let Some(gap) = &self.kernel_gap => gap.clone(),
            _ if self.found.is_some() => Gap::BetweenFunctions(kind),
            Kind::NotDumped | Kind::BootImage | Kind::Native | Kind::Runtime
                if let Some(gap) = self.rejection() =>
            {
                gap
            }
            Kind::NotDumped | Kind::BootImage => Gap::NoSymbols(kind),
            _ => Gap::Uncovered(kind),
        })
    }

    fn is_jit_dump(&self) -> bool {
        matches!(self.mapped.contents, Contents::JitDump { .. })
    }

    /// Whether ART's own files describe its code: its dump, an oat file, dex files.
    pub(crate) fn is_managed(&self) -> bool {
        self.kind().is_compiled_java() && !self.is_jit_dump()
    }

    /// See [`CodeSource::shown_address`].
    pub(crate) fn shown_address(&self, function: &Symbol) -> Address {
        self.found().map_or(function.start, |source| source.shown_address(function))
    }

    /// Why its code has no graph, if files were found but none is used.
    pub(super) fn rejection(&self) -> Option<Gap> {
        match self.identity()? {
            Identity::AnotherBuild(Mismatch::Namesake) => Some(Gap::Namesakes),
            Identity::AnotherBuild(_) => Some(Gap::OtherBuild),
            Identity::Verified | Identity::Unverified => None,
        }
    }

    /// The function that `symbol` is a cold part of, and the offset of that part in it.
    pub(super) fn owner(&self, symbol: &Symbol) -> Option<(Symbol, Offset)> {
        let source = self.found()?;
        source.possible_owners(symbol).into_iter().find_map(|start| {
            let function = self.symbol_at(start).ok()?;
            let offset = source.cold_parts(&function).offset_of(symbol.start)?;
            Some((function, offset))
        })
    }

    /// The address of an offset of `function`, which may lie in a cold part.
    pub(crate) fn address_in(&self, function: &Symbol, offset: Offset) -> Address {
        self.found().unwrap_or(self.mapped.as_ref()).address_in(function, offset)
    }

    /// Whether [`Self::symbol_at`] is sure to give `symbol` for `address` too.
    pub(super) fn continues(&self, symbol: &Symbol, address: Address) -> bool {
        symbol.offset_of(address).is_some()
            && !self.found().is_some_and(CodeSource::has_overlaps)
            && self.mapped.stored_symbol(address).is_none_or(|it| it.start == symbol.start)
    }

    /// Every function that some source lists.
    pub(super) fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.sources().flat_map(CodeSource::symbols)
    }

    pub(crate) fn code(&self, function: &Symbol) -> Option<&[u8]> {
        self.found()?.code(function)
    }

    /// Whether `function` can have a graph from its machine code. This decodes nothing.
    pub(crate) fn has_code(&self, function: &Symbol) -> bool {
        self.found().is_some_and(|source| source.has_code(function))
    }

    /// See [`CodeSource::graph`]. The file's identity is settled by now, and plays no part.
    pub(crate) fn graph(&self, function: &Symbol, sampled: &[Offset]) -> Option<Graph> {
        self.found()?.graph(function, sampled)
    }

    /// See [`CodeSource::frames`].
    pub(crate) fn frames(&self, function: &Symbol, graph: &Graph) -> Frames {
        self.found().map(|source| source.frames(function, graph)).unwrap_or_default()
    }

    pub(crate) fn is_system_library(&self) -> bool {
        let folders = ["/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/system/", "/apex/"];
        folders.iter().any(|folder| self.mapped.path.starts_with(folder))
    }

    /// See [`CodeSource::frames_at`].
    pub(crate) fn frames_at(&self, function: &Symbol, offsets: &[Offset]) -> Frames {
        self.found().map(|source| source.frames_at(function, offsets)).unwrap_or_default()
    }

    /// See [`CodeSource::inlined_at`].
    pub(crate) fn inlined_at(&self, address: Address) -> Vec<Arc<str>> {
        self.found().map(|source| source.inlined_at(address)).unwrap_or_default()
    }

    /// The kind of its code, unless a symbol says more.
    pub(crate) fn kind(&self) -> Kind {
        let path = self.mapped.path.as_str();
        let name = file_name(path);
        let is_oat =
            [".odex", ".oat", ".sdm", "@classes.dex"].iter().any(|end| name.ends_with(end))
                || self.binary.as_ref().is_some_and(|binary| binary.elf.is_oat());
        let has_map = self.identity().is_some() || !self.mapped.symbols.is_empty();
        let last_part = name.rsplit('@').next().unwrap_or(name);
        match self.mapped.contents {
            Contents::Kernel => Kind::Kernel,
            Contents::Guest => Kind::Guest,
            Contents::Dex => Kind::Interpreter,
            Contents::Jit | Contents::JitDump { .. } => Kind::Jit,
            Contents::Anonymous { .. }
                if self.runtime.is_some()
                    || self.jit_gap.is_some()
                    || has_map
                    || path.contains("jit") =>
            {
                Kind::Jit
            }
            Contents::Anonymous { .. } | Contents::Unknown => Kind::Unknown,
            _ if last_part.starts_with("boot") && name.ends_with(".oat") => Kind::BootImage,
            _ if is_oat => Kind::NotDumped,
            _ if Runtime::of_path(path) == Some(Runtime::Art) => Kind::Runtime,
            _ => Kind::Native,
        }
    }

    /// Without the file itself, this goes by the folder that Android keeps it in.
    pub(crate) fn isa(&self) -> Option<Isa> {
        let by_folder = || Isa::named(self.mapped.path.rsplit('/').nth(1)?);
        self.found().and_then(CodeSource::isa).or_else(by_folder)
    }

    pub(super) fn address(&self, offset: FileOffset) -> Address {
        let by_segments = match self.mapped.contents {
            // Every frame is read as a return address, and stepped back by a byte. One in bytecode
            // was at its instruction already, which starts at an even offset.
            Contents::Dex => {
                Some(Address(MappedFile::address(&self.mapped, offset).0.wrapping_add(1) & !1))
            }
            Contents::Compiled => self.found().and_then(|source| source.address(offset)),
            _ => None,
        };
        by_segments.unwrap_or_else(|| MappedFile::address(&self.mapped, offset))
    }

    /// Why `symbol` has no graph, until a dump or its machine code gives it one.
    pub(super) fn gap(&self, symbol: &Symbol) -> Gap {
        const INTERPRETER: [&str; 7] = [
            "nterp",
            "Nterp",
            "mterp",
            "Mterp",
            "ExecuteSwitchImpl",
            "art11interpreter",
            "InterpreterBridge",
        ];
        if let Some(gap) = &self.jit_gap {
            return gap.clone();
        }
        if let Some(runtime) = self.runtime.filter(|&runtime| runtime != Runtime::Art) {
            return Gap::OnlyPerfMap(runtime);
        }
        let name = symbol.name.as_str();
        let is_stub = !name.contains('.')
            && (name.contains("Thunk") || name.to_lowercase().contains("trampoline"));
        Gap::Uncovered(match self.kind() {
            Kind::Runtime if INTERPRETER.iter().any(|part| name.contains(part)) => {
                Kind::Interpreter
            }
            kind if kind.is_compiled_java() && is_stub => Kind::Runtime,
            kind => kind,
        })
    }
}
