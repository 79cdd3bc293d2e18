//! Divides a recording that holds copies of stacks into parts, which threads can unwind side by side.

use std::ops::Range;
use std::time::Duration;

use super::attrs::Attrs;
use super::records::Record;
use super::sample::Sample;
use super::stack_copy::RawCopy;

/// Long enough to be worth waking a thread for.
const PART_SIZE: u64 = 8 << 20;

#[derive(Clone)]
pub(super) struct Part {
    /// Offsets in the file, from the start of one record to that of another.
    pub(super) records: Range<u64>,
    pub(super) samples_before: u64,
}

pub(super) struct Parts {
    list: Vec<Part>,
    /// Whether any sample has a copy of its stack.
    pub(super) have_copies: bool,
    /// Compressed records are one stream, which can only be read from its start.
    is_compressed: bool,
    /// Of the first sample and the last.
    times: (u64, u64),
}

impl Parts {
    pub(super) fn new(records: Range<u64>) -> Self {
        let list = vec![Part { records, samples_before: 0 }];
        Self { list, have_copies: false, is_compressed: false, times: (u64::MAX, 0) }
    }

    /// Samples must come in the order of the file.
    pub(super) fn note_sample(&mut self, record: Record, samples_before: u64, attrs: &Attrs) {
        let attr = &attrs[attrs.of_sample(record.body)];
        let Some(sample) = Sample::parse(record.body, attr) else { return };
        self.have_copies = self.have_copies || RawCopy::of(&sample, attr).is_some();
        if let Some(time) = sample.time {
            self.times = (self.times.0.min(time), self.times.1.max(time));
        }
        let last = self.list.last_mut().expect("there is always one");
        if record.was_compressed && !self.is_compressed {
            let end = last.records.end;
            self.list.truncate(1);
            (self.list[0].records.end, self.is_compressed) = (end, true);
        } else if !self.is_compressed && record.position - last.records.start >= PART_SIZE {
            let end = std::mem::replace(&mut last.records.end, record.position);
            self.list.push(Part { records: record.position..end, samples_before });
        }
    }

    pub(super) fn list(&self) -> &[Part] {
        &self.list
    }

    pub(super) fn duration(&self) -> Duration {
        Duration::from_nanos(self.times.1.saturating_sub(self.times.0))
    }
}
