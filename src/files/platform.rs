//! Every call that differs between operating systems, and the only `unsafe` code.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use memmap2::Mmap;

/// Reads at `offset` without a shared cursor, so that threads can share the file.
pub(super) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_at(file, buffer, offset);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, buffer, offset);
}

pub(crate) fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let mut filled = 0;
    while filled < buffer.len() {
        match read_at(file, &mut buffer[filled..], offset + filled as u64)? {
            0 => return Err(shrank()),
            count => filled += count,
        }
    }
    Ok(())
}

pub(super) fn shrank() -> io::Error {
    let cause = "the file shrank while it was read; wait until its writer has finished";
    io::Error::new(ErrorKind::UnexpectedEof, cause)
}

/// Reserves disk space, which spares the file system a decision per page written.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(super) fn reserve(file: &File, length: u64) {
    // Only a hint: a full disk shows again when the bytes are written.
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fallocate(file, rustix::fs::FallocateFlags::KEEP_SIZE, 0, length);
}

/// Maps `path` if it is a regular file. Opening a FIFO or a device could block or have effects.
#[expect(unsafe_code)]
pub(crate) fn map_regular_file(path: &Path) -> Option<Mmap> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    // SAFETY: the map is only read. A process that truncates the file meanwhile can end this one,
    // which is why dumps and recordings, the files that may still be growing, are never mapped.
    unsafe { Mmap::map(&File::open(path).ok()?) }.ok()
}
