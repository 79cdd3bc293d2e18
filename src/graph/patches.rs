//! The bits of an instruction that depend on where things were put, not on what the code does:
//! link-time patches, dex indices, and the addresses that the JIT embeds.
//!
//! The rules hold before and after linking, so a dump's listing can be compared with a compiled
//! file, and both give one hash.

use smallvec::{SmallVec, smallvec};

use super::assembly::{Assembly, number};
use super::{Flow, Graph, Instruction, Isa, Target};

/// For each byte of an instruction, the bits that may differ.
type Mask = SmallVec<[u8; 16]>;

/// How a listing compares with the bytes in a compiled file. Better is greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Likeness {
    Different,
    /// The same code, compiled from a dex file that numbers its strings or types otherwise.
    Renumbered,
    Same,
}

/// How far from an instruction the other half of its idiom may be.
const REACH: usize = 8;

impl Graph {
    pub(crate) fn compare(&self, code: &[u8]) -> Likeness {
        let mut likeness = Likeness::Same;
        for (index, instruction) in self.instructions.iter().enumerate() {
            let Some(linked) = code.get(instruction.offset.index()..instruction.end().index())
            else {
                return Likeness::Different;
            };
            let explains = |mask: Option<Mask>| {
                let differences = instruction.bytes.iter().zip(linked).map(|(a, b)| a ^ b);
                mask.is_some_and(|mask| differences.zip(mask).all(|(bits, free)| bits & !free == 0))
            };
            if linked == &instruction.bytes[..] || explains(self.link_mask(index, true)) {
                continue;
            }
            if !explains(self.index_mask(index)) {
                return Likeness::Different;
            }
            likeness = Likeness::Renumbered;
        }
        likeness
    }

    /// FNV-1a over the masked code. Stored reports hold it, so it must never change.
    pub(crate) fn code_hash(&self) -> u64 {
        let mut hash = 0xcbf2_9ce4_8422_2325_u64;
        for (index, instruction) in self.instructions.iter().enumerate() {
            // Padding depends on the address, and only a dump lists what cannot be reached of it.
            if instruction.flow == Flow::Data
                || instruction.only_sampled
                || instruction.text.starts_with("nop")
            {
                continue;
            }
            let mask = self.mask(index).unwrap_or_default();
            let kept = instruction
                .bytes
                .iter()
                .enumerate()
                .map(|(at, byte)| byte & !mask.get(at).unwrap_or(&0));
            // Where a callee lies is a patch, but which one it is is not. A dump does not say.
            let callee = if self.managed { "" } else { Assembly::new(&instruction.text).comment };
            let callee = callee.split(['@', '+', '.']).next().unwrap_or(callee);
            for byte in kept.chain(callee.bytes()) {
                hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
            }
        }
        hash
    }

    /// Whether the instruction at `index` holds something that may differ in the same code.
    pub(crate) fn is_patched(&self, index: usize) -> bool {
        self.mask(index).is_some()
    }

    fn mask(&self, index: usize) -> Option<Mask> {
        self.link_mask(index, false)
            .or_else(|| self.index_mask(index))
            .or_else(|| self.jit_mask(index))
    }

    /// What the linker fills in. With `unlinked`, only where a dump shows a placeholder.
    fn link_mask(&self, index: usize, unlinked: bool) -> Option<Mask> {
        let instruction = &self.instructions[index];
        let length = instruction.bytes.len();
        let leaves = matches!(
            instruction.flow,
            Flow::Call(Target::Outside | Target::Local(_))
                | Flow::Jump(Target::Outside)
                | Flow::Branch(Target::Outside)
        );
        let is_cold = |offset| self.cold_parts.at(offset).is_some();
        if leaves || instruction.flow.local_target().is_some_and(is_cold) {
            let is_x86 = matches!(self.isa, Isa::X86 | Isa::X86_64);
            let opcode = if is_x86 { length.saturating_sub(4).max(1) } else { 0 };
            return Some((0..length).map(|at| if at < opcode { 0 } else { 0xff }).collect());
        }
        let assembly = Assembly::new(&instruction.text);
        match self.isa {
            Isa::X86 | Isa::X86_64 => self.x86_address(instruction, &assembly, unlinked),
            Isa::Arm64 if assembly.mnemonic == "adrp" => word(0x60ff_ffe0),
            Isa::Arm64 => self.completes(index, "adrp").then(|| word(0x003f_fc00))?,
            Isa::Riscv64 if assembly.mnemonic == "auipc" => word(0xffff_f000),
            Isa::Riscv64 => self.completes(index, "auipc").then(|| word(0xfff0_0f80))?,
            Isa::Arm => {
                let register = assembly.operand(0);
                let adds_pc = |next: Assembly| {
                    next.mnemonic == "add" && next.operand(0) == register && next.mentions("pc")
                };
                (matches!(assembly.mnemonic, "movw" | "movt") && self.after(index).any(adds_pc))
                    .then(|| immediate(self.isa, length))
            }
        }
    }

