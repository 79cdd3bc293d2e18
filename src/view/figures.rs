//! Costs as shares of a whole, with their marks.

use std::fmt;

use crate::profile::ENOUGH_SAMPLES;
use crate::profile::ratios::Reading;
use crate::profile::{Costs, Event, Hotness, Profile};

/// What some code cost in every event.
#[derive(Clone)]
pub(crate) struct Figures<'p> {
    pub(crate) profile: &'p Profile,
    pub(crate) costs: Costs,
    whole: &'p Costs,
    /// Whether it lacks the stacks that broke off before they reached this code.
    pub(crate) is_lower_bound: bool,
}

/// What it cost in one event.
#[derive(Clone, Copy, Default)]
pub(crate) struct Figure {
    pub(crate) samples: u64,
    pub(crate) count: u64,
    /// A percentage.
    pub(crate) share: f64,
    pub(crate) hotness: Option<Hotness>,
    pub(crate) is_lower_bound: bool,
}

impl<'p> Figures<'p> {
    pub(crate) fn new(profile: &'p Profile, part: &Costs, whole: &'p Costs) -> Self {
        Self { profile, costs: part.clone(), whole, is_lower_bound: false }
    }

    pub(crate) fn of_profile(profile: &'p Profile, part: &Costs) -> Self {
        Self::new(profile, part, &profile.total)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.costs.is_empty()
    }

    pub(crate) fn of(&self, event: &Event) -> Figure {
        let cost = event.of(&self.costs);
        Figure {
            samples: cost.samples,
            count: cost.count,
            share: event.share(&self.costs, self.whole),
            hotness: event.hotness(&self.costs, self.whole),
            is_lower_bound: self.is_lower_bound,
        }
    }

    pub(crate) fn primary(&self) -> Figure {
        self.profile.primary_event().map(|event| self.of(event)).unwrap_or_default()
    }

    /// Whether its share of any event is at least `percent`.
    pub(crate) fn reaches(&self, percent: f64) -> bool {
        self.profile.events.iter().any(|event| event.share(&self.costs, self.whole) >= percent)
    }

    /// For each of the profile's ratios, its value if there are enough samples for one.
    pub(crate) fn ratios(&self) -> impl Iterator<Item = Option<Reading<'p>>> {
        self.profile.ratios.0.iter().map(|ratio| ratio.of(&self.costs))
    }

    /// Only those that have a value.
    pub(crate) fn readings(&self) -> impl Iterator<Item = Reading<'p>> {
        self.ratios().flatten()
    }
}

impl Figure {
    pub(crate) const LOWER_BOUND_LEGEND: &str = "≥ lacks incomplete stacks";

    /// What the `~` before a figure means.
    pub(crate) fn legend() -> String {
        format!("~ rests on under {ENOUGH_SAMPLES} samples")
    }

    /// Whether it rests on so few samples that it is often off by a fifth or more.
    pub(crate) fn is_rough(&self) -> bool {
        (1..ENOUGH_SAMPLES).contains(&self.samples)
    }
}

/// The share, with a `≥` if it is a lower bound and a `~` if it is rough. It is empty without a sample, so that even the smallest
/// share stands out from none.
impl fmt::Display for Figure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mark = if self.is_rough() { "~" } else { "" };
        match self.share {
            _ if self.samples == 0 => formatter.pad(""),
            share if self.is_lower_bound => formatter.pad(&format!("≥{mark}{share:.2}%")),
            ..0.005 => formatter.pad("<0.01%"),
            share => formatter.pad(&format!("{mark}{share:.2}%")),
        }
    }
}
