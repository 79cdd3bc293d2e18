//! The call frame information of one file: `.eh_frame`, and `.debug_frame` wherever it is kept.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use framehop::{ExplicitModuleSectionInfo, Module};
use gimli::{
    BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, EndianSlice, LittleEndian, Operation,
    RegisterRule, UnwindContext, UnwindSection, Vendor, X86_64,
};
use object::{Object, ObjectSection};

use crate::code::Elf;
use crate::code::symbols::mini_debug_info;
use crate::graph::{Address, Isa};

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// How to get from a frame to its caller.
#[derive(Clone, Copy)]
pub(crate) enum Rule<'a> {
    Table(Row<'a>),
    /// A linker's stub, which has not touched the stack.
    Stub,
    /// arm64's trampoline for returning from a signal handler, which no table describes.
    SignalReturn,
    /// The code at a program's entry point, which nothing calls.
    Entry,
    /// A guess, for code that no table describes.
    FramePointer,
}

/// The part of a table that covers one address.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    pub(super) module: &'a Module<Arc<[u8]>>,
    pub(super) address: Address,
    /// Where the caller's `rbx` is, from the caller's stack pointer. framehop does not restore it,
    /// but the dynamic linker finds its frame by it.
    pub(super) saved_rbx: Option<i64>,
}

pub(crate) struct UnwindTables {
    elf: Elf,
    eh_frame: Option<Table>,
    /// Read only once `.eh_frame` has failed to cover an address.
    debug_frame: OnceLock<Option<Table>>,
    stubs: Vec<Range<u64>>,
    entry: Range<u64>,
}

impl UnwindTables {
    pub(crate) fn read(elf: Elf) -> Self {
        /// Start-up code makes its calls within so many bytes.
        const ENTRY_SIZE: u64 = 96;
        let file = elf.object();
        let stubs = [".plt", ".plt.got", ".plt.sec", ".iplt"].into_iter().filter_map(|name| {
            let section = file.as_ref()?.section_by_name(name)?;
            Some(section.address()..section.address().saturating_add(section.size()))
        });
        let entry = file.as_ref().map(Object::entry).filter(|&entry| entry != 0);
        Self {
            stubs: stubs.collect(),
            entry: entry.map_or(0..0, |entry| entry..entry.saturating_add(ENTRY_SIZE)),
            eh_frame: (elf.section(".eh_frame"))
                .and_then(|(address, bytes)| Table::read(bytes.into(), Some(address))),
            debug_frame: OnceLock::new(),
            elf,
        }
    }

    pub(crate) fn elf(&self) -> &Elf {
        &self.elf
    }

    /// The rule at `address`, which lies in a call unless the frame `is_interrupted` there. `None`
    /// if there is none, and a guess would be wrong.
    pub(crate) fn rule_at(
        &self,
        address: Address,
        is_interrupted: bool,
        debug_file: impl FnOnce() -> Option<Elf>,
    ) -> Option<Rule<'_>> {
        /// `mov x8, #139` and `svc #0`.
        const RT_SIGRETURN: u64 = 0xd400_0001_d280_1168;
        let resumes_at = Address(address.0.wrapping_add(u64::from(!is_interrupted)));
        if self.elf.isa == Isa::Arm64 && self.elf.number_at(resumes_at, 8) == Some(RT_SIGRETURN) {
            return Some(Rule::SignalReturn);
        }
        let covers = |table: &&Table| table.entry_at(address).is_some();
        let table = (self.eh_frame.as_ref().filter(covers))
            .or_else(|| self.debug_frame(debug_file).filter(covers));
        if let Some(table) = table {
            table.row(address, is_interrupted, self.elf.isa).map(Rule::Table)
        } else if is_interrupted && self.stubs.iter().any(|stubs| stubs.contains(&address.0)) {
            Some(Rule::Stub)
        } else if self.entry.contains(&address.0) {
            Some(Rule::Entry)
        } else if self.elf.is_oat() {
            // ART uses the frame pointer's register like any other.
            None
        } else {
            Some(Rule::FramePointer)
        }
    }

    fn debug_frame(&self, debug_file: impl FnOnce() -> Option<Elf>) -> Option<&Table> {
        let of_file = |elf: &Elf| Some(elf.section(".debug_frame")?.1.into());
        let of_mini_debug_info = || {
            let bytes = mini_debug_info(&self.elf)?;
            let file = object::File::parse(&bytes[..]).ok()?;
            Some(file.section_by_name(".debug_frame")?.data().ok()?.into())
        };
        let read = || {
            let bytes = of_file(&self.elf).or_else(of_mini_debug_info);
            Table::read(bytes.or_else(|| of_file(&debug_file()?))?, None)
        };
        self.debug_frame.get_or_init(read).as_ref()
    }
}

/// One section, in the addresses of its file, so that all processes share its cached rules.
struct Table {
    module: Module<Arc<[u8]>>,
    bytes: Arc<[u8]>,
    /// The address of `.eh_frame`. `.debug_frame` has none.
    address: Option<Address>,
    /// The code that each entry covers, and the entry's offset, by address.
    entries: Vec<(Range<u64>, usize)>,
}

