//! Carries attributions from just after the inliner to the last pass.
//!
//! An instruction keeps its id through later passes. One that they make has the attribution of what
//! it copies or replaces, or else of what it serves.

use rustc_hash::FxHashMap;

use super::pass::{Pass, dex_pc, environment};
use super::tree::{Attribution, Certainty, ROOT};
use crate::graph::Ir;

/// More instructions with one dex pc are not compared.
const MOST_ORIGINALS: usize = 256;
const MOST_INPUTS: usize = 4;
/// How many instructions away a neighbour can be.
const NEAR: usize = 64;

/// Runs parallel to the IR of `last`, as `inlined` does to that of `after`.
pub(super) fn attributions(
    after: &Pass,
    inlined: &[Option<Attribution>],
    last: &Pass,
) -> Vec<Option<Attribution>> {
    let mut sources: Vec<_> = last.graph.ir.iter().map(|ir| after.find(ir)).collect();
    let mut attributions: Vec<_> = sources.iter().map(|&source| inlined[source?]).collect();
    let mut by_pc: FxHashMap<u32, Vec<usize>> = FxHashMap::default();
    for (index, ir) in after.graph.ir.iter().enumerate().filter(|&(at, _)| inlined[at].is_some()) {
        if let Some(pc) = dex_pc(ir) {
            by_pc.entry(pc).or_default().push(index);
        }
    }
    let replaced = after.replaced_in(last);
    let mut doubtful = Vec::new();
    for (index, ir) in last.graph.ir.iter().enumerate() {
        if sources[index].is_some() {
            continue;
        }
        let same_pc = dex_pc(ir).and_then(|pc| by_pc.get(&pc)).map_or(&[][..], Vec::as_slice);
        let originals = same_pc.iter().copied().take(MOST_ORIGINALS);
        let mut originals: Vec<_> =
            originals.filter(|&it| is_copy(ir, &after.graph.ir[it])).collect();
        // A copy uses the same constants, and the same values from outside the loop.
        let shared_inputs = |&original: &usize| {
            let own = || after.graph.ir[original].inputs().take(MOST_INPUTS);
            ir.inputs().take(MOST_INPUTS).filter(|&input| own().any(|own| own == input)).count()
        };
        let most = originals.iter().map(shared_inputs).max();
        originals.retain(|original| Some(shared_inputs(original)) == most);
        let is_clear = originals.iter().all(|&it| inlined[it] == inlined[originals[0]]);
        if let Some(&original) = originals.first().filter(|_| is_clear) {
            (sources[index], attributions[index]) = (Some(original), inlined[original]);
        } else if let Some(old) = ir.id().and_then(|id| after.index_of(*replaced.get(&id)?))
            && after.graph.ir[old].kind() != "Phi"
        {
            (sources[index], attributions[index]) =
                (Some(old), inlined[old].map(Attribution::approximate));
        } else if !originals.is_empty() {
            doubtful.push((index, originals));
        }
    }
    // Code is copied in order, so the original is the one nearest to that of a neighbour.
    for (index, originals) in doubtful {
        let block = last.by_block[last.graph.ir[index].block].clone();
        let preceding = sources[block.start..index].iter().rev().take(NEAR).flatten().next();
        let following = sources[index..block.end].iter().take(NEAR).flatten().next();
        let distance = |&original: &usize| {
            preceding.into_iter().chain(following).map(|near| near.abs_diff(original)).min()
        };
        sources[index] = originals.into_iter().min_by_key(distance);
        attributions[index] =
            sources[index].and_then(|it| inlined[it]).map(Attribution::approximate);
    }
    keep_returns_in_the_method(after, inlined, last, &mut attributions);
    serve_neighbours(last, &mut attributions);
    attributions
}

/// Whether `copy`, which has the dex pc of `original`, can have been made from it by unrolling,
/// peeling or vectorising a loop, or by turning a branch into a select.
fn is_copy(copy: &Ir, original: &Ir) -> bool {
    let kind = match copy.kind() {
        "VecLoad" => "ArrayGet",
        "VecStore" => "ArraySet",
        "Select" => "If",
        kind => kind.strip_prefix("Vec").unwrap_or(kind),
    };
    let has_same = |key| copy.attribute(key) == original.attribute(key);
    kind == original.kind()
        && has_same(" field_name:")
        && has_same(" method_name:")
        && environment(copy).len() == environment(original).len()
}

/// Where two returns were merged, the code that leaves the method must not go to a callee that
/// merely ran last.
fn keep_returns_in_the_method(
    after: &Pass,
    inlined: &[Option<Attribution>],
    last: &Pass,
    attributions: &mut [Option<Attribution>],
) {
    let is_return = |ir: &Ir| ir.kind().starts_with("Return");
    let merged = after.graph.ir.iter().position(|ir| is_return(ir) && last.find(ir).is_none());
    let pc = merged.and_then(|index| inlined[index]?.pc);
    for (ir, attribution) in last.graph.ir.iter().zip(attributions) {
        if attribution.is_none() && is_return(ir) {
            *attribution = Some(Attribution { node: ROOT, pc, certainty: Certainty::Approximate });
        }
    }
}

/// An instruction without an attribution, such as a move, serves the next one in its block, or else
/// the one before. A block of such instructions serves the branch that leads to it.
fn serve_neighbours(last: &Pass, attributions: &mut [Option<Attribution>]) {
    let mut pending = Vec::new();
    for (block, range) in last.by_block.iter().enumerate() {
        let attributions = &mut attributions[range.clone()];
        let Some(mut served) = attributions.iter().rev().find_map(|attribution| *attribution)
        else {
            continue;
        };
        for attribution in attributions.iter_mut().rev() {
            served = *attribution.get_or_insert(served.approximate());
        }
        pending.push(block);
    }
    while let Some(block) = pending.pop() {
        let served = attributions[last.by_block[block].end - 1].map(Attribution::approximate);
        for &next in &last.graph.blocks[block].successors {
            let attributions = &mut attributions[last.by_block[next].clone()];
            if attributions.first() == Some(&None) {
                attributions.fill(served);
                pending.push(next);
            }
        }
    }
}
