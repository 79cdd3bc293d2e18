//! The calls of a function and its jumps to other functions, found by reading its bytes in order.
//!
//! This makes no [`Instruction`](super::Instruction), and so is fast enough for every function that
//! a call stack passes through. It knows x86 and arm64, where perf follows frame pointers.

use iced_x86::{Decoder, DecoderOptions, FlowControl};

use super::set::Isa;
use crate::address::{Address, Offset};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Exit {
    pub(crate) offset: Offset,
    /// If not, it is a jump, and the function that it reaches returns to this one's caller.
    pub(crate) is_call: bool,
    pub(crate) destination: Destination,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Destination {
    Direct(Address),
    /// Whatever address is stored at this one.
    Slot(Address),
    Computed,
}

/// The exits of `code`, which lies at `start`. Computed jumps are left out, since nearly all are
/// switches. `None` for another instruction set.
pub(crate) fn exits(isa: Isa, code: &[u8], start: Address) -> Option<Vec<Exit>> {
    let mut exits: Vec<Exit> = match isa {
        Isa::X86 | Isa::X86_64 => x86(isa, code, start).filter_map(|(exit, _)| exit).collect(),
        Isa::Arm64 => {
            let words = code.as_chunks::<4>().0.iter().zip((0..).step_by(4));
            words.filter_map(|(&word, at)| arm64(word, start, Offset(at))).collect()
        }
        Isa::Arm | Isa::Riscv64 => return None,
    };
    exits.retain(|exit| match exit.destination {
        _ if exit.is_call => true,
        Destination::Direct(to) => to.offset_in(start, code.len() as u32).is_none(),
        Destination::Slot(_) => true,
        Destination::Computed => false,
    });
    Some(exits)
}

/// Where the call leads that `code`, which lies at `start`, ends with. Without reading from the
/// start, an x86 instruction can only be guessed, so the result must be checked against the symbols.
pub(crate) fn last_call(isa: Isa, code: &[u8], start: Address) -> Option<Destination> {
    // On x86, these are a relative call and a call through a slot.
    let lengths: &[usize] = if isa == Isa::Arm64 { &[4] } else { &[5, 6] };
    lengths.iter().find_map(|&length| {
        let offset = Offset(code.len().checked_sub(length)? as u32);
        let bytes = &code[offset.index()..];
        let exit = match isa {
            Isa::X86 | Isa::X86_64 => {
                x86(isa, bytes, start.plus(offset)).next().filter(|it| it.1 == length)?.0
            }
            Isa::Arm64 => arm64(*bytes.first_chunk()?, start, offset),
            Isa::Arm | Isa::Riscv64 => None,
        };
        Some(exit.filter(|exit| exit.is_call)?.destination)
    })
}

/// For each instruction, the transfer that it is, and its length.
fn x86(isa: Isa, code: &[u8], start: Address) -> impl Iterator<Item = (Option<Exit>, usize)> {
    let bits = if isa == Isa::X86 { 32 } else { 64 };
    let decoder = Decoder::with_ip(bits, code, start.0, DecoderOptions::NO_INVALID_CHECK);
    decoder.into_iter().map(move |instruction| {
        let flow = instruction.flow_control();
        let destination = match flow {
            // A system call also counts as a call, and has no operand.
            _ if instruction.op_count() == 0 => None,
            FlowControl::Call
            | FlowControl::UnconditionalBranch
            | FlowControl::ConditionalBranch => {
                Some(Destination::Direct(Address(instruction.near_branch_target())))
            }
            FlowControl::IndirectCall | FlowControl::IndirectBranch => {
                Some(if instruction.is_ip_rel_memory_operand() {
                    Destination::Slot(Address(instruction.ip_rel_memory_address()))
                } else {
                    Destination::Computed
                })
            }
            _ => None,
        };
        let offset = Offset(instruction.ip().wrapping_sub(start.0) as u32);
        let is_call = matches!(flow, FlowControl::Call | FlowControl::IndirectCall);
        (destination.map(|destination| Exit { offset, is_call, destination }), instruction.len())
    })
}

fn arm64(bytes: [u8; 4], start: Address, offset: Offset) -> Option<Exit> {
    let word = u32::from_le_bytes(bytes);
    if word & 0x7c00_0000 == 0x1400_0000 {
        // `b` and `bl` have a signed distance of 26 bits, in words.
        let distance = (word << 6).cast_signed() >> 4;
        let to = Address(start.plus(offset).0.wrapping_add_signed(distance.into()));
        return Some(Exit {
            offset,
            is_call: word >> 31 == 1,
            destination: Destination::Direct(to),
        });
    }
    let is_blr = word & 0xfee0_0000 == 0xd620_0000;
    is_blr.then_some(Exit { offset, is_call: true, destination: Destination::Computed })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arm64_calls_and_tail_calls_are_found_and_local_jumps_are_not() {
        // bl -0x100; b -4; blr x1; b +0x200
        let code = [0x97ff_ffc0_u32, 0x17ff_ffff, 0xd63f_0020, 0x1400_0080].map(u32::to_le_bytes);
        let (code, start) = (code.as_flattened(), Address(0x1000));
        let found = exits(Isa::Arm64, code, start).unwrap();
        let direct = |address| Destination::Direct(Address(address));
        assert_eq!(
            Vec::from_iter(found.iter().map(|it| (it.offset.0, it.is_call, it.destination))),
            [
                (0, true, direct(0xf00)),
                (8, true, Destination::Computed),
                (12, false, direct(0x120c))
            ]
        );
        assert_eq!(last_call(Isa::Arm64, &code[..4], start), Some(direct(0xf00)));
        assert_eq!(last_call(Isa::Arm64, code, start), None);
    }
}
