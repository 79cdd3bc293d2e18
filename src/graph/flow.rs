//! Where control goes after an instruction, read from its text.

use super::assembly::{Assembly, number};
use super::{Isa, Offset};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Next,
    Call(Target),
    Jump(Target),
    /// To the target or to the next instruction.
    Branch(Target),
    Return,
    Trap,
    /// No instruction: a table or a constant that a dump lists as if it were code.
    Data,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Local(Offset),
    /// A fixed address outside the method, or one that the linker has yet to fill in.
    Outside,
    Indirect,
}

impl Flow {
    /// `locate` is given the number that a direct transfer names.
    pub(crate) fn of(isa: Isa, assembly: &Assembly, locate: impl FnOnce(i64) -> Target) -> Self {
        let flow = match isa {
            Isa::X86 | Isa::X86_64 => x86(assembly),
            Isa::Arm => arm(assembly),
            Isa::Arm64 => arm64(assembly),
            Isa::Riscv64 => riscv(assembly),
        };
        let target = || {
            // ART's RISC-V disassembler gives the target in a comment.
            let named = number(assembly.comment).or_else(|| assembly.last_number());
            named.filter(|_| assembly.memory().is_none()).map_or(Target::Indirect, locate)
        };
        match flow {
            CALL => Self::Call(target()),
            JUMP => Self::Jump(target()),
            BRANCH => Self::Branch(target()),
            other => other,
        }
    }

    /// Where it jumps or branches to within the method.
    pub(crate) fn local_target(self) -> Option<Offset> {
        match self {
            Self::Jump(Target::Local(offset)) | Self::Branch(Target::Local(offset)) => Some(offset),
            _ => None,
        }
    }

    /// Whether the next instruction can run without a taken branch in between.
    pub(crate) fn runs_on(self) -> bool {
        matches!(self, Self::Next | Self::Branch(_))
    }

    pub(crate) fn is_call(self) -> bool {
        matches!(self, Self::Call(_))
    }

    pub(crate) fn is_transfer(self) -> bool {
        matches!(self, Self::Call(_) | Self::Jump(_) | Self::Branch(_) | Self::Return)
    }
}

// Transfers whose last operand is their target, if it is a number.
const CALL: Flow = Flow::Call(Target::Outside);
const JUMP: Flow = Flow::Jump(Target::Outside);
const BRANCH: Flow = Flow::Branch(Target::Outside);

fn x86(assembly: &Assembly) -> Flow {
    match assembly.mnemonic {
        "call" => CALL,
        "jmp" => JUMP,
        "ret" | "retf" => Flow::Return,
        "ud2" | "ud1" | "hlt" | "int3" => Flow::Trap,
        other if other.starts_with('j') || other.starts_with("loop") => BRANCH,
        _ => Flow::Next,
    }
}

fn arm64(assembly: &Assembly) -> Flow {
    match assembly.mnemonic {
        "b" | "br" | "braa" | "brab" | "braaz" | "brabz" => JUMP,
        "cbz" | "cbnz" | "tbz" | "tbnz" => BRANCH,
        "brk" | "udf" | "hlt" => Flow::Trap,
        other if other.starts_with("b.") || other.starts_with("bc.") => BRANCH,
        other if other == "bl" || other.starts_with("blr") => CALL,
        other if other.starts_with("ret") => Flow::Return,
        _ => Flow::Next,
    }
}

fn arm(assembly: &Assembly) -> Flow {
    const CONDITIONS: [&str; 16] = [
        "eq", "ne", "cs", "hs", "cc", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt",
        "le",
    ];
    let mnemonic = assembly.mnemonic.trim_end_matches(".w").trim_end_matches(".n");
    let is = |stem: &str| {
        mnemonic
            .strip_prefix(stem)
            .is_some_and(|rest| rest.is_empty() || CONDITIONS.contains(&rest))
    };
    let (stem, flow) = match mnemonic {
        "cbz" | "cbnz" => return BRANCH,
        "udf" | "bkpt" | "trap" => return Flow::Trap,
        "tbb" | "tbh" => return Flow::Jump(Target::Indirect),
        _ if is("b") => ("b", JUMP),
        _ if is("bl") || is("blx") => return CALL,
        _ if is("bx") && assembly.operands == "lr" => ("bx", Flow::Return),
        _ if is("bx") => ("bx", Flow::Jump(Target::Indirect)),
        _ if assembly.operands.ends_with("pc}") && (is("pop") || is("ldm")) => {
            (&mnemonic[..3], Flow::Return)
        }
        _ if assembly.operands.starts_with("pc,") && (is("ldr") || is("mov") || is("add")) => {
            let returns = assembly.mentions("sp") || assembly.operand(1) == "lr";
            (&mnemonic[..3], if returns { Flow::Return } else { Flow::Jump(Target::Indirect) })
        }
        _ => return Flow::Next,
    };
    match flow {
        _ if stem == mnemonic => flow,
        JUMP => BRANCH,
        _ => Flow::Branch(Target::Indirect),
    }
}

fn riscv(assembly: &Assembly) -> Flow {
    let links = assembly.operand(0) != "zero";
    match assembly.mnemonic.trim_start_matches("c.") {
        "j" => JUMP,
        "jal" if links => CALL,
        "jal" => JUMP,
        "jalr" if links => Flow::Call(Target::Indirect),
        "ret" => Flow::Return,
        "jr" | "jalr" if assembly.mentions("ra") => Flow::Return,
        "jr" | "jalr" => Flow::Jump(Target::Indirect),
        "ebreak" | "unimp" => Flow::Trap,
        other
            if ["beq", "bne", "blt", "bge", "bgt", "ble"].iter().any(|s| other.starts_with(s)) =>
        {
            BRANCH
        }
        _ => Flow::Next,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_syntaxes_of_every_isa() {
        let to = Target::Local(Offset(0x40));
        for (isa, text, flow) in [
            (Isa::X86_64, "jz/eq +12 (0x00000040)", Flow::Branch(to)),
            (Isa::X86_64, "notrack jmp rax", Flow::Jump(Target::Indirect)),
            (Isa::X86_64, "call gs:[1280] ; pTestSuspend", Flow::Call(Target::Indirect)),
            (Isa::X86, "jmp 0x40", Flow::Jump(to)),
            (Isa::Arm64, "b.hs #+0x1c (addr 0x40)", Flow::Branch(to)),
            (Isa::Arm64, "tbz w0, #3, #0x40", Flow::Branch(to)),
            (Isa::Arm64, "bic w0, w1, w2", Flow::Next),
            (Isa::Arm, "bls.w 0x00000040", Flow::Branch(to)),
            (Isa::Arm, "blt #0x40", Flow::Branch(to)),
            (Isa::Arm, "bl 0x00000040", Flow::Call(to)),
            (Isa::Arm, "pop {r5,r6,pc}", Flow::Return),
            (Isa::Arm, "bxeq lr", Flow::Branch(Target::Indirect)),
            (Isa::Riscv64, "beq a0, a1, +12 ; 0x00000040", Flow::Branch(to)),
            (Isa::Riscv64, "c.jr ra", Flow::Return),
            (Isa::Riscv64, "bext a0, a1, a2", Flow::Next),
        ] {
            let found = Flow::of(isa, &Assembly::new(text), |n| Target::Local(Offset(n as u32)));
            assert_eq!(found, flow, "{text}");
        }
    }
}
