//! A method's blocks, instructions and edges, with what branch records say of them.

use serde::Serialize;

use super::figures::{CostsJson, LineJson, RatiosJson};
use crate::graph::Edge;
use crate::profile::Method;
use crate::profile::passes::History;
use crate::recording::Cycles;
use crate::view::{BlockRow, CallRow, InstructionRow};

/// A caller or a callee.
#[derive(Serialize)]
pub(super) struct Named<'a> {
    name: String,
    costs: CostsJson<'a>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    inferred: bool,
}

impl<'a> From<CallRow<'a>> for Named<'a> {
    fn from(row: CallRow<'a>) -> Self {
        Self {
            name: row.subject.function.name_in_stacks(),
            costs: CostsJson(row.figures),
            inferred: row.subject.is_inferred,
        }
    }
}

#[derive(Serialize)]
pub(super) struct BlockJson<'a> {
    name: &'a str,
    successors: Vec<&'a str>,
    hotness: Option<&'a str>,
    costs: CostsJson<'a>,
    ratios: RatiosJson<'a>,
    instructions: Vec<InstructionJson<'a>>,
}

impl<'a> BlockJson<'a> {
    pub(super) fn new(method: Method<'a>, row: BlockRow<'a>, history: Option<&History>) -> Self {
        let successors = row.block.successors.iter();
        Self {
            name: &row.block.name,
            successors: successors.map(|&block| &*method.graph.blocks[block].name).collect(),
            hotness: row.figures.primary().hotness.map(|hotness| hotness.flag()),
            instructions: row
                .instructions()
                .map(|it| InstructionJson::new(method, it, history))
                .collect(),
            costs: CostsJson(row.figures.clone()),
            ratios: RatiosJson(row.figures),
        }
    }
}

#[derive(Serialize)]
struct InstructionJson<'a> {
    offset: u32,
    text: &'a str,
    costs: CostsJson<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ir: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    made_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    overhead: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    frame: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    inlined: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    callee: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    patched: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<LineJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cycles: Option<CyclesJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ipc: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    callees: Vec<Named<'a>>,
}

impl<'a> InstructionJson<'a> {
    fn new(method: Method<'a>, row: InstructionRow<'a>, history: Option<&History>) -> Self {
        let made_by = |history: &History| {
            Some(history.made_by(method.graph.ir_of(row.instruction)?.id()?)?.to_owned())
        };
        Self {
            offset: row.instruction.offset.0,
            text: &row.instruction.text,
            costs: CostsJson(row.figures()),
            ir: row.ir(),
            made_by: history.and_then(made_by),
            overhead: row.overhead().map(|kind| kind.key()),
            frame: method.frames().innermost(row.index),
            inlined: row.inlined(),
            target: row.instruction.flow.local_target().map(|offset| offset.0),
            callee: row.callee(),
            patched: method.graph.is_patched(row.index),
            source: row.innermost_line().map(LineJson::from),
            cycles: row.cycles().and_then(CyclesJson::new),
            ipc: row.ipc(),
            callees: row.callees().into_iter().map(Named::from).collect(),
        }
    }
}

#[derive(Serialize)]
pub(super) struct EdgeJson<'a> {
    from: &'a str,
    to: &'a str,
    kind: &'a str,
    #[serde(flatten)]
    counts: Option<CountsJson>,
}

#[derive(Serialize)]
struct CountsJson {
    count: u64,
    taken: u64,
    mispredicted: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    mispredict_percent: Option<f64>,
}

impl<'a> EdgeJson<'a> {
    pub(super) fn new(method: Method<'a>, edge: &Edge) -> Self {
        let blocks = &method.graph.blocks;
        Self {
            from: &blocks[edge.from].name,
            to: &blocks[edge.to].name,
            kind: edge.kind.name(),
            counts: method.edge_counts(edge).map(|counts| CountsJson {
                count: counts.count(),
                taken: counts.taken,
                mispredicted: counts.mispredicted,
                mispredict_percent: counts.mispredict_percent(),
            }),
        }
    }
}

#[derive(Serialize)]
pub(super) struct BranchesJson {
    average_ipc: Option<f64>,
    ipc_coverage_percent: f64,
    runs: Vec<RunJson>,
}

#[derive(Serialize)]
struct RunJson {
    start: u32,
    end: u32,
    count: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    cycles: Option<CyclesJson>,
}

impl BranchesJson {
    pub(super) fn new(method: Method) -> Option<Self> {
        let branches = method.branches()?;
        let offset = |index: usize| method.graph.instructions[index].offset.0;
        let runs = branches.runs.iter().map(|run| RunJson {
            start: offset(run.first),
            end: offset(run.last),
            count: run.count,
            cycles: CyclesJson::new(&run.cycles),
        });
        Some(Self {
            average_ipc: branches.average_ipc,
            ipc_coverage_percent: branches.ipc_coverage(),
            runs: runs.collect(),
        })
    }
}

#[derive(Serialize)]
struct CyclesJson {
    runs: u64,
    avg: u64,
    min: u64,
    max: u64,
    sum: u64,
}

impl CyclesJson {
    fn new(cycles: &Cycles) -> Option<Self> {
        let Cycles { runs, sum, min, max } = *cycles;
        (runs > 0).then(|| Self { runs, avg: cycles.average(), min, max, sum })
    }
}
