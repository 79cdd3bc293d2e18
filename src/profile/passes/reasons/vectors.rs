//! Why a loop was not vectorised.
//!
//! ART's vectoriser takes an innermost loop of a header and one more block. Nothing in it may
//! throw or write, apart from stores to arrays, and only a counter and sums may be carried from
//! one iteration to the next.

use super::Reason;
use super::values::{Stride, Values, titled};
use crate::graph::Ir;

pub(super) fn why_scalar(values: &Values, index: usize) -> Option<Reason> {
    let (kind, why) = obstacle(values, index)?;
    let name = values.graph.loop_name(index);
    Some(Reason::new(kind, format!("Loop {name} was not vectorised: {why}.")))
}

fn obstacle(values: &Values, index: usize) -> Option<(&'static str, String)> {
    let (graph, blocks) = (&values.graph, &values.loop_blocks[index]);
    if blocks.iter().any(|&block| graph.blocks[block].innermost_loop != Some(index)) {
        return Some(("outer-loop", "the vectoriser takes only innermost loops".to_owned()));
    }
    let code = values.in_loop(index);
    let phis = code.clone().filter(|ir| values.loop_carrying(ir).is_some());
    if let Some(vector) = phis.clone().find_map(|phi| vector_loop_before(values, phi)) {
        let why = format!("it does the elements that the vector loop {vector} leaves over");
        return Some(("clean-up-loop", why));
    }
    // Blocks in a row are joined before the vectoriser looks, so only a branch makes them count.
    let branches = blocks.iter().filter(|&&block| graph.blocks[block].successors.len() > 1);
    if blocks.len() > 2 && branches.count() > 1 {
        let why = format!("it has {} blocks, and the vectoriser takes loops of two", blocks.len());
        return Some(("control-flow", why));
    }
    let is_call = |ir: &&Ir| {
        ir.kind().starts_with("Invoke") && ir.attribute(" intrinsic:").is_none_or(|it| it == "None")
    };
    if let Some(call) = code.clone().find(is_call) {
        return Some(("call-in-loop", format!("it has the call {}", call.name())));
    }
    if let Some(check) = code.clone().find(|ir| can_throw(ir)) {
        return Some(("can-throw", format!("{} can throw", titled(check))));
    }
    if let Some(store) = code.clone().find(|ir| ir.kind().ends_with("FieldSet")) {
        return Some(("field-store", format!("{} writes to a field", titled(store))));
    }
    let carried = phis.into_iter().find_map(|phi| match values.stride(phi)? {
        // Later passes fuse a sum with the product or the shift that it adds.
        Stride::Irregular(source) if !is_fused_sum(values, source, phi) => Some((phi, source)),
        _ => None,
    });
    let (phi, source) = carried?;
    let why = format!(
        "each iteration needs {} from the one before, and {} makes it neither a counter nor a sum",
        phi.name(),
        titled(source)
    );
    Some(("carried-value", why))
}

/// The vector loop whose counter is where this phi starts.
fn vector_loop_before<'a>(values: &'a Values, phi: &Ir) -> Option<&'a str> {
    let before = values.loop_carrying(values.input(phi, 0)?)?;
    let mut code = values.in_loop(before).filter(|ir| values.loop_of(ir) == Some(before));
    let is_vector = code.any(|ir| matches!(ir.kind(), "VecLoad" | "VecStore"));
    is_vector.then(|| values.graph.loop_name(before))
}

fn can_throw(ir: &Ir) -> bool {
    matches!(
        ir.kind(),
        "BoundsCheck" | "NullCheck" | "DivZeroCheck" | "CheckCast" | "NewInstance" | "NewArray"
    )
}

fn is_fused_sum(values: &Values, source: &Ir, phi: &Ir) -> bool {
    matches!(source.kind(), "MultiplyAccumulate" | "DataProcWithShifterOp")
        && values.input(source, 0).is_some_and(|first| first.id() == phi.id())
}
