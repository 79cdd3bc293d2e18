//! What changed between two stored JSON reports.
//!
//! The steps, each with the modules that it uses:
//!
//! 1. Read both reports, and check that they can be compared: `read`, `stored`, `spelling`,
//!    `compatibility`.
//! 2. Find each function in both: `pairing`, by names without `clones`' suffixes, by hashes, and by
//!    `similar` code.
//! 3. Give each a `verdict`, which allows for `drift`, `noise` and `inlining`.
//! 4. Look for hot code that got no verdict: `gate`.
//! 5. Pair the loops and blocks of what changed: `structure`.

mod adjusted;
mod callers;
mod calls;
mod change;
mod clones;
mod compatibility;
mod drift;
mod features;
mod gate;
mod inferred_inlining;
mod inlining;
mod nameless;
mod noise;
mod pair;
mod pairing;
mod read;
mod same_code;
mod selection;
mod similar;
mod spelling;
mod stored;
pub(crate) mod structure;
mod verdict;

use std::path::Path;

use anyhow::Result;
use indexmap::IndexSet;

use crate::diagnostic::comparison::ComparisonWarning;
use crate::names::shown_source;
pub(crate) use change::Change;
pub(crate) use drift::{Drift, DriftSource};
use gate::{BlindSpot, Gate};
use nameless::Nameless;
use pair::Pair;
use stored::Report;
pub(crate) use stored::{Cost, Costs, Ratios, difference, is_clock};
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
    pub(crate) warnings: Vec<ComparisonWarning>,
    blind_spots: Vec<BlindSpot>,
}

impl Diff {
    pub(crate) fn new(paths: [&Path; 2], method: Option<&str>) -> Result<Self> {
        let [mut before, mut after] = [read::report(paths[0])?, read::report(paths[1])?];
        callers::leave_out(&mut before, &after);
        callers::leave_out(&mut after, &before);
        spelling::name_cold_parts(&mut before, &after);
        spelling::name_cold_parts(&mut after, &before);
        let reports = [before, after];
        let labels = reports.each_ref().map(|report| shown_source(&report.label).into_owned());
        compatibility::check_scopes(&reports)?;
        let mut warnings = Vec::new();
        let events = compatibility::common_events(&reports, &mut warnings)?;
        let (event, isas) = (events[0].as_str(), compatibility::different_isas(&reports));
        let totals = reports.each_ref().map(Report::totals);

        let pairs = pairing::pair(&reports, event);
        // On another instruction set no code is the same, so nothing shows the drift.
        let drift = if isas.is_none() { verdict::drift(&pairs, event) } else { None };
        if let Some(drift) = drift.filter(Drift::is_suspicious) {
            warnings.push(ComparisonWarning::LargeDrift { percent: drift.percent() });
        }
        let nameless = Nameless::new(&pairs, event);
        let total = totals.each_ref().map(|costs| costs.of(event));
        let (verdicts, test) = verdict::judge(&pairs, &nameless, event, total, drift.as_ref());

        let query = method.map(|typed| selection::query(typed, &pairs, &labels)).transpose()?;
        let mut selected: Vec<_> = pairs.iter().zip(verdicts).collect();
        selected.retain(|(pair, _)| query.as_ref().is_none_or(|it| selection::matches(pair, it)));
        selected.sort_by_cached_key(|(pair, _)| {
            let [before, after] = pair.cost(event);
            std::cmp::Reverse(before.count.abs_diff(after.count))
        });
        let gate = Gate {
            pairs: &selected,
            nameless: &nameless,
            test: &test,
            drift: drift.as_ref(),
            event,
            labels: &labels,
        };
        let blind_spots = gate.blind_spots();
        let hiding_any = blind_spots.iter().filter(|spot| spot.growth.is_none());
        warnings.extend(hiding_any.map(|spot| spot.warning.clone()));

        let change = |(pair, verdict)| {
            let callee = query.as_ref().and_then(|it| selection::inlined_match(pair, it, event));
            (pair, Change { callee, ..Change::new(pair, event, verdict) })
        };
        let mut changes: Vec<_> = selected.into_iter().map(change).collect();
        let detailed = changes.iter_mut().filter(|(_, it)| query.is_some() || it.is_significant());
        warnings.extend(add_structures(detailed, event, &labels)?);

        let (methods, other_symbols) =
            changes.into_iter().map(|(_, change)| change).partition(|it| it.graphs != [0, 0]);
        Ok(Self {
            ratios: reports.each_ref().map(|report| report.ratios.clone()),
            method: query.map(|query| query.typed),
            judged: test.methods,
            labels,
            events,
            totals,
            isas,
            drift,
            methods,
            other_symbols,
            warnings,
            blind_spots,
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

    /// Why a gate of `percent` could have missed a regression, if it could.
    pub(crate) fn blind_spot(&self, percent: f64) -> Option<&ComparisonWarning> {
        let matters = |spot: &&BlindSpot| spot.growth.is_none_or(|growth| growth > percent);
        self.blind_spots.iter().find(matters).map(|spot| &spot.warning)
    }
}

/// Compares the graphs of `changes` while memory allows, and returns a warning if it did not.
fn add_structures<'c, 'p: 'c, 'a: 'p>(
    changes: impl Iterator<Item = &'c mut (&'p Pair<'a>, Change)>,
    event: &str,
    labels: &[String; 2],
) -> Result<Option<ComparisonWarning>> {
    let (mut budget, mut left_out) = (read::Budget::new(), 0);
    for (pair, change) in changes {
        let [Some(before), Some(after)] = [0, 1].map(|side| pair.main_graph(side)) else {
            continue;
        };
        if before.isa != after.isa {
            continue;
        }
        if budget.spend(read::size(before).max(read::size(after))) {
            change.structure = Some(Box::new(structure::compare([before, after], event, labels)?));
        } else {
            left_out += 1;
        }
    }
    Ok((left_out > 0).then_some(ComparisonWarning::GraphsTooLarge { methods: left_out }))
}
