//! A method's instructions, and the rows of its listing. `page/types.d.ts` has the same types.

use serde::Serialize;

use super::figures::{Figures, Place, Row, Timing};
use crate::text::counted;
use crate::view::{Links, ListingRow, MethodView};

#[derive(Serialize)]
pub(super) struct Instruction<'a> {
    offset: u32,
    /// Its mnemonic, its operands, and the comment on it.
    text: [&'a str; 3],
    block: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    figures: Option<Figures>,
    #[serde(skip_serializing_if = "String::is_empty")]
    note: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<Place>,
    /// The function that it calls, where its operands do not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    callee: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cycles: Option<Timing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ipc: Option<String>,
}

/// Most rows are an instruction, and just its number. The others belong to the instruction `at`.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(super) enum RowData {
    Block {
        at: usize,
    },
    Origin {
        at: usize,
        title: String,
        #[serde(skip_serializing_if = "String::is_empty")]
        text: String,
    },
    Callee {
        at: usize,
        callee: Row,
    },
    Gap {
        at: usize,
        gap: Row,
    },
    #[serde(untagged)]
    Code(usize),
}

pub(super) fn listing<'a>(
    of: MethodView<'a>,
    links: &Links,
) -> (Vec<Instruction<'a>>, Vec<RowData>) {
    let (mut instructions, mut rows) = (Vec::new(), Vec::new());
    let excerpt = links.excerpt(of.method.id);
    let all = 0..of.method.graph.instructions.len();
    for (index, row) in of.listing(&Vec::from_iter(all.map(|it| excerpt.instructions.has(it)))) {
        // Code that is left out goes with the instruction above it.
        let at = excerpt.instructions.number(index).unwrap_or(instructions.len().saturating_sub(1));
        rows.push(match row {
            ListingRow::Block(_) => RowData::Block { at },
            ListingRow::OutOfLine(title) => RowData::Origin { at, title, text: String::new() },
            ListingRow::Origin(origin) => {
                let text = origin.line.as_ref().map(|line| line.trimmed()).unwrap_or_default();
                RowData::Origin { at, title: origin.title(), text }
            }
            ListingRow::Callee(callee) => {
                let label = links.label(callee.subject, Some(of.instruction(index)));
                RowData::Callee { at, callee: Row::of(links, label, &callee) }
            }
            ListingRow::MoreCallees(rest) => RowData::Callee { at, callee: Row::from(&rest) },
            ListingRow::Code(code, notes) => {
                instructions.push(Instruction {
                    offset: code.instruction.offset.0,
                    text: code.parts(),
                    block: excerpt
                        .blocks
                        .number(code.instruction.block)
                        .expect("it has the blocks of its code"),
                    figures: Figures::if_sampled(&code.figures()),
                    note: notes.join(" · "),
                    target: links.target(of, code).and_then(|place| Place::new(links, place)),
                    callee: code.unspelled_callee(),
                    cycles: code.cycles().map(Timing::from),
                    ipc: code.ipc().map(|ipc| format!("{ipc:.2}")),
                });
                RowData::Code(at)
            }
            ListingRow::Fold(length, figures) => {
                let label = format!("{} left out", counted(length as u64, "instruction"));
                RowData::Gap { at, gap: Row::new(label, &figures) }
            }
        });
    }
    (instructions, rows)
}