    fn x86_address(
        &self,
        instruction: &Instruction,
        assembly: &Assembly,
        unlinked: bool,
    ) -> Option<Mask> {
        // The placeholder, which also forces the long form of the displacement.
        const LONG: i64 = 256;
        // In other code, a displacement of this size is a field's, unless the linker widened it.
        const FIELDS: std::ops::Range<i64> = 128..0x1000;
        let displacement = assembly.displacement();
        let value = if assembly.mentions("rip") {
            displacement.unwrap_or(0)
        } else if self.isa == Isa::X86 && assembly.memory().is_some() && !assembly.mentions("esp") {
            let in_thread = assembly.operands.contains("s:");
            let is_address = |value: &i64| {
                if unlinked {
                    *value == LONG
                } else {
                    self.managed || !FIELDS.contains(&value.saturating_abs())
                }
            };
            displacement.filter(|value| !in_thread && is_address(value))?
        } else if self.managed {
            return None;
        } else {
            let is_address = |value: &i64| self.fixed_addresses.contains(&(*value as u64));
            displacement.filter(is_address).or(assembly.last_number().filter(is_address))?
        };
        let pattern = (value as u32).to_le_bytes();
        let bytes = &instruction.bytes;
        // A short displacement before a constant can look like a long one, but its ModRM differs.
        let is_short =
            |at: usize| bytes[at - 1] >> 6 == 1 || at > 1 && bytes[at - 2] & 0xc7 == 0x44;
        let is_small = self.isa == Isa::X86 && (-128..128).contains(&value);
        let start = (1..bytes.len())
            .find(|&at| bytes[at..].starts_with(&pattern) && !(is_small && is_short(at)))?;
        Some(
            (0..instruction.bytes.len())
                .map(|at| if (start..start + 4).contains(&at) { 0xff } else { 0 })
                .collect(),
        )
    }

    /// Whether it adds the low bits to an address whose high bits `opener` put in a register.
    fn completes(&self, index: usize, opener: &str) -> bool {
        // Compilers other than ART's hoist the first half far from the second.
        let reach = if self.managed { 3 } else { 4 * REACH };
        let earlier = &self.instructions[index.saturating_sub(reach)..index];
        let Some(first) = earlier.iter().position(|other| other.text.starts_with(opener)) else {
            return false;
        };
        let assembly = Assembly::new(&self.instructions[index].text);
        let base = match assembly.memory() {
            Some(memory) => memory.split(',').next().unwrap_or(memory),
            None if assembly.operands.ends_with(')') && self.isa == Isa::Riscv64 => {
                assembly.words().last().unwrap_or_default()
            }
            None if assembly.mnemonic.starts_with("add") || assembly.mnemonic == "mv" => {
                assembly.operand(1)
            }
            None => return false,
        };
        let same = |register: &str| match self.isa {
            Isa::Arm64 => register.get(1..) == base.get(1..) && register.starts_with(['w', 'x']),
            _ => register == base,
        };
        let mut writers = earlier[first..].iter().rev().map(|other| Assembly::new(&other.text));
        writers.find(|other| same(other.operand(0))).is_some_and(|other| other.mnemonic == opener)
    }

    /// A dex index, which ART loads into the first argument just before it calls the runtime.
    fn index_mask(&self, index: usize) -> Option<Mask> {
        let instruction = &self.instructions[index];
        if !self.managed || !self.loads_constant(instruction) {
            return None;
        }
        let register = Assembly::new(&instruction.text).operand(0);
        let next = self.instructions[index + 1..].iter().take(2);
        let calls_runtime = |other: &Instruction| match self.isa {
            Isa::X86 | Isa::X86_64 => other.flow.is_call() && other.text.contains("s:["),
            _ => other.flow.is_call(),
        };
        // Any other argument, such as an array's length, is part of what the code does.
        let is_first = matches!(register, "eax" | "w0" | "x0" | "r0" | "a0");
        let mut until_call = next.skip_while(|other| other.text.starts_with("ld"));
        (is_first && until_call.next().is_some_and(calls_runtime))
            .then(|| immediate(self.isa, instruction.bytes.len()))
    }

    /// The JIT embeds the addresses of classes, methods and its profiling counters.
    fn jit_mask(&self, index: usize) -> Option<Mask> {
        let instruction = &self.instructions[index];
        let ir = self.ir_of(instruction).filter(|_| self.by_jit == Some(true))?;
        let embeds = ir.id().is_none()
            || ["Invoke", "Load", "Goto"].iter().any(|kind| ir.kind().starts_with(kind));
        let assembly = Assembly::new(&instruction.text);
        let value = assembly.displacement().or_else(|| number(assembly.operand(1)))?;
        (embeds && value.unsigned_abs() > 0xff_ffff)
            .then(|| immediate(self.isa, instruction.bytes.len()))
    }

    fn loads_constant(&self, instruction: &Instruction) -> bool {
        (instruction.text.starts_with("mov") || instruction.text.starts_with("li "))
            && number(Assembly::new(&instruction.text).operand(1)).is_some()
    }

    fn after(&self, index: usize) -> impl Iterator<Item = Assembly<'_>> {
        self.instructions[index + 1..].iter().take(REACH).map(|next| Assembly::new(&next.text))
    }
}

fn word(mask: u32) -> Option<Mask> {
    Some(Mask::from_slice(&mask.to_le_bytes()))
}

/// The constant in a move of that length.
fn immediate(isa: Isa, length: usize) -> Mask {
    match (isa, length) {
        (Isa::X86 | Isa::X86_64, _) => {
            let start = length.saturating_sub(if length >= 10 { 8 } else { 4 });
            (0..length).map(|at| if at < start { 0 } else { 0xff }).collect()
        }
        (Isa::Arm | Isa::Riscv64, 2) => smallvec![0xff, 0x00],
        (Isa::Arm, _) => smallvec![0x0f, 0x06, 0xff, 0x70],
        (Isa::Arm64, _) => smallvec![0xe0, 0xff, 0x1f, 0x00],
        (Isa::Riscv64, _) => smallvec![0x00, 0x00, 0xf0, 0xff],
    }
}
