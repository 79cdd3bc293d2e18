//! Where boxes and arrows go. It knows nothing of blocks or costs.
//!
//! Each group is laid out by itself, and is then one box among those around it. So groups never
//! overlap, whatever follows a loop is drawn below all of it, and a large graph is many small
//! problems. An arrow leaves a group through a port on its lower side:
//!
//! ```text
//!   ┌────────┼───────┐
//!   │ ╭─► [head]     │
//!   │ │    │   ╰─╮   │
//!   │ │  [body]  │   │
//!   │ ╰────o     o   │   ports: back to the head, and out
//!   └────────────┼───┘
//! ```

mod layers;
mod regions;
mod routes;

use serde::Serialize;

use layers::{Budget, Layers};
use regions::{Item, Regions};

/// Nodes come from the top down, and those of a group in one stretch that starts with its head.
#[derive(Default)]
pub(super) struct Diagram {
    pub(super) nodes: Vec<Node>,
    pub(super) groups: Vec<Group>,
    pub(super) arrows: Vec<Arrow>,
}

pub(super) struct Node {
    pub(super) size: Size,
    pub(super) group: Option<usize>,
}

pub(super) struct Group {
    /// The group around it, which comes earlier.
    pub(super) parent: Option<usize>,
    pub(super) least_width: i32,
}

pub(super) struct Arrow {
    pub(super) from: usize,
    pub(super) to: usize,
    /// It has no say in the placement, and goes around everything on the right.
    pub(super) is_aside: bool,
}

pub(super) struct Layout {
    pub(super) size: Size,
    pub(super) nodes: Vec<Rect>,
    /// A group without nodes has no box.
    pub(super) groups: Vec<Option<Rect>>,
    /// For each arrow. One that enters a group from the side or closes no group has no route.
    pub(super) routes: Vec<Vec<Point>>,
}

/// In CSS pixels.
pub(super) type Point = [i32; 2];

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(super) struct Size {
    pub(super) width: i32,
    pub(super) height: i32,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(super) struct Rect {
    x: i32,
    y: i32,
    width: i32,
    height: i32,
}

impl Rect {
    fn centre(self) -> i32 {
        self.x + self.width / 2
    }

    fn right(self) -> i32 {
        self.x + self.width
    }

    fn bottom(self) -> i32 {
        self.y + self.height
    }

    fn moved(self, [x, y]: Point) -> Self {
        Self { x: self.x + x, y: self.y + y, ..self }
    }
}

/// Around a group's contents: for the arrow back to its head, and for its title.
const SIDE: i32 = 28;
const TOP: i32 = 40;
const BOTTOM: i32 = 12;

pub(super) fn lay_out(diagram: &Diagram) -> Layout {
    let regions = Regions::new(diagram);
    let layers = stack_from_the_inside(diagram, &regions);

    let whole = regions.outermost();
    let mut nodes = vec![Rect::default(); diagram.nodes.len()];
    let mut groups = vec![None; diagram.groups.len()];
    let mut origins = vec![[0, 0]; layers.len()];
    for region in std::iter::once(whole).chain(0..whole) {
        for (item, rect) in regions.all[region].items.iter().zip(&layers[region].boxes) {
            let rect = rect.moved(origins[region]);
            match *item {
                Item::Node(node) => nodes[node] = rect,
                Item::Group(group) => {
                    groups[group] = Some(rect);
                    origins[group] = [rect.centre() - layers[group].size.width / 2, rect.y + TOP];
                }
                Item::Port => {}
            }
        }
    }
    let map = routes::Map { regions: &regions, layers: &layers, origins: &origins };
    let routes = diagram.arrows.iter().zip(&regions.journeys).map(|(arrow, journey)| {
        if arrow.is_aside {
            return map.detour(arrow, &nodes, &groups);
        }
        let closed = journey.closes.and_then(|group| groups[group]);
        map.route(&journey.legs, nodes[arrow.from], nodes[arrow.to], closed)
    });
    Layout { routes: routes.collect(), size: layers[whole].size, nodes, groups }
}

/// A group's size is known only once its contents are placed.
fn stack_from_the_inside(diagram: &Diagram, regions: &Regions) -> Vec<Layers> {
    let mut budget = Budget::default();
    let mut layers: Vec<Layers> = regions.all.iter().map(|_| Layers::default()).collect();
    for region in (0..regions.outermost()).rev().chain([regions.outermost()]) {
        let size = |item: &Item| match *item {
            Item::Node(node) => Some(diagram.nodes[node].size),
            Item::Group(group) => Some(Size {
                width: (layers[group].size.width + 2 * SIDE).max(diagram.groups[group].least_width),
                height: layers[group].size.height + TOP + BOTTOM,
            }),
            Item::Port => None,
        };
        let sizes: Vec<_> = regions.all[region].items.iter().map(size).collect();
        layers[region] = Layers::new(&sizes, &regions.all[region].links, &mut budget);
    }
    layers
}
