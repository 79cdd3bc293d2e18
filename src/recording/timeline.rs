//! What each process had mapped, and what each thread was called, at any timestamp.
//!
//! A sample only notes which version of its process's maps it ran under, so samples can come in any
//! order.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::files::Location;
use super::maps::{AddressSpace, Versions};

/// A time, or in a file that is applied in order, the number of samples so far.
pub(super) type Timestamp = u64;

/// The process under which the kernel's maps are recorded.
pub(super) const KERNEL: u32 = u32::MAX;

pub(super) enum Change {
    Map { pid: u32, range: Range<u64>, location: Location },
    Fork { pid: u32, tid: u32, parent_pid: u32, parent_tid: u32 },
    Rename { tid: u32, name: Arc<str> },
}

/// A value and the timestamps from which each of its versions holds.
type History<T> = Vec<(Timestamp, T)>;

#[derive(Default)]
pub(super) struct Timeline {
    pub(super) maps: Versions,
    processes: FxHashMap<u32, History<AddressSpace>>,
    names: FxHashMap<u32, History<Arc<str>>>,
}

impl Timeline {
    pub(super) fn new(mut changes: Vec<(Timestamp, Change)>) -> Self {
        changes.sort_by_key(|&(timestamp, _)| timestamp);
        let mut timeline = Self::default();
        // No record names the idle task.
        timeline.rename(0, 0, "swapper".into());
        for (timestamp, change) in changes {
            match change {
                Change::Map { pid, range, location } => {
                    timeline.remap(pid, timestamp, pid, Some((range, location)))
                }
                Change::Rename { tid, name } => timeline.rename(tid, timestamp, name),
                Change::Fork { pid, tid, parent_pid, parent_tid } => {
                    if pid != parent_pid {
                        timeline.remap(pid, timestamp, parent_pid, None);
                    }
                    if let Some(name) = timeline.name(parent_tid, timestamp) {
                        timeline.rename(tid, timestamp, Arc::clone(name));
                    }
                }
            }
        }
        timeline
    }

    fn rename(&mut self, tid: u32, timestamp: Timestamp, name: Arc<str>) {
        self.names.entry(tid).or_default().push((timestamp, name));
    }

    /// From `timestamp` on, `pid` has the maps of the process `from`, and the `added` one.
    fn remap(
        &mut self,
        pid: u32,
        timestamp: Timestamp,
        from: u32,
        added: Option<(Range<u64>, Location)>,
    ) {
        let space = self.maps.add(pid, self.space(from, timestamp).0, added);
        self.processes.entry(pid).or_default().push((timestamp, space));
    }

    /// A process's maps at `timestamp`, and the timestamps over which they stay the same.
    pub(super) fn space(&self, pid: u32, timestamp: Timestamp) -> (AddressSpace, Range<Timestamp>) {
        let (space, lifetime) = version_at(self.processes.get(&pid), timestamp);
        (space.copied().unwrap_or_default(), lifetime)
    }

    pub(super) fn name(&self, tid: u32, timestamp: Timestamp) -> Option<&Arc<str>> {
        self.name_and_lifetime(tid, timestamp).0
    }

    /// A thread's name at `timestamp`, and the timestamps over which it has that name.
    pub(super) fn name_and_lifetime(
        &self,
        tid: u32,
        timestamp: Timestamp,
    ) -> (Option<&Arc<str>>, Range<Timestamp>) {
        version_at(self.names.get(&tid), timestamp)
    }
}

fn version_at<T>(
    history: Option<&History<T>>,
    timestamp: Timestamp,
) -> (Option<&T>, Range<Timestamp>) {
    let history = history.map_or(&[][..], Vec::as_slice);
    let (past, future) =
        history.split_at(history.partition_point(|(since, _)| *since <= timestamp));
    let since = past.last().map_or(0, |version| version.0);
    (past.last().map(|it| &it.1), since..future.first().map_or(Timestamp::MAX, |next| next.0))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::graph::FileOffset;
    use crate::recording::map_index::MapIndex;
    use crate::recording::maps::ProcessAddress;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_child_has_its_parents_maps_as_they_were_at_the_fork(
            steps in prop::collection::vec((0..4u32, prop::option::weighted(0.3, 0..4u32), 0..30u64, 0..12u64), 0..30),
        ) {
            // Each process's memory, byte by byte.
            let mut memory = [[None; 42]; 4];
            let (mut changes, mut expected) = (Vec::new(), Vec::new());
            for (&(pid, parent, start, length), file) in steps.iter().zip(0u32..) {
                let location = |offset| Location { file, offset: FileOffset(offset) };
                changes.push((file.into(), match parent {
                    Some(parent_pid) => {
                        memory[pid as usize] = memory[parent_pid as usize];
                        Change::Fork { pid, tid: pid, parent_pid, parent_tid: parent_pid }
                    }
                    None => {
                        (0..length).for_each(|at| memory[pid as usize][(start + at) as usize] = Some(location(at)));
                        Change::Map { pid, range: start..start + length, location: location(0) }
                    }
                }));
                expected.extend(memory.concat());
            }
            let timeline = Timeline::new(changes);
            let spaces = (0..steps.len() as u64).flat_map(|timestamp| [0, 1, 2, 3].map(|pid| timeline.space(pid, timestamp).0));
            let addresses: Vec<_> = spaces.flat_map(|space| (0..42).map(move |at| (space, ProcessAddress(at)))).collect();
            prop_assert_eq!(&timeline.maps.locations(&addresses), &expected);
            let index = MapIndex::new(&timeline.maps);
            prop_assert_eq!(Vec::from_iter(addresses.iter().map(|&(space, address)| index.find(space, address))), expected);
        }

        #[test]
        fn an_address_belongs_to_the_latest_map_over_it(
            maps in prop::collection::vec((0..8u64, 0..40u64, 0..20u64), 0..12),
            now in 0..8u64,
        ) {
            let location = |file: usize, offset| Location { file: file as u32, offset: FileOffset(offset) };
            let timeline = Timeline::new(maps.iter().enumerate().map(|(file, &(time, start, length))| {
                (time, Change::Map { pid: 1, range: start..start + length, location: location(file, 100) })
            }).collect());
            for address in 0..60 {
                let over = maps.iter().enumerate().filter(|(_, m)| m.0 <= now && (m.1..m.1 + m.2).contains(&address));
                let expected = over.max_by_key(|(file, m)| (m.0, *file)).map(|(file, m)| location(file, 100 + address - m.1));
                prop_assert_eq!(timeline.maps.locations(&[(timeline.space(1, now).0, ProcessAddress(address))]), [expected]);
            }
        }
    }
}
