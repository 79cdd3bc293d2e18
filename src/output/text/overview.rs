//! Where the time goes, on about one screen.

use super::cells::{self, title};
use super::page::{Cell, Column, DIM, PLAIN, Page};
use super::sections::{write_findings, write_loops, write_overheads, write_ratios};
use super::summary;
use crate::diagnostic::explain_no_samples;
use crate::names::{Name, brief};
use crate::profile::Profile;
use crate::text::{counted, grouped};
use crate::view::{Figure, Figures, FunctionRow, LoopRow, Overview, View};

pub(super) fn write(page: &mut Page, view: View, top: usize, all: bool) {
    let profile = view.profile;
    let Some(primary) = profile.primary_event() else {
        let cause = explain_no_samples(&profile.filter, &profile.diagnostics);
        return page.paragraph("", &format!("No samples: {cause}."), PLAIN);
    };
    // The other lists are shorter than that of the methods, so that the default fits a screen.
    let at_most = |usual: usize| if top > 10 { top } else { top.min(usual) };
    // Adding up the call stacks needs no code, so it goes on while that is decoded.
    let (overview, _) = rayon::join(
        || Overview::new(view, all),
        || view.functions().next().map(|function| function.total_costs()),
    );
    let loops = overview.loops(at_most(5));

    write_events(page, profile);
    page.heading("Coverage", &format!("of {}", primary.name));
    summary::write_coverage(page, profile, all);
    write_methods(page, view, top);
    write_lines(page, &overview, at_most(5));
    write_loops(page, "Hottest loops", &loops, ("method", |row| whose_loop(view, row)));
    write_cycles(page, &overview, at_most(5));
    if write_overheads(page, &overview.overheads()) && !overview.undecoded.is_empty() {
        let share = overview.undecoded.primary().share;
        let text = format!(
            "Lines, loops and overheads are without the coldest functions, {share:.1} % of the \
             profile; --all decodes them too."
        );
        page.paragraph("  ", &text, DIM);
    }
    write_findings(page, &view.findings(), at_most(3));

    page.gap();
    let in_loop =
        loops.first().map(|row| row.facts.callee.as_deref().unwrap_or(row.facts.method.name()));
    let name = in_loop.or_else(|| Some(view.placed().next()?.name()));
    let word =
        name.and_then(|name| shlex::try_quote(&Name::new(name).bare()).ok().map(String::from));
    let hint = word.map(|word| format!(" For a listing, add a name: {word}")).unwrap_or_default();
    page.paragraph("", &format!("{}.{hint}", Figure::legend()), DIM);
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

fn write_methods(page: &mut Page, view: View, top: usize) {
    let profile = view.profile;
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
    let hottest = view.labelled(view.functions().take(top));
    let rest = profile.total.less(&hottest.iter().map(|(row, _)| row.function.costs()).sum());
    let columns = cells::columns(&titles, &[Column::Flexible, Column::Flexible]);
    let mut rows = vec![titles];
    for (row, label) in hottest {
        let twin = row.aliases().next().map(|alias| format!(" = {}", brief(alias)));
        rows.push(cells(
            &row.figures(),
            row.total(),
            label + &twin.unwrap_or_default(),
            row.remark(),
        ));
    }
    if !rest.is_empty() {
        rows.push(cells(&Figures::of_profile(profile, &rest), None, "other".into(), String::new()));
    }
    page.table(&columns, &rows);
}

fn write_lines(page: &mut Page, overview: &Overview, most: usize) {
    let lines = overview.lines(most);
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
    let method = FunctionRow::new(view, row.facts.method.function);
    let trips = row.facts.trips().map(|trips| format!(", {trips:.1} trips")).unwrap_or_default();
    match &row.facts.callee {
        Some(callee) => {
            format!("{} in {}{trips}", Name::new(callee).short(), Name::new(method.name()).short())
        }
        None => method.label() + &trips,
    }
}

fn write_cycles(page: &mut Page, overview: &Overview, most: usize) {
    let blocks = overview.timed_blocks(most);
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
