//! One method: its loops, blocks, instructions and edges.

use indexmap::IndexMap;
use serde::Serialize;

use super::collect;
use super::figures::{CostsJson, RatiosJson};
use crate::graph::Edge;
use crate::profile::analysis::branches::EdgeCounts;
use crate::profile::{Costs, Method, Profile};
use crate::recording::Cycles;

#[derive(Serialize)]
struct Named<'a> {
    name: &'a str,
    costs: CostsJson<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_costs: Option<CostsJson<'a>>,
}

#[derive(Serialize)]
pub(super) struct MethodJson<'a> {
    name: &'a str,
    aliases: &'a [String],
    shared: bool,
    file: &'a str,
    address: u64,
    isa: &'a str,
    origin: &'a str,
    code_hash: String,
    costs: CostsJson<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_costs: Option<CostsJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    callers: Vec<Named<'a>>,
    ratios: RatiosJson<'a>,
    overheads: IndexMap<&'a str, CostsJson<'a>>,
    inlined: Vec<Named<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    branch_records: Option<BranchesJson>,
    loops: Vec<LoopJson<'a>>,
    blocks: Vec<BlockJson<'a>>,
    edges: Vec<EdgeJson<'a>>,
}

#[derive(Serialize)]
struct BranchesJson {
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

#[derive(Serialize)]
struct LoopJson<'a> {
    header: &'a str,
    parent: Option<&'a str>,
    blocks: Vec<&'a str>,
    costs: CostsJson<'a>,
    ratios: RatiosJson<'a>,
    vectorised: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    trip_count: Option<f64>,
}

#[derive(Serialize)]
struct BlockJson<'a> {
    name: &'a str,
    successors: Vec<&'a str>,
    hotness: Option<&'a str>,
    costs: CostsJson<'a>,
    ratios: RatiosJson<'a>,
    instructions: Vec<InstructionJson<'a>>,
}

#[derive(Serialize)]
struct InstructionJson<'a> {
    offset: u32,
    text: &'a str,
    costs: CostsJson<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ir: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    overhead: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    inlined: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<u32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    patched: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<SourceJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cycles: Option<CyclesJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ipc: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    callees: Vec<Named<'a>>,
}

#[derive(Serialize)]
struct SourceJson<'a> {
    file: &'a str,
    line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
}

#[derive(Serialize)]
struct EdgeJson<'a> {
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

impl CountsJson {
    fn new(counts: &EdgeCounts) -> Self {
        Self {
            count: counts.count(),
            taken: counts.taken,
            mispredicted: counts.mispredicted,
            mispredict_percent: counts.mispredict_percent(),
        }
    }
}

/// One method's parts, and what they all need.
#[derive(Clone, Copy)]
struct Parts<'a> {
    profile: &'a Profile,
    method: &'a Method,
}

impl<'a> Parts<'a> {
    fn costs(self, costs: &'a Costs) -> CostsJson<'a> {
        CostsJson { profile: self.profile, costs }
    }

    fn ratios(self, costs: &'a Costs) -> RatiosJson<'a> {
        RatiosJson { profile: self.profile, costs }
    }

    fn named(self, list: &'a [(String, Costs)]) -> Vec<Named<'a>> {
        collect(list, |(name, costs)| Named { name, costs: self.costs(costs), total_costs: None })
    }

    fn block_names(self, blocks: &[usize]) -> Vec<&'a str> {
        blocks.iter().map(|&block| &*self.method.graph.blocks[block].name).collect()
    }

    fn loops(self) -> Vec<LoopJson<'a>> {
        let (method, graph) = (self.method, &self.method.graph);
        let parts = graph.loop_blocks().into_iter().zip(graph.vectorised_loops()).enumerate();
        let convert = |(index, (blocks, vectorised)): (usize, (Vec<usize>, bool))| LoopJson {
            header: graph.loop_name(index),
            parent: graph.loops[index].parent.map(|parent| graph.loop_name(parent)),
            blocks: self.block_names(&blocks),
            costs: self.costs(&method.loop_costs[index]),
            ratios: self.ratios(&method.loop_costs[index]),
            vectorised,
            trip_count: method.trips(index),
        };
        parts.map(convert).collect()
    }

    fn block(self, index: usize) -> BlockJson<'a> {
        let (block, costs) = (&self.method.graph.blocks[index], &self.method.block_costs[index]);
        BlockJson {
            name: &block.name,
            successors: self.block_names(&block.successors),
            hotness: self.profile.hotness(costs, &self.method.costs).map(|hotness| hotness.flag()),
            costs: self.costs(costs),
            ratios: self.ratios(costs),
            instructions: collect(&block.instructions, |&index| self.instruction(index)),
        }
    }

