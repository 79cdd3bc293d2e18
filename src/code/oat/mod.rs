//! ART's tables in an oat file: the dex files that it was compiled from, and each method's code.
//!
//! ```text
//!   header -> a record for each dex file -> a table for each class -> each method's code
//!                                                                       |  (a word before it)
//!                                                      CodeInfo  <------'
//! ```

mod code_info;

use std::ops::Range;

use super::Elf;
use crate::cursor::Cursor;
use crate::graph::{Address, Isa};
use crate::text::decode;
use code_info::Format;
pub(super) use code_info::{DexFile, InlinedFrame, StackMap};

/// The last word of a method's header is a number, under flags in some versions.
const WITHOUT_FLAGS: u32 = 0x3fff_ffff;
const MOST_DEX_FILES: u32 = 4096;
const LONGEST_LOCATION: u32 = 4096;

/// Why the tables of an oat file cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum OatError {
    UnknownVersion(u32),
    Damaged,
}

/// The layouts of the tables, each named after the first release that has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Layout {
    Android8,
    /// The header says where the records of the dex files are.
    Android8_1,
    Android11,
    /// A class says how many methods it has, and a method's size is in its `CodeInfo`.
    Android12,
    Android13,
}

impl Layout {
    fn of(version: u32) -> Option<Self> {
        Some(match version {
            124 => Self::Android8,
            131 | 138 | 170 => Self::Android8_1,
            183 => Self::Android11,
            195 | 199 => Self::Android12,
            // ART has had updates of its own since Android 12, so a release has many versions.
            225 | 230 | 239..=265 => Self::Android13,
            _ => return None,
        })
    }
}

pub(super) struct Oat<'a> {
    elf: &'a Elf,
    version: u32,
    layout: Layout,
    /// The address of the header. Every offset counts from there.
    base: Address,
    /// The tables, from the header on.
    data: &'a [u8],
    pub(super) dex_files: Vec<DexRecord>,
}

pub(super) struct DexRecord {
    /// Its path on the device: `/data/app/…/base.apk!classes2.dex`.
    pub(super) location: String,
    /// The CRC-32 of its entry in the APK.
    pub(super) checksum: u32,
    /// Where the offsets of its classes' tables are, or 0 if it has no class.
    class_offsets: u32,
}

/// A compiled method. Methods with equal code share it.
#[derive(Clone, Copy)]
pub(super) struct CompiledMethod {
    pub(super) start: Address,
    pub(super) size: u32,
    /// The numbers of its dex file, of its class in that, and of itself in the class.
    pub(super) dex_file: usize,
    pub(super) class: u32,
    pub(super) number: usize,
}

impl<'a> Oat<'a> {
    pub(super) fn read(elf: &'a Elf) -> Result<Self, OatError> {
        let base = elf.oat_data.ok_or(OatError::Damaged)?;
        let data = elf.bytes_from(base).ok_or(OatError::Damaged)?;
        let version = version(data).ok_or(OatError::Damaged)?;
        let layout = Layout::of(version).ok_or(OatError::UnknownVersion(version))?;
        let dex_files = dex_records(data, layout).ok_or(OatError::Damaged)?;
        Ok(Self { elf, version, layout, base, data, dex_files })
    }

    /// Every compiled method, by address. If one entry is wrong, none is believed.
    pub(super) fn methods(&self) -> Result<Vec<CompiledMethod>, OatError> {
        let mut methods = self.listed_methods().ok_or(OatError::Damaged)?;
        methods.sort_by_key(|method| method.start);
        let overlap = |[a, b]: &[CompiledMethod; 2]| {
            a.start != b.start && b.start.offset_in(a.start, a.size).is_some()
        };
        if methods.array_windows().any(overlap) {
            return Err(OatError::Damaged);
        }
        Ok(methods)
    }

    fn listed_methods(&self) -> Option<Vec<CompiledMethod>> {
        let code = self.elf.code_ranges().next().unwrap_or_default();
        let tables = self.class_tables()?;
        let mut methods = Vec::new();
        for (at, &(dex_file, class, table)) in tables.iter().enumerate() {
            let end = tables.get(at + 1).map(|&(.., next)| next as usize);
            let table = self.data.get(table as usize..end.unwrap_or(self.data.len()))?;
            for (number, offset) in self.code_offsets(table)? {
                match self.code_at(offset, &code) {
                    // Android 8 lists bytecode that it has only rewritten as code of no size.
                    Some((_, 0)) => {}
                    Some((start, size)) => {
                        methods.push(CompiledMethod { start, size, dex_file, class, number })
                    }
                    // Nothing but its first wrong entry says where the last table ends.
                    None if end.is_none() && self.layout < Layout::Android12 => break,
                    None => return None,
                }
            }
        }
        Some(methods)
    }

    /// For each class, the number of its dex file, its own number and the offset of its table.
    /// Only the dex files say how many classes they have, but their lists of offsets lie end to
    /// end, and the first table follows the last list.
    fn class_tables(&self) -> Option<Vec<(usize, u32, u32)>> {
        let starts = self.dex_files.iter().map(|dex| dex.class_offsets as usize).enumerate();
        let lists: Vec<_> = starts.filter(|&(_, start)| start != 0).collect();
        let mut tables = Vec::new();
        for (at, &(dex_file, start)) in lists.iter().enumerate() {
            let end = match lists.get(at + 1) {
                Some(&(_, next)) => next,
                None => Cursor(self.data.get(lists[0].1..)?).u32()? as usize,
            };
            let offsets = self.data.get(start..end)?.as_chunks().0;
            let numbered = (0..).zip(offsets);
            tables.extend(numbered.map(|(class, &it)| (dex_file, class, u32::from_le_bytes(it))));
        }
        Some(tables)
    }

