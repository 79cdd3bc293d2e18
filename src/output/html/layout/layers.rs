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
/// A layer may be this wide before it is broken into rows, which are about this far apart.
const WIDE_LAYER: i64 = 750;
const ROW_PITCH: i64 = 160;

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
        let (ranks, is_broken) = rank(sizes, links);
        let bands = bands(sizes, &ranks);
        let sizes: Vec<Size> = sizes.iter().map(|size| size.unwrap_or_default()).collect();
        let mut columns = untangled(&sizes, &ranks, links, budget)
            .unwrap_or_else(|| side_by_side(&sizes, &ranks, links));
        if is_broken {
            pack(&mut columns, &sizes, &ranks, links);
        }
        let Columns { centres, mut crossings } = columns;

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

/// Each box goes as high as its links allow. A layer as wide as the cases of a switch could never
/// be seen at once, so it is broken into rows that make about a square. Also returns whether one was.
fn rank(sizes: &[Option<Size>], links: &Links) -> (Vec<usize>, bool) {
    let mut sources = vec![Vec::new(); sizes.len()];
    links.iter().for_each(|&(from, to)| sources[to].push(from));
    let stack = |room_for: &dyn Fn(usize) -> i64| {
        let (mut ranks, mut widths) = (vec![0; sizes.len()], vec![0; sizes.len()]);
        for (item, size) in sizes.iter().enumerate() {
            let Some(size) = size else { continue };
            let width = i64::from(size.width + BOX_GAP);
            let mut rank = sources[item].iter().map(|&from| ranks[from] + 1).max().unwrap_or(0);
            let room = room_for(item);
            while widths[rank] > 0 && widths[rank] + width > room {
                rank += 1;
            }
            ranks[item] = rank;
            widths[rank] += width;
        }
        (ranks, widths)
    };
    let (unbroken, widths) = stack(&|_| i64::MAX);
    let mut boxes = vec![0; sizes.len()];
    unbroken.iter().for_each(|&rank| boxes[rank] += 1);
    let (ranks, _) = stack(&|item| match unbroken[item] {
        // The two sides of a branch belong side by side, however wide they are.
        rank if boxes[rank] <= 3 => i64::MAX,
        rank => (widths[rank] * ROW_PITCH).isqrt().max(WIDE_LAYER),
    });
    let last = ranks.iter().max().map_or(0, |lowest| lowest + 1);
    let with_ports = ranks.iter().zip(sizes).map(|(&rank, size)| size.map_or(last, |_| rank));
    (with_ports.collect(), ranks != unbroken)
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

/// Centres each layer and closes its gaps, in the same order. dugong keeps long links straight, which
/// would make the rows of a broken layer as wide together as that layer was.
fn pack(columns: &mut Columns, sizes: &[Size], ranks: &[usize], links: &Links) {
    let mut layers: Vec<Vec<(&mut i32, i32)>> = ranks.iter().map(|_| Vec::new()).collect();
    for ((centre, size), &rank) in columns.centres.iter_mut().zip(sizes).zip(ranks) {
        layers[rank].push((centre, size.width + BOX_GAP));
    }
    for (crossings, &(from, _)) in columns.crossings.iter_mut().zip(links) {
        for (x, layer) in crossings.iter_mut().zip(&mut layers[ranks[from] + 1..]) {
            layer.push((x, LINK_GAP));
        }
    }
    for mut layer in layers {
        layer.sort_by_key(|(x, _)| **x);
        let mut left = -layer.iter().map(|(_, width)| width).sum::<i32>() / 2;
        for (x, width) in layer {
            *x = left + width / 2;
            left += width;
        }
    }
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
