//! The table behind an indirect jump. Every compiler computes `base + (table[index] << shift)`.

use super::decoder::Decoder;
use crate::graph::{Address, Isa};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Table {
    pub(super) address: u64,
    /// Of an entry, in bytes.
    pub(super) width: usize,
    pub(super) signed: bool,
    pub(super) shift: u32,
    pub(super) base: u64,
    /// ARM can jump into a row of branches.
    pub(super) holds_code: bool,
}

/// What the code before a jump shows of the number of entries in its table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bound {
    /// The index is compared with it, so there are exactly that many.
    Compared(u32),
    /// The index is masked, so there are at most that many.
    Masked(u32),
    None,
}

impl Bound {
    pub(super) fn most(self) -> u32 {
        match self {
            Self::Compared(count) | Self::Masked(count) => count,
            Self::None => u32::MAX,
        }
    }
}

impl Table {
    pub(super) fn at(address: u64, width: usize, signed: bool) -> Self {
        Self { address, width, signed, shift: 0, base: 0, holds_code: false }
    }

    /// Whether its entries are whole addresses, and not distances.
    pub(super) fn holds_addresses(&self) -> bool {
        self.base == 0 && !self.holds_code
    }

    pub(super) fn slot(&self, number: u32) -> Address {
        Address(self.address.wrapping_add(u64::from(number) * self.width as u64))
    }

    pub(super) fn target(&self, number: u32, decoder: &Decoder) -> Option<Address> {
        let (image, slot) = (decoder.image, self.slot(number));
        if self.holds_code {
            return Some(slot);
        }
        let mut entry = image.number_at(slot, self.width)?;
        if entry == 0 && self.holds_addresses() {
            entry = decoder.image.relocated(slot).map_or(0, |address| address.0);
        }
        let unused = 64 - 8 * self.width as u32;
        let entry = if self.signed { ((entry << unused) as i64 >> unused) as u64 } else { entry };
        let target = self.base.wrapping_add(entry << self.shift);
        Some(Address(match decoder.isa {
            Isa::X86 => target & 0xffff_ffff,
            Isa::Arm => target & 0xffff_fffe,
            _ => target,
        }))
    }
}
