//! What an instruction reads and writes.

use super::flow::Flow;
use super::kind::{Kind, Trait};
use super::operand::{Memory, Operand, Writeback};
use super::operation::Operation;
use super::register::{Register, Registers};
use super::set::Isa;

/// Implicit operands and the flags are included. The pc and the zero register are not, since no
/// value flows through them. A register that is written only in part, or only under a condition,
/// is also read. For a call these are the effects of the instruction, not those of the callee.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Effects {
    pub(crate) reads: Registers,
    pub(crate) writes: Registers,
    pub(crate) load: Option<Memory>,
    pub(crate) store: Option<Memory>,
}

impl Effects {
    /// For the instruction sets whose operands say nearly all. `link` takes a call's return address.
    pub(super) fn of_operands(operation: &Operation, flow: Flow, link: Register) -> Self {
        let mut effects = Self::default();
        for (index, operand) in operation.operands().enumerate() {
            let mut registers = operand.registers();
            // A `q` register of 32-bit ARM is two `d` registers.
            if operation.isa == Isa::Arm && operation.width(index) == 16 {
                registers |= registers.iter().map(|first| first.vector_after(1)).collect();
            }
            let is_written =
                operation.written >> index & 1 != 0 && !matches!(operand, Operand::Memory(_));
            if is_written {
                effects.writes |= registers;
            }
            if !is_written || operation.updated >> index & 1 != 0 {
                effects.reads |= registers;
            }
        }
        let stack = Memory {
            base: Some(Register::SP),
            writeback: Some(Writeback::After),
            ..Memory::default()
        };
        let memory = match operation.kind {
            Kind::Push | Kind::Pop => Some(stack),
            _ => operation.memory(),
        };
        if let Some(Memory { base: Some(base), writeback: Some(_), .. }) = memory {
            effects.reads.insert(base);
            effects.writes.insert(base);
        }
        match operation.kind {
            Kind::Load | Kind::Pop => effects.load = memory,
            Kind::Store | Kind::Push => effects.store = memory,
            Kind::Exchange => (effects.load, effects.store) = (memory, memory),
            Kind::Gather if operation.written == 0 => effects.store = memory,
            Kind::Gather => effects.load = memory,
            _ => {}
        }
        match flow {
            Flow::Call(_) if operation.written == 0 => effects.writes.insert(link),
            Flow::Return if operation.count() == 0 => effects.reads.insert(link),
            _ => {}
        }
        if operation.is(Trait::ReadsFlags) {
            effects.reads.insert(Register::FLAGS);
        }
        if operation.is(Trait::SetsFlags) {
            effects.writes.insert(Register::FLAGS);
        }
        for constant in [Register::PC, Register::ZERO] {
            effects.reads.remove(constant);
            effects.writes.remove(constant);
        }
        effects
    }
}
