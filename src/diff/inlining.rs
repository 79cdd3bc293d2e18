//! Cost that only changed places, because a function is inlined in one build and not in the other.
//!
//! Such cost is taken from its hosts and given to the function, on whichever side it was inlined.
//! Host and function are then each compared like with like, and a real change in either still shows.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::noise::{Expectation, Tally};
use super::pairing::Pair;
use crate::graph::names::Name;

/// The cost of a pair as if both builds had inlined alike.
#[derive(Clone, Copy)]
pub(super) struct Restated {
    pub(super) tallies: [Tally; 2],
    /// The pair with which it traded most, and that count.
    pub(super) partner: Option<(usize, f64)>,
}

/// A function's cost in a host that has it on one side only.
struct Stay {
    host: usize,
    side: usize,
    tally: Tally,
}

pub(super) fn restate(pairs: &[Pair], event: &str, expected: &Expectation) -> Vec<Restated> {
    let own: Vec<_> = pairs.iter().map(|pair| pair.cost(event).map(Tally::from)).collect();
    let mut restated: Vec<_> =
        own.iter().map(|&tallies| Restated { tallies, partner: None }).collect();
    // A dump names an inlined method without its signature, so it stands for all overloads.
    let mut namesakes: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for (index, pair) in pairs.iter().enumerate() {
        namesakes.entry(Name::new(pair.spokesman().name).path).or_default().push(index);
    }
    let mut claimed = vec![false; pairs.len()];
    for (function, stays) in stays(pairs, event) {
        let mut inlined = [Tally::default(); 2];
        stays.iter().for_each(|stay| inlined[stay.side].add(stay.tally, 1.0));
        let released = inlined[0].count * expected.factor - inlined[1].count;

        // Its own code is where the cost went only if that changed the opposite way.
        let taken_up = |&index: &usize| {
            let (pair, tallies) = (&pairs[index], own[index]);
            let share = (tallies[1].count - tallies[0].count * expected.factor) / released;
            let is_real = pair.is_one_sided() || expected.sigmas(tallies).abs() >= 2.0;
            // Code without a graph is not judged, so it must not swallow more than it explains.
            let least = if pair.has_graph() { 0.0 } else { 0.5 };
            (is_real && share.is_finite() && share > least).then_some((index, share))
        };
        let own_code = with_new_callees(
            function,
            usize::from(released > 0.0),
            pairs,
            &namesakes,
            &mut claimed,
        );
        let mut homes: Vec<_> = own_code.iter().filter_map(taken_up).collect();
        if homes.is_empty() && inlined.iter().all(|tally| tally.count > 0.0) {
            // It went from one host to another.
            homes.extend(largest(stays.iter().filter(|it| it.side == 1)).map(|host| (host, 1.0)));
        }
        transfer(&mut restated, &stays, inlined, &homes);
    }
    restated
}

/// The pairs named `function`, and those that it calls on the `side` that alone has them. A dump
/// books whatever was inlined into an inlined function on that function.
fn with_new_callees(
    function: &str,
    side: usize,
    pairs: &[Pair],
    namesakes: &FxHashMap<&str, Vec<usize>>,
    claimed: &mut [bool],
) -> Vec<usize> {
    let named = |name: &str| namesakes.get(name).into_iter().flatten().copied();
    let mut found: Vec<_> = named(function).collect();
    let mut next = 0;
    while let Some(&caller) = found.get(next) {
        // The IR of a call is `j7 InvokeStaticOrDirect [i1] a.B.callee`.
        let calls = pairs[caller]
            .graphs(side)
            .flat_map(|method| method.blocks.get().split(" Invoke").skip(1));
        let callees = calls.filter_map(|call| call.split('"').next()?.rsplit(' ').next());
        for callee in callees.flat_map(named) {
            if pairs[callee].is_one_sided()
                && !found.contains(&callee)
                && !std::mem::replace(&mut claimed[callee], true)
            {
                found.push(callee);
            }
        }
        next += 1;
    }
    found
}

fn stays<'a>(pairs: &[Pair<'a>], event: &str) -> IndexMap<&'a str, Vec<Stay>> {
    let mut stays: IndexMap<_, Vec<_>> = IndexMap::new();
    for (host, pair) in pairs.iter().enumerate() {
        // The same code inlines the same, even if only one report knows what.
        if pair.code_changed(event) == Some(false) {
            continue;
        }
        let mut inlined: IndexMap<&str, [Tally; 2]> = IndexMap::new();
        for side in 0..2 {
            for callee in pair.graphs(side).flat_map(|method| &method.inlined) {
                let tallies = inlined.entry(Name::new(&callee.name).path).or_default();
                tallies[side].add(callee.costs.of(event).into(), 1.0);
            }
        }
        inlined.swap_remove(Name::new(pair.spokesman().name).path);
        for (function, tallies) in inlined {
            let side = usize::from(tallies[1].count > 0.0);
            if tallies[side].count > 0.0 && tallies[1 - side].count == 0.0 {
                stays.entry(function).or_default().push(Stay { host, side, tally: tallies[side] });
            }
        }
    }
    stays
}

fn largest<'s>(stays: impl Iterator<Item = &'s Stay>) -> Option<usize> {
    stays.max_by(|a, b| a.tally.count.total_cmp(&b.tally.count)).map(|stay| stay.host)
}

/// Moves `stays`, which add up to `inlined`, to `homes` in proportion to their weights.
fn transfer(
    restated: &mut [Restated],
    stays: &[Stay],
    inlined: [Tally; 2],
    homes: &[(usize, f64)],
) {
    let Some(&(chief, _)) = homes.iter().max_by(|a, b| a.1.total_cmp(&b.1)) else { return };
    let Some(chief_host) = largest(stays.iter().filter(|stay| stay.host != chief)) else { return };
    let all: f64 = homes.iter().map(|home| home.1).sum();
    for &(home, weight) in homes {
        for (tally, inlined) in restated[home].tallies.iter_mut().zip(inlined) {
            tally.add(inlined, weight / all);
        }
        restated[home].traded(chief_host, inlined[0].count.max(inlined[1].count) * weight / all);
    }
    for stay in stays {
        restated[stay.host].tallies[stay.side].add(stay.tally, -1.0);
        if stay.host != chief {
            restated[stay.host].traded(chief, stay.tally.count);
        }
    }
}

impl Restated {
    fn traded(&mut self, partner: usize, count: f64) {
        if self.partner.is_none_or(|(_, most)| count > most) {
            self.partner = Some((partner, count));
        }
    }
}
