//! Graphs of JIT code from `jit-PID.dump`.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::jitdump::{ARM64, JitDump, X86_64};
use crate::support::recording::{BASE, CYCLES, MONOTONIC, Recording, words};
use crate::support::{Sandbox, code_hash, count, covered, instructions, items, method, testdata};

/// `dec edi; jne` back to it; `ret`.
const LOOP: &[u8] = b"\xff\xcf\x75\xfc\xc3";
/// `xor eax, eax; inc eax; ret`.
const PLAIN: &[u8] = b"\x31\xc0\xff\xc0\xc3";
const OTHER: u64 = BASE + 0x100;
const NODE: (&str, &str) = ("node", "jit-973.dump");

fn real((runtime, dump): (&str, &str)) -> Sandbox {
    let (sandbox, folder) = (Sandbox::new(), testdata("jit").join(runtime));
    for name in ["perf.data", dump] {
        sandbox.copy(name, &folder.join(format!("{name}.zst")));
    }
    sandbox
}

/// A process that has mapped its dump and memory for code, by the time 2.
fn started(flags: u64) -> Recording {
    let mut recording = Recording::new("x86_64", &[CYCLES]);
    recording.events[0].1 = flags;
    recording.map("/run/app/jit-100.dump", 0x1000, 0x1000, 0, 5).map("//anon", BASE, 0x1000, 0, 7);
    recording
}

fn at(recording: &mut Recording, time: u64) -> &mut Recording {
    recording.time = time;
    recording
}

fn with(dump: &JitDump, recording: &Recording) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("jit-100.dump", &dump.bytes).write("perf.data", recording.bytes());
    sandbox
}

fn counts(report: &Value) -> BTreeMap<&str, u64> {
    let methods = items(&report["methods"]);
    methods.map(|it| (it["name"].as_str().unwrap(), count(it, "cpu-cycles"))).collect()
}

/// The file's name and the line of each instruction that has one, by offset.
fn lines(method: &Value) -> BTreeMap<u64, String> {
    let line = |instruction: &Value| {
        let frame = &method["frames"][instruction["frame"].as_u64()? as usize];
        let file = frame["file"].as_str()?.rsplit('/').next()?;
        Some((instruction["offset"].as_u64()?, format!("{file}:{}", frame["line"])))
    };
    instructions(method).filter_map(line).collect()
}

#[test]
fn each_instruction_has_the_samples_that_perf_inject_gives_it() {
    for files in [NODE, ("java", "jit-6705.dump"), ("wasmtime", "jit-3982.dump")] {
        let report = real(files).report("");
        let mut found = BTreeMap::new();
        let is_jitted = |it: &&Value| it["file"].as_str().unwrap().ends_with(files.1);
        for method in items(&report["methods"]).filter(is_jitted) {
            for instruction in instructions(method) {
                let Some(cost) = instruction["costs"].get("cpu-clock:u") else { continue };
                let address = [&method["address"], &instruction["offset"]].map(Value::as_u64);
                *found.entry(address[0].unwrap() + address[1].unwrap()).or_default() +=
                    cost["samples"].as_u64().unwrap();
            }
        }
        let table = std::fs::read_to_string(testdata("jit").join(files.0).join("expected.tsv"));
        let mut expected = BTreeMap::new();
        for (address, samples) in table.unwrap().lines().filter_map(|it| it.split_once('\t')) {
            *expected.entry(u64::from_str_radix(address, 16).unwrap()).or_insert(0) +=
                samples.parse::<u64>().unwrap();
        }
        assert_eq!((found, expected.is_empty()), (expected, false), "{}", files.0);
    }
}

#[test]
fn method_finds_each_tier_and_says_which_it_is() {
    real(NODE).run("report main").prints(&[
        "baseline (Sparkplug), compilation 1 of 3",
        "optimized (TurboFan), compilation 2 of 3",
        "optimized (TurboFan), compilation 3 of 3, jit-973.dump at 0x7f234b7c7440",
        "Builtin:InterpreterEntryTrampoline",
    ]);
    real(("java", "jit-6705.dump"))
        .run("report W.maps")
        .prints(&["compilation 1 of", "compilation 2 of"]);
}

