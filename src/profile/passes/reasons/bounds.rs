//! Why a bounds check stayed.
//!
//! BCE removes a check whose index it can prove to be in range. Failing that, it replaces a check
//! in a loop with one test before the loop, if the index advances by a constant, the length does
//! not change, and every iteration that starts comes to the check.

use rustc_hash::FxHashSet;

use super::Reason;
use super::values::{LONGEST_CHAIN, Stride, Values, titled};
use crate::graph::Ir;

pub(super) fn why_kept(values: &Values, check: &Ir) -> Option<Reason> {
    let around = values.loop_of(check)?;
    let index = values.input(check, 0)?;
    let base = values.without_offset(index);
    let kept = |kind, why: String| {
        Some(Reason::new(kind, format!("BCE kept the bounds check {}: {why}.", check.name())))
    };
    let subject = match base.id() == index.id() {
        true => format!("its index {}", index.name()),
        false => format!("its index {} follows {}, which", index.name(), base.name()),
    };
    if values.is_in(base, around) {
        if let Some(source) = data_behind(values, base, around) {
            let why = format!("its index comes from {}, whose range is not known", titled(source));
            return kept("index-from-data", why);
        }
        match values.loop_carrying(base).and_then(|_| values.stride(base))? {
            Stride::Constant => {}
            Stride::Variable(step) => {
                let why = format!("{subject} advances by {}, which is not a constant", step.name());
                return kept("variable-stride", why);
            }
            Stride::Irregular(source) => {
                let why = format!("{subject} has no fixed stride, being set by {}", titled(source));
                return kept("no-stride", why);
            }
        }
    }
    let (kind, obstacle) = obstacle_to_hoisting(values, check, around)?;
    let name = values.graph.loop_name(around);
    let why = format!(
        "it did not prove {} to be in range, and could not test that once before loop {name}, \
         since {obstacle}",
        index.name()
    );
    kept(kind, why)
}

/// The load or call in the loop that `value` is computed from.
fn data_behind<'a>(values: &'a Values, value: &'a Ir, around: usize) -> Option<&'a Ir> {
    let mut pending = vec![value];
    for _ in 0..LONGEST_CHAIN {
        let ir = pending.pop()?;
        match ir.kind() {
            kind if kind.ends_with("Get") || kind.starts_with("Invoke") => return Some(ir),
            // BCE derives ranges from masks, remainders and shifts, so those are not followed.
            "Add" | "Sub" | "Mul" | "Xor" | "Or" | "TypeConversion" => {
                let inputs = (0..2).filter_map(|number| values.input(ir, number));
                pending.extend(inputs.filter(|input| values.is_in(input, around)));
            }
            _ => {}
        }
    }
    None
}

fn obstacle_to_hoisting(
    values: &Values,
    check: &Ir,
    around: usize,
) -> Option<(&'static str, String)> {
    let (graph, header) = (&values.graph, values.graph.loops[around].header);
    let length = values.input(check, 1)?;
    let array = if length.kind() == "ArrayLength" { values.input(length, 0)? } else { length };
    if values.is_in(array, around) {
        return Some((
            "array-varies",
            format!("the array comes from {} in the loop", titled(array)),
        ));
    }
    let leaves = |&&block: &&usize| {
        let onwards = graph.blocks[block].successors.iter().chain(&graph.blocks[block].handlers);
        block != header && onwards.copied().any(|to| !graph.in_loop(to, around))
    };
    if let Some(&exit) = values.loop_blocks[around].iter().find(leaves) {
        let why = format!("the loop can end early, in {}", graph.blocks[exit].name);
        return Some(("early-exit", why));
    }
    let why = "some iterations do not come to the check";
    can_be_bypassed(values, check.block, around).then(|| ("conditional-check", why.to_owned()))
}

/// Whether an iteration can get back to the loop's header without passing `block`.
fn can_be_bypassed(values: &Values, block: usize, around: usize) -> bool {
    let (graph, header) = (&values.graph, values.graph.loops[around].header);
    let mut seen = FxHashSet::from_iter([block]);
    let mut pending = if block == header { Vec::new() } else { vec![header] };
    while let Some(from) = pending.pop() {
        for &to in &graph.blocks[from].successors {
            if to == header {
                return true;
            }
            if graph.in_loop(to, around) && seen.insert(to) {
                pending.push(to);
            }
        }
    }
    false
}
