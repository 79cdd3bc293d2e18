//! What a comparison needs of a stored JSON report.
//!
//! These types are apart from those that write reports, because they must go on reading every
//! version that was ever written. Unknown keys are skipped, and few are required.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Cost {
    pub(crate) samples: u64,
    pub(crate) count: u64,
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.samples = self.samples.saturating_add(other.samples);
        self.count = self.count.saturating_add(other.count);
    }
}

/// By event. One that is missing cost nothing.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Costs(pub(crate) BTreeMap<Box<str>, Cost>);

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

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Scope {
    pub(super) dso: Vec<String>,
    pub(super) pid: Vec<u32>,
    pub(super) tid: Vec<u32>,
    pub(super) comm: Vec<String>,
    pub(super) method: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Event {
    pub(super) name: String,
    pub(super) samples: u64,
    pub(super) count: u64,
}

#[derive(Deserialize)]
pub(super) struct Symbol {
    pub(super) name: String,
    #[serde(default)]
    pub(super) file: String,
    pub(super) costs: Costs,
}

#[derive(Deserialize)]
pub(super) struct Method {
    pub(super) name: String,
    #[serde(default)]
    pub(super) aliases: Vec<String>,
    #[serde(default)]
    pub(super) file: String,
    #[serde(default)]
    pub(super) isa: String,
    #[serde(default)]
    pub(super) origin: String,
    pub(super) code_hash: String,
    pub(super) costs: Costs,
    #[serde(default)]
    pub(super) ratios: Ratios,
    #[serde(default)]
    pub(super) overheads: BTreeMap<String, Costs>,
    #[serde(default)]
    pub(super) inlined: Vec<Inlined>,
    #[serde(default)]
    pub(super) loops: Vec<Loop>,
    /// Nine tenths of a report, and needed for few methods: a list of [`Block`], not yet parsed.
    pub(super) blocks: Box<RawValue>,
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
    pub(super) offset: u64,
    pub(super) text: String,
    pub(super) costs: Costs,
    pub(super) overhead: Option<String>,
    pub(super) target: Option<u64>,
    #[serde(default)]
    pub(super) patched: bool,
}
