//! Whether each method's change is more than drift and noise.

use super::adjusted::Adjusted;
use super::drift::{Drift, DriftSource};
use super::nameless::Nameless;
use super::noise::{self, Expectation, FractionalCost};
use super::pair::Pair;
use super::stored::Cost;
use super::{inferred_inlining, inlining};
use crate::names::brief;
use crate::text::clipped;

/// Now and then a small method costs a quarter more for no reason in its code, and no number of
/// samples averages that out. So unchanged code must also move this share of the whole profile.
const LEAST_SHARE_IF_UNCHANGED: f64 = 0.002;
/// Unchanged code seldom changes its cost, so its threshold of significance is this much stricter.
const STRICTER_IF_UNCHANGED: usize = 10;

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
    /// The method that most of it came from or went to.
    pub(crate) partner: String,
}

impl Verdict {
    /// What a gate measures: the change in percent of its own cost or, if it is new, of the total.
    pub(super) fn growth(&self) -> f64 {
        self.net_percent.unwrap_or(self.percent_of_total)
    }

    /// Whether it fails a gate of `percent`.
    pub(super) fn exceeds(&self, percent: f64) -> bool {
        let is_over =
            self.growth() > percent || self.net_percent.is_none() && self.growth() == percent;
        self.significant && self.sigmas > 0.0 && is_over
    }
}

/// From unchanged methods or, where they are too few, with the symbols that have no graph.
pub(super) fn drift(pairs: &[Pair], event: &str) -> Option<Drift> {
    let from = |source| {
        let references = pairs.iter().filter(|pair| {
            pair.code_changed == Some(false)
                || (source == DriftSource::OtherSymbols && !pair.has_graph())
        });
        Drift::estimate(source, references.map(|pair| pair.cost(event).map(FractionalCost::from)))
    };
    from(DriftSource::UnchangedMethods).or_else(|| from(DriftSource::OtherSymbols))
}

/// The statistical test that all changes of one comparison are put to.
pub(super) struct Test {
    expected: Expectation,
    /// The count of the whole profile before.
    total: f64,
    /// How many methods are tested. The more there are, the stricter the threshold is.
    pub(super) methods: usize,
}

/// A verdict for each of `pairs` that can have one, and the test behind them.
pub(super) fn judge(
    pairs: &[Pair],
    nameless: &Nameless,
    event: &str,
    totals: [Cost; 2],
    drift: Option<&Drift>,
) -> (Vec<Option<Verdict>>, Test) {
    let expected = Expectation {
        factor: drift.map_or(1.0, |drift| drift.factor),
        variance: drift.map_or(0.0, Drift::variance),
        periods: totals.map(|total| FractionalCost::from(total).period().unwrap_or(1.0)),
    };
    let can_be_judged = |pair: &Pair| pair.has_graph() && nameless.may_hold(pair).is_none();
    let test = Test {
        expected,
        total: (totals[0].count as f64).max(1.0),
        methods: pairs.iter().filter(|pair| can_be_judged(pair)).count(),
    };
    let mut adjusted = inlining::adjust(pairs, event, &expected);
    inferred_inlining::adjust(&mut adjusted, pairs, event, &expected);

    let verdict = |pair: &Pair, Adjusted { costs, partner }| {
        let measured = pair.cost(event).map(FractionalCost::from);
        let moved = partner.map(|(partner, _)| Move {
            count: expected.excess(measured) - expected.excess(costs),
            partner: brief(&clipped(pairs[partner].representative().name)),
        });
        Verdict { moved, ..test.verdict(costs, pair.code_changed) }
    };
    let verdicts = pairs.iter().zip(adjusted);
    let verdicts = verdicts.map(|(pair, costs)| can_be_judged(pair).then(|| verdict(pair, costs)));
    (verdicts.collect(), test)
}

impl Test {
    pub(super) fn verdict(
        &self,
        costs: [FractionalCost; 2],
        code_changed: Option<bool>,
    ) -> Verdict {
        let sigmas = self.expected.sigmas(costs);
        let change = self.expected.excess(costs) / self.expected.factor;
        let tests = self.methods.max(1);
        let significant = if code_changed == Some(false) {
            change.abs() >= LEAST_SHARE_IF_UNCHANGED * self.total
                && noise::is_significant(sigmas, tests * STRICTER_IF_UNCHANGED)
        } else {
            noise::is_significant(sigmas, tests)
        };
        Verdict {
            significant,
            sigmas,
            net_percent: (costs[0].count > 0.0).then(|| change / costs[0].count * 100.0),
            percent_of_total: change / self.total * 100.0,
            moved: None,
        }
    }
}
