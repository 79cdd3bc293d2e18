//! One method's data: its code, its summary and its drawings. `page/types.d.ts` has the same types.

use indexmap::IndexSet;
use serde::Serialize;

use super::drawing::{Drawing, hottest_instructions};
use super::figures::{Figures, Scale, Timing};
use super::order;
use super::places::{Place, Places};
use super::summary::{Row, Summary};
use crate::graph::SourceLine;
use crate::graph::names::brief;
use crate::isa::Data;
use crate::profile::{Method, Profile};
use crate::text::file_name;

#[derive(Serialize)]
pub(super) struct MethodData<'a> {
    aliases: Vec<&'a str>,
    shared: bool,
    file: &'a str,
    address: String,
    isa: &'static str,
    origin: &'static str,
    /// For each event, the instruction to open on.
    starts: Vec<Option<usize>>,
    instructions: Vec<Instruction<'a>>,
    ir: Vec<String>,
    inlined: Vec<String>,
    lines: Vec<Line<'a>>,
    blocks: Vec<Block<'a>>,
    loops: Vec<Loop<'a>>,
    summary: Summary,
    full: Drawing,
    folded: Option<Drawing>,
}

#[derive(Serialize)]
struct Instruction<'a> {
    offset: u32,
    text: &'a str,
    block: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    figures: Option<Figures>,
    /// These three are numbers in the method's tables.
    #[serde(skip_serializing_if = "Option::is_none")]
    ir: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    inlined: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    /// Where an overhead starts that has no IR of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    idiom: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<Place>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    callees: Vec<Row>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cycles: Option<Timing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ipc: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    taken: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mispredicted: Option<String>,
}

#[derive(Serialize)]
struct Line<'a> {
    file: &'a str,
    line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
}

#[derive(Serialize)]
struct Block<'a> {
    name: &'a str,
    length: usize,
    /// Its first instruction; without one, the next that runs.
    entry: Option<usize>,
    #[serde(rename = "loop", skip_serializing_if = "Option::is_none")]
    innermost_loop: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    figures: Option<Figures>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hottest: Vec<Vec<usize>>,
}

#[derive(Serialize)]
struct Loop<'a> {
    name: &'a str,
    header: usize,
    depth: usize,
    figures: Option<Figures>,
    remarks: Vec<String>,
}

/// The callees that are listed below a call.
const MOST_CALLEES: usize = 3;

impl<'a> MethodData<'a> {
    pub(super) fn new(profile: &'a Profile, places: &'a Places, number: usize, fold: bool) -> Self {
        let (method, graph) = (&places.methods[number], &places.methods[number].graph);
        let scale = Scale { profile, whole: &method.costs };
        let lines: IndexSet<&SourceLine> =
            graph.instructions.iter().filter_map(|found| found.source.as_ref()).collect();
        let hottest: Vec<_> = (0..graph.blocks.len())
            .map(|block| hottest_instructions(profile, method, block))
            .collect();
        let every_block = order::every_block(graph);
        let folded = fold.then(|| order::folded(profile, method, &every_block)).flatten();
        let draw = |stretches| Drawing::new(scale, method, stretches, &hottest);
        let (full, folded) = (draw(every_block), folded.map(draw));
        let parts = Parts { scale, places, number, method };
        Self {
            aliases: method.shown_aliases(profile.query.as_ref()).collect(),
            shared: method.shared,
            file: file_name(&method.file),
            address: format!("{:#x}", method.address.0),
            isa: graph.isa.name(),
            origin: graph.origin.name(),
            starts: profile.events.iter().map(|event| places.start(method, event)).collect(),
            instructions: (0..graph.instructions.len())
                .map(|index| parts.instruction(index, &lines))
                .collect(),
            ir: graph.ir.iter().map(|ir| ir.brief()).collect(),
            inlined: graph.inlined.iter().map(|call| brief(&call.name)).collect(),
            lines: lines.iter().map(|line| Line::new(profile, line)).collect(),
            blocks: hottest.into_iter().enumerate().map(|block| parts.block(block)).collect(),
            loops: parts.loops(),
            summary: Summary::new(profile, places, number),
            full,
            folded,
        }
    }
}

