//! One method in detail: its overhead, its loops and blocks, and the instructions that changed.

use std::collections::BTreeSet;

use super::figures::{amount, cost_cells, measures, table, with};
use super::overview::{BETTER, WORSE, write_rest};
use super::sentences;
use crate::diff::structure::{Edit, Line, Paired, Structure};
use crate::diff::{Change, Cost, Diff};
use crate::names::brief;
use crate::output::text::page::{Cell, Column, DIM, PLAIN, Page};
use crate::profile::percent;
use crate::text::{counted, file_name, grouped};

/// The share of its method, on either side, from which a loop or a block is shown.
const HOT_PERCENT: f64 = 1.0;
/// How many unchanged instructions are shown beside a changed one.
const CONTEXT: usize = 3;

pub(super) fn write_matches(page: &mut Page, diff: &Diff, top: usize, all: bool) {
    for change in diff.methods.iter().chain(&diff.other_symbols).take(top) {
        let view = View { diff, change, event: diff.primary_event(), all };
        view.write_summary(page);
        if let Some(structure) = &change.structure {
            view.write_parts(page, "Loops", "loop", &structure.loops);
            view.write_parts(page, "Blocks", "block", &structure.blocks);
            view.write_edits(page, "Changed IR", structure, |block| &block.ir_lines);
            view.write_edits(page, "Changed instructions", structure, |block| &block.lines);
        }
    }
    write_rest(page, diff.methods.len() + diff.other_symbols.len(), top);
}

struct View<'a> {
    diff: &'a Diff,
    change: &'a Change,
    event: &'a str,
    all: bool,
}

