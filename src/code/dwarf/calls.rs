//! The calls that were inlined into one function.

use gimli::{AttributeValue, DebuggingInformationEntry, UnitOffset};

use super::files::Reader;
use super::ranges::{MOST_RANGES, RangeMap, each_range};

/// Calls that are nested deeper count as part of the one around them.
const DEEPEST: usize = 256;

pub(super) struct Call {
    /// The entry that says which function was called.
    pub(super) callee: UnitOffset,
    /// The inlined call that made this one. It has a lower index.
    pub(super) parent: Option<usize>,
    pub(super) file: Option<u32>,
    /// 0 where the compiler cannot say.
    pub(super) line: u32,
}

pub(super) struct Calls {
    calls: Vec<Call>,
    /// The code of the calls at each level of nesting.
    levels: Vec<RangeMap<usize>>,
}

impl Calls {
    pub(super) fn parse(unit: gimli::UnitRef<Reader>, function: UnitOffset) -> Self {
        let (mut calls, mut levels) = (Vec::new(), Vec::<Vec<_>>::new());
        let mut room = MOST_RANGES;
        // The calls around the current entry, each with its depth in the tree of entries.
        let mut open: Vec<(isize, usize)> = Vec::new();
        for_each_entry(unit, function, |entry| {
            while open.pop_if(|(depth, _)| *depth >= entry.depth()).is_some() {}
            if entry.tag() != gimli::DW_TAG_inlined_subroutine || open.len() == DEEPEST {
                return;
            }
            levels.resize_with(levels.len().max(open.len() + 1), Vec::new);
            for range in each_range(unit.die_ranges(entry)).take(room) {
                levels[open.len()].push((range, calls.len()));
                room -= 1;
            }
            let number = |name| u32::try_from(entry.attr(name)?.udata_value()?).ok();
            calls.push(Call {
                // All calls of one function refer to one entry, whose name is then made once.
                callee: match entry.attr_value(gimli::DW_AT_abstract_origin) {
                    Some(AttributeValue::UnitRef(origin)) => origin,
                    _ => entry.offset(),
                },
                parent: open.last().map(|&(_, call)| call),
                file: number(gimli::DW_AT_call_file)
                    .filter(|&file| file > 0 || unit.version() >= 5),
                line: number(gimli::DW_AT_call_line).unwrap_or(0),
            });
            open.push((entry.depth(), calls.len() - 1));
        });
        Self { calls, levels: levels.into_iter().map(RangeMap::new).collect() }
    }

    /// The innermost call that the code at `address` came from.
    pub(super) fn at(&self, address: u64) -> Option<usize> {
        self.levels.iter().rev().find_map(|level| level.at(address).next().copied())
    }

    /// `innermost` and the calls that led to it.
    pub(super) fn chain(&self, innermost: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(innermost, |&call| self.calls[call].parent)
    }
}

impl std::ops::Index<usize> for Calls {
    type Output = Call;

    fn index(&self, index: usize) -> &Call {
        &self.calls[index]
    }
}

/// Visits the entries below `function`, up to any damage, but not those of the functions that
/// are nested in it.
fn for_each_entry<'a>(
    unit: gimli::UnitRef<Reader<'a>>,
    function: UnitOffset,
    mut visit: impl FnMut(&DebuggingInformationEntry<Reader<'a>>),
) -> Option<()> {
    let mut entries = unit.entries_raw(Some(function)).ok()?;
    let mut entry = DebuggingInformationEntry::null();
    entries.read_entry(&mut entry).ok()?;
    let mut nested_at = isize::MAX;
    while entries.next_depth() > 0 {
        if !entries.read_entry(&mut entry).ok()? || entry.depth() > nested_at {
            continue;
        }
        nested_at =
            if entry.tag() == gimli::DW_TAG_subprogram { entry.depth() } else { isize::MAX };
        visit(&entry);
    }
    Some(())
}
