//! Recovers a function's graph from its machine code.
//!
//! `walk` follows control flow to tell instructions from data. `switches` then finds the targets of
//! indirect jumps, and `blocks` and `loops` give the instructions their structure. Where `dead_ends`
//! finds that a loop is closed by a call that never returns, those two are run again.
//!
//! Both `walk` and `switches` ask `trace` where one jump leads. It searches the jump's `history`
//! for one of the `tables`, whose length `bounds` finds.

mod blocks;
mod bounds;
mod dead_ends;
mod decoder;
mod history;
mod image;
mod loops;
mod no_return;
mod switches;
mod tables;
mod trace;
mod walk;

use rustc_hash::FxHashMap;

use super::Recovered;
use crate::graph::{Address, ColdParts, Flow, Graph, Offset, Origin, Symbol, Target};
use crate::isa::Kind;
use blocks::Transfers;
use decoder::Decoder;
pub(super) use image::Image;
pub(super) use no_return::never_returns;
pub(super) use walk::Exit;
use walk::{Follow, Found};

/// Ten times the largest function of a browser or a compiler.
pub(super) const LARGEST_FUNCTION: u32 = 4 << 20;

pub(super) fn function(
    image: &dyn Image,
    function: &Symbol,
    sampled: &[Offset],
) -> Option<Recovered> {
    let cold_parts = image.cold_parts(function);
    let read = |policy: Follow| {
        decoder::with(image, function, &cold_parts, |mut decoder| {
            let (instructions, found) = walk::walk(&mut decoder, policy, sampled);
            let graph = Graph {
                isa: image.isa(),
                origin: Origin::MachineCode,
                managed: image.is_managed(),
                by_jit: None,
                fixed_addresses: image.fixed_addresses(),
                cold_parts: cold_parts.clone(),
                settled_hash: None,
                blocks: Vec::new(),
                instructions,
                ir: Vec::new(),
                loops: Vec::new(),
                recorded_overheads: Vec::new(),
            };
            let transfers = find_transfers(&decoder, function, &graph, &found);
            (graph, found, transfers)
        })
    };
    let (mut graph, mut found, mut transfers) = read(Follow::AllTables)?;
    if found.was_misled {
        let settled_hash = Some(graph.code_hash());
        (graph, found, transfers) = read(Follow::ComparedTables)?;
        graph.settled_hash = settled_hash;
    }

    structure(&mut graph, &transfers);
    if !graph.loops.is_empty() && !graph.managed {
        let dead_ends = dead_ends::in_loops(image, &graph, &found);
        if !dead_ends.is_empty() {
            transfers.dead_ends.extend(dead_ends);
            structure(&mut graph, &transfers);
        }
    }
    (!graph.blocks.is_empty()).then_some(Recovered { graph, contradicted: found.contradicted })
}

/// The direct calls and jumps that leave `code`, which is taken by itself.
pub(super) fn exits(image: &dyn Image, code: &Symbol) -> Vec<Exit> {
    let walk = |mut decoder: Decoder| walk::walk(&mut decoder, Follow::ComparedTables, &[]).1.exits;
    decoder::with(image, code, &ColdParts::default(), walk).unwrap_or_default()
}

/// The targets of the jumps that leave `function`, or `None` if it may also return by itself.
pub(super) fn tail_calls_if_no_return(
    image: &dyn Image,
    function: &Symbol,
) -> Option<Vec<Address>> {
    decoder::with(image, function, &ColdParts::default(), |mut decoder| {
        let (mut offset, mut targets, mut runs_off) = (Offset(0), Vec::new(), true);
        while offset.0 < function.size {
            let decoded = decoder.decode(offset);
            match decoded.instruction.flow {
                Flow::Return => return None,
                Flow::Jump(Target::Indirect) | Flow::Branch(Target::Indirect) => return None,
                Flow::Jump(Target::Outside) | Flow::Branch(Target::Outside) => {
                    targets.extend(decoded.destination);
                }
                _ => {}
            }
            if decoded.instruction.kind() != Kind::Nop {
                runs_off = decoded.instruction.flow.runs_on();
            }
            offset = decoded.instruction.end();
        }
        (!runs_off).then_some(targets)
    })?
}

fn find_transfers(decoder: &Decoder, function: &Symbol, graph: &Graph, found: &Found) -> Transfers {
    let mut transfers = Transfers::default();
    transfers
        .dead_ends
        .extend(found.dead_ends.iter().filter_map(|&call| graph.instruction_at(call)));
    add_detours(graph, &mut transfers);
    let mut landing_pads = Vec::new();
    if found.has_gaps && !graph.managed {
        landing_pads = add_exceptions(decoder.image, function, graph, &mut transfers);
    }
    if found.has_indirect_jumps {
        transfers.switches = switches::find(graph, decoder, found, &transfers, &landing_pads);
    }
    transfers
}

fn structure(graph: &mut Graph, transfers: &Transfers) {
    let dispatchers = blocks::divide(graph, transfers);
    graph.loops.clear();
    loops::find(graph, &dispatchers);
}

/// LLVM can make a cold part a function of its own, which only its owner calls.
fn add_detours(graph: &Graph, transfers: &mut Transfers) {
    let part_at = |offset: Offset| graph.cold_parts.at(offset).map(|part| part.offset);
    let mut continuations = FxHashMap::default();
    for (index, instruction) in graph.instructions.iter().enumerate() {
        let to = match instruction.flow {
            Flow::Call(Target::Local(to)) if part_at(to) == Some(to) => {
                continuations.insert(to, graph.instruction_after(index));
                graph.instruction_at(to)
            }
            Flow::Return => part_at(instruction.offset).and_then(|it| *continuations.get(&it)?),
            _ => None,
        };
        transfers.detours.extend(to.map(|to| (index, to)));
    }
}

/// Joins calls to the code that catches their exceptions, and returns all landing pads. One that
/// only cleans up never leads back into the function, so it gets no edges.
fn add_exceptions(
    image: &dyn Image,
    function: &Symbol,
    graph: &Graph,
    transfers: &mut Transfers,
) -> Vec<usize> {
    let Some(table) = image.eh_frame() else { return Vec::new() };
    let offset_of = |at: Address| function.offset_of(at).or_else(|| graph.cold_parts.offset_of(at));
    let parts = graph.cold_parts.all().iter().map(|part| &part.symbol);
    let sites = ([function].into_iter().chain(parts))
        .filter_map(|part| table.call_sites(&table.entry_at(part.start)?))
        .flatten();
    let mut landing_pads = Vec::new();
    for site in sites {
        let pad = offset_of(site.landing_pad).and_then(|at| graph.instruction_from(at));
        let (Some(pad), Some(start)) = (pad, offset_of(site.start)) else { continue };
        landing_pads.push(pad);
        if site.catches {
            let first = graph.instructions.partition_point(|it| it.offset < start);
            let calls = (graph.instructions[first..].iter().zip(first..))
                .take_while(|(it, _)| u64::from(it.offset.0 - start.0) < site.length)
                .filter(|(it, _)| it.flow.is_call());
            transfers.catches.extend(calls.map(|(_, call)| (call, pad)));
        }
    }
    landing_pads
}
