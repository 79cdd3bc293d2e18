//! `.eh_frame`, which even a stripped file keeps: an entry for each function, and for each part of
//! a split one, with the places where it catches exceptions.

use std::borrow::Cow;
use std::ops::Range;

use gimli::{
    BaseAddresses, CallFrameInstruction, DwEhPe, EhFrameHdr, EhFrameOffset, EndianSlice,
    LittleEndian, ParsedEhFrameHdr, Pointer, Reader, UnwindSection, constants,
};

use super::Elf;
use crate::graph::{Address, Isa, Symbol};

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
pub(super) type Entry<'a> = gimli::FrameDescriptionEntry<Bytes<'a>>;

pub(super) struct EhFrame<'a> {
    elf: &'a Elf,
    bases: BaseAddresses,
    index: ParsedEhFrameHdr<Bytes<'a>>,
    section: gimli::EhFrame<Bytes<'a>>,
    bytes: &'a [u8],
}

/// Where an exception from some calls leads.
pub(super) struct CallSite {
    pub(super) start: Address,
    pub(super) length: u64,
    pub(super) landing_pad: Address,
    /// Whether the pad has a `catch`. If not, it cleans up and passes the exception on.
    pub(super) catches: bool,
}

impl<'a> EhFrame<'a> {
    pub(super) fn read(elf: &'a Elf) -> Option<Self> {
        // Sections that are loaded are never compressed.
        let ((index_at, Cow::Borrowed(index)), (section_at, Cow::Borrowed(bytes))) =
            (elf.section(".eh_frame_hdr")?, elf.section(".eh_frame")?)
        else {
            return None;
        };
        let bases =
            BaseAddresses::default().set_eh_frame_hdr(index_at.0).set_eh_frame(section_at.0);
        let pointer = if matches!(elf.isa, Isa::X86 | Isa::Arm) { 4 } else { 8 };
        let index = EhFrameHdr::new(index, LittleEndian).parse(&bases, pointer).ok()?;
        let mut section = gimli::EhFrame::new(bytes, LittleEndian);
        section.set_address_size(pointer);
        Some(Self { elf, bases, index, section, bytes })
    }

