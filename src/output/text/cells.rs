//! Figures as cells of a table.

use anstyle::{AnsiColor, Style};

use super::page::{ACCENT, Cell, Column, DIM, PLAIN};
use crate::profile::ratios::Reading;
use crate::profile::{Event, Hotness, Profile};
use crate::view::{Figure, Figures, LoopRow};

fn heat(hotness: Option<Hotness>) -> Style {
    match hotness {
        Some(Hotness::High) => AnsiColor::Red.on_default().bold(),
        Some(Hotness::Considerable) => AnsiColor::Red.on_default(),
        Some(Hotness::Moderate) => AnsiColor::Yellow.on_default(),
        Some(Hotness::Low) | None => PLAIN,
    }
}

pub(super) fn share(figure: Figure) -> Cell {
    Cell::new(figure.to_string(), if figure.is_rough() { DIM } else { heat(figure.hotness) })
}

pub(super) fn primary(figures: &Figures) -> Cell {
    share(figures.primary())
}

pub(super) fn reading(reading: Reading) -> Cell {
    let colours = [None, Some(AnsiColor::Yellow), Some(AnsiColor::Magenta), Some(AnsiColor::Red)];
    Cell::new(reading.to_string(), colours[reading.grade()].map_or(PLAIN, AnsiColor::on_default))
}

pub(super) fn ratios(figures: &Figures) -> impl Iterator<Item = Cell> {
    figures.ratios().map(|ratio| ratio.map(reading).unwrap_or_default())
}

pub(super) fn ratio_titles(profile: &Profile) -> impl Iterator<Item = Cell> {
    profile.ratios.0.iter().map(|ratio| title(ratio.title()))
}

pub(super) fn title(text: impl AsRef<str>) -> Cell {
    Cell::new(text, DIM)
}

pub(super) fn shape(row: &LoopRow) -> Cell {
    Cell::new(row.shape(), if row.facts.is_vectorised() { ACCENT } else { DIM })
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
