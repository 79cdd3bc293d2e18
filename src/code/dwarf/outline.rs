//! What one walk over a unit finds: its functions, and the scopes that qualify their names.

use std::ops::Range;
use std::sync::OnceLock;

use gimli::{DebuggingInformationEntry, UnitOffset};

use super::calls::Calls;
use super::files::Reader;
use super::ranges::{MOST_RANGES, RangeMap, each_range};

type UnitRef<'u, 'a> = gimli::UnitRef<'u, Reader<'a>>;

pub(super) struct Outline {
    /// In the order of their entries.
    functions: Vec<Function>,
    by_address: RangeMap<usize>,
    /// In the order of their entries.
    scopes: Vec<Scope>,
}

/// A function that has code of its own.
pub(super) struct Function {
    pub(super) entry: UnitOffset,
    calls: OnceLock<Box<Calls>>,
}

/// A namespace, type or function with entries inside it.
struct Scope {
    /// From its own entry to the end of the last one inside it.
    extent: Range<UnitOffset>,
    parent: Option<usize>,
}

#[derive(Default)]
struct Walk {
    functions: Vec<Function>,
    ranges: Vec<(Range<u64>, usize)>,
    scopes: Vec<Scope>,
}

impl Function {
    pub(super) fn calls(&self, unit: UnitRef) -> &Calls {
        self.calls.get_or_init(|| Box::new(Calls::parse(unit, self.entry)))
    }
}

impl Outline {
    pub(super) fn parse(unit: UnitRef) -> Self {
        let mut walk = Walk::default();
        // What was found before any damage is still right.
        walk.run(unit).ok();
        let Walk { functions, ranges, scopes } = walk;
        Self { functions, by_address: RangeMap::new(ranges), scopes }
    }

    pub(super) fn function_at(&self, address: u64) -> Option<&Function> {
        self.by_address.at(address).next().map(|&index| &self.functions[index])
    }

    /// The innermost scope around `entry`.
    pub(super) fn scope_of(&self, entry: UnitOffset) -> Option<UnitOffset> {
        let last = self.scopes.partition_point(|scope| scope.extent.start < entry).checked_sub(1);
        std::iter::successors(last, |&index| self.scopes[index].parent)
            .map(|index| &self.scopes[index].extent)
            .find(|extent| extent.contains(&entry))
            .map(|extent| extent.start)
    }

    /// The scopes that lie directly in `scope`.
    pub(super) fn scopes_in(&self, scope: UnitOffset) -> impl Iterator<Item = UnitOffset> {
        let index = self.scopes.partition_point(|other| other.extent.start < scope);
        let end = self.scopes.get(index).map_or(scope, |scope| scope.extent.end);
        self.scopes[index..]
            .iter()
            .take_while(move |inner| inner.extent.start < end)
            .filter(move |inner| inner.parent == Some(index))
            .map(|inner| inner.extent.start)
    }
}

impl Walk {
    fn run(&mut self, unit: UnitRef) -> gimli::Result<()> {
        let mut entries = unit.entries_raw(None)?;
        // The scopes around the current entry, each with its depth.
        let mut open: Vec<(isize, usize)> = Vec::new();
        let mut entry = DebuggingInformationEntry::null();
        while !entries.is_empty() {
            let (offset, depth) = (entries.next_offset(), entries.next_depth());
            while let Some((_, closed)) = open.pop_if(|(own, _)| *own >= depth) {
                self.scopes[closed].extent.end = offset;
            }
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            if abbreviation.has_children() && is_scope(abbreviation.tag()) {
                let parent = open.last().map(|&(_, scope)| scope);
                open.push((depth, self.scopes.len()));
                self.scopes.push(Scope { extent: offset..UnitOffset(usize::MAX), parent });
            }
            let has_code = abbreviation.tag() == gimli::DW_TAG_subprogram
                && (abbreviation.attributes().iter())
                    .any(|spec| matches!(spec.name(), gimli::DW_AT_low_pc | gimli::DW_AT_ranges));
            if has_code {
                entries.read_attributes(abbreviation.attributes(), &mut entry.attrs)?;
                let ranges =
                    each_range(unit.die_ranges(&entry)).take(MOST_RANGES - self.ranges.len());
                self.ranges.extend(ranges.map(|range| (range, self.functions.len())));
                self.functions.push(Function { entry: offset, calls: OnceLock::new() });
            } else {
                entries.skip_attributes(abbreviation.attributes())?;
            }
        }
        Ok(())
    }
}

fn is_scope(tag: gimli::DwTag) -> bool {
    matches!(
        tag,
        gimli::DW_TAG_namespace
            | gimli::DW_TAG_class_type
            | gimli::DW_TAG_structure_type
            | gimli::DW_TAG_union_type
            | gimli::DW_TAG_subprogram
    )
}
