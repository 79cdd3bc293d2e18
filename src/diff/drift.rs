//! How much slower or faster a whole run was, as told by code that should have cost the same.
//!
//! Each witness gives the logarithm of its cost after over its cost before. They are combined as a
//! random-effects meta-analysis combines studies, once a median has shown which to leave out.

use super::noise::Tally;
use crate::profile::analysis::ENOUGH_SAMPLES;

/// Between real runs, even the best sampled methods stray this far from the drift.
const LEAST_SCATTER: f64 = 0.02;
/// An estimate with a larger error says less than knowing that runs drift by 5 to 10 %.
const USEFUL_ERROR: f64 = 0.10;
/// In standard deviations. A witness beyond this has changed for a reason of its own.
const OUTLYING: f64 = 3.0;

/// A busy machine explains this factor. More is drift only if several witnesses agree on it: one
/// hot method would otherwise be judged against itself.
const PLAUSIBLE: f64 = 1.15;
const SEVERAL: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Witnesses {
    UnchangedMethods,
    OtherSymbols,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Drift {
    /// Cost after, over cost before.
    pub(crate) factor: f64,
    /// The standard error of the factor, and the standard deviation of methods around it beyond
    /// their sampling error. Both are relative.
    pub(crate) error: f64,
    pub(crate) scatter: f64,
    pub(crate) source: Witnesses,
    pub(crate) witnesses: usize,
}

#[derive(Clone, Copy)]
struct Witness {
    shift: f64,
    /// From sampling alone.
    variance: f64,
}

impl Witness {
    fn new([before, after]: [Tally; 2]) -> Option<Self> {
        before.period().and(after.period())?;
        (before.samples + after.samples >= ENOUGH_SAMPLES as f64).then(|| Self {
            shift: (after.count / before.count).ln(),
            variance: 1.0 / before.samples + 1.0 / after.samples,
        })
    }
}

impl Drift {
    /// `None` if the costs have too few samples to tell.
    pub(super) fn estimate(
        source: Witnesses,
        costs: impl Iterator<Item = [Tally; 2]>,
    ) -> Option<Self> {
        let witnesses = without_outliers(costs.filter_map(Witness::new).collect())?;
        let witnesses = without_the_oddest(witnesses);
        let scatter = scatter(&witnesses).max(LEAST_SCATTER);
        let (shift, weight) = mean(&witnesses, scatter);
        let error = weight.recip().sqrt();
        let is_credible = witnesses.len() >= SEVERAL || shift.abs() <= PLAUSIBLE.ln();
        (is_credible && (error <= USEFUL_ERROR || shift.abs() > OUTLYING * error)).then(|| Self {
            factor: shift.exp(),
            error,
            scatter,
            source,
            witnesses: witnesses.len(),
        })
    }

    /// Of one method's shift from the drift, beyond its sampling error.
    pub(super) fn variance(&self) -> f64 {
        self.error.powi(2) + self.scatter.powi(2)
    }

    /// Whether it is more than a busy machine explains.
    pub(super) fn is_suspicious(&self) -> bool {
        self.factor.ln().abs() - 2.0 * self.error > PLAUSIBLE.ln()
    }
}

fn without_outliers(mut witnesses: Vec<Witness>) -> Option<Vec<Witness>> {
    // The median of a squared normal deviate.
    const MEDIAN_SQUARE: f64 = 0.455;
    let centre = middle(&witnesses, |witness| witness.shift)?;
    let square = |witness: &Witness| (witness.shift - centre).powi(2);
    let spread = middle(&witnesses, |it| (square(it) / MEDIAN_SQUARE - it.variance).max(0.0))?
        .max(LEAST_SCATTER.powi(2));
    witnesses.retain(|witness| square(witness) <= OUTLYING.powi(2) * (witness.variance + spread));
    Some(witnesses)
}

/// Among few witnesses, one that changed widens the scatter enough to hide in it. So the one that
/// fits worst has to agree with what the others say without it.
fn without_the_oddest(witnesses: Vec<Witness>) -> Vec<Witness> {
    let (centre, weight) = mean(&witnesses, LEAST_SCATTER);
    let misfit = |index: &usize| {
        let Witness { shift, variance } = witnesses[*index];
        (shift - centre).powi(2) / (variance + LEAST_SCATTER.powi(2) - weight.recip())
    };
    let oddest = (0..witnesses.len()).max_by(|a, b| misfit(a).total_cmp(&misfit(b)));
    let Some(oddest) = oddest.filter(|_| witnesses.len() > 2) else { return witnesses };
    let mut others = witnesses.clone();
    let Witness { shift, variance } = others.swap_remove(oddest);
    let scatter = scatter(&others).max(LEAST_SCATTER);
    let (centre, weight) = mean(&others, scatter);
    let deviation = (variance + scatter.powi(2) + weight.recip()).sqrt();
    if (shift - centre).abs() > OUTLYING * deviation { others } else { witnesses }
}

/// A weighted median. Where the vote is close, the value nearer to zero wins.
fn middle(witnesses: &[Witness], value: impl Fn(&Witness) -> f64) -> Option<f64> {
    // Levels the weights of well sampled witnesses, so that the hottest cannot outvote the rest.
    const LEVELLER: f64 = 0.0025;
    let mut votes: Vec<_> =
        witnesses.iter().map(|it| (value(it), 1.0 / (it.variance + LEVELLER))).collect();
    votes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let all: f64 = votes.iter().map(|vote| vote.1).sum();
    let quantile = |share: f64| {
        let mut below = 0.0;
        votes.iter().find_map(|&(value, weight)| {
            below += weight;
            (below >= share * all).then_some(value)
        })
    };
    let (low, high) = (quantile(0.4)?, quantile(0.6)?);
    Some(if low.abs() < high.abs() { low } else { high })
}

/// The mean shift, and the weight behind it.
fn mean(witnesses: &[Witness], scatter: f64) -> (f64, f64) {
    let weight = |witness: &Witness| 1.0 / (witness.variance + scatter * scatter);
    let all: f64 = witnesses.iter().map(weight).sum();
    (witnesses.iter().map(|witness| witness.shift * weight(witness)).sum::<f64>() / all, all)
}

/// The spread that sampling does not explain: one scoring step of its restricted likelihood.
///
/// The weights are squared, so the well sampled witnesses decide. A timer that beats against a
/// short method makes that one erratic, which says nothing of the hot ones.
fn scatter(witnesses: &[Witness]) -> f64 {
    if witnesses.len() < 2 {
        return 0.0;
    }
    let (centre, all) = mean(witnesses, LEAST_SCATTER);
    let (mut excess, mut weights) = (0.0, 0.0);
    for Witness { shift, variance } in witnesses {
        let weight = (variance + LEAST_SCATTER.powi(2)).powi(-2);
        excess += weight * ((shift - centre).powi(2) + all.recip() - variance);
        weights += weight;
    }
    (excess / weights).max(0.0).sqrt()
}
