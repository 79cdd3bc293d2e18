//! Costs before and after, as cells of a table.

use std::collections::BTreeSet;

use anstyle::Style;

use crate::diff::{Cost, Costs, Diff, Ratios, difference, is_clock};
use crate::output::text::page::{Cell, Column, DIM, PLAIN, Page};
use crate::profile::{ENOUGH_SAMPLES, ratios};

/// A count of `event`, to three digits.
pub(super) fn amount(event: &str, count: f64) -> String {
    let units: &[&str] =
        if is_clock(event) { &[" ns", " µs", " ms", " s"] } else { &["", " k", " M", " G", " T"] };
    let (mut value, mut unit) = (count.abs(), 0);
    while value >= 999.5 && unit + 1 < units.len() {
        (value, unit) = (value / 1000.0, unit + 1);
    }
    let decimals = match value {
        0.0 => return "0".to_owned(),
        _ if unit == 0 => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}{}", units[unit])
}

fn signed_amount(event: &str, count: f64) -> String {
    let sign = match count {
        0.0 => "",
        ..0.0 => "-",
        _ => "+",
    };
    format!("{sign}{}", amount(event, count))
}

/// Empty if there was nothing before.
fn relative(before: f64, after: f64) -> String {
    match after / before {
        factor if !factor.is_finite() => String::new(),
        factor @ 1e4.. => format!("×{factor:.0e}"),
        factor @ 10.0.. => format!("×{factor:.0}"),
        factor => format!("{:+.1}%", (factor - 1.0) * 100.0),
    }
}

/// Before, after, and the change, absolute and relative. With few samples the last has a `~`.
pub(super) fn cost_cells(event: &str, costs: [Cost; 2], style: Style) -> Vec<Cell> {
    let [before, after] = costs.map(|cost| cost.count as f64);
    let is_rough = costs.iter().all(|cost| cost.samples < ENOUGH_SAMPLES);
    let (mark, style) = if is_rough && before > 0.0 { ("~", DIM) } else { ("", style) };
    vec![
        Cell::plain(amount(event, before)),
        Cell::plain(amount(event, after)),
        Cell::new(signed_amount(event, difference(costs)), style),
        Cell::new(format!("{mark}{}", relative(before, after)), style),
    ]
}

/// The cells and the name of each event that either side has, and of each ratio that both have.
pub(super) fn measures(diff: &Diff, costs: &[Costs; 2], ratios: &[Ratios; 2]) -> Vec<Vec<Cell>> {
    let sampled = costs.iter().flat_map(|costs| costs.0.keys());
    let others = sampled.filter_map(|event| diff.events.get_index_of(&**event));
    let events = others.chain([0]).collect::<BTreeSet<_>>().into_iter().map(|index| {
        let event = &diff.events[index];
        let cells = cost_cells(event, costs.each_ref().map(|costs| costs.of(event)), PLAIN);
        with(cells, [Cell::plain(event)])
    });
    let ratios = ratios[0].iter().filter_map(|(key, &before)| {
        let after = *ratios[1].get(key)?;
        let unit = if key.ends_with("_percent") { "%" } else { "" };
        let cells = [
            format!("{before:.2}{unit}"),
            format!("{after:.2}{unit}"),
            format!("{:+.2}", after - before),
            relative(before, after),
            ratios::label_of(key).to_owned(),
        ];
        Some(cells.map(Cell::plain).into())
    });
    events.chain(ratios).collect()
}

pub(super) fn with(mut cells: Vec<Cell>, more: impl IntoIterator<Item = Cell>) -> Vec<Cell> {
    cells.extend(more);
    cells
}

/// A table whose rows have the four cells of [`cost_cells`], and then the `rest`.
pub(super) fn table(page: &mut Page, rest: &[(&str, Column)], rows: Vec<Vec<Cell>>) {
    let figures = ["before", "after", "change", "relative"].map(|title| (title, Column::Right));
    let (titles, columns): (Vec<_>, Vec<_>) =
        figures.iter().chain(rest).map(|&(title, column)| (Cell::new(title, DIM), column)).unzip();
    page.table(&columns, &[titles].into_iter().chain(rows).collect::<Vec<_>>());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_have_three_digits_and_a_unit() {
        assert_eq!(amount("cpu-clock:u", 626_250_000.0), "626 ms");
        assert_eq!(amount("task-clock", 999_900_000.0), "1.00 s");
        assert_eq!(signed_amount("cpu-cycles", -12_340.0), "-12.3 k");
        assert_eq!(signed_amount("page-faults", 7.0), "+7");
    }
}
