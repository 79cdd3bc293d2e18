//! Every version of every process's maps.
//!
//! A version is its parent and one more map, and a forked process starts from its parent's version.
//! So the versions are a tree, and a fork costs the same however many maps it inherits. To look
//! addresses up, the tree is walked once with one table, whose changes are undone on the way back.

use std::collections::BTreeMap;
use std::ops::Range;

use super::files::Location;
use crate::graph::FileOffset;

/// An address in a running process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ProcessAddress(pub(super) u64);

/// One version of one process's maps. The default has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct AddressSpace(u32);

pub(super) struct Version {
    pid: u32,
    pub(super) parent: AddressSpace,
    /// `None` in the first version of a forked process.
    pub(super) added: Option<(Range<u64>, Location)>,
}

/// Every version but the empty one. An [`AddressSpace`] is an index into these, plus one.
#[derive(Default)]
pub(super) struct Versions(Vec<Version>);

impl Versions {
    pub(super) fn add(
        &mut self,
        pid: u32,
        parent: AddressSpace,
        added: Option<(Range<u64>, Location)>,
    ) -> AddressSpace {
        self.0.push(Version { pid, parent, added });
        AddressSpace(self.0.len() as u32)
    }

    /// The process whose maps these are.
    pub(super) fn owner(&self, space: AddressSpace) -> Option<u32> {
        self.get(space).map(|version| version.pid)
    }

    /// The location of each address, if it was mapped.
    pub(super) fn locations(
        &self,
        addresses: &[(AddressSpace, ProcessAddress)],
    ) -> Vec<Option<Location>> {
        let children = ByAddressSpace::new(self.0.iter().map(|version| version.parent));
        let asked = ByAddressSpace::new(addresses.iter().map(|&(space, _)| space));
        let mut locations = vec![None; addresses.len()];
        let mut walk =
            Walk { maps: BTreeMap::new(), steps: vec![Step::Enter(AddressSpace::default())] };
        while let Some(step) = walk.steps.pop() {
            match step {
                Step::Enter(space) => {
                    if let Some((range, location)) =
                        self.get(space).and_then(|it| it.added.as_ref())
                    {
                        walk.insert(range.clone(), *location);
                    }
                    asked.of(space).for_each(|at| locations[at] = walk.find(addresses[at].1));
                    walk.steps.extend(
                        children.of(space).map(|at| Step::Enter(AddressSpace(at as u32 + 1))),
                    );
                }
                Step::Restore(start, map) => _ = walk.swap(start, map),
            }
        }
        locations
    }

    /// Each version, the oldest first.
    pub(super) fn iter(&self) -> impl Iterator<Item = (AddressSpace, &Version)> {
        (1..).map(AddressSpace).zip(&self.0)
    }

    pub(super) fn get(&self, space: AddressSpace) -> Option<&Version> {
        self.0.get(space.0.checked_sub(1)? as usize)
    }
}

/// The positions at which each space occurs in a list.
struct ByAddressSpace(Vec<(AddressSpace, u32)>);

impl ByAddressSpace {
    fn new(spaces: impl Iterator<Item = AddressSpace>) -> Self {
        let mut positions: Vec<_> = spaces.zip(0..).collect();
        positions.sort_unstable();
        Self(positions)
    }

    fn of(&self, space: AddressSpace) -> impl Iterator<Item = usize> {
        let rest = &self.0[self.0.partition_point(|&(other, _)| other < space)..];
        rest.iter().take_while(move |&&(other, _)| other == space).map(|&(_, at)| at as usize)
    }
}

/// Where a map ends, and what lies at its start.
type Map = (u64, Location);

enum Step {
    Enter(AddressSpace),
    Restore(u64, Option<Map>),
}

struct Walk {
    /// By their start.
    maps: BTreeMap<u64, Map>,
    /// What is left to do, last first.
    steps: Vec<Step>,
}

impl Walk {
    fn find(&self, address: ProcessAddress) -> Option<Location> {
        let (&start, &(end, location)) = self.maps.range(..=address.0).next_back()?;
        (address.0 < end).then(|| advanced(location, address.0 - start))
    }

    /// A new map replaces whatever it overlaps.
    fn insert(&mut self, range: Range<u64>, location: Location) {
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
        self.set(range.start, Some((range.end, location)));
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

pub(super) fn advanced(location: Location, bytes: u64) -> Location {
    Location { offset: FileOffset(location.offset.0.wrapping_add(bytes)), ..location }
}
