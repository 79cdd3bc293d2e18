//! What an instruction works on.

use super::register::{Register, Registers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Register(Register),
    /// ARM's `{r4, r5, lr}` or `{v0.4s, v1.4s}`.
    List(Registers),
    /// On x86 it is sign-extended from the width of the operation.
    Immediate(i64),
    Memory(Memory),
    /// An address, as its distance from this instruction: a branch's target, or what `adr` forms.
    Relative(i64),
    /// A system register, a floating-point constant, a barrier's domain, and the like.
    Other,
}

impl Operand {
    /// The registers that it names, those of an address included.
    pub(crate) fn registers(self) -> Registers {
        match self {
            Self::Register(register) => [register].into_iter().collect(),
            Self::List(registers) => registers,
            Self::Memory(memory) => memory.base.into_iter().chain(memory.index).collect(),
            Self::Immediate(_) | Self::Relative(_) | Self::Other => Registers::default(),
        }
    }
}

/// The `size` bytes at `base + index * scale + displacement`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Memory {
    pub(crate) base: Option<Register>,
    pub(crate) index: Option<Register>,
    /// 0 without an index.
    pub(crate) scale: u8,
    pub(crate) displacement: i32,
    /// 0 if nothing is accessed, as by `lea`, or if the size is not fixed.
    pub(crate) size: u8,
    pub(crate) segment: Option<Segment>,
    pub(crate) writeback: Option<Writeback>,
}

/// The x86 segments that do not start at zero. They hold the data of the running thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Segment {
    Fs,
    Gs,
}

/// When ARM adds the displacement or the index to the base register for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Writeback {
    /// `[x0, #8]!`
    Before,
    /// `[x0], #8`, which accesses the base's old address.
    After,
}

/// What is done to an instruction's last operand before it is used, as in `w2, sxtb #2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shift {
    pub(crate) kind: ShiftKind,
    /// In bits.
    pub(crate) amount: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ShiftKind {
    /// After zero extension, if the operand is narrower.
    Left,
    /// After sign extension.
    SignedLeft,
    /// Also a rotation.
    Right,
}
