//! How much slower or faster a whole run was, as told by code that should have cost the same.
//!
//! Each such function is a *reference*, and gives the logarithm of its cost after over its cost
//! before. Outliers are dropped, and the rest are combined by a random-effects mean: each is weighted
//! by its sampling error, plus the scatter that all references show beyond that error.

use super::noise::FractionalCost;
use crate::profile::ENOUGH_SAMPLES;

/// Between real runs, even the best sampled methods stray this far from the drift.
const LEAST_SCATTER: f64 = 0.02;
/// An estimate with a larger error says less than knowing that runs drift by 5 to 10 %.
const USEFUL_ERROR: f64 = 0.10;
/// In standard deviations. A reference beyond this has changed for a reason of its own.
const OUTLYING: f64 = 3.0;

/// A busy machine explains this factor. More is drift only if several references agree on it: one
/// hot method would otherwise be judged against itself.
const PLAUSIBLE: f64 = 1.15;
const SEVERAL: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DriftSource {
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
    pub(crate) source: DriftSource,
    pub(crate) references: usize,
}

#[derive(Clone, Copy)]
struct Reference {
    shift: f64,
    /// From sampling alone.
    variance: f64,
}

impl Reference {
    fn new([before, after]: [FractionalCost; 2]) -> Option<Self> {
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
        source: DriftSource,
        costs: impl Iterator<Item = [FractionalCost; 2]>,
    ) -> Option<Self> {
        let references = without_outliers(costs.filter_map(Reference::new).collect())?;
        let references = without_masked_outlier(references);
        let scatter = scatter(&references).max(LEAST_SCATTER);
        let (shift, weight) = mean(&references, scatter);
        let error = weight.recip().sqrt();
        let is_credible = references.len() >= SEVERAL || shift.abs() <= PLAUSIBLE.ln();
        (is_credible && (error <= USEFUL_ERROR || shift.abs() > OUTLYING * error)).then(|| Self {
            factor: shift.exp(),
            error,
            scatter,
            source,
            references: references.len(),
        })
    }

    /// By how much the second run was slower.
    pub(crate) fn percent(&self) -> f64 {
        (self.factor - 1.0) * 100.0
    }

    /// The variance of one method's shift from the drift, beyond its sampling error.
    pub(super) fn variance(&self) -> f64 {
        self.error.powi(2) + self.scatter.powi(2)
    }

    /// Whether it is more than a busy machine explains.
    pub(super) fn is_suspicious(&self) -> bool {
        self.factor.ln().abs() - 2.0 * self.error > PLAUSIBLE.ln()
    }
}

fn without_outliers(mut references: Vec<Reference>) -> Option<Vec<Reference>> {
    // The median of a squared normal deviate.
    const MEDIAN_SQUARE: f64 = 0.455;
    let centre = weighted_median(&references, |reference| reference.shift)?;
    let square = |reference: &Reference| (reference.shift - centre).powi(2);
    let spread =
        weighted_median(&references, |it| (square(it) / MEDIAN_SQUARE - it.variance).max(0.0))?
            .max(LEAST_SCATTER.powi(2));
    references
        .retain(|reference| square(reference) <= OUTLYING.powi(2) * (reference.variance + spread));
    Some(references)
}

/// Among few references, one that changed widens the scatter enough to hide in it. So the one that
/// fits worst has to agree with what the others say without it.
fn without_masked_outlier(references: Vec<Reference>) -> Vec<Reference> {
    let (centre, weight) = mean(&references, LEAST_SCATTER);
    let misfit = |index: &usize| {
        let Reference { shift, variance } = references[*index];
        (shift - centre).powi(2) / (variance + LEAST_SCATTER.powi(2) - weight.recip())
    };
    let worst = (0..references.len()).max_by(|a, b| misfit(a).total_cmp(&misfit(b)));
    let Some(worst) = worst.filter(|_| references.len() > 2) else { return references };
    let mut others = references.clone();
    let Reference { shift, variance } = others.swap_remove(worst);
    let scatter = scatter(&others).max(LEAST_SCATTER);
    let (centre, weight) = mean(&others, scatter);
    let deviation = (variance + scatter.powi(2) + weight.recip()).sqrt();
    if (shift - centre).abs() > OUTLYING * deviation { others } else { references }
}

/// A weighted median. If the 40th and 60th percentiles differ, it is the one nearer to zero, since
/// no drift and no scatter are likelier than a large one.
fn weighted_median(references: &[Reference], value: impl Fn(&Reference) -> f64) -> Option<f64> {
    // Caps the weights, so that the hottest reference cannot decide the median alone.
    const LEAST_VARIANCE: f64 = 0.0025;
    let mut values: Vec<_> =
        references.iter().map(|it| (value(it), 1.0 / (it.variance + LEAST_VARIANCE))).collect();
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let all: f64 = values.iter().map(|&(_, weight)| weight).sum();
    let quantile = |share: f64| {
        let mut below = 0.0;
        values.iter().find_map(|&(value, weight)| {
            below += weight;
            (below >= share * all).then_some(value)
        })
    };
    let (low, high) = (quantile(0.4)?, quantile(0.6)?);
    Some(if low.abs() < high.abs() { low } else { high })
}

/// The mean shift, and the weight behind it.
fn mean(references: &[Reference], scatter: f64) -> (f64, f64) {
    let weight = |reference: &Reference| 1.0 / (reference.variance + scatter * scatter);
    let all: f64 = references.iter().map(weight).sum();
    (references.iter().map(|reference| reference.shift * weight(reference)).sum::<f64>() / all, all)
}

/// The spread that sampling does not explain: one scoring step of its restricted likelihood.
///
/// The weights are squared, so the well sampled references decide. The sampling timer can fall in
/// step with a short method and make its cost erratic, which says nothing of the hot ones.
fn scatter(references: &[Reference]) -> f64 {
    if references.len() < 2 {
        return 0.0;
    }
    let (centre, all) = mean(references, LEAST_SCATTER);
    let (mut excess, mut weights) = (0.0, 0.0);
    for Reference { shift, variance } in references {
        let weight = (variance + LEAST_SCATTER.powi(2)).powi(-2);
        excess += weight * ((shift - centre).powi(2) + all.recip() - variance);
        weights += weight;
    }
    (excess / weights).max(0.0).sqrt()
}
