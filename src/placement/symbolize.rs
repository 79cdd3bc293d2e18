//! From places in files to offsets in functions.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::files::stored_symbol;
use super::gap::Gap;
use super::trust;
use super::{CodeFile, Fate, Function, FunctionOffset, Placement};
use crate::code::perf_map::PerfMap;
use crate::code::{Binary, Elf, Identity, Locator, Mismatch, Wanted};
use crate::costs::Costs;
use crate::graph::{Offset, Symbol};
use crate::recording::{Contents, Location, Recording};

/// What happened at one place.
#[derive(Default)]
struct Use {
    costs: Costs,
    branched: bool,
}

type Uses = [(Location, Use)];

/// The functions of one file, and the at of each of its uses.
type Resolved = (Vec<Function>, Vec<FunctionOffset>);

/// `series` has, for each event of each recording, its place in [`Costs`] unless it is left out.
/// Files that hold no compiled Java are looked for only `with_native`.
pub(crate) fn symbolize(
    recordings: &[Recording],
    series: &[Vec<Option<usize>>],
    locator: &Locator,
    with_native: bool,
) -> Placement {
    let mut placement = Placement { files: Vec::new(), functions: Vec::new(), offsets: Vec::new() };
    for (number, recording) in recordings.iter().enumerate() {
        let uses = uses(recording, &series[number]);
        let by_file: Vec<&Uses> = uses.chunk_by(|a, b| a.0.file == b.0.file).collect();
        let resolved = by_file.par_iter().map(|uses| {
            let mapped = &recording.files[uses[0].0.file as usize];
            let mut file = CodeFile::new(Arc::clone(mapped), number, recording.family);
            let resolved = search(&mut file, uses, locator, with_native)
                .unwrap_or_else(|| resolve(&file, uses));
            (file, resolved)
        });
        let mut offsets = FxHashMap::with_capacity_and_hasher(uses.len(), FxBuildHasher);
        for ((file, (functions, found)), uses) in
            resolved.collect::<Vec<_>>().into_iter().zip(by_file)
        {
            let first = placement.functions.len();
            offsets.extend(uses.iter().zip(found).map(|((place, _), at)| {
                (*place, FunctionOffset { function: first + at.function, ..at })
            }));
            placement.functions.extend(
                functions
                    .into_iter()
                    .map(|function| Function { file: placement.files.len(), ..function }),
            );
            placement.files.push(file);
        }
        placement.offsets.push(offsets);
    }
    placement
}

/// Every place that the recording mentions, in order.
fn uses(recording: &Recording, series: &[Option<usize>]) -> Vec<(Location, Use)> {
    let mut uses: FxHashMap<Location, Use> = FxHashMap::default();
    for hit in &recording.hits {
        if let Some(series) = series[hit.event as usize] {
            uses.entry(hit.location).or_default().costs.add(series, hit.cost);
        }
    }
    let ends =
        recording.branches.iter().flat_map(|branch| branch.start.into_iter().chain([branch.to]));
    for place in recording.frames.iter().copied().chain(ends) {
        uses.entry(place).or_default();
    }
    recording
        .branches
        .iter()
        .for_each(|branch| uses.entry(branch.from).or_default().branched = true);
    let mut uses: Vec<_> = uses.into_iter().collect();
    uses.par_sort_unstable_by_key(|&(place, _)| place);
    uses
}

/// Looks for the file on disk, and resolves its uses if a compiled file passes every check.
fn search(
    file: &mut CodeFile,
    uses: &Uses,
    locator: &Locator,
    with_native: bool,
) -> Option<Resolved> {
    let mapped = &Arc::clone(&file.mapped);
    match mapped.contents {
        Contents::Anonymous { pid } => {
            file.use_source(Arc::new(PerfMap::find(locator, pid)?), Identity::Unverified);
        }
        Contents::Compiled | Contents::CompiledFromCode
            if with_native || file.kind().is_compiled_java() =>
        {
            let mapped_at = uses.first().map(|(place, _)| place.offset.0);
            for candidate in locator.candidates(&Wanted {
                path: &mapped.path,
                build_id: mapped.build_id.as_deref(),
                mapped_at,
            }) {
                let (path, adopted) = match candidate {
                    Ok(elf) => (elf.path.clone(), adopt(file, elf, uses, locator)),
                    Err(path) => (path, Err(Mismatch::Damaged)),
                };
                match adopted {
                    Ok(resolved) => return Some(resolved),
                    // This machine's own C library is no other build of another machine's.
                    Err(_) if path == Path::new(&mapped.path) && is_systems(&path) => {}
                    Err(contradiction) => file.rejected.push((path, contradiction)),
                }
            }
        }
        _ => {}
    }
    None
}

