//! From input files to a profile, step by step.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexSet;
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::analysis::ratios::Ratios;
use super::analysis::{branches, calls, findings};
use super::methods::{self, Group};
use super::{Inputs, Method, Profile, Query, account, events, selection};
use crate::code::{CodeSource, Locator};
use crate::dump::Dump;
use crate::graph::Isa;
use crate::placement::gap::{Gap, Means};
use crate::placement::{self, Fate, Placement, matching};
use crate::recording::Recording;

/// What the output will ask of the profile. The rest is not worked out.
#[derive(Clone, Default)]
pub(crate) struct Needs {
    /// A report, and not an annotated CFG.
    pub(crate) report: bool,
    /// Whether it lists instructions, which need their callees and source lines.
    pub(crate) listings: bool,
    /// How many of the hottest methods it shows, unless that is all of them.
    pub(crate) top: Option<usize>,
    pub(crate) method: Option<String>,
    /// Where to read source text from, if it shows any.
    pub(crate) source_dir: Option<PathBuf>,
}

/// An overview reads DWARF for methods of at least this percentage, where that is quick.
const WORTH_A_SOURCE_LINE: f64 = 2.0;

const STALE_DUMP: &str = "The dump is stale: for some methods, the code that ran is not the code \
                          in the dump. They have a graph from machine code, or none.";

pub(crate) fn build(
    inputs: &Inputs,
    needs: &Needs,
    progress: &ProgressBar,
) -> Result<(Profile, Option<Dump>)> {
    let (recordings, dump) = read(inputs, needs, progress)?;
    let means = Means { dump: dump.is_some(), machine_code: needs.report || dump.is_none() };
    let events = events::gather(&recordings, &inputs.events)?;
    let locator = Locator::new(&inputs.symfs, inputs.recordings.iter().chain(&inputs.dump));
    let series: Vec<_> = (recordings.iter().enumerate())
        .map(|(number, recording)| super::Event::series_of(&events, number, recording))
        .collect();
    let mut placement = placement::symbolize(&recordings, &series, &locator, means.machine_code);

    let (mut warnings, mut caveats) = (Vec::new(), Vec::new());
    for recording in &recordings {
        for text in recording.warnings.iter().cloned().chain(calls::doubt(recording)) {
            warnings.push(format!("{}: {text}", recording.path.display()));
            caveats.push(format!("About the recording: {text}."));
        }
    }
    if let Some(dump) = &dump {
        matching::match_dump(&mut placement, dump, needs.method.is_some())?;
        let stale = account::stale_warning(&placement, dump);
        caveats.extend(stale.is_some().then(|| STALE_DUMP.to_owned()));
        warnings.extend(dump.warnings.iter().cloned().chain(stale));
        if let Some(mismatch) = isa_mismatch(&recordings, dump, &placement) {
            ensure!(needs.report, mismatch);
            warnings.push(mismatch);
        }
    }
    if means.machine_code {
        placement.fall_back_on_machine_code();
    }
    let placed = placement
        .functions
        .iter()
        .filter(|f| !matches!(f.fate, Fate::Unplaced(_)))
        .map(|f| &f.costs)
        .sum();
    let mut profile = Profile {
        primary: events::choose_primary(
            &events,
            inputs.primary_event.as_deref(),
            &placed,
            &recordings,
        )?,
        total: placement.functions.iter().map(|function| &function.costs).sum(),
        ratios: Ratios::new(&events),
        has_call_chains: recordings.iter().any(|recording| !recording.chains.is_empty()),
        notes: events::notes(&events, &recordings),
        events,
        warnings,
        caveats,
        filter: inputs.filter.clone(),
        query: needs.method.as_deref().map(Query::new),
        ..Profile::default()
    };

    let groups = profile
        .ranked(methods::group(&placement, dump.as_ref(), !needs.report), |group| &group.costs);
    let (groups, known_names) = match &mut profile.query {
        Some(query) => selection::matching(query, &placement, groups),
        None => (selection::hottest(&placement, groups, needs.top), Vec::new()),
    };
    let mut built = methods::build(&mut placement, groups, dump.as_ref().filter(|_| needs.report))?;
    let shown = needs.top.filter(|_| needs.method.is_none()).unwrap_or(usize::MAX);
    let is_hot = |(group, method): &(Group, Method)| {
        profile.share(&method.costs, &profile.total) >= WORTH_A_SOURCE_LINE
            && placement.files[group.file(&placement)]
                .binary
                .as_deref()
                .is_some_and(CodeSource::has_quick_frames)
    };
    let described = built
        .iter_mut()
        .enumerate()
        .filter(|(rank, built)| needs.listings && *rank < shown || is_hot(built));
    let described: Vec<_> = described.map(|(_, built)| built).collect();
    methods::describe(&mut profile, &placement, described.into_iter(), needs.source_dir.as_deref());

    let mut method_of = vec![None; placement.functions.len()];
    for (number, (group, _)) in built.iter().enumerate() {
        group.functions.iter().for_each(|&function| method_of[function] = Some(number));
    }
    let mut methods: Vec<Method> = built.into_iter().map(|(_, method)| method).collect();
    methods.iter_mut().for_each(|method| {
        method.inlined = profile.ranked(method.sum_inlined(), |callee| &callee.total_costs)
    });
    branches::attach(&mut methods, &method_of, &placement, &recordings);
    let totals = profile.has_call_chains.then(|| {
        calls::attach(&mut methods, &method_of, &placement, &recordings, &profile, needs.listings)
    });
    account::cover(&mut profile, &placement, &method_of, totals.as_deref(), means);
    account::remark_on_files(&mut profile, &placement, inputs);
    profile.methods = methods;

    selection::narrow(&mut profile, known_names).with_context(|| events::paths(&recordings))?;
    if needs.report {
        profile.findings = findings::find(&profile);
    }
    Ok((profile, dump))
}

