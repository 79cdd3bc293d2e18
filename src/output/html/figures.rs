//! Figures and rows with all that the page shows of them, so that it has nothing to work out.

use serde::Serialize;

use crate::profile::Hotness;
use crate::recording::Cycles;
use crate::view::{self, Links, LoopRow, Part};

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
    /// As every output spells it, with its mark.
    share: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    flag: Option<&'static str>,
}

#[derive(Serialize)]
struct Reading {
    text: String,
    grade: usize,
}

impl Figures {
    pub(super) fn new(figures: &view::Figures) -> Self {
        let costs = figures.profile.events.iter().map(|event| {
            let figure = figures.of(event);
            (figure.samples > 0).then(|| Cost {
                samples: figure.samples,
                count: figure.count,
                share: figure.to_string(),
                flag: figure.hotness.map(Hotness::flag),
            })
        });
        let reading = |ratio: Option<_>| {
            ratio.map(|it: view::Reading| Reading { text: it.to_string(), grade: it.grade() })
        };
        let mut ratios: Vec<_> = figures.ratios().map(reading).collect();
        if ratios.iter().all(Option::is_none) {
            ratios.clear();
        }
        Self { costs: costs.collect(), ratios }
    }

    /// Most code has no samples, and the page is smaller for saying nothing of it.
    pub(super) fn if_sampled(figures: &view::Figures) -> Option<Self> {
        (!figures.is_empty()).then(|| Self::new(figures))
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

/// A method of the page by its number, and a block or an instruction in it by theirs.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Place {
    method: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    block: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instruction: Option<usize>,
}

impl Place {
    /// `None` if the page does not have that code.
    pub(super) fn new(links: &Links, place: view::Place) -> Option<Self> {
        let method = links.number_of(place.function)?;
        let (block, instruction) = match links.excerpt(place.function).part(place.part)? {
            Part::Whole => (None, None),
            Part::Block(index) => (Some(index), None),
            Part::Instruction(index) => (None, Some(index)),
        };
        Some(Self { method, block, instruction })
    }
}

/// A row of any table: some code, what it cost, and where it is.
#[derive(Serialize)]
pub(super) struct Row {
    pub(super) label: String,
    pub(super) figures: Figures,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) place: Option<Place>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) remark: String,
    /// With its inner loops, or its callees.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) total: Option<Figures>,
}

impl From<&view::Rest<'_>> for Row {
    fn from(rest: &view::Rest) -> Self {
        Self::new(&rest.label, &rest.figures)
    }
}

impl Row {
    pub(super) fn new(label: impl Into<String>, figures: &view::Figures) -> Self {
        let figures = Figures::new(figures);
        Self { label: label.into(), figures, place: None, remark: String::new(), total: None }
    }

    pub(super) fn of<T>(links: &Links, label: impl Into<String>, row: &view::Row<T>) -> Self {
        Self { place: Place::new(links, row.place), ..Self::new(label, &row.figures) }
    }

    pub(super) fn of_loop(links: &Links, label: String, row: &LoopRow) -> Self {
        let remarks = [vec![row.shape().to_owned()], row.remarks()].concat();
        let total = Figures::new(&row.all);
        Self {
            label,
            figures: Figures { ratios: Figures::new(&row.all).ratios, ..Figures::new(&row.own) },
            place: Place::new(links, row.place()),
            remark: remarks.join(" · "),
            total: Some(total),
        }
    }
}
