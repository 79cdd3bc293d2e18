//! The first walk: everything but the samples.

use std::sync::Arc;

use anyhow::{Result, ensure};
use linux_perf_data::{RawUserRecord, UserRecord, UserRecordType};
use linux_perf_event_reader::constants::{
    PERF_RECORD_MISC_FORK_EXEC, PERF_RECORD_MISC_MMAP_BUILD_ID,
};
use linux_perf_event_reader::{
    AttrFlags, CpuMode, Endianness, EventRecord, Mmap2FileId, RawData, RawEventRecord, RecordType,
    SampleFormat,
};
use rustc_hash::FxHashMap;

use super::attrs::{Attr, Attrs};
use super::chain_list::Origin;
use super::container::Container;
use super::deferred::{CALLCHAIN_DEFERRED, DeferredChains};
use super::events::{self, RecordedEvent};
use super::features::{Features, WallClock};
use super::files::{Files, Inode, KERNEL_FILE, Map, MappedFile};
use super::huge_pages;
use super::jit_code::{self, FindJitDump, MappedDump};
use super::kernel::Kernel;
use super::parts::Parts;
use super::processes::{self, Process};
use super::records::{self, Record};
use super::sample::Sample;
use super::timeline::{Change, KERNEL, Timeline, Timestamp};
use super::warning::Warning;
use crate::cursor::{Cursor, words};
use crate::graph::Family;
use crate::text::{decode, grouped};

/// The most map and task records that are read, since each takes a few hundred bytes of memory.
const MOST_CHANGES: usize = 4_000_000;
const PROT_EXEC: u32 = 4;
const PROT_JIT: u32 = 0x4000;
/// Marks a count of the samples that the user's own BPF filter left out (`perf record --filter`).
const DROPPED_BY_FILTER: u16 = 1 << 15;

pub(super) struct Survey {
    pub(super) attrs: Attrs,
    pub(super) events: Vec<RecordedEvent>,
    pub(super) event_of_attr: Vec<u32>,
    pub(super) files: Vec<Arc<MappedFile>>,
    pub(super) timeline: Timeline,
    /// Whether records apply in the order of their times, because Linux perf writes each CPU's in
    /// turn. simpleperf's apply in the order of the file, since many of its maps have no true time.
    pub(super) by_time: bool,
    pub(super) machine: Option<String>,
    pub(super) family: Option<Family>,
    pub(super) host: Option<String>,
    pub(super) processes: FxHashMap<u32, Process>,
    pub(super) jit_dumps: FxHashMap<u32, Vec<MappedDump>>,
    pub(super) wall_clock: Option<WallClock>,
    pub(super) lost: u64,
    pub(super) damage: Option<Warning>,
    pub(super) deferred_chains: DeferredChains,
    /// Of the chains that samples hold whole.
    pub(super) origin_of_chains: Origin,
    /// There is just one unless chains are wanted, and samples hold copies of their stacks.
    pub(super) parts: Parts,
    pub(super) kernel: Option<Kernel>,
    pub(super) has_hardware_trace: bool,
    pub(super) by_simpleperf: bool,
}

impl Survey {
    #[inline]
    pub(super) fn timestamp(&self, sample: &Sample, samples_before: u64) -> Timestamp {
        match sample.time {
            Some(time) if self.by_time => time,
            _ => samples_before,
        }
    }

