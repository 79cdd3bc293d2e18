//! The addresses that a recording mentions, each with what happened there.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::costs::Costs;
use crate::recording::{Location, Recording};

pub(super) struct RecordedAddress {
    pub(super) location: Location,
    pub(super) costs: Costs,
    /// Whether a call chain passes through it.
    pub(super) is_caller: bool,
    pub(super) is_branch_source: bool,
}

impl RecordedAddress {
    pub(super) fn is_sampled(&self) -> bool {
        !self.costs.is_empty()
    }
}

/// By file and offset. `series` has, for each event, its place in [`Costs`] unless it is left out.
pub(super) fn gather(recording: &Recording, series: &[Option<usize>]) -> Vec<RecordedAddress> {
    let mut addresses = Addresses::default();
    for hit in &recording.hits {
        if let Some(series) = series[hit.event as usize] {
            addresses.at(hit.location).costs.add(series, hit.cost);
        }
    }
    for &location in &recording.frames {
        addresses.at(location).is_caller = true;
    }
    for branch in &recording.branches {
        addresses.at(branch.from).is_branch_source = true;
        for target in branch.start.into_iter().chain([branch.to]) {
            addresses.at(target);
        }
    }
    let mut addresses: Vec<_> = addresses.0.into_values().collect();
    addresses.par_sort_unstable_by_key(|address| address.location);
    addresses
}

#[derive(Default)]
struct Addresses(FxHashMap<Location, RecordedAddress>);

impl Addresses {
    fn at(&mut self, location: Location) -> &mut RecordedAddress {
        self.0.entry(location).or_insert_with(|| RecordedAddress {
            location,
            costs: Costs::default(),
            is_caller: false,
            is_branch_source: false,
        })
    }
}
