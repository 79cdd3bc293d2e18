//! What keeps a gate from passing although it found no regression: it could not have seen one.

use indexmap::IndexMap;

use super::drift::Drift;
use super::nameless::Nameless;
use super::noise::FractionalCost;
use super::pair::{Code, Pair, UNKNOWN};
use super::stored::Cost;
use super::verdict::{Test, Verdict};
use crate::diagnostic::comparison::{CodeWithoutGraph, ComparisonWarning, NoGraph};
use crate::names::brief;
use crate::text::{clipped, file_name};

/// Code with this share of either report is hot.
const HOT_PERCENT: f64 = 10.0;
/// Whatever the causes, a gate must judge more than this share of each report.
const LEAST_JUDGED_PERCENT: f64 = 50.0;
/// A hot method that seems this much slower is significant unless it has very few samples.
const MUCH_SLOWER_PERCENT: f64 = 50.0;
/// A machine may run this much slower at another time, if no code changed that could be the cause.
const BUSY_MACHINE_PERCENT: f64 = 50.0;

/// A place where a regression could hide.
pub(super) struct BlindSpot {
    pub(super) warning: ComparisonWarning,
    /// The growth in percent that it seems to hide. `None` if it could hide any.
    pub(super) growth: Option<f64>,
}

/// The methods that a gate is about, with their verdicts, and what they were judged by.
pub(super) struct Gate<'g, 'a> {
    pub(super) pairs: &'g [(&'g Pair<'a>, Option<Verdict>)],
    pub(super) nameless: &'g Nameless<'a>,
    pub(super) test: &'g Test,
    pub(super) drift: Option<&'g Drift>,
    pub(super) event: &'g str,
    pub(super) labels: &'g [String; 2],
}

