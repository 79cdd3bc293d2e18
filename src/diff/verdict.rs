//! Whether each method's change is more than drift and noise.

use rustc_hash::FxHashMap;

use super::drift::{Drift, Witnesses};
use super::inlining::{self, Restated};
use super::noise::{self, Expectation, Tally};
use super::pairing::{Pair, UNKNOWN};
use super::stored::Cost;
use crate::graph::names::brief;
use crate::text::file_name;

/// Now and then a small method costs a quarter more for no reason in its code, and no number of
/// samples averages that out. So unchanged code must also move this share of the whole profile.
const LEAST_SHARE_IF_UNCHANGED: f64 = 0.002;
/// The same code at another cost is the less likely story, so it needs this much more evidence.
const DOUBT_IF_UNCHANGED: usize = 10;

#[derive(Clone, Debug)]
pub(crate) struct Verdict {
    pub(crate) significant: bool,
    pub(crate) sigmas: f64,
    /// The change beyond drift and inlining, in percent of its cost before. `None` if that is zero.
    pub(crate) net_percent: Option<f64>,
    /// The same in percent of the whole profile before.
    pub(crate) percent_of_total: f64,
    pub(crate) moved: Option<Move>,
}

/// Cost that came or went through inlining.
#[derive(Clone, Debug)]
pub(crate) struct Move {
    /// Of the primary event; negative if it left.
    pub(crate) count: f64,
    /// The method with which it traded most.
    pub(crate) partner: String,
}

impl Verdict {
    /// Whether it fails a gate of `percent`.
    pub(crate) fn exceeds(&self, percent: f64) -> bool {
        let is_over =
            self.net_percent.map_or(self.percent_of_total >= percent, |net| net > percent);
        self.significant && self.sigmas > 0.0 && is_over
    }
}

/// From unchanged methods or, where they are too few, with the symbols that have no graph.
pub(super) fn drift(pairs: &[Pair], event: &str) -> Option<Drift> {
    let from = |source| {
        let witnesses = pairs.iter().filter(|pair| {
            pair.code_changed(event) == Some(false)
                || (source == Witnesses::OtherSymbols && !pair.has_graph())
        });
        Drift::estimate(source, witnesses.map(|pair| pair.cost(event).map(Tally::from)))
    };
    from(Witnesses::UnchangedMethods).or_else(|| from(Witnesses::OtherSymbols))
}

/// A verdict for each of `pairs` that can have one.
pub(super) fn judge(
    pairs: &[Pair],
    event: &str,
    totals: [Cost; 2],
    drift: Option<&Drift>,
) -> Vec<Option<Verdict>> {
    let expected = Expectation {
        factor: drift.map_or(1.0, |drift| drift.factor),
        variance: drift.map_or(0.0, Drift::variance),
        periods: totals.map(|total| Tally::from(total).period().unwrap_or(1.0)),
    };
    let total = (totals[0].count as f64).max(1.0);
    let judged = can_be_judged(pairs, event);
    let tests = judged.iter().filter(|&&judged| judged).count();
    let net = |[before, after]: [Tally; 2]| after.count / expected.factor - before.count;

    let verdict = |pair: &Pair, Restated { tallies, partner }| {
        let (sigmas, change) = (expected.sigmas(tallies), net(tallies));
        let significant = if pair.code_changed(event) == Some(false) {
            change.abs() >= LEAST_SHARE_IF_UNCHANGED * total
                && noise::is_significant(sigmas, tests * DOUBT_IF_UNCHANGED)
        } else {
            noise::is_significant(sigmas, tests)
        };
        let moved = (net(pair.cost(event).map(Tally::from)) - change) * expected.factor;
        Verdict {
            significant,
            sigmas,
            net_percent: (tallies[0].count > 0.0).then(|| change / tallies[0].count * 100.0),
            percent_of_total: change / total * 100.0,
            moved: partner.map(|(partner, _)| Move {
                count: moved,
                partner: brief(&super::clipped(pairs[partner].spokesman().name)),
            }),
        }
    };
    let restated = inlining::restate(pairs, event, &expected);
    (pairs.iter().zip(restated).zip(judged))
        .map(|((pair, restated), judged)| judged.then(|| verdict(pair, restated)))
        .collect()
}

/// A method that one report lacks may have run there all the same, in a file without symbols.
fn can_be_judged(pairs: &[Pair], event: &str) -> Vec<bool> {
    let mut unnamed: FxHashMap<&str, [u64; 2]> = FxHashMap::default();
    for pair in pairs.iter().filter(|pair| pair.spokesman().name == UNKNOWN) {
        let counts = pair.cost(event).map(|cost| cost.count);
        unnamed.insert(file_name(pair.spokesman().file), counts);
    }
    let may_be_unnamed = |pair: &Pair| {
        let Some(absent) = pair.0.iter().position(Vec::is_empty) else { return false };
        unnamed.get(file_name(pair.spokesman().file)).is_some_and(|counts| {
            counts[absent].saturating_sub(counts[1 - absent])
                > pair.cost(event)[1 - absent].count / 2
        })
    };
    pairs.iter().map(|pair| pair.has_graph() && !may_be_unnamed(pair)).collect()
}
