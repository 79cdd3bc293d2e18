//! Single instructions that give away what a stretch of code is for.

use super::flow::Flow;
use super::instruction::Instruction;
use super::kind::{Kind, Trait};
use super::operand::{Memory, Operand};
use super::operation::Operation;
use super::register::Register;
use super::set::Isa;
use super::{arm, arm64, riscv};

/// Whether it grows or shrinks the stack, or saves or restores the return address there.
pub(crate) fn changes_frame(operation: &Operation) -> bool {
    let memory = operation.memory().filter(|memory| memory.base == Some(Register::SP));
    match operation.kind {
        // 32-bit x86 pushes arguments too.
        Kind::Push | Kind::Pop => operation.isa != Isa::X86,
        Kind::Load | Kind::Store if operation.register(0) != Some(Register::SP) => memory
            .is_some_and(|memory| {
                let saves_link =
                    operation.isa == Isa::Arm64 && operation.register(1) == Some(arm64::LINK);
                memory.writeback.is_some() || saves_link
            }),
        Kind::Compare | Kind::Test | Kind::Store | Kind::Transfer => false,
        _ => operation.register(0) == Some(Register::SP),
    }
}

/// Whether it writes to memory, for an instruction that only moves a value.
pub(crate) fn stores(operation: &Operation) -> bool {
    matches!(operation.kind, Kind::Store | Kind::Push)
        || matches!(operation.operand(0), Some(Operand::Memory(_)))
}

pub(crate) fn stores_byte(operation: &Operation) -> bool {
    operation.kind == Kind::Store && operation.memory().is_some_and(|memory| memory.size == 1)
}

/// In ART's code, whether it reads from the runtime's record of the thread, which also holds the
/// runtime's entry points.
pub(crate) fn reads_thread(operation: &Operation) -> bool {
    let Some(Memory { base, segment, index: None, .. }) = operation.memory() else { return false };
    let loads_from = |thread| operation.kind == Kind::Load && base == Some(thread);
    match operation.isa {
        Isa::X86 | Isa::X86_64 => segment.is_some() && base.is_none(),
        Isa::Arm => loads_from(arm::THREAD),
        Isa::Arm64 => loads_from(arm64::THREAD),
        Isa::Riscv64 => loads_from(riscv::THREAD),
    }
}

/// In ART's code, whether it reads the flags at the start of the thread, which ask it to suspend.
pub(crate) fn reads_thread_flags(operation: &Operation) -> bool {
    // A JNI stub updates the same word, to change the thread's state.
    reads_thread(operation)
        && operation.memory().is_some_and(|memory| memory.displacement == 0)
        && !operation.is(Trait::Atomic)
}

/// In ART's arm64 code, `ldr x21, [x21]` faults when the thread is asked to suspend.
pub(crate) fn is_implicit_suspend_check(operation: &Operation) -> bool {
    let trigger = Some(Register::general(21));
    let memory = Memory { base: trigger, size: 8, ..Memory::default() };
    (operation.isa, operation.kind) == (Isa::Arm64, Kind::Load)
        && operation.register(0) == trigger
        && operation.memory() == Some(memory)
}

/// In ART's code for ARM, a read barrier starts by setting the address that its thunk returns to.
pub(crate) fn sets_return_address(operation: &Operation) -> bool {
    let link = match operation.isa {
        Isa::Arm => arm::LINK,
        Isa::Arm64 => arm64::LINK,
        _ => return false,
    };
    operation.kind == Kind::Address && operation.register(0) == Some(link)
}

/// Whether it is a return and nothing more. ARM's `pop {r4, pc}` also takes down the frame.
pub(crate) fn only_returns(instruction: &Instruction) -> bool {
    instruction.flow == Flow::Return && instruction.kind() == Kind::Transfer
}
