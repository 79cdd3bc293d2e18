//! A mapped file, what was found of it on disk, and what kind of code it holds.

use std::path::PathBuf;

use super::gap::{Gap, Kind};
use crate::code::Binary;
use crate::code::perf_map::PerfMap;
use crate::graph::{Address, Family, FileOffset, Isa, Symbol, covering};
use crate::recording::{Contents, MappedFile};
use crate::text::file_name;

pub(crate) struct CodeFile<'a> {
    pub(crate) mapped: &'a MappedFile,
    pub(crate) recording: usize,
    /// What the recorder ran on.
    pub(super) family: Option<Family>,
    /// A file that nothing in the recording contradicts.
    pub(crate) binary: Option<Binary>,
    pub(crate) perf_map: Option<PerfMap>,
    /// Files of its name that are other builds, and how that shows.
    pub(crate) rejected: Vec<(PathBuf, &'static str)>,
}

impl CodeFile<'_> {
    /// The kind of its code, unless a symbol says more.
    pub(crate) fn kind(&self) -> Kind {
        let path = self.mapped.path.as_str();
        let name = file_name(path);
        let is_oat = [".odex", ".oat", "@classes.dex"].iter().any(|end| name.ends_with(end))
            || self.binary.as_ref().is_some_and(|binary| binary.elf.is_oat());
        let last_part = name.rsplit('@').next().unwrap_or(name);
        match self.mapped.contents {
            Contents::Kernel => Kind::Kernel,
            Contents::Dex => Kind::Interpreter,
            Contents::Jit => Kind::Jit,
            Contents::Anonymous { .. } if self.perf_map.is_some() || path.contains("jit") => {
                Kind::Jit
            }
            Contents::Anonymous { .. } | Contents::Unknown => Kind::Unknown,
            _ if last_part.starts_with("boot") && name.ends_with(".oat") => Kind::BootImage,
            _ if is_oat => Kind::NotDumped,
            _ if name.starts_with("libart") || name.starts_with("libdexfile") => Kind::Runtime,
            _ => Kind::Native,
        }
    }

    /// Whether its build id proves that [`Self::binary`] is the file that ran.
    pub(crate) fn is_proven(&self) -> bool {
        self.mapped.build_id.is_some()
            && self.binary.as_ref().is_some_and(|binary| binary.elf.build_id.is_some())
    }

    /// Without the file itself, this goes by the folder that Android keeps it in.
    pub(crate) fn isa(&self) -> Option<Isa> {
        self.binary
            .as_ref()
            .map(|binary| binary.elf.isa)
            .or_else(|| Isa::named(self.mapped.path.rsplit('/').nth(1)?))
    }

    pub(super) fn address(&self, offset: FileOffset) -> Address {
        let by_segments =
            self.binary.as_ref().filter(|_| self.mapped.contents == Contents::Compiled);
        by_segments
            .and_then(|binary| binary.elf.address(offset))
            .unwrap_or_else(|| self.mapped.address(offset))
    }

    pub(super) fn stored_symbol(&self, address: Address) -> Option<&Symbol> {
        // Every oat file has these, and they span all of its methods.
        let is_marker = |name: &str| matches!(name, "oatdata" | "oatexec" | "oatlastword");
        covering(&self.mapped.symbols, address, |symbol| (symbol.start, symbol.size))
            .filter(|symbol| !is_marker(&symbol.name))
    }

    /// The function at `address` by the files on disk, or why there is none.
    pub(super) fn found_symbol(&self, address: Address) -> Result<Symbol, Gap> {
        let kind = self.kind();
        if let Some(binary) = &self.binary {
            return binary.function_at(address).ok_or(Gap::BetweenFunctions(kind));
        }
        if let Some(map) = &self.perf_map {
            let mut entries = map.over(address);
            let only = entries.next().ok_or(Gap::NoPerfMap)?;
            return if entries.next().is_none() {
                Ok(only.clone())
            } else {
                Err(Gap::ReusedAddress)
            };
        }
        Err(match kind {
            Kind::NotDumped | Kind::BootImage | Kind::Native | Kind::Runtime
                if !self.rejected.is_empty() =>
            {
                Gap::OtherBuild
            }
            Kind::NotDumped | Kind::BootImage => Gap::NoSymbols(kind),
            Kind::Jit if self.mapped.contents != Contents::Jit => Gap::NoPerfMap,
            _ => Gap::Uncovered(kind),
        })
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
