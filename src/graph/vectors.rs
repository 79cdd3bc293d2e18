//! Whether a loop works on several elements at once.

use super::{Graph, Instruction, Isa};
use crate::isa::vectors::{VectorUse, vector_use};

impl Graph {
    /// For each loop, whether its own blocks, not those of its inner loops, hold vector code.
    pub(crate) fn vectorised_loops(&self) -> Vec<bool> {
        // Per loop: its instructions, and how many there are of each use.
        let mut counts = vec![(0, [0; 3]); self.loops.len()];
        for instruction in &self.instructions {
            if let Some(index) = self.blocks[instruction.block].innermost_loop {
                counts[index].0 += 1;
                if let Some(found) = self.vector_use(instruction) {
                    counts[index].1[found as usize] += 1;
                }
            }
        }
        let judge = |(all, [computes, loads, stores]): (usize, [usize; 3])| {
            // Other compilers than ART also copy structures through vector registers.
            let is_work = computes > 0 || loads == 0;
            let vectors = computes + loads + stores;
            if self.managed {
                loads + stores > 0 || self.isa == Isa::Arm && computes > 0
            } else {
                is_work && vectors > 0 && vectors * 8 >= all
            }
        };
        counts.into_iter().map(judge).collect()
    }

    fn vector_use(&self, instruction: &Instruction) -> Option<VectorUse> {
        match self.ir_of(instruction) {
            // Other vector IR also prepares or sums up an inner loop.
            Some(ir) => matches!(ir.kind(), "VecLoad" | "VecStore").then_some(VectorUse::Store),
            None => vector_use(instruction, self.managed),
        }
    }
}