#[test]
fn v8s_lines_lose_their_bias_and_their_garbage() {
    let report = real(NODE).report("");
    let lines_at = |address: u64| {
        lines(items(&report["methods"]).find(|it| it["address"] == address).unwrap())
    };
    // The record of `matmul` has 0x40 for line 9, 0x67 for line 10, and 0x6f for line 13.
    let matmul = lines_at(0x7f23_4b7c_8f40);
    assert_eq!([&matmul[&0], &matmul[&0x27], &matmul[&0x2f]], ["w.js:9", "w.js:10", "w.js:13"]);
    // Each file name in that of `collatz` starts with garbage.
    let collatz = lines_at(0x7f23_4b7c_6dc0);
    assert_eq!([&collatz[&0], &collatz[&0x27], &collatz[&0x47]], ["w.js:1", "w.js:3", "w.js:4"]);
    // That of baseline code has offsets of bytecode.
    assert_eq!(lines_at(0x7f23_4b7c_68c0), BTreeMap::new());
}

#[test]
fn other_lines_are_taken_as_they_are_and_a_broken_record_costs_only_itself() {
    let mut dump = JitDump::new(X86_64);
    dump.lines(BASE, &[(0, 7, b"a.lua"), (4, 8, b"\xff")]).load(5, BASE, "f", LOOP);
    dump.record(2, 0, &words(&[OTHER, u64::MAX, OTHER, 1, 2]));
    dump.load(5, OTHER, "g", PLAIN);
    let mut recording = started(MONOTONIC);
    at(&mut recording, 10).sample(0, BASE, 1).sample(0, OTHER, 1);
    let report = with(&dump, &recording).report("");
    let of_f = Vec::from_iter(lines(method(&report, "f")).into_values());
    assert_eq!(of_f, ["a.lua:7", "a.lua:7", "a.lua:8"]);
    assert_eq!((lines(method(&report, "g")).len(), covered(&report, "placed")), (0, 2));
}

/// `old` is at `BASE` from the time 10, and `new` from 20. `kept` moves away from `OTHER` at 30.
fn with_reuse(flags: u64) -> Sandbox {
    let mut dump = JitDump::new(X86_64);
    dump.load(10, BASE, "old", LOOP).load(20, BASE, "new", PLAIN).load(20, OTHER, "kept", PLAIN);
    dump.relocate(30, OTHER, OTHER + 0x100, 5);
    let mut recording = started(flags);
    at(&mut recording, 5).chain(&[BASE], 1);
    at(&mut recording, 15).chain(&[BASE + 2], 10);
    // The memory grows, and is reported again.
    at(&mut recording, 22).map("//anon", BASE, 0x2000, 0, 7);
    at(&mut recording, 25).chain(&[BASE + 2], 100).chain(&[OTHER, BASE + 4], 1000);
    at(&mut recording, 35).chain(&[OTHER + 0x102, BASE + 4], 10_000);
    with(&dump, &recording)
}

#[test]
fn a_reused_address_has_the_code_that_was_there_at_the_time() {
    let report = with_reuse(MONOTONIC).report("");
    assert_eq!(counts(&report), [("old", 10), ("new", 100), ("kept", 11_000)].into());
    assert_eq!(covered(&report, "jit"), 1);
    let loops = ["old", "new"].map(|name| items(&method(&report, name)["loops"]).count());
    assert_eq!(loops, [1, 0]);
    let callers = items(&method(&report, "kept")["callers"]).map(|it| &it["name"]);
    assert_eq!(Vec::from_iter(callers), ["new"]);
}

#[test]
fn without_a_common_clock_only_addresses_that_were_used_once_are_placed() {
    let with_ticks = with_reuse(MONOTONIC);
    let mut dump = std::fs::read(with_ticks.path("jit-100.dump")).unwrap();
    dump[32] = 1;
    with_ticks.write("jit-100.dump", dump);
    for sandbox in [with_reuse(0), with_ticks] {
        let report = sandbox.report("");
        assert_eq!(counts(&report), [("kept", 11_000)].into());
        assert_eq!(covered(&report, "ambiguous"), 111);
        sandbox.run("report unknown").prints(&["-k mono"]);
    }
}

#[test]
fn a_cut_or_garbled_dump_gives_what_it_has() {
    let mut dump = JitDump::new(X86_64);
    let second = dump.load(5, BASE, "a", LOOP).bytes.len();
    let third = dump.load(5, BASE + 16, "b", LOOP).bytes.len();
    dump.load(5, BASE + 32, "c", LOOP);
    let mut recording = started(MONOTONIC);
    at(&mut recording, 10).sample(0, BASE, 1).sample(0, BASE + 16, 10).sample(0, BASE + 32, 100);
    let sandbox = with(&dump, &recording);
    let check = |bytes: &[u8], placed: u64, warning: &str| {
        let outcome = sandbox.write("jit-100.dump", bytes).run("report --format json").ok();
        assert_eq!(covered(&outcome.json(), "placed"), placed, "{}", outcome.stderr);
        assert!(outcome.stderr.contains(warning), "{}", outcome.stderr);
        assert_eq!(outcome.stderr.is_empty(), warning.is_empty(), "{}", outcome.stderr);
    };
    for cut in [third + 5, third + 30, dump.bytes.len() - 1] {
        check(&dump.bytes[..cut], 11, "cut off or still growing");
    }
    for size in [0, 17, u32::MAX] {
        let mut garbled = dump.bytes.clone();
        garbled[second + 4..second + 8].copy_from_slice(&size.to_le_bytes());
        check(&garbled, 101, "damaged records");
    }
    check(&[&dump.bytes[..], &[0; 100]].concat(), 111, "");
    check(&dump.bytes[..20], 0, "damaged, cut short");
}

