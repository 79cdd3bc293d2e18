//! Charges samples to the instructions that the processor was waiting for.

use rustc_hash::FxHashMap;

use super::events::Event;
use crate::costs::Costs;
use crate::graph::Graph;
use crate::isa::Kind;

/// Each of the `sampled` costs, with the instruction that was waited for. Where that is not certain,
/// it is the one that was sampled.
pub(super) fn certain<'a>(
    graph: &Graph,
    events: &[Event],
    sampled: impl Iterator<Item = (usize, &'a Costs)>,
) -> Vec<(usize, Costs)> {
    let predecessors = graph.predecessors();
    let skidding = events.iter().filter(|event| event.skids());
    let mut waits = Vec::new();
    for (at, costs) in sampled {
        let Some(before) = predecessors.certain(at) else {
            waits.push((at, costs.clone()));
            continue;
        };
        let mut late = Costs::default();
        skidding.clone().for_each(|event| late += &event.part_of(costs));
        waits.extend([(at, costs.less(&late)), (before, late)]);
    }
    waits.retain(|(_, costs)| !costs.is_empty());
    waits
}

/// The count of `event` that each instruction was waited for. This goes further than [`certain`]:
/// where paths meet behind a slow instruction, that one is the likely cause.
pub(super) fn likely<'a>(
    graph: &Graph,
    event: &Event,
    sampled: impl Iterator<Item = (usize, &'a Costs)>,
) -> FxHashMap<usize, u64> {
    let (code, predecessors, skids) = (&graph.instructions, graph.predecessors(), event.skids());
    let loads = |at: usize| code[at].effects().is_some_and(|effects| effects.load.is_some());
    let is_slow = |&at: &usize| {
        let it = &code[at];
        it.divides() || it.synchronises() || it.flow.is_call() || loads(at)
    };
    let waited_for = |at: usize| {
        let above = || predecessors.above(at).filter(is_slow);
        let Some(before) = predecessors.certain(at).or_else(above) else { return at };
        // Some processors retire a comparison and its branch as one.
        let is_fused = |&compare: &usize| {
            matches!(code[compare].kind(), Kind::Compare | Kind::Test)
                && code[before].flow.local_target().is_some()
                && loads(compare)
        };
        predecessors.certain(before).filter(is_fused).unwrap_or(before)
    };
    let mut waits = FxHashMap::default();
    for (at, costs) in sampled {
        let wait: &mut u64 = waits.entry(if skids { waited_for(at) } else { at }).or_default();
        *wait = wait.saturating_add(event.of(costs).count);
    }
    waits
}
