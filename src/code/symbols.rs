//! The functions of an ELF file, by address.
//!
//! A large program has hundreds of thousands, and few are sampled, so names stay in the file
//! until they are asked for.

use std::io::Read;

use lzma_rust2::XzReader;
use object::read::elf::{ElfFile, FileHeader, SectionHeader, Sym};
use object::{Endianness, elf};
use rayon::prelude::*;

use super::Elf;
use super::go::GoTable;
use super::oat::{CompiledMethod, Oat, OatError};
use crate::graph::{Address, Isa, Offset, Symbol, covering};
use crate::text::decode;

/// A linker that folds identical code can give one function thousands of names.
const MOST_ALIASES: usize = 16;
const LARGEST_MINI_DEBUG_INFO: u64 = 256 << 20;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    start: Address,
    size: u32,
    /// Hand-written assembly often has no size. It then reaches to the next symbol or section.
    is_sized: bool,
    pub(super) thumb: bool,
    is_local: bool,
    /// The file with its name, and the name's position there.
    name: Option<(Table, usize)>,
}

#[derive(Clone, Copy)]
enum Table {
    Own,
    Debug,
    Mini,
}

pub(super) struct Symbols {
    entries: Vec<Entry>,
    own: Elf,
    debug: Option<Elf>,
    /// The ELF file inside `.gnu_debugdata`.
    mini: Vec<u8>,
    /// Why an oat file without symbols has no functions.
    pub(super) oat_error: Option<OatError>,
}

impl Symbols {
    pub(super) fn read(elf: &Elf, debug: Option<&Elf>) -> Self {
        let mut entries = entries(elf.data(), Table::Own, false);
        if entries.is_empty() {
            entries = debug
                .map(|debug| self::entries(debug.data(), Table::Debug, false))
                .unwrap_or_default();
        }
        let mut mini = Vec::new();
        if entries.is_empty() {
            // Mini debug info leaves out what the dynamic table has.
            mini = mini_debug_info(elf).unwrap_or_default();
            entries = self::entries(&mini, Table::Mini, false);
            entries.extend(self::entries(elf.data(), Table::Own, true));
            entries.extend(go_entries(elf));
        }
        let code: Vec<_> = elf.code_ranges().collect();
        entries.retain(|entry| code.iter().any(|range| range.contains(&entry.start.0)));
        let mut oat_error = None;
        if entries.is_empty() && elf.is_oat() {
            let method = |method: CompiledMethod| Entry {
                start: method.start,
                size: method.size,
                is_sized: true,
                thumb: true,
                is_local: false,
                name: None,
            };
            match Oat::read(elf).and_then(|oat| oat.methods()) {
                Ok(methods) => entries = methods.into_iter().map(method).collect(),
                Err(error) => oat_error = Some(error),
            }
            entries.dedup_by_key(|entry| entry.start);
        }
        for entry in entries.iter_mut().filter(|entry| elf.isa == Isa::Arm && entry.name.is_some())
        {
            (entry.thumb, entry.start.0) = (entry.start.0 & 1 == 1, entry.start.0 & !1);
        }
        entries.par_sort_unstable_by_key(|entry| {
            (entry.start, !entry.is_sized, entry.size, entry.name.map(|(_, at)| at))
        });
        let mut symbols =
            Self { entries, own: elf.clone(), debug: debug.cloned(), mini, oat_error };
        symbols.entries.dedup_by(|label, before| {
            !label.is_sized
                && before.is_sized
                && label.start.offset_in(before.start, before.size).is_some()
        });
        let mut next: Option<Address> = None;
        for entry in symbols.entries.iter_mut().rev() {
            if let Some(next) = next.replace(entry.start).filter(|_| !entry.is_sized) {
                entry.size =
                    next.offset_in(entry.start, entry.size).map_or(entry.size, |offset| offset.0);
            }
        }
        symbols
    }

    pub(super) fn at(&self, address: Address) -> Option<&Entry> {
        covering(&self.entries, address, |entry| (entry.start, entry.size))
    }

    /// From the end of the symbol before `address` to the start of the one after it.
    pub(super) fn gap_around(&self, address: Address) -> std::ops::Range<Address> {
        let (before, after) =
            self.entries.split_at(self.entries.partition_point(|entry| entry.start <= address));
        let start = before.last().map_or(Address(0), |entry| entry.start.plus(Offset(entry.size)));
        start..after.first().map_or(Address(u64::MAX), |entry| entry.start)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter()
    }

