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

fn symbol(name: &str, file: &str, kind: &str, samples: u64) -> Value {
    json!({"name": name, "file": file, "kind": kind, "costs": costs(samples)})
}

fn with_symbols(mut report: Value, symbols: &[Value]) -> Value {
    report["other_symbols"] = json!(symbols);
    let count: u64 = symbols.iter().map(|it| support::count(it, "cpu-cycles")).sum();
    let count = count + report["events"][0]["count"].as_u64().unwrap();
    report["events"] = json!([{"name": "cpu-cycles", "samples": count / 1000, "count": count}]);
    report
}

#[test]
fn code_without_a_graph_stops_the_gate_only_where_it_could_hide_a_regression() {
    let run = |name, file, kind, samples| {
        with_symbols(report(2000, vec![]), &[symbol(name, file, kind, samples)])
    };
    let steady = |name, file, kind, samples| {
        let run = run(name, file, kind, samples);
        saved(&run, &run)
    };
    let kernel = |samples| run("unknown", "[kernel.kallsyms]", "kernel", samples);
    let libc = |samples| run("memcpy", "libc.so", "native", samples);
    for sandbox in [
        saved(&kernel(3000), &kernel(3000)),
        saved(&libc(3000), &libc(3050)),
        saved(&libc(100), &libc(300)),
        steady("unknown", "libz.so", "native", 400),
    ] {
        assert_eq!(sandbox.run("diff a.json b.json --fail-above 10").ok().stderr, "");
    }
    let with_graph = report(2000, vec![code(F, "1", 3000)]);
    for (sandbox, words) in [
        (saved(&kernel(9000), &kernel(9000)), ["53 %", "EVENT:u"]),
        (saved(&libc(3000), &libc(4500)), ["got slower", "libc.so"]),
        (steady("unknown", "libz.so", "native", 2000), ["20 %", "libz.so"]),
        (steady(F, "base.odex", "stale", 2000), ["20 %", "stale dump"]),
        (saved(&with_graph, &run(F, "base.odex", "stale", 3000)), ["b.json", "stale dump"]),
        (saved(&with_graph, &run("nterp", "libart.so", "interpreter", 6000)), ["slower", "speed"]),
        (saved(&run("unknown", "old", "native", 3000), &report(2000, vec![])), ["a.json", "old"]),
    ] {
        sandbox.run("diff a.json b.json --fail-above 10").fails(&words);
    }
    assert_eq!(gate(&saved(&libc(3000), &libc(4500)), 60), Some(0));
    // The recording's own symbols are enough to prove a regression.
    assert_eq!(gate(&saved(&with_graph, &run(F, "base.odex", "stale", 6000)), 10), Some(3));
}

#[test]
fn the_gate_does_not_pass_on_too_few_samples_or_a_run_that_is_slower_throughout() {
    let run = |steady, hash, samples| report(steady, vec![code(F, hash, samples)]);
    let stopped = |before, after, words| {
        saved(&before, &after).run("diff a.json b.json --fail-above 10").fails(words);
    };
    stopped(run(0, "1", 8), run(0, "2", 20), &["8 and 20 samples are too few"]);
    stopped(run(1000, "1", 1000), run(3000, "1", 3000), &["+200 % throughout"]);
    stopped(run(1000, "1", 1000), run(1300, "2", 1300), &["+30 % throughout"]);
    assert_eq!(gate(&saved(&run(1000, "1", 1000), &run(1300, "1", 1300)), 10), Some(0));
    assert_eq!(gate(&saved(&run(3000, "1", 3000), &run(1000, "2", 1000)), 10), Some(0));
}

