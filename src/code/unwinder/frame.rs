//! The registers of one frame, and the step to those of its caller.

use std::sync::Arc;

use framehop::aarch64::{ArchAarch64, PtrAuthMask, UnwindRegsAarch64};
use framehop::x86_64::{ArchX86_64, Reg, UnwindRegsX86_64};
use framehop::{Arch, Cache, FrameAddress, Unwinder};

use super::tables::{Row, Rule};
use crate::cursor::Cursor;
use crate::graph::Isa;

/// The rules that framehop has decoded. Each thread has its own.
#[derive(Default)]
pub(crate) struct RuleCache {
    x86_64: Cache<ArchX86_64>,
    arm64: Cache<ArchAarch64>,
}

/// Why a frame has no caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    Outermost,
    /// The caller lies beyond the copy of the stack.
    EndOfCopy,
    /// The rule led to nonsense.
    Lost,
}

pub(crate) struct Frame<'a> {
    address: FrameAddress,
    registers: Registers,
    stack: Stack<'a>,
}

enum Registers {
    X86_64(UnwindRegsX86_64),
    Arm64(UnwindRegsAarch64),
}

impl<'a> Frame<'a> {
    /// The innermost frame. `registers` go by their DWARF numbers, and `stack` starts at the stack
    /// pointer.
    pub(crate) fn new(isa: Isa, pc: u64, registers: &[u64; 32], stack: &'a [u8]) -> Self {
        let (start, registers) = if isa == Isa::Arm64 {
            (registers[31], Registers::Arm64(arm64_registers(pc, registers)))
        } else {
            (registers[7], Registers::X86_64(x86_64_registers(pc, registers)))
        };
        let stack = Stack { start, bytes: stack, was_exceeded: false };
        Self { address: FrameAddress::InstructionPointer(pc), registers, stack }
    }

    /// Where it goes on.
    pub(crate) fn pc(&self) -> u64 {
        self.address.address()
    }

    /// An address in the instruction that it is at. A return address is already past the call.
    pub(crate) fn position(&self) -> u64 {
        self.address.address_for_lookup()
    }

    /// Whether a sample or a signal stopped it, and not a call of its own.
    pub(crate) fn is_interrupted(&self) -> bool {
        !self.address.is_return_address()
    }

    /// Becomes its caller's frame.
    #[inline]
    pub(crate) fn step(&mut self, rule: Rule, cache: &mut RuleCache) -> Result<(), Stop> {
        let Self { address, registers, stack } = self;
        let row = if let Rule::Table(row) = rule { Some(row) } else { None };
        let caller = match (rule, registers) {
            (Rule::Entry, _) => Err(Stop::Outermost),
            (Rule::Stub, Registers::X86_64(registers)) => pop_return_address(registers, stack),
            (Rule::Stub, Registers::Arm64(registers)) => returning_to(registers.lr()),
            (Rule::SignalReturn, Registers::Arm64(registers)) => leave_signal(registers, stack),
            (_, Registers::Arm64(registers)) => {
                unwind(row, *address, registers, &mut cache.arm64, stack)
            }
            (_, Registers::X86_64(registers)) => {
                let rbx = registers.get(Reg::RBX);
                let caller = unwind(row, *address, registers, &mut cache.x86_64, stack);
                let saved_at =
                    row.and_then(|row| registers.sp().checked_add_signed(row.saved_rbx?));
                let saved = saved_at.and_then(|address| stack.word(address));
                if let Some(rbx) = registers.get(Reg::RBX).or(saved).or(rbx) {
                    registers.set(Reg::RBX, rbx);
                }
                caller
            }
        };
        // framehop guesses where it cannot read what a rule asks for.
        if stack.was_exceeded {
            return Err(Stop::EndOfCopy);
        }
        *address = caller?;
        Ok(())
    }
}

