//! What is read from single instructions: their lengths, overheads, vectors and patches.

use serde_json::Value;

use crate::support::recording::{self, BASE, CYCLES, Recording};
use crate::support::{Sandbox, count, covered, dump, instructions, items, method, testdata};
use crate::{built, real};

/// A sandbox with the files of one folder of `testdata/instructions`.
fn case(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for entry in std::fs::read_dir(testdata("instructions").join(name)).unwrap() {
        let path = entry.unwrap().path();
        sandbox.copy(path.file_name().unwrap().to_str().unwrap().trim_end_matches(".zst"), &path);
    }
    sandbox
}

fn texts(method: &Value) -> Vec<&str> {
    instructions(method).map(|instruction| instruction["text"].as_str().unwrap()).collect()
}

fn overheads(method: &Value) -> Vec<&str> {
    instructions(method).map(|it| it["overhead"].as_str().unwrap_or("-")).collect()
}

/// A line of x86 as ART lays it out.
fn x86(hex: &str, text: &str) -> String {
    format!("{hex:>22}    \t       {text}")
}

/// The report of [`dump::METHOD`], whose only block holds each IR instruction with its lines.
fn report_of(isa: &str, machine: &str, code: &[(&str, &[String])]) -> Value {
    let (dump, size) = one_block(code);
    let mut recording = Recording::new(machine, &[CYCLES]);
    let symbol = (BASE, size, dump::METHOD.as_bytes());
    recording.map("jit", BASE, 256, 0, 0x4005).symbols("jit", &[symbol]).sample(0, BASE, 1);
    built(dump::metadata(isa) + &dump, &recording).report("--cfg art.cfg")
}

/// A compilation, and its size.
fn one_block(code: &[(&str, &[String])]) -> (String, u32) {
    let mut size = 0;
    let mut place = |line: &'_ String| {
        let offset = size;
        size += line.split_whitespace().next().unwrap().len() as u32 / 2;
        offset
    };
    let lines: Vec<Vec<_>> =
        code.iter().map(|(_, lines)| lines.iter().map(|it| (place(it), &**it)).collect()).collect();
    let ir: Vec<_> = code.iter().zip(&lines).map(|((ir, _), lines)| (*ir, &lines[..])).collect();
    let pass = dump::pass("disassembly (after)", &[dump::block("B0", &[], &ir)]);
    (dump::header(dump::METHOD) + &pass, size)
}

/// The report of machine code that stands where `f` of `apx-rex2/x.so` does.
fn recovered(code: &[u8]) -> Value {
    let sandbox = case("apx-rex2");
    let mut file = std::fs::read(sandbox.path("x.so")).unwrap();
    let start = memchr::memmem::find(&file, &[0x31, 0xc0, 0xd5, 0x18]).unwrap();
    file[start..start + 27].fill(0xcc);
    file[start..start + code.len()].copy_from_slice(code);
    let recording = recording::of_addresses("x86_64", "/x/x.so", [start as u64]);
    sandbox.write("x.so", file).write("perf.data", recording.bytes()).report("")["methods"][0]
        .take()
}

#[test]
fn instructions_that_art_lists_wrongly_are_decoded_again() {
    for (recording, offset) in [("perf.data", 0x13), ("xadd.data", 0x21)] {
        let report = case("x86-listing").report(&format!("--cfg art.cfg --perf-data {recording}"));
        let dot = method(&report, "Dot.dot");
        let hot = instructions(dot).find(|it| it["offset"] == offset).unwrap();
        assert_eq!(count(hot, "cpu-clock") * 2, count(dot, "cpu-clock"));
        let expected = ["pmaddwd xmm3, xmm1", "paddd xmm0, xmm3", "add eax, 8", "mov eax, ecx"];
        assert_eq!(texts(dot)[3..7], expected);
        assert_eq!(texts(dot)[7..9], ["lock xadd dword ptr [rsi + rdx], eax", "add eax, 1"]);
    }
}

#[test]
fn the_annotated_dump_keeps_arts_lines_and_adds_a_sampled_instruction_that_they_hide() {
    let sandbox = case("x86-listing");
    let annotated = sandbox.annotate("").ok().stdout;
    let line = |part: &str| annotated.lines().find(|line| line.contains(part)).unwrap();
    assert!(
        line("0x00000013:").contains("(50.00%)")
            && line("0x00000013:").ends_with("paddd xmm0, xmm3")
    );
    assert!(line("0x00000012:").starts_with('_') && line("0x00000012:").contains("fldenv"));
    crate::support::cfg::accepted_names(&annotated);
    sandbox.run("-o - --cfg art.cfg --perf-data xadd.data").prints(&["(50.00%) 0x00000021:"]);
}

