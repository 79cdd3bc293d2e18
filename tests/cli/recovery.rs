//! Graphs recovered from ART's compiled files, against the dumps of the same code.

use std::collections::BTreeSet;

use object::{Object, ObjectSymbol};
use serde_json::Value;

use crate::real;
use crate::support::recording::{self, BASE};
use crate::support::{Sandbox, cfg, code_hash, covered, instructions, items, method, testdata};

/// A sandbox whose recording has one sample at the start of each method, moved by `shift`.
pub(crate) fn every_method(isa: &str, machine: &str, shift: i64) -> Sandbox {
    let odex = std::fs::read(testdata(isa).join("base.odex")).unwrap();
    let file = object::File::parse(&odex[..]).unwrap();
    let starts = file
        .symbols()
        .filter(|symbol| symbol.name().unwrap().contains('.'))
        .map(|symbol| (symbol.address() & !1).wrapping_add_signed(shift));
    let sandbox = real(isa);
    sandbox.write("perf.data", recording::of_addresses(machine, "/app/base.odex", starts).bytes());
    sandbox
}

fn offsets(method: &Value) -> BTreeSet<u64> {
    let code = instructions(method).filter(|instruction| instruction["text"] != "(data)");
    code.map(|instruction| instruction["offset"].as_u64().unwrap()).collect()
}

/// For each loop, its first offset and its depth. Blocks without code exist only in a dump.
fn loops(method: &Value) -> BTreeSet<(u64, usize)> {
    let describe = |found: &Value| {
        let blocks = items(&method["blocks"])
            .filter(|block| items(&found["blocks"]).any(|name| *name == block["name"]));
        let first = blocks
            .flat_map(|block| items(&block["instructions"]))
            .map(|i| i["offset"].as_u64().unwrap())
            .min()
            .unwrap();
        (
            first,
            items(&method["loops"])
                .filter(|outer| items(&outer["blocks"]).any(|name| *name == found["header"]))
                .count(),
        )
    };
    items(&method["loops"]).map(describe).collect()
}

#[test]
fn instructions_loops_and_hashes_equal_the_dumps() {
    for (isa, machine) in
        [("x86_64", "x86_64"), ("x86", "i686"), ("arm64", "aarch64"), ("arm", "armv7l")]
    {
        let sandbox = every_method(isa, machine, 0);
        let (dumped, recovered) = (sandbox.report("--cfg art.cfg"), sandbox.report(""));
        assert!(items(&dumped["methods"]).count() > 30);
        for dumped in items(&dumped["methods"]) {
            let name = format!("{isa}: {}", dumped["name"]);
            let recovered = items(&recovered["methods"])
                .find(|other| other["address"] == dumped["address"])
                .unwrap();
            assert_eq!(
                (&dumped["origin"], &recovered["origin"]),
                (&"dump".into(), &"machine-code".into()),
                "{name}"
            );
            assert_eq!(offsets(recovered), offsets(dumped), "{name}");
            assert_eq!(loops(recovered), loops(dumped), "{name}");
            let suspend_checks =
                |method| instructions(method).filter(|i| i["overhead"] == "suspend-check").count();
            assert_eq!(suspend_checks(recovered), suspend_checks(dumped), "{name}");
            let vectorised = |method: &Value| {
                items(&method["loops"]).filter(|found| found["vectorised"] == true).count()
            };
            assert_eq!(vectorised(recovered), vectorised(dumped), "{name}");
            assert_eq!(code_hash(recovered), code_hash(dumped), "{name}");
        }
        let widest = items(&method(&recovered, "execute")["blocks"])
            .map(|block| items(&block["successors"]).count())
            .max();
        assert_eq!(widest, Some(13), "{isa}: the cases of its switch");
    }
}

#[test]
fn without_a_dump_the_main_job_writes_a_cfg_that_c1visualizer_accepts() {
    let sandbox = real("arm64");
    sandbox
        .run("--perf-data perf.data")
        .ok()
        .says(&["perf-annotated.cfg", "recovered from machine code"]);
    let text = sandbox.read("perf-annotated.cfg");
    assert!(text.is_ascii() && text.contains("\"HI\"") && text.contains("loop_depth 2"));
    assert!(cfg::accepted_names(&text)[0].ends_with("] long com.example.bench.Main.runAll(int)"));
}

#[test]
fn samples_that_start_no_instruction_reveal_another_build() {
    for (isa, machine, shift) in [("x86_64", "x86_64", 1), ("arm64", "aarch64", -4)] {
        let report = every_method(isa, machine, shift).report("");
        assert!(covered(&report, "stale") > 30 && covered(&report, "placed") == 0, "{isa}");
    }
}

#[test]
fn a_map_of_another_size_reveals_another_build() {
    for (length, kind) in [(0x4000, "placed"), (0x3000, "stale"), (0x5000, "stale")] {
        let mut recording = recording::Recording::new("x86_64", &[recording::CYCLES]);
        recording.map("/app/base.odex", BASE, length, 0x2000, 5).sample(0, BASE + 0x20, 1);
        assert_eq!(
            covered(&real("x86_64").write("perf.data", recording.bytes()).report(""), kind),
            1,
            "{length:#x}"
        );
    }
}

#[test]
fn a_path_in_a_recording_never_leaves_the_folder_that_is_searched() {
    let sandbox = Sandbox::new();
    sandbox
        .copy("secret/base.odex", &testdata("x86_64/base.odex"))
        .write("symfs/inside/note.txt", "");
    for (path, kind) in [
        ("/inside/../../secret/base.odex", "not-dumped"),
        ("../secret/base.odex", "not-dumped"),
        ("/dev/stdin", "native"),
        ("/inside/note.txt", "native"),
    ] {
        sandbox.write("perf.data", recording::of_addresses("x86_64", path, [0x2020]).bytes());
        assert_eq!(covered(&sandbox.report("--symfs symfs"), kind), 1, "{path}");
    }
}