/// Follows `row`, or else the frame pointer.
#[inline]
fn unwind<A: Arch>(
    row: Option<Row>,
    mut address: FrameAddress,
    registers: &mut A::UnwindRegs,
    cache: &mut Cache<A>,
    stack: &mut Stack,
) -> Result<FrameAddress, Stop> {
    if let Some(row) = row {
        address = match address {
            FrameAddress::InstructionPointer(_) => FrameAddress::InstructionPointer(row.address.0),
            FrameAddress::ReturnAddress(_) => returning_to(row.address.0.wrapping_add(1))?,
        };
    }
    let (module, read) = (row.map(|row| row.module), &mut |at| stack.read(at).map_err(|_| ()));
    Unwinder::<A, Arc<[u8]>>::unwind_frame_with_module(module, address, registers, cache, read)
        .map_err(|_| Stop::Lost)?
        .ok_or(Stop::Outermost)
}

fn returning_to(address: u64) -> Result<FrameAddress, Stop> {
    FrameAddress::from_return_address(address).ok_or(Stop::Lost)
}

fn pop_return_address(
    registers: &mut UnwindRegsX86_64,
    stack: &mut Stack,
) -> Result<FrameAddress, Stop> {
    let address = stack.read(registers.sp())?;
    registers.set_sp(registers.sp().wrapping_add(8));
    registers.set_ip(address);
    returning_to(address)
}

/// Linux keeps the interrupted registers in the `rt_sigframe` at the stack pointer.
fn leave_signal(
    registers: &mut UnwindRegsAarch64,
    stack: &mut Stack,
) -> Result<FrameAddress, Stop> {
    /// A `siginfo`, the head of a `ucontext` and the fault's address come first.
    const X0: u64 = 128 + 176 + 8;
    let mut saved = [0; 33];
    for (value, number) in saved.iter_mut().zip(0..) {
        *value = stack.read(registers.sp().wrapping_add(X0 + 8 * number))?;
    }
    let [general @ .., pc] = saved;
    *registers = arm64_registers(pc, &general);
    Ok(FrameAddress::InstructionPointer(pc))
}

fn x86_64_registers(pc: u64, values: &[u64; 32]) -> UnwindRegsX86_64 {
    use Reg::*;
    let mut registers = UnwindRegsX86_64::new(pc, values[7], values[6]);
    let all = [RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15];
    for (register, &value) in all.into_iter().zip(values) {
        registers.set(register, value);
    }
    registers
}

fn arm64_registers(pc: u64, values: &[u64; 32]) -> UnwindRegsAarch64 {
    /// No kernel gives a process fewer than 39 bits of addresses.
    const SMALLEST_ADDRESS_SPACE: u64 = (1 << 39) - 1;
    let [.., fp, lr, sp] = *values;
    // A signed return address has its signature in the bits above the process's addresses. Stacks
    // lie near the top of those.
    let mask = PtrAuthMask::from_max_known_address(pc | sp | SMALLEST_ADDRESS_SPACE);
    let mut registers = UnwindRegsAarch64::new_with_ptr_auth_mask(mask, lr, sp, fp);
    registers.set_callee_saved_from_sample(std::array::from_fn(|index| values[19 + index]));
    registers
}

struct Stack<'a> {
    start: u64,
    bytes: &'a [u8],
    /// Whether something was asked for that a longer copy would have had.
    was_exceeded: bool,
}

impl Stack<'_> {
    #[inline]
    fn word(&self, address: u64) -> Option<u64> {
        let offset = usize::try_from(address.checked_sub(self.start)?).ok()?;
        Cursor(self.bytes.get(offset..)?).u64()
    }

    #[inline]
    fn read(&mut self, address: u64) -> Result<u64, Stop> {
        const USUAL_STACK_SIZE: u64 = 8 << 20;
        let word = self.word(address);
        self.was_exceeded |= word.is_none() && address.wrapping_sub(self.start) < USUAL_STACK_SIZE;
        word.ok_or(Stop::Lost)
    }
}
