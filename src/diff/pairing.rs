//! Which code of one report is which code of the other.
//!
//! The evidence is tried from the strongest down. What cannot be told apart, such as the JIT's
//! compilations of one name, or overloads without signatures, is compared as a whole.

use std::hash::Hash;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::stored::{Cost, Costs, Method, Report};
use crate::disjoint_sets::DisjointSets;
use crate::graph::names::{DEDUPED, Name};
use crate::text::file_name;

/// The name of sampled code that has no symbol.
pub(super) const UNKNOWN: &str = "unknown";

/// A method or a symbol of one report.
#[derive(Clone, Copy)]
pub(super) struct Code<'a> {
    side: usize,
    pub(super) name: &'a str,
    pub(super) file: &'a str,
    costs: &'a Costs,
    pub(super) graph: Option<&'a Method>,
}

impl<'a> Code<'a> {
    /// Whether its name would be the same in another build.
    fn is_named(&self) -> bool {
        self.name != UNKNOWN && !self.name.starts_with(DEDUPED) && !self.name.contains("+0x")
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let aliases = self.graph.into_iter().flat_map(|method| &method.aliases);
        [self.name].into_iter().chain(aliases.map(String::as_str))
    }

    fn path(&self) -> &'a str {
        Name::new(self.name).path
    }

    fn hash(&self) -> Option<&'a str> {
        self.graph.map(|method| method.code_hash.as_str())
    }
}

/// One function: its code in each report, hottest first. One side may be empty.
pub(super) struct Pair<'a>(pub(super) [Vec<Code<'a>>; 2]);

impl<'a> Pair<'a> {
    pub(super) fn code(&self) -> impl Iterator<Item = &Code<'a>> {
        self.0.iter().rev().flatten()
    }

    /// The part whose name says most, and the newer of equals.
    pub(super) fn spokesman(&self) -> &Code<'a> {
        let lacks = |code: &&Code| (!code.is_named(), !code.name.contains('('));
        self.code().min_by_key(lacks).expect("a pair has code on some side")
    }

    pub(super) fn graphs(&self, side: usize) -> impl Iterator<Item = &'a Method> {
        self.0[side].iter().filter_map(|code| code.graph)
    }

    pub(super) fn has_graph(&self) -> bool {
        self.code().any(|code| code.graph.is_some())
    }

    pub(super) fn is_one_sided(&self) -> bool {
        self.0.iter().any(Vec::is_empty)
    }

    pub(super) fn costs(&self) -> [Costs; 2] {
        self.0.each_ref().map(|side| {
            let mut sum = Costs::default();
            side.iter().for_each(|code| sum.add(code.costs));
            sum
        })
    }

    pub(super) fn cost(&self, event: &str) -> [Cost; 2] {
        self.0.each_ref().map(|side| {
            let mut sum = Cost::default();
            side.iter().for_each(|code| sum += code.costs.of(event));
            sum
        })
    }

    /// `None` unless both sides have a graph.
    pub(super) fn code_changed(&self, event: &str) -> Option<bool> {
        // Whether a cold compilation is in a report at all is chance.
        const NEGLIGIBLE: f64 = 0.05;
        let hashes = [0, 1].map(|side| {
            self.graphs(side).map(|method| &method.code_hash).collect::<FxHashSet<_>>()
        });
        let has_other_code = |side: usize| {
            let count = |method: &Method| method.costs.of(event).count as f64;
            let lone = self.graphs(side).filter(|it| !hashes[1 - side].contains(&it.code_hash));
            lone.map(count).sum::<f64>() > NEGLIGIBLE * self.graphs(side).map(count).sum::<f64>()
        };
        (!hashes.iter().any(FxHashSet::is_empty))
            .then(|| hashes[0].is_disjoint(&hashes[1]) || has_other_code(0) || has_other_code(1))
    }
}

