//! The body of a sample record.
//!
//! `linux-perf-event-reader` drops branch stacks and misreads counter values, so this is our own.

use linux_perf_event_reader::{BranchSampleFormat, SampleFormat};

use super::attrs::Attr;
use super::maps::ProcessAddress;
use crate::cursor::Cursor;

type Words<'a> = &'a [[u8; 8]];

pub(super) struct Sample<'a> {
    pub(super) ip: ProcessAddress,
    pub(super) pid: u32,
    pub(super) tid: u32,
    pub(super) time: Option<u64>,
    pub(super) cpu: Option<u32>,
    pub(super) period: u64,
    pub(super) counters: Option<Counters<'a>>,
    pub(super) call_chain: Words<'a>,
    /// Newest first.
    pub(super) branches: &'a [[[u8; 8]; 3]],
    /// The fields that follow.
    pub(super) rest: &'a [u8],
}

impl<'a> Sample<'a> {
    #[inline]
    pub(super) fn parse(body: &'a [u8], attr: &Attr) -> Option<Self> {
        let mut body = Cursor(body);
        let has = |field| attr.layout.sample_format.contains(field);
        let mut word = |field| if has(field) { body.u64().map(Some) } else { Some(None) };
        word(SampleFormat::IDENTIFIER)?;
        let ip = ProcessAddress(word(SampleFormat::IP)?.unwrap_or(0));
        let thread = word(SampleFormat::TID)?.unwrap_or(0);
        let time = word(SampleFormat::TIME)?;
        for unused in [SampleFormat::ADDR, SampleFormat::ID, SampleFormat::STREAM_ID] {
            word(unused)?;
        }
        let cpu = word(SampleFormat::CPU)?.map(|word| word as u32);
        let period = word(SampleFormat::PERIOD)?.unwrap_or(attr.period);
        let (pid, tid) = (thread as u32, (thread >> 32) as u32);
        let mut sample = Self {
            ip,
            pid,
            tid,
            time,
            cpu,
            period,
            counters: None,
            call_chain: &[],
            branches: &[],
            rest: &[],
        };
        if has(SampleFormat::READ) {
            sample.counters = Some(Counters::parse(&mut body, attr.read_format)?);
        }
        if has(SampleFormat::CALLCHAIN) {
            let depth = body.u64()?;
            sample.call_chain = body.words(depth)?;
        }
        if has(SampleFormat::BRANCH_STACK) {
            if has(SampleFormat::RAW) {
                body.sized()?;
            }
            let depth = body.u64()?;
            if attr.layout.branch_sample_format.contains(BranchSampleFormat::HW_INDEX) {
                body.u64()?;
            }
            sample.branches = body.words(depth.checked_mul(3)?)?.as_chunks().0;
        }
        sample.rest = body.0;
        Some(sample)
    }
}

/// Counter values, each cumulative since its event was opened.
pub(super) struct Counters<'a> {
    /// Time enabled and time running.
    pub(super) times: Option<(u64, u64)>,
    entries: Words<'a>,
    stride: usize,
    id_at: Option<usize>,
}

impl<'a> Counters<'a> {
    fn parse(body: &mut Cursor<'a>, format: u64) -> Option<Self> {
        let [enabled, running, id, group, lost] = [0, 1, 2, 3, 4].map(|bit| format >> bit & 1);
        let time_words = enabled + running;
        let (times, entries, stride, id_at) = if group == 1 {
            let (count, times, stride) = (body.u64()?, body.words(time_words)?, 1 + id + lost);
            (times, body.words(count.checked_mul(stride)?)?, stride, 1)
        } else {
            let entry = body.words(1 + time_words + id + lost)?;
            (&entry[1..][..time_words as usize], entry, entry.len() as u64, 1 + time_words)
        };
        let times = match *times {
            [enabled, running] => Some((u64::from_le_bytes(enabled), u64::from_le_bytes(running))),
            _ => None,
        };
        Some(Self {
            times,
            entries,
            stride: stride as usize,
            id_at: (id == 1).then_some(id_at as usize),
        })
    }

    /// Each counter's event id and value. Without ids, values belong to no known event.
    pub(super) fn values(&self) -> Option<impl Iterator<Item = (u64, u64)>> {
        let id_at = self.id_at?;
        let entries = self.entries.chunks_exact(self.stride);
        Some(
            entries
                .map(move |entry| (u64::from_le_bytes(entry[id_at]), u64::from_le_bytes(entry[0]))),
        )
    }
}
