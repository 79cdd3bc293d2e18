//! Counter values in samples. They are cumulative, so a sample's part is a difference.

use rustc_hash::FxHashMap;

/// An event id, and the thread where threads inherit the event and its id.
pub(super) type Counter = (u64, u32);

#[derive(Clone, Copy, Default)]
pub(super) struct Reading {
    pub(super) event: u32,
    pub(super) value: u64,
    /// Time enabled and time running.
    pub(super) times: Option<(u64, u64)>,
}

/// The latest reading of each counter.
#[derive(Default)]
pub(super) struct Counters(FxHashMap<Counter, Reading>);

impl Counters {
    /// What has been counted since the last reading.
    pub(super) fn advance(&mut self, counter: Counter, reading: Reading) -> u64 {
        reading.value.saturating_sub(self.0.insert(counter, reading).unwrap_or_default().value)
    }

    /// For each of the events, its time enabled over its time running.
    pub(super) fn scales(&self, events: usize) -> Vec<Option<f64>> {
        let mut times = vec![(0_u128, 0_u128); events];
        for reading in self.0.values() {
            let (enabled, running) = reading.times.unwrap_or_default();
            let total = &mut times[reading.event as usize];
            *total = (total.0 + u128::from(enabled), total.1 + u128::from(running));
        }
        times
            .into_iter()
            .map(|(enabled, running)| (running > 0).then(|| enabled as f64 / running as f64))
            .collect()
    }
}

/// The counter values of one sample, with the group's leader first.
type Readings = Vec<(Counter, Reading)>;

/// The samples of `perf record --overwrite`, whose rings are written out newest first. They wait
/// until all are known, each with the `Target` that its differences are charged to.
pub(super) struct Backlog<Target>(Vec<(Readings, Target)>);

impl<Target> Backlog<Target> {
    pub(super) fn new() -> Self {
        Self(Vec::new())
    }

    pub(super) fn add(&mut self, readings: Readings, target: Target) {
        if !readings.is_empty() {
            self.0.push((readings, target));
        }
    }

    /// Calls `charge` with the target, the event and the difference of each reading.
    ///
    /// Where a ring has wrapped, the oldest sample that is left holds all that the overwritten ones
    /// stood for. That shows as a first step of the leader far larger than any later one, and such
    /// a sample only sets the start.
    pub(super) fn settle(
        mut self,
        counters: &mut Counters,
        mut charge: impl FnMut(&Target, u32, u64),
    ) {
        const FAR_LARGER: u64 = 4;
        self.0.sort_by_key(|(readings, _)| (readings[0].0, readings[0].1.value));
        let mut largest_steps: FxHashMap<u32, u64> = FxHashMap::default();
        for pair in self.0.windows(2) {
            let ((counter, earlier), (next_counter, later)) = (pair[0].0[0], pair[1].0[0]);
            if counter == next_counter {
                let largest = largest_steps.entry(later.event).or_default();
                *largest = (later.value - earlier.value).max(*largest);
            }
        }
        for (readings, target) in &self.0 {
            let (counter, leader) = readings[0];
            let only_sets_start = !counters.0.contains_key(&counter)
                && largest_steps
                    .get(&leader.event)
                    .is_some_and(|&it| leader.value / FAR_LARGER > it);
            for &(counter, reading) in readings {
                let count = counters.advance(counter, reading);
                if count > 0 && !only_sets_start {
                    charge(target, reading.event, count);
                }
            }
        }
    }
}
