//! One method's data: its code, its summary and its drawings. `page/types.d.ts` has the same types.

use serde::Serialize;

use super::drawing::{Drawing, hottest_instructions};
use super::figures::{Figures, Place, Row};
use super::listing::{Instruction, RowData, listing};
use super::passes::PassesData;
use super::source::{SourceRowData, source_rows};
use crate::view::{self, Links, MethodView, every_block, excerpt_blocks, folded_blocks};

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
    /// What the page leaves out of it.
    excerpt: Option<String>,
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
    passes: Option<PassesData>,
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
    /// The same costs as shares of the profile.
    #[serde(rename = "ofProfile")]
    of_profile: Option<Figures>,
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
    pub(super) fn new(
        of: MethodView<'a>,
        links: &Links<'a>,
        fold: bool,
        with_passes: bool,
    ) -> Self {
        let graph = of.method.graph;
        let excerpt = links.excerpt(of.method.id);
        let number = |at: usize| excerpt.instructions.number(at);
        let hottest: Vec<_> =
            of.blocks().map(|block| hottest_instructions(&block, excerpt)).collect();
        let every_block = every_block(graph);
        let (full, folded) = if excerpt.is_whole() {
            let folded = if fold { folded_blocks(of, &every_block) } else { None };
            (every_block, folded)
        } else {
            (excerpt_blocks(graph, &every_block, excerpt), None)
        };
        let loops = of.loops();
        let draw = |stretches| Drawing::new(of, stretches, &hottest, &loops, excerpt);
        let (full, folded) = (draw(full), folded.map(draw));
        let blocks = of.blocks().zip(hottest).filter(|(row, _)| excerpt.blocks.has(row.index));
        let blocks = blocks.map(|(row, hottest)| Block {
            name: &row.block.name,
            length: row.block.instructions.len(),
            entry: (row.block.instructions.iter().find_map(|&at| number(at)))
                .or_else(|| number(graph.instruction_at(graph.entry_offset(row.index)?)?)),
            innermost_loop: row.block.innermost_loop.and_then(|it| excerpt.loops.number(it)),
            figures: Figures::if_sampled(&row.figures),
            hottest: hottest.iter().map(|all| excerpt.instructions.numbers(all)).collect(),
        });
        let loops = loops.iter().filter(|row| excerpt.loops.has(row.facts.index)).map(|row| Loop {
            name: row.name(),
            header: (excerpt.blocks.number(graph.loops[row.facts.index].header))
                .expect("it has the headers of its loops"),
            depth: graph.loop_depth(row.facts.index),
            figures: Figures::if_sampled(&row.all),
            of_profile: Figures::if_sampled(&view::Figures::of_profile(
                of.view.profile,
                &row.all.costs,
            )),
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
            excerpt: excerpt.statement(of),
            starts: of.view.profile.events.iter().map(|event| number(of.start(event)?)).collect(),
            instructions,
            rows,
            source: source_rows(of.source(), &excerpt.instructions),
            blocks: blocks.collect(),
            loops: loops.collect(),
            summary: Summary::new(of, links),
            full,
            folded,
            passes: if with_passes { PassesData::new(of, excerpt) } else { None },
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
                .map(|row| Row {
                    place: Place::new(links, links.call_site(row.place.function, of.method.id)),
                    ..Row::new(links.label(row.subject, None), &row.figures)
                })
                .collect(),
            other_callers: rests.iter().map(Row::from).collect(),
            ipc: of.timing(),
        }
    }
}
