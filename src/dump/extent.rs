//! The data that goes with a listing: where it lies, and so how large the symbol can be.
//!
//! Literal pools, jump tables and the JIT's read-barrier thunks follow the code. The symbol's size
//! counts them, and the listing does not.

use std::ops::{Range, RangeInclusive};

use crate::graph::{Flow, Graph, Instruction, Isa, Offset, Target};
use crate::isa::art::{Placeholder, placeholder};
use crate::isa::{Data, Kind};

const LARGEST_THUNK: u64 = 512;

pub(crate) fn possible_sizes(graph: &Graph) -> RangeInclusive<u64> {
    let end = u64::from(graph.end().0);
    let (mut least, mut most) = (end, end);
    for instruction in &graph.instructions {
        // Every case of a switch is a successor of its block, and takes at most a word.
        let table = 4 * graph.blocks[instruction.block].successors.len() as u64;
        match graph.isa {
            Isa::Arm | Isa::Arm64 => {
                let beyond = reference(instruction, table).filter(|(at, _)| *at >= end);
                let Some((at, length)) = beyond else { continue };
                least = least.max(at + length.start());
                most = most.max((at + length.end()).next_multiple_of(8));
            }
            // These listings hold placeholders, so only the number of references is known.
            _ => {
                let Some(placeholder) = placeholder(instruction) else { continue };
                least = least.max(end + if placeholder == Placeholder::Certain { 4 } else { 0 });
                most = most.max(end.next_multiple_of(8)) + table.max(16);
            }
        }
    }
    least..=most
}

/// ARM code can have literal pools and jump tables in its midst, where the disassembler makes
/// nonsense of them. Nothing must be read into that nonsense.
pub(super) fn mark_data(graph: &mut Graph) {
    if !matches!(graph.isa, Isa::Arm | Isa::Arm64) {
        return;
    }
    for index in 0..graph.instructions.len() {
        let (data, range) = match table_after(graph, index) {
            Some(table) => (Data::JumpTable, Some(table)),
            None => (
                Data::Constants,
                padding_after(graph, index).or_else(|| pool_read_by(graph, index)),
            ),
        };
        for instruction in &mut graph.instructions[range.unwrap_or_default()] {
            instruction.mark_as_data(data);
        }
    }
}

fn table_after(graph: &Graph, index: usize) -> Option<Range<usize>> {
    let jump = &graph.instructions[index];
    let is_switch = graph.isa == Isa::Arm
        && jump.flow == Flow::Jump(Target::Indirect)
        && graph.ir_of(jump)?.kind() == "PackedSwitch";
    let length =
        || graph.instructions[index..].iter().take_while(|next| next.ir == jump.ir).count();
    is_switch.then(|| index + 1..index + length())
}

fn padding_after(graph: &Graph, index: usize) -> Option<Range<usize>> {
    let [jump, next] = graph.instructions.get(index..index + 2)? else { return None };
    (matches!(jump.flow, Flow::Jump(_)) && next.bytes[..] == [0, 0]).then_some(index + 1..index + 2)
}

fn pool_read_by(graph: &Graph, index: usize) -> Option<Range<usize>> {
    let load = Some(&graph.instructions[index])
        .filter(|load| load.flow == Flow::Next && load.kind() == Kind::Load)?;
    let (at, length) = reference(load, 0)?;
    let first = graph
        .instruction_over(Offset(at as u32))
        .filter(|&first| first > index && graph.instructions[first].flow != Flow::Data)?;
    let up_to =
        |end: u64| graph.instructions.partition_point(|other| u64::from(other.offset.0) < end);
    // The assembler jumps over a pool, unless nothing runs into it anyway.
    const LONGEST_POOL: usize = 1024;
    let leaps = |other: &Instruction| match other.flow {
        Flow::Jump(Target::Local(to)) => u64::from(to.0) > at,
        _ => false,
    };
    let jump = (index..first)
        .rev()
        .take(LONGEST_POOL)
        .take_while(|&other| graph.instructions[other].ir == graph.instructions[first].ir)
        .find(|&other| leaps(&graph.instructions[other]));
    let whole = jump.and_then(|jump| {
        Some(jump + 1..up_to(graph.instructions[jump].flow.local_target()?.0.into()))
    });
    let is_one_ir =
        |pool: &Range<usize>| graph.instructions[pool.end - 1].ir == graph.instructions[first].ir;
    Some(whole.filter(is_one_ir).unwrap_or(first..up_to(at + length.start())))
}

/// The offset of what an ARM instruction refers to, and how long that can be.
fn reference(instruction: &Instruction, table: u64) -> Option<(u64, RangeInclusive<u64>)> {
    if let Some(target) = instruction.flow.local_target() {
        return Some((target.0.into(), 4..=LARGEST_THUNK));
    }
    let operation = &instruction.operation;
    let length = match operation.kind {
        Kind::Address => 1..=table,
        Kind::Load => {
            // A pool gives even the smallest literal a word.
            let size = operation.memory()?.size.max(4).into();
            size..=size
        }
        _ => return None,
    };
    let at = i64::from(instruction.offset.0).checked_add(operation.distance()?)?;
    Some((u32::try_from(at).ok()?.into(), length))
}
