//! Every call that differs between operating systems, and the only `unsafe` code.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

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
    // SAFETY: the map is only read. A process that truncates the file meanwhile ends this one (see
    // `on_truncated_map`), which is why dumps and recordings, the files that may still be growing, are never mapped.
    unsafe { Mmap::map(&File::open(path).ok()?) }.ok()
}

/// A file in `folder` that has no name until [`link`] gives it one. Only Linux has such files, and
/// not on every file system.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(super) fn create_nameless(folder: &Path) -> Option<File> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{Mode, OFlags, open};
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(open(folder, flags, Mode::from(0o666)).ok()?);
        // Without /proc it could never be linked.
        Path::new(&proc_path(&file)).exists().then_some(file)
    }
    #[cfg(not(target_os = "linux"))]
    None
}

#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(super) fn link(nameless: &File, path: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, linkat};
        Ok(linkat(CWD, proc_path(nameless), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
    #[cfg(not(target_os = "linux"))]
    Err(ErrorKind::Unsupported.into())
}

#[cfg(target_os = "linux")]
fn proc_path(file: &File) -> String {
    format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file))
}

/// Gives `file` the permissions of the file that it replaces, and its owner if this user may.
pub(super) fn inherit_access(file: &File, earlier: &fs::Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, but its owner may choose among their groups.
        let _ = fchown(file, None, Some(earlier.gid()));
        let _ = fchown(file, Some(earlier.uid()), None);
    }
    file.set_permissions(earlier.permissions())
}

/// The open file behind `/dev/fd/N` or `/proc/PID/fd/N`, or `None` for any other path. Opening such
/// a path anew would start at the file's first byte, over what the shell has kept with `>>`.
#[cfg(unix)]
#[expect(unsafe_code)]
pub(super) fn open_descriptor(path: &Path) -> Option<io::Result<File>> {
    let number: i32 = path.file_name()?.to_str()?.parse().ok()?;
    let folder = path.parent()?.canonicalize().ok()?;
    let is_own = folder == Path::new("/dev/fd")
        || Path::new("/proc/self").canonicalize().is_ok_and(|own| folder.starts_with(own));
    if !folder.ends_with("fd") || !is_own && !folder.starts_with("/proc") {
        return None;
    }
    if !is_own {
        return Some(File::options().append(true).open(path));
    }
    Some(fs::symlink_metadata(path).and_then(|_| {
        // SAFETY: the descriptor is listed, so it is open, and no other thread has started yet.
        let descriptor = unsafe { std::os::fd::BorrowedFd::borrow_raw(number) };
        descriptor.try_clone_to_owned().map(File::from)
    }))
}

#[cfg(windows)]
pub(super) fn open_descriptor(_: &Path) -> Option<io::Result<File>> {
    None
}

/// Runs `clean_up` when a signal is about to end the process, which then ends by that signal.
#[cfg(unix)]
pub(super) fn before_fatal_signal(clean_up: fn()) -> io::Result<()> {
    use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU, SIGXFSZ};
    let fatal = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU, SIGXFSZ];
    let mut signals = signal_hook::iterator::Signals::new(fatal.into_iter().filter(is_heeded))?;
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            clean_up();
            // This aborts the process if the signal does not end it.
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
    Ok(())
}

#[cfg(windows)]
pub(super) fn before_fatal_signal(clean_up: fn()) -> io::Result<()> {
    const INTERRUPTED: i32 = 130;
    let handler = move || {
        clean_up();
        std::process::exit(INTERRUPTED)
    };
    ctrlc::set_handler(handler).map_err(io::Error::other)
}

/// From now on Ctrl-C does not end this process, but sets `pressed`.
pub(crate) fn outlive_interrupts(pressed: Arc<AtomicBool>) -> io::Result<()> {
    #[cfg(unix)]
    return [libc::SIGINT, libc::SIGQUIT].into_iter().filter(is_heeded).try_for_each(|signal| {
        signal_hook::flag::register(signal, Arc::clone(&pressed)).map(drop)
    });
    #[cfg(windows)]
    return ctrlc::set_handler(move || pressed.store(true, std::sync::atomic::Ordering::Relaxed))
        .map_err(io::Error::other);
}

/// False for a signal that the parent had this process ignore, as `nohup` does. A handler would
/// undo that.
#[cfg(unix)]
#[expect(unsafe_code)]
fn is_heeded(signal: &i32) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(*signal, std::ptr::null(), &mut action);
        action.sa_sigaction != libc::SIG_IGN
    }
}

