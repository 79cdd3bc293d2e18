//! The sections that both the overview and a method have.

use super::cells::{self, primary_share};
use super::page::{Cell, Column, DIM, PLAIN, Page};
use crate::graph::Overhead;
use crate::profile::{Costs, Event, Profile};

pub(super) fn write_ratios(page: &mut Page, profile: &Profile, costs: &Costs) {
    let readings: Vec<_> = profile.ratios.of(costs).collect();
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

/// Kinds and their shares of `whole`, side by side.
pub(super) fn write_overhead_grid(
    page: &mut Page,
    profile: &Profile,
    kinds: &[(Overhead, &Costs)],
    whole: &Costs,
) {
    let kinds: Vec<_> = kinds.iter().filter(|(_, costs)| profile.samples(costs) > 0).collect();
    let across = (page.width() / 26).clamp(1, 4);
    let cells = |&&(kind, costs): &&(Overhead, &Costs)| {
        [primary_share(profile, costs, whole), Cell::plain(kind.plural())]
    };
    let rows: Vec<Vec<Cell>> =
        kinds.chunks(across).map(|row| row.iter().flat_map(cells).collect()).collect();
    page.table(&[Column::Right, Column::Flexible].repeat(across), &rows);
}

pub(super) fn skid_remark(primary: &Event) -> &'static str {
    if primary.is_precise() {
        "from precise samples"
    } else {
        "an estimate: samples skid onto later instructions"
    }
}

pub(super) fn write_findings(page: &mut Page, profile: &Profile, most: usize) {
    for (rank, finding) in profile.findings.iter().take(most).enumerate() {
        if rank == 0 {
            page.heading("Findings", "");
        }
        let block = &profile.methods[finding.method].graph.blocks[finding.block].name;
        let text = format!(
            "{}; see block {block}{}.",
            finding.text,
            if finding.estimate { " (estimate)" } else { "" }
        );
        page.paragraph(&format!("{:3}. ", rank + 1), &text, PLAIN);
    }
}
