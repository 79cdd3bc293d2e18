//! Which instructions do the runtime's or the register allocator's work, not the program's.

use std::ops::Range;

use super::native_overhead::Check;
use super::{FRAME_ENTRY, Flow, Graph, Instruction, Ir};
use crate::isa::{Kind, Memory, Register, Trait, idioms};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Overhead {
    BoundsCheck,
    NullCheck,
    TypeCheck,
    ClassInitCheck,
    DivZeroCheck,
    OverflowCheck,
    SuspendCheck,
    Spill,
    Reload,
    RegisterMove,
    Frame,
    ReadBarrier,
    WriteBarrier,
    SlowPath,
    Call,
}

impl Overhead {
    /// Its key in JSON, and its name in a sentence.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::BoundsCheck => ("bounds-check", "bounds checks"),
            Self::NullCheck => ("null-check", "null checks"),
            Self::TypeCheck => ("type-check", "type checks"),
            Self::ClassInitCheck => ("class-init-check", "class-init checks"),
            Self::DivZeroCheck => ("div-zero-check", "zero-divisor checks"),
            Self::OverflowCheck => ("overflow-check", "overflow checks"),
            Self::SuspendCheck => ("suspend-check", "suspend checks"),
            Self::Spill => ("spill", "spills"),
            Self::Reload => ("reload", "reloads"),
            Self::RegisterMove => ("register-move", "register moves"),
            Self::Frame => ("frame", "frame set-up"),
            Self::ReadBarrier => ("read-barrier", "read barriers"),
            Self::WriteBarrier => ("write-barrier", "write barriers"),
            Self::SlowPath => ("slow-path", "slow paths"),
            Self::Call => ("call", "calls"),
        }
    }

    pub(crate) fn key(self) -> &'static str {
        self.names().0
    }

    /// Whether it is known by its instructions alone, having no IR of its own.
    pub(crate) fn is_idiom(self) -> bool {
        matches!(self, Self::SuspendCheck | Self::ReadBarrier | Self::WriteBarrier)
    }

    pub(crate) fn plural(self) -> &'static str {
        self.names().1
    }
}

impl Graph {
    /// The kind of each instruction that has one.
    pub(crate) fn overheads(&self) -> Vec<Option<Overhead>> {
        let mut has_call = vec![false; self.ir.len()];
        for call in self.instructions.iter().filter(|instruction| instruction.flow.is_call()) {
            if let Some(ir) = call.ir {
                has_call[ir] = true;
            }
        }
        let mut kinds: Vec<_> = (self.instructions.iter())
            .map(|instruction| match instruction.ir {
                Some(ir) => self.by_ir(&self.ir[ir], has_call[ir], instruction),
                None => self.by_operation(instruction),
            })
            .collect();
        // A return counts with the frame that was taken down before it. Without one it is no
        // overhead of the function's making.
        for block in &self.blocks {
            let mut has_frame = false;
            for &index in &block.instructions {
                if idioms::only_returns(&self.instructions[index]) && !has_frame {
                    kinds[index].take_if(|kind| *kind == Overhead::Frame);
                }
                has_frame |= kinds[index] == Some(Overhead::Frame);
            }
        }
        if self.ir.is_empty() {
            for index in self.stack_traffic() {
                let stores = self.instructions[index].kind() == Kind::Store;
                kinds[index] = Some(if stores { Overhead::Spill } else { Overhead::Reload });
            }
            for (index, check) in self.panic_checks() {
                kinds[index] = Some(match check {
                    Check::Bounds => Overhead::BoundsCheck,
                    Check::Overflow => Overhead::OverflowCheck,
                    Check::ZeroDivisor => Overhead::DivZeroCheck,
                });
            }
        }
        for &(index, kind) in &self.recorded_overheads {
            kinds[index] = Some(kind);
        }
        if self.managed {
            // These have no IR of their own: a loop's suspend check sits under its back edge.
            for (kind, span) in (0..kinds.len()).filter_map(|index| self.idiom_at(index)) {
                for slot in &mut kinds[span] {
                    if !matches!(slot, Some(Overhead::SlowPath | Overhead::BoundsCheck)) {
                        *slot = Some(kind);
                    }
                }
            }
        }
        kinds
    }

