//! The compilations that each sampled symbol might be, and how well they fit it.

use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::fit::{Fit, Listing, SymbolName};
use crate::dump::{Compilation, Dump};
use crate::graph::{Graph, Symbol};
use crate::names::Name;
use crate::placement::Placement;
use crate::placement::gap::Kind;

/// A symbol of compiled Java, to be looked up in the dump.
pub(super) struct Lookup<'a> {
    /// Its index in the placement.
    pub(super) placed: usize,
    pub(super) symbol: &'a Symbol,
    pub(super) name: SymbolName<'a>,
    pub(super) kind: Kind,
}

/// A compilation that a symbol might be.
pub(super) struct Candidate {
    pub(super) compilation: usize,
    pub(super) fit: Fit,
    /// Whether the listing says which of ART's compilers made it.
    pub(super) shows_compiler: bool,
    /// A hash of the listing's bytes, and its graph. Kept only if it fits.
    pub(super) listing: Option<(u64, Arc<Graph>)>,
}

/// Parses each compilation that some symbol might be, once. Returns the candidates of each of
/// `lookups`.
pub(super) fn find(
    placement: &Placement,
    dump: &Dump,
    lookups: &[Lookup],
) -> Result<Vec<Vec<Candidate>>> {
    let mut by_name: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for (index, lookup) in lookups.iter().enumerate() {
        if let SymbolName::Named(name) | SymbolName::FirstOf(name) = lookup.name {
            by_name.entry(name).or_default().push(index);
        }
    }
    let file_of = |index: usize| placement.symbols[lookups[index].placed].file;
    let unnamed: Vec<_> = (0..lookups.len())
        .filter(|&index| !matches!(lookups[index].name, SymbolName::Named(_)))
        .collect();
    let files: IndexSet<_> = unnamed.iter().map(|&index| file_of(index)).collect();
    let own_symbols: FxHashMap<_, _> =
        files.into_iter().map(|file| (file, own_symbols(placement, file))).collect();

    let try_one = |(number, compilation): (usize, &Compilation)| {
        let name = Name::new(&compilation.name);
        let keys = [
            Some(compilation.name.as_str()),
            Some(name.path).filter(|path| *path != compilation.name),
        ];
        let named: Vec<usize> =
            keys.iter().filter_map(|key| by_name.get((*key)?)).flatten().copied().collect();
        // A method that has a symbol of its own is not part of a deduplicated one.
        let could_share = |index: &usize| {
            let (lookup, own) = (&lookups[*index], &own_symbols[&file_of(*index)]);
            lookup.name.allows(name)
                && !named.contains(index)
                && !own.contains_key(&compilation.name)
                && !own.get(name.path).is_some_and(|sizes| sizes.contains(&lookup.symbol.size))
        };
        let mut others: Vec<usize> = unnamed.iter().copied().filter(could_share).collect();
        if named.is_empty() && !others.is_empty() {
            let reached = dump.reaches(number)?;
            others.retain(|&index| reached.0 < lookups[index].symbol.size);
        }
        if named.is_empty() && others.is_empty() {
            return Ok(Vec::new());
        }
        let graph = dump.graph(number)?.map(Arc::new);
        let listing = graph.as_ref().map(|graph| Listing::new(compilation, graph));
        let shows_compiler = graph.as_ref().is_some_and(|graph| graph.by_jit.is_some());
        let hash = graph.as_deref().map(hash_of_bytes);
        let candidates = named
            .into_iter()
            .map(|index| (index, true))
            .chain(others.into_iter().map(|index| (index, false)));
        let candidates = candidates.filter_map(|(index, by_name)| {
            let function = &placement.symbols[lookups[index].placed];
            let judge = |listing: &Listing| {
                listing.judge(
                    &placement.files[function.file],
                    function,
                    lookups[index].symbol,
                    by_name,
                )
            };
            let fit = listing.as_ref().map_or(Fit::NoDisassembly, judge);
            let fits = matches!(fit, Fit::Fits(_));
            (fits || by_name).then(|| {
                (
                    index,
                    Candidate {
                        compilation: number,
                        fit,
                        shows_compiler,
                        listing: hash.zip(graph.clone()).filter(|_| fits),
                    },
                )
            })
        });
        Ok(candidates.collect::<Vec<_>>())
    };
    let all: Vec<_> = dump
        .compilations
        .par_iter()
        .enumerate()
        .with_max_len(8)
        .map(try_one)
        .collect::<Result<_>>()?;
    let mut candidates: Vec<Vec<Candidate>> = lookups.iter().map(|_| Vec::new()).collect();
    all.into_iter().flatten().for_each(|(lookup, candidate)| candidates[lookup].push(candidate));
    Ok(candidates)
}

fn hash_of_bytes(graph: &Graph) -> u64 {
    let mut hasher = DefaultHasher::new();
    graph.instructions.iter().for_each(|instruction| hasher.write(&instruction.bytes));
    hasher.finish()
}

/// The sizes of a file's symbols, by name.
fn own_symbols(placement: &Placement, file: usize) -> FxHashMap<String, Vec<u32>> {
    let file = &placement.files[file];
    let mut sizes: FxHashMap<String, Vec<u32>> = FxHashMap::default();
    for symbol in file.symbols() {
        sizes.entry(symbol.name).or_default().push(symbol.size);
    }
    sizes
}
