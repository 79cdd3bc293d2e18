//! The one model that every output draws: graphs with their costs, and an account of the rest.
//!
//! `placement` decides which code each sample hit, `methods` gives that code its graph, and
//! `analysis` works out what the costs mean. Shares, hotness and ratios are computed here, once.

mod account;
pub(crate) mod analysis;
mod build;
mod events;
mod method;
mod methods;
mod selection;

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub(crate) use crate::costs::{Costs, Hotness, percent};
use crate::graph::SourceLine;
pub(crate) use crate::names::{Query, not_found};
pub(crate) use crate::placement::gap::{Coverage, Kind};
use crate::recording::Filter;
use analysis::findings::Finding;
use analysis::ratios::Ratios;
pub(crate) use build::{Needs, build};
pub(crate) use events::Event;
pub(crate) use method::Method;

/// The files to read, and which of their samples to use.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// Recordings by simpleperf or Linux perf. Their events add up.
    pub recordings: Vec<PathBuf>,
    /// ART's dump. Without one, graphs are recovered from machine code.
    pub dump: Option<PathBuf>,
    /// Compiled files, or folders of them.
    pub symfs: Vec<PathBuf>,
    /// The events to use, in any usual spelling. Empty means all.
    pub events: Vec<String>,
    /// The event behind hotness and ranking.
    pub primary_event: Option<String>,
    /// Which samples to keep.
    pub filter: Filter,
}

#[derive(Default)]
pub(crate) struct Profile {
    /// In display order.
    pub(crate) events: Vec<Event>,
    /// An index into `events`, unless there are no samples.
    pub(crate) primary: Option<usize>,
    pub(crate) total: Costs,
    pub(crate) ratios: Ratios,
    pub(crate) has_call_chains: bool,
    /// Largest first. These add up to `total`.
    pub(crate) coverage: Vec<Coverage>,
    /// Hottest first. METHOD narrows these, the other symbols and the findings.
    pub(crate) methods: Vec<Method>,
    pub(crate) other_symbols: Vec<OtherSymbol>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) filter: Filter,
    pub(crate) query: Option<Query>,
    /// The lines of each source file that may be shown.
    pub(crate) sources: FxHashMap<Arc<str>, Vec<String>>,
    /// What makes the figures doubtful, and what is merely good to know.
    pub(crate) warnings: Vec<String>,
    pub(crate) notes: Vec<String>,
    /// The warnings that a reader of a shared page needs too. They name no path and no method.
    pub(crate) caveats: Vec<String>,
    /// The files that were found and read, which no output may replace.
    pub(crate) found_files: Vec<PathBuf>,
}

/// Sampled code without a graph. Its kind is `Placed` if it has one that no output needed.
pub(crate) struct OtherSymbol {
    pub(crate) name: String,
    pub(crate) file: String,
    pub(crate) kind: Kind,
    /// Why it has no graph.
    pub(crate) reason: Arc<str>,
    pub(crate) costs: Costs,
    pub(crate) total_costs: Option<Costs>,
}

impl Profile {
    pub(crate) fn primary_event(&self) -> Option<&Event> {
        self.primary.map(|index| &self.events[index])
    }

    /// The count of the primary event, by which everything is ranked.
    pub(crate) fn weight(&self, costs: &Costs) -> u64 {
        self.primary_event().map_or(0, |event| event.of(costs).count)
    }

    pub(crate) fn samples(&self, costs: &Costs) -> u64 {
        self.primary_event().map_or(0, |event| event.of(costs).samples)
    }

    /// The percentage of `whole` that `part` is, in the primary event.
    pub(crate) fn share(&self, part: &Costs, whole: &Costs) -> f64 {
        percent(self.weight(part), self.weight(whole))
    }

    pub(crate) fn hotness(&self, part: &Costs, whole: &Costs) -> Option<Hotness> {
        self.primary_event()?.hotness(part, whole)
    }

    pub(crate) fn source_text(&self, line: &SourceLine) -> Option<&str> {
        Some(self.sources.get(&line.file)?.get(line.line.checked_sub(1)? as usize)?)
    }

    /// `items` from the most costly down. Ties keep their order.
    pub(crate) fn ranked<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        costs: impl Fn(&T) -> &Costs,
    ) -> Vec<T> {
        let mut items: Vec<T> = items.into_iter().collect();
        items.sort_by_cached_key(|item| {
            std::cmp::Reverse((self.weight(costs(item)), costs(item).samples()))
        });
        items
    }
}
