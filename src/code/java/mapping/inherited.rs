//! Positions for the bytecodes that cannot throw.
//!
//! R8 keeps none for them, so by the line table each belongs to the last one above it that can.
//! That may be in another branch, or in a callee that has long returned. Here they go by the flow
//! of control instead, and stay in a callee only if the code before and after them is in it too.

use super::method::Place;
use crate::graph::bytecode::{Action, Body, Operation};

/// Each sweep carries positions over one more backward jump.
const SWEEPS: usize = 3;

/// The outermost `depth` frames of the operation `from`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Inherited {
    pub(super) from: usize,
    pub(super) depth: usize,
}

/// For each operation of `body`, where it gets its frames. `known` has the frames, outermost
/// first, of those that kept a position, and none for the others.
pub(super) fn inherit(body: &Body, known: &[Vec<Place>]) -> Vec<Option<Inherited>> {
    let flow = Flow { operations: &body.operations, known };
    let (all_before, all_after) = (flow.before(), flow.after());
    let (loops, is_target) = (flow.loops(), flow.jump_targets());
    let mut chosen: Vec<Option<Inherited>> = Vec::with_capacity(known.len());
    // The known operation above, while the code since then is straight.
    let mut straight_from = None;
    for index in 0..known.len() {
        if is_target[index] || flow.steers(index) {
            straight_from = None;
        }
        chosen.push(if let Some(own) = flow.own(index) {
            straight_from = if flow.is_accessor(index) { None } else { Some(own) };
            Some(own)
        } else if straight_from.is_some() {
            // Most callees end in some arithmetic on what their last load or division gave.
            straight_from
        } else {
            let around = loops[index];
            match (all_before[index], all_after[index]) {
                (Some(before), Some(after)) => {
                    let shared = flow.meet(before, after).depth.max(1);
                    let is_inside = |it: &Inherited| {
                        around.is_some_and(|(start, end)| (start..=end).contains(&it.from))
                    };
                    // What the code before a loop shares with the code in it is around all of it.
                    let inside = [before, after].into_iter().find(is_inside);
                    let header = around.and_then(|(start, _)| all_before[start]);
                    Some(match inside.zip(header) {
                        Some((inside, header)) => Inherited {
                            depth: flow.meet(inside, header).depth.max(shared),
                            ..inside
                        },
                        None => Inherited { depth: shared, ..before },
                    })
                }
                // The start and the end of a method are its own.
                (Some(only), None) | (None, Some(only)) => Some(Inherited { depth: 1, ..only }),
                (None, None) => None,
            }
        });
    }
    chosen
}

struct Flow<'f, 'a> {
    operations: &'f [Operation],
    known: &'f [Vec<Place<'a>>],
}

impl Flow<'_, '_> {
    fn own(&self, index: usize) -> Option<Inherited> {
        let depth = self.known[index].len();
        (depth > 0).then_some(Inherited { from: index, depth })
    }

    /// The frames of `first` that are the same calls in `second`.
    fn meet(&self, first: Inherited, second: Inherited) -> Inherited {
        let frames = self.known[first.from].iter().zip(&self.known[second.from]);
        let mut depth = 0;
        for (one, other) in frames.take(first.depth.min(second.depth)) {
            depth += usize::from(one.method == other.method);
            if one != other {
                break;
            }
        }
        Inherited { depth, ..first }
    }

    /// What the known operations that can run last before each one have in common. The nearest
    /// above it stands for them.
    fn before(&self) -> Vec<Option<Inherited>> {
        let mut before: Vec<Option<Inherited>> = vec![None; self.known.len()];
        for index in (0..SWEEPS).flat_map(|_| 0..self.known.len()) {
            let Some(last) = self.own(index).or(before[index]) else { continue };
            for &next in &self.operations[index].successors {
                before[next] = Some(match before[next] {
                    Some(other) if (other.from..next).contains(&last.from) => {
                        self.meet(last, other)
                    }
                    Some(other) => self.meet(other, last),
                    None => last,
                });
            }
        }
        before
    }

    /// The same for those that can run first after each one, and the nearest below it.
    fn after(&self) -> Vec<Option<Inherited>> {
        let mut after: Vec<Option<Inherited>> = vec![None; self.known.len()];
        for index in (0..SWEEPS).flat_map(|_| (0..self.known.len()).rev()) {
            let successors = self.operations[index].successors.iter();
            let nexts = successors.filter_map(|&next| self.own(next).or(after[next]));
            let distance = |next: &Inherited| next.from.wrapping_sub(index);
            after[index] = nexts.reduce(|one, other| match distance(&one) <= distance(&other) {
                true => self.meet(one, other),
                false => self.meet(other, one),
            });
        }
        after
    }

    fn jump_targets(&self) -> Vec<bool> {
        let mut is_target = vec![false; self.known.len()];
        for (index, operation) in self.operations.iter().enumerate() {
            let targets = operation.successors.iter().filter(|&&next| next != index + 1);
            targets.for_each(|&target| is_target[target] = true);
        }
        is_target
    }

    /// For each operation, the first and last of the innermost loop around it.
    fn loops(&self) -> Vec<Option<(usize, usize)>> {
        let mut around = vec![None; self.known.len()];
        let mut open: Vec<(usize, usize)> = Vec::new();
        for (index, operation) in self.operations.iter().enumerate().rev() {
            while open.pop_if(|(start, _)| *start > index).is_some() {}
            let back = operation.successors.iter().filter(|&&next| next <= index);
            open.extend(back.max().map(|&start| (start, index)));
            around[index] = open.last().copied();
        }
        around
    }

    /// Whether it is a jump, or the step of a loop's counter just before one.
    fn steers(&self, index: usize) -> bool {
        let jumps_back = |at: usize| {
            self.operations.get(at).is_some_and(|it| it.successors.iter().any(|&next| next <= at))
        };
        let action = &self.operations[index].action;
        matches!(action, Action::Branch | Action::Switch | Action::Goto | Action::Return)
            || jumps_back(index + 1)
    }

    /// Whether it is all that is left of an inlined getter or setter.
    fn is_accessor(&self, index: usize) -> bool {
        let starts = ["get", "set", "is", "component", "access$"];
        let is_named = |place: &Place| starts.iter().any(|it| place.method.name.starts_with(it));
        matches!(self.operations[index].action, Action::Field(_))
            && self.known[index].last().is_some_and(is_named)
    }
}
