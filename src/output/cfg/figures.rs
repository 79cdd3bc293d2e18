//! The figures of the annotated CFG, as `label: value`.

use rayon::prelude::*;

use crate::profile::ratios::Reading;
use crate::profile::{Costs, Event, Method, Profile};
use crate::view::{MethodView, View};

pub(super) struct Figures<'a> {
    profile: &'a Profile,
    /// Those that get figures, hottest first.
    pub(super) methods: Vec<MethodView<'a>>,
    /// The events that hit annotated code, and their labels.
    events: Vec<(&'a Event, String)>,
}

impl<'a> Figures<'a> {
    pub(super) fn new(view: View<'a>) -> Self {
        let (profile, placed) = (view.profile, Vec::from_iter(view.placed()));
        let annotated: Costs = placed.iter().map(|function| function.costs()).sum();
        let methods =
            placed.into_par_iter().with_max_len(4).filter_map(|it| view.method(it)).collect();
        // c1visualizer cuts a method's name at its first parenthesis.
        let label = |event: &Event| {
            event.name.replace(|c: char| !c.is_ascii_alphanumeric() && !"-_:./=+".contains(c), "_")
        };
        let events = profile.events.iter().filter(|event| event.of(&annotated).samples > 0);
        Self { profile, methods, events: events.map(|event| (event, label(event))).collect() }
    }

    /// Padded with zeros, so that c1visualizer's sorting by text sorts by share.
    fn shares(&self, part: &Costs, whole: &Costs) -> Vec<String> {
        self.events
            .iter()
            .map(|(event, label)| format!("{label}: {:05.2}%", event.share(part, whole)))
            .collect()
    }

    fn ratios(&self, costs: &Costs) -> Vec<String> {
        let figure = |reading: Reading| {
            format!(
                "{}: {reading}",
                reading.ratio.definition.key.trim_end_matches("_percent").replace('_', "-")
            )
        };
        self.profile.ratios.of(costs).map(figure).collect()
    }

    /// What goes before the method's name.
    pub(super) fn prefix(&self, method: Method) -> String {
        let mut figures = self.shares(method.costs(), &self.profile.total);
        figures.extend(self.ratios(method.costs()));
        if let Some((branches, ipc)) =
            method.branches().and_then(|branches| Some((branches, branches.average_ipc?)))
        {
            figures
                .push(format!("lbr-ipc: {ipc:.2}, lbr-coverage: {:.1}%", branches.ipc_coverage()));
        }
        figures.extend(method.is_shared().then(|| "shared".to_owned()));
        format!("[{}] ", figures.join(", "))
    }

    /// What goes before the name in c1visualizer's short form: the first share, with one dot.
    pub(super) fn short_prefix(&self, method: Method) -> String {
        let shares = self.shares(method.costs(), &self.profile.total);
        let (label, share) = shares.first().and_then(|it| it.rsplit_once(' ')).unwrap_or_default();
        format!("[{} {share}] ", label.replace('.', "_"))
    }

    /// For a block that cost `costs`, and is the graph's block at `index` if it is one of them.
    pub(super) fn flags(&self, method: Method, costs: &Costs, index: Option<usize>) -> Vec<String> {
        let graph = method.graph;
        let mut flags = self.shares(costs, method.costs());
        flags.extend(
            self.profile
                .primary_event()
                .and_then(|event| event.hotness(costs, method.costs()))
                .map(|hotness| hotness.flag().to_owned()),
        );
        flags.extend(self.ratios(costs));
        if let Some((branches, index)) = method.branches().zip(index) {
            let block = &graph.blocks[index];
            let edges = block
                .successors
                .iter()
                .filter_map(|&to| Some((to, branches.edges.get(&(index, to))?)));
            flags.extend(edges.map(|(to, counts)| {
                format!(
                    "to {}: {}",
                    super::escape::harmless(&graph.blocks[to].name),
                    counts.count()
                )
            }));
            let heads = block.innermost_loop.filter(|&around| graph.loops[around].header == index);
            flags.extend(
                heads
                    .and_then(|around| branches.trips[around])
                    .map(|trips| format!("trips: {trips:.1}")),
            );
        }
        flags
    }

    /// The rows of an instruction, as labels and values.
    pub(super) fn rows(&self, method: Method, index: usize) -> Vec<(&str, String)> {
        let costs = &method.instruction_costs()[index];
        let events = if costs.is_empty() { &[][..] } else { &self.events[..] };
        let mut rows: Vec<_> = (events.iter())
            .map(|(event, label)| {
                (
                    label.as_str(),
                    format!(
                        "{} ({:.2}%)",
                        event.of(costs).count,
                        event.share(costs, method.costs())
                    ),
                )
            })
            .collect();
        if let Some(branches) = method.branches() {
            rows.extend(
                branches.cycles.get(&index).map(|cycles| ("lbr-cycles", cycles.to_string())),
            );
            rows.extend(branches.ipc[index].map(|ipc| ("lbr-ipc", format!("{ipc:.2}"))));
            if let Some(counts) = branches.taken.get(&index) {
                rows.push(("taken", counts.taken.to_string()));
                rows.extend(
                    counts.mispredict_percent().map(|rate| ("mispredicted", format!("{rate:.2}%"))),
                );
            }
        }
        rows
    }
}
