//! Puts the lines of a listing in columns: figures, loop bars, arrows, offset, code and IR.

use rustc_hash::FxHashMap;

use super::arrows;
use super::rows::{Body, Row};
use crate::output::text::cells::title;
use crate::output::text::page::{ACCENT, Cell, Column, Page};
use crate::view::MethodView;

pub(super) fn lay_out(page: &mut Page, of: MethodView, rows: &[Row]) {
    let instructions = &of.method.graph.instructions;
    let code = || {
        rows.iter().enumerate().filter_map(|(row, found)| {
            if let Body::Code(index, beside) = &found.body {
                Some((row, *index, beside))
            } else {
                None
            }
        })
    };
    let row_of: FxHashMap<_, _> =
        code().map(|(row, index, _)| (instructions[index].offset, row)).collect();
    let jumps = code().filter_map(|(row, index, _)| {
        let target = instructions[index].flow.local_target()?;
        Some((
            row,
            row_of.get(&target).copied().ok_or(if target < instructions[index].offset {
                '↑'
            } else {
                '↓'
            }),
        ))
    });
    let gutters = arrows::draw(rows.len(), &jumps.collect::<Vec<_>>(), (page.width() / 20).min(8));

    let widest = |column: usize| {
        rows.iter().filter_map(|row| row.figures.get(column)).map(Cell::width).max().unwrap_or(0)
    };
    let figure_widths: Vec<_> = (0..rows[0].figures.len()).map(widest).collect();
    let deepest = rows.iter().map(|row| row.depth).max().unwrap_or(0).min(page.width() / 16);
    let gutter_width = gutters[0].chars().count();
    let offset_width = format!("{:x}", of.method.graph.end().0).len();
    let fixed: usize = figure_widths
        .iter()
        .chain(&[deepest, gutter_width, offset_width])
        .filter(|&&width| width > 0)
        .map(|width| width + 1)
        .sum();
    let rest = page.width().saturating_sub(fixed);
    let beside_width = code().map(|(.., beside)| beside.width()).max().unwrap_or(0);
    let text_width = code()
        .filter(|(.., beside)| beside.width() > 0)
        .map(|(_, index, _)| of.instruction(index).text().len() + 1)
        .max()
        .unwrap_or(0);
    let text_width = text_width.min(rest.saturating_sub(beside_width + 1).max(rest * 11 / 20));

    let blank = Cell::default();
    for (row, gutter) in rows.iter().zip(gutters) {
        let figures = figure_widths.iter().enumerate().map(|(column, &width)| {
            (row.figures.get(column).unwrap_or(&blank), width, Column::Right)
        });
        let (bars, gutter) = (Cell::new("┃".repeat(row.depth.min(deepest)), ACCENT), title(gutter));
        let mut cells: Vec<_> = figures
            .chain([(&bars, deepest, Column::Left), (&gutter, gutter_width, Column::Left)])
            .collect();
        let (offset, text);
        match &row.body {
            Body::Remark(remark) => cells.push((remark, offset_width + 1 + rest, Column::Left)),
            Body::Code(index, beside) => {
                let instruction = &instructions[*index];
                offset = title(format!("{:x}", instruction.offset.0));
                text = Cell::plain(of.instruction(*index).text());
                let width = if beside.width() > 0 { text_width } else { rest };
                cells.extend([
                    (&offset, offset_width, Column::Right),
                    (&text, width, Column::Left),
                    (beside, rest, Column::Left),
                ]);
            }
        }
        page.line(&cells, 0, 1);
    }
}
