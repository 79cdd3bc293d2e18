//! Which file a dump is of. A listing can fit a symbol of another file by name or by chance, and
//! that shows only when all the fits are seen together.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;

use super::fit::{Claim, Verdict};
use super::gap::{Gap, Kind};
use super::matching::{Seeker, Trial};
use super::{CodeFile, Fate, Match, Placement};
use crate::dump::Dump;
use crate::isa::Isa;
use crate::names::shown_file;

/// A recording, and a file in it. The many files of a JIT cache count as one.
type Home<'a> = (usize, &'a str);

struct Case<'a> {
    seeker: &'a Seeker<'a>,
    trials: &'a [Trial],
    file: &'a CodeFile,
    home: Home<'a>,
    fate: &'a mut Fate,
}

impl Case<'_> {
    fn found(&self) -> Option<&Match> {
        if let Fate::Dumped(found) = &*self.fate { Some(found) } else { None }
    }

    fn is_stale(&self) -> bool {
        matches!(self.fate, Fate::Unplaced(Gap::StaleDump))
    }

    fn leave_uncovered(&mut self) {
        *self.fate = Fate::Unplaced(Gap::Uncovered(self.seeker.kind));
    }
}

/// Takes back those of `fates` that the others cast doubt on.
pub(super) fn settle(
    placement: &Placement,
    dump: &Dump,
    seekers: &[Seeker],
    trials: &[Vec<Trial>],
    fates: &mut [Fate],
) {
    let cases = seekers.iter().zip(trials).zip(fates).map(|((seeker, trials), fate)| {
        let file = &placement.files[placement.functions[seeker.function].file];
        let path =
            if seeker.kind == Kind::Jit { "[JIT app cache]" } else { file.mapped.shown_path() };
        Case { seeker, trials, file, home: (file.recording, path), fate }
    });
    let mut cases: Vec<_> = cases.collect();
    doubt_other_isa(&mut cases, dump);
    doubt_other_compiler(&mut cases);
    doubt_nameless_strangers(&mut cases, dump);
    settle_rivals(&mut cases, dump);
}

/// A recording names only the family, so 32-bit code can fit a 64-bit listing by chance. A file's
/// folder is a hint at best, and is believed once one of its methods fails to fit.
fn doubt_other_isa(cases: &mut [Case], dump: &Dump) {
    let dumped: FxHashSet<_> =
        dump.compilations.iter().map(|compilation| compilation.isa).collect();
    let is_foreign = |file: &CodeFile| {
        file.binary.is_none()
            && !dumped.contains(&None)
            && file.isa().is_some_and(|isa| !dumped.contains(&Some(isa)))
    };
    let foreign: FxHashSet<_> = cases
        .iter()
        .filter(|case| case.is_stale() && is_foreign(case.file))
        .map(|case| case.home)
        .collect();
    for case in cases.iter_mut().filter(|case| foreign.contains(&case.home)) {
        *case.fate = Fate::Unplaced(Gap::OtherIsa(case.seeker.kind));
    }
}

/// Few listings show whether the JIT or dex2oat made them. If those that do are all the other's,
/// so is the whole dump.
fn doubt_other_compiler(cases: &mut [Case]) {
    let homes_with = |wanted: fn(&Trial) -> bool| -> FxHashSet<_> {
        cases.iter().filter(|case| case.trials.iter().any(wanted)).map(|case| case.home).collect()
    };
    let (foreign, own) = (
        homes_with(|trial| trial.verdict == Verdict::OtherCompiler),
        homes_with(|trial| trial.shows_compiler && trial.verdict > Verdict::OtherCompiler),
    );
    cases
        .iter_mut()
        .filter(|case| foreign.contains(&case.home) && !own.contains(&case.home))
        .for_each(Case::leave_uncovered);
}

