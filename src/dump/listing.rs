//! Builds a graph from the lines of one pass.

use memchr::memmem;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::lines::{self, Code, Token};
use super::{extent, fsm};
use crate::graph::assembly::Assembly;
use crate::graph::{
    Block, DEEPEST_LOOP, Flow, Graph, Instruction, Ir, Isa, Loop, Offset, Origin, Target,
};
use crate::text::decode;

/// `None` if the pass is not whole.
pub(super) fn parse(text: &[u8], isa: Option<Isa>) -> Option<Graph> {
    let isa = isa.unwrap_or_else(|| guess_isa(text));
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
                instructions.extend(lines::code(line.content).map(|code| Instruction {
                    block,
                    ir: Some(ir.len() - 1),
                    ..instruction(isa, &code)
                }))
            }
            _ => {}
        }
    });
    if !is_whole {
        return None;
    }
    // Blocks are listed by id, not by address.
    instructions.sort_by_key(|instruction| instruction.offset);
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
        isa,
        origin: Origin::Dump,
        managed: true,
        fixed_addresses: 0..0,
        by_jit: ir.iter().find_map(is_jits),
        blocks,
        instructions,
        ir,
        loops: Vec::new(),
        inlined: Vec::new(),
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
    let assembly = Assembly::new(&text);
    // A branch that the linker will aim has a distance of zero.
    let unlinked = match isa {
        Isa::Arm64 => Some(code.offset.0),
        Isa::Arm if matches!(assembly.mnemonic, "bl" | "bne.w") => code.offset.0.checked_add(4),
        _ => None,
    };
    let flow = Flow::of(isa, &assembly, |target| match u32::try_from(target) {
        Ok(target) if Some(target) != unlinked => Target::Local(Offset(target)),
        _ => Target::Outside,
    });
    Instruction::new(code.offset, &bytes, text, flow)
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

/// For dumps without metadata, which are older than ART for RISC-V.
fn guess_isa(text: &[u8]) -> Isa {
    let has = |needle: &str| memmem::find(text, needle.as_bytes()).is_some();
    let mut code = memmem::find_iter(text, b"\n0x").filter_map(|at| lines::code(&text[at + 1..]));
    if has("\n0x00000000:  ") {
        if has("esp") || has("fs:") { Isa::X86 } else { Isa::X86_64 }
    } else if code.any(|code| code.hex.len() == 4) {
        Isa::Arm
    } else {
        Isa::Arm64
    }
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
