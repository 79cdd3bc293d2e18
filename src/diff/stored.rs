//! What a comparison needs of a stored JSON report.
//!
//! These types are separate from those that write reports, because they must go on reading every
//! version that was ever written. Unknown keys are skipped, and few are required.

use std::collections::BTreeMap;

use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Number;
use serde_json::value::RawValue;

use crate::isa::stored::Stored;
use crate::recording::canonical_event;

/// An integer in any spelling. Tools that save JSON again may write `1e+17` or `5.0`.
#[derive(Clone, Copy, Deserialize)]
pub(super) struct Whole(#[serde(deserialize_with = "whole")] pub(super) u64);

fn whole<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    let number = Number::deserialize(deserializer)?;
    let float = || number.as_f64().filter(|value| *value >= 0.0 && value.fract() == 0.0);
    let value = number.as_u64().or_else(|| float().map(|value| value as u64));
    value.ok_or_else(|| Error::custom(format_args!("{number} is not a whole number")))
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Cost {
    #[serde(deserialize_with = "whole")]
    pub(crate) samples: u64,
    #[serde(deserialize_with = "whole")]
    pub(crate) count: u64,
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.samples = self.samples.saturating_add(other.samples);
        self.count = self.count.saturating_add(other.count);
    }
}

/// The count after, less the count before.
pub(crate) fn difference([before, after]: [Cost; 2]) -> f64 {
    (i128::from(after.count) - i128::from(before.count)) as f64
}

/// Whether `event` counts nanoseconds.
pub(crate) fn is_clock(event: &str) -> bool {
    event.starts_with("cpu-clock") || event.starts_with("task-clock")
}

/// By event. One that is missing cost nothing.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Costs(pub(crate) BTreeMap<Box<str>, Cost>);

impl<'de> Deserialize<'de> for Costs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut costs = Self::default();
        for (event, cost) in BTreeMap::<String, Cost>::deserialize(deserializer)? {
            *costs.0.entry(generic_event(event).into()).or_default() += cost;
        }
        Ok(costs)
    }
}

/// An older report has the cycles and instructions of some processors under the recorder's own
/// spelling, such as `cycles` or `apple_firestorm_pmu/cycles/`. Today's has the generic name.
pub(super) fn generic_event(name: String) -> String {
    if !name.contains("cycles") && !name.contains("instructions") {
        return name;
    }
    match canonical_event(&name) {
        (base, modifier) if base == "cpu-cycles" || base == "instructions" => base + modifier,
        _ => name,
    }
}

impl Costs {
    pub(crate) fn of(&self, event: &str) -> Cost {
        self.0.get(event).copied().unwrap_or_default()
    }

    pub(super) fn add(&mut self, other: &Self) {
        for (event, &cost) in &other.0 {
            *self.0.entry(event.clone()).or_default() += cost;
        }
    }
}

pub(crate) type Ratios = BTreeMap<Box<str>, f64>;

#[derive(Deserialize)]
pub(super) struct Report {
    /// What messages call it.
    #[serde(skip)]
    pub(super) label: String,
    pub(super) primary_event: Option<String>,
    #[serde(default)]
    pub(super) scope: Scope,
    pub(super) events: Vec<Event>,
    #[serde(default)]
    pub(super) ratios: Ratios,
    pub(super) methods: Vec<Method>,
    #[serde(default)]
    pub(super) other_symbols: Vec<Symbol>,
}

