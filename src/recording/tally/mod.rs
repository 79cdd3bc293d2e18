//! The second walk: adds up the samples.
//!
//! A sample costs one hash lookup. Addresses become locations once per distinct address, at the end.

mod addresses;
mod branches;
mod chains;
mod counters;

use std::ops::Range;

use anyhow::Result;
use linux_perf_event_reader::{AttrFlags, CpuMode, RecordType, SampleFormat};
use rustc_hash::{FxHashMap, FxHashSet};

use super::attrs::Attr;
use super::container::Container;
use super::maps::{AddressSpace, ProcessAddress};
use super::records::{self, Record};
use super::sample::Sample;
use super::survey::Survey;
use super::timeline::Timestamp;
use super::{Cost, Filter, Hit, Location, MappedFile, TakenBranch};
use crate::graph::Family;
use addresses::RuntimeAddress;
use branches::Branches;
pub(super) use chains::ChainList;
use chains::Chains;
use counters::{Counters, Reading};

pub(super) struct Tally {
    pub(super) hits: Vec<Hit>,
    pub(super) chains: ChainList,
    pub(super) frames: Vec<Location>,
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
        chains: Chains::default(),
        branches: Branches::default(),
        counters: Counters::default(),
        records: 0,
        fingerprint: 0,
    };
    let source = container.input.reader(container.records.clone());
    records::walk(source, container.records.start, container.input.len(), |record| {
        if record.kind == RecordType::SAMPLE { walk.add(record) } else { Ok(()) }
    })?;
    Ok(walk.finish())
}

struct Walk<'a> {
    survey: &'a Survey,
    filter: &'a Filter,
    with_chains: bool,
    /// On ARM, bit 0 of an address only says that the code is Thumb.
    address_bits: u64,
    /// Most samples are in the process of the one before.
    latest: Option<(u32, AddressSpace, Range<Timestamp>)>,
    /// By site, event and call chain.
    costs: FxHashMap<(RuntimeAddress, u32, Option<u32>), Cost>,
    chains: Chains,
    branches: Branches,
    counters: Counters,
    records: u64,
    fingerprint: u64,
}

impl Walk<'_> {
    #[inline]
    fn add(&mut self, record: Record) -> Result<()> {
        let survey = self.survey;
        let index = survey.attrs.of_sample(record.body);
        let attr = &survey.attrs[index];
        let sample = Sample::parse(record.body, attr).ok_or_else(|| record.corrupt())?;
        let timestamp = sample.time.filter(|_| survey.by_time).unwrap_or(self.records);
        self.records += 1;
        let essence = sample.time.unwrap_or(0) ^ sample.period << 32 ^ attr.number.config << 24;
        self.fingerprint = (self.fingerprint.rotate_left(5) ^ sample.ip.0).wrapping_add(essence);

        let space = self.space(sample.pid, timestamp);
        let in_kernel =
            matches!(CpuMode::from_misc(record.misc), CpuMode::Kernel | CpuMode::GuestKernel);
        let address = ProcessAddress(sample.ip.0 & self.address_bits);
        let site = RuntimeAddress { address, space: (!in_kernel).then_some(space) };
        let wanted = self.wants_thread(&sample, timestamp);
        let chain = if wanted && self.with_chains {
            self.chains.add(&sample, space, in_kernel, self.address_bits)
        } else {
            None
        };
        let mut charge = |event: u32, count: u64| {
            if wanted {
                *self.costs.entry((site, event, chain)).or_default() += Cost { samples: 1, count };
            }
        };
        let counters = sample.counters.as_ref();
        match counters.and_then(|counters| Some((counters.values()?, counters.times))) {
            None => charge(survey.event_of_attr[index], sample.period),
            // Values are cumulative, so even a sample that is filtered out must be read.
            Some((values, times)) => {
                let thread = if attr.flags.contains(AttrFlags::INHERIT) { sample.tid } else { 0 };
                for (id, value) in values {
                    let event = survey.event_of_attr[survey.attrs.with_id(id).unwrap_or(0)];
                    match self.counters.advance(id, thread, Reading { event, value, times }) {
                        0 => {}
                        count => charge(event, count),
                    }
                }
            }
        }
        if wanted && !sample.branches.is_empty() {
            self.branches.add(&sample, attr, space, (!self.filter.dsos.is_empty()).then_some(site));
        }
        Ok(())
    }

    #[inline]
    fn space(&mut self, pid: u32, timestamp: Timestamp) -> AddressSpace {
        match &self.latest {
            Some((latest, space, lifetime)) if *latest == pid && lifetime.contains(&timestamp) => {
                *space
            }
            _ => {
                let (space, lifetime) = self.survey.timeline.space(pid, timestamp);
                self.latest = Some((pid, space, lifetime));
                space
            }
        }
    }

    #[inline]
    fn wants_thread(&self, sample: &Sample, timestamp: Timestamp) -> bool {
        let Filter { pids, tids, comms, .. } = self.filter;
        let is_named = || {
            self.survey
                .timeline
                .name(sample.tid, timestamp)
                .is_some_and(|name| comms.iter().any(|comm| **comm == **name))
        };
        (pids.is_empty() || pids.contains(&sample.pid))
            && (tids.is_empty() || tids.contains(&sample.tid))
            && (comms.is_empty() || is_named())
    }

    fn finish(self) -> Tally {
        let Self { survey, filter, costs, mut chains, branches, .. } = self;
        // Such chains would make every total equal to the self cost.
        let copies_stack =
            |attr: &Attr| attr.layout.sample_format.contains(SampleFormat::STACK_USER);
        let not_unwound = self.with_chains
            && survey.attrs.iter().any(copies_stack)
            && chains.stop_at_the_kernels_edge();
        if not_unwound {
            chains = Chains::default();
        }
        let branch_sites = Vec::from_iter(branches.sites().collect::<FxHashSet<_>>());
        let sites = costs.keys().map(|(site, ..)| site).chain(&chains.frames).chain(&branch_sites);
        let (locations, more_files) = addresses::locate(survey, &Vec::from_iter(sites.copied()));
        let (of_hits, rest) = locations.split_at(costs.len());
        let (of_frames, of_branches) = rest.split_at(chains.frames.len());
        let of_branches = branch_sites.into_iter().zip(of_branches.iter().copied()).collect();
        let is_named = |file: &MappedFile| filter.dsos.iter().any(|name| file.is_called(name));
        let named: Vec<bool> = survey.files.iter().chain(&more_files).map(is_named).collect();
        let is_wanted =
            |location: Location| filter.dsos.is_empty() || named[location.file as usize];
        let hits = costs.iter().zip(of_hits).map(|((&(_, event, chain), &cost), &location)| Hit {
            location,
            event,
            chain: chain.filter(|_| !not_unwound),
            cost,
        });
        Tally {
            hits: hits.filter(|hit| is_wanted(hit.location)).collect(),
            frames: of_frames.iter().copied().map(addresses::as_caller).collect(),
            chains: chains.list,
            branches: branches.located(&of_branches, is_wanted),
            more_files,
            scales: self.counters.scales(survey.events.len()),
            records: self.records,
            fingerprint: self.fingerprint,
            not_unwound,
        }
    }
}
