//! Cost that only changed places, because a function is inlined in one build and not in the other.
//!
//! Where a report lists what was inlined, that cost is taken from the callers and given to the
//! function. Callers and function are then each compared like with like, and a real change in either
//! still shows. [`super::inferred_inlining`] deals with reports that do not list it.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::adjusted::Adjusted;
use super::calls;
use super::noise::{Expectation, FractionalCost};
use super::pair::Pair;
use crate::names::Name;

/// A function's cost in a caller that inlined it on one side only.
struct InlinedCost {
    caller: usize,
    side: usize,
    cost: FractionalCost,
}

pub(super) fn adjust(pairs: &[Pair], event: &str, expected: &Expectation) -> Vec<Adjusted> {
    let measured: Vec<_> = pairs.iter().map(|pair| Adjusted::new(pair, event)).collect();
    let mut adjusted = measured.clone();
    let inlined_costs = inlined_on_one_side(pairs, event);
    let mut own_code = OwnCode::new(pairs, &inlined_costs);
    for (function, parts) in &inlined_costs {
        let mut inlined = [FractionalCost::default(); 2];
        parts.iter().for_each(|part| inlined[part.side].add(part.cost, 1.0));
        let left_the_callers = inlined[0].count * expected.factor - inlined[1].count;

        // The cost went to the function's own code only if that changed the opposite way.
        let receiver = |index: usize| {
            let (pair, costs) = (&pairs[index], measured[index].costs);
            let share = expected.excess(costs) / left_the_callers;
            let is_real = pair.absent_side().is_some() || expected.sigmas(costs).abs() >= 2.0;
            // Code without a graph is not judged, so a regression would vanish if it were given
            // much more cost than its own change explains.
            let least = if pair.has_graph() { 0.0 } else { 0.5 };
            (is_real && share.is_finite() && share > least).then_some((index, share))
        };
        let candidates = own_code.of(function, usize::from(left_the_callers > 0.0));
        let mut receivers: Vec<_> = candidates.into_iter().filter_map(receiver).collect();
        if receivers.is_empty() && inlined.iter().all(|cost| cost.count > 0.0) {
            // It is inlined in both builds, but into different callers.
            let caller = costliest_caller(parts.iter().filter(|part| part.side == 1));
            receivers.extend(caller.map(|caller| (caller, 1.0)));
        }
        transfer(&mut adjusted, parts, inlined, &receivers);
    }
    adjusted
}

type InlinedCosts<'a> = IndexMap<&'a str, Vec<InlinedCost>>;

/// Finds the pairs that hold a function's code in the build that did not inline it.
struct OwnCode<'p, 'a> {
    pairs: &'p [Pair<'a>],
    inlined_costs: &'p InlinedCosts<'a>,
    /// A dump names an inlined method without its signature, so a name stands for all overloads.
    by_name: FxHashMap<&'a str, Vec<usize>>,
    /// Whether a pair already counts as the callee of some function.
    claimed: Vec<bool>,
}

impl<'p, 'a> OwnCode<'p, 'a> {
    fn new(pairs: &'p [Pair<'a>], inlined_costs: &'p InlinedCosts<'a>) -> Self {
        let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, pair) in pairs.iter().enumerate() {
            by_name.entry(pair.representative().path()).or_default().push(index);
        }
        Self { pairs, inlined_costs, by_name, claimed: vec![false; pairs.len()] }
    }

    /// The pairs named `function`, and their callees that only `side` has. Those are needed because
    /// a dump may count all that was inlined into an inlined function as that function's cost.
    fn of(&mut self, function: &str, side: usize) -> Vec<usize> {
        let named = |name: &str| self.by_name.get(name).into_iter().flatten().copied();
        let mut found: Vec<_> = named(function).collect();
        let mut next = 0;
        while let Some(&caller) = found.get(next) {
            let dumped = self.pairs[caller].graphs(side).filter(|it| it.origin != "machine-code");
            let unlisted = dumped
                .flat_map(calls::callees)
                .filter(|name| !self.inlined_costs.contains_key(name.as_str()));
            for callee in unlisted.flat_map(|name| named(&name)) {
                if self.pairs[callee].absent_side().is_some() && !self.claimed[callee] {
                    self.claimed[callee] = true;
                    found.push(callee);
                }
            }
            next += 1;
        }
        found
    }
}

fn inlined_on_one_side<'a>(pairs: &[Pair<'a>], event: &str) -> InlinedCosts<'a> {
    let mut found = InlinedCosts::new();
    for (caller, pair) in pairs.iter().enumerate() {
        // Equal code has inlined the same functions, even if only one report lists them.
        if pair.code_changed == Some(false) {
            continue;
        }
        let mut inlined: IndexMap<&str, [FractionalCost; 2]> = IndexMap::new();
        for side in 0..2 {
            for callee in pair.graphs(side).flat_map(|method| &method.inlined) {
                let costs = inlined.entry(Name::new(&callee.name).path).or_default();
                costs[side].add(callee.costs.of(event).into(), 1.0);
            }
        }
        // Recursion, or a part that the compiler split off and inlined again, moves no cost.
        inlined.swap_remove(pair.representative().path());
        for (function, costs) in inlined {
            let side = usize::from(costs[1].count > 0.0);
            if costs[side].count > 0.0 && costs[1 - side].count == 0.0 {
                let part = InlinedCost { caller, side, cost: costs[side] };
                found.entry(function).or_default().push(part);
            }
        }
    }
    found
}

fn costliest_caller<'s>(parts: impl Iterator<Item = &'s InlinedCost>) -> Option<usize> {
    parts.max_by(|a, b| a.cost.count.total_cmp(&b.cost.count)).map(|part| part.caller)
}

/// Moves `parts`, which add up to `inlined`, to `receivers` in proportion to their weights.
fn transfer(
    adjusted: &mut [Adjusted],
    parts: &[InlinedCost],
    inlined: [FractionalCost; 2],
    receivers: &[(usize, f64)],
) {
    let Some(&(main_receiver, _)) = receivers.iter().max_by(|a, b| a.1.total_cmp(&b.1)) else {
        return;
    };
    let Some(main_caller) = costliest_caller(parts.iter().filter(|it| it.caller != main_receiver))
    else {
        return;
    };
    let all: f64 = receivers.iter().map(|&(_, weight)| weight).sum();
    for &(receiver, weight) in receivers {
        for (cost, inlined) in adjusted[receiver].costs.iter_mut().zip(inlined) {
            cost.add(inlined, weight / all);
        }
        let moved = inlined[0].count.max(inlined[1].count) * weight / all;
        adjusted[receiver].note_move(main_caller, moved);
    }
    for part in parts {
        adjusted[part.caller].costs[part.side].add(part.cost, -1.0);
        if part.caller != main_receiver {
            adjusted[part.caller].note_move(main_receiver, part.cost.count);
        }
    }
}
