//! Names for what a function calls: functions, linker stubs, and slots that the loader fills.

use std::ops::Range;
use std::sync::PoisonError;

use object::{
    Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget, SymbolIndex, elf,
};

use super::{Binary, Elf, recover};
use crate::graph::{Address, Isa, Symbol, covering};
use crate::names::hashed_name;
use crate::text::decode;

#[derive(Clone, Copy)]
enum Slot {
    Symbol(SymbolIndex),
    Address(Address),
}

#[derive(Default)]
pub(super) struct Imports {
    /// The global offset table, by address.
    slots: Vec<(Address, Slot)>,
    /// The procedure linkage table, by address.
    stubs: Vec<Symbol>,
    /// The addresses of all stubs, also of those whose layout is not known.
    stub_sections: Vec<Range<u64>>,
}

impl Imports {
    pub(super) fn read(elf: &Elf) -> Self {
        let Some(file) = elf.object() else { return Self::default() };
        let extent = |name| {
            file.section_by_name(name).map(|s| s.address()..s.address().saturating_add(s.size()))
        };
        let tables: Vec<_> = [".got", ".got.plt"].into_iter().filter_map(extent).collect();
        let slot = |relocation: &object::Relocation| match relocation.target() {
            RelocationTarget::Symbol(index) => Slot::Symbol(index),
            _ => Slot::Address(Address(relocation.addend() as u64)),
        };
        let relocations: Vec<_> = (file.dynamic_relocations().into_iter().flatten())
            .filter(|(at, _)| tables.iter().any(|table| table.contains(at)))
            .map(|(at, relocation)| (Address(at), slot(&relocation)))
            .collect();

        // Stubs lie in the order of their slots, whose relocations are the last ones.
        let entry_size = if file.is_64() { 24 } else { 8 };
        let count = [".rela.plt", ".rel.plt"]
            .into_iter()
            .find_map(extent)
            .map_or(0, |r| (r.end - r.start) / entry_size);
        let mut called = relocations[relocations.len().saturating_sub(count as usize)..].to_vec();
        called.sort_by_key(|&(at, _)| at);
        let layouts: &[(&str, u64, u64)] = match elf.isa {
            Isa::X86 | Isa::X86_64 => &[(".plt.sec", 0, 16), (".plt", 16, 16)],
            Isa::Arm => &[(".plt", 20, 12), (".plt", 32, 16)],
            Isa::Arm64 => &[(".plt", 32, 16), (".plt", 32, 24)],
            Isa::Riscv64 => &[(".plt", 32, 16)],
        };
        let layout = layouts.iter().find_map(|&(name, header, size)| {
            let table = extent(name)
                .filter(|table| table.end - table.start == header + size * called.len() as u64)?;
            Some((table.start + header, size))
        });
        let stubs = layout.into_iter().flat_map(|(first, size)| {
            called.iter().zip(0..).map(move |(&(_, slot), number)| {
                (Address(first + number * size), size as u32, slot)
            })
        });
        let stub = |(start, size, slot)| {
            let name =
                if let Slot::Symbol(index) = slot { imported_name(&file, index) } else { None };
            Symbol { start, size, name: name.map(|name| name + "@plt").unwrap_or_default() }
        };
        let stub_sections =
            [".plt", ".plt.sec", ".plt.got"].into_iter().filter_map(extent).collect();
        let mut imports =
            Self { stubs: stubs.map(stub).collect(), slots: relocations, stub_sections };
        imports.slots.sort_by_key(|&(at, _)| at);
        imports
    }

    fn slot_at(&self, address: Address) -> Option<Slot> {
        Some(self.slots[self.slots.binary_search_by_key(&address, |&(at, _)| at).ok()?].1)
    }

    pub(super) fn stub_at(&self, address: Address) -> Option<Symbol> {
        covering(&self.stubs, address, |stub| (stub.start, stub.size)).cloned()
    }
}

fn imported_name(file: &object::File, index: SymbolIndex) -> Option<String> {
    let symbol = file.dynamic_symbol_table()?.symbol_by_index(index).ok()?;
    Some(decode(symbol.name_bytes().ok()?).into_owned())
}

impl Binary {
    /// `name`, or `name+0x10` in the middle of a function, as `code_hash` spells it.
    pub(super) fn name_of_code(&self, address: Address) -> Option<String> {
        let names = &self.callee_names;
        if let Some(known) = names.read().unwrap_or_else(PoisonError::into_inner).get(&address) {
            return known.clone();
        }
        let name = self.demangled_at(address);
        names.write().unwrap_or_else(PoisonError::into_inner).insert(address, name.clone());
        name
    }

