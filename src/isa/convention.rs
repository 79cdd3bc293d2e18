//! How compilers use registers and the stack.

use super::kind::Kind;
use super::operand::{Memory, Operand};
use super::operation::Operation;
use super::register::Register;
use super::set::Isa;

impl Isa {
    /// Where a callee leaves an integer and a floating-point result, on x86 and ARM.
    pub(crate) fn result_registers(self) -> [Register; 2] {
        [Register::general(0), Register::vector(0)]
    }

    /// A function that names fewer registers than this had some to spare, or was not optimised.
    pub(crate) fn registers_under_pressure(self) -> usize {
        match self {
            Self::X86 => 8,
            Self::X86_64 | Self::Arm => 13,
            Self::Arm64 | Self::Riscv64 => 18,
        }
    }
}

impl Operation {
    /// The frame pointer, if this instruction sets it up.
    pub(crate) fn new_frame_pointer(&self) -> Option<Register> {
        let pointer = match self.isa {
            Isa::X86 | Isa::X86_64 => Register::general(5),
            Isa::Arm64 => Register::general(29),
            Isa::Arm | Isa::Riscv64 => return None,
        };
        let sets_it = matches!(self.kind, Kind::Move | Kind::Add)
            && [self.register(0), self.register(1)] == [Some(pointer), Some(Register::SP)];
        sets_it.then_some(pointer)
    }

    /// The register and displacement of an address that it forms, or indexes from.
    pub(crate) fn address_taken(&self) -> Option<(Register, i64)> {
        match (self.kind, self.memory()) {
            (kind, Some(Memory { base, index, displacement, .. })) => {
                (kind == Kind::Address || index.is_some()).then_some((base?, displacement.into()))
            }
            (Kind::Move, None) => Some((self.register(1)?, 0)),
            (Kind::Add | Kind::Subtract, None) => {
                let Some(Operand::Immediate(distance)) = self.operand(2) else { return None };
                let sign = if self.kind == Kind::Add { 1 } else { -1 };
                Some((self.register(1)?, distance.wrapping_mul(sign)))
            }
            _ => None,
        }
    }
}
