//! The bits of an instruction that depend on where things were put, not on what the code does:
//! link-time patches, dex indices, and large constants.
//!
//! The rules hold before and after linking, so a dump's listing can be compared with a compiled
//! file, and both give one hash. Stored reports hold that hash, so the masks must never change.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::flow::{Flow, Target};
use super::instruction::Instruction;
use super::kind::{Kind, Trait};
use super::operation::Operation;
use super::register::Register;
use super::set::Isa;
use crate::address::Address;

/// For each byte of an instruction, the bits that may differ.
pub(crate) type Mask = SmallVec<[u8; 16]>;

/// The displacement that ART gives an x86 reference that is yet to be patched. It is large enough
/// to force the long form.
pub(super) const X86_PLACEHOLDER: i32 = 256;

/// A method's instructions, and what else decides their masks.
pub(crate) struct Code<'a> {
    pub(crate) instructions: &'a [Instruction],
    /// Whether ART compiled it.
    pub(crate) managed: bool,
    /// The addresses that it may name outright.
    pub(crate) fixed_addresses: &'a Range<u64>,
}

impl Code<'_> {
    /// What the linker fills in. With `unlinked`, only where a dump shows a placeholder.
    pub(crate) fn link_mask(&self, index: usize, unlinked: bool) -> Option<Mask> {
        let instruction = &self.instructions[index];
        let operation = &instruction.operation;
        let leaves = matches!(
            instruction.flow,
            Flow::Call(Target::Outside | Target::Local(_))
                | Flow::Jump(Target::Outside)
                | Flow::Branch(Target::Outside)
        );
        if leaves || operation.is(Trait::Detour) {
            return Some(target_mask(instruction));
        }
        match (operation.isa, operation.kind) {
            (Isa::X86 | Isa::X86_64, _) => self.x86_address(instruction, unlinked),
            (Isa::Arm64, Kind::PageAddress) => Some(word_mask(0x60ff_ffe0)),
            (Isa::Arm64, _) => self.completes_address(index).then(|| word_mask(0x003f_fc00)),
            (Isa::Riscv64, Kind::PageAddress) => Some(word_mask(0xffff_f000)),
            (Isa::Riscv64, _) => self.completes_address(index).then(|| word_mask(0xfff0_0f80)),
            (Isa::Arm, _) => self.builds_arm_distance(index).then(|| constant_mask(instruction)),
        }
    }

    fn x86_address(&self, instruction: &Instruction, unlinked: bool) -> Option<Mask> {
        // In other code, a displacement of this size is a field's, unless the linker widened it.
        const FIELDS: Range<i32> = 128..0x1000;
        let (operation, bytes) = (&instruction.operation, &instruction.bytes);
        let value = match operation.memory() {
            Some(memory) if memory.base == Some(Register::PC) => {
                memory.displacement.wrapping_sub(bytes.len() as i32)
            }
            Some(memory) if operation.isa == Isa::X86 && !operation.mentions(Register::SP) => {
                let is_address = match memory.displacement {
                    value if unlinked => value == X86_PLACEHOLDER,
                    value => self.managed || !FIELDS.contains(&value.saturating_abs()),
                };
                if memory.segment.is_some() || memory.displacement == 0 || !is_address {
                    return None;
                }
                memory.displacement
            }
            _ if self.managed => return None,
            memory => {
                let constant = operation.immediate(operation.count().checked_sub(1)?);
                let mut values =
                    memory.map(|it| it.displacement.into()).into_iter().chain(constant);
                values.find(|&value: &i64| self.fixed_addresses.contains(&(value as u64)))? as i32
            }
        };
        // A short displacement before a constant can look like a long one, but its ModRM differs.
        let is_short =
            |at: usize| bytes[at - 1] >> 6 == 1 || at > 1 && bytes[at - 2] & 0xc7 == 0x44;
        let is_small = operation.isa == Isa::X86 && (-128..128).contains(&value);
        let start = (1..bytes.len()).find(|&at| {
            bytes[at..].starts_with(&value.to_le_bytes()) && !(is_small && is_short(at))
        })?;
        Some(bytes_mask(bytes.len(), start..start + 4))
    }

    /// Whether it adds the low bits to an address whose high bits `adrp` or `auipc` put in a
    /// register.
    fn completes_address(&self, index: usize) -> bool {
        let instruction = &self.instructions[index];
        let operation = &instruction.operation;
        let base = match (operation.memory(), operation.kind) {
            (Some(memory), _) => memory.base,
            _ if instruction.bytes.len() < 4 => None,
            (None, Kind::Add) => operation.register(1),
            (None, Kind::Move) if instruction.text.starts_with("mv ") => operation.register(1),
            _ => None,
        };
        // Compilers other than ART's hoist the first half far from the second.
        let reach = if self.managed { 3 } else { 32 };
        let mut earlier = self.instructions[index.saturating_sub(reach)..index].iter().rev();
        base.is_some()
            && earlier
                .find(|other| other.operation.register(0) == base)
                .is_some_and(|other| other.kind() == Kind::PageAddress)
    }

    /// Whether it is the `movw` or `movt` of a distance to which the pc is then added.
    fn builds_arm_distance(&self, index: usize) -> bool {
        const REACH: usize = 8;
        let instruction = &self.instructions[index];
        let adds_pc = |next: &Instruction| {
            let operation = &next.operation;
            operation.kind == Kind::Add
                && operation.condition.is_none()
                && operation.register(0) == instruction.operation.register(0)
                && operation.mentions(Register::PC)
        };
        ["movw ", "movt "].iter().any(|start| instruction.text.starts_with(start))
            && self.instructions[index + 1..].iter().take(REACH).any(adds_pc)
    }

    /// A dex index, which ART loads into the first argument just before it calls the runtime. Any
    /// other argument, such as an array's length, is part of what the code does.
    pub(crate) fn index_mask(&self, index: usize) -> Option<Mask> {
        let instruction = &self.instructions[index];
        let operation = &instruction.operation;
        let is_x86 = matches!(operation.isa, Isa::X86 | Isa::X86_64);
        let is_riscv = operation.isa == Isa::Riscv64;
        let loads_first_argument = matches!(operation.kind, Kind::Move | Kind::MovePart)
            && operation.immediate(1).is_some()
            && operation.register(0) == Some(Register::general(if is_riscv { 10 } else { 0 }))
            && (!is_x86 || operation.width(0) == 4)
            && (!is_riscv || instruction.text.starts_with("li "));
        if !self.managed || !loads_first_argument {
            return None;
        }
        // x86 calls through the thread. The others load the entry point from it first.
        let mut next = self.instructions[index + 1..].iter().take(2);
        let call = next.find(|other| is_x86 || other.kind() != Kind::Load)?;
        let reads_thread = call.operation.memory().is_some_and(|memory| memory.segment.is_some());
        (call.flow.is_call() && (reads_thread || !is_x86)).then(|| constant_mask(instruction))
    }
}

