//! Finds the unit that describes an address, or that a reference leads to.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use gimli::{AbbreviationsCacheStrategy, AttributeValue, DebugInfoOffset, UnitOffset};

use super::files::{DebugFiles, Dwarf, Reader, Skeleton, split_unit};
use super::lines::compilation_dir;
use super::ranges::{MOST_RANGES, RangeMap, each_range};
use super::unit::{Unit, UnitKind};

/// Any number of units can name one long line table, and each gets a copy of its file names.
const MOST_FILE_NAMES: usize = 16 << 20;
/// Units overlap only where a linker has folded equal code.
const MOST_OVERLAPS: usize = 16;

pub(super) struct Units<'a> {
    files: &'a DebugFiles,
    main: UnitList<'a>,
    supplementary: Option<UnitList<'a>>,
    /// For each unit of `main`, the one that was split from it.
    split: Vec<OnceLock<Option<Box<Unit<'a>>>>>,
    /// The units of `main` by address, as far as `.debug_aranges` lists them.
    listed: RangeMap<usize>,
    is_listed: Vec<bool>,
    /// The others. Each has to be opened for this, so it waits for an address that is not listed.
    unlisted: OnceLock<RangeMap<usize>>,
}

/// The two halves of a compilation unit. They are one and the same unless DWARF was split.
#[derive(Clone, Copy)]
pub(super) struct Compilation<'u, 'a> {
    /// Has the line table and the file names.
    pub(super) skeleton: &'u Unit<'a>,
    /// Has the functions.
    pub(super) full: &'u Unit<'a>,
}

/// The units of one file, in its order.
struct UnitList<'a> {
    kind: UnitKind,
    dwarf: Arc<Dwarf<'a>>,
    headers: Vec<gimli::UnitHeader<Reader<'a>>>,
    units: Vec<OnceLock<Option<Box<Unit<'a>>>>>,
    /// How many file names its open units hold.
    file_names: AtomicUsize,
}

impl<'a> UnitList<'a> {
    fn new(kind: UnitKind, dwarf: Arc<Dwarf<'a>>) -> Self {
        let headers: Vec<_> = dwarf.units().map_while(Result::ok).collect();
        let units = headers.iter().map(|_| OnceLock::new()).collect();
        Self { kind, dwarf, units, headers, file_names: AtomicUsize::new(0) }
    }

    fn get(&self, index: usize) -> Option<&Unit<'a>> {
        let open = || {
            if self.file_names.load(Ordering::Relaxed) > MOST_FILE_NAMES {
                return None;
            }
            let parsed = self.dwarf.unit(self.headers[index]).ok()?;
            let names = parsed.line_program.as_ref().map_or(0, |it| it.header().file_names().len());
            self.file_names.fetch_add(names, Ordering::Relaxed);
            Some(Box::new(Unit::new(self.kind, Arc::clone(&self.dwarf), parsed)))
        };
        self.units[index].get_or_init(open).as_deref()
    }

    fn index_of(&self, offset: DebugInfoOffset) -> Option<usize> {
        self.headers.partition_point(|header| header.offset().0 <= offset.0).checked_sub(1)
    }

    fn entry_at(&self, offset: DebugInfoOffset) -> Option<(&Unit<'a>, UnitOffset)> {
        let index = self.index_of(offset)?;
        Some((self.get(index)?, offset.to_unit_offset(&self.headers[index])?))
    }
}

