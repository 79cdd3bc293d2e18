//! Like entries of the branch stacks, added up.

use linux_perf_event_reader::BranchSampleFormat;
use rustc_hash::FxHashMap;

use super::addresses::{Locations, RuntimeAddress};
use crate::recording::attrs::Attr;
use crate::recording::maps::{AddressSpace, ProcessAddress};
use crate::recording::sample::Sample;
use crate::recording::{BranchCounts, Cycles, Location, TakenBranch};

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
    fn site(&self, address: u64) -> RuntimeAddress {
        RuntimeAddress { address: ProcessAddress(address), space: Some(self.space) }
    }
}

#[derive(Default)]
pub(super) struct Branches(FxHashMap<Key, BranchCounts>);

impl Branches {
    pub(super) fn add(
        &mut self,
        sample: &Sample,
        attr: &Attr,
        space: AddressSpace,
        site: Option<RuntimeAddress>,
    ) {
        let entry =
            |index: usize| sample.branches.get(index).map(|words| words.map(u64::from_le_bytes));
        let cycles_of = |flags: u64| flags >> 4 & 0xffff;
        // With a filter on the kind of branch, others were taken between two entries.
        let every_branch = attr.layout.branch_sample_format.contains(BranchSampleFormat::ANY);
        let timed = entry(0).is_some_and(|[_, _, flags]| cycles_of(flags) > 0);
        for (index, [from, to, flags]) in (0..).map_while(entry).enumerate() {
            let older = entry(index + 1);
            let start = older.map(|[_, to, _]| to).filter(|_| every_branch);
            let repeats_next = index == 0 && older.is_some_and(|older| older[..2] == [from, to]);
            let counts = self
                .0
                .entry(Key { sample: site, space, start, from, to, repeats_next })
                .or_default();
            counts.taken += 1;
            counts.judged += u64::from(flags & 3 != 0);
            counts.mispredicted += flags & 1;
            let (cycles, runs) = (cycles_of(flags), u64::from(timed && cycles_of(flags) > 0));
            counts.cycles += Cycles { runs, sum: cycles, min: cycles, max: cycles };
        }
    }

    pub(super) fn sites(&self) -> impl Iterator<Item = RuntimeAddress> {
        self.0.keys().flat_map(|key| {
            let addresses = key.start.into_iter().chain([key.from, key.to]);
            addresses.map(|address| key.site(address)).chain(key.sample)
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
            .filter(|(key, _)| key.sample.is_none_or(|site| is_wanted(locations[&site])));
        let location = |(key, &counts): (&Key, _)| {
            let at = |address| locations[&key.site(address)];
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