/// Whether a single instruction holds a constant as large as an address.
pub(crate) fn holds_large_constant(operation: &Operation) -> bool {
    let value = match operation.memory() {
        Some(memory) if memory.base == Some(Register::PC) => None,
        Some(memory) if memory.displacement != 0 => Some(memory.displacement.into()),
        _ => operation.immediate(1),
    };
    value.is_some_and(is_large)
}

pub(super) fn is_large(value: i64) -> bool {
    value.unsigned_abs() > 0xff_ffff
}

/// Whether the linker may have put the `linked` bytes in place of `instruction`. To avoid erratum
/// 843419 of the Cortex-A53, ART's turns an `adrp` into a jump to a thunk that does its work.
pub(crate) fn is_displaced(instruction: &Instruction, linked: &[u8]) -> bool {
    let is_adrp =
        instruction.operation.isa == Isa::Arm64 && instruction.kind() == Kind::PageAddress;
    is_adrp && matches!(linked, [_, _, _, 0x14..=0x17])
}

/// Whether a jump from `here` to `target`, where the eight bytes `thunk` lie, leads to a thunk for
/// that erratum. It holds the `adrp`, or the load or store that follows that in the next page, and
/// then a jump back.
pub(crate) fn is_thunk(here: Address, target: Address, thunk: u64) -> bool {
    let (displaced, back) = (thunk as u32, (thunk >> 32) as u32);
    let is_adrp = displaced & 0x9f00_0000 == 0x9000_0000;
    let is_access = displaced & 0x3b00_0000 == 0x3900_0000 && here.0 & 0xfff <= 8;
    (is_adrp || is_access)
        && back == 0x1400_0000 | (here.0.wrapping_sub(target.0) >> 2) as u32 & 0x03ff_ffff
}

/// The target of a direct transfer.
pub(crate) fn target_mask(instruction: &Instruction) -> Mask {
    let length = instruction.bytes.len();
    let is_x86 = matches!(instruction.operation.isa, Isa::X86 | Isa::X86_64);
    bytes_mask(length, if is_x86 { length.saturating_sub(4).max(1) } else { 0 }..length)
}

/// The constant in a move.
pub(crate) fn constant_mask(instruction: &Instruction) -> Mask {
    match (instruction.operation.isa, instruction.bytes.len()) {
        (Isa::X86 | Isa::X86_64, length) => {
            bytes_mask(length, length.saturating_sub(if length >= 10 { 8 } else { 4 })..length)
        }
        (Isa::Arm | Isa::Riscv64, 2) => smallvec![0xff, 0x00],
        (Isa::Arm, _) => smallvec![0x0f, 0x06, 0xff, 0x70],
        (Isa::Arm64, _) => word_mask(0x001f_ffe0),
        (Isa::Riscv64, _) => word_mask(0xfff0_0000),
    }
}

fn word_mask(mask: u32) -> Mask {
    Mask::from_slice(&mask.to_le_bytes())
}

fn bytes_mask(length: usize, free: Range<usize>) -> Mask {
    (0..length).map(|at| if free.contains(&at) { 0xff } else { 0 }).collect()
}

/// Whether it only fills space. How much of that there is depends on the method's address.
pub(crate) fn is_filler(instruction: &Instruction) -> bool {
    instruction.text.starts_with("nop")
}
