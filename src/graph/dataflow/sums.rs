//! Each value as a constant plus multiples of values that are no sums themselves.

use smallvec::{SmallVec, smallvec};

use super::values::{Source, Values};
use crate::isa::Formula;

/// A longer sum stands for itself. Addresses and counters are shorter.
const MOST_TERMS: usize = 6;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Sum {
    /// Values and their factors, in the order of the values.
    pub(super) terms: SmallVec<[(usize, i64); 2]>,
    pub(super) constant: i64,
}

impl Sum {
    pub(super) fn of(value: usize) -> Self {
        Self { terms: smallvec![(value, 1)], constant: 0 }
    }

    fn plus(mut self, other: &Self, factor: i64) -> Self {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        for &(value, own) in &other.terms {
            let more = own.wrapping_mul(factor);
            match self.terms.binary_search_by_key(&value, |term| term.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(more),
                Err(at) => self.terms.insert(at, (value, more)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }
}

/// Runs parallel to the values.
pub(super) fn sums(values: &Values) -> Vec<Sum> {
    let mut sums: Vec<Sum> = Vec::with_capacity(values.all.len());
    for (number, value) in values.all.iter().enumerate() {
        let mut inputs = value.inputs.iter().map(|&input| &sums[input]);
        let sum = match value.source {
            Source::Computed(Formula::Sum { factors, constant }) => {
                let start = Sum { constant, ..Sum::default() };
                Some(
                    inputs.zip(factors).fold(start, |sum, (input, factor)| sum.plus(input, factor)),
                )
            }
            Source::Join => inputs.next().filter(|&first| inputs.all(|it| it == first)).cloned(),
            _ => None,
        };
        sums.push(sum.filter(|it| it.terms.len() <= MOST_TERMS).unwrap_or_else(|| Sum::of(number)));
    }
    sums
}
