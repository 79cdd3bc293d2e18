//! Instructions from the listing in ART's dump.

use super::disassembler::Disassembler;
use super::flow::Target;
use super::instruction::{Instruction, Setting};
use super::kind::Kind;
use super::operand::Memory;
use super::register::Register;
use super::set::Isa;
use super::syntax::{Line, Syntax};
use crate::address::{Address, Offset};

/// From the `bytes` and `text` of one line. The bytes are in memory order.
pub(crate) fn instruction(isa: Isa, offset: Offset, bytes: &[u8], text: String) -> Instruction {
    let setting = Setting { isa, thumb: true, syntax: Syntax::Art, here: Address(offset.0.into()) };
    let mut instruction = Instruction::parse(setting, offset, bytes, text);
    if let Some(Address(target)) = instruction.target_address(setting.here) {
        // A branch that the linker will aim has a distance of zero.
        let is_unlinked = match isa {
            Isa::Arm64 => target == u64::from(offset.0),
            Isa::Arm => {
                let is_patchable =
                    ["bl ", "bne.w "].iter().any(|it| instruction.text.starts_with(it));
                is_patchable && target == u64::from(offset.0) + 4
            }
            _ => false,
        };
        instruction.flow = instruction.flow.aimed_at(match u32::try_from(target) {
            Ok(target) if !is_unlinked => Target::Local(Offset(target)),
            _ => Target::Outside,
        });
    }
    instruction
}

/// ART's x86 disassembler knows only some instructions. It cuts any other short, and lists the rest
/// of its bytes as nonsense. It starts afresh at each IR instruction, so the lines of one such
/// instruction are decoded again together. `instructions` are in address order.
pub(crate) fn mend_x86(instructions: &mut Vec<Instruction>) {
    if !instructions.iter().any(is_misread) {
        return;
    }
    let mut mended = Vec::with_capacity(instructions.len());
    let mut groups = instructions.chunk_by(|a, b| a.ir == b.ir && a.end() == b.offset).peekable();
    while let Some(lines) = groups.next() {
        let end = groups.peek().map(|next| next[0].offset);
        let decoded = lines.iter().any(is_misread).then(|| decode_again(lines, end)).flatten();
        mended.extend(decoded.unwrap_or_else(|| lines.to_vec()));
    }
    mended.sort_by_key(|instruction| instruction.offset);
    *instructions = mended;
}

/// Whether an x86 line is not one whole instruction, has a VEX prefix, or reads
/// `unknown opcode 'A4'`.
fn is_misread(line: &Instruction) -> bool {
    matches!(line.operation.isa, Isa::X86 | Isa::X86_64)
        && (line.kind() == Kind::Unknown
            || matches!(line.bytes[..], [0xc4 | 0xc5, ..])
            || line.text.ends_with('\''))
}

/// The last line of nonsense can reach past the code of its IR instruction, which stops at `end`.
/// `None` if the bytes are not whole instructions either.
fn decode_again(lines: &[Instruction], end: Option<Offset>) -> Option<Vec<Instruction>> {
    let (first, last) = (lines.first()?, lines.last()?);
    let code: Vec<u8> = lines.iter().flat_map(|line| line.bytes.iter().copied()).collect();
    let limit = end.unwrap_or(last.end()).min(last.end());
    Disassembler::with(first.operation.isa, false, &code, |mut disassembler| {
        let (mut decoded, mut offset) = (Vec::<Instruction>::new(), first.offset);
        while offset < limit {
            // At the method's end, what the last line swallowed behind a transfer is not code.
            let has_left = decoded.last().is_some_and(|previous| !previous.flow.runs_on());
            if end.is_none() && offset > last.offset && has_left {
                break;
            }
            let listed =
                lines.binary_search_by_key(&offset, |line| line.offset).ok().map(|at| &lines[at]);
            let instruction = match listed {
                Some(line) if !is_misread(line) => line.clone(),
                _ => {
                    let here = Address(offset.0.into());
                    let mut found = disassembler.decode(Offset(offset.0 - first.offset.0), here);
                    if found.is_unknown() {
                        return None;
                    }
                    (found.offset, found.block, found.ir) = (offset, first.block, first.ir);
                    if let Some(target) = found.target_address(here) {
                        let local = u32::try_from(target.0).map(Offset);
                        found.aim(local.map_or(Target::Outside, Target::Local), target);
                    }
                    found
                }
            };
            offset = instruction.end();
            decoded.push(instruction);
        }
        Some(decoded)
    })?
}

/// The instruction set that a line shows, if it shows one. Only dumps older than ART for RISC-V do
/// not name theirs. ART aligns the hexadecimal digits of x86 to the right, and no others.
pub(crate) fn isa_of_line(is_right_aligned: bool, hex: &[u8], text: &str) -> Option<Isa> {
    let operands = Line::new(text).operands;
    let has = |needles: &[&str]| needles.iter().any(|needle| operands.contains(needle));
    if is_right_aligned || hex.len() > 8 {
        return match hex {
            // These bytes are `inc` and `dec` in 32-bit code, and prefixes in 64-bit code.
            [b'4', _] => Some(Isa::X86),
            [b'4', ..] => Some(Isa::X86_64),
            _ if has(&["[e", "esp", "fs:"]) => Some(Isa::X86),
            _ if has(&["[r", "[RIP", "gs:"]) => Some(Isa::X86_64),
            _ => None,
        };
    }
    match operands.as_bytes() {
        _ if hex.len() == 4 => Some(Isa::Arm),
        [b'r', b'0'..=b'9', ..] => Some(Isa::Arm),
        [b'w' | b'x', b'0'..=b'9', ..] => Some(Isa::Arm64),
        _ => None,
    }
}

/// What the listing of x86 or RISC-V shows of a reference to the constants behind the code, whose
/// place is not known until the method is finished.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placeholder {
    Certain,
    /// The linker's placeholders look the same.
    Possible,
}

pub(crate) fn placeholder(instruction: &Instruction) -> Option<Placeholder> {
    let Memory { base, displacement, .. } = instruction.operation.memory().unwrap_or_default();
    match instruction.operation.isa {
        Isa::X86_64
            if base == Some(Register::PC) && displacement == instruction.bytes.len() as i32 =>
        {
            Some(Placeholder::Certain)
        }
        Isa::X86 if displacement == super::patches::X86_PLACEHOLDER => Some(Placeholder::Possible),
        Isa::Riscv64 if instruction.kind() == Kind::PageAddress => Some(Placeholder::Possible),
        _ => None,
    }
}
