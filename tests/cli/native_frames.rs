//! The frames of C++ and Rust code, against those of `llvm-addr2line -i`.

use std::collections::{BTreeMap, BTreeSet};

use object::{Object, ObjectSection};
use serde_json::Value;

use crate::source_text::sampled;
use crate::support::{Sandbox, instructions, items, method, testdata};

/// An instruction's frames, innermost first.
pub(crate) fn stack<'a>(method: &'a Value, instruction: &Value) -> Vec<&'a Value> {
    let frame = |index: &Value| Some(&method["frames"][index.as_u64()? as usize]);
    std::iter::successors(frame(&instruction["frame"]), |inner| frame(&inner["parent"])).collect()
}

fn position(placed: &Value) -> String {
    let name = placed["file"].as_str().unwrap().rsplit('/').next().unwrap();
    format!("{name}:{}", placed["line"])
}

fn assert_frames_are(table: &str, sandbox: &Sandbox) {
    let report = sandbox.report("");
    let digest = method(&report, "digest");
    let address = |it: &Value| digest["address"].as_u64().unwrap() + it["offset"].as_u64().unwrap();
    let found: BTreeMap<_, _> =
        instructions(digest).map(|it| (format!("{:x}", address(it)), stack(digest, it))).collect();
    let rows = std::fs::read_to_string(testdata(&format!("lines/{table}.tsv"))).unwrap();
    for row in rows.lines() {
        let (address, expected) = row.split_once('\t').unwrap();
        let frames = &found[address];
        if expected.contains(":?") {
            assert!(frames[0]["line"].is_u64() && frames[0]["approximate"] == true, "{row}");
        } else {
            assert_eq!(Vec::from_iter(frames.iter().map(|it| position(it))).join("\t"), expected);
            assert!(frames.iter().all(|frame| frame["approximate"] != true), "{row}");
        }
    }
}

fn functions(sandbox: &Sandbox) -> BTreeSet<String> {
    let report = sandbox.report("");
    let frames = items(&method(&report, "digest")["frames"]);
    frames.map(|frame| frame["function"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn every_compiler_agrees_with_addr2line() {
    for build in ["gcc", "clang", "rust"] {
        assert_frames_are(build, &sampled(build, build));
    }
}

#[test]
fn debug_info_in_other_files_gives_the_same_frames() {
    let whole = functions(&sampled("gcc", "gcc"));
    for (build, other) in
        [("split", "split.dwo"), ("packaged", "packaged.so.dwp"), ("dwz", "dwz.debug")]
    {
        let sandbox = sampled(build, "gcc");
        assert_ne!(functions(&sandbox), whole, "{build}");
        // The program may come from a cache or another folder than the rest.
        std::fs::create_dir(sandbox.path("binary_cache")).unwrap();
        let program = format!("{build}.so");
        std::fs::rename(sandbox.path(&program), sandbox.path("binary_cache").join(&program))
            .unwrap();
        sandbox.copy(other, &testdata(&format!("lines/{other}.zst")));
        assert_eq!(functions(&sandbox), whole, "{build}");
        assert_frames_are("gcc", &sandbox);
    }
}

#[test]
fn functions_without_a_linkage_name_are_qualified() {
    let names = functions(&sampled("gcc", "gcc"));
    for name in ["work::mix", "work::digest::{lambda}::operator()"] {
        assert!(names.contains(name), "no {name} in {names:#?}");
    }
}

#[test]
fn the_standard_library_is_charged_to_the_line_that_called_it() {
    for (build, file) in [("gcc", "work.cpp:"), ("clang", "work.cpp:"), ("rust", "work.rs:")] {
        let report = sampled(build, build).report("");
        let own: BTreeSet<_> = items(&method(&report, "digest")["lines"]).map(position).collect();
        assert!(own.iter().all(|line| line.starts_with(file)), "{own:?}");
        // The innermost of the user's frames wins: here the body of `mix`, or the sum.
        assert!(own.contains(if build == "rust" { "work.rs:5" } else { "work.cpp:6" }), "{own:?}");
    }
}

#[test]
fn damaged_debug_info_costs_only_frames() {
    let sandbox = sampled("gcc", "gcc");
    let costs = method(&sandbox.report(""), "digest")["costs"].clone();
    let whole = std::fs::read(sandbox.path("gcc.so")).unwrap();
    let file = object::File::parse(&whole[..]).unwrap();
    for name in [".debug_abbrev", ".debug_aranges", ".debug_info", ".debug_line", ".debug_rnglists"]
    {
        let (start, size) = file.section_by_name(name).unwrap().file_range().unwrap();
        for (skipped, step, byte) in [(0, 1, 0xff), (size / 2, 7, 1), (size * 3 / 4, 31, 0x80)] {
            let mut damaged = whole.clone();
            let places = (start + skipped..start + size).step_by(step);
            places.for_each(|at| damaged[at as usize] = byte);
            sandbox.write("gcc.so", damaged).copy("work.cpp", &testdata("lines/work.cpp"));
            assert_eq!(
                method(&sandbox.report("--embed-source"), "digest")["costs"],
                costs,
                "{name}"
            );
        }
    }
}
