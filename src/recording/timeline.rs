//! What each process had mapped, and what each thread was called, at any moment.
//!
//! Every change makes a new version of a persistent tree. So samples can come in any order, and a
//! fork costs the same however many maps it inherits.

use std::ops::Range;

use rpds::RedBlackTreeMap;
use rustc_hash::FxHashMap;

use super::Place;
use crate::graph::FileOffset;

/// An address in a running process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ProcessAddress(pub(super) u64);

/// A time, or in a file that is applied in order, the number of samples so far.
pub(super) type Moment = u64;

/// The process under which the kernel's maps are recorded.
pub(super) const KERNEL: u32 = u32::MAX;

pub(super) enum Change {
    Map { pid: u32, range: Range<u64>, place: Place },
    Fork { pid: u32, tid: u32, parent_pid: u32, parent_tid: u32 },
    Rename { tid: u32, name: Box<str> },
}

/// Maps by their start: where each ends, and what lies at its start.
type Maps = RedBlackTreeMap<u64, (u64, Place)>;

/// One version of one process's maps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Space(u32);

const EMPTY: Space = Space(0);

/// A value and the moments from which each of its versions holds.
type History<T> = Vec<(Moment, T)>;

pub(super) struct Timeline {
    spaces: Vec<Maps>,
    processes: FxHashMap<u32, History<Space>>,
    names: FxHashMap<u32, History<Box<str>>>,
}

impl Timeline {
    pub(super) fn new(mut changes: Vec<(Moment, Change)>) -> Self {
        changes.sort_by_key(|&(moment, _)| moment);
        let mut timeline = Self {
            spaces: vec![Maps::new()],
            processes: Default::default(),
            names: Default::default(),
        };
        for (moment, change) in changes {
            match change {
                Change::Map { pid, range, place } => {
                    insert(timeline.maps_from(pid, moment), range, place)
                }
                Change::Rename { tid, name } => {
                    timeline.names.entry(tid).or_default().push((moment, name))
                }
                Change::Fork { pid, tid, parent_pid, parent_tid } => {
                    if pid != parent_pid {
                        let inherited = timeline.spaces
                            [timeline.space(parent_pid, moment).0.0 as usize]
                            .clone();
                        *timeline.maps_from(pid, moment) = inherited;
                    }
                    if let Some(name) = timeline.name(parent_tid, moment).map(Box::from) {
                        timeline.names.entry(tid).or_default().push((moment, name));
                    }
                }
            }
        }
        timeline
    }

    /// The version of a process's maps that starts at `moment`, which is made if need be.
    fn maps_from(&mut self, pid: u32, moment: Moment) -> &mut Maps {
        let history = self.processes.entry(pid).or_default();
        let space = match history.last().copied() {
            Some((since, space)) if since == moment => space,
            last => {
                let space = Space(self.spaces.len() as u32);
                self.spaces.push(self.spaces[last.map_or(EMPTY, |last| last.1).0 as usize].clone());
                history.push((moment, space));
                space
            }
        };
        &mut self.spaces[space.0 as usize]
    }

    /// A process's maps at `moment`, and the moments over which they stay the same.
    pub(super) fn space(&self, pid: u32, moment: Moment) -> (Space, Range<Moment>) {
        let history = self.processes.get(&pid).map_or(&[][..], Vec::as_slice);
        let (past, future) =
            history.split_at(history.partition_point(|&(since, _)| since <= moment));
        let (since, space) = past.last().copied().unwrap_or((0, EMPTY));
        (space, since..future.first().map_or(Moment::MAX, |next| next.0))
    }

    pub(super) fn name(&self, tid: u32, moment: Moment) -> Option<&str> {
        let history = self.names.get(&tid)?;
        Some(&history[..history.partition_point(|(since, _)| *since <= moment)].last()?.1)
    }

    pub(super) fn place(&self, space: Space, address: ProcessAddress) -> Option<Place> {
        let (&start, &(end, place)) =
            self.spaces[space.0 as usize].range(..=address.0).next_back()?;
        (address.0 < end).then(|| advanced(place, address.0 - start))
    }
}

fn advanced(place: Place, bytes: u64) -> Place {
    Place { offset: FileOffset(place.offset.0.wrapping_add(bytes)), ..place }
}

/// A new map replaces whatever it overlaps.
fn insert(maps: &mut Maps, range: Range<u64>, place: Place) {
    if range.is_empty() {
        return;
    }
    let overlapped = maps.range(..range.end).rev().take_while(|(_, (end, _))| *end > range.start);
    for (start, (end, old)) in overlapped.map(|(start, map)| (*start, *map)).collect::<Vec<_>>() {
        if start < range.start {
            maps.insert_mut(start, (range.start, old));
        } else if start > range.start {
            maps.remove_mut(&start);
        }
        if end > range.end {
            maps.insert_mut(range.end, (end, advanced(old, range.end - start)));
        }
    }
    maps.insert_mut(range.start, (range.end, place));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn an_address_belongs_to_the_latest_map_over_it(
            maps in prop::collection::vec((0..8u64, 0..40u64, 0..20u64), 0..12),
            now in 0..8u64,
        ) {
            let place = |file: usize, offset| Place { file: file as u32, offset: FileOffset(offset) };
            let timeline = Timeline::new(maps.iter().enumerate().map(|(file, &(time, start, length))| {
                (time, Change::Map { pid: 1, range: start..start + length, place: place(file, 100) })
            }).collect());
            for address in 0..60 {
                let over = maps.iter().enumerate().filter(|(_, m)| m.0 <= now && (m.1..m.1 + m.2).contains(&address));
                let expected = over.max_by_key(|(file, m)| (m.0, *file)).map(|(file, m)| place(file, 100 + address - m.1));
                prop_assert_eq!(timeline.place(timeline.space(1, now).0, ProcessAddress(address)), expected);
            }
        }
    }
}
