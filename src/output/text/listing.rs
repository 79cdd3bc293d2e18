//! A method's code in address order, with its costs, loops and jumps. Cold stretches are folded.

use std::ops::Range;

use anstyle::Style;
use rustc_hash::FxHashMap;

use super::arrows;
use super::cells::{self, heat, share_text, title};
use super::method::inferred;
use super::page::{ACCENT, BOLD, Cell, Column, DIM, Page};
use crate::graph::Graph;
use crate::graph::names::brief;
use crate::profile::{Costs, Event, Method, Profile, Query};
use crate::text::{counted, file_name, grouped};

/// Percentages of the listed code, in any event: a block from this one is shown whole unless it
/// is long, and an instruction from that one with its neighbours.
const HOT_BLOCK: f64 = 1.0;
const HOT_INSTRUCTION: f64 = 0.5;
const LONG_BLOCK: usize = 48;
const NEIGHBOURS: usize = 3;
/// What the code and its IR need at least, beside the figures.
const CODE_WIDTH: usize = 52;

enum Body {
    /// An instruction, and the IR or the branch figures beside it.
    Code(usize, Cell),
    Remark(Cell),
}

struct Row {
    figures: Vec<Cell>,
    depth: usize,
    body: Body,
}

/// With a `callee`, only what was inlined from it is shown.
pub(super) fn write(
    page: &mut Page,
    profile: &Profile,
    method: &Method,
    callee: Option<&Query>,
    all: bool,
) {
    let has_cycles = method.branches.as_ref().is_some_and(|branches| !branches.cycles.is_empty());
    let mut events = cells::events_by_importance(profile);
    let room = page.width().saturating_sub(CODE_WIDTH + if has_cycles { 18 } else { 0 });
    let left_out = events.split_off((room / 8).clamp(1, events.len().max(1)).min(events.len()));
    let shown = if all {
        vec![true; method.graph.instructions.len()]
    } else {
        choose(profile, method, callee)
    };
    let mut builder = Builder {
        profile,
        method,
        events,
        has_cycles,
        origins: method.graph.slow_path_origins(),
        rows: Vec::new(),
    };
    let mut start = 0;
    for stretch in shown.chunk_by(|a, b| a == b) {
        let range = start..start + stretch.len();
        start = range.end;
        if stretch[0] { builder.add_code(range) } else { builder.add_fold(range) }
    }

    let remark = if shown.contains(&false) {
        "shares of the method; --all unfolds the rest"
    } else {
        "shares of the method"
    };
    page.heading("Listing", remark);
    if !left_out.is_empty() {
        let names: Vec<_> = left_out.iter().map(|event| event.name.as_str()).collect();
        page.paragraph(
            "",
            &format!(
                "No room for {}: widen the terminal, or choose events with -e.",
                names.join(", ")
            ),
            DIM,
        );
    }
    let mut titles: Vec<String> = builder.events.iter().map(|event| event.name.clone()).collect();
    if titles.iter().map(|title| title.len().max(7) + 1).sum::<usize>() > room {
        let legend: Vec<_> = titles
            .iter_mut()
            .zip(1..)
            .map(|(name, n)| format!("[{n}] {}", std::mem::replace(name, format!("[{n}]"))))
            .collect();
        page.paragraph("", &legend.join("  "), DIM);
    }
    titles.extend(["cycles", "IPC"].into_iter().filter(|_| has_cycles).map(str::to_owned));
    builder.rows.insert(
        0,
        Row {
            figures: titles.iter().map(title).collect(),
            depth: 0,
            body: Body::Remark(Cell::default()),
        },
    );
    lay_out(page, method, &builder.rows);
}

