//! The length and text of instructions that are newer than Capstone.
//!
//! iced knows all but the newest. Those of APX are told by rewriting them as the older
//! instructions that they extend, and of any other only the length is worked out.

use iced_x86::{Formatter, IntelFormatter, MemorySizeOptions};

use super::decode::decode;
use crate::isa::set::Isa;

/// The length of the instruction that `bytes` start with, and its text if it is known.
pub(in crate::isa) fn describe(isa: Isa, bytes: &[u8]) -> (usize, Option<String>) {
    let known = text(isa, bytes).or_else(|| if isa == Isa::X86_64 { apx(bytes) } else { None });
    match known {
        Some((length, text)) => (length, Some(text)),
        None => (usual_length(bytes).unwrap_or(1), None),
    }
}

/// In Capstone's spelling, so that a listing reads as one.
fn text(isa: Isa, bytes: &[u8]) -> Option<(usize, String)> {
    let instruction = decode(isa, bytes)?;
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_space_after_operand_separator(true);
    options.set_space_between_memory_add_operators(true);
    options.set_rip_relative_addresses(true);
    options.set_memory_size_options(MemorySizeOptions::Always);
    let mut text = String::new();
    formatter.format(&instruction, &mut text);
    Some((instruction.len(), text))
}

/// How many of the older prefixes stand before the opcode or its escape.
fn prefixes(bytes: &[u8]) -> usize {
    let is_prefix =
        |byte: &&u8| matches!(byte, 0x2e | 0x3e | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3 | 0x40..=0x4f);
    bytes.iter().take(4).take_while(is_prefix).count()
}

/// An APX instruction in the encoding that it extends, which has 16 registers instead of 32.
struct Legacy<'a> {
    prefixes: &'a [u8],
    /// The one of `66`, `f3` and `f2` that an EVEX prefix stands for.
    implied: Option<u8>,
    /// The low four bits of a REX prefix: W, R, X and B.
    rex: u8,
    /// The fifth bits of the registers, in the places of R, X and B.
    upper: u8,
    opcode: &'a [u8],
    /// From the ModRM byte on.
    rest: &'a [u8],
}

fn apx(bytes: &[u8]) -> Option<(usize, String)> {
    let (prefixes, rest) = bytes.split_at(prefixes(bytes));
    match *rest {
        [0xd5, 0x00, 0xa1, ref rest @ ..] => {
            let target = u64::from_le_bytes(*rest.first_chunk()?);
            Some((prefixes.len() + 11, format!("jmpabs {target:#x}")))
        }
        [0xd5, payload, opcode, ref rest @ ..] => {
            let opcode = &[0x0f, opcode][usize::from(payload < 0x80)..];
            let (rex, upper) = (payload & 15, payload >> 4 & 7);
            let (tail, text) =
                Legacy { prefixes, implied: None, rex, upper, opcode, rest }.text()?;
            Some((prefixes.len() + 3 + tail, text))
        }
        [0x62, first, second, third, opcode, ref rest @ ..] if first & 7 == 4 => {
            let (tail, text) = promoted(prefixes, [first, second, third], opcode, rest)?;
            Some((prefixes.len() + 5 + tail, text))
        }
        _ => None,
    }
}

