//! The cost of each function as it would be if both builds had inlined alike.

use super::noise::FractionalCost;
use super::pair::Pair;

#[derive(Clone, Copy)]
pub(super) struct Adjusted {
    pub(super) costs: [FractionalCost; 2],
    /// The index of the pair that it gave most cost to or got most from, and that count.
    pub(super) partner: Option<(usize, f64)>,
}

impl Adjusted {
    /// The cost as it was measured.
    pub(super) fn new(pair: &Pair, event: &str) -> Self {
        Self { costs: pair.cost(event).map(FractionalCost::from), partner: None }
    }

    /// Notes that `count` moved between this pair and `partner`.
    pub(super) fn note_move(&mut self, partner: usize, count: f64) {
        if self.partner.is_none_or(|(_, most)| count > most) {
            self.partner = Some((partner, count));
        }
    }
}
