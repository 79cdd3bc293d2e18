//! Adds up the entries of the branch stacks that have the same addresses.

use linux_perf_event_reader::BranchSampleFormat;
use rustc_hash::FxHashMap;

use super::addresses::{Locations, RuntimeAddress};
use crate::recording::attrs::Attr;
use crate::recording::counts::{BranchCounts, Cycles, TakenBranch};
use crate::recording::files::Location;
use crate::recording::maps::{AddressSpace, ProcessAddress};
use crate::recording::sample::Sample;

#[derive(PartialEq, Eq, Hash)]
struct Key {
    /// Where the sample was taken, if a filter will ask.
    sample: Option<RuntimeAddress>,
    space: AddressSpace,
    start: Option<u64>,
    from: u64,
    to: u64,
    repeats_next: bool,
}

impl Key {
    fn runtime_address(&self, address: u64) -> RuntimeAddress {
        RuntimeAddress { address: ProcessAddress(address), space: Some(self.space) }
    }
}

#[derive(Default)]
pub(super) struct Branches(FxHashMap<Key, BranchCounts>);

/// A `perf_branch_entry`.
#[derive(Clone, Copy)]
struct Entry {
    from: u64,
    to: u64,
    flags: u64,
}

impl Entry {
    fn new(words: &[[u8; 8]; 3]) -> Self {
        let [from, to, flags] = words.map(u64::from_le_bytes);
        Self { from, to, flags }
    }

    fn cycles(self) -> u64 {
        self.flags >> 4 & 0xffff
    }

    /// AMD's processors also record branches that they only speculated on, and then threw away.
    fn is_wrong_path(self) -> bool {
        const PERF_BR_SPEC_WRONG_PATH: u64 = 1;
        self.flags >> 24 & 3 == PERF_BR_SPEC_WRONG_PATH
    }

    /// Whether an aborted transaction or an interrupt moved control, and not the instruction at
    /// `from`. A run still starts at its target.
    fn is_interruption(self) -> bool {
        const ABORT: u64 = 1 << 3;
        const PERF_BR_IRQ: u64 = 12;
        self.flags & ABORT != 0 || self.flags >> 20 & 0xf == PERF_BR_IRQ
    }
}

impl Branches {
    pub(super) fn add(
        &mut self,
        sample: &Sample,
        attr: &Attr,
        space: AddressSpace,
        sampled: Option<RuntimeAddress>,
    ) {
        let mut entries = sample.branches.iter().map(Entry::new).filter(|it| !it.is_wrong_path());
        let Some(mut entry) = entries.next() else { return };
        // With a filter on the kind of branch, others were taken between two entries.
        let every_branch = attr.layout.branch_sample_format.contains(BranchSampleFormat::ANY);
        let timed = entry.cycles() > 0;
        let mut is_newest = true;
        loop {
            let (Entry { from, to, flags }, older) = (entry, entries.next());
            if !entry.is_interruption() {
                let start = if every_branch { older.map(|older| older.to) } else { None };
                let repeats_next =
                    is_newest && older.is_some_and(|older| (older.from, older.to) == (from, to));
                let key = Key { sample: sampled, space, start, from, to, repeats_next };
                let counts = self.0.entry(key).or_default();
                counts.taken += 1;
                // The lowest bit says that it was mispredicted, and the next that it was predicted.
                counts.judged += u64::from(flags & 3 != 0);
                counts.mispredicted += flags & 1;
                let (cycles, runs) = (entry.cycles(), u64::from(timed && entry.cycles() > 0));
                counts.cycles += Cycles { runs, sum: cycles, min: cycles, max: cycles };
            }
            let Some(older) = older else { return };
            (entry, is_newest) = (older, false);
        }
    }

    pub(super) fn addresses(&self) -> impl Iterator<Item = RuntimeAddress> {
        self.0.keys().flat_map(|key| {
            let addresses = key.start.into_iter().chain([key.from, key.to]);
            addresses.map(|address| key.runtime_address(address)).chain(key.sample)
        })
    }

    /// Those of the samples whose location `is_wanted`.
    pub(super) fn located(
        &self,
        locations: &Locations,
        is_wanted: impl Fn(Location) -> bool,
    ) -> Vec<TakenBranch> {
        let wanted = self
            .0
            .iter()
            .filter(|(key, _)| key.sample.is_none_or(|sampled| is_wanted(locations[&sampled])));
        let location = |(key, &counts): (&Key, _)| {
            let at = |address| locations[&key.runtime_address(address)];
            TakenBranch {
                start: key.start.map(at),
                from: at(key.from),
                to: at(key.to),
                repeats_next: key.repeats_next,
                counts,
            }
        };
        wanted.map(location).collect()
    }
}
