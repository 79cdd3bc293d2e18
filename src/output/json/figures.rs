//! Costs and ratios, as objects by name.

use serde::Serialize;

use crate::view::{Figures, Line, Row};

pub(super) struct CostsJson<'a>(pub(super) Figures<'a>);

impl Serialize for CostsJson<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Cost {
            samples: u64,
            count: u64,
        }
        let Figures { profile, costs, .. } = &self.0;
        let costs = profile.events.iter().map(|event| (&event.name, event.of(costs)));
        serializer.collect_map(
            costs
                .filter(|(_, cost)| cost.samples > 0)
                .map(|(name, cost)| (name, Cost { samples: cost.samples, count: cost.count })),
        )
    }
}

/// A function's costs with those of its callees, where there are call stacks.
#[derive(Serialize)]
pub(super) struct TotalJson<'a> {
    total_costs: CostsJson<'a>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    total_is_lower_bound: bool,
}

impl<'a> From<Figures<'a>> for TotalJson<'a> {
    fn from(total: Figures<'a>) -> Self {
        Self { total_is_lower_bound: total.is_lower_bound, total_costs: CostsJson(total) }
    }
}

pub(super) struct RatiosJson<'a>(pub(super) Figures<'a>);

impl Serialize for RatiosJson<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.readings().map(|it| (it.ratio.definition.key, it.value)))
    }
}

#[derive(Serialize)]
pub(super) struct LineJson<'a> {
    pub(super) file: &'a str,
    pub(super) line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) text: Option<&'a str>,
}

impl<'a> From<Line<'a>> for LineJson<'a> {
    fn from(line: Line<'a>) -> Self {
        Self { file: line.path(), line: line.number(), text: line.text() }
    }
}

#[derive(Serialize)]
pub(super) struct CostedLine<'a> {
    #[serde(flatten)]
    line: LineJson<'a>,
    costs: CostsJson<'a>,
}

impl<'a> From<Row<'a, Line<'a>>> for CostedLine<'a> {
    fn from(row: Row<'a, Line<'a>>) -> Self {
        Self { line: row.subject.into(), costs: CostsJson(row.figures) }
    }
}