    /// For each compiled method of a class, its number in the class and the offset of its code.
    fn code_offsets(&self, table: &'a [u8]) -> Option<impl Iterator<Item = (usize, u32)> + 'a> {
        const ALL_COMPILED: u16 = 0;
        const SOME_COMPILED: u16 = 1;
        const NONE_COMPILED: u16 = 2;
        let mut table = Cursor(table);
        let (_status, kind) = (table.u16()?, table.u16()?);
        let has_count = self.layout >= Layout::Android12;
        let (count, bitmap) = match kind {
            NONE_COMPILED => (0, None),
            ALL_COMPILED if has_count => (table.u32()? as usize, None),
            ALL_COMPILED => (table.0.len() / 4, None),
            SOME_COMPILED if has_count => {
                let count = table.u32()?;
                (count as usize, Some(table.bytes(u64::from(count.div_ceil(32)) * 4)?))
            }
            SOME_COMPILED => table.sized().map(|bitmap| (bitmap.len() * 8, Some(bitmap)))?,
            _ => return None,
        };
        let is_compiled = move |&number: &usize| {
            bitmap.is_none_or(|bits| bits[number / 8] >> (number % 8) & 1 == 1)
        };
        Some((0..count).filter(is_compiled).zip(std::iter::from_fn(move || table.u32())))
    }

    /// The start and size of the method at `offset`, if its header fits the file.
    fn code_at(&self, offset: u32, code: &Range<u64>) -> Option<(Address, u32)> {
        let thumb_bit = u32::from(self.elf.isa == Isa::Arm);
        let start = Address(self.base.0.checked_add((offset & !thumb_bit).into())?);
        if !(code.start..=code.end).contains(&start.0) {
            return None;
        }
        let size = if self.layout >= Layout::Android12 {
            code_info::code_size(self.data.get(self.code_info(start)?..)?)?
        } else {
            self.header_word(start, 4)?
        };
        (u64::from(size) <= code.end - start.0).then_some((start, size))
    }

    /// The stack maps of the method at `start`, in the order of its code.
    pub(super) fn stack_maps(&self, start: Address) -> Result<Vec<StackMap>, OatError> {
        if self.layout < Layout::Android11 {
            return Err(OatError::UnknownVersion(self.version));
        }
        // Before Android 12, the stub of a native method has no `CodeInfo`.
        if self.layout == Layout::Android11 && self.header_word(start, 8) == Some(0) {
            return Ok(Vec::new());
        }
        let format = Format {
            has_code_size: self.layout >= Layout::Android12,
            names_dex_files: self.layout >= Layout::Android13,
            alignment: match self.elf.isa {
                Isa::X86 | Isa::X86_64 => 1,
                Isa::Arm | Isa::Riscv64 => 2,
                Isa::Arm64 => 4,
            },
        };
        let read = |offset| code_info::stack_maps(self.data, offset, format);
        self.code_info(start).and_then(read).ok_or(OatError::Damaged)
    }

    /// The offset of the `CodeInfo` of the method at `start`.
    fn code_info(&self, start: Address) -> Option<usize> {
        let is_last_word = self.layout >= Layout::Android12;
        let distance = self.header_word(start, if is_last_word { 4 } else { 8 })?;
        usize::try_from(start.0.checked_sub(distance.into())?.checked_sub(self.base.0)?).ok()
    }

    fn header_word(&self, start: Address, bytes_before: u64) -> Option<u32> {
        let word = self.elf.number_at(Address(start.0.checked_sub(bytes_before)?), 4)?;
        Some(word as u32 & WITHOUT_FLAGS)
    }
}

fn version(data: &[u8]) -> Option<u32> {
    str::from_utf8(data.strip_prefix(b"oat\n")?.get(..3)?).ok()?.parse().ok()
}

fn dex_records(data: &[u8], layout: Layout) -> Option<Vec<DexRecord>> {
    let mut header = Cursor(data.get(20..)?);
    let count = header.u32().filter(|&count| count <= MOST_DEX_FILES)?;
    let mut records = if layout == Layout::Android8 {
        // They follow the header, which ends in a list of the compiler's options.
        let mut rest = Cursor(data.get(68..)?);
        rest.sized()?;
        rest
    } else {
        Cursor(data.get(header.u32()? as usize..)?)
    };
    (0..count).map(|_| dex_record(&mut records)).collect()
}

fn dex_record(records: &mut Cursor) -> Option<DexRecord> {
    const MOST_OFFSETS: usize = 16;
    // A record ends in offsets that are of no use here, and most versions have added one.
    for _ in 0..MOST_OFFSETS {
        if starts_with_location(*records) {
            break;
        }
        records.u32()?;
    }
    let location = decode(records.sized()?).into_owned();
    // Since version 239, the dex file's magic and its SHA-1 stand around the checksum.
    let has_magic = records.0.starts_with(b"dex\n") || records.0.starts_with(b"cdex");
    records.bytes(if has_magic { 8 } else { 0 })?;
    let checksum = records.u32()?;
    records.bytes(if has_magic { 20 } else { 0 })?;
    let _dex_offset = records.u32()?;
    Some(DexRecord { location, checksum, class_offsets: records.u32()? })
}

fn starts_with_location(mut record: Cursor) -> bool {
    let is_path = |text: &[u8]| !text.is_empty() && !text.iter().any(u8::is_ascii_control);
    record.u32().is_some_and(|length| {
        length <= LONGEST_LOCATION && record.bytes(length.into()).is_some_and(is_path)
    })
}
