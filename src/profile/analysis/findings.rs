//! A few things worth knowing, in plain words. Each rests on enough samples, and only says what
//! was measured: where the cost is, never what removing it would gain.

use crate::graph::Origin;
use crate::graph::names::{Name, brief};
use crate::profile::{Costs, Method, Profile};

pub(crate) struct Finding {
    pub(crate) kind: &'static str,
    pub(crate) text: String,
    /// An index into the profile's methods, and one into that method's blocks.
    pub(crate) method: usize,
    pub(crate) block: usize,
    /// The cost behind it, by which findings are ranked.
    pub(crate) costs: Costs,
    /// Whether it rests on single instructions, which samples skid past, or on an inference.
    pub(crate) estimate: bool,
}

/// Twice what a figure needs, because a finding is the largest of many figures.
const LEAST_SAMPLES: u64 = 2 * super::ENOUGH_SAMPLES;
/// Percentages: of the profile for any finding, and for a loop to be named for its heat alone.
const LEAST_SHARE: f64 = 1.0;
const HOT_LOOP: f64 = 10.0;
/// The percentage of a loop or method from which an overhead stands out, and an inlined callee.
const NOTABLE_OVERHEAD: f64 = 10.0;
const NOTABLE_CALLEE: f64 = 30.0;

pub(in crate::profile) fn find(profile: &Profile) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (number, method) in
        profile.methods.iter().enumerate().filter(|(_, method)| matters(profile, &method.costs))
    {
        let mut search = Search { profile, method, number, findings: &mut findings };
        let loops =
            profile.ranked(method.own_loop_costs().into_iter().enumerate(), |(_, costs)| costs);
        let vectorised = method.graph.vectorised_loops();
        for (rank, (index, costs)) in
            loops.iter().enumerate().filter(|(_, (_, costs))| matters(profile, costs))
        {
            let place = search.loop_phrase(*index, rank == 0);
            search.hot_loop(*index, costs, &place, vectorised[*index]);
            search.overheads(Some(*index), costs, &place);
            search.ratios(*index, costs, &place);
            search.mispredictions(*index, costs, &place);
        }
        search.overheads(None, &method.costs, &brief(&method.name));
        search.inlined_callees();
    }
    // Whoever asks for an inlined callee is not asking about the rest of its host.
    findings.retain(|finding| {
        let method = &profile.methods[finding.method];
        let code = &method.graph.blocks[finding.block].instructions;
        profile.query.as_ref().is_none_or(|query| {
            method.is_called(query) || code.iter().any(|&at| method.is_inlined_from(at, query))
        })
    });
    profile.ranked(findings, |finding| &finding.costs)
}

fn matters(profile: &Profile, costs: &Costs) -> bool {
    profile.samples(costs) >= LEAST_SAMPLES && profile.share(costs, &profile.total) >= LEAST_SHARE
}

struct Search<'a> {
    profile: &'a Profile,
    method: &'a Method,
    number: usize,
    findings: &'a mut Vec<Finding>,
}

