//! Finds the files that a recording names.
//!
//! A recording may come from anyone. A path in it only ever leads to a regular file that proves
//! to be an ELF file, an APK or a perf map, and `..` never leaves the folder that is searched.

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use walkdir::WalkDir;

use super::{Elf, apk};
use crate::files::map_regular_file;
use crate::text::file_name;

/// Bounds on the search of a folder, which may be a whole disk.
const DEEPEST: usize = 16;
const MOST_FILES: usize = 200_000;
const SYSTEM_DEBUG: &str = "/usr/lib/debug";

pub(crate) struct Locator {
    /// Files and folders to search through: `--symfs`, then `binary_cache`.
    trees: Vec<Tree>,
    /// The folders of the recordings and the dump.
    beside: Vec<PathBuf>,
    build_id_cache: Option<PathBuf>,
}

/// A file as a recording describes it.
pub(crate) struct Wanted<'a> {
    pub(crate) path: &'a str,
    pub(crate) build_id: Option<&'a [u8]>,
    /// An offset that was mapped as code, which picks the library if the path is an APK's.
    pub(crate) mapped_at: Option<u64>,
}

struct Tree {
    root: PathBuf,
    files: OnceLock<Vec<PathBuf>>,
    build_ids: OnceLock<Vec<(Vec<u8>, PathBuf)>>,
}

impl Tree {
    fn files(&self) -> &[PathBuf] {
        self.files.get_or_init(|| {
            let entries =
                WalkDir::new(&self.root).max_depth(DEEPEST).sort_by_file_name().into_iter();
            entries
                .take(MOST_FILES)
                .flatten()
                .filter(|e| !e.file_type().is_dir())
                .map(|e| e.into_path())
                .collect()
        })
    }

    /// The files at the recorded path, then those with its last part for a name.
    fn named<'a>(&'a self, recorded: &'a str) -> impl Iterator<Item = PathBuf> + 'a {
        let name = file_name(recorded);
        let anywhere = move || {
            self.files()
                .iter()
                .filter(move |path| path.file_name().is_some_and(|own| own == name))
                .cloned()
        };
        [recorded, name]
            .into_iter()
            .filter_map(|path| below(&self.root, path))
            .chain(lazily(anywhere))
    }

    fn with_build_id<'a>(&'a self, wanted: Option<&'a [u8]>) -> impl Iterator<Item = PathBuf> + 'a {
        wanted.into_iter().flat_map(move |wanted| {
            let identify = |path: &PathBuf| Some((open_elf(path)?.build_id?, path.clone()));
            let known =
                self.build_ids.get_or_init(|| self.files().iter().filter_map(identify).collect());
            known.iter().filter(move |(id, _)| same_build(id, wanted)).map(|(_, path)| path.clone())
        })
    }
}

