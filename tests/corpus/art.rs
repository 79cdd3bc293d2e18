//! ART's dumps and compiled files, with recordings of them.

use std::fs;
use std::path::PathBuf;

use crate::support::expected::Expected;
use crate::support::{Sandbox, cfg, code_hash, corpus, count, covered, items, method, some_items};

/// Each folder with recordings, and the folder of its dump.
const FOLDERS: [(&str, &str); 15] = [
    ("bench/x86_64", "bench/x86_64"),
    ("bench/x86_64-mini", "bench/x86_64"),
    ("bench/x86_64-stripped", "bench/x86_64"),
    ("bench/x86_64-noinline", "bench/x86_64-noinline"),
    ("bench/x86_64-noinline-mini", "bench/x86_64-noinline"),
    ("bench/x86_64-jit", "bench/x86_64-jit"),
    ("bench/x86_64-jit-debuginfo", "bench/x86_64-jit-debuginfo"),
    ("bench/arm64", "bench/arm64"),
    ("bench/arm64-mini", "bench/arm64"),
    ("bench/arm", "bench/arm"),
    ("bench/arm-mini", "bench/arm"),
    ("bench-v2/x86_64", "bench-v2/x86_64"),
    ("bench-v2/x86_64-mini", "bench-v2/x86_64"),
    ("large/x86_64", "large/x86_64"),
    ("large/x86_64-full", "large/x86_64-full"),
];

fn art(path: &str) -> PathBuf {
    corpus("art").join(path)
}

/// A sandbox with `perf.data` and `art.cfg.zst`, and `base.odex` if a folder is given for it.
fn sandbox(recording: &str, dump: &str, odex: Option<&str>) -> Sandbox {
    let sandbox = Sandbox::new();
    let plain_or_packed = |path: &str| {
        [art(path), art(&format!("{path}.zst"))].into_iter().find(|path| path.exists())
    };
    sandbox.copy("perf.data", &plain_or_packed(&format!("{recording}.data")).unwrap());
    sandbox.copy(
        "art.cfg.zst",
        &plain_or_packed(&format!("{dump}/art.cfg")).or(plain_or_packed(dump)).unwrap(),
    );
    if let Some(odex) = odex.and_then(|folder| plain_or_packed(&format!("{folder}/base.odex"))) {
        sandbox.copy("base.odex", &odex);
    }
    sandbox
}

fn expected(recording: &str) -> Expected {
    Expected::read(&art(&format!("{recording}.expected.tsv")))
}

/// Each recording, the folder of its dump, and its own folder.
fn recordings() -> impl Iterator<Item = (String, &'static str, &'static str)> {
    FOLDERS.into_iter().flat_map(|(folder, dump)| {
        let names = fs::read_dir(art(folder))
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let names: Vec<_> = names
            .filter_map(|name| Some(format!("{folder}/{}", name.strip_suffix(".expected.tsv")?)))
            .collect();
        assert!(!names.is_empty(), "{folder}");
        names.into_iter().map(move |name| {
            // A failed test shows what it printed, and so which recording it had reached.
            println!("{name}");
            (name, dump, folder)
        })
    })
}

