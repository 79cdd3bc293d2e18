//! Which code of one report is which code of the other.
//!
//! The evidence is tried from the strongest down. What cannot be told apart is compared as a whole:
//! the JIT's compilations of one name, the clones of one function, or overloads without signatures.

use std::hash::Hash;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::clones::{is_cold_part, is_numbered};
use super::pair::{Code, Pair};
use super::read::Budget;
use super::similar;
use super::stored::Report;
use crate::disjoint_sets::DisjointSets;
use crate::names::{Name, without_position, without_tier};
use crate::text::file_name;

pub(super) fn pair<'a>(reports: &'a [Report; 2], event: &str) -> Vec<Pair<'a>> {
    let mut code: Vec<_> = (0..2).flat_map(|side| Code::all_of(&reports[side], side)).collect();
    code.sort_by_cached_key(|code| std::cmp::Reverse(code.costs.of(event).count));
    let mut groups = Groups::new(&code);

    // Adding a lambda renumbers the others, so for these the code says more than the name.
    groups.link(Among::Unpaired, |it| {
        Some((it.hash()?, is_numbered(it.name).then(|| without_digits(it.source_name))?))
    });
    link_by_name(&mut groups);
    link_by_hash(&mut groups);
    groups.join_clones();
    for [before, after] in similar::pairs(&code, &groups.roots(), event) {
        groups.join(before, after);
    }
    groups.join_clones();
    // What is left of the nameless code goes by its address, or by its file if it has no graph.
    groups.link(Among::Unpaired, |it| Some((it.source_name, file_name(it.file))));
    groups.into_pairs(event)
}

fn without_digits(name: &str) -> String {
    name.replace(|c: char| c.is_ascii_digit(), "")
}

fn link_by_name(groups: &mut Groups) {
    // Which of its tiers a function's time falls to is chance, and a jitdump is named after its run.
    groups.link(Among::Unpaired, |it| it.is_by_jit().then(|| without_tier(it.source_name)));
    groups.link(Among::Unpaired, |it| without_position(it.source_name));
    groups.link(Among::Unpaired, |it| it.is_named().then_some((it.source_name, it.file)));
    // Each install of an app has a folder of its own.
    groups.link(Among::Unpaired, |it| it.is_named().then(|| (it.source_name, file_name(it.file))));
    fn names(code: Code<'_>) -> impl Iterator<Item = &str> {
        [code.source_name].into_iter().chain(code.aliases())
    }
    groups.link(Among::Unpaired, |it| it.is_named().then(|| names(it)).into_iter().flatten());
    // A Java method is the same one in any file. And methods with equal code may share one graph in
    // one build, and have one each in the other.
    groups.link(Among::All, |it| {
        let applies = Name::new(it.source_name).is_java() || it.aliases().next().is_some();
        (it.is_named() && applies).then(|| names(it)).into_iter().flatten()
    });
}

fn link_by_hash(groups: &mut Groups) {
    // Mini debug info has no signatures, and a stripped file has no names. Either report may be the
    // one that knows less.
    groups.link(Among::Unpaired, |it| it.hash().map(|hash| (it.path(), hash)));
    for knows_less in 0..2 {
        groups.link(Among::All, |it| {
            let may_match = it.side != knows_less || !it.name.contains('(');
            (it.is_named() && may_match && Name::new(it.source_name).is_java()).then(|| it.path())
        });
        groups.link(Among::All, |it| {
            if it.side != knows_less || !it.is_named() { it.hash() } else { None }
        });
    }
    // The same code under another name.
    groups.link(Among::Unpaired, |it| it.hash());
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
        if unpaired.is_empty() {
            return;
        }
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
                self.join(index, partner);
            }
        }
    }

    fn join(&mut self, one: usize, other: usize) {
        self.sets.merge(one, other);
        (self.paired[one], self.paired[other]) = (true, true);
    }

    /// Lets the other clones of a renamed function follow the one that found its partner.
    fn join_clones(&mut self) {
        let key = |code: &Code<'a>| (code.side, code.source_name, code.file);
        let (paired, unpaired): (Vec<_>, Vec<_>) =
            self.code.iter().enumerate().partition(|&(index, _)| self.paired[index]);
        let paired: FxHashMap<_, _> =
            paired.into_iter().map(|(at, code)| (key(code), at)).collect();
        for (index, code) in unpaired {
            if (code.is_named() || is_cold_part(code.name))
                && let Some(&clone) = paired.get(&key(code))
            {
                self.join(index, clone);
            }
        }
    }

    /// For the code that has a partner, the number of its set.
    fn roots(&mut self) -> Vec<Option<usize>> {
        (0..self.code.len())
            .map(|index| self.paired[index].then(|| self.sets.root(index)))
            .collect()
    }

    fn into_pairs(mut self, event: &str) -> Vec<Pair<'a>> {
        let mut first_of_name = FxHashMap::default();
        let mut groups: IndexMap<usize, [Vec<Code>; 2]> = IndexMap::new();
        for (index, (&code, root)) in self.code.iter().zip(self.roots()).enumerate() {
            let key = (code.side, code.source_name, code.file);
            let root = root.unwrap_or_else(|| *first_of_name.entry(key).or_insert(index));
            let side = &mut groups.entry(root).or_default()[code.side];
            // Nearly every side has one member, for which `push` would make room for four.
            side.reserve_exact(usize::from(side.is_empty()));
            side.push(code);
        }
        let mut budget = Budget::new();
        groups.into_values().map(|sides| Pair::new(sides, event, &mut budget)).collect()
    }
}
