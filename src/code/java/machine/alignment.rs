//! Finds the walk through a program that its machine code is most like.
//!
//! Each telling instruction is a step, which follows one that runs just before it, so the steps
//! form a tree. From one step to the next, the walk stays at its operation, moves on past any that
//! have left no code, or leaps anywhere, since the compiler moves code. The best walk is found by
//! dynamic programming from the leaves to the root.

use super::likeness::{ALIKE, Penalty, Traits, UNLIKE, absence, penalty};
use super::program::Program;
use super::roles::{Code, Role};

const LEAP: Penalty = 9;
/// For taking two instructions of one kind in a row for one operation's main instruction.
const REPEAT: Penalty = 4;
/// For being elsewhere than a stack map says.
const OFF_THE_RECORD: Penalty = 100;
/// Steps times states. A larger method gets only what its stack maps say.
const MOST_CELLS: usize = 1 << 23;

struct Step {
    /// The instruction that gets its state.
    instruction: Option<usize>,
    previous: Option<usize>,
    evidence: Evidence,
}

#[derive(Clone, Copy)]
enum Evidence {
    At(usize),
    /// The end of the loop that starts at this state.
    Closes(usize),
    Does(Traits, usize),
}

/// For each instruction that says something of where it came from, its state.
pub(super) fn align(program: &Program, code: &Code) -> Vec<Option<usize>> {
    let (steps, states) = (steps(program, code), program.states.len());
    let mut aligned = vec![None; code.roles.len()];
    if steps.len().saturating_mul(states) > MOST_CELLS || states > usize::from(u16::MAX) {
        return aligned;
    }
    let absences: Vec<_> = (0..states)
        .map(|state| absence(&program.states[state], program.operation(state)))
        .collect();
    // For each step, the least penalty of the steps that follow from it, by its own state.
    let mut following: Vec<Vec<Penalty>> = vec![Vec::new(); steps.len()];
    // For each step, its best state by the state of the step before.
    let mut choices = vec![Vec::new(); steps.len()];
    for (at, step) in steps.iter().enumerate().rev() {
        let own: Vec<_> = (0..states).map(|state| fit(program, step.evidence, state)).collect();
        let mut totals = std::mem::take(&mut following[at]);
        totals.resize(states, 0);
        totals.iter_mut().zip(&own).for_each(|(total, own)| *total += own);
        let repeats = step.previous.is_some_and(|it| is_repeat(steps[it].evidence, step.evidence));
        let staying = |state: usize| if repeats && own[state] <= ALIKE { REPEAT } else { 0 };
        let best = arrivals(program, &absences, &totals, staying);
        choices[at] = best.iter().map(|&(_, state)| state).collect();
        if let Some(previous) = step.previous {
            following[previous].resize(states, 0);
            following[previous]
                .iter_mut()
                .zip(best)
                .for_each(|(total, (least, _))| *total += least);
        }
    }
    let mut chosen = Vec::with_capacity(steps.len());
    for (step, choices) in steps.iter().zip(&choices) {
        let state = usize::from(choices[step.previous.map_or(0, |previous| chosen[previous])]);
        chosen.push(state);
        if let Some(instruction) = step.instruction {
            aligned[instruction] = Some(state);
        }
    }
    aligned
}

fn steps(program: &Program, code: &Code) -> Vec<Step> {
    let mut steps = Vec::new();
    // For each instruction, the last step up to it.
    let mut last_step = vec![None; code.roles.len()];
    for &(index, before) in &code.order {
        let instruction = &code.graph.instructions[index];
        let recorded = code.safepoints[index].and_then(|safepoint| program.state_at(safepoint));
        let mut previous = before.and_then(|before| last_step[before]);
        let mut add = |evidence, instruction| {
            steps.push(Step { instruction, previous, evidence });
            previous = Some(steps.len() - 1);
        };
        let does = || {
            Evidence::Does(
                Traits::of(instruction),
                code.graph.loops_around(instruction.block).count(),
            )
        };
        match (code.roles[index], recorded) {
            (Role::Recorded, Some(state)) => add(Evidence::At(state), Some(index)),
            (Role::Access, Some(state)) => {
                add(Evidence::At(state), None);
                add(does(), Some(index));
            }
            (Role::Suspend, Some(header)) => add(Evidence::Closes(header), Some(index)),
            (Role::Works | Role::Access, _) => add(does(), Some(index)),
            _ => {}
        }
        last_step[index] = previous;
    }
    steps
}

fn fit(program: &Program, evidence: Evidence, state: usize) -> Penalty {
    match evidence {
        Evidence::At(recorded) if state == recorded => 0,
        Evidence::At(_) => OFF_THE_RECORD,
        Evidence::Closes(header)
            if state >= header && program.states[state].successors.contains(&header) =>
        {
            0
        }
        Evidence::Closes(header) if state == header => UNLIKE,
        Evidence::Closes(_) => 2 * UNLIKE,
        Evidence::Does(traits, depth) => {
            penalty(&traits, depth, &program.states[state], program.operation(state))
        }
    }
}

fn is_repeat(earlier: Evidence, later: Evidence) -> bool {
    matches!((earlier, later), (Evidence::Does(a, _), Evidence::Does(b, _)) if a.kind == b.kind)
}

/// For each state that a walk can be at, the least penalty of going on to a step whose penalties
/// are `totals`, and the state to go to.
fn arrivals(
    program: &Program,
    absences: &[Penalty],
    totals: &[Penalty],
    staying: impl Fn(usize) -> Penalty,
) -> Vec<(Penalty, u16)> {
    let at = |state: usize| (totals[state], state as u16);
    let (least, anywhere) = (0..totals.len()).map(at).min().unwrap_or_default();
    let mut onwards = vec![(least + LEAP, anywhere); totals.len()];
    // The second round goes round loops.
    for _ in 0..2 {
        for &state in &program.latest_first {
            for &next in &program.states[state].successors {
                let past = (onwards[next].0 + absences[next], onwards[next].1);
                let best = if past.0 < totals[next] { past } else { at(next) };
                if best.0 < onwards[state].0 {
                    onwards[state] = best;
                }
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