impl<'a> Units<'a> {
    pub(super) fn index(files: &'a DebugFiles) -> Self {
        let mut dwarf = files.dwarf();
        dwarf.populate_abbreviations_cache(AbbreviationsCacheStrategy::Duplicates);
        let supplementary =
            dwarf.sup.clone().map(|sup| UnitList::new(UnitKind::Supplementary, sup));
        let main = UnitList::new(UnitKind::Main, Arc::new(dwarf));
        let (mut listed, mut is_listed) = (Vec::new(), vec![false; main.units.len()]);
        for list in main.dwarf.debug_aranges.headers().map_while(Result::ok) {
            let Some(index) = main.index_of(list.debug_info_offset()) else { continue };
            for range in list.entries().flatten().map(|entry| entry.range()) {
                listed.push((range.begin..range.end, index));
                is_listed[index] = true;
            }
        }
        Self {
            files,
            supplementary,
            split: main.units.iter().map(|_| OnceLock::new()).collect(),
            main,
            listed: RangeMap::new(listed),
            is_listed,
            unlisted: OnceLock::new(),
        }
    }

    /// The unit whose line table covers `address`.
    pub(super) fn at(&self, address: u64) -> Option<Compilation<'_, 'a>> {
        let covers = |index: &&usize| {
            self.main.get(**index).is_some_and(|unit| unit.lines().around(address).is_some())
        };
        let index = (self.listed.at(address).take(MOST_OVERLAPS).find(covers))
            .or_else(|| self.unlisted().at(address).take(MOST_OVERLAPS).find(covers))?;
        self.compilation(*index)
    }

    /// The entry that an attribute of an entry of `unit` refers to.
    pub(super) fn follow<'u>(
        &'u self,
        unit: &'u Unit<'a>,
        reference: AttributeValue<Reader<'a>>,
    ) -> Option<(&'u Unit<'a>, UnitOffset)> {
        match (reference, unit.kind) {
            (AttributeValue::UnitRef(offset), _) => Some((unit, offset)),
            (AttributeValue::DebugInfoRef(offset), UnitKind::Main) => self.main.entry_at(offset),
            (AttributeValue::DebugInfoRef(offset), UnitKind::Split) => {
                Some((unit, offset.to_unit_offset(&unit.raw().header)?))
            }
            (AttributeValue::DebugInfoRef(offset), UnitKind::Supplementary)
            | (AttributeValue::DebugInfoRefSup(offset), _) => {
                self.supplementary.as_ref()?.entry_at(offset)
            }
            _ => None,
        }
    }

    pub(super) fn get(&self, index: usize) -> Option<&Unit<'a>> {
        self.main.get(index)
    }

    /// Opens every unit of the program.
    pub(super) fn all(&self) -> impl Iterator<Item = (usize, &Unit<'a>)> {
        (0..self.main.units.len()).filter_map(|index| Some((index, self.get(index)?)))
    }

    pub(super) fn compilation(&self, index: usize) -> Option<Compilation<'_, 'a>> {
        let skeleton = self.main.get(index)?;
        let split =
            self.split[index].get_or_init(|| self.open_split(index, skeleton).map(Box::new));
        Some(Compilation { skeleton, full: split.as_deref().unwrap_or(skeleton) })
    }

    fn open_split(&self, index: usize, skeleton: &Unit<'a>) -> Option<Unit<'a>> {
        let raw = skeleton.raw();
        let id = raw.dwo_id?;
        let dwo_name = raw.attr_string(raw.dwo_name().ok()??).ok()?.to_string_lossy().into_owned();
        let wanted = Skeleton { index, id, compilation_dir: compilation_dir(raw), dwo_name };
        let dwarf = self.files.split(&wanted, &self.main.dwarf)?;
        let mut parsed = split_unit(&dwarf, id)?;
        parsed.copy_relocated_attributes(&raw);
        Some(Unit::new(UnitKind::Split, Arc::new(dwarf), parsed))
    }

    fn unlisted(&self) -> &RangeMap<usize> {
        self.unlisted.get_or_init(|| {
            let units = (0..self.is_listed.len())
                .filter(|&index| !self.is_listed[index])
                .filter_map(|index| Some((index, self.main.get(index)?)));
            let ranges = units.flat_map(|(index, unit)| {
                each_range(unit.raw().unit_ranges()).map(move |range| (range, index))
            });
            RangeMap::new(ranges.take(MOST_RANGES).collect())
        })
    }
}