#[test]
fn nonsense_that_reaches_into_the_next_instruction_is_cut_off() {
    let andn = [
        x86("C4", "unknown opcode 'C4'"),
        x86("E270", "loop +112 (0x00000073)"),
        x86("F2C2C300", "repne ret 195"),
    ];
    let (dump, _) = one_block(&[("i0 AndNot", &andn), ("v1 Return", &[x86("C3", "ret")])]);
    let mut recording = Recording::new("x86_64", &[CYCLES]);
    recording.file(recording::ODEX, BASE, &[(0x1000, 6, dump::METHOD.as_bytes())]).hit(5, 1);
    let dump = dump::metadata("x86_64") + &dump.replace("0x00000007:", "0x00000005:");
    let sandbox = built(dump, &recording);
    sandbox.annotate("").prints(&["(100.00%) 0x00000005:"]);
    let report = sandbox.report("--cfg art.cfg");
    assert_eq!(texts(&report["methods"][0]), ["andn eax, ecx, edx", "ret"]);
}

#[test]
fn a_dump_without_metadata_shows_its_instruction_set_by_its_code() {
    assert_eq!(case("android11-isa").report("--cfg art.cfg")["methods"][0]["isa"], "x86_64");
    for (isa, machine) in
        [("x86_64", "x86_64"), ("x86", "i686"), ("arm64", "aarch64"), ("arm", "armv7l")]
    {
        let sandbox = crate::recovery::every_method(isa, machine, 0);
        let expected = sandbox.report("--cfg art.cfg");
        let dump = sandbox.read("art.cfg");
        let (_, methods) = dump.split_once("end_compilation\n").unwrap();
        assert_eq!(sandbox.write("art.cfg", methods).report("--cfg art.cfg"), expected, "{isa}");
    }
}

#[test]
fn an_adrp_that_the_linker_moved_to_a_thunk_is_still_the_same_code() {
    let (adrp, thunk) = (0x34b4, 0x59b8);
    let sandbox = real("arm64");
    sandbox
        .write("perf.data", recording::of_addresses("aarch64", "/app/base.odex", [0x34b8]).bytes());
    let before = sandbox.report("");
    let mut odex = std::fs::read(sandbox.path("base.odex")).unwrap();
    odex.copy_within(adrp..adrp + 4, thunk);
    odex[adrp..adrp + 4].copy_from_slice(&0x1400_0941_u32.to_le_bytes());
    odex[thunk + 4..thunk + 8].copy_from_slice(&0x17ff_f6bf_u32.to_le_bytes());
    sandbox.write("base.odex", odex);
    assert_eq!(sandbox.report("--cfg art.cfg")["methods"][0]["origin"], "dump");
    assert_eq!(sandbox.report("")["methods"][0]["edges"], before["methods"][0]["edges"]);
}

#[test]
fn apx_code_has_its_instructions_and_its_loop() {
    let report = case("apx-rex2").report("");
    let f = items(&report["methods"]).find(|it| it["name"] == "f").unwrap();
    let body = ["add r16, 0x3e8", "add rax, r16", "add r16, rax, 5", "dec rdi", "jne 0x2"];
    assert_eq!(texts(f), [&["xor eax, eax"][..], &body, &["ret"]].concat());
    assert_eq!(items(&f["loops"]).count(), 1);
}

#[test]
fn vector_extensions_that_capstone_lacks_are_vector_code() {
    for (code, text) in [
        (&b"\xc4\xe2\x7d\x50\xc8"[..], "vpdpbusd ymm1, ymm0, ymm0"),
        (b"\x62\xf2\x76\x48\x52\xc1", "vdpbf16ps zmm0, zmm1, zmm1"),
        (b"\x62\xf3\xfd\x48\xce\xc1\x00", "vgf2p8affineqb zmm0, zmm0, zmm1, 0"),
    ] {
        // dec edi; jnz to the start; ret
        let f = recovered(&[code, &[0xff, 0xcf, 0x75, 0xfc - code.len() as u8, 0xc3]].concat());
        assert_eq!((texts(&f)[0], &f["loops"][0]["vectorised"]), (text, &Value::Bool(true)));
    }
}

#[test]
fn only_code_that_makes_a_frame_is_frame_set_up() {
    // lea eax, [rdi + 1]; ret
    assert_eq!(overheads(&recovered(b"\x8d\x47\x01\xc3")), ["-", "-"]);
    // push rbp; cmp rsp, [r13 - 0x60]; push rax; pop rax; ja to the cmp; pop rbp; ret
    let checks_stack = recovered(b"\x55\x49\x3b\x65\xa0\x50\x58\x77\xf8\x5d\xc3");
    assert_eq!(overheads(&checks_stack), ["frame", "-", "-", "-", "-", "frame", "frame"]);
    let leaf = report_of("x86_64", "x86_64", &[("v0 Return", &[x86("C3", "ret")])]);
    assert_eq!(overheads(&leaf["methods"][0]), ["-"]);
}

#[test]
fn an_invoke_that_calls_nothing_is_no_call() {
    let swap = [x86("F0490FB10C2C", "lock cmpxchgq [r12 + rbp], rcx")];
    let call = [x86("8B3E", "mov edi, [rsi]"), x86("FF5718", "call [rdi + 24]")];
    let code = [("z0 InvokePolymorphic", &swap[..]), ("z1 InvokePolymorphic", &call)];
    let report = report_of("x86_64", "x86_64", &code);
    assert_eq!(overheads(&report["methods"][0]), ["-", "call", "call"]);
}

