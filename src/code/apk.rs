//! Libraries that Android maps straight from an APK, where they are stored uncompressed.

use std::ops::Range;

use rawzip::ZipArchive;

/// Where the first entry lies that `is_wanted`, given its name and its place in the APK.
pub(super) fn entry(
    apk: &[u8],
    is_wanted: impl Fn(&[u8], &Range<u64>) -> bool,
) -> Option<Range<usize>> {
    let archive = ZipArchive::from_slice(apk).ok()?;
    let mut entries = archive.entries();
    while let Some(header) = entries.next_entry().ok()? {
        let path = header.file_path();
        if path.as_bytes().ends_with(b".so") {
            let (start, end) = archive.get_entry(header.wayfinder()).ok()?.compressed_data_range();
            if is_wanted(path.as_bytes(), &(start..end)) {
                return Some(start as usize..end as usize);
            }
        }
    }
    None
}
