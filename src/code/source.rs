//! Source text. Debug info may come from anyone, so only files under one folder are ever read.

use std::fs;
use std::path::{Path, PathBuf};

use super::locate::below;
use crate::graph::names::is_library_source;

const LARGEST: u64 = 16 << 20;

pub(crate) struct SourceFile {
    pub(crate) path: PathBuf,
    pub(crate) lines: Vec<String>,
}

/// The file that debug info calls `named`, unless it has changed since `binary` was built.
pub(crate) fn read(folder: &Path, named: &str, binary: &Path) -> Option<SourceFile> {
    let folder = folder.canonicalize().ok()?;
    // Any folder can hold a `util.c`. It is the program's if the user named the folder, or if the
    // program lies in it.
    let is_programs = binary.canonicalize().is_ok_and(|binary| binary.starts_with(&folder))
        || Path::new(".").canonicalize().is_ok_and(|working| working != folder);
    let path = find(&folder, named, is_programs)?
        .canonicalize()
        .ok()
        .filter(|path| path.starts_with(&folder))?;
    let (source, built) = (fs::metadata(&path).ok()?, fs::metadata(binary).ok()?.modified().ok()?);
    if !source.is_file() || source.len() > LARGEST || source.modified().ok()? > built {
        return None;
    }
    let text = fs::read(&path).ok()?;
    let lines = String::from_utf8_lossy(&text)
        .trim_start_matches('\u{feff}')
        .lines()
        .map(str::to_owned)
        .collect();
    Some(SourceFile { path, lines })
}

/// A program that was built elsewhere has its files here under the longest tail of their paths.
fn find(folder: &Path, named: &str, by_tail: bool) -> Option<PathBuf> {
    let exact = folder.join(named);
    // A library's `src/lib.rs` or `string.h` is not this project's file of that name.
    if exact.exists() || !by_tail || is_library_source(named) {
        return Some(exact);
    }
    named
        .match_indices('/')
        .filter_map(|(at, _)| below(folder, &named[at..]))
        .find(|path| path.is_file())
}
