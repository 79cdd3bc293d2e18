//! The frames of a Kotlin and Java app, against those that the compiler recorded.
//!
//! `--nocapture` prints the figures of doc/source.md.

use serde_json::Value;

use crate::support::frames::{Oracle, Score, Truth, is_inlined};
use crate::support::{Sandbox, corpus};

/// The report of one build of the app, given only `files` of it, and its true frames.
fn report(build: &str, files: &[&str]) -> (Value, String) {
    let (folder, sandbox) = (corpus("apps/shop").join(build), Sandbox::new());
    let is_jit = build == "release-jit";
    let recording = if is_jit { "simpleperf-g.data.zst" } else { "simpleperf-cpu-clock.data" };
    sandbox.copy("perf.data", &folder.join(recording));
    for &file in files {
        let source = match file {
            "art.cfg" => folder.join("art.cfg.zst"),
            "base.apk" if is_jit => folder.join("../release/base.apk"),
            _ => folder.join(file),
        };
        sandbox.write(file, std::fs::read(source).unwrap());
    }
    let report = sandbox.report(if files.contains(&"art.cfg") { "--cfg art.cfg" } else { "" });
    (report, std::fs::read_to_string(folder.join("frames.tsv")).unwrap())
}

#[track_caller]
fn assert_reaches(what: &str, score: Score, least_right: f64, most_wrong: f64) {
    println!("{what}: {score:.1?}");
    assert!(score.right >= least_right && score.wrong <= most_wrong, "{what}: {score:?}");
    assert!(score.wrong_as_fact <= 0.1, "{what}: {score:?}");
}

fn any(_: &Truth) -> bool {
    true
}

#[test]
#[ignore = "needs the corpus"]
fn lines_with_a_dump() {
    for app in ["base.apk", "base.vdex"] {
        let (report, truth) = report("debug", &["art.cfg", "base.odex", app]);
        let oracle = Oracle::new(&truth);
        assert_reaches(&format!("inlined, {app}"), oracle.lines(&report, is_inlined), 97.0, 0.1);
        assert_reaches(&format!("all, {app}"), oracle.lines(&report, any), 98.0, 0.1);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn lines_without_a_dump() {
    let (report, truth) = report("debug", &["base.odex", "base.apk"]);
    let oracle = Oracle::new(&truth);
    assert_reaches("inlined", oracle.lines(&report, is_inlined), 95.0, 3.0);
    assert_reaches("all", oracle.lines(&report, any), 96.0, 2.0);
}

#[test]
#[ignore = "needs the corpus"]
fn inlined_methods_of_every_build() {
    let cases: [(&str, &[&str], f64); 7] = [
        ("debug", &["art.cfg"], 99.0),
        ("release", &["art.cfg"], 97.0),
        ("release", &["art.cfg", "base.odex", "base.apk"], 97.0),
        ("release", &["base.odex", "base.apk"], 95.0),
        ("release-nolines", &["base.odex", "base.vdex"], 95.0),
        ("release-jit", &["art.cfg"], 88.0),
        ("release-jit", &["art.cfg", "base.vdex", "base.apk"], 88.0),
    ];
    for (build, files, least) in cases {
        let (report, truth) = report(build, files);
        let score = Oracle::new(&truth).methods(&report, is_inlined);
        assert_reaches(&format!("{build} with {files:?}"), score, least, 100.0 - least);
    }
}
