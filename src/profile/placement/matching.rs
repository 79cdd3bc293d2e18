//! Gives each sampled symbol to the compilation that fits it, or to none.
//!
//! A dump has no addresses. Where the evidence does not single out one listing, nothing is guessed.

use std::sync::Arc;

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::fit::{Claim, Listing, Verdict};
use super::{Fate, Match, Placement};
use crate::dump::Dump;
use crate::graph::names::Name;
use crate::graph::{Graph, Symbol};
use crate::profile::coverage::{Gap, Kind};
use crate::text::without_home;

/// A function that the dump might cover.
struct Seeker<'a> {
    function: usize,
    symbol: &'a Symbol,
    claim: Claim<'a>,
    kind: Kind,
}

/// How one compilation did against one seeker.
struct Trial {
    compilation: usize,
    verdict: Verdict,
    /// Kept only if it fits.
    graph: Option<Arc<Graph>>,
}

/// Callers that have no samples of their own are matched only `with_callers`.
pub(in crate::profile) fn match_dump(
    placement: &mut Placement,
    dump: &Dump,
    with_callers: bool,
) -> Result<()> {
    let seekers: Vec<_> = (placement.functions.iter().enumerate())
        .filter_map(|(index, function)| {
            let Fate::Unplaced(Gap::Uncovered(kind)) = function.fate else { return None };
            let symbol = function
                .symbol
                .as_ref()
                .filter(|_| kind.is_compiled_java() && (function.active || with_callers))?;
            Some(Seeker { function: index, symbol, claim: Claim::new(symbol), kind })
        })
        .collect();
    let trials = try_all(placement, dump, &seekers)?;
    let mut fates: Vec<_> =
        seekers.iter().zip(&trials).map(|(seeker, trials)| decide(seeker, trials, dump)).collect();
    doubt_other_isa(placement, dump, &seekers, &mut fates);
    settle_rivals(placement, &seekers, &trials, &mut fates);
    let indices: Vec<_> = seekers.iter().map(|seeker| seeker.function).collect();
    indices.into_iter().zip(fates).for_each(|(index, fate)| placement.functions[index].fate = fate);
    Ok(())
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
                    Trial { compilation: number, verdict, graph: graph.clone().filter(|_| fits) },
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

/// The sizes of a file's symbols, by name.
fn own_symbols(placement: &Placement, file: usize) -> FxHashMap<String, Vec<u32>> {
    let file = &placement.files[file];
    let mut sizes: FxHashMap<String, Vec<u32>> = FxHashMap::default();
    for symbol in file
        .binary
        .iter()
        .flat_map(|binary| binary.functions())
        .chain(file.mapped.symbols.iter().cloned())
    {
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
        Some(Verdict::OtherCompiler) | None => return Fate::Unplaced(Gap::Uncovered(seeker.kind)),
    };

    // Listings are equal if their bytes are. Under one name, patches and indices may differ.
    let mut groups: Vec<Vec<(&Trial, &Arc<Graph>)>> = Vec::new();
    for (trial, graph) in trials
        .iter()
        .filter(|trial| Some(trial.verdict) == best)
        .filter_map(|t| Some((t, t.graph.as_ref()?)))
    {
        let is_equal = |(other, listing): (&Trial, &Arc<Graph>)| {
            listing
                .instructions
                .iter()
                .map(|i| &i.bytes)
                .eq(graph.instructions.iter().map(|i| &i.bytes))
                || name_of(other) == name_of(trial) && listing.code_hash() == graph.code_hash()
        };
        match groups.iter_mut().find(|group| is_equal(group[0])) {
            Some(group) => group.push((trial, graph)),
            None => groups.push(vec![(trial, graph)]),
        }
    }
    let has_twins = |group: &Vec<(&Trial, _)>| {
        group.iter().any(|(trial, _)| name_of(trial) != name_of(group[0].0))
    };
    let says_nothing =
        matches!(seeker.claim, Claim::FirstOf(_) | Claim::Common { class: None, method: None });
    if has_named {
        groups.retain(|group| group.iter().any(|(trial, _)| is_named(trial)));
    } else if is_deduplicated && !compared && (says_nothing || groups.iter().any(has_twins)) {
        // Size alone is weak evidence, but deduplicated code must have been compiled twice.
        groups.retain(has_twins);
    }
    match &groups[..] {
        [] => Fate::Unplaced(Gap::Deduplicated(seeker.kind)),
        [group] => Fate::Dumped(Match {
            compilations: group.iter().map(|(trial, _)| trial.compilation).collect(),
            graph: Some(Arc::clone(group[0].1)),
            shared: is_deduplicated || has_twins(group),
            compared,
        }),
        _ => Fate::Unplaced(Gap::EqualFits),
    }
}

/// A recording names only the family, so 32-bit code can fit a 64-bit listing by chance. A file's
/// folder is a hint at best, and is believed once one of its methods fails to fit.
fn doubt_other_isa(placement: &Placement, dump: &Dump, seekers: &[Seeker], fates: &mut [Fate]) {
    let dumped: FxHashSet<_> =
        dump.compilations.iter().map(|compilation| compilation.isa).collect();
    let file_of = |seeker: &Seeker| placement.functions[seeker.function].file;
    let misfits = seekers
        .iter()
        .zip(&*fates)
        .filter(|(_, fate)| matches!(fate, Fate::Unplaced(Gap::StaleDump)));
    let mut files: FxHashSet<_> = misfits.map(|(seeker, _)| file_of(seeker)).collect();
    files.retain(|&file| {
        let file = &placement.files[file];
        file.binary.is_none()
            && !dumped.contains(&None)
            && file.isa().is_some_and(|isa| !dumped.contains(&Some(isa)))
    });
    for (seeker, fate) in
        seekers.iter().zip(fates).filter(|(seeker, _)| files.contains(&file_of(seeker)))
    {
        *fate = Fate::Unplaced(Gap::OtherIsa(seeker.kind));
    }
}

/// A compilation is the code of one file. Where several have its name, the one that the rest of
/// the dump belongs to gets it; failing that, the user must choose.
fn settle_rivals(
    placement: &Placement,
    seekers: &[Seeker],
    trials: &[Vec<Trial>],
    fates: &mut [Fate],
) {
    // The many files of a JIT cache count as one.
    let home = |index: usize| {
        let file = &placement.files[placement.functions[seekers[index].function].file];
        (
            file.recording,
            if seekers[index].kind == Kind::Jit {
                "[JIT app cache]"
            } else {
                file.mapped.shown_path()
            },
        )
    };
    let mut claims: IndexMap<(usize, usize), Vec<usize>> = IndexMap::new();
    for (index, fate) in fates.iter().enumerate() {
        if let Fate::Dumped(found) = fate {
            claims.entry((home(index).0, found.compilations[0])).or_default().push(index);
        }
    }
    let is_contested =
        |rivals: &[usize]| rivals.iter().any(|&index| home(index) != home(rivals[0]));
    let covered: FxHashSet<_> = claims
        .values()
        .filter(|rivals| !is_contested(rivals))
        .map(|rivals| home(rivals[0]))
        .collect();
    for rivals in claims.values() {
        let Fate::Dumped(Match { compilations, compared, .. }) = &fates[rivals[0]] else {
            continue;
        };
        if !is_contested(rivals) {
            // More overloads fit a listing than the dump has of it: one of them is something else.
            if !compared
                && rivals.len() > compilations.len()
                && seekers[rivals[0]].kind != Kind::Jit
            {
                rivals.iter().for_each(|&index| fates[index] = Fate::Unplaced(Gap::EqualFits));
            }
            continue;
        }
        let homes: IndexSet<_> = rivals.iter().map(|&index| home(index)).collect();
        let owners: Vec<_> = homes.iter().filter(|home| covered.contains(home)).collect();
        for &index in rivals.iter().filter(|&&index| owners != [&home(index)]) {
            fates[index] = Fate::Unplaced(match owners[..] {
                [_] => Gap::Uncovered(seekers[index].kind),
                _ => Gap::SeveralFiles(homes.iter().map(|(_, path)| without_home(path)).collect()),
            });
        }
    }
    // A namesake in a file that the dump is not of says nothing about the dump's age.
    for (index, fate) in fates.iter_mut().enumerate() {
        let is_anothers = |trial: &Trial| {
            claims
                .get(&(home(index).0, trial.compilation))
                .is_some_and(|rivals| home(rivals[0]) != home(index))
        };
        if matches!(fate, Fate::Unplaced(Gap::StaleDump))
            && !covered.contains(&home(index))
            && trials[index].iter().any(is_anothers)
        {
            *fate = Fate::Unplaced(Gap::Uncovered(seekers[index].kind));
        }
    }
}
