//! What a file says of the callers that frame pointers skip: where a function has no frame, and
//! which functions its calls reach.

use std::ops::Range;

use object::{Object, ObjectSymbol, SymbolFlags, elf};
use rustc_hash::FxHashMap;

use super::Binary;
use super::eh_frame::EhFrame;
use crate::graph::{Address, Isa, Symbol};
use crate::isa::exits::{self, Destination, Exit};
use crate::text::decode;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Callee {
    Local(Symbol),
    /// A function of another file, by its symbol. A call reaches it through the stub at this address,
    /// or else straight through a slot.
    Import(String, Option<Address>),
    Unknown,
}

impl Binary {
    /// Where the frame pointer does not point at a frame of `function`. `None` if no table says.
    pub(crate) fn frameless_parts(&self, function: &Symbol) -> Option<Vec<Range<Address>>> {
        use gimli::{AArch64, RegisterRule, X86, X86_64};
        let table = EhFrame::read(&self.elf)?;
        let is_based_on = |row: &gimli::UnwindTableRow<usize>, stack_pointer| matches!(*row.cfa(), gimli::CfaRule::RegisterAndOffset { register, .. } if register == stack_pointer);
        table.parts_where(&table.entry_at(function.start)?, |row| match self.elf.isa {
            Isa::X86_64 => is_based_on(row, X86_64::RSP),
            Isa::X86 => is_based_on(row, X86::ESP),
            // GCC bases its tables on the stack pointer even where it keeps a frame pointer.
            Isa::Arm64 => !matches!(row.register(AArch64::X29), Some(RegisterRule::Offset(_))),
            Isa::Arm | Isa::Riscv64 => false,
        })
    }

    pub(crate) fn exits(&self, function: &Symbol) -> Option<Vec<Exit>> {
        exits::exits(self.elf.isa, self.code(function)?, function.start)
    }

    /// What the call of `function` reaches that ends just before `return_address`.
    pub(crate) fn called_before(&self, return_address: Address) -> Callee {
        const LONGEST_CALL: u64 = 6;
        let start = Address(return_address.0.saturating_sub(LONGEST_CALL));
        let code = self.elf.bytes_from(start).and_then(|it| it.get(..LONGEST_CALL as usize));
        let destination = code.and_then(|code| exits::last_call(self.elf.isa, code, start));
        destination.map_or(Callee::Unknown, |destination| self.callee(destination))
    }

    pub(crate) fn callee(&self, destination: Destination) -> Callee {
        let address = match destination {
            Destination::Direct(address) => address,
            Destination::Slot(slot) => match self.import_in_slot(slot) {
                Some(name) => return Callee::Import(name, None),
                None => self.code_in_slot(slot),
            },
            Destination::Computed => return Callee::Unknown,
        };
        match self.function_at(address).filter(|function| function.start == address) {
            Some(stub) if stub.name.ends_with("@plt") => {
                Callee::Import(stub.name.trim_end_matches("@plt").to_owned(), Some(address))
            }
            Some(function) if !self.is_among_stubs(address) => Callee::Local(function),
            _ => Callee::Unknown,
        }
    }

    /// The functions that other files can call. One whose code the loader chooses is left out.
    pub(crate) fn exports(&self) -> FxHashMap<String, Address> {
        let Some(file) = self.elf.object() else { return FxHashMap::default() };
        let functions = file.dynamic_symbols().filter(|symbol| {
            symbol.is_definition()
                && matches!(symbol.flags(), SymbolFlags::Elf { st_info, .. } if st_info.st_type() == elf::STT_FUNC)
        });
        let named = functions.filter_map(|symbol| {
            Some((decode(symbol.name_bytes().ok()?).into_owned(), Address(symbol.address())))
        });
        named.collect()
    }
}
