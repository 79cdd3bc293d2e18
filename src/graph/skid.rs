//! Which instruction ran just before another. A sample that is not precise lands behind the
//! instruction that the processor was waiting for.

use super::{Flow, Graph, Target};

#[derive(Clone, Copy, PartialEq, Eq)]
enum WaysIn {
    None,
    From(usize),
    Several,
}

pub(crate) struct Predecessors<'g> {
    graph: &'g Graph,
    /// For each instruction, the jumps, exceptions and calls that lead to it.
    transfers: Vec<WaysIn>,
}

impl Graph {
    pub(crate) fn predecessors(&self) -> Predecessors<'_> {
        let mut transfers = vec![WaysIn::None; self.instructions.len()];
        for (from, instruction) in self.instructions.iter().enumerate() {
            if let Some(to) = instruction.flow.local_target().and_then(|it| self.instruction_at(it))
            {
                let is_first = transfers[to] == WaysIn::None;
                transfers[to] = if is_first { WaysIn::From(from) } else { WaysIn::Several };
            }
        }
        for (number, block) in self.blocks.iter().enumerate() {
            let last = block.instructions.last().map(|&at| self.instructions[at].flow);
            let is_table = last == Some(Flow::Jump(Target::Indirect)) || self.is_dispatcher(number);
            let cases = if is_table { &block.successors[..] } else { &[] };
            for &to in cases.iter().chain(&block.handlers) {
                if let Some(first) = self.entry_offset(to).and_then(|it| self.instruction_at(it)) {
                    transfers[first] = WaysIn::Several;
                }
            }
        }
        if let Some(entry) = transfers.first_mut() {
            *entry = WaysIn::Several;
        }
        Predecessors { graph: self, transfers }
    }
}

impl Predecessors<'_> {
    /// The instruction before `at` in memory, if control runs on from it. A call counts, since it
    /// stands for the return from its callee.
    pub(crate) fn above(&self, at: usize) -> Option<usize> {
        let above = at.checked_sub(1)?;
        let instruction = &self.graph.instructions[above];
        let block = &self.graph.blocks[instruction.block];
        let returns = instruction.flow.is_call()
            && (block.instructions.last() != Some(&above) || !block.successors.is_empty());
        let runs_on = instruction.flow.runs_on() || returns;
        (runs_on && self.graph.instruction_after(above) == Some(at)).then_some(above)
    }

    /// The only instruction that can have run just before the one at `at`.
    pub(crate) fn certain(&self, at: usize) -> Option<usize> {
        match (self.above(at), self.transfers[at]) {
            (Some(only), WaysIn::None) | (None, WaysIn::From(only)) => Some(only),
            _ => None,
        }
    }
}
