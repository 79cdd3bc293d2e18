//! What recovering a graph needs to know of the memory around a function.

use std::ops::Range;

use crate::code::Binary;
use crate::code::eh_frame::EhFrame;
use crate::graph::{Address, ColdParts, Isa, Symbol};

/// Machine code at its addresses: a compiled file, or what a JIT had in memory at one moment.
///
/// The methods that have a default are about what only a linker adds.
pub(in crate::code) trait Image {
    fn isa(&self) -> Isa;

    /// Whether ART compiled it, so that its idioms apply.
    fn is_managed(&self) -> bool;

    fn code(&self, function: &Symbol) -> Option<&[u8]>;

    /// The unsigned number of `width` bytes at `address`.
    fn number_at(&self, address: Address, width: usize) -> Option<u64>;

    fn has_function_at(&self, address: Address) -> bool;

    /// `name`, or `name+0x10` in the middle of a function, as `code_hash` spells it.
    fn name_of_code(&self, address: Address) -> Option<String>;

    /// Whether the function that starts at `start` is Thumb code.
    fn is_thumb(&self, start: Address) -> bool;

    /// Whether [`Self::is_thumb`] goes by more than the look of the code.
    fn states_mode(&self, start: Address) -> bool;

    /// The addresses that code may name outright.
    fn fixed_addresses(&self) -> Range<u64>;

    fn cold_parts(&self, _function: &Symbol) -> ColdParts {
        ColdParts::default()
    }

    /// The code that a call through the slot at `address` reaches. An import is known by its slot.
    fn code_in_slot(&self, address: Address) -> Address {
        address
    }

    /// The function whose address the loader puts at `address`.
    fn name_in_slot(&self, _address: Address) -> Option<String> {
        None
    }

    /// The address that the loader writes to `slot`, where the linker has left it empty.
    fn relocated(&self, _slot: Address) -> Option<Address> {
        None
    }

    /// Whether the function at `callee` may return, if that is known.
    fn returns(&self, _callee: Address) -> Option<bool> {
        None
    }

    fn is_among_stubs(&self, _address: Address) -> bool {
        false
    }

    fn is_go(&self) -> bool {
        false
    }

    fn eh_frame(&self) -> Option<EhFrame<'_>> {
        None
    }
}

impl Image for Binary {
    fn isa(&self) -> Isa {
        self.elf.isa
    }

    fn is_managed(&self) -> bool {
        self.elf.is_oat()
    }

    fn code(&self, function: &Symbol) -> Option<&[u8]> {
        self.code(function)
    }

    fn number_at(&self, address: Address, width: usize) -> Option<u64> {
        self.elf.number_at(address, width)
    }

    fn has_function_at(&self, address: Address) -> bool {
        self.function_at(address).is_some()
    }

    fn name_of_code(&self, address: Address) -> Option<String> {
        self.name_of_code(address)
    }

    fn is_thumb(&self, start: Address) -> bool {
        self.is_thumb(start)
    }

    fn states_mode(&self, start: Address) -> bool {
        self.symbols.at(start).is_some()
    }

    fn fixed_addresses(&self) -> Range<u64> {
        self.elf.fixed_addresses.clone()
    }

    fn cold_parts(&self, function: &Symbol) -> ColdParts {
        self.cold_parts(function)
    }

    fn code_in_slot(&self, address: Address) -> Address {
        self.code_in_slot(address)
    }

    fn name_in_slot(&self, address: Address) -> Option<String> {
        self.name_in_slot(address)
    }

    fn relocated(&self, slot: Address) -> Option<Address> {
        self.relocated(slot)
    }

    fn returns(&self, callee: Address) -> Option<bool> {
        self.returns(callee)
    }

    fn is_among_stubs(&self, address: Address) -> bool {
        self.is_among_stubs(address)
    }

    fn is_go(&self) -> bool {
        self.elf.is_go()
    }

    fn eh_frame(&self) -> Option<EhFrame<'_>> {
        EhFrame::read(&self.elf)
    }
}