impl Report {
    pub(super) fn totals(&self) -> Costs {
        let mut totals = Costs::default();
        for &Event { ref name, samples, count } in &self.events {
            *totals.0.entry(name[..].into()).or_default() += Cost { samples, count };
        }
        totals
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Scope {
    pub(super) dso: Vec<String>,
    pub(super) pid: Vec<Whole>,
    pub(super) tid: Vec<Whole>,
    pub(super) comm: Vec<String>,
    pub(super) cpu: Vec<Whole>,
    pub(super) time: Option<[Option<f64>; 2]>,
    pub(super) method: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Event {
    pub(super) name: String,
    #[serde(deserialize_with = "whole")]
    pub(super) samples: u64,
    #[serde(deserialize_with = "whole")]
    pub(super) count: u64,
}

#[derive(Deserialize)]
pub(super) struct Symbol {
    pub(super) name: String,
    #[serde(default)]
    pub(super) file: String,
    /// Its kind of coverage, which says why it has no graph.
    #[serde(default)]
    pub(super) kind: String,
    pub(super) costs: Costs,
    pub(super) total_costs: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub(super) struct Method {
    pub(super) name: String,
    #[serde(default)]
    pub(super) aliases: Vec<String>,
    #[serde(default)]
    pub(super) file: String,
    #[serde(default, deserialize_with = "whole")]
    pub(super) address: u64,
    #[serde(default)]
    pub(super) cold_parts: Vec<ColdPart>,
    #[serde(default)]
    pub(super) isa: String,
    #[serde(default)]
    pub(super) origin: String,
    pub(super) code_hash: String,
    pub(super) costs: Costs,
    pub(super) total_costs: Option<IgnoredAny>,
    #[serde(default)]
    pub(super) ratios: Ratios,
    #[serde(default)]
    pub(super) overheads: BTreeMap<String, Costs>,
    /// Older reports lack it, and their `overheads` are as sampled.
    pub(super) sampled_overheads: Option<BTreeMap<String, Costs>>,
    #[serde(default)]
    pub(super) inlined: Vec<Inlined>,
    #[serde(default)]
    pub(super) loops: Vec<Loop>,
    /// Nine tenths of a report, and needed for few methods: a list of [`Block`], not yet parsed.
    pub(super) blocks: Box<RawValue>,
}

impl Method {
    /// Whether `methods` come from reports that count overheads in different ways.
    pub(super) fn count_overheads_differently<'a>(
        methods: impl IntoIterator<Item = &'a Self>,
    ) -> bool {
        let mut ways = methods.into_iter().map(|method| method.sampled_overheads.is_some());
        ways.next().is_some_and(|first| ways.any(|way| way != first))
    }

    /// Whether every report has this kind of overhead. Older ones know only a few without a dump.
    pub(super) fn always_counts(&self, kind: &str) -> bool {
        self.origin != "machine-code"
            || matches!(kind, "call" | "frame" | "suspend-check" | "read-barrier" | "write-barrier")
    }
}

#[derive(Deserialize)]
pub(super) struct ColdPart {
    #[serde(deserialize_with = "whole")]
    pub(super) address: u64,
}

#[derive(Deserialize)]
pub(super) struct Inlined {
    pub(super) name: String,
    pub(super) costs: Costs,
}

#[derive(Deserialize)]
pub(super) struct Loop {
    pub(super) header: String,
    pub(super) parent: Option<String>,
    pub(super) blocks: Vec<String>,
    pub(super) costs: Costs,
}

#[derive(Deserialize)]
pub(super) struct Block {
    pub(super) name: String,
    pub(super) successors: Vec<String>,
    pub(super) costs: Costs,
    pub(super) instructions: Vec<Instruction>,
}

#[derive(Deserialize)]
pub(super) struct Instruction {
    #[serde(deserialize_with = "whole")]
    pub(super) offset: u64,
    pub(super) text: String,
    pub(super) costs: Costs,
    pub(super) overhead: Option<String>,
    pub(super) ir: Option<String>,
    pub(super) target: Option<Whole>,
    #[serde(default)]
    pub(super) patched: bool,
}

impl Instruction {
    pub(super) fn code(&self) -> Stored<'_> {
        let Self { offset, target, patched, .. } = *self;
        Stored {
            offset,
            text: &self.text,
            target: target.map(|it| it.0),
            patched,
            ir: self.ir.as_deref(),
        }
    }
}
