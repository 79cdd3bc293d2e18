//! The `perf_event_attr`s: how each event was sampled, and which one a record belongs to.

use linux_perf_event_reader::{
    AttrFlags, BranchSampleFormat, Endianness, PerfEventAttr, RecordParseInfo, SampleFormat,
    SamplingPolicy,
};
use rustc_hash::FxHashMap;

use super::event_number::EventNumber;
use crate::cursor::Cursor;

/// simpleperf can write one per event and CPU.
pub(super) const MOST_ATTRS: usize = 1 << 16;

#[derive(Clone)]
pub(super) struct Attr {
    pub(super) number: EventNumber,
    pub(super) flags: AttrFlags,
    pub(super) layout: RecordParseInfo,
    /// With the bit for lost counts, which `layout` drops.
    pub(super) read_format: u64,
    /// What a sample stands for if it does not say.
    pub(super) period: u64,
    pub(super) user_frames: UserFrames,
    /// The most addresses that the kernel puts in a call chain.
    pub(super) depth_limit: usize,
    /// Whether its times are by `CLOCK_MONOTONIC` (`perf record -k mono`).
    pub(super) is_monotonic: bool,
    /// A bit for each register of user space that its samples hold.
    pub(super) user_registers: u64,
    /// Whether a word of counters for each branch follows the branch stack.
    pub(super) counts_at_branches: bool,
}

/// Where a sample has the user-space part of its stack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum UserFrames {
    InCallChain,
    /// In a record of their own.
    Deferred,
    /// In the branch stack, which then holds the calls that have not returned (`--call-graph lbr`).
    InBranchStack,
}

impl Attr {
    fn parse(bytes: &[u8]) -> Option<Self> {
        // The crate refuses events and clocks that it does not know, and misreads later sizes. It
        // is given only what decides the layout of records: the first 80 bytes, as a raw event.
        const LAYOUT: usize = 80;
        let mut plain = [0; LAYOUT];
        let known = bytes.len().min(LAYOUT);
        plain[..known].copy_from_slice(&bytes[..known]);
        plain[..8].copy_from_slice(&[4, 0, 0, 0, LAYOUT as u8, 0, 0, 0]);
        let (attr, _) = PerfEventAttr::parse::<_, byteorder::LittleEndian>(&plain[..]).ok()?;
        // The crate does not know this flag.
        const DEFER_CALLCHAIN: u64 = 1 << 38;
        let user_frames = if attr.branch_sample_format.contains(BranchSampleFormat::CALL_STACK) {
            UserFrames::InBranchStack
        } else if Cursor(&plain[40..]).u64()? & DEFER_CALLCHAIN != 0 {
            UserFrames::Deferred
        } else {
            UserFrames::InCallChain
        };
        const BRANCH_COUNTERS: u64 = 1 << 19;
        const DEFAULT_DEPTH_LIMIT: u16 = 127;
        let depth_limit = bytes.get(108..).and_then(|field| Cursor(field).u16());
        const CLOCK_MONOTONIC: u32 = 1;
        let clock = bytes.get(92..).and_then(|field| Cursor(field).u32());
        Some(Self {
            is_monotonic: attr.flags.contains(AttrFlags::USE_CLOCKID)
                && clock == Some(CLOCK_MONOTONIC),
            user_frames,
            user_registers: bytes.get(80..).and_then(|field| Cursor(field).u64()).unwrap_or(0),
            counts_at_branches: Cursor(&plain[72..]).u64()? & BRANCH_COUNTERS != 0,
            depth_limit: depth_limit.filter(|&it| it > 0).unwrap_or(DEFAULT_DEPTH_LIMIT).into(),
            number: EventNumber::of_attr(bytes)?,
            flags: attr.flags,
            layout: RecordParseInfo::new(&attr, Endianness::LittleEndian),
            read_format: Cursor(bytes.get(32..)?).u64()?,
            period: match attr.sampling_policy {
                SamplingPolicy::Period(period) => period.get(),
                _ => 1,
            },
        })
    }

    pub(super) fn copies_stack(&self) -> bool {
        self.layout.sample_format.contains(SampleFormat::STACK_USER)
    }

    /// Whether its samples carry the counters of its whole group.
    pub(super) fn reads_group(&self) -> bool {
        const PERF_FORMAT_GROUP: u64 = 8;
        self.read_format & PERF_FORMAT_GROUP != 0
            && self.layout.sample_format.contains(SampleFormat::READ)
    }
}

#[derive(Clone, Default)]
pub(super) struct Attrs {
    list: Vec<Attr>,
    by_id: FxHashMap<u64, u32>,
}

impl std::ops::Deref for Attrs {
    type Target = [Attr];

    fn deref(&self) -> &[Attr] {
        &self.list
    }
}

impl Attrs {
    pub(super) fn add(&mut self, attr: &[u8], ids: impl Iterator<Item = u64>) -> Option<()> {
        let index = self.list.len();
        if index == MOST_ATTRS {
            return None;
        }
        self.list.push(Attr::parse(attr)?);
        ids.for_each(|id| self.add_id(id, index as u64));
        Some(())
    }

    pub(super) fn add_id(&mut self, id: u64, index: u64) {
        if index < self.list.len() as u64 {
            self.by_id.insert(id, index as u32);
        }
    }

    pub(super) fn with_id(&self, id: u64) -> Option<usize> {
        self.by_id.get(&id).map(|&index| index as usize)
    }

    /// Every attr keeps its id in the same place. An unknown id means the first attr.
    #[inline]
    pub(super) fn of_sample(&self, body: &[u8]) -> usize {
        let [first, _, ..] = &self.list[..] else { return 0 };
        let at = first.layout.id_parse_info.sample_record_id_offset_from_start;
        at.and_then(|at| self.with_id(Cursor(body.get(at.into()..)?).u64()?)).unwrap_or(0)
    }

    pub(super) fn of_other_record(&self, body: &[u8]) -> Option<&Attr> {
        let from_end = self.list.first()?.layout.id_parse_info.nonsample_record_id_offset_from_end;
        let id =
            from_end.and_then(|back| Cursor(&body[body.len().checked_sub(back.into())?..]).u64());
        self.list.get(id.and_then(|id| self.with_id(id)).unwrap_or(0))
    }
}
