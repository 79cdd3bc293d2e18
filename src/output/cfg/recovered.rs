//! Writes graphs from machine code as ART would have dumped them, and annotates them like a dump.

use std::fmt::Write;

use anyhow::Result;
use rayon::prelude::*;

use super::escape::harmless;
use super::figures::Figures;
use super::rewrite::{listed, rewrite};
use crate::files::Buffers;
use crate::names::Name;
use crate::profile::Method;
use crate::view::MethodView;

pub(super) fn write(figures: &Figures, out: &mut Buffers) -> Result<()> {
    // A batch at a time, so that the text of a large program is never all in memory.
    for batch in figures.methods.chunks(64) {
        let compilations = batch.par_iter().map(|&of| {
            let method = of.method;
            let name = harmless(method.name());
            let title = title(figures, method);
            let mut text = format!(
                "begin_compilation\n  name \"{title}\"\n  method \"{name}\"\n  date \
                 0\nend_compilation\n"
            )
            .into_bytes();
            rewrite(pass(of)?.as_bytes(), method, figures, &mut text);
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
/// as a dot. That suits `a.b.C.f(int)`. Any other function goes by its label, without dots, so
/// that the share's decimal point is the last one. Where there are more figures, the share is repeated
/// after them.
fn title(figures: &Figures, method: Method) -> String {
    let (prefix, name) = (figures.prefix(method), Name::new(method.name()));
    if name.is_java() && name.path.matches('.').count() > 1 {
        return prefix + &harmless(method.name());
    }
    let label = method.function.label();
    let parameters = Name::new(&label).parameters;
    let parameters = if parameters.starts_with('(') { parameters } else { "" };
    let path = &label[..label.len() - parameters.len()];
    let path = path.replace("::", ":").replace('.', "_").replace('(', "[").replace(')', "]");
    let name = harmless(&(path + parameters));
    if prefix.matches('.').count() > 1 {
        format!("{prefix}.{}{name}", figures.short_prefix(method))
    } else {
        prefix + &name
    }
}

fn pass(of: MethodView) -> Result<String> {
    let graph = of.method.graph;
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
        // Each run of instructions from one source line poses as an IR instruction.
        let mut origins = of.origins(&block.instructions).into_iter().peekable();
        let starts: Vec<usize> = origins.clone().map(|(at, _)| at).collect();
        for line in block.instructions.chunk_by(|_, next| starts.binary_search(next).is_err()) {
            let around = block.innermost_loop.map_or("none", |around| graph.loop_name(around));
            let origin = origins.next_if(|(at, _)| *at == line[0]).map(|(_, origin)| {
                let text = origin.line.as_ref().and_then(|line| line.text());
                let text = text.map(|text| format!(" | {}", text.trim())).unwrap_or_default();
                harmless(&format!(" {}{text}", origin.title()))
            });
            let (id, origin) = (line[0], origin.unwrap_or_default());
            writeln!(text, "      0 0 v{id} Code loop:{around}{origin}")?;
            for instruction in line.iter().map(|&index| &graph.instructions[index]) {
                writeln!(text, "{}", listed(graph.isa, instruction))?;
            }
            text.push_str(" <|@\n");
        }
        text.push_str("    end_HIR\n  end_block\n");
    }
    Ok(text + "end_cfg\n")
}
