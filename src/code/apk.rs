//! Compiled files inside a zip archive: an APK's libraries, or the odex of an SDM file.

use std::io::Read;
use std::ops::Range;

use flate2::read::DeflateDecoder;
use memmap2::{Mmap, MmapMut};
use rawzip::{CompressionMethod, ZipArchive};

use crate::files::expansion_limit;

const LARGEST_UNPACKED: u64 = 1 << 30;

pub(super) struct Entry {
    pub(super) name: Vec<u8>,
    /// Where its bytes lie in the archive.
    pub(super) range: Range<usize>,
    /// Its real size, if it is compressed. Android then unpacks it when it installs the app.
    pub(super) unpacked_size: Option<u64>,
}

/// The entries that are named like compiled files.
pub(super) fn compiled_entries(archive: &[u8]) -> Vec<Entry> {
    let Ok(archive) = ZipArchive::from_slice(archive) else { return Vec::new() };
    let (mut headers, mut entries) = (archive.entries(), Vec::new());
    while let Ok(Some(header)) = headers.next_entry() {
        let path = header.file_path();
        if [&b".so"[..], b".odex", b".oat"].iter().any(|end| path.as_bytes().ends_with(end))
            && let Ok(entry) = archive.get_entry(header.wayfinder())
        {
            let (start, end) = entry.compressed_data_range();
            let is_packed = header.compression_method() != CompressionMethod::STORE;
            entries.push(Entry {
                name: path.as_bytes().to_vec(),
                range: start as usize..end as usize,
                unpacked_size: is_packed.then(|| header.uncompressed_size_hint()),
            });
        }
    }
    entries
}

/// Unpacks a compressed entry, which claims to have `size` bytes.
pub(super) fn unpack(packed: &[u8], size: u64) -> Option<Mmap> {
    if size > expansion_limit(packed.len() as u64, 0).min(LARGEST_UNPACKED) {
        return None;
    }
    let mut memory = MmapMut::map_anon(size as usize).ok()?;
    DeflateDecoder::new(packed).read_exact(&mut memory).ok()?;
    memory.make_read_only().ok()
}
