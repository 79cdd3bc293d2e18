//! The cells of each row of a listing.

use crate::output::text::cells::{share, title};
use crate::output::text::page::{ACCENT, BOLD, Cell};
use crate::profile::Event;
use crate::text::counted;
use crate::view::{BlockRow, Figures, InstructionRow, ListingRow, LoopRow, MethodView};

pub(super) enum Body {
    /// An instruction, and the IR or the branch figures beside it.
    Code(usize, Cell),
    Remark(Cell),
}

pub(super) struct Row {
    pub(super) figures: Vec<Cell>,
    /// The number of loops around it.
    pub(super) depth: usize,
    pub(super) body: Body,
}

pub(super) struct Formatter<'p> {
    pub(super) of: MethodView<'p>,
    pub(super) loops: Vec<LoopRow<'p>>,
    pub(super) events: Vec<&'p Event>,
    pub(super) has_cycles: bool,
}

impl Formatter<'_> {
    /// `row` belongs to the instruction `at`.
    pub(super) fn row(&self, at: usize, row: ListingRow) -> Row {
        let graph = self.of.method.graph;
        let depth = |index: usize| graph.loops_around(graph.instructions[index].block).count();
        let remark = |text: String, style| Row {
            figures: Vec::new(),
            depth: depth(at),
            body: Body::Remark(Cell::new(text, style)),
        };
        match row {
            ListingRow::Block(block) => remark(self.block_title(&block), BOLD),
            ListingRow::OutOfLine(text) => remark(text, ACCENT),
            ListingRow::Origin(origin) => {
                let text = origin.line.as_ref().map(|line| line.trimmed()).unwrap_or_default();
                remark(format!("{}  {text}", origin.title()), ACCENT)
            }
            ListingRow::Callee(row) => {
                remark(callee_text(&row.figures, &row.subject.label()), ACCENT)
            }
            ListingRow::MoreCallees(rest) => {
                remark(callee_text(&rest.figures, &rest.label), ACCENT)
            }
            ListingRow::Code(code, notes) => Row {
                figures: self.code_figures(code),
                depth: depth(at),
                body: Body::Code(at, title(notes.join(" "))),
            },
            ListingRow::Fold(count, figures) => Row {
                figures: self.events.iter().map(|it| title(figures.of(it).to_string())).collect(),
                depth: (at..at + count).map(depth).min().unwrap_or(0),
                body: Body::Remark(title(format!(
                    "⋯ {} folded",
                    counted(count as u64, "instruction")
                ))),
            },
        }
    }

    fn block_title(&self, row: &BlockRow) -> String {
        let figure = row.figures.primary();
        let mut parts = vec![format!("{}:", row.block.name)];
        parts.extend((figure.samples > 0).then(|| figure.to_string()));
        parts.extend(figure.hotness.map(|hotness| hotness.flag().to_owned()));
        if let Some(headed) = row.heads().map(|index| &self.loops[index]) {
            let share = headed.all.primary();
            let share = if share.samples > 0 { format!(" of {share}") } else { String::new() };
            let trips = headed.facts.trips().map(|trips| format!(", {trips:.1} trips"));
            parts.push(format!(" loop{share}{}", trips.unwrap_or_default()));
        }
        parts.extend(row.figures.readings().map(|it| format!(" {} {it}", it.ratio.title())));
        parts.join(" ")
    }

    fn code_figures(&self, code: InstructionRow) -> Vec<Cell> {
        let figures: Figures = code.figures();
        let mut cells: Vec<Cell> = self.events.iter().map(|it| share(figures.of(it))).collect();
        if self.has_cycles {
            cells.push(Cell::plain(code.cycles().map(ToString::to_string).unwrap_or_default()));
            cells.push(Cell::plain(code.ipc().map(|ipc| format!("{ipc:.2}")).unwrap_or_default()));
        }
        cells
    }
}

fn callee_text(figures: &Figures, label: &str) -> String {
    let figure = figures.primary();
    let share = if figure.samples == 0 { "none".to_owned() } else { figure.to_string() };
    format!("      ↳ {share} of the total in {label}")
}
