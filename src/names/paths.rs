//! As much of a path as the reader of a shared report needs.
//!
//! Any folder may be named after a person, and no list of homes is complete. So folders are left
//! out unless they are known to be the same for everybody. `~` and a digest stand for what is left
//! out, which keeps namesakes apart: `/nfs/ada/demo/src/a.c` becomes `~5d21c7/src/a.c`.

use std::borrow::Cow;

/// Where operating systems and their installers put files. Such paths are shown whole.
#[rustfmt::skip]
const SYSTEM_FOLDERS: &[&str] = &[
    // Android
    "/apex/", "/odm/", "/oem/", "/product/", "/system/", "/system_ext/", "/vendor/", "/mnt/expand/",
    "/data/app/", "/data/dalvik-cache/", "/data/data/", "/data/local/tmp/", "/data/misc/",
    "/data/user/0/", "/data/user/10/", "/data/user_de/",
    // Linux
    "/bin/", "/sbin/", "/lib/", "/lib32/", "/lib64/", "/nix/store/", "/snap/", "/dev/ashmem/",
    "/usr/bin/", "/usr/sbin/", "/usr/include/", "/usr/lib/", "/usr/lib32/", "/usr/lib64/",
    "/usr/libexec/", "/usr/local/bin/", "/usr/local/include/", "/usr/local/lib/",
    // The standard libraries of Rust and Go
    "/rustc/", "/rust/deps/", "/usr/local/go/",
    // What Android's build and Bazel write for the root of a checkout
    "/proc/self/cwd/",
];

/// Folders that a package manager or a toolchain fills. What is below them is published.
const PACKAGE_FOLDERS: &[&str] = &[
    "/.cargo/registry/",
    "/dist-packages/",
    "/include/c++/",
    "/node_modules/",
    "/pkg/mod/",
    "/rustlib/",
    "/site-packages/",
    "/sysdeps/",
    "/sysroot/usr/include/",
];

/// Folders that are named after their role. They stay where they lead straight to the file.
#[rustfmt::skip]
const ROLE_FOLDERS: &[&str] = &[
    "bin", "build", "debug", "deps", "dev", "include", "lib", "lib64", "release", "src", "target",
    "test", "tests", "tmp",
];

const DIGEST_DIGITS: usize = 6;

/// A compiled file's path as shared outputs show it. Names such as `[vdso]` stay as they are.
pub(crate) fn shown_file(path: &str) -> Cow<'_, str> {
    if path.starts_with('[') || path.starts_with("/memfd:") {
        return without_private_folders(path);
    }
    match path.split_once("!/") {
        Some((archive, entry)) => format!("{}!/{entry}", shortened(archive)).into(),
        None => shortened(path),
    }
}

/// A source file's path as shared outputs show it. A path within a project or a Java package, such
/// as `com/example/Main.kt`, stays whole.
pub(crate) fn shown_source(path: &str) -> Cow<'_, str> {
    let whole = normalized(path);
    // A build that runs in `/`, or maps that prefix away, leaves a home without its root.
    let is_in_home = ["home/", "Users/", "root/", "mnt/", "usr/local/google/"]
        .iter()
        .any(|homes| whole.strip_prefix(homes).is_some_and(|rest| rest.contains('/')));
    if leaves_project(path) || leaves_project(&whole) || is_in_home {
        shortened(path)
    } else {
        path.into()
    }
}

/// `name` with each path in it shortened. JITs put a script's path into the names of its functions,
/// and Clang calls a closure type `(lambda at /path/a.cc:3:14)`.
pub(super) fn without_private_folders(name: &str) -> Cow<'_, str> {
    if !name.contains(['/', '\\']) {
        return name.into();
    }
    let (mut shown, mut rest) = (String::new(), name);
    while let Some(start) = path_start(rest) {
        // Folders may have spaces and brackets in their names, so only a line number ends a path.
        let is_line = |pair: &[u8]| pair[0] == b':' && pair[1].is_ascii_digit();
        let length = rest.as_bytes()[start..].windows(2).position(is_line);
        let end = length.map_or(rest.len(), |length| start + length);
        shown += &rest[..start];
        shown += &shortened(&rest[start..end]);
        rest = &rest[end..];
    }
    (shown + rest).into()
}

/// Where the first path in `name` starts. The slashes of `operator/` and `net/http.Get` start none.
fn path_start(name: &str) -> Option<usize> {
    let after_delimiters = name.match_indices([' ', ':', '(', '<', '[', '@', '$', '=', '\'', '"']);
    let mut starts = [0].into_iter().chain(after_delimiters.map(|(at, _)| at + 1));
    // In `py::f:/a/w.py`, `f` is a function and no drive.
    let is_function = |at: usize| name[..at].ends_with("::");
    starts.find(|&at| leaves_project(&name[at..]) && !is_function(at))
}

/// Whether `path` starts at a root or above the folder that it is relative to.
fn leaves_project(path: &str) -> bool {
    let has_drive = matches!(path.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..]);
    // Go writes `_/path` for a package outside of any module.
    let starts = ["/", "\\\\", "../", "..\\", "./../", "~/", "_/", "file:/"];
    has_drive || starts.iter().any(|start| path.starts_with(start))
}

fn shortened(path: &str) -> Cow<'_, str> {
    let whole = normalized(path.strip_prefix("file://").unwrap_or(path));
    let (hidden, kept) = whole.split_at(hidden_length(&whole));
    if hidden.is_empty() || is_digest(hidden) {
        let has_detour = path.contains("..");
        return if has_detour { whole.into() } else { path.into() };
    }
    format!("~{:0DIGEST_DIGITS$x}{kept}", digest(hidden)).into()
}

/// How much of the start of a normalized path may be private.
fn hidden_length(path: &str) -> usize {
    if SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder)) {
        return 0;
    }
    if let Some(start) = PACKAGE_FOLDERS.iter().filter_map(|folder| path.rfind(folder)).max() {
        return start;
    }
    let mut folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    while let Some((parent, last)) = folder.rsplit_once('/')
        && ROLE_FOLDERS.contains(&last)
    {
        folder = parent;
    }
    folder.len()
}

/// `path` with forward slashes, and without `.` and the folders that `..` leaves again.
fn normalized(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let root = if path.starts_with(['/', '\\']) { "/" } else { "" };
    root.to_owned() + &parts.join("/")
}

/// FNV-1a, folded. Stored reports hold it, so it must not change with a library's version.
fn digest(folder: &str) -> u32 {
    let step = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    let hash = folder.bytes().fold(0x811c_9dc5, step);
    let bits = 4 * DIGEST_DIGITS;
    (hash >> bits ^ hash) & ((1 << bits) - 1)
}

fn is_digest(folder: &str) -> bool {
    folder.strip_prefix('~').is_some_and(|digits| {
        digits.len() == DIGEST_DIGITS && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}
