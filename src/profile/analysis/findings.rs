//! A few things worth knowing, in plain words. Each rests on enough samples, and only says what
//! was measured: where the cost is, never what removing it would gain.

use rayon::prelude::*;

use super::loops::Loop;
use crate::costs::{Costs, ENOUGH_SAMPLES};
use crate::graph::{Origin, SourceLine};
use crate::names::Name;
use crate::profile::function::Function;
use crate::profile::method::Method;
use crate::profile::model::Profile;
use crate::profile::sums::Sum;
use crate::text::file_name;

pub(crate) struct Finding<'p> {
    pub(crate) kind: &'static str,
    pub(crate) text: String,
    pub(crate) method: Method<'p>,
    /// The block that has most of the cost.
    pub(crate) block: usize,
    /// The own line that has most of the cost.
    pub(crate) source: Option<SourceLine>,
    /// The cost behind it, by which findings are ranked.
    pub(crate) costs: Costs,
    /// Whether it rests on single instructions, which samples skid past, or on an inference.
    pub(crate) estimate: bool,
}

/// Twice what a figure needs, because a finding is the largest of many figures.
const LEAST_SAMPLES: u64 = 2 * ENOUGH_SAMPLES;
/// Percentages: of the profile for any finding, and for a loop to be named for its heat alone.
const LEAST_SHARE: f64 = 1.0;
const HOT_LOOP: f64 = 10.0;
/// The percentage of a loop or method from which an overhead stands out, and an inlined callee.
const NOTABLE_OVERHEAD: f64 = 10.0;
const NOTABLE_CALLEE: f64 = 30.0;

/// The findings in `functions`, most costly first. Each depends on its own function alone.
pub(crate) fn find<'p>(
    profile: &'p Profile,
    functions: impl Iterator<Item = Function<'p>>,
) -> Vec<Finding<'p>> {
    let hot: Vec<Function> = functions.filter(|it| matters(profile, it.costs())).collect();
    let methods = hot.into_par_iter().filter_map(Function::method);
    let findings: Vec<Finding> = methods.flat_map_iter(|it| in_method(it.in_summary())).collect();
    profile.ranked(findings, |finding| &finding.costs)
}

fn matters(profile: &Profile, costs: &Costs) -> bool {
    profile.samples(costs) >= LEAST_SAMPLES && profile.share(costs, &profile.total) >= LEAST_SHARE
}

fn in_method(method: Method<'_>) -> Vec<Finding<'_>> {
    let mut search = Search { profile: method.profile, method, findings: Vec::new() };
    for (rank, hot) in method.hot_loops().iter().enumerate() {
        if matters(method.profile, &hot.own_costs) {
            let place = loop_phrase(hot, rank == 0);
            search.hot_loop(hot, &place);
            search.overheads(Some(hot), &place);
            search.ratios(hot, &place);
            search.mispredictions(hot, &place);
        }
    }
    search.overheads(None, &method.label());
    search.inlined_callee();
    search.findings
}

/// A loop as people look for it: by its line if it has one, and by its block after that.
fn loop_phrase(hot: &Loop, is_hottest: bool) -> String {
    let (header, method) = (hot.name(), hot.method.label());
    let origin =
        hot.callee.as_ref().map(|callee| format!(", inlined from {}", Name::new(callee).short()));
    let origin = origin.unwrap_or_default();
    match &hot.source {
        Some(SourceLine { file, line }) => {
            let file = file_name(&hot.method.source().file(file).shown_path);
            format!("the loop at {file}:{line} ({header} of {method}{origin})")
        }
        None if is_hottest => format!("the hottest loop of {method} ({header}{origin})"),
        None => format!("a loop of {method} ({header}{origin})"),
    }
}

struct Search<'p> {
    profile: &'p Profile,
    method: Method<'p>,
    findings: Vec<Finding<'p>>,
}

