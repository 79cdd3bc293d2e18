//! The second walk: adds up the samples.
//!
//! A sample costs one hash lookup. Addresses become places once per distinct address, at the end.

use std::ops::Range;

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use linux_perf_event_reader::constants::{PERF_CONTEXT_MAX, PERF_CONTEXT_USER};
use linux_perf_event_reader::{AttrFlags, BranchSampleFormat, CpuMode, RecordType, SampleFormat};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::attrs::Attr;
use super::container::Container;
use super::files::{KERNEL_FILE, UNKNOWN_FILE};
use super::records::{self, Record};
use super::sample::Sample;
use super::survey::Survey;
use super::timeline::{KERNEL, Moment, ProcessAddress, Space};
use super::{BranchCounts, Cost, Cycles, Filter, Hit, MappedFile, Place, TakenBranch};
use crate::graph::{Family, FileOffset};

#[derive(Default)]
pub(super) struct Tally {
    pub(super) hits: Vec<Hit>,
    pub(super) chains: Vec<Vec<u32>>,
    pub(super) frames: Vec<Place>,
    pub(super) branches: Vec<TakenBranch>,
    /// Those that come after the survey's.
    pub(super) more_files: Vec<MappedFile>,
    /// By event.
    pub(super) scales: Vec<Option<f64>>,
    /// Sample records, filtered or not.
    pub(super) records: u64,
    pub(super) fingerprint: u64,
    /// Whether samples hold copies of the stack that nobody has unwound.
    pub(super) not_unwound: bool,
}

pub(super) fn add_up(
    container: &Container,
    survey: &Survey,
    filter: &Filter,
    with_chains: bool,
) -> Result<Tally> {
    let mut walk = Walk {
        survey,
        filter,
        with_chains,

        latest: None,
        address_bits: if survey.family == Some(Family::Arm) { !1 } else { !0 },
        costs: FxHashMap::default(),
        chains: FxHashMap::default(),
        frames: IndexSet::default(),
        branches: FxHashMap::default(),
        counters: FxHashMap::default(),
        tally: Tally::default(),
    };
    let source = container.input.reader(container.records.clone());
    records::walk(source, container.records.start, container.input.len(), |record| {
        if record.kind == RecordType::SAMPLE { walk.add(record) } else { Ok(()) }
    })?;
    Ok(walk.finish())
}

/// An address, with all that is needed to find its place later.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Site {
    address: ProcessAddress,
    /// `None` in the kernel.
    space: Option<Space>,
}

#[derive(PartialEq, Eq, Hash)]
struct BranchKey {
    /// Where the sample was taken, if a filter will ask.
    sample: Option<Site>,
    space: Space,
    start: Option<u64>,
    from: u64,
    to: u64,
    echo: bool,
}

impl BranchKey {
    fn site(&self, address: u64) -> Site {
        Site { address: ProcessAddress(address), space: Some(self.space) }
    }
}

/// The latest reading of one counter.
#[derive(Default)]
struct Counter {
    event: u32,
    value: u64,
    times: Option<(u64, u64)>,
}

/// The numbers of call chains, by their words in the record.
type ChainNumbers = FxHashMap<Box<[[u8; 8]]>, u32>;

struct Walk<'a> {
    survey: &'a Survey,
    filter: &'a Filter,
    with_chains: bool,
    /// On ARM, bit 0 of an address only says that the code is Thumb.
    address_bits: u64,
    /// Most samples are in the process of the one before.
    latest: Option<(u32, Space, Range<Moment>)>,
    /// By site, event and call chain.
    costs: FxHashMap<(Site, u32, Option<u32>), Cost>,
    chains: FxHashMap<(Space, bool), ChainNumbers>,
    frames: IndexSet<Site, FxBuildHasher>,
    branches: FxHashMap<BranchKey, BranchCounts>,
    /// By event id, and by thread where threads inherit the event and so share its id.
    counters: FxHashMap<(u64, u32), Counter>,
    tally: Tally,
}

