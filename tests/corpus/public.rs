//! Other projects' recordings and dumps.

use std::fs;

use serde_json::Value;

use crate::support::expected::assert_adds_up;
use crate::support::recording::{BASE, Recording, START};
use crate::support::{Sandbox, corpus, covered, items, testdata};

fn report(name: &str, options: &str) -> Value {
    Sandbox::new().copy("perf.data", &corpus("public").join(name)).report(options)
}

fn events(report: &Value) -> Vec<(&str, u64)> {
    items(&report["events"])
        .map(|event| (event["name"].as_str().unwrap(), event["samples"].as_u64().unwrap()))
        .collect()
}

#[test]
#[ignore = "needs the corpus"]
fn every_recording_is_read_whole() {
    let table = fs::read_to_string(corpus("public/samples.tsv")).unwrap();
    assert!(table.lines().count() > 1);
    for line in table.lines().skip(1) {
        let [name, samples, ..] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let sandbox = Sandbox::new();
        let outcome = sandbox.copy("perf.data", &corpus("public").join(name)).run("report").ok();
        assert!(!outcome.stderr.contains("cut short"), "{name}");
        let report = sandbox.report("");
        assert_adds_up(&report);
        // One record of a group is a sample of each of its counters.
        let counts = events(&report).into_iter().map(|(_, samples)| samples);
        let found = if name.contains("add_counter") { counts.max().unwrap() } else { counts.sum() };
        assert_eq!(found.to_string(), samples, "{name}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn events_are_told_apart_by_number() {
    let counts =
        |name| events(&report(name, "")).iter().map(|&(_, samples)| samples).collect::<Vec<_>>();
    assert_eq!(counts("simpleperf/perf_with_two_event_types.data"), [8, 2]);
    assert_eq!(counts("quipper/perf.data.hybrid_topology"), [7]);
    assert_eq!(
        report("quipper/perf.data.piped.header_features-4.16", "")["primary_event"],
        "cpu-clock"
    );
    let off_cpu = report("simpleperf/perf_with_trace_offcpu_v2.data", "");
    assert!(off_cpu["primary_event"].as_str().unwrap().starts_with("cpu-clock"));
    assert!(events(&off_cpu).iter().any(|(name, _)| *name == "sched:sched_switch"));
}

#[test]
#[ignore = "needs the corpus"]
fn samples_stay_in_the_code_that_they_hit() {
    let jit = report("simpleperf/perf_with_jit_symbol.data", "");
    assert_eq!(jit["other_symbols"][0]["kind"], "jit");
    assert_eq!(
        jit["other_symbols"][0]["costs"][jit["primary_event"].as_str().unwrap()]["samples"],
        128
    );
    assert!(covered(&report("simpleperf/wrong_ip_callchain_perf.data", ""), "boot-image") > 0);
}

#[test]
#[ignore = "needs the corpus"]
fn foreign_files_are_named_for_what_they_are() {
    let sandbox = Sandbox::new();
    sandbox.copy("invalid.data", &corpus("public/simpleperf/invalid_perf.data"));
    sandbox
        .run("report --perf-data invalid.data")
        .fails(&["invalid.data", "not a perf.data recording"]);
    sandbox.copy("perf.data", &testdata("x86_64/perf.data"));
    for dump in ["graal.cfg", "v8-hydrogen.cfg"] {
        sandbox.copy(dump, &corpus("public/dumps").join(dump));
        sandbox.run(&format!("--cfg {dump} --perf-data perf.data")).fails(&[
            dump,
            "disassembly",
            "other compilers",
        ]);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn a_newer_arts_dump_is_annotated() {
    let mut recording = Recording::new("aarch64", &[(0, 0)]);
    recording.file("/data/base.odex", BASE, &[(START, 8, b"Square.square")]).hit(0, 5);
    let sandbox = Sandbox::new();
    sandbox
        .write("perf.data", recording.bytes())
        .copy("art.cfg", &corpus("public/dumps/art-2025-arm64.cfg"));
    sandbox
        .run("--cfg art.cfg --perf-data perf.data -o -")
        .prints(&["cpu-cycles: 5 (100.00%) 0x00000000: 1b017c20"]);
    sandbox.run("report square --cfg art.cfg --passes").prints(&[
        "i3 Mul [i0,i0]",
        "builder made it in B1",
        "removed v1 SuspendCheck",
    ]);
}
