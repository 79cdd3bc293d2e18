//! The second walk: adds up the samples.
//!
//! A sample costs one hash lookup. Addresses become locations once per distinct address, at the end.

mod addresses;
mod branches;
mod chains;
mod counters;
mod unwinding;
mod window;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use linux_perf_event_reader::constants::{
    PERF_RECORD_MISC_CPUMODE_MASK, PERF_RECORD_MISC_EXACT_IP, PERF_RECORD_MISC_GUEST_KERNEL,
    PERF_RECORD_MISC_GUEST_USER, PERF_RECORD_MISC_HYPERVISOR, PERF_RECORD_MISC_KERNEL,
};
use linux_perf_event_reader::{AttrFlags, RecordType};
use rustc_hash::{FxHashMap, FxHashSet};

use super::attrs::UserFrames;
use super::chain_list::ChainList;
use super::container::Container;
use super::counts::{Cost, Hit, TakenBranch};
use super::events::RecordedEvent;
use super::files::{Location, MappedFile};
use super::filter::Filter;
use super::maps::{AddressSpace, ProcessAddress};
use super::records::{self, Record};
use super::sample::Sample;
use super::stack_copy::Unwinder;
use super::survey::Survey;
use super::threads::{Thread, Threads};
use super::timeline::Timestamp;
use crate::graph::Family;
use addresses::RuntimeAddress;
use branches::Branches;
use chains::{Chains, Unwound};
use counters::{Backlog, Counters, Reading};

pub(super) struct Tally {
    pub(super) hits: Vec<Hit>,
    pub(super) threads: Vec<Thread>,
    pub(super) chains: ChainList,
    pub(super) frames: Vec<Location>,
    pub(super) branches: Vec<TakenBranch>,
    /// Anonymous memory that processes inherited. These files are numbered after the survey's.
    pub(super) more_files: Vec<MappedFile>,
    /// The survey's, completed with what only samples tell.
    pub(super) events: Vec<RecordedEvent>,
    /// Sample records, filtered or not.
    pub(super) records: u64,
    pub(super) fingerprint: u64,
    pub(super) duration: Duration,
    /// Whether samples hold copies of the stack of a processor that cannot be unwound.
    pub(super) not_unwound: bool,
}

pub(super) fn add_up(
    container: &Container,
    survey: &Survey,
    filter: &Filter,
    with_chains: bool,
    unwinder: Option<&dyn Unwinder>,
) -> Result<Tally> {
    let address_bits = if survey.family == Some(Family::Arm) { !1 } else { !0 };
    let mut walk = Walk {
        survey,
        filter,
        kept_times: window::kept_times(container, survey, filter)?,
        threads: Threads::default(),
        with_chains,
        latest: None,
        address_bits,
        costs: FxHashMap::default(),
        chains: Chains::new(survey, address_bits),
        branches: Branches::default(),
        counters: Counters::default(),
        backlog: Backlog::new(),
        exact_samples: vec![0; survey.events.len()],
        records: 0,
        fingerprint: 0,
        times: (u64::MAX, 0),
    };
    if let Some(unwinder) = unwinder {
        unwinding::walk(container, survey, unwinder, &mut |record, it| walk.add(record, it))?;
        return Ok(walk.finish());
    }
    let source = container.input.reader(container.records.clone());
    records::walk(source, container.records.start, container.expansion_limit, |record| {
        if record.kind == RecordType::SAMPLE { walk.add(record, None) } else { Ok(()) }
    })?;
    Ok(walk.finish())
}

struct Walk<'a> {
    survey: &'a Survey,
    filter: &'a Filter,
    kept_times: Option<Range<u64>>,
    threads: Threads,
    with_chains: bool,
    /// On ARM, bit 0 of an address only says that the code is Thumb.
    address_bits: u64,
    /// The last answer of [`Self::space`], since most samples are in the process of the one before.
    latest: Option<(u32, AddressSpace, Range<Timestamp>)>,
    /// By address, event, call chain and thread.
    costs: FxHashMap<(RuntimeAddress, u32, Option<u32>, u32), Cost>,
    chains: Chains<'a>,
    branches: Branches,
    counters: Counters,
    /// A sample has no target if it is filtered out.
    backlog: Backlog<Option<(RuntimeAddress, Option<u32>, u32)>>,
    /// For each event, the samples that the kernel marked as exact.
    exact_samples: Vec<u64>,
    records: u64,
    fingerprint: u64,
    /// Of the first sample and the last.
    times: (u64, u64),
}

