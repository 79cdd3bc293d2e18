//! Where the time goes, on about one screen.

use super::breakdowns::{Parts, write_uncompiled};
use super::cells::{self, title};
use super::page::{Cell, Column, DIM, PLAIN, Page, Screen};
use super::sections::{write_findings, write_loops, write_overheads, write_ratios};
use super::summary::{self, WORTH_A_LINE};
use crate::diagnostic::explain_no_samples;
use crate::graph::Overhead;
use crate::names::{Name, brief};
use crate::profile::{Coverage, Profile};
use crate::text::{counted, grouped};
use crate::view::{
    Figure, Figures, FindingRow, FunctionRow, HotLine, LoopRow, Overview, Row, TimedBlock,
    Uncompiled, View,
};

/// The lines that an overview tries to stay within, unless it is told how much to show.
const SCREEN: usize = 45;

/// The most rows of each section.
#[derive(Clone, Copy)]
struct Room {
    methods: usize,
    /// Lines, loops and the like.
    lists: usize,
    overheads: usize,
    findings: usize,
    /// The percentage from which a reason has a line of its own in the coverage.
    least_reason: f64,
}

const USUAL: Room =
    Room { methods: 10, lists: 5, overheads: usize::MAX, findings: 3, least_reason: WORTH_A_LINE };

/// The first of these that fits the screen is used, or else the last.
const TIGHTER: [Room; 6] = [
    Room { overheads: 6, ..USUAL },
    Room { lists: 4, overheads: 6, ..USUAL },
    Room { lists: 3, overheads: 6, ..USUAL },
    Room { methods: 8, lists: 3, overheads: 3, least_reason: 5.0, ..USUAL },
    Room { methods: 6, lists: 3, overheads: 3, least_reason: 5.0, ..USUAL },
    Room { methods: 5, lists: 3, overheads: 3, least_reason: 10.0, findings: 2 },
];

/// A function, its label and its total.
type MethodRow<'p> = (FunctionRow<'p>, String, Option<Figures<'p>>);

/// The rows of the sections that are dear to work out, as many as any [`Room`] has.
struct Rows<'p> {
    overview: Overview<'p>,
    parts: Parts,
    methods: Vec<MethodRow<'p>>,
    uncompiled: Vec<Row<'p, Uncompiled<'p>>>,
    lines: Vec<Row<'p, HotLine<'p>>>,
    loops: Vec<LoopRow<'p>>,
    timed_blocks: Vec<TimedBlock<'p>>,
    overheads: Vec<Row<'p, Overhead>>,
    findings: Vec<FindingRow<'p>>,
    coverage: Vec<Coverage>,
}

pub(super) fn page(view: View, screen: Screen, top: Option<usize>, all: bool) -> Page {
    let (profile, mut page) = (view.profile, Page::new(screen));
    if profile.primary_event().is_none() {
        let cause = explain_no_samples(&profile.filter, &profile.diagnostics);
        page.paragraph("", &format!("No samples: {cause}."), PLAIN);
        return page;
    }
    let room = top.map_or(USUAL, |top| {
        let at_most = |usual: usize| if top > USUAL.methods { top } else { top.min(usual) };
        let (lists, findings) = (at_most(USUAL.lists), at_most(USUAL.findings));
        let least_reason = if all { 0.0 } else { WORTH_A_LINE };
        Room { methods: top, lists, findings, least_reason, ..USUAL }
    });
    // Adding up the call stacks needs no code, so it goes on while that is decoded.
    let (overview, (methods, parts)) = rayon::join(
        || Overview::new(view, all),
        || {
            let hottest = view.labelled(view.functions().take(room.methods)).into_iter();
            (hottest.map(|(row, label)| (row, label, row.total())).collect(), Parts::new(profile))
        },
    );
    let rows = Rows {
        parts,
        methods,
        uncompiled: view.uncompiled(),
        lines: overview.lines(room.lists),
        loops: overview.loops(room.lists),
        timed_blocks: overview.timed_blocks(room.lists),
        overheads: overview.overheads(),
        findings: view.findings(),
        coverage: profile.coverage(),
        overview,
    };
    write(&mut page, &rows, room);
    for room in TIGHTER {
        if top.is_none() && page.height() > SCREEN {
            page = Page::new(screen);
            write(&mut page, &rows, room);
        }
    }
    page
}

fn first<T>(rows: &[T], most: usize) -> &[T] {
    &rows[..most.min(rows.len())]
}

