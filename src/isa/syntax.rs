//! The syntax of a line of disassembly, in ART's spelling or Capstone's.
//!
//! ARM, arm64 and RISC-V are parsed from their text, with the grammar of operands that they share.

use super::kind::{Condition, Trait};
use super::operand::{Memory, Operand, Shift, ShiftKind, Writeback};
use super::operation::Operation;
use super::register::{Register, Registers};

#[derive(Clone, Copy, Debug)]
pub(super) struct Line<'a> {
    /// Without x86's prefixes.
    pub(super) mnemonic: &'a str,
    pub(super) operands: &'a str,
    /// What follows a `;`.
    pub(super) comment: &'a str,
}

impl<'a> Line<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let (code, comment) = split_at_byte(text, b';');
        let (mut mnemonic, mut operands) = split_at_byte(code, b' ');
        while matches!(mnemonic, "lock" | "rep" | "repe" | "repz" | "repne" | "notrack" | "bnd") {
            (mnemonic, operands) = split_at_byte(operands, b' ');
        }
        Self { mnemonic, operands: operands.trim_ascii_end(), comment: comment.trim_ascii() }
    }

    /// Commas in brackets and braces do not separate operands.
    pub(super) fn split_operands(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let mut rest = self.operands;
        std::iter::from_fn(move || {
            if rest.is_empty() {
                return None;
            }
            let mut depth = 0;
            let comma = rest.bytes().position(|byte| {
                depth +=
                    i32::from(matches!(byte, b'[' | b'{')) - i32::from(matches!(byte, b']' | b'}'));
                byte == b',' && depth == 0
            });
            let (operand, others) = comma.map_or((rest, ""), |at| (&rest[..at], &rest[at + 1..]));
            rest = others;
            Some(operand.trim_ascii())
        })
    }
}

pub(super) fn split_at_byte(text: &str, separator: u8) -> (&str, &str) {
    let at = text.bytes().position(|byte| byte == separator);
    at.map_or((text, ""), |at| (&text[..at], &text[at + 1..]))
}

/// A decimal or hexadecimal constant, with or without `#` and a sign.
pub(super) fn number(word: &str) -> Option<i64> {
    let word = word.trim_start_matches(['#', '+']);
    let (negative, digits) = word.strip_prefix('-').map_or((false, word), |rest| (true, rest));
    let value = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    value.ok().map(|value| if negative { (value as i64).wrapping_neg() } else { value as i64 })
}

pub(super) fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}

/// A register as an operand names it.
#[derive(Clone, Copy)]
pub(super) struct Named {
    pub(super) register: Register,
    /// In bytes: that of one lane if it picks one, as `v0.s[1]` does.
    pub(super) width: u8,
    /// Whether it is divided into several lanes, as `v0.4s` is.
    pub(super) is_packed: bool,
}

impl Named {
    pub(super) fn scalar(register: Register, width: u8) -> Self {
        Self { register, width, is_packed: false }
    }
}

/// An instruction set's names for registers.
pub(super) type Names = fn(&str) -> Option<Named>;

/// Adds the operands of `line` to `operation`. A memory operand's size is that of the list before
/// it, if there is one.
pub(super) fn read_operands(operation: &mut Operation, line: &Line, names: Names) {
    let mut list_size = 0;
    for text in line.split_operands() {
        // What follows an address is added to its base afterwards.
        if let Some(memory) = operation.memory_mut() {
            memory.writeback = Some(Writeback::After);
            add_term(memory, text, names);
        } else if let Some(inside) = text.strip_prefix('[') {
            operation
                .push(Operand::Memory(Memory { size: list_size, ..address(inside, names) }), 0);
        } else if let Some(inside) = text.strip_prefix('{') {
            list_size = read_list(operation, inside, names);
        } else if let Some(named) = names(text.trim_end_matches('!')) {
            operation.set(Trait::Packed, named.is_packed);
            operation.push(Operand::Register(named.register), named.width);
        } else {
            read_other(operation, text, names);
        }
    }
}

