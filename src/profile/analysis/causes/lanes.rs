//! Vector loops that lose their gain, and scalar loops that could have one.

use rustc_hash::FxHashSet;

use super::scene::Scene;
use super::verdict::{Cause, Certainty, Verdict};
use crate::costs::Costs;
use crate::graph::dataflow::{Access, Motion};
use crate::graph::{DepthFirst, Flow, Instruction};
use crate::isa::vectors::{VectorUse, vector_use};
use crate::isa::{Kind, Register};
use crate::profile::Method;

/// The part of the wait that moving lanes must have.
const MUCH: f64 = 0.4;
/// Percentages of a vector loop's cost: from which its remainder rivals it, and from which it dwarfs it.
const RIVALS: f64 = 50.0;
const DWARFS: f64 = 2000.0;
/// No more vector loops of one function are searched for remainders.
const MOST_LOOPS: usize = 32;

pub(super) fn lane_shuffling(scene: &Scene) -> Option<Verdict> {
    scene.within?;
    let moves_lanes =
        |it: &Instruction| matches!(it.kind(), Kind::Shuffle | Kind::Gather) || it.blends();
    let computes = |it: &Instruction| {
        !moves_lanes(it)
            && matches!(vector_use(it, scene.method.graph.managed), Some(VectorUse::Compute))
    };
    // A gather loads each lane by itself, and so does a scalar load that a shuffle then puts in place.
    let weight = |at| if scene.instruction(at).kind() == Kind::Gather { 4 } else { 1 };
    let loads_lane = |it: &Instruction| {
        it.kind() == Kind::Load
            && it.operation.register(0).is_none_or(Register::is_vector)
            && element_size(it).is_some_and(|size| size <= 8)
    };
    let (shuffles, arithmetic) = (scene.those(moves_lanes).count(), scene.those(computes).count());
    if arithmetic == 0 || scene.those(moves_lanes).map(weight).sum::<usize>() <= arithmetic {
        return None;
    }
    let suspects = scene.those(|it| moves_lanes(it) || loads_lane(it));
    scene.blame(suspects, MUCH, |_| Cause::LaneShuffling { shuffles, arithmetic })
}

/// The bytes that it accesses in an array, as opposed to the stack or a constant.
fn element_size(instruction: &Instruction) -> Option<u8> {
    let memory = instruction.operation.memory().filter(|_| instruction.kind() != Kind::Nop)?;
    let is_array = !matches!(memory.base, None | Some(Register::SP | Register::PC));
    (is_array && memory.size > 0)
        .then_some(memory.size / if instruction.pair().is_some() { 2 } else { 1 })
}

/// The narrower copies of vector loops that rival them. A copy need not be a loop, since compilers
/// unroll it. Each verdict's evidence is all the code of that copy.
pub(crate) fn remainders(method: Method) -> Vec<Verdict> {
    let loops = (0..method.graph.loops.len()).filter(|&index| method.is_vectorised(index));
    let mut verdicts: Vec<Verdict> = Vec::new();
    let mut copies: FxHashSet<usize> = FxHashSet::default();
    for index in loops.take(MOST_LOOPS) {
        let header = method.graph.loops[index].header;
        if !copies.contains(&header)
            && let Some((blocks, verdict)) = remainder(method, index)
        {
            copies.extend(blocks);
            verdicts.extend(verdict);
        }
    }
    verdicts
}

/// The blocks of the copies of the vector loop `index`, and the verdict on them.
fn remainder(method: Method, index: usize) -> Option<(Vec<usize>, Option<Verdict>)> {
    let (graph, profile) = (method.graph, method.profile);
    let (header, parent) = (graph.loops[index].header, graph.loops[index].parent);
    let accesses = |block: usize| {
        let code = graph.blocks[block].instructions.iter();
        code.filter_map(move |&at| {
            Some((method.frames().own(at)?.source_line()?, element_size(&graph.instructions[at])?))
        })
    };
    let stays = |&block: &usize| {
        parent.is_none_or(|it| graph.in_loop(block, it) && block != graph.loops[it].header)
    };
    let behind = DepthFirst::search(graph.blocks.len(), [header], |block| {
        graph.blocks[block].successors.iter().copied().filter(stays)
    });
    let (own, behind): (Vec<usize>, Vec<usize>) =
        behind.preorder.into_iter().partition(|&it| graph.in_loop(it, index));
    let vector_bytes = own.iter().flat_map(|&block| accesses(block)).map(|(_, size)| size).max()?;
    let lines: FxHashSet<_> =
        own.iter().flat_map(|&block| accesses(block)).map(|(line, _)| line).collect();
    let is_copy = |&block: &usize| {
        let around = graph.blocks[block].innermost_loop;
        let is_beside =
            around == parent || around.is_some_and(|it| graph.loops[it].parent == parent);
        let mut accesses = accesses(block).peekable();
        is_beside
            && accesses.peek().is_some()
            && accesses.all(|(line, size)| size < vector_bytes && lines.contains(&line))
    };
    let blocks: Vec<usize> = behind.into_iter().filter(is_copy).collect();
    let costs: Costs = blocks.iter().map(|&block| &method.block_costs()[block]).sum();
    let rivalry = 100.0 * profile.weight(&costs) as f64
        / profile.weight(&method.loop_costs()[index]).max(1) as f64;
    let sampled = blocks.iter().copied().filter(|&block| !method.block_costs()[block].is_empty());
    let sampled = profile.ranked(sampled.map(|it| (it, &method.block_costs()[it])), |it| it.1);
    let vector_loop_ran = rivalry < DWARFS;
    let verdict = (rivalry >= RIVALS).then(|| Verdict {
        cause: Cause::Remainder { of: index, vector_bytes, vector_loop_ran },
        evidence: sampled
            .iter()
            .flat_map(|it| graph.blocks[it.0].instructions.iter().copied())
            .collect(),
        wait: profile
            .share(&costs, &[&costs, &method.loop_costs()[index]].into_iter().sum::<Costs>())
            / 100.0,
        certainty: if vector_loop_ran { Certainty::Likely } else { Certainty::Possible },
        in_callees: Costs::default(),
    });
    Some((blocks, verdict))
}

/// Whether a scalar loop counts through adjacent elements, with no call, no other branch and
/// nothing from one iteration to the next but sums of integers.
pub(crate) fn could_be_vectorised(scene: &Scene) -> bool {
    let (Some(index), Some(flow)) = (scene.within, scene.dataflow()) else { return false };
    let is_own = |&at: &usize| scene.method.overhead_kinds()[at].is_none();
    let branches: Vec<usize> =
        scene.those(|it| matches!(it.flow, Flow::Branch(_))).filter(is_own).collect();
    let counts = matches!(branches[..], [only] if flow.subject(only).is_some_and(|it| !flow.is_from_data(it)));
    let is_adjacent = |access: &Access| matches!(flow.motion(access.address), Motion::Steady(Some(stride)) if stride.unsigned_abs() == u64::from(access.size));
    let is_sum = |at: &usize| {
        scene.instruction(*at).kind() == Kind::Add && !scene.instruction(*at).is_floating()
    };
    counts
        && !scene.method.is_vectorised(index)
        && !scene.has_other_work()
        && scene.those(|it| it.synchronises() || it.divides() && !it.is_floating()).next().is_none()
        && scene.accesses().next().is_some()
        && scene.accesses().all(|it| it.size <= 8 && is_adjacent(it))
        && flow.chains().iter().all(|chain| chain.instructions.iter().all(is_sum))
}
