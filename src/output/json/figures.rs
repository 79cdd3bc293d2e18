//! Costs and ratios, as objects by name.

use serde::Serialize;

use crate::profile::{Costs, Profile};

pub(super) struct CostsJson<'a> {
    pub(super) profile: &'a Profile,
    pub(super) costs: &'a Costs,
}

impl Serialize for CostsJson<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Cost {
            samples: u64,
            count: u64,
        }
        let costs = self.profile.events.iter().map(|event| (&event.name, event.of(self.costs)));
        serializer.collect_map(
            costs
                .filter(|(_, cost)| cost.samples > 0)
                .map(|(name, cost)| (name, Cost { samples: cost.samples, count: cost.count })),
        )
    }
}

pub(super) struct RatiosJson<'a> {
    pub(super) profile: &'a Profile,
    pub(super) costs: &'a Costs,
}

impl Serialize for RatiosJson<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(
            self.profile
                .ratios
                .of(self.costs)
                .map(|reading| (reading.ratio.definition.key, reading.value)),
        )
    }
}
