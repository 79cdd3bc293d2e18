//! Looks over the inputs and the placement for what a reader of the figures should know.

use std::ffi::OsStr;
use std::path::Path;

use indexmap::IndexSet;

use super::events::{self, Event};
use super::inputs::Inputs;
use crate::code::Identity;
use crate::code::kallsyms::Kallsyms;
use crate::costs::percent;
use crate::diagnostic::{Diagnostic, IsaConflict};
use crate::dump::Dump;
use crate::graph::Isa;
use crate::names::Name;
use crate::placement::gap::{Gap, Kind};
use crate::placement::{CodeFile, Outcome, Placement, is_of_other_kernel};
use crate::recording::{Contents, Ending, Location, Origin, Recording};

pub(super) fn about_recordings(recordings: &[Recording], events: &[Event]) -> Vec<Diagnostic> {
    let mut diagnostics =
        Vec::from_iter(events::notes(events, recordings).into_iter().map(Diagnostic::Events));
    for recording in recordings {
        let path = &recording.path;
        let problems = recording.warnings.iter().copied();
        diagnostics
            .extend(problems.map(|problem| Diagnostic::Recording { path: path.clone(), problem }));
        diagnostics.extend(broken_chains(recording));
        diagnostics.extend(super::unwinding::doubts(recording));
    }
    diagnostics
}

/// Without frame pointers, the kernel follows whatever the register holds. That shows as chains
/// that lead out of all code.
fn broken_chains(recording: &Recording) -> Option<Diagnostic> {
    const TOO_MANY: f64 = 20.0;
    if recording.chains.is_empty() {
        return None;
    }
    let contents = |location: Location| recording.files[location.file as usize].contents;
    let is_broken = |chain: u32| {
        let frames = recording.chains[chain].iter().map(|&frame| recording.frames[frame as usize]);
        let mut in_user = frames.map(contents).filter(|&contents| contents != Contents::Kernel);
        let verdict = recording.chains.verdict(chain);
        (verdict.origin, verdict.ending) == (Origin::FramePointers, Ending::Garbage)
            && in_user.nth(1).is_none()
    };
    let (mut broken, mut all) = (0, 0);
    for hit in &recording.hits {
        let is_in_user = !matches!(contents(hit.location), Contents::Kernel | Contents::Guest);
        all += hit.cost.samples;
        if hit.chain.map_or(is_in_user, is_broken) {
            broken += hit.cost.samples;
        }
    }
    let share = percent(broken, all);
    let path = recording.path.clone();
    (share >= TOO_MANY).then(|| Diagnostic::BrokenChains { path, percent: share.round() as u8 })
}

pub(super) fn about_kallsyms(list: &Kallsyms, recordings: &[Recording]) -> Option<Diagnostic> {
    let mut kernels = recordings.iter().filter_map(|recording| recording.kernel.as_ref());
    let path = list.path()?.to_owned();
    kernels.any(|kernel| is_of_other_kernel(list, kernel)).then_some(Diagnostic::OtherKernel(path))
}

pub(super) fn about_dump(
    dump: &Dump,
    recordings: &[Recording],
    placement: &Placement,
) -> impl Iterator<Item = Diagnostic> {
    let cut_off = dump.is_cut_off.then(|| Diagnostic::DumpCutOff(dump.path.clone()));
    [cut_off, stale_methods(dump, placement), other_isa(dump, recordings, placement)]
        .into_iter()
        .flatten()
}

fn stale_methods(dump: &Dump, placement: &Placement) -> Option<Diagnostic> {
    let symbols = placement.symbols.iter().filter(|symbol| symbol.active);
    let mut stale: Vec<_> = symbols
        .filter(|symbol| matches!(symbol.outcome, Outcome::Unplaced(Gap::StaleDump)))
        .collect();
    stale.sort_by_key(|symbol| std::cmp::Reverse(symbol.costs.samples()));
    let names = stale.iter().map(|symbol| Name::new(&placement.name(symbol)).path.to_owned());
    let methods = Vec::from_iter(names.collect::<IndexSet<_>>());
    (!methods.is_empty()).then(|| Diagnostic::StaleDump { path: dump.path.clone(), methods })
}

/// Whether the dump is for other processors than a recording's, or nothing fitted for that reason.
fn other_isa(dump: &Dump, recordings: &[Recording], placement: &Placement) -> Option<Diagnostic> {
    let dumped: IndexSet<Isa> = dump.compilations.iter().filter_map(|it| it.isa).collect();
    let by_machine = recordings.iter().find_map(|recording| {
        let machine = recording.machine.clone().filter(|machine| !machine.is_empty())?;
        let is_foreign =
            !dumped.is_empty() && dumped.iter().all(|isa| Some(isa.family()) != recording.family);
        is_foreign.then(|| IsaConflict::Recording { path: recording.path.clone(), machine })
    });
    let by_file = || {
        let mut symbols = placement.symbols.iter();
        if symbols.clone().any(|symbol| matches!(symbol.outcome, Outcome::Dumped(_))) {
            return None;
        }
        let other = symbols.find(|it| matches!(it.outcome, Outcome::Unplaced(Gap::OtherIsa(_))))?;
        let file = &placement.files[other.file];
        Some(IsaConflict::File { recorded: file.mapped.path.clone(), isa: file.isa() })
    };
    let conflict = by_machine.or_else(by_file)?;
    let (path, dumped) = (dump.path.clone(), Vec::from_iter(dumped));
    Some(Diagnostic::DumpOfOtherIsa { path, dumped, conflict })
}

