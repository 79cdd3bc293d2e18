//! The rows of a method's source. `page/types.d.ts` has the same type.

use serde::Serialize;

use super::figures::Figures;
use crate::view::{SourceRow, SourceRowKind};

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

impl<'a> From<SourceRow<'a>> for SourceRowData<'a> {
    fn from(row: SourceRow<'a>) -> Self {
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
            parent: row.parent,
            depth: row.depth,
            figures: Figures::if_sampled(&row.figures),
            calls: Figures::if_sampled(&row.calls),
            approximate: row.approximate,
            open,
            at: row.instruction,
            instructions: row.instructions,
        }
    }
}
