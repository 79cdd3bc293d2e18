//! 32-bit ARM and Thumb-2.

use super::flow::{BRANCH, CALL, Flow, JUMP};
use super::kind::{Condition, Kind, Trait};
use super::operand::{Memory, Operand, Writeback};
use super::operation::Operation;
use super::register::Register;
use super::set::Isa;
use super::syntax::{
    Line, Named, Syntax, make_relative, read_operands, split_at_byte, starts_with_any,
};

pub(super) const LINK: Register = Register::general(14);
/// ART keeps the running thread here, and lists it as `tr`.
pub(super) const THREAD: Register = Register::general(9);

/// What an instruction at `here` sees in the pc when it addresses data.
pub(crate) fn pc(here: u64, thumb: bool) -> u64 {
    here.wrapping_add(if thumb { 4 } else { 8 }) & !3
}

pub(super) fn parse(line: &Line, here: u64, thumb: bool, syntax: Syntax) -> (Operation, Flow) {
    let (name, lanes) = split_at_byte(line.mnemonic, b'.');
    let (stem, kind, condition, sets_flags) = split_mnemonic(name);
    let mut operation = Operation::new(Isa::Arm, kind);
    read_operands(&mut operation, line, register);
    operation.condition = condition.or(operation.condition);
    operation.set(Trait::ReadsFlags, condition.is_some() || matches!(stem, "adc" | "sbc" | "rsc"));
    operation.set(Trait::SetsFlags, sets_flags || matches!(kind, Kind::Compare | Kind::Test));
    operation.set(Trait::Signed, starts_with_any(stem, &["ldrs", "sxt"]));
    operation.set(Trait::Atomic, stem.contains("ex") && matches!(kind, Kind::Load | Kind::Store));
    // ART's vectors fill a `d` register, so only the type of the lanes tells them from doubles.
    let has_lanes = lanes.starts_with(['i', 's', 'u']) && operation.width(0) == 8;
    let moves_lanes = matches!(stem, "vld1" | "vst1");
    operation.set(Trait::Packed, has_lanes && kind != Kind::Convert || moves_lanes);

    let to_pc = pc(here, thumb).wrapping_sub(here) as i64;
    let flow = flow(stem, &operation);
    match (kind, operation.last()) {
        (Kind::Transfer, _) if flow != Flow::Trap => make_relative(&mut operation, here),
        (Kind::Address, _) if syntax == Syntax::Art => make_relative(&mut operation, here),
        (Kind::Address | Kind::Add, Some(Operand::Immediate(distance)))
            if kind == Kind::Address || operation.register(1) == Some(Register::PC) =>
        {
            operation.kind = Kind::Address;
            let distance = Operand::Relative(distance.wrapping_add(to_pc));
            operation.replace(operation.count() - 1, distance, 0);
        }
        _ => {}
    }
    describe_access(&mut operation, stem, line, to_pc);
    describe_results(&mut operation, stem);
    (operation, flow)
}

/// A mnemonic is a stem, then perhaps an `s` if it sets the flags, then perhaps a condition.
fn split_mnemonic(name: &str) -> (&str, Kind, Option<Condition>, bool) {
    let conditional = name
        .split_at_checked(name.len().saturating_sub(2))
        .and_then(|(stem, suffix)| Some((stem, Some(Condition::of_arm(suffix)?))));
    let candidates = || [(name, None)].into_iter().chain(conditional);
    let plain =
        candidates().find_map(|(stem, condition)| Some((stem, kind(stem)?, condition, false)));
    let with_flags = || {
        candidates().find_map(|(stem, condition)| {
            let stem = stem.strip_suffix('s')?;
            Some((stem, kind(stem)?, condition, true))
        })
    };
    let fallback = if name.starts_with('(') { Kind::Unknown } else { Kind::Other };
    plain.or_else(with_flags).unwrap_or((name, fallback, None, false))
}

fn kind(stem: &str) -> Option<Kind> {
    Some(match stem {
        "b" | "bl" | "blx" | "bx" | "cbz" | "cbnz" | "tbb" | "tbh" | "udf" | "bkpt" | "trap" => {
            Kind::Transfer
        }
        "mov" | "movw" | "vmov" => Kind::Move,
        "movt" => Kind::MovePart,
        "adr" => Kind::Address,
        "ldr" | "ldrb" | "ldrh" | "ldrsb" | "ldrsh" | "ldrd" | "ldrex" | "ldrexb" | "ldrexh"
        | "ldrexd" | "lda" | "ldab" | "ldah" | "ldaex" | "ldm" | "ldmia" | "ldmib" | "ldmda"
        | "ldmdb" | "vldr" | "vldmia" | "vldmdb" | "vld1" | "vld2" | "vld3" | "vld4" => Kind::Load,
        "str" | "strb" | "strh" | "strd" | "strex" | "strexb" | "strexh" | "strexd" | "stl"
        | "stlb" | "stlh" | "stlex" | "stm" | "stmia" | "stmib" | "stmda" | "stmdb" | "vstr"
        | "vstmia" | "vstmdb" | "vst1" | "vst2" | "vst3" | "vst4" => Kind::Store,
        "push" | "vpush" => Kind::Push,
        "pop" | "vpop" => Kind::Pop,
        "add" | "addw" | "adc" | "vadd" => Kind::Add,
        "sub" | "subw" | "sbc" | "vsub" => Kind::Subtract,
        "mul" | "smull" | "umull" | "vmul" => Kind::Multiply,
        "mla" | "mls" | "smlal" | "umlal" | "vmla" | "vmls" | "vfma" | "vfms" => Kind::MultiplyAdd,
        "sdiv" | "udiv" | "vdiv" => Kind::Divide,
        "vsqrt" => Kind::SquareRoot,
        "and" | "vand" => Kind::And,
        "orr" | "vorr" => Kind::Or,
        "eor" | "veor" => Kind::Xor,
        "lsl" | "vshl" => Kind::ShiftLeft,
        "lsr" | "asr" | "vshr" => Kind::ShiftRight,
        "sxtb" | "sxth" | "uxtb" | "uxth" => Kind::Extend,
        "cmp" | "cmn" | "vcmp" | "vcmpe" => Kind::Compare,
        "tst" | "teq" => Kind::Test,
        "vcvt" | "vcvtr" | "vcvtb" | "vcvtt" => Kind::Convert,
        // Pairwise additions sum up the lanes of one value, as in a count of its bits.
        "vpadd" | "vpaddl" | "vdup" | "vext" | "vtbl" | "vzip" | "vuzp" | "vtrn" => Kind::Shuffle,
        "dmb" | "dsb" | "isb" => Kind::Fence,
        "pld" | "pldw" | "pli" => Kind::Prefetch,
        "nop" => Kind::Nop,
        "rsb" | "rsc" | "bic" | "orn" | "mvn" | "ror" | "neg" | "bfi" | "bfc" | "ubfx" | "sbfx"
        | "clz" | "rev" | "vneg" | "vabs" => Kind::Other,
        _ => return None,
    })
}

