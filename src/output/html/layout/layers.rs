//! Places an acyclic graph in layers. This is the only file that knows dugong, which orders each
//! layer and keeps links clear of boxes.

use std::ops::Range;

use dugong::graphlib::{Graph, GraphOptions};
use dugong::{EdgeLabel, GraphLabel, NodeLabel, WorkControl, WorkError};
use indexmap::IndexSet;

use super::{Rect, Size};

const LAYER_GAP: i32 = 38;
const PORT_GAP: i32 = 20;
const BOX_GAP: i32 = 24;
const LINK_GAP: i32 = 14;

type Links = IndexSet<(usize, usize)>;

/// The work that dugong may still do for one diagram. It counts steps and not time, so that the
/// output is the same on every machine.
pub(super) struct Budget(usize);

impl Default for Budget {
    fn default() -> Self {
        Self(40_000_000)
    }
}

impl WorkControl for Budget {
    fn charge(&mut self, units: usize) -> Result<(), WorkError> {
        self.0 = self.0.checked_sub(units).ok_or(WorkError::Interrupted)?;
        Ok(())
    }
}

/// dugong makes two nodes for each layer that a link spans, and memory goes with them.
const MOST_SPANS: usize = 20_000;

#[derive(Default)]
pub(super) struct Layers {
    pub(super) size: Size,
    pub(super) boxes: Vec<Rect>,
    /// The layer of each box, and the heights that each layer covers.
    pub(super) ranks: Vec<usize>,
    pub(super) bands: Vec<Range<i32>>,
    /// For each link, where it crosses the layers between its ends, if the budget allowed.
    pub(super) crossings: Vec<Vec<i32>>,
}

/// The horizontal part of a placement.
struct Columns {
    centres: Vec<i32>,
    crossings: Vec<Vec<i32>>,
}

impl Layers {
    /// A box without a size is a port. Those make the last layer.
    pub(super) fn new(sizes: &[Option<Size>], links: &Links, budget: &mut Budget) -> Self {
        let ranks = rank(sizes, links);
        let bands = bands(sizes, &ranks);
        let sizes: Vec<Size> = sizes.iter().map(|size| size.unwrap_or_default()).collect();
        let Columns { centres, mut crossings } = untangled(&sizes, &ranks, links, budget)
            .unwrap_or_else(|| side_by_side(&sizes, &ranks, links));

        let lefts = centres.iter().zip(&sizes).map(|(centre, size)| centre - size.width / 2);
        let left = lefts.clone().chain(crossings.iter().flatten().copied()).min().unwrap_or(0);
        crossings.iter_mut().flatten().for_each(|x| *x -= left);
        let boxes: Vec<Rect> = (lefts.zip(&sizes).zip(&ranks))
            .map(|((x, &Size { width, height }), &rank)| Rect {
                x: x - left,
                y: bands[rank].start,
                width,
                height,
            })
            .collect();
        let rights = boxes.iter().map(|rect| rect.right());
        let size = Size {
            width: rights.chain(crossings.iter().flatten().copied()).max().unwrap_or(0),
            height: bands.last().map_or(0, |band| band.end),
        };
        Self { size, boxes, ranks, bands, crossings }
    }
}

/// Each box goes as high as its links allow.
fn rank(sizes: &[Option<Size>], links: &Links) -> Vec<usize> {
    let mut ranks = vec![0; sizes.len()];
    let mut downwards: Vec<_> = links.iter().filter(|&&(_, to)| sizes[to].is_some()).collect();
    downwards.sort_unstable();
    for &(from, to) in downwards {
        ranks[to] = ranks[to].max(ranks[from] + 1);
    }
    let last = ranks.iter().max().map_or(0, |lowest| lowest + 1);
    ranks.iter().zip(sizes).map(|(&rank, size)| size.map_or(last, |_| rank)).collect()
}

fn bands(sizes: &[Option<Size>], ranks: &[usize]) -> Vec<Range<i32>> {
    let mut heights = vec![None; ranks.iter().max().map_or(0, |last| last + 1)];
    for (size, &rank) in sizes.iter().zip(ranks) {
        heights[rank] = heights[rank].max(size.map(|size| size.height));
    }
    let mut end = -LAYER_GAP;
    let band = |height: Option<i32>| {
        let start = end + height.map_or(PORT_GAP, |_| LAYER_GAP);
        end = start + height.unwrap_or(0);
        start..end
    };
    heights.into_iter().map(band).collect()
}

fn untangled(
    sizes: &[Size],
    ranks: &[usize],
    links: &Links,
    budget: &mut Budget,
) -> Option<Columns> {
    let span = |&(from, to): &(usize, usize)| ranks[to] - ranks[from];
    if !(1..=MOST_SPANS).contains(&links.iter().map(span).sum()) {
        return None;
    }
    let mut graph: Graph<NodeLabel, EdgeLabel, GraphLabel> =
        Graph::new(GraphOptions { multigraph: true, compound: true, directed: true });
    graph.set_graph(GraphLabel {
        nodesep: BOX_GAP.into(),
        edgesep: LINK_GAP.into(),
        ..GraphLabel::default()
    });
    let ids: Vec<String> = (0..sizes.len()).map(|index| format!("n{index}")).collect();
    for (id, size) in ids.iter().zip(sizes) {
        let width = size.width.max(1).into();
        graph.set_node(id, NodeLabel { width, height: 1.0, ..NodeLabel::default() });
    }
    // With every link at its least length, dugong's layers are ours.
    for link in links {
        let label = EdgeLabel { minlen: span(link), weight: 1.0, ..EdgeLabel::default() };
        graph.set_edge_with_label(&ids[link.0], &ids[link.1], label);
    }
    dugong::layout_controlled(&mut graph, budget).ok()?;

    let crossings = links.iter().map(|link| {
        // It has a point on each layer, and one between each two.
        let points = &graph.edge(&ids[link.0], &ids[link.1], None)?.points;
        (1..span(link)).map(|layer| Some(points.get(2 * layer)?.x.round() as i32)).collect()
    });
    let centres = ids.iter().map(|id| Some(graph.node(id)?.x?.round() as i32));
    Some(Columns {
        centres: centres.collect::<Option<_>>()?,
        crossings: crossings.collect::<Option<_>>()?,
    })
}

/// In linear time: each layer is centred, and long links pass behind the boxes.
fn side_by_side(sizes: &[Size], ranks: &[usize], links: &Links) -> Columns {
    let mut widths = vec![0; ranks.len()];
    let mut centres = Vec::new();
    for (size, &rank) in sizes.iter().zip(ranks) {
        centres.push(widths[rank] + size.width / 2);
        widths[rank] += size.width + BOX_GAP;
    }
    for (centre, &rank) in centres.iter_mut().zip(ranks) {
        *centre -= (widths[rank] - BOX_GAP) / 2;
    }
    Columns { centres, crossings: vec![Vec::new(); links.len()] }
}
