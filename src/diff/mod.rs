//! What changed between two stored JSON reports.
//!
//! `read` and `basis` make sure that they can be compared, `pairing` finds each function in both,
//! `verdict` tells a change from `drift`, `noise` and `inlining`, and `structure` looks inside.

mod basis;
mod change;
mod drift;
mod inlining;
mod noise;
mod pairing;
mod read;
mod stored;
pub(crate) mod structure;
mod verdict;

use std::path::Path;

use anyhow::{Result, bail, ensure};
use indexmap::IndexSet;

use crate::profile::{Query, not_found};
pub(crate) use change::{Change, difference};
pub(crate) use drift::{Drift, Witnesses};
use pairing::Pair;
use stored::Report;
pub(crate) use stored::{Cost, Costs, Ratios};
pub(crate) use verdict::Verdict;

pub(crate) struct Diff {
    /// The names of the two files.
    pub(crate) labels: [String; 2],
    /// Those that both reports have, the primary one first.
    pub(crate) events: IndexSet<String>,
    pub(crate) totals: [Costs; 2],
    pub(crate) ratios: [Ratios; 2],
    /// The instruction sets, if they differ.
    pub(crate) isas: Option<[String; 2]>,
    pub(crate) drift: Option<Drift>,
    /// How many methods were judged, whatever METHOD is.
    pub(crate) judged: usize,
    pub(crate) method: Option<String>,
    /// With a graph in either report, and without. Largest change first.
    pub(crate) methods: Vec<Change>,
    pub(crate) other_symbols: Vec<Change>,
    pub(crate) warnings: Vec<String>,
}

impl Diff {
    pub(crate) fn new(paths: [&Path; 2], method: Option<&str>) -> Result<Self> {
        let reports = [read::report(paths[0])?, read::report(paths[1])?];
        basis::check_scopes(&reports)?;
        let mut warnings = Vec::new();
        let events = basis::common_events(&reports, &mut warnings)?;
        let (event, isas) = (events[0].as_str(), basis::different_isas(&reports));
        let totals = reports.each_ref().map(totals);

        let pairs = pairing::pair(&reports, event);
        // On another instruction set, no code is the same.
        let drift = verdict::drift(&pairs, event).filter(|_| isas.is_none());
        let total = totals.each_ref().map(|costs| costs.of(event));
        let verdicts = verdict::judge(&pairs, event, total, drift.as_ref());
        let judged = verdicts.iter().flatten().count();
        warnings.extend(doubts(drift.as_ref(), judged));

        let query = method.map(|typed| query(typed, &pairs, &reports)).transpose()?;
        let mut changes: Vec<_> = (pairs.iter().zip(verdicts))
            .filter(|(pair, _)| query.as_ref().is_none_or(|it| names(pair).any(|n| it.matches(n))))
            .map(|(pair, verdict)| {
                let callee = query.as_ref().and_then(|query| inlined_match(pair, query, event));
                (pair, Change { callee, ..Change::new(pair, event, verdict) })
            })
            .collect();
        changes.sort_by_key(|(_, Change { primary: [before, after], .. })| {
            std::cmp::Reverse(before.count.abs_diff(after.count))
        });
        let opened = changes.iter_mut().filter(|(_, it)| query.is_some() || it.is_significant());
        warnings.extend(add_structures(opened, event, &reports)?);

        let (methods, other_symbols) =
            changes.into_iter().map(|(_, change)| change).partition(|it| it.graphs != [0, 0]);
        Ok(Self {
            labels: reports.each_ref().map(|report| report.label.clone()),
            ratios: reports.each_ref().map(|report| report.ratios.clone()),
            method: query.map(|query| query.typed),
            events,
            totals,
            isas,
            drift,
            judged,
            methods,
            other_symbols,
            warnings,
        })
    }

    pub(crate) fn primary_event(&self) -> &str {
        &self.events[0]
    }

    /// The methods that fail a gate of `percent`.
    pub(crate) fn regressions(&self, percent: f64) -> impl Iterator<Item = (&Change, &Verdict)> {
        let judged = self.methods.iter().filter_map(|it| Some((it, it.verdict.as_ref()?)));
        judged.filter(move |(_, verdict)| verdict.exceeds(percent))
    }
}

