//! Calls in a loop that cost more than what they call.

use super::callees::{Callee, Callees, short_length};
use super::scene::Scene;
use super::verdict::{Cause, Verdict};
use crate::costs::Costs;
use crate::graph::dataflow::Motion;
use crate::isa::{Kind, Register};
use crate::profile::Function;

/// The part of a loop's time with its callees that the calls and those callees must have.
const MUCH: f64 = 0.35;
/// Of a call through a pointer, short targets must have this percentage.
const MOSTLY: f64 = 75.0;
/// A loop that calls a short function costs no less than about a tenth of it, and the other way round.
const IN_PROPORTION: f64 = 10.0;

pub(crate) fn call_cause<'p>(scene: &Scene<'_, 'p>, callees: &Callees<'p>) -> Option<Verdict> {
    scene.method.profile.primary_event().filter(|event| event.measures_duration())?;
    small_call(scene, callees).or_else(|| indirect_call(scene, callees))
}

fn small_call<'p>(scene: &Scene<'_, 'p>, callees: &Callees<'p>) -> Option<Verdict> {
    let (method, profile) = (scene.method, scene.method.profile);
    scene.within?;
    let (mut short, mut in_callees, mut elsewhere) =
        (Vec::<(usize, Function, usize)>::new(), Costs::default(), Costs::default());
    for at in scene.those(|it| it.flow.is_call()) {
        let by_stacks = Callees::by_stacks(method, at);
        let callee = match (callees.of(method, at), &by_stacks[..]) {
            (Callee::Direct(callee), _) => callee,
            (Callee::Cold, [(only, _)]) => *only,
            _ => continue,
        };
        let Some(length) = short_length(callee) else {
            elsewhere += callee.costs();
            continue;
        };
        if let Some((_, costs)) = by_stacks.iter().find(|(it, _)| it.id == callee.id) {
            in_callees += costs;
        } else if callees.callers(Some(callee)) <= 1 && short.iter().all(|it| it.1.id != callee.id)
        {
            in_callees += callee.costs();
        }
        short.push((at, callee, length));
    }
    let verdict = scene.blame(short.iter().map(|it| it.0), 0.0, |first| {
        let found = short.iter().find(|it| it.0 == first);
        // A report of one method names no other, unless its code does so anyway.
        let callee =
            method.graph.callee_name(scene.instruction(first)).and(found).map(|it| it.1.label());
        let length = found.map_or(0, |it| it.2);
        Cause::SmallCall { callee, length }
    })?;
    let [inside, outside] = [&in_callees, &elsewhere].map(|it| scene.part(profile.weight(it)));
    let is_much = verdict.wait + saving(scene) + inside >= MUCH * (1.0 + inside + outside);
    // The time of a callee that goes several ways may be that of its mispredictions.
    let ways = |it: Function| {
        it.method().map_or(0, |it| it.sums_by(|at| Some(it.graph.instructions[at].block)).len())
    };
    let has_doubt = short.iter().any(|it| ways(it.1) > 2);
    (is_much && inside <= 2.0 * IN_PROPORTION)
        .then(|| Verdict { in_callees, ..verdict }.doubted_if(has_doubt))
}

fn indirect_call<'p>(scene: &Scene<'_, 'p>, callees: &Callees<'p>) -> Option<Verdict> {
    let (method, profile) = (scene.method, scene.method.profile);
    scene.within?;
    let is_indirect = |&at: &usize| match callees.of(method, at) {
        Callee::Indirect => true,
        _ => method.graph.managed && Callees::by_stacks(method, at).len() > 1,
    };
    let calls: Vec<usize> = scene.those(|it| it.flow.is_call()).filter(is_indirect).collect();
    let verdict = scene.blame(calls.iter().copied(), 0.0, |first| {
        let motion = scene.dataflow().and_then(|flow| Some(flow.motion(flow.subject(first)?)));
        Cause::IndirectCall { target_varies: motion != Some(Motion::Invariant) }
    })?;
    let mut targets: Vec<_> = calls.iter().flat_map(|&at| Callees::by_stacks(method, at)).collect();
    let is_guess = targets.is_empty();
    if is_guess {
        // A library's functions are reached through stubs, often under another name.
        let is_near =
            |it: &Function| it.file_id() == method.file_id() || !it.file_name().starts_with("lib");
        let others = callees.without_caller().filter(|it| it.id != method.id).filter(is_near);
        targets = others.map(|it| (it, it.costs())).collect();
    }
    let (short, long): (Vec<_>, Vec<_>) =
        targets.into_iter().partition(|&(it, _)| short_length(it).is_some());
    let in_callees: Costs = short.iter().map(|(_, costs)| *costs).sum();
    let inside = scene.part(profile.weight(&in_callees));
    if verdict.wait + saving(scene) + inside < MUCH * (1.0 + inside)
        || !(1.0 / IN_PROPORTION..2.0 * IN_PROPORTION).contains(&inside)
    {
        return None;
    }
    if !is_guess {
        let all = short.iter().chain(&long).map(|(_, costs)| *costs).sum();
        return (profile.share(&in_callees, &all) >= MOSTLY)
            .then_some(Verdict { in_callees, ..verdict });
    }
    // Something calls these short functions very often, and through a pointer. But this loop could
    // also call a long one, if there is one that takes long enough to keep the loop this idle.
    let longest =
        long.iter().map(|(_, costs)| scene.part(profile.weight(costs))).fold(0.0, f64::max);
    let has_rivals = callees.callers(None) > 1;
    let has_doubt = longest > IN_PROPORTION;
    if has_doubt && inside < 1.0 || has_rivals && longest > 2.0 * IN_PROPORTION {
        return None;
    }
    // Where several loops could be the caller, none is charged with the callees' time.
    let in_callees = if has_rivals { Costs::default() } else { in_callees };
    Some(Verdict { in_callees, ..verdict }.doubted_if(has_doubt))
}

/// The wait for moving values to the stack and back, which calls force by taking their registers.
fn saving(scene: &Scene) -> f64 {
    let moves = scene.those(|it| {
        matches!(it.kind(), Kind::Load | Kind::Store)
            && it.operation.memory().is_some_and(|memory| memory.base == Some(Register::SP))
    });
    moves.map(|at| scene.wait(at)).sum()
}

/// Whether the verdict on `scene` is a call, and counts the time in `function`.
pub(crate) fn blames_call_of<'p>(
    scene: &Scene<'_, 'p>,
    callees: &Callees<'p>,
    function: Function,
) -> bool {
    let calls_it = |at: usize| matches!(callees.of(scene.method, at), Callee::Direct(it) if it.id == function.id);
    let counts_callees = |verdict: &Verdict| !verdict.in_callees.is_empty();
    small_call(scene, callees)
        .filter(counts_callees)
        .is_some_and(|it| it.evidence.into_iter().any(calls_it))
        || callees.callers(Some(function)) == 0
            && indirect_call(scene, callees).as_ref().is_some_and(counts_callees)
}