#[test]
fn the_page_tells_a_literal_pool_from_a_jump_table() {
    let sandbox = crate::recovery::every_method("arm", "armv7l", 0);
    let page =
        |name: &str| sandbox.run(&format!("report {name} --cfg art.cfg --format html")).ok().stdout;
    assert!(page("Machine.execute").contains("\"(jump table)\""));
    let with_pool = page("Main.runAll");
    assert!(with_pool.contains("\"(data)\"") && !with_pool.contains("\"(jump table)\""));
}

#[test]
fn jit_code_that_the_fast_compiler_made_is_not_stale() {
    let sandbox = case("fast-compiler");
    let shares =
        |report: Value| ["placed", "jit", "stale"].map(|kind| covered(&report, kind) / 100_000);
    assert_eq!(shares(sandbox.report("--cfg art.cfg")), [70, 30, 0]);
    // The listing is of another method, which shows all the same that the dump is of this run.
    let other = dump::nops("int A.g()", 7);
    sandbox.write("art.cfg", sandbox.read("art.cfg") + &other);
    sandbox.write("perf-4242.map", "10001000 40 int A.f(A)\n10001100 1c int A.g()\n");
    assert_eq!(shares(sandbox.report("--cfg art.cfg")), [70, 30, 0]);
    // Nothing shows that.
    sandbox.write("perf-4242.map", "10001000 40 int A.f(A)\n10001100 20 int A.g()\n");
    assert_eq!(shares(sandbox.report("--cfg art.cfg")), [0, 0, 100]);
}

fn code_changed(sandbox: &Sandbox, before: &str, after: &str) -> bool {
    let diff = sandbox.run(&format!("diff {before} {after} --format json")).ok().json();
    diff["methods"][0]["code_changed"].as_bool().unwrap()
}

#[test]
fn stored_and_new_reports_of_jit_code_at_other_addresses_are_the_same_code() {
    let sandbox = case("jit-hash-arm64");
    for run in 1..=2 {
        let report = sandbox.report(&format!("--cfg art{run}.cfg --perf-data perf{run}.data"));
        sandbox.write(&format!("new{run}.json"), report.to_string());
    }
    let names = ["1.json", "2.json", "new1.json", "new2.json"];
    for (before, after) in names.iter().flat_map(|before| names.map(|after| (before, after))) {
        assert!(!code_changed(&sandbox, before, after), "{before} {after}");
    }
    sandbox.write("3.json", sandbox.read("2.json").replace("[x8, #4]", "[x8, #8]"));
    assert!(code_changed(&sandbox, "1.json", "3.json"));
    // Two such compilations in one dump are one method.
    sandbox.write("both.cfg", sandbox.read("art1.cfg") + &sandbox.read("art2.cfg"));
    assert_eq!(
        covered(&sandbox.report("--cfg both.cfg --perf-data perf1.data"), "placed"),
        50_100_000
    );
}

#[test]
fn the_jits_addresses_are_no_change_on_any_instruction_set_but_the_programs_constants_are() {
    type Lines = fn(u32) -> Vec<String>;
    let cases: [(&str, &str, Lines, &str); 4] = [
        (
            "arm64",
            "aarch64",
            |n| {
                vec![
                    format!("d28000{n}0\tmov x16, #{n}"),
                    format!("f2ae00{n}0\tmovk x16, #0x700{n}, lsl #16"),
                ]
            },
            "79400211\tldrh w17, [x16]",
        ),
        (
            "arm",
            "armv7l",
            |n| {
                vec![
                    format!("f2400c0{n}\tmovw ip, #{n}"),
                    format!("f2c70c0{n}\tmovt ip, #0x700{n}"),
                ]
            },
            "f8bc4000\tldrh r4, [ip]",
        ),
        (
            "riscv64",
            "riscv64",
            |n| {
                vec![
                    format!("7000{n}fb7\tlui t6, 0x7000{n}"),
                    format!("00{n}f8f93\taddi t6, t6, {n}"),
                ]
            },
            "000fdf03\tlhu t5, 0(t6)",
        ),
        (
            "x86_64",
            "x86_64",
            |n| {
                vec![x86(
                    &format!("49BB0{n}000000007F0000"),
                    &format!("movabsq r11, 13963797672755{}", 1 + n),
                )]
            },
            "          66418303FF\taddw [r11], -1",
        ),
    ];
    for (isa, machine, build, counts) in cases {
        for (ir, is_used_as_address) in [("v1 If", true), ("i1 Add", false)] {
            let sandbox = Sandbox::new();
            for run in 1..=2 {
                let mut lines = build(run);
                lines.extend(is_used_as_address.then(|| counts.to_owned()));
                let code = [("l0 LoadClass load_kind:JitTableAddress", &[][..]), (ir, &lines)];
                sandbox.write(&format!("{run}.json"), report_of(isa, machine, &code).to_string());
            }
            assert_eq!(
                code_changed(&sandbox, "1.json", "2.json"),
                !is_used_as_address,
                "{isa} {ir}"
            );
        }
    }
}