/// Whether `event` counts nanoseconds.
pub(crate) fn is_clock(event: &str) -> bool {
    event.starts_with("cpu-clock") || event.starts_with("task-clock")
}

fn totals(report: &Report) -> Costs {
    let events = report.events.iter();
    Costs(
        events
            .map(|it| (it.name[..].into(), Cost { samples: it.samples, count: it.count }))
            .collect(),
    )
}

fn doubts(drift: Option<&Drift>, judged: usize) -> Option<String> {
    if judged == 0 {
        let doubt = "no method can be judged, because a report has no graphs or no symbols; write \
                     both with --cfg or --symfs";
        return Some(doubt.to_owned());
    }
    drift.filter(|drift| drift.is_suspicious()).map(|drift| {
        format!(
            "code that did not change differs by {:+.0} % throughout, which counts as drift; \
             check that both runs did the same work",
            (drift.factor - 1.0) * 100.0
        )
    })
}

/// What METHOD can find a pair by: its own names, and those of what it inlined.
fn names<'a>(pair: &Pair<'a>) -> impl Iterator<Item = &'a str> {
    let inlined = (0..2).flat_map(|side| pair.graphs(side)).flat_map(|method| &method.inlined);
    pair.code().flat_map(|code| code.names()).chain(inlined.map(|callee| callee.name.as_str()))
}

/// The inlined function that `query` finds a pair by, if it is not by its own name.
fn inlined_match(pair: &Pair, query: &Query, event: &str) -> Option<(String, [Cost; 2])> {
    let (mut name, mut costs) = (None, [Cost::default(); 2]);
    for (side, cost) in costs.iter_mut().enumerate() {
        let inlined = pair.graphs(side).flat_map(|method| &method.inlined);
        for callee in inlined.filter(|callee| query.matches(&callee.name)) {
            name.get_or_insert_with(|| clipped(&callee.name));
            *cost += callee.costs.of(event);
        }
    }
    let is_named = pair.code().flat_map(|code| code.names()).any(|name| query.matches(name));
    name.filter(|_| !is_named).map(|name| (name, costs))
}

fn query(typed: &str, pairs: &[Pair], [before, after]: &[Report; 2]) -> Result<Query> {
    let all = || pairs.iter().flat_map(names);
    let mut query = Query::new(typed);
    ensure!(!query.typed.is_empty(), "METHOD is empty; give part of a name, or leave it out");
    query.narrow_to(all());
    if !all().any(|name| query.matches(name)) {
        let hints = all().filter(|name| name.len() <= LONGEST_QUOTE);
        bail!("{} and {}: {}", before.label, after.label, not_found(&query, hints));
    }
    Ok(query)
}

/// Compares the graphs of `changes` while memory allows, and returns a warning if it did not.
fn add_structures<'c, 'p: 'c, 'a: 'p>(
    changes: impl Iterator<Item = &'c mut (&'p Pair<'a>, Change)>,
    event: &str,
    reports: &[Report; 2],
) -> Result<Option<String>> {
    let (mut room, mut left_out) = (read::MOST_VALUES, 0);
    for (pair, change) in changes {
        let [Some(before), Some(after)] = [0, 1].map(|side| pair.graphs(side).next()) else {
            continue;
        };
        if before.isa != after.isa {
            continue;
        }
        let size = read::values_in(before.blocks.get()).max(read::values_in(after.blocks.get()));
        if size > room {
            left_out += 1;
            continue;
        }
        room -= size;
        change.structure = Some(Box::new(structure::compare([before, after], event, reports)?));
    }
    Ok((left_out > 0).then(|| {
        format!(
            "the graphs are too large to pair loops and blocks in {}; name fewer with METHOD",
            crate::text::counted(left_out, "method")
        )
    }))
}

const LONGEST_QUOTE: usize = 400;

/// `text` from an input, short enough for a message.
fn clipped(text: &str) -> String {
    let end = text.floor_char_boundary(LONGEST_QUOTE);
    [&text[..end], if end < text.len() { "…" } else { "" }].concat()
}