fn flow(stem: &str, operation: &Operation) -> Flow {
    let pops_pc =
        matches!(operation.last(), Some(Operand::List(list)) if list.contains(Register::PC));
    let flow = match stem {
        "bl" | "blx" => return CALL,
        "cbz" | "cbnz" => return BRANCH,
        "udf" | "bkpt" | "trap" => return Flow::Trap,
        "bx" if operation.register(0) == Some(LINK) => Flow::Return,
        "b" | "bx" | "tbb" | "tbh" => JUMP,
        "pop" | "ldm" if pops_pc => Flow::Return,
        "ldr" | "mov" | "add" if operation.register(0) == Some(Register::PC) => {
            let returns = operation.mentions(Register::SP) || operation.register(1) == Some(LINK);
            if returns { Flow::Return } else { JUMP }
        }
        _ => return Flow::Next,
    };
    if operation.condition.is_some() { BRANCH } else { flow }
}

fn register(name: &str) -> Option<Named> {
    let register = match name {
        "sp" => Register::SP,
        "pc" => Register::PC,
        "lr" => LINK,
        "sb" | "tr" => THREAD,
        "sl" => Register::general(10),
        "fp" => Register::general(11),
        "ip" => Register::general(12),
        "apsr_nzcv" | "APSR_nzcv" => Register::FLAGS,
        _ => {
            let (letter, digits) = split_at_byte(name, b'[').0.split_at_checked(1)?;
            let number: u8 = digits.parse().ok().filter(|&number| number < 32)?;
            return Some(match letter {
                "r" => Named::scalar(Register::general(number), 4),
                "s" => Named::scalar(Register::vector(number / 2), 4),
                "d" => Named::scalar(Register::vector(number), 8),
                "q" => Named { register: Register::vector(number * 2), width: 16, is_packed: true },
                _ => return None,
            });
        }
    };
    Some(Named::scalar(register, 4))
}

fn describe_access(operation: &mut Operation, stem: &str, line: &Line, to_pc: i64) {
    // `ldm r0!, {r1, r2}` names its address without brackets.
    if starts_with_any(stem, &["ldm", "stm", "vldm", "vstm"]) {
        let writeback = line.operands.contains('!').then_some(Writeback::After);
        let memory = Memory { base: operation.register(0), writeback, ..Memory::default() };
        operation.replace(0, Operand::Memory(memory), 0);
        return;
    }
    let size = match stem.as_bytes() {
        [.., b'b'] => 1,
        [.., b'h'] => 2,
        [.., b'd'] if operation.kind != Kind::Prefetch => 8,
        _ => operation.width(0),
    };
    let Some(memory) = operation.memory_mut() else { return };
    memory.size = memory.size.max(size);
    if memory.base == Some(Register::PC) {
        memory.displacement = memory.displacement.wrapping_add(to_pc as i32);
    }
}

fn describe_results(operation: &mut Operation, stem: &str) {
    let count = operation.count();
    let fills_pair = stem == "vmov" && count == 3 && operation.width(0) == 4;
    operation.written = match operation.kind {
        Kind::Store => u8::from(operation.is(Trait::Atomic)),
        Kind::Transfer | Kind::Compare | Kind::Test | Kind::Push | Kind::Prefetch => 0,
        // Every operand but the address.
        Kind::Load => 0b1111,
        _ if fills_pair || matches!(stem, "smull" | "umull" | "smlal" | "umlal") => 0b11,
        _ => 0b1,
    };
    // With two operands, `add r0, r1` is short for `add r0, r0, r1`.
    let is_short =
        count == 2 && (operation.kind.is_binary() || matches!(stem, "rsb" | "bic" | "orn" | "ror"));
    let accumulates = operation.kind == Kind::MultiplyAdd && !matches!(stem, "mla" | "mls");
    if is_short
        || accumulates
        || operation.condition.is_some()
        || matches!(stem, "movt" | "bfi" | "bfc")
    {
        operation.updated = operation.written;
    }
}
