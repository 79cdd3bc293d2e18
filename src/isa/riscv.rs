//! 64-bit RISC-V.

use super::flow::{BRANCH, CALL, Flow, JUMP};
use super::kind::{Condition, Kind, Trait};
use super::operand::{Memory, Operand, Shift, ShiftKind};
use super::operation::Operation;
use super::register::Register;
use super::set::Isa;
use super::syntax::{Line, Named, make_relative, read_operands, starts_with_any};

pub(super) const LINK: Register = Register::general(1);
/// ART keeps the running thread in `s1`, and lists it as `tr`.
pub(super) const THREAD: Register = Register::general(9);

pub(super) fn parse(line: &Line) -> (Operation, Flow) {
    let mnemonic = line.mnemonic.trim_start_matches("c.");
    let mut operation = Operation::new(Isa::Riscv64, kind(mnemonic));
    read_operands(&mut operation, line, register);
    let flow = flow(mnemonic, &operation);
    if flow != Flow::Next {
        operation.kind = Kind::Transfer;
        operation.condition = condition(mnemonic);
        operation.written = u8::from(flow == CALL && operation.count() > 1);
        // Both listings give a target as a distance.
        if !matches!(mnemonic, "jr" | "jalr") {
            make_relative(&mut operation, 0);
        }
        return (operation, flow);
    }
    operation.written = u8::from(operation.kind != Kind::Store || mnemonic.starts_with("sc."));
    operation.updated = u8::from(operation.count() == 2 && operation.kind.is_binary());
    match (operation.kind, operation.immediate(1)) {
        (Kind::Load | Kind::Store | Kind::Exchange, _) => describe_access(&mut operation, mnemonic),
        (Kind::PageAddress, Some(upper)) => {
            operation.replace(1, Operand::Relative(((upper << 12) as i32).into()), 0);
        }
        (Kind::Move, Some(_)) if mnemonic == "lui" => {
            operation.shift = Some(Shift { kind: ShiftKind::Left, amount: 12 });
        }
        (Kind::Extend, _) => operation.set(Trait::Signed, mnemonic.starts_with('s')),
        // `sh2add` shifts its first source, where a shift here applies to the last.
        (Kind::Add, _) if mnemonic.starts_with("sh") => {
            operation.swap(1, 2);
            let amount = mnemonic.as_bytes()[2] - b'0';
            operation.shift = Some(Shift { kind: ShiftKind::Left, amount });
        }
        _ => {}
    }
    (operation, flow)
}

fn flow(mnemonic: &str, operation: &Operation) -> Flow {
    let links = operation.register(0) != Some(Register::ZERO);
    match mnemonic {
        "jal" | "jalr" if links => CALL,
        "ret" => Flow::Return,
        "jr" | "jalr" if operation.mentions(LINK) => Flow::Return,
        "j" | "jal" | "jr" | "jalr" => JUMP,
        "ebreak" | "unimp" => Flow::Trap,
        other if condition(other).is_some() => BRANCH,
        _ => Flow::Next,
    }
}

fn condition(mnemonic: &str) -> Option<Condition> {
    Some(match mnemonic.trim_end_matches('z') {
        "beq" => Condition::Equal,
        "bne" => Condition::NotEqual,
        "bltu" => Condition::Below,
        "bleu" => Condition::BelowOrEqual,
        "bgtu" => Condition::Above,
        "bgeu" => Condition::AboveOrEqual,
        "blt" => Condition::Less,
        "ble" => Condition::LessOrEqual,
        "bgt" => Condition::Greater,
        "bge" => Condition::GreaterOrEqual,
        _ => return None,
    })
}