    /// Whether the instruction at `index` is the branch back to a loop's header. The loop needs that
    /// even without the check that it may be a part of.
    pub(crate) fn closes_loop(&self, index: usize) -> bool {
        let branch = &self.instructions[index];
        let Some(target) = branch.flow.local_target() else { return false };
        let mut headers = self.loops_around(branch.block).map(|around| self.loops[around].header);
        headers.any(|header| self.entry_offset(header) == Some(target))
    }

    /// `has_call` says whether any instruction of `ir` is a call.
    fn by_ir(&self, ir: &Ir, has_call: bool, instruction: &Instruction) -> Option<Overhead> {
        Some(match ir.kind() {
            _ if self.is_slow_path(ir.block) => Overhead::SlowPath,
            FRAME_ENTRY | "Return" | "ReturnVoid" => Overhead::Frame,
            "BoundsCheck" => Overhead::BoundsCheck,
            "NullCheck" => Overhead::NullCheck,
            "CheckCast" | "InstanceOf" => Overhead::TypeCheck,
            "ClinitCheck" => Overhead::ClassInitCheck,
            "LoadClass" if ir.attribute(" gen_clinit_check:") == Some("true") => {
                Overhead::ClassInitCheck
            }
            "DivZeroCheck" => Overhead::DivZeroCheck,
            "SuspendCheck" => Overhead::SuspendCheck,
            "ParallelMove" => moved(instruction),
            // An intrinsic is the callee's own work, compiled in place. The dump does not name
            // those of `VarHandle` as intrinsics, but their code makes no call.
            kind if kind.starts_with("Invoke") => {
                let is_intrinsic = ir.attribute(" intrinsic:").is_some_and(|name| name != "None");
                if !(instruction.flow.is_call() || has_call && !is_intrinsic) {
                    return None;
                }
                Overhead::Call
            }
            _ => return None,
        })
    }

    fn by_operation(&self, instruction: &Instruction) -> Option<Overhead> {
        // What a loop pushes and pops are arguments and temporaries.
        let is_in_loop = self.blocks[instruction.block].innermost_loop.is_some();
        match instruction.flow {
            Flow::Call(_) => Some(Overhead::Call),
            Flow::Return => Some(Overhead::Frame),
            _ if is_in_loop => None,
            _ => idioms::changes_frame(&instruction.operation).then_some(Overhead::Frame),
        }
    }

    /// The idiom that the instruction at `index` gives away, and the instructions it spans.
    fn idiom_at(&self, index: usize) -> Option<(Overhead, Range<usize>)> {
        let operation = &self.instructions[index].operation;
        let through = |is_last: fn(&Instruction) -> bool| {
            let length = self.instructions[index..].iter().take(4).position(is_last)?;
            Some(index..index + length + 1)
        };
        let is_branch = |next: &Instruction| matches!(next.flow, Flow::Branch(_));
        if idioms::reads_thread_flags(operation) {
            return Some((Overhead::SuspendCheck, through(is_branch)?));
        }
        if idioms::is_implicit_suspend_check(operation) {
            return Some((Overhead::SuspendCheck, index..index + 1));
        }
        if operation.is(Trait::LoadsCardTable) {
            let span = through(|next| idioms::stores_byte(&next.operation))?;
            return Some((Overhead::WriteBarrier, span));
        }
        if idioms::sets_return_address(operation) {
            return Some((Overhead::ReadBarrier, through(is_branch)?));
        }
        let slow_path = self.ir_of(&self.instructions[self.slow_path_entered_by(index)?])?;
        // A test just before the branch belongs to it. x86 can load the reference in between.
        let follows_test = self.instructions[..index]
            .last()
            .is_some_and(|previous| matches!(previous.kind(), Kind::Test | Kind::Compare));
        let span = index - usize::from(follows_test)..index + 1;
        slow_path.kind().starts_with("ReadBarrier").then_some((Overhead::ReadBarrier, span))
    }
}

/// A parallel move can hold spills, reloads and copies at once, so each instruction is judged.
fn moved(instruction: &Instruction) -> Overhead {
    let effects = instruction.effects().unwrap_or_default();
    let is_on_stack = |memory: Memory| memory.base == Some(Register::SP);
    if effects.store.is_some_and(is_on_stack) {
        Overhead::Spill
    } else if effects.load.is_some_and(is_on_stack) {
        Overhead::Reload
    } else {
        Overhead::RegisterMove
    }
}
