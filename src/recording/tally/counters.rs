//! Counter values in samples. They are cumulative, so a sample's part is a difference.

use rustc_hash::FxHashMap;

#[derive(Default)]
pub(super) struct Reading {
    pub(super) event: u32,
    pub(super) value: u64,
    /// Time enabled and time running.
    pub(super) times: Option<(u64, u64)>,
}

/// The latest readings: by event id, and by thread where threads inherit the event and its id.
#[derive(Default)]
pub(super) struct Counters(FxHashMap<(u64, u32), Reading>);

impl Counters {
    /// What has been counted since the last reading.
    pub(super) fn advance(&mut self, id: u64, thread: u32, reading: Reading) -> u64 {
        let value = reading.value;
        value.saturating_sub(self.0.insert((id, thread), reading).unwrap_or_default().value)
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
