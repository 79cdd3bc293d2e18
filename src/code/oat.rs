//! Where the methods of a stripped oat file lie. ART puts a header before each one's code.

use super::Elf;
use crate::graph::{Address, Isa};

/// The first version whose header is one word, the distance back to the method's `CodeInfo`.
const ANDROID_12: u32 = 195;
/// The flags above that word's number.
const NUMBER: u64 = 0x3fff_ffff;

/// The start and size of each method, by address.
pub(super) fn methods(elf: &Elf) -> Vec<(Address, u32)> {
    let mut methods = Vec::new();
    let Some((data, code)) = elf.oat_data.zip(elf.code_ranges().next()) else { return methods };
    let version = elf
        .bytes_from(data)
        .and_then(|header| str::from_utf8(header.get(4..7)?).ok()?.parse().ok());
    let is_old = version.is_some_and(|version: u32| version < ANDROID_12);
    let alignment = if elf.isa == Isa::Arm { 8 } else { 16 };
    let size_at = |start: u64| {
        let word = |back: u64| Some(elf.number_at(Address(start.checked_sub(back)?), 4)? & NUMBER);
        // Thunks and padding lie between methods. What precedes them does not point at a table.
        let table = start
            .checked_sub(word(if is_old { 8 } else { 4 })?)
            .filter(|table| (data.0..code.start).contains(table))?;
        let size = if is_old { word(4)? } else { code_size(elf.bytes_from(Address(table))?)? };
        (1..=code.end - start).contains(&size).then_some(size)
    };
    let end = code.start
        + elf
            .bytes_from(Address(code.start))
            .map_or(0, |bytes| bytes.len() as u64)
            .min(code.end - code.start);
    let mut start = code.start;
    while start < end {
        let size = size_at(start);
        methods.extend(size.map(|size| (Address(start), size as u32)));
        start = (start + size.unwrap_or(1)).checked_next_multiple_of(alignment).unwrap_or(end);
    }
    methods
}

/// A `CodeInfo` starts with seven 4-bit numbers: flags, code size, and five more. One above 11
/// says instead that the value follows them all, in as many bytes as it is above.
fn code_size(info: &[u8]) -> Option<u64> {
    const FIELDS: u64 = 7;
    let bits = u128::from_le_bytes(*info.first_chunk()?);
    let field = |at: u64, width: u64| (bits >> at) as u64 & ((1 << width) - 1);
    let extra_bits = |number: u64| 8 * number.saturating_sub(11);
    let (flags, size) = (field(0, 4), field(4, 4));
    Some(if size <= 11 { size } else { field(4 * FIELDS + extra_bits(flags), extra_bits(size)) })
}
