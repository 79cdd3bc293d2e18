//! What some code cost, and how hot that makes it.

use smallvec::SmallVec;

use crate::recording::Cost;

/// Below this many samples, a figure is off by a fifth or more too often to be stated plainly.
pub(crate) const ENOUGH_SAMPLES: u64 = 20;

/// A cost for each series, which is one event of one recording. They are kept apart because a
/// ratio may only compare events of the same run; the profile's `Event::of` adds them up.
#[derive(Clone, Debug, Default)]
pub(crate) struct Costs(SmallVec<[(usize, Cost); 1]>);

impl Costs {
    fn position(&self, series: usize) -> Result<usize, usize> {
        self.0.binary_search_by_key(&series, |&(own, _)| own)
    }

    pub(crate) fn add(&mut self, series: usize, cost: Cost) {
        match self.position(series) {
            Ok(at) => self.0[at].1 += cost,
            Err(at) => self.0.insert(at, (series, cost)),
        }
    }

    pub(crate) fn of_series(&self, series: &[usize]) -> Cost {
        let mut sum = Cost::default();
        series.iter().filter_map(|&one| self.position(one).ok()).for_each(|at| sum += self.0[at].1);
        sum
    }

    /// Of all events together.
    pub(crate) fn samples(&self) -> u64 {
        self.0.iter().map(|(_, cost)| cost.samples).sum()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.samples() == 0
    }

    /// What remains after `part`.
    pub(crate) fn less(&self, part: &Self) -> Self {
        let rest = self.0.iter().map(|&(series, whole)| {
            let part = part.of_series(&[series]);
            let samples = whole.samples.saturating_sub(part.samples);
            (series, Cost { samples, count: whole.count.saturating_sub(part.count) })
        });
        Self(rest.collect())
    }
}

impl std::ops::AddAssign<&Costs> for Costs {
    fn add_assign(&mut self, other: &Costs) {
        other.0.iter().for_each(|&(series, cost)| self.add(series, cost));
    }
}

impl<'a> std::iter::Sum<&'a Costs> for Costs {
    fn sum<I: Iterator<Item = &'a Costs>>(all: I) -> Self {
        let mut sum = Self::default();
        all.for_each(|costs| sum += costs);
        sum
    }
}

pub(crate) fn percent(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 * 100.0 }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hotness {
    Low,
    Moderate,
    Considerable,
    High,
}

impl Hotness {
    /// With the percentage from which each holds, hottest first.
    pub(crate) const BANDS: [(Self, u8); 4] =
        [(Self::High, 50), (Self::Considerable, 30), (Self::Moderate, 10), (Self::Low, 1)];

    /// From the exact share: 9.9996 % is shown as 10.00 %, but is not moderate.
    pub(crate) fn of(part: u64, whole: u64) -> Option<Self> {
        let reaches = |percent: u8| {
            part > 0 && u128::from(part) * 100 >= u128::from(whole) * u128::from(percent)
        };
        Self::BANDS.into_iter().find(|&(_, from)| reaches(from)).map(|(band, _)| band)
    }

    pub(crate) fn flag(self) -> &'static str {
        match self {
            Self::Low => "LO",
            Self::Moderate => "MO",
            Self::Considerable => "CO",
            Self::High => "HI",
        }
    }
}
