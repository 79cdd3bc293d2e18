//! A method's graph as the page draws it: boxes sized for their text, and routed edges.

use indexmap::IndexMap;
use serde::Serialize;

use super::figures::Figures;
use super::layout::{self, Arrow, Diagram, Point, Rect, Size};
use crate::graph::{self, EdgeKind, Graph};
use crate::profile::Costs;
use crate::profile::branches::EdgeCounts;
use crate::view::{BlockRow, Excerpt, LoopRow, MethodView, Stretch, every_block};

// The text metrics of `page/shapes.js`.
const CHARACTER_TENTHS: usize = 67;
const LINE: usize = 16;
const TITLE: usize = 26;
const PADDING: usize = 10;
/// In characters: a figure before an instruction, and the most of the instruction that is shown.
const FIGURE: usize = 8;
const LONGEST_CODE: usize = 34;
/// In characters: what a loop's title has besides its name, as in `loop B2 100.00% of method`.
const LOOP_TITLE: usize = 24;
/// The instructions that a block shows.
const HOTTEST: usize = 4;

#[derive(Serialize)]
pub(super) struct Drawing {
    #[serde(flatten)]
    size: Size,
    nodes: Vec<Node>,
    loops: Vec<LoopBox>,
    edges: Vec<Edge>,
}

#[derive(Serialize)]
struct Node {
    #[serde(flatten)]
    rect: Rect,
    blocks: Vec<usize>,
    /// The number of blocks that it stands for, if an excerpt leaves them out.
    #[serde(rename = "leftOut", skip_serializing_if = "Option::is_none")]
    left_out: Option<usize>,
    /// Of a fold. A single block has its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    figures: Option<Figures>,
}

#[derive(Serialize)]
struct LoopBox {
    #[serde(flatten)]
    rect: Rect,
    index: usize,
}

#[derive(Serialize)]
struct Edge {
    from: usize,
    to: usize,
    kind: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    points: Vec<Point>,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mispredicted: Option<String>,
}

impl Drawing {
    /// `hottest` has what [`hottest_instructions`] gives for each block.
    pub(super) fn new(
        of: MethodView,
        stretches: Vec<Stretch>,
        hottest: &[Vec<Vec<usize>>],
        loops: &[LoopRow],
        excerpt: &Excerpt,
    ) -> Self {
        let method = of.method;
        let mut edges = edges_between(method.graph, &stretches, |edge| method.edge_counts(edge));
        // Between blocks that are left out there can be as many edges as the excerpt saves.
        let is_kept = |node: usize| excerpt.blocks.has(stretches[node].blocks[0]);
        edges.retain(|edge| is_kept(edge.from) || is_kept(edge.to) || edge.to == edge.from + 1);
        let kept_loops: Vec<_> =
            loops.iter().filter(|it| excerpt.loops.has(it.facts.index)).collect();
        let loop_number = |index: Option<usize>| excerpt.loops.number(index?);
        let group = |row: &&LoopRow| layout::Group {
            parent: loop_number(method.graph.loops[row.facts.index].parent),
            least_width: text_size(row.name().chars().count() + LOOP_TITLE, 0).width,
        };
        let node = |stretch: &Stretch| layout::Node {
            size: match stretch.blocks[..] {
                [block] if excerpt.blocks.has(block) => block_size(of, block, &hottest[block]),
                _ => text_size(if excerpt.is_whole() { 26 } else { 34 }, 0),
            },
            group: loop_number(stretch.around),
        };
        let boxes = stretches.iter().map(node).collect();
        let groups = kept_loops.iter().map(group).collect();
        Self::laid_out(boxes, groups, edges, |index, rect| {
            let blocks = &stretches[index].blocks;
            let costs: Costs = blocks.iter().map(|&block| &method.block_costs()[block]).sum();
            let left_out = (!excerpt.blocks.has(blocks[0])).then_some(blocks.len());
            let is_fold = blocks.len() > 1 || left_out.is_some();
            let figures = if is_fold { Figures::if_sampled(&of.figures(&costs)) } else { None };
            Node { rect, figures, left_out, blocks: excerpt.blocks.numbers(blocks) }
        })
    }