impl Table {
    /// `None` if any entry is damaged, since framehop then uses none.
    fn read(bytes: Arc<[u8]>, address: Option<Address>) -> Option<Self> {
        let mut sections = ExplicitModuleSectionInfo::default();
        let entries = if let Some(address) = address {
            sections.eh_frame = Some(Arc::clone(&bytes));
            sections.eh_frame_svma = Some(address.0..address.0);
            index(&eh_frame(&bytes), &bases(Some(address)))?
        } else {
            sections.debug_frame = Some(Arc::clone(&bytes));
            index(&debug_frame(&bytes), &bases(None))?
        };
        // framehop keeps each address as 32 bits from the lowest.
        let code = entries.first()?.0.start..entries.last()?.0.end;
        u32::try_from(code.end - code.start).ok()?;
        sections.base_svma = code.start;
        let module = Module::new(String::new(), code.clone(), code.start, sections);
        Some(Self { module, bytes, address, entries })
    }

    fn entry_at(&self, address: Address) -> Option<usize> {
        let before = self.entries.partition_point(|(code, _)| code.start <= address.0);
        let (code, offset) = self.entries[..before].last()?;
        // Linkers move the entries of functions that they have dropped to address 0.
        (code.start > 0 && code.contains(&address.0)).then_some(*offset)
    }

    /// `None` if framehop cannot follow it.
    fn row(&self, address: Address, is_interrupted: bool, isa: Isa) -> Option<Row<'_>> {
        let (offset, bases) = (self.entry_at(address)?, bases(self.address));
        let needs = match self.address {
            Some(_) => needs(&eh_frame(&self.bytes), &bases, offset, address),
            None => needs(&debug_frame(&self.bytes), &bases, offset, address),
        }?;
        let is_known = |register| [X86_64::RSP, X86_64::RBP, X86_64::RBX].contains(&register);
        if isa == Isa::X86_64 && !is_interrupted && !needs.frame_register.is_none_or(is_known) {
            return None;
        }
        Some(Row { module: &self.module, address, saved_rbx: needs.saved_rbx })
    }
}

fn bases(eh_frame: Option<Address>) -> BaseAddresses {
    BaseAddresses::default().set_eh_frame(eh_frame.map_or(0, |address| address.0))
}

// The only instruction that arm64 adds has a number that x86_64 never uses.
fn eh_frame(bytes: &[u8]) -> EhFrame<Bytes<'_>> {
    let mut section = EhFrame::new(bytes, LittleEndian);
    section.set_address_size(8);
    section.set_vendor(Vendor::AArch64);
    section
}

fn debug_frame(bytes: &[u8]) -> DebugFrame<Bytes<'_>> {
    let mut section = DebugFrame::new(bytes, LittleEndian);
    section.set_address_size(8);
    section.set_vendor(Vendor::AArch64);
    section
}

fn index<'a, S: UnwindSection<Bytes<'a>>>(
    section: &S,
    bases: &BaseAddresses,
) -> Option<Vec<(Range<u64>, usize)>> {
    let (mut entries, mut index) = (section.entries(bases), Vec::new());
    while let Some(entry) = entries.next().ok()? {
        if let CieOrFde::Fde(entry) = entry {
            let entry = entry.parse(S::cie_from_offset).ok()?;
            let start = entry.initial_address();
            index.push((start..start.checked_add(entry.len())?, entry.offset()));
        }
    }
    index.sort_by_key(|(code, _)| code.start);
    Some(index)
}

/// What a row asks for that framehop may not have.
struct Needs {
    frame_register: Option<gimli::Register>,
    saved_rbx: Option<i64>,
}

/// `None` if the row is damaged, or has an expression that jumps and so may never end.
fn needs<'a, S: UnwindSection<Bytes<'a>>>(
    section: &S,
    bases: &BaseAddresses,
    offset: usize,
    address: Address,
) -> Option<Needs> {
    let entry = section.fde_from_offset(bases, offset.into(), S::cie_from_offset).ok()?;
    let mut context = UnwindContext::new();
    let row = entry.unwind_info_for_address(section, bases, &mut context, address.0).ok()?;
    let (frame_register, frame_expression) = match *row.cfa() {
        CfaRule::RegisterAndOffset { register, .. } => (Some(register), None),
        CfaRule::Expression(expression) => (None, Some(expression)),
    };
    let expressions = row.registers().filter_map(|(_, rule)| match *rule {
        RegisterRule::Expression(it) | RegisterRule::ValExpression(it) => Some(it),
        _ => None,
    });
    for expression in expressions.chain(frame_expression) {
        let mut operations = expression.get(section).ok()?.operations(entry.cie().encoding());
        while let Some(operation) = operations.next().ok()? {
            if matches!(operation, Operation::Skip { .. } | Operation::Bra { .. }) {
                return None;
            }
        }
    }
    let saved_rbx = match row.register(X86_64::RBX) {
        Some(RegisterRule::Offset(offset)) => Some(offset),
        _ => None,
    };
    Some(Needs { frame_register, saved_rbx })
}
