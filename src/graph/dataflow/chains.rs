//! Recurrences: values that each iteration computes from those of the one before.

use rustc_hash::FxHashSet;

use super::motion::{Dataflow, Motion};
use super::values::Source;
use crate::isa::Formula;

/// More carried values than this are not searched, since each takes a pass over the loop.
const MOST_CARRIED: usize = 64;

/// A cycle of instructions, each of which needs the result of the one before.
pub(crate) struct Chain {
    /// In the order in which they run. Mere copies are left out.
    pub(crate) instructions: Vec<usize>,
    /// For one iteration, on the quickest path through the loop.
    pub(crate) cycles: f64,
}

/// For each value, the cycles until it is ready after some carried value, and the input that it
/// waits for longest. `None` if there is a path on which it does not depend on that value.
type Delays = Vec<Option<(u32, usize)>>;

impl Dataflow {
    /// The cycles that close within two iterations, other than those of induction variables.
    /// Slowest first. No two share an instruction.
    pub(crate) fn chains(&self) -> Vec<Chain> {
        let starts = self.recurring();
        let delays: Vec<Delays> = starts.iter().map(|&start| self.delays(start)).collect();
        // The way from one carried value to the next value of another.
        let leg = |from: usize, to: usize| {
            let ends = self.values.all[starts[to]].inputs.iter();
            ends.map(|&end| Some((delays[from][end]?.0, end))).min()?
        };
        let mut cycles = Vec::new();
        for one in 0..starts.len() {
            for other in one..starts.len() {
                if let Some((there, back)) = leg(one, other).zip(leg(other, one)) {
                    cycles.push((there.0 + back.0, [(one, there.1), (other, back.1)]));
                }
            }
        }
        cycles.sort_by_key(|&(cycles, _)| std::cmp::Reverse(cycles));
        let (mut chains, mut is_used) = (Vec::<Chain>::new(), vec![false; starts.len()]);
        let mut on_chains: FxHashSet<usize> = FxHashSet::default();
        for (twice, legs) in cycles {
            if legs.iter().any(|leg| is_used[leg.0]) {
                continue;
            }
            legs.iter().for_each(|leg| is_used[leg.0] = true);
            let legs = &legs[..if legs[0] == legs[1] { 1 } else { 2 }];
            let instructions: Vec<usize> =
                legs.iter().flat_map(|&(from, end)| self.path(&delays[from], end)).collect();
            if !instructions.is_empty() && instructions.iter().all(|at| !on_chains.contains(at)) {
                on_chains.extend(instructions.iter().copied());
                chains.push(Chain { instructions, cycles: f64::from(twice) / 2.0 });
            }
        }
        chains
    }

    /// For each value, whether it comes from a pointer that the loop loads through that same
    /// pointer. One that is only advanced by what was loaded does not count.
    pub(crate) fn chased(&self) -> Vec<bool> {
        let values = &self.values.all;
        let mut chased = vec![false; values.len()];
        for start in self.recurring().into_iter().filter(|&it| self.motion(it) == Motion::Irregular)
        {
            // `Some` if a value comes from `start`, and true if it does so by way of a load.
            let mut reached: Vec<Option<bool>> = vec![None; values.len()];
            reached[start] = Some(false);
            for (number, value) in values.iter().enumerate().skip(self.values.carried().end) {
                let from_inputs = value.inputs.iter().filter_map(|&input| reached[input]).max();
                reached[number] = match value.source {
                    Source::Condition | Source::Unknown => None,
                    Source::Load { .. } if self.motion(value.inputs[0]) != Motion::Irregular => {
                        None
                    }
                    Source::Load { .. } => from_inputs.map(|_| true),
                    _ => from_inputs,
                };
            }
            if values[start].inputs.iter().any(|&next| reached[next] == Some(true)) {
                chased.iter_mut().zip(reached).for_each(|(is, reached)| *is |= reached.is_some());
            }
        }
        chased
    }

    /// The carried values that the loop reads, other than invariants and induction variables.
    fn recurring(&self) -> Vec<usize> {
        let carried = self.values.carried();
        let mut is_read = vec![false; self.values.all.len()];
        let users = self.values.all[carried.end..].iter();
        users.flat_map(|value| &value.inputs).for_each(|&input| is_read[input] = true);
        let recurs = |&value: &usize| {
            is_read[value] && !matches!(self.motion(value), Motion::Invariant | Motion::Steady(_))
        };
        carried.filter(recurs).take(MOST_CARRIED).collect()
    }

    fn delays(&self, start: usize) -> Delays {
        let mut delays: Delays = vec![None; self.values.all.len()];
        delays[start] = Some((0, start));
        for (number, value) in self.values.all.iter().enumerate().skip(self.values.carried().end) {
            let through = value.inputs.iter().enumerate().map(|(position, &input)| {
                // A multiply-add needs the number that it adds only in its last cycle.
                let is_addend = value.source == Source::Computed(Formula::Product) && position == 2;
                let latency = if is_addend { 1 } else { value.latency.into() };
                Some((delays[input]?.0 + latency, input))
            });
            let delay = match value.source {
                Source::Unknown => None,
                Source::Join => through.min(),
                _ => through.max(),
            };
            delays[number] = delay.flatten();
        }
        delays
    }

    /// The instructions that make the value `end` wait.
    fn path(&self, delays: &Delays, end: usize) -> Vec<usize> {
        let earlier = |&value: &usize| delays[value].map(|it| it.1).filter(|&input| input != value);
        let values = std::iter::successors(Some(end), earlier).map(|it| &self.values.all[it]);
        let mut path: Vec<usize> =
            values.filter(|it| it.latency > 0).filter_map(|it| it.at).collect();
        path.dedup();
        path.reverse();
        path
    }
}
