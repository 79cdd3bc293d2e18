//! Finds Go's table in a file, and the runtime's `moduledata`, which has the addresses that the
//! table's offsets count from.

use std::ops::Range;

use memchr::memmem;
use object::{Object, ObjectSection, RelocationTarget};
use rustc_hash::FxHashMap;

use crate::code::Elf;
use crate::graph::Address;

/// The layouts of the table, each named after the release that brought it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Version {
    Go116,
    Go118,
    Go120,
}

/// Where the linker puts the table. An external linker merges it into the last of these.
const TABLE_SECTIONS: [&str; 3] = [".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"];
const MODULE_SECTIONS: [&str; 3] = [".go.module", ".noptrdata", ".data"];
/// So many matches of the magic number are tried.
const MOST_TABLES: usize = 16;

/// Fields of `moduledata`, counted in pointers.
const NAMES_FIELD: u64 = 1;
const TEXT_FIELD: u64 = 22;
const FUNCTION_DATA_FIELD_118: u64 = 38;
const FUNCTION_DATA_FIELD_120: u64 = 40;

pub(super) struct Module {
    pub(super) elf: Elf,
    pub(super) version: Version,
    pub(super) table: Address,
    /// The size of a pointer.
    pub(super) width: u64,
    /// What distances between instructions are counted in.
    pub(super) quantum: u32,
    /// The start of Go's code. An external linker puts C before that.
    pub(super) text: u64,
    /// What the offsets of inlining trees count from, since Go 1.18.
    pub(super) function_data: u64,
    /// The pointers that the loader fills in. Only read if the linker has left them empty.
    relocated: FxHashMap<u64, u64>,
}

impl Module {
    pub(super) fn find(elf: &Elf) -> Option<Self> {
        if !elf.is_go() {
            return None;
        }
        let file = elf.object()?;
        let section = |name: &&str| {
            let section = file.section_by_name(name)?;
            Some((section.address(), section.data().ok()?))
        };
        // `llvm-strip` scrambles the names of an older program's sections. Then all of it is searched.
        let places =
            |names: &[&str]| Vec::from_iter(names.iter().filter_map(section).chain(elf.segments()));
        let headers = places(&TABLE_SECTIONS).into_iter().flat_map(|(start, bytes)| {
            memmem::find_iter(bytes, b"\xff\xff\xff\0\0").filter_map(move |at| {
                let at = at.checked_sub(1)?;
                let table = Address(start.checked_add(at as u64)?);
                let place = start..start.saturating_add(bytes.len() as u64);
                Some((Self::with_header(elf, table, &bytes[at..])?, place))
            })
        });
        let data = places(&MODULE_SECTIONS);
        headers.take(MOST_TABLES).find_map(|(mut module, place)| {
            let fields = module.in_place(&data).or_else(|| module.by_relocations(&file))?;
            module.read_fields(fields, place)?;
            Some(module)
        })
    }

    fn with_header(elf: &Elf, table: Address, header: &[u8]) -> Option<Self> {
        let [magic, _, _, _, _, _, quantum @ (1 | 2 | 4), width @ (4 | 8), ..] = *header else {
            return None;
        };
        let version = match magic {
            0xfa => Version::Go116,
            0xf0 => Version::Go118,
            0xf1 => Version::Go120,
            _ => return None,
        };
        Some(Self {
            elf: elf.clone(),
            version,
            table,
            width: width.into(),
            quantum: quantum.into(),
            text: 0,
            function_data: 0,
            relocated: FxHashMap::default(),
        })
    }

    /// The pointer or the number at `address`, as the running program sees it.
    pub(super) fn word(&self, address: u64) -> Option<u64> {
        let stored = || self.elf.number_at(Address(address), self.width as usize);
        self.relocated.get(&address).copied().or_else(stored)
    }

    /// The start of one of the table's parts. They are numbered in the order of the header.
    pub(super) fn part(&self, number: u64) -> Option<u64> {
        let before = if self.version == Version::Go116 { 2 } else { 3 };
        self.table.0.checked_add(self.header_word(before + number)?)
    }

    pub(super) fn header_word(&self, number: u64) -> Option<u64> {
        self.word(self.table.0.checked_add(8 + number * self.width)?)
    }

    fn field(&self, fields: u64, number: u64) -> Option<u64> {
        self.word(fields.checked_add(number * self.width)?)
    }

    /// `moduledata` starts with a pointer to the table, and then one to its first part.
    fn is_module(&self, fields: u64) -> bool {
        self.part(0).is_some_and(|names| self.field(fields, NAMES_FIELD) == Some(names))
    }

    fn in_place(&self, sections: &[(u64, &[u8])]) -> Option<u64> {
        let pointer = &self.table.0.to_le_bytes()[..self.width as usize];
        sections.iter().find_map(|&(start, bytes)| {
            let found = memmem::find_iter(bytes, pointer).map(|at| start.wrapping_add(at as u64));
            found.into_iter().find(|&fields| self.is_module(fields))
        })
    }

    fn by_relocations(&mut self, file: &object::File) -> Option<u64> {
        let relative = (file.dynamic_relocations()?).filter(|(_, it)| {
            it.target() == RelocationTarget::Absolute && !it.has_implicit_addend()
        });
        self.relocated = relative.map(|(at, it)| (at, it.addend() as u64)).collect();
        let pointers = self.relocated.iter().filter(|&(_, &target)| target == self.table.0);
        pointers.map(|(&at, _)| at).filter(|&fields| self.is_module(fields)).min()
    }

    /// `section` is the one that holds the table.
    fn read_fields(&mut self, fields: u64, section: Range<u64>) -> Option<()> {
        self.text = self.field(fields, TEXT_FIELD)?;
        // Since Go 1.26 the data lies behind the table, in its section. That finds the field even
        // in a release that has put others before it.
        let behind_table = (FUNCTION_DATA_FIELD_120..FUNCTION_DATA_FIELD_120 + 8)
            .filter_map(|number| self.field(fields, number))
            .find(|address| section.start == self.table.0 && section.contains(address));
        self.function_data = match self.version {
            Version::Go116 => 0,
            Version::Go118 => self.field(fields, FUNCTION_DATA_FIELD_118)?,
            Version::Go120 => behind_table.or(self.field(fields, FUNCTION_DATA_FIELD_120))?,
        };
        Some(())
    }
}
