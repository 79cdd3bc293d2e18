//! Which file a dump is of. A listing can fit a symbol of another file by name or by chance, and
//! that shows only when all the fits are seen together.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;

use super::candidates::{Candidate, Lookup};
use super::fit::{Fit, SymbolName};
use crate::dump::Dump;
use crate::isa::Isa;
use crate::names::shown_file;
use crate::placement::gap::{Gap, Kind};
use crate::placement::{CodeFile, Match, Outcome, Placement};

/// A recording, and a file in it. The many files of a JIT cache count as one.
type FileKey<'a> = (usize, &'a str);

/// What was decided for one symbol, and on what evidence.
struct Decision<'a> {
    lookup: &'a Lookup<'a>,
    candidates: &'a [Candidate],
    file: &'a CodeFile,
    key: FileKey<'a>,
    outcome: &'a mut Outcome,
}

impl Decision<'_> {
    fn found(&self) -> Option<&Match> {
        if let Outcome::Dumped(found) = &*self.outcome { Some(found) } else { None }
    }

    fn is_stale(&self) -> bool {
        matches!(self.outcome, Outcome::Unplaced(Gap::StaleDump))
    }

    fn leave_uncovered(&mut self) {
        *self.outcome = Outcome::Unplaced(Gap::Uncovered(self.lookup.kind));
    }
}

/// Takes back those of `outcomes` that the others cast doubt on.
pub(super) fn settle(
    placement: &Placement,
    dump: &Dump,
    lookups: &[Lookup],
    candidates: &[Vec<Candidate>],
    outcomes: &mut [Outcome],
) {
    let decisions =
        lookups.iter().zip(candidates).zip(outcomes).map(|((lookup, candidates), outcome)| {
            let file = &placement.files[placement.symbols[lookup.placed].file];
            let path =
                if lookup.kind == Kind::Jit { "[JIT app cache]" } else { file.mapped.shown_path() };
            Decision { lookup, candidates, file, key: (file.recording, path), outcome }
        });
    let mut decisions: Vec<_> = decisions.collect();
    reject_other_isa(&mut decisions, dump);
    reject_other_compiler(&mut decisions);
    reject_classless_in_other_files(&mut decisions, dump);
    choose_among_files(&mut decisions, dump);
}

/// A recording names only the family, so 32-bit code can fit a 64-bit listing by chance. A file's
/// folder is a hint at best, and is believed once one of its methods fails to fit.
fn reject_other_isa(decisions: &mut [Decision], dump: &Dump) {
    let dumped: FxHashSet<_> =
        dump.compilations.iter().map(|compilation| compilation.isa).collect();
    let is_foreign = |file: &CodeFile| {
        file.binary.is_none()
            && !dumped.contains(&None)
            && file.isa().is_some_and(|isa| !dumped.contains(&Some(isa)))
    };
    let foreign: FxHashSet<_> = decisions
        .iter()
        .filter(|decision| decision.is_stale() && is_foreign(decision.file))
        .map(|decision| decision.key)
        .collect();
    for decision in decisions.iter_mut().filter(|decision| foreign.contains(&decision.key)) {
        *decision.outcome = Outcome::Unplaced(Gap::OtherIsa(decision.lookup.kind));
    }
}

/// Few listings show whether the JIT or dex2oat made them. If those that do are all the other's,
/// so is the whole dump.
fn reject_other_compiler(decisions: &mut [Decision]) {
    let files_with = |wanted: fn(&Candidate) -> bool| -> FxHashSet<_> {
        decisions
            .iter()
            .filter(|decision| decision.candidates.iter().any(wanted))
            .map(|decision| decision.key)
            .collect()
    };
    let (foreign, own) = (
        files_with(|candidate| candidate.fit == Fit::OtherCompiler),
        files_with(|candidate| candidate.shows_compiler && candidate.fit > Fit::OtherCompiler),
    );
    decisions
        .iter_mut()
        .filter(|decision| foreign.contains(&decision.key) && !own.contains(&decision.key))
        .for_each(Decision::leave_uncovered);
}

