//! Waits for arithmetic: divisions, and chains from one iteration to the next.

use super::scene::Scene;
use super::verdict::{Cause, Verdict};
use crate::graph::Instruction;
use crate::graph::dataflow::{Chain, Motion};
use crate::isa::timing::throughput_bound;
use crate::isa::{Kind, Trait};

/// The part of the wait from which divisions are a cause.
const MUCH: f64 = 0.35;
/// A chain must take this many times as long as the loop would without it.
const MARGIN: f64 = 1.75;
const SHORTEST_CHAIN: f64 = 3.0;
/// So many chains side by side are the remedy already.
const ENOUGH_CHAINS: usize = 4;
/// If the loop around has this percentage of a loop's own cost, the inner one makes few trips.
const FEW_TRIPS: f64 = 30.0;

pub(super) fn divide(scene: &Scene) -> Option<Verdict> {
    scene.blame(scene.those(Instruction::divides), MUCH, |first| {
        let division = scene.instruction(first);
        let is_fixed = || {
            let flow = scene.dataflow()?;
            Some(flow.motion(flow.subject(first)?) == Motion::Invariant)
        };
        // A callee could change a divisor that lies in memory.
        let can_tell =
            scene.within.is_some() && scene.those(|it| it.flow.is_call()).next().is_none();
        Cause::Divide {
            is_root: division.kind() == Kind::SquareRoot,
            is_floating: division.is_floating(),
            fixed_divisor: can_tell && is_fixed() == Some(true),
        }
    })
}

/// This needs no wait on the chain, since its instructions may each retire as soon as they are
/// done.
pub(super) fn recurrence(scene: &Scene) -> Option<Verdict> {
    scene.within?;
    if scene.has_other_work() || makes_few_trips(scene) {
        return None;
    }
    let chains = scene.dataflow()?.chains();
    let Chain { instructions, cycles } = chains.first()?;
    let code = || instructions.iter().map(|&at| scene.instruction(at));
    let bound = throughput_bound(scene.code.iter().map(|&at| scene.instruction(at)));
    let alike = chains.iter().filter(|chain| chain.cycles * MARGIN > *cycles).count();
    // An unrolled sum of integers has a long chain, but only a cycle of it for each element.
    let first_kind = code().next()?.kind();
    let is_plain_sum =
        *cycles <= instructions.len() as f64 && code().all(|it| it.kind() == first_kind);
    let has_lanes = code().any(|it| it.operation.is(Trait::Packed) && it.latency() > 1);
    if *cycles < SHORTEST_CHAIN.max(bound * MARGIN)
        || alike >= ENOUGH_CHAINS
        || is_plain_sum
        || has_lanes
    {
        return None;
    }
    let is_floating = code().any(Instruction::is_floating);
    let cause = |_| Cause::Recurrence { cycles: *cycles, bound, is_floating };
    let verdict = scene.blame(instructions.iter().copied(), 0.0, cause)?;
    Some(Verdict { evidence: instructions.clone(), ..verdict })
}

/// The processor overlaps the chains of several short runs of a loop.
fn makes_few_trips(scene: &Scene) -> bool {
    let method = scene.method;
    let Some(index) = scene.within else { return false };
    let Some(parent) = method.graph.loops[index].parent else { return false };
    let around = method.sums_by(|at| (method.loop_of(at) == Some(parent)).then_some(()));
    around.first().is_some_and(|it| method.profile.share(&it.costs, scene.costs) >= FEW_TRIPS)
}