impl Search<'_> {
    fn add(
        &mut self,
        kind: &'static str,
        text: String,
        block: usize,
        costs: &Costs,
        estimate: bool,
    ) {
        if matters(self.profile, costs) {
            self.findings.push(Finding {
                kind,
                text,
                method: self.number,
                block,
                costs: costs.clone(),
                estimate,
            });
        }
    }

    fn loop_phrase(&self, index: usize, is_hottest: bool) -> String {
        let (header, name) = (self.method.graph.loop_name(index), brief(&self.method.name));
        let origin = self
            .method
            .loop_callee(index)
            .map(|callee| format!(", inlined from {}", Name::new(callee).short()));
        let origin = origin.unwrap_or_default();
        if is_hottest {
            format!("the hottest loop of {name} ({header}{origin})")
        } else {
            format!("a loop of {name} ({header}{origin})")
        }
    }

    /// Whether the instruction at `at` is in this loop, and in none inside it.
    fn is_own(&self, at: usize, index: usize) -> bool {
        let graph = &self.method.graph;
        graph.blocks[graph.instructions[at].block].innermost_loop == Some(index)
    }

    fn hot_loop(&mut self, index: usize, costs: &Costs, place: &str, vectorised: bool) {
        let share = self.profile.share(costs, &self.profile.total);
        if share >= HOT_LOOP {
            // Only IR says so for certain.
            let verb = if self.method.graph.origin == Origin::Dump { "is" } else { "looks" };
            let text = format!(
                "{share:.0} % of the profile is in {place}, which {verb} {}",
                if vectorised { "vectorised" } else { "scalar" }
            );
            self.add(
                "hot-loop",
                text,
                self.profile.hottest_block(self.method, |at| self.is_own(at, index)),
                costs,
                false,
            );
        }
    }

    /// In one loop; or in the whole method, for the kinds that none of its loops was named for.
    fn overheads(&mut self, within: Option<usize>, whole: &Costs, place: &str) {
        let (profile, method, kinds) = (self.profile, self.method, self.method.overhead_kinds());
        for (kind, costs) in
            method.overheads_among(|at| within.is_none_or(|index| self.is_own(at, index)))
        {
            let is_known = within.is_none()
                && self.findings.iter().any(|f| f.method == self.number && f.kind == kind.key());
            let share = profile.share(&costs, whole);
            if share >= NOTABLE_OVERHEAD && !is_known {
                let block = profile.hottest_block(method, |at| {
                    kinds[at] == Some(kind) && within.is_none_or(|index| self.is_own(at, index))
                });
                let text =
                    format!("{share:.0} % of the samples in {place} fall on {}", kind.plural());
                self.add(
                    kind.key(),
                    text,
                    block,
                    &costs,
                    !profile.primary_event().is_some_and(|event| event.is_precise()),
                );
            }
        }
    }

    fn ratios(&mut self, index: usize, costs: &Costs, place: &str) {
        for reading in self
            .profile
            .ratios
            .of(costs)
            .filter(|reading| reading.grade() >= 2 && reading.value <= 100.0)
        {
            let text = format!(
                "{:.0} % is the {} rate in {place}",
                reading.value, reading.ratio.definition.label
            );
            let block = self.profile.hottest_block(self.method, |at| self.is_own(at, index));
            self.add(reading.ratio.definition.key, text, block, costs, reading.ratio.estimate);
        }
    }

    fn mispredictions(&mut self, index: usize, costs: &Costs, place: &str) {
        const OFTEN: f64 = 20.0;
        let own = self
            .method
            .branches
            .iter()
            .flat_map(|branches| &branches.taken)
            .filter(|&(&at, _)| self.is_own(at, index));
        let Some((&at, counts)) = own.max_by_key(|(_, counts)| counts.mispredicted) else { return };
        if let Some(rate) = counts
            .mispredict_percent()
            .filter(|&rate| rate >= OFTEN && counts.mispredicted >= LEAST_SAMPLES)
        {
            let branch = &self.method.graph.instructions[at];
            let text = format!(
                "{rate:.0} % of the taken branches at {:#x} in {place} were mispredicted",
                branch.offset.0
            );
            self.add("mispredicted", text, branch.block, costs, false);
        }
    }

    fn inlined_callees(&mut self) {
        let (profile, method) = (self.profile, self.method);
        let graph = &method.graph;
        let Some(callee) =
            method.inlined.iter().find(|callee| !Name::new(&callee.name).is_library()).filter(
                |callee| profile.share(&callee.total_costs, &method.costs) >= NOTABLE_CALLEE,
            )
        else {
            return;
        };
        let share = profile.share(&callee.total_costs, &method.costs);
        let is_from = |at: usize| {
            graph
                .inlined_through(&graph.instructions[at])
                .any(|call| graph.inlined[call].name == callee.name)
        };
        let text = format!(
            "{share:.0} % of {} is {}, inlined there",
            brief(&method.name),
            Name::new(&callee.name).short()
        );
        self.add(
            "inlined",
            text,
            profile.hottest_block(method, is_from),
            &callee.total_costs,
            graph.origin == Origin::Dump,
        );
    }
}
