//! What METHOD matches, and for each match what stands above its listing.

use super::cells::{self, inferred, nest, primary_share, title, vector_cell};
use super::listing;
use super::page::{BOLD, Cell, Column, DIM, PLAIN, Page};
use super::sections::{skid_remark, write_findings, write_overhead_grid, write_ratios};
use crate::graph::Origin;
use crate::graph::names::brief;
use crate::profile::{Costs, Method, Profile, Query};
use crate::text::{counted, file_name};

/// The rows of each table above a listing.
const FEW: usize = 6;

/// A method that METHOD names, or one that such a function was inlined into.
struct Match<'a> {
    method: &'a Method,
    callee: Option<&'a str>,
    costs: Costs,
}

pub(super) fn write_matches(
    page: &mut Page,
    profile: &Profile,
    query: &Query,
    top: usize,
    all: bool,
) {
    let matches = profile.methods.iter().map(|method| {
        match method.inlined.iter().find(|callee| query.matches(&callee.name)) {
            Some(callee) if !method.is_called(query) => {
                let costs = method
                    .sampled()
                    .filter(|&(index, _)| method.is_inlined_from(index, query))
                    .map(|(_, costs)| costs)
                    .sum();
                Match { method, callee: Some(&callee.name), costs }
            }
            _ => Match { method, callee: None, costs: method.costs.clone() },
        }
    });
    let matches = profile.ranked(matches, |found| &found.costs);
    if matches.len() != 1 || matches[0].callee.is_some() || !profile.other_symbols.is_empty() {
        page.heading(&format!("Matches of {}", query.typed), "share of the profile");
        let rows = matches.iter().map(|found| {
            let (name, remark) = match found.callee {
                Some(callee) => (
                    callee,
                    format!("inlined in {}{}", brief(&found.method.name), inferred(found.method)),
                ),
                None => (
                    &*found.method.name,
                    format!("{} at {:#x}", file_name(&found.method.file), found.method.address.0),
                ),
            };
            vec![
                primary_share(profile, &found.costs, &profile.total),
                Cell::name(brief(name), PLAIN),
                title(remark),
            ]
        });
        page.table(&[Column::Right, Column::Flexible, Column::Flexible], &rows.collect::<Vec<_>>());
        for symbol in &profile.other_symbols {
            let text = format!(
                "{} has no graph ({}): it {}",
                brief(&symbol.name),
                symbol.kind.name(),
                symbol.reason
            );
            page.paragraph(
                &format!("{:7.2}%  ", profile.share(&symbol.costs, &profile.total)),
                &text,
                PLAIN,
            );
        }
    }
    write_findings(page, profile, if all { usize::MAX } else { 3 });
    for found in matches.iter().take(top) {
        let section =
            Section { profile, method: found.method, most: if all { usize::MAX } else { FEW } };
        section.write(page);
        listing::write(page, profile, found.method, found.callee.map(|_| query), all);
    }
    if matches.len() > top {
        page.gap();
        page.paragraph(
            "",
            &format!("Only the {top} hottest are listed; --top N or --all lists more."),
            DIM,
        );
    }
}

struct Section<'a> {
    profile: &'a Profile,
    method: &'a Method,
    most: usize,
}

