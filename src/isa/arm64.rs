//! arm64, with its vector extensions NEON and SVE.

use super::flow::{BRANCH, CALL, Flow, JUMP};
use super::kind::{Condition, Kind, Trait};
use super::operand::{Memory, Operand};
use super::operation::Operation;
use super::register::Register;
use super::set::Isa;
use super::syntax::{Line, Named, make_relative, read_operands, split_at_byte, starts_with_any};

pub(super) const LINK: Register = Register::general(30);
/// ART keeps the running thread here, and lists it as `tr`.
pub(super) const THREAD: Register = Register::general(19);

pub(super) fn parse(line: &Line, here: u64) -> (Operation, Flow) {
    let mnemonic = line.mnemonic;
    let flow = flow(mnemonic);
    let mut operation = Operation::new(Isa::Arm64, Kind::Transfer);
    read_operands(&mut operation, line, register);
    if flow != Flow::Next {
        if flow != Flow::Trap {
            make_relative(&mut operation, here);
        }
        let suffix = split_at_byte(mnemonic, b'.').1;
        operation.set(Trait::ReadsFlags, !suffix.is_empty());
        operation.condition = match mnemonic {
            "cbz" | "tbz" => Some(Condition::Equal),
            "cbnz" | "tbnz" => Some(Condition::NotEqual),
            _ => Condition::of_arm(suffix),
        };
    } else if starts_with_any(mnemonic, &["ld", "st", "cas", "swp", "prf"]) {
        describe_access(&mut operation, line, here);
    } else {
        describe_computation(&mut operation, line, here);
    }
    (operation, flow)
}

fn flow(mnemonic: &str) -> Flow {
    match mnemonic {
        "b" | "br" | "braa" | "brab" | "braaz" | "brabz" => JUMP,
        "cbz" | "cbnz" | "tbz" | "tbnz" => BRANCH,
        "brk" | "udf" | "hlt" => Flow::Trap,
        other if other.starts_with("b.") || other.starts_with("bc.") => BRANCH,
        other if other == "bl" || other.starts_with("blr") => CALL,
        other if other.starts_with("ret") => Flow::Return,
        _ => Flow::Next,
    }
}

fn register(name: &str) -> Option<Named> {
    let size_of = |letter: u8| b"bhsdq".iter().position(|&it| it == letter).map(|at| 1_u8 << at);
    let (register, width) = match name {
        "sp" => (Register::SP, 8),
        "wsp" => (Register::SP, 4),
        "xzr" => (Register::ZERO, 8),
        "wzr" => (Register::ZERO, 4),
        "lr" => (LINK, 8),
        "fp" => (Register::general(29), 8),
        "tr" => (THREAD, 8),
        "nzcv" => (Register::FLAGS, 4),
        _ => {
            let (&letter, rest) = name.as_bytes().split_first()?;
            let (number, suffix) = match *rest {
                [tens @ b'1'..=b'3', ones @ b'0'..=b'9', ref suffix @ ..] => {
                    ((tens - b'0') * 10 + (ones - b'0'), suffix)
                }
                [ones @ b'0'..=b'9', ref suffix @ ..] => (ones - b'0', suffix),
                _ => return None,
            };
            let (vector, packed) = (Register::vector(number), |register, width| {
                Some(Named { register, width, is_packed: true })
            });
            match (letter, suffix) {
                (b'x', []) => (Register::general(number), 8),
                (b'w', []) => (Register::general(number), 4),
                (b'z', _) => return packed(vector, 0),
                (b'p', [] | [b'.' | b'/', ..]) => (Register::predicate(number), 0),
                (b'v', b".16b" | b".8h" | b".4s" | b".2d") => return packed(vector, 16),
                (b'v', b".8b" | b".4h" | b".2s") => return packed(vector, 8),
                (b'v', [b'.', lane @ b'b'..=b's', ..] | [b'.', _, lane, ..]) => {
                    (vector, size_of(*lane)?)
                }
                (b'v', _) => (vector, 16),
                (_, []) => (vector, size_of(letter)?),
                _ => return None,
            }
        }
    };
    Some(Named::scalar(register, width))
}