#[test]
#[ignore = "needs the corpus"]
fn every_recording_is_placed_on_its_dump() {
    for (recording, dump, folder) in recordings() {
        let report = sandbox(&recording, dump, Some(folder)).report("--cfg art.cfg.zst");
        let placed = expected(&recording).check(&report, "dump");
        assert!(placed >= 0.995, "{placed}");
        assert_eq!(covered(&report, "stale"), 0);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn name_and_fit_alone_place_recordings_with_symbols() {
    let has_symbols = |name: &str| {
        name.contains("/simpleperf") && !name.contains("stripped") && !name.contains("nosymbols")
    };
    for (recording, dump, folder) in recordings().filter(|(name, ..)| has_symbols(name)) {
        let report = sandbox(&recording, dump, None).report("--cfg art.cfg.zst");
        let placed = expected(&recording).check(&report, "dump");
        // Among 18,000 methods, many getters of one size are deduplicated and so have no name.
        assert!(placed >= if folder.ends_with("full") { 0.97 } else { 0.995 }, "{placed}");
        // Deduplicated code has no name to check, but its bytes can be.
        let proven = sandbox(&recording, dump, Some(folder)).report("--cfg art.cfg.zst");
        for method in some_items(&report["methods"]) {
            let same =
                items(&proven["methods"]).find(|other| other["address"] == method["address"]);
            assert_eq!(code_hash(same.unwrap()), code_hash(method), "{}", method["name"]);
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_recording_is_placed_on_machine_code() {
    for (recording, dump, folder) in recordings().filter(|(name, ..)| !name.contains("jit")) {
        let sandbox = sandbox(&recording, dump, Some(folder));
        let report = sandbox.report("");
        let dumped = sandbox.report("--cfg art.cfg.zst");
        assert_eq!(items(&report["methods"]).count(), items(&dumped["methods"]).count());
        for (recovered, dumped) in some_items(&report["methods"]).zip(items(&dumped["methods"])) {
            assert_eq!(code_hash(recovered), code_hash(dumped), "{}", dumped["name"]);
        }
        assert_eq!(expected(&recording).check(&report, "machine-code"), 1.0);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn what_aosp_annotates_comes_out_the_same() {
    for (recording, options) in [
        ("bench/arm64/simpleperf-cpu-cycles", ""),
        ("bench/x86_64/simpleperf-3events", ""),
        ("bench/x86_64/simpleperf-edited-cache-misses", "--primary-event cache-misses"),
    ] {
        let sandbox = sandbox(recording, recording.rsplit_once('/').unwrap().0, None);
        sandbox
            .run(&format!("--cfg art.cfg.zst --perf-data perf.data --dso base.odex {options}"))
            .ok();
        let ours = sandbox.read("art-annotated.cfg");
        let theirs =
            sandbox.copy("aosp.cfg", &art(&format!("{recording}.aosp.cfg.zst"))).read("aosp.cfg");
        assert!(cfg::assert_annotates_alike(&ours, &theirs) >= 7);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn a_stale_dump_leaves_the_changed_method_bare() {
    for (recording, dump, odex) in [
        ("bench/x86_64/simpleperf-cpu-clock", "bench-v2/x86_64", None),
        ("bench-v2/x86_64/simpleperf-cpu-clock", "bench/x86_64", None),
        ("bench-v2/x86_64-mini/simpleperf-cpu-clock", "bench/x86_64", Some("bench-v2/x86_64-mini")),
        ("bench/x86_64/perf612-plain", "bench-v2/x86_64", Some("bench/x86_64")),
        ("bench/arm64/simpleperf-cpu-cycles", "bench-v2/arm64", Some("bench/arm64")),
    ] {
        let sandbox = sandbox(recording, dump, odex);
        sandbox
            .run("--cfg art.cfg.zst --perf-data perf.data")
            .ok()
            .says(&["stale for com.example.bench.Kernels.collatz:"]);
        let text = sandbox.read("art-annotated.cfg");
        let names: Vec<_> = cfg::annotated(&text).into_keys().collect();
        assert!(
            names.len() >= 8
                && !names.concat().contains("collatz")
                && names.concat().contains("runAll"),
            "{names:?}"
        );
    }
}

#[test]
#[ignore = "needs the corpus"]
fn a_rebuilt_file_without_a_build_id_gives_no_figures() {
    for dump in ["bench/x86_64", "bench-v2/x86_64"] {
        let sandbox =
            sandbox("bench/x86_64-mini/perf612-plain", dump, Some("bench-v2/x86_64-mini"));
        sandbox
            .run("--cfg art.cfg.zst --perf-data perf.data")
            .fails(&["another build of base.odex"]);
        let report = sandbox.report("");
        assert!(covered(&report, "stale") > 0);
        assert!(
            items(&report["methods"])
                .all(|method| !method["file"].as_str().unwrap().ends_with("base.odex"))
        );
    }
}

#[test]
#[ignore = "needs the corpus"]
fn partial_dumps_get_their_own_methods_only() {
    for (recording, dump, odex) in [
        ("bench/x86_64/simpleperf-cpu-clock", "bench/x86_64-verbose-methods", None),
        (
            "bench/x86_64-stripped/simpleperf-cpu-clock",
            "bench/x86_64-verbose-methods",
            Some("bench/x86_64-stripped"),
        ),
        ("bench-v2/x86_64/simpleperf-cpu-clock", "append/v1-then-v2.cfg", None),
        ("bench/arm64-mini/simpleperf-cpu-cycles", "append/x86_64-then-arm64.cfg", None),
    ] {
        let report = sandbox(recording, dump, odex).report("--cfg art.cfg.zst");
        assert!(expected(recording).check(&report, "dump") > 0.2);
        assert_eq!(method(&report, "collatz")["origin"], "dump");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn inlined_callees_cost_what_they_cost_alone() {
    let report = |folder: &str| {
        sandbox(&format!("{folder}/simpleperf-cpu-clock"), folder, None).report("--cfg art.cfg.zst")
    };
    let (inlined, alone) = (report("bench/x86_64"), report("bench/x86_64-noinline"));
    let host = method(&inlined, "runAll");
    for name in ["Kernels.insertionSort", "Oddities.计算", "Oddities.größeÜberprüfen"] {
        let callee = items(&host["inlined"])
            .find(|callee| callee["name"].as_str().unwrap().ends_with(name))
            .unwrap();
        let ratio =
            count(callee, "cpu-clock") as f64 / count(method(&alone, name), "cpu-clock") as f64;
        assert!((0.7..1.4).contains(&ratio), "{name}: {ratio}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn total_costs_need_stacks_that_were_unwound() {
    let total = |name: &str, odex| {
        let report = sandbox(&format!("bench/x86_64/simpleperf-g-{name}"), "bench/x86_64", odex)
            .report("--cfg art.cfg.zst");
        let count = method(&report, "runAll")["total_costs"]["cpu-clock"]["count"].as_f64();
        let is_bound = method(&report, "runAll")["total_is_lower_bound"] == true;
        (count.unwrap() / report["events"][0]["count"].as_f64().unwrap(), is_bound)
    };
    assert!(total("dwarf", None).0 > 0.95, "it calls everything else");
    assert!(total("nounwind", None).1, "without the odex, the stacks break off");
    // Samples in libart.so, which is not at hand, cannot be unwound.
    assert!(total("nounwind", Some("bench/x86_64")).0 > 0.85);
}

#[test]
#[ignore = "needs the corpus"]
fn the_output_is_the_same_with_one_thread_or_many() {
    let sandbox = sandbox("large/x86_64/perf-cpu-clock", "large/x86_64", Some("large/x86_64"));
    sandbox.copy("art.cfg", &art("large/x86_64/art.cfg.zst"));
    for args in [
        "--cfg art.cfg --perf-data perf.data --hot-only -o -",
        "report --cfg art.cfg --format json",
        "report",
    ] {
        let with = |threads| {
            sandbox.command(args.split(' ')).env("RAYON_NUM_THREADS", threads).unwrap().stdout
        };
        assert!(with("1") == with("7"), "{args}");
    }
}
