//! One machine instruction of a method.

use smallvec::SmallVec;

use super::effects::Effects;
use super::flow::{Flow, Target};
use super::kind::{Data, Kind, Trait};
use super::operand::Operand;
use super::operation::Operation;
use super::set::Isa;
use super::syntax::{Line, Syntax, split_at_byte};
use super::{arm, arm64, riscv, x86};
use crate::address::{Address, Offset};

/// The text of bytes that no decoder knows.
pub(super) const UNKNOWN: &str = "(unknown)";
/// The text of bytes that are no instruction.
pub(super) const DATA: &str = "(data)";

#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    pub(crate) offset: Offset,
    /// In memory order.
    pub(crate) bytes: SmallVec<[u8; 16]>,
    /// Only for display.
    pub(crate) text: Box<str>,
    pub(crate) operation: Operation,
    pub(crate) flow: Flow,
    callee: Option<Box<Callee>>,
    pub(crate) block: usize,
    pub(crate) ir: Option<usize>,
    /// Whether the method's hash leaves it out: it lies in a cold part, or only a sample revealed it.
    pub(crate) unhashed: bool,
}

#[derive(Clone, Debug)]
struct Callee {
    /// Where its name starts in the instruction's text.
    name_at: usize,
    /// The name as `code_hash` spells it, in the rare case that it is shown otherwise.
    hashed: Option<Box<str>>,
}

// A large program has millions of these.
const _: () = assert!(size_of::<Instruction>() <= 136);

/// Where an instruction lies, and who wrote its text.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    pub(super) isa: Isa,
    pub(super) thumb: bool,
    pub(super) syntax: Syntax,
    /// What the text takes for the instruction's address.
    pub(super) here: Address,
}

impl Instruction {
    /// The target of a direct transfer is left [`Target::Indirect`], for [`Self::aim`].
    pub(super) fn parse(setting: Setting, offset: Offset, bytes: &[u8], text: String) -> Self {
        let (line, here) = (Line::new(&text), setting.here.0);
        let (mut operation, flow) = match setting.isa {
            Isa::X86 | Isa::X86_64 => x86::parse(setting.isa, bytes, line.mnemonic),
            Isa::Arm => arm::parse(&line, here, setting.thumb, setting.syntax),
            Isa::Arm64 => arm64::parse(&line, here),
            Isa::Riscv64 => riscv::parse(&line),
        };
        // ART's comments name the field of the thread that is read, such as a runtime entry point.
        operation.set(Trait::LoadsCardTable, line.comment == "card_table");
        let names_callee = flow.is_call() && line.comment.starts_with(char::is_alphabetic);
        let name_at = text.len() - line.comment.len();
        Self {
            offset,
            bytes: SmallVec::from_slice(bytes),
            callee: names_callee.then(|| Box::new(Callee { name_at, hashed: None })),
            text: text.into(),
            operation,
            flow,
            block: 0,
            ir: None,
            unhashed: false,
        }
    }

    pub(crate) fn end(&self) -> Offset {
        Offset(self.offset.0.saturating_add(self.bytes.len() as u32))
    }

    pub(crate) fn kind(&self) -> Kind {
        self.operation.kind
    }

    /// Whether no decoder knows it, so that even its length is a guess.
    pub(crate) fn is_unknown(&self) -> bool {
        &*self.text == UNKNOWN
    }

    /// The registers and memory that it reads and writes, unless it is unknown. They are exact for
    /// x86 and arm64. They are worked out on each call, so keep them if they are needed often.
    pub(crate) fn effects(&self) -> Option<Effects> {
        let operation = &self.operation;
        if operation.kind == Kind::Unknown || operation.is(Trait::Detour) {
            return None;
        }
        let link = match operation.isa {
            Isa::X86 | Isa::X86_64 => return x86::effects(operation.isa, &self.bytes),
            Isa::Arm => arm::LINK,
            Isa::Arm64 => arm64::LINK,
            Isa::Riscv64 => riscv::LINK,
        };
        Some(Effects::of_operands(operation, self.flow, link))
    }

    /// Where a direct call, jump or branch leads, if it lies at `here`. A dump comes
    /// before linking, so it does not know the addresses outside the method.
    pub(crate) fn target_address(&self, here: Address) -> Option<Address> {
        let (Kind::Transfer, Some(Operand::Relative(distance))) =
            (self.kind(), self.operation.last())
        else {
            return None;
        };
        let address = here.0.wrapping_add_signed(distance);
        let is_32_bit = self.operation.isa == Isa::X86;
        Some(Address(if is_32_bit { address & 0xffff_ffff } else { address }))
    }

    /// The name of the function that it calls or jumps to, where the listing or the file says.
    pub(crate) fn callee(&self) -> Option<&str> {
        self.text.get(self.callee.as_ref()?.name_at..)
    }

    /// The same, as `code_hash` spells it.
    pub(crate) fn hashed_callee(&self) -> Option<&str> {
        self.callee.as_ref()?.hashed.as_deref().or_else(|| self.callee())
    }

    /// Its text in the parts that a page styles apart: the first word, the rest, and the comment.
    pub(crate) fn text_parts(&self) -> [&str; 3] {
        let (code, comment) = split_at_byte(&self.text, b';');
        let (mnemonic, operands) = split_at_byte(code, b' ');
        [mnemonic, operands.trim(), comment.trim()]
    }

    /// Makes a direct transfer lead to `target`, which lies at `address`. The text then gives a
    /// target within the method as an offset.
    pub(crate) fn aim(&mut self, target: Target, address: Address) {
        self.flow = self.flow.aimed_at(target);
        let shown = if let Target::Local(offset) = target { offset.0.into() } else { address.0 };
        let before = self.text.rsplit_once(' ').map_or("", |(before, _)| before);
        self.text = format!("{before} {shown:#x}").into();
    }

    pub(crate) fn name_callee(&mut self, name: &str, hashed: &str) {
        let hashed = (name != hashed).then(|| hashed.into());
        self.text = [&self.text, " ; ", name].concat().into();
        self.callee = Some(Box::new(Callee { name_at: self.text.len() - name.len(), hashed }));
    }

    /// Shows its callee under another name, which does not change the code's hash.
    pub(crate) fn rename_callee(&mut self, rename: impl FnOnce(&str) -> String) {
        let Some(callee) = &mut self.callee else { return };
        let (before, name) = self.text.split_at(callee.name_at);
        callee.hashed.get_or_insert_with(|| name.into());
        self.text = [before, &rename(name)].concat().into();
    }

    /// Takes back what was read into bytes that turn out to be no instruction.
    pub(crate) fn mark_as_data(&mut self, data: Data) {
        self.operation = Operation::new(self.operation.isa, Kind::Unknown);
        self.operation.data = Some(data);
        (self.flow, self.text, self.callee) = (Flow::Data, DATA.into(), None);
    }

    /// Lets control pass a jump that only leads to a displaced instruction, and straight back.
    pub(crate) fn mark_as_detour(&mut self) {
        self.operation.set(Trait::Detour, true);
        self.flow = Flow::Next;
    }
}
