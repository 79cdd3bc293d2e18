//! One finding, and what it takes to be one.

use crate::costs::{Costs, ENOUGH_SAMPLES};
use crate::graph::SourceLine;
use crate::profile::passes::Reason;
use crate::profile::{Method, Profile};

/// Twice what a figure needs, because a finding is the largest of many figures.
pub(super) const LEAST_SAMPLES: u64 = 2 * ENOUGH_SAMPLES;
/// The percentage of the profile that any finding needs.
const LEAST_SHARE: f64 = 1.0;
const MOST_EVIDENCE: usize = 16;

/// What is said of a finding.
pub(crate) struct Words {
    pub(crate) kind: &'static str,
    /// Without a full stop at its end.
    pub(crate) text: String,
    /// What to try, in whole sentences.
    pub(crate) remedy: Option<String>,
}

pub(crate) struct Finding<'p> {
    pub(crate) words: Words,
    pub(crate) method: Method<'p>,
    /// The instructions that show it, the most telling first. Never empty.
    pub(crate) evidence: Vec<usize>,
    /// The cost behind it, by which findings are ranked.
    pub(crate) costs: Costs,
    /// Whether it rests on single instructions, which samples skid past, or on an inference.
    pub(crate) estimate: bool,
    /// Whether the evidence allows another cause.
    pub(crate) possibly: bool,
    pub(crate) claim: Claim,
    /// Why ART's compiler left the code so. Its text ends that of the finding.
    pub(crate) reason: Option<Reason>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Claim {
    /// Its evidence is why the code is slow.
    Cause,
    /// Its evidence is work that could be removed.
    Overhead,
    /// It only says where to look.
    Place,
}

impl<'p> Finding<'p> {
    pub(super) fn new(
        words: Words,
        method: Method<'p>,
        mut evidence: Vec<usize>,
        costs: Costs,
    ) -> Self {
        evidence.truncate(MOST_EVIDENCE);
        let estimate = !method.profile.primary_event().is_some_and(|event| event.is_precise());
        Self {
            words,
            method,
            evidence,
            costs,
            estimate,
            possibly: false,
            claim: Claim::Cause,
            reason: None,
        }
    }

    pub(crate) fn block(&self) -> usize {
        self.method.graph.instructions[self.evidence[0]].block
    }

    /// The own line of its evidence.
    pub(crate) fn source(&self) -> Option<SourceLine> {
        self.evidence.iter().find_map(|&at| self.method.frames().own(at)?.source_line())
    }
}

pub(super) fn matters(profile: &Profile, costs: &Costs) -> bool {
    profile.samples(costs) >= LEAST_SAMPLES && profile.share(costs, &profile.total) >= LEAST_SHARE
}

/// Whether a loop of this cost could matter once its callees count too.
pub(super) fn may_matter(profile: &Profile, costs: &Costs) -> bool {
    profile.samples(costs) >= ENOUGH_SAMPLES
        && profile.share(costs, &profile.total) >= LEAST_SHARE / 5.0
}
