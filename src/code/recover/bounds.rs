//! The number of entries in a jump table, from the comparison or the mask that guards its index.

use super::history::{History, Order, Variable};
use super::tables::Bound;
use crate::graph::{Flow, Isa};
use crate::isa::{Condition, Kind, Operand, Register};

/// How far before the jump its guard may be, and how far before a branch its comparison.
const NEAR: usize = 12;
const NEAR_BRANCH: usize = 4;

/// `width` is that of the table's entries.
pub(super) fn find(history: &mut History, index: Variable, width: usize) -> Bound {
    // Any small entry leads to some instruction, so for these a doubtful bound is better than none.
    let is_checked = history.order == Order::Path && width >= 4;
    let copies = is_checked.then(|| Copies::of(history, index));
    guard(history, copies.as_ref()).unwrap_or(Bound::None)
}

/// Where the index was held since it was computed.
struct Copies {
    places: Vec<Operand>,
    /// The position of the instruction that computed it.
    origin: usize,
}

impl Copies {
    fn of(history: &mut History, (mut register, mut at): Variable) -> Self {
        let mut places = Vec::new();
        loop {
            places.push(Operand::Register(register));
            let writer = history.writer(register, at).filter(|&it| it <= NEAR + NEAR_BRANCH);
            let Some((origin, instruction)) = writer.and_then(|it| Some((it, history.get(it)?)))
            else {
                return Self { places, origin: usize::MAX };
            };
            let operation = &instruction.operation;
            let source = match (operation.kind, operation.memory()) {
                (Kind::Move | Kind::Extend, _) => operation.register(1),
                // RISC-V clears the upper half of a register with a pair of shifts.
                (Kind::ShiftRight, _) if operation.isa == Isa::Riscv64 => {
                    operation.register(operation.count().saturating_sub(2))
                }
                (Kind::ShiftLeft, _) => operation.register(operation.count().saturating_sub(2)),
                (Kind::Address, Some(memory)) if memory.base.is_none() => memory.index,
                // x86 can compare the index in memory, before it loads it.
                (Kind::Load, Some(memory)) => {
                    places.push(Operand::Memory(memory));
                    return Self { places, origin };
                }
                _ => None,
            };
            let Some(source) = source else { return Self { places, origin } };
            (register, at) = (source, origin);
        }
    }

    /// Whether `operand` of the instruction at `at` is the index.
    fn include(&self, operand: Operand, at: usize) -> bool {
        self.places.contains(&operand)
            && (at < self.origin || matches!(operand, Operand::Memory(_)))
    }
}

/// With `copies`, only a guard on one of them counts.
fn guard(history: &mut History, copies: Option<&Copies>) -> Option<Bound> {
    let (at, guard) =
        (0..NEAR).map_while(|at| Some((at, history.get(at)?))).find(|&(at, it)| {
            let masks = it.kind() == Kind::And && copies.is_none_or(|copies| copies.origin == at);
            masks || matches!(it.flow, Flow::Branch(_))
        })?;
    let operation = &guard.operation;
    let number = |operand: Option<Operand>| match operand {
        Some(Operand::Immediate(number)) => u32::try_from(number).ok(),
        _ => None,
    };
    if operation.kind == Kind::And {
        let count = number(operation.last())?.checked_add(1)?;
        return count.is_power_of_two().then_some(Bound::Masked(count));
    }
    let includes_limit = match operation.condition? {
        Condition::Above | Condition::BelowOrEqual => true,
        Condition::AboveOrEqual | Condition::Below => false,
        _ => return None,
    };
    let (index, limit, includes_limit, at) = if operation.isa == Isa::Riscv64 {
        // The branch compares two registers, in either order.
        let (side, limit) = (0..2).find_map(|side| {
            let writer = history.writer(operation.register(side)?, at)?;
            let set = &history.get(writer)?.operation;
            let is_constant = set.kind == Kind::Move || set.register(1) == Some(Register::ZERO);
            Some((side, number(set.last()).filter(|_| is_constant)?))
        })?;
        (operation.operand(1 - side)?, limit, includes_limit != (side == 0), at)
    } else {
        let (at, comparison) = (at + 1..=at + NEAR_BRANCH)
            .map_while(|at| Some((at, &history.get(at)?.operation)))
            .find(|(_, it)| it.kind == Kind::Compare)?;
        (comparison.operand(0)?, number(comparison.last())?, includes_limit, at)
    };
    let count = limit.checked_add(includes_limit.into())?;
    copies.is_none_or(|copies| copies.include(index, at)).then_some(Bound::Compared(count))
}