impl<'a> Line<'a> {
    fn new(profile: &'a Profile, line: &'a SourceLine) -> Self {
        let text = profile.source_text(line).map(str::trim);
        Self { file: file_name(&line.file), line: line.line, text }
    }
}

/// One method's parts, and what they all need.
struct Parts<'a> {
    scale: Scale<'a>,
    places: &'a Places<'a>,
    number: usize,
    method: &'a Method,
}

impl<'a> Parts<'a> {
    fn instruction(&self, index: usize, lines: &IndexSet<&SourceLine>) -> Instruction<'a> {
        let (method, found) = (self.method, &self.method.graph.instructions[index]);
        let (kinds, branches) = (method.overhead_kinds(), method.branches.as_ref());
        let starts_kind = index == 0 || kinds[index - 1] != kinds[index];
        let taken = branches.and_then(|branches| branches.taken.get(&index));
        let rate = taken.and_then(|counts| counts.mispredict_percent()).filter(|&rate| rate > 0.0);
        let total =
            Scale { whole: method.total_costs.as_ref().unwrap_or(&method.costs), ..self.scale };
        let callees = method.calls.get(&index).into_iter().flatten().take(MOST_CALLEES);
        let callees = callees.map(|(name, costs)| {
            let label = self.places.label(name, Some((method, found)));
            Row::new(label, total.figures(costs), self.places.named(name))
        });
        Instruction {
            offset: found.offset.0,
            text: if found.operation.data == Some(Data::JumpTable) {
                "(jump table)"
            } else {
                &found.text
            },
            block: found.block,
            figures: self.scale.sampled(&method.instruction_costs[index]),
            ir: found.ir,
            inlined: found.inlined,
            line: found.source.as_ref().and_then(|line| lines.get_index_of(line)),
            idiom: kinds[index]
                .filter(|kind| kind.is_idiom() && starts_kind)
                .map(|kind| kind.key()),
            target: self.places.target(self.number, found),
            callees: callees.collect(),
            cycles: branches.and_then(|branches| branches.cycles.get(&index)).map(Timing::from),
            ipc: branches.and_then(|branches| branches.ipc[index]).map(|ipc| format!("{ipc:.2}")),
            taken: taken.map(|counts| counts.taken),
            mispredicted: rate.map(|rate| format!("{rate:.1}%")),
        }
    }

    fn block(&self, (index, hottest): (usize, Vec<Vec<usize>>)) -> Block<'a> {
        let (graph, block) = (&self.method.graph, &self.method.graph.blocks[index]);
        Block {
            name: &block.name,
            length: block.instructions.len(),
            entry: graph.entry_offset(index).and_then(|offset| graph.instruction_at(offset)),
            innermost_loop: block.innermost_loop,
            figures: self.scale.sampled(&self.method.block_costs[index]),
            hottest,
        }
    }

    fn loops(&self) -> Vec<Loop<'a>> {
        let (method, graph) = (self.method, &self.method.graph);
        let describe = |(index, vectorised): (usize, bool)| {
            let figures = self.scale.sampled(&method.loop_costs[index]);
            let callee = figures.as_ref().and_then(|_| method.loop_callee(index));
            let remarks = [
                vectorised.then(|| "vectorised".to_owned()),
                method.trips(index).map(|trips| format!("{trips:.1} trips")),
                callee.map(|callee| format!("from {}", brief(callee))),
            ];
            Loop {
                name: graph.loop_name(index),
                header: graph.loops[index].header,
                depth: graph.loop_depth(index),
                figures,
                remarks: remarks.into_iter().flatten().collect(),
            }
        };
        graph.vectorised_loops().into_iter().enumerate().map(describe).collect()
    }
}
