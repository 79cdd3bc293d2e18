//! One method: its lines, frames, loops, blocks and edges.

use indexmap::IndexMap;
use serde::Serialize;

use super::code::{BlockJson, BranchesJson, EdgeJson, Named};
use super::figures::{CostedLine, CostsJson, LineJson, RatiosJson, TotalJson};
use super::passes::{PassesJson, ReasonJson};
use crate::view::{LoopRow, MethodView, Passes, Row};

#[derive(Serialize)]
pub(super) struct MethodJson<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    obfuscated_name: Option<&'a str>,
    aliases: Vec<&'a str>,
    shared: bool,
    file: String,
    address: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    tier: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    compilation: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cold_parts: Vec<ColdPartJson>,
    isa: &'a str,
    origin: &'a str,
    identity: &'a str,
    code_hash: String,
    costs: CostsJson<'a>,
    #[serde(flatten)]
    total: Option<TotalJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    callers: Vec<Named<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unknown_caller_costs: Option<CostsJson<'a>>,
    ratios: RatiosJson<'a>,
    overheads: IndexMap<&'a str, CostsJson<'a>>,
    sampled_overheads: IndexMap<&'a str, CostsJson<'a>>,
    inlined: Vec<InlinedJson<'a>>,
    lines: Vec<CostedLine<'a>>,
    frames: Vec<FrameJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    branch_records: Option<BranchesJson>,
    loops: Vec<LoopJson<'a>>,
    blocks: Vec<BlockJson<'a>>,
    edges: Vec<EdgeJson<'a>>,
    #[serde(flatten)]
    passes: Option<PassesJson<'a>>,
}

#[derive(Serialize)]
struct ColdPartJson {
    offset: u32,
    address: u64,
    size: u32,
}

#[derive(Serialize)]
struct InlinedJson<'a> {
    name: &'a str,
    costs: CostsJson<'a>,
    total_costs: CostsJson<'a>,
}

#[derive(Serialize)]
struct FrameJson<'a> {
    function: &'a str,
    file: Option<&'a str>,
    line: Option<u32>,
    parent: Option<usize>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    approximate: bool,
}

#[derive(Serialize)]
struct LoopJson<'a> {
    header: &'a str,
    parent: Option<&'a str>,
    blocks: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<LineJson<'a>>,
    costs: CostsJson<'a>,
    ratios: RatiosJson<'a>,
    vectorised: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<ReasonJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trip_count: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    handlers: Vec<HandlerJson<'a>>,
}

#[derive(Serialize)]
struct HandlerJson<'a> {
    block: &'a str,
    cases: Vec<u32>,
    costs: CostsJson<'a>,
}

fn loops<'a>(of: MethodView<'a>, passes: Option<&Passes>) -> Vec<LoopJson<'a>> {
    let with_blocks = of.loops().into_iter().zip(of.method.graph.loop_blocks());
    let mut loops: Vec<LoopJson> = with_blocks.map(LoopJson::new).collect();
    for Row { subject, figures, .. } in of.handlers() {
        let Some(block) = subject.block else { continue };
        let (cases, costs) = (subject.cases, CostsJson(figures));
        loops[subject.in_loop].handlers.push(HandlerJson { block, cases, costs });
    }
    for (index, json) in loops.iter_mut().enumerate() {
        json.reason = passes.and_then(|it| it.loop_reason(index)).map(ReasonJson::from);
    }
    loops
}

impl<'a> LoopJson<'a> {
    fn new((row, blocks): (LoopRow<'a>, Vec<usize>)) -> Self {
        let graph = row.facts.method.graph;
        Self {
            header: row.facts.name(),
            parent: graph.loops[row.facts.index].parent.map(|parent| graph.loop_name(parent)),
            blocks: blocks.into_iter().map(|block| &*graph.blocks[block].name).collect(),
            source: row.line().map(LineJson::from),
            costs: CostsJson(row.all.clone()),
            vectorised: row.facts.is_vectorised(),
            reason: None,
            trip_count: row.facts.trips(),
            ratios: RatiosJson(row.all),
            handlers: Vec::new(),
        }
    }
}

impl<'a> MethodJson<'a> {
    pub(super) fn new(of: MethodView<'a>) -> Self {
        let (row, method, graph, source) =
            (of.row(), of.method, of.method.graph, of.method.source());
        let passes = if of.view.shows_passes() { of.passes() } else { None };
        let history = passes.as_ref().map(|it| &it.history);
        let overheads = of.overheads().into_iter();
        let inlined = source.inlined.iter().map(|callee| InlinedJson {
            name: &callee.total.key,
            costs: CostsJson(of.figures(&callee.own_costs)),
            total_costs: CostsJson(of.figures(&callee.total.costs)),
        });
        let frames = source.frames.all().map(|frame| FrameJson {
            function: &frame.function,
            file: frame.file.as_ref().map(|path| &*source.file(path).shown_path),
            line: frame.line,
            parent: frame.parent,
            approximate: frame.approximate,
        });
        let cold_parts = graph.cold_parts.all().iter().map(|part| ColdPartJson {
            offset: part.offset.0,
            address: part.symbol.start.0,
            size: part.symbol.size,
        });
        Self {
            name: row.name(),
            obfuscated_name: method.obfuscated_name(),
            aliases: row.aliases().collect(),
            shared: method.is_shared(),
            file: method.file(),
            address: method.address().0,
            tier: method.tier(),
            compilation: method.ordinal().map(|ordinal| ordinal.number),
            cold_parts: cold_parts.collect(),
            isa: graph.isa.name(),
            origin: graph.origin.name(),
            identity: if method.is_unverified() { "unverified" } else { "verified" },
            code_hash: format!("{:016x}", graph.code_hash()),
            costs: CostsJson(row.figures()),
            total: row.total().map(TotalJson::from),
            callers: of.callers(usize::MAX).0.into_iter().map(Named::from).collect(),
            unknown_caller_costs: of.unknown_callers().map(CostsJson),
            ratios: RatiosJson(row.figures()),
            sampled_overheads: (of.sampled_overheads().into_iter())
                .map(|row| (row.subject.key(), CostsJson(row.figures)))
                .collect(),
            overheads: overheads
                .map(|kind| (kind.subject.key(), CostsJson(kind.figures)))
                .collect(),
            inlined: inlined.collect(),
            lines: of.lines().map(CostedLine::from).collect(),
            frames: frames.collect(),
            branch_records: BranchesJson::new(method),
            loops: loops(of, passes.as_ref()),
            passes: passes.as_ref().map(PassesJson::new),
            blocks: of.blocks().map(|block| BlockJson::new(method, block, history)).collect(),
            edges: graph.edges().iter().map(|edge| EdgeJson::new(method, edge)).collect(),
        }
    }
}
