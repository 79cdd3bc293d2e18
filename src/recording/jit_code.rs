//! Enters the code of jitdumps into the timeline, as if each piece had been mapped from its dump.
//!
//! A runtime maps its `jit-PID.dump` only so that the recording names it. This folder reads no such
//! file, so it is told of the loads through [`FindJitDump`].

use std::ops::Range;
use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use super::files::{Contents, Location, MappedFile};
use super::processes::{Process, Runtime};
use super::timeline::{Change, Timestamp};
use crate::graph::FileOffset;

/// The most dumps of one recording that are looked for.
const MOST_DUMPS: usize = 4096;
/// The most loads that are taken from them all, since each takes a few hundred bytes of memory.
const MOST_LOADS: usize = 8_000_000;
/// Where an address lies that several compilations have held, if nothing says when. No symbol of a
/// dump is there.
const REUSED: FileOffset = FileOffset(1 << 63);

pub(crate) type FindJitDump<'a> = &'a (dyn Fn(&DumpMap) -> (Lookup, Option<JitLog>) + Sync);

/// A process's map of its jitdump, and what the recording knows that the right file must fit.
pub(crate) struct DumpMap<'a> {
    pub(crate) path: &'a [u8],
    pub(crate) pid: u32,
    pub(crate) runtime: Option<Runtime>,
    /// When it was mapped, if that was during the run and by `CLOCK_MONOTONIC`.
    pub(crate) time: Option<u64>,
    /// All that the process ever had mapped.
    pub(crate) memory: &'a Extents,
}

/// What became of the search for a jitdump.
#[derive(Clone, Debug)]
pub(crate) enum Lookup {
    Found(PathBuf),
    /// A file of its name is of another run.
    OtherRun(PathBuf),
    /// A file of its name is no jitdump.
    Damaged(PathBuf),
    Missing,
}

pub(crate) struct JitLog {
    /// The process that wrote it, by the id that it has in its own container.
    pub(crate) writer: u32,
    pub(crate) is_monotonic: bool,
    pub(crate) loads: Vec<CodeLoad>,
}

pub(crate) struct CodeLoad {
    pub(crate) pid: u32,
    pub(crate) time: u64,
    pub(crate) range: Range<u64>,
    /// What stands for the start of this code in the dump.
    pub(crate) offset: FileOffset,
}

/// The jitdump of a process.
pub(crate) struct MappedDump {
    /// An index into the recording's files.
    pub(crate) file: u32,
    pub(crate) lookup: Lookup,
}

/// Ranges of addresses, sorted, and joined where they overlap.
#[derive(Default)]
pub(crate) struct Extents(Vec<Range<u64>>);

impl Extents {
    fn new(mut ranges: Vec<Range<u64>>) -> Self {
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let overlaps = next.start <= kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        Self(ranges)
    }

    pub(crate) fn overlap(&self, range: &Range<u64>) -> bool {
        let before = self.0.partition_point(|other| other.start < range.end);
        self.0[..before].last().is_some_and(|other| other.end > range.start)
    }
}

/// Adds the loads to `changes`, which come in order and are left in any. `is_monotonic` if their
/// timestamps are by the clock of jitdumps.
///
/// Returns the dumps by the process that mapped them.
pub(super) fn add_loads(
    changes: &mut Vec<(Timestamp, Change)>,
    files: &[MappedFile],
    processes: &FxHashMap<u32, Process>,
    is_monotonic: bool,
    find: FindJitDump,
) -> FxHashMap<u32, Vec<MappedDump>> {
    let mut dumps: FxHashMap<u32, Vec<MappedDump>> = FxHashMap::default();
    let maps = dump_maps(changes, files);
    if maps.is_empty() {
        return dumps;
    }
    let memory = memory_of(maps.iter().map(|&(pid, ..)| pid), changes);
    let path = |file: u32| &files[file as usize].path_bytes[..];
    let mappers: FxHashSet<_> = maps.iter().map(|&(pid, file, _)| (pid, path(file))).collect();
    let mut added = Vec::new();
    for &(pid, file, since) in &maps {
        let time = (is_monotonic && since > 0).then_some(since);
        let runtime = processes.get(&pid).and_then(|process| process.runtime);
        let (lookup, log) =
            find(&DumpMap { path: path(file), pid, runtime, time, memory: &memory[&pid] });
        dumps.entry(pid).or_default().push(MappedDump { file, lookup });
        let Some(JitLog { writer, mut loads, is_monotonic: has_same_clock }) = log else {
            continue;
        };
        let is_in_container = writer != pid && !mappers.contains(&(writer, path(file)));
        // A child may go on writing to its parent's dump. In a container its id there is unknown.
        loads.retain(|load| if is_in_container { load.pid == writer } else { writer == pid });
        loads.truncate(MOST_LOADS.saturating_sub(added.len()));
        // Without times, a child's code cannot be told from what it inherited.
        let is_timed = is_monotonic && has_same_clock;
        for load in loads.iter_mut().filter(|load| !is_timed || load.pid == writer || load.pid == 0)
        {
            load.pid = pid;
        }
        if !is_timed {
            forget_times(&mut loads);
        }
        added.extend(loads.into_iter().map(|CodeLoad { pid, time, range, offset }| {
            (time.max(since), Change::Map { pid, range, location: Location { file, offset } })
        }));
    }
    put_anonymous_maps_first(changes, &added, files);
    changes.append(&mut added);
    dumps
}