#[test]
fn clones_cold_parts_and_renumbered_lambdas_are_paired() {
    let lambda = |number| format!("void p.C.lambda$main${number}()");
    let before = vec![
        code("f(int)", "1", 100),
        code("f(int) [clone .cold]", "2", 900),
        code("g.lto_priv.0", "3", 2000),
        code("a::h::h0123456789abcdef", "4", 3000),
        code(&lambda(0), "5", 400),
        code(&lambda(1), "6", 4000),
    ];
    let after = vec![
        code("f(int)", "1", 1000),
        code("g.part.0", "7", 1500),
        code("g.isra.0", "8", 500),
        code("a::h::hfedcba9876543210.llvm.42", "9", 3000),
        code(&lambda(1), "5", 400),
        code(&lambda(2), "6", 4000),
    ];
    let diff = diff(&saved(&report(0, before), &report(0, after)), "");
    assert_eq!(items(&diff["methods"]).count(), 5);
    for found in items(&diff["methods"]) {
        assert_eq!(found["before"], found["after"], "{}", found["name"]);
    }
    assert_eq!(method(&diff, "f(int)")["code_changed"], false);
}

/// A method of one block, with these instructions.
fn with_code(name: &str, hash: &str, samples: u64, instructions: &[Value]) -> Value {
    let mut method = code(name, hash, samples);
    method["blocks"] = json!([{"name": "B0", "successors": [], "costs": costs(samples),
                               "instructions": instructions}]);
    method
}

fn instruction(text: &str) -> Value {
    json!({"offset": 0, "text": text, "costs": {}})
}

#[test]
fn an_unrelated_function_is_new_and_a_cold_part_alone_is_not_changed_code() {
    let [sum, divide] = [["ldr w1, [x0]", "add w2, w2, w1"], ["fdiv d0, d0, d1", "fsqrt d0, d0"]]
        .map(|texts| texts.map(instruction));
    let run = |name, code: &[Value]| report(1000, vec![with_code(name, name, 3000, code)]);
    let sandbox = saved(&run("sum", &sum), &run("divide", &divide));
    assert_eq!(sandbox.run("diff a.json b.json --fail-above 10").says(&["is new"]).status, Some(3));

    let mut whole = run("sum", &sum);
    let blocks = whole["methods"][0]["blocks"].as_array_mut().unwrap();
    blocks.push(json!({"name": "B1", "successors": [], "costs": {}, "instructions": divide}));
    let diff = diff(&saved(&run("sum.cold", &divide), &whole), "");
    assert_eq!(method(&diff, "sum")["code_changed"], false);
}

#[test]
fn calls_are_followed_however_the_json_spells_them() {
    let mut host = code(F, "1", 5000);
    host["inlined"] = json!([{"name": "p.C.g", "costs": costs(3000)}]);
    let before = report(3000, vec![host]);
    for (key, value) in
        [("ir", "i7 InvokeStaticOrDirect [i1] p.C.größe"), ("callee", "int p.C.größe()")]
    {
        let mut call = instruction("blr lr");
        call[key] = json!(value);
        let apart = with_code("int p.C.g()", "3", 1000, &[call]);
        let after =
            report(3000, vec![code(F, "2", 2000), apart, code("int p.C.größe()", "4", 2000)]);
        let sandbox = saved(&before, &after);
        let plain = diff(&sandbox, "--fail-above 10");
        assert_eq!(method(&plain, "größe")["moved"]["count"], 2_000_000);
        for text in [
            after.to_string().replace('ö', "\\u00f6").replace('I', "\\u0049").replace('/', "\\/"),
            after.to_string().replace("000,", "e3,").replace(":1,", ":1.0,"),
            format!("\u{feff}\n{after:#}\n").replace('\n', "\r\n"),
        ] {
            assert_eq!(diff(sandbox.write("b.json", text), "--fail-above 10"), plain);
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn inlining_is_inferred_from_machine_code() {
    let sandbox = Sandbox::new();
    for (folder, output) in [("art/bench/x86_64", "a"), ("art/bench/x86_64-noinline", "b")] {
        sandbox.copy("base.odex", &corpus(folder).join("base.odex"));
        sandbox.copy("perf.data", &corpus(folder).join("simpleperf-cpu-clock.data"));
        sandbox.run(&format!("report -o {output}.json")).ok();
    }
    let moved = method(&diff(&sandbox, ""), "insertionSort")["moved"]["count"].as_f64();
    assert!(moved.unwrap() > 0.0);
}
