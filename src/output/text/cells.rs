//! The profile's figures as cells of a table.

use anstyle::{AnsiColor, Style};

use super::page::{ACCENT, Cell, Column, DIM, PLAIN};
use crate::graph::Origin;
use crate::profile::analysis::ENOUGH_SAMPLES;
use crate::profile::analysis::ratios::Reading;
use crate::profile::{Costs, Event, Hotness, Method, Profile};

pub(super) fn heat(hotness: Option<Hotness>) -> Style {
    match hotness {
        Some(Hotness::High) => AnsiColor::Red.on_default().bold(),
        Some(Hotness::Considerable) => AnsiColor::Red.on_default(),
        Some(Hotness::Moderate) => AnsiColor::Yellow.on_default(),
        Some(Hotness::Low) | None => PLAIN,
    }
}

/// Empty without a sample, so that even the smallest share shows.
pub(super) fn share_text(event: &Event, part: &Costs, whole: &Costs) -> String {
    match event.share(part, whole) {
        _ if event.of(part).samples == 0 => String::new(),
        ..0.005 => "<0.01%".to_owned(),
        share => format!("{share:.2}%"),
    }
}

/// A share that rests on few samples has a `~`.
pub(super) fn share(event: &Event, part: &Costs, whole: &Costs) -> Cell {
    let text = share_text(event, part, whole);
    match event.of(part).samples {
        1..ENOUGH_SAMPLES if !text.starts_with('<') => Cell::new(format!("~{text}"), DIM),
        _ => Cell::new(text, heat(event.hotness(part, whole))),
    }
}

pub(super) fn primary_share(profile: &Profile, part: &Costs, whole: &Costs) -> Cell {
    profile.primary_event().map(|event| share(event, part, whole)).unwrap_or_default()
}

pub(super) fn reading(reading: Reading) -> Cell {
    let colours = [None, Some(AnsiColor::Yellow), Some(AnsiColor::Magenta), Some(AnsiColor::Red)];
    Cell::new(reading.to_string(), colours[reading.grade()].map_or(PLAIN, AnsiColor::on_default))
}

pub(super) fn ratio_cells(profile: &Profile, costs: &Costs) -> Vec<Cell> {
    profile.ratios.0.iter().map(|ratio| ratio.of(costs).map(reading).unwrap_or_default()).collect()
}

pub(super) fn title(text: impl AsRef<str>) -> Cell {
    Cell::new(text, DIM)
}

/// The primary event first, because it must never be the column that does not fit.
pub(super) fn events_by_importance(profile: &Profile) -> Vec<&Event> {
    let others =
        profile.events.iter().enumerate().filter(|&(index, _)| Some(index) != profile.primary);
    profile.primary_event().into_iter().chain(others.map(|(_, event)| event)).collect()
}

/// Columns of figures, and then the `rest`.
pub(super) fn columns(row: &[Cell], rest: &[Column]) -> Vec<Column> {
    std::iter::repeat_n(Column::Right, row.len() - rest.len()).chain(rest.iter().copied()).collect()
}

/// `B21 in B18 in B2`: a loop's header, and those of the loops around it.
pub(super) fn nest(method: &Method, index: usize) -> String {
    let graph = &method.graph;
    let mut headers: Vec<_> = graph
        .loops_around(graph.loops[index].header)
        .map(|around| graph.loop_name(around))
        .collect();
    if headers.len() > 3 {
        headers.splice(2..headers.len() - 1, ["…"]);
    }
    headers.join(" in ")
}

pub(super) fn vector_cell(vectorised: bool) -> Cell {
    if vectorised { Cell::new("vector", ACCENT) } else { title("scalar") }
}

/// What to say after the name of a callee that was inlined into `method`.
pub(super) fn inferred(method: &Method) -> &'static str {
    if method.graph.origin == Origin::Dump { " (inferred)" } else { "" }
}
