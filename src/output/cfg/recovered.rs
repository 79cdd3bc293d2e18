//! Writes graphs from machine code as ART would have dumped them, and annotates them like a dump.

use std::fmt::Write;

use anyhow::Result;
use rayon::prelude::*;

use super::figures::Figures;
use super::harmless;
use super::rewrite::rewrite;
use crate::files::Buffers;
use crate::graph::names::Name;
use crate::graph::{Graph, Instruction, Isa};
use crate::profile::{Method, Profile};

pub(super) fn write(figures: &Figures, out: &mut Buffers) -> Result<()> {
    // A batch at a time, so that the text of a large program is never all in memory.
    for batch in figures.profile.methods.chunks(64) {
        let compilations = batch.par_iter().map(|method| {
            let name = harmless(&method.name);
            let title = title(figures, method);
            let mut text = format!(
                "begin_compilation\n  name \"{title}\"\n  method \"{name}\"\n  date \
                 0\nend_compilation\n"
            )
            .into_bytes();
            rewrite(pass(figures.profile, method)?.as_bytes(), method, figures, &mut text);
            Ok(text)
        });
        for text in compilations.collect::<Result<Vec<_>>>()? {
            out.put(&text)?;
        }
    }
    Ok(())
}

/// A method's figures and name, as c1visualizer lists them.
///
/// Its short form is what lies between the second-last dot and the first parenthesis, and `::` counts
/// as a dot. That suits `a.b.C.f(int)`. Any other name gives up its dots, so that the share's
/// decimal point is the last one. Where there are more figures, the share is repeated after them.
fn title(figures: &Figures, method: &Method) -> String {
    let (prefix, name) = (figures.prefix(method), Name::new(&method.name));
    if name.is_java() && name.path.matches('.').count() > 1 {
        return prefix + &harmless(&method.name);
    }
    let parameters = if name.parameters.starts_with('(') { name.parameters } else { "" };
    let path = method.name.strip_suffix(parameters).unwrap_or(&method.name);
    let path = path.replace("::", ":").replace('.', "_").replace('(', "[").replace(')', "]");
    let name = harmless(&(path + parameters));
    if prefix.matches('.').count() > 1 {
        format!("{prefix}.{}{name}", figures.short_prefix(method))
    } else {
        prefix + &name
    }
}

fn pass(profile: &Profile, method: &Method) -> Result<String> {
    let graph = &method.graph;
    let mut predecessors = vec![Vec::new(); graph.blocks.len()];
    for (from, block) in graph.blocks.iter().enumerate() {
        block.successors.iter().for_each(|&to| predecessors[to].push(from));
    }
    let names = |blocks: &[usize]| {
        blocks.iter().map(|&block| format!(" \"{}\"", graph.blocks[block].name)).collect::<String>()
    };
    let mut text = String::from("begin_cfg\n  name \"disassembly (after)\"\n");
    for (index, block) in graph.blocks.iter().enumerate() {
        let (from, to) = (names(&predecessors[index]), names(&block.successors));
        writeln!(
            text,
            "  begin_block\n    name \"{}\"\n    from_bci -1\n    to_bci -1",
            block.name
        )?;
        writeln!(text, "    predecessors{from}\n    successors{to}\n    xhandlers\n    flags")?;
        if let Some(around) = block.innermost_loop {
            writeln!(text, "    loop_index {around}\n    loop_depth {}", graph.loop_depth(around))?;
        }
        text.push_str("    begin_HIR\n");
        let instruction = |index: &usize| &graph.instructions[*index];
        for line in
            block.instructions.chunk_by(|a, b| instruction(a).source == instruction(b).source)
        {
            let around = block.innermost_loop.map_or("none", |around| graph.loop_name(around));
            writeln!(
                text,
                "      0 0 v{} Code loop:{around}{}",
                line[0],
                harmless(&origin(profile, graph, instruction(&line[0])))
            )?;
            for instruction in line.iter().map(instruction) {
                writeln!(
                    text,
                    "{:#010x}: {}\t{}",
                    instruction.offset.0,
                    hex(graph.isa, &instruction.bytes),
                    harmless(&instruction.text)
                )?;
            }
            text.push_str(" <|@\n");
        }
        text.push_str("    end_HIR\n  end_block\n");
    }
    Ok(text + "end_cfg\n")
}

fn origin(profile: &Profile, graph: &Graph, instruction: &Instruction) -> String {
    let Some(line) = &instruction.source else { return String::new() };
    let inlined = instruction
        .inlined
        .map(|call| format!(" in {}", Name::new(&graph.inlined[call].name).short()));
    let text = profile.source_text(line).map(|text| format!(" | {}", text.trim()));
    format!(
        " {}:{}{}{}",
        line.file,
        line.line,
        inlined.unwrap_or_default(),
        text.unwrap_or_default()
    )
}

/// In ART's order of bytes.
fn hex(isa: Isa, bytes: &[u8]) -> String {
    let mut bytes = bytes.to_vec();
    isa.swap_listed_bytes(&mut bytes);
    let digits = bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16));
    let width = if matches!(isa, Isa::X86 | Isa::X86_64) { 22 } else { 8 };
    format!("{:width$}", digits.collect::<String>())
}