/// Every file has small methods with the same code, so a symbol without a class in its name counts
/// only in a file that the dump is of: one whose names it has, or else the one that it fits best.
fn reject_classless_in_other_files(decisions: &mut [Decision], dump: &Dump) {
    let is_named = |decision: &Decision| match decision.lookup.name {
        SymbolName::Common { class, .. } => class.is_some() && !decision.candidates.is_empty(),
        name => decision
            .candidates
            .iter()
            .any(|candidate| name.names(&dump.compilations[candidate.compilation].name)),
    };
    let mut owners: FxHashSet<FileKey> = decisions
        .iter()
        .filter(|decision| is_named(decision) && decision.found().is_some())
        .map(|decision| decision.key)
        .collect();
    let mut fits: IndexMap<FileKey, usize> = IndexMap::new();
    for decision in decisions.iter().filter(|decision| !decision.candidates.is_empty()) {
        // The boot image is in every profile, and is rarely what was dumped.
        if decision.lookup.kind != Kind::BootImage
            || decision.found().is_some_and(|found| found.compared)
        {
            *fits.entry(decision.key).or_default() += 1;
        }
    }
    fits.sort_by(|_, a, _, b| b.cmp(a));
    for key in fits.into_keys() {
        if !owners.iter().any(|owner| owner.0 == key.0) {
            owners.insert(key);
        }
    }
    let is_in_other_file = |decision: &&mut Decision| {
        !decision.candidates.is_empty() && !is_named(decision) && !owners.contains(&decision.key)
    };
    decisions.iter_mut().filter(is_in_other_file).for_each(Decision::leave_uncovered);
}

/// A compilation is the code of one file. Where several have its name, the one that the rest of
/// the dump belongs to gets it; failing that, the user must choose.
fn choose_among_files(decisions: &mut [Decision], dump: &Dump) {
    let keys: Vec<FileKey> = decisions.iter().map(|decision| decision.key).collect();
    let mut matched: IndexMap<(usize, usize), Vec<usize>> = IndexMap::new();
    for (index, decision) in decisions.iter().enumerate() {
        if let Some(found) = decision.found() {
            matched.entry((decision.key.0, found.compilations[0])).or_default().push(index);
        }
    }
    let is_contested =
        |competing: &[usize]| competing.iter().any(|&index| keys[index] != keys[competing[0]]);
    let covered: FxHashSet<_> = matched
        .values()
        .filter(|competing| !is_contested(competing))
        .map(|competing| keys[competing[0]])
        .collect();
    for competing in matched.values() {
        let first = &decisions[competing[0]];
        let methods_behind = |&index: &usize| {
            if matches!(decisions[index].lookup.name, SymbolName::Common { .. }) { 2 } else { 1 }
        };
        let needed: usize = competing.iter().map(methods_behind).sum();
        if is_contested(competing) {
            let files: IndexSet<_> = competing.iter().map(|&index| keys[index]).collect();
            let owners: Vec<_> = files.iter().filter(|key| covered.contains(key)).collect();
            for &index in competing.iter().filter(|&&index| owners != [&keys[index]]) {
                let paths = files.iter().map(|(_, path)| shown_file(path).into_owned());
                match owners[..] {
                    [_] => decisions[index].leave_uncovered(),
                    _ => {
                        *decisions[index].outcome =
                            Outcome::Unplaced(Gap::SeveralFiles(paths.collect()))
                    }
                }
            }
        } else if first.lookup.kind != Kind::Jit
            && first.found().is_some_and(|found| {
                !found.compared && competing.len() > 1 && needed > found.compilations.len()
            })
        {
            // More symbols fit a listing than the dump has of it: one of them is something else.
            competing
                .iter()
                .for_each(|&index| *decisions[index].outcome = Outcome::Unplaced(Gap::EqualFits));
        }
    }
    // A compilation that fits an overload, another tier of the JIT, or a namesake in the file
    // that the dump is of, says nothing about the dump's age.
    for decision in decisions.iter_mut().filter(|decision| decision.is_stale()) {
        let owner = |candidate: &Candidate| {
            matched
                .get(&(decision.key.0, candidate.compilation))
                .map(|competing| keys[competing[0]])
        };
        let is_overload =
            decision.candidates.iter().all(|candidate| owner(candidate) == Some(decision.key));
        // Since Android 16 the JIT on arm64 has a fast compiler, which writes no dump. So where
        // the dump is seen to be of this JIT, code that fits no listing is just not covered.
        let is_fast_compiled = decision.lookup.kind == Kind::Jit
            && covered.contains(&decision.key)
            && decision
                .candidates
                .iter()
                .any(|candidate| dump.compilations[candidate.compilation].isa == Some(Isa::Arm64));
        let is_of_other_file = !covered.contains(&decision.key)
            && decision.candidates.iter().filter_map(owner).any(|key| key != decision.key);
        if is_overload || is_fast_compiled || is_of_other_file {
            decision.leave_uncovered();
        }
    }
}
