//! The files that were mapped, and what the recording knows about each.

use std::ops::Range;

use linux_perf_data::DsoKey;
use linux_perf_data::simpleperf_dso_type::{DSO_DEX_FILE, DSO_KERNEL_MODULE, DSO_SYMBOL_MAP_FILE};
use linux_perf_event_reader::CpuMode;
use rustc_hash::FxHashMap;

use super::features::Features;
use super::stored_symbols::StoredFile;
use crate::graph::{Address, FileOffset, Symbol, covering};
use crate::text::{decode, file_name, is_jit_dump, perf_map_pid};

/// A position in a mapped file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Location {
    /// An index into the recording's files.
    pub(crate) file: u32,
    pub(crate) offset: FileOffset,
}

#[derive(Debug)]
pub(crate) struct MappedFile {
    /// For display and for matching by name. Bytes that are not UTF-8 have been replaced.
    pub(crate) path: String,
    /// The same path as the kernel reported it, for opening the file.
    pub(crate) path_bytes: Vec<u8>,
    /// Whether another file took its path during the run, and was mapped too.
    pub(crate) is_superseded: bool,
    pub(crate) contents: Contents,
    pub(crate) build_id: Option<Vec<u8>>,
    /// Whether the map record itself held the build id, so that it is that of the code which ran.
    /// Otherwise the recorder read it at the end, from whatever file had the path by then.
    pub(crate) build_id_from_map: bool,
    /// Old map records, and those that hold a build id, have none.
    pub(crate) inode: Option<Inode>,
    /// Those that the recorder stored, by address.
    pub(crate) symbols: Vec<Symbol>,
    /// Whether it stands for a perf map that simpleperf stored. No map record leads to it, and it
    /// names its process's code wherever no compiled file does.
    pub(super) is_stored_perf_map: bool,
    /// What to add to an offset to get the address of a stored symbol, or of a kernel module's.
    bias: u64,
    /// The file offsets that were mapped as code.
    pub(crate) extents: Vec<Range<u64>>,
}

/// Which file of the recording machine was mapped, whatever its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Inode {
    /// The major and minor number of the file system's device.
    pub(crate) device: (u32, u32),
    pub(crate) number: u64,
    /// It changes when a new file reuses the number. Some file systems keep none, and recorders
    /// do not know it for processes that were already running.
    pub(crate) generation: Option<u64>,
}

impl Inode {
    fn may_be(self, other: Self) -> bool {
        (self.device, self.number) == (other.device, other.number)
            && self.generation.zip(other.generation).is_none_or(|(own, other)| own == other)
    }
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
    /// The code that a process has written to its jitdump.
    JitDump {
        pid: u32,
    },
    /// Memory of one process, whose code a perf map may name.
    Anonymous {
        pid: u32,
    },
    Kernel,
    /// A virtual machine, whose addresses mean nothing in the maps of its host.
    Guest,
    Unknown,
}

impl MappedFile {
    fn new(path: &[u8], contents: Contents) -> Self {
        Self {
            path: decode(path).into_owned(),
            path_bytes: path.to_vec(),
            is_superseded: false,
            contents,
            build_id: None,
            build_id_from_map: false,
            inode: None,
            symbols: Vec::new(),
            is_stored_perf_map: false,
            bias: 0,
            extents: Vec::new(),
        }
    }

    /// For anonymous memory that `pid` only inherited, its own copy: it has its own perf map.
    pub(super) fn inherited_by(&self, pid: u32) -> Option<Self> {
        matches!(self.contents, Contents::Anonymous { pid: owner } if owner != pid)
            .then(|| Self::new(&self.path_bytes, Contents::Anonymous { pid }))
    }

    /// The address of `offset`, as far as the recording alone can tell.
    pub(crate) fn address(&self, offset: FileOffset) -> Address {
        Address(offset.0.wrapping_add(self.bias))
    }

    /// Whether code can have run at `offset`. A number that only looks like an address fails this.
    pub(crate) fn may_run(&self, offset: FileOffset) -> bool {
        /// So many maps of one file are not worth searching.
        const MOST_EXTENTS: usize = 64;
        match self.contents {
            Contents::Unknown => false,
            // simpleperf's frames of interpreted code point into archives that are mapped as data.
            Contents::Compiled if !is_bytecode(&self.path_bytes) => {
                self.extents.len() > MOST_EXTENTS
                    || self.extents.iter().any(|extent| extent.contains(&offset.0))
            }
            _ => true,
        }
    }

    pub(crate) fn is_module(&self) -> bool {
        self.contents == Contents::Kernel && self.path_bytes != KERNEL_PATH
    }

