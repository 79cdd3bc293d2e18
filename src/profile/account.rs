//! The account of a placement: coverage, the symbols without a graph, and what to warn of.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Costs, Coverage, Inputs, OtherSymbol, Profile};
use crate::dump::Dump;
use crate::graph::Isa;
use crate::graph::names::Name;
use crate::names::shown_file;
use crate::placement::gap::{Gap, Kind, Means};
use crate::placement::{Fate, Function, Placement};
use crate::text::{file_name, some_of};

/// What a row of the account is for: a gap, or `Err` with where the graph came from.
fn row(function: &Function) -> Result<&Gap, &'static str> {
    match &function.fate {
        Fate::Unplaced(gap) => Ok(gap),
        Fate::Dumped(_) => Err("is on graphs from the dump"),
        Fate::MachineCode => Err("is on graphs recovered from machine code"),
    }
}

/// Fills in the coverage, and lists the sampled functions that are part of no method.
pub(super) fn cover(
    profile: &mut Profile,
    placement: &Placement,
    method_of: &[Option<usize>],
    totals: Option<&[Costs]>,
    means: Means,
) {
    let sampled = || {
        placement.functions.iter().enumerate().filter(|(_, function)| !function.costs.is_empty())
    };
    let path = |function: &Function| placement.files[function.file].mapped.shown_path();
    let mut rows: IndexMap<_, IndexMap<&str, Costs, FxBuildHasher>, FxBuildHasher> =
        IndexMap::default();
    for (_, function) in sampled() {
        *rows.entry(row(function)).or_default().entry(file_name(path(function))).or_default() +=
            &function.costs;
    }
    let mut kinds: IndexMap<Kind, IndexMap<Arc<str>, Costs>> = IndexMap::new();
    for (row, files) in rows {
        let files = profile.ranked(files, |(_, costs)| costs);
        let reason: Arc<str> =
            row.map_or_else(Arc::from, |gap| gap.explain(files[0].0, means).into());
        let costs = kinds
            .entry(row.map_or(Kind::Placed, Gap::kind))
            .or_default()
            .entry(reason)
            .or_default();
        files.iter().for_each(|(_, of_file)| *costs += of_file);
    }
    let coverage = kinds.into_iter().map(|(kind, reasons)| Coverage {
        kind,
        costs: reasons.values().sum(),
        reasons: profile.ranked(reasons, |(_, costs)| costs),
    });
    profile.coverage = profile.ranked(coverage, |coverage| &coverage.costs);

    // The same symbol in several recordings is one.
    let mut symbols: IndexMap<_, Vec<usize>, FxBuildHasher> = IndexMap::default();
    let mut files: FxHashMap<_, (String, Arc<str>)> = FxHashMap::default();
    // With METHOD, placed code that is in no method is code that it did not find.
    let is_listed = |function: &Function| profile.query.is_none() || row(function).is_ok();
    for (index, function) in
        sampled().filter(|(index, it)| method_of[*index].is_none() && is_listed(it))
    {
        symbols.entry((path(function), &function.symbol, row(function))).or_default().push(index);
        files.entry((function.file, row(function))).or_insert_with(|| {
            let reason = row(function)
                .map_or_else(Arc::from, |gap| gap.explain(file_name(path(function)), means).into());
            (shown_file(path(function)).into_owned(), reason)
        });
    }
    let symbols = Vec::from_iter(symbols.into_values()).into_par_iter().map(|indices| {
        let first = &placement.functions[indices[0]];
        let (file, reason) = &files[&(first.file, row(first))];
        OtherSymbol {
            name: placement.name(first),
            file: file.clone(),
            kind: row(first).map_or(Kind::Placed, Gap::kind),
            reason: Arc::clone(reason),
            costs: indices.iter().map(|&index| &placement.functions[index].costs).sum(),
            total_costs: totals.map(|totals| indices.iter().map(|&index| &totals[index]).sum()),
        }
    });
    profile.other_symbols = profile.ranked(symbols.collect::<Vec<_>>(), |symbol| &symbol.costs);
}

