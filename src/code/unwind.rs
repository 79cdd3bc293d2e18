//! The extent of a function in a stripped file, from the unwind tables that even those keep.

use std::ops::Range;

use object::{Object, ObjectSection};

use super::Elf;
use super::eh_frame::{self, EhFrame};
use crate::graph::{Address, Isa, Symbol};

/// Linkers put this over all code that came without a table, so it marks no function.
const CANNOT_UNWIND: u32 = 1;

/// The function that holds `address`. No symbol covers that, nor any address in `unnamed`.
pub(super) fn function_at(elf: &Elf, address: Address, unnamed: Range<Address>) -> Option<Symbol> {
    if let Some(entry) = EhFrame::read(elf).and_then(|table| table.entry_at(address)) {
        return eh_frame::symbol(&entry).filter(|symbol| symbol.offset_of(address).is_some());
    }
    if elf.isa != Isa::Arm {
        return None;
    }
    // Linkers merge neighbouring entries that are alike, so the symbols around narrow one down.
    let entry = in_arm_index(elf, address)?;
    let (start, end) = (entry.start.max(unnamed.start), entry.end.min(unnamed.end));
    Some(Symbol { start, size: end.0.checked_sub(start.0)?.try_into().ok()?, name: String::new() })
}

/// 32-bit ARM has `.ARM.exidx`. Each entry is two words: where some code starts, and how to unwind
/// it. The code reaches to the next entry.
fn in_arm_index(elf: &Elf, address: Address) -> Option<Range<Address>> {
    let (table_at, table) = elf.section(".ARM.exidx")?;
    let (entries, _) = table.as_chunks::<4>().0.as_chunks::<2>();
    let start = |entry: &[[u8; 4]; 2]| {
        // A signed distance of 31 bits from the entry itself.
        let distance = (i32::from_le_bytes(entry[0]) << 1) >> 1;
        let entry_at =
            table_at.0.wrapping_add(8 * entries.element_offset(entry).unwrap_or(0) as u64);
        Address(entry_at.wrapping_add_signed(distance.into()) & !1)
    };
    let (before, after) = entries.split_at(entries.partition_point(|it| start(it) <= address));
    let entry = before.last().filter(|entry| u32::from_le_bytes(entry[1]) != CANNOT_UNWIND)?;
    let section_end = elf.object()?.sections().find_map(|section| {
        let extent = section.address()..section.address().saturating_add(section.size());
        (extent.start > 0 && extent.contains(&start(entry).0)).then_some(Address(extent.end))
    })?;
    let end = after.first().map_or(section_end, |next| start(next).min(section_end));
    (address < end).then(|| start(entry)..end)
}