/// Loads, stores and atomic updates.
fn describe_access(operation: &mut Operation, line: &Line, here: u64) {
    const UPDATES: [&str; 8] = ["add", "clr", "eor", "set", "smax", "smin", "umax", "umin"];
    let mnemonic = line.mnemonic;
    if let Some(Operand::Immediate(address)) = operation.last() {
        let displacement = address.wrapping_sub(here as i64) as i32;
        let literal = Memory { base: Some(Register::PC), displacement, ..Memory::default() };
        operation.replace(operation.count() - 1, Operand::Memory(literal), 0);
    }
    let (family, rest) = mnemonic.split_at(2);
    let is_update = starts_with_any(rest, &UPDATES);
    let is_exclusive = starts_with_any(rest, &["x", "ax", "lx"]);
    let is_pair =
        mnemonic.starts_with("casp") || rest.ends_with('p') && family != "sw" || rest == "psw";
    let values = if is_pair { 0b11 } else { 0b1 };
    // A load of one lane keeps the others, and a load of a pointer's tag keeps the address.
    let keeps_lanes = line.operands.contains("}[") || mnemonic == "ldg";
    (operation.kind, operation.written, operation.updated) = match family {
        "pr" => (Kind::Prefetch, 0, 0),
        "ca" => (Kind::Exchange, values, values),
        "sw" => (Kind::Exchange, 0b10, 0),
        "ld" if is_update => (Kind::Exchange, 0b10, 0),
        "ld" => (Kind::Load, values, u8::from(keeps_lanes)),
        _ if is_update => (Kind::Exchange, 0, 0),
        // An exclusive store says in its first operand whether it succeeded.
        _ => (Kind::Store, u8::from(is_exclusive), 0),
    };
    operation.set(Trait::Atomic, is_exclusive || operation.kind == Kind::Exchange);
    let is_signed = family == "ld" && ["sb", "sh", "sw"].iter().any(|end| rest.ends_with(end));
    operation.set(Trait::Signed, is_signed);

    let value = usize::from(operation.kind == Kind::Store && is_exclusive);
    let width = match rest.as_bytes() {
        [.., b'a', b'b'] if rest == "rab" => 8,
        [.., b'b'] => 1,
        [.., b'h'] => 2,
        [.., b's', b'w'] => 4,
        _ => operation.width(value),
    };
    let has_list = matches!(operation.operand(0), Some(Operand::List(_)));
    let Some(memory) = operation.memory_mut() else { return };
    if !has_list {
        memory.size = width << u8::from(is_pair);
    } else if rest.ends_with('r') {
        // `ld1r` and its like read one lane for each register, and repeat it.
        let lane = split_at_byte(line.operands, b'}').0.trim_ascii_end().bytes().last();
        let lane = b"bhsd".iter().position(|&it| Some(it) == lane).unwrap_or(0);
        memory.size = (rest.as_bytes()[0] & 7) << lane;
    }
    if [memory.base, memory.index].into_iter().flatten().any(Register::is_vector) {
        operation.kind = Kind::Gather;
    }
}

fn describe_computation(operation: &mut Operation, line: &Line, here: u64) {
    let mnemonic = line.mnemonic;
    let first = split_at_byte(line.operands, b',').0;
    let writes_lane = first.ends_with(']');
    operation.kind = match kind(mnemonic) {
        Kind::Move if line.operands.contains('[') => Kind::Shuffle,
        kind => kind,
    };
    if matches!(operation.kind, Kind::Address | Kind::PageAddress) {
        make_relative(operation, here);
    }
    let is_predicate = operation.register(0).is_some_and(Register::is_predicate);
    let only_sets_flags = matches!(
        mnemonic,
        "cmp"
            | "cmn"
            | "tst"
            | "ccmp"
            | "ccmn"
            | "fcmp"
            | "fcmpe"
            | "fccmp"
            | "fccmpe"
            | "ptest"
            | "ctermeq"
            | "ctermne"
            | "setf8"
            | "setf16"
            | "rmif"
    );
    let sets_flags = only_sets_flags
        || matches!(
            mnemonic,
            "adds" | "subs" | "ands" | "bics" | "adcs" | "sbcs" | "negs" | "ngcs" | "subps"
        )
        || is_predicate
            && (starts_with_any(mnemonic, &["while", "cmp", "match", "nmatch"])
                || mnemonic.ends_with('s'));
    operation.set(Trait::SetsFlags, sets_flags);
    operation.set(
        Trait::ReadsFlags,
        starts_with_any(mnemonic, &["adc", "sbc", "ngc", "ccm", "csel", "csin", "csneg", "rmif"]),
    );
    operation.set(Trait::Signed, starts_with_any(mnemonic, &["sxt", "sshll"]));
    operation.written = u8::from(!only_sets_flags && mnemonic != "wrffr");
    let changes_bits = matches!(mnemonic, "orr" | "bic") && operation.immediate(1).is_some();
    let is_merging = operation.width(0) == 0 && line.operands.contains("/m");
    operation.updated =
        u8::from(writes_lane || changes_bits || is_merging || reads_destination(mnemonic));
    // Pointer authentication signs the link register with the stack pointer.
    if matches!(mnemonic, "paciasp" | "pacibsp" | "autiasp" | "autibsp" | "xpaclri") {
        operation.push(Operand::Register(LINK), 8);
        if mnemonic != "xpaclri" {
            operation.push(Operand::Register(Register::SP), 8);
        }
    }
}

