//! Waits for memory: atomic updates, pointer chasing, scattered and strided accesses.

use super::counters::{CACHE_MISSES, checked};
use super::scene::Scene;
use super::verdict::{Cause, Certainty, Verdict};
use crate::graph::dataflow::{Access, Dataflow, Motion};
use crate::graph::{Flow, Instruction, Isa};
use crate::isa::Kind;
use crate::isa::timing::CACHE_LINE;

/// Parts of the wait.
const MOST: f64 = 0.5;
const CLEARLY_MOST: f64 = 0.7;
/// Even an access that hits the cache can have most of a short loop's wait: it is about 12 times as
/// slow as the average instruction. From these factors on, it misses.
const MISSES: f64 = 22.0;
const SURELY_MISSES: f64 = 35.0;
/// In a loop of more instructions than this, only blocks with that percentage of its cost count
/// towards the average. The others do not run in every iteration.
const SHORT_LOOP: usize = 40;
const COMMON: f64 = 1.0;
/// The part of the wait that a strided store must have itself.
const SOME: f64 = 0.1;
/// Accesses are compared in pairs, so a loop with more is not searched for strides.
const MOST_ACCESSES: usize = 256;
/// From this stride on, prefetchers do not keep up.
const FAR: u64 = 512;

pub(super) fn atomic(scene: &Scene) -> Option<Verdict> {
    scene.blame(scene.those(Instruction::synchronises), MOST, |_| Cause::Atomic)
}

pub(super) fn pointer_chase(scene: &Scene) -> Option<Verdict> {
    let flow = scene.dataflow()?;
    let chased = flow.chased();
    let loads = scene
        .accesses()
        .filter(|it| chased[it.address] && flow.motion(it.address) == Motion::Irregular);
    scene.blame(loads.map(|load| load.at), MOST, |_| Cause::PointerChase)
}

pub(super) fn scattered(scene: &Scene) -> Option<Verdict> {
    // Of code without a loop, only one load that stands out says anything.
    scene.slowest().filter(|&(_, wait)| scene.within.is_some() || wait >= CLEARLY_MOST)?;
    let flow = scene.dataflow()?;
    let tests_data = |at| flow.subject(at).is_some_and(|it| flow.is_from_data(it));
    let searches = scene.those(|it| matches!(it.flow, Flow::Branch(_))).any(tests_data);
    // The probes of a hash table are adjacent, but there are few, and the first lands anywhere.
    let probes = |access: &Access| {
        searches && flow.motion(access.address) < Motion::Skipping && flow.wraps(access.address)
    };
    let is_scattered = |access: &&Access| {
        let (motion, instruction) = (flow.motion(access.address), scene.instruction(access.at));
        match scene.within {
            _ if instruction.flow.is_call() => false,
            Some(_) => {
                motion == Motion::Irregular && !walks_column(scene, flow, access) || probes(access)
            }
            // An argument is as good as loaded, but `this->field` is just the first thing to wait for.
            None => {
                motion != Motion::Creeping
                    && instruction.operation.memory().is_some_and(|it| it.index.is_some())
            }
        }
    };
    let suspects = scene.accesses().filter(is_scattered);
    let verdict = scene.blame(suspects.map(|it| it.at), MOST, |_| Cause::ScatteredLoad)?;
    let first = scene.instruction(verdict.evidence[0]);
    let slowness = slowness(scene, &verdict);
    // A gather and a division are slow wherever their operand lies.
    let has_doubt = slowness < SURELY_MISSES
        || first.kind() == Kind::Gather
        || first.divides()
        || scene.within.is_none()
        || scene.accesses().any(|it| it.at == verdict.evidence[0] && probes(it));
    let verdict = checked(scene, CACHE_MISSES, verdict.doubted_if(has_doubt))?;
    (slowness >= MISSES || verdict.certainty == Certainty::Measured).then_some(verdict)
}

/// How many times as long each instruction of the evidence is waited for as the average other one.
fn slowness(scene: &Scene, verdict: &Verdict) -> f64 {
    let count = verdict.evidence.len();
    let block_costs = |at: usize| &scene.method.block_costs()[scene.instruction(at).block];
    let is_common =
        |&&at: &&usize| scene.method.profile.share(block_costs(at), scene.costs) >= COMMON;
    let ran = if scene.code.len() <= SHORT_LOOP {
        scene.code.len()
    } else {
        scene.code.iter().filter(is_common).count()
    };
    let others = ran.saturating_sub(count).max(1);
    (verdict.wait / count as f64) / ((1.0 - verdict.wait).max(f64::EPSILON) / others as f64)
}

