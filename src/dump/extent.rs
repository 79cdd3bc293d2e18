//! How large a symbol can be if it holds a listing.
//!
//! Literal pools, jump tables and the JIT's read-barrier thunks follow the code. The symbol's size
//! counts them, and the listing does not.

use std::ops::RangeInclusive;

use crate::graph::assembly::{Assembly, number};
use crate::graph::{Graph, Instruction, Isa};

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
