//! A method's code item: its bytecode and where its line table is.

use super::{Dex, LineTable, MethodEntry, instructions};
use crate::cursor::Cursor;
use crate::graph::bytecode::Body;

/// ART compiles no method of more code units, and inlines none.
const LONGEST_METHOD: usize = 1 << 14;

struct Code<'a> {
    registers: u16,
    units: &'a [[u8; 2]],
    debug_info: u32,
}

impl Dex {
    pub(in crate::code::java) fn body(&self, method: MethodEntry) -> Option<Body> {
        let code = self.code(method).filter(|code| code.units.len() <= LONGEST_METHOD)?;
        let operations = instructions::operations(self, code.units)?;
        Some(Body { registers: Some(code.registers.into()), operations })
    }

    /// The length of its bytecode, in bytes.
    pub(in crate::code::java) fn code_size(&self, method: MethodEntry) -> usize {
        self.code(method).map_or(0, |code| code.units.as_flattened().len())
    }

    /// `None` if the method has no table, which is not the same as an empty one.
    pub(in crate::code::java) fn lines(&self, method: MethodEntry) -> Option<LineTable> {
        let code = self.code(method)?;
        LineTable::read(self.data(code.debug_info)?, code.units.len())
    }

    fn code(&self, method: MethodEntry) -> Option<Code<'_>> {
        let mut item = self.data(method.code)?;
        if self.is_compact {
            return self.compact_code(method, item);
        }
        let (registers, _ins, _outs, _tries) = (item.u16()?, item.u16()?, item.u16()?, item.u16()?);
        let (debug_info, length) = (item.u32()?, item.u32()?);
        let units = item.bytes(u64::from(length) * 2)?.as_chunks().0;
        Some(Code { registers, units, debug_info })
    }

    /// The header packs small numbers into two words. Flags say which of them have a larger part,
    /// in the words before the header.
    fn compact_code<'a>(&'a self, method: MethodEntry, mut item: Cursor<'a>) -> Option<Code<'a>> {
        let (counts, length_and_flags) = (item.u16()?, item.u16()?);
        let mut before = method.code;
        let mut larger_part = |flag: u16| {
            if length_and_flags >> flag & 1 == 0 {
                return Some(0);
            }
            before = before.checked_sub(2)?;
            self.data(before)?.u16()
        };
        let (low, high) = (larger_part(4)?, larger_part(4)?);
        let length = u64::from(length_and_flags >> 5) + u64::from(low) + (u64::from(high) << 16);
        let locals = (counts >> 12).checked_add(larger_part(0)?)?;
        let arguments = (counts >> 8 & 0xf).checked_add(larger_part(1)?)?;
        Some(Code {
            registers: locals.checked_add(arguments)?,
            units: item.bytes(length * 2)?.as_chunks().0,
            debug_info: self.compact_debug_info(method.index).unwrap_or(0),
        })
    }

    /// Each 16 methods share a block: a mask of those with debug info, then the steps from one's
    /// offset to the next.
    fn compact_debug_info(&self, method: u32) -> Option<u32> {
        let mut header = self.at(0x74)?;
        let (blocks, index, mut offset) = (header.u32()?, header.u32()?, header.u32()?);
        let entry = blocks.checked_add(index)?.checked_add(method / 16 * 4)?;
        let mut block = self.data(blocks.checked_add(self.data(entry)?.u32()?)?)?;
        let (mask, bit) = (block.u16()?.swap_bytes(), method % 16);
        if mask >> bit & 1 == 0 {
            return None;
        }
        for _ in 0..(mask << (15 - bit)).count_ones() {
            offset = offset.wrapping_add(block.uleb128()?);
        }
        Some(offset)
    }
}
