//! How far two sampled costs may differ by chance.

use super::stored::Cost;

/// The share of comparisons of equal runs in which any method may be called changed.
const FALSE_ALARM_RATE: f64 = 0.01;

/// A cost in floating point, so that a fraction of it can be given to another function.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct FractionalCost {
    pub(super) samples: f64,
    pub(super) count: f64,
}

impl FractionalCost {
    /// Adds `other` that many times. Nothing falls below zero.
    pub(super) fn add(&mut self, other: Self, times: f64) {
        self.samples = (self.samples + other.samples * times).max(0.0);
        self.count = (self.count + other.count * times).max(0.0);
    }

    /// What a sample stands for, unless it has none or they count nothing.
    pub(super) fn period(self) -> Option<f64> {
        (self.samples > 0.0 && self.count > 0.0).then(|| self.count / self.samples)
    }
}

impl From<Cost> for FractionalCost {
    fn from(cost: Cost) -> Self {
        Self { samples: cost.samples as f64, count: cost.count as f64 }
    }
}

/// What code that did the same work in both runs should show.
#[derive(Clone, Copy)]
pub(super) struct Expectation {
    /// Its cost after, over its cost before.
    pub(super) factor: f64,
    /// The variance of that factor's logarithm, beyond sampling error.
    pub(super) variance: f64,
    /// The usual period of each run.
    pub(super) periods: [f64; 2],
}

impl Expectation {
    /// By how much the second count is above what the first predicts.
    pub(super) fn excess(&self, [before, after]: [FractionalCost; 2]) -> f64 {
        after.count - before.count * self.factor
    }

    /// The part of the cost on `side` that is above what the other side predicts.
    pub(super) fn surplus(&self, costs: [FractionalCost; 2], side: usize) -> FractionalCost {
        let count = self.excess(costs) * if side == 0 { -self.factor.recip() } else { 1.0 };
        let mut part = FractionalCost::default();
        if count > 0.0 {
            part.add(costs[side], count / costs[side].count);
        }
        part
    }

    /// By how many standard deviations the second cost is above what the first predicts.
    ///
    /// Given their sum, the samples fall on the two sides binomially. This is the signed square root
    /// of the likelihood-ratio statistic for that split. Unlike a difference divided by its standard
    /// error, it stays valid when a side has no samples. Williams' factor allows for `variance`.
    pub(super) fn sigmas(&self, costs: [FractionalCost; 2]) -> f64 {
        let [before, after] = costs.map(|cost| cost.period().map_or(0.0, |_| cost.samples));
        let periods = [0, 1].map(|side| costs[side].period().unwrap_or(self.periods[side]));
        let (all, odds) = (before + after, self.factor * periods[0] / periods[1]);
        let expected = [all / (1.0 + odds), all * odds / (1.0 + odds)];
        let surplus = after - expected[1];
        // Half a sample is the continuity correction, since samples come in whole numbers.
        if surplus.abs() <= 0.5 {
            return 0.0;
        }
        let half = 0.5_f64.copysign(surplus);
        let term = |seen: f64, expected: f64| seen * (seen / expected).ln();
        let deviance = 2.0 * (term(before + half, expected[0]) + term(after - half, expected[1]));
        let widening = 1.0 + self.variance * expected[0] * expected[1] / all;
        (deviance.max(0.0) / widening).sqrt().copysign(surplus)
    }
}

/// Whether `sigmas` is too many for chance, when `tests` methods are tested (Bonferroni).
pub(super) fn is_significant(sigmas: f64, tests: usize) -> bool {
    // Mills' bound on both tails of the normal distribution. Where it matters it is within 13 %.
    let density = (-sigmas * sigmas / 2.0).exp() / std::f64::consts::TAU.sqrt();
    2.0 * density / sigmas.abs() * tests as f64 <= FALSE_ALARM_RATE
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sigmas(samples: [f64; 2], periods: [f64; 2]) -> f64 {
        let cost = |side: usize| FractionalCost {
            samples: samples[side],
            count: samples[side] * periods[side],
        };
        Expectation { factor: 1.0, variance: 0.0, periods }.sigmas([0, 1].map(cost))
    }

    #[test]
    fn many_samples_give_the_difference_over_its_error() {
        assert!((sigmas([10_000.0, 10_500.0], [1.0; 2]) - 500.0 / 20_500_f64.sqrt()).abs() < 0.02);
        assert_eq!(sigmas([4000.0, 1000.0], [1.0, 4.0]), 0.0);
    }

    #[test]
    fn few_samples_agree_with_tossing_a_coin() {
        // Seven tosses fall alike 1.6 % of the time, and eight 0.8 %.
        assert!(!is_significant(sigmas([0.0, 7.0], [1.0; 2]), 1));
        assert!(is_significant(sigmas([0.0, 8.0], [1.0; 2]), 1));
    }

    #[test]
    fn the_bar_rises_with_the_number_of_tests() {
        // From a table of the normal distribution: 2.58 for 1 %, and 4.42 for a thousandth of it.
        assert!(!is_significant(2.57, 1) && is_significant(-2.65, 1));
        assert!(!is_significant(4.41, 1000) && is_significant(4.45, 1000));
    }
}
