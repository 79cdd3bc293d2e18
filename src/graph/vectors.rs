//! Whether a loop works on several elements at once.

use super::assembly::Assembly;
use super::{Graph, Instruction, Isa};

/// What an instruction does with a whole vector register.
#[derive(Clone, Copy)]
enum Use {
    Compute,
    Load,
    Store,
}

impl Graph {
    /// For each loop, whether its own blocks, not those of its inner loops, hold vector code.
    pub(crate) fn vectorised_loops(&self) -> Vec<bool> {
        // Per loop: its instructions, and how many there are of each use.
        let mut counts = vec![(0, [0; 3]); self.loops.len()];
        for instruction in &self.instructions {
            if let Some(index) = self.blocks[instruction.block].innermost_loop {
                counts[index].0 += 1;
                self.vector_use(instruction).inspect(|&found| counts[index].1[found as usize] += 1);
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

    fn vector_use(&self, instruction: &Instruction) -> Option<Use> {
        if let Some(ir) = self.ir_of(instruction) {
            // Other vector IR also prepares or sums up an inner loop.
            return matches!(ir.kind(), "VecLoad" | "VecStore").then_some(Use::Store);
        }
        let assembly = Assembly::new(&instruction.text);
        let Assembly { mnemonic, operands, .. } = assembly;
        // Scalar code also clears, copies, masks and saves whole registers, so those prove nothing.
        let (computes, moves, stores) = match self.isa {
            Isa::X86 | Isa::X86_64 => {
                let stem = mnemonic.trim_start_matches('v');
                let packed = stem.starts_with('p') || stem.ends_with("ps") || stem.ends_with("pd");
                let housekeeping =
                    ["mov", "xor", "and", "or", "unpck", "shuf", "blend", "insr", "extr"];
                let computes = operands.contains("mm")
                    && packed
                    && !housekeeping.iter().any(|part| stem.contains(part));
                (
                    computes,
                    stem.starts_with("mov") && operands.contains("mmword"),
                    assembly.operand(0).contains('['),
                )
            }
            Isa::Arm64 => {
                let lanes = [".16b", ".8h", ".4s", ".2s", ".2d"]
                    .iter()
                    .any(|lanes| operands.contains(lanes));
                let scalable = operands.trim_start_matches(['{', ' ']).starts_with('z');
                (
                    (lanes || scalable) && !mnemonic.starts_with("mov"),
                    operands.starts_with('q'),
                    mnemonic.starts_with("st"),
                )
            }
            Isa::Arm => {
                // ART's vectors fill a double register, so only the type tells them from doubles.
                let is_typed = operands.starts_with('d')
                    && [".i", ".s", ".u"].iter().any(|lanes| mnemonic.contains(lanes));
                let is_scalar = ["vcvt", "vmov", "vorr", "vdup", "vpadd"]
                    .iter()
                    .any(|stem| mnemonic.starts_with(stem));
                let moves = mnemonic.starts_with("vld1") || mnemonic.starts_with("vst1");
                (
                    (is_typed || operands.starts_with('q')) && !is_scalar,
                    moves,
                    mnemonic.starts_with("vst"),
                )
            }
            // Capstone does not decode the V extension, but its major opcode is plain to see.
            Isa::Riscv64 => {
                (instruction.bytes.first().is_some_and(|byte| byte & 0x7f == 0x57), false, false)
            }
        };
        let is_array = !["sp", "rsp", "esp", "rip"].iter().any(|base| assembly.mentions(base));
        match (computes, moves && is_array) {
            (true, _) => Some(Use::Compute),
            (false, true) => Some(if stores { Use::Store } else { Use::Load }),
            (false, false) => None,
        }
    }
}
