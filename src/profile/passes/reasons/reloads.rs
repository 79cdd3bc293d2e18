//! Which call or pressure a reload in a loop serves.
//!
//! A call leaves only the callee-saved registers intact, so the other values that live across it
//! go to the stack. The dump does not say why the allocator chose one value over another.

use rustc_hash::FxHashSet;

use super::Reason;
use super::values::Values;
use crate::graph::{Ir, Isa};
use crate::text::counted;

/// `allocated` is the graph after register allocation, and `id` that of a parallel move.
pub(super) fn why_reloaded(allocated: &Values, last: &Values, id: u32) -> Option<Reason> {
    let parallel = allocated.get(id)?;
    let around = allocated.loop_of(parallel)?;
    let reloads: Vec<_> =
        moves(parallel).filter(|(from, to)| is_slot(from) && !is_slot(to)).collect();
    if reloads.is_empty() {
        return None;
    }
    let reloaded =
        |count: usize| format!("{} reloads {}", parallel.name(), counted(count as u64, "value"));
    let calls = calls_in(last, last.loop_of(last.get(id)?)?);
    let calls: Vec<&Ir> = calls.filter_map(|id| allocated.get(id)).collect();
    if calls.is_empty() {
        let registers = crowded_registers(allocated, around, &reloads)?;
        let text = format!(
            "{} for want of registers: the loop makes no call, and uses all {registers} general \
             ones.",
            reloaded(reloads.len())
        );
        return Some(Reason::new("register-pressure", text));
    }
    // A slot that the loop has filled on the way here held its value only since then.
    let at = position(parallel)?;
    let filled_at = |slot: &str| {
        let stores = allocated.in_loop(around).filter(|ir| moves(ir).any(|(_, to)| to == slot));
        stores.filter_map(position).filter(|&stored| stored < at).max()
    };
    const MOST_SLOTS: usize = 64;
    let filled: Vec<_> = reloads.iter().take(MOST_SLOTS).map(|(slot, _)| filled_at(slot)).collect();
    // A move has the position of the instruction that it stands before.
    let across = |called: u32| {
        filled.iter().filter(|since| since.is_none_or(|it| (it..at).contains(&called))).count()
    };
    let placed = calls.into_iter().filter_map(|call| Some((position(call)?, call)));
    let crossed = placed.filter(|&(called, _)| across(called) > 0);
    let (called, call) = crossed.max_by_key(|&(called, _)| (called < at, called))?;
    let text = format!(
        "{} kept on the stack across the call {}, which spares only the callee-saved registers.",
        reloaded(across(called)),
        call.name()
    );
    Some(Reason::new("reload-after-call", text))
}

/// The ids of the IR in a loop whose own code has a call. Slow paths save what they overwrite.
fn calls_in(last: &Values, around: usize) -> impl Iterator<Item = u32> {
    let graph = &last.graph;
    let code = last.loop_blocks[around].iter().flat_map(|&it| &graph.blocks[it].instructions);
    let calls = code.map(|&at| &graph.instructions[at]).filter(|it| it.flow.is_call());
    calls.filter_map(|call| graph.ir_of(call)?.id())
}

/// The number of general registers that the allocator has, if a loop uses them all and `reloads`
/// fill one.
fn crowded_registers(allocated: &Values, around: usize, reloads: &[(&str, &str)]) -> Option<usize> {
    let (available, prefix) = match allocated.graph.isa {
        Isa::X86 => (7, 'e'),
        Isa::X86_64 => (14, 'r'),
        Isa::Arm => (10, 'r'),
        Isa::Arm64 => (24, 'x'),
        Isa::Riscv64 => return None,
    };
    let lists = allocated
        .in_loop(around)
        .flat_map(|ir| [" locations:", " moves:"].into_iter().filter_map(|key| ir.attribute(key)));
    let words = lists.flat_map(|list| list.split(|it: char| !it.is_ascii_alphanumeric()));
    let used: FxHashSet<&str> = words.filter(|word| word.starts_with(prefix)).collect();
    (used.len() >= available && reloads.iter().any(|(_, to)| to.starts_with(prefix)))
        .then_some(available)
}

/// From where to where: `moves:[32(sp)->r12,r14->rax]`.
fn moves(ir: &Ir) -> impl Iterator<Item = (&str, &str)> {
    let list = ir.attribute(" moves:").unwrap_or_default().trim_matches(['[', ']']);
    list.split(',').filter_map(|one| one.split_once("->"))
}

fn is_slot(location: &str) -> bool {
    location.ends_with("(sp)")
}

/// In the order in which the allocator walks the code.
fn position(ir: &Ir) -> Option<u32> {
    ir.attribute(" liveness:")?.parse().ok()
}
