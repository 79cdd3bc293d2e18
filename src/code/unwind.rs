//! The extent of a function in a stripped file, from the unwind tables that even those keep.

use gimli::{BaseAddresses, EhFrame, EhFrameHdr, LittleEndian, UnwindSection};

use super::Elf;
use crate::graph::{Address, Isa, Symbol};

pub(super) fn function_at(elf: &Elf, address: Address) -> Option<Symbol> {
    let ((index_at, index), (frames_at, frames)) =
        (elf.section(".eh_frame_hdr")?, elf.section(".eh_frame")?);
    let bases = BaseAddresses::default().set_eh_frame_hdr(index_at.0).set_eh_frame(frames_at.0);
    let pointer = if matches!(elf.isa, Isa::X86 | Isa::Arm) { 4 } else { 8 };
    let index = EhFrameHdr::new(&index, LittleEndian).parse(&bases, pointer).ok()?;
    let mut frames = EhFrame::new(&frames, LittleEndian);
    frames.set_address_size(pointer);
    let entry = index
        .table()?
        .fde_for_address(&frames, &bases, address.0, EhFrame::cie_from_offset)
        .ok()?;
    let symbol = Symbol {
        start: Address(entry.initial_address()),
        size: entry.len().try_into().ok()?,
        name: String::new(),
    };
    symbol.offset_of(address).map(|_| symbol)
}