    /// Every block of the graph after a compiler pass, in the `size` that its IR needs.
    pub(super) fn of_pass(graph: &Graph, size: impl Fn(usize) -> Size) -> Self {
        let stretches = every_block(graph);
        let boxes =
            stretches.iter().map(|it| layout::Node { size: size(it.blocks[0]), group: it.around });
        let least_width = text_size(LOOP_TITLE, 0).width;
        let groups = graph.loops.iter().map(|it| layout::Group { parent: it.parent, least_width });
        let edges = edges_between(graph, &stretches, |_| None);
        Self::laid_out(boxes.collect(), groups.collect(), edges, |index, rect| Node {
            rect,
            figures: None,
            left_out: None,
            blocks: stretches[index].blocks.clone(),
        })
    }

    /// `node` describes the box with an index, once that has its place.
    fn laid_out(
        boxes: Vec<layout::Node>,
        groups: Vec<layout::Group>,
        mut edges: Vec<Edge>,
        node: impl Fn(usize, Rect) -> Node,
    ) -> Self {
        let arrow = |edge: &Edge| Arrow {
            from: edge.from,
            to: edge.to,
            // Nearly every block has a slow path, and routing them all inside would bury the flow.
            is_aside: edge.kind == EdgeKind::SlowPath.name(),
        };
        let arrows = edges.iter().map(arrow).collect();
        let layout = layout::lay_out(&Diagram { nodes: boxes, groups, arrows });
        for (edge, route) in edges.iter_mut().zip(layout.routes) {
            edge.points = route;
        }
        let nodes = layout.nodes.into_iter().enumerate().map(|(index, rect)| node(index, rect));
        let loops = (layout.groups.into_iter().enumerate())
            .filter_map(|(index, rect)| Some(LoopBox { rect: rect?, index }));
        Self { size: layout.size, nodes: nodes.collect(), loops: loops.collect(), edges }
    }
}

/// For each event, the instructions that the box of `block` shows.
pub(super) fn hottest_instructions(block: &BlockRow, excerpt: &Excerpt) -> Vec<Vec<usize>> {
    if block.figures.is_empty() || !excerpt.blocks.has(block.index) {
        return Vec::new();
    }
    block.figures.profile.events.iter().map(|event| block.hottest(event, HOTTEST)).collect()
}

/// Large enough for every event, so that switching moves nothing.
fn block_size(of: MethodView, index: usize, hottest: &[Vec<usize>]) -> Size {
    let block = &of.method.graph.blocks[index];
    let name = block.name.chars().count().min(LONGEST_CODE);
    let code = hottest.iter().flatten().map(|&at| {
        let [mnemonic, operands, _] = of.instruction(at).parts();
        mnemonic.len()
            + 1
            + of.instruction(at).unspelled_callee().map_or(operands.len(), |it| it.len())
    });
    match code.max() {
        Some(longest) => text_size(
            (FIGURE + longest.min(LONGEST_CODE)).max(name + 16),
            hottest.iter().map(Vec::len).max().unwrap_or(0),
        ),
        None if block.instructions.is_empty() => text_size(name + 1, 0),
        None => text_size(name + 12, 0),
    }
}

pub(super) fn text_size(characters: usize, lines: usize) -> Size {
    let body = if lines == 0 { 0 } else { lines * LINE + PADDING };
    // An even width puts the centre on a pixel.
    let width = (characters * CHARACTER_TENTHS / 10 + 2 * PADDING).next_multiple_of(2);
    Size { width: width as i32, height: (TITLE + body) as i32 }
}

/// The edges of a fold are those of its blocks, less the ones inside it.
fn edges_between<'p>(
    graph: &Graph,
    stretches: &[Stretch],
    counts: impl Fn(&graph::Edge) -> Option<&'p EdgeCounts>,
) -> Vec<Edge> {
    let mut node_of = vec![0; graph.blocks.len()];
    for (node, stretch) in stretches.iter().enumerate() {
        stretch.blocks.iter().for_each(|&block| node_of[block] = node);
    }
    let mut edges: IndexMap<_, Edge> = IndexMap::new();
    for edge in graph.edges() {
        let (from, to, counts) = (node_of[edge.from], node_of[edge.to], counts(&edge));
        if from == to && stretches[from].blocks.len() > 1 {
            continue;
        }
        let count = counts.map(|counts| counts.count());
        edges
            .entry((from, to, edge.kind))
            .and_modify(|joined| {
                joined.count = joined.count.into_iter().chain(count).reduce(u64::saturating_add);
                joined.mispredicted = None;
            })
            .or_insert_with(|| Edge {
                from,
                to,
                kind: edge.kind.name(),
                points: Vec::new(),
                count,
                mispredicted: counts.and_then(|counts| counts.mispredictions()),
            });
    }
    edges.into_values().collect()
}
