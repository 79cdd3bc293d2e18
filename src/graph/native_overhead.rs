//! The overheads that code without IR gives away: spills in loops, and checks that lead to a panic.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::{Flow, Graph, Instruction};
use crate::isa::{Kind, Memory, Register, Registers};

/// What lies this close above an address that the code takes is held to be part of that object.
const OBJECT_SIZE: i64 = 32;
/// A block that reports a failed check is no longer than this.
const LONGEST_PANIC: usize = 16;

#[derive(Clone, Copy)]
pub(super) enum Check {
    Bounds,
    Overflow,
    ZeroDivisor,
}

impl Graph {
    /// The loads and stores in loops that only move a value between a register and the stack.
    pub(super) fn stack_traffic(&self) -> Vec<usize> {
        if self.loops.is_empty() {
            return Vec::new();
        }
        let code = || self.instructions.iter().map(|instruction| &instruction.operation);
        let frame_pointer = code().take(8).find_map(|it| it.new_frame_pointer());
        let is_stack = |base: Register| base == Register::SP || Some(base) == frame_pointer;
        let slot_of = |instruction: &Instruction| match instruction.operation.memory()? {
            Memory { base: Some(base), index: None, writeback: None, displacement, .. } => {
                is_stack(base).then_some((base, i64::from(displacement)))
            }
            _ => None,
        };
        let in_loops = self.blocks.iter().filter(|block| block.innermost_loop.is_some());
        let mut moves: Vec<_> = (in_loops.flat_map(|block| &block.instructions))
            .filter(|&&at| matches!(self.instructions[at].kind(), Kind::Load | Kind::Store))
            .filter_map(|&at| Some((at, slot_of(&self.instructions[at])?)))
            .collect();
        if moves.is_empty() {
            return Vec::new();
        }
        // ART keeps no variables on the stack. Other compilers do, if they do not optimise or if the
        // variable's address is taken.
        let named: Registers =
            code().flat_map(|it| [it.register(0), it.register(1)]).flatten().collect();
        if !self.managed && named.iter().count() < self.isa.registers_under_pressure() {
            return Vec::new();
        }
        let objects: BTreeSet<(Register, i64)> = code()
            .filter(|it| !it.register(0).is_some_and(is_stack))
            .filter_map(|it| it.address_taken().filter(|&(base, _)| is_stack(base)))
            .collect();
        // A slot that is never read is an argument of a call.
        let readers = self.instructions.iter().filter(|it| it.kind() != Kind::Store);
        let read: FxHashSet<_> = readers.filter_map(slot_of).collect();
        moves.retain(|&(_, slot @ (base, offset))| {
            read.contains(&slot)
                && objects.range((base, offset - OBJECT_SIZE + 1)..=slot).next().is_none()
        });
        moves.into_iter().map(|(at, _)| at).collect()
    }

    /// The branches that lead to a panic, and the comparisons that only they need.
    pub(super) fn panic_checks(&self) -> Vec<(usize, Check)> {
        let mut found = Vec::new();
        for block in self.blocks.iter().filter(|block| block.successors.len() == 2) {
            let Some((&branch, before)) = block.instructions.split_last() else { continue };
            let check = block.successors.iter().find_map(|&next| self.failed_check(next));
            let (Some(check), Flow::Branch(_)) = (check, self.instructions[branch].flow) else {
                continue;
            };
            found.push((branch, check));
            let compares =
                |&&at: &&usize| matches!(self.instructions[at].kind(), Kind::Compare | Kind::Test);
            found.extend(before.last().filter(compares).map(|&compare| (compare, check)));
        }
        found
    }

    /// The check whose failure `block` reports. Checks may share the block that makes the call.
    fn failed_check(&self, block: usize) -> Option<Check> {
        let mut block = &self.blocks[block];
        if let [next] = block.successors[..]
            && block.innermost_loop.is_none()
            && block
                .instructions
                .iter()
                .take(LONGEST_PANIC)
                .all(|&at| !self.instructions[at].flow.is_call())
        {
            block = &self.blocks[next];
        }
        let mut code =
            block.instructions.iter().take(LONGEST_PANIC).map(|&at| &self.instructions[at]);
        let callee = code.find(|it| it.flow.is_call())?.callee()?;
        let has = |words: &[&str]| words.iter().any(|word| callee.contains(word));
        if has(&["panic_bounds_check", "slice::index::slice_", "__throw_out_of_range"]) {
            Some(Check::Bounds)
        } else if has(&["panic_const_div_by_zero", "panic_const_rem_by_zero"]) {
            Some(Check::ZeroDivisor)
        } else {
            (has(&["panic_const_"]) && has(&["_overflow"])).then_some(Check::Overflow)
        }
    }
}
