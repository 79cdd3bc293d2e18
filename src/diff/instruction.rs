//! The text of a stored instruction, reduced to what two builds of the same code have in common.

use std::borrow::Cow;

use super::stored::Instruction;
use crate::graph::assembly::Assembly;

/// Its text, without the numbers that only say where things were put.
pub(super) fn without_addresses(instruction: &Instruction) -> Cow<'_, str> {
    let text = instruction.text.as_str();
    let address_start = if instruction.patched {
        0
    } else if instruction.target.is_some() || text.contains("(addr ") {
        // Earlier operands are real, such as the bit that `tbz` tests.
        text.rfind(',').unwrap_or(0)
    } else if let Some(start) = text.find("[pc") {
        start
    } else {
        return text.into();
    };
    let (kept, address) = text.split_at(address_start);
    let words = address.split(|c: char| !c.is_ascii_alphanumeric());
    let words = words.filter(|word| word.starts_with(|c: char| c.is_ascii_alphabetic()));
    [kept].into_iter().chain(words).collect::<Vec<_>>().join(" ").into()
}

/// Its mnemonic, less what ART and Capstone spell differently: x86 conditions and widths.
pub(super) fn mnemonic(instruction: &Instruction) -> &str {
    let mnemonic = Assembly::new(&instruction.text).mnemonic;
    let family = ["jmp", "j", "cmov", "set", "movsx", "movzx"];
    let family = family.into_iter().find(|start| mnemonic.starts_with(start));
    family.unwrap_or_else(|| mnemonic.trim_end_matches('q'))
}
