//! One function, as both reports have it.

use super::clones::{is_cold_part, source_name};
use super::features::Features;
use super::read::Budget;
use super::same_code;
use super::stored::{Block, Cost, Costs, Method, Report};
use crate::names::{DEDUPED, Name, Tier, without_tier};
use crate::text::{file_name, is_jit_dump};

/// The name of sampled code that has no symbol.
pub(super) const UNKNOWN: &str = "unknown";

/// A method or a symbol of one report.
#[derive(Clone, Copy)]
pub(super) struct Code<'a> {
    /// 0 for the report from before, and 1 for the one from after.
    pub(super) side: usize,
    pub(super) name: &'a str,
    /// The name without what the compiler appended to it.
    pub(super) source_name: &'a str,
    pub(super) file: &'a str,
    pub(super) costs: &'a Costs,
    pub(super) graph: Option<&'a Method>,
    /// For code without a graph, its kind of coverage.
    pub(super) kind: &'a str,
}

impl<'a> Code<'a> {
    pub(super) fn all_of(report: &'a Report, side: usize) -> impl Iterator<Item = Self> {
        let new = move |name: &'a str, file, costs, graph, kind| {
            let source_name = source_name(name);
            Self { side, name, source_name, file, costs, graph, kind }
        };
        let methods = report.methods.iter();
        let symbols = report.other_symbols.iter();
        (methods.map(move |it| new(&it.name, &it.file, &it.costs, Some(it), "")))
            .chain(symbols.map(move |it| new(&it.name, &it.file, &it.costs, None, &it.kind)))
    }

    /// Whether its name would be the same in another build.
    pub(super) fn is_named(&self) -> bool {
        self.name != UNKNOWN && !self.name.starts_with(DEDUPED) && !self.name.contains("+0x")
    }

    /// Whether it is from a jitdump, or has the name of a tier.
    pub(super) fn is_by_jit(&self) -> bool {
        self.is_named() && (is_jit_dump(file_name(self.file)) || Tier::of(self.name).is_some())
    }

    pub(super) fn aliases(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.graph.into_iter().flat_map(|method| &method.aliases).map(String::as_str)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        [self.name].into_iter().chain(self.aliases())
    }

    /// Its name without a signature.
    pub(super) fn path(&self) -> &'a str {
        Name::new(self.source_name).path
    }

    pub(super) fn hash(&self) -> Option<&'a str> {
        self.graph.map(|method| method.code_hash.as_str())
    }
}

pub(super) struct Pair<'a> {
    /// Its code in each report, hottest first. One side may be empty.
    pub(super) sides: [Vec<Code<'a>>; 2],
    /// `None` unless both sides have graphs that can be compared.
    pub(super) code_changed: Option<bool>,
}

impl<'a> Pair<'a> {
    pub(super) fn new(sides: [Vec<Code<'a>>; 2], event: &str, budget: &mut Budget) -> Self {
        let unchecked = Self { sides, code_changed: None };
        Self { code_changed: unchecked.compare_code(event, budget), ..unchecked }
    }

    /// The code of both sides, the newer first.
    pub(super) fn code(&self) -> impl Iterator<Item = &Code<'a>> {
        self.sides.iter().rev().flatten()
    }

    /// The code that names the pair: that with the fullest name, and the newer of equals.
    pub(super) fn representative(&self) -> &Code<'a> {
        let drawbacks =
            |code: &&Code| (!code.is_named(), !code.name.contains('('), is_cold_part(code.name));
        self.code().min_by_key(drawbacks).expect("a pair has code on some side")
    }

    /// Its name before, if it has none of those names after.
    pub(super) fn former_name(&self) -> Option<&'a str> {
        let [before, after] = &self.sides;
        let (former, current) = (before.first()?, self.representative());
        let names =
            || before.iter().flat_map(Code::names).map(|it| Name::new(source_name(it)).path);
        let is_renamed = !after.is_empty()
            && names().all(|name| without_tier(name) != without_tier(current.path()));
        is_renamed.then_some(former.name)
    }

    pub(super) fn graphs(&self, side: usize) -> impl Iterator<Item = &'a Method> {
        self.sides[side].iter().filter_map(|code| code.graph)
    }

    /// The graph whose loops and blocks are compared: the hottest that is a whole function.
    pub(super) fn main_graph(&self, side: usize) -> Option<&'a Method> {
        self.graphs(side).min_by_key(|method| is_cold_part(&method.name))
    }

    pub(super) fn has_graph(&self) -> bool {
        self.code().any(|code| code.graph.is_some())
    }

    /// The side that has no samples in it, if there is one.
    pub(super) fn absent_side(&self) -> Option<usize> {
        self.sides.iter().position(Vec::is_empty)
    }

    pub(super) fn costs(&self) -> [Costs; 2] {
        self.sides.each_ref().map(|side| {
            let mut sum = Costs::default();
            side.iter().for_each(|code| sum.add(code.costs));
            sum
        })
    }

    pub(super) fn cost(&self, event: &str) -> [Cost; 2] {
        self.sides.each_ref().map(|side| {
            let mut sum = Cost::default();
            side.iter().for_each(|code| sum += code.costs.of(event));
            sum
        })
    }

    /// A report may list a function's cold part apart, include it in the function, or not have
    /// sampled it. So cold parts are compared only with each other, and the rest with the rest.
    fn compare_code(&self, event: &str, budget: &mut Budget) -> Option<bool> {
        let [(cold_before, main_before), (cold_after, main_after)] = [0, 1]
            .map(|side| self.graphs(side).partition::<Vec<_>, _>(|it| is_cold_part(&it.name)));
        let main = code_differs([&main_before, &main_after], event, budget);
        let cold = code_differs([&cold_before, &cold_after], event, budget);
        main.max(cold).or_else(|| {
            let part = cold_before.first().or(cold_after.first())?;
            let whole = main_before.first().or(main_after.first())?;
            let is_two_sided = self.main_graph(0).is_some() && self.main_graph(1).is_some();
            (is_two_sided && includes(whole, part, budget)?).then_some(false)
        })
    }
}

/// `None` unless both sides have a graph.
fn code_differs(graphs: [&[&Method]; 2], event: &str, budget: &mut Budget) -> Option<bool> {
    // A compilation that hardly ran is in one report and not in the other by chance.
    const NEGLIGIBLE: f64 = 0.05;
    if graphs.iter().any(|graphs| graphs.is_empty()) {
        return None;
    }
    let is_shared = same_code::shared(graphs, budget);
    let has_other_code = |side: usize| {
        let count = |method: &&Method| method.costs.of(event).count as f64;
        let other = graphs[side].iter().zip(&is_shared[side]).filter(|(_, is_shared)| !**is_shared);
        let other: f64 = other.map(|(method, _)| count(method)).sum();
        other > NEGLIGIBLE * graphs[side].iter().map(count).sum::<f64>()
    };
    Some(!is_shared[0].contains(&true) || has_other_code(0) || has_other_code(1))
}

/// Whether the graph of `whole` has all of the instructions of `part`.
fn includes(whole: &Method, part: &Method, budget: &mut Budget) -> Option<bool> {
    let [whole, part]: [Vec<Block>; 2] = [budget.blocks(whole)?, budget.blocks(part)?];
    Some(Features::of_mnemonics(&part).fraction_in(&Features::of_mnemonics(&whole)) == 1.0)
}
