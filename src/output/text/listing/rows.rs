//! What each line of a listing says.

use std::ops::Range;

use anstyle::Style;
use rustc_hash::FxHashMap;

use crate::graph::names::{Name, brief};
use crate::graph::{Flow, Graph, Target};
use crate::output::text::cells::{heat, inferred, share_text, title};
use crate::output::text::page::{ACCENT, BOLD, Cell, DIM};
use crate::profile::{Costs, Event, Method, Profile};
use crate::text::{counted, file_name, grouped};

pub(super) enum Body {
    /// An instruction, and the IR or the branch figures beside it.
    Code(usize, Cell),
    Remark(Cell),
}

pub(super) struct Row {
    pub(super) figures: Vec<Cell>,
    pub(super) depth: usize,
    pub(super) body: Body,
}

/// `from 0xbf in B10 (i46 BoundsCheck)`, for the instructions that branch to a slow path.
pub(in crate::output::text) fn origins_text(graph: &Graph, origins: Option<&Vec<usize>>) -> String {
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

pub(super) struct Builder<'a> {
    pub(super) profile: &'a Profile,
    pub(super) method: &'a Method,
    pub(super) events: Vec<&'a Event>,
    pub(super) has_cycles: bool,
    pub(super) origins: FxHashMap<usize, Vec<usize>>,
    pub(super) rows: Vec<Row>,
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

    pub(super) fn add_fold(&mut self, range: Range<usize>) {
        let figures =
            self.shares(&self.method.instruction_costs[range.clone()].iter().sum(), |_| DIM);
        let text = format!("⋯ {} folded", counted(range.len() as u64, "instruction"));
        self.rows.push(Row {
            figures,
            depth: range.map(|index| self.depth(index)).min().unwrap_or(0),
            body: Body::Remark(title(text)),
        });
    }

    pub(super) fn add_code(&mut self, range: Range<usize>) {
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
                self.remark(
                    index,
                    owner.unwrap_or_else(|| "the method's own code".to_owned()),
                    ACCENT,
                );
            }
            if let Some(line) = instruction
                .source
                .as_ref()
                .filter(|&line| previous.and_then(|p| p.source.as_ref()) != Some(line))
            {
                let owner = instruction
                    .inlined
                    .map(|call| format!(" in {}", Name::new(&graph.inlined[call].name).short()));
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
            profile.ratios.of(costs).map(|reading| format!(" {} {reading}", reading.ratio.title())),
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
        let is_open = instruction.flow == Flow::Jump(Target::Indirect)
            && graph.blocks[instruction.block].successors.is_empty();
        let beside = [taken, ir, idiom, is_open.then(|| "(targets unknown)".to_owned())]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" ");
        self.rows.push(Row {
            figures,
            depth: self.depth(index),
            body: Body::Code(index, title(beside)),
        });
    }
}
