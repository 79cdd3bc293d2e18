//! Gives each sampled symbol to the compilation that fits it, or to none.
//!
//! A dump has no addresses. Where the evidence does not single out one listing, nothing is guessed.

mod candidates;
mod fit;
mod other_build;
mod ownership;

use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexMap;

use super::gap::{Gap, Kind};
use super::{Match, Outcome, Placement};
use crate::dump::Dump;
use crate::graph::Graph;
use candidates::{Candidate, Lookup};
use fit::{Fit, SymbolName};

pub(crate) fn match_dump(placement: &mut Placement, dump: &Dump) -> Result<()> {
    let lookups: Vec<_> = (placement.symbols.iter().enumerate())
        .filter_map(|(index, function)| {
            let Outcome::Unplaced(Gap::Uncovered(kind)) = function.outcome else { return None };
            let symbol = function.symbol.as_ref()?;
            let lookup = || Lookup { placed: index, symbol, name: SymbolName::new(symbol), kind };
            kind.is_compiled_java().then(lookup)
        })
        .collect();
    let candidates = candidates::find(placement, dump, &lookups)?;
    let mut outcomes: Vec<_> = lookups
        .iter()
        .zip(&candidates)
        .map(|(lookup, candidates)| decide(lookup, candidates, dump))
        .collect();
    ownership::settle(placement, dump, &lookups, &candidates, &mut outcomes);
    let indices: Vec<_> = lookups.iter().map(|lookup| lookup.placed).collect();
    indices
        .into_iter()
        .zip(outcomes)
        .for_each(|(index, outcome)| placement.symbols[index].outcome = outcome);
    other_build::take_back_matches(placement, dump)
}

fn decide(lookup: &Lookup, candidates: &[Candidate], dump: &Dump) -> Outcome {
    let name_of = |candidate: &Candidate| dump.compilations[candidate.compilation].name.as_str();
    let is_named = |candidate: &Candidate| lookup.name.names(name_of(candidate));
    // If the dump has the method that the symbol names, that method decides.
    let has_named = candidates.iter().any(is_named);
    let best = candidates
        .iter()
        .filter(|candidate| !has_named || is_named(candidate))
        .map(|candidate| candidate.fit)
        .max();
    let is_deduplicated = matches!(lookup.name, SymbolName::FirstOf(_) | SymbolName::Common { .. });
    let compared = match best {
        Some(Fit::Fits(likeness)) => likeness.is_some(),
        Some(Fit::Misfit) => return Outcome::Unplaced(Gap::StaleDump),
        Some(Fit::NoDisassembly) => return Outcome::Unplaced(Gap::NoDisassembly(lookup.kind)),
        Some(Fit::OtherIsa) => return Outcome::Unplaced(Gap::OtherIsa(lookup.kind)),
        None if is_deduplicated && lookup.kind == Kind::NotDumped => {
            return Outcome::Unplaced(Gap::Deduplicated(lookup.kind));
        }
        None if matches!(lookup.name, SymbolName::Nameless) && lookup.kind == Kind::NotDumped => {
            return Outcome::Unplaced(Gap::NoEqualListing);
        }
        Some(Fit::OtherCompiler) | None => return Outcome::Unplaced(Gap::Uncovered(lookup.kind)),
    };

    // Listings are equal if their bytes are. Under one name, patches and indices may differ too.
    let mut by_bytes: IndexMap<u64, Vec<(&Candidate, &Arc<Graph>)>> = IndexMap::new();
    for candidate in candidates.iter().filter(|candidate| Some(candidate.fit) == best) {
        if let Some((hash, graph)) = &candidate.listing {
            by_bytes.entry(*hash).or_default().push((candidate, graph));
        }
    }
    let mut by_code: IndexMap<_, Vec<_>> = IndexMap::new();
    let may_differ = has_named && by_bytes.len() > 1;
    for (hash, group) in by_bytes {
        let key = (name_of(group[0].0), if may_differ { group[0].1.identity() } else { hash });
        by_code.entry(key).or_default().extend(group);
    }
    let mut groups: Vec<_> = by_code.into_values().collect();
    let has_twins = |group: &Vec<(&Candidate, _)>| {
        group.iter().any(|(candidate, _)| name_of(candidate) != name_of(group[0].0))
    };
    if has_named {
        groups.retain(|group| group.iter().any(|(candidate, _)| is_named(candidate)));
    } else if is_deduplicated && !compared {
        // Size alone is weak evidence, but deduplicated code must have been compiled twice.
        groups.retain(has_twins);
    }
    match &groups[..] {
        [] => Outcome::Unplaced(Gap::Deduplicated(lookup.kind)),
        [group] => Outcome::Dumped(Match {
            compilations: group.iter().map(|(candidate, _)| candidate.compilation).collect(),
            graph: Arc::clone(group[0].1),
            shared: is_deduplicated || has_twins(group),
            compared,
        }),
        _ => Outcome::Unplaced(Gap::EqualFits),
    }
}
