//! Gathers what all units say of one source file.

use rustc_hash::FxHashMap;

use super::declarations;
use super::units::Units;
use crate::code::source_evidence::SourceEvidence;
use crate::text::file_name;

/// A header can be in every unit of a program, and each tells much the same of it.
const MOST_UNITS_FOR_LINES: usize = 256;
const MOST_UNITS_FOR_FUNCTIONS: usize = 4;
const MOST_NAMESAKES: usize = 1024;

/// For the last part of each path, the units that name such a file, and its number in each.
pub(super) struct FileIndex<'a>(FxHashMap<&'a [u8], Vec<(u32, u32)>>);

impl<'a> FileIndex<'a> {
    pub(super) fn new(units: &Units<'a>) -> Self {
        let mut index: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (number, unit) in units.all() {
            let raw = unit.raw();
            let Some(header) = raw.line_program.as_ref().map(|lines| lines.header()) else {
                continue;
            };
            let first = u32::from(header.version() < 5);
            for (entry, file) in header.file_names().iter().zip(first..) {
                let Ok(path) = raw.attr_string(entry.path_name()) else { continue };
                let name = path.slice().rsplit(|byte| b"/\\".contains(byte)).next();
                index.entry(name.unwrap_or_default()).or_default().push((number as u32, file));
            }
        }
        Self(index)
    }

    pub(super) fn evidence(&self, units: &Units<'a>, path: &str) -> SourceEvidence {
        let mut evidence = SourceEvidence::default();
        let mut uses = Vec::new();
        for &(number, file) in self.0.get(file_name(path).as_bytes()).into_iter().flatten() {
            let Some(unit) = units.get(number as usize) else { continue };
            let Some(source) = unit.file(file) else { continue };
            if *source.path == *path {
                evidence.in_library = source.in_library;
                evidence.checksums.extend(source.checksum);
                uses.push((number as usize, unit, file));
            } else if evidence.namesakes.len() < MOST_NAMESAKES
                && !evidence.namesakes.iter().any(|known| **known == *source.path)
            {
                evidence.namesakes.push(source.path.to_string());
            }
        }
        if evidence.checksums.is_empty() {
            let mut with_code = 0;
            for (number, unit, file) in uses.into_iter().take(MOST_UNITS_FOR_LINES) {
                let before = evidence.positions.len();
                let rows = unit.lines().rows().filter(|row| row.file == file && row.line > 0);
                evidence.positions.extend(rows.map(|row| (row.line, row.column)));
                if evidence.positions.len() > before && with_code < MOST_UNITS_FOR_FUNCTIONS {
                    with_code += 1;
                    let full = units.compilation(number).map_or(unit, |halves| halves.full);
                    evidence.functions.extend(declarations::in_file(full.declarations(), file));
                }
            }
        }
        sort_and_dedup(&mut evidence.checksums);
        sort_and_dedup(&mut evidence.positions);
        sort_and_dedup(&mut evidence.functions);
        evidence
    }
}

fn sort_and_dedup<T: Ord>(items: &mut Vec<T>) {
    items.sort_unstable();
    items.dedup();
}
