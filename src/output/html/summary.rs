//! The tables that say where one method's cost lies.

use serde::Serialize;

use super::figures::{Figures, Scale};
use super::places::{Place, Places};
use crate::graph::SourceLine;
use crate::graph::names::brief;
use crate::profile::{Costs, Method, Profile};
use crate::text::file_name;

/// Of each table. The rest can be read in the listing.
const MOST_ROWS: usize = 30;

/// A row of any table: some code, what it cost, and where it is.
#[derive(Serialize)]
pub(super) struct Row {
    label: String,
    figures: Figures,
    #[serde(skip_serializing_if = "Option::is_none")]
    place: Option<Place>,
    #[serde(skip_serializing_if = "String::is_empty")]
    remark: String,
    /// With its inner loops, or its callees.
    #[serde(skip_serializing_if = "Option::is_none")]
    total: Option<Figures>,
}

impl Row {
    pub(super) fn new(label: impl Into<String>, figures: Figures, place: Option<Place>) -> Self {
        Self { label: label.into(), figures, place, remark: String::new(), total: None }
    }

    pub(super) fn with_remark(self, remark: impl Into<String>) -> Self {
        Self { remark: remark.into(), ..self }
    }

    pub(super) fn with_total(self, total: Option<Figures>) -> Self {
        Self { total, ..self }
    }
}

#[derive(Serialize)]
pub(super) struct Summary {
    loops: Vec<Row>,
    lines: Vec<Row>,
    inlined: Vec<Row>,
    overheads: Vec<Row>,
    callers: Vec<Row>,
    /// From branch records.
    ipc: Option<String>,
}

impl Summary {
    pub(super) fn new(profile: &Profile, places: &Places, number: usize) -> Self {
        let (method, graph) = (&places.methods[number], &places.methods[number].graph);
        let scale = Scale { profile, whole: &method.costs };
        let row = |label: String, costs: &Costs, counts: &dyn Fn(usize) -> bool| {
            Row::new(label, scale.figures(costs), places.hottest(number, counts))
        };

        let vectorised = graph.vectorised_loops();
        let loops = method.own_loop_costs().into_iter().enumerate();
        let loops = hottest(profile, loops).map(|(index, own)| {
            let place = places.of_loop(number, index);
            Row::new(format!("loop {}", graph.loop_name(index)), scale.figures(&own), place)
                .with_total(Some(scale.figures(&method.loop_costs[index])))
                .with_remark(loop_remark(profile, method, index, vectorised[index]))
        });
        let lines = hottest(profile, method.source_lines()).map(|(line, costs)| {
            row(position(line), &costs, &|at| graph.instructions[at].source.as_ref() == Some(line))
                .with_remark(profile.source_text(line).unwrap_or_default().trim())
        });
        let inlined = method.inlined.iter().take(MOST_ROWS).map(|callee| {
            row(brief(&callee.name), &callee.total_costs, &|at| {
                let mut calls = graph.inlined_through(&graph.instructions[at]);
                calls.any(|call| graph.inlined[call].name == callee.name)
            })
        });
        let overheads = method.overheads().iter().map(|(&kind, costs)| {
            row(kind.plural().to_owned(), costs, &|at| method.overhead_kinds()[at] == Some(kind))
        });
        let total = Scale { profile, whole: method.total_costs.as_ref().unwrap_or(&method.costs) };
        let callers = method.callers.iter().take(MOST_ROWS).map(|(name, costs)| {
            Row::new(places.label(name, None), total.figures(costs), places.named(name))
        });
        Self {
            loops: loops.collect(),
            lines: lines.collect(),
            inlined: inlined.collect(),
            overheads: overheads.collect(),
            callers: callers.collect(),
            ipc: method.branches.as_ref().and_then(|branches| {
                let (ipc, coverage) = (branches.average_ipc?, branches.ipc_coverage());
                Some(format!("IPC {ipc:.2} over {coverage:.1}% of its instructions"))
            }),
        }
    }
}

fn hottest<T>(
    profile: &Profile,
    rows: impl IntoIterator<Item = (T, Costs)>,
) -> impl Iterator<Item = (T, Costs)> {
    let sampled = rows.into_iter().filter(|(_, costs)| !costs.is_empty());
    profile.ranked(sampled, |(_, costs)| costs).into_iter().take(MOST_ROWS)
}

fn position(line: &SourceLine) -> String {
    format!("{}:{}", file_name(&line.file), line.line)
}

pub(super) fn loop_remark(
    profile: &Profile,
    method: &Method,
    index: usize,
    vectorised: bool,
) -> String {
    let remarks = [
        Some(if vectorised { "vectorised" } else { "scalar" }.to_owned()),
        method.trips(index).map(|trips| format!("{trips:.1} trips")),
        method.loop_callee(index).map(|callee| format!("from {}", brief(callee))),
        profile.loop_source(method, index).map(position),
    ];
    remarks.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
