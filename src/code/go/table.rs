//! The functions in Go's table, and the values that it keeps for each of their addresses.

use super::module::{Module, Version};
use crate::code::Elf;
use crate::cursor::Cursor;
use crate::graph::{Address, Offset};

/// The largest Go programs have half a million.
const MOST_FUNCTIONS: u64 = 4_000_000;
const LONGEST_NAME: usize = 1 << 16;

/// A function's 32-bit fields, counted from the one behind its address.
const NAME: u64 = 0;
const STACK_DEPTHS: u64 = 3;
const FILES: u64 = 4;
const LINES: u64 = 5;
const VALUE_TABLE_COUNT: u64 = 6;
const FIRST_FILE: u64 = 7;
/// Which of a function's further value tables, and which of its data, are about inlining.
const INLINED_CALLS: u64 = 2;
const INLINING_TREE: u64 = 3;

pub(in crate::code) struct GoTable {
    module: Module,
    count: u64,
    /// The addresses of its parts.
    names: u64,
    files_of_units: u64,
    files: u64,
    values: u64,
    functions: u64,
}

#[derive(Clone, Copy)]
pub(in crate::code) struct Function<'a> {
    table: &'a GoTable,
    pub(in crate::code) start: Address,
    /// Up to the next function.
    room: u32,
    /// The address of its fields.
    fields: u64,
}

/// A value for each address of a function: where it ends, and what it is. Negative means none.
pub(super) struct Values(Vec<(u32, i32)>);

impl Values {
    pub(super) fn at(&self, offset: Offset) -> Option<u32> {
        let index = self.0.partition_point(|&(end, _)| end <= offset.0);
        self.0.get(index)?.1.try_into().ok()
    }
}

impl GoTable {
    pub(in crate::code) fn read(elf: &Elf) -> Option<Self> {
        let module = Module::find(elf)?;
        Some(Self {
            count: module.header_word(0).filter(|&count| count <= MOST_FUNCTIONS)?,
            names: module.part(0)?,
            files_of_units: module.part(1)?,
            files: module.part(2)?,
            values: module.part(3)?,
            functions: module.part(4)?,
            module,
        })
    }

    /// By address.
    pub(in crate::code) fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        (0..self.count).map_while(|number| self.function(number))
    }

    pub(super) fn function_at(&self, address: Address) -> Option<Function<'_>> {
        let (mut low, mut high) = (0, self.count);
        while high - low > 1 {
            let middle = low.midpoint(high);
            if self.entry(middle)?.0 <= address.0 { low = middle } else { high = middle }
        }
        self.function(low).filter(|it| address.offset_in(it.start, it.room).is_some())
    }

    fn function(&self, number: u64) -> Option<Function<'_>> {
        let ((start, fields), next) = (self.entry(number)?, self.entry(number + 1)?.0);
        let room = next.checked_sub(start)?.try_into().ok()?;
        Some(Function { table: self, start: Address(start), room, fields })
    }

    /// The addresses of a function's code and of its fields. One more entry ends the last function.
    fn entry(&self, number: u64) -> Option<(u64, u64)> {
        let module = &self.module;
        let width = if module.version == Version::Go116 { module.width } else { 4 };
        let at = self.functions.checked_add(2 * width * number)?;
        let (start, offset) = match module.version {
            Version::Go116 => (module.word(at)?, module.word(at.checked_add(width)?)),
            _ => (module.text.checked_add(self.u32(at, 0)?)?, self.u32(at, 1)),
        };
        Some((start, self.functions.wrapping_add(offset.unwrap_or(0)).wrapping_add(width)))
    }

    /// One of the 32-bit numbers from `start` on.
    fn u32(&self, start: u64, index: u64) -> Option<u64> {
        self.module.elf.number_at(Address(start.checked_add(4 * index)?), 4)
    }

    fn bytes(&self, part: u64, offset: u64) -> Option<&[u8]> {
        self.module.elf.bytes_from(Address(part.checked_add(offset)?))
    }

    fn text(&self, part: u64, offset: u64) -> Option<&[u8]> {
        let bytes = self.bytes(part, offset)?;
        Cursor(&bytes[..bytes.len().min(LONGEST_NAME)]).c_string()
    }
}

