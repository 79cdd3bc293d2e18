//! Where instructions start, found by reading a function from its first byte on.
//!
//! This is many times faster than recovering a graph, so it can look at every sampled function
//! of a large program. In return, data between instructions can put it out of step for a while.

use iced_x86::{Decoder, DecoderOptions, Mnemonic};

use super::Isa;
use crate::address::{Address, Offset};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Call,
    /// It may go elsewhere, or on to the next instruction.
    Branch,
    /// It always goes elsewhere.
    Jump,
    Nop,
    /// Padding that nothing runs into, data, or a trap.
    NeverRuns,
    /// No known instruction. It stands for the rest of the function, since its length is unknown.
    Unknown,
    Other,
}

/// The instructions of one function, in order.
pub(crate) struct Boundaries(Vec<(Offset, Role)>);

impl Boundaries {
    pub(crate) fn read(isa: Isa, thumb: bool, code: &[u8]) -> Self {
        let bits = if isa == Isa::X86 { 32 } else { 64 };
        let mut x86 = matches!(isa, Isa::X86 | Isa::X86_64)
            .then(|| Decoder::new(bits, code, DecoderOptions::NO_INVALID_CHECK));
        let mut found: Vec<(Offset, Role)> = Vec::with_capacity(code.len() / 3);
        let (mut at, mut is_reached) = (0, true);
        while at < code.len() {
            let word = || {
                let (mut bytes, length) = ([0; 4], (code.len() - at).min(4));
                bytes[..length].copy_from_slice(&code[at..at + length]);
                u32::from_le_bytes(bytes)
            };
            let (length, mut role) = match (&mut x86, isa) {
                (Some(decoder), _) => next_x86(decoder),
                (_, Isa::Arm) if thumb => thumb_instruction(word()),
                (_, Isa::Arm) => (4, arm_role(word())),
                (_, Isa::Arm64) => arm64_instruction(word()),
                _ => riscv_instruction(word()),
            };
            if role == Role::Nop && !is_reached {
                role = Role::NeverRuns;
            }
            is_reached = !matches!(role, Role::Jump | Role::NeverRuns);
            found.push((Offset(at as u32), role));
            at = at.saturating_add(length);
        }
        Self(found)
    }

    /// The instruction that starts at `offset`.
    pub(crate) fn at(&self, offset: Offset) -> Option<Role> {
        let index = self.0.binary_search_by_key(&offset, |&(start, _)| start).ok()?;
        Some(self.0[index].1)
    }

    /// The instruction that has a byte at `offset`.
    pub(crate) fn over(&self, offset: Offset) -> Option<Role> {
        Some(self.0[..self.0.partition_point(|&(start, _)| start <= offset)].last()?.1)
    }
}

/// Whether code that no symbol describes is in ARM's own instruction set, and not Thumb. Most
/// such instructions start with the condition "always" and compute, load or store.
pub(crate) fn is_arm_code(start: Address, code: &[u8]) -> bool {
    let words = code.as_chunks::<4>().0.iter().take(16);
    let typical = words.clone().filter(|word| (0xe0..=0xe5).contains(&word[3])).count();
    start.0.is_multiple_of(4) && typical * 3 > words.len()
}

fn next_x86(decoder: &mut Decoder) -> (usize, Role) {
    let instruction = decoder.decode();
    let role = match instruction.mnemonic() {
        Mnemonic::Call => Role::Call,
        Mnemonic::Jmp | Mnemonic::Ret => Role::Jump,
        Mnemonic::Nop => Role::Nop,
        Mnemonic::Int3 => Role::NeverRuns,
        Mnemonic::INVALID => return (usize::MAX, Role::Unknown),
        Mnemonic::Syscall | Mnemonic::Loop | Mnemonic::Loope | Mnemonic::Loopne => Role::Branch,
        // The conditional jumps are the mnemonics that start with a J, and these are in order.
        mnemonic if (Mnemonic::Ja..=Mnemonic::Js).contains(&mnemonic) => Role::Branch,
        _ => Role::Other,
    };
    (instruction.len(), role)
}