/// Whether nearly all of an event's samples were marked as lying on the instruction that caused
/// them. Even precise hardware fails now and then. That the user asked for precision proves
/// nothing, because processors that have none accept `cycles:P` too.
fn is_precise(exact: u64, samples: u64) -> bool {
    exact > 0 && exact >= samples - samples / 100
}

impl Walk<'_> {
    #[inline(always)]
    fn add(&mut self, record: Record, unwound: Option<Unwound>) -> Result<()> {
        let survey = self.survey;
        let index = survey.attrs.of_sample(record.body);
        let attr = &survey.attrs[index];
        let sample = Sample::parse(record.body, attr).ok_or_else(|| record.corrupt())?;
        let timestamp = survey.timestamp(&sample, self.records);
        self.records += 1;
        if let Some(time) = sample.time {
            self.times = (self.times.0.min(time), self.times.1.max(time));
        }
        let details = sample.time.unwrap_or(0) ^ sample.period << 32 ^ attr.number.config << 24;
        self.fingerprint = (self.fingerprint.rotate_left(5) ^ sample.ip.0).wrapping_add(details);

        let space = self.space(sample.pid, timestamp);
        let ip = ProcessAddress(sample.ip.0 & self.address_bits);
        let wanted = self.wants(&sample, timestamp);
        let thread = if wanted && self.with_chains { self.thread(&sample, timestamp) } else { 0 };
        // A guest's callers and branches cannot be looked up any more than its address.
        let (address, wants_history) = match record.misc & PERF_RECORD_MISC_CPUMODE_MASK {
            PERF_RECORD_MISC_KERNEL | PERF_RECORD_MISC_HYPERVISOR => {
                (RuntimeAddress { address: ip, space: None }, wanted)
            }
            PERF_RECORD_MISC_GUEST_KERNEL | PERF_RECORD_MISC_GUEST_USER => {
                (RuntimeAddress::IN_GUEST, false)
            }
            _ => (RuntimeAddress { address: ip, space: Some(space) }, wanted),
        };
        if record.misc & PERF_RECORD_MISC_EXACT_IP != 0 && wanted {
            self.exact_samples[survey.event_of_attr[index] as usize] += 1;
        }
        let chain = if wants_history && self.with_chains {
            self.chains.add(&sample, unwound, attr, space, address.space.is_none())
        } else {
            None
        };
        let mut charge = |event: u32, count: u64| {
            if wanted {
                let (key, cost) = ((address, event, chain, thread), Cost { samples: 1, count });
                // `entry` is not inlined, and passing it the key through memory doubles the time.
                match self.costs.get_mut(&key) {
                    Some(known) => *known += cost,
                    None => _ = self.costs.insert(key, cost),
                }
            }
        };
        let counters = sample.counters.as_ref();
        match counters.and_then(|counters| Some((counters.values()?, counters.times))) {
            None => charge(survey.event_of_attr[index], sample.period),
            // Values are cumulative, so even a sample that is filtered out must be read.
            Some((values, times)) => {
                let tid = if attr.flags.contains(AttrFlags::INHERIT) { sample.tid } else { 0 };
                let reading = |id, value| {
                    let event = survey.event_of_attr[survey.attrs.with_id(id).unwrap_or(0)];
                    Reading { event, value, times }
                };
                if attr.flags.contains(AttrFlags::WRITE_BACKWARD) {
                    let readings = values.map(|(id, value)| ((id, tid), reading(id, value)));
                    self.backlog
                        .add(readings.collect(), wanted.then_some((address, chain, thread)));
                } else {
                    for (id, value) in values {
                        let reading = reading(id, value);
                        match self.counters.advance((id, tid), reading) {
                            0 => {}
                            count => charge(reading.event, count),
                        }
                    }
                }
            }
        }
        if !sample.branches.is_empty()
            && wants_history
            && attr.user_frames != UserFrames::InBranchStack
        {
            let sampled = if self.filter.dsos.is_empty() { None } else { Some(address) };
            self.branches.add(&sample, attr, space, sampled);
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
    fn thread(&mut self, sample: &Sample, timestamp: Timestamp) -> u32 {
        let thread =
            self.threads.number((sample.pid, sample.tid), timestamp, &self.survey.timeline);
        if let Some(time) = sample.time {
            self.threads.note_activity(thread, time, self.times.1 - self.times.0);
        }
        thread
    }

    #[inline]
    fn wants(&self, sample: &Sample, timestamp: Timestamp) -> bool {
        let Filter { pids, tids, comms, cpus, .. } = self.filter;
        let is_named = || {
            self.survey
                .timeline
                .name(sample.tid, timestamp)
                .is_some_and(|name| comms.iter().any(|comm| **comm == **name))
        };
        (pids.is_empty() || pids.contains(&sample.pid))
            && (tids.is_empty() || tids.contains(&sample.tid))
            && (cpus.is_empty() || sample.cpu.is_some_and(|cpu| cpus.contains(&cpu)))
            && (self.kept_times.as_ref())
                .is_none_or(|kept| sample.time.is_some_and(|time| kept.contains(&time)))
            && (comms.is_empty() || is_named())
    }

    fn finish(self) -> Tally {
        let Self { survey, filter, mut costs, mut chains, branches, mut counters, .. } = self;
        self.backlog.settle(&mut counters, |target, event, count| {
            if let Some((address, chain, thread)) = *target {
                *costs.entry((address, event, chain, thread)).or_default() +=
                    Cost { samples: 1, count };
            }
        });
        let mut events = survey.events.clone();
        let scales = counters.scales(events.len());
        let mut samples = vec![0; events.len()];
        costs.iter().for_each(|(&(_, event, ..), cost)| samples[event as usize] += cost.samples);
        for (index, event) in events.iter_mut().enumerate() {
            event.scale = scales[index];
            event.precise = is_precise(self.exact_samples[index], samples[index]);
        }
        // Without user frames, each total cost would wrongly equal the function's own.
        let not_unwound = chains.are_of_other_processor();
        if not_unwound {
            chains.clear();
        }
        let branch_addresses = Vec::from_iter(branches.addresses().collect::<FxHashSet<_>>());
        let runtime_addresses = costs
            .keys()
            .map(|(address, ..)| address)
            .chain(&chains.frames)
            .chain(&branch_addresses);
        let (locations, more_files) =
            addresses::locate(survey, &Vec::from_iter(runtime_addresses.copied()));
        let (of_hits, rest) = locations.split_at(costs.len());
        let (of_frames, of_branches) = rest.split_at(chains.frames.len());
        let of_branches = branch_addresses.into_iter().zip(of_branches.iter().copied()).collect();
        let is_named = |file: &MappedFile| filter.dsos.iter().any(|name| file.is_called(name));
        let named: Vec<bool> =
            survey.files.iter().map(Arc::as_ref).chain(&more_files).map(is_named).collect();
        let is_wanted =
            |location: Location| filter.dsos.is_empty() || named[location.file as usize];
        let hits =
            costs.iter().zip(of_hits).map(|((&(_, event, chain, thread), &cost), &location)| Hit {
                location,
                event,
                thread,
                chain: if not_unwound { None } else { chain },
                cost,
            });
        let (chains, frames) = chains.finish(of_frames);
        Tally {
            hits: hits.filter(|hit| is_wanted(hit.location)).collect(),
            frames,
            chains,
            branches: branches.located(&of_branches, is_wanted),
            threads: self.threads.finish(self.times.0),
            more_files,
            events,
            records: self.records,
            fingerprint: self.fingerprint,
            duration: Duration::from_nanos(self.times.1.saturating_sub(self.times.0)),
            not_unwound,
        }
    }
}
