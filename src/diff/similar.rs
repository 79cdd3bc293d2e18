//! Pairs functions that were edited and have no name in common: renamed ones, and those of a
//! stripped file. The evidence is their instructions, and their place among paired functions.

use rustc_hash::{FxHashMap, FxHashSet};

use super::clones::is_cold_part;
use super::features::Features;
use super::pair::Code;
use super::read::Budget;
use crate::names::Name;
use crate::text::file_name;

/// A function with fewer samples may be missing from the other report by chance.
const LEAST_SAMPLES: u64 = 10;
/// The hottest are tried, each against every one of the other report.
const MOST_CANDIDATES: usize = 256;

/// A small edit leaves a similarity of about 0.7, and unrelated small functions reach about 0.3.
const LEAST_SCORE: f64 = 0.55;
/// What it adds to the score to lie between the same two functions in both builds. Where there are
/// no names to contradict it, that is nearly enough by itself.
const SAME_PLACE: f64 = 0.1;
const SAME_PLACE_WITHOUT_NAMES: f64 = 0.45;

struct Candidate<'a> {
    index: usize,
    is_named: bool,
    features: Features,
    place: Place<'a>,
}

/// A file's name, and the groups of the nearest paired functions below and above an address.
type Place<'a> = (&'a str, Option<usize>, Option<usize>);

/// Pairs of indices into `code`, which is sorted hottest first. `groups` has, for the code that is
/// paired already, a number that it shares with its partners.
pub(super) fn pairs(code: &[Code], groups: &[Option<usize>], event: &str) -> Vec<[usize; 2]> {
    let unexplained = unexplained(code, groups, event);
    if unexplained.iter().any(Vec::is_empty) {
        return Vec::new();
    }
    let [before, after] = unexplained.map(|indices| {
        let mut budget = Budget::new();
        let candidate = |index: usize| {
            let features = Features::of_instructions(&budget.blocks(code[index].graph?)?);
            let place = place(&code[index], code, groups);
            Some(Candidate { index, is_named: code[index].is_named(), features, place })
        };
        indices.into_iter().take(MOST_CANDIDATES).filter_map(candidate).collect::<Vec<_>>()
    });
    let mut scored = Vec::new();
    for a in &before {
        let all = after.iter().map(|b| (score(a, b), [a.index, b.index]));
        scored.extend(all.filter(|&(score, _)| score >= LEAST_SCORE));
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut pairs, mut taken) = (Vec::new(), FxHashSet::default());
    for (_, pair) in scored {
        if !pair.iter().any(|index| taken.contains(index)) {
            taken.extend(pair);
            pairs.push(pair);
        }
    }
    pairs
}

fn score(a: &Candidate, b: &Candidate) -> f64 {
    let place = match (a.place == b.place, a.is_named && b.is_named) {
        (false, _) => 0.0,
        (true, true) => SAME_PLACE,
        (true, false) => SAME_PLACE_WITHOUT_NAMES,
    };
    a.features.similarity(&b.features) + place
}

/// For each side, the functions whose absence from the other report needs an explanation.
fn unexplained(code: &[Code], groups: &[Option<usize>], event: &str) -> [Vec<usize>; 2] {
    let mut found = [Vec::new(), Vec::new()];
    let mut nameless_copies: FxHashMap<_, [usize; 2]> = FxHashMap::default();
    for code in code.iter().filter(|code| !code.is_named()) {
        nameless_copies.entry(code.hash()).or_default()[code.side] += 1;
    }
    for (index, code) in code.iter().enumerate() {
        // Nameless functions with equal code are paired as a group. If the group has fewer members
        // on the other side, one of them may be the edited function.
        let has_lost_a_copy = !code.is_named() && {
            let copies = nameless_copies[&code.hash()];
            copies[code.side] > copies[1 - code.side].max(1)
        };
        if (groups[index].is_none() || has_lost_a_copy)
            && code.graph.is_some()
            && code.costs.of(event).samples >= LEAST_SAMPLES
            && !is_cold_part(code.name)
        {
            found[code.side].push(index);
        }
    }
    if found.iter().all(|indices| !indices.is_empty()) {
        // A function that the other report lists as inlined still has its name.
        let mut inlined = FxHashSet::default();
        for code in code {
            let callees = code.graph.into_iter().flat_map(|method| &method.inlined);
            inlined.extend(callees.map(|callee| (code.side, Name::new(&callee.name).path)));
        }
        for (side, indices) in found.iter_mut().enumerate() {
            indices.retain(|&index| !inlined.contains(&(1 - side, code[index].path())));
        }
    }
    found
}

fn place<'a>(function: &Code<'a>, code: &[Code], groups: &[Option<usize>]) -> Place<'a> {
    let own = function.graph.map(|method| method.address);
    let paired = || {
        let all = code.iter().zip(groups);
        all.filter(|(other, _)| other.side == function.side && other.file == function.file)
            .filter_map(|(other, &group)| Some((other.graph?.address, group?)))
    };
    let below = paired().filter(|&(address, _)| Some(address) < own).max();
    let above = paired().filter(|&(address, _)| Some(address) > own).min();
    (file_name(function.file), below.map(|(_, group)| group), above.map(|(_, group)| group))
}
