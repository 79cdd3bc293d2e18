//! Which instructions do the runtime's or the register allocator's work, not the program's.

use super::assembly::Assembly;
use super::{FRAME_ENTRY, Flow, Graph, Instruction, Ir, Isa};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Overhead {
    BoundsCheck,
    NullCheck,
    TypeCheck,
    ClassInitCheck,
    DivZeroCheck,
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
        let mut kinds: Vec<_> = (self.instructions.iter())
            .map(|instruction| match self.ir_of(instruction) {
                Some(ir) => self.by_ir(ir, instruction),
                None => self.by_text(instruction),
            })
            .collect();
        // These have no IR of their own: a loop's suspend check sits under its back edge.
        for index in (0..kinds.len()).filter(|_| self.managed) {
            let Some((kind, span)) = self.idiom_at(index) else { continue };
            for slot in kinds.iter_mut().take(span.end).skip(span.start) {
                if !matches!(slot, Some(Overhead::SlowPath | Overhead::BoundsCheck)) {
                    *slot = Some(kind);
                }
            }
        }
        kinds
    }

    fn by_ir(&self, ir: &Ir, instruction: &Instruction) -> Option<Overhead> {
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
            "ParallelMove" => moved(&Assembly::new(&instruction.text)),
            // An intrinsic is the callee's own work, compiled in place.
            kind if kind.starts_with("Invoke")
                && ir.attribute(" intrinsic:").is_none_or(|i| i == "None") =>
            {
                Overhead::Call
            }
            kind if kind.starts_with("Invoke") && instruction.flow.is_call() => Overhead::Call,
            _ => return None,
        })
    }

    /// Without IR, a spill cannot be told from a local variable.
    fn by_text(&self, instruction: &Instruction) -> Option<Overhead> {
        let assembly = Assembly::new(&instruction.text);
        let saves =
            ["push", "pop", "push.w", "vpush", "vpop", "leave"].contains(&assembly.mnemonic);
        // 32-bit x86 pushes arguments too.
        let moves_stack = saves && self.isa != Isa::X86
            || matches!(assembly.operand(0), "sp" | "rsp" | "esp")
            || matches!(assembly.mnemonic, "stp" | "ldp") && assembly.operands.contains("x30, [sp");
        match instruction.flow {
            Flow::Call(_) => Some(Overhead::Call),
            Flow::Return => Some(Overhead::Frame),
            _ => moves_stack.then_some(Overhead::Frame),
        }
    }

    /// The idiom that the instruction at `index` gives away, and the instructions it spans.
    fn idiom_at(&self, index: usize) -> Option<(Overhead, std::ops::Range<usize>)> {
        let text = self.instructions[index].text.as_str();
        let through = |last: &dyn Fn(&Instruction) -> bool| {
            let length = self.instructions[index..].iter().take(4).position(last)?;
            Some(index + length + 1)
        };
        let reads_flags = text.ends_with("; state_and_flags")
            || text.starts_with("test") && text.contains("s:[0],")
            || text.starts_with("ldr") && (text.ends_with(", [sb]") || text.ends_with(", [x19]"));
        if reads_flags {
            let end = through(&|next| matches!(next.flow, Flow::Branch(_)))?;
            return Some((Overhead::SuspendCheck, index..end));
        }
        if text == "ldr x21, [x21]" {
            return Some((Overhead::SuspendCheck, index..index + 1));
        }
        if text.ends_with("; card_table") {
            let stores_byte = |next: &Instruction| {
                ["movb", "strb", "sb "].iter().any(|s| next.text.starts_with(s))
            };
            return Some((Overhead::WriteBarrier, index..through(&stores_byte)?));
        }
        if ["adr lr,", "adr x30,", "adr.w lr,", "addw lr, pc,"]
            .iter()
            .any(|start| text.starts_with(start))
        {
            let end = through(&|next| matches!(next.flow, Flow::Branch(_)))?;
            return Some((Overhead::ReadBarrier, index..end));
        }
        let slow_path = self.ir_of(&self.instructions[self.slow_path_entered_by(index)?])?;
        // x86 tests a bit, loads the reference, and then branches.
        let earlier = &self.instructions[index.saturating_sub(4)..index];
        let tested = earlier
            .iter()
            .rev()
            .position(|e| e.text.starts_with("test") || e.text.starts_with("cmp"));
        let start = if tested == Some(0) { index - 1 } else { index };
        slow_path
            .kind()
            .starts_with("ReadBarrier")
            .then_some((Overhead::ReadBarrier, start..index + 1))
    }
}

/// A parallel move can hold spills, reloads and copies at once, so each instruction is judged.
fn moved(assembly: &Assembly) -> Overhead {
    if !["sp", "rsp", "esp"].iter().any(|register| assembly.mentions(register)) {
        return Overhead::RegisterMove;
    }
    let mnemonic = assembly.mnemonic.trim_start_matches("c.").trim_start_matches(['v', 'f']);
    let stores = assembly.operand(0).contains('[')
        || ["st", "sw", "sd"].iter().any(|s| mnemonic.starts_with(s));
    if stores { Overhead::Spill } else { Overhead::Reload }
}
