//! Ratios of events, defined and graded as `perf stat` does.

use super::events::{Event, Series};
use crate::costs::{Costs, ENOUGH_SAMPLES};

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

// After the generic name come Arm's, Intel's and AMD's own.
const CYCLES: &[&str] = &[
    "cpu-cycles",
    "raw-cpu-cycles",
    "cpu_clk_unhalted.thread",
    "cpu_clk_unhalted.thread_p",
    "ls_not_halted_cyc",
];
const INSTRUCTIONS: &[&str] =
    &["instructions", "raw-inst-retired", "inst_retired.any", "inst_retired.any_p", "ex_ret_instr"];
const BRANCHES: &[&str] =
    &["branch-instructions", "raw-br-retired", "br_inst_retired.all_branches", "ex_ret_brn"];
pub(super) const BRANCH_MISSES: &[&str] = &[
    "branch-misses",
    "raw-br-mis-pred-retired",
    "br_misp_retired.all_branches",
    "ex_ret_brn_misp",
];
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
    ratio("branch_miss_percent", "branch miss", BRANCH_MISSES, BRANCHES, MISSES),
    ratio("cache_miss_percent", "cache miss", &["cache-misses"], &["cache-references"], MISSES),
    ratio(
        "l1d_miss_percent",
        "L1d miss",
        &["L1-dcache-load-misses", "raw-l1d-cache-refill"],
        &["L1-dcache-loads", "raw-l1d-cache"],
        MISSES,
    ),
    ratio(
        "l1i_miss_percent",
        "L1i miss",
        &["L1-icache-load-misses", "raw-l1i-cache-refill"],
        &["L1-icache-loads", "raw-l1i-cache"],
        MISSES,
    ),
    ratio(
        "llc_miss_percent",
        "LLC miss",
        &["LLC-load-misses", "raw-ll-cache-miss-rd"],
        &["LLC-loads", "raw-ll-cache-rd"],
        MISSES,
    ),
    ratio(
        "dtlb_miss_percent",
        "dTLB miss",
        &["dTLB-load-misses", "raw-l1d-tlb-refill"],
        &["dTLB-loads", "raw-l1d-tlb"],
        MISSES,
    ),
    ratio(
        "itlb_miss_percent",
        "iTLB miss",
        &["iTLB-load-misses", "raw-l1i-tlb-refill"],
        &["iTLB-loads", "raw-l1i-tlb"],
        MISSES,
    ),
    ratio(
        "frontend_idle_percent",
        "frontend idle",
        &["stalled-cycles-frontend", "raw-stall-frontend"],
        CYCLES,
        Some([10.0, 30.0, 50.0]),
    ),
    ratio(
        "backend_idle_percent",
        "backend idle",
        &["stalled-cycles-backend", "raw-stall-backend"],
        CYCLES,
        Some([20.0, 50.0, 75.0]),
    ),
    ratio(
        "stalled_cycles_per_instruction",
        "stalls/insn",
        &[
            "stalled-cycles-frontend",
            "raw-stall-frontend",
            "stalled-cycles-backend",
            "raw-stall-backend",
        ],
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
    /// For each numerator: the series above the line and those below it, with the scale of each.
    fractions: Vec<[Vec<(usize, f64)>; 2]>,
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
    pub(super) fn new(events: &[Event]) -> Self {
        let ratios = DEFINITIONS.iter().filter_map(|definition| {
            let named = |names: &'static [&str]| {
                events.iter().filter(move |event| names.contains(&event.base.as_str()))
            };
            let mut fractions = named(definition.denominators).map(|below| {
                let fractions = named(definition.numerators).map(|above| comparable(above, below));
                fractions.filter(|[above, _]| !above.is_empty()).collect::<Vec<_>>()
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
                    .map(|sides| {
                        sides.each_ref().map(|side| side.iter().copied().map(scaled).collect())
                    })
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

/// The series of each event that cover the same runs and the same cores as those of the other.
fn comparable<'a>(above: &'a Event, below: &'a Event) -> [Vec<&'a Series>; 2] {
    let mut sides = [Vec::new(), Vec::new()];
    for above in above.by_recording() {
        let Some(below) = below.by_recording().find(|below| below[0].is_comparable(&above[0]))
        else {
            continue;
        };
        let within = |own: &'a [Series], other: &[Series]| -> Vec<_> {
            let cores = Series::cores(other);
            own.iter().filter(|series| cores.contains(series.recorded.cores)).collect()
        };
        let (above, below) = (within(above, below), within(below, above));
        // An event that all cores counted as one cannot be split to match one kind of core.
        if Series::cores(above.iter().copied()) == Series::cores(below.iter().copied()) {
            sides[0].extend(above);
            sides[1].extend(below);
        }
    }
    sides
}

impl Ratio {
    /// Its label, with a `*` if it is an estimate.
    pub(crate) fn title(&self) -> String {
        format!("{}{}", self.definition.label, if self.estimate { "*" } else { "" })
    }

    pub(crate) fn of(&self, costs: &Costs) -> Option<Reading<'_>> {
        let values = self.fractions.iter().filter_map(|sides| {
            let side = |side: usize| {
                let parts =
                    sides[side].iter().map(|&(series, scale)| (costs.of_series(&[series]), scale));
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
