//! The other ways in which the benchmark was compiled and recorded, against the counts of simpleperf
//! and `perf script` and the output of AOSP's perf2cfg.

use crate::support::expected::Expected;
use crate::support::{Outcome, Sandbox, cfg, covered, items, testdata};

/// A sandbox with the recording `name` of `testdata/variants`, a dump, and perhaps a compiled file.
fn variant(name: &str, dump: &str, odex: Option<&str>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy("perf.data", &testdata(&format!("variants/{name}.data.zst")));
    sandbox.copy("art.cfg", &testdata(dump));
    if let Some(odex) = odex {
        sandbox.copy("base.odex", &testdata(odex));
    }
    sandbox
}

fn expected(name: &str) -> Expected {
    Expected::read(&testdata(&format!("variants/{name}.expected.tsv.zst")))
}

const DUMP: &str = "x86_64/art.cfg.zst";

#[test]
fn what_aosp_annotates_comes_out_the_same() {
    let sandbox = variant("aosp", DUMP, None);
    sandbox.copy("aosp.cfg", &testdata("variants/aosp.cfg.zst"));
    let ours = sandbox.annotate("--dso base.odex --primary-event cache-misses").ok().stdout;
    assert!(cfg::assert_annotates_alike(&ours, &sandbox.read("aosp.cfg")) >= 7);
}

#[test]
fn mini_debug_info_is_matched_with_and_without_the_compiled_file() {
    let with_file = variant("mini", DUMP, Some("variants/mini.odex.zst"));
    assert_eq!(expected("mini").check(&with_file.report("--cfg art.cfg"), "dump"), 1.0);
    let recovered = with_file.report("");
    assert_eq!(expected("mini").check(&recovered, "machine-code"), 1.0);
    let by_name = variant("mini", DUMP, None).report("--cfg art.cfg");
    assert!(expected("mini").check(&by_name, "dump") >= 0.995);

    // Linux perf stores no symbols, so this name can only come from `.gnu_debugdata`.
    let hottest = recovered["methods"][0]["address"].as_u64().unwrap();
    let recording = crate::support::recording::of_addresses("x86_64", "/base.odex", [hottest]);
    let report = with_file.write("perf.data", recording.bytes()).report("");
    assert!(report["methods"][0]["name"].as_str().unwrap().contains("bench.Main.runAll"));
}

#[test]
fn a_stripped_odex_is_matched_by_its_bytes() {
    let sandbox = variant("stripped", DUMP, Some("variants/stripped.odex.zst"));
    assert_eq!(expected("stripped").check(&sandbox.report("--cfg art.cfg"), "dump"), 1.0);
    assert_eq!(expected("stripped").check(&sandbox.report(""), "machine-code"), 1.0);
}

#[test]
fn a_recording_in_pipe_mode_is_read_from_a_file_and_from_a_pipe() {
    let sandbox = variant("pipe", DUMP, Some("x86_64/base.odex"));
    let mut command =
        sandbox.command("report --cfg art.cfg --format json --perf-data -".split(' '));
    let piped = Outcome::of(command.pipe_stdin(sandbox.path("perf.data")).unwrap()).ok().json();
    for report in [piped, sandbox.report("--cfg art.cfg")] {
        assert_eq!(expected("pipe").check(&report, "dump"), 1.0);
    }
}

#[test]
fn jit_code_is_placed_on_the_compilation_that_ran() {
    let report = variant("jit", "variants/jit.cfg.zst", None).report("--cfg art.cfg");
    assert!(expected("jit").check(&report, "dump") >= 0.995);
    assert_eq!(covered(&report, "stale"), 0);
    let compilations =
        items(&report["methods"]).filter(|it| it["name"] == report["methods"][0]["name"]);
    assert!(compilations.count() > 1, "the hottest method was compiled more than once");
}
