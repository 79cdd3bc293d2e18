//! Finds the walk through a program that its machine code is most like.
//!
//! Each telling instruction is a step, which follows one that runs just before it, so the steps
//! form a tree. From one step to the next, the walk stays at its operation, moves on past any that
//! have left no code, or leaps, since the compiler moves code. The best walk is found by
//! dynamic programming from the leaves to the root. Stack maps pin it down, so each leg between
//! them is found alone.

use rustc_hash::FxHashMap;

use super::likeness::{ALIKE, Penalty, Traits, UNLIKE, penalty};
use super::program::Program;
use super::region::Region;
use super::roles::{Code, Role, starts_read_barrier};

/// For taking two instructions of one kind in a row for one operation's main instruction.
const REPEAT: Penalty = 4;
/// For being elsewhere than a stack map says.
const OFF_THE_RECORD: Penalty = 100;
/// Steps times states, in one method. The rest of a larger one gets only what its stack maps say.
const MOST_CELLS: usize = 1 << 23;

/// The steps from one stack map up to the next ones.
struct Leg {
    start: usize,
    steps: Vec<Step>,
}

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
    let mut aligned = vec![None; code.roles.len()];
    let mut cells_left = MOST_CELLS;
    for Leg { start, steps } in legs(program, code) {
        let is_open = |step: &Step| !matches!(step.evidence, Evidence::At(_));
        if !steps.iter().any(is_open) || cells_left == 0 {
            continue;
        }
        let region = Region::from(program, start);
        cells_left = cells_left.saturating_sub(steps.len() * region.states.len());
        if cells_left == 0 {
            continue;
        }
        for (step, state) in steps.iter().zip(walk(program, &region, &steps)) {
            if let Some(instruction) = step.instruction {
                aligned[instruction] = Some(state);
            }
        }
    }
    aligned
}

/// The state of each of `steps`.
fn walk(program: &Program, region: &Region, steps: &[Step]) -> Vec<usize> {
    let count = region.states.len();
    // For each step, the least penalty of the steps that follow from it, by its own state.
    let mut following: Vec<Vec<Penalty>> = vec![Vec::new(); steps.len()];
    // For each step, its best state by the state of the step before.
    let mut choices: Vec<Vec<u16>> = vec![Vec::new(); steps.len()];
    for (at, step) in steps.iter().enumerate().rev() {
        let own: Vec<_> = region.states.iter().map(|&it| fit(program, step.evidence, it)).collect();
        let mut totals = std::mem::take(&mut following[at]);
        totals.resize(count, 0);
        totals.iter_mut().zip(&own).for_each(|(total, own)| *total += own);
        let repeats = step.previous.is_some_and(|it| is_repeat(steps[it].evidence, step.evidence));
        let staying = |state: usize| if repeats && own[state] <= ALIKE { REPEAT } else { 0 };
        let best = region.arrivals(&totals, staying);
        choices[at] = best.iter().map(|&(_, state)| state).collect();
        if let Some(previous) = step.previous {
            following[previous].resize(count, 0);
            following[previous]
                .iter_mut()
                .zip(best)
                .for_each(|(total, (least, _))| *total += least);
        }
    }
    let mut chosen = Vec::with_capacity(steps.len());
    for (step, choices) in steps.iter().zip(&choices) {
        let before = step.previous.map_or(count - 1, |previous| chosen[previous]);
        chosen.push(usize::from(choices[before]));
    }
    chosen.into_iter().map(|number| region.states[number]).collect()
}

fn legs(program: &Program, code: &Code) -> Vec<Leg> {
    let (mut legs, loop_starts) =
        (vec![Leg { start: 0, steps: Vec::new() }], loop_starts(program, code));
    // For each instruction, its leg and the last step up to it. The way into an exception handler
    // is not known, so that has none until its first stack map.
    let mut places: Vec<Option<(usize, Option<usize>)>> = vec![None; code.roles.len()];
    for (index, instruction) in code.graph.instructions.iter().enumerate() {
        let mut place = if index == 0 {
            Some((0, None))
        } else {
            code.previous[index].and_then(|it| places[it])
        };
        let mut add = |evidence, instruction| {
            if let Some((leg, previous)) = place {
                place = Some((leg, Some(legs[leg].steps.len())));
                legs[leg].steps.push(Step { instruction, previous, evidence });
            }
            if let Evidence::At(start) = evidence {
                place = Some((legs.len(), None));
                legs.push(Leg { start, steps: Vec::new() });
            }
        };
        let does = || {
            let depth = code.graph.loops_around(instruction.block).count();
            Evidence::Does(Traits::of(instruction), depth)
        };
        if let Some(&header) = loop_starts.get(&index) {
            add(Evidence::At(header), None);
        }
        match (code.roles[index], code.safepoints[index].and_then(|it| program.state_at(it))) {
            (Role::Recorded, Some(state)) => add(Evidence::At(state), None),
            (Role::Access, Some(state)) => {
                add(Evidence::At(state), None);
                if !starts_read_barrier(instruction) {
                    add(does(), Some(index));
                }
            }
            (Role::Suspend, Some(header)) => add(Evidence::Closes(header), Some(index)),
            (Role::Works | Role::Access, _) => add(does(), Some(index)),
            _ => {}
        }
        places[index] = place;
    }
    legs
}

/// For the first instruction of each loop, the state that the loop's suspend check names.
fn loop_starts(program: &Program, code: &Code) -> FxHashMap<usize, usize> {
    let graph = code.graph;
    let start = |index: usize| {
        let around = graph.blocks[graph.instructions[index].block].innermost_loop?;
        let first = *graph.blocks[graph.loops[around].header].instructions.first()?;
        Some((first, program.state_at(code.safepoints[index]?)?))
    };
    (0..code.roles.len()).filter(|&it| code.roles[it] == Role::Suspend).filter_map(start).collect()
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
