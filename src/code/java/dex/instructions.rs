//! Decodes Dalvik's bytecode as far as is needed to recognise it in compiled code.

use smallvec::SmallVec;

use super::{Dex, Table};
use crate::graph::bytecode::{Action, Arithmetic, Call, Field, Operation};

/// The cases of all switches of one method. Switches could otherwise share one huge table.
const MOST_CASES: usize = 1 << 16;

/// A method's code, from one instruction on.
#[derive(Clone, Copy)]
struct Units<'a>(&'a [[u8; 2]]);

impl Units<'_> {
    fn unit(self, at: usize) -> Option<u16> {
        self.0.get(at).map(|&unit| u16::from_le_bytes(unit))
    }

    fn short(self, at: usize) -> Option<i64> {
        Some((self.unit(at)? as i16).into())
    }

    fn int(self, at: usize) -> Option<i64> {
        Some(self.short(at + 1)? << 16 | i64::from(self.unit(at)?))
    }

    fn opcode(self) -> u8 {
        self.0[0][0]
    }

    /// The byte beside the opcode: a register, two of them, or a small constant.
    fn operand(self) -> u8 {
        self.0[0][1]
    }

    /// The length of the table that starts here, if it is a switch's or an array's.
    fn payload_length(self) -> Option<usize> {
        let size = usize::from(self.unit(1)?);
        match self.unit(0)? {
            0x100 => Some(4 + size * 2),
            0x200 => Some(2 + size * 4),
            0x300 => Some(4 + size.checked_mul(self.int(2)? as u32 as usize)?.div_ceil(2)),
            _ => None,
        }
    }

    fn length(self) -> usize {
        match self.opcode() {
            0x18 => 5,
            0xfa | 0xfb => 4,
            0x03 | 0x06 | 0x09 | 0x14 | 0x17 | 0x1b | 0x24..=0x26 | 0x2a..=0x2c => 3,
            0x6e..=0x72 | 0x74..=0x78 | 0xe9 | 0xea | 0xfc | 0xfd => 3,
            0x02 | 0x05 | 0x08 | 0x13 | 0x15 | 0x16 | 0x19 | 0x1a | 0x1c | 0x1f | 0x20 => 2,
            0x22 | 0x23 | 0x29 | 0x2d..=0x3d | 0x44..=0x6d | 0x90..=0xaf | 0xd0..=0xf2 => 2,
            0xfe | 0xff => 2,
            _ => 1,
        }
    }

    fn is_floating(self) -> bool {
        matches!(self.opcode(), 0x2d..=0x30 | 0x7f | 0x80 | 0x82 | 0x83 | 0x85..=0x8c)
            || matches!(self.opcode(), 0xa6..=0xaf | 0xc6..=0xcf)
    }

    fn literal(self) -> Option<i64> {
        match self.opcode() {
            0x12 => Some((self.operand() as i8 >> 4).into()),
            0x13 | 0x16 | 0xd0..=0xd7 => self.short(1),
            0x14 | 0x17 => self.int(1),
            0x15 => Some(self.short(1)? << 16),
            0x18 => Some(self.int(3)? << 32 | self.int(1)? & 0xffff_ffff),
            0x19 => Some(self.short(1)? << 48),
            0x38..=0x3d => Some(0),
            0xd8..=0xe2 => Some(self.short(1)? >> 8),
            _ => None,
        }
    }

    /// The registers of a comparison or of arithmetic on two registers, the right one first.
    fn sources(self) -> Option<[u8; 2]> {
        match self.opcode() {
            0x2d..=0x31 | 0x90..=0xaf => Some(self.unit(1)?.to_be_bytes()),
            0x32..=0x37 | 0xb0..=0xcf => Some([self.operand() >> 4, self.operand() & 0xf]),
            _ => None,
        }
    }

    fn written_register(self) -> Option<u8> {
        match self.opcode() {
            0x01 | 0x04 | 0x07 | 0x12 | 0x20 | 0x21 | 0x23 | 0x52..=0x58 | 0x7b..=0x8f => {
                Some(self.operand() & 0xf)
            }
            0xb0..=0xd7 => Some(self.operand() & 0xf),
            0x02 | 0x05 | 0x08 | 0x0a..=0x0d | 0x13..=0x1c | 0x22 | 0x2d..=0x31 | 0x44..=0x4a => {
                Some(self.operand())
            }
            0x60..=0x66 | 0x90..=0xaf | 0xd8..=0xe2 => Some(self.operand()),
            _ => None,
        }
    }
}

