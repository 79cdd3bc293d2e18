//! One instruction of a function at a time: where it leads, and the data that it reads.

use std::ops::Range;

use super::image::Image;
use super::no_return::never_returns;
use crate::graph::{Address, ColdParts, Flow, Instruction, Isa, Offset, Symbol, Target};
use crate::isa::{self, Disassembler, Kind, Register, patches};
use crate::names::demangle;

pub(super) struct Decoder<'a> {
    pub(super) image: &'a dyn Image,
    pub(super) isa: Isa,
    pub(super) thumb: bool,
    pub(super) start: Address,
    pub(super) code: &'a [u8],
    size: u32,
    cold_parts: &'a ColdParts,
    disassembler: Disassembler<'a>,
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
    image: &dyn Image,
    function: &Symbol,
    cold_parts: &ColdParts,
    work: impl FnOnce(Decoder) -> T,
) -> Option<T> {
    let (isa, thumb, start) = (image.isa(), image.is_thumb(function.start), function.start);
    let mut code = std::borrow::Cow::Borrowed(
        image.code(function).filter(|_| function.size <= super::LARGEST_FUNCTION)?,
    );
    for part in cold_parts.all() {
        code.to_mut().resize(part.offset.index(), 0);
        code.to_mut().extend(image.code(&part.symbol)?);
    }
    let code = &code[..];
    Disassembler::with(isa, thumb, code, |disassembler| {
        let size = function.size;
        work(Decoder {
            image,
            isa,
            thumb,
            start,
            code,
            size,
            cold_parts,
            disassembler,
            base: None,
            opened: None,
        })
    })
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
        self.isa == Isa::Arm && !self.image.states_mode(self.start)
    }

    /// What an ARM instruction at `offset` sees in the pc when it addresses data.
    pub(super) fn arm_pc(&self, offset: Offset) -> u64 {
        isa::arm_pc(self.address_of(offset).0, self.thumb)
    }

    pub(super) fn decode(&mut self, offset: Offset) -> Decoded {
        let mut instruction = self.disassembler.decode(offset, self.address_of(offset));
        let referenced = self.referenced(&instruction);
        let (destination, never_returns) =
            self.aim(&mut instruction, referenced.map(|(address, _)| address));
        let data = referenced.and_then(|(address, width)| {
            let start = self.offset_of(address).filter(|_| width > 0)?.index();
            Some(start..self.code.len().min(start + width))
        });
        Decoded { instruction, data, destination, never_returns }
    }

    /// Sets the target of a transfer, and names it. Returns the code outside the function that it
    /// leads to, and whether that is a function that never returns.
    fn aim(
        &mut self,
        instruction: &mut Instruction,
        referenced: Option<u64>,
    ) -> (Option<Address>, bool) {
        if instruction.flow.target().is_none() {
            return (None, false);
        }
        let direct = instruction.target_address(self.address_of(instruction.offset));
        let local = direct.and_then(|address| self.offset_of(address.0));
        if let Some(address) = direct {
            instruction.aim(local.map_or(Target::Outside, Target::Local), address);
        }
        let recurses = instruction.flow == Flow::Call(Target::Local(Offset(0)));
        let is_named = local
            .is_none_or(|to| recurses || self.is_cold(to) && !self.is_cold(instruction.offset));
        // RISC-V forms a far target in a register. The others read it from a slot.
        let (address, slot) = match self.isa {
            Isa::Riscv64 => (direct.or(referenced.map(Address)), None),
            _ => (direct, referenced.map(Address)),
        };
        let (destination, name) = match (address, slot) {
            _ if !is_named => (None, None),
            (Some(address), _) => {
                (local.is_none().then_some(address), self.image.name_of_code(address))
            }
            (None, Some(slot)) => {
                (Some(self.image.code_in_slot(slot)), self.image.name_in_slot(slot))
            }
            (None, None) => (None, None),
        };
        let next = self.address_of(instruction.end());
        let fetches_pc =
            direct == Some(next) || name.as_ref().is_some_and(|name| name.contains("get_pc_thunk"));
        if self.isa == Isa::X86 && instruction.flow.is_call() && fetches_pc {
            self.base = Some(next.0);
        }
        if direct.is_some_and(|target| self.is_detour(instruction, target)) {
            instruction.mark_as_detour();
        }
        let Some(name) = name else { return (destination, false) };
        instruction.name_callee(&demangle(&name), &name);
        (destination, never_returns(&name))
    }

    /// Whether the linker put this jump to `target` in place of an instruction, to avoid erratum
    /// 843419 of the Cortex-A53. ART's compiled code leaves by a direct jump for no other reason.
    fn is_detour(&self, jump: &Instruction, target: Address) -> bool {
        if (self.isa, jump.flow) != (Isa::Arm64, Flow::Jump(Target::Outside)) {
            return false;
        }
        let (image, here) = (self.image, self.address_of(jump.offset));
        image.is_managed()
            || image.number_at(target, 8).is_some_and(|code| patches::is_thunk(here, target, code))
    }

    /// The address that an instruction forms from the pc, and how many bytes it reads there.
    pub(super) fn referenced(&mut self, instruction: &Instruction) -> Option<(u64, usize)> {
        let operation = &instruction.operation;
        let here = self.address_of(instruction.offset).0;
        let address = operation.distance().map(|distance| here.wrapping_add_signed(distance));
        match (self.isa, operation.kind) {
            (Isa::X86, _) => self.x86_constant(instruction),
            (Isa::X86_64, _) => {
                operation.memory().and(Some((address?, self.x86_width(instruction))))
            }
            (Isa::Riscv64, Kind::PageAddress) => {
                self.opened = Some((instruction.end(), address?));
                Some((address?, 0))
            }
            (Isa::Riscv64, _) => self.riscv_second_half(instruction),
            (_, Kind::Address | Kind::PageAddress) => Some((address?, 0)),
            // A pool gives even the smallest literal a word.
            (_, Kind::Load) => Some((address?, operation.memory()?.size.max(4).into())),
            _ => None,
        }
    }

    fn x86_width(&self, instruction: &Instruction) -> usize {
        // In ART's x86 code, everything from the first constant on is data.
        if self.image.is_managed() {
            self.code.len()
        } else {
            usize::from(instruction.kind() != Kind::Address)
        }
    }

    /// The constant behind ART's code that a 32-bit x86 instruction reads relative to `self.base`.
    fn x86_constant(&mut self, instruction: &Instruction) -> Option<(u64, usize)> {
        let (base, operation) = (self.base?, &instruction.operation);
        let Some(memory) = operation.memory() else {
            // GCC moves the pc on to the global offset table.
            if operation.kind == Kind::Add && base == self.address_of(instruction.offset).0 {
                let distance = operation.immediate(1).unwrap_or(0);
                self.base = Some(base.wrapping_add_signed(distance) & 0xffff_ffff);
            }
            return None;
        };
        let address = base.wrapping_add_signed(memory.displacement.into());
        // A field of an object can have the same form, so the address must lie behind the code, and
        // hold a floating-point number or a jump table.
        let is_long = instruction.bytes.ends_with(&memory.displacement.to_le_bytes());
        let follows_code =
            self.offset_of(address).is_some_and(|at| at > instruction.offset && at.0 % 4 == 0);
        let is_x87 = matches!(instruction.bytes[0], 0xd8..=0xdf);
        let has_vector = (0..2).filter_map(|at| operation.register(at)).any(Register::is_vector);
        let is_constant =
            (has_vector || is_x87 || memory.scale == 4) && !operation.mentions(Register::SP);
        (self.image.is_managed() && is_long && follows_code && is_constant)
            .then(|| (address, self.x86_width(instruction)))
    }

    /// `auipc` gives the upper bits of an address, and the next instruction the lower.
    fn riscv_second_half(&mut self, instruction: &Instruction) -> Option<(u64, usize)> {
        let (_, upper) = self.opened.take().filter(|(next, _)| *next == instruction.offset)?;
        let operation = &instruction.operation;
        let (lower, width) = match operation.memory() {
            Some(memory) if operation.kind == Kind::Load => {
                (memory.displacement.into(), memory.size)
            }
            Some(memory) => (memory.displacement.into(), 0),
            None => (operation.immediate(operation.count().checked_sub(1)?).unwrap_or(0), 0),
        };
        Some((upper.wrapping_add_signed(lower), width.into()))
    }
}
