//! What became of one method or symbol.

use std::collections::BTreeMap;

use super::pair::Pair;
use super::stored::{Cost, Costs, Method, Ratios, difference};
use super::structure::Structure;
use super::verdict::Verdict;

pub(crate) struct Change {
    pub(crate) name: String,
    /// Its name before, if it was renamed or, in a stripped file, moved.
    pub(crate) former_name: Option<String>,
    pub(crate) file: String,
    /// Here and throughout, an array of two is before and after.
    pub(crate) costs: [Costs; 2],
    /// Of the primary event.
    pub(crate) primary: [Cost; 2],
    /// Of the hottest compilation.
    pub(crate) ratios: [Ratios; 2],
    /// Of the primary event, by kind.
    pub(crate) overheads: BTreeMap<String, [Cost; 2]>,
    /// Whether each report has it.
    pub(crate) present: [bool; 2],
    /// How many graphs each report has for it.
    pub(crate) graphs: [usize; 2],
    /// `None` if a report has it without a graph. Code that came or went has changed.
    pub(crate) code_changed: Option<bool>,
    pub(crate) verdict: Option<Verdict>,
    /// If METHOD names a function that was inlined into it: that name, and its cost there.
    pub(crate) callee: Option<(String, [Cost; 2])>,
    /// For the methods that METHOD names, or else for those that changed significantly.
    pub(crate) structure: Option<Box<Structure>>,
}

impl Change {
    pub(super) fn new(pair: &Pair, event: &str, verdict: Option<Verdict>) -> Self {
        let mut overheads: BTreeMap<_, [Cost; 2]> = BTreeMap::new();
        let is_mixed = Method::count_overheads_differently(pair.graphs(0).chain(pair.graphs(1)));
        for side in 0..2 {
            for method in pair.graphs(side) {
                let kinds = match &method.sampled_overheads {
                    Some(sampled) if is_mixed => sampled,
                    _ => &method.overheads,
                };
                for (kind, costs) in
                    kinds.iter().filter(|(kind, _)| !is_mixed || method.always_counts(kind))
                {
                    overheads.entry(kind.clone()).or_default()[side] += costs.of(event);
                }
            }
        }
        let came_or_went = pair.absent_side().is_some() && verdict.is_some();
        Self {
            name: pair.representative().name.to_owned(),
            former_name: pair.former_name().map(str::to_owned),
            file: pair.representative().file.to_owned(),
            costs: pair.costs(),
            primary: pair.cost(event),
            ratios: [0, 1].map(|side| {
                pair.graphs(side).next().map(|method| method.ratios.clone()).unwrap_or_default()
            }),
            overheads,
            present: pair.sides.each_ref().map(|side| !side.is_empty()),
            graphs: [0, 1].map(|side| pair.graphs(side).count()),
            code_changed: pair.code_changed.or(came_or_went.then_some(true)),
            verdict,
            callee: None,
            structure: None,
        }
    }

    pub(crate) fn is_significant(&self) -> bool {
        self.verdict.as_ref().is_some_and(|verdict| verdict.significant)
    }

    /// Whether inlining accounts for most of its change, and the rest is noise.
    pub(crate) fn only_moved(&self) -> bool {
        let moved = self.verdict.as_ref().and_then(|verdict| verdict.moved.as_ref());
        !self.is_significant()
            && moved.is_some_and(|moved| moved.count.abs() >= difference(self.primary).abs() / 2.0)
    }
}
