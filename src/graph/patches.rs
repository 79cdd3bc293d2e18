//! Whether two pieces of code are the same, apart from where things were put.

use super::{Flow, Graph, Instruction, Origin};
use crate::isa::patches::{self, Code, Mask};
use crate::isa::{Trait, jit};

/// How a listing compares with the bytes in a compiled file. Better is greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Likeness {
    Different,
    /// The same code, compiled from a dex file that numbers its strings or types otherwise.
    Renumbered,
    Same,
}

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
            if linked == &instruction.bytes[..]
                || explains(self.code().link_mask(index, true))
                || patches::is_displaced(instruction, linked)
            {
                continue;
            }
            if !explains(self.code().index_mask(index)) {
                return Likeness::Different;
            }
            likeness = Likeness::Renumbered;
        }
        likeness
    }

    /// Stored reports hold this hash, so it must never change. It covers an address that the JIT
    /// builds in several instructions, which is why `diff` also compares such code by its text.
    pub(crate) fn code_hash(&self) -> u64 {
        self.settled_hash.unwrap_or_else(|| self.hash(|_| true))
    }

    /// Equal for two compilations that are the same code. It is not stored anywhere.
    pub(crate) fn identity(&self) -> u64 {
        self.hash(|index| !self.holds_jit_address(index))
    }

    /// FNV-1a over the masked code of the instructions that `counts`.
    fn hash(&self, counts: impl Fn(usize) -> bool) -> u64 {
        let mut hash = 0xcbf2_9ce4_8422_2325_u64;
        for (index, instruction) in self.instructions.iter().enumerate() {
            // Padding depends on the address, and only a dump lists what cannot be reached of it.
            if instruction.flow == Flow::Data
                || instruction.unhashed
                || patches::is_filler(instruction)
                || !counts(index)
            {
                continue;
            }
            // The stored hashes were made when such an instruction had no known operands.
            let is_new = self.origin == Origin::MachineCode
                && instruction.operation.is(Trait::BeyondCapstone);
            let mask = if is_new { None } else { self.mask(index) }.unwrap_or_default();
            let bytes = instruction.bytes.iter().enumerate();
            let kept = bytes.map(|(at, byte)| byte & !mask.get(at).unwrap_or(&0));
            // Where a callee lies is a patch, but which one it is is not. A dump does not say.
            let callee =
                if self.managed { "" } else { instruction.hashed_callee().unwrap_or_default() };
            let callee = callee.split(['@', '+', '.']).next().unwrap_or(callee);
            for byte in kept.chain(callee.bytes()) {
                hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
            }
        }
        hash
    }

    /// Whether the instruction at `index` holds something that may differ in the same code.
    pub(crate) fn is_patched(&self, index: usize) -> bool {
        self.mask(index).is_some() || self.holds_jit_address(index)
    }

    fn mask(&self, index: usize) -> Option<Mask> {
        let (code, instruction) = (self.code(), &self.instructions[index]);
        // The linker places a function's cold part, as it does a callee.
        if instruction.flow.local_target().is_some_and(|to| self.cold_parts.at(to).is_some()) {
            return Some(patches::target_mask(instruction));
        }
        code.link_mask(index, false).or_else(|| code.index_mask(index)).or_else(|| {
            let is_address = self.by_jit == Some(true)
                && patches::holds_large_constant(&instruction.operation)
                && self.embeds_addresses(instruction);
            is_address.then(|| patches::constant_mask(instruction))
        })
    }

    fn holds_jit_address(&self, index: usize) -> bool {
        let at = |index: usize| {
            let instruction = self.instructions.get(index)?;
            Some((instruction.operation, self.embeds_addresses(instruction)))
        };
        self.by_jit == Some(true) && jit::part(index, at).is_some()
    }

    fn embeds_addresses(&self, instruction: &Instruction) -> bool {
        self.ir_of(instruction)
            .is_some_and(|ir| jit::embeds_addresses(ir.id().is_some(), ir.kind()))
    }

    fn code(&self) -> Code<'_> {
        let Self { instructions, managed, fixed_addresses, .. } = self;
        Code { instructions, managed: *managed, fixed_addresses }
    }
}
