//! Works out where an indirect jump leads, from the instructions before it.
//!
//! The jump's operand is traced back through the instructions that formed it. Addresses that the
//! code names are known, and what cannot be traced is taken for the index into a table.

use super::bounds;
use super::decoder::Decoder;
use super::history::{History, Order, Variable};
use super::tables::{Bound, Table};
use crate::graph::{Address, Instruction, Isa};
use crate::isa::{Kind, Memory, Operand, Register, ShiftKind, Trait, jumps};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Destination {
    Table(Table, Bound),
    /// An address from a table that could not be found.
    Indexed,
    /// An address from anywhere else.
    Loaded,
    /// The result of arithmetic.
    Computed,
    /// Another function: the jump is a tail call.
    Outside,
}

#[derive(Clone, Copy)]
enum Value {
    /// An address, plus perhaps a multiple of something unknown.
    Address(u64, Option<Variable>),
    /// An entry of a table, and its index.
    Entry(Table, Variable),
    /// What is known of any other value is where a jump to it would lead.
    Unknown(Destination),
}

const COMPUTED: Value = Value::Unknown(Destination::Computed);

/// `history` starts with the jump.
pub(super) fn destination(decoder: &Decoder, history: History) -> Destination {
    let mut trace = Trace { decoder, history, steps: 0 };
    match trace.target() {
        Value::Entry(table, index) => {
            Destination::Table(table, bounds::find(&mut trace.history, index, table.width))
        }
        Value::Address(to, None) if decoder.offset_of(to).is_none() => Destination::Outside,
        _ if trace.follows_epilogue() => Destination::Outside,
        // On another path, the register may hold another label.
        Value::Address(_, None) => Destination::Loaded,
        Value::Address(..) => Destination::Computed,
        Value::Unknown(destination) => destination,
    }
}

struct Trace<'a, 'd, 'h> {
    decoder: &'a Decoder<'d>,
    history: History<'h>,
    steps: usize,
}

