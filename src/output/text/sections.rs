//! The sections that both the overview and a method have.

use super::cells::{self, title};
use super::page::{Cell, Column, DIM, PLAIN, Page};
use crate::graph::Overhead;
use crate::view::{Figures, FindingRow, LoopRow, Row};

pub(super) fn write_ratios(page: &mut Page, figures: &Figures) {
    let readings: Vec<_> = figures.readings().collect();
    for some in readings.chunks((page.width() / 26).max(1)) {
        let row: Vec<_> = some
            .iter()
            .flat_map(|&reading| [Cell::plain(reading.ratio.title()), cells::reading(reading)])
            .collect();
        page.table(&vec![Column::Left; row.len()], &[row]);
    }
    if readings.iter().any(|reading| reading.ratio.estimate) {
        page.paragraph(
            "  ",
            "* an estimate: its events were sampled apart, not read as a group",
            DIM,
        );
    }
}

/// `last` is the title and the cells of the column that says more of each loop.
pub(super) fn write_loops(
    page: &mut Page,
    heading: &str,
    loops: &[LoopRow],
    (last_title, last): (&str, impl Fn(&LoopRow) -> String),
) {
    let Some(first) = loops.first() else { return };
    page.heading(heading, "own: without inner loops; all: with them");
    let has_lines = loops.iter().any(|row| row.line().is_some());
    let mut titles = vec![title("own"), title("all")];
    titles.extend(cells::ratio_titles(first.own.profile));
    let names = if has_lines { ["loop", "block"] } else { ["", "loop"] };
    titles.extend(names.into_iter().chain(["", last_title]).map(title));
    let rows = loops.iter().map(|row| {
        let mut cells = vec![cells::primary(&row.own), cells::primary(&row.all)];
        cells.extend(cells::ratios(&row.all));
        let line = row.line().map(|line| line.to_string()).unwrap_or_default();
        // A line says where the loop is better than the blocks around it do.
        let block = if has_lines { row.facts.name().to_owned() } else { row.nest() };
        cells.extend([
            Cell::name(line, PLAIN),
            Cell::plain(block),
            cells::shape(row),
            Cell::plain(last(row)),
        ]);
        cells
    });
    let columns =
        cells::columns(&titles, &[Column::Flexible, Column::Left, Column::Left, Column::Flexible]);
    page.table(&columns, &[titles].into_iter().chain(rows).collect::<Vec<_>>());
}

/// Kinds and their shares, side by side. Returns whether there were any.
pub(super) fn write_overheads(page: &mut Page, kinds: &[Row<Overhead>]) -> bool {
    let kinds: Vec<_> = kinds.iter().filter(|row| row.figures.primary().samples > 0).collect();
    let Some(primary) = kinds.first().and_then(|row| row.figures.profile.primary_event()) else {
        return false;
    };
    page.heading("Overhead by kind", primary.skid_remark());
    let across = (page.width() / 26).clamp(1, 4);
    let cells =
        |row: &&Row<Overhead>| [cells::primary(&row.figures), Cell::plain(row.subject.plural())];
    let rows: Vec<Vec<Cell>> =
        kinds.chunks(across).map(|row| row.iter().flat_map(cells).collect()).collect();
    page.table(&[Column::Right, Column::Flexible].repeat(across), &rows);
    true
}

pub(super) fn write_findings(page: &mut Page, findings: &[FindingRow], most: usize) {
    if !findings.is_empty() {
        page.heading("Findings", "");
    }
    for (finding, rank) in findings.iter().take(most).zip(1..) {
        page.paragraph(&format!("{rank:3}. "), &finding.sentence(), PLAIN);
    }
}
