//! Where the time goes, on about one screen.

use super::cells::{self, nest, primary_share, title, vector_cell};
use super::page::{Cell, Column, DIM, PLAIN, Page};
use super::sections::{skid_remark, write_findings, write_overhead_grid, write_ratios};
use super::summary;
use crate::graph::Origin;
use crate::graph::names::{Name, brief};
use crate::profile::analysis::ENOUGH_SAMPLES;
use crate::profile::{Costs, Event, Kind, Method, Profile, percent};
use crate::text::{counted, file_name, grouped};

pub(super) fn write(page: &mut Page, profile: &Profile, top: usize) {
    let Some(primary) = profile.primary_event() else {
        let cause = if profile.filter.keeps_all() {
            "record for longer, while the code runs"
        } else {
            "none passes --dso, --pid, --tid and --comm"
        };
        return page.paragraph("", &format!("No samples: {cause}."), PLAIN);
    };
    write_events(page, profile);
    page.heading("Coverage", &format!("of {}", primary.name));
    summary::write_coverage(page, profile);
    write_methods(page, profile, top);
    // The other lists are shorter, so that the default fits a screen.
    let fewer = if top > 10 { top } else { top.min(5) };
    write_loops(page, profile, fewer);
    write_cycles(page, profile, fewer);
    write_overheads(page, profile, primary);
    write_findings(page, profile, if top > 10 { top } else { top.min(3) });
    let hottest_loop = profile
        .hot_loops(1)
        .pop()
        .map(|hot| hot.callee.unwrap_or(&profile.methods[hot.method].name));
    page.gap();
    let name = hottest_loop.or(profile.methods.first().map(|method| &*method.name));
    let word =
        name.and_then(|name| shlex::try_quote(&Name::new(name).bare()).ok().map(String::from));
    let hint = word.map(|word| format!(" For a listing, add a name: {word}")).unwrap_or_default();
    page.paragraph("", &format!("~ rests on under {ENOUGH_SAMPLES} samples.{hint}"), DIM);
}

fn write_events(page: &mut Page, profile: &Profile) {
    page.heading("Events", "");
    let rows = cells::events_by_importance(profile).into_iter().enumerate().map(|(rank, event)| {
        let total = event.of(&profile.total);
        let amount = if event.is_time() {
            format!("{:.2} s", total.count as f64 / 1e9)
        } else {
            grouped(total.count)
        };
        let remark = if rank == 0 && profile.events.len() > 1 { "primary" } else { "" };
        vec![
            Cell::plain(&event.name),
            Cell::plain(counted(total.samples, "sample")),
            Cell::plain(amount),
            title(remark),
        ]
    });
    page.table(
        &[Column::Flexible, Column::Right, Column::Right, Column::Left],
        &rows.collect::<Vec<_>>(),
    );
    write_ratios(page, profile, &profile.total);
}

/// A row of the table of methods.
struct Entry<'a> {
    name: String,
    remark: String,
    costs: &'a Costs,
    total: Option<&'a Costs>,
}

fn write_methods(page: &mut Page, profile: &Profile, top: usize) {
    let has_dumped = profile.methods.iter().any(|method| method.graph.origin == Origin::Dump);
    let remark = |method: &Method| match method.graph.origin {
        Origin::MachineCode if has_dumped => "machine code".to_owned(),
        Origin::MachineCode => file_name(&method.file).to_owned(),
        Origin::Dump => if method.shared { "shared" } else { "" }.to_owned(),
    };
    let methods = profile.methods.iter().take(top).map(|method| Entry {
        name: [&method.name]
            .into_iter()
            .chain(method.aliases.first())
            .map(|name| brief(name))
            .collect::<Vec<_>>()
            .join(" = "),
        remark: remark(method),
        costs: &method.costs,
        total: method.total_costs.as_ref(),
    });
    let others = profile.other_symbols.iter().take(top).map(|symbol| Entry {
        name: if symbol.name == "unknown" {
            format!("unknown in {}", file_name(&symbol.file))
        } else {
            brief(&symbol.name)
        },
        remark: if symbol.kind == Kind::Placed {
            file_name(&symbol.file).to_owned()
        } else {
            format!("no graph: {}", symbol.kind.name())
        },
        costs: &symbol.costs,
        total: symbol.total_costs.as_ref(),
    });
    let mut entries = profile.ranked(methods.chain(others), |entry| entry.costs);
    entries.truncate(top);
    let rest = profile.total.less(&entries.iter().map(|entry| entry.costs).sum());
    entries.extend((!rest.is_empty()).then(|| Entry {
        name: "other".to_owned(),
        remark: String::new(),
        costs: &rest,
        total: None,
    }));

    page.heading(
        "Hottest methods",
        if profile.has_call_chains {
            "self: in the method itself; total: with its callees"
        } else {
            ""
        },
    );
    let events = cells::events_by_importance(profile);
    let mut titles: Vec<_> = events
        .iter()
        .map(|event| {
            title(format!("{}{}", event.name, if profile.has_call_chains { " self" } else { "" }))
        })
        .collect();
    titles.insert(1, title(if profile.has_call_chains { "total" } else { "" }));
    titles.extend(
        profile
            .ratios
            .0
            .iter()
            .map(|ratio| title(ratio.title()))
            .chain([title("method"), title("")]),
    );
    let rows = entries.iter().map(|entry| {
        let mut row: Vec<_> =
            events.iter().map(|event| cells::share(event, entry.costs, &profile.total)).collect();
        row.insert(
            1,
            entry
                .total
                .map(|total| primary_share(profile, total, &profile.total))
                .unwrap_or_default(),
        );
        row.extend(cells::ratio_cells(profile, entry.costs));
        row.extend([Cell::name(&entry.name, PLAIN), title(&entry.remark)]);
        row
    });
    let columns = cells::columns(&titles, &[Column::Flexible, Column::Flexible]);
    page.table(&columns, &[titles].into_iter().chain(rows).collect::<Vec<_>>());
}

