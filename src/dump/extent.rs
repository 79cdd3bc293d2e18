//! The data that goes with a listing: where it lies, and so how large the symbol can be.
//!
//! Literal pools, jump tables and the JIT's read-barrier thunks follow the code. The symbol's size
//! counts them, and the listing does not.

use std::ops::{Range, RangeInclusive};

use crate::graph::assembly::{Assembly, number};
use crate::graph::{Flow, Graph, Instruction, Isa, Offset, Target};

const LARGEST_THUNK: u64 = 512;

pub(crate) fn possible_sizes(graph: &Graph) -> RangeInclusive<u64> {
    let end = u64::from(graph.end().0);
    let (mut least, mut most) = (end, end);
    for instruction in &graph.instructions {
        // Every case of a switch is a successor of its block, and takes at most a word.
        let table = 4 * graph.blocks[instruction.block].successors.len() as u64;
        match graph.isa {
            Isa::Arm | Isa::Arm64 => {
                let beyond = reference(graph.isa, instruction, table).filter(|(at, _)| *at >= end);
                let Some((at, length)) = beyond else { continue };
                least = least.max(at + length.start());
                most = most.max((at + length.end()).next_multiple_of(8));
            }
            // These listings hold placeholders, so only the number of references is known.
            _ => {
                let text = &instruction.text;
                let is_certain = text.contains("RIP + 0x0]");
                if is_certain
                    || graph.isa == Isa::X86 && text.contains("+ 256]")
                    || text.starts_with("auipc")
                {
                    least = least.max(end + if is_certain { 4 } else { 0 });
                    most = most.max(end.next_multiple_of(8)) + table.max(16);
                }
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
        let data = table_after(graph, index)
            .or_else(|| padding_after(graph, index))
            .or_else(|| pool_read_by(graph, index));
        for instruction in &mut graph.instructions[data.unwrap_or_default()] {
            (instruction.flow, instruction.text) = (Flow::Data, "(data)".to_owned());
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
        .filter(|load| load.flow == Flow::Next && !load.text.starts_with("adr"))?;
    let (at, length) = reference(graph.isa, load, 0)?;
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
fn reference(
    isa: Isa,
    instruction: &Instruction,
    table: u64,
) -> Option<(u64, RangeInclusive<u64>)> {
    if let Some(target) = instruction.flow.local_target() {
        return Some((target.0.into(), 4..=LARGEST_THUNK));
    }
    if !["ld", "vld", "adr "].iter().any(|start| instruction.text.starts_with(start)) {
        return None;
    }
    let assembly = Assembly::new(&instruction.text);
    let at = match isa {
        Isa::Arm64 => number(assembly.operands.split_once("(addr ")?.1.split(')').next()?)?,
        _ if assembly.mnemonic == "adr" => assembly.last_number()?,
        _ if assembly.memory()?.starts_with("pc") => {
            ((i64::from(instruction.offset.0) + 4) & !3)
                .checked_add(assembly.displacement().unwrap_or(0))?
        }
        _ => return None,
    };
    let width = match assembly.operands.bytes().next()? {
        _ if assembly.mnemonic == "adr" => {
            return Some((u32::try_from(at).ok()?.into(), 1..=table));
        }
        _ if assembly.mnemonic == "ldrsw" => 4,
        b'q' => 16,
        b'x' | b'd' => 8,
        _ if assembly.mnemonic == "ldrd" => 8,
        _ => 4,
    };
    Some((u32::try_from(at).ok()?.into(), width..=width))
}