    pub(super) fn take(
        container: &Container,
        with_chains: bool,
        find_jit_dump: Option<FindJitDump>,
    ) -> Result<Self> {
        let mut walk = Walk {
            attrs: container.attrs.clone(),
            features: container.features.clone(),
            files: Files::new(),
            changes: Vec::new(),
            samples: 0,
            lost: [0; 2],
            deferred_chains: with_chains.then(DeferredChains::default),
            kernel: with_chains.then(Kernel::default),
            has_hardware_trace: false,
        };
        let limit = container.expansion_limit;
        records::walk(&container.features.initial_records[..], 0, limit, |record| {
            walk.visit(record)
        })?;
        let source = container.input.reader(container.records.clone());
        let (mut parts, mut copies_stacks) = (Parts::new(container.records.clone()), None);
        let partial = records::walk(source, container.records.start, limit, |record| {
            if record.kind == RecordType::SAMPLE {
                // In pipe mode the attrs are records, which come before the first sample.
                let any_copies = || with_chains && walk.attrs.iter().any(Attr::copies_stack);
                if *copies_stacks.get_or_insert_with(any_copies) {
                    parts.note_sample(record, walk.samples, &walk.attrs);
                }
                walk.samples += 1;
                return Ok(());
            }
            walk.visit(record)
        })?;
        if let Some(position) = partial
            && container.complete
        {
            return Err(records::corrupt(position));
        }
        let Walk { attrs, features, files, changes, lost, .. } = walk;
        ensure!(!attrs.is_empty(), "it describes no event; copy or record it again");
        let by_time = !features.by_simpleperf
            && attrs.iter().all(|attr| {
                attr.flags.contains(AttrFlags::SAMPLE_ID_ALL)
                    && attr.layout.sample_format.contains(SampleFormat::TIME)
            });
        let timed = |(order, time, change)| (if by_time { time } else { order }, change);
        let family = features.machine.as_deref().and_then(Family::of_machine);
        let (events, event_of_attr) = events::identify(&attrs, &features, family);
        let files = files.finish(&features);
        let processes = processes::gather(changes.iter().map(|(_, time, it)| (*time, it)), &files);
        let mut changes: Vec<_> = changes.into_iter().map(timed).collect();
        changes.sort_by_key(|&(timestamp, _)| timestamp);
        huge_pages::restore_files(&mut changes, &files);
        if let Some(kernel) = &mut walk.kernel {
            let listed = files[KERNEL_FILE as usize].build_id.clone();
            (kernel.build_id, kernel.release) =
                (kernel.build_id.take().or(listed), features.kernel_release);
        }
        let is_monotonic = by_time && attrs.iter().any(|attr| attr.is_monotonic);
        let jit_dumps = find_jit_dump
            .map(|find| jit_code::add_loads(&mut changes, &files, &processes, is_monotonic, find));
        let is_unwound = features.by_simpleperf && features.asks_for_unwinding
            || attrs.iter().any(Attr::copies_stack);
        Ok(Self {
            origin_of_chains: if is_unwound { Origin::Unwinding } else { Origin::FramePointers },
            attrs,
            events,
            event_of_attr,
            files: files.into_iter().map(Arc::new).collect(),
            parts,
            kernel: walk.kernel,
            processes,
            jit_dumps: jit_dumps.unwrap_or_default(),
            host: features.host,
            timeline: Timeline::new(changes),
            by_time,
            // Recorders report the same loss in several ways.
            lost: lost[0].max(lost[1]).max(features.lost),
            machine: features.machine,
            wall_clock: features.wall_clock,
            family,
            damage: container.damage.or(partial.map(|_| Warning::CutShort)),
            deferred_chains: walk.deferred_chains.unwrap_or_default(),
            has_hardware_trace: walk.has_hardware_trace,
            by_simpleperf: features.by_simpleperf,
        })
    }
}

struct Walk {
    attrs: Attrs,
    features: Features,
    files: Files,
    /// With the number of samples before each, and its time.
    changes: Vec<(Timestamp, Timestamp, Change)>,
    samples: u64,
    /// By LOST records, and by LOST_SAMPLES records.
    lost: [u64; 2],
    /// `None` if call chains are not wanted.
    deferred_chains: Option<DeferredChains>,
    /// `None` if the kernel's names are not wanted.
    kernel: Option<Kernel>,
    has_hardware_trace: bool,
}

impl Walk {
    fn visit(&mut self, record: Record) -> Result<()> {
        let read = match UserRecordType::try_from(record.kind) {
            Some(kind) => self.visit_recorder_record(kind, record)?,
            None => self.visit_kernel_record(record),
        };
        ensure!(
            self.changes.len() <= MOST_CHANGES,
            "it has more than {} map and task records; record fewer processes or a shorter run",
            grouped(MOST_CHANGES as u64)
        );
        read.ok_or_else(|| record.corrupt())
    }

    /// A record that the recorder made. `None` if it is corrupt.
    fn visit_recorder_record(
        &mut self,
        kind: UserRecordType,
        record: Record,
    ) -> Result<Option<()>> {
        let body = record.body;
        Ok(match kind {
            UserRecordType::PERF_HEADER_ATTR => (|| {
                let size = Cursor(body.get(4..)?).u32()?;
                let (attr, ids) = body.split_at_checked(size as usize)?;
                self.attrs.add(attr, words(ids))
            })(),
            UserRecordType::PERF_HEADER_FEATURE => {
                let data = RawData::Single(body);
                let raw = RawUserRecord {
                    record_type: kind,
                    endian: Endianness::LittleEndian,
                    misc: record.misc,
                    data,
                };
                match raw.parse() {
                    Ok(UserRecord::HeaderFeature(header)) => {
                        Some(self.features.add(header.feature, header.data)?)
                    }
                    _ => None,
                }
            }
            UserRecordType::PERF_HEADER_BUILD_ID => self.features.add_build_id(record.misc, body),
            UserRecordType::PERF_HEADER_EVENT_TYPE => self.features.add_tracepoint_name(body),
            UserRecordType::PERF_AUXTRACE_INFO | UserRecordType::PERF_AUXTRACE => {
                self.has_hardware_trace = true;
                Some(())
            }
            UserRecordType::SIMPLEPERF_EVENT_ID => {
                let mut pairs = words(body).skip(1);
                while let Some((index, id)) = pairs.next().zip(pairs.next()) {
                    self.attrs.add_id(id, index);
                }
                Some(())
            }
            _ => {
                match (kind, &mut self.kernel) {
                    (UserRecordType::SIMPLEPERF_KERNEL_SYMBOL, Some(it)) => it.add_list(body),
                    (UserRecordType::SIMPLEPERF_SPLIT, Some(it)) => it.add_piece(body),
                    (UserRecordType::SIMPLEPERF_SPLIT_END, Some(it)) => it.end_pieces(),
                    _ => {}
                }
                Some(())
            }
        })
    }