    fn demangled_at(&self, address: Address) -> Option<String> {
        let function = self
            .declared_at(address)
            .or_else(|| self.imports().stub_at(address))
            .filter(|f| !f.name.is_empty())?;
        let name = hashed_name(&function.name);
        Some(match address.0 - function.start.0 {
            0 => name.into_owned(),
            offset => format!("{name}+{offset:#x}"),
        })
    }

    /// The code that a call through the slot at `address` reaches. An import is known by its slot.
    pub(super) fn code_in_slot(&self, address: Address) -> Address {
        match self.imports().slot_at(address) {
            Some(Slot::Address(target)) => target,
            _ => address,
        }
    }

    /// The symbol of the import whose address the loader puts at `address`.
    pub(super) fn import_in_slot(&self, address: Address) -> Option<String> {
        let Slot::Symbol(index) = self.imports().slot_at(address)? else { return None };
        imported_name(&self.elf.object()?, index)
    }

    /// The address that the loader writes to `slot`, where the linker has left it empty.
    pub(super) fn relocated(&self, slot: Address) -> Option<Address> {
        const RELATIVE: [u32; 3] =
            [elf::R_X86_64_RELATIVE.0, elf::R_AARCH64_RELATIVE.0, elf::R_RISCV_RELATIVE.0];
        let (_, bytes) = self.elf.section(".rela.dyn")?;
        // Each has an address, a type and an addend. Linkers put these first, in address order.
        let (relocations, _) = bytes.as_chunks::<8>().0.as_chunks::<3>();
        let target = |[at, kind, _]: &[[u8; 8]; 3]| {
            let is_relative = RELATIVE.map(u64::from).contains(&u64::from_le_bytes(*kind));
            if is_relative { u64::from_le_bytes(*at) } else { u64::MAX }
        };
        let found = relocations.binary_search_by_key(&slot.0, target).ok()?;
        Some(Address(u64::from_le_bytes(relocations[found][2])))
    }

    /// Whether the function at `callee` may return. `None` for an import of which nothing is known.
    pub(super) fn returns(&self, callee: Address) -> Option<bool> {
        let cache = || self.returning.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&known) = cache().get(&callee) {
            return known;
        }
        // Each tail call takes one, so this also ends a cycle of them.
        let mut visits = 4;
        let returns = self.returns_within(callee, &mut visits);
        cache().insert(callee, returns);
        returns
    }

    fn returns_within(&self, callee: Address, visits: &mut usize) -> Option<bool> {
        // Code that reports an error and gives up is short.
        const LARGEST: u32 = 4096;
        let name = self.name_of_code(callee).or_else(|| self.name_in_slot(callee));
        if name.is_some_and(|name| recover::never_returns(&name) || gives_up(&name)) {
            return Some(false);
        }
        let imports = self.imports();
        if imports.stub_at(callee).is_some() || imports.slot_at(callee).is_some() {
            return None;
        }
        let function = self.function_at(callee).filter(|it| it.size <= LARGEST && *visits > 0);
        *visits = visits.saturating_sub(1);
        let tail_calls = function.and_then(|it| recover::tail_calls_if_no_return(self, &it));
        let may_return = |to| self.returns_within(to, visits) != Some(false);
        Some(tail_calls.is_none_or(|targets| targets.into_iter().any(may_return)))
    }

    pub(super) fn is_among_stubs(&self, address: Address) -> bool {
        self.imports().stub_sections.iter().any(|section| section.contains(&address.0))
    }

    /// The function whose address the loader puts at `address`.
    pub(super) fn name_in_slot(&self, address: Address) -> Option<String> {
        match self.imports().slot_at(address)? {
            Slot::Symbol(index) => {
                Some(hashed_name(&imported_name(&self.elf.object()?, index)?).into_owned())
            }
            Slot::Address(target) => self.name_of_code(target),
        }
    }
}

/// More functions that never return. These are kept from the walk, since the padding that it
/// passes behind a call is part of a function's hash.
fn gives_up(name: &str) -> bool {
    const NAMES: [&str; 22] = [
        "err",
        "errx",
        "verr",
        "verrx",
        "quick_exit",
        "_longjmp",
        "thrd_exit",
        "__assert_perror_fail",
        "__chk_fail",
        "__cxa_bad_cast",
        "__cxa_bad_typeid",
        "__android_log_assert",
        "g_assertion_message_expr",
        "Py_Exit",
        "Py_FatalError",
        "_Py_FatalErrorFunc",
        "runtime.gopanic",
        "runtime.throw",
        "runtime.fatal",
        "runtime.Goexit",
        "runtime.panicBounds",
        "runtime.panicExtend",
    ];
    NAMES.contains(&name.trim_end_matches("@plt")) || name.contains("::__libcpp_verbose_abort(")
}
