//! What recovering control flow must know of each instruction set's conventions.

use super::flow::Flow;
use super::instruction::Instruction;
use super::kind::Kind;
use super::operand::{Memory, Operand, Writeback};
use super::operation::Operation;
use super::register::Register;
use super::set::Isa;

/// The register in which a function returns a pointer.
pub(crate) fn result_register(isa: Isa) -> Register {
    Register::general(if isa == Isa::Riscv64 { 10 } else { 0 })
}

/// Whether `memory` is a fixed place in the stack frame.
pub(crate) fn is_stack_slot(isa: Isa, memory: &Memory) -> bool {
    let frame_pointers: &[u8] = match isa {
        Isa::X86 | Isa::X86_64 => &[5],
        Isa::Arm => &[7, 11],
        Isa::Arm64 => &[29],
        Isa::Riscv64 => &[8],
    };
    let is_frame = |base: Register| {
        base == Register::SP || frame_pointers.iter().any(|&it| Register::general(it) == base)
    };
    memory.base.is_some_and(is_frame) && memory.index.is_none() && memory.writeback.is_none()
}

/// Whether it takes down a stack frame, as an epilogue does before a tail call.
pub(crate) fn leaves_frame(operation: &Operation) -> bool {
    // x86 also pops the arguments of a call, but never into a register that a caller relies on.
    const X86_SAVED: [u8; 6] = [3, 5, 12, 13, 14, 15];
    let is_x86 = matches!(operation.isa, Isa::X86 | Isa::X86_64);
    match (operation.kind, operation.register(0)) {
        (Kind::Pop, Some(register)) if is_x86 => {
            X86_SAVED.map(Register::general).contains(&register)
        }
        (Kind::Pop, _) => true,
        (Kind::Add, Some(Register::SP)) => !is_x86,
        (Kind::Load, _) => operation.memory().is_some_and(|memory| {
            memory.base == Some(Register::SP) && memory.writeback == Some(Writeback::After)
        }),
        _ => false,
    }
}

/// Whether assemblers fill the space before an aligned label with it.
pub(crate) fn is_padding(instruction: &Instruction) -> bool {
    let operation = &instruction.operation;
    let copies_itself = match (operation.kind, operation.operand(1)) {
        (Kind::Move, Some(Operand::Register(source))) => operation.register(0) == Some(source),
        (
            Kind::Address,
            Some(Operand::Memory(Memory { base, index: None, displacement: 0, .. })),
        ) => operation.register(0) == base,
        _ => false,
    };
    match operation.isa {
        _ if operation.kind == Kind::Nop => true,
        // On x86_64, a 32-bit copy clears the upper half of the register.
        Isa::X86 | Isa::Arm if copies_itself => true,
        Isa::X86 | Isa::X86_64 => instruction.flow == Flow::Trap && instruction.bytes[..] == [0xcc],
        _ => false,
    }
}

/// Whether a function's hash leaves it out where it opens code that only an indirect jump leads to.
/// The hash in stored reports counts all of these as padding, `call op_nop` too.
pub(crate) fn is_hashed_as_padding(instruction: &Instruction) -> bool {
    let text = &*instruction.text;
    let adds_nothing = |start: &&str| text.starts_with(*start) && !text.contains('+');
    text.contains("nop")
        || matches!(text, "mov r8, r8" | "mov esi, esi")
        || ["lea esi, [esi", "lea edi, [edi"].iter().any(adds_nothing)
}
