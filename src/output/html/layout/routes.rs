//! Joins an arrow's legs into one line. It runs straight down beside the boxes of a layer, and
//! moves sideways only between layers.

use super::layers::Layers;
use super::regions::{Item, Leg, Regions};
use super::{Arrow, Point, Rect, SIDE, TOP};

/// How far below a head's top the arrow back to it arrives.
const RETURN_DEPTH: i32 = 12;
/// How far a detour keeps from the layer above it, and from the side of a group.
const CLEARANCE: i32 = 7;

pub(super) struct Map<'a> {
    pub(super) regions: &'a Regions,
    pub(super) layers: &'a [Layers],
    /// Where each region's own coordinates start.
    pub(super) origins: &'a [Point],
}

impl Map<'_> {
    /// `closed` is the box of the group that it returns to the head of.
    pub(super) fn route(
        &self,
        legs: &[Leg],
        from: Rect,
        to: Rect,
        closed: Option<Rect>,
    ) -> Vec<Point> {
        let mut line = Line::default();
        for leg in legs {
            let (region, layers) = (&self.regions.all[leg.region], &self.layers[leg.region]);
            let (origin @ [left, top], (start, end)) =
                (self.origins[leg.region], region.links[leg.link]);
            let crossings = layers.crossings[leg.link].iter().map(|x| left + x);
            let arrival = match region.items[end] {
                Item::Node(_) => [to.centre(), to.y],
                Item::Group(_) => [to.centre(), to.y - TOP],
                Item::Port => {
                    let port = layers.boxes[end].moved(origin);
                    [port.x, port.y]
                }
            };
            if line.0.is_empty() {
                let heading = crossings.clone().next().unwrap_or(arrival[0]);
                let inset = from.width / 4;
                line.go([heading.clamp(from.x + inset, from.right() - inset), from.bottom()]);
            }
            let bands = &layers.bands[layers.ranks[start]..];
            line.go([line.x(), top + bands[0].end]);
            for (x, band) in crossings.zip(&bands[1..]) {
                line.go([x, top + band.start]);
                line.go([x, top + band.end]);
            }
            line.go(arrival);
        }
        match (closed, line.0.last()) {
            (Some(group), Some(&[x, y])) => {
                let (lane, side) = if x <= group.centre() {
                    (group.x + SIDE / 2, to.x)
                } else {
                    (group.right() - SIDE / 2, to.right())
                };
                line.0.extend([
                    [lane, y],
                    [lane, to.y + RETURN_DEPTH],
                    [side, to.y + RETURN_DEPTH],
                ]);
            }
            (None, Some(_)) => line.go([to.centre(), to.y]),
            (_, None) => {}
        }
        line.0
    }

    /// The way of an arrow that goes aside: below its layer to the right edge of its group, down
    /// that edge, and so on outwards. No box lies there. It can only end outside every group.
    pub(super) fn detour(
        &self,
        arrow: &Arrow,
        nodes: &[Rect],
        groups: &[Option<Rect>],
    ) -> Vec<Point> {
        let (from, to, whole) = (nodes[arrow.from], nodes[arrow.to], self.regions.outermost());
        if self.regions.way_out(arrow.to).count() > 1 {
            return Vec::new();
        }
        let mut x = from.right() - 2 * CLEARANCE;
        let mut points = vec![[x, from.bottom()]];
        for seat in self.regions.way_out(arrow.from) {
            let layers = &self.layers[seat.region];
            let below = self.origins[seat.region][1] + layers.bands[layers.ranks[seat.item]].end;
            let lane = match groups.get(seat.region).copied().flatten() {
                Some(group) => group.right() - CLEARANCE,
                None => self.layers[whole].size.width + 2 * CLEARANCE,
            };
            points.extend([[x, below + CLEARANCE], [lane, below + CLEARANCE]]);
            x = lane;
        }
        let above = to.y - 3 * CLEARANCE;
        points.extend([[x, above], [to.centre(), above], [to.centre(), to.y]]);
        points
    }
}

#[derive(Default)]
struct Line(Vec<Point>);

impl Line {
    fn x(&self) -> i32 {
        self.0.last().map_or(0, |&[x, _]| x)
    }

    /// A straight stretch keeps only its ends.
    fn go(&mut self, point: Point) {
        match &mut self.0[..] {
            [.., last] if *last == point => {}
            [.., before, last] if before[0] == point[0] && last[0] == point[0] => *last = point,
            _ => self.0.push(point),
        }
    }
}
