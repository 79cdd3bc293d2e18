//! The typed form of an instruction: 40 bytes, with nothing on the heap.

use super::kind::{Condition, Data, Kind, Trait};
use super::operand::{Memory, Operand, Shift};
use super::register::{Register, Registers};
use super::set::Isa;

/// arm64's `casp` has this many.
const MOST_OPERANDS: usize = 5;

/// Operands come in the order of the listing, so the destination is first, except in a store of
/// ARM or RISC-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Operation {
    pub(crate) isa: Isa,
    pub(crate) kind: Kind,
    pub(crate) condition: Option<Condition>,
    pub(crate) shift: Option<Shift>,
    pub(crate) data: Option<Data>,
    traits: u8,
    /// The operands that are written, and those of them that are read too, one bit each. x86 needs
    /// neither, because its decoder knows.
    pub(super) written: u8,
    pub(super) updated: u8,
    slots: [Slot; MOST_OPERANDS],
    // No instruction has more than one large number and one address, so the operands share these.
    number: i64,
    memory: Memory,
}

/// An operand in two bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Slot {
    /// For a register.
    register: Option<Register>,
    /// A register's width in bytes, a small immediate plus [`SMALL`], or one of the tags below.
    value: u8,
}

const EMPTY: u8 = 0;
const IMMEDIATE: u8 = 1;
const RELATIVE: u8 = 2;
const LIST: u8 = 3;
const MEMORY: u8 = 4;
const OTHER: u8 = 5;
const SMALL: u8 = 128;

impl Operation {
    pub(super) fn new(isa: Isa, kind: Kind) -> Self {
        Self {
            isa,
            kind,
            condition: None,
            shift: None,
            data: None,
            traits: 0,
            written: 0,
            updated: 0,
            slots: [Slot { register: None, value: EMPTY }; MOST_OPERANDS],
            number: 0,
            memory: Memory::default(),
        }
    }

    pub(crate) fn is(&self, wanted: Trait) -> bool {
        self.traits >> wanted as u8 & 1 != 0
    }

    pub(super) fn set(&mut self, which: Trait, holds: bool) {
        self.traits |= u8::from(holds) << which as u8;
    }

    pub(crate) fn operand(&self, index: usize) -> Option<Operand> {
        let slot = self.slots.get(index)?;
        Some(match (slot.register, slot.value) {
            (Some(register), _) => Operand::Register(register),
            (_, EMPTY) => return None,
            (_, IMMEDIATE) => Operand::Immediate(self.number),
            (_, RELATIVE) => Operand::Relative(self.number),
            (_, LIST) => Operand::List(Registers::unpacked(self.number as u64)),
            (_, MEMORY) => Operand::Memory(self.memory),
            (_, small @ SMALL..) => Operand::Immediate((small - SMALL).into()),
            _ => Operand::Other,
        })
    }

    pub(crate) fn operands(&self) -> impl Iterator<Item = Operand> {
        (0..MOST_OPERANDS).map_while(|index| self.operand(index))
    }

    pub(crate) fn count(&self) -> usize {
        self.slots.iter().take_while(|slot| slot.register.is_some() || slot.value != EMPTY).count()
    }

    pub(crate) fn last(&self) -> Option<Operand> {
        self.operand(self.count().checked_sub(1)?)
    }

    /// The operand at `index`, if it is a register.
    pub(crate) fn register(&self, index: usize) -> Option<Register> {
        self.slots.get(index)?.register
    }

    /// How many bytes of the register at `index` it uses. 0 for any other operand, and for a
    /// scalable vector.
    pub(crate) fn width(&self, index: usize) -> u8 {
        self.slots.get(index).filter(|slot| slot.register.is_some()).map_or(0, |slot| slot.value)
    }

    /// The operand at `index`, if it is a constant.
    pub(crate) fn immediate(&self, index: usize) -> Option<i64> {
        if let Operand::Immediate(value) = self.operand(index)? { Some(value) } else { None }
    }

    /// Its memory operand, or the first of two.
    pub(crate) fn memory(&self) -> Option<Memory> {
        self.has(MEMORY).then_some(self.memory)
    }

    /// The distance from the instruction to the address that it names relative to the pc: a target,
    /// a literal, or what it forms in a register.
    pub(crate) fn distance(&self) -> Option<i64> {
        match self.memory() {
            Some(Memory { base: Some(Register::PC), index: None, displacement, .. }) => {
                Some(displacement.into())
            }
            _ => self.has(RELATIVE).then_some(self.number),
        }
    }

    /// Whether an operand names `register`, by itself, in a list or in an address.
    pub(crate) fn mentions(&self, register: Register) -> bool {
        self.operands().any(|operand| operand.registers().contains(register))
    }

    fn has(&self, tag: u8) -> bool {
        self.slots.contains(&Slot { register: None, value: tag })
    }

    pub(super) fn memory_mut(&mut self) -> Option<&mut Memory> {
        self.has(MEMORY).then_some(&mut self.memory)
    }

    /// Adds an operand. `width` matters only for a register.
    pub(super) fn push(&mut self, operand: Operand, width: u8) {
        self.replace(self.count(), operand, width);
    }

    pub(super) fn replace(&mut self, index: usize, operand: Operand, width: u8) {
        let Some(slot) = self.slots.get_mut(index) else { return };
        *slot = Slot { register: None, value: EMPTY };
        let is_taken = [IMMEDIATE, RELATIVE, LIST].into_iter().any(|tag| self.has(tag));
        let (tag, number) = match operand {
            Operand::Register(register) => {
                self.slots[index] = Slot { register: Some(register), value: width };
                return;
            }
            Operand::Immediate(small @ 0..128) => (SMALL + small as u8, self.number),
            Operand::Immediate(value) if !is_taken => (IMMEDIATE, value),
            Operand::Relative(distance) if !is_taken => (RELATIVE, distance),
            Operand::List(registers) if !is_taken => (LIST, registers.packed() as i64),
            Operand::Memory(memory) if !self.has(MEMORY) => {
                self.memory = memory;
                (MEMORY, self.number)
            }
            _ => (OTHER, self.number),
        };
        (self.slots[index].value, self.number) = (tag, number);
    }

    pub(super) fn swap(&mut self, first: usize, second: usize) {
        self.slots.swap(first, second);
    }
}

// A large program has millions of these.
const _: () = assert!(size_of::<Operation>() <= 40);