impl Walk<'_> {
    #[inline]
    fn add(&mut self, record: Record) -> Result<()> {
        let survey = self.survey;
        let index = survey.attrs.of_sample(record.body);
        let attr = &survey.attrs[index];
        let sample = Sample::parse(record.body, attr).ok_or_else(|| record.corrupt())?;
        let moment = sample.time.filter(|_| survey.by_time).unwrap_or(self.tally.records);
        self.tally.records += 1;
        self.tally.fingerprint = (self.tally.fingerprint.rotate_left(5) ^ sample.ip.0)
            .wrapping_add(
                sample.time.unwrap_or(0) ^ sample.period << 32 ^ attr.number.config << 24,
            );

        let space = self.space(sample.pid, moment);
        let in_kernel =
            matches!(CpuMode::from_misc(record.misc), CpuMode::Kernel | CpuMode::GuestKernel);
        let address = ProcessAddress(sample.ip.0 & self.address_bits);
        let site = Site { address, space: (!in_kernel).then_some(space) };
        let wanted = self.wants_thread(&sample, moment);
        let chain =
            if wanted && self.with_chains { self.chain(&sample, space, in_kernel) } else { None };
        let mut charge = |event: u32, count: u64| {
            if wanted {
                *self.costs.entry((site, event, chain)).or_default() += Cost { samples: 1, count };
            }
        };
        match sample
            .counters
            .as_ref()
            .and_then(|counters| Some((counters.values()?, counters.times)))
        {
            None => charge(survey.event_of_attr[index], sample.period),
            // Values are cumulative, so even a sample that is filtered out must be read.
            Some((values, times)) => {
                let thread = if attr.flags.contains(AttrFlags::INHERIT) { sample.tid } else { 0 };
                for (id, value) in values {
                    let event = survey.event_of_attr[survey.attrs.with_id(id).unwrap_or(0)];
                    let counter = self.counters.entry((id, thread)).or_default();
                    if value > counter.value {
                        charge(event, value - counter.value);
                    }
                    *counter = Counter { event, value, times };
                }
            }
        }
        if wanted && !sample.branches.is_empty() {
            self.add_branches(&sample, attr, space, (!self.filter.dsos.is_empty()).then_some(site));
        }
        Ok(())
    }

    #[inline]
    fn space(&mut self, pid: u32, moment: Moment) -> Space {
        match &self.latest {
            Some((latest, space, lifetime)) if *latest == pid && lifetime.contains(&moment) => {
                *space
            }
            _ => {
                let (space, lifetime) = self.survey.timeline.space(pid, moment);
                self.latest = Some((pid, space, lifetime));
                space
            }
        }
    }

    #[inline]
    fn wants_thread(&self, sample: &Sample, moment: Moment) -> bool {
        let Filter { pids, tids, comms, .. } = self.filter;
        let is_named = || {
            self.survey
                .timeline
                .name(sample.tid, moment)
                .is_some_and(|name| comms.iter().any(|comm| **comm == **name))
        };
        (pids.is_empty() || pids.contains(&sample.pid))
            && (tids.is_empty() || tids.contains(&sample.tid))
            && (comms.is_empty() || is_named())
    }

    /// The number of the sample's callers. Samples differ in their own address, but share callers.
    fn chain(&mut self, sample: &Sample, space: Space, mut in_kernel: bool) -> Option<u32> {
        let is_own = |word: &[u8; 8]| u64::from_le_bytes(*word) == sample.ip.0;
        let own = sample.call_chain.iter().take(2).position(is_own).map_or(0, |at| at + 1);
        let callers = Some(&sample.call_chain[own..]).filter(|callers| !callers.is_empty())?;
        let number = self.tally.chains.len() as u32;
        let known = self.chains.entry((space, in_kernel)).or_default();
        if let Some(&number) = known.get(callers) {
            return Some(number);
        }
        known.insert(callers.into(), number);
        let mut frames = Vec::with_capacity(callers.len());
        // A return address lies just past its call. Where the kernel was entered is no such
        // address.
        let mut past_call = 1;
        for word in callers.iter().map(|word| u64::from_le_bytes(*word)) {
            if word >= PERF_CONTEXT_MAX {
                // Without frame pointers, any number can turn up. No chain goes back into the
                // kernel.
                (in_kernel, past_call) = (in_kernel && word != PERF_CONTEXT_USER, 0);
                continue;
            }
            let site = Site {
                address: ProcessAddress((word & self.address_bits).wrapping_sub(past_call)),
                space: (!in_kernel).then_some(space),
            };
            frames.push(self.frames.insert_full(site).0 as u32);
            past_call = 1;
        }
        self.tally.chains.push(frames);
        Some(number)
    }

    fn add_branches(&mut self, sample: &Sample, attr: &Attr, space: Space, site: Option<Site>) {
        let entry =
            |index: usize| sample.branches.get(index).map(|words| words.map(u64::from_le_bytes));
        let cycles_of = |flags: u64| flags >> 4 & 0xffff;
        // With a filter on the kind of branch, others were taken between two entries.
        let every_branch = attr.layout.branch_sample_format.contains(BranchSampleFormat::ANY);
        let timed = entry(0).is_some_and(|[_, _, flags]| cycles_of(flags) > 0);
        for (index, [from, to, flags]) in (0..).map_while(entry).enumerate() {
            let older = entry(index + 1);
            let key = BranchKey {
                sample: site,
                space,
                start: older.map(|[_, to, _]| to).filter(|_| every_branch),
                from,
                to,
                echo: index == 0 && older.is_some_and(|older| older[..2] == [from, to]),
            };
            let counts = self.branches.entry(key).or_default();
            counts.taken += 1;
            counts.judged += u64::from(flags & 3 != 0);
            counts.mispredicted += flags & 1;
            let cycles = cycles_of(flags);
            counts.cycles += Cycles {
                runs: (timed && cycles > 0).into(),
                sum: cycles,
                min: cycles,
                max: cycles,
            };
        }
    }

    /// The place of every site that was noted.
    fn places(&mut self) -> FxHashMap<Site, Place> {
        let of_branches = self.branches.keys().flat_map(|key| {
            [key.start, Some(key.from), Some(key.to)]
                .into_iter()
                .flatten()
                .map(|address| key.site(address))
        });
        let sites = self
            .costs
            .keys()
            .map(|&(site, ..)| site)
            .chain(self.frames.iter().copied())
            .chain(of_branches);
        let sampled = self.branches.keys().filter_map(|key| key.sample);
        let sites: Vec<Site> = sites.chain(sampled).collect::<FxHashSet<_>>().into_iter().collect();
        let timeline = &self.survey.timeline;
        let kernel = timeline.space(KERNEL, Moment::MAX).0;
        let found = timeline.places(
            &sites
                .iter()
                .map(|site| (site.space.unwrap_or(kernel), site.address))
                .collect::<Vec<_>>(),
        );
        let unmapped = |site: Site| Place {
            file: if site.space.is_some() { UNKNOWN_FILE } else { KERNEL_FILE },
            offset: FileOffset(site.address.0),
        };
        let (files, mut copies) = (&self.survey.files, IndexMap::new());
        let own = |(site, place): (Site, Option<Place>)| {
            let mut place = place.unwrap_or(unmapped(site));
            if let Some(pid) = site.space.and_then(|space| timeline.owner(space))
                && let Some(copy) = files[place.file as usize].inherited_by(pid)
            {
                place.file = (files.len() + copies.insert_full((place.file, pid), copy).0) as u32;
            }
            (site, place)
        };
        let places = sites.into_iter().zip(found).map(own).collect();
        self.tally.more_files = copies.into_values().collect();
        places
    }

    fn finish(mut self) -> Tally {
        // Chains that stop at the kernel's edge would make every total equal to the self cost.
        let copies_stack = self
            .survey
            .attrs
            .iter()
            .any(|attr| attr.layout.sample_format.contains(SampleFormat::STACK_USER));
        self.tally.not_unwound =
            self.with_chains && copies_stack && self.frames.iter().all(|site| site.space.is_none());
        if self.tally.not_unwound {
            self.tally.chains.clear();
            self.frames.clear();
        }
        let (places, dsos) = (self.places(), &self.filter.dsos);
        let wanted: Vec<bool> = self
            .survey
            .files
            .iter()
            .chain(&self.tally.more_files)
            .map(|file| dsos.is_empty() || dsos.iter().any(|name| file.is_called(name)))
            .collect();
        let hits = self.costs.iter().map(|(&(site, event, chain), &cost)| Hit {
            place: places[&site],
            event,
            chain: chain.filter(|_| !self.tally.not_unwound),
            cost,
        });
        self.tally.hits = hits.filter(|hit| wanted[hit.place.file as usize]).collect();
        self.tally.frames = self.frames.iter().map(|site| places[site]).collect();
        let branches = self
            .branches
            .iter()
            .filter(|(key, _)| key.sample.is_none_or(|site| wanted[places[&site].file as usize]));
        let branches = branches.map(|(key, &counts)| {
            let place = |address| places[&key.site(address)];
            TakenBranch {
                start: key.start.map(place),
                from: place(key.from),
                to: place(key.to),
                echo: key.echo,
                counts,
            }
        });
        self.tally.branches = branches.collect();
        let mut times = vec![(0, 0); self.survey.events.len()];
        for counter in self.counters.values() {
            let (enabled, running) = counter.times.unwrap_or_default();
            let total: &mut (u128, u128) = &mut times[counter.event as usize];
            *total = (total.0 + u128::from(enabled), total.1 + u128::from(running));
        }
        let scale = |(enabled, running): (u128, u128)| {
            (running > 0).then(|| enabled as f64 / running as f64)
        };
        self.tally.scales = times.into_iter().map(scale).collect();
        self.tally
    }
}