fn arm64_instruction(word: u32) -> (usize, Role) {
    let is = |mask: u32, bits: u32| word & mask == bits;
    // ART opens a literal pool with `ldr xzr`, whose distance is the pool's size in words.
    if is(0xff00_001f, 0x5800_001f) {
        return (4 + 4 * (word >> 5 & 0x3_ffff) as usize, Role::NeverRuns);
    }
    let role = match word {
        0xd503_201f => Role::Nop,
        // No instruction has these bits clear, but zeros and most small numbers do.
        _ if is(0x9e00_0000, 0) || is(0x1a00_0000, 0x0200_0000) => Role::NeverRuns,
        _ if is(0xfc00_0000, 0x9400_0000) || is(0xfee0_0000, 0xd620_0000) => Role::Call,
        _ if is(0xfc00_0000, 0x1400_0000) || is(0xfe00_0000, 0xd600_0000) => Role::Jump,
        _ if is(0xfe00_0000, 0x5400_0000) || is(0x7c00_0000, 0x3400_0000) => Role::Branch,
        _ if is(0xff00_0000, 0xd400_0000) => Role::Branch,
        _ => Role::Other,
    };
    (4, role)
}

/// Many ARM instructions can write to the pc, so any that is no call counts as a possible branch.
fn arm_role(word: u32) -> Role {
    let links = word & 0x0f00_0000 == 0x0b00_0000 || word & 0xfe00_0000 == 0xfa00_0000;
    if links || word & 0x0fff_fff0 == 0x012f_ff30 { Role::Call } else { Role::Branch }
}

/// As for ARM, any instruction that is no call counts as a possible branch.
fn thumb_instruction(word: u32) -> (usize, Role) {
    let (first, second) = (word & 0xffff, word >> 16);
    let is_call = first & 0xff80 == 0x4780 || first & 0xf800 == 0xf000 && second & 0xc000 == 0xc000;
    (if first >= 0xe800 { 4 } else { 2 }, if is_call { Role::Call } else { Role::Branch })
}

fn riscv_instruction(word: u32) -> (usize, Role) {
    if word & 3 != 3 {
        let role = match word & 0xffff {
            0 => Role::NeverRuns,
            half if half & 0xf07f == 0x9002 => Role::Call,
            half if half & 0xf07f == 0x8002 || half & 0xe003 == 0xa001 => Role::Jump,
            half if half & 0xc003 == 0xc001 => Role::Branch,
            _ => Role::Other,
        };
        return (2, role);
    }
    let links = word >> 7 & 31 != 0;
    let role = match word & 0x7f {
        0x67 | 0x6f if links => Role::Call,
        0x67 | 0x6f => Role::Jump,
        0x63 | 0x73 => Role::Branch,
        _ => Role::Other,
    };
    (4, role)
}

#[cfg(test)]
mod tests {
    use super::Role::*;
    use super::*;

    fn roles(isa: Isa, thumb: bool, code: &[u8]) -> Vec<(u32, Role)> {
        Boundaries::read(isa, thumb, code).0.into_iter().map(|(at, role)| (at.0, role)).collect()
    }

    /// The bytes are GNU as's.
    #[test]
    fn calls_branches_and_padding_are_told_apart() {
        // nop; call rax; jne; ret; nop
        assert_eq!(
            roles(Isa::X86_64, false, &[0x90, 0xff, 0xd0, 0x75, 0, 0xc3, 0x66, 0x90]),
            [(0, Nop), (1, Call), (3, Branch), (5, Jump), (6, NeverRuns)]
        );
        // add x0, x0, x1; bl; blr x30; cbz; b.ne; ret; nop
        let words: [u32; 7] =
            [0x8b010000, 0x94000001, 0xd63f03c0, 0xb4000040, 0x54000041, 0xd65f03c0, 0xd503201f];
        assert_eq!(
            roles(Isa::Arm64, false, words.map(u32::to_le_bytes).as_flattened()),
            [
                (0, Other),
                (4, Call),
                (8, Call),
                (12, Branch),
                (16, Branch),
                (20, Jump),
                (24, NeverRuns)
            ]
        );
        // blx r3; bl; bx lr
        assert_eq!(
            roles(Isa::Arm, true, &[0x98, 0x47, 0, 0xf0, 0, 0xf8, 0x70, 0x47]),
            [(0, Call), (2, Call), (6, Branch)]
        );
        // c.jalr a5; jal ra; c.beqz a0; ret
        assert_eq!(
            roles(Isa::Riscv64, false, &[0x82, 0x97, 0xef, 0, 0x40, 0, 0x09, 0xc1, 0x82, 0x80]),
            [(0, Call), (2, Call), (6, Branch), (8, Jump)]
        );
    }
}
