//! iced's decoder, and its registers in our terms.

use iced_x86::{Decoder, DecoderOptions, Instruction};

use crate::isa::operand::Segment;
use crate::isa::register::Register;
use crate::isa::set::Isa;

/// The instruction that `bytes` start with, as if it lay at address 0.
pub(super) fn decode(isa: Isa, bytes: &[u8]) -> Option<Instruction> {
    let bitness = if isa == Isa::X86 { 32 } else { 64 };
    let instruction = Decoder::new(bitness, bytes, DecoderOptions::NONE).decode();
    (!instruction.is_invalid()).then_some(instruction)
}

/// `None` for segment and system registers.
pub(in crate::isa) fn register(register: iced_x86::Register) -> Option<Register> {
    let whole = register.full_register();
    let number = whole.number() as u8;
    Some(match whole {
        iced_x86::Register::RSP => Register::SP,
        _ if whole.is_gpr() => Register::general(number),
        _ if whole.is_vector_register() => Register::vector(number),
        _ if whole.is_ip() => Register::PC,
        _ if whole.is_k() => Register::predicate(number),
        _ if whole.is_st() || whole.is_mm() => Register::x87(number),
        _ => return None,
    })
}

pub(super) fn segment(register: iced_x86::Register) -> Option<Segment> {
    match register {
        iced_x86::Register::FS => Some(Segment::Fs),
        iced_x86::Register::GS => Some(Segment::Gs),
        _ => None,
    }
}
