//! Opens a path as the compiled file that a recording describes, which may lie in an archive.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmap2::Mmap;

use crate::code::{Elf, apk};
use crate::files::{map_regular_file, path_from_bytes};
use crate::graph::Isa;

/// A file as a recording describes it.
pub(crate) struct Wanted<'a> {
    /// The file that was mapped: an ELF file, or an archive.
    pub(crate) path: PathBuf,
    /// The name inside the archive. simpleperf gives it after `!/`, and Linux perf does not.
    pub(super) entry: Option<PathBuf>,
    pub(super) build_id: Option<&'a [u8]>,
    /// An offset that was mapped as code, which picks the entry where its name is unknown.
    mapped_at: u64,
}

impl<'a> Wanted<'a> {
    pub(crate) fn new(recorded: &[u8], build_id: Option<&'a [u8]>, mapped_at: u64) -> Self {
        let (path, entry) = match memchr::memmem::find(recorded, b"!/") {
            Some(at) => (&recorded[..at], Some(path_from_bytes(&recorded[at + 2..]))),
            None => (recorded, None),
        };
        Self { path: path_from_bytes(path), entry, build_id, mapped_at }
    }

    /// The ELF files at `path` that could be this one. `Err` is a damaged one.
    pub(super) fn open(&self, path: PathBuf) -> Vec<Result<Elf, PathBuf>> {
        let Some(map) = map_regular_file(&path).map(Arc::new) else { return Vec::new() };
        if map.starts_with(b"\x7fELF") {
            return vec![whole(path.clone(), map).ok_or(path)];
        }
        if !map.starts_with(b"PK") {
            return Vec::new();
        }
        let entries = apk::compiled_entries(&map).into_iter();
        entries.filter_map(|entry| self.open_entry(&path, &map, entry)).map(Ok).collect()
    }

    fn open_entry(&self, path: &Path, archive: &Arc<Mmap>, entry: apk::Entry) -> Option<Elf> {
        let name = path_from_bytes(&entry.name);
        let was_extracted = self.entry.is_none() && name.file_name() == self.path.file_name();
        if !was_extracted && self.entry.as_ref() != Some(&name) {
            // Linux perf counts offsets from the start of the archive.
            let is_mapped = self.entry.is_none()
                && path.extension() == self.path.extension()
                && entry.range.contains(&(self.mapped_at as usize));
            let shift = is_mapped.then_some(entry.range.start as u64)?;
            return Elf::parse(path.to_owned(), Arc::clone(archive), entry.range, shift);
        }
        let elf = match entry.unpacked_size {
            Some(size) => {
                whole(path.to_owned(), Arc::new(apk::unpack(archive.get(entry.range)?, size)?))?
            }
            None => Elf::parse(path.to_owned(), Arc::clone(archive), entry.range, 0)?,
        };
        // An APK has one library for each instruction set. Android extracts to a folder of that name.
        let folder = self.path.parent().and_then(|folder| folder.file_name()?.to_str());
        let is_other_isa = folder.and_then(Isa::named).is_some_and(|isa| isa != elf.isa);
        (!was_extracted || !is_other_isa).then_some(elf)
    }
}

pub(in crate::code) fn open_elf(path: &Path) -> Option<Elf> {
    whole(path.to_owned(), Arc::new(map_regular_file(path)?))
}

fn whole(path: PathBuf, map: Arc<Mmap>) -> Option<Elf> {
    let range = 0..map.len();
    Elf::parse(path, map, range, 0)
}

/// Whether two build ids are equal once the shorter is padded with zeros. Recorders keep 20 bytes.
pub(crate) fn same_build(a: &[u8], b: &[u8]) -> bool {
    (0..20).all(|at| a.get(at).unwrap_or(&0) == b.get(at).unwrap_or(&0))
}