/// Which instructions to show.
fn choose(profile: &Profile, method: &Method, callee: Option<&Query>) -> Vec<bool> {
    let graph = &method.graph;
    let count = graph.instructions.len();
    let wanted: Vec<bool> = (0..count)
        .map(|index| callee.is_none_or(|callee| method.is_inlined_from(index, callee)))
        .collect();
    let whole: Costs =
        method.sampled().filter(|&(index, _)| wanted[index]).map(|(_, costs)| costs).sum();
    let reaches = |costs: &Costs, least: f64| {
        profile.events.iter().any(|event| event.share(costs, &whole) >= least)
    };
    let all_runs: u64 =
        method.branches.iter().flat_map(|branches| &branches.runs).map(|run| run.count).sum();
    let mut shown = vec![false; count];
    for (index, instruction) in
        graph.instructions.iter().enumerate().filter(|&(index, _)| wanted[index])
    {
        let block = instruction.block;
        shown[index] |= graph.blocks[block].instructions.len() <= LONG_BLOCK
            && !graph.is_slow_path(block)
            && reaches(&method.block_costs[block], HOT_BLOCK);
        if reaches(&method.instruction_costs[index], HOT_INSTRUCTION)
            || method.calls.contains_key(&index)
        {
            shown[index.saturating_sub(NEIGHBOURS)..count.min(index + NEIGHBOURS + 1)].fill(true);
        }
    }
    let runs = method.branches.iter().flat_map(|branches| &branches.runs);
    runs.filter(|run| wanted[run.last] && run.count * 200 >= all_runs)
        .for_each(|run| shown[run.first..=run.last].fill(true));
    // A fold takes a line itself.
    for stretch in shown.chunk_by_mut(|a, b| a == b).filter(|stretch| stretch.len() <= NEIGHBOURS) {
        stretch.fill(true);
    }
    shown
}

/// `from 0xbf in B10 (i46 BoundsCheck)`, for the instructions that branch to a slow path.
pub(super) fn origins_text(graph: &Graph, origins: Option<&Vec<usize>>) -> String {
    let describe = |&index: &usize| {
        let branch = &graph.instructions[index];
        format!(
            "{:#x} in {} ({})",
            branch.offset.0,
            graph.blocks[branch.block].name,
            graph.ir_of(branch).map_or("", |ir| ir.kind())
        )
    };
    origins.map_or_else(String::new, |origins| {
        format!("from {}", origins.iter().map(describe).collect::<Vec<_>>().join(", "))
    })
}

struct Builder<'a> {
    profile: &'a Profile,
    method: &'a Method,
    events: Vec<&'a Event>,
    has_cycles: bool,
    origins: FxHashMap<usize, Vec<usize>>,
    rows: Vec<Row>,
}

