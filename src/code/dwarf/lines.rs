//! A unit's line table, and the source files that it names.

use std::sync::{Arc, OnceLock};

use super::files::Reader;
use super::ranges::RangeMap;
use crate::code::library::is_library;

type UnitRef<'u, 'a> = gimli::UnitRef<'u, Reader<'a>>;

/// The position of the code from `address` up to the next row.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub(super) address: u64,
    pub(super) file: u32,
    /// 0 where the compiler cannot say.
    pub(super) line: u32,
    pub(super) column: u32,
}

pub(super) struct LineTable(RangeMap<Vec<Row>>);

impl LineTable {
    pub(super) fn parse(unit: UnitRef) -> Self {
        let (mut sequences, mut rows) = (Vec::new(), Vec::<Row>::new());
        let mut program = unit.line_program.clone().map(|program| program.rows());
        while let Some(Ok(Some((_, row)))) = program.as_mut().map(|rows| rows.next_row()) {
            let address = row.address();
            // Of several rows at one address, all but the last describe no code.
            rows.pop_if(|last| last.address == address);
            if !row.end_sequence() {
                let line = row.line().map_or(0, |line| u32::try_from(line.get()).unwrap_or(0));
                let column = match row.column() {
                    gimli::ColumnType::LeftEdge => 0,
                    gimli::ColumnType::Column(column) => column.get() as u32,
                };
                rows.push(Row { address, file: row.file_index() as u32, line, column });
            } else if let Some(first) = rows.first() {
                sequences.push((first.address..address, std::mem::take(&mut rows)));
            }
        }
        Self(RangeMap::new(sequences))
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = &Row> {
        self.0.values().flatten()
    }

    /// The rows of the stretch of code that holds `address`, and which of them covers it.
    pub(super) fn around(&self, address: u64) -> Option<(&[Row], usize)> {
        let rows = self.0.at(address).next()?;
        Some((rows, rows.partition_point(|row| row.address <= address).checked_sub(1)?))
    }
}

pub(super) struct SourceFile {
    pub(super) path: Arc<str>,
    pub(super) in_library: bool,
    pub(super) checksum: Option<[u8; 16]>,
}

/// A unit names hundreds of headers of which few hold code, so each path is put together on demand.
pub(super) struct FileTable(Vec<OnceLock<Option<SourceFile>>>);

impl FileTable {
    pub(super) fn new(unit: UnitRef) -> Self {
        let count = unit.line_program.as_ref().map_or(0, |lines| lines.header().file_names().len());
        // Before DWARF 5, files count from 1.
        Self((0..=count).map(|_| OnceLock::new()).collect())
    }

    pub(super) fn get(&self, unit: UnitRef, index: u32) -> Option<&SourceFile> {
        let read = || {
            let header = unit.line_program.as_ref()?.header();
            let entry = header.file(index.into())?;
            let text = |value| unit.attr_string(value).ok().map(|text| text.to_string_lossy());
            // Directory 0 is the compilation directory itself.
            let directory = match entry.directory_index() {
                0 if unit.comp_dir.is_some() => None,
                _ => entry.directory(header).and_then(text),
            };
            let base = compilation_dir(unit);
            let path = joined(&[&base, &directory.unwrap_or_default(), &text(entry.path_name())?]);
            let checksum = Some(*entry.md5()).filter(|md5| *md5 != [0; 16]);
            Some(SourceFile { in_library: is_library(&path, &base), path: path.into(), checksum })
        };
        self.0.get(index as usize)?.get_or_init(read).as_ref()
    }
}

/// Where the compiler ran. Empty if the unit does not say.
pub(super) fn compilation_dir(unit: UnitRef) -> String {
    joined(&[&unit.comp_dir.map(|dir| dir.to_string_lossy()).unwrap_or_default()])
}

/// Joins paths of which each may be relative to those before it. The result has `/` between its
/// parts and no `.` or inner `..`, so that one file has one name however it was included.
fn joined(paths: &[&str]) -> String {
    let has_drive = |path: &str| matches!(path.get(1..3), Some(":/" | ":\\"));
    let is_absolute = |path: &str| path.starts_with(['/', '\\']) || has_drive(path);
    let paths = &paths[paths.iter().rposition(|path| is_absolute(path)).unwrap_or(0)..];
    let mut parts = Vec::new();
    for part in paths.iter().flat_map(|path| path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let root = if paths[0].starts_with(['/', '\\']) { "/" } else { "" };
    root.to_owned() + &parts.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_file_has_one_path() {
        assert_eq!(joined(&["/p/build", "../src", "./a.c"]), "/p/src/a.c");
        assert_eq!(joined(&["/p", "/usr/bin/../include", "a.h"]), "/usr/include/a.h");
        assert_eq!(joined(&["./elf", "../../sysdeps", "a.c"]), "../sysdeps/a.c");
        assert_eq!(joined(&["/p", "C:\\ndk\\include", "a.h"]), "C:/ndk/include/a.h");
    }
}
