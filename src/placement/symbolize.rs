//! From locations in files to offsets in functions.

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::addresses::{self, RecordedAddress};
use super::gap::Gap;
use super::{CodeFile, Outcome, PlacedSymbol, Placement, SymbolOffset, search};
use crate::code::Locator;
use crate::costs::Costs;
use crate::graph::{Offset, Symbol};
use crate::recording::Recording;

/// `series` has, for each event of each recording, its place in [`Costs`] unless it is left out.
/// Files that hold no compiled Java are looked for only `with_native`.
pub(crate) fn symbolize(
    recordings: &[Recording],
    series: &[Vec<Option<usize>>],
    locator: &Locator,
    with_native: bool,
) -> Placement {
    let mut placement = Placement { files: Vec::new(), symbols: Vec::new(), offsets: Vec::new() };
    for (number, recording) in recordings.iter().enumerate() {
        let addresses = addresses::gather(recording, &series[number]);
        let by_file: Vec<_> =
            addresses.chunk_by(|a, b| a.location.file == b.location.file).collect();
        let new_file = |of_file: &&[RecordedAddress]| {
            CodeFile::new(recording, number, of_file[0].location.file)
        };
        let mut files: Vec<_> = by_file.iter().map(new_file).collect();
        search::find_all(&mut files, &by_file, recording, locator, with_native);
        let resolved: Vec<_> = files
            .par_iter()
            .zip(&by_file)
            .map(|(file, addresses)| resolve(file, addresses))
            .collect();

        let mut offsets = FxHashMap::with_capacity_and_hasher(addresses.len(), FxBuildHasher);
        for ((file, addresses), (functions, found)) in files.into_iter().zip(by_file).zip(resolved)
        {
            let (index, first) = (placement.files.len(), placement.symbols.len());
            offsets.extend(addresses.iter().zip(found).map(|(address, at)| {
                (address.location, SymbolOffset { symbol: first + at.symbol, ..at })
            }));
            let of_file = |function| PlacedSymbol { file: index, ..function };
            placement.symbols.extend(functions.into_iter().map(of_file));
            placement.files.push(file);
        }
        placement.offsets.push(offsets);
    }
    placement
}

/// The functions of one file that hold `addresses`, and where each address lies in them.
fn resolve(
    file: &CodeFile,
    addresses: &[RecordedAddress],
) -> (Vec<PlacedSymbol>, Vec<SymbolOffset>) {
    let mut functions: IndexMap<Result<Symbol, Gap>, PlacedSymbol, FxBuildHasher> =
        IndexMap::default();
    let mut offsets: Vec<SymbolOffset> = Vec::with_capacity(addresses.len());
    // The symbol of the address before, its function, and its offset there if it is a cold part.
    let (mut part, mut index, mut base) = (None, 0, Offset(0));
    for recorded in addresses {
        let address = file.address(recorded.location.offset);
        // Addresses come in order, so most lie in the symbol of the one before.
        if !part.as_ref().is_some_and(|symbol| file.continues(symbol, address)) {
            let found = file.symbol_at(address);
            part = found.clone().ok();
            let owner = part.as_ref().and_then(|symbol| file.owner(symbol));
            base = owner.as_ref().map_or(Offset(0), |&(_, offset)| offset);
            let found = owner.map_or(found, |(function, _)| Ok(function));
            let entry = functions.entry(found);
            index = entry.index();
            entry.or_insert_with_key(|found| PlacedSymbol {
                file: 0,
                symbol: found.clone().ok(),
                hits: Vec::new(),
                costs: Costs::default(),
                active: false,
                outcome: Outcome::Unplaced(
                    found.as_ref().map_or_else(Gap::clone, |symbol| file.gap(symbol)),
                ),
            });
        }
        let function = &mut functions[index];
        let offset = part.as_ref().and_then(|it| Some(Offset(base.0 + it.offset_of(address)?.0)));
        if recorded.is_sampled() {
            function.costs += &recorded.costs;
            function.hits.extend(offset.map(|offset| (offset, recorded.costs.clone())));
        }
        function.active |= recorded.is_branch_source || recorded.is_sampled();
        offsets.push(SymbolOffset { symbol: index, offset: offset.unwrap_or(Offset(0)) });
    }
    (functions.into_values().collect(), offsets)
}