pub(super) fn pair<'a>(reports: &'a [Report; 2], event: &str) -> Vec<Pair<'a>> {
    let mut code: Vec<_> = (0..2).flat_map(|side| code_of(&reports[side], side)).collect();
    code.sort_by_cached_key(|code| std::cmp::Reverse(code.costs.of(event).count));
    let mut groups = Groups::new(&code);

    groups.link(Among::Unpaired, |it| it.is_named().then_some((it.name, it.file)));
    // Each install has a folder of its own.
    groups.link(Among::Unpaired, |it| it.is_named().then(|| (it.name, file_name(it.file))));
    groups.link(Among::Unpaired, |it| it.names().filter(move |_| it.is_named()));
    // A Java method is the same one in any file, and a twin may be deduplicated on one side only.
    groups.link(Among::All, |it| {
        let is_unique = it.is_named() && (Name::new(it.name).is_java() || it.names().count() > 1);
        it.names().filter(move |_| is_unique)
    });
    // Mini debug info has no signatures, and a stripped file has no names.
    groups.link(Among::Unpaired, |it| it.hash().map(|hash| (it.path(), hash)));
    for poorer in 0..2 {
        groups.link(Among::All, |it| {
            let may_match = it.side != poorer || !it.name.contains('(');
            (it.is_named() && may_match && Name::new(it.name).is_java()).then(|| it.path())
        });
        groups.link(Among::All, |it| it.hash().filter(|_| it.side != poorer || !it.is_named()));
    }
    groups.link(Among::Unpaired, |it| Some((it.name, file_name(it.file))));
    groups.into_pairs()
}

fn code_of(report: &Report, side: usize) -> impl Iterator<Item = Code<'_>> {
    let methods = report.methods.iter().map(|it| (&it.name, &it.file, &it.costs, Some(it)));
    let symbols = report.other_symbols.iter().map(|it| (&it.name, &it.file, &it.costs, None));
    (methods.chain(symbols)).map(move |(name, file, costs, graph)| Code {
        side,
        name,
        file,
        costs,
        graph,
    })
}

/// Where code without a partner may find one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Among {
    Unpaired,
    All,
}

/// Disjoint sets of code.
struct Groups<'c, 'a> {
    code: &'c [Code<'a>],
    sets: DisjointSets,
    paired: Vec<bool>,
}

impl<'c, 'a> Groups<'c, 'a> {
    fn new(code: &'c [Code<'a>]) -> Self {
        Self { code, sets: DisjointSets::new(code.len()), paired: vec![false; code.len()] }
    }

    /// Joins all code without a partner to code of the other side that shares one of its keys.
    fn link<K: Hash + Eq, I: IntoIterator<Item = K>>(
        &mut self,
        among: Among,
        keys: impl Fn(Code<'a>) -> I,
    ) {
        let (paired, unpaired): (Vec<_>, Vec<_>) =
            (0..self.code.len()).partition(|&index| self.paired[index]);
        let mut partners = FxHashMap::default();
        for &index in unpaired.iter().chain(paired.iter().filter(|_| among == Among::All)) {
            for key in keys(self.code[index]) {
                partners.entry((self.code[index].side, key)).or_insert(index);
            }
        }
        for index in unpaired {
            for key in keys(self.code[index]) {
                let Some(&partner) = partners.get(&(1 - self.code[index].side, key)) else {
                    continue;
                };
                self.sets.merge(index, partner);
                (self.paired[index], self.paired[partner]) = (true, true);
            }
        }
    }

    fn into_pairs(mut self) -> Vec<Pair<'a>> {
        let mut namesakes = FxHashMap::default();
        let mut pairs = IndexMap::new();
        for (index, &code) in self.code.iter().enumerate() {
            let root = if self.paired[index] {
                self.sets.root(index)
            } else {
                *namesakes.entry((code.name, code.file)).or_insert(index)
            };
            let side = &mut pairs.entry(root).or_insert(Pair([vec![], vec![]])).0[code.side];
            // Nearly every side has one member, for which `push` would make room for four.
            side.reserve_exact(usize::from(side.is_empty()));
            side.push(code);
        }
        pairs.into_values().collect()
    }
}
