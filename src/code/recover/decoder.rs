//! One instruction at a time, with Capstone: its text, where it leads, and the data it reads.

use std::cell::RefCell;
use std::fmt::Write;
use std::ops::Range;

use capstone::{Arch, Capstone, DisasmIter, ExtraMode, Mode};
use rustc_hash::FxHashMap;

use super::unknown;
use crate::code::Binary;
use crate::code::calls::never_returns;
use crate::graph::assembly::{Assembly, number};
use crate::graph::{Address, ColdParts, Flow, Instruction, Isa, Offset, Symbol, Target};

thread_local! {
    /// By instruction set, and whether it is Thumb. Opening one costs as much as a small function.
    static ENGINES: RefCell<FxHashMap<(Isa, bool), Option<Capstone>>> = RefCell::default();
}

pub(super) struct Decoder<'a> {
    pub(super) binary: &'a Binary,
    pub(super) isa: Isa,
    pub(super) thumb: bool,
    pub(super) start: Address,
    pub(super) code: &'a [u8],
    size: u32,
    cold_parts: &'a ColdParts,
    engine: DisasmIter<'a, 'a>,
    /// What 32-bit x86 code, which cannot address relative to the pc, keeps in a register.
    pub(super) base: Option<u64>,
    /// The address that the instruction before put in a register, where a pair forms one.
    opened: Option<(Offset, u64)>,
}

pub(super) struct Decoded {
    pub(super) instruction: Instruction,
    /// Bytes of the function that it reads as data.
    pub(super) data: Option<Range<usize>>,
    pub(super) destination: Option<Address>,
    pub(super) never_returns: bool,
}

pub(super) fn with<T>(
    binary: &Binary,
    function: &Symbol,
    cold_parts: &ColdParts,
    work: impl FnOnce(Decoder) -> T,
) -> Option<T> {
    let (isa, thumb, start) = (binary.elf.isa, binary.is_thumb(function.start), function.start);
    let mut code = std::borrow::Cow::Borrowed(
        binary.code(function).filter(|_| function.size <= super::LARGEST_FUNCTION)?,
    );
    for part in cold_parts.all() {
        code.to_mut().resize(part.offset.index(), 0);
        code.to_mut().extend(binary.code(&part.symbol)?);
    }
    let code = &code[..];
    ENGINES.with_borrow_mut(|engines| {
        let engine = engines.entry((isa, thumb)).or_insert_with(|| open(isa, thumb)).as_ref()?;
        let engine = engine.disasm_iter(code, start.0).ok()?;
        Some(work(Decoder {
            binary,
            isa,
            thumb,
            start,
            code,
            size: function.size,
            cold_parts,
            engine,
            base: None,
            opened: None,
        }))
    })
}

fn open(isa: Isa, thumb: bool) -> Option<Capstone> {
    let (arch, mode, extra) = match isa {
        Isa::X86 => (Arch::X86, Mode::Mode32, None),
        Isa::X86_64 => (Arch::X86, Mode::Mode64, None),
        Isa::Arm => (Arch::ARM, if thumb { Mode::Thumb } else { Mode::Arm }, Some(ExtraMode::V8)),
        Isa::Arm64 => (Arch::ARM64, Mode::Arm, None),
        Isa::Riscv64 => (Arch::RISCV, Mode::RiscV64, Some(ExtraMode::RiscVC)),
    };
    Capstone::new_raw(arch, mode, extra.into_iter(), None).ok()
}

