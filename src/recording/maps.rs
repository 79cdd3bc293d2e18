//! Every version of every process's maps.
//!
//! A version is its parent and one more map, and a forked process starts from its parent's version.
//! So the versions are a tree, and a fork costs the same however many maps it inherits. To look
//! addresses up, the tree is walked once with one table, whose changes are undone on the way back.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Place;
use crate::graph::FileOffset;

/// An address in a running process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ProcessAddress(pub(super) u64);

/// One version of one process's maps. The default has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Space(u32);

struct Version {
    pid: u32,
    parent: Space,
    added: Option<(Range<u64>, Place)>,
}

/// All but the empty one, in order.
#[derive(Default)]
pub(super) struct Versions(Vec<Version>);

impl Versions {
    pub(super) fn add(
        &mut self,
        pid: u32,
        parent: Space,
        added: Option<(Range<u64>, Place)>,
    ) -> Space {
        self.0.push(Version { pid, parent, added });
        Space(self.0.len() as u32)
    }

    /// The process whose maps these are.
    pub(super) fn owner(&self, space: Space) -> Option<u32> {
        self.get(space).map(|version| version.pid)
    }

    /// The place of each address, if it was mapped.
    pub(super) fn places(&self, addresses: &[(Space, ProcessAddress)]) -> Vec<Option<Place>> {
        let children = BySpace::new(self.0.iter().map(|version| version.parent));
        let asked = BySpace::new(addresses.iter().map(|&(space, _)| space));
        let mut places = vec![None; addresses.len()];
        let mut walk = Walk { maps: BTreeMap::new(), steps: vec![Step::Enter(Space::default())] };
        while let Some(step) = walk.steps.pop() {
            match step {
                Step::Enter(space) => {
                    if let Some((range, place)) = self.get(space).and_then(|it| it.added.as_ref()) {
                        walk.insert(range.clone(), *place);
                    }
                    asked.of(space).for_each(|at| places[at] = walk.find(addresses[at].1));
                    walk.steps
                        .extend(children.of(space).map(|at| Step::Enter(Space(at as u32 + 1))));
                }
                Step::Restore(start, map) => _ = walk.swap(start, map),
            }
        }
        places
    }

    fn get(&self, space: Space) -> Option<&Version> {
        self.0.get(space.0.checked_sub(1)? as usize)
    }
}

/// The positions at which each space occurs in a list.
struct BySpace(Vec<(Space, u32)>);

impl BySpace {
    fn new(spaces: impl Iterator<Item = Space>) -> Self {
        let mut positions: Vec<_> = spaces.zip(0..).collect();
        positions.sort_unstable();
        Self(positions)
    }

    fn of(&self, space: Space) -> impl Iterator<Item = usize> {
        let rest = &self.0[self.0.partition_point(|&(other, _)| other < space)..];
        rest.iter().take_while(move |&&(other, _)| other == space).map(|&(_, at)| at as usize)
    }
}

/// Where a map ends, and what lies at its start.
type Map = (u64, Place);

enum Step {
    Enter(Space),
    Restore(u64, Option<Map>),
}

struct Walk {
    /// By their start.
    maps: BTreeMap<u64, Map>,
    /// What is left to do, last first.
    steps: Vec<Step>,
}

impl Walk {
    fn find(&self, address: ProcessAddress) -> Option<Place> {
        let (&start, &(end, place)) = self.maps.range(..=address.0).next_back()?;
        (address.0 < end).then(|| advanced(place, address.0 - start))
    }

    /// A new map replaces whatever it overlaps.
    fn insert(&mut self, range: Range<u64>, place: Place) {
        if range.is_empty() {
            return;
        }
        let overlapped =
            self.maps.range(..range.end).rev().take_while(|(_, (end, _))| *end > range.start);
        for (start, (end, old)) in overlapped.map(|(start, map)| (*start, *map)).collect::<Vec<_>>()
        {
            self.set(start, (start < range.start).then_some((range.start, old)));
            if end > range.end {
                self.set(range.end, Some((end, advanced(old, range.end - start))));
            }
        }
        self.set(range.start, Some((range.end, place)));
    }

    fn set(&mut self, start: u64, map: Option<Map>) {
        let old = self.swap(start, map);
        // With no version left to enter, there is no way back.
        if !self.steps.is_empty() {
            self.steps.push(Step::Restore(start, old));
        }
    }

    fn swap(&mut self, start: u64, map: Option<Map>) -> Option<Map> {
        match map {
            Some(map) => self.maps.insert(start, map),
            None => self.maps.remove(&start),
        }
    }
}

fn advanced(place: Place, bytes: u64) -> Place {
    Place { offset: FileOffset(place.offset.0.wrapping_add(bytes)), ..place }
}