impl View<'_> {
    fn write_summary(&self, page: &mut Page) {
        let Self { diff, change, event, .. } = *self;
        page.heading(&change.name, file_name(&change.file));
        page.paragraph("  ", &format!("It {}", sentences::outcome(diff, change)), PLAIN);
        for remark in self.remarks() {
            page.paragraph("  ", &remark, PLAIN);
        }
        page.gap();
        let mut rows = measures(diff, &change.costs, &change.ratios);
        rows.extend(change.callee.iter().map(|(name, costs)| {
            with(
                cost_cells(event, *costs, PLAIN),
                [Cell::plain(format!("  inlined: {}", brief(name)))],
            )
        }));
        let overheads = change.overheads.iter().filter(|(_, costs)| is_sampled(costs));
        let overheads = overheads.map(|(kind, &costs)| {
            with(cost_cells(event, costs, PLAIN), [Cell::plain(format!("  overhead: {kind}"))])
        });
        rows.splice(1..1, overheads);
        table(page, &[("of", Column::Flexible)], rows);
    }

    fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        let Some(structure) = &self.change.structure else {
            if self.diff.isas.is_some() {
                remarks.push("Loops and blocks are not paired across instruction sets.".into());
            }
            return remarks;
        };
        let [before, after] = structure.instructions.map(|count| count as u64);
        remarks.push(format!(
            "It had {}, and has {}.",
            counted(before, "instruction"),
            grouped(after)
        ));
        if let [before, after] = self.change.graphs
            && before.max(after) > 1
        {
            remarks.push(format!(
                "The name stands for {} before and {after} after. Their costs are added up; the \
                 loops and blocks are those of the hottest.",
                counted(before as u64, "compilation")
            ));
        }
        if structure.mixed_origins {
            remarks.push(
                "One graph is from a dump and one from machine code, so blocks are cut \
                 differently and only mnemonics are compared."
                    .into(),
            );
        }
        remarks
    }

    fn is_shown(&self, paired: &Paired) -> bool {
        let mut sides = paired.primary().into_iter().zip(self.change.primary);
        self.all || sides.any(|(part, whole)| percent(part.count, whole.count) >= HOT_PERCENT)
    }

    fn write_parts(&self, page: &mut Page, title: &str, noun: &str, parts: &[Paired]) {
        const DEEPEST_INDENT: usize = 8;
        if parts.is_empty() {
            return;
        }
        page.heading(title, self.event);
        let shown: Vec<_> = parts.iter().filter(|paired| self.is_shown(paired)).collect();
        let mut rows = Vec::new();
        for paired in &shown {
            let depth = if noun == "loop" { paired.depth().saturating_sub(1) } else { 0 };
            let indent = "  ".repeat(depth.min(DEEPEST_INDENT));
            let [before, after] =
                paired.sides.each_ref().map(|side| side.as_ref().map_or(0, |it| it.instructions));
            let labels =
                [format!("{before} → {after}"), indent.clone() + &sentences::names(paired)];
            let cells = cost_cells(self.event, paired.primary(), PLAIN);
            rows.push(with(cells, labels.map(Cell::plain)));
            rows.extend(overheads(paired).map(|(kind, costs)| {
                let labels = [Cell::default(), Cell::new(format!("{indent}· {kind}"), DIM)];
                with(cost_cells(self.event, costs, DIM), labels)
            }));
        }
        table(page, &[("instructions", Column::Right), (noun, Column::Flexible)], rows);
        write_rest(page, parts.len(), shown.len());
    }

    fn write_edits(
        &self,
        page: &mut Page,
        heading: &str,
        structure: &Structure,
        lines: fn(&Paired) -> &[Line],
    ) {
        let edited: Vec<_> = structure.blocks.iter().filter(|it| !lines(it).is_empty()).collect();
        let shown: Vec<_> = edited.iter().filter(|block| self.is_shown(block)).collect();
        if edited.is_empty() {
            return;
        }
        page.heading(heading, &format!("in {}", counted(edited.len() as u64, "block")));
        let mut rows = vec![["before", "after"].map(|title| Cell::new(title, DIM)).to_vec()];
        for block in &shown {
            let title = Cell::new(format!("{}:", sentences::names(block)), DIM);
            rows.push(vec![Cell::default(), Cell::default(), title]);
            rows.extend(self.line_rows(lines(block)));
        }
        if !shown.is_empty() {
            page.table(&[Column::Right, Column::Right, Column::Flexible], &rows);
        }
        if edited.len() > shown.len() {
            let cold = counted((edited.len() - shown.len()) as u64, "cold block");
            page.paragraph("  ", &format!("--all shows the changes in {cold}."), DIM);
        }
    }

    fn line_rows(&self, lines: &[Line]) -> Vec<Vec<Cell>> {
        let is_shown = |index: usize| {
            let mut near = lines[index.saturating_sub(CONTEXT)..]
                .iter()
                .take(index.min(CONTEXT) + CONTEXT + 1);
            self.all || near.any(|line| line.edit != Edit::Kept)
        };
        let mut rows = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            if is_shown(index) {
                let (mark, style) = match line.edit {
                    Edit::Kept => (' ', PLAIN),
                    Edit::Removed => ('-', WORSE),
                    Edit::Added => ('+', BETTER),
                };
                let costs = line.costs.map(|cost| match cost.count {
                    0 => Cell::default(),
                    count => Cell::plain(amount(self.event, count as f64)),
                });
                rows.push(with(costs.into(), [Cell::new(format!("{mark} {}", line.text), style)]));
            } else if index == 0 || is_shown(index - 1) {
                rows.push(vec![Cell::default(), Cell::default(), Cell::new("  …", DIM)]);
            }
        }
        rows
    }
}

fn is_sampled(costs: &[Cost; 2]) -> bool {
    costs.iter().any(|cost| cost.samples > 0)
}

fn overheads(paired: &Paired) -> impl Iterator<Item = (&str, [Cost; 2])> {
    let kinds: BTreeSet<_> =
        paired.sides.iter().flatten().flat_map(|it| it.overheads.keys()).collect();
    kinds.into_iter().map(|kind| {
        let costs = paired.sides.each_ref().map(|side| side.as_ref()?.overheads.get(kind).copied());
        (&**kind, costs.map(Option::unwrap_or_default))
    })
}
