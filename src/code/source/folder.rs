//! Where in a folder a source file may lie.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};
use walkdir::WalkDir;

use crate::code::locate::below;

/// Bounds on the search for Java and Kotlin files, since the folder may be a whole disk.
const DEEPEST: usize = 32;
const MOST_FILES: usize = 200_000;

pub(super) struct Folder {
    /// Without links.
    pub(super) root: PathBuf,
    /// Whether it is not the working directory, so that the user must have chosen it.
    pub(super) is_chosen: bool,
    /// By their own names, and by those of their folders.
    java_files: OnceLock<FxHashMap<String, Vec<PathBuf>>>,
}

/// A file that has the wanted name.
pub(super) struct Candidate {
    /// Without links, and inside the folder.
    pub(super) path: PathBuf,
    /// How many parts of the wanted path it has, or [`AS_COMPILED`].
    pub(super) closeness: usize,
}

/// The closeness of a file at the very path from which it was compiled.
pub(super) const AS_COMPILED: usize = usize::MAX;

/// The closeness of a Java or Kotlin file with another name, in the folder of the wanted package.
pub(super) const NEIGHBOUR: usize = 0;

/// Such a file is named `package/path/File.kt`, wherever it lay.
pub(super) fn is_java(file: &str) -> bool {
    file.ends_with(".java") || file.ends_with(".kt")
}

impl Folder {
    pub(super) fn open(path: &Path) -> Option<Self> {
        let root = path.canonicalize().ok()?;
        let is_chosen = Path::new(".").canonicalize().is_ok_and(|working| working != root);
        Some(Self { root, is_chosen, java_files: OnceLock::new() })
    }

    /// The files that could be `file`, the closest first.
    pub(super) fn candidates(&self, file: &str) -> Vec<Candidate> {
        let paths = if is_java(file) { self.by_name(file) } else { self.by_tail(file) };
        let inside = |(path, closeness): (PathBuf, usize)| {
            let path = path.canonicalize().ok()?;
            (path.starts_with(&self.root) && path.is_file())
                .then_some(Candidate { path, closeness })
        };
        let mut seen = FxHashSet::default();
        paths
            .into_iter()
            .filter_map(inside)
            .filter(|found| seen.insert(found.path.clone()))
            .collect()
    }

    /// A program that was built elsewhere has its files here under some tail of their paths.
    fn by_tail(&self, file: &str) -> Vec<(PathBuf, usize)> {
        const LONGEST_TAIL: usize = 64;
        let starts = file.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]).take(LONGEST_TAIL);
        let mut paths: Vec<_> = (starts.zip(1..))
            .filter_map(|(start, parts)| Some((below(&self.root, &file[start..])?, parts)))
            .collect();
        if Path::new(file).is_absolute() {
            paths.push((file.into(), AS_COMPILED));
        }
        paths.reverse();
        paths
    }

    /// Folders need not follow packages, so the file's own `package` line has to decide.
    ///
    /// A mapping may lack the file of a class that R8 merged. It is then named after the class, but
    /// Kotlin lets a class lie in any file, so the others of its package are candidates too.
    fn by_name(&self, file: &str) -> Vec<(PathBuf, usize)> {
        const MOST_NEIGHBOURS: usize = 256;
        let files = self.java_files.get_or_init(|| self.list_java_files());
        let listed =
            |name: Option<&str>| name.and_then(|it| files.get(it)).into_iter().flatten().cloned();
        let mut parts = file.rsplit('/');
        let named = listed(parts.next()).chain(below(&self.root, file));
        let neighbours = listed(parts.next()).take(MOST_NEIGHBOURS);
        named.map(|path| (path, 1)).chain(neighbours.map(|path| (path, NEIGHBOUR))).collect()
    }

    fn list_java_files(&self) -> FxHashMap<String, Vec<PathBuf>> {
        let is_searched = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().as_encoded_bytes();
            entry.depth() == 0 || !(name.starts_with(b".") || name == b"node_modules")
        };
        let entries = WalkDir::new(&self.root).max_depth(DEEPEST).sort_by_file_name().into_iter();
        let mut files: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for entry in entries.filter_entry(is_searched).take(MOST_FILES).flatten() {
            if entry.file_name().to_str().is_some_and(is_java) {
                for name in entry.path().iter().rev().take(2) {
                    let name = name.to_string_lossy().into_owned();
                    files.entry(name).or_default().push(entry.path().to_owned());
                }
            }
        }
        files
    }
}