impl Trace<'_, '_, '_> {
    fn target(&mut self) -> Value {
        let Some(jump) = self.history.get(0) else { return COMPUTED };
        let (isa, operation) = (self.decoder.isa, &jump.operation);
        match (operation.memory(), operation.register(0)) {
            // Thumb's `tbb` and `tbh`, whose table follows them and counts in halfwords.
            (Some(Memory { index: Some(index), size, .. }), None) if isa == Isa::Arm => {
                let start = self.decoder.address_of(jump.end()).0;
                let table = Table::at(start, size.clamp(1, 2).into(), false);
                Value::Entry(Table { shift: 1, base: start, ..table }, (index, 0))
            }
            (Some(memory), _) if isa != Isa::Riscv64 => self.load(0, memory, false),
            (_, Some(Register::PC)) => match (operation.register(1), operation.register(2)) {
                (Some(Register::PC), Some(index)) => {
                    let table = Table::at(self.decoder.arm_pc(jump.offset), 4, false);
                    Value::Entry(Table { holds_code: true, ..table }, (index, 0))
                }
                _ => self.result(0, Register::PC),
            },
            _ => {
                let mut registers = operation.operands().flat_map(|it| it.registers().iter());
                registers
                    .find(|&it| it != Register::ZERO)
                    .map_or(COMPUTED, |it| self.register(it, 0))
            }
        }
    }

    fn follows_epilogue(&mut self) -> bool {
        const LONGEST_EPILOGUE: usize = 16;
        (1..=LONGEST_EPILOGUE)
            .map_while(|at| self.history.get(at).filter(|it| !it.flow.is_transfer()))
            .any(|instruction| jumps::leaves_frame(&instruction.operation))
    }

    /// What `register` holds just before the instruction at `at`.
    fn register(&mut self, register: Register, at: usize) -> Value {
        const MOST_STEPS: usize = 32;
        self.steps += 1;
        if register == Register::PC {
            let ahead = if self.decoder.thumb { 4 } else { 8 };
            return self.history.get(at).map_or(COMPUTED, |it| self.relative(it, ahead));
        }
        if self.steps >= MOST_STEPS {
            return COMPUTED;
        }
        match self.history.writer(register, at) {
            Some(writer) => self.result(writer, register),
            // An argument.
            None => Value::Unknown(Destination::Loaded),
        }
    }

    fn relative(&self, instruction: &Instruction, distance: i64) -> Value {
        let here = self.decoder.address_of(instruction.offset).0;
        Value::Address(here.wrapping_add_signed(distance), None)
    }

    /// Code at a fixed address names its tables outright.
    fn constant(&self, number: i64) -> Value {
        let is_address = self.decoder.image.fixed_addresses().contains(&(number as u64));
        if is_address { Value::Address(number as u64, None) } else { COMPUTED }
    }

    /// What the instruction at `at` puts in `register`.
    fn result(&mut self, at: usize, register: Register) -> Value {
        let Some(instruction) = self.history.get(at) else { return COMPUTED };
        let operation = &instruction.operation;
        let shift = operation.shift.map_or(0, |shift| shift.amount & 63);
        match (operation.kind, operation.last()) {
            _ if instruction.flow.is_call() => Value::Unknown(Destination::Loaded),
            (Kind::Address | Kind::PageAddress, Some(Operand::Relative(distance))) => {
                self.relative(instruction, distance)
            }
            (Kind::Address, Some(Operand::Memory(memory))) => self.address(at, memory),
            (Kind::Load, Some(Operand::Memory(memory))) => {
                let memory = History::part_for(operation, register, memory);
                self.load(at, memory, operation.is(Trait::Signed))
            }
            (Kind::Move, Some(Operand::Immediate(number))) => self.constant(number << shift),
            (Kind::Move | Kind::Extend, Some(Operand::Register(source))) if shift == 0 => {
                self.register(source, at)
            }
            // x86's `cdqe`.
            (Kind::Extend, None) => self.register(register, at),
            // ARM sets the lowest bit of an address of Thumb code.
            (Kind::Or, Some(Operand::Immediate(1))) if self.decoder.thumb => {
                operation.register(1).map_or(COMPUTED, |source| self.register(source, at))
            }
            (Kind::Select, _) => Value::Unknown(Destination::Loaded),
            (Kind::Add, Some(last)) => self.sum(at, instruction, last),
            _ => COMPUTED,
        }
    }

    fn sum(&mut self, at: usize, instruction: &Instruction, last: Operand) -> Value {
        let (decoder, operation) = (self.decoder, &instruction.operation);
        let Some(first) = operation.register(operation.count().saturating_sub(2)) else {
            return COMPUTED;
        };
        let mut right = match last {
            Operand::Immediate(number) => return self.displaced(at, instruction, first, number),
            Operand::Memory(memory) => self.load(at, memory, false),
            Operand::Register(register) => self.register(register, at),
            _ => return COMPUTED,
        };
        match (&mut right, operation.shift) {
            (Value::Entry(table, _), Some(shift)) => {
                table.signed |= shift.kind == ShiftKind::SignedLeft;
                table.shift = u32::from(shift.amount & 7);
            }
            (_, Some(_)) => right = COMPUTED,
            _ => {}
        }
        let second = operation.register(operation.count() - 1).unwrap_or(first);
        match (self.register(first, at), right, decoder.base) {
            // On 32-bit x86 the other register is the base, however it got there.
            (_, Value::Entry(table, index), Some(base))
            | (Value::Entry(table, index), _, Some(base))
            | (Value::Address(base, None), Value::Entry(table, index), _)
            | (Value::Entry(table, index), Value::Address(base, None), _)
                if table.holds_addresses() =>
            {
                Value::Entry(Table { base, ..table }, index)
            }
            (Value::Address(left, None), Value::Address(right, None), _) => {
                Value::Address(left.wrapping_add(right), None)
            }
            (Value::Address(start, None), ..) => Value::Address(start, Some((second, at))),
            (_, Value::Address(start, None), _) => Value::Address(start, Some((first, at))),
            _ => COMPUTED,
        }
    }

    /// `register` plus `number`, by the instruction at `at`.
    fn displaced(
        &mut self,
        at: usize,
        add: &Instruction,
        register: Register,
        number: i64,
    ) -> Value {
        let follows_call = self.history.get(at + 1).is_some_and(|it| it.flow.is_call());
        if self.decoder.isa == Isa::X86 && follows_call && self.history.order == Order::Path {
            // The callee has put its return address in the register.
            return self.relative(add, number);
        }
        match (self.register(register, at), self.constant(number)) {
            (Value::Address(start, index), _) => {
                Value::Address(start.wrapping_add_signed(number), index)
            }
            (Value::Entry(table, index), Value::Address(base, _)) if table.width < 8 => {
                Value::Entry(Table { base, ..table }, index)
            }
            (_, Value::Address(start, _)) => Value::Address(start, Some((register, at))),
            _ => COMPUTED,
        }
    }

    /// The address that `memory` stands for in the instruction at `at`.
    fn address(&mut self, at: usize, memory: Memory) -> Value {
        let Memory { base, index, scale, displacement, .. } = memory;
        let displaced = |start: u64, index: Option<Register>| {
            Value::Address(start.wrapping_add_signed(displacement.into()), index.map(|it| (it, at)))
        };
        if let (Some(start), Some(_)) = (self.decoder.base, index) {
            return displaced(start, index);
        }
        if let Value::Address(..) = self.constant(displacement.into()) {
            return displaced(0, index.or(base));
        }
        let start = match (base, self.history.get(at)) {
            (Some(Register::PC), Some(instruction)) => self.relative(instruction, 0),
            (Some(base), _) => self.register(base, at),
            (None, _) => COMPUTED,
        };
        match (start, index) {
            (Value::Address(start, Some(index)), None) => {
                Value::Address(start.wrapping_add_signed(displacement.into()), Some(index))
            }
            (Value::Address(start, None), _) => displaced(start, index),
            // Without a scale, either register of x86's may be the table's.
            (_, Some(other))
                if scale == 1 && matches!(self.decoder.isa, Isa::X86 | Isa::X86_64) =>
            {
                match self.register(other, at) {
                    Value::Address(start, None) => displaced(start, base),
                    _ => COMPUTED,
                }
            }
            _ => COMPUTED,
        }
    }

    /// What the instruction at `at` reads from `memory`.
    fn load(&mut self, at: usize, memory: Memory, signed: bool) -> Value {
        if let Some((register, store)) = self.history.spilled(&memory, at) {
            return self.register(register, store);
        }
        let (image, width) = (self.decoder.image, usize::from(memory.size));
        let is_fixed = memory.base.is_none_or(|base| base == Register::PC);
        match self.address(at, memory) {
            Value::Address(start, Some(index)) if matches!(width, 1 | 2 | 4 | 8) => {
                // A distance of four bytes is often widened only by a later instruction.
                Value::Entry(Table::at(start, width, signed || width == 4), index)
            }
            // ARM takes addresses, and distances to them, from literals.
            Value::Address(literal, None) if is_fixed && self.decoder.isa == Isa::Arm => image
                .number_at(Address(literal), 4)
                .map_or(COMPUTED, |number| Value::Address(i64::from(number as i32) as u64, None)),
            Value::Address(_, None) if is_fixed => Value::Unknown(Destination::Outside),
            _ if memory.index.is_some() => Value::Unknown(Destination::Indexed),
            _ => Value::Unknown(Destination::Loaded),
        }
    }
}