pub(super) fn column_walk(scene: &Scene) -> Option<Verdict> {
    let flow = scene.dataflow()?;
    let suspects = scene.accesses().filter(|it| walks_column(scene, flow, it));
    checked(
        scene,
        CACHE_MISSES,
        scene.blame(suspects.map(|it| it.at), MOST, |_| Cause::ColumnWalk)?,
    )
}

fn walks_column(scene: &Scene, flow: &Dataflow, access: &Access) -> bool {
    let graph = scene.method.graph;
    let pointer_size = if graph.managed || graph.isa == Isa::X86 { 4 } else { 8 };
    // In native code `bytes[offsets[i]]` is the same sum as `rows[i][j]`.
    (access.size > 1 || graph.managed) && flow.walks_column(access, pointer_size)
}

pub(super) fn strided(scene: &Scene) -> Option<Verdict> {
    let (flow, index) = (scene.dataflow()?, scene.within?);
    let accesses: Vec<&Access> = scene.accesses().take(MOST_ACCESSES + 1).collect();
    if accesses.len() > MOST_ACCESSES {
        return None;
    }
    let with_stride = |access: &&Access| match flow.motion(access.address) {
        _ if scene.instruction(access.at).kind() == Kind::Gather => None,
        Motion::Steady(None) => Some((access.at, None)),
        Motion::Steady(Some(stride)) => {
            Some((access.at, Some(sparse_stride(flow, &accesses, access, stride.unsigned_abs())?)))
        }
        _ => None,
    };
    let suspects: Vec<(usize, Option<u64>)> = accesses.iter().filter_map(with_stride).collect();
    let stride_of = |at: usize| suspects.iter().find(|it| it.0 == at).and_then(|it| it.1);
    let cause = |first| Cause::Strided { bytes: stride_of(first) };
    // Stores that miss fill the store buffer, and then any access of the loop has to wait.
    let is_far =
        |at: usize| suspects.iter().any(|it| it.0 == at && it.1.is_none_or(|stride| stride >= FAR));
    let clogs = accesses.iter().any(|it| it.stores && is_far(it.at))
        && accesses.iter().map(|it| scene.wait(it.at)).sum::<f64>() >= CLEARLY_MOST;
    let verdict =
        scene.blame(suspects.iter().map(|it| it.0), if clogs { SOME } else { MOST }, cause)?;

    let first = verdict.evidence[0];
    let stride = stride_of(first);
    let is_near = stride.is_some_and(|it| it < FAR);
    // The wait for `sum += a[i]` in one instruction may be for the sum.
    let is_on_chain = scene.instruction(first).latency() > 1
        && flow.chains().iter().any(|chain| chain.instructions.contains(&first));
    if is_near && (is_on_chain || verdict.wait < CLEARLY_MOST) {
        return None;
    }
    let is_nested = scene.method.graph.loops[index].parent.is_some();
    let has_doubt =
        is_near || is_on_chain || stride.is_none() && !is_nested || verdict.wait < CLEARLY_MOST;
    checked(scene, CACHE_MISSES, verdict.doubted_if(has_doubt))
}

/// The distance from one element of `access` to the next, if the loop skips most of what lies
/// between. An unrolled loop has a long `stride` too, but fills it with further accesses.
fn sparse_stride(flow: &Dataflow, all: &[&Access], access: &Access, stride: u64) -> Option<u64> {
    let stride = i64::try_from(stride).ok().filter(|&it| it >= CACHE_LINE as i64)?;
    let place = |other: &&Access| {
        Some((flow.distance(access.address, other.address)?.rem_euclid(stride), other.size))
    };
    let mut places: Vec<(i64, u8)> = all.iter().filter_map(place).collect();
    places.sort_unstable();
    places.dedup();
    let used: i64 =
        places.iter().map(|&(_, size)| i64::from(if size == 0 { 64 } else { size })).sum();
    let next = places.iter().skip(1).map(|place| place.0).chain([stride]);
    let widest_gap = places.iter().zip(next).map(|(place, next)| next - place.0).max()?;
    let is_even = stride % places.len() as i64 == 0 && widest_gap == stride / places.len() as i64;
    let element = if is_even { widest_gap } else { stride };
    (used * 4 <= stride && element >= CACHE_LINE as i64 && widest_gap * 2 >= CACHE_LINE as i64)
        .then_some(element as u64)
}
