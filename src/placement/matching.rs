//! Gives each sampled symbol to the compilation that fits it, or to none.
//!
//! A dump has no addresses. Where the evidence does not single out one listing, nothing is guessed.

use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::fit::{Claim, Listing, Verdict};
use super::gap::{Gap, Kind};
use super::{Fate, Match, Placement, other_build, ownership};
use crate::dump::Dump;
use crate::graph::{Graph, Symbol};
use crate::names::Name;

/// A function that the dump might cover.
pub(super) struct Seeker<'a> {
    pub(super) function: usize,
    symbol: &'a Symbol,
    pub(super) claim: Claim<'a>,
    pub(super) kind: Kind,
}

/// How one compilation did against one seeker.
pub(super) struct Trial {
    pub(super) compilation: usize,
    pub(super) verdict: Verdict,
    /// Whether the listing says which of ART's compilers made it.
    pub(super) shows_compiler: bool,
    /// A hash of the listing's bytes, and its graph. Kept only if it fits.
    listing: Option<(u64, Arc<Graph>)>,
}

pub(crate) fn match_dump(placement: &mut Placement, dump: &Dump) -> Result<()> {
    let seekers: Vec<_> = (placement.functions.iter().enumerate())
        .filter_map(|(index, function)| {
            let Fate::Unplaced(Gap::Uncovered(kind)) = function.fate else { return None };
            let symbol = function.symbol.as_ref().filter(|_| kind.is_compiled_java())?;
            Some(Seeker { function: index, symbol, claim: Claim::new(symbol), kind })
        })
        .collect();
    let trials = try_all(placement, dump, &seekers)?;
    let mut fates: Vec<_> =
        seekers.iter().zip(&trials).map(|(seeker, trials)| decide(seeker, trials, dump)).collect();
    ownership::settle(placement, dump, &seekers, &trials, &mut fates);
    let indices: Vec<_> = seekers.iter().map(|seeker| seeker.function).collect();
    indices.into_iter().zip(fates).for_each(|(index, fate)| placement.functions[index].fate = fate);
    other_build::take_back_matches(placement, dump)
}

