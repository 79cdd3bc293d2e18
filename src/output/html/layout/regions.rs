//! Cuts a diagram into one small acyclic graph for each group, and each arrow into legs.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::{Arrow, Diagram};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Item {
    Node(usize),
    Group(usize),
    /// Where all arrows to one node leave the region, or turn back to its head.
    Port,
}

/// What lies directly in a group, or in none.
#[derive(Default)]
pub(super) struct Region {
    pub(super) items: Vec<Item>,
    /// Each leads from an item to a later one.
    pub(super) links: IndexSet<(usize, usize)>,
    /// By the node that they lead to.
    ports: FxHashMap<usize, usize>,
}

impl Region {
    fn add(&mut self, item: Item) -> usize {
        self.items.push(item);
        self.items.len() - 1
    }

    fn port_to(&mut self, node: usize) -> usize {
        *self.ports.entry(node).or_insert_with(|| {
            self.items.push(Item::Port);
            self.items.len() - 1
        })
    }
}

/// One link of one region.
#[derive(Clone, Copy)]
pub(super) struct Leg {
    pub(super) region: usize,
    pub(super) link: usize,
}

#[derive(Default)]
pub(super) struct Journey {
    pub(super) legs: Vec<Leg>,
    /// The group to whose head it returns after the last leg.
    pub(super) closes: Option<usize>,
}

/// An item, by its region and its number there.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    pub(super) region: usize,
    pub(super) item: usize,
}

pub(super) struct Regions {
    /// One for each group, and then the outermost.
    pub(super) all: Vec<Region>,
    /// For each arrow.
    pub(super) journeys: Vec<Journey>,
    node_seats: Vec<Seat>,
    group_seats: Vec<Option<Seat>>,
}

impl Regions {
    pub(super) fn new(diagram: &Diagram) -> Self {
        let outermost = diagram.groups.len();
        let mut regions = Self {
            all: (0..=outermost).map(|_| Region::default()).collect(),
            journeys: Vec::new(),
            node_seats: Vec::new(),
            group_seats: vec![None; outermost + 1],
        };
        for (index, node) in diagram.nodes.iter().enumerate() {
            let seat = regions.seat(node.group, Item::Node(index));
            regions.node_seats.push(seat);
            for group in std::iter::successors(node.group, |&inner| diagram.groups[inner].parent) {
                if regions.group_seats[group].is_none() {
                    let seat = regions.seat(diagram.groups[group].parent, Item::Group(group));
                    regions.group_seats[group] = Some(seat);
                }
            }
        }
        regions.journeys = diagram.arrows.iter().map(|arrow| regions.journey(arrow)).collect();
        regions.all.iter_mut().for_each(tie_loose_items);
        regions
    }

    pub(super) fn outermost(&self) -> usize {
        self.all.len() - 1
    }

    fn seat(&mut self, group: Option<usize>, item: Item) -> Seat {
        let region = group.unwrap_or(self.outermost());
        Seat { region, item: self.all[region].add(item) }
    }

    /// The seat of `node`, and then that of each group around it.
    pub(super) fn way_out(&self, node: usize) -> impl Iterator<Item = Seat> {
        std::iter::successors(Some(self.node_seats[node]), |seat| self.group_seats[seat.region])
    }

    fn journey(&mut self, arrow: &Arrow) -> Journey {
        if arrow.is_aside {
            return Journey::default();
        }
        let mut way_out: Vec<Seat> = self.way_out(arrow.from).collect();
        let level_of = |region| way_out.iter().position(|seat| seat.region == region);

        let target = self.node_seats[arrow.to];
        let headed = self.group_seats[target.region].filter(|_| target.item == 0);
        let closes = headed.and(level_of(target.region)).map(|_| target.region);
        let arrival = headed.filter(|_| closes.is_none()).unwrap_or(target);
        let Some(last) = level_of(arrival.region) else { return Journey::default() };
        if closes.is_none() && way_out[last].item >= arrival.item {
            return Journey::default();
        }

        way_out.truncate(last + 1);
        let legs = way_out.into_iter().map(|seat| {
            let region = &mut self.all[seat.region];
            let arrives = seat.region == arrival.region && closes.is_none();
            let end = if arrives { arrival.item } else { region.port_to(arrow.to) };
            Leg { region: seat.region, link: region.links.insert_full((seat.item, end)).0 }
        });
        Journey { legs: legs.collect(), closes }
    }
}

/// Hangs an item that no link reaches below the one before it. The head is then alone on top.
fn tie_loose_items(region: &mut Region) {
    let mut is_reached = vec![false; region.items.len()];
    region.links.iter().for_each(|&(_, to)| is_reached[to] = true);
    let loose = (1..region.items.len()).filter(|&item| !is_reached[item]);
    region.links.extend(loose.map(|item| (item - 1, item)));
}