/// `None` if the code is damaged.
pub(super) fn operations(dex: &Dex, code: &[[u8; 2]]) -> Option<Vec<Operation>> {
    let mut operations = Vec::new();
    // What each register was last given, in the order of the code. It serves only as a clue.
    let mut constants = [None; 256];
    let mut pc = 0;
    while pc < code.len() {
        let units = Units(&code[pc..]);
        if let Some(length) = units.payload_length() {
            pc = pc.checked_add(length)?;
            continue;
        }
        let action = action(dex, units)?;
        let in_register =
            || units.sources()?.into_iter().find_map(|source| constants[usize::from(source)]);
        let literal = units.literal().or_else(in_register);
        if let Some(register) = units.written_register() {
            constants[usize::from(register)] =
                if action == Action::Constant { literal } else { None };
        }
        let (successors, is_floating) = (SmallVec::new(), units.is_floating());
        operations.push(Operation {
            pc: pc as u32,
            action,
            rank: 0,
            successors,
            literal,
            is_floating,
        });
        pc += units.length();
    }
    link(&mut operations, code)?;
    rank(&mut operations);
    Some(operations)
}

fn action(dex: &Dex, units: Units) -> Option<Action> {
    use Arithmetic::*;
    const BINARY: [Arithmetic; 11] = [
        Add,
        Subtract,
        Multiply,
        Divide,
        Remainder,
        And,
        Or,
        Xor,
        ShiftLeft,
        ShiftRight,
        ShiftRightUnsigned,
    ];
    let opcode = units.opcode();
    let index = || units.unit(1).map(u32::from);
    Some(match opcode {
        0x00..=0x0c => Action::Move,
        0x0e..=0x11 | 0x73 => Action::Return,
        0x12..=0x19 => Action::Constant,
        0x1a | 0x1b => Action::LoadString,
        0x1c => Action::LoadClass,
        0x1d | 0x1e => Action::Monitor,
        0x1f => Action::Cast,
        0x20 => Action::InstanceOf,
        0x21 => Action::Length,
        0x22 => Action::New(dex.type_name(index()?)?.into()),
        0x23..=0x26 => Action::NewArray,
        0x27 => Action::Throw,
        0x28..=0x2a => Action::Goto,
        0x2b | 0x2c => Action::Switch,
        0x2d..=0x31 => Action::Compare,
        0x32..=0x3d => Action::Branch,
        0x44..=0x4a => Action::ReadElement,
        0x4b..=0x51 => Action::WriteElement,
        0x52..=0x6d => {
            let mut row = dex.row(Table::Fields, index()?)?;
            let (class, _type, name) = (row.u16()?, row.u16()?, row.u32()?);
            Action::Field(Field {
                class: dex.type_name(class.into())?.into(),
                name: dex.name(name)?.into(),
                is_static: opcode >= 0x60,
                is_write: matches!(opcode, 0x59..=0x5f | 0x67..),
            })
        }
        0x6e..=0x72 | 0x74..=0x78 | 0xfa | 0xfb => Action::Call(Call {
            method: dex.method_name(index()?)?.into(),
            is_virtual: matches!(opcode, 0x6e | 0x72 | 0x74 | 0x78),
        }),
        0x7b | 0x7d | 0x7f | 0x80 => Action::Arithmetic(Negate),
        0x7c | 0x7e => Action::Arithmetic(Not),
        0x81..=0x8f => Action::Convert,
        // On two registers, and again in a shorter form: int, long, then five each for float and
        // double.
        0x90..=0xcf => Action::Arithmetic(match usize::from(opcode - 0x90) % 32 {
            integer @ ..22 => BINARY[integer % 11],
            floating => BINARY[(floating - 22) % 5],
        }),
        0xd0..=0xd7 => Action::Arithmetic(BINARY[usize::from(opcode - 0xd0)]),
        0xd8..=0xe2 => Action::Arithmetic(BINARY[usize::from(opcode - 0xd8)]),
        _ => Action::Other,
    })
}