/// Parses each compilation that some seeker might be, once. Returns the trials of each seeker.
fn try_all(placement: &Placement, dump: &Dump, seekers: &[Seeker]) -> Result<Vec<Vec<Trial>>> {
    let mut by_name: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for (index, seeker) in seekers.iter().enumerate() {
        if let Claim::Named(name) | Claim::FirstOf(name) = seeker.claim {
            by_name.entry(name).or_default().push(index);
        }
    }
    let file_of = |index: usize| placement.functions[seekers[index].function].file;
    let unnamed: Vec<_> = (0..seekers.len())
        .filter(|&index| !matches!(seekers[index].claim, Claim::Named(_)))
        .collect();
    let files: IndexSet<_> = unnamed.iter().map(|&index| file_of(index)).collect();
    let own_symbols: FxHashMap<_, _> =
        files.into_iter().map(|file| (file, own_symbols(placement, file))).collect();

    let try_one = |(number, compilation): (usize, &crate::dump::Compilation)| {
        let name = Name::new(&compilation.name);
        let keys = [
            Some(compilation.name.as_str()),
            Some(name.path).filter(|path| *path != compilation.name),
        ];
        let named: Vec<usize> =
            keys.iter().filter_map(|key| by_name.get((*key)?)).flatten().copied().collect();
        // A method that has a symbol of its own is not part of a deduplicated one.
        let could_share = |index: &usize| {
            let (seeker, own) = (&seekers[*index], &own_symbols[&file_of(*index)]);
            seeker.claim.allows(name)
                && !named.contains(index)
                && !own.contains_key(&compilation.name)
                && !own.get(name.path).is_some_and(|sizes| sizes.contains(&seeker.symbol.size))
        };
        let mut others: Vec<usize> = unnamed.iter().copied().filter(could_share).collect();
        if named.is_empty() && !others.is_empty() {
            let reached = dump.reaches(number)?;
            others.retain(|&index| reached.0 < seekers[index].symbol.size);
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
        let trials = candidates.filter_map(|(index, by_name)| {
            let function = &placement.functions[seekers[index].function];
            let judge = |listing: &Listing| {
                listing.judge(
                    &placement.files[function.file],
                    function,
                    seekers[index].symbol,
                    by_name,
                )
            };
            let verdict = listing.as_ref().map_or(Verdict::NoDisassembly, judge);
            let fits = matches!(verdict, Verdict::Fits(_));
            (fits || by_name).then(|| {
                (
                    index,
                    Trial {
                        compilation: number,
                        verdict,
                        shows_compiler,
                        listing: hash.zip(graph.clone()).filter(|_| fits),
                    },
                )
            })
        });
        Ok(trials.collect::<Vec<_>>())
    };
    let all: Vec<_> = dump
        .compilations
        .par_iter()
        .enumerate()
        .with_max_len(8)
        .map(try_one)
        .collect::<Result<_>>()?;
    let mut trials: Vec<Vec<Trial>> = seekers.iter().map(|_| Vec::new()).collect();
    all.into_iter().flatten().for_each(|(seeker, trial)| trials[seeker].push(trial));
    Ok(trials)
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

fn decide(seeker: &Seeker, trials: &[Trial], dump: &Dump) -> Fate {
    let name_of = |trial: &Trial| dump.compilations[trial.compilation].name.as_str();
    let is_named = |trial: &Trial| seeker.claim.names(name_of(trial));
    // If the dump has the method that the symbol names, that method decides.
    let has_named = trials.iter().any(is_named);
    let best = trials
        .iter()
        .filter(|trial| !has_named || is_named(trial))
        .map(|trial| trial.verdict)
        .max();
    let is_deduplicated = matches!(seeker.claim, Claim::FirstOf(_) | Claim::Common { .. });
    let compared = match best {
        Some(Verdict::Fits(likeness)) => likeness.is_some(),
        Some(Verdict::Misfit) => return Fate::Unplaced(Gap::StaleDump),
        Some(Verdict::NoDisassembly) => return Fate::Unplaced(Gap::NoDisassembly(seeker.kind)),
        Some(Verdict::OtherIsa) => return Fate::Unplaced(Gap::OtherIsa(seeker.kind)),
        None if is_deduplicated && seeker.kind == Kind::NotDumped => {
            return Fate::Unplaced(Gap::Deduplicated(seeker.kind));
        }
        None if matches!(seeker.claim, Claim::Nameless) && seeker.kind == Kind::NotDumped => {
            return Fate::Unplaced(Gap::NoEqualListing);
        }
        Some(Verdict::OtherCompiler) | None => return Fate::Unplaced(Gap::Uncovered(seeker.kind)),
    };

    // Listings are equal if their bytes are. Under one name, patches and indices may differ too.
    let mut by_bytes: IndexMap<u64, Vec<(&Trial, &Arc<Graph>)>> = IndexMap::new();
    for trial in trials.iter().filter(|trial| Some(trial.verdict) == best) {
        trial
            .listing
            .as_ref()
            .inspect(|(hash, graph)| by_bytes.entry(*hash).or_default().push((trial, graph)));
    }
    let mut by_code: IndexMap<_, Vec<_>> = IndexMap::new();
    let may_differ = has_named && by_bytes.len() > 1;
    for (hash, group) in by_bytes {
        let key = (name_of(group[0].0), if may_differ { group[0].1.identity() } else { hash });
        by_code.entry(key).or_default().extend(group);
    }
    let mut groups: Vec<_> = by_code.into_values().collect();
    let has_twins = |group: &Vec<(&Trial, _)>| {
        group.iter().any(|(trial, _)| name_of(trial) != name_of(group[0].0))
    };
    if has_named {
        groups.retain(|group| group.iter().any(|(trial, _)| is_named(trial)));
    } else if is_deduplicated && !compared {
        // Size alone is weak evidence, but deduplicated code must have been compiled twice.
        groups.retain(has_twins);
    }
    match &groups[..] {
        [] => Fate::Unplaced(Gap::Deduplicated(seeker.kind)),
        [group] => Fate::Dumped(Match {
            compilations: group.iter().map(|(trial, _)| trial.compilation).collect(),
            graph: Arc::clone(group[0].1),
            shared: is_deduplicated || has_twins(group),
            compared,
        }),
        _ => Fate::Unplaced(Gap::EqualFits),
    }
}