    fn instruction(self, index: usize) -> InstructionJson<'a> {
        let (method, graph) = (self.method, &self.method.graph);
        let (instruction, branches) = (&graph.instructions[index], method.branches.as_ref());
        InstructionJson {
            offset: instruction.offset.0,
            text: &instruction.text,
            costs: self.costs(&method.instruction_costs[index]),
            ir: graph.ir_of(instruction).map(|ir| ir.brief()),
            overhead: method.overhead_kinds()[index].map(|kind| kind.key()),
            inlined: instruction.inlined.map(|call| &*graph.inlined[call].name),
            target: instruction.flow.local_target().map(|offset| offset.0),
            patched: graph.is_patched(index),
            source: instruction.source.as_ref().map(|line| SourceJson {
                file: &line.file,
                line: line.line,
                text: self.profile.source_text(line),
            }),
            cycles: branches.and_then(|branches| CyclesJson::new(branches.cycles.get(&index)?)),
            ipc: branches.and_then(|branches| branches.ipc[index]),
            callees: method.calls.get(&index).map_or_else(Vec::new, |callees| self.named(callees)),
        }
    }

    fn edge(self, edge: &Edge) -> EdgeJson<'a> {
        let blocks = &self.method.graph.blocks;
        let counts = self.method.edge_counts(edge).map(CountsJson::new);
        EdgeJson {
            from: &blocks[edge.from].name,
            to: &blocks[edge.to].name,
            kind: edge.kind.name(),
            counts,
        }
    }

    fn branches(self) -> Option<BranchesJson> {
        let (branches, offset) = (self.method.branches.as_ref()?, |index: usize| {
            self.method.graph.instructions[index].offset.0
        });
        Some(BranchesJson {
            average_ipc: branches.average_ipc,
            ipc_coverage_percent: branches.ipc_coverage(),
            runs: collect(&branches.runs, |run| RunJson {
                start: offset(run.first),
                end: offset(run.last),
                count: run.count,
                cycles: CyclesJson::new(&run.cycles),
            }),
        })
    }
}

impl<'a> MethodJson<'a> {
    pub(super) fn new(profile: &'a Profile, method: &'a Method) -> Self {
        let (parts, graph) = (Parts { profile, method }, &method.graph);
        Self {
            name: &method.name,
            aliases: &method.aliases,
            shared: method.shared,
            file: &method.file,
            address: method.address.0,
            isa: graph.isa.name(),
            origin: graph.origin.name(),
            code_hash: format!("{:016x}", graph.code_hash()),
            costs: parts.costs(&method.costs),
            total_costs: method.total_costs.as_ref().map(|costs| parts.costs(costs)),
            callers: parts.named(&method.callers),
            ratios: parts.ratios(&method.costs),
            overheads: method
                .overheads()
                .iter()
                .map(|(kind, costs)| (kind.key(), parts.costs(costs)))
                .collect(),
            inlined: collect(&method.inlined, |callee| Named {
                name: &callee.name,
                costs: parts.costs(&callee.costs),
                total_costs: Some(parts.costs(&callee.total_costs)),
            }),
            branch_records: parts.branches(),
            loops: parts.loops(),
            blocks: (0..graph.blocks.len()).map(|index| parts.block(index)).collect(),
            edges: graph.edges().iter().map(|edge| parts.edge(edge)).collect(),
        }
    }
}
