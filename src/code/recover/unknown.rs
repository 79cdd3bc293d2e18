//! Instructions that Capstone does not know. Each still has a length, and control passes it.

use crate::graph::Isa;

pub(super) const UNKNOWN: &str = "(unknown)";

/// The length and text of the instruction that `bytes` start with.
pub(super) fn describe(isa: Isa, thumb: bool, bytes: &[u8]) -> (usize, String) {
    let length = match isa {
        Isa::X86 | Isa::X86_64 => x86_length(bytes).unwrap_or(1),
        Isa::Arm if thumb && bytes.get(1).is_none_or(|high| *high < 0xe8) => 2,
        Isa::Riscv64 if bytes[0] & 3 != 3 => 2,
        _ => 4,
    };
    let word = bytes.first_chunk().filter(|_| isa == Isa::Riscv64).copied().map(u32::from_le_bytes);
    (length.min(bytes.len()), word.and_then(riscv_text).unwrap_or_else(|| UNKNOWN.to_owned()))
}

/// The three-register instructions of Zba and Zbb. Android requires them, and every array access
/// and jump table has one.
fn riscv_text(word: u32) -> Option<String> {
    const REGISTERS: &str = "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 \
                             s6 s7 s8 s9 s10 s11 t3 t4 t5 t6";
    let mnemonic = match (word & 0x7f, word >> 25, word >> 12 & 7) {
        (0x33, 0x10, step @ (2 | 4 | 6)) => format!("sh{}add", step / 2),
        (0x3b, 0x10, step @ (2 | 4 | 6)) => format!("sh{}add.uw", step / 2),
        (0x3b, 0x04, 0) => "add.uw".to_owned(),
        (0x33, 0x05, kind @ 4..) => ["min", "minu", "max", "maxu"][kind as usize - 4].to_owned(),
        (0x33, 0x20, 4) => "xnor".to_owned(),
        (0x33, 0x20, 6) => "orn".to_owned(),
        (0x33, 0x20, 7) => "andn".to_owned(),
        _ => return None,
    };
    let register = |at: u32| REGISTERS.split(' ').nth((word >> at & 31) as usize);
    Some(format!("{mnemonic} {}, {}, {}", register(7)?, register(15)?, register(20)?))
}

/// The length of an x86 instruction from an extension newer than Capstone. They all have one shape:
/// prefixes, an opcode map, an opcode, a ModRM byte with its tail, and in map 3 an immediate.
fn x86_length(bytes: &[u8]) -> Option<usize> {
    let prefixes = bytes
        .iter()
        .take(4)
        .take_while(|byte| matches!(byte, 0x66 | 0x67 | 0xf2 | 0xf3 | 0x40..=0x4f))
        .count();
    let (escape, map) = match bytes[prefixes..] {
        [0x62, first, ..] => (4, first & 7),
        [0xc4, first, ..] => (3, first & 31),
        [0xc5, ..] => (2, 1),
        [0x0f, 0x38, ..] => (2, 2),
        [0x0f, 0x3a, ..] => (2, 3),
        [0x0f, ..] => (1, 1),
        _ => return None,
    };
    let (opcode, modrm) = (*bytes.get(prefixes + escape)?, *bytes.get(prefixes + escape + 1)?);
    let has_sib = modrm >> 6 != 3 && modrm & 7 == 4;
    let base = if has_sib { bytes.get(prefixes + escape + 2)? & 7 } else { modrm & 7 };
    let displacement = match modrm >> 6 {
        0 if base == 5 => 4,
        1 => 1,
        2 => 4,
        _ => 0,
    };
    let has_immediate = map == 3 || map == 1 && matches!(opcode, 0x70..=0x73 | 0xc2 | 0xc4..=0xc6);
    Some(prefixes + escape + 2 + usize::from(has_sib) + displacement + usize::from(has_immediate))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn riscv_bit_manipulation_reads_as_in_objdump() {
        assert_eq!(riscv_text(0x2127_c7b3).unwrap(), "sh2add a5, a5, s2");
        assert_eq!(riscv_text(0x08b5_053b).unwrap(), "add.uw a0, a0, a1");
        assert_eq!(riscv_text(0x0ab5_6533).unwrap(), "max a0, a0, a1");
    }

    #[test]
    fn lengths_of_instructions_newer_than_capstone() {
        // As GNU as encodes vaddph zmm1, zmm2, [rax+rbx*4+0x40]; tilezero tmm0; vcmpph k1, zmm0,
        // zmm1, 2.
        assert_eq!(x86_length(&[0x62, 0xf5, 0x6c, 0x48, 0x58, 0x4c, 0x98, 0x01, 0x90]), Some(8));
        assert_eq!(x86_length(&[0xc4, 0xe2, 0x7b, 0x49, 0xc0, 0x90]), Some(5));
        assert_eq!(x86_length(&[0x62, 0xf3, 0x7c, 0x48, 0xc2, 0xc9, 0x02, 0x90]), Some(7));
    }
}