fn write_loops(page: &mut Page, profile: &Profile, most: usize) {
    let loops = profile.hot_loops(most);
    if loops.is_empty() {
        return;
    }
    page.heading("Hottest loops", "own: without inner loops; all: with them");
    let has_trips = loops.iter().any(|hot| profile.methods[hot.method].trips(hot.index).is_some());
    let mut titles = vec![title("own"), title("all"), title(if has_trips { "trips" } else { "" })];
    titles.extend(
        profile
            .ratios
            .0
            .iter()
            .map(|ratio| title(ratio.title()))
            .chain(["loop", "", "method"].map(title)),
    );
    let rows = loops.iter().map(|hot| {
        let method = &profile.methods[hot.method];
        let mut row: Vec<_> = [&hot.own_costs, &method.loop_costs[hot.index]]
            .map(|costs| primary_share(profile, costs, &profile.total))
            .into();
        row.push(Cell::plain(
            method.trips(hot.index).map(|trips| format!("{trips:.1}")).unwrap_or_default(),
        ));
        row.extend(cells::ratio_cells(profile, &method.loop_costs[hot.index]));
        let name = match hot.callee {
            Some(callee) => {
                format!("{} in {}", Name::new(callee).short(), Name::new(&method.name).short())
            }
            None => brief(&method.name),
        };
        let source = hot
            .source
            .map(|line| format!("{}:{}", file_name(&line.file), line.line))
            .unwrap_or_default();
        row.extend([
            Cell::plain(nest(method, hot.index)),
            vector_cell(hot.vectorised),
            Cell::plain(name),
            title(source),
        ]);
        row
    });
    titles.push(title(""));
    let columns =
        cells::columns(&titles, &[Column::Left, Column::Left, Column::Flexible, Column::Flexible]);
    page.table(&columns, &[titles].into_iter().chain(rows).collect::<Vec<_>>());
}

fn write_cycles(page: &mut Page, profile: &Profile, most: usize) {
    let blocks = profile.blocks_by_cycles();
    if blocks.is_empty() {
        return;
    }
    let total = blocks.iter().map(|(.., cycles)| cycles.sum).sum();
    page.heading(
        "Blocks with the most cycles",
        "from branch records, by the block where a run ends",
    );
    let rows = blocks.iter().take(most).map(|&(number, block, cycles)| {
        let method = &profile.methods[number];
        let figures = [
            format!("{:.2}%", percent(cycles.sum, total)),
            grouped(cycles.runs),
            cycles.to_string(),
            method.graph.blocks[block].name.clone(),
        ];
        figures
            .into_iter()
            .map(Cell::plain)
            .chain([Cell::name(brief(&method.name), PLAIN)])
            .collect()
    });
    let titles = Vec::from(["cycles", "runs", "avg(min/max)", "block", "method"].map(title));
    page.table(
        &cells::columns(&titles, &[Column::Left, Column::Flexible]),
        &[titles].into_iter().chain(rows).collect::<Vec<_>>(),
    );
}

fn write_overheads(page: &mut Page, profile: &Profile, primary: &Event) {
    let overheads = profile.overheads();
    if overheads.iter().any(|(_, costs)| profile.samples(costs) > 0) {
        page.heading("Overhead by kind", skid_remark(primary));
        write_overhead_grid(
            page,
            profile,
            &overheads.iter().map(|(kind, costs)| (*kind, costs)).collect::<Vec<_>>(),
            &profile.total,
        );
        let undecoded: Costs = profile
            .other_symbols
            .iter()
            .filter(|symbol| symbol.kind == Kind::Placed)
            .map(|symbol| &symbol.costs)
            .sum();
        if !undecoded.is_empty() {
            let share = profile.share(&undecoded, &profile.total);
            page.paragraph(
                "  ",
                &format!(
                    "Without the coldest functions, {share:.1} % of the profile; --all decodes \
                     them too."
                ),
                DIM,
            );
        }
    }
}
