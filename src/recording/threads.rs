//! The threads that have samples, and when each was active.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::timeline::{Timeline, Timestamp};

/// Activity is counted in intervals that double in length whenever there would be more than these.
const MOST_INTERVALS: u64 = 512;

/// A thread under one name. One that is renamed, as by `exec`, counts as another from then on.
pub(crate) struct Thread {
    pub(crate) pid: u32,
    pub(crate) tid: u32,
    pub(crate) name: Option<String>,
    /// The middle of each interval in which it has samples, in nanoseconds from the recording's
    /// first sample, and the number of those samples.
    pub(crate) activity: Vec<(u64, u32)>,
}

/// A process id and a thread id.
type Ids = (u32, u32);
/// An interval's number and its samples, for each that has any, in order.
type Intervals = Vec<(u64, u32)>;

/// Numbers the threads as their samples come.
#[derive(Default)]
pub(super) struct Threads {
    threads: IndexMap<(Ids, Option<Arc<str>>), Intervals, FxBuildHasher>,
    /// The number that a thread was last given, and the timestamps over which it keeps it.
    known: FxHashMap<Ids, (u32, Range<Timestamp>)>,
    /// The same for the sample before, which is most often of the same thread.
    latest: Option<(Ids, u32, Range<Timestamp>)>,
    /// A time shifted right by this is the number of its interval.
    shift: u32,
}

impl Threads {
    #[inline]
    pub(super) fn number(&mut self, ids: Ids, timestamp: Timestamp, timeline: &Timeline) -> u32 {
        match &self.latest {
            Some((latest, number, span)) if *latest == ids && span.contains(&timestamp) => *number,
            _ => self.look_up(ids, timestamp, timeline),
        }
    }

    fn look_up(&mut self, ids: Ids, timestamp: Timestamp, timeline: &Timeline) -> u32 {
        let (number, span) = self.known.entry(ids).or_default();
        if !span.contains(&timestamp) {
            let (name, lifetime) = timeline.name_and_lifetime(ids.1, timestamp);
            let entry = self.threads.entry((ids, name.cloned()));
            (*number, *span) = (entry.index() as u32, lifetime);
            entry.or_default();
        }
        self.latest = Some((ids, *number, span.clone()));
        *number
    }

    /// Counts a sample at `time`. `duration` is that of the recording so far.
    #[inline]
    pub(super) fn note_activity(&mut self, thread: u32, time: u64, duration: u64) {
        if duration >> self.shift >= MOST_INTERVALS {
            self.lengthen_intervals(duration);
        }
        let (intervals, interval) = (&mut self.threads[thread as usize], time >> self.shift);
        match intervals.last_mut() {
            Some((last, samples)) if *last == interval => *samples = samples.saturating_add(1),
            _ => match intervals.binary_search_by_key(&interval, |&(number, _)| number) {
                Ok(at) => intervals[at].1 = intervals[at].1.saturating_add(1),
                Err(at) => intervals.insert(at, (interval, 1)),
            },
        }
    }

    #[cold]
    fn lengthen_intervals(&mut self, duration: u64) {
        let shift = (duration / MOST_INTERVALS).ilog2() + 1;
        for intervals in self.threads.values_mut() {
            intervals.iter_mut().for_each(|(number, _)| *number >>= shift - self.shift);
            intervals.dedup_by(|later, earlier| {
                let is_same = later.0 == earlier.0;
                if is_same {
                    earlier.1 = earlier.1.saturating_add(later.1);
                }
                is_same
            });
        }
        self.shift = shift;
    }

    /// By number. `start` is the time of the recording's first sample.
    pub(super) fn finish(self, start: u64) -> Vec<Thread> {
        let middle =
            |number: u64| (number << self.shift | 1 << self.shift >> 1).saturating_sub(start);
        let threads = self.threads.into_iter().map(|(((pid, tid), name), intervals)| Thread {
            pid,
            tid,
            name: name.as_deref().map(str::to_owned),
            activity: intervals.into_iter().map(|(at, samples)| (middle(at), samples)).collect(),
        });
        threads.collect()
    }
}
