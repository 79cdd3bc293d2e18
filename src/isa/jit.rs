//! The addresses that ART's JIT builds into its code: those of classes, methods, inline caches and
//! counters. They differ from run to run, while the code stays the same.
//!
//! Only x86 has room for an address in one instruction. The others build it in several.

use std::ops::Range;

use super::kind::Kind;
use super::operand::Operand;
use super::operation::Operation;
use super::patches::is_large;
use super::register::Register;
use super::set::Isa;

/// RISC-V takes this many instructions for the longest constant.
const LONGEST_RUN: usize = 8;
/// How soon after an address is built its last use comes.
const REACH: usize = 8;

/// Whether all large constants in the code of an IR instruction are the JIT's addresses, and none
/// is the program's. The frame entry and the slow paths have no `id`.
pub(crate) fn embeds_addresses(has_id: bool, kind: &str) -> bool {
    !has_id || ["Invoke", "Load", "Goto"].iter().any(|start| kind.starts_with(start))
}

/// The part that an instruction has in an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    First,
    Further,
    /// It accesses memory, and its displacement holds the address or its lowest bits.
    Displacement,
}

/// The part of the instruction at `index`. `at` gives each instruction, and whether it
/// [embeds addresses](embeds_addresses). Elsewhere a constant is an address if it is used as one.
pub(crate) fn part(index: usize, at: impl Fn(usize) -> Option<(Operation, bool)>) -> Option<Part> {
    let (operation, _) = at(index)?;
    if let Some(memory) = operation.memory() {
        let is_low_bits = || {
            let mut earlier = (index.saturating_sub(REACH)..index).rev();
            let writer =
                earlier.find(|&other| at(other).is_some_and(|it| it.0.register(0) == memory.base));
            writer.is_some_and(|writer| address_run(writer, &at).is_some())
        };
        let holds_address = match operation.isa {
            Isa::X86 => is_large(memory.displacement.into()) && operation.kind != Kind::Address,
            Isa::Riscv64 => is_low_bits(),
            _ => false,
        };
        return holds_address.then_some(Part::Displacement);
    }
    let run = address_run(index, &at)?;
    Some(if run.start == index { Part::First } else { Part::Further })
}

/// Whether the instruction at `index` puts all or part of a pointer in a register. This is for the
/// code of any JIT, where only a constant's size tells. A tagged integer has no low bits.
pub(crate) fn holds_pointer(index: usize, at: impl Fn(usize) -> Option<(Operation, bool)>) -> bool {
    let is_32_bit = at(index).is_some_and(|(it, _)| matches!(it.isa, Isa::X86 | Isa::Arm));
    constant_run(index, &at).is_some_and(|(_, value)| {
        if is_32_bit {
            is_large(value)
        } else {
            (1 << 32..1 << 48).contains(&value) && value as u32 != 0
        }
    })
}

/// The instructions around `index` that build one address.
fn address_run(
    index: usize,
    at: &impl Fn(usize) -> Option<(Operation, bool)>,
) -> Option<Range<usize>> {
    let (run, value) = constant_run(index, at)?;
    let register = at(index)?.0.register(0)?;
    let is_dereferenced = || {
        let mut next = (run.end..run.end + REACH).map_while(at).map(|(operation, _)| operation);
        let user = next.find(|operation| operation.mentions(register));
        user.is_some_and(|user| {
            user.kind != Kind::Address && user.memory().is_some_and(|it| it.base == Some(register))
        })
    };
    (is_large(value) && (at(run.start)?.1 || is_dereferenced())).then_some(run)
}

/// The instructions around `index` that build one constant, and its value.
fn constant_run(
    index: usize,
    at: &impl Fn(usize) -> Option<(Operation, bool)>,
) -> Option<(Range<usize>, i64)> {
    let register = at(index)?.0.register(0)?;
    let step = |index: usize| {
        let (operation, _) = at(index).filter(|it| it.0.register(0) == Some(register))?;
        let Operand::Immediate(value) = operation.last()? else { return None };
        let is_in_place = operation.count() == 2 || operation.register(1) == Some(register);
        let shift = operation.shift.map_or(0, |shift| shift.amount);
        let is_from_zero = operation.register(1) == Some(Register::ZERO);
        Some(match (operation.isa, operation.kind) {
            (_, Kind::Move) => Step::Set(value.wrapping_shl(shift.into())),
            (Isa::Arm, Kind::MovePart) => Step::Add(value << 16),
            (_, Kind::MovePart) => Step::Add(value.wrapping_shl(shift.into())),
            (Isa::Riscv64, Kind::Add) if is_from_zero => Step::Set(value),
            (Isa::Riscv64, Kind::Add) if is_in_place => Step::Add(value),
            (Isa::Riscv64, Kind::ShiftLeft) if is_in_place => Step::Shift(value as u32),
            _ => return None,
        })
    };
    let earlier = (0..=index).rev().take(LONGEST_RUN);
    let (start, mut value) =
        earlier.map_while(|index| Some((index, step(index)?))).find_map(|(index, step)| {
            if let Step::Set(value) = step { Some((index, value)) } else { None }
        })?;
    let mut end = start + 1;
    while end < start + LONGEST_RUN {
        value = match step(end) {
            Some(Step::Add(bits)) => value.wrapping_add(bits),
            Some(Step::Shift(amount)) => value.wrapping_shl(amount),
            Some(Step::Set(_)) | None => break,
        };
        end += 1;
    }
    Some((start..end, value))
}

/// What one instruction does to the constant in a register.
enum Step {
    Set(i64),
    Add(i64),
    Shift(u32),
}