    /// A record that the kernel made. `None` if it is corrupt.
    fn visit_kernel_record(&mut self, record: Record) -> Option<()> {
        let mut count_lost = |slot: usize, word: usize| {
            self.lost[slot] = self.lost[slot].saturating_add(words(record.body).nth(word)?);
            Some(())
        };
        match record.kind {
            RecordType::LOST => return count_lost(0, 1),
            RecordType::LOST_SAMPLES if record.misc & DROPPED_BY_FILTER != 0 => return Some(()),
            RecordType::LOST_SAMPLES => return count_lost(1, 0),
            CALLCHAIN_DEFERRED => {
                let Some(chains) = &mut self.deferred_chains else { return Some(()) };
                return chains.add(record.body, self.attrs.of_other_record(record.body)?);
            }
            // The crate asserts that a build id has at most 20 bytes.
            RecordType::MMAP2
                if record.misc & PERF_RECORD_MISC_MMAP_BUILD_ID != 0
                    && *record.body.get(32)? > 20 =>
            {
                return None;
            }
            RecordType::MMAP | RecordType::MMAP2 | RecordType::COMM | RecordType::FORK => {}
            _ => return Some(()),
        }
        let mode = CpuMode::from_misc(record.misc);
        if matches!(mode, CpuMode::GuestKernel | CpuMode::GuestUser) {
            // A guest's addresses and process ids overlap with the host's.
            return Some(());
        }
        let layout = self.attrs.of_other_record(record.body)?.layout;
        let raw =
            RawEventRecord::new(record.kind, record.misc, RawData::Single(record.body), layout);
        let text = |data: RawData| decode(&data.as_slice()).into_owned();
        let map = |pid: i32, start: u64, length: u64, offset: u64, path: RawData| Map {
            pid: pid as u32,
            range: start..start.saturating_add(length),
            offset,
            path: path.as_slice().into_owned(),
            build_id: None,
            inode: None,
            in_kernel: mode == CpuMode::Kernel,
            executable: true,
            jit: false,
        };
        let change = match raw.parse().ok()? {
            EventRecord::Mmap(m) => self.mapped(Map {
                executable: m.is_executable,
                ..map(m.pid, m.address, m.length, m.page_offset, m.path)
            }),
            EventRecord::Mmap2(m) => self.mapped(Map {
                inode: inode(&m.file_id),
                build_id: if let Mmap2FileId::BuildId(id) = m.file_id { Some(id) } else { None },
                executable: m.protection & PROT_EXEC != 0,
                jit: m.protection & PROT_JIT != 0,
                ..map(m.pid, m.address, m.length, m.page_offset, m.path)
            }),
            EventRecord::Comm(comm) => {
                Change::Rename { tid: comm.tid as u32, name: text(comm.name).into() }
            }
            // perf invents such a fork for each process that was already running.
            EventRecord::Fork(_) if record.misc & PERF_RECORD_MISC_FORK_EXEC != 0 => {
                return Some(());
            }
            EventRecord::Fork(fork) => Change::Fork {
                pid: fork.pid as u32,
                tid: fork.tid as u32,
                parent_pid: fork.ppid as u32,
                parent_tid: fork.ptid as u32,
            },
            _ => return Some(()),
        };
        self.changes.push((self.samples, raw.timestamp().unwrap_or(0), change));
        Some(())
    }

    fn mapped(&mut self, map: Map) -> Change {
        if map.in_kernel
            && let Some(kernel) = &mut self.kernel
        {
            kernel.note_map(&map);
        }
        let (pid, range) = (if map.in_kernel { KERNEL } else { map.pid }, map.range.clone());
        Change::Map { pid, range, location: self.files.add(map, &self.features) }
    }
}

/// Recorders write zero for what they do not know.
fn inode(id: &Mmap2FileId) -> Option<Inode> {
    match id {
        Mmap2FileId::InodeAndVersion(id) if id.inode != 0 => Some(Inode {
            device: (id.major, id.minor),
            number: id.inode,
            generation: Some(id.inode_generation).filter(|&generation| generation != 0),
        }),
        _ => None,
    }
}
