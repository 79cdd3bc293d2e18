//! The data of the flame graph and of the threads' activity. `page/types.d.ts` has the same types.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use serde::Serialize;

use super::figures::{Figures, Place};
use crate::profile::Costs;
use crate::profile::call_tree::{Direction, Limits};
use crate::view::{Activity, FrameKind, Links, StacksView, TreeRow, View, thread_rows};

const MOST_THREADS: usize = 12;
/// Of each of the two trees. With the rests, that is up to about 600 KB.
const LIMITS: Limits = Limits { least_share: 0.01, most_nodes: 5000, most_children: usize::MAX };

#[derive(Serialize)]
pub(super) struct FlameData {
    frames: Vec<Frame>,
    callees: Vec<Node>,
    callers: Vec<Node>,
    threads: Vec<Thread>,
    /// In seconds. It is zero if samples have no times.
    interval: f64,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
struct Frame {
    label: String,
    /// Its full name, if that says more.
    #[serde(skip_serializing_if = "String::is_empty")]
    name: String,
    kind: &'static str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    inferred: bool,
}

/// Its parent, its frame, its place, whether its cost is a lower bound, and its costs.
#[derive(Serialize)]
struct Node(Option<usize>, usize, Option<Place>, u8, Vec<Cost>);

/// A row of threads, an event, and the samples and the count there.
type Cost = [u64; 4];

#[derive(Serialize)]
struct Thread {
    label: String,
    filter: Option<String>,
    figures: Figures,
    activity: Vec<u64>,
}

impl FlameData {
    /// A page of one METHOD names no other, so it has none.
    pub(super) fn new(view: View, links: &Links) -> Option<Self> {
        let profile = view.profile;
        if view.query().is_some() || profile.total.is_empty() {
            return None;
        }
        let stacks = StacksView::new(view, |function| links.number_of(function.id).is_some());
        let threads = thread_rows(profile, &stacks.paths.threads, MOST_THREADS);
        let mut row_of_thread = vec![0; stacks.paths.threads.len()];
        for (number, row) in threads.iter().enumerate() {
            row.members.iter().for_each(|&thread| row_of_thread[thread] = number as u64);
        }
        // Each node has a cost for each event of each thread, so a page with many has fewer nodes.
        let figures = (threads.len() * profile.events.len()).isqrt();
        let limits = Limits { most_nodes: LIMITS.most_nodes / figures.div_ceil(2), ..LIMITS };
        let tree = |direction| stacks.tree(direction, limits);
        let (callees, callers) =
            rayon::join(|| tree(Direction::ToCallees), || tree(Direction::ToCallers));

        let mut frames = IndexSet::new();
        let mut node = |row: TreeRow| {
            let mut by_row: BTreeMap<u64, Costs> = BTreeMap::new();
            for (thread, costs) in &row.by_thread {
                *by_row.entry(row_of_thread[*thread]).or_default() += costs;
            }
            let costs = by_row.iter().flat_map(|(&thread, costs)| {
                let of_events = profile.events.iter().map(|event| event.of(costs)).zip(0..);
                let sampled = of_events.filter(|(cost, _)| cost.samples > 0);
                sampled.map(move |(cost, event)| [thread, event, cost.samples, cost.count])
            });
            let is_shown = row.host().is_some_and(|host| links.number_of(host.id).is_some());
            let place =
                if is_shown { row.place().and_then(|it| Place::new(links, it)) } else { None };
            let (parent, is_lower_bound) = (row.parent, row.total.is_lower_bound.into());
            Node(
                parent,
                frames.insert_full(Frame::new(row)).0,
                place,
                is_lower_bound,
                costs.collect(),
            )
        };
        let callees = callees.into_iter().map(&mut node).collect();
        let callers = callers.into_iter().map(&mut node).collect();

        let activity = Activity::new(profile, &stacks.paths.threads, &threads);
        let interval = activity.as_ref().map_or(0.0, |it| it.interval as f64 / 1e9);
        let mut samples = activity.into_iter().flat_map(|activity| activity.samples);
        let threads = threads.into_iter().map(|row| Thread {
            figures: Figures::new(&row.figures),
            label: row.label,
            filter: row.filter,
            activity: samples.next().unwrap_or_default(),
        });
        Some(Self {
            frames: Vec::from_iter(frames),
            callees,
            callers,
            threads: threads.collect(),
            interval,
        })
    }
}

impl Frame {
    fn new(row: TreeRow) -> Self {
        let kind = match row.kind {
            FrameKind::Function if row.host().is_some_and(|it| it.is_in_kernel()) => "kernel",
            FrameKind::Function => "function",
            FrameKind::Inlined => "inlined",
            FrameKind::Missing => "missing",
            FrameKind::Rest => "rest",
        };
        let name = if row.name == row.label { String::new() } else { row.name };
        Self { label: row.label, name, kind, inferred: row.is_inferred }
    }
}