fn read_other(operation: &mut Operation, text: &str, names: Names) {
    // ART repeats a constant in decimal, and gives an address behind its distance.
    let (word, rest) = split_at_byte(text, b' ');
    let listed_address = rest.strip_prefix("(addr ").map(|rest| split_at_byte(rest, b')').0);
    if let Some(value) = number(listed_address.unwrap_or(word)) {
        operation.push(Operand::Immediate(value), 0);
    } else if let Some(shift) = shift(text) {
        operation.shift = Some(shift);
        if let Some(amount) = names(rest) {
            operation.push(Operand::Register(amount.register), amount.width);
        }
    } else if let Some(condition) = Condition::of_arm(text) {
        operation.condition = Some(condition);
        operation.set(Trait::ReadsFlags, true);
    } else if let Some((displacement, base)) =
        text.strip_suffix(')').and_then(|it| it.split_once('('))
    {
        // RISC-V's `8(sp)`.
        let base = names(base).map(|named| named.register);
        let displacement = number(displacement).unwrap_or(0) as i32;
        operation.push(Operand::Memory(Memory { base, displacement, ..Memory::default() }), 0);
    } else {
        operation.push(Operand::Other, 0);
    }
}

/// From what follows the `[`.
fn address(inside: &str, names: Names) -> Memory {
    let (terms, after) = split_at_byte(inside, b']');
    let (base, terms) = split_at_byte(terms, b',');
    // 32-bit ARM gives an alignment behind the base: `[r0:128]`.
    let base = names(split_at_byte(base, b':').0.trim_ascii()).map(|named| named.register);
    let writeback = after.starts_with('!').then_some(Writeback::Before);
    let mut memory = Memory { base, writeback, ..Memory::default() };
    terms.split(',').for_each(|term| add_term(&mut memory, term.trim_ascii(), names));
    memory
}

fn add_term(memory: &mut Memory, term: &str, names: Names) {
    if let Some(value) = number(term) {
        memory.displacement = value as i32;
    } else if let Some(index) = names(term.trim_start_matches(['-', '+'])) {
        (memory.index, memory.scale) = (Some(index.register), 1);
    } else if let Some(Shift { kind: ShiftKind::Left | ShiftKind::SignedLeft, amount }) =
        shift(term)
    {
        memory.scale = 1_u8.checked_shl(amount.into()).unwrap_or(0);
    }
}

fn shift(text: &str) -> Option<Shift> {
    let (name, amount) = split_at_byte(text, b' ');
    let kind = match name {
        "lsl" | "msl" | "uxtb" | "uxth" | "uxtw" | "uxtx" => ShiftKind::Left,
        "sxtb" | "sxth" | "sxtw" | "sxtx" => ShiftKind::SignedLeft,
        "lsr" | "asr" | "ror" | "rrx" => ShiftKind::Right,
        _ => return None,
    };
    Some(Shift { kind, amount: number(amount).unwrap_or(0) as u8 })
}

/// From what follows the `{`. Returns the size of all that it lists.
fn read_list(operation: &mut Operation, inside: &str, names: Names) -> u8 {
    let (mut registers, mut size) = (Registers::default(), 0_u8);
    for item in split_at_byte(inside, b'}').0.split(',') {
        let (first, last) = split_at_byte(item.trim_ascii(), b'-');
        let Some(named) = names(first) else { continue };
        operation.set(Trait::Packed, named.is_packed);
        registers.insert(named.register);
        size = size.saturating_add(named.width);
        // ART gives a row of vector registers by its ends: `{s16-s19}`.
        if let Some(last) = names(last).filter(|last| last.register.is_vector()) {
            let mut register = named.register;
            while register != last.register {
                register = register.vector_after(1);
                registers.insert(register);
            }
            size = 0;
        }
    }
    operation.push(Operand::List(registers), 0);
    size
}

/// Whether a listing gives addresses as ART does, or as Capstone does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    Art,
    Capstone,
}

/// Turns the last operand, if it is a number, from an address into its distance from `here`.
pub(super) fn make_relative(operation: &mut Operation, here: u64) {
    if let Some(Operand::Immediate(address)) = operation.last() {
        let distance = address.wrapping_sub(here as i64);
        operation.replace(operation.count() - 1, Operand::Relative(distance), 0);
    }
}