fn write(page: &mut Page, rows: &Rows, room: Room) {
    let Rows { overview, loops, .. } = rows;
    let (view, profile) = (overview.view, overview.view.profile);
    let methods = first(&rows.methods, room.methods);
    write_events(page, profile);
    rows.parts.write(page);
    page.heading("Coverage", &format!("of {}", profile.primary_event().map_or("", |it| &it.name)));
    summary::write_coverage(page, profile, &rows.coverage, room.least_reason);
    write_methods(page, profile, methods);
    write_uncompiled(page, &rows.uncompiled, room.lists);
    write_lines(page, first(&rows.lines, room.lists));
    let hottest_loops = first(loops, room.lists);
    write_loops(page, "Hottest loops", hottest_loops, ("method", |row| whose_loop(view, row)));
    write_cycles(page, first(&rows.timed_blocks, room.lists));
    if write_overheads(page, first(&rows.overheads, room.overheads))
        && !overview.undecoded.is_empty()
    {
        let share = overview.undecoded.primary().share;
        let text = format!(
            "Lines, loops and overheads are without the coldest functions, {share:.1} % of the \
             profile; --all decodes them too."
        );
        page.paragraph("  ", &text, DIM);
    }
    write_findings(page, &rows.findings, room.findings);

    page.gap();
    let in_loop =
        loops.first().map(|row| row.facts.callee.as_deref().unwrap_or(row.facts.method.name()));
    let name = in_loop.or_else(|| Some(view.placed().next()?.name()));
    let word =
        name.and_then(|name| shlex::try_quote(&Name::new(name).bare()).ok().map(String::from));
    let hint = word.map(|word| format!(" For a listing, add a name: {word}")).unwrap_or_default();
    let mut legend = Figure::legend();
    if methods.iter().filter_map(|(.., total)| total.as_ref()).any(|total| total.is_lower_bound) {
        legend = format!("{legend}; {}", Figure::LOWER_BOUND_LEGEND);
    }
    page.paragraph("", &format!("{legend}.{hint}"), DIM);
}

fn write_events(page: &mut Page, profile: &Profile) {
    page.heading("Events", "");
    let figures = Figures::of_profile(profile, &profile.total);
    let rows = cells::events_by_importance(profile).into_iter().enumerate().map(|(rank, event)| {
        let Figure { samples, count, .. } = figures.of(event);
        let amount =
            if event.is_time() { format!("{:.2} s", count as f64 / 1e9) } else { grouped(count) };
        let remark = if rank == 0 && profile.events.len() > 1 { "primary" } else { "" };
        vec![
            Cell::plain(&event.name),
            Cell::plain(counted(samples, "sample")),
            Cell::plain(amount),
            title(remark),
        ]
    });
    page.table(
        &[Column::Flexible, Column::Right, Column::Right, Column::Left],
        &rows.collect::<Vec<_>>(),
    );
    write_ratios(page, &figures);
}

fn write_methods(page: &mut Page, profile: &Profile, hottest: &[MethodRow]) {
    let (remark, own, total) = if profile.has_stacks() {
        ("self: in the method itself; total: with its callees", " self", "total")
    } else {
        ("", "", "")
    };
    page.heading("Hottest methods", remark);
    let events = cells::events_by_importance(profile);
    let mut titles: Vec<_> = events.iter().map(|it| title(format!("{}{own}", it.name))).collect();
    titles.insert(1, title(total));
    titles.extend(cells::ratio_titles(profile).chain([title("method"), title("")]));

    let cells = |figures: &Figures, total: Option<Figures>, name: String, remark: String| {
        let mut row: Vec<_> = events.iter().map(|event| cells::share(figures.of(event))).collect();
        row.insert(1, total.as_ref().map(cells::primary).unwrap_or_default());
        row.extend(cells::ratios(figures).chain([Cell::name(name, PLAIN), title(remark)]));
        row
    };
    let rest = profile.total.less(&hottest.iter().map(|(row, ..)| row.function.costs()).sum());
    let columns = cells::columns(&titles, &[Column::Flexible, Column::Flexible]);
    let mut rows = vec![titles];
    for (row, label, total) in hottest {
        let twin = row.aliases().next().map(|alias| format!(" = {}", brief(alias)));
        rows.push(cells(
            &row.figures(),
            total.clone(),
            label.clone() + &twin.unwrap_or_default(),
            row.remark(),
        ));
    }
    if !rest.is_empty() {
        rows.push(cells(&Figures::of_profile(profile, &rest), None, "other".into(), String::new()));
    }
    page.table(&columns, &rows);
}

fn write_lines(page: &mut Page, lines: &[Row<HotLine>]) {
    if lines.is_empty() {
        return;
    }
    page.heading("Hottest lines", "each with the library code that was inlined there");
    let rows = lines.iter().map(|row| {
        let (line, text) = (&row.subject.line, row.subject.line.trimmed());
        let about = if text.is_empty() { title(&row.subject.function) } else { Cell::plain(text) };
        vec![cells::primary(&row.figures), Cell::name(line.to_string(), PLAIN), about]
    });
    page.table(&[Column::Right, Column::Flexible, Column::Flexible], &rows.collect::<Vec<_>>());
}

fn whose_loop(view: View, row: &LoopRow) -> String {
    let (host, label) = row.host(view);
    let trips = row.facts.trips().map(|trips| format!(", {trips:.1} trips")).unwrap_or_default();
    match &row.facts.callee {
        Some(callee) => {
            format!("{} in {}{trips}", Name::new(callee).short(), Name::new(host).short())
        }
        None => label + &trips,
    }
}

fn write_cycles(page: &mut Page, blocks: &[TimedBlock]) {
    if blocks.is_empty() {
        return;
    }
    page.heading(
        "Blocks with the most cycles",
        "from branch records, by the block where a run ends",
    );
    let rows = blocks.iter().map(|block| {
        vec![
            Cell::plain(format!("{:.2}%", block.share)),
            Cell::plain(grouped(block.cycles.runs)),
            Cell::plain(block.cycles.to_string()),
            Cell::plain(block.name),
            Cell::name(block.function.label(), PLAIN),
        ]
    });
    let titles = Vec::from(["cycles", "runs", "avg(min/max)", "block", "method"].map(title));
    page.table(
        &cells::columns(&titles, &[Column::Left, Column::Flexible]),
        &[titles].into_iter().chain(rows).collect::<Vec<_>>(),
    );
}
