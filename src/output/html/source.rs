//! The rows of a method's source. `page/types.d.ts` has the same type.

use serde::Serialize;

use super::figures::Figures;
use crate::view::{Kept, SourceRow, SourceRowKind};

#[derive(Serialize)]
pub(super) struct SourceRowData<'a> {
    kind: &'static str,
    /// A function's title, or a line's number.
    label: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<usize>,
    depth: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    figures: Option<Figures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<Figures>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    approximate: bool,
    /// Whether an inlined function shows its lines at first.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    open: bool,
    /// The instruction that a click selects.
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    instructions: Vec<usize>,
}

/// Of an excerpt, only the lines that have a cost or `kept` code, and the rows that they are inside.
pub(super) fn source_rows<'a>(rows: Vec<SourceRow<'a>>, kept: &Kept) -> Vec<SourceRowData<'a>> {
    let kept_rows = match kept {
        Kept::All => Kept::All,
        Kept::Only(_) => {
            let mut is_kept = vec![false; rows.len()];
            for (index, row) in rows.iter().enumerate().rev() {
                is_kept[index] |=
                    !row.figures.is_empty() || row.instructions.iter().any(|&at| kept.has(at));
                if let Some(parent) = row.parent {
                    is_kept[parent] |= is_kept[index];
                }
            }
            Kept::Only((0..rows.len()).filter(|&index| is_kept[index]).collect())
        }
    };
    let rows = rows.into_iter().enumerate().filter(|&(index, _)| kept_rows.has(index));
    rows.map(|(_, row)| SourceRowData::new(row, &kept_rows, kept)).collect()
}

impl<'a> SourceRowData<'a> {
    fn new(row: SourceRow<'a>, rows: &Kept, instructions: &Kept) -> Self {
        let open = row.is_worth_opening();
        let (kind, label, text) = match row.kind {
            SourceRowKind::Function { title, .. } => ("function", title, None),
            SourceRowKind::Line(line) => ("line", line.number().to_string(), line.text()),
            SourceRowKind::NoLine => ("line", "?".to_owned(), None),
            SourceRowKind::Gap => ("gap", "⋯".to_owned(), None),
        };
        Self {
            kind,
            label,
            text,
            parent: row.parent.and_then(|parent| rows.number(parent)),
            depth: row.depth,
            figures: Figures::if_sampled(&row.figures),
            calls: Figures::if_sampled(&row.calls),
            approximate: row.approximate,
            open,
            at: row.instruction.and_then(|at| instructions.number(at)),
            instructions: instructions.numbers(&row.instructions),
        }
    }
}
