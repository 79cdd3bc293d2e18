//! Whether a file on disk is the one that ran. A rebuilt file would put every figure a little off.

use rayon::prelude::*;

use super::Function;
use crate::code::{Binary, Elf, Mismatch, same_build};
use crate::graph::{Address, Family, FileOffset};
use crate::names::Name;
use crate::recording::{Contents, MappedFile};

/// What can be told without reading its symbols.
pub(super) fn check_identity(
    elf: &Elf,
    mapped: &MappedFile,
    family: Option<Family>,
) -> Result<(), Mismatch> {
    if family.is_some_and(|family| family != elf.isa.family()) {
        return Err(Mismatch::Architecture);
    }
    match (&mapped.build_id, &elf.build_id) {
        (Some(recorded), Some(found)) if same_build(recorded, found) => Ok(()),
        (Some(_), _) => Err(Mismatch::BuildId),
        (None, _) => Ok(()),
    }
}

pub(super) fn check_stored_symbols(binary: &Binary, mapped: &MappedFile) -> Result<(), Mismatch> {
    let agrees =
        mapped.symbols.iter().filter(|stored| !stored.name.starts_with("oat")).all(|stored| {
            let Some(found) = binary.declared_at(stored.start) else {
                // A stripped file lists no thunks, and a native one may list few functions.
                return !(binary.elf.is_oat() && stored.name.contains('('));
            };
            // Native functions have aliases, and a stripped file has no names.
            let is_named_alike = !binary.elf.is_oat()
                || found.name.is_empty()
                || Name::new(&found.name).path == Name::new(&stored.name).path;
            (found.start, found.size) == (stored.start, stored.size) && is_named_alike
        });
    if agrees { Ok(()) } else { Err(Mismatch::Symbols) }
}

/// The loader maps a code segment from its first page to its last, no more and no less.
pub(super) fn check_extents(
    elf: &Elf,
    mapped: &MappedFile,
    sampled: impl Iterator<Item = FileOffset>,
) -> Result<(), Mismatch> {
    let overshoots = |segment: std::ops::Range<u64>| {
        mapped.extents.iter().filter(|map| map.start > 0 && map.contains(&segment.start)).any(
            |map| {
                let page = [64 << 10, 16 << 10, 4 << 10]
                    .into_iter()
                    .find(|page| (map.start | map.end) % page == 0);
                // An oat file's code is never remapped in parts, so its map cannot be too short
                // either.
                page.is_some_and(|page| {
                    map.end >= segment.end.saturating_add(page)
                        || elf.is_oat() && map.end < segment.end
                })
            },
        )
    };
    let mut offsets = sampled.filter(|_| mapped.contents == Contents::Compiled);
    if elf.code_offsets().any(overshoots) || offsets.any(|offset| elf.address(offset).is_none()) {
        return Err(Mismatch::Extent);
    }
    Ok(())
}

/// The last resort: every sample must start an instruction.
///
/// Of a large program only the hottest functions are decoded here, and the last ones, which any
/// change of size has moved.
pub(super) fn check_samples(
    binary: &Binary,
    functions: &mut [Function],
    mut homeless: impl Iterator<Item = Address>,
) -> Result<(), Mismatch> {
    const LAST_BYTES: u64 = 8 << 10;
    const HOTTEST_BYTES: u64 = 24 << 10;
    if homeless.any(|address| binary.is_between_methods(address)) {
        return Err(Mismatch::Instructions);
    }
    let mut sampled: Vec<_> =
        functions.iter_mut().filter(|function| !function.hits.is_empty()).collect();
    // One huge function would take longer than all the others, and say no more.
    sampled.retain(|function| {
        function.symbol.as_ref().is_some_and(|symbol| u64::from(symbol.size) <= HOTTEST_BYTES)
    });
    let mut checked = take_last(&mut sampled, LAST_BYTES);
    sampled.sort_by_key(|function| function.costs.samples());
    checked.extend(take_last(&mut sampled, HOTTEST_BYTES));
    checked.into_par_iter().try_for_each(|function| {
        let recovered = function
            .symbol
            .as_ref()
            .and_then(|symbol| binary.recover(symbol, &function.sampled_offsets()));
        if recovered.as_ref().is_some_and(|recovered| recovered.contradicted) {
            return Err(Mismatch::Instructions);
        }
        Ok(())
    })
}

/// Takes functions off the end until they add up to `bytes`.
fn take_last<'a>(functions: &mut Vec<&'a mut Function>, bytes: u64) -> Vec<&'a mut Function> {
    let mut spent = 0;
    let count = functions.iter().rev().take_while(|function| {
        let has_room = spent < bytes;
        spent += function.symbol.as_ref().map_or(0, |symbol| u64::from(symbol.size));
        has_room
    });
    functions.split_off(functions.len() - count.count())
}
