//! The registers and the top of the stack that a sample holds with `--call-graph dwarf`, and the
//! interface to what unwinds them. That needs the compiled files, which this folder does not read.

use std::path::PathBuf;

use linux_perf_event_reader::SampleFormat;

use super::attrs::Attr;
use super::chain_list::Verdict;
use super::files::Location;
use super::sample::Sample;
use crate::cursor::Cursor;
use crate::graph::{Family, Isa};

/// Unwinds the stacks of one recording.
pub(crate) trait Unwinder: Sync {
    /// One for each thread.
    fn walker(&self) -> Box<dyn Walker + '_>;

    /// For each mapped file whose tables were used, its number and where it was found.
    fn files_used(&self) -> Vec<(u32, PathBuf)>;
}

pub(crate) trait Walker: Send {
    /// Adds the callers of `stack` to `callers`, the nearest first. `locate` says what the process
    /// had mapped at an address.
    fn walk(
        &mut self,
        stack: &StackCopy,
        locate: &mut dyn FnMut(u64) -> Option<Location>,
        callers: &mut Vec<Caller>,
    ) -> Verdict;
}

/// An address in a process.
#[derive(Clone, Copy)]
pub(crate) enum Caller {
    ReturnsTo(u64),
    /// A signal arrived there.
    InterruptedAt(u64),
}

pub(crate) struct StackCopy<'a> {
    /// x86_64 or arm64.
    pub(crate) isa: Isa,
    pub(crate) pc: u64,
    /// By their DWARF numbers. One that was not recorded is zero.
    pub(crate) registers: [u64; 32],
    /// From the stack pointer up.
    pub(crate) bytes: &'a [u8],
}

/// The same as the record has it.
pub(super) struct RawCopy<'a> {
    is_64_bit: bool,
    /// Which registers there are, by the kernel's numbers.
    mask: u64,
    registers: &'a [[u8; 8]],
    bytes: &'a [u8],
    /// Whether the kernel copied as much as it was asked to.
    pub(super) is_full: bool,
}

impl<'a> RawCopy<'a> {
    /// `None` in a thread of the kernel's own, and where simpleperf has unwound the sample.
    pub(super) fn of(sample: &Sample<'a>, attr: &Attr) -> Option<Self> {
        const ABI_64: u64 = 2;
        let has = |field| attr.layout.sample_format.contains(field);
        if !has(SampleFormat::REGS_USER | SampleFormat::STACK_USER) {
            return None;
        }
        let mut rest = Cursor(sample.rest);
        if has(SampleFormat::RAW) && !has(SampleFormat::BRANCH_STACK) {
            rest.sized()?;
        }
        if attr.counts_at_branches {
            rest.words(sample.branches.len() as u64)?;
        }
        let abi = rest.u64().filter(|&abi| abi != 0)?;
        let registers = rest.words(attr.user_registers.count_ones().into())?;
        let room = rest.u64()?;
        let mut bytes = rest.bytes(room)?;
        if room > 0 {
            bytes = Cursor(bytes).bytes(rest.u64()?)?;
        }
        let is_full = room > 0 && bytes.len() as u64 == room;
        Some(Self {
            is_full,
            is_64_bit: abi == ABI_64,
            mask: attr.user_registers,
            registers,
            bytes,
        })
    }

    /// `None` for a processor whose stacks are not unwound.
    pub(super) fn isa(&self, family: Option<Family>) -> Option<Isa> {
        // What recorders ask for. It tells the processor where an unfinished file does not.
        const ALL_OF_X86_64: u64 = 0xff_0fff;
        const ALL_OF_ARM64: u64 = (1 << 33) - 1;
        match family {
            _ if !self.is_64_bit => None,
            Some(Family::X86) => Some(Isa::X86_64),
            Some(Family::Arm) => Some(Isa::Arm64),
            None if self.mask == ALL_OF_X86_64 => Some(Isa::X86_64),
            None if self.mask & ALL_OF_ARM64 == ALL_OF_ARM64 => Some(Isa::Arm64),
            _ => None,
        }
    }

    pub(super) fn decode(&self, isa: Isa) -> StackCopy<'a> {
        /// The kernel's number for each DWARF number.
        const X86_64: [u32; 16] = [0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23];
        let mut by_kernel_number = [0; 64];
        let mut mask = self.mask;
        for value in self.registers {
            by_kernel_number[mask.trailing_zeros() as usize] = u64::from_le_bytes(*value);
            mask &= mask - 1;
        }
        let mut registers = [0; 32];
        let pc = if isa == Isa::Arm64 {
            registers.copy_from_slice(&by_kernel_number[..32]);
            by_kernel_number[32]
        } else {
            registers[..16]
                .copy_from_slice(&X86_64.map(|number| by_kernel_number[number as usize]));
            by_kernel_number[8]
        };
        StackCopy { isa, pc, registers, bytes: self.bytes }
    }
}
