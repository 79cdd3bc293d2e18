//! Puts a method's figures into the text of its disassembly pass.

use super::figures::Figures;
use crate::dump::fsm::{self, Line};
use crate::dump::lines::{self, Token};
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
    // A twin has the same code, but may divide it into other blocks. So a block's flags wait
    // until its code is known.
    let mut block = PendingBlock::default();
    let (mut blocks, mut instructions) = (0, 0);
    let is_whole = fsm::run(pass, |line| match line.token {
        Token::Flags => block.flags = Some((out.len(), line)),
        Token::Code | Token::LastCode => {
            let index =
                lines::code(line.content).and_then(|code| graph.instruction_at(code.offset));
            instructions += usize::from(index.is_some());
            block.instructions.extend(index);
            let rows = index.map_or(&[][..], |index| &rows[index]);
            // c1visualizer drops the white space at the start of a line.
            match rows.first() {
                Some((label, value)) => aligned(out, label, ":", value),
                None => aligned(out, "_", "", ""),
            }
            out.push(b' ');
            let (code, terminator) = match line.token {
                Token::LastCode if rows.len() > 1 => {
                    line.whole.split_at(line.whole.trim_ascii_end().len() - "<|@".len())
                }
                _ => (line.whole, &[][..]),
            };
            out.extend_from_slice(code);
            out.extend_from_slice(if terminator.is_empty() { b"" } else { line.end() });
            for (label, value) in rows.iter().skip(1) {
                aligned(out, label, ":", value);
                out.extend_from_slice(line.end());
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