fn lazily<I: Iterator>(make: impl FnOnce() -> I) -> impl Iterator<Item = I::Item> {
    std::iter::once_with(make).flatten()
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
        let tree = |root| Tree { root, files: OnceLock::new(), build_ids: OnceLock::new() };
        let configured = std::env::var_os("PERF_BUILDID_DIR").map(PathBuf::from);
        let build_id_cache = configured.or_else(|| Some(std::env::home_dir()?.join(".debug")));
        Self { trees: roots.into_iter().map(tree).collect(), beside, build_id_cache }
    }

    /// Every ELF file with code that could be `wanted`, the likeliest first. `Err` is a damaged one.
    pub(crate) fn candidates<'a>(
        &'a self,
        wanted: &'a Wanted,
    ) -> impl Iterator<Item = Result<Elf, PathBuf>> + 'a {
        let (path, entry) = wanted
            .path
            .split_once("!/")
            .map_or((wanted.path, None), |(apk, entry)| (apk, Some(entry)));
        // A library of an APK may also have been taken out of it.
        let names = move || std::iter::once(path).chain(entry.map(|_| wanted.path));
        let in_trees = self.trees.iter().flat_map(move |tree| {
            names().flat_map(|name| tree.named(name)).chain(tree.with_build_id(wanted.build_id))
        });
        let beside = names().flat_map(|name| self.beside(name));
        let cached = self.cached(wanted.build_id, &["elf", "vdso", ""]);
        let recorded = Some(PathBuf::from(path)).filter(|path| path.is_absolute());
        let mut seen = Vec::new();
        let is_new = move |path: &PathBuf| {
            !seen.contains(path) && {
                seen.push(path.clone());
                true
            }
        };
        let paths = in_trees.chain(beside).chain(cached).chain(recorded).filter(is_new);
        paths.filter_map(move |path| match open(path.clone(), entry, wanted.mapped_at) {
            Some(elf) => elf.has_code().then_some(Ok(elf)),
            None => map_regular_file(&path)?.starts_with(b"\x7fELF").then_some(Err(path)),
        })
    }

    /// The file that holds what was stripped from `elf`.
    pub(crate) fn debug_file(&self, elf: &Elf, recorded: &str) -> Option<Elf> {
        let object = elf
            .object()
            .filter(|file| !elf.is_oat() && !object::Object::has_debug_symbols(file))?;
        let id = elf.build_id.as_deref();
        let link = object::Object::gnu_debuglink(&object).ok().flatten();
        let link_name = link.and_then(|(name, _)| str::from_utf8(name).ok());
        let folders =
            [elf.path.parent(), Path::new(recorded).parent().filter(|folder| folder.is_absolute())];
        let linked = folders.into_iter().flatten().flat_map(|folder| {
            let system = folder.to_str().and_then(|folder| below(Path::new(SYSTEM_DEBUG), folder));
            [Some(folder.to_owned()), Some(folder.join(".debug")), system]
        });
        let linked = linked.filter_map(|folder| below(&folder?, file_name(link_name?)));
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
            let has =
                |file: &object::File, name| object::Object::section_by_name(file, name).is_some();
            debug.object().is_some_and(|file| {
                has(&file, ".debug_info") || has(&file, ".symtab") && !has(&object, ".symtab")
            })
        };
        let paths = linked.chain(self.cached(id, &["debug"])).chain(system).chain(in_trees);
        paths.filter_map(|path| open_elf(&path)).find(|debug| adds(debug) && belongs(debug))
    }

    /// Where the perf map of a process could be.
    pub(super) fn perf_maps(&self, pid: u32) -> Vec<PathBuf> {
        let recorded = format!("/tmp/perf-{pid}.map");
        let mut paths: Vec<_> = self
            .trees
            .iter()
            .flat_map(|tree| tree.named(&recorded))
            .chain(self.beside(&recorded))
            .collect();
        paths.extend([PathBuf::from(&recorded), format!("/data/misc/trace/perf-{pid}.map").into()]);
        paths
    }

    fn beside<'a>(&'a self, recorded: &'a str) -> impl Iterator<Item = PathBuf> + 'a {
        self.beside.iter().filter_map(|folder| below(folder, file_name(recorded)))
    }

    fn cached(&self, id: Option<&[u8]>, names: &[&str]) -> Vec<PathBuf> {
        // perf pads short ids in some versions and not in others.
        let forms = id.into_iter().flat_map(|id| {
            [id.len(), 16, 8].map(|length| id.get(..length).filter(|short| same_build(short, id)))
        });
        let entries = forms.filter_map(|id| by_build_id(self.build_id_cache.as_ref()?, id?));
        entries
            .flat_map(|entry| {
                names
                    .iter()
                    .map(move |name| if name.is_empty() { entry.clone() } else { entry.join(name) })
            })
            .collect()
    }
}

/// Whether two build ids are equal once the shorter is padded with zeros. Recorders keep 20 bytes.
pub(crate) fn same_build(a: &[u8], b: &[u8]) -> bool {
    (0..20).all(|at| a.get(at).unwrap_or(&0) == b.get(at).unwrap_or(&0))
}

/// Where a distribution's debug package puts the file with this build id.
pub(super) fn system_debug_file(id: &[u8]) -> Option<PathBuf> {
    Some(by_build_id(Path::new(SYSTEM_DEBUG), id)?.with_extension("debug"))
}

fn by_build_id(root: &Path, id: &[u8]) -> Option<PathBuf> {
    let (first, rest) = id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    Some(root.join(".build-id").join(format!("{first:02x}")).join(rest))
}

/// A recorded path under `folder`, unless it would lead out of it.
pub(super) fn below(folder: &Path, recorded: &str) -> Option<PathBuf> {
    let relative = Path::new(recorded.trim_start_matches('/'));
    let stays =
        relative.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    stays.then(|| folder.join(relative))
}

pub(super) fn open_elf(path: &Path) -> Option<Elf> {
    open(path.to_owned(), None, None)
}

/// Opens an ELF file, or the library in an APK that is named `entry` or lies at `mapped_at`.
fn open(path: PathBuf, entry: Option<&str>, mapped_at: Option<u64>) -> Option<Elf> {
    let map = Arc::new(map_regular_file(&path)?);
    let (range, shift) = match (entry, mapped_at) {
        _ if !map.starts_with(b"PK") => (0..map.len(), 0),
        (Some(entry), _) => (apk::entry(&map, |name, _| name == entry.as_bytes())?, 0),
        (None, at) => {
            let at = at?;
            let range = apk::entry(&map, |_, range| range.contains(&at))?;
            (range.clone(), range.start as u64)
        }
    };
    Elf::parse(path, map, range, shift)
}
