//! The instructions before an indirect jump, from the jump backwards.

use crate::graph::{Flow, Instruction};
use crate::isa::{Kind, Memory, Operation, Register, jumps};

/// A register as it was before the instruction at some position of a [`History`].
pub(super) type Variable = (Register, usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    /// As they lie in memory, which is all that is known while a function is still being decoded.
    Addresses,
    /// As they run, on one path to the jump.
    Path,
}

/// Position 0 is the jump. Instructions are fetched only as far back as they are asked for.
pub(super) struct History<'a> {
    pub(super) order: Order,
    fetched: Vec<&'a Instruction>,
    rest: Box<dyn Iterator<Item = &'a Instruction> + 'a>,
}

impl<'a> History<'a> {
    pub(super) fn new(order: Order, all: impl Iterator<Item = &'a Instruction> + 'a) -> Self {
        Self { order, fetched: Vec::new(), rest: Box::new(all.fuse()) }
    }

    pub(super) fn get(&mut self, at: usize) -> Option<&'a Instruction> {
        while self.fetched.len() <= at {
            self.fetched.push(self.rest.next()?);
        }
        Some(self.fetched[at])
    }

    /// The last instruction before the one at `at` that passes `test`.
    fn last_before(&mut self, at: usize, test: impl Fn(&Instruction) -> bool) -> Option<usize> {
        (at + 1..).map_while(|at| Some((at, self.get(at)?))).find(|(_, it)| test(it)).map(|it| it.0)
    }

    /// The last instruction before the one at `at` that sets `register`.
    pub(super) fn writer(&mut self, register: Register, at: usize) -> Option<usize> {
        let order = self.order;
        self.last_before(at, |Instruction { operation, flow, .. }| match operation.kind {
            // Code that relies on any other register after a call knows that the callee keeps it.
            _ if flow.is_call() => {
                order == Order::Path && register == jumps::result_register(operation.isa)
            }
            Kind::Compare | Kind::Test | Kind::Store | Kind::Push | Kind::Nop => false,
            // These belong to an exit that lies between the jump and its set-up.
            Kind::Pop if order == Order::Addresses => false,
            Kind::Load if is_pair(operation) => {
                order == Order::Path && (0..2).any(|it| operation.register(it) == Some(register))
            }
            _ => *flow == Flow::Next && operation.register(0) == Some(register),
        })
    }

    /// The register that was last stored in `slot` before the instruction at `at`, if that is a
    /// slot of the stack.
    pub(super) fn spilled(&mut self, slot: &Memory, at: usize) -> Option<Variable> {
        if self.order != Order::Path || !jumps::is_stack_slot(self.get(at)?.operation.isa, slot) {
            return None;
        }
        let stored = |Instruction { operation, .. }: &Instruction| {
            let memory = operation.memory().filter(|_| operation.kind == Kind::Store)?;
            (0..2).filter_map(|index| operation.register(index)).find(|&register| {
                Memory { size: slot.size, ..Self::part_for(operation, register, memory) } == *slot
            })
        };
        let store = self.last_before(at, |instruction| stored(instruction).is_some())?;
        Some((stored(self.get(store)?)?, store))
    }

    /// The part of `memory` that `operation` loads into `register` or stores from it.
    pub(super) fn part_for(operation: &Operation, register: Register, memory: Memory) -> Memory {
        if !is_pair(operation) {
            return memory;
        }
        let size = memory.size / 2;
        let skipped = if operation.register(0) == Some(register) { 0 } else { size };
        Memory { size, displacement: memory.displacement.wrapping_add(skipped.into()), ..memory }
    }
}

fn is_pair(operation: &Operation) -> bool {
    operation.register(0).is_some() && operation.register(1).is_some()
}
