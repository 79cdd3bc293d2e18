//! A method's code in address order, with the rows between that say what it is.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::figures::Figures;
use super::instructions::{BlockRow, InstructionRow};
use super::method::MethodView;
use super::rows::{CallRow, Line, Rest};
use crate::graph::{Frame, Graph};
use crate::names::{Name, brief};
use crate::profile::analysis::findings::{self, Claim};

/// Percentages of the listed code, in any event: a block from this one is shown whole unless it
/// is long, and an instruction from that one with its neighbours.
const HOT_BLOCK: f64 = 1.0;
const HOT_INSTRUCTION: f64 = 0.5;
const LONG_BLOCK: usize = 48;
const NEIGHBOURS: usize = 3;
/// Below a call.
const MOST_CALLEES: usize = 3;

pub(crate) enum ListingRow<'p> {
    Block(BlockRow<'p>),
    /// Code starts that the compiler has moved out of the way: a slow path, with the instructions
    /// that branch to it, or a cold part.
    OutOfLine(String),
    Origin(OriginRow<'p>),
    /// An instruction, and the notes beside it.
    Code(InstructionRow<'p>, Vec<String>),
    Callee(CallRow<'p>),
    MoreCallees(Rest<'p>),
    /// So many instructions are left out.
    Fold(usize, Figures<'p>),
}

/// Where the instructions below came from.
#[derive(Clone)]
pub(crate) struct OriginRow<'p> {
    /// Their own line.
    pub(crate) line: Option<Line<'p>>,
    /// The innermost function that was inlined there.
    inlined: Option<&'p str>,
    /// Whether that was inferred for most of them.
    approximate: bool,
}

impl OriginRow<'_> {
    /// `Kernels.java:42 in Kernels.sort`, with `≈` before a line that was inferred.
    pub(crate) fn title(&self) -> String {
        let Some(line) = &self.line else {
            let inferred = if self.approximate { " (inferred)" } else { "" };
            let callee = self.inlined.map(|name| format!("inlined: {}{inferred}", brief(name)));
            return callee.unwrap_or_else(|| "the method's own code".to_owned());
        };
        let callee = self.inlined.map(|name| format!(" in {}", Name::new(name).short()));
        format!("{}{line}{}", if self.approximate { "≈" } else { "" }, callee.unwrap_or_default())
    }
}

impl<'p> MethodView<'p> {
    /// Each row, and the instruction that it belongs to. Those that are not `shown` are folded.
    pub(crate) fn listing(self, shown: &[bool]) -> Vec<(usize, ListingRow<'p>)> {
        let origins = self.method.graph.slow_path_origins();
        let (mut rows, mut start) = (Vec::new(), 0);
        for stretch in shown.chunk_by(|a, b| a == b) {
            let range = start..start + stretch.len();
            start = range.end;
            if stretch[0] {
                self.list(range, &origins, &mut rows);
            } else {
                let costs = self.method.instruction_costs()[range.clone()].iter().sum();
                rows.push((range.start, ListingRow::Fold(range.len(), self.figures(&costs))));
            }
        }
        self.mark_evidence(&mut rows);
        rows
    }

    /// Puts the kind of each finding first among the notes of the instructions that show it.
    fn mark_evidence(self, rows: &mut [(usize, ListingRow<'p>)]) {
        let findings = findings::find(self.view.profile, [self.method.function].into_iter());
        for finding in findings.iter().rev().filter(|finding| finding.claim != Claim::Place) {
            for (at, row) in rows.iter_mut() {
                if let ListingRow::Code(_, notes) = row
                    && finding.evidence.contains(at)
                {
                    let doubt = if finding.possibly { "?" } else { "" };
                    // The mark says what the note on an idiom would.
                    notes.retain(|note| {
                        *note != format!("({})", finding.words.kind.replace('-', " "))
                    });
                    notes.insert(0, format!("◆ {}{doubt}", finding.words.kind));
                }
            }
        }
    }

    fn list(
        self,
        range: Range<usize>,
        slow_path_origins: &FxHashMap<usize, Vec<usize>>,
        rows: &mut Vec<(usize, ListingRow<'p>)>,
    ) {
        let graph = self.method.graph;
        let indices: Vec<usize> = range.clone().collect();
        let mut origins = self.origins(&indices).into_iter().peekable();
        for index in range.clone() {
            let instruction = &graph.instructions[index];
            let previous = (index > range.start).then(|| &graph.instructions[index - 1]);
            let starts_block = previous.is_none_or(|previous| previous.block != instruction.block);
            let starts_ir = previous.is_none_or(|previous| previous.ir != instruction.ir);
            let mut push = |row| rows.push((index, row));
            if let Some(part) = graph.cold_parts.at(instruction.offset)
                && previous.is_none_or(|previous| previous.offset < part.offset)
            {
                push(ListingRow::OutOfLine(format!("cold part, at {:#x}", part.symbol.start.0)));
            }
            if starts_block {
                push(ListingRow::Block(self.block(instruction.block)));
            }
            if let Some(ir) = instruction.ir
                && starts_ir
                && graph.is_slow_path(instruction.block)
            {
                let from = branches_to_slow_path(graph, slow_path_origins.get(&ir));
                push(ListingRow::OutOfLine(format!("{} {from}", graph.ir[ir].kind())));
            }
            if let Some((_, origin)) = origins.next_if(|(at, _)| *at == index) {
                push(ListingRow::Origin(origin));
            }
            let row = self.instruction(index);
            push(ListingRow::Code(row, row.notes(starts_ir)));
            let mut callees = row.callees();
            let rest = Rest::cut(&mut callees, MOST_CALLEES).map(ListingRow::MoreCallees);
            callees.into_iter().map(ListingRow::Callee).chain(rest).for_each(push);
        }
    }

    /// Where the origin changes along `instructions`: the first of each run, and its row.
    pub(crate) fn origins(self, instructions: &[usize]) -> Vec<(usize, OriginRow<'p>)> {
        let frames = self.method.frames();
        let origin = |at: usize| {
            let own = frames.own(at).filter(|frame| frame.line.is_some());
            let inlined: Option<&'p Arc<str>> = frames.inlined(at).next().map(|it| &it.function);
            (own.map(|frame| (&frame.file, frame.line)), inlined)
        };
        let mut rows = Vec::new();
        let mut was_inlined = false;
        for run in instructions.chunk_by(|&a, &b| origin(a) == origin(b)) {
            let line = frames.own(run[0]).and_then(Frame::source_line);
            let inlined = origin(run[0]).1.map(|name| &**name);
            // Code of which nothing is known needs a row only to end an inlined callee's.
            if line.is_some() || inlined.is_some() || was_inlined {
                let is_inferred = |at: &&usize| frames.stack(**at).any(|frame| frame.approximate);
                let approximate = run.iter().filter(is_inferred).count() * 2 > run.len();
                let line = line.map(|line| Line::new(self.method, &line));
                rows.push((run[0], OriginRow { line, inlined, approximate }));
            }
            was_inlined = inlined.is_some();
        }
        rows
    }

    /// `from 0xbf in B10 (BoundsCheck)`, for the slow path whose IR is at `index`.
    pub(crate) fn slow_path_origins(self) -> impl Fn(usize) -> String + use<'p> {
        let (graph, origins) = (self.method.graph, self.method.graph.slow_path_origins());
        move |index| branches_to_slow_path(graph, origins.get(&index))
    }
}

fn branches_to_slow_path(graph: &Graph, branches: Option<&Vec<usize>>) -> String {
    let describe = |&index: &usize| {
        let branch = &graph.instructions[index];
        let kind = graph.ir_of(branch).map_or("", |ir| ir.kind());
        format!("{:#x} in {} ({kind})", branch.offset.0, graph.blocks[branch.block].name)
    };
    branches.map_or_else(String::new, |branches| {
        format!("from {}", branches.iter().map(describe).collect::<Vec<_>>().join(", "))
    })
}

/// For each instruction, whether a listing that folds cold code shows it.
pub(crate) fn hot_instructions(of: MethodView) -> Vec<bool> {
    let (method, graph, wants) = (of.method, of.method.graph, of.view.wants(of.method));
    let count = graph.instructions.len();
    let whole = of.view.wanted_costs(method);
    let reaches = |costs, least| Figures::new(method.profile, costs, &whole).reaches(least);
    let mut shown = vec![false; count];
    let mut show_around = |index: usize| {
        shown[index.saturating_sub(NEIGHBOURS)..count.min(index + NEIGHBOURS + 1)].fill(true);
    };
    let hot = method.sampled().filter(|(_, costs)| reaches(costs, HOT_INSTRUCTION));
    hot.map(|(at, _)| at)
        .chain(method.call_sites())
        .filter(|&at| wants(at))
        .for_each(&mut show_around);
    for (index, block) in graph.blocks.iter().enumerate() {
        let is_hot = reaches(&method.block_costs()[index], HOT_BLOCK);
        if is_hot && block.instructions.len() <= LONG_BLOCK && !graph.is_slow_path(index) {
            block.instructions.iter().for_each(|&at| shown[at] |= wants(at));
        }
    }
    // So is a straight run that has half a percent of the branch records.
    let runs = || method.branches().into_iter().flat_map(|branches| &branches.runs);
    let records: u64 = runs().map(|run| run.count).sum();
    for run in runs().filter(|run| wants(run.last) && run.count * 200 >= records) {
        shown[run.first..=run.last].fill(true);
    }
    // A fold takes a line itself, so a short one would save nothing.
    for stretch in shown.chunk_by_mut(|a, b| a == b).filter(|stretch| stretch.len() <= NEIGHBOURS) {
        stretch.fill(true);
    }
    shown
}
