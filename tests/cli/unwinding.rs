//! Stacks that were copied while recording, and are unwound afterwards.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::recording::{BASE, CYCLES, Recording};
use crate::support::{Sandbox, items, method, optional_items, testdata, unpacked};

/// Samples by name, or by the names of a stack.
type Samples = BTreeMap<String, u64>;

/// The stacks without their thread. Each sample must count 1.
fn stacks(sandbox: &Sandbox) -> Samples {
    let folded = sandbox.run("report --format folded").ok().stdout;
    let lines =
        folded.lines().map(|line| line.split_once(';').unwrap().1.rsplit_once(' ').unwrap());
    lines.map(|(stack, count)| (stack.to_owned(), count.parse().unwrap())).collect()
}

/// For each function, the samples that have it on their stack.
fn totals(report: &Value) -> Samples {
    let mut totals = Samples::new();
    for function in items(&report["methods"]).chain(optional_items(&report["other_symbols"])) {
        let costs = function["total_costs"].as_object().unwrap().values();
        *totals.entry(function["name"].as_str().unwrap().to_owned()).or_default() +=
            costs.map(|cost| cost["samples"].as_u64().unwrap()).sum::<u64>();
    }
    totals
}

/// The samples of an emulated arm64 program, each with `stack_words` of its stack, and the stacks
/// by the emulator's own list of calls.
fn emulated(build: &str, stack_words: usize, times: u64) -> (Sandbox, Recording, Samples) {
    let sandbox = Sandbox::new();
    sandbox.copy("program", &testdata(&format!("unwind/{build}.zst")));
    let mut recording = Recording::new("aarch64", &[CYCLES]);
    recording.map("/program", BASE, 0x1000, 0, 5);
    let mut expected = Samples::new();
    let table = String::from_utf8(unpacked(&testdata(&format!("unwind/{build}.tsv.zst")))).unwrap();
    for line in (0..times).flat_map(|_| table.lines()) {
        let [functions, registers, stack] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let numbers = |text: &str| -> Vec<u64> {
            text.split(' ').map(|word| u64::from_str_radix(word, 16).unwrap()).collect()
        };
        let (registers, mut stack) = (numbers(registers), numbers(stack));
        stack.resize(stack_words, 0);
        recording.stack_copy(registers[32], &registers, &stack);
        *expected.entry(functions.into()).or_default() += 1;
    }
    sandbox.write("perf.data", recording.bytes());
    (sandbox, recording, expected)
}

#[test]
fn arm64_unwinds_at_every_instruction_through_signatures_and_a_signal() {
    for build in ["arm64-signed", "arm64-debug-frame"] {
        let (sandbox, _, expected) = emulated(build, 200, 1);
        assert_eq!(stacks(&sandbox), expected, "{build}");
    }
}

#[test]
fn a_recording_that_threads_share_gives_the_same_stacks() {
    let (sandbox, recording, expected) = emulated("arm64-signed", 7000, 4);
    assert!(recording.records.len() > 20 << 20);
    assert_eq!(stacks(&sandbox), expected);
}

#[test]
fn a_copy_that_is_too_short_ends_the_stack_and_says_so() {
    let (sandbox, _, expected) = emulated("arm64-signed", 4, 1);
    sandbox.run("report").ok().says(&["copy of the stack ends"]);
    for stack in stacks(&sandbox).keys().filter(|&stack| !expected.contains_key(stack)) {
        let innermost = stack.strip_prefix("[incomplete]").expect(stack);
        assert!(expected.keys().any(|whole| whole.ends_with(innermost)), "{stack}");
    }
}

#[test]
fn another_build_unwinds_nothing() {
    let (sandbox, recording, _) = emulated("arm64-signed", 200, 1);
    // Its build id tells at once. A sample outside its code tells only after it has been used.
    let (mut by_id, mut by_sample) = (recording.clone(), recording);
    by_id.build_id("/program", &[7; 20]);
    let mut registers = [0; 33];
    registers[32] = BASE + 0xff0;
    by_sample.stack_copy(BASE + 0xff0, &registers, &[0]);
    for recording in [by_id, by_sample] {
        sandbox.write("perf.data", recording.bytes());
        let words = ["program was not used", "% of the stacks break off in program", "--symfs"];
        sandbox.run("report").ok().says(&words);
        assert_eq!(Vec::from_iter(stacks(&sandbox).into_keys()), ["[incomplete];[program]"]);
    }
}

