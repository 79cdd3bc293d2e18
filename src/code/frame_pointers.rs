//! What a file says of the callers that frame pointers skip: where a function has no frame, and
//! which functions its calls reach.

use std::ops::Range;

use gimli::{AArch64, CfaRule, RegisterRule, UnwindContext, UnwindTableRow, X86, X86_64};
use object::{Object, ObjectSymbol, SymbolFlags, elf};
use rustc_hash::FxHashMap;

use super::Binary;
use super::eh_frame::EhFrame;
use crate::graph::{Address, Isa, Symbol};
use crate::isa::exits::{self, Destination, Exit};
use crate::text::decode;

/// Stretches of a function's code.
pub(crate) type Parts = Vec<Range<Address>>;

pub(crate) enum Callee {
    Local(Address),
    /// A function of another file, by its symbol. A call reaches it through the stub at this address,
    /// or else straight through a slot.
    Import(String, Option<Address>),
    Unknown,
}

impl Binary {
    /// For each of `functions`, where the frame pointer does not point at a frame of its own. `None`
    /// if no table says.
    pub(crate) fn frameless_parts<'a>(
        &self,
        functions: impl Iterator<Item = Option<&'a Symbol>>,
    ) -> Vec<Option<Parts>> {
        let is_frameless = |row: &UnwindTableRow<usize>| match (self.elf.isa, row.cfa()) {
            (Isa::X86_64, CfaRule::RegisterAndOffset { register, .. }) => *register == X86_64::RSP,
            (Isa::X86, CfaRule::RegisterAndOffset { register, .. }) => *register == X86::ESP,
            // GCC bases its tables on the stack pointer even where it keeps a frame pointer.
            (Isa::Arm64, _) => !matches!(row.register(AArch64::X29), Some(RegisterRule::Offset(_))),
            _ => false,
        };
        let (table, mut context) = (EhFrame::read(&self.elf), UnwindContext::new());
        let mut parts = |function: &Symbol| {
            let table = table.as_ref()?;
            table.parts_where(&table.entry_at(function.start)?, &mut context, is_frameless)
        };
        functions.map(|function| parts(function?)).collect()
    }

    pub(crate) fn exits(&self, function: &Symbol) -> Option<Vec<Exit>> {
        exits::exits(self.elf.isa, self.code(function)?, function.start)
    }

    /// What the call reaches that ends just before `return_address`.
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
        match self.imports().stub_at(address).as_ref().and_then(|it| it.name.strip_suffix("@plt")) {
            Some(name) => Callee::Import(name.to_owned(), Some(address)),
            None => Callee::Local(address),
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
