//! A file or folder to search through. It is listed once, and only if a search needs that.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use walkdir::WalkDir;

use super::open::{open_elf, same_build};
use crate::code::apk;
use crate::files::{map_regular_file, path_from_bytes};

/// The folder may be a whole disk.
const MOST_FILES: usize = 200_000;

pub(super) struct Tree {
    pub(super) root: PathBuf,
    depth: usize,
    files: OnceLock<Vec<PathBuf>>,
    build_ids: OnceLock<Vec<(Vec<u8>, PathBuf)>>,
    /// The name of each compiled file in an APK, and that APK.
    in_apks: OnceLock<Vec<(PathBuf, PathBuf)>>,
}

impl Tree {
    pub(super) fn new(root: PathBuf, depth: usize) -> Self {
        let (files, build_ids, in_apks) = Default::default();
        Self { root, depth, files, build_ids, in_apks }
    }

    pub(super) fn files(&self) -> &[PathBuf] {
        self.files.get_or_init(|| {
            let root = if self.root.as_os_str().is_empty() { Path::new(".") } else { &self.root };
            let entries = WalkDir::new(root).max_depth(self.depth).sort_by_file_name().into_iter();
            let files = entries.take(MOST_FILES).flatten().filter(|it| !it.file_type().is_dir());
            files.map(|entry| entry.into_path()).collect()
        })
    }

    /// Where the recorded path and each shorter tail of it lead from the root. This lists nothing.
    pub(super) fn at_tails_of<'a>(&'a self, recorded: &'a Path) -> impl Iterator<Item = PathBuf> {
        const DEEPEST: usize = 32;
        let parts: Vec<_> = recorded.components().collect();
        let longest = if parts.contains(&Component::ParentDir) { 1 } else { DEEPEST };
        (parts.len().saturating_sub(longest)..parts.len())
            .filter_map(move |first| below(&self.root, PathBuf::from_iter(&parts[first..])))
    }

    /// Those paths, and then every file with the recorded one's name.
    pub(super) fn named<'a>(&'a self, recorded: &'a Path) -> impl Iterator<Item = PathBuf> {
        let listed = std::iter::once_with(|| self.files()).flatten();
        let namesakes = listed.filter(|path| path.file_name() == recorded.file_name());
        self.at_tails_of(recorded).chain(namesakes.cloned())
    }

    pub(super) fn with_build_id(&self, wanted: Option<&[u8]>) -> impl Iterator<Item = PathBuf> {
        wanted.into_iter().flat_map(move |wanted| {
            let identify = |path: &PathBuf| Some((open_elf(path)?.build_id?, path.clone()));
            let known =
                self.build_ids.get_or_init(|| self.files().iter().filter_map(identify).collect());
            known.iter().filter(move |(id, _)| same_build(id, wanted)).map(|(_, path)| path.clone())
        })
    }

    /// The APKs that hold a library of this name.
    pub(super) fn apks_with(&self, name: Option<&OsStr>) -> impl Iterator<Item = PathBuf> {
        name.into_iter().flat_map(move |name| {
            let known = self.in_apks.get_or_init(|| self.list_apks());
            let holders = known.iter().filter(move |(entry, _)| entry.file_name() == Some(name));
            holders.map(|(_, apk)| apk.clone())
        })
    }

    fn list_apks(&self) -> Vec<(PathBuf, PathBuf)> {
        let mut found = Vec::new();
        for path in self.files().iter().filter(|path| path.extension() == Some("apk".as_ref())) {
            let entries = map_regular_file(path).map(|bytes| apk::compiled_entries(&bytes));
            let names = entries.into_iter().flatten().map(|entry| path_from_bytes(&entry.name));
            found.extend(names.map(|name| (name, path.clone())));
        }
        found
    }
}

/// A recorded path under `folder`, unless it would lead out of it.
pub(in crate::code) fn below(folder: &Path, recorded: impl AsRef<Path>) -> Option<PathBuf> {
    let recorded = recorded.as_ref();
    let relative = recorded.strip_prefix("/").unwrap_or(recorded);
    let stays =
        relative.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    stays.then(|| folder.join(relative))
}
