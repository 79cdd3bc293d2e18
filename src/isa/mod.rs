//! All knowledge of instructions, for x86, ARM, arm64 and RISC-V.
//!
//! An [`Instruction`] comes from a line of ART's listing (`art`) or from machine code
//! (`disassembler`). Either way it is parsed once, into an [`Operation`] that is the same for both.
//! Its text is only for display: no code outside this folder looks into it.
//!
//! The other modules answer questions in terms of operations: what an instruction reads and writes
//! (`effects`), what it computes (`formula`) and how long that takes (`timing`),
//! which of its bits the linker fills in (`patches`), which addresses the JIT built
//! into it (`jit`), how it takes part in control flow (`jumps`), and whether it is part of a known
//! idiom (`idioms`, `vectors`). `stored` serves `diff`, for which only the text is left.

// What an instruction is.
mod effects;
mod flow;
mod instruction;
mod kind;
mod operand;
mod operation;
mod register;
mod set;

// How each instruction set is parsed.
mod arm;
mod arm64;
mod riscv;
mod syntax;
mod x86;

// Where instructions come from.
pub(crate) mod art;
mod disassembler;

// What they mean.
pub(crate) mod boundaries;
mod convention;
pub(crate) mod exits;
mod formula;
pub(crate) mod idioms;
pub(crate) mod jit;
pub(crate) mod jumps;
pub(crate) mod patches;
pub(crate) mod stored;
pub(crate) mod timing;
pub(crate) mod vectors;

#[cfg(test)]
mod tests;

pub(crate) use arm::pc as arm_pc;
pub(crate) use disassembler::Disassembler;
pub(crate) use effects::Effects;
pub(crate) use flow::{Flow, Target};
pub(crate) use formula::{Formula, Input};
pub(crate) use instruction::Instruction;
pub(crate) use kind::{Condition, Data, Kind, Trait};
pub(crate) use operand::{Memory, Operand, ShiftKind, Writeback};
pub(crate) use operation::Operation;
pub(crate) use register::{Register, Registers};
pub(crate) use set::{Family, Isa};