impl Builder<'_> {
    fn shares(&self, costs: &Costs, style: impl Fn(Style) -> Style) -> Vec<Cell> {
        let whole = &self.method.costs;
        self.events
            .iter()
            .map(|event| {
                Cell::new(share_text(event, costs, whole), style(heat(event.hotness(costs, whole))))
            })
            .collect()
    }

    fn depth(&self, index: usize) -> usize {
        self.method.graph.loops_around(self.method.graph.instructions[index].block).count()
    }

    fn remark(&mut self, index: usize, text: String, style: Style) {
        self.rows.push(Row {
            figures: Vec::new(),
            depth: self.depth(index),
            body: Body::Remark(Cell::new(text, style)),
        });
    }

    fn add_fold(&mut self, range: Range<usize>) {
        let figures =
            self.shares(&self.method.instruction_costs[range.clone()].iter().sum(), |_| DIM);
        let text = format!("⋯ {} folded", counted(range.len() as u64, "instruction"));
        self.rows.push(Row {
            figures,
            depth: range.map(|index| self.depth(index)).min().unwrap_or(0),
            body: Body::Remark(title(text)),
        });
    }

    fn add_code(&mut self, range: Range<usize>) {
        let (method, graph) = (self.method, &self.method.graph);
        for index in range.clone() {
            let (instruction, previous) = (
                &graph.instructions[index],
                (index > range.start).then(|| &graph.instructions[index - 1]),
            );
            let starts_ir = previous.is_none_or(|previous| previous.ir != instruction.ir);
            if previous.is_none_or(|previous| previous.block != instruction.block) {
                self.remark(index, self.block_title(instruction.block), BOLD);
            }
            if let Some(ir) =
                instruction.ir.filter(|_| starts_ir && graph.is_slow_path(instruction.block))
            {
                self.remark(
                    index,
                    format!(
                        "{} {}",
                        graph.ir[ir].kind(),
                        origins_text(graph, self.origins.get(&ir))
                    ),
                    ACCENT,
                );
            } else if instruction.source.is_none()
                && previous.and_then(|previous| previous.inlined) != instruction.inlined
            {
                let owner = instruction.inlined.map(|call| {
                    format!("inlined: {}{}", brief(&graph.inlined[call].name), inferred(method))
                });
                self.remark(index, owner.unwrap_or_else(|| "not inlined".to_owned()), ACCENT);
            }
            if let Some(line) = instruction
                .source
                .as_ref()
                .filter(|&line| previous.and_then(|p| p.source.as_ref()) != Some(line))
            {
                let owner = instruction.inlined.map(|call| {
                    format!(
                        " in {}",
                        crate::graph::names::Name::new(&graph.inlined[call].name).short()
                    )
                });
                let text =
                    self.profile.source_text(line).unwrap_or_default().trim().replace('\t', " ");
                self.remark(
                    index,
                    format!(
                        "{}:{}{}  {text}",
                        file_name(&line.file),
                        line.line,
                        owner.unwrap_or_default()
                    ),
                    ACCENT,
                );
            }
            self.add_instruction(index, starts_ir);
            for (name, costs) in method.calls.get(&index).into_iter().flatten().take(3) {
                let share =
                    self.profile.share(costs, method.total_costs.as_ref().unwrap_or(&method.costs));
                self.remark(
                    index,
                    format!("      ↳ {share:.2}% of the total in {}", brief(name)),
                    ACCENT,
                );
            }
        }
    }

    fn block_title(&self, index: usize) -> String {
        let (profile, method, graph) = (self.profile, self.method, &self.method.graph);
        let (block, costs) = (&graph.blocks[index], &method.block_costs[index]);
        let mut parts = vec![format!("{}:", block.name)];
        parts.extend(
            profile
                .primary_event()
                .map(|event| share_text(event, costs, &method.costs))
                .filter(|share| !share.is_empty()),
        );
        parts
            .extend(profile.hotness(costs, &method.costs).map(|hotness| hotness.flag().to_owned()));
        if let Some(around) =
            block.innermost_loop.filter(|&around| graph.loops[around].header == index)
        {
            let trips =
                method.trips(around).map(|trips| format!(", {trips:.1} trips")).unwrap_or_default();
            parts.push(format!(
                " loop of {:.2}%{trips}",
                profile.share(&method.loop_costs[around], &method.costs)
            ));
        }
        parts.extend(
            profile
                .ratios
                .of(costs)
                .map(|reading| format!(" {} {reading}", cells::ratio_title(reading.ratio))),
        );
        parts.join(" ")
    }

    fn add_instruction(&mut self, index: usize, starts_ir: bool) {
        let (method, graph) = (self.method, &self.method.graph);
        let (instruction, branches) = (&graph.instructions[index], method.branches.as_ref());
        let mut figures = self.shares(&method.instruction_costs[index], |style| style);
        if let Some(branches) = branches.filter(|_| self.has_cycles) {
            figures.push(Cell::plain(
                branches.cycles.get(&index).map(ToString::to_string).unwrap_or_default(),
            ));
            figures.push(Cell::plain(
                branches.ipc[index].map(|ipc| format!("{ipc:.2}")).unwrap_or_default(),
            ));
        }
        let taken = branches.and_then(|branches| branches.taken.get(&index)).map(|counts| {
            let missed = counts
                .mispredict_percent()
                .filter(|&rate| rate > 0.0)
                .map(|rate| format!(", {rate:.1}% mispredicted"));
            format!("taken {}{}", grouped(counts.taken), missed.unwrap_or_default())
        });
        let ir = graph
            .ir_of(instruction)
            .filter(|ir| starts_ir && ir.id().is_some())
            .map(|ir| ir.brief());
        // These have no IR of their own, and would pass for a part of the instruction above.
        let kinds = method.overhead_kinds();
        let idiom = kinds[index]
            .filter(|kind| kind.is_idiom() && (index == 0 || kinds[index - 1] != Some(*kind)));
        let idiom = idiom.map(|kind| format!("({})", kind.key().replace('-', " ")));
        let beside = [taken, ir, idiom].into_iter().flatten().collect::<Vec<_>>().join(" ");
        self.rows.push(Row {
            figures,
            depth: self.depth(index),
            body: Body::Code(index, title(beside)),
        });
    }
}