impl<'a> Function<'a> {
    /// The file's bytes from its name on. A NUL ends that.
    pub(in crate::code) fn name(self) -> Option<&'a [u8]> {
        self.table.bytes(self.table.names, self.field(NAME)?)
    }

    /// Without the padding and any C code behind it. The stack's depth is known up to there.
    pub(in crate::code) fn size(self) -> u32 {
        /// A function with more changes of its stack pointer is taken to reach the next one.
        const MOST_STEPS: usize = 1024;
        match self.steps(self.field(STACK_DEPTHS)).take(MOST_STEPS + 1).enumerate().last() {
            Some((count, (end, _))) if count < MOST_STEPS => end.min(self.room),
            _ => self.room,
        }
    }

    pub(super) fn lines(self) -> Values {
        Values(self.steps(self.field(LINES)).collect())
    }

    /// The numbers for [`Self::file`].
    pub(super) fn files(self) -> Values {
        Values(self.steps(self.field(FILES)).collect())
    }

    /// The numbers for [`Self::inlined_call`].
    pub(super) fn inlined_calls(self) -> Values {
        let has_table = self.field(VALUE_TABLE_COUNT).is_some_and(|count| count > INLINED_CALLS);
        let table = if has_table { self.field(self.fixed_fields() + INLINED_CALLS) } else { None };
        Values(self.steps(table).collect())
    }

    pub(super) fn file(self, number: u32) -> Option<&'a [u8]> {
        let table = self.table;
        let offset =
            table.u32(table.files_of_units, self.field(FIRST_FILE)? + u64::from(number))?;
        table.text(table.files, offset)
    }

    /// The callee's name, and an instruction whose position is that of the call.
    pub(super) fn inlined_call(self, number: u32) -> Option<(&'a [u8], Offset)> {
        let table = self.table;
        let (size, name) = if table.module.version < Version::Go120 { (5, 3) } else { (4, 1) };
        let (tree, first) = (self.inlining_tree()?, size * u64::from(number));
        let site = Offset(table.u32(tree, first + name + 1)? as u32);
        Some((table.text(table.names, table.u32(tree, first + name)?)?, site))
    }

    fn inlining_tree(self) -> Option<u64> {
        let module = &self.table.module;
        let data_count = self.field(self.fixed_fields() - 1)? >> 24;
        if data_count <= INLINING_TREE {
            return None;
        }
        let data = self.fixed_fields() + self.field(VALUE_TABLE_COUNT)?;
        if module.version == Version::Go116 {
            let first =
                self.fields.checked_add(4 * data)?.checked_next_multiple_of(module.width)?;
            return module.word(first.checked_add(INLINING_TREE * module.width)?);
        }
        let offset = self.field(data + INLINING_TREE).filter(|&it| it != u64::from(u32::MAX))?;
        module.function_data.checked_add(offset)
    }

    /// How many fields come before the offsets of its value tables.
    fn fixed_fields(self) -> u64 {
        if self.table.module.version < Version::Go120 { 9 } else { 10 }
    }

    fn field(self, number: u64) -> Option<u64> {
        self.table.u32(self.fields, number)
    }

    /// The value table at `offset`. It has pairs of differences, in the value and in the address.
    fn steps(self, offset: Option<u64>) -> impl Iterator<Item = (u32, i32)> {
        let table = self.table;
        let bytes = offset.filter(|&it| it > 0).and_then(|it| table.bytes(table.values, it));
        let (mut bytes, mut end, mut value) = (Cursor(bytes.unwrap_or_default()), 0_u32, -1_i32);
        std::iter::from_fn(move || {
            let zigzag = bytes.uleb128().filter(|&it| (it != 0 || end == 0) && end < self.room)?;
            value = value.wrapping_add((zigzag >> 1) as i32 ^ -((zigzag & 1) as i32));
            end = end.checked_add(bytes.uleb128()?.checked_mul(table.module.quantum)?)?;
            Some((end, value))
        })
        // Only a damaged table has more steps than the function has bytes.
        .take(self.room as usize + 1)
    }
}