    pub(super) fn entry_at(&self, address: Address) -> Option<Entry<'a>> {
        let (table, find_cie) = (self.index.table()?, gimli::EhFrame::cie_from_offset);
        table.fde_for_address(&self.section, &self.bases, address.0, find_cie).ok()
    }

    fn entry_from(&self, offset: usize) -> Option<Entry<'a>> {
        let find_cie = gimli::EhFrame::cie_from_offset;
        self.section.fde_from_offset(&self.bases, EhFrameOffset(offset), find_cie).ok()
    }

    /// The next entry of the section, which is in the compiler's order and not that of addresses.
    pub(super) fn after(&self, entry: &Entry) -> Option<Entry<'a>> {
        self.entry_from(entry.offset() + 4 + entry.entry_len())
    }

    /// The entry before. An entry starts with its length, so this looks back for one that fits.
    pub(super) fn before(&self, entry: &Entry) -> Option<Entry<'a>> {
        const LONGEST_ENTRY: usize = 1 << 16;
        let (_, words) = self.bytes.get(..entry.offset())?.as_rchunks::<4>();
        let (_, length) = (words.iter().rev().zip((0..LONGEST_ENTRY).step_by(4)))
            .find(|&(&word, length)| length > 8 && u32::from_le_bytes(word) as usize == length)?;
        self.entry_from(entry.offset() - length - 4)
    }

    /// Whether its code starts with a stack frame already set up, which no function does.
    pub(super) fn starts_in_frame(&self, entry: &Entry<'a>) -> bool {
        let mut rules = entry.instructions(&self.section, &self.bases);
        std::iter::from_fn(|| rules.next().ok()?)
            .take_while(|rule| !matches!(rule, CallFrameInstruction::AdvanceLoc { .. }))
            .any(|rule| matches!(rule, CallFrameInstruction::Offset { .. }) || moves_frame(&rule))
    }

    /// The parts of its code whose rules for unwinding pass `test`.
    pub(super) fn parts_where(
        &self,
        entry: &Entry<'a>,
        context: &mut gimli::UnwindContext<usize>,
        test: impl Fn(&gimli::UnwindTableRow<usize>) -> bool,
    ) -> Option<Vec<Range<Address>>> {
        let mut parts = Vec::new();
        let mut rows = entry.rows(&self.section, &self.bases, context).ok()?;
        while let Some(row) = rows.next_row().ok()? {
            if test(row) {
                parts.push(Address(row.start_address())..Address(row.end_address()));
            }
        }
        Some(parts)
    }

    /// From the table that C++ and Rust keep in `.gcc_except_table`.
    pub(super) fn call_sites(&self, entry: &Entry) -> Option<Vec<CallSite>> {
        let Pointer::Direct(table) = entry.lsda()? else { return None };
        let mut bytes = Bytes::new(self.elf.bytes_from(Address(table))?, LittleEndian);
        let (start, pointer) = (entry.initial_address(), entry.cie().address_size());
        let pads = match DwEhPe(bytes.read_u8().ok()?) {
            constants::DW_EH_PE_omit => start,
            encoding if encoding.application() == constants::DW_EH_PE_pcrel => {
                table.wrapping_add(1).wrapping_add(read_number(&mut bytes, encoding, pointer)?)
            }
            encoding => read_number(&mut bytes, encoding, pointer)?,
        };
        let has_types = DwEhPe(bytes.read_u8().ok()?) != constants::DW_EH_PE_omit;
        if has_types {
            bytes.skip_leb128().ok()?;
        }
        let encoding = DwEhPe(bytes.read_u8().ok()?);
        let length = bytes.read_uleb128().ok()?.try_into().ok()?;
        let mut rows = bytes.split(length).ok()?;

        // Rows are in address order. Clang lets the table of one part run on into the next part's.
        let (mut sites, mut reached) = (Vec::new(), 0);
        let mut next_row = || {
            let mut number = || read_number(&mut rows, encoding, pointer);
            Some((number()?, number()?, number()?, rows.read_uleb128().ok()?))
        };
        while let Some((first, length, pad, action)) = next_row() {
            let end = first.saturating_add(length);
            if first < reached || length == 0 || end > entry.len() {
                break;
            }
            reached = end;
            if pad != 0 {
                sites.push(CallSite {
                    start: Address(start.wrapping_add(first)),
                    length,
                    landing_pad: Address(pads.wrapping_add(pad)),
                    catches: action != 0,
                });
            }
        }
        Some(sites)
    }
}

/// The code that an entry describes. It has no name.
pub(super) fn symbol(entry: &Entry) -> Option<Symbol> {
    let (start, size) = (Address(entry.initial_address()), entry.len().try_into().ok()?);
    Some(Symbol { start, size, name: String::new() })
}

fn moves_frame(rule: &CallFrameInstruction<usize>) -> bool {
    matches!(rule, CallFrameInstruction::DefCfa { .. } | CallFrameInstruction::DefCfaOffset { .. })
}

fn read_number(bytes: &mut Bytes, encoding: DwEhPe, pointer: u8) -> Option<u64> {
    let number = match encoding.format() {
        constants::DW_EH_PE_absptr => bytes.read_address(pointer),
        constants::DW_EH_PE_uleb128 => bytes.read_uleb128(),
        constants::DW_EH_PE_udata4 => bytes.read_u32().map(u64::from),
        constants::DW_EH_PE_sdata4 => bytes.read_i32().map(|number| number as u64),
        constants::DW_EH_PE_udata8 | constants::DW_EH_PE_sdata8 => bytes.read_u64(),
        _ => return None,
    };
    number.ok()
}
