//! Puts a method's figures into the text of its disassembly pass.

use super::escape::harmless;
use super::figures::Figures;
use crate::dump::fsm::{self, Line};
use crate::dump::lines::{self, Token};
use crate::graph::{Instruction, Isa};
use crate::profile::Method;

/// Appends the annotated `pass` to `out`. Returns whether the pass was the method's.
pub(super) fn rewrite(pass: &[u8], method: Method, figures: &Figures, out: &mut Vec<u8>) -> bool {
    let graph = method.graph;
    let rows: Vec<_> =
        (0..graph.instructions.len()).map(|index| figures.rows(method, index)).collect();
    let width = rows
        .iter()
        .flatten()
        .map(|(label, value)| label.len() + 2 + value.len())
        .max()
        .unwrap_or(1);
    let aligned = |out: &mut Vec<u8>, label: &str, separator: &str, value: &str| {
        let end = out.len() + width;
        out.extend_from_slice(label.as_bytes());
        out.extend_from_slice(separator.as_bytes());
        out.resize(end - value.len(), b' ');
        out.extend_from_slice(value.as_bytes());
    };
    let put_line =
        |out: &mut Vec<u8>, rows: &[(&str, String)], code: [&[u8]; 2], line_end: &[u8]| {
            // c1visualizer drops the white space at the start of a line.
            match rows.first() {
                Some((label, value)) => aligned(out, label, ":", value),
                None => aligned(out, "_", "", ""),
            }
            out.push(b' ');
            code.iter().for_each(|part| out.extend_from_slice(part));
            for (label, value) in rows.iter().skip(1) {
                aligned(out, label, ":", value);
                out.extend_from_slice(line_end);
            }
        };
    // A twin has the same code, but may divide it into other blocks. So a block's flags wait
    // until its code is known.
    let mut block = PendingBlock::default();
    let (mut blocks, mut instructions) = (0, 0);
    let is_whole = fsm::run(pass, |line| match line.token {
        Token::Flags => block.flags = Some((out.len(), line)),
        Token::Code | Token::LastCode => {
            let (index, hidden) =
                lines::code(line.content).map_or((None, 0..0), |code| code.instructions_in(graph));
            instructions += usize::from(index.is_some()) + hidden.len();
            block.instructions.extend(index.into_iter().chain(hidden.clone()));
            // A figure must not stand beside another instruction's offset, so a sampled instruction
            // that ART's listing hides gets a line of its own.
            let mut hidden = hidden.filter(|&index| !rows[index].is_empty()).peekable();
            let own_rows = index.map_or(&[][..], |index| &rows[index]);
            let (code, terminator) = match line.token {
                Token::LastCode if own_rows.len() > 1 || hidden.peek().is_some() => {
                    line.whole.split_at(line.whole.trim_ascii_end().len() - "<|@".len())
                }
                _ => (line.whole, &[][..]),
            };
            let end = if terminator.is_empty() { b"" } else { line.end() };
            put_line(out, own_rows, [code, end], line.end());
            for index in hidden {
                let code = listed(graph.isa, &graph.instructions[index]);
                put_line(out, &rows[index], [code.as_bytes(), line.end()], line.end());
            }
            out.extend_from_slice(terminator);
        }
        Token::EndBlock => {
            std::mem::take(&mut block).finish(blocks, method, figures, out);
            blocks += 1;
            out.extend_from_slice(line.whole);
        }
        _ => out.extend_from_slice(line.whole),
    });
    is_whole && instructions == graph.instructions.len()
}

#[derive(Default)]
struct PendingBlock<'a> {
    /// Where in the output its `flags` line belongs.
    flags: Option<(usize, Line<'a>)>,
    instructions: Vec<usize>,
}

impl PendingBlock<'_> {
    /// `number` is its position in the pass.
    fn finish(self, number: usize, method: Method, figures: &Figures, out: &mut Vec<u8>) {
        let Some((position, line)) = self.flags else { return };
        let is_graphs = method
            .graph
            .blocks
            .get(number)
            .is_some_and(|block| block.instructions == self.instructions);
        let costs = self.instructions.iter().map(|&index| &method.instruction_costs()[index]).sum();
        let mut text =
            line.whole[..line.whole.len() - line.whole.trim_ascii_start().len()].to_vec();
        text.extend_from_slice(b"flags");
        for flag in figures.flags(method, &costs, is_graphs.then_some(number)) {
            text.extend_from_slice(format!(" \"{flag}\"").as_bytes());
        }
        text.extend((!line.content.is_empty()).then_some(b' '));
        text.extend_from_slice(line.content);
        text.extend_from_slice(line.end());
        out.splice(position..position, text);
    }
}

/// An instruction as a line of ART's listing.
pub(super) fn listed(isa: Isa, instruction: &Instruction) -> String {
    let Instruction { offset, bytes, text, .. } = instruction;
    format!("{:#010x}: {}\t{}", offset.0, hex(isa, bytes), harmless(text))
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
