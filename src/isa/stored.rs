//! Instructions in stored reports, of which only the text is left.

use std::borrow::Cow;

use super::art;
use super::instruction::DATA;
use super::jit::{self, Part};
use super::kind::Kind;
use super::operation::Operation;
use super::set::Isa;
use super::syntax::Line;
use crate::address::Offset;

/// What a report says of an instruction.
#[derive(Clone, Copy)]
pub(crate) struct Stored<'a> {
    pub(crate) offset: u64,
    pub(crate) text: &'a str,
    /// Where it jumps or branches to within the method.
    pub(crate) target: Option<u64>,
    /// Whether it holds something that may differ in the same code.
    pub(crate) patched: bool,
    /// The start of its IR instruction, as in `i46 BoundsCheck`.
    pub(crate) ir: Option<&'a str>,
}

impl<'a> Stored<'a> {
    /// Its text, without the numbers that only say where things were put.
    pub(crate) fn without_addresses(self) -> Cow<'a, str> {
        let text = self.text;
        let address_start = if self.patched {
            0
        } else if self.target.is_some() || text.contains("(addr ") {
            // Earlier operands are real, such as the bit that `tbz` tests.
            text.rfind(',').or_else(|| text.find(' ')).unwrap_or(0)
        } else if let Some(start) = text.find("[pc") {
            start
        } else {
            return text.into();
        };
        let (kept, address) = text.split_at(address_start);
        let words = address.split(|c: char| !c.is_ascii_alphanumeric());
        let words = words.filter(|word| word.starts_with(|c: char| c.is_ascii_alphabetic()));
        [kept]
            .into_iter()
            .filter(|kept| !kept.is_empty())
            .chain(words)
            .collect::<Vec<_>>()
            .join(" ")
            .into()
    }

    /// Its mnemonic, less what ART and Capstone spell differently: x86 conditions and widths.
    pub(crate) fn mnemonic(self) -> &'a str {
        let mnemonic = Line::new(self.text).mnemonic;
        let family = ["jmp", "j", "cmov", "set", "movsx", "movzx"];
        let family = family.into_iter().find(|start| mnemonic.starts_with(start));
        family.unwrap_or_else(|| mnemonic.trim_end_matches('q'))
    }
}

/// The callee that the text of a recovered instruction names, as in `call 0x1180 ; f`.
pub(crate) fn callee(text: &str) -> Option<&str> {
    Some(Line::new(text).comment).filter(|name| !name.is_empty())
}

/// A dumped method's code, in address order, without the addresses that the JIT built into it. Two
/// methods are the same code if these lines are equal. `None` if it has no such address, so that
/// its hash says all there is to say.
pub(crate) fn without_jit_addresses(isa: Isa, code: &[Stored]) -> Option<Vec<String>> {
    let parts = jit_parts(isa, code);
    parts.iter().flatten().next()?;
    // An address takes more instructions or fewer, so targets are given by their line.
    let kept: Vec<_> =
        code.iter().zip(parts).filter(|(_, part)| *part != Some(Part::Further)).collect();
    let lines = kept.iter().map(|&(&instruction, part)| {
        let essence = Stored { patched: instruction.patched || part.is_some(), ..instruction }
            .without_addresses();
        let target =
            instruction.target.map(|to| kept.partition_point(|(other, _)| other.offset < to));
        match part {
            Some(Part::First) => {
                format!("address {:?}", Line::new(instruction.text).split_operands().next())
            }
            _ => format!("{essence} {target:?}"),
        }
    });
    Some(lines.collect())
}

fn jit_parts(isa: Isa, code: &[Stored]) -> Vec<Option<Part>> {
    let ir_of = |instruction: &Stored| {
        let mut words = instruction.ir.unwrap_or_default().split(' ');
        let has_id =
            words.next().is_some_and(|id| id.get(1..).is_some_and(|it| it.parse::<u32>().is_ok()));
        (has_id, words.next().unwrap_or_default().to_owned())
    };
    if matches!(isa, Isa::X86 | Isa::X86_64) {
        // x86 is parsed from bytes, which a report lacks. Its hash covers all addresses but those
        // of the counters of branches.
        let is_counter = |instruction: &Stored| {
            let text = instruction.text;
            ir_of(instruction).1 == "If" && (text.starts_with("movabs") || text.contains(" * 2 + "))
        };
        return code.iter().map(|it| is_counter(it).then_some(Part::Displacement)).collect();
    }
    let parse = |instruction: &Stored| {
        let offset = Offset(instruction.offset as u32);
        let operation = match instruction.text {
            DATA => Operation::new(isa, Kind::Unknown),
            text => art::instruction(isa, offset, &[], text.to_owned()).operation,
        };
        let (has_id, kind) = ir_of(instruction);
        (operation, jit::embeds_addresses(has_id, &kind))
    };
    let operations: Vec<_> = code.iter().map(parse).collect();
    (0..code.len()).map(|index| jit::part(index, |at| operations.get(at).copied())).collect()
}
