//! Operations and effects, against Capstone's account of the same bytes and against the manuals.

use std::collections::BTreeMap;

use capstone::{Arch, Capstone, Mode, NO_EXTRA_MODE, RegId};

use super::register::Registers;
use super::*;
use crate::address::{Address, Offset};

fn decoded(isa: Isa, offset: Offset, bytes: &[u8]) -> Instruction {
    let here = Address(offset.0.into());
    Disassembler::with(isa, true, bytes, |mut it| it.decode(Offset(0), here)).unwrap()
}

/// Every line of code in the dump of the benchmark.
fn listed(isa: Isa) -> Vec<Instruction> {
    let path = format!("{}/testdata/{}/art.cfg.zst", env!("CARGO_MANIFEST_DIR"), isa.name());
    let dump = zstd::decode_all(std::fs::File::open(path).unwrap()).unwrap();
    let parse = |line: &str| {
        let mut words = line.strip_prefix("0x")?.split_ascii_whitespace();
        let offset = u32::from_str_radix(words.next()?.strip_suffix(':')?, 16).ok()?;
        let mut bytes = unhex(words.next()?);
        isa.swap_listed_bytes(&mut bytes);
        Some(art::instruction(isa, Offset(offset), &bytes, words.collect::<Vec<_>>().join(" ")))
    };
    let lines: Vec<_> = String::from_utf8_lossy(&dump).lines().filter_map(parse).collect();
    assert!(lines.len() > 2000);
    lines
}

fn unhex(hex: &str) -> Vec<u8> {
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}

/// The register of that name in Capstone. x86's carry is one of its flags.
fn register_named(isa: Isa, name: &str) -> Option<Register> {
    if isa == Isa::Arm64 {
        return arm64::parse(&syntax::Line::new(&format!("mov {name}")), 0).0.register(0);
    }
    let all = iced_x86::Register::values();
    let name = name.replace(['(', ')'], "");
    let spellings =
        [name.clone(), name.strip_suffix('b').map_or(String::new(), |it| format!("{it}l"))];
    match all.into_iter().find(|it| spellings.contains(&format!("{it:?}").to_lowercase())) {
        Some(found) => x86::register(found),
        None => name.ends_with("flags").then_some(Register::FLAGS),
    }
}

/// By mnemonic, one instruction whose registers are not the ones that Capstone names.
fn disagreements(isa: Isa, instructions: &[Instruction]) -> BTreeMap<String, String> {
    let (arch, mode) =
        if isa == Isa::Arm64 { (Arch::ARM64, Mode::Arm) } else { (Arch::X86, Mode::Mode64) };
    let mut capstone = Capstone::new_raw(arch, mode, NO_EXTRA_MODE, None).unwrap();
    capstone.set_detail(true).unwrap();
    let names: Vec<_> =
        (0..700).map(|id| register_named(isa, &capstone.reg_name(RegId(id))?)).collect();
    let set = |ids: &[RegId]| -> Registers {
        let registers = ids.iter().filter_map(|id| names[usize::from(id.0)]);
        registers.filter(|it| ![Register::PC, Register::ZERO].contains(it)).collect()
    };
    let with_carry_as_flag = |registers: Registers| -> Registers {
        registers
            .iter()
            .map(|it| if it == Register::CARRY { Register::FLAGS } else { it })
            .collect()
    };
    let mut found = BTreeMap::new();
    for instruction in instructions {
        let theirs = capstone.disasm_count(&instruction.bytes, 0, 1).unwrap();
        let (Some(theirs), Some(ours)) = (theirs.first(), instruction.effects()) else { continue };
        let detail = capstone.insn_detail(theirs).unwrap();
        let expected = [detail.regs_read(), detail.regs_write()].map(set);
        let ours = [ours.reads, ours.writes].map(with_carry_as_flag);
        if ours != expected {
            let example = format!("{}: {ours:?}, not {expected:?}", instruction.text);
            found.insert(theirs.mnemonic().unwrap().to_owned(), example);
        }
    }
    found
}