/// Gives each operation its successors, in the order that ART has them in.
fn link(operations: &mut [Operation], code: &[[u8; 2]]) -> Option<()> {
    let mut cases = 0;
    for index in 0..operations.len() {
        let pc = i64::from(operations[index].pc);
        let units = Units(&code[pc as usize..]);
        let distances: SmallVec<[i64; 2]> = match units.opcode() {
            0x28 => [(units.operand() as i8).into()].into_iter().collect(),
            0x29 | 0x32..=0x3d => [units.short(1)?].into_iter().collect(),
            0x2a => [units.int(1)?].into_iter().collect(),
            opcode @ (0x2b | 0x2c) => {
                let table = Units(code.get(usize::try_from(pc + units.int(1)?).ok()?..)?);
                let size = usize::from(table.unit(1)?);
                let first = if opcode == 0x2b { 4 } else { 2 + size * 2 };
                (0..size).map(|case| table.int(first + case * 2)).collect::<Option<_>>()?
            }
            _ => SmallVec::new(),
        };
        cases += distances.len();
        if cases > MOST_CASES {
            return None;
        }
        let target = |distance: &i64| {
            operations.binary_search_by_key(&(pc + distance), |it| it.pc.into()).ok()
        };
        let mut successors: SmallVec<_> = distances.iter().map(target).collect::<Option<_>>()?;
        let ends =
            matches!(operations[index].action, Action::Goto | Action::Return | Action::Throw);
        if !ends && index + 1 < operations.len() {
            successors.push(index + 1);
        }
        operations[index].successors = successors;
    }
    Some(())
}

/// Numbers the operations in the order in which ART builds their IR: depth first, but each only
/// after all that lead to it, the ends of loops aside. Exception handlers come last.
fn rank(operations: &mut [Operation]) {
    let mut waiting_for = forward_edges(operations);
    let (mut order, mut pending) = (Vec::new(), Vec::from_iter((0..operations.len()).take(1)));
    let mut is_ranked = vec![false; operations.len()];
    while let Some(index) = pending.pop() {
        waiting_for[index] = waiting_for[index].saturating_sub(1);
        if waiting_for[index] == 0 && !std::mem::replace(&mut is_ranked[index], true) {
            order.push(index);
            pending.extend(operations[index].successors.iter().rev());
        }
    }
    order.extend((0..operations.len()).filter(|&index| !is_ranked[index]));
    let mut built = 0;
    for index in order {
        operations[index].rank = built;
        built += u32::from(operations[index].action.makes_ir());
    }
}

/// For each operation, how many edges lead to it that do not close a loop.
fn forward_edges(operations: &[Operation]) -> Vec<u32> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        New,
        Open,
        Done,
    }
    let mut counts = vec![0; operations.len()];
    let mut visits = vec![Visit::New; operations.len()];
    let mut path = Vec::from_iter(operations.first().map(|first| (0, first.successors.iter())));
    while let Some((index, successors)) = path.last_mut() {
        visits[*index] = Visit::Open;
        let Some(&next) = successors.next() else {
            visits[*index] = Visit::Done;
            path.pop();
            continue;
        };
        counts[next] += u32::from(visits[next] != Visit::Open);
        if visits[next] == Visit::New {
            path.push((next, operations[next].successors.iter()));
        }
    }
    counts
}
