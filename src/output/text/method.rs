//! What METHOD matches, and for each match what stands above its listing.

use rayon::prelude::*;

use super::cells::{self, title};
use super::page::{BOLD, Cell, Column, DIM, PLAIN, Page};
use super::sections::{write_findings, write_loops, write_overheads, write_ratios};
use super::{listing, passes, source};
use crate::names::{Query, brief};
use crate::text::{counted, some_of};
use crate::view::{Figures, FunctionRow, LoopRow, MethodView, Row, View};

/// The rows of each table above a listing.
const FEW: usize = 6;

pub(super) fn write_matches(page: &mut Page, view: View, query: &Query, top: usize, all: bool) {
    let functions: Vec<_> = view.placed().collect();
    let wanted = |function| {
        let costs = match view.inlined_only(function) {
            Some(_) => view.wanted_costs(function.method()?),
            None => function.costs().clone(),
        };
        Some((FunctionRow::new(view, function), Figures::of_profile(view.profile, &costs)))
    };
    let matches: Vec<_> = functions.into_par_iter().filter_map(wanted).collect();
    let matches = view.profile.ranked(matches, |(_, figures)| &figures.costs);
    let is_plain = |(row, _): &(FunctionRow, _)| view.inlined_only(row.function).is_none();
    if view.functions().count() != 1 || !matches.first().is_some_and(is_plain) {
        page.heading(&format!("Matches of {}", query.typed), "share of the profile");
        write_match_table(page, view, &matches);
    }
    write_findings(page, &view.findings(), if all { usize::MAX } else { 3 });
    let listed = matches.iter().take(top).map(|(row, _)| row.function);
    if view.shows_passes() {
        view.profile.expect_histories(listed.clone());
    }
    for of in listed.filter_map(|function| view.method(function)) {
        write_identity(page, of, all);
        if view.shows_passes() {
            passes::write(page, of, all);
            continue;
        }
        source::write(page, of, all);
        write_tables(page, of, if all { usize::MAX } else { FEW });
        listing::write(page, of, all);
    }
    if matches.len() > top {
        page.gap();
        let text = format!("Only the {top} hottest are listed; --top N or --all lists more.");
        page.paragraph("", &text, DIM);
    }
}

/// `--passes` without METHOD.
pub(super) fn write_hottest_passes(page: &mut Page, view: View, top: usize, all: bool) {
    let dumped = view.placed().filter(|function| !function.compilations().is_empty()).take(top);
    view.profile.expect_histories(dumped.clone());
    if dumped.clone().next().is_none() {
        page.paragraph("", "No sample is in a method of the dump; the overview says why.", PLAIN);
    }
    for of in dumped.filter_map(|function| view.method(function)) {
        write_identity(page, of, all);
        passes::write(page, of, all);
    }
}

fn write_match_table(page: &mut Page, view: View, matches: &[(FunctionRow, Figures)]) {
    let rows = matches.iter().map(|(row, figures)| {
        let function = row.function;
        let callee =
            view.inlined_only(function).zip(function.method()).and_then(|(query, method)| {
                method.source().inlined.iter().find(|callee| query.matches(&callee.total.key))
            });
        let (name, remark) = match callee {
            Some(callee) => {
                let inferred = if callee.approximate { " (inferred)" } else { "" };
                (brief(&callee.total.key), format!("inlined in {}{inferred}", row.label()))
            }
            None => (row.label(), row.which_code()),
        };
        vec![cells::primary(figures), Cell::name(name, PLAIN), title(remark)]
    });
    page.table(&[Column::Right, Column::Flexible, Column::Flexible], &rows.collect::<Vec<_>>());
    let interpreted = view.profile.interpreted();
    for function in view.functions() {
        let Some(reason) = function.reason() else { continue };
        let row = FunctionRow::new(view, function);
        let text =
            format!("{} has no graph ({}): it {reason}", row.label(), function.kind().name());
        let interpreted = interpreted.iter().find(|(method, _)| method.id == function.id);
        let (figures, text, mut lines) = match interpreted {
            Some((_, costs)) => (
                Figures::of_profile(view.profile, costs),
                format!("{} ran in the interpreter, and so has no graph", row.label()),
                row.interpreted_lines(),
            ),
            None => (row.figures(), text, row.lines_without_graph()),
        };
        page.paragraph(&format!("{:>8}  ", figures.primary()), &text, PLAIN);
        lines.truncate(FEW);
        table(page, ("Its hottest lines", ""), &lines, |line| {
            vec![Cell::name(line.to_string(), PLAIN), Cell::plain(line.trimmed())]
        });
    }
}