fn lay_out(page: &mut Page, method: &Method, rows: &[Row]) {
    let instructions = &method.graph.instructions;
    let code = || {
        rows.iter().enumerate().filter_map(|(row, found)| {
            if let Body::Code(index, beside) = &found.body {
                Some((row, *index, beside))
            } else {
                None
            }
        })
    };
    let row_of: FxHashMap<_, _> =
        code().map(|(row, index, _)| (instructions[index].offset, row)).collect();
    let jumps = code().filter_map(|(row, index, _)| {
        let target = instructions[index].flow.local_target()?;
        Some((
            row,
            row_of.get(&target).copied().ok_or(if target < instructions[index].offset {
                '↑'
            } else {
                '↓'
            }),
        ))
    });
    let gutters = arrows::draw(rows.len(), &jumps.collect::<Vec<_>>(), (page.width() / 20).min(8));

    let widest = |column: usize| {
        rows.iter().filter_map(|row| row.figures.get(column)).map(Cell::width).max().unwrap_or(0)
    };
    let figure_widths: Vec<_> = (0..rows[0].figures.len()).map(widest).collect();
    let deepest = rows.iter().map(|row| row.depth).max().unwrap_or(0).min(page.width() / 16);
    let gutter_width = gutters[0].chars().count();
    let offset_width = format!("{:x}", method.graph.end().0).len();
    let fixed: usize = figure_widths
        .iter()
        .chain(&[deepest, gutter_width, offset_width])
        .filter(|&&width| width > 0)
        .map(|width| width + 1)
        .sum();
    let rest = page.width().saturating_sub(fixed);
    let beside_width = code().map(|(.., beside)| beside.width()).max().unwrap_or(0);
    let text_width = code()
        .filter(|(.., beside)| beside.width() > 0)
        .map(|(_, index, _)| instructions[index].text.len() + 1)
        .max()
        .unwrap_or(0);
    let text_width = text_width.min(rest.saturating_sub(beside_width + 1).max(rest * 11 / 20));

    let blank = Cell::default();
    for (row, gutter) in rows.iter().zip(gutters) {
        let figures = figure_widths.iter().enumerate().map(|(column, &width)| {
            (row.figures.get(column).unwrap_or(&blank), width, Column::Right)
        });
        let (bars, gutter) = (Cell::new("┃".repeat(row.depth.min(deepest)), ACCENT), title(gutter));
        let mut cells: Vec<_> = figures
            .chain([(&bars, deepest, Column::Left), (&gutter, gutter_width, Column::Left)])
            .collect();
        let (offset, text);
        match &row.body {
            Body::Remark(remark) => cells.push((remark, offset_width + 1 + rest, Column::Left)),
            Body::Code(index, beside) => {
                let instruction = &instructions[*index];
                offset = title(format!("{:x}", instruction.offset.0));
                text = Cell::plain(&instruction.text);
                let width = if beside.width() > 0 { text_width } else { rest };
                cells.extend([
                    (&offset, offset_width, Column::Right),
                    (&text, width, Column::Left),
                    (beside, rest, Column::Left),
                ]);
            }
        }
        page.line(&cells, 0, 1);
    }
}
