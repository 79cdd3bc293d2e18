//! One method's data: its code, its summary and its drawings. `page/types.d.ts` has the same types.

use serde::Serialize;

use super::drawing::{Drawing, hottest_instructions};
use super::figures::{Figures, Row};
use super::listing::{Instruction, RowData, listing};
use super::source::SourceRowData;
use crate::view::{Links, MethodView, every_block, folded_blocks};

/// Of each table of the summary. The rest can be read in the listing.
const MOST_ROWS: usize = 30;
const MOST_CALLERS: usize = 10;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct MethodData<'a> {
    aliases: Vec<&'a str>,
    shared: bool,
    provenance: String,
    has_ir: bool,
    /// For each event, the instruction to open on.
    starts: Vec<Option<usize>>,
    instructions: Vec<Instruction<'a>>,
    rows: Vec<RowData>,
    source: Vec<SourceRowData<'a>>,
    blocks: Vec<Block<'a>>,
    loops: Vec<Loop>,
    summary: Summary,
    full: Drawing,
    folded: Option<Drawing>,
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
struct Loop {
    name: String,
    header: usize,
    depth: usize,
    figures: Option<Figures>,
    remarks: Vec<String>,
}

/// The tables that say where the method's cost lies.
#[derive(Serialize)]
struct Summary {
    loops: Vec<Row>,
    handlers: Vec<Row>,
    lines: Vec<Row>,
    inlined: Vec<Row>,
    overheads: Vec<Row>,
    callers: Vec<Row>,
    #[serde(rename = "otherCallers")]
    other_callers: Vec<Row>,
    /// From branch records.
    ipc: Option<String>,
}

impl<'a> MethodData<'a> {
    pub(super) fn new(of: MethodView<'a>, links: &Links<'a>, fold: bool) -> Self {
        let graph = of.method.graph;
        let hottest: Vec<_> = of.blocks().map(|block| hottest_instructions(&block)).collect();
        let every_block = every_block(graph);
        let folded = if fold { folded_blocks(of, &every_block) } else { None };
        let draw = |stretches| Drawing::new(of, stretches, &hottest);
        let (full, folded) = (draw(every_block), folded.map(draw));
        let blocks = of.blocks().zip(hottest).map(|(row, hottest)| Block {
            name: &row.block.name,
            length: row.block.instructions.len(),
            entry: graph.entry_offset(row.index).and_then(|offset| graph.instruction_at(offset)),
            innermost_loop: row.block.innermost_loop,
            figures: Figures::if_sampled(&row.figures),
            hottest,
        });
        let loops = of.loops().into_iter().map(|row| Loop {
            name: row.name(),
            header: graph.loops[row.facts.index].header,
            depth: graph.loop_depth(row.facts.index),
            figures: Figures::if_sampled(&row.all),
            remarks: (row.facts.is_vectorised().then(|| row.shape().to_owned()).into_iter())
                .chain(row.remarks())
                .collect(),
        });
        let (instructions, rows) = listing(of, links);
        Self {
            aliases: links.aliases(of.row()).collect(),
            shared: of.method.is_shared(),
            provenance: of.provenance(),
            has_ir: !graph.ir.is_empty(),
            starts: of.view.profile.events.iter().map(|event| of.start(event)).collect(),
            instructions,
            rows,
            source: of.source().into_iter().map(SourceRowData::from).collect(),
            blocks: blocks.collect(),
            loops: loops.collect(),
            summary: Summary::new(of, links),
            full,
            folded,
        }
    }
}

impl Summary {
    fn new(of: MethodView, links: &Links) -> Self {
        let loops = of.hot_loops().into_iter().take(MOST_ROWS);
        let lines = of.lines().take(MOST_ROWS).map(|row| Row {
            remark: row.subject.trimmed(),
            ..Row::of(links, row.subject.to_string(), &row)
        });
        let inlined = of.inlined(MOST_ROWS).into_iter().map(|row| Row {
            remark: if row.subject.facts.approximate { "inferred" } else { "" }.to_owned(),
            ..Row::of(links, &row.subject.label, &row)
        });
        let handlers = of.handlers().into_iter().take(MOST_ROWS);
        let (callers, rests) = of.callers(MOST_CALLERS);
        Self {
            loops: loops
                .map(|row| Row::of_loop(links, format!("loop {}", row.name()), &row))
                .collect(),
            handlers: handlers.map(|row| Row::of(links, row.subject.label(), &row)).collect(),
            lines: lines.collect(),
            inlined: inlined.collect(),
            overheads: of
                .overheads()
                .iter()
                .map(|row| Row::of(links, row.subject.plural(), row))
                .collect(),
            callers: callers
                .into_iter()
                .map(|row| Row::of(links, links.label(row.subject, None), &row))
                .collect(),
            other_callers: rests.iter().map(Row::from).collect(),
            ipc: of.timing(),
        }
    }
}
