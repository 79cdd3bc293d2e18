//! Which instructions work on several elements at once.

use super::instruction::Instruction;
use super::kind::{Kind, Trait};
use super::operand::Operand;
use super::operation::Operation;
use super::register::Register;
use super::set::Isa;

/// What an instruction does with a whole vector register.
#[derive(Clone, Copy)]
pub(crate) enum VectorUse {
    Compute,
    Load,
    Store,
}

/// Scalar code also clears, copies, masks and saves whole registers, so those prove nothing.
/// `managed` says that ART compiled the instruction.
pub(crate) fn vector_use(instruction: &Instruction, managed: bool) -> Option<VectorUse> {
    let operation = &instruction.operation;
    // An unknown instruction with an EVEX prefix still shows whether it uses 256 or 512 bits.
    let is_new_vector = operation.kind == Kind::Unknown
        && matches!(operation.isa, Isa::X86 | Isa::X86_64)
        && matches!(instruction.bytes[..], [0x62, map, _, length, ..] if map & 7 != 4 && length & 0x60 != 0);
    if is_new_vector {
        return Some(VectorUse::Compute);
    }
    let is_housekeeping = match operation.isa {
        Isa::X86 | Isa::X86_64 => {
            use Kind::{And, Load, Move, Or, Select, Shuffle, Store, Xor};
            matches!(operation.kind, Move | Load | Store | And | Or | Xor | Select | Shuffle)
        }
        Isa::Arm64 => {
            // The bits of an integer are counted and summed up in the lower half of a vector.
            let is_half = (0..2).all(|at| operation.width(at) <= 8) && operation.width(1) == 8;
            operation.kind == Kind::Move || is_half && operation.kind == Kind::Other
        }
        Isa::Arm => matches!(
            operation.kind,
            Kind::Move | Kind::Load | Kind::Store | Kind::Or | Kind::Shuffle | Kind::Convert
        ),
        // Capstone does not decode the V extension, but its major opcode is plain to see.
        Isa::Riscv64 => {
            let is_vector = instruction.bytes.first().is_some_and(|byte| byte & 0x7f == 0x57);
            return is_vector.then_some(VectorUse::Compute);
        }
    };
    if operation.is(Trait::Packed) && !is_housekeeping {
        return Some(VectorUse::Compute);
    }
    match operation.kind {
        Kind::Load if moves_elements(operation, managed) => Some(VectorUse::Load),
        Kind::Store if moves_elements(operation, managed) => Some(VectorUse::Store),
        _ => None,
    }
}

/// Whether a load or a store moves a whole vector of an array, and not of the stack or a constant.
fn moves_elements(operation: &Operation, managed: bool) -> bool {
    let Some(memory) = operation.memory() else { return false };
    let is_vector = match operation.isa {
        // ART's vectors are as wide as a double there, and use the same `vldr` and `vstr`. But a
        // double lies at a multiple of 8, and the elements of the arrays it vectorises start at 12.
        Isa::Arm => {
            let is_misaligned = operation.width(0) == 8 && memory.displacement % 8 == 4;
            operation.is(Trait::Packed) || managed && is_misaligned
        }
        Isa::Arm64 => operation.width(0) == 16,
        _ => memory.size >= 16,
    };
    is_vector && !matches!(memory.base, Some(Register::SP | Register::PC))
}

impl Instruction {
    /// Whether it picks the lanes of two vectors by a constant, which is a shuffle in effect.
    pub(crate) fn blends(&self) -> bool {
        self.kind() == Kind::Select
            && self.operation.is(Trait::Packed)
            && matches!(self.operation.last(), Some(Operand::Immediate(_)))
    }
}