impl<'a> Gate<'_, 'a> {
    /// The most serious first.
    pub(super) fn blind_spots(&self) -> Vec<BlindSpot> {
        let totals = self.sum(self.pairs.iter().map(|(pair, _)| *pair));
        let mut found = Vec::from_iter(self.hot_code_without_graph(totals));
        found.extend(self.slower_code_without_graph(totals));
        found.extend(self.too_few_samples(totals));
        found.extend(self.slower_throughout());
        found
    }

    fn hot_code_without_graph(&self, totals: [Cost; 2]) -> Option<BlindSpot> {
        // By report, file and cause: the first such code, whether its graph is needed, and the cost.
        let mut groups = IndexMap::new();
        for (pair, verdict) in self.pairs {
            let costs = pair.cost(self.event);
            let mut add = |code: Code<'a>, side: usize, cost: Cost, is_needed: bool| {
                let key = (code.side, file_name(code.file), cause(&code), is_needed);
                groups.entry(key).or_insert((code, [Cost::default(); 2])).1[side] += cost;
            };
            if let Some(code) = self.nameless.may_hold(pair).filter(|_| pair.has_graph()) {
                add(code, 1 - code.side, costs[1 - code.side], true);
            }
            for code in pair.code().filter(|code| code.graph.is_none()) {
                // A library that both reports know by its symbols alone is common, and
                // `slower_code_without_graph` watches its cost.
                let is_watched = verdict.is_none()
                    && code.name != UNKNOWN
                    && !matches!(cause(code), NoGraph::Stale | NoGraph::Ambiguous);
                let is_needed = !is_watched && !is_system(code);
                add(*code, code.side, code.costs.of(self.event), is_needed);
            }
        }
        let largest = |only_needed: bool| {
            let kept = groups.iter().filter(|((.., is_needed), _)| *is_needed || !only_needed);
            let shares = kept.map(|(_, (code, costs))| (larger_share(*costs, totals), code));
            shares.max_by(|a, b| a.0.total_cmp(&b.0))
        };
        let unjudged = self.pairs.iter().filter(|(_, verdict)| verdict.is_none());
        let unjudged = larger_share(self.sum(unjudged.map(|(pair, _)| *pair)), totals);
        let (percent, code) = match largest(true) {
            Some((percent, code)) if percent >= HOT_PERCENT => (percent, code),
            _ if unjudged >= 100.0 - LEAST_JUDGED_PERCENT => (unjudged, largest(false)?.1),
            _ => return None,
        };
        let warning = ComparisonWarning::HotCodeWithoutGraph { percent, code: self.describe(code) };
        Some(BlindSpot { warning, growth: None })
    }

    /// Looks at each symbol without a graph, and at those of each file together.
    fn slower_code_without_graph(&self, totals: [Cost; 2]) -> Vec<BlindSpot> {
        let mut files: IndexMap<_, Vec<_>> = IndexMap::new();
        for &(pair, _) in self.pairs.iter().filter(|(pair, _)| !pair.has_graph()) {
            files.entry(file_name(pair.representative().file)).or_default().push(pair);
        }
        // Where only one report has the kernel's names, each of its functions would seem new.
        let is_unnamed_kernel = |pair: &&Pair| {
            let code = pair.representative();
            (code.kind, code.name) == ("kernel", "unknown")
                && larger_share(pair.cost(self.event), totals) >= HOT_PERCENT
        };
        let groups = files.values().flat_map(|pairs| {
            let singly = if pairs.iter().any(is_unnamed_kernel) { &[] } else { &pairs[..] };
            singly.chunks(1).chain([&pairs[..]])
        });
        let slower = groups.filter_map(|pairs| {
            let costs = self.sum(pairs.iter().copied());
            // Nothing says that this code changed, so it gets the stricter test.
            let verdict = self.test.verdict(costs.map(FractionalCost::from), Some(false));
            if larger_share(costs, totals) < HOT_PERCENT || !verdict.exceeds(0.0) {
                return None;
            }
            let code = self.describe(pairs.iter().find_map(|pair| pair.sides[1].first())?);
            let warning = ComparisonWarning::SlowerCodeWithoutGraph { code };
            Some(BlindSpot { warning, growth: Some(verdict.growth()) })
        });
        slower.collect()
    }

    fn too_few_samples(&self, totals: [Cost; 2]) -> impl Iterator<Item = BlindSpot> {
        self.pairs.iter().filter_map(move |(pair, verdict)| {
            let (verdict, costs) = (verdict.as_ref()?, pair.cost(self.event));
            if verdict.significant
                || verdict.moved.is_some()
                || verdict.growth() < MUCH_SLOWER_PERCENT
                || larger_share(costs, totals) < HOT_PERCENT
            {
                return None;
            }
            let warning = ComparisonWarning::TooFewSamples {
                method: brief(&clipped(pair.representative().name)),
                samples: costs.map(|cost| cost.samples),
            };
            Some(BlindSpot { warning, growth: Some(verdict.growth()) })
        })
    }

    /// A change that makes all code run more often looks just like a slower machine.
    fn slower_throughout(&self) -> Option<BlindSpot> {
        let percent = self.drift.filter(|drift| drift.is_suspicious())?.percent();
        let has_changed_code = self.pairs.iter().any(|(pair, _)| pair.code_changed == Some(true));
        let warning = ComparisonWarning::LargeDrift { percent };
        (has_changed_code || percent > BUSY_MACHINE_PERCENT)
            .then_some(BlindSpot { warning, growth: Some(percent) })
    }

    fn sum<'p>(&self, pairs: impl Iterator<Item = &'p Pair<'a>>) -> [Cost; 2]
    where
        'a: 'p,
    {
        let mut sum = [Cost::default(); 2];
        for [before, after] in pairs.map(|pair| pair.cost(self.event)) {
            sum[0] += before;
            sum[1] += after;
        }
        sum
    }

    fn describe(&self, code: &Code) -> CodeWithoutGraph {
        CodeWithoutGraph {
            report: self.labels[code.side].clone(),
            file: clipped(file_name(code.file)),
            cause: cause(code),
        }
    }
}

/// The percentage that `costs` are of `totals`, on the side where it is larger.
fn larger_share(costs: [Cost; 2], totals: [Cost; 2]) -> f64 {
    let share = |side: usize| costs[side].count as f64 / totals[side].count.max(1) as f64;
    share(0).max(share(1)) * 100.0
}

fn cause(code: &Code) -> NoGraph {
    match code.kind {
        "stale" => NoGraph::Stale,
        "ambiguous" => NoGraph::Ambiguous,
        "jit" => NoGraph::Jit,
        "interpreter" => NoGraph::Interpreter,
        "kernel" | "guest" => NoGraph::Kernel,
        _ if code.name == UNKNOWN => NoGraph::NoNames,
        _ => NoGraph::NoFile,
    }
}

/// Whether it is the system's code rather than the program's. Few reports have graphs for that.
fn is_system(code: &Code) -> bool {
    matches!(code.kind, "kernel" | "guest" | "runtime" | "interpreter" | "boot-image")
        || code.file == "[vdso]"
}