#[test]
fn a_missing_dump_is_asked_for_and_one_of_another_run_is_not_used() {
    let mut recording = started(MONOTONIC);
    recording.sample(0, BASE, 1);
    let sandbox = with(JitDump::new(X86_64).load(1, 2 * BASE, "f", LOOP), &recording);
    sandbox.run("report").says(&["another run"]).prints(&["needs jit-100.dump: pass --symfs"]);
    sandbox.write("kept/jit-100.dump", &JitDump::new(X86_64).load(1, BASE, "f", LOOP).bytes);
    assert_eq!(counts(&sandbox.report("--symfs kept")), [("f", 1)].into());

    let mut later = Recording::new("x86_64", &[CYCLES]);
    later.events[0].1 = MONOTONIC;
    at(&mut later, 60_000_000_000).map("/jit-100.dump", 0x1000, 0x1000, 0, 5);
    later.map("//anon", BASE, 0x1000, 0, 7).sample(0, BASE, 1);
    let sandbox = with(JitDump::new(X86_64).load(1, BASE, "f", LOOP), &later);
    sandbox.run("report").says(&["another run"]).prints(&["100.0 %  jit"]);
}

#[test]
fn code_in_a_container_and_in_a_forked_child_is_found() {
    let mut recording = started(MONOTONIC);
    at(&mut recording, 10).sample(0, BASE, 1).fork(200).sample(0, BASE, 10);
    let sandbox = with(JitDump::by(7, X86_64).load(5, BASE, "f", LOOP), &recording);
    assert_eq!(counts(&sandbox.report("")), [("f", 11)].into());
}

#[test]
fn arm64_code_has_its_loop_and_its_callees_name() {
    // `bl` to 0x100 on; `subs w0, w0, #1`; `b.ne` to the start; `ret`.
    let code = [0x9400_0040_u32, 0x7100_0400, 0x54ff_ffc1, 0xd65f_03c0].map(u32::to_le_bytes);
    let mut dump = JitDump::new(ARM64);
    dump.load(5, OTHER, "callee", &code[3]).load(5, BASE, "caller", &code.concat());
    let mut recording = started(MONOTONIC);
    recording.machine = "aarch64".into();
    at(&mut recording, 10).sample(0, BASE + 4, 1);
    with(&dump, &recording).run("report caller --all").prints(&["arm64", "Loops", "; callee"]);
}

#[test]
fn diff_pairs_a_function_whatever_its_tier_line_and_pointers() {
    let report = |name: &str, pid: u32, pointer: u64| {
        let code = [&b"\x48\xb8"[..], &pointer.to_le_bytes(), LOOP].concat();
        let mut recording = Recording::new("x86_64", &[CYCLES]);
        recording.map(&format!("/jit-{pid}.dump"), 0x1000, 0x1000, 0, 5);
        recording.map("//anon", BASE, 0x1000, 0, 7).sample(0, BASE, 1);
        let sandbox = Sandbox::new();
        let dump = JitDump::by(pid, X86_64).load(0, BASE, name, &code).bytes.clone();
        sandbox.write(&format!("jit-{pid}.dump"), dump).write("perf.data", recording.bytes());
        sandbox.report("")
    };
    let before = report("JS:^f /a/w.js:1:11", 1, 0x7f12_3456_7000);
    let hash = |report: &Value| code_hash(method(report, "w.js")).to_owned();
    assert_eq!(hash(&before), hash(&report("JS:^f /a/w.js:1:11", 2, 0x7e00_1111_2000)));
    for name in ["JS:*f /a/w.js:1:11", "JS:*f /b/w.js:3:11"] {
        let (sandbox, after) = (Sandbox::new(), report(name, 2, 5 << 32));
        assert_ne!(hash(&before), hash(&after));
        sandbox.write("a.json", before.to_string()).write("b.json", after.to_string());
        let diff = sandbox.run("diff a.json b.json --format json").ok().json();
        let changes = items(&diff["methods"]).map(|it| &it["code_changed"]);
        assert_eq!(Vec::from_iter(changes), [true]);
    }
}
