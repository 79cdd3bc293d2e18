//! What each process had mapped, and what each thread was called, at any moment.
//!
//! A sample only notes which version of its process's maps it ran under, so samples can come in any
//! order. The changes are replayed once, at the end, for all addresses together.

use std::ops::Range;
use std::rc::Rc;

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
    Rename { tid: u32, name: Rc<str> },
}

impl Change {
    /// The process whose maps it starts from, and the one that gets the result.
    fn processes(&self) -> Option<[u32; 2]> {
        match *self {
            Self::Map { pid, .. } => Some([pid, pid]),
            Self::Fork { pid, parent_pid, .. } => (pid != parent_pid).then_some([parent_pid, pid]),
            Self::Rename { .. } => None,
        }
    }
}

/// Maps by their start: where each ends, and what lies at its start. The tree is persistent, so a
/// fork costs the same however many maps it inherits.
type Maps = RedBlackTreeMap<u64, (u64, Place)>;

/// One version of one process's maps: the number of changes up to the one that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Space(u32);

/// A value and the moments from which each of its versions holds.
type History<T> = Vec<(Moment, T)>;

pub(super) struct Timeline {
    /// Those that concern maps, in order.
    changes: Vec<Change>,
    processes: FxHashMap<u32, History<Space>>,
    names: FxHashMap<u32, History<Rc<str>>>,
}

impl Timeline {
    pub(super) fn new(mut changes: Vec<(Moment, Change)>) -> Self {
        changes.sort_by_key(|&(moment, _)| moment);
        let mut timeline =
            Self { changes: Vec::new(), processes: Default::default(), names: Default::default() };
        // No record names the idle task.
        timeline.names.insert(0, vec![(0, "swapper".into())]);
        for (moment, change) in changes {
            let renamed = match &change {
                Change::Map { .. } => None,
                Change::Rename { tid, name } => Some((*tid, Rc::clone(name))),
                Change::Fork { tid, parent_tid, .. } => {
                    timeline.name(*parent_tid, moment).map(|name| (*tid, Rc::clone(name)))
                }
            };
            if let Some((tid, name)) = renamed {
                timeline.names.entry(tid).or_default().push((moment, name));
            }
            if let Some([_, pid]) = change.processes() {
                timeline.changes.push(change);
                timeline
                    .processes
                    .entry(pid)
                    .or_default()
                    .push((moment, Space(timeline.changes.len() as u32)));
            }
        }
        timeline
    }

    /// A process's maps at `moment`, and the moments over which they stay the same.
    pub(super) fn space(&self, pid: u32, moment: Moment) -> (Space, Range<Moment>) {
        let history = self.processes.get(&pid).map_or(&[][..], Vec::as_slice);
        let (past, future) =
            history.split_at(history.partition_point(|&(since, _)| since <= moment));
        let (since, space) = past.last().copied().unwrap_or((0, Space(0)));
        (space, since..future.first().map_or(Moment::MAX, |next| next.0))
    }

    pub(super) fn name(&self, tid: u32, moment: Moment) -> Option<&Rc<str>> {
        let history = self.names.get(&tid)?;
        Some(&history[..history.partition_point(|(since, _)| *since <= moment)].last()?.1)
    }

    /// The process whose maps these are.
    pub(super) fn owner(&self, space: Space) -> Option<u32> {
        self.changes.get(space.0.checked_sub(1)? as usize)?.processes().map(|[_, pid]| pid)
    }

    /// The place of each address, if it was mapped.
    pub(super) fn places(&self, addresses: &[(Space, ProcessAddress)]) -> Vec<Option<Place>> {
        let mut order: Vec<_> = addresses
            .iter()
            .zip(0..)
            .map(|(&(space, _), index): (_, u32)| (space, index))
            .collect();
        order.sort_unstable();
        let mut waiting = order.into_iter().skip_while(|&(space, _)| space == Space(0)).peekable();
        let mut places = vec![None; addresses.len()];
        let steps = || {
            self.changes
                .iter()
                .zip(1..)
                .filter_map(|(change, number)| Some((change, number, change.processes()?)))
        };
        let last_use: FxHashMap<u32, u32> =
            steps().flat_map(|(_, number, pids)| pids.map(|pid| (pid, number))).collect();
        let mut processes: FxHashMap<u32, Maps> = FxHashMap::default();
        for (change, number, [from, to]) in steps() {
            // Maps that nobody needs again are let go, so that a child need not copy what it changes.
            let is_last = from == to || last_use[&from] == number;
            let maps =
                if is_last { processes.remove(&from) } else { processes.get(&from).cloned() };
            let mut maps = maps.unwrap_or_default();
            if let Change::Map { range, place, .. } = change {
                insert(&mut maps, range.clone(), *place);
            }
            while let Some((_, index)) = waiting.next_if(|&(space, _)| space == Space(number)) {
                places[index as usize] = find(&maps, addresses[index as usize].1);
            }
            if last_use[&to] != number {
                processes.insert(to, maps);
            }
        }
        places
    }
}

fn find(maps: &Maps, address: ProcessAddress) -> Option<Place> {
    let (&start, &(end, place)) = maps.range(..=address.0).next_back()?;
    (address.0 < end).then(|| advanced(place, address.0 - start))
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
                prop_assert_eq!(timeline.places(&[(timeline.space(1, now).0, ProcessAddress(address))]), [expected]);
            }
        }
    }
}