fn kind(mnemonic: &str) -> Kind {
    match mnemonic {
        "mov" | "movz" | "movn" | "movi" | "mvni" | "fmov" | "movprfx" => Kind::Move,
        "movk" => Kind::MovePart,
        "adr" => Kind::Address,
        "adrp" => Kind::PageAddress,
        "add" | "adds" | "adc" | "adcs" | "fadd" => Kind::Add,
        "sub" | "subs" | "sbc" | "sbcs" | "fsub" => Kind::Subtract,
        "mul" | "mneg" | "smull" | "umull" | "smull2" | "umull2" | "smulh" | "umulh" | "fmul"
        | "fnmul" => Kind::Multiply,
        "madd" | "msub" | "smaddl" | "umaddl" | "smsubl" | "umsubl" | "fmadd" | "fmsub"
        | "fnmadd" | "fnmsub" | "mla" | "mls" | "fmla" | "fmls" | "sdot" | "udot" | "smlal"
        | "umlal" | "smlal2" | "umlal2" => Kind::MultiplyAdd,
        "sdiv" | "udiv" | "fdiv" | "sdivr" | "udivr" | "fdivr" => Kind::Divide,
        "fsqrt" => Kind::SquareRoot,
        "and" | "ands" => Kind::And,
        "orr" => Kind::Or,
        "eor" => Kind::Xor,
        "lsl" | "shl" => Kind::ShiftLeft,
        "lsr" | "asr" | "sshr" | "ushr" => Kind::ShiftRight,
        "sxtb" | "sxth" | "sxtw" | "uxtb" | "uxth" | "uxtw" => Kind::Extend,
        "tst" => Kind::Test,
        "cmp" | "cmn" | "ccmp" | "ccmn" | "fcmp" | "fcmpe" | "fccmp" | "fccmpe" => Kind::Compare,
        "csel" | "csinc" | "csinv" | "csneg" | "cset" | "csetm" | "cinc" | "cinv" | "cneg"
        | "fcsel" | "bsl" | "bit" | "bif" | "sel" => Kind::Select,
        "dup" | "ins" | "umov" | "smov" | "ext" | "tbl" | "tbx" | "zip1" | "zip2" | "uzp1"
        | "uzp2" | "trn1" | "trn2" => Kind::Shuffle,
        "scvtf" | "ucvtf" => Kind::Convert,
        "dmb" | "dsb" | "isb" => Kind::Fence,
        "nop" => Kind::Nop,
        other if other.starts_with("fcvt") => Kind::Convert,
        // Capstone's `(unknown)`, and ART's `unimplemented` and `unallocated`.
        other if starts_with_any(other, &["(", "unimpl", "unalloc"]) => Kind::Unknown,
        // These copy and fill memory, and change more than an operation can say.
        other
            if starts_with_any(
                other,
                &["cpyf", "cpyp", "cpym", "cpye", "setg", "setp", "setm", "sete"],
            ) =>
        {
            Kind::Unknown
        }
        _ => Kind::Other,
    }
}

/// Whether the result keeps a part of the first operand, or adds to it.
fn reads_destination(mnemonic: &str) -> bool {
    // Signed, unsigned, floating-point, rounding and saturating forms differ only in their first
    // letters. Of `sdot` this leaves `ot`, and of `sqdecw` it leaves `ecw`.
    let stem = mnemonic.trim_start_matches(['s', 'u', 'f', 'q', 'r', 'd', 'n', 'b']);
    matches!(
        mnemonic,
        "movk" | "bfi" | "bfxil" | "bfm" | "bfc" | "bsl" | "bit" | "bif" | "sli" | "sri" | "ssra"
            | "usra" | "srsra" | "ursra" | "tbx" | "aese" | "aesd" | "suqadd" | "usqadd" | "fcmla"
            | "insr" | "sm4e"
    ) || starts_with_any(stem, &["mla", "mls", "mmla", "ot", "aba", "adalp", "inc", "ec"])
        || starts_with_any(mnemonic, &["pac", "aut", "xpac", "sm3tt", "sm3part"]) && mnemonic != "pacga"
        || starts_with_any(mnemonic, &["sha1", "sha2", "sha5"]) && mnemonic != "sha1h"
        // The second half of a narrowing operation fills the upper half of the register.
        || mnemonic.ends_with("n2") && mnemonic != "trn2"
}
