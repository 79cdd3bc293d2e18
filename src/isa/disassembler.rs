//! Instructions from machine code, with Capstone's text.

use std::cell::RefCell;

use capstone::{Arch, Capstone, DisasmIter, ExtraMode, Mode};
use rustc_hash::FxHashMap;

use super::instruction::{Instruction, Setting, UNKNOWN};
use super::kind::Trait;
use super::set::Isa;
use super::syntax::Syntax;
use super::{riscv, x86};
use crate::address::{Address, Offset};

thread_local! {
    /// By instruction set, and whether it is Thumb. Opening one costs as much as a small function.
    static ENGINES: RefCell<FxHashMap<(Isa, bool), Capstone>> = RefCell::default();
}

pub(crate) struct Disassembler<'a> {
    engine: DisasmIter<'a, 'a>,
    isa: Isa,
    thumb: bool,
    code: &'a [u8],
}

impl Disassembler<'_> {
    /// Lends `work` a disassembler for `code`. Calls can be nested.
    pub(crate) fn with<T>(
        isa: Isa,
        thumb: bool,
        code: &[u8],
        work: impl FnOnce(Disassembler) -> T,
    ) -> Option<T> {
        let key = (isa, thumb);
        let capstone =
            ENGINES.with_borrow_mut(|engines| engines.remove(&key)).or_else(|| open(isa, thumb))?;
        let engine = capstone.disasm_iter(code, 0).ok()?;
        let result = work(Disassembler { engine, isa, thumb, code });
        ENGINES.with_borrow_mut(|engines| engines.insert(key, capstone));
        Some(result)
    }

    /// The instruction at `offset` in the code, whose address is `here`. One that no decoder knows still has
    /// a length, and control passes it. A direct transfer has yet to be [aimed](Instruction::aim).
    pub(crate) fn decode(&mut self, offset: Offset, here: Address) -> Instruction {
        let setting = Setting { isa: self.isa, thumb: self.thumb, syntax: Syntax::Capstone, here };
        let rest = &self.code[offset.index()..];
        self.engine.reset(rest, here.0);
        // Capstone takes some of APX's instructions for vector instructions.
        let is_apx = self.isa == Isa::X86_64 && matches!(rest, [0x62, map, ..] if map & 7 == 4);
        let known = if is_apx { None } else { self.engine.next() }.map(|found| {
            let (mnemonic, operands) =
                (found.mnemonic().unwrap_or_default(), found.op_str().unwrap_or_default());
            (found.len(), [mnemonic, if operands.is_empty() { "" } else { " " }, operands].concat())
        });
        let is_beyond_capstone = known.is_none();
        let (length, text) = known.unwrap_or_else(|| self.beyond_capstone(rest));
        let mut instruction = Instruction::parse(setting, offset, &rest[..length], text);
        instruction.operation.set(Trait::BeyondCapstone, is_beyond_capstone);
        instruction
    }

    fn beyond_capstone(&self, bytes: &[u8]) -> (usize, String) {
        let Self { isa, thumb, .. } = *self;
        let (length, text) = match isa {
            Isa::X86 | Isa::X86_64 => x86::describe(isa, bytes),
            Isa::Arm if thumb && bytes.get(1).is_none_or(|high| *high < 0xe8) => (2, None),
            Isa::Riscv64 if bytes[0] & 3 != 3 => (2, None),
            Isa::Riscv64 => {
                let word = bytes.first_chunk().copied().map(u32::from_le_bytes);
                (4, word.and_then(riscv::bit_manipulation))
            }
            Isa::Arm | Isa::Arm64 => (4, None),
        };
        (length.min(bytes.len()), text.unwrap_or_else(|| UNKNOWN.to_owned()))
    }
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