    /// The start and the stored name of every function, and of each of its aliases.
    pub(super) fn raw_names(&self) -> impl Iterator<Item = (Address, &[u8])> {
        self.all().map(|entry| (entry.start, self.name(entry)))
    }

    pub(super) fn symbol(&self, entry: &Entry) -> Symbol {
        let first = self.entries.partition_point(|other| other.start < entry.start);
        let aliases = self.entries[first..]
            .iter()
            .take_while(|other| other.start == entry.start)
            .take(MOST_ALIASES);
        // Of several names for one function, people know the global one without underscores.
        let ranked = aliases.map(|alias| {
            let name = self.name(alias);
            (
                name.iter().take_while(|&&byte| byte == b'_').count(),
                alias.is_local,
                name.len(),
                name,
            )
        });
        let name = decode(ranked.min().map_or(&[], |(.., name)| name)).into_owned();
        Symbol { start: entry.start, size: entry.size, name }
    }

    fn name(&self, entry: &Entry) -> &[u8] {
        const LONGEST: usize = 1 << 16;
        let text = entry.name.and_then(|(table, at)| match table {
            Table::Own => self.own.data().get(at..),
            Table::Debug => self.debug.as_ref()?.data().get(at..),
            Table::Mini => self.mini.get(at..),
        });
        let text = text.map_or(&[][..], |text| &text[..text.len().min(LONGEST)]);
        &text[..memchr::memchr(0, text).unwrap_or(text.len())]
    }
}

fn go_entries(elf: &Elf) -> Vec<Entry> {
    let Some(table) = GoTable::read(elf) else { return Vec::new() };
    let entries = table.functions().filter_map(|function| {
        Some(Entry {
            start: function.start,
            size: function.size(),
            is_sized: true,
            thumb: false,
            is_local: false,
            name: Some((Table::Own, elf.data().element_offset(function.name()?.first()?)?)),
        })
    });
    entries.collect()
}

pub(super) fn mini_debug_info(elf: &Elf) -> Option<Vec<u8>> {
    let (_, packed) = elf.section(".gnu_debugdata")?;
    let mut file = Vec::new();
    XzReader::new(&packed[..], true).take(LARGEST_MINI_DEBUG_INFO).read_to_end(&mut file).ok()?;
    Some(file)
}

fn entries(file: &[u8], table: Table, dynamic: bool) -> Vec<Entry> {
    let entries = match object::File::parse(file) {
        Ok(object::File::Elf32(file)) => functions(&file, table, dynamic),
        Ok(object::File::Elf64(file)) => functions(&file, table, dynamic),
        _ => None,
    };
    entries.unwrap_or_default()
}

fn functions<H: FileHeader<Endian = Endianness>>(
    file: &ElfFile<H>,
    table: Table,
    dynamic: bool,
) -> Option<Vec<Entry>> {
    let endian = file.endian();
    let symbols = if dynamic { file.elf_dynamic_symbol_table() } else { file.elf_symbol_table() };
    let strings: u64 =
        file.elf_section_table().section(symbols.string_section()).ok()?.sh_offset(endian).into();
    let is_function = |symbol: &&H::Sym| {
        [elf::STT_FUNC, elf::STT_GNU_IFUNC].contains(&symbol.st_type())
            && !symbol.is_undefined(endian)
    };
    let rest_of_section = |symbol: &H::Sym, start: u64| {
        let section = file
            .elf_section_table()
            .section(object::SectionIndex(symbol.st_shndx(endian).index()?.into()))
            .ok()?;
        section
            .sh_addr(endian)
            .into()
            .checked_add(section.sh_size(endian).into())?
            .checked_sub(start)
    };
    let entry = |symbol: &H::Sym| {
        let (start, size): (u64, u64) =
            (symbol.st_value(endian).into(), symbol.st_size(endian).into());
        let reach = if size > 0 { Some(size) } else { rest_of_section(symbol, start) };
        Entry {
            start: Address(start),
            size: reach.and_then(|reach| reach.try_into().ok()).unwrap_or(0),
            is_sized: size > 0,
            thumb: false,
            is_local: symbol.is_local(),
            name: Some((table, strings.saturating_add(symbol.st_name(endian).into()) as usize)),
        }
    };
    Some(symbols.iter().filter(is_function).map(entry).collect())
}
