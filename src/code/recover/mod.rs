//! Recovers a function's graph from its machine code.
//!
//! `walk` follows control flow to tell instructions from data, with `tables` for the targets of
//! switches; `blocks` and `loops` then give the instructions their structure.

mod blocks;
mod decoder;
mod loops;
mod tables;
mod unknown;
mod walk;

use super::{Binary, Recovered};
use crate::graph::{Graph, Offset, Origin, Symbol};

/// Ten times the largest function of a browser or a compiler.
pub(super) const LARGEST_FUNCTION: u32 = 4 << 20;

pub(super) fn function(
    binary: &Binary,
    function: &Symbol,
    sampled: &[Offset],
) -> Option<Recovered> {
    let code = binary.code(function).filter(|_| function.size <= LARGEST_FUNCTION)?;
    let found = decoder::with(binary, function, code, |decoder| walk::walk(decoder, sampled))?;
    let mut graph = Graph {
        isa: binary.elf.isa,
        origin: Origin::MachineCode,
        managed: binary.elf.is_oat(),
        by_jit: None,
        fixed_addresses: binary.elf.fixed_addresses.clone(),
        blocks: Vec::new(),
        instructions: found.instructions,
        ir: Vec::new(),
        loops: Vec::new(),
        inlined: Vec::new(),
    };
    blocks::divide(&mut graph, &found.cases, &found.dead_ends);
    loops::find(&mut graph, &[]);
    (!graph.blocks.is_empty()).then_some(Recovered { graph, contradicted: found.contradicted })
}