#[test]
fn a_processor_that_cannot_be_unwound_is_named_as_the_cause() {
    let (sandbox, mut recording, _) = emulated("arm64-signed", 200, 1);
    recording.machine = "s390x".into();
    recording.user_registers = (1 << 34) - 2;
    sandbox.write("perf.data", recording.bytes());
    sandbox.run("report").ok().says(&["only for x86_64 and arm64"]);
}

#[test]
fn linux_perfs_copies_give_the_callers_that_perf_script_finds() {
    let sandbox = Sandbox::new();
    sandbox.copy("stacks", &testdata("unwind/stacks.zst"));
    sandbox.copy("perf.data", &testdata("unwind/perf.data.zst"));
    let found = totals(&sandbox.report(""));
    for line in std::fs::read_to_string(testdata("unwind/callers.txt")).unwrap().lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        assert_eq!(found[words[2]].to_string(), words[0], "{line}");
    }
}

#[test]
fn simpleperfs_copies_are_unwound_with_full_and_with_mini_debug_info() {
    let full = std::fs::read(testdata("x86_64/base.odex")).unwrap();
    // Both files have the same code, so without a build id the recording is one of either.
    let build_id = &full[memchr::memmem::find(&full, b"GNU\0").unwrap() + 4..][..20];
    let mut recording = unpacked(&testdata("unwind/simpleperf.data.zst"));
    let at = memchr::memmem::rfind(&recording, build_id).unwrap();
    recording[at..][..20].fill(0);
    for odex in [full.clone(), unpacked(&testdata("variants/mini.odex.zst"))] {
        let sandbox = Sandbox::new();
        sandbox.write("base.odex", odex).write("perf.data", &recording);
        let outcome = sandbox.run("report --format json").ok().says(&["break off in libart.so"]);
        // Only `runAll` calls `collatz`.
        let report = outcome.json();
        let collatz = method(&report, "Kernels.collatz");
        let callers: Vec<_> = items(&collatz["callers"]).collect();
        assert_eq!(callers.len(), 1);
        assert!(callers[0]["name"].as_str().unwrap().contains("Main.runAll"));
        assert_eq!(callers[0]["costs"], collatz["total_costs"]);
    }
}

#[test]
#[ignore = "needs gcc, clang, lld and perf"]
fn every_kind_of_stack_reaches_its_start() {
    let sandbox = Sandbox::new();
    sandbox.copy("stacks.c", &testdata("unwind/stacks.c"));
    for (compiler, recorder) in [
        ("gcc", "-z"),
        ("clang -fuse-ld=lld", ""),
        ("gcc -static", ""),
        ("gcc -g -fno-asynchronous-unwind-tables", ""),
    ] {
        sandbox.tool(&format!("{compiler} -O2 -pthread stacks.c -o stacks"));
        sandbox.tool(&format!(
            "perf record -q -N {recorder} -e cpu-clock --call-graph dwarf -o perf.data ./stacks 30000000"
        ));
        let found = totals(&sandbox.report(""));
        let sum = |names: &[&str]| names.iter().map(|&name| found[name]).sum::<u64>();
        let spinning = ["recurse", "too_deep", "handler", "worker", "compare"];
        assert!(sum(&spinning).abs_diff(found["spin"]) <= 3, "{compiler}: {found:?}");
        assert!(found["signalled"] >= found["handler"], "{compiler}: {found:?}");
        assert!(found["called_back"] >= found["compare"], "{compiler}: {found:?}");
        // The copy ends within `too_deep`, and `worker` has a thread of its own.
        let whole = ["recurse", "signalled", "called_back", "in_vdso", "through_stub", "in_kernel"];
        assert!(found["main"] >= sum(&whole), "{compiler}: {found:?}");
        let all: u64 = found.iter().filter(|it| it.0.starts_with("_start")).map(|it| it.1).sum();
        assert!(all >= found["main"], "{compiler}: {found:?}");
    }
}
