//! The part of a program that can run between one stack map and the next.

use rustc_hash::FxHashMap;

use super::likeness::{Penalty, absence};
use super::program::Program;

/// For going to a state that the bytecode does not lead to.
const LEAP: Penalty = 9;
const MOST_STATES: usize = 4096;

/// Its own numbers for the states are their indices in `states`.
pub(super) struct Region {
    /// Each comes before those that lead to it, but for the ends of loops. So the start is last.
    pub(super) states: Vec<usize>,
    absences: Vec<Penalty>,
    /// In the order of their first states.
    edges: Vec<(usize, usize)>,
    has_loop: bool,
}

impl Region {
    /// Every call that is made has a stack map, so the region ends at those.
    pub(super) fn from(program: &Program, start: usize) -> Self {
        let successors = |state: usize| {
            let own = &program.states[state];
            let ends = own.is_made && !own.is_inlined() && state != start;
            if ends { [].iter() } else { own.successors.iter() }
        };
        let (mut states, mut numbers) = (Vec::new(), FxHashMap::from_iter([(start, 0)]));
        let mut path = vec![(start, successors(start))];
        while let Some((state, rest)) = path.last_mut() {
            match rest.next() {
                Some(next) if numbers.contains_key(next) || numbers.len() == MOST_STATES => {}
                Some(&next) => {
                    numbers.insert(next, 0);
                    path.push((next, successors(next)));
                }
                None => {
                    numbers.insert(*state, states.len());
                    states.push(*state);
                    path.pop();
                }
            }
        }
        let numbers = &numbers;
        let edges: Vec<_> = (states.iter().enumerate())
            .flat_map(|(from, &state)| {
                successors(state).filter_map(move |it| Some((from, *numbers.get(it)?)))
            })
            .collect();
        let absences =
            states.iter().map(|&it| absence(&program.states[it], program.operation(it))).collect();
        Self { has_loop: edges.iter().any(|(from, to)| to >= from), states, absences, edges }
    }

    /// For each state that a walk can be at, the least penalty of going on to a step whose
    /// penalties are `totals`, and the state to go to.
    pub(super) fn arrivals(
        &self,
        totals: &[Penalty],
        staying: impl Fn(usize) -> Penalty,
    ) -> Vec<(Penalty, u16)> {
        let at = |state: usize| (totals[state], state as u16);
        let (least, anywhere) =
            (0..totals.len()).rev().map(at).min_by_key(|it| it.0).unwrap_or_default();
        let mut onwards = vec![(least + LEAP, anywhere); totals.len()];
        // The second round goes round loops.
        for _ in 0..1 + usize::from(self.has_loop) {
            for &(state, next) in &self.edges {
                let past = (onwards[next].0 + self.absences[next], onwards[next].1);
                let best = if past.0 < totals[next] { past } else { at(next) };
                if best.0 < onwards[state].0 {
                    onwards[state] = best;
                }
            }
        }
        for (state, best) in onwards.iter_mut().enumerate() {
            let stays = totals[state] + staying(state);
            if stays <= best.0 {
                *best = (stays, state as u16);
            }
        }
        onwards
    }
}