    /// The stored symbol that holds `address`.
    pub(crate) fn stored_symbol(&self, address: Address) -> Option<&Symbol> {
        // Every oat file has these, and they span all of its methods.
        let is_marker = |name: &str| matches!(name, "oatdata" | "oatexec" | "oatlastword");
        covering(&self.symbols, address, |symbol| (symbol.start, symbol.size))
            .filter(|symbol| !is_marker(&symbol.name))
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
    pub(super) path: Vec<u8>,
    pub(super) build_id: Option<Vec<u8>>,
    pub(super) inode: Option<Inode>,
    pub(super) in_kernel: bool,
    pub(super) executable: bool,
    /// simpleperf marks its one map per JIT-compiled method.
    pub(super) jit: bool,
}

/// Where samples go that no map covers.
pub(super) const UNKNOWN_FILE: u32 = 0;
pub(super) const KERNEL_FILE: u32 = 1;
pub(super) const GUEST_FILE: u32 = 2;
pub(super) const KERNEL_PATH: &[u8] = b"[kernel.kallsyms]";

/// What tells two mapped files apart, besides their inodes.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    path: Vec<u8>,
    contents: Contents,
    build_id: Option<Vec<u8>>,
    /// Linux perf does not say which of an APK's libraries it mapped, so the offset stands for it.
    /// For a kernel module this is its address, which differs each time that it is loaded.
    position: u64,
}

pub(super) struct Files {
    list: Vec<MappedFile>,
    /// The first file that was mapped under each key.
    first: FxHashMap<Key, u32>,
    /// The files that took the path of a first file later on, by that file and their own inode.
    successors: FxHashMap<(u32, Inode), u32>,
}

impl Files {
    pub(super) fn new() -> Self {
        let mut files =
            Self { list: Vec::new(), first: Default::default(), successors: Default::default() };
        for (path, contents) in [
            (&b"[unknown]"[..], Contents::Unknown),
            (KERNEL_PATH, Contents::Kernel),
            (b"[guest]", Contents::Guest),
        ] {
            let key = Key { path: path.to_vec(), contents, build_id: None, position: 0 };
            files.find_or_add(key, None);
        }
        files
    }

    /// The location at the start of `map`.
    pub(super) fn add(&mut self, map: Map, features: &Features) -> Location {
        let (path, contents, offset) = classify(&map, features);
        let is_module = contents == Contents::Kernel && path != KERNEL_PATH;
        let is_compiled = contents == Contents::Compiled;
        let mut key = Key { path: path.to_vec(), contents, build_id: None, position: 0 };
        let mut inode = None;
        if is_compiled {
            key.build_id = map.build_id.filter(|id| is_build_id(id));
            key.position = if is_archive(&key.path) { offset } else { 0 };
            inode = map.inode;
        }
        if is_module {
            key.position = map.range.start;
        }
        let index = self.find_or_add(key, inode);
        let file = &mut self.list[index as usize];
        if is_module {
            file.bias = map.range.start;
        }
        let extent = offset..offset.saturating_add(map.range.end - map.range.start);
        if map.executable && is_compiled && file.extents.last() != Some(&extent) {
            file.extents.push(extent);
        }
        Location { file: index, offset: FileOffset(offset) }
    }

    /// Recorders leave out all or part of the inode for processes that were already running, so
    /// only inodes that are known to differ make two files of one path.
    fn find_or_add(&mut self, key: Key, inode: Option<Inode>) -> u32 {
        let list = &mut self.list;
        let mut add = |file: MappedFile| {
            list.push(file);
            list.len() as u32 - 1
        };
        let new_file = |path: &[u8], contents, build_id: &Option<Vec<u8>>| MappedFile {
            build_id: build_id.clone(),
            build_id_from_map: build_id.is_some(),
            inode,
            ..MappedFile::new(path, contents)
        };
        let first = *(self.first.entry(key))
            .or_insert_with_key(|key| add(new_file(&key.path, key.contents, &key.build_id)));
        let Some(inode) = inode else { return first };
        let file = &mut self.list[first as usize];
        if file.inode.is_none_or(|known| known.may_be(inode)) {
            if file.inode.is_none_or(|known| known.generation.is_none()) {
                file.inode = Some(inode);
            }
            return first;
        }
        *self.successors.entry((first, inode)).or_insert_with(|| {
            let file = &self.list[first as usize];
            let successor = new_file(&file.path_bytes, file.contents, &file.build_id);
            self.list.push(successor);
            self.list.len() as u32 - 1
        })
    }

    /// Files of one path on different devices are in different containers, and do not count.
    fn mark_superseded(&mut self) {
        let mut files: Vec<_> =
            self.successors.iter().map(|(key, &index)| (index, key.0)).collect();
        files.extend(self.successors.keys().map(|&(first, _)| (first, first)));
        files.sort_unstable();
        files.dedup();
        let mut latest = FxHashMap::default();
        for (index, first) in files {
            let device = self.list[index as usize].inode.map(|inode| inode.device);
            if let Some(earlier) = latest.insert((first, device), index) {
                self.list[earlier as usize].is_superseded = true;
            }
        }
    }

