//! Which pairs METHOD names.

use anyhow::{Result, bail, ensure};

use super::pair::Pair;
use super::stored::Cost;
use crate::names::{Query, not_found};
use crate::text::{LONGEST_QUOTE, clipped};

/// Fails if `typed` matches none of `pairs`.
pub(super) fn query(typed: &str, pairs: &[Pair], [before, after]: &[String; 2]) -> Result<Query> {
    let all = || pairs.iter().flat_map(names);
    let mut query = Query::new(typed);
    ensure!(!query.typed.is_empty(), "METHOD is empty; give part of a name, or leave it out");
    query.narrow_to(all());
    if !all().any(|name| query.matches(name)) {
        let hints = all().filter(|name| name.len() <= LONGEST_QUOTE);
        bail!("{before} and {after}: {}", not_found(&query, hints));
    }
    Ok(query)
}

pub(super) fn matches(pair: &Pair, query: &Query) -> bool {
    names(pair).any(|name| query.matches(name))
}

/// If `query` matches a function that was inlined into `pair`, and not the pair's own name: that
/// function's name, and its cost there.
pub(super) fn inlined_match(
    pair: &Pair,
    query: &Query,
    event: &str,
) -> Option<(String, [Cost; 2])> {
    if pair.code().flat_map(|code| code.names()).any(|name| query.matches(name)) {
        return None;
    }
    let (mut name, mut costs) = (None, [Cost::default(); 2]);
    for (side, cost) in costs.iter_mut().enumerate() {
        let inlined = pair.graphs(side).flat_map(|method| &method.inlined);
        for callee in inlined.filter(|callee| query.matches(&callee.name)) {
            name.get_or_insert_with(|| clipped(&callee.name));
            *cost += callee.costs.of(event);
        }
    }
    Some((name?, costs))
}

/// What METHOD can find a pair by: its own names, and those of what it inlined.
fn names<'a>(pair: &Pair<'a>) -> impl Iterator<Item = &'a str> {
    let inlined = (0..2).flat_map(|side| pair.graphs(side)).flat_map(|method| &method.inlined);
    pair.code().flat_map(|code| code.names()).chain(inlined.map(|callee| callee.name.as_str()))
}
