//! `perf2cfg diff`, on real reports and on built ones.

mod support;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use support::{Sandbox, corpus, items, method, testdata};

fn costs(samples: u64) -> Value {
    json!({"cpu-cycles": {"samples": samples, "count": samples * 1000}})
}

fn code(name: &str, hash: &str, samples: u64) -> Value {
    json!({"name": name, "file": "/a/base.odex", "isa": "arm64", "code_hash": hash,
           "costs": costs(samples), "blocks": []})
}

/// `methods`, and four unchanged ones of `steady` samples each.
fn report(steady: u64, mut methods: Vec<Value>) -> Value {
    let names = ["a", "b", "c", "d"].into_iter().filter(|_| steady > 0);
    methods.extend(names.map(|name| code(&format!("void p.S.{name}()"), name, steady)));
    let all: u64 = methods.iter().map(|it| support::count(it, "cpu-cycles")).sum();
    json!({"format_version": 1, "primary_event": "cpu-cycles", "methods": methods,
           "events": [{"name": "cpu-cycles", "samples": all / 1000, "count": all}]})
}

fn saved(before: &Value, after: &Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", before.to_string()).write("b.json", after.to_string());
    sandbox
}

fn diff(sandbox: &Sandbox, more: &str) -> Value {
    sandbox.run(&format!("diff a.json b.json --format json {more}")).ok().json()
}

fn significant(diff: &Value) -> Vec<&str> {
    let found = items(&diff["methods"]).filter(|it| it["significant"].as_bool().unwrap());
    found.map(|it| it["name"].as_str().unwrap()).collect()
}

fn gate(sandbox: &Sandbox, percent: u32) -> Option<i32> {
    sandbox.run(&format!("diff a.json b.json --fail-above {percent}")).status
}

const F: &str = "int p.C.f(int)";

#[test]
fn a_stored_version_1_report_equals_another_run_however_it_was_saved() {
    let sandbox = Sandbox::new();
    for name in ["art.cfg.zst", "run2.data", "base.odex"] {
        sandbox.copy(name, &testdata("x86_64").join(name));
    }
    sandbox.copy("a.json", &testdata("x86_64/report-v1.json"));
    for graphs in ["--cfg art.cfg.zst", "--symfs base.odex"] {
        sandbox.run(&format!("report --perf-data run2.data {graphs} -o b.json")).ok();
        sandbox.run("diff a.json b.json --fail-above 0").prints(&["Drift: -", "No significant"]);
        assert_eq!(method(&diff(&sandbox, ""), "collatz")["code_changed"], false);
    }
    let plain = diff(&sandbox, "collatz");
    let mut report: Value = serde_json::from_str(&sandbox.read("a.json")).unwrap();
    report["later"] = json!([{"key": 1}]);
    sandbox.write("a.json", format!("\u{feff}{report:#}").replace('\n', "\r\n"));
    assert_eq!(diff(&sandbox, "collatz"), plain);
}

