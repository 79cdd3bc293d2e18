//! Source text. Debug info may come from anyone, so only files under one folder are ever read.

use std::fs;
use std::path::{Path, PathBuf};

use super::locate::below;

const LARGEST: u64 = 16 << 20;

pub(crate) struct SourceFile {
    pub(crate) path: PathBuf,
    pub(crate) lines: Vec<String>,
}

/// The file that debug info calls `named`, unless it has changed since `binary` was built.
pub(crate) fn read(folder: &Path, named: &str, binary: &Path) -> Option<SourceFile> {
    let folder = folder.canonicalize().ok()?;
    let path =
        find(&folder, named)?.canonicalize().ok().filter(|path| path.starts_with(&folder))?;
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
fn find(folder: &Path, named: &str) -> Option<PathBuf> {
    // A library's `src/lib.rs` or `string.h` is not this project's file of that name.
    const LIBRARIES: [&str; 6] =
        ["/rustc/", "/rust/deps/", "/.cargo/", "/usr/", "/sysroot/", "sysdeps/"];
    let exact = folder.join(named);
    if exact.exists() || LIBRARIES.iter().any(|part| named.contains(part)) {
        return Some(exact);
    }
    named
        .match_indices('/')
        .filter_map(|(at, _)| below(folder, &named[at..]))
        .find(|path| path.is_file())
}
