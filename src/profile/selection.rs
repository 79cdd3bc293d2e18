//! Which methods an output needs: the hottest, or those that METHOD finds.

use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::methods::Group;
use super::{Profile, Query, not_found};
use crate::code::CodeSource;
use crate::placement::Placement;

/// Beyond the methods that it shows, an overview decodes this much for its loops and overheads.
const OVERVIEW_BYTES: u64 = 512 << 10;

/// Of `groups`, which come hottest first, the `top` ones and those that cost little to add.
pub(super) fn hottest(
    placement: &Placement,
    mut groups: Vec<Group>,
    top: Option<usize>,
) -> Vec<Group> {
    groups.retain(|group| group.is_active(placement));
    let mut spent = 0;
    let chosen = groups.into_iter().enumerate().filter(|(rank, group)| {
        let bytes = group.bytes_to_decode(placement);
        spent += bytes;
        top.is_none_or(|top| *rank < top || bytes == 0 || spent <= OVERVIEW_BYTES)
    });
    chosen.map(|(_, group)| group).collect()
}

/// The groups that `query` may find, and the names that it could have meant.
pub(super) fn matching(
    query: &mut Query,
    placement: &Placement,
    mut groups: Vec<Group>,
) -> (Vec<Group>, Vec<String>) {
    // A large program has thousands of names to demangle. An exact match makes most of them moot.
    let is_likely = |group: &&mut Group| {
        let symbol = placement.functions[group.functions[0]].symbol.as_ref();
        symbol.is_some_and(|symbol| query.might_match(&symbol.name))
    };
    groups.par_iter_mut().filter(is_likely).for_each(|group| group.find_name(placement));
    let is_namesake = |group: &&Group| group.names.iter().any(|name| query.is_exactly(name));
    let homes: FxHashSet<_> =
        groups.iter().filter(is_namesake).map(|group| group.file(placement)).collect();
    if homes.is_empty() {
        groups.par_iter_mut().for_each(|group| group.find_name(placement));
    }

    let inlined = inlined_names(placement, &groups, &homes);
    let mut callees: Vec<_> = inlined.iter().flatten().map(|name| name.to_string()).collect();
    callees.sort_unstable();
    let names: Vec<_> =
        groups.iter().flat_map(|group| group.names.iter().cloned()).chain(callees).collect();
    query.narrow_to(names.iter().map(String::as_str));
    // What was inlined into a dumped method shows only once its earlier passes are read.
    let chosen = groups.into_iter().zip(inlined).filter(|(group, inlined)| {
        group.bytes_to_decode(placement) == 0
            || group.names.iter().any(|name| query.matches(name))
            || inlined.iter().any(|name| query.matches(name))
    });
    (chosen.map(|(group, _)| group).collect(), names)
}

/// For each group, the functions inlined at its samples, as far as DWARF says. No code is decoded.
///
/// Nothing is inlined across files, and the C library's DWARF would take longest of all, so only
/// the function's `homes` are searched if it has any.
fn inlined_names(
    placement: &Placement,
    groups: &[Group],
    homes: &FxHashSet<usize>,
) -> Vec<FxHashSet<Arc<str>>> {
    let mut names = vec![FxHashSet::default(); groups.len()];
    let all =
        groups.iter().zip(&mut names).map(|(group, names)| (group.file(placement), (group, names)));
    let searched = all.filter(|(file, _)| homes.is_empty() || homes.contains(file));
    Vec::from_iter(searched).into_par_iter().for_each(|(file, (group, names))| {
        let Some(binary) = &placement.files[file].binary else { return };
        for function in group.functions.iter().map(|&index| &placement.functions[index]) {
            let Some(symbol) = &function.symbol else { continue };
            for &(offset, _) in &function.hits {
                names
                    .extend(binary.inlined_at(crate::code::CodeSource::address_in(
                        &**binary, symbol, offset,
                    )));
            }
        }
    });
    names
}

/// Keeps only what METHOD finds, now that all inlined callees are known too.
pub(super) fn narrow(profile: &mut Profile, mut names: Vec<String>) -> Result<()> {
    let Profile { query: Some(query), methods, other_symbols, .. } = profile else { return Ok(()) };
    names.extend(
        methods.iter().flat_map(|method| &method.inlined).map(|callee| callee.name.clone()),
    );
    names.extend(other_symbols.iter().map(|symbol| symbol.name.clone()));
    query.narrow_to(names.iter().map(String::as_str));
    methods.retain(|method| {
        method.is_called(query) || method.inlined.iter().any(|callee| query.matches(&callee.name))
    });
    methods.iter_mut().for_each(|method| method.go_by(query));
    other_symbols.retain(|symbol| query.matches(&symbol.name));
    ensure!(
        !methods.is_empty() || !other_symbols.is_empty(),
        not_found(query, names.iter().map(String::as_str))
    );
    Ok(())
}