#[test]
#[ignore = "needs the corpus"]
fn collatz_is_the_one_change_in_bench_v2() {
    for (option, file, inner) in [("--cfg", "art.cfg.zst", "B4"), ("--symfs", "base.odex", "B3")] {
        let sandbox = Sandbox::new();
        for (folder, output) in [("art/bench/x86_64", "a"), ("art/bench-v2/x86_64", "b")] {
            sandbox.copy(file, &corpus(folder).join(file));
            sandbox.copy("perf.data", &corpus(folder).join("simpleperf-cpu-clock.data"));
            sandbox.run(&format!("report {option} {file} -o {output}.json")).ok();
        }
        assert_eq!(
            significant(&diff(&sandbox, "")),
            ["int com.example.bench.Kernels.collatz(int)"]
        );
        sandbox.run("diff a.json b.json").prints(&["-70.0%", &format!("inner loop {inner}")]);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn other_recorders_and_sampling_rates_show_no_change() {
    let (sandbox, folder) = (Sandbox::new(), corpus("art/bench/x86_64"));
    let runs = ["simpleperf-cpu-clock", "simpleperf-g-nounwind", "perf61-plain", "perf612-3events"];
    sandbox.copy("base.odex", &folder.join("base.odex"));
    for (index, run) in runs.iter().enumerate() {
        sandbox.copy("perf.data", &folder.join(format!("{run}.data")));
        sandbox.run(&format!("report --symfs base.odex -o {run}.json")).ok();
        for earlier in &runs[..index] {
            sandbox.run(&format!("diff {earlier}.json {run}.json")).prints(&["No significant"]);
        }
    }
}

#[test]
fn a_lone_hot_method_is_not_its_own_drift() {
    let run = |samples| report(0, vec![code(F, "1", samples), code("void p.C.tail()", "2", 40)]);
    assert_eq!(gate(&saved(&run(3000), &run(6000)), 10), Some(3));
}

#[test]
#[ignore = "needs the corpus"]
fn callees_of_an_inlined_callee_have_moved_too() {
    let sandbox = Sandbox::new();
    for (folder, output) in [("art/bench/x86_64", "a"), ("art/bench/x86_64-noinline", "b")] {
        sandbox.copy("art.cfg.zst", &corpus(folder).join("art.cfg.zst"));
        sandbox.copy("perf.data", &corpus(folder).join("simpleperf-cpu-clock.data"));
        sandbox.run(&format!("report --cfg art.cfg.zst -o {output}.json")).ok();
    }
    let diff = diff(&sandbox, "");
    for name in ["Kernels.insertionSort", "Kernels.mix", "Kernels.rotate"] {
        assert!(method(&diff, name)["moved"]["count"].as_f64().unwrap() > 0.0, "{name}");
    }
}

#[test]
fn the_gate_measures_beyond_the_drift_and_outlives_a_closed_pipe() {
    // 10 % of drift, and 30 % on top of it.
    let sandbox =
        saved(&report(3000, vec![code(F, "1", 3000)]), &report(3300, vec![code(F, "1", 4290)]));
    assert_eq!((gate(&sandbox, 29), gate(&sandbox, 31)), (Some(3), Some(0)));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_perf2cfg"));
    command.args(["diff", "a.json", "b.json", "--fail-above=5"]).current_dir(sandbox.path(""));
    assert_eq!(command.stdout(writer).output().unwrap().status.code(), Some(3));

    let sandbox = saved(&report(2500, vec![]), &report(2500, vec![code(F, "1", 1000)]));
    assert_eq!((gate(&sandbox, 9), gate(&sandbox, 11)), (Some(3), Some(0)));
}

#[test]
fn without_unchanged_methods_the_drift_comes_from_symbols_or_is_unknown() {
    let mut reports = [("1", 5000), ("2", 5500)].map(|(hash, n)| report(0, vec![code(F, hash, n)]));
    saved(&reports[0], &reports[1])
        .run("diff a.json b.json")
        .prints(&["sampling error alone", "slower"]);
    for (report, samples) in reports.iter_mut().zip([4000, 4400]) {
        report["other_symbols"] = json!([{"name": "memcpy", "costs": costs(samples)}]);
    }
    saved(&reports[0], &reports[1])
        .run("diff a.json b.json")
        .prints(&["Drift: +10.0 %", "No significant"]);
}

#[test]
fn cost_that_moved_through_inlining_is_no_regression() {
    let mut host = code(F, "1", 5000);
    host["inlined"] = json!([{"name": "p.C.g", "costs": costs(3000)}]);
    let inlined = report(3000, vec![host]);
    let apart = |samples| report(3000, vec![code(F, "2", 2000), code("int p.C.g()", "3", samples)]);
    for sandbox in [saved(&inlined, &apart(3000)), saved(&apart(3000), &inlined)] {
        sandbox
            .run("diff a.json b.json --fail-above 0")
            .prints(&["No significant", "3.00 M moved"]);
    }
    assert_eq!(significant(&diff(&saved(&inlined, &apart(6000)), "")), ["int p.C.g()"]);
}

#[test]
fn compilations_aliases_and_new_install_folders_are_paired() {
    let mut twins = code("int p.C.g()", "3", 900);
    (twins["aliases"], twins["file"]) = (json!(["int p.C.h()"]), json!("/b/base.odex"));
    let before = vec![code(F, "1", 2000), code(F, "cold", 9), twins];
    let after = vec![
        code("p.C.f", "1", 2009),
        code("int p.C.g()", "3", 400),
        code("int p.C.h()", "3", 500),
    ];
    let diff = diff(&saved(&report(0, before), &report(0, after)), "");
    assert_eq!(items(&diff["methods"]).count(), 2);
    for found in items(&diff["methods"]) {
        assert_eq!((&found["before"], &found["code_changed"]), (&found["after"], &json!(false)));
    }
}

#[test]
fn renamed_blocks_are_paired_and_only_real_edits_are_listed() {
    let version = |name: &str, step: &str, address: u32| {
        let instructions = json!([
            {"offset": 0, "text": format!("adrp x0, #{address}"), "patched": true, "costs": {}},
            {"offset": 4, "text": step, "costs": costs(500)},
            {"offset": 8, "text": format!("b #-{address}"), "target": 0, "costs": {}}]);
        let mut method = code(F, name, 500);
        method["loops"] = json!([{"header": name, "blocks": [name], "costs": costs(500)}]);
        method["blocks"] = json!([{"name": name, "successors": [name], "costs": costs(500),
                                   "instructions": instructions}]);
        report(900, vec![method])
    };
    let before = version("B1", "mul w1, w1, w2", 8);
    let mut after = version("B7", "lsl w1, w1, #1", 64);
    let sandbox = saved(&before, &after);
    sandbox.run("diff a.json b.json C.f").prints(&["B1 → B7", "- mul", "+ lsl"]);
    assert_eq!(items(&diff(&sandbox, "C.f")["methods"][0]["blocks"][0]["edits"]).count(), 2);

    after["methods"][0]["loops"][0]["parent"] = json!("B7");
    saved(&before, &after).run("diff a.json b.json C.f").fails(&["b.json", "inside itself"]);
    after["methods"][0]["isa"] = json!("x86");
    let after = report(0, vec![after["methods"][0].take()]);
    saved(&before, &after).run("diff a.json b.json C.f").prints(&["instruction sets differ"]);
}

#[test]
fn what_cannot_be_compared_gets_one_message() {
    let good = report(100, vec![]);
    let (sandbox, text) = (saved(&good, &good), good.to_string());
    for (bytes, cause) in [
        (text.replace("cpu-cycles", "cpu-clock").into_bytes(), "no event in common"),
        (text.replacen('{', r#"{"scope":{"dso":["x"]},"#, 1).into_bytes(), "different scopes"),
        (br#"{"format_version":2,"methods":7}"#.to_vec(), "newer"),
        (text.encode_utf16().flat_map(u16::to_le_bytes).collect(), "UTF-16"),
        (text.as_bytes()[..90].to_vec(), "cut short"),
        (b"PERFILE2".to_vec(), "a recording"),
        (b"{}".to_vec(), "not a report"),
    ] {
        sandbox.write("c.json", bytes).run("diff a.json c.json").fails(&["c.json", cause]);
    }
    std::fs::File::create(sandbox.path("c.json")).unwrap().set_len((768 << 20) + 1).unwrap();
    sandbox.run("diff a.json c.json").fails(&["768 MiB"]);
    sandbox.run("diff a.json b.json nothing").fails(&["matches `nothing`"]);
    sandbox.run("diff a.json b.json -o b.json").fails(&["overwrite"]);
    for usage in ["-o x.dot", "-o x.html", "--fail-above NaN", "--fail-above -1"] {
        assert_eq!(sandbox.run(&format!("diff a.json b.json {usage}")).status, Some(2));
    }
}

/// Runs of 30 methods with 3 to 3,000 samples, that drift by up to 10 % and scatter by 2 %.
#[test]
fn equal_profiles_seldom_raise_an_alarm_and_a_regression_does() {
    const TRIALS: usize = 1000;
    let mut runner = TestRunner::deterministic();
    let mut uniform = || (1e-12..1.0_f64).new_tree(&mut runner).unwrap().current();
    let (sandbox, mut alarms, mut found) = (Sandbox::new(), 0, 0);
    for trial in 0..TRIALS + 100 {
        let drift = 0.9 + 0.2 * uniform();
        for (file, factor) in [("a.json", 1.0), ("b.json", drift)] {
            let methods = (0..30).map(|rank| {
                let regressed = trial >= TRIALS && rank == 1 && file == "b.json";
                let mean =
                    3000.0 * 0.79_f64.powi(rank) * factor * if regressed { 1.3 } else { 1.0 };
                let normal =
                    (-2.0 * uniform().ln()).sqrt() * (std::f64::consts::TAU * uniform()).cos();
                let samples = mean + normal * (mean + (0.02 * mean).powi(2) / 2.0).sqrt();
                let hash = if rank % 3 == 1 { file } else { "same" };
                code(&format!("void p.C.m{rank}()"), hash, samples.round() as u64)
            });
            sandbox.write(file, report(0, methods.collect()).to_string());
        }
        let options = perf2cfg::ComparisonOptions::default();
        let comparison =
            perf2cfg::Comparison::new(sandbox.path("a.json"), sandbox.path("b.json"), options)
                .unwrap();
        let mut text = Vec::new();
        comparison.write(&mut text).unwrap();
        if trial < TRIALS {
            alarms += usize::from(!String::from_utf8(text).unwrap().contains("No significant"));
        } else {
            found += usize::from(!comparison.regressions(10.0).is_empty());
        }
    }
    println!("{alarms} false alarms in {TRIALS} comparisons; {found} of 100 regressions found");
    assert!(alarms <= TRIALS / 100 && found >= 95, "{alarms} false alarms, {found} found");
}