impl<'p> Search<'p> {
    /// Adds a finding that is about the instructions for which `is_about` holds.
    fn add(
        &mut self,
        kind: &'static str,
        text: String,
        estimate: bool,
        is_about: impl Fn(usize) -> bool,
    ) -> Option<&mut Finding<'p>> {
        let method = self.method;
        let blocks = method.sums_by(|at| is_about(at).then(|| method.graph.instructions[at].block));
        let costs = blocks.iter().map(|block| &block.costs).sum();
        if !matters(self.profile, &costs) {
            return None;
        }
        let own_line = |at: usize| method.frames().own(at)?.source_line();
        let lines = method.sums_by(|at| if is_about(at) { own_line(at) } else { None });
        let source = lines.into_iter().next().map(|line| line.key);
        let block = blocks[0].key;
        self.findings.push(Finding { kind, text, method, block, source, costs, estimate });
        self.findings.last_mut()
    }

    fn hot_loop(&mut self, hot: &Loop, place: &str) {
        let (method, share) =
            (self.method, self.profile.share(&hot.own_costs, &self.profile.total));
        if share >= HOT_LOOP {
            // Only IR says so for certain.
            let verb = if method.graph.origin == Origin::Dump { "is" } else { "looks" };
            let shape = if hot.is_vectorised() { "vectorised" } else { "scalar" };
            let text = format!("{share:.0} % of the profile is in {place}, which {verb} {shape}");
            self.add("hot-loop", text, false, |at| method.loop_of(at) == Some(hot.index));
        }
    }

    /// In one loop; or in the whole method, for the kinds that none of its loops was named for.
    fn overheads(&mut self, within: Option<&Loop>, place: &str) {
        let (profile, method, kinds) = (self.profile, self.method, self.method.overhead_kinds());
        let is_within = |at: usize| within.is_none_or(|hot| method.loop_of(at) == Some(hot.index));
        let whole = within.map_or(method.costs(), |hot| &hot.own_costs);
        let skids = !profile.primary_event().is_some_and(|event| event.is_precise());
        for Sum { key: kind, costs, .. } in method.sums_by(|at| kinds[at].filter(|_| is_within(at)))
        {
            let is_known = within.is_none() && self.findings.iter().any(|it| it.kind == kind.key());
            let share = profile.share(&costs, whole);
            if share >= NOTABLE_OVERHEAD && !is_known {
                let text =
                    format!("{share:.0} % of the samples in {place} fall on {}", kind.plural());
                self.add(kind.key(), text, skids, |at| kinds[at] == Some(kind) && is_within(at));
            }
        }
    }

    /// A loop's ratios include its inner loops, so one counts only if the loop's own code has it too.
    fn ratios(&mut self, hot: &Loop, place: &str) {
        let method = self.method;
        for reading in self.profile.ratios.of(hot.costs()) {
            let is_own = reading.ratio.of(&hot.own_costs).is_some_and(|own| own.grade() >= 2);
            if is_own && reading.grade() >= 2 && reading.value <= 100.0 {
                let definition = reading.ratio.definition;
                let text =
                    format!("{:.0} % is the {} rate in {place}", reading.value, definition.label);
                let is_about = |at| method.loop_of(at) == Some(hot.index);
                self.add(definition.key, text, reading.ratio.estimate, is_about);
            }
        }
    }

    fn mispredictions(&mut self, hot: &Loop, place: &str) {
        const OFTEN: f64 = 20.0;
        let method = self.method;
        let is_own = |at: usize| method.loop_of(at) == Some(hot.index);
        let taken = method.branches().into_iter().flat_map(|branches| &branches.taken);
        let worst = taken.filter(|&(&at, _)| is_own(at)).max_by_key(|(_, it)| it.mispredicted);
        let Some((&at, counts)) = worst else { return };
        let rate = counts.mispredict_percent().unwrap_or(0.0);
        if rate >= OFTEN && counts.mispredicted >= LEAST_SAMPLES {
            let branch = &method.graph.instructions[at];
            let text = format!(
                "{rate:.0} % of the taken branches at {:#x} in {place} were mispredicted",
                branch.offset.0
            );
            if let Some(finding) = self.add("mispredicted", text, false, is_own) {
                finding.block = branch.block;
                finding.source = method.frames().own(at).and_then(|frame| frame.source_line());
            }
        }
    }

    fn inlined_callee(&mut self) {
        let method = self.method;
        let Some(callee) = method.source().inlined.iter().find(|callee| !callee.in_library) else {
            return;
        };
        let (name, share) =
            (&callee.total.key, self.profile.share(&callee.total.costs, method.costs()));
        if share >= NOTABLE_CALLEE {
            let short = Name::new(name).short();
            let text = format!("{share:.0} % of {} is {short}, inlined there", method.label());
            let is_from = |at| method.frames().inlined(at).any(|frame| frame.function == *name);
            self.add("inlined", text, callee.approximate, is_from);
        }
    }
}