impl Decoder<'_> {
    /// The smallest distance between two instructions.
    pub(super) fn alignment(&self) -> usize {
        match self.isa {
            Isa::X86 | Isa::X86_64 => 1,
            Isa::Arm if !self.thumb => 4,
            Isa::Arm64 => 4,
            _ => 2,
        }
    }

    pub(super) fn offset_of(&self, address: u64) -> Option<Offset> {
        Address(address)
            .offset_in(self.start, self.size)
            .or_else(|| self.cold_parts.offset_of(Address(address)))
    }
    pub(super) fn address_of(&self, offset: Offset) -> Address {
        self.cold_parts.address_of(self.start, offset)
    }
    pub(super) fn is_cold(&self, offset: Offset) -> bool {
        offset.0 >= self.size
    }
    pub(super) fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let cold = self.cold_parts.all().iter().map(|part| part.offset.index()..part.end().index());
        std::iter::once(0..self.size as usize).chain(cold)
    }
    pub(super) fn is_mode_guessed(&self) -> bool {
        self.isa == Isa::Arm && self.binary.symbols.at(self.start).is_none()
    }

    /// What an ARM instruction at `offset` sees in the pc when it addresses data.
    pub(super) fn arm_pc(&self, offset: Offset) -> u64 {
        self.address_of(offset).0.wrapping_add(if self.thumb { 4 } else { 8 }) & !3
    }

    /// An instruction that Capstone does not know still has a length, and control passes it.
    pub(super) fn decode(&mut self, offset: Offset) -> Decoded {
        let rest = &self.code[offset.index()..];
        self.engine.reset(rest, self.address_of(offset).0);
        let known = self.engine.next().map(|found| {
            let (mnemonic, operands) =
                (found.mnemonic().unwrap_or_default(), found.op_str().unwrap_or_default());
            (found.len(), [mnemonic, if operands.is_empty() { "" } else { " " }, operands].concat())
        });
        let (length, text) = known.unwrap_or_else(|| unknown::describe(self.isa, self.thumb, rest));
        let mut instruction = Instruction::new(offset, &rest[..length], text, Flow::Next);
        let referenced = self.referenced(&instruction);
        let mut destination = None;
        let never_returns =
            self.aim(&mut instruction, referenced.map(|(address, _)| address), &mut destination);
        let data = referenced.and_then(|(address, width)| {
            let start = self.offset_of(address).filter(|_| width > 0)?.index();
            Some(start..self.code.len().min(start + width))
        });
        Decoded { instruction, data, destination, never_returns }
    }

    /// Sets the flow, and shows its target as an offset or a name. Returns whether it calls a
    /// function that never returns.
    fn aim(
        &mut self,
        instruction: &mut Instruction,
        referenced: Option<u64>,
        destination: &mut Option<Address>,
    ) -> bool {
        let here = self.address_of(instruction.offset).0;
        let mut direct = None;
        instruction.flow = Flow::of(self.isa, &Assembly::new(&instruction.text), |named| {
            // Capstone prints a RISC-V target as a distance.
            let address = if self.isa == Isa::Riscv64 {
                here.wrapping_add(named as u64)
            } else {
                named as u64
            };
            self.offset_of(*direct.insert(address)).map_or(Target::Outside, Target::Local)
        });
        let (Flow::Call(target) | Flow::Jump(target) | Flow::Branch(target)) = instruction.flow
        else {
            return false;
        };
        let text = &mut instruction.text;
        if let Some(address) = direct {
            text.truncate(text.rfind(' ').map_or(0, |at| at + 1));
            let shown = if let Target::Local(offset) = target { offset.0.into() } else { address };
            let _ = write!(text, "{shown:#x}");
        }
        let recurses = instruction.flow == Flow::Call(Target::Local(Offset(0)));
        *destination = match (direct, referenced) {
            _ if matches!(target, Target::Local(_)) => None,
            (Some(address), _) => Some(Address(address)),
            (None, Some(address)) if self.isa == Isa::Riscv64 => Some(Address(address)),
            (None, Some(slot)) => Some(self.binary.code_in_slot(Address(slot))),
            _ => None,
        };
        let name = match (direct, referenced) {
            _ if matches!(target, Target::Local(to) if !self.is_cold(to) || self.is_cold(instruction.offset))
                && !recurses =>
            {
                None
            }
            (Some(address), _) => self.binary.name_of_code(Address(address)),
            (None, Some(address)) if self.isa == Isa::Riscv64 => {
                self.binary.name_of_code(Address(address))
            }
            (None, Some(slot)) => self.binary.name_in_slot(Address(slot)),
            (None, None) => None,
        };
        let fetches_pc = direct == Some(here.wrapping_add(5))
            || name.as_ref().is_some_and(|name| name.contains("get_pc_thunk"));
        if self.isa == Isa::X86 && instruction.flow.is_call() && fetches_pc {
            self.base = Some(here.wrapping_add(5));
        }
        name.is_some_and(|name| {
            text.extend([" ; ", &name]);
            never_returns(&name)
        })
    }

    /// The address that an instruction forms from the pc, and how many bytes it reads there.
    pub(super) fn referenced(&mut self, instruction: &Instruction) -> Option<(u64, usize)> {
        let text = instruction.text.as_str();
        let worth_a_look = match self.isa {
            Isa::X86_64 => text.contains("[rip"),
            Isa::X86 => self.base.is_some(),
            Isa::Arm | Isa::Arm64 => {
                ["ld", "vld", "ad"].iter().any(|start| text.starts_with(start))
            }
            Isa::Riscv64 => true,
        };
        let assembly = worth_a_look.then(|| Assembly::new(text))?;
        let displaced = |base: u64| base.wrapping_add(assembly.displacement().unwrap_or(0) as u64);
        let is_managed = self.binary.elf.is_oat();
        // In ART's x86 code, everything from the first constant on is data.
        let x86_width =
            if is_managed { self.code.len() } else { usize::from(assembly.mnemonic != "lea") };
        let width = match assembly.operands.bytes().next()? {
            _ if assembly.mnemonic.starts_with("ad") => 0,
            _ if assembly.mnemonic == "ldrsw" => 4,
            b'q' => 16,
            b'x' | b'd' => 8,
            _ if assembly.mnemonic.starts_with("ldrd") => 8,
            _ => 4,
        };
        match self.isa {
            Isa::X86_64 => Some((displaced(self.address_of(instruction.end()).0), x86_width)),
            Isa::X86
                if assembly.mnemonic == "add"
                    && assembly.memory().is_none()
                    && self.base == Some(self.address_of(instruction.offset).0) =>
            {
                // GCC moves the pc on to the global offset table.
                self.base = self.base.map(|pc| {
                    pc.wrapping_add(assembly.last_number().unwrap_or(0) as u64) & 0xffff_ffff
                });
                None
            }
            Isa::X86 => {
                let is_long =
                    instruction.bytes.ends_with(&(assembly.displacement()? as u32).to_le_bytes());
                let address = displaced(self.base?);
                // A field of an object can have the same form, so the address must lie behind the
                // code.
                let follows_code = self
                    .offset_of(address)
                    .is_some_and(|at| at > instruction.offset && at.0 % 4 == 0);
                let is_constant =
                    text.contains("xmm") || text.contains("*4") || text.starts_with('f');
                (is_managed && is_long && follows_code && is_constant && !text.contains("esp"))
                    .then_some((address, x86_width))
            }
            Isa::Arm64 if assembly.memory().is_none() && !assembly.mnemonic.starts_with("add") => {
                Some((assembly.last_number()? as u64, width))
            }
            Isa::Arm64 => None,
            Isa::Arm => {
                let pc = self.arm_pc(instruction.offset);
                if assembly.mnemonic.starts_with("adr")
                    || assembly.mnemonic.starts_with("add") && assembly.operand(1) == "pc"
                {
                    return Some((pc.wrapping_add(assembly.last_number()? as u64), 0));
                }
                let memory = assembly.memory()?;
                (memory == "pc" || memory.starts_with("pc, #")).then(|| (displaced(pc), width))
            }
            Isa::Riscv64 => self.riscv_pair(instruction, &assembly),
        }
    }

    /// `auipc` gives the upper bits of an address, and the next instruction the lower.
    fn riscv_pair(
        &mut self,
        instruction: &Instruction,
        assembly: &Assembly,
    ) -> Option<(u64, usize)> {
        if assembly.mnemonic == "auipc" {
            let upper = i64::from((assembly.last_number()? << 12) as i32);
            let address = self.address_of(instruction.offset).0.wrapping_add(upper as u64);
            self.opened = Some((instruction.end(), address));
            return Some((address, 0));
        }
        let (_, upper) = self.opened.take().filter(|(next, _)| *next == instruction.offset)?;
        let last = assembly.operands.rsplit(' ').next()?;
        let lower = number(last.split('(').next()?).unwrap_or(0);
        let width = match assembly.mnemonic {
            "ld" | "fld" => 8,
            "lw" | "lwu" | "flw" => 4,
            _ => 0,
        };
        Some((upper.wrapping_add(lower as u64), width))
    }
}
