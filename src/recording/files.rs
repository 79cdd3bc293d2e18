//! The files that were mapped, and what the recording knows about each.

use std::ops::Range;

use indexmap::IndexMap;
use linux_perf_data::DsoKey;
use linux_perf_data::simpleperf_dso_type::{DSO_DEX_FILE, DSO_KERNEL_MODULE, DSO_SYMBOL_MAP_FILE};
use linux_perf_event_reader::CpuMode;

use super::Place;
use super::features::Features;
use crate::graph::{Address, FileOffset, Symbol};
use crate::text::file_name;

#[derive(Debug)]
pub(crate) struct MappedFile {
    pub(crate) path: String,
    pub(crate) contents: Contents,
    pub(crate) build_id: Option<Vec<u8>>,
    /// Those that the recorder stored, by address.
    pub(crate) symbols: Vec<Symbol>,
    /// What to add to an offset to get the address of a stored symbol.
    bias: u64,
    /// The file offsets that were mapped as code.
    pub(crate) extents: Vec<Range<u64>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Contents {
    /// Most likely an ELF file, or an APK with one inside.
    Compiled,
    /// The same, but the oldest simpleperf counts offsets from the start of the code.
    CompiledFromCode,
    /// Bytecode, which must never be matched against machine code.
    Dex,
    /// JIT code with symbols from simpleperf.
    Jit,
    /// Memory of one process, whose code a perf map may name.
    Anonymous {
        pid: u32,
    },
    Kernel,
    Unknown,
}

impl MappedFile {
    fn new(path: String, contents: Contents) -> Self {
        Self { path, contents, build_id: None, symbols: Vec::new(), bias: 0, extents: Vec::new() }
    }

    /// For anonymous memory that `pid` only inherited, its own copy: it has its own perf map.
    pub(super) fn inherited_by(&self, pid: u32) -> Option<Self> {
        matches!(self.contents, Contents::Anonymous { pid: owner } if owner != pid)
            .then(|| Self::new(self.path.clone(), Contents::Anonymous { pid }))
    }

    /// The address of `offset`, as far as the recording alone can tell.
    pub(crate) fn address(&self, offset: FileOffset) -> Address {
        Address(offset.0.wrapping_add(self.bias))
    }

    /// Its path, or simpleperf's name for the many files of one JIT cache.
    pub(crate) fn shown_path(&self) -> &str {
        match self.contents {
            Contents::Jit if self.path.contains("_jit_zygote_cache") => "[JIT zygote cache]",
            Contents::Jit => "[JIT app cache]",
            _ => &self.path,
        }
    }

    /// Whether `name` is its path, or the last part of it.
    pub(crate) fn is_called(&self, name: &str) -> bool {
        let ends_path = |rest: &str| rest.is_empty() || rest.ends_with('/');
        self.path.strip_suffix(name).is_some_and(ends_path) || self.shown_path() == name
    }
}

/// A map record, whichever version it had.
pub(super) struct Map {
    pub(super) pid: u32,
    pub(super) range: Range<u64>,
    pub(super) offset: u64,
    pub(super) path: String,
    pub(super) build_id: Option<Vec<u8>>,
    pub(super) in_kernel: bool,
    pub(super) executable: bool,
    /// simpleperf marks its one map per JIT-compiled method.
    pub(super) jit: bool,
}

/// Where samples go that no map covers.
pub(super) const UNKNOWN_FILE: u32 = 0;
pub(super) const KERNEL_FILE: u32 = 1;
const KERNEL_PATH: &str = "[kernel.kallsyms]";

/// What tells two mapped files apart: path, contents, build id, and the position in an APK.
type Identity = (String, Contents, Option<Vec<u8>>, u64);

pub(super) struct Files(IndexMap<Identity, MappedFile>);

impl Files {
    pub(super) fn new() -> Self {
        let fixed = [("[unknown]", Contents::Unknown), (KERNEL_PATH, Contents::Kernel)];
        let entry = |(path, contents): (&str, _)| {
            ((path.to_owned(), contents, None, 0), MappedFile::new(path.to_owned(), contents))
        };
        Self(fixed.into_iter().map(entry).collect())
    }

    /// The place at the start of `map`.
    pub(super) fn add(&mut self, map: Map, features: &Features) -> Place {
        let stored = features.stored_files.get(&map.path);
        let kind = stored.map(|file| file.kind);
        let path = map.path.trim_end_matches(" (deleted)");
        let (path, contents, offset) = match kind {
            _ if path.starts_with(KERNEL_PATH) => {
                (KERNEL_PATH.to_owned(), Contents::Kernel, map.range.start)
            }
            _ if map.in_kernel => (map.path.clone(), Contents::Kernel, 0),
            _ if map.jit || kind == Some(DSO_SYMBOL_MAP_FILE) => {
                (map.path.clone(), Contents::Jit, map.range.start)
            }
            Some(DSO_DEX_FILE) => (map.path.clone(), Contents::Dex, map.offset),
            _ if is_anonymous(path) => {
                (path.to_owned(), Contents::Anonymous { pid: map.pid }, map.range.start)
            }
            Some(_) if stored.is_some_and(|file| file.code_offset.is_none()) => {
                (map.path.clone(), Contents::CompiledFromCode, 0)
            }
            Some(_) => (map.path.clone(), Contents::Compiled, map.offset),
            None => (path.to_owned(), Contents::Compiled, map.offset),
        };
        // Linux perf does not say which of an APK's libraries it mapped.
        let part =
            if contents == Contents::Compiled && path.ends_with(".apk") { offset } else { 0 };
        let build_id = map.build_id.filter(|_| contents == Contents::Compiled);
        let entry = self.0.entry((path.clone(), contents, build_id.clone(), part));
        let index = entry.index() as u32;
        let file =
            entry.or_insert_with(|| MappedFile { build_id, ..MappedFile::new(path, contents) });
        let extent = offset..offset.saturating_add(map.range.end - map.range.start);
        if map.executable && contents == Contents::Compiled && file.extents.last() != Some(&extent)
        {
            file.extents.push(extent);
        }
        Place { file: index, offset: FileOffset(offset) }
    }

    /// Adds what the features say. In pipe mode that is known only after the last record.
    pub(super) fn finish(self, features: &Features) -> Vec<MappedFile> {
        let complete = |mut file: MappedFile| {
            let key = DsoKey::detect(file.path.as_bytes(), CpuMode::User);
            let listed = key.and_then(|key| features.build_ids.get(&key)).cloned();
            file.build_id = file.build_id.or(listed).filter(|id| id.iter().any(|&byte| byte != 0));
            if let Some(stored) = features.stored_files.get(&file.path) {
                file.symbols.clone_from(&stored.symbols);
                let relocated =
                    matches!(file.contents, Contents::Compiled | Contents::CompiledFromCode);
                if relocated || stored.kind == DSO_KERNEL_MODULE {
                    file.bias = stored.code_address.wrapping_sub(stored.code_offset.unwrap_or(0));
                }
            }
            file
        };
        self.0.into_values().map(complete).collect()
    }
}

fn is_anonymous(path: &str) -> bool {
    ["//anon", "[anon", "[heap]", "/memfd:", "/dev/ashmem", "/dev/zero", "/anon_hugepage"]
        .iter()
        .any(|start| path.starts_with(start))
        || path.is_empty()
        || file_name(path).starts_with("perf-") && path.ends_with(".map")
}
