//! The typed form of an x86 instruction.

use iced_x86::{ConditionCode, Instruction, Mnemonic, OpKind};

use super::decode::{decode, register, segment};
use crate::isa::flow::{BRANCH, CALL, Flow, JUMP};
use crate::isa::kind::{Condition, Kind, Trait};
use crate::isa::operand::{Memory, Operand};
use crate::isa::operation::Operation;
use crate::isa::register::Register;
use crate::isa::set::Isa;
use crate::isa::syntax::starts_with_any;

pub(in crate::isa) fn parse(isa: Isa, bytes: &[u8], mnemonic: &str) -> (Operation, Flow) {
    let flow = flow(mnemonic);
    let mut operation = Operation::new(isa, Kind::Unknown);
    let Some(instruction) = decode(isa, bytes).filter(|it| it.len() == bytes.len()) else {
        return (operation, flow);
    };
    let mut has_vector = false;
    for index in 0..instruction.op_count() {
        let register = instruction.op_register(index);
        has_vector |= register.is_vector_register() || register.is_mm();
        operation.push(operand(&instruction, index), register.size() as u8);
    }
    operation.condition = condition(instruction.condition_code());
    operation.kind = match flow {
        Flow::Next if has_vector => vector_kind(&mut operation, &instruction, mnemonic),
        Flow::Next if operation.condition.is_some() => Kind::Select,
        Flow::Next => scalar_kind(instruction.mnemonic()),
        _ => Kind::Transfer,
    };
    let has_memory = operation.memory().is_some();
    if matches!(operation.kind, Kind::Move | Kind::Extend) && has_memory {
        let stores = matches!(operation.operand(0), Some(Operand::Memory(_)));
        operation.kind = if stores { Kind::Store } else { Kind::Load };
    }
    use Mnemonic::{Cdqe, Cwde, Dec, Inc, Movsx, Movsxd, Xchg};
    let name = instruction.mnemonic();
    if matches!(name, Inc | Dec) {
        operation.push(Operand::Immediate(1), 0);
    }
    operation.set(Trait::Signed, matches!(name, Movsx | Movsxd | Cwde | Cdqe));
    operation.set(Trait::Atomic, instruction.has_lock_prefix() || name == Xchg && has_memory);
    (operation, flow)
}

/// From the listing's mnemonic, which is there even if iced does not know the instruction.
fn flow(mnemonic: &str) -> Flow {
    match mnemonic {
        "call" => CALL,
        "jmp" | "jmpabs" => JUMP,
        "ret" | "retf" => Flow::Return,
        "ud2" | "ud1" | "hlt" | "int3" => Flow::Trap,
        other if other.starts_with('j') || other.starts_with("loop") => BRANCH,
        _ => Flow::Next,
    }
}

fn operand(instruction: &Instruction, index: u32) -> Operand {
    let size = u8::try_from(instruction.memory_size().size()).unwrap_or(0);
    let segment = segment(instruction.segment_prefix());
    let at = |number| {
        Operand::Memory(Memory { base: Some(Register::general(number)), size, ..Memory::default() })
    };
    match instruction.op_kind(index) {
        OpKind::Register => {
            register(instruction.op_register(index)).map_or(Operand::Other, Operand::Register)
        }
        OpKind::NearBranch32 => Operand::Relative((instruction.near_branch32() as i32).into()),
        OpKind::NearBranch16 | OpKind::NearBranch64 => {
            Operand::Relative(instruction.near_branch_target() as i64)
        }
        OpKind::Memory => {
            let index = register(instruction.memory_index());
            Operand::Memory(Memory {
                base: register(instruction.memory_base()),
                index,
                scale: index.map_or(0, |_| instruction.memory_index_scale() as u8),
                // The instruction was decoded at address 0, so for `rip` this is the distance.
                displacement: instruction.memory_displacement32() as i32,
                size,
                segment,
                writeback: None,
            })
        }
        OpKind::MemorySegESI | OpKind::MemorySegRSI => at(6),
        OpKind::MemorySegEDI | OpKind::MemorySegRDI | OpKind::MemoryESEDI | OpKind::MemoryESRDI => {
            at(7)
        }
        OpKind::Immediate8 => Operand::Immediate((instruction.immediate8() as i8).into()),
        OpKind::Immediate16 => Operand::Immediate((instruction.immediate16() as i16).into()),
        OpKind::Immediate32 => Operand::Immediate((instruction.immediate32() as i32).into()),
        _ => instruction
            .try_immediate(index)
            .map_or(Operand::Other, |it| Operand::Immediate(it as i64)),
    }
}