#[test]
fn registers_are_the_ones_that_capstone_names() {
    // Capstone 5 is wrong about the listed mnemonics, so the next tests cover them by hand. It takes
    // `cmp` for a write, for example, and misses what `cmov` and `set` keep.
    for (isa, wrong) in [
        (Isa::Arm64, "cbnz cbz cmp fmov lsl lsr ret sxtw tst"),
        (Isa::X86_64, "cdq cmovl cmovne cqo cvtsi2sd setg sqrtsd test xor xorpd xorps"),
    ] {
        let mut found = disagreements(isa, &listed(isa));
        found.retain(|mnemonic, _| !wrong.split(' ').any(|it| it == mnemonic));
        assert_eq!(found, BTreeMap::new());
    }
}

/// `reads -> writes`, where memory reads as `[base+index*scale+displacement:size]`.
fn effects_in_brief(instruction: &Instruction) -> String {
    let effects = instruction.effects().unwrap();
    let side = |registers: Registers, memory: Option<Memory>| {
        let memory = memory.map(|Memory { base, index, scale, displacement, size, .. }| {
            let base = base.map(|base| format!("{base:?}")).unwrap_or_default();
            let index = index.map(|index| format!("+{index:?}*{scale}")).unwrap_or_default();
            format!("[{base}{index}{displacement:+}:{size}]")
        });
        registers.iter().map(|it| format!("{it:?}")).chain(memory).collect::<Vec<_>>().join(" ")
    };
    let sides = [side(effects.reads, effects.load), side(effects.writes, effects.store)];
    sides.join(" -> ").trim().to_owned()
}

#[test]
fn x86_effects_are_those_of_the_manual() {
    for (hex, text, expected) in [
        ("48f7fb", "idiv rbx", "r0 r2 r3 -> r0 r2 flags carry"),
        ("4899", "cqo", "r0 -> r2"),
        ("410f4cc9", "cmovl ecx, r9d", "r1 r9 flags -> r1"),
        ("0f9fc0", "setg al", "r0 flags -> r0"),
        ("31d2", "xor edx, edx", "-> r2 flags carry"),
        ("0f57c0", "xorps xmm0, xmm0", "-> v0"),
        ("f20f51e2", "sqrtsd xmm4, xmm2", "v2 v4 -> v4"),
        ("8506", "test dword ptr [rsi], eax", "r0 r6 [r6+0:4] -> flags carry"),
        ("ffc1", "inc ecx", "r1 -> r1 flags"),
        (
            "4813448b08",
            "adc rax, qword ptr [rbx + rcx*4 + 8]",
            "r0 r1 r3 carry [r3+r1*4+8:8] -> r0 flags carry",
        ),
        ("488d448b08", "lea rax, [rbx + rcx*4 + 8]", "r1 r3 -> r0"),
        ("8b0510000000", "mov eax, dword ptr [rip + 0x10]", "[pc+22:4] -> r0"),
        ("53", "push rbx", "r3 sp -> sp [sp-8:8]"),
        (
            "f0480fb10f",
            "lock cmpxchg qword ptr [rdi], rcx",
            "r0 r1 r7 [r7+0:8] -> r0 flags carry [r7+0:8]",
        ),
        ("c4e27d50c8", "vpdpbusd ymm1, ymm0, ymm0", "v0 v1 -> v1"),
    ] {
        let instruction = decoded(Isa::X86_64, Offset(0), &unhex(hex));
        assert_eq!((&*instruction.text, &*effects_in_brief(&instruction)), (text, expected));
    }
}