/// Every file has small methods with the same code, so a symbol without a class in its name counts
/// only in a file that the dump is of: one whose names it has, or else the one that it fits best.
fn doubt_nameless_strangers(cases: &mut [Case], dump: &Dump) {
    let is_named = |case: &Case| match case.seeker.claim {
        Claim::Common { class, .. } => class.is_some() && !case.trials.is_empty(),
        claim => {
            case.trials.iter().any(|trial| claim.names(&dump.compilations[trial.compilation].name))
        }
    };
    let mut owners: FxHashSet<Home> = cases
        .iter()
        .filter(|case| is_named(case) && case.found().is_some())
        .map(|case| case.home)
        .collect();
    let mut fits: IndexMap<Home, usize> = IndexMap::new();
    for case in cases.iter().filter(|case| !case.trials.is_empty()) {
        // The boot image is in every profile, and is rarely what was dumped.
        if case.seeker.kind != Kind::BootImage || case.found().is_some_and(|found| found.compared) {
            *fits.entry(case.home).or_default() += 1;
        }
    }
    fits.sort_by(|_, a, _, b| b.cmp(a));
    for home in fits.into_keys() {
        if !owners.iter().any(|owner| owner.0 == home.0) {
            owners.insert(home);
        }
    }
    let is_stranger = |case: &&mut Case| {
        !case.trials.is_empty() && !is_named(case) && !owners.contains(&case.home)
    };
    cases.iter_mut().filter(is_stranger).for_each(Case::leave_uncovered);
}

/// A compilation is the code of one file. Where several have its name, the one that the rest of
/// the dump belongs to gets it; failing that, the user must choose.
fn settle_rivals(cases: &mut [Case], dump: &Dump) {
    let homes: Vec<Home> = cases.iter().map(|case| case.home).collect();
    let mut claims: IndexMap<(usize, usize), Vec<usize>> = IndexMap::new();
    for (index, case) in cases.iter().enumerate() {
        case.found().inspect(|found| {
            claims.entry((case.home.0, found.compilations[0])).or_default().push(index)
        });
    }
    let is_contested =
        |rivals: &[usize]| rivals.iter().any(|&index| homes[index] != homes[rivals[0]]);
    let covered: FxHashSet<_> = claims
        .values()
        .filter(|rivals| !is_contested(rivals))
        .map(|rivals| homes[rivals[0]])
        .collect();
    for rivals in claims.values() {
        let first = &cases[rivals[0]];
        let methods_behind = |&index: &usize| {
            if matches!(cases[index].seeker.claim, Claim::Common { .. }) { 2 } else { 1 }
        };
        let needed: usize = rivals.iter().map(methods_behind).sum();
        if is_contested(rivals) {
            let files: IndexSet<_> = rivals.iter().map(|&index| homes[index]).collect();
            let owners: Vec<_> = files.iter().filter(|home| covered.contains(home)).collect();
            for &index in rivals.iter().filter(|&&index| owners != [&homes[index]]) {
                let paths = files.iter().map(|(_, path)| shown_file(path).into_owned());
                match owners[..] {
                    [_] => cases[index].leave_uncovered(),
                    _ => *cases[index].fate = Fate::Unplaced(Gap::SeveralFiles(paths.collect())),
                }
            }
        } else if first.seeker.kind != Kind::Jit
            && first.found().is_some_and(|found| {
                !found.compared && rivals.len() > 1 && needed > found.compilations.len()
            })
        {
            // More symbols fit a listing than the dump has of it: one of them is something else.
            rivals.iter().for_each(|&index| *cases[index].fate = Fate::Unplaced(Gap::EqualFits));
        }
    }
    // A compilation that fits an overload, another tier of the JIT, or a namesake in the file
    // that the dump is of, says nothing about the dump's age.
    for case in cases.iter_mut().filter(|case| case.is_stale()) {
        let owner = |trial: &Trial| {
            claims.get(&(case.home.0, trial.compilation)).map(|rivals| homes[rivals[0]])
        };
        let is_overload = case.trials.iter().all(|trial| owner(trial) == Some(case.home));
        // Since Android 16 the JIT on arm64 has a fast compiler, which writes no dump. So where
        // the dump is seen to be of this JIT, code that fits no listing is just not covered.
        let is_fast_compiled = case.seeker.kind == Kind::Jit
            && covered.contains(&case.home)
            && case
                .trials
                .iter()
                .any(|trial| dump.compilations[trial.compilation].isa == Some(Isa::Arm64));
        let is_strangers = !covered.contains(&case.home)
            && case.trials.iter().filter_map(owner).any(|home| home != case.home);
        if is_overload || is_fast_compiled || is_strangers {
            case.leave_uncovered();
        }
    }
}