fn condition(code: ConditionCode) -> Option<Condition> {
    Some(match code {
        ConditionCode::None => return None,
        ConditionCode::e => Condition::Equal,
        ConditionCode::ne => Condition::NotEqual,
        ConditionCode::b => Condition::Below,
        ConditionCode::be => Condition::BelowOrEqual,
        ConditionCode::a => Condition::Above,
        ConditionCode::ae => Condition::AboveOrEqual,
        ConditionCode::l => Condition::Less,
        ConditionCode::le => Condition::LessOrEqual,
        ConditionCode::g => Condition::Greater,
        ConditionCode::ge => Condition::GreaterOrEqual,
        _ => Condition::Other,
    })
}

fn scalar_kind(mnemonic: Mnemonic) -> Kind {
    use Mnemonic::*;
    match mnemonic {
        Mov | Movnti => Kind::Move,
        Movzx | Movsx | Movsxd | Cwde | Cdqe => Kind::Extend,
        Lea => Kind::Address,
        Push => Kind::Push,
        Pop | Leave => Kind::Pop,
        Xchg | Xadd | Cmpxchg | Cmpxchg8b | Cmpxchg16b => Kind::Exchange,
        Add | Adc | Adcx | Adox | Inc | Fadd | Faddp => Kind::Add,
        Sub | Sbb | Dec | Fsub | Fsubp => Kind::Subtract,
        Mul | Imul | Mulx | Fmul | Fmulp => Kind::Multiply,
        Div | Idiv | Fdiv | Fdivp | Fdivr | Fdivrp => Kind::Divide,
        Fsqrt => Kind::SquareRoot,
        And => Kind::And,
        Or => Kind::Or,
        Xor => Kind::Xor,
        Shl | Sal | Shlx => Kind::ShiftLeft,
        Shr | Sar | Shrx | Sarx => Kind::ShiftRight,
        Cmp => Kind::Compare,
        Test => Kind::Test,
        Mfence | Lfence | Sfence => Kind::Fence,
        Prefetchnta | Prefetcht0 | Prefetcht1 | Prefetcht2 | Prefetchw => Kind::Prefetch,
        Nop | Reservednop => Kind::Nop,
        _ => Kind::Other,
    }
}

/// Vector mnemonics are too many to list, but their parts are regular. Marks those with lanes.
fn vector_kind(operation: &mut Operation, instruction: &Instruction, mnemonic: &str) -> Kind {
    let stem = mnemonic.strip_prefix('v').unwrap_or(mnemonic);
    let is_packed = stem.starts_with('p')
        || stem.ends_with("ps")
        || stem.ends_with("pd")
        || instruction.memory_size().is_packed();
    operation.set(Trait::Packed, is_packed);
    let stem = stem.strip_prefix('p').unwrap_or(stem);
    let kinds: [(&[&str], Kind); 18] = [
        (&["movsx", "movzx"], Kind::Extend),
        (&["movhl", "movlh", "movddup", "movshdup", "movsldup"], Kind::Shuffle),
        (&["movmsk"], Kind::Other),
        (&["mov", "lddqu"], Kind::Move),
        (&["add"], Kind::Add),
        (&["sub"], Kind::Subtract),
        (&["mul"], Kind::Multiply),
        (&["fm", "fnm", "madd", "dp"], Kind::MultiplyAdd),
        (&["div"], Kind::Divide),
        (&["sqrt"], Kind::SquareRoot),
        (&["and"], Kind::And),
        (&["or"], Kind::Or),
        (&["xor"], Kind::Xor),
        (&["cvt"], Kind::Convert),
        (&["cmp", "comi", "ucomi"], Kind::Compare),
        (&["blend"], Kind::Select),
        (&["gather", "scatter"], Kind::Gather),
        (&["shuf", "unpck", "ack", "erm", "ins", "extr", "broadcast", "align"], Kind::Shuffle),
    ];
    let found = kinds.iter().find(|(starts, _)| starts_with_any(stem, starts));
    found.map_or(Kind::Other, |&(_, kind)| kind)
}