fn read(
    inputs: &Inputs,
    needs: &Needs,
    progress: &ProgressBar,
) -> Result<(Vec<Recording>, Option<Dump>)> {
    if let Some(missing) = inputs.symfs.iter().find(|path| !path.exists()) {
        bail!(
            "{}: there is no such file or folder; check the path given to --symfs",
            missing.display()
        );
    }
    let (recordings, dump) = rayon::join(
        || {
            inputs
                .recordings
                .par_iter()
                .map(|path| Recording::read(path, &inputs.filter, needs.report))
                .collect::<Vec<_>>()
        },
        || inputs.dump.as_ref().map(|path| Dump::open(path, needs.report, progress)).transpose(),
    );
    let (dump, recordings) = (dump?, recordings.into_iter().collect::<Result<Vec<_>>>()?);
    for (number, recording) in recordings.iter().enumerate() {
        if let Some(earlier) =
            recordings[..number].iter().find(|earlier| earlier.is_copy_of(recording))
        {
            bail!(
                "{}: this is the same recording as {}, and would count twice; give it once",
                recording.path.display(),
                earlier.path.display()
            );
        }
    }
    Ok((recordings, dump))
}

/// A message if the dump is for other processors than any recording's, or if nothing fitted for
/// that reason.
fn isa_mismatch(recordings: &[Recording], dump: &Dump, placement: &Placement) -> Option<String> {
    let dumped: IndexSet<Isa> =
        dump.compilations.iter().filter_map(|compilation| compilation.isa).collect();
    let names = dumped.iter().map(|isa| isa.name()).collect::<Vec<_>>().join(" and ");
    let holds = if dumped.is_empty() { "another instruction set" } else { &names };
    let message = |other: String| {
        format!(
            "{}: the dump is for {holds}, but {other}; dump the code that ran",
            dump.path.display()
        )
    };
    let foreign = recordings.iter().find_map(|recording| {
        let machine = recording
            .machine
            .as_ref()
            .filter(|machine| !machine.is_empty() && !dumped.is_empty())?;
        dumped
            .iter()
            .all(|isa| Some(isa.family()) != recording.family)
            .then_some((recording, machine))
    });
    if let Some((recording, machine)) = foreign {
        return Some(message(format!("{} was recorded on {machine}", recording.path.display())));
    }
    let functions = &placement.functions;
    let other = functions
        .iter()
        .find(|function| matches!(function.fate, Fate::Unplaced(Gap::OtherIsa(_))))?;
    let file = &placement.files[other.file];
    let isa = file.isa().map_or("of another", Isa::name);
    (!functions.iter().any(|function| matches!(function.fate, Fate::Dumped(_))))
        .then(|| message(format!("{} is {isa} code", file.mapped.path)))
}
