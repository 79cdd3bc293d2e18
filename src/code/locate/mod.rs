//! Finds the files that a recording may mean. Whether one is the file that ran is decided elsewhere.
//!
//! A recording may come from anyone. A path in it only ever leads to a regular file that proves
//! to be an ELF file, an APK, a vdex, a jitdump or a perf map, and `..` never leaves the folder
//! that is searched.

mod open;
mod tree;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use object::Object;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Elf;
use super::jitdump::JitDump;
use super::kallsyms::Kallsyms;
use crate::files::path_from_bytes;
pub(super) use open::open_elf;
pub(crate) use open::{Wanted, same_build};
use tree::Tree;
pub(super) use tree::below;

const DEEPEST: usize = 16;
const SYSTEM_DEBUG: &str = "/usr/lib/debug";

pub(crate) struct Locator {
    /// Files and folders to search through: `--symfs`, then `binary_cache`.
    trees: Vec<Tree>,
    /// The folders of the recordings and the dump. What lies deeper in them is never listed.
    beside: Vec<Tree>,
    build_id_cache: Option<PathBuf>,
    /// The kernel's symbols, if the user gave them.
    pub(crate) kallsyms: Option<Arc<Kallsyms>>,
    /// Where debuginfod's clients keep what they have downloaded.
    debuginfod_caches: Vec<PathBuf>,
    /// Each is needed twice: for its loads while a recording is read, and later for its code.
    jit_dumps: Mutex<FxHashMap<PathBuf, Option<Arc<JitDump>>>>,
}

pub(crate) struct Candidate {
    /// `Err` is the path of a damaged one.
    pub(crate) file: Result<Elf, PathBuf>,
    pub(crate) rank: Rank,
}

/// How likely a file is by where it lies. The least is the likeliest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    origin: Origin,
    /// How many parts of its path, from the end, equal those of the recorded one.
    pub(crate) shared_tail: Reverse<usize>,
    /// Which `--symfs` or folder it is in.
    tree: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Given,
    BesideInputs,
    ThisMachine,
}