/// Which files were not used, and which were used without proof.
pub(super) fn about_files(placement: &Placement, inputs: &Inputs) -> IndexSet<Diagnostic> {
    let mut diagnostics: IndexSet<_> = unverified(placement).chain(stripped(placement)).collect();
    let is_used = |path: &std::path::Path| placement.files.iter().any(|it| it.path() == Some(path));
    for file in &placement.files {
        diagnostics
            .extend(file.jit_flaw.clone().map(|(path, flaw)| Diagnostic::JitDump(path, flaw)));
        let replaced = file.path().is_some();
        // A namesake that lost to the right file is no news, unless the user passed it.
        if let Some((path, mismatch)) = file.rejected.first().cloned()
            && (!replaced || inputs.symfs.contains(&path) && !is_used(&path))
        {
            diagnostics.insert(Diagnostic::AnotherBuild { path, mismatch, replaced });
        }
    }
    // An app's files are looked at later, and only if source lines are asked for.
    let has_java = placement.files.iter().any(|file| file.kind().is_compiled_java());
    let may_give_lines = |path: &Path| {
        let is_apps = |end: &OsStr| ["apk", "jar", "vdex"].iter().any(|own| end == *own);
        has_java && path.extension().is_some_and(is_apps)
    };
    for path in inputs.symfs.iter().filter(|path| path.is_file() && !may_give_lines(path)) {
        if !placement.files.iter().flat_map(CodeFile::paths).any(|read| read == path) {
            diagnostics.insert(Diagnostic::UnusedSymfs(path.clone()));
        }
    }
    for typed in &inputs.filter.dsos {
        let matching = placement.files.iter().filter(|file| file.mapped.is_called(typed));
        let paths: IndexSet<_> = matching.map(|file| file.mapped.shown_path().to_owned()).collect();
        if paths.len() > 1 {
            let paths = Vec::from_iter(paths);
            diagnostics.insert(Diagnostic::DsoMatchesSeveral { typed: typed.clone(), paths });
        }
    }
    diagnostics
}

/// The native files whose nameless functions have enough samples to matter.
fn stripped(placement: &Placement) -> Option<Diagnostic> {
    const NOTICEABLE: f64 = 5.0;
    let mut nameless = vec![0; placement.files.len()];
    for placed in &placement.symbols {
        if placed.symbol.as_ref().is_some_and(|symbol| symbol.name.is_empty()) {
            nameless[placed.file] += placed.costs.samples();
        }
    }
    let all = placement.symbols.iter().map(|placed| placed.costs.samples()).sum();
    let files = placement.files.iter().zip(nameless).filter(|&(file, samples)| {
        percent(samples, all) >= NOTICEABLE
            && file.kind() == Kind::Native
            && !file.mapped.path.starts_with('[')
    });
    let paths: IndexSet<_> = files.map(|(file, _)| file.mapped.path.clone()).collect();
    (!paths.is_empty()).then(|| Diagnostic::Stripped(Vec::from_iter(paths)))
}

fn unverified(placement: &Placement) -> impl Iterator<Item = Diagnostic> + use<> {
    let (mut not_compared, mut not_proven) = (IndexSet::new(), IndexSet::new());
    for symbol in placement.symbols.iter().filter(|symbol| symbol.active) {
        let file = &placement.files[symbol.file];
        match &symbol.outcome {
            Outcome::Unplaced(_) => {}
            // JIT code is in no file that could be passed.
            Outcome::Dumped(found) if !found.compared && file.kind() == Kind::Jit => {}
            Outcome::Dumped(found) if !found.compared => {
                not_compared.insert(file.mapped.path.as_str());
            }
            _ if file.identity() == Some(Identity::Unverified) => not_proven.extend(file.path()),
            _ => {}
        }
    }
    let not_compared: Vec<_> = not_compared.into_iter().map(Into::into).collect();
    let not_proven: Vec<_> = not_proven.into_iter().map(Into::into).collect();
    let dump = (!not_compared.is_empty()).then_some(Diagnostic::DumpNotCompared(not_compared));
    let files = (!not_proven.is_empty()).then_some(Diagnostic::Unverified(not_proven));
    dump.into_iter().chain(files)
}