/// Map 4 of EVEX holds integer instructions that gained a destination of their own, can leave the
/// flags alone, or compare only under a condition. Most bits of the prefix are inverted.
fn promoted(prefixes: &[u8], evex: [u8; 3], opcode: u8, rest: &[u8]) -> Option<(usize, String)> {
    const CONDITIONS: [&str; 16] =
        ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "t", "f", "l", "ge", "le", "g"];
    let [first, second, third] = evex;
    let mut implied = [None, Some(0x66), Some(0xf3), Some(0xf2)][usize::from(second & 3)];
    let opcode: &[u8] = match opcode {
        0x40..=0x4f if implied == Some(0xf2) => {
            implied = None;
            &[0x0f, opcode + 0x50]
        }
        0x40..=0x4f | 0xa5 | 0xad | 0xaf => &[0x0f, opcode],
        0x24 | 0x2c => &[0x0f, opcode + 0x80],
        0x60 | 0x61 => &[0x0f, 0x38, opcode + 0x90],
        0x66 => &[0x0f, 0x38, 0xf6],
        0x88 => &[0xf3, 0x0f, 0xb8],
        0xf4 | 0xf5 => &[0xf3, 0x0f, opcode - 0x38],
        0x00..=0x3b
        | 0x69
        | 0x6b
        | 0x80..=0x85
        | 0x8f
        | 0xc0
        | 0xc1
        | 0xd0..=0xd3
        | 0xf6
        | 0xf7
        | 0xfe
        | 0xff => &[opcode],
        _ => return None,
    };
    let rex = second >> 7 << 3 | !first >> 5;
    let upper = (!first >> 4 & 1) << 2 | (!second >> 2 & 1) << 1 | first >> 3 & 1;
    let (tail, text) = Legacy { prefixes, implied, rex, upper, opcode, rest }.text()?;
    let (mnemonic, operands) = text.split_once(' ')?;
    let number = (!third >> 3 & 1) << 4 | !second >> 3 & 15;
    let text = match mnemonic {
        "cmp" | "test" => format!("c{mnemonic}{} {operands}", CONDITIONS[usize::from(third & 15)]),
        _ if third & 0x10 == 0
            || mnemonic.starts_with("set")
            || matches!(opcode, [0x69 | 0x6b]) =>
        {
            text
        }
        "push" | "pop" => format!("{mnemonic}2 {}, {operands}", general(number, 8)),
        _ => {
            let first = operands.split([' ', ',']).next()?;
            let sized = ["byte", "word", "dword", "qword"].iter().position(|&size| size == first);
            let width = sized.map(|power| 1 << power).or_else(|| Some(named(first)?.1))?;
            format!("{mnemonic} {}, {operands}", general(number, width))
        }
    };
    Some((tail, text))
}

impl Legacy<'_> {
    /// How many bytes follow its opcode, and its text.
    fn text(&self) -> Option<(usize, String)> {
        // A prefix that is part of the opcode comes before REX, like any other.
        let (mandatory, opcode) =
            self.opcode.split_at(usize::from(matches!(self.opcode, [0xf3, _, ..])));
        let encode = |rex: u8| {
            let rest = &self.rest[..self.rest.len().min(10)];
            let head =
                [self.prefixes, self.implied.as_slice(), mandatory, &[0x40 | rex], opcode].concat();
            let (length, text) = text(Isa::X86_64, &[&head, rest].concat())?;
            Some((length.checked_sub(head.len())?, text))
        };
        // A register that has a fifth bit is decoded with its fourth bit set, so that an index is
        // never taken for absent. Clearing that bit again shows which word of the text it is.
        let is_boundary = |c: char| !c.is_ascii_alphanumeric();
        let (tail, text) = encode(self.rex | self.upper)?;
        let mut words: Vec<_> = text.split_inclusive(is_boundary).map(str::to_owned).collect();
        for field in [4, 2, 1].into_iter().filter(|field| self.upper & field != 0) {
            let (_, other) = encode((self.rex | self.upper) & !field)?;
            let others = other.split(is_boundary).chain(std::iter::repeat(""));
            let mut pairs = text.split(is_boundary).zip(others).enumerate();
            let differing =
                pairs.find_map(
                    |(at, (word, other))| {
                        if word == other { None } else { Some((at, word, named(word)?)) }
                    },
                );
            if let Some((at, name, (number, width))) = differing {
                let number = 16 + number % 8 + if self.rex & field == 0 { 0 } else { 8 };
                words[at] = words[at].replace(name, &general(number, width));
            }
        }
        Some((tail, words.concat()))
    }
}

/// The name of a general register of that width in bytes.
fn general(number: u8, width: u8) -> String {
    const OLDEST: [&str; 8] = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"];
    match (OLDEST.get(usize::from(number)), width) {
        (Some(name), 1) => format!("{}l", name.trim_end_matches('x')),
        (Some(name), 2) => (*name).to_owned(),
        (Some(name), 4) => format!("e{name}"),
        (Some(name), _) => format!("r{name}"),
        (None, 1) => format!("r{number}b"),
        (None, 2) => format!("r{number}w"),
        (None, 4) => format!("r{number}d"),
        (None, _) => format!("r{number}"),
    }
}

/// The number and width of the general register of that name.
fn named(name: &str) -> Option<(u8, u8)> {
    let mut all = (0..32).flat_map(|number| [8, 4, 2, 1].map(|width| (number, width)));
    all.find(|&(number, width)| general(number, width) == name)
}

/// Every other extension has one shape: prefixes, an opcode map, an opcode, a ModRM byte with its
/// tail, and in map 3 an immediate.
fn usual_length(bytes: &[u8]) -> Option<usize> {
    let prefixes = prefixes(bytes);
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
