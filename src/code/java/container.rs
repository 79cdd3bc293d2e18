//! The files that hold dex files: an APK or a JAR, and the vdex that ART writes beside an odex.

use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use flate2::bufread::DeflateDecoder;
use memmap2::Mmap;
use rawzip::{CompressionMethod, ZipArchive};

use super::dex::Dex;
use crate::cursor::Cursor;
use crate::files::map_regular_file;

/// The format allows 65,536 methods in a dex file, which real ones fit into a tenth of this.
const LARGEST_DEX: u64 = 128 << 20;
const MOST_DEX_FILES: usize = 256;

pub(super) struct Container {
    pub(super) entries: Vec<Entry>,
    map: Arc<Mmap>,
}

pub(super) struct Entry {
    /// The CRC-32 that the dex file has in its APK, by which an oat file names it.
    pub(super) checksum: u32,
    storage: Storage,
}

enum Storage {
    Stored(Range<usize>),
    Deflated {
        range: Range<usize>,
        size: u64,
    },
    /// ART's copy, from this offset on. It may have been rewritten, so the checksum does not fit.
    Copied(usize),
    /// A vdex has no copy if ART can map the dex file straight from the APK.
    Absent,
}

impl Entry {
    /// The memory that reading it takes.
    pub(super) fn unpacked_size(&self) -> u64 {
        if let Storage::Deflated { size, .. } = self.storage { size.min(LARGEST_DEX) } else { 0 }
    }

    pub(super) fn has_dex(&self) -> bool {
        !matches!(self.storage, Storage::Absent)
    }
}

impl Container {
    /// Reads only the list of dex files. `None` if there is no such file.
    pub(super) fn open(path: &Path) -> Option<Result<Self, Damaged>> {
        let map = Arc::new(map_regular_file(path)?);
        let entries = if map.starts_with(b"vdex") { vdex_entries(&map) } else { zip_entries(&map) };
        Some(entries.map(|entries| Self { entries, map }).ok_or(Damaged))
    }

    pub(super) fn dex(&self, entry: &Entry) -> Result<Dex, Damaged> {
        let is_intact = |bytes: &[u8]| {
            let mut crc = flate2::Crc::new();
            crc.update(bytes);
            crc.sum() == entry.checksum
        };
        let mapped = |range| Dex::new(Arc::clone(&self.map) as _, range);
        let dex = match entry.storage {
            Storage::Stored(ref range) if self.map.get(range.clone()).is_some_and(is_intact) => {
                mapped(range.clone())
            }
            Storage::Deflated { ref range, size } => {
                let bytes = self.map.get(range.clone()).and_then(|packed| inflate(packed, size));
                let bytes = bytes.filter(|bytes| is_intact(bytes));
                bytes.and_then(|bytes| Dex::new(Arc::new(bytes), 0..size as usize))
            }
            Storage::Copied(start) => mapped(start..self.map.len()),
            Storage::Stored(_) | Storage::Absent => None,
        };
        dex.ok_or(Damaged)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Damaged;

fn inflate(packed: &[u8], size: u64) -> Option<Vec<u8>> {
    // Dex files shrink to a third. Zeros would shrink a thousandfold.
    if size > LARGEST_DEX.min((packed.len() as u64).saturating_mul(32).max(1 << 20)) {
        return None;
    }
    let mut bytes = vec![0; size as usize];
    DeflateDecoder::new(packed).read_exact(&mut bytes).ok()?;
    Some(bytes)
}

/// `classes.dex`, `classes2.dex` and so on, in that order.
fn zip_entries(zip: &[u8]) -> Option<Vec<Entry>> {
    let archive = ZipArchive::from_slice(zip).ok()?;
    let (mut headers, mut numbered) = (archive.entries(), Vec::new());
    while let Some(header) = headers.next_entry().ok()? {
        let Some(number) = dex_number(header.file_path().as_bytes()) else { continue };
        let (start, end) = archive.get_entry(header.wayfinder()).ok()?.compressed_data_range();
        let range = start as usize..end as usize;
        let storage = match header.compression_method() {
            CompressionMethod::STORE => Storage::Stored(range),
            _ => Storage::Deflated { range, size: header.uncompressed_size_hint() },
        };
        numbered.push((number, Entry { checksum: header.crc32(), storage }));
        if numbered.len() == MOST_DEX_FILES {
            break;
        }
    }
    numbered.sort_by_key(|&(number, _)| number);
    Some(numbered.into_iter().map(|(_, entry)| entry).collect())
}

fn dex_number(name: &[u8]) -> Option<u32> {
    let digits = name.strip_prefix(b"classes")?.strip_suffix(b".dex")?;
    if digits.is_empty() { Some(1) } else { str::from_utf8(digits).ok()?.parse().ok() }
}

fn vdex_entries(vdex: &[u8]) -> Option<Vec<Entry>> {
    let word = |at: usize| Some(Cursor(vdex.get(at..)?).u32()? as usize);
    // Where the checksums and the first dex file are, and what stands before each dex file.
    let (checksums, mut next, prefix) = match vdex.get(4..7)? {
        // Since Android 12, the header lists sections: a kind, an offset and a size each.
        b"027" => (word(16)?..word(16)? + word(20)?, (word(32)? > 0).then_some(word(28)?), 0),
        version @ (b"019" | b"021") => {
            let start = if version == b"019" { 20 } else { 28 };
            let end = start + 4 * word(12)?;
            (start..end, (vdex.get(8..11)? != b"000").then_some(end + 12), 4)
        }
        _ => return None,
    };
    let entry = |&checksum: &[u8; 4]| {
        const FILE_SIZE: usize = 32;
        let start = next.map(|next| next.next_multiple_of(4) + prefix);
        next = start.and_then(|start| Some(start + word(start + FILE_SIZE)?));
        let storage = start.map_or(Storage::Absent, Storage::Copied);
        Entry { checksum: u32::from_le_bytes(checksum), storage }
    };
    Some(vdex.get(checksums)?.as_chunks().0.iter().take(MOST_DEX_FILES).map(entry).collect())
}
