//! The two runs as wholes, and their methods by size of change.

use anstyle::{AnsiColor, Style};

use super::figures::{cost_cells, measures, table, with};
use super::sentences;
use crate::diff::{Change, Diff};
use crate::names::brief;
use crate::output::text::page::{Cell, Column, DIM, PLAIN, Page};
use crate::text::{counted, file_name, grouped};

pub(super) const BETTER: Style = AnsiColor::Green.on_default();
pub(super) const WORSE: Style = AnsiColor::Red.on_default();

pub(super) fn write_runs(page: &mut Page, diff: &Diff) {
    let [before, after] = diff.totals.each_ref().map(|it| it.of(diff.primary_event()).samples);
    page.heading(
        &diff.labels.join(" → "),
        &format!("{} and {}", grouped(before), counted(after, "sample")),
    );
    table(page, &[("in total", Column::Flexible)], measures(diff, &diff.totals, &diff.ratios));
    page.gap();
    page.paragraph("", &sentences::drift(diff), PLAIN);
}

pub(super) fn write_changes(page: &mut Page, diff: &Diff, top: usize) {
    let methods = |keep: fn(&Change) -> bool| diff.methods.iter().filter(|it| keep(it)).collect();
    write_significant(page, diff, methods(Change::is_significant), top);
    write_moves(page, diff, methods(Change::only_moved), top);
    write_ranking(page, diff, "Methods", methods(|_| true), top);
    // Those in the ranking above need no second row.
    let unlisted = |side: usize| diff.methods.iter().skip(top).filter(move |it| !it.present[side]);
    write_ranking(page, diff, "More methods that appeared", unlisted(0).collect(), top);
    write_ranking(page, diff, "More methods that vanished", unlisted(1).collect(), top);
    write_other_measures(page, diff, top);
    write_symbols(page, diff, top);
    if let Some(first) = diff.methods.iter().find(|change| change.structure.is_some()) {
        page.gap();
        let hint = format!("For loops and blocks, add a METHOD such as `{}`.", brief(&first.name));
        page.paragraph("", &hint, DIM);
    }
}

fn write_significant(page: &mut Page, diff: &Diff, changes: Vec<&Change>, top: usize) {
    let title = match changes.len() {
        0 => "No significant change".to_owned(),
        count => counted(count as u64, "significant change"),
    };
    page.heading(&title, &format!("{} judged", counted(diff.judged as u64, "method")));
    for change in changes.iter().take(top) {
        let sentence = format!("{} {}", brief(&change.name), sentences::outcome(diff, change));
        page.paragraph("  • ", &sentence, PLAIN);
    }
    write_rest(page, changes.len(), top);
}

fn write_moves(page: &mut Page, diff: &Diff, changes: Vec<&Change>, top: usize) {
    if !changes.is_empty() {
        page.heading("Cost that only moved", "neither a gain nor a loss");
    }
    for change in changes.iter().take(top) {
        let movement = sentences::movement(diff, change).unwrap_or_default();
        page.paragraph("  • ", &format!("{}: {movement}", brief(&change.name)), PLAIN);
    }
    write_rest(page, changes.len(), top);
}

fn write_ranking(page: &mut Page, diff: &Diff, title: &str, changes: Vec<&Change>, top: usize) {
    if changes.is_empty() {
        return;
    }
    page.heading(title, &format!("by change in {}", diff.primary_event()));
    let rows = changes.iter().take(top).map(|change| {
        let (verdict, style) = verdict(change);
        let code = match (change.present, change.code_changed) {
            (_, None) => Cell::new("?", DIM),
            ([false, _], _) => Cell::plain("new"),
            ([_, false], _) => Cell::plain("gone"),
            (_, Some(true)) => Cell::plain("changed"),
            (_, Some(false)) => Cell::new("same", DIM),
        };
        let former = change.former_name.as_ref().map(|name| format!(" (was {})", brief(name)));
        let name = Cell::name(brief(&change.name) + &former.unwrap_or_default(), PLAIN);
        let cells = cost_cells(diff.primary_event(), change.primary, style);
        with(cells, [Cell::new(verdict, style), code, name])
    });
    let rest = [("verdict", Column::Left), ("code", Column::Left), ("method", Column::Flexible)];
    table(page, &rest, rows.collect());
    write_rest(page, changes.len(), top);
}

fn verdict(change: &Change) -> (&'static str, Style) {
    match &change.verdict {
        None => ("?", DIM),
        Some(verdict) if verdict.significant && verdict.sigmas > 0.0 => ("slower", WORSE),
        Some(verdict) if verdict.significant => ("faster", BETTER),
        Some(_) if change.only_moved() => ("moved", PLAIN),
        Some(_) => ("noise", DIM),
    }
}

fn write_other_measures(page: &mut Page, diff: &Diff, top: usize) {
    let mut rows = Vec::new();
    for change in diff.methods.iter().take(top) {
        let mut name = Some(Cell::name(brief(&change.name), PLAIN));
        let others = measures(diff, &change.costs, &change.ratios).into_iter().skip(1);
        rows.extend(others.map(|cells| with(cells, name.take())));
    }
    if !rows.is_empty() {
        page.heading("Other events and ratios", "not judged");
        table(page, &[("of", Column::Flexible), ("method", Column::Flexible)], rows);
    }
}

fn write_symbols(page: &mut Page, diff: &Diff, top: usize) {
    if diff.other_symbols.is_empty() {
        return;
    }
    // They are context, and get less room than the methods.
    let top = if diff.methods.is_empty() { top } else { top.div_ceil(2) };
    page.heading("Symbols without a graph", "not judged");
    let rows = diff.other_symbols.iter().take(top).map(|symbol| {
        let names =
            [Cell::name(brief(&symbol.name), PLAIN), Cell::new(file_name(&symbol.file), DIM)];
        with(cost_cells(diff.primary_event(), symbol.primary, PLAIN), names)
    });
    table(page, &[("symbol", Column::Flexible), ("file", Column::Flexible)], rows.collect());
    write_rest(page, diff.other_symbols.len(), top);
}

pub(super) fn write_rest(page: &mut Page, count: usize, shown: usize) {
    if count > shown {
        let rest = grouped((count - shown) as u64);
        page.paragraph("  ", &format!("… and {rest} more; --all shows them."), DIM);
    }
}
