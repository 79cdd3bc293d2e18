//! A method's source with the cost of each line. Cold lines are left out, and cold callees closed.

use rustc_hash::FxHashSet;

use super::cells::{self, title};
use super::page::{ACCENT, Cell, Column, DIM, PLAIN, Page};
use crate::view::{MethodView, SourceRow, SourceRowKind};

/// The percentage of the method, with or without callees, from which a line is shown.
const WARM_LINE: f64 = 0.5;
/// The lines above and below a warm one that show where it stands.
const CONTEXT: usize = 2;

pub(super) fn write(page: &mut Page, of: MethodView, all: bool) {
    let rows = of.source();
    let shown = if all { vec![true; rows.len()] } else { choose(of, &rows) };
    let shown_rows = || rows.iter().zip(&shown).filter(|(_, shown)| **shown).map(|(row, _)| row);
    if shown_rows().next().is_none() {
        return;
    }
    let has_calls = shown_rows().any(|row| !row.calls.is_empty());
    let remarks = [
        Some("a line includes what was inlined there"),
        has_calls.then_some("calls: share of the total, in its callees"),
        shown_rows().any(|row| row.approximate).then_some("≈ inferred"),
    ];
    page.heading("Source", &remarks.into_iter().flatten().collect::<Vec<_>>().join("; "));
    let number_width = |row: &SourceRow| match &row.kind {
        SourceRowKind::Line(line) => line.number().to_string().len(),
        _ => 0,
    };
    let width = shown_rows().map(number_width).max().unwrap_or(0);
    let indents = common_indents(&rows, &shown);
    let mut table = Vec::new();
    if has_calls {
        table.push(vec![title("self"), title("calls")]);
    }
    let parents: FxHashSet<usize> = shown_rows().filter_map(|row| row.parent).collect();
    for (index, row) in rows.iter().enumerate().filter(|&(index, _)| shown[index]) {
        let bars = "│ ".repeat(row.depth);
        let mark = if row.approximate { '≈' } else { ' ' };
        let text = match &row.kind {
            SourceRowKind::Function { title, .. } if row.depth == 0 => Cell::new(title, ACCENT),
            SourceRowKind::Function { title, .. } => {
                let is_open = parents.contains(&index);
                let (bars, arrow) = ("│ ".repeat(row.depth - 1), if is_open { '▾' } else { '▸' });
                Cell::new(format!("{bars}{arrow} inlined: {title}"), ACCENT)
            }
            SourceRowKind::Line(line) => {
                let text = line.text().map(untabbed).unwrap_or_default();
                let text = text.get(indents[row.parent.unwrap_or(0)]..).unwrap_or_default();
                let style =
                    if row.figures.is_empty() && row.calls.is_empty() { DIM } else { PLAIN };
                Cell::new(format!("{bars}{mark}{:width$}  {text}", line.number()), style)
            }
            SourceRowKind::NoLine => title(format!("{bars} (no line)")),
            SourceRowKind::Gap => title(format!("{bars} {:>width$}", "⋯")),
        };
        // The method's own title would only say 100 %.
        let is_whole = row.depth == 0
            && row.parent.is_none()
            && row.figures.costs.samples() == of.method.costs().samples();
        let figures = [&row.figures, &row.calls]
            .map(|it| if is_whole { Cell::default() } else { cells::primary(it) });
        table.push(figures.into_iter().chain([text]).collect());
    }
    page.table(&[Column::Right, Column::Right, Column::Flexible], &table);
}

fn untabbed(text: &str) -> String {
    text.replace('\t', "    ")
}

/// For the row of each function, the indentation that all of its shown lines have.
fn common_indents(rows: &[SourceRow], shown: &[bool]) -> Vec<usize> {
    let mut indents = vec![usize::MAX; rows.len()];
    for (row, _) in rows.iter().zip(shown).filter(|(_, shown)| **shown) {
        if let (SourceRowKind::Line(line), Some(function)) = (&row.kind, row.parent)
            && let Some(indent) = line.text().and_then(|text| untabbed(text).find(|c| c != ' '))
        {
            indents[function] = indents[function].min(indent);
        }
    }
    indents
}

fn choose(of: MethodView, rows: &[SourceRow]) -> Vec<bool> {
    // If METHOD names an inlined function, only its rows count, and those that lead to it.
    let query = of.view.inlined_only(of.method.function);
    let mut is_inside = vec![query.is_none(); rows.len()];
    let mut leads_to_it = vec![false; rows.len()];
    let mut shown = vec![false; rows.len()];
    let mut is_open = vec![false; rows.len()];
    for (index, row) in rows.iter().enumerate() {
        let parent = |flags: &[bool]| row.parent.map(|parent| flags[parent]);
        is_inside[index] |= parent(&is_inside).unwrap_or(false);
        let is_reached = is_inside[index] && parent(&is_open).unwrap_or(true);
        shown[index] = is_reached && row.reaches(WARM_LINE);
        is_open[index] = match row.kind {
            SourceRowKind::Function { name, .. }
                if row.depth > 0 && query.is_some_and(|it| it.matches(name)) =>
            {
                let path = std::iter::successors(Some(index), |&below| rows[below].parent);
                path.for_each(|above| leads_to_it[above] = true);
                is_inside[index] = true;
                true
            }
            SourceRowKind::Function { .. } if row.depth > 0 => is_reached && row.is_worth_opening(),
            _ => is_reached,
        };
    }
    // The lines of each open function, in order.
    let mut lines: Vec<Vec<usize>> = vec![Vec::new(); rows.len()];
    for (index, row) in rows.iter().enumerate() {
        if let (SourceRowKind::Line(line), Some(function)) = (&row.kind, row.parent)
            && is_open[function]
            && line.text().is_some()
        {
            lines[function].push(index);
        }
    }
    for lines in &lines {
        let warm: Vec<usize> = (0..lines.len()).filter(|&at| shown[lines[at]]).collect();
        for at in warm {
            let near = &lines[at.saturating_sub(CONTEXT)..lines.len().min(at + CONTEXT + 1)];
            near.iter().for_each(|&index| shown[index] = true);
        }
    }
    shown.iter().zip(leads_to_it).map(|(shown, leads)| *shown || leads).collect()
}