#[test]
fn effects_of_the_others_are_those_of_their_manuals() {
    let arm64 = [
        ("cmp w0, #0x2 (2)", "r0 -> flags"),
        ("tst x26, x14, lsr #28", "r14 r26 -> flags"),
        ("cbnz x20, #0x40", "r20 ->"),
        ("b.hs #+0x1c (addr 0x40)", "flags ->"),
        ("blr lr", "r30 -> r30"),
        ("ret", "r30 ->"),
        ("lsl w3, w0, #5", "r0 -> r3"),
        ("sxtw x0, w3", "r3 -> r0"),
        ("fmov d0, #0x78 (1.5000)", "-> v0"),
        ("movk x8, #0x5a1c, lsl #16", "r8 -> r8"),
        ("adcs x0, x1, xzr", "r1 flags -> r0 flags"),
        ("ccmp w1, #3, #4, ne", "r1 flags -> flags"),
        ("ldr w16, [tr] ; state_and_flags", "r19 [r19+0:4] -> r16"),
        ("ldrsh x1, [x2, w3, sxtw #1]", "r2 r3 [r2+r3*2+0:2] -> r1"),
        ("ldr d0, pc+120 (addr 0x78) (3.14159)", "[pc+120:8] -> v0"),
        ("stp x29, x30, [sp, #-0x20]!", "r29 r30 sp -> sp [sp-32:16]"),
        ("ldp q0, q1, [x1], #0x20", "r1 [r1+32:32] -> r1 v0 v1"),
        ("ld2 {v0.4s, v1.4s}, [x14], x19", "r14 r19 [r14+r19*1+0:32] -> r14 v0 v1"),
        ("ld1 {v3.s}[1], [x0]", "r0 v3 [r0+0:4] -> v3"),
        ("ld1r {v6.2d}, [x2]", "r2 [r2+0:8] -> v6"),
        ("stlxr w17, x1, [x2]", "r1 r2 -> r17 [r2+0:8]"),
        ("ldaddalb w4, w14, [x10]", "r4 r10 [r10+0:1] -> r14 [r10+0:1]"),
        ("casal w1, w2, [x3]", "r1 r2 r3 [r3+0:4] -> r1 [r3+0:4]"),
        ("sdot v10.4s, v26.16b, v5.4b[1]", "v5 v10 v26 -> v10"),
        ("mov v1.s[2], w3", "r3 v1 -> v1"),
        ("xtn2 v10.8h, v26.4s", "v10 v26 -> v10"),
        ("whilelo p0.s, w1, w2", "r1 r2 -> p0 flags"),
        ("fabs z1.s, p0/m, z2.s", "v1 v2 p0 -> v1"),
    ];
    let arm = [
        ("adds r0, r1", "r0 r1 -> r0 flags"),
        ("movle r6, r7", "r6 r7 flags -> r6"),
        ("umull r2, ip, r10, r6", "r6 r10 -> r2 r12"),
        ("ldrd r0, r1, [ip, #16]", "r12 [r12+16:8] -> r0 r1"),
        ("vadd.i32 q1, q1, q2", "v2 v3 v4 v5 -> v2 v3"),
    ];
    let riscv = [
        ("c.add a0, a1", "r10 r11 -> r10"),
        ("sh2add a5, a5, s2", "r15 r18 -> r15"),
        ("fsd fa0, 8(sp)", "v10 sp -> [sp+8:8]"),
        ("jalr -0x10(t1)", "r6 -> r1"),
    ];
    for (isa, cases) in [(Isa::Arm64, &arm64[..]), (Isa::Arm, &arm), (Isa::Riscv64, &riscv)] {
        for &(text, expected) in cases {
            let instruction = art::instruction(isa, Offset(0), &[0; 4], text.to_owned());
            assert_eq!(effects_in_brief(&instruction), expected, "{text}");
        }
    }
}

#[test]
fn arts_text_and_capstones_give_the_same_operation() {
    for isa in [Isa::Arm64, Isa::Arm, Isa::X86_64, Isa::X86] {
        for line in listed(isa) {
            let other = decoded(isa, line.offset, &line.bytes);
            let meaning = |it: &Instruction| (it.kind(), it.effects(), it.operation.memory());
            assert_eq!(meaning(&line), meaning(&other), "{} | {}", line.text, other.text);
        }
    }
}

#[test]
fn transfers_in_both_syntaxes() {
    let to = Target::Local(Offset(0x40));
    for (isa, hex, text, flow) in [
        (Isa::X86_64, "740e", "jz/eq +14 (0x00000040)", Flow::Branch(to)),
        (Isa::X86_64, "3effe0", "notrack jmp rax", Flow::Jump(Target::Indirect)),
        (Isa::X86, "eb0e", "jmp 0x40", Flow::Jump(to)),
        (Isa::Arm64, "", "b.hs #+0x10 (addr 0x40)", Flow::Branch(to)),
        (Isa::Arm64, "", "tbz w0, #3, #0x40", Flow::Branch(to)),
        (Isa::Arm64, "", "bic w0, w1, w2", Flow::Next),
        (Isa::Arm, "", "bls.w 0x00000040", Flow::Branch(to)),
        (Isa::Arm, "", "blt #0x40", Flow::Branch(to)),
        (Isa::Arm, "", "bl 0x00000040", Flow::Call(to)),
        (Isa::Arm, "", "pop {r5,r6,pc}", Flow::Return),
        (Isa::Arm, "", "bxeq lr", Flow::Branch(Target::Indirect)),
        (Isa::Riscv64, "", "beq a0, a1, +16 ; 0x00000040", Flow::Branch(to)),
        (Isa::Riscv64, "", "c.jr ra", Flow::Return),
        (Isa::Riscv64, "", "bext a0, a1, a2", Flow::Next),
    ] {
        let found = art::instruction(isa, Offset(0x30), &unhex(hex), text.to_owned());
        assert_eq!(found.flow, flow, "{text}");
    }
    let text = "call gs:[1280] ; pTestSuspend".to_owned();
    let call = art::instruction(Isa::X86_64, Offset(0), &unhex("65ff142500050000"), text);
    assert_eq!((call.flow, call.callee()), (Flow::Call(Target::Indirect), Some("pTestSuspend")));
}

