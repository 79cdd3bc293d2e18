//! Whether a loop works on several elements at once.

use super::assembly::Assembly;
use super::{Graph, Instruction, Isa};

impl Graph {
    /// For each loop, whether its own blocks, not those of its inner loops, hold vector code.
    pub(crate) fn vectorised_loops(&self) -> Vec<bool> {
        // Without IR, a few vector instructions may only copy a structure.
        let at_least_one_in = if self.ir.is_empty() { 8 } else { usize::MAX };
        let mut counts = vec![(0_usize, 0); self.loops.len()];
        for instruction in &self.instructions {
            if let Some((vectors, all)) =
                self.blocks[instruction.block].innermost_loop.map(|index| &mut counts[index])
            {
                *vectors += usize::from(self.is_vector(instruction));
                *all += 1;
            }
        }
        counts
            .into_iter()
            .map(|(vectors, all)| vectors.saturating_mul(at_least_one_in) >= all.max(1))
            .collect()
    }

    fn is_vector(&self, instruction: &Instruction) -> bool {
        if let Some(ir) = self.ir_of(instruction) {
            return ir.kind().starts_with("Vec");
        }
        let assembly = Assembly::new(&instruction.text);
        let mnemonic = assembly.mnemonic;
        // Scalar code also clears, copies and masks whole registers, so those prove nothing.
        match self.isa {
            Isa::X86 | Isa::X86_64 => {
                let stem = mnemonic.trim_start_matches('v');
                let packed = stem.starts_with('p') || stem.ends_with("ps") || stem.ends_with("pd");
                let housekeeping =
                    ["mov", "xor", "and", "or", "unpck", "shuf", "blend", "insr", "extr"];
                let streams = stem.starts_with("mov")
                    && instruction.text.contains("mmword")
                    && assembly.memory().is_some_and(|m| m.contains(" + r") || m.contains(" + e"));
                streams
                    || assembly.operands.contains("mm")
                        && packed
                        && !housekeeping.iter().any(|h| stem.contains(h))
            }
            Isa::Arm64 => {
                let lanes = [".16b", ".8h", ".4s", ".2s", ".2d"]
                    .iter()
                    .any(|l| assembly.operands.contains(l));
                let scalable = assembly.operands.trim_start_matches(['{', ' ']).starts_with('z');
                let streams = mnemonic == "str"
                    && assembly.operands.starts_with('q')
                    && !assembly.mentions("sp");
                streams || (lanes || scalable) && !mnemonic.starts_with("mov")
            }
            Isa::Arm => {
                let quad =
                    assembly.operands.starts_with('q') && !matches!(mnemonic, "vorr" | "vmov");
                quad || mnemonic.starts_with("vld1") || mnemonic.starts_with("vst1")
            }
            // Capstone does not decode the V extension, but its major opcode is plain to see.
            Isa::Riscv64 => instruction.bytes.first().is_some_and(|byte| byte & 0x7f == 0x57),
        }
    }
}