fn is_systems(path: &Path) -> bool {
    ["/usr/lib", "/usr/lib64", "/usr/bin", "/usr/sbin", "/lib", "/lib64", "/bin", "/sbin"]
        .iter()
        .any(|root| path.starts_with(root))
}

fn adopt(
    file: &mut CodeFile,
    elf: Elf,
    uses: &Uses,
    locator: &Locator,
) -> Result<Resolved, Mismatch> {
    let mapped = &Arc::clone(&file.mapped);
    trust::check_identity(&elf, mapped, file.family)?;
    let sampled =
        || uses.iter().filter(|(_, used)| !used.costs.is_empty()).map(|(place, _)| place.offset);
    let has_evidence = mapped.build_id.is_some()
        || sampled().any(|offset| stored_symbol(mapped, mapped.address(offset)).is_some());
    if !has_evidence {
        trust::check_extents(&elf, mapped, sampled())?;
    }
    let debug = locator.debug_file(&elf, &mapped.path);
    let binary = &Arc::new(Binary::new(elf, debug));
    let identity =
        if mapped.build_id.is_some() { Identity::Verified } else { Identity::Unverified };
    let mut trial = CodeFile::new(Arc::clone(mapped), file.recording, file.family);
    trial.use_binary(Arc::clone(binary), identity);
    let (mut functions, offsets) = resolve(&trial, uses);
    if mapped.build_id.is_none() {
        trust::check_stored_symbols(binary, mapped)?;
        if !has_evidence {
            let homeless = sampled()
                .map(|offset| trial.address(offset))
                .filter(|&address| binary.declared_at(address).is_none());
            trust::check_samples(binary, &mut functions, homeless)?;
        }
    }
    file.use_binary(Arc::clone(binary), identity);
    Ok((functions, offsets))
}

fn resolve(file: &CodeFile, uses: &Uses) -> Resolved {
    let mut functions: IndexMap<Result<Symbol, Gap>, Function, FxBuildHasher> = IndexMap::default();
    let mut offsets: Vec<FunctionOffset> = Vec::with_capacity(uses.len());
    // The symbol of the place before, its function, and its offset there if it is a cold part.
    let (mut part, mut index, mut base) = (None, 0, Offset(0));
    for (place, used) in uses {
        let address = file.address(place.offset);
        // Places come in order, so most lie in the symbol of the one before.
        if !part.as_ref().is_some_and(|symbol| file.continues(symbol, address)) {
            let found = file.symbol_at(address);
            part = found.clone().ok();
            let owner = part.as_ref().and_then(|symbol| file.owner(symbol));
            base = owner.as_ref().map_or(Offset(0), |&(_, offset)| offset);
            let found = owner.map_or(found, |(function, _)| Ok(function));
            let entry = functions.entry(found);
            index = entry.index();
            entry.or_insert_with_key(|found| Function {
                file: 0,
                symbol: found.clone().ok(),
                hits: Vec::new(),
                costs: Costs::default(),
                active: false,
                fate: Fate::Unplaced(
                    found.as_ref().map_or_else(Gap::clone, |symbol| file.gap(symbol)),
                ),
            });
        }
        let function = &mut functions[index];
        let offset = part.as_ref().and_then(|it| Some(Offset(base.0 + it.offset_of(address)?.0)));
        if !used.costs.is_empty() {
            function.costs += &used.costs;
            function.hits.extend(offset.map(|offset| (offset, used.costs.clone())));
        }
        function.active |= used.branched || !used.costs.is_empty();
        offsets.push(FunctionOffset { function: index, offset: offset.unwrap_or(Offset(0)) });
    }
    (functions.into_values().collect(), offsets)
}
