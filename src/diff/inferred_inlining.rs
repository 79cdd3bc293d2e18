//! Cost that moved between a function and its callers, where no report lists it as inlined: in a
//! build without debug info, or because somebody extracted a function by hand.
//!
//! Such a move has two signs. The costs changed in opposite directions by similar amounts. And the
//! caller's code changed: in one build it calls the function, and in the other it does not, or it
//! holds the function's hot instructions.

use rustc_hash::FxHashSet;

use super::adjusted::Adjusted;
use super::calls;
use super::features::Features;
use super::noise::{Expectation, FractionalCost};
use super::pair::Pair;
use super::read::Budget;
use super::stored::Block;

/// A smaller change may be noise, and needs no explanation.
const LEAST_SIGMAS: f64 = 2.5;
/// The largest changes in each direction are tried, each against all in the other direction.
const MOST_CANDIDATES: usize = 64;
/// The fraction of a function's change that the opposite change of its callers has to reach.
const LEAST_EXPLAINED: f64 = 0.5;
/// A block with this fraction of a function's cost is part of its hot instructions.
const HOT_BLOCK: f64 = 0.02;
/// The fraction of those that a caller must hold, and how much more than in the other build.
const LEAST_CONTAINED: f64 = 0.7;
const LEAST_GAIN: f64 = 0.2;

/// A pair whose cost is much higher on one side than on the other.
struct Candidate<'a> {
    index: usize,
    name: &'a str,
    may_have_inlined: bool,
    /// Of the hot blocks on its costlier side.
    hot: Features,
    /// Of the sampled blocks on each side.
    sampled: [Features; 2],
    callees: [FxHashSet<String>; 2],
}

pub(super) fn adjust(
    adjusted: &mut [Adjusted],
    pairs: &[Pair],
    event: &str,
    expected: &Expectation,
) {
    let mut costlier_on = [Vec::new(), Vec::new()];
    for (index, Adjusted { costs, .. }) in adjusted.iter().enumerate() {
        let sigmas = expected.sigmas(*costs);
        if pairs[index].has_graph() && sigmas.abs() >= LEAST_SIGMAS {
            costlier_on[usize::from(sigmas > 0.0)].push((expected.excess(*costs).abs(), index));
        }
    }
    let is_unchanged = |&(_, index): &(f64, usize)| pairs[index].code_changed == Some(false);
    if costlier_on.iter().any(Vec::is_empty) || costlier_on.iter().flatten().all(is_unchanged) {
        return;
    }
    let candidates = [0, 1].map(|side| {
        costlier_on[side].sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut budget = Budget::new();
        let largest = costlier_on[side].iter().take(MOST_CANDIDATES);
        let new = |&(_, index): &_| Candidate::new(index, pairs, side, event, &mut budget);
        largest.filter_map(new).collect::<Vec<_>>()
    });
    for side in 0..2 {
        for function in &candidates[side] {
            let callers = candidates[1 - side].iter().filter(|it| it.inlined(function, 1 - side));
            let callers: Vec<_> = callers.map(|caller| caller.index).collect();
            transfer(adjusted, function.index, side, &callers, expected);
        }
    }
}

impl<'a> Candidate<'a> {
    fn new(
        index: usize,
        pairs: &[Pair<'a>],
        costlier_side: usize,
        event: &str,
        budget: &mut Budget,
    ) -> Option<Self> {
        let pair = &pairs[index];
        let mut blocks: [Vec<Block>; 2] = Default::default();
        let mut callees: [FxHashSet<String>; 2] = Default::default();
        for side in 0..2 {
            if let Some(method) = pair.graphs(side).next() {
                blocks[side] = budget.blocks(method)?;
                callees[side].extend(calls::callees(method));
            }
        }
        let costlier_than = |side: usize, least: f64| {
            let is_kept = |block: &&Block| block.costs.of(event).count as f64 > least;
            Features::of_mnemonics(blocks[side].iter().filter(is_kept))
        };
        let own_count = pair.cost(event)[costlier_side].count as f64;
        Some(Self {
            index,
            name: pair.representative().path(),
            may_have_inlined: pair.code_changed == Some(true) || pair.absent_side().is_some(),
            hot: costlier_than(costlier_side, HOT_BLOCK * own_count),
            sampled: [0, 1].map(|side| costlier_than(side, 0.0)),
            callees,
        })
    }

    /// Whether this seems to have inlined `function` on `side` only.
    fn inlined(&self, function: &Self, side: usize) -> bool {
        let calls = |side: usize| self.callees[side].contains(function.name);
        let contained = |side: usize| function.hot.fraction_in(&self.sampled[side]);
        let holds_its_code =
            contained(side) >= LEAST_CONTAINED.max(contained(1 - side) + LEAST_GAIN);
        self.may_have_inlined && (calls(1 - side) && !calls(side) || holds_its_code)
    }
}

/// Offsets what `function` costs more on `side` against what `callers` cost more on the other.
///
/// How much really moved is unknown, so the party with fewer samples is taken to be unchanged. What
/// remains is then judged as the change of the other, whose samples can bear the added error.
fn transfer(
    adjusted: &mut [Adjusted],
    function: usize,
    side: usize,
    callers: &[usize],
    expected: &Expectation,
) {
    let surplus = expected.surplus(adjusted[function].costs, side);
    let surpluses: Vec<_> = (callers.iter())
        .map(|&caller| (caller, expected.surplus(adjusted[caller].costs, 1 - side)))
        .filter(|(_, surplus)| surplus.count > 0.0)
        .collect();
    let all: f64 = surpluses.iter().map(|(_, surplus)| surplus.count).sum();
    if surplus.count == 0.0 || all < LEAST_EXPLAINED * surplus.count {
        return;
    }
    let in_callers: f64 = surpluses.iter().map(|it| adjusted[it.0].costs[1 - side].count).sum();
    let is_larger = adjusted[function].costs[side].count > in_callers;
    let mut shift = |from: usize, to: usize, side: usize, cost: FractionalCost, times: f64| {
        adjusted[from].costs[side].add(cost, -times);
        adjusted[to].costs[side].add(cost, times);
        adjusted[from].note_move(to, cost.count * times);
        adjusted[to].note_move(from, cost.count * times);
    };
    for (caller, own_surplus) in surpluses {
        if is_larger {
            shift(caller, function, 1 - side, own_surplus, 1.0);
        } else {
            shift(function, caller, side, surplus, own_surplus.count / all);
        }
    }
}