/// The bytes are those of GNU as 2.46.
#[test]
fn instructions_newer_than_capstone_have_their_length_and_text() {
    let x86 = [
        ("62f56c48584c9801", "vaddph zmm1, zmm2, zmmword ptr [rax + rbx*4 + 0x40]"),
        ("c4e27b49c0", "tilezero tmm0"),
        ("d51881c0e8030000", "add r16, 0x3e8"),
        ("d54801c0", "add rax, r16"),
        ("d5708b4c9a08", "mov r17d, dword ptr [r18 + r19*4 + 8]"),
        ("d53a8b04e4", "mov rax, qword ptr [r20 + r28*8]"),
        ("d5cdafc9", "imul r25, r9"),
        ("d5e0b60427", "movzx r16d, byte ptr [rdi + r20]"),
        ("d51156", "push r30"),
        ("d510ffd1", "call r17"),
        ("f3d5d8b8c1", "popcnt r16, r17"),
        ("d518b88877665544332211", "mov r16, 0x1122334455667788"),
        ("62f4fc1083c005", "add r16, rax, 5"),
        ("62f4fc104cf7", "cmovl r16, rsi, rdi"),
        ("62f4840481ffe8030000", "ccmpe rdi, 0x3e8"),
        ("62fc7410fff0", "push2 r17, r16"),
        ("62f45c10c12703", "shl r20d, dword ptr [rdi], 3"),
        ("62f97048580408", "(unknown)"),
        ("62eaf400f2c2", "(unknown)"),
    ];
    let riscv = [
        ("b3c72721", "sh2add a5, a5, s2"),
        ("3b05b508", "add.uw a0, a0, a1"),
        ("3365b50a", "max a0, a0, a1"),
    ];
    for (isa, cases) in [(Isa::X86_64, &x86[..]), (Isa::Riscv64, &riscv)] {
        for &(hex, text) in cases {
            let found = decoded(isa, Offset(0), &unhex(&format!("{hex}9090909090909090")));
            assert_eq!((&found.bytes[..], &*found.text), (&unhex(hex)[..], text));
        }
    }
}

#[test]
fn any_bytes_and_any_damaged_line_give_an_instruction() {
    let mut state = 1_u128;
    let mut random = || {
        state = state.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(1);
        state.rotate_left(64)
    };
    for isa in [Isa::X86, Isa::X86_64, Isa::Arm, Isa::Arm64, Isa::Riscv64] {
        for round in 0..5000 {
            let mut bytes = random().to_be_bytes();
            bytes[0] = [bytes[0], bytes[0], 0xd5, 0x62][round % 4];
            let instruction = decoded(isa, Offset(0), &bytes[..1 + round % 16]);
            assert!((1..=1 + round % 16).contains(&instruction.bytes.len()));
            instruction.effects();
            let mut text = instruction.text.into_string();
            let at = (random() >> 100) as usize % text.len();
            text.replace_range(
                at..=at,
                ["", ",", " ", "é", "[", "{", "-", "99999999999"][round % 8],
            );
            let damaged = art::instruction(isa, Offset(u32::MAX), &bytes[..4], text);
            damaged.effects();
        }
    }
}

/// As lld mends it: the load at 0x11004 moves to 0x1100c, where `b #-8` follows it.
#[test]
fn a_thunk_for_erratum_843419_jumps_straight_back() {
    let (here, thunk) = (Address(0x11004), Address(0x1100c));
    assert!(patches::is_thunk(here, thunk, 0x17ff_fffe_f940_0800));
    assert!(!patches::is_thunk(here, thunk, 0x17ff_fffd_f940_0800));
}
