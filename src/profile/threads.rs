//! The profile's cost by thread and by file. Each list adds up to the total.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::events::Event;
use super::function::Function;
use super::model::Profile;
use crate::costs::Costs;
use crate::recording::Thread;

pub(crate) struct ThreadCosts<'p> {
    pub(crate) pid: u32,
    pub(crate) tid: u32,
    /// `:TID` if no record names it, as in perf.
    pub(crate) name: String,
    pub(crate) costs: Costs,
    /// Each recording that has it, and its number there.
    pub(crate) parts: Vec<(usize, u32, &'p Thread)>,
}

impl Profile {
    /// Most costly first.
    pub(crate) fn threads(&self) -> Vec<ThreadCosts<'_>> {
        let mut threads: IndexMap<_, ThreadCosts, FxBuildHasher> = IndexMap::default();
        for (number, recording) in self.recordings.iter().enumerate() {
            let series = Event::series_of(&self.events, number, recording);
            let mut costs = vec![Costs::default(); recording.threads.len()];
            for hit in &recording.hits {
                if let Some(series) = series[hit.event as usize] {
                    costs[hit.thread as usize].add(series, hit.cost);
                }
            }
            let numbered = recording.threads.iter().zip(0..).zip(costs);
            for ((thread, index), costs) in numbered.filter(|(_, costs)| !costs.is_empty()) {
                let Thread { pid, tid, ref name, .. } = *thread;
                let sum = threads.entry((pid, tid, name)).or_insert_with(|| ThreadCosts {
                    pid,
                    tid,
                    name: name.clone().unwrap_or_else(|| format!(":{}", tid.cast_signed())),
                    costs: Costs::default(),
                    parts: Vec::new(),
                });
                sum.costs += &costs;
                sum.parts.push((number, index, thread));
            }
        }
        self.ranked(threads.into_values(), |thread| &thread.costs)
    }

    /// As much of each recorded path as may be shared, most costly first.
    pub(crate) fn files(&self) -> Vec<(String, Costs)> {
        let mut by_id: IndexMap<usize, (Function, Costs), FxBuildHasher> = IndexMap::default();
        for function in self.functions().filter(|function| !function.costs().is_empty()) {
            let (_, costs) =
                by_id.entry(function.file_id()).or_insert((function, Costs::default()));
            *costs += function.costs();
        }
        let mut by_path: IndexMap<String, Costs> = IndexMap::new();
        for (function, costs) in by_id.into_values() {
            *by_path.entry(function.file()).or_default() += &costs;
        }
        self.ranked(by_path, |(_, costs)| costs)
    }

    /// In nanoseconds, from the first sample to the last, of the longest recording.
    pub(crate) fn duration(&self) -> u64 {
        self.recordings.iter().map(|it| it.duration.as_nanos() as u64).max().unwrap_or(0)
    }
}
