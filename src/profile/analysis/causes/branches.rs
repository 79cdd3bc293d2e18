//! Branches on data, which the processor may be unable to predict.
//!
//! After a misprediction the pipeline is empty, so samples pile up on the first instructions of the
//! side that was really taken. A branch that is often mispredicted goes both ways, and has such a
//! pile on each. A predictable one can look the same, so time samples only ever make it possible.

use super::counters::{MISPREDICTIONS, are_costly};
use super::scene::Scene;
use super::verdict::{Cause, Certainty, Verdict};
use crate::costs::{Costs, ENOUGH_SAMPLES};
use crate::graph::Flow;

/// How many instructions at the start of a side take those samples.
const HEAD: usize = 2;
/// Parts of the loop's cost: at the start of each side of a branch, and of all such together.
const EACH_SIDE: f64 = 0.04;
const ALL_SIDES: f64 = 0.25;
/// The percentage of mispredictions from which branch records confirm it.
const OFTEN: f64 = 10.0;

pub(super) fn data_branch(scene: &Scene) -> Option<Verdict> {
    scene.within?;
    let by_counter = are_costly(scene, MISPREDICTIONS);
    let (mut suspects, mut heads, mut is_recorded) = (Vec::new(), Vec::new(), false);
    for at in scene.those(|it| matches!(it.flow, Flow::Branch(_))) {
        let Some(sides) = sides(scene, at) else { continue };
        let parts = sides.each_ref().map(|side| sampled(scene, side));
        let by_records = is_often_mispredicted(scene, at);
        let least = if by_counter == Some(true) { f64::MIN_POSITIVE } else { EACH_SIDE };
        let looks_so = by_counter != Some(false) && parts.iter().all(|&part| part >= least);
        let flow = scene.dataflow()?;
        if by_records.unwrap_or(looks_so)
            && flow.subject(at).is_some_and(|it| flow.is_from_data(it))
        {
            suspects.push((at, parts[0] + parts[1]));
            heads.extend(sides.into_iter().flatten());
            is_recorded |= by_records.is_some();
        }
    }
    heads.sort_unstable();
    heads.dedup();
    let (wait, is_measured) = (sampled(scene, &heads), is_recorded || by_counter.is_some());
    if suspects.is_empty() || wait < ALL_SIDES && !is_measured {
        return None;
    }
    suspects.sort_by(|one, other| other.1.total_cmp(&one.1));
    Some(Verdict {
        cause: Cause::DataBranch,
        evidence: suspects.into_iter().map(|(at, _)| at).collect(),
        wait,
        certainty: if is_measured { Certainty::Measured } else { Certainty::Possible },
        in_callees: Costs::default(),
    })
}

/// By branch records, where there are enough.
fn is_often_mispredicted(scene: &Scene, at: usize) -> Option<bool> {
    let counts = scene.method.branches()?.taken.get(&at).filter(|it| it.taken >= ENOUGH_SAMPLES)?;
    Some(counts.mispredict_percent()? >= OFTEN)
}

fn sampled(scene: &Scene, instructions: &[usize]) -> f64 {
    let costs = instructions.iter().map(|&at| &scene.method.instruction_costs()[at]).sum();
    scene.part(scene.method.profile.weight(&costs))
}

/// The first instructions on each side of the branch at `at`, if both sides stay in the loop.
fn sides(scene: &Scene, at: usize) -> Option<[Vec<usize>; 2]> {
    let graph = scene.method.graph;
    let target = |at: usize| graph.instruction_at(graph.instructions[at].flow.local_target()?);
    let next = |&at: &usize| match graph.instructions[at].flow {
        Flow::Jump(_) => target(at),
        Flow::Next | Flow::Branch(_) => graph.instruction_after(at),
        _ => None,
    };
    let starts = [graph.instruction_after(at)?, target(at)?];
    let stays = |&first: &usize| {
        scene.within.is_some_and(|index| graph.in_loop(graph.instructions[first].block, index))
    };
    if !starts.iter().all(stays) || scene.method.overhead_kinds()[at].is_some() {
        return None;
    }
    let [mut one, mut other] =
        starts.map(|first| std::iter::successors(Some(first), next).take(HEAD).collect::<Vec<_>>());
    // A side of one instruction has its samples on the first of the other side, which follows it.
    if one.contains(&starts[1]) {
        other.remove(0);
    } else if other.contains(&starts[0]) {
        one.remove(0);
    }
    Some([one, other])
}
