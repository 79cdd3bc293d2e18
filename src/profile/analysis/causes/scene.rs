//! The code that the rules look at, with its waits and its data flow.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::verdict::{Cause, Certainty, Verdict};
use crate::costs::Costs;
use crate::graph::Instruction;
use crate::graph::dataflow::{Access, Dataflow, Region};
use crate::profile::method::Method;

/// An instruction is listed as evidence if it has this part of the wait of the first.
const TELLING: f64 = 0.1;

/// A loop without its inner loops, or the code of a function that is in no loop.
pub(crate) struct Scene<'a, 'p> {
    pub(crate) method: Method<'p>,
    /// The index of the loop.
    pub(crate) within: Option<usize>,
    pub(crate) costs: &'a Costs,
    /// Its instructions, without those that hardly ever run.
    pub(super) code: Vec<usize>,
    waits: &'a FxHashMap<usize, u64>,
    region: Region,
    dataflow: OnceCell<Option<Dataflow>>,
}

impl<'a, 'p> Scene<'a, 'p> {
    /// `waits` are the method's likely waits.
    pub(crate) fn new(
        method: Method<'p>,
        within: Option<usize>,
        costs: &'a Costs,
        waits: &'a FxHashMap<usize, u64>,
    ) -> Self {
        let graph = method.graph;
        // A call takes long enough to be sampled, so one that never was is on a rare path. Such
        // paths grow a buffer or report an error, and would hide what the loop does otherwise.
        let is_rare = |block: usize| {
            let is_idle_call = |&at: &usize| {
                graph.instructions[at].flow.is_call() && waits.get(&at).is_none_or(|&it| it == 0)
            };
            method.block_costs()[block].is_empty()
                && graph.blocks[block].instructions.iter().any(is_idle_call)
        };
        let mut region = Region::new(graph, within, is_rare);
        if within.is_some() && !region.is_closed() {
            region = Region::new(graph, within, |_| false);
        }
        let code = region.instructions(graph).filter(|&at| method.loop_of(at) == within).collect();
        Self { method, within, costs, code, waits, region, dataflow: OnceCell::new() }
    }

    pub(super) fn dataflow(&self) -> Option<&Dataflow> {
        self.dataflow.get_or_init(|| Dataflow::new(self.method.graph, &self.region)).as_ref()
    }

    pub(super) fn instruction(&self, at: usize) -> &'p Instruction {
        &self.method.graph.instructions[at]
    }

    pub(super) fn those(
        &self,
        holds: impl Fn(&Instruction) -> bool,
    ) -> impl Iterator<Item = usize> {
        self.code.iter().copied().filter(move |&at| holds(self.instruction(at)))
    }

    pub(super) fn accesses(&self) -> impl Iterator<Item = &Access> {
        let all = self.dataflow().map_or(&[][..], Dataflow::accesses);
        all.iter().filter(|access| self.method.loop_of(access.at) == self.within)
    }

    /// From 0 to 1.
    pub(super) fn part(&self, count: u64) -> f64 {
        count as f64 / self.method.profile.weight(self.costs).max(1) as f64
    }

    pub(super) fn wait(&self, at: usize) -> f64 {
        self.part(self.waits.get(&at).copied().unwrap_or(0))
    }

    /// The instruction that is waited for longest, and its wait.
    pub(crate) fn slowest(&self) -> Option<(usize, f64)> {
        let waits = self.code.iter().rev().map(|&at| (at, self.wait(at).min(1.0)));
        waits.max_by(|one, other| one.1.total_cmp(&other.1))
    }

    /// Whether a callee or an inner loop may take more time than its own instructions.
    pub(super) fn has_other_work(&self) -> bool {
        let all = self.within.map_or(self.method.costs(), |it| &self.method.loop_costs()[it]);
        self.method.profile.share(self.costs, all) < 80.0
            || self.those(|it| it.flow.is_call()).next().is_some()
    }

    /// Blames `suspects`, if at least that part of the wait is for them.
    pub(super) fn blame(
        &self,
        suspects: impl IntoIterator<Item = usize>,
        least: f64,
        cause: impl FnOnce(usize) -> Cause,
    ) -> Option<Verdict> {
        let mut evidence: Vec<usize> = suspects.into_iter().collect();
        evidence.sort_by(|&one, &other| {
            self.wait(other).total_cmp(&self.wait(one)).then(one.cmp(&other))
        });
        evidence.dedup();
        let first = *evidence.first()?;
        let wait = evidence.iter().map(|&at| self.wait(at)).sum::<f64>().min(1.0);
        evidence.retain(|&at| self.wait(at) >= TELLING * self.wait(first));
        (wait >= least).then(|| Verdict {
            cause: cause(first),
            evidence,
            wait,
            certainty: Certainty::Likely,
            in_callees: Costs::default(),
        })
    }
}