/// Names the methods that the dump is out of date for. This holds even if their graphs then come
/// from machine code.
pub(super) fn stale_warning(placement: &Placement, dump: &Dump) -> Option<String> {
    let mut stale: Vec<_> = placement
        .functions
        .iter()
        .filter(|f| f.active && matches!(f.fate, Fate::Unplaced(Gap::StaleDump)))
        .collect();
    stale.sort_by_key(|function| std::cmp::Reverse(function.costs.samples()));
    let names: IndexSet<_> =
        stale.iter().map(|function| Name::new(&placement.name(function)).path.to_owned()).collect();
    (!names.is_empty()).then(|| {
        format!(
            "{} is stale for {}: the code that ran is not the code in the dump. Dump the build \
             that was recorded",
            dump.path.display(),
            some_of(&Vec::from_iter(names), 10)
        )
    })
}

/// Says which files were not used, and how that limits the result.
pub(super) fn remark_on_files(profile: &mut Profile, placement: &Placement, inputs: &Inputs) {
    let mut warnings = IndexSet::new();
    for file in &placement.files {
        profile.found_files.extend(file.paths().map(std::path::Path::to_owned));
        let first = file
            .rejected
            .first()
            .filter(|(path, _)| file.binary.is_none() || inputs.symfs.contains(path));
        let remedy = if file.binary.is_none() { ". Pass that one with --symfs" } else { "" };
        warnings.extend(first.map(|(path, contradiction)| {
            format!(
                "{} was not used: {contradiction}, so it is not the build that ran{remedy}",
                path.display()
            )
        }));
    }
    for unused in
        inputs.symfs.iter().filter(|path| path.is_file() && !profile.found_files.contains(path))
    {
        warnings.insert(format!(
            "{} was not used: no sampled file has its name or build id",
            unused.display()
        ));
    }
    profile.warnings.extend(warnings);

    let unchecked = placement
        .functions
        .iter()
        .filter(|f| matches!(&f.fate, Fate::Dumped(found) if !found.compared));
    let unchecked = unchecked
        .map(|function| &placement.files[function.file])
        .filter(|file| file.kind() != Kind::Jit);
    let names: IndexSet<_> = unchecked.map(|file| file_name(&file.mapped.path)).collect();
    if !names.is_empty() {
        profile.notes.push(format!(
            "no bytes were compared with the dump, so a change of equal size would go unseen; \
             pass {} with --symfs",
            some_of(&Vec::from_iter(names), 3)
        ));
    }
    // On other instruction sets, samples that start no instruction would have shown another build.
    let placed =
        placement.functions.iter().filter(|f| f.active && !matches!(f.fate, Fate::Unplaced(_)));
    let unproven = placed
        .map(|function| &placement.files[function.file])
        .filter(|file| file.identity() != Some(crate::code::Identity::Verified));
    let files = unproven
        .filter_map(|file| file.binary.as_ref())
        .filter(|binary| binary.elf.isa == Isa::Arm64);
    let paths: IndexSet<_> = files.map(|binary| binary.elf.path.display().to_string()).collect();
    if !paths.is_empty() {
        profile.notes.push(format!(
            "the recording has no build id for {}, so a rebuild that kept the sizes would go \
             unseen",
            some_of(&Vec::from_iter(paths), 3)
        ));
    }
    for name in &inputs.filter.dsos {
        let matching = placement.files.iter().filter(|file| file.mapped.is_called(name));
        let paths: IndexSet<_> = matching.map(|file| file.mapped.shown_path()).collect();
        if paths.len() > 1 {
            profile.notes.push(format!(
                "--dso {name} matches several files: {}",
                some_of(&Vec::from_iter(paths), 10)
            ));
        }
    }
}
