//! Ratios of events, defined and graded as `perf stat` does.

use super::ENOUGH_SAMPLES;
use crate::costs::Costs;
use crate::profile::events::{Event, Series};

pub(crate) struct Definition {
    /// In JSON.
    pub(crate) key: &'static str,
    pub(crate) label: &'static str,
    /// Either may have several names. Of several numerators, the largest counts.
    numerators: &'static [&'static str],
    denominators: &'static [&'static str],
    /// For a percentage: above each of these it is one grade worse.
    thresholds: Option<[f64; 3]>,
}

const CYCLES: &[&str] = &["cpu-cycles", "raw-cpu-cycles"];
const INSTRUCTIONS: &[&str] = &["instructions", "raw-inst-retired"];
const MISSES: Option<[f64; 3]> = Some([5.0, 10.0, 20.0]);

const fn ratio(
    key: &'static str,
    label: &'static str,
    numerators: &'static [&'static str],
    denominators: &'static [&'static str],
    thresholds: Option<[f64; 3]>,
) -> Definition {
    Definition { key, label, numerators, denominators, thresholds }
}

static DEFINITIONS: [Definition; 12] = [
    ratio("ipc", "IPC", INSTRUCTIONS, CYCLES, None),
    ratio(
        "branch_miss_percent",
        "branch miss",
        &["branch-misses", "raw-br-mis-pred-retired"],
        &["branch-instructions", "raw-br-retired"],
        MISSES,
    ),
    ratio("cache_miss_percent", "cache miss", &["cache-misses"], &["cache-references"], MISSES),
    ratio(
        "l1d_miss_percent",
        "L1d miss",
        &["L1-dcache-load-misses", "raw-l1d-cache-refill"],
        &["L1-dcache-loads", "raw-l1d-cache"],
        MISSES,
    ),
    ratio("l1i_miss_percent", "L1i miss", &["L1-icache-load-misses"], &["L1-icache-loads"], MISSES),
    ratio("llc_miss_percent", "LLC miss", &["LLC-load-misses"], &["LLC-loads"], MISSES),
    ratio("dtlb_miss_percent", "dTLB miss", &["dTLB-load-misses"], &["dTLB-loads"], MISSES),
    ratio("itlb_miss_percent", "iTLB miss", &["iTLB-load-misses"], &["iTLB-loads"], MISSES),
    ratio(
        "frontend_idle_percent",
        "frontend idle",
        &["stalled-cycles-frontend"],
        CYCLES,
        Some([10.0, 30.0, 50.0]),
    ),
    ratio(
        "backend_idle_percent",
        "backend idle",
        &["stalled-cycles-backend"],
        CYCLES,
        Some([20.0, 50.0, 75.0]),
    ),
    ratio(
        "stalled_cycles_per_instruction",
        "stalls/insn",
        &["stalled-cycles-frontend", "stalled-cycles-backend"],
        INSTRUCTIONS,
        None,
    ),
    ratio("ghz", "GHz", CYCLES, &["task-clock", "cpu-clock"], None),
];

/// What people call the ratio that JSON calls `key`.
pub(crate) fn label_of(key: &str) -> &str {
    DEFINITIONS.iter().find(|definition| definition.key == key).map_or(key, |found| found.label)
}

/// A ratio that this profile has the events for.
pub(crate) struct Ratio {
    pub(crate) definition: &'static Definition,
    /// Whether its events were not counted together, so that each may cover a different part of
    /// the run.
    pub(crate) estimate: bool,
    /// For each numerator: the series above and below the line, with the scale of each.
    fractions: Vec<Vec<[(usize, f64); 2]>>,
}

#[derive(Default)]
pub(crate) struct Ratios(pub(crate) Vec<Ratio>);

/// A ratio of some code.
#[derive(Clone, Copy)]
pub(crate) struct Reading<'a> {
    pub(crate) ratio: &'a Ratio,
    pub(crate) value: f64,
}

impl Ratios {
    pub(in crate::profile) fn new(events: &[Event]) -> Self {
        let ratios = DEFINITIONS.iter().filter_map(|definition| {
            let named = |names: &'static [&str]| {
                events.iter().filter(move |event| names.contains(&event.base.as_str()))
            };
            let mut fractions = named(definition.denominators).map(|below| {
                let fractions = named(definition.numerators).map(|above| comparable(above, below));
                fractions.filter(|pairs| !pairs.is_empty()).collect::<Vec<_>>()
            });
            let fractions = fractions.find(|fractions| !fractions.is_empty())?;
            let is_exact =
                |series: &Series| series.recorded.grouped || series.recorded.scale.is_some();
            let scaled = |series: &Series| (series.index, series.recorded.scale.unwrap_or(1.0));
            Some(Ratio {
                definition,
                estimate: !fractions.iter().flatten().flatten().all(|series| is_exact(series)),
                fractions: fractions
                    .iter()
                    .map(|pairs| pairs.iter().map(|pair| pair.map(scaled)).collect())
                    .collect(),
            })
        });
        Self(ratios.collect())
    }

    /// Those that `costs` has enough samples for.
    pub(crate) fn of<'a>(&'a self, costs: &Costs) -> impl Iterator<Item = Reading<'a>> {
        self.0.iter().filter_map(|ratio| ratio.of(costs))
    }
}

fn comparable<'a>(above: &'a Event, below: &'a Event) -> Vec<[&'a Series; 2]> {
    let pair = |one| Some([one, below.series.iter().find(|other| other.is_comparable(one))?]);
    above.series.iter().filter_map(pair).collect()
}

impl Ratio {
    /// Its label, with a `*` if it is an estimate.
    pub(crate) fn title(&self) -> String {
        format!("{}{}", self.definition.label, if self.estimate { "*" } else { "" })
    }

    pub(crate) fn of(&self, costs: &Costs) -> Option<Reading<'_>> {
        let values = self.fractions.iter().filter_map(|pairs| {
            let side = |side: usize| {
                let parts =
                    pairs.iter().map(|pair| (costs.of_series(&[pair[side].0]), pair[side].1));
                let (samples, count) = parts.fold((0, 0.0), |sum, (cost, scale)| {
                    (sum.0 + cost.samples, sum.1 + cost.count as f64 * scale)
                });
                (samples >= ENOUGH_SAMPLES && count > 0.0).then_some(count)
            };
            Some(side(0)? / side(1)?)
        });
        let value = values.reduce(f64::max)?;
        Some(Reading {
            ratio: self,
            value: if self.definition.thresholds.is_some() { value * 100.0 } else { value },
        })
    }
}

impl Reading<'_> {
    /// From 0 to 3: perf's plain, yellow, magenta and red.
    pub(crate) fn grade(&self) -> usize {
        self.ratio
            .definition
            .thresholds
            .iter()
            .flatten()
            .filter(|&&threshold| self.value > threshold)
            .count()
    }
}

impl std::fmt::Display for Reading<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.ratio.definition {
            Definition { thresholds: Some(_), .. } => write!(formatter, "{:.2}%", self.value),
            Definition { key: "ghz", .. } => write!(formatter, "{:.3}", self.value),
            _ => write!(formatter, "{:.2}", self.value),
        }
    }
}