/// A command that has the system's shell run `line`.
pub(crate) fn shell_command(line: &OsStr) -> Command {
    let (shell, option) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
    let mut command = Command::new(shell);
    command.arg(option).arg(line);
    command
}

/// Calls `report` with the path of a mapped file that has shrunk, when a read goes past its new end,
/// and exits with status 1. The system would end the process without a word.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
pub(super) fn on_truncated_map(report: fn(&str)) {
    static REPORT: std::sync::OnceLock<std::sync::Mutex<fn(&str)>> = std::sync::OnceLock::new();

    // The signal comes from a plain read of a compiled file, and never from within the allocator,
    // so unlike other handlers this one may allocate.
    extern "C" fn handle(signal: i32, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
        // SAFETY: the kernel passes a valid `siginfo_t`, and every SIGBUS that it raises has an address.
        let address = unsafe { ((*info).si_code == libc::BUS_ADRERR).then(|| (*info).si_addr()) };
        if let Some(path) = address.and_then(|address| file_mapped_at(address.addr()))
            && let Some(Ok(report)) = REPORT.get().map(std::sync::Mutex::lock)
        {
            // The lock keeps other threads that read the same file from reporting it too.
            report(&path);
            signal_hook::low_level::exit(1);
        }
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }

    REPORT.get_or_init(|| report.into());
    // SAFETY: all zeros are a valid `sigaction`, and `handle` has the signature of SA_SIGINFO.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handle as *const () as usize, libc::SA_SIGINFO);
        libc::sigaction(libc::SIGBUS, &action, std::ptr::null_mut());
    }
}

/// Windows lets nobody truncate a mapped file, and macOS does not say which file it was.
#[cfg(not(target_os = "linux"))]
pub(super) fn on_truncated_map(_: fn(&str)) {}

#[cfg(target_os = "linux")]
fn file_mapped_at(address: usize) -> Option<String> {
    String::from_utf8_lossy(&fs::read("/proc/self/maps").ok()?).lines().find_map(|line| {
        let mut bounds = line.split(['-', ' ']).map(|hex| usize::from_str_radix(hex, 16).ok());
        let path = &line[line.find('/')?..];
        (bounds.next()??..bounds.next()??).contains(&address).then(|| path.to_owned())
    })
}

/// What the file system says of a regular file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FileStatus {
    /// The major and minor number of its device, and its inode's number, as perf records them.
    pub(crate) inode: Option<((u32, u32), u64)>,
    /// It changes when a new file reuses the inode. Some file systems keep none.
    pub(crate) generation: Option<u64>,
    pub(crate) created: Option<SystemTime>,
    pub(crate) modified: SystemTime,
    /// When it was last written, renamed or linked. Unlike `modified`, no copy can keep this.
    pub(crate) changed: SystemTime,
}

impl FileStatus {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        let (created, modified) = (metadata.created().ok(), metadata.modified().ok()?);
        let status = Self { inode: None, generation: None, created, modified, changed: modified };
        #[cfg(target_os = "linux")]
        let status = {
            use std::os::unix::fs::MetadataExt;
            let device = (rustix::fs::major(metadata.dev()), rustix::fs::minor(metadata.dev()));
            let seconds = metadata.ctime().try_into().unwrap_or(0);
            let changed = std::time::Duration::new(seconds, metadata.ctime_nsec() as u32);
            Self {
                inode: Some((device, metadata.ino())),
                generation: inode_generation(path),
                changed: SystemTime::UNIX_EPOCH.checked_add(changed)?.max(modified),
                ..status
            }
        };
        Some(status)
    }
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
fn inode_generation(path: &Path) -> Option<u64> {
    use rustix::ioctl::{Opcode, Updater, ioctl, opcode};
    const FS_IOC_GETVERSION: Opcode = opcode::read::<std::ffi::c_long>(b'v', 1);
    let (file, mut answer) = (File::open(path).ok()?, [0_u32; 2]);
    // SAFETY: the request only writes its answer. That is declared as a `long`, for which there is
    // room, and is in fact an `int`.
    unsafe { ioctl(&file, Updater::<FS_IOC_GETVERSION, _>::new(&mut answer)) }.ok()?;
    (answer[0] != 0).then_some(answer[0].into())
}

/// This machine's name, if Linux perf can have run on it.
pub(crate) fn host_name() -> Option<String> {
    #[cfg(target_os = "linux")]
    return Some(rustix::system::uname().nodename().to_string_lossy().into_owned());
    #[cfg(not(target_os = "linux"))]
    None
}

/// A path as Linux reports it, which need not be UTF-8.
pub(crate) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(windows)]
    return String::from_utf8_lossy(bytes).into_owned().into();
}
