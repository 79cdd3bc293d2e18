//! Builds a graph from the lines of one pass.

use memchr::memmem;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::lines::{self, Code, Token};
use super::{extent, fsm};
use crate::graph::{Block, DEEPEST_LOOP, Graph, Instruction, Ir, Isa, Loop, Origin};
use crate::isa::art;
use crate::text::decode;

/// `None` if the pass is not whole.
pub(super) fn parse(text: &[u8], isa: Isa) -> Option<Graph> {
    let (mut blocks, mut instructions, mut ir) = (Vec::<Block>::new(), Vec::new(), Vec::new());
    let mut links = Vec::new();
    let is_whole = fsm::run(text, |line| {
        // The state machine allows none of these outside a block.
        let block = blocks.len().saturating_sub(1);
        match line.token {
            Token::BeginBlock => blocks.push(Block::default()),
            Token::Name => {
                blocks[block].name =
                    decode(lines::strings(line.content).next().unwrap_or_default()).into()
            }
            Token::Successors | Token::Handlers => links.push((block, line.token, line.content)),
            Token::Ir | Token::IrWithCode => {
                ir.push(Ir { text: decode(line.content).into(), block })
            }
            Token::Code | Token::LastCode => {
                if let Some(code) = lines::code(line.content) {
                    let mut instruction = instruction(isa, &code);
                    (instruction.block, instruction.ir) = (block, Some(ir.len() - 1));
                    instructions.push(instruction);
                }
            }
            _ => {}
        }
    });
    if !is_whole {
        return None;
    }
    // Blocks are listed by id, not by address.
    instructions.sort_by_key(|instruction| instruction.offset);
    art::mend_x86(&mut instructions);
    for (index, instruction) in instructions.iter().enumerate() {
        blocks[instruction.block].instructions.push(index);
    }
    let named: FxHashMap<String, usize> =
        blocks.iter().enumerate().map(|(index, b)| (b.name.clone(), index)).collect();
    for (block, token, list) in links {
        let targets =
            lines::strings(list).filter_map(|name| named.get(&*decode(name)).copied()).collect();
        *if token == Token::Successors {
            &mut blocks[block].successors
        } else {
            &mut blocks[block].handlers
        } = targets;
    }
    let mut graph = Graph {
        cold_parts: Default::default(),
        settled_hash: None,
        isa,
        origin: Origin::Dump,
        managed: true,
        fixed_addresses: 0..0,
        by_jit: ir.iter().find_map(is_jits),
        blocks,
        instructions,
        ir,
        loops: Vec::new(),
        recorded_overheads: Vec::new(),
    };
    extent::mark_data(&mut graph);
    read_loops(&mut graph, &named);
    Some(graph)
}

fn instruction(isa: Isa, code: &Code) -> Instruction {
    let digit = |byte: u8| (byte & 0xf) + 9 * (byte >> 6);
    let mut bytes: SmallVec<[u8; 16]> =
        code.hex.chunks_exact(2).map(|pair| digit(pair[0]) << 4 | digit(pair[1])).collect();
    isa.swap_listed_bytes(&mut bytes);
    let mut text = String::with_capacity(code.text.len());
    for word in decode(code.text).split_ascii_whitespace() {
        text.extend([if text.is_empty() { "" } else { " " }, word]);
    }
    art::instruction(isa, code.offset, &bytes, text)
}

/// The two compilers load classes and methods differently, and only the JIT counts hotness.
fn is_jits(ir: &Ir) -> Option<bool> {
    match ir.kind() {
        "LoadClass" | "LoadString" | "InvokeStaticOrDirect" => match ir.attribute("load_kind:")? {
            "BssEntry" | "BootImageRelRo" | "AppImageRelRo" | "BootImageLinkTimePcRelative" => {
                Some(false)
            }
            kind => kind.starts_with("Jit").then_some(true),
        },
        kind => kind.starts_with("CompileOptimizedSlowPath").then_some(true),
    }
}

/// The instruction set that a pass's code shows. A very short method can be valid in two.
pub(super) fn shown_isa(text: &[u8]) -> Option<Isa> {
    memmem::find_iter(text, b"\n0x").find_map(|at| {
        let line = text[at + 1..].split(|&byte| byte == b'\n').next()?;
        let code = lines::code(line.trim_ascii_end())?;
        let is_right_aligned = line.get("0x00000000:".len()..)?.starts_with(b"  ");
        art::isa_of_line(is_right_aligned, code.hex, decode(code.text).trim())
    })
}

/// ART names each instruction's innermost loop, and the loop around that, by their headers.
fn read_loops(graph: &mut Graph, named: &FxHashMap<String, usize>) {
    let mut headers = vec![None; graph.blocks.len()];
    let mut outer = headers.clone();
    for ir in graph.ir.chunk_by(|a, b| a.block == b.block).map(|block| &block[block.len() - 1]) {
        let block_in = |key| ir.attribute(key).and_then(|name| named.get(name)).copied();
        headers[ir.block] = block_in(" loop:");
        if let Some(header) = headers[ir.block] {
            outer[header] = block_in(" outer_loop:");
        }
    }
    let mut loop_of_header: Vec<Option<usize>> = vec![None; graph.blocks.len()];
    for (block, header) in headers.into_iter().enumerate() {
        let nest: Vec<_> =
            std::iter::successors(header, |&inner| outer[inner]).take(DEEPEST_LOOP).collect();
        let mut parent = None;
        for header in nest.into_iter().rev() {
            let is_too_deep = parent.is_some_and(|parent| {
                std::iter::successors(Some(parent), |&inner: &usize| graph.loops[inner].parent)
                    .count()
                    >= DEEPEST_LOOP
            });
            if loop_of_header[header].is_none() && !is_too_deep {
                loop_of_header[header] = Some(graph.loops.len());
                graph.loops.push(Loop { header, parent });
            }
            parent = loop_of_header[header].or(parent);
        }
        graph.blocks[block].innermost_loop = parent;
    }
}
