//! All that is shown of one block, and of one instruction.

use super::figures::Figures;
use super::method::MethodView;
use super::rows::{CallRow, Line};
use crate::graph::{Block, Flow, Frame, Instruction, Overhead, Target};
use crate::isa::Data;
use crate::names::Name;
use crate::profile::branches::EdgeCounts;
use crate::profile::{Costs, Event};
use crate::recording::Cycles;
use crate::text::grouped;

pub(crate) struct BlockRow<'p> {
    of: MethodView<'p>,
    pub(crate) index: usize,
    pub(crate) block: &'p Block,
    pub(crate) figures: Figures<'p>,
}

/// A handle that is cheap to copy.
#[derive(Clone, Copy)]
pub(crate) struct InstructionRow<'p> {
    of: MethodView<'p>,
    pub(crate) index: usize,
    pub(crate) instruction: &'p Instruction,
}

impl<'p> MethodView<'p> {
    pub(crate) fn block(self, index: usize) -> BlockRow<'p> {
        let figures = self.figures(&self.method.block_costs()[index]);
        BlockRow { of: self, index, block: &self.method.graph.blocks[index], figures }
    }

    pub(crate) fn blocks(self) -> impl Iterator<Item = BlockRow<'p>> {
        (0..self.method.graph.blocks.len()).map(move |index| self.block(index))
    }

    pub(crate) fn instruction(self, index: usize) -> InstructionRow<'p> {
        InstructionRow { of: self, index, instruction: &self.method.graph.instructions[index] }
    }
}

impl<'p> BlockRow<'p> {
    pub(crate) fn instructions(&self) -> impl Iterator<Item = InstructionRow<'p>> + use<'p> {
        let of = self.of;
        self.block.instructions.iter().map(move |&index| of.instruction(index))
    }

    /// The loop whose header it is.
    pub(crate) fn heads(&self) -> Option<usize> {
        let loops = &self.of.method.graph.loops;
        self.block.innermost_loop.filter(|&around| loops[around].header == self.index)
    }

    /// Its `most` costly instructions in `event`, in address order.
    pub(crate) fn hottest(&self, event: &Event, most: usize) -> Vec<usize> {
        let cost = |index: usize| event.of(&self.of.method.instruction_costs()[index]);
        let sampled = self.block.instructions.iter().filter(|&&index| cost(index).samples > 0);
        let mut hottest: Vec<usize> = sampled.copied().collect();
        hottest.sort_by_key(|&index| std::cmp::Reverse(cost(index).count));
        hottest.truncate(most);
        hottest.sort_unstable();
        hottest
    }
}

impl<'p> InstructionRow<'p> {
    pub(crate) fn costs(self) -> &'p Costs {
        &self.of.method.instruction_costs()[self.index]
    }

    pub(crate) fn figures(self) -> Figures<'p> {
        self.of.figures(self.costs())
    }

    /// Its disassembly, or what kind of data it is.
    pub(crate) fn text(self) -> &'p str {
        match self.instruction.operation.data {
            Some(Data::JumpTable) => "(jump table)",
            _ => &self.instruction.text,
        }
    }

    /// The same in three parts: its mnemonic, its operands and the comment on it.
    pub(crate) fn parts(self) -> [&'p str; 3] {
        match self.instruction.flow {
            Flow::Data => [self.text(), "", ""],
            _ => self.instruction.text_parts(),
        }
    }

    /// The IR instruction that it belongs to.
    pub(crate) fn ir(self) -> Option<&'p str> {
        Some(&self.of.method.ir()[self.instruction.ir?])
    }

    pub(crate) fn overhead(self) -> Option<Overhead> {
        self.of.method.overhead_kinds()[self.index]
    }

    /// Its innermost frame.
    pub(crate) fn frame(self) -> Option<&'p Frame> {
        self.of.method.frames().stack(self.index).next()
    }

    /// The line of that frame, which may be a library's.
    pub(crate) fn innermost_line(self) -> Option<Line<'p>> {
        Some(Line::new(self.of.method, &self.frame()?.source_line()?))
    }

    /// The innermost inlined function that it came from.
    pub(crate) fn inlined(self) -> Option<&'p str> {
        Some(&self.of.method.frames().inlined(self.index).next()?.function)
    }

    /// The function that the code itself says it calls.
    pub(crate) fn callee(self) -> Option<&'p str> {
        self.of.method.callee_name(self.index)
    }

    /// The short name of that function, if its operands do not spell it.
    pub(crate) fn unspelled_callee(self) -> Option<String> {
        let name = self.callee().filter(|name| !self.parts()[1].contains(name))?;
        Some(Name::new(name).short())
    }

    /// What call stacks say it called, most costly first.
    pub(crate) fn callees(self) -> Vec<CallRow<'p>> {
        if self.instruction.flow.is_call() {
            self.of.call_rows(self.of.method.callees(self.index))
        } else {
            Vec::new()
        }
    }

    /// Of the runs that end here.
    pub(crate) fn cycles(self) -> Option<&'p Cycles> {
        self.of.method.branches()?.cycles.get(&self.index)
    }

    pub(crate) fn ipc(self) -> Option<f64> {
        self.of.method.branches()?.ipc[self.index]
    }

    pub(crate) fn taken(self) -> Option<&'p EdgeCounts> {
        self.of.method.branches()?.taken.get(&self.index)
    }

    /// What stands beside it in a listing. Its IR is among that if it `starts_ir`, which means that
    /// the row above has another's.
    pub(crate) fn notes(self, starts_ir: bool) -> Vec<String> {
        let (graph, kinds) = (self.of.method.graph, self.of.method.overhead_kinds());
        let mut notes = Vec::new();
        if let Some(counts) = self.taken() {
            let missed = counts.mispredictions().map(|text| format!(", {text} mispredicted"));
            notes.push(format!("taken {}{}", grouped(counts.taken), missed.unwrap_or_default()));
        }
        // Slow paths and the frame entry have no id, and are named in a row of their own.
        if starts_ir && graph.ir_of(self.instruction).is_some_and(|ir| ir.id().is_some()) {
            notes.extend(self.ir().map(str::to_owned));
        }
        // An overhead that no IR names would pass for a part of the instruction above.
        let starts_kind = self.index == 0 || kinds[self.index - 1] != self.overhead();
        if let Some(kind) = self.overhead().filter(|kind| starts_kind && kind.is_idiom()) {
            notes.push(format!("({})", kind.key().replace('-', " ")));
        }
        let successors = &graph.blocks[self.instruction.block].successors;
        if self.instruction.flow == Flow::Jump(Target::Indirect) && successors.is_empty() {
            notes.push("(targets unknown)".to_owned());
        }
        notes
    }
}