/// The process, the file and the time of each first map of a jitdump.
fn dump_maps(changes: &[(Timestamp, Change)], files: &[MappedFile]) -> Vec<(u32, u32, Timestamp)> {
    let mut seen = FxHashSet::default();
    let maps = changes.iter().filter_map(|(time, change)| {
        let Change::Map { location: Location { file, .. }, .. } = *change else { return None };
        let Contents::JitDump { pid } = files[file as usize].contents else { return None };
        seen.insert(file).then_some((pid, file, *time))
    });
    maps.take(MOST_DUMPS).collect()
}

/// What each of `pids` mapped, and what its parent did, since a fork inherits that.
fn memory_of(
    pids: impl Iterator<Item = u32>,
    changes: &[(Timestamp, Change)],
) -> FxHashMap<u32, Extents> {
    /// Of a parent's maps, only the latest are taken, since it may have thousands of children.
    const MOST_INHERITED: usize = 1024;
    let mut maps: FxHashMap<u32, Vec<Range<u64>>> = FxHashMap::default();
    let mut parents = FxHashMap::default();
    for (_, change) in changes {
        match *change {
            Change::Map { pid, ref range, .. } => maps.entry(pid).or_default().push(range.clone()),
            Change::Fork { pid, parent_pid, .. } if pid != parent_pid => {
                parents.insert(pid, parent_pid);
            }
            _ => {}
        }
    }
    let memory = |pid: u32| {
        let inherited = parents.get(&pid).and_then(|parent| maps.get(parent));
        let inherited = inherited.into_iter().flatten().rev().take(MOST_INHERITED);
        (pid, Extents::new(maps[&pid].iter().chain(inherited).cloned().collect()))
    };
    FxHashSet::from_iter(pids).into_iter().map(memory).collect()
}

/// Without a common clock, all code counts as there from the start. An address that several
/// compilations have held is given to none of them.
fn forget_times(loads: &mut Vec<CodeLoad>) {
    loads.sort_unstable_by_key(|load| (load.range.start, load.offset));
    loads.dedup_by_key(|load| (load.range.start, load.offset));
    let (mut reused, mut reach) = (Vec::new(), 0);
    for CodeLoad { pid, time, range, .. } in loads.iter_mut() {
        if range.start < reach {
            let range = range.start..range.end.min(reach);
            reused.push(CodeLoad { pid: *pid, time: 0, range, offset: REUSED });
        }
        (*time, reach) = (0, reach.max(range.end));
    }
    loads.append(&mut reused);
}

/// The kernel reports anonymous memory again whenever it grows or its protection changes, but the
/// code in it stays. So such a map is dated back to the first load of its process, and lies below.
fn put_anonymous_maps_first(
    changes: &mut [(Timestamp, Change)],
    loads: &[(Timestamp, Change)],
    files: &[MappedFile],
) {
    let mut code: FxHashMap<u32, (Timestamp, Vec<Range<u64>>)> = FxHashMap::default();
    for (time, load) in loads {
        if let Change::Map { pid, range, .. } = load {
            let (first, ranges) = code.entry(*pid).or_insert((*time, Vec::new()));
            *first = *time.min(first);
            ranges.push(range.clone());
        }
    }
    let code: FxHashMap<_, _> = code
        .into_iter()
        .map(|(pid, (first, ranges))| (pid, (first, Extents::new(ranges))))
        .collect();
    for (time, change) in changes {
        if let Change::Map { pid, range, location } = change
            && matches!(files[location.file as usize].contents, Contents::Anonymous { .. })
            && let Some((first, extents)) = code.get(pid)
            && extents.overlap(range)
        {
            *time = (*time).min(*first);
        }
    }
}
