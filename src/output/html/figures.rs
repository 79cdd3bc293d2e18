//! Costs with all that the page shows of them, so that it has nothing to work out.

use serde::Serialize;

use crate::profile::{Costs, Hotness, Profile};
use crate::recording::Cycles;

#[derive(Serialize)]
pub(super) struct Figures {
    /// For each event.
    costs: Vec<Option<Cost>>,
    /// For each ratio, unless it has none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ratios: Vec<Option<Reading>>,
}

#[derive(Serialize)]
struct Cost {
    samples: u64,
    count: u64,
    /// Written out here, because JavaScript rounds ties another way.
    share: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    flag: Option<&'static str>,
}

#[derive(Serialize)]
struct Reading {
    text: String,
    grade: usize,
}

/// Makes figures that are shares of one whole.
#[derive(Clone, Copy)]
pub(super) struct Scale<'a> {
    pub(super) profile: &'a Profile,
    pub(super) whole: &'a Costs,
}

impl Scale<'_> {
    pub(super) fn figures(self, part: &Costs) -> Figures {
        let costs = self.profile.events.iter().map(|event| {
            let cost = Some(event.of(part)).filter(|cost| cost.samples > 0)?;
            Some(Cost {
                samples: cost.samples,
                count: cost.count,
                share: format!("{:.2}", event.share(part, self.whole)),
                flag: event.hotness(part, self.whole).map(Hotness::flag),
            })
        });
        let readings = self.profile.ratios.0.iter().map(|ratio| {
            ratio.of(part).map(|found| Reading { text: found.to_string(), grade: found.grade() })
        });
        let mut ratios: Vec<_> = readings.collect();
        if ratios.iter().all(Option::is_none) {
            ratios.clear();
        }
        Figures { costs: costs.collect(), ratios }
    }

    /// Most code has no samples, and the page is smaller for saying nothing of it.
    pub(super) fn sampled(self, part: &Costs) -> Option<Figures> {
        (!part.is_empty()).then(|| self.figures(part))
    }
}

/// The cycles of straight runs, from branch records.
#[derive(Serialize)]
pub(super) struct Timing {
    runs: u64,
    avg: u64,
    min: u64,
    max: u64,
}

impl From<&Cycles> for Timing {
    fn from(cycles: &Cycles) -> Self {
        Self { runs: cycles.runs, avg: cycles.average(), min: cycles.min, max: cycles.max }
    }
}
