//! `diff --fail-above` on real builds of `testdata/gate/g.c`, and on reports that 0.1.0 stored.

use serde_json::Value;

use crate::support::{Outcome, Sandbox, items, method, some_items, testdata};

/// A recording of `testdata/gate`, and the build that its report is given.
type Run = (&'static str, Option<&'static str>);

const PLAIN: Run = ("plain", Some("plain"));

/// A sandbox with the reports `a.json` and `b.json`.
fn reports(before: Run, after: Run) -> Sandbox {
    let both = Sandbox::new();
    for (name, (recording, build)) in [("a.json", before), ("b.json", after)] {
        let sandbox = Sandbox::new();
        sandbox.copy("perf.data", &testdata(&format!("gate/{recording}.data.zst")));
        if let Some(build) = build {
            sandbox.copy("g", &testdata(&format!("gate/{build}.zst")));
        }
        both.write(name, sandbox.report("").to_string());
    }
    both
}

fn gate(sandbox: &Sandbox) -> Outcome {
    sandbox.run("diff a.json b.json --fail-above 10")
}

fn diff(sandbox: &Sandbox) -> Value {
    sandbox.run("diff a.json b.json --format json").ok().json()
}

/// The change of the method that costs most after.
fn hottest(diff: &Value) -> &Value {
    let samples = |it: &&Value| it["after"]["cpu-clock:u"]["samples"].as_u64();
    items(&diff["methods"]).max_by_key(samples).unwrap()
}

#[test]
fn three_times_the_work_fails_the_gate() {
    for (before, after) in [
        (PLAIN, ("plain-slow", Some("plain"))),
        (("stripped", Some("stripped")), ("stripped-edited-slow", Some("stripped-edited"))),
    ] {
        let sandbox = reports(before, after);
        assert_eq!(gate(&sandbox).says(&["% more"]).status, Some(3));
        let net = hottest(&diff(&sandbox))["net_percent"].as_f64().unwrap();
        assert!((150.0..250.0).contains(&net), "{net}");
    }
}

#[test]
fn a_gate_that_cannot_see_the_hot_code_fails_and_says_why() {
    for (before, after, words) in [
        (PLAIN, ("plain-slow", None), ["b.json has no graphs and no names", "--symfs"]),
        (("plain", None), ("plain-slow", Some("plain")), ["a.json has no graphs", "in g;"]),
        (("plain", None), ("plain", None), ["cannot be judged", "--symfs"]),
        (PLAIN, ("plain-slow", Some("renamed")), ["b.json", "another build of g"]),
        (("plain", Some("renamed")), PLAIN, ["a.json", "another build of g"]),
    ] {
        let sandbox = reports(before, after);
        gate(&sandbox).fails(&["--fail-above 10 cannot be checked"]).says(&words);
        sandbox.run("diff a.json b.json").ok().says(&["warning"]).says(&words);

        let [a, b] = ["a.json", "b.json"].map(|name| sandbox.path(name));
        let comparison = perf2cfg::Comparison::new(a, b, Default::default()).unwrap();
        assert_eq!(comparison.regressions(10.0), [comparison.gate(10.0).unwrap_err().to_string()]);
    }
    reports(PLAIN, ("plain-slow", None))
        .run("diff a.json b.json second --fail-above 10")
        .fails(&["100 % of the cost cannot be judged"]);
}

#[test]
fn renamed_cloned_and_stripped_functions_are_paired() {
    let own = |name| (name, Some(name));
    for (before, after, changed) in [
        ("plain", "renamed", false),
        ("plain", "cloned", true),
        ("plain", "renamed-edited", true),
        ("plain", "stripped", false),
        ("plain", "stripped-edited", true),
        ("stripped", "stripped-edited", true),
    ] {
        for sandbox in [reports(own(before), own(after)), reports(own(after), own(before))] {
            let diff = diff(&sandbox);
            let paired = (&hottest(&diff)["status"], &hottest(&diff)["code_changed"]);
            assert_eq!(paired, (&"both".into(), &changed.into()), "{before} and {after}");
            sandbox.run("diff a.json b.json --fail-above 25").ok();
        }
    }
    reports(PLAIN, own("renamed")).run("diff a.json b.json").prints(&["warm (was hot)"]);
}

#[test]
fn inlining_without_debug_info_is_no_regression() {
    let inlined = ("inlined", Some("inlined"));
    for sandbox in [reports(inlined, PLAIN), reports(PLAIN, inlined)] {
        sandbox.run("diff a.json b.json --fail-above 25").prints(&["Cost that only moved"]);
    }
    assert_eq!(gate(&reports(inlined, ("plain-slow", Some("plain")))).status, Some(3));
}

#[test]
fn stored_reports_have_the_code_of_new_ones_of_the_same_recording() {
    for (stored, recording, file, options) in [
        ("x86_64-dumped", "x86_64/perf.data", "x86_64/base.odex", "--cfg art.cfg"),
        ("x86_64-recovered", "x86_64/perf.data", "x86_64/base.odex", ""),
        ("arm64-recovered", "arm64/perf.data", "arm64/base.odex", ""),
        ("cpp", "stored/cpp.data.zst", "stored/cpp.zst", "--dso t"),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .copy("a.json", &testdata(&format!("stored/{stored}.json.zst")))
            .copy("perf.data", &testdata(recording))
            .copy("art.cfg", &testdata("x86_64/art.cfg.zst"))
            .copy(if stored == "cpp" { "t" } else { "base.odex" }, &testdata(file));
        sandbox.write("b.json", sandbox.report(options).to_string());
        sandbox.run("diff a.json b.json --fail-above 0").prints(&["No significant change"]);
        let diff = diff(&sandbox);
        for change in some_items(&diff["methods"]) {
            assert_eq!(change["code_changed"], false, "{stored}: {}", change["name"]);
            assert_eq!(change["before"], change["after"], "{stored}: {}", change["name"]);
        }
        if stored == "cpp" {
            // By `perf report`, 52 samples in `scan` and 354 in its cold part.
            assert_eq!(method(&diff, "scan")["before"]["cpu-clock:u"]["samples"], 406);
        }
    }
}