impl Section<'_> {
    fn write(&self, page: &mut Page) {
        let (profile, method) = (self.profile, self.method);
        self.write_identity(page);
        let lines = method.source_lines();
        self.table(
            page,
            "Hottest source lines",
            "",
            lines.iter().map(|(line, costs)| {
                let text = profile.source_text(line).unwrap_or_default().trim().replace('\t', " ");
                (
                    costs,
                    vec![
                        Cell::name(format!("{}:{}", file_name(&line.file), line.line), PLAIN),
                        Cell::plain(text),
                    ],
                )
            }),
        );
        let remark = if method.graph.origin == Origin::Dump {
            "inferred from the inliner's passes"
        } else {
            "each with what was inlined into it"
        };
        self.table(
            page,
            "Inlined callees",
            remark,
            method
                .inlined
                .iter()
                .map(|callee| (&callee.total_costs, vec![Cell::name(brief(&callee.name), PLAIN)])),
        );
        self.write_loops(page);
        self.write_slow_paths(page);
        if let Some(total) = method.total_costs.as_ref().filter(|_| !method.callers.is_empty()) {
            page.heading("Callers", "share of its total cost");
            let rows = method.callers.iter().take(self.most).map(|(name, costs)| {
                vec![primary_share(profile, costs, total), Cell::name(brief(name), PLAIN)]
            });
            page.table(&[Column::Right, Column::Flexible], &rows.collect::<Vec<_>>());
        }
        let overheads = profile
            .ranked(method.overheads().iter().map(|(&kind, costs)| (kind, costs)), |(_, costs)| {
                costs
            });
        if let Some(primary) = profile
            .primary_event()
            .filter(|_| overheads.iter().any(|(_, costs)| profile.samples(costs) > 0))
        {
            page.heading("Overhead by kind", skid_remark(primary));
            write_overhead_grid(page, profile, &overheads, &method.costs);
        }
    }

    fn write_identity(&self, page: &mut Page) {
        let (profile, method) = (self.profile, self.method);
        page.gap();
        page.paragraph("", &"═".repeat(page.width().min(120)), DIM);
        page.paragraph("", &method.name, BOLD);
        let origin = if method.graph.origin == Origin::Dump {
            "from the dump"
        } else {
            "recovered from machine code"
        };
        page.paragraph(
            "  ",
            &format!(
                "{} at {:#x}, {}, {origin}",
                file_name(&method.file),
                method.address.0,
                method.graph.isa.name()
            ),
            DIM,
        );
        if method.shared {
            let aliases: Vec<_> = method.aliases.iter().map(|alias| brief(alias)).collect();
            let others = if aliases.is_empty() {
                "other methods".to_owned()
            } else {
                crate::text::some_of(&aliases, self.most)
            };
            page.paragraph("  ", &format!("Its code and figures are shared with {others}."), PLAIN);
        }
        let rows = cells::events_by_importance(profile).into_iter().map(|event| {
            let total = method.total_costs.as_ref().map(|total| {
                format!("self; {:.2}% total, with callees", event.share(total, &profile.total))
            });
            let samples = counted(event.of(&method.costs).samples, "sample");
            vec![
                cells::share(event, &method.costs, &profile.total),
                Cell::plain(format!("of {}", event.name)),
                title(samples),
                title(total.unwrap_or_default()),
            ]
        });
        page.table(
            &[Column::Right, Column::Flexible, Column::Left, Column::Flexible],
            &rows.collect::<Vec<_>>(),
        );
        write_ratios(page, profile, &method.costs);
        if let Some((branches, ipc)) =
            method.branches.as_ref().and_then(|branches| Some((branches, branches.average_ipc?)))
        {
            page.paragraph(
                "  ",
                &format!("Average IPC: {ipc:.2}, IPC coverage: {:.1}%", branches.ipc_coverage()),
                PLAIN,
            );
        }
    }

    /// The most costly of `rows`, each after its share of the method.
    fn table<'c>(
        &self,
        page: &mut Page,
        heading: &str,
        remark: &str,
        rows: impl Iterator<Item = (&'c Costs, Vec<Cell>)>,
    ) {
        let rows =
            self.profile.ranked(rows.filter(|(costs, _)| !costs.is_empty()), |(costs, _)| costs);
        let with_share = |(costs, cells): (&Costs, Vec<Cell>)| {
            [primary_share(self.profile, costs, &self.method.costs)]
                .into_iter()
                .chain(cells)
                .collect()
        };
        let rows: Vec<Vec<Cell>> = rows.into_iter().take(self.most).map(with_share).collect();
        if let Some(first) = rows.first() {
            page.heading(heading, remark);
            page.table(&cells::columns(first, &vec![Column::Flexible; first.len() - 1]), &rows);
        }
    }

    fn write_loops(&self, page: &mut Page) {
        let (profile, method) = (self.profile, self.method);
        let (own, vectorised) = (method.own_loop_costs(), method.graph.vectorised_loops());
        let mut hottest = profile.ranked(
            own.iter().enumerate().filter(|&(index, _)| !method.loop_costs[index].is_empty()),
            |(_, costs)| costs,
        );
        hottest.truncate(self.most);
        if hottest.is_empty() {
            return;
        }
        page.heading("Loops", "own: without inner loops; all: with them");
        let mut titles = vec![title("own"), title("all")];
        titles.extend(
            profile
                .ratios
                .0
                .iter()
                .map(|ratio| title(ratio.title()))
                .chain(["loop", "", ""].map(title)),
        );
        let rows = hottest.iter().map(|&(index, own)| {
            let mut row: Vec<_> = [own, &method.loop_costs[index]]
                .map(|costs| primary_share(profile, costs, &method.costs))
                .into();
            row.extend(cells::ratio_cells(profile, &method.loop_costs[index]));
            let remarks = [
                method.trips(index).map(|trips| format!("{trips:.1} trips")),
                profile
                    .loop_source(method, index)
                    .map(|line| format!("{}:{}", file_name(&line.file), line.line)),
                method.loop_callee(index).map(|callee| format!("from {}", brief(callee))),
            ];
            let remarks = remarks.into_iter().flatten().collect::<Vec<_>>().join(", ");
            row.extend([
                Cell::plain(nest(method, index)),
                vector_cell(vectorised[index]),
                Cell::plain(remarks),
            ]);
            row
        });
        let columns = cells::columns(&titles, &[Column::Left, Column::Left, Column::Flexible]);
        page.table(&columns, &[titles].into_iter().chain(rows).collect::<Vec<_>>());
    }

    fn write_slow_paths(&self, page: &mut Page) {
        let (method, graph) = (self.method, &self.method.graph);
        let mut costs: indexmap::IndexMap<usize, Costs> = indexmap::IndexMap::new();
        for (instruction, sampled) in
            method.sampled().map(|(index, costs)| (&graph.instructions[index], costs))
        {
            instruction
                .ir
                .filter(|_| graph.is_slow_path(instruction.block))
                .inspect(|&ir| *costs.entry(ir).or_default() += sampled);
        }
        let origins = graph.slow_path_origins();
        self.table(
            page,
            "Slow paths",
            "and the instruction that branches to each",
            costs.iter().map(|(ir, costs)| {
                (
                    costs,
                    vec![
                        Cell::plain(graph.ir[*ir].kind()),
                        Cell::plain(listing::origins_text(graph, origins.get(ir))),
                    ],
                )
            }),
        );
    }
}
