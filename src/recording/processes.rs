//! What a process's maps say about it: which runtime it hosts, and whether it is older than the
//! recording.

use rustc_hash::{FxHashMap, FxHashSet};

use super::files::{Contents, MappedFile};
use super::timeline::{Change, Timestamp};
use crate::text::file_name;

/// A program that compiles code while it runs. Each has its own switch for naming that code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Runtime {
    Art,
    Node,
    HotSpot,
    DotNet,
    Python,
    Wasmtime,
}

impl Runtime {
    /// The runtime that a mapped file is part of, or that named this memory.
    pub(crate) fn of_path(path: &str) -> Option<Self> {
        // Debug builds of ART append a `d` to each library's name.
        const ART: [&str; 6] =
            ["libart", "libartbase", "libartpalette", "libartservice", "libarttools", "libdexfile"];
        let name = file_name(path);
        let stem = name.split(['.', '-']).next().unwrap_or(name);
        let is_art_library = name.ends_with(".so")
            && (ART.contains(&stem.trim_end_matches('d')) || stem.starts_with("libdexfile_"));
        if is_art_library || name.starts_with("memfd:jit-") || name.contains("dalvik-jit") {
            return Some(Self::Art);
        }
        match stem.trim_end_matches(|letter: char| letter.is_ascii_digit()) {
            "node" | "nodejs" | "libnode" => Some(Self::Node),
            "libjvm" => Some(Self::HotSpot),
            "libcoreclr" | "memfd:doublemapper" => Some(Self::DotNet),
            "python" | "libpython" => Some(Self::Python),
            "wasmtime" | "libwasmtime" | "_libwasmtime" => Some(Self::Wasmtime),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Process {
    pub(crate) runtime: Option<Runtime>,
    /// Whether it already ran when the recording began.
    pub(crate) was_running: bool,
}

/// The processes by id. Each change comes with its record's time.
pub(super) fn gather<'a>(
    changes: impl Iterator<Item = (Timestamp, &'a Change)>,
    files: &[MappedFile],
) -> FxHashMap<u32, Process> {
    let runtimes: Vec<_> = files.iter().map(|file| Runtime::of_path(&file.path)).collect();
    let mut processes: FxHashMap<u32, Process> = FxHashMap::default();
    let mut parents: Vec<(Timestamp, u32, u32)> = Vec::new();
    let mut loaded_files = FxHashSet::default();
    for (time, change) in changes {
        match *change {
            Change::Map { pid, location, .. } => {
                let (process, file) = (processes.entry(pid).or_default(), location.file as usize);
                // The later one wins: Python may host a JVM, or start another program in its place.
                process.runtime = runtimes[file].or(process.runtime);
                // Recorders make up the maps of running processes, and give them no time.
                process.was_running |= time == 0;
                if files[file].contents == Contents::Compiled {
                    loaded_files.insert(pid);
                }
            }
            Change::Fork { pid, parent_pid, .. } if pid != parent_pid => {
                parents.push((time, pid, parent_pid));
            }
            _ => {}
        }
    }
    parents.sort_unstable();
    for (_, pid, parent) in parents {
        // A child that loads files of its own has most likely become another program.
        let inherited = processes.get(&parent).and_then(|parent| parent.runtime);
        let child = processes.entry(pid).or_default();
        if !loaded_files.contains(&pid) {
            child.runtime = child.runtime.or(inherited);
        }
    }
    processes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runtime_is_known_by_its_own_files_only() {
        for (path, runtime) in [
            ("/apex/com.android.art/lib64/libart.so", Some(Runtime::Art)),
            ("/system/lib/libartd-compiler.so", Some(Runtime::Art)),
            ("/apex/com.android.art/lib64/libdexfile.so", Some(Runtime::Art)),
            ("/memfd:jit-zygote-cache", Some(Runtime::Art)),
            ("[anon:dalvik-jit-code-cache]", Some(Runtime::Art)),
            ("/usr/lib/libart_lgpl_2.so.2", None),
            ("/data/app/lib/arm64/libartemis.so", None),
            ("/usr/lib/libnode.so.108", Some(Runtime::Node)),
            ("/usr/bin/node_exporter", None),
            ("/usr/lib/jvm/lib/server/libjvm.so", Some(Runtime::HotSpot)),
            ("/usr/share/dotnet/libcoreclr.so", Some(Runtime::DotNet)),
            ("/usr/bin/python3.12", Some(Runtime::Python)),
            ("/opt/bin/wasmtime", Some(Runtime::Wasmtime)),
        ] {
            assert_eq!(Runtime::of_path(path), runtime, "{path}");
        }
    }
}