impl Locator {
    pub(crate) fn new<'a>(symfs: &[PathBuf], inputs: impl Iterator<Item = &'a PathBuf>) -> Self {
        let folder = |input: &PathBuf| input.parent().map(Path::to_owned);
        let mut beside: Vec<_> = inputs.filter_map(folder).collect();
        beside.dedup();
        let caches = std::iter::once(Path::new("")).chain(beside.iter().map(PathBuf::as_path));
        let mut roots = symfs.to_vec();
        roots.extend(
            caches.map(|folder| folder.join("binary_cache")).filter(|cache| cache.is_dir()),
        );
        roots.dedup();
        let configured = std::env::var_os("PERF_BUILDID_DIR").map(PathBuf::from);
        Self {
            trees: roots.into_iter().map(|root| Tree::new(root, DEEPEST)).collect(),
            beside: beside.into_iter().map(|root| Tree::new(root, 1)).collect(),
            debuginfod_caches: debuginfod_caches(),
            jit_dumps: Mutex::default(),
            build_id_cache: configured.or_else(|| Some(std::env::home_dir()?.join(".debug"))),
            kallsyms: None,
        }
    }

    /// Every ELF file that could be `wanted`, with or without its code. Folders are listed only as
    /// far as the caller reads on.
    pub(crate) fn candidates<'a>(&'a self, wanted: &'a Wanted) -> impl Iterator<Item = Candidate> {
        // A library of an APK may also have been taken out of it.
        let names = move || std::iter::once(wanted.path.as_path()).chain(wanted.entry.as_deref());
        let library = names().last().filter(|name| name.extension() == Some("so".as_ref()));
        let library = library.and_then(Path::file_name);
        let given = self.trees.iter().enumerate().flat_map(move |(number, tree)| {
            let paths = (names().flat_map(|name| tree.named(name)))
                .chain(tree.with_build_id(wanted.build_id))
                .chain(tree.apks_with(library));
            paths.map(move |path| (Origin::Given, number, path))
        });
        let of_an_app = if wanted.path.starts_with("/data") { library } else { None };
        let beside = self.beside.iter().enumerate().flat_map(move |(number, tree)| {
            let paths =
                names().flat_map(|it| tree.at_tails_of(it)).chain(tree.apks_with(of_an_app));
            paths.map(move |path| (Origin::BesideInputs, number, path))
        });
        let on_this_machine = (self.cached(wanted.build_id, &["elf", "vdso", ""]).into_iter())
            .chain(wanted.path.is_absolute().then(|| wanted.path.clone()))
            .chain(self.downloaded(wanted.build_id, "executable"))
            .chain(self.cached(wanted.build_id, &["debug"]))
            .chain(wanted.build_id.and_then(system_debug_file))
            .chain(self.downloaded(wanted.build_id, "debuginfo"))
            .map(|path| (Origin::ThisMachine, 0, path));
        let mut seen = FxHashSet::default();
        let paths = given.chain(beside).chain(on_this_machine);
        paths.flat_map(move |(origin, tree, path)| {
            let absolute = std::path::absolute(&path).unwrap_or_default();
            let shared = names().map(|name| shared_tail(name, &absolute)).max().unwrap_or(0);
            let rank = Rank { origin, shared_tail: Reverse(shared), tree };
            let files = if seen.insert(absolute) { wanted.open(path) } else { Vec::new() };
            files.into_iter().map(move |file| Candidate { file, rank })
        })
    }

    /// The file that holds what was stripped from `elf`.
    pub(crate) fn debug_file(&self, elf: &Elf, recorded: &Path) -> Option<Elf> {
        let object = elf.object().filter(|file| !elf.is_oat() && !file.has_debug_symbols())?;
        let id = elf.build_id.as_deref();
        let link = object.gnu_debuglink().ok().flatten();
        let link_path = link.map(|(name, _)| path_from_bytes(name));
        let link_name = link_path.as_deref().and_then(Path::file_name).map(Path::new);
        let folders = [elf.path.parent(), recorded.parent().filter(|folder| folder.is_absolute())];
        let linked = folders.into_iter().flatten().flat_map(|folder| {
            let system = below(Path::new(SYSTEM_DEBUG), folder);
            [Some(folder.to_owned()), Some(folder.join(".debug")), system]
        });
        let linked = linked.filter_map(|folder| below(&folder?, link_name?));
        let system = id.and_then(system_debug_file);
        let in_trees = self.trees.iter().flat_map(|tree| {
            link_name.into_iter().flat_map(|name| tree.named(name)).chain(tree.with_build_id(id))
        });
        let belongs = |debug: &Elf| match id.zip(debug.build_id.as_deref()) {
            Some((id, other)) => id == other,
            None => link.is_some_and(|(_, checksum)| {
                let mut crc = flate2::Crc::new();
                crc.update(debug.data());
                crc.sum() == checksum
            }),
        };
        let adds = |debug: &Elf| {
            let has = |file: &object::File, name| file.section_by_name(name).is_some();
            debug.object().is_some_and(|file| {
                has(&file, ".debug_info") || has(&file, ".symtab") && !has(&object, ".symtab")
            })
        };
        let paths = linked.chain(self.cached(id, &["debug"])).chain(system);
        let paths = paths.chain(self.downloaded(id, "debuginfo")).chain(in_trees);
        paths.filter_map(|path| open_elf(&path)).find(|debug| adds(debug) && belongs(debug))
    }

    /// Where the file that ran lay, and where it would lie in each folder that is searched. Its
    /// split DWARF may be there, even if the file itself came from perf's cache.
    pub(crate) fn homes(&self, recorded: &Path) -> Vec<PathBuf> {
        let in_tree = |tree: &Tree| Some(tree.root.join(recorded.file_name()?));
        let searched = self.trees.iter().chain(&self.beside).filter_map(in_tree);
        searched.chain(recorded.is_absolute().then(|| recorded.to_owned())).collect()
    }

    /// Where the perf map of a process could be.
    pub(crate) fn perf_maps(&self, pid: u32) -> Vec<PathBuf> {
        let mut paths = self.files_named(format!("/tmp/perf-{pid}.map").as_ref());
        paths.push(format!("/data/misc/trace/perf-{pid}.map").into());
        paths
    }

    /// The files that could be the jitdump of a process. While a container runs, its files can be
    /// seen from outside.
    pub(crate) fn jit_dumps(&self, recorded: &Path, pid: u32) -> Vec<PathBuf> {
        let mut paths = self.files_named(recorded);
        paths.extend(below(format!("/proc/{pid}/root").as_ref(), recorded));
        paths.retain(|path| path.is_file());
        paths
    }

    /// `is_by_art` counts only the first time that `path` is opened.
    pub(crate) fn open_jit_dump(&self, path: &Path, is_by_art: bool) -> Option<Arc<JitDump>> {
        let mut opened = self.jit_dumps.lock().unwrap_or_else(PoisonError::into_inner);
        let open = || JitDump::open(path, is_by_art).map(Arc::new);
        opened.entry(path.to_owned()).or_insert_with(open).clone()
    }

    /// Where a file that has no build id could be, the likeliest place first.
    pub(super) fn files_named(&self, recorded: &Path) -> Vec<PathBuf> {
        let given = self.trees.iter().flat_map(|tree| tree.named(recorded));
        let beside = self.beside.iter().flat_map(|tree| tree.at_tails_of(recorded));
        given.chain(beside).chain(recorded.is_absolute().then(|| recorded.to_owned())).collect()
    }

    /// Where perf has kept the symbols of the kernel with this build id.
    pub(crate) fn cached_kallsyms(&self, id: Option<&[u8]>) -> Option<PathBuf> {
        self.cached(id, &["kallsyms", ""]).into_iter().find(|path| path.is_file())
    }

    /// Every file that the user gave, or that lies beside the inputs.
    pub(crate) fn files_at_hand(&self) -> impl Iterator<Item = &PathBuf> {
        self.trees.iter().chain(&self.beside).flat_map(Tree::files)
    }

    /// The files with this name that debuginfod's clients have fetched for a build id. An empty one
    /// only says that no server had it.
    fn downloaded(&self, id: Option<&[u8]>, name: &str) -> impl Iterator<Item = PathBuf> {
        let entries = forms_of(id).flat_map(move |id| {
            self.debuginfod_caches.iter().map(move |cache| cache.join(hex(id)).join(name))
        });
        entries.filter(|path| path.metadata().is_ok_and(|file| file.len() > 0))
    }

    /// The files with these names in perf's cache for a build id. An empty name is the entry
    /// itself, which older versions make a file.
    fn cached(&self, id: Option<&[u8]>, names: &[&str]) -> Vec<PathBuf> {
        let entries = forms_of(id).filter_map(|id| by_build_id(self.build_id_cache.as_ref()?, id));
        entries
            .flat_map(|entry| {
                names
                    .iter()
                    .map(move |name| if name.is_empty() { entry.clone() } else { entry.join(name) })
            })
            .collect()
    }
}

/// perf pads short ids in some versions and not in others.
fn forms_of(id: Option<&[u8]>) -> impl Iterator<Item = &[u8]> {
    let forms = id.into_iter().flat_map(|id| {
        [id.len(), 16, 8].map(|length| id.get(..length).filter(|short| same_build(short, id)))
    });
    forms.flatten()
}

fn debuginfod_caches() -> Vec<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let caches = [variable("XDG_CACHE_HOME"), std::env::home_dir().map(|home| home.join(".cache"))];
    let caches = caches.into_iter().flatten().map(|cache| cache.join("debuginfod_client"));
    variable("DEBUGINFOD_CACHE_PATH").into_iter().chain(caches).collect()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn shared_tail(a: &Path, b: &Path) -> usize {
    a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count()
}

/// Where a distribution's debug package puts the file with this build id.
pub(super) fn system_debug_file(id: &[u8]) -> Option<PathBuf> {
    Some(by_build_id(Path::new(SYSTEM_DEBUG), id)?.with_extension("debug"))
}

fn by_build_id(root: &Path, id: &[u8]) -> Option<PathBuf> {
    let (first, rest) = id.split_first()?;
    Some(root.join(".build-id").join(format!("{first:02x}")).join(hex(rest)))
}