    /// Adds what the features say. In pipe mode that is known only after the last record.
    pub(super) fn finish(mut self, features: &Features) -> Vec<MappedFile> {
        self.mark_superseded();
        for file in &mut self.list {
            if file.build_id.is_none() {
                let key = DsoKey::detect(&file.path_bytes, CpuMode::User);
                let listed = key.and_then(|key| features.build_ids.get(&key));
                file.build_id = listed.filter(|id| is_build_id(id)).cloned();
            }
            if let Some(stored) = features.stored_files.get(&file.path) {
                file.symbols.clone_from(&stored.symbols);
                let relocated =
                    matches!(file.contents, Contents::Compiled | Contents::CompiledFromCode);
                if relocated || stored.kind == DSO_KERNEL_MODULE {
                    file.bias = stored.code_address.wrapping_sub(stored.code_offset.unwrap_or(0));
                }
            }
        }
        for (path, stored) in &features.stored_files {
            if let Some(pid) = perf_map_pid(path).filter(|_| stored.kind == DSO_SYMBOL_MAP_FILE) {
                let file = MappedFile::new(path.as_bytes(), Contents::Anonymous { pid });
                let symbols = stored.symbols.clone();
                self.list.push(MappedFile { symbols, is_stored_perf_map: true, ..file });
            }
        }
        self.list
    }
}

/// What the kernel appends to the path of a file that no longer has it.
const DELETED: &[u8] = b" (deleted)";

/// The path of the file behind `map`, what it holds, and the offset in it at which the map starts.
fn classify<'a>(map: &'a Map, features: &Features) -> (&'a [u8], Contents, u64) {
    let stored = features.stored_files.get(&*decode(&map.path));
    let path = map.path.strip_suffix(DELETED).unwrap_or(&map.path);
    match stored.map(|file| file.kind) {
        _ if path.starts_with(KERNEL_PATH) => (KERNEL_PATH, Contents::Kernel, map.range.start),
        _ if map.in_kernel => (&map.path, Contents::Kernel, 0),
        kind if map.jit || kind == Some(DSO_SYMBOL_MAP_FILE) => {
            (&map.path, Contents::Jit, map.range.start)
        }
        Some(DSO_DEX_FILE) => (&map.path, Contents::Dex, map.offset),
        _ if is_jit_dump(file_name(&decode(path))) => (path, Contents::JitDump { pid: map.pid }, 0),
        _ if is_anonymous(&decode(path)) => {
            (path, Contents::Anonymous { pid: map.pid }, map.range.start)
        }
        Some(_) if stored.is_some_and(StoredFile::counts_from_code) => {
            (&map.path, Contents::CompiledFromCode, 0)
        }
        Some(_) => (&map.path, Contents::Compiled, map.offset),
        None => (path, Contents::Compiled, map.offset),
    }
}

/// Recorders write zeros for a file that has none.
fn is_build_id(id: &[u8]) -> bool {
    id.iter().any(|&byte| byte != 0)
}

/// Android maps libraries straight from an APK, and code that was compiled in the cloud from an SDM.
fn is_archive(path: &[u8]) -> bool {
    [&b".apk"[..], b".sdm", b".jar", b".zip"].iter().any(|end| path.ends_with(end))
}

fn is_bytecode(path: &[u8]) -> bool {
    is_archive(path) || path.ends_with(b".dex") || path.ends_with(b".vdex")
}

fn is_anonymous(path: &str) -> bool {
    ["//anon", "[anon", "[heap]", "/memfd:", "/dev/ashmem", "/dev/zero", "/anon_hugepage"]
        .iter()
        .any(|start| path.starts_with(start))
        || path.is_empty()
        || file_name(path).starts_with("libhugetlbfs.tmp.")
        || perf_map_pid(file_name(path)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_path_is_two_files_only_if_the_inodes_are_known_to_differ() {
        let mut files = Files::new();
        let mut file_of = |inode: Option<(u64, Option<u64>)>| {
            let map = Map {
                pid: 1,
                range: 0..0x1000,
                offset: 0,
                path: b"/bin/caf\xe9".to_vec(),
                build_id: None,
                inode: inode.map(|(number, generation)| Inode {
                    device: (8, 1),
                    number,
                    generation,
                }),
                in_kernel: false,
                executable: true,
                jit: false,
            };
            files.add(map, &Features::default()).file
        };
        let known_better_each_time = [None, Some((7, None)), Some((7, Some(1))), Some((7, None))];
        assert_eq!(known_better_each_time.map(&mut file_of), [3; 4]);
        let rebuilt = [Some((7, Some(2))), Some((8, Some(1))), Some((7, Some(2)))];
        assert_eq!(rebuilt.map(file_of), [4, 5, 4]);
        assert_eq!(files.list[4].path_bytes, b"/bin/caf\xe9");
    }
}