fn kind(mnemonic: &str) -> Kind {
    match mnemonic.split('.').next().unwrap_or(mnemonic) {
        "mv" | "li" | "lui" | "fmv" => Kind::Move,
        "auipc" => Kind::PageAddress,
        "lb" | "lbu" | "lh" | "lhu" | "lw" | "lwu" | "ld" | "flw" | "fld" | "lwsp" | "ldsp"
        | "fldsp" | "lr" => Kind::Load,
        "sb" | "sh" | "sw" | "sd" | "fsw" | "fsd" | "swsp" | "sdsp" | "fsdsp" | "sc" => Kind::Store,
        "add" | "addi" | "addw" | "addiw" | "addi16sp" | "addi4spn" | "sh1add" | "sh2add"
        | "sh3add" | "fadd" => Kind::Add,
        "sub" | "subw" | "fsub" => Kind::Subtract,
        "mul" | "mulw" | "mulh" | "mulhu" | "mulhsu" | "fmul" => Kind::Multiply,
        "fmadd" | "fmsub" | "fnmadd" | "fnmsub" => Kind::MultiplyAdd,
        "div" | "divu" | "divw" | "divuw" | "rem" | "remu" | "remw" | "remuw" | "fdiv" => {
            Kind::Divide
        }
        "fsqrt" => Kind::SquareRoot,
        "and" | "andi" => Kind::And,
        "or" | "ori" => Kind::Or,
        "xor" | "xori" => Kind::Xor,
        "sll" | "slli" | "sllw" | "slliw" => Kind::ShiftLeft,
        "srl" | "srli" | "srlw" | "srliw" | "sra" | "srai" | "sraw" | "sraiw" => Kind::ShiftRight,
        "sext" | "zext" => Kind::Extend,
        "slt" | "slti" | "sltu" | "sltiu" | "seqz" | "snez" | "feq" | "flt" | "fle" => {
            Kind::Compare
        }
        "fcvt" => Kind::Convert,
        "fence" => Kind::Fence,
        "nop" => Kind::Nop,
        other if other.starts_with("amo") => Kind::Exchange,
        other if other.starts_with(['(', '<']) => Kind::Unknown,
        _ => Kind::Other,
    }
}

fn describe_access(operation: &mut Operation, mnemonic: &str) {
    let is_atomic = starts_with_any(mnemonic, &["lr.", "sc.", "amo"]);
    operation.set(Trait::Atomic, is_atomic);
    // The size is the letter behind the dot in `amoadd.w`, and behind the `l` or `s` otherwise.
    let size = match mnemonic.split_once('.') {
        Some((_, size)) => size,
        None => &mnemonic.trim_start_matches('f')[1..],
    };
    operation.set(Trait::Signed, matches!(mnemonic, "lb" | "lh" | "lw" | "lwsp"));
    let size = size.bytes().next().and_then(|size| b"bhwd".iter().position(|&it| it == size));
    if let Some(Memory { size: known, .. }) = operation.memory_mut() {
        *known = size.map_or(0, |power| 1 << power);
    }
}

fn register(name: &str) -> Option<Named> {
    let number = match name {
        "zero" => return Some(Named::scalar(Register::ZERO, 8)),
        "sp" => return Some(Named::scalar(Register::SP, 8)),
        "ra" => 1,
        "gp" => 3,
        "tp" => 4,
        "fp" => 8,
        "tr" => 9,
        _ => {
            let (class, digits) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
            let number: u8 = digits.parse().ok().filter(|&number| number < 12)?;
            let number = match (class, number) {
                ("a" | "fa", _) => 10 + number,
                ("s" | "fs", 0..2) => 8 + number,
                ("s" | "fs", _) => 16 + number,
                ("t", 0..3) => 5 + number,
                ("t", _) => 25 + number,
                ("ft", 0..8) => number,
                ("ft", _) => 20 + number,
                _ => return None,
            };
            if class.starts_with('f') {
                return Some(Named::scalar(Register::vector(number), 8));
            }
            number
        }
    };
    Some(Named::scalar(Register::general(number), 8))
}

/// The three-register instructions of Zba and Zbb. Capstone lacks them, but Android requires them, and every array access
/// and jump table has one.
pub(super) fn bit_manipulation(word: u32) -> Option<String> {
    const REGISTERS: &str = "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 \
                             s6 s7 s8 s9 s10 s11 t3 t4 t5 t6";
    let mnemonic = match (word & 0x7f, word >> 25, word >> 12 & 7) {
        (0x33, 0x10, step @ (2 | 4 | 6)) => format!("sh{}add", step / 2),
        (0x3b, 0x10, step @ (2 | 4 | 6)) => format!("sh{}add.uw", step / 2),
        (0x3b, 0x04, 0) => "add.uw".to_owned(),
        (0x33, 0x05, kind @ 4..) => ["min", "minu", "max", "maxu"][kind as usize - 4].to_owned(),
        (0x33, 0x20, 4) => "xnor".to_owned(),
        (0x33, 0x20, 6) => "orn".to_owned(),
        (0x33, 0x20, 7) => "andn".to_owned(),
        _ => return None,
    };
    let register = |at: u32| REGISTERS.split(' ').nth((word >> at & 31) as usize);
    Some(format!("{mnemonic} {}, {}, {}", register(7)?, register(15)?, register(20)?))
}