fn write_identity(page: &mut Page, of: MethodView, all: bool) {
    let row = of.row();
    page.gap();
    page.paragraph("", &"═".repeat(page.width().min(120)), DIM);
    page.paragraph("", row.name(), BOLD);
    page.paragraph("  ", &of.provenance(), DIM);
    if of.method.is_shared() {
        let aliases: Vec<_> = row.aliases().map(brief).collect();
        let others = match &aliases[..] {
            [] => "other methods".to_owned(),
            _ => some_of(&aliases, if all { usize::MAX } else { FEW }),
        };
        page.paragraph("  ", &format!("Its code and figures are shared with {others}."), PLAIN);
    }
    let (figures, total) = (row.figures(), row.total());
    let rows = cells::events_by_importance(of.view.profile).into_iter().map(|event| {
        let total =
            total.as_ref().map(|total| format!("self; {} total, with callees", total.of(event)));
        vec![
            cells::share(figures.of(event)),
            Cell::plain(format!("of {}", event.name)),
            title(counted(figures.of(event).samples, "sample")),
            title(total.unwrap_or_default()),
        ]
    });
    page.table(
        &[Column::Right, Column::Flexible, Column::Left, Column::Flexible],
        &rows.collect::<Vec<_>>(),
    );
    write_ratios(page, &figures);
    if let Some(timing) = of.timing() {
        page.paragraph("  ", &timing, PLAIN);
    }
}

/// Each has at `most` so many rows.
fn write_tables(page: &mut Page, of: MethodView, most: usize) {
    let inlined = of.inlined(most);
    let remark = if inlined.iter().any(|row| row.subject.facts.approximate) {
        "inferred; each with what was inlined into it"
    } else {
        "each with what was inlined into it"
    };
    table(page, ("Inlined callees", remark), &inlined, |it| vec![Cell::name(&it.label, PLAIN)]);

    let mut loops = of.hot_loops();
    loops.truncate(most);
    write_loops(page, "Loops", &loops, ("", |row: &LoopRow| row.remarks().join(", ")));

    let mut handlers = of.handlers();
    handlers.truncate(most);
    let heading = ("Handlers", "of the dispatch loop, each by its first block");
    table(page, heading, &handlers, |handler| vec![Cell::plain(handler.label())]);

    let (mut slow_paths, origins) = (of.slow_paths(), of.slow_path_origins());
    slow_paths.truncate(most);
    let heading = ("Slow paths", "and the instruction that branches to each");
    table(page, heading, &slow_paths, |&ir| {
        vec![Cell::plain(of.method.graph.ir[ir].kind()), Cell::plain(origins(ir))]
    });

    let (callers, rests) = of.callers(most);
    let callers = callers.iter().map(|row| (&row.figures, Cell::name(row.subject.label(), PLAIN)));
    let rows = callers.chain(rests.iter().map(|rest| (&rest.figures, title(&rest.label))));
    let rows: Vec<_> = rows.map(|(figures, label)| vec![cells::primary(figures), label]).collect();
    if !rows.is_empty() {
        page.heading("Callers", "share of its total cost");
        page.table(&[Column::Right, Column::Flexible], &rows);
    }

    write_overheads(page, &of.overheads());
}

/// Each row is its share, and then the cells that `describe` its subject.
fn table<T>(
    page: &mut Page,
    (heading, remark): (&str, &str),
    rows: &[Row<T>],
    describe: impl Fn(&T) -> Vec<Cell>,
) {
    let cells =
        |row: &Row<T>| [vec![cells::primary(&row.figures)], describe(&row.subject)].concat();
    let rows: Vec<Vec<Cell>> = rows.iter().map(cells).collect();
    if let Some(first) = rows.first() {
        page.heading(heading, remark);
        page.table(&cells::columns(first, &vec![Column::Flexible; first.len() - 1]), &rows);
    }
}
