//! Names and lines for stripped files: Go's own table, and debuginfod's cache.

use serde_json::Value;

use crate::support::recording::of_addresses;
use crate::support::{Outcome, Sandbox, assert_has, instructions, method, testdata, unpacked};

const SUM: &str = "main.(*Grid).Sum";

/// An instruction's frames as `llvm-addr2line` has them, innermost first.
fn frames(method: &Value, instruction: &Value) -> String {
    let frame = |index: &Value| Some(&method["frames"][index.as_u64()? as usize]);
    let stack = std::iter::successors(frame(&instruction["frame"]), |it| frame(&it["parent"]));
    let shown = stack.map(|frame| {
        let file = frame["file"].as_str().unwrap().rsplit('/').next().unwrap();
        format!("{} {file}:{}", frame["function"].as_str().unwrap(), frame["line"])
    });
    Vec::from_iter(shown).join("\t")
}

/// A sandbox with a sample in [`SUM`], and the frames of that by their offsets in it.
fn go(version: &str) -> (Sandbox, Vec<(u64, String)>) {
    let table = std::fs::read_to_string(testdata(&format!("go/{version}.tsv"))).unwrap();
    let rows = table.lines().filter_map(|row| row.split_once('\t'));
    let rows = rows.map(|(at, frames)| (u64::from_str_radix(at, 16).unwrap(), frames.to_owned()));
    let mut rows = Vec::from_iter(rows);
    let (start, sandbox) = (rows[0].0, Sandbox::new());
    rows.iter_mut().for_each(|row| row.0 -= start);
    sandbox.copy("demo", &testdata(&format!("go/{version}.zst")));
    sandbox.write("perf.data", of_addresses("", "/demo", [start]).bytes());
    (sandbox, rows)
}

#[test]
fn stripped_go_has_the_names_lines_and_inlined_calls_of_its_dwarf() {
    for version in ["go1.16", "go1.19", "go1.26"] {
        let (sandbox, expected) = go(version);
        let report = sandbox.report("");
        let sum = method(&report, SUM);
        let found = instructions(sum).map(|it| (it["offset"].as_u64().unwrap(), frames(sum, it)));
        let found = Vec::from_iter(found);
        assert!(found.iter().any(|(_, frames)| frames.starts_with("main.mix")), "{version}");
        found.iter().for_each(|row| assert!(expected.contains(row), "{version}: {row:?}"));
    }
}

#[test]
fn gos_table_is_found_without_the_names_of_sections() {
    let (sandbox, _) = go("go1.16");
    let mut file = unpacked(&testdata("go/go1.16.zst"));
    // This is where the ELF header has the number of sections, and the index of their names.
    file[60..64].fill(0);
    sandbox.write("demo", file).run("report").prints(&[SUM, "main.go:12"]);
}

#[test]
fn a_stripped_file_gets_its_symbols_from_debuginfods_cache_or_else_the_remedy() {
    const ENTRY: &str = "f63edfc43942c579ffba564670b985bc979aaa8e/debuginfo";
    for (variable, folder) in [
        ("DEBUGINFOD_CACHE_PATH", "cache"),
        ("XDG_CACHE_HOME", "cache/debuginfod_client"),
        ("HOME", "cache/.cache/debuginfod_client"),
    ] {
        let (sandbox, entry) = (Sandbox::new(), format!("{folder}/{ENTRY}"));
        sandbox.copy("p.so", &testdata("identity/stripped.so"));
        sandbox.write("perf.data", of_addresses("x86_64", "/p.so", [0x1000]).bytes());
        let report =
            || Outcome::of(sandbox.command(["report"]).env(variable, sandbox.path("cache")));
        // An empty entry is a request that failed.
        sandbox.write(&entry, "");
        report().says(&["stripped: p.so", "install the debug symbols"]).prints(&["p.so+0x1000"]);
        sandbox.copy(&entry, &testdata("identity/stripped.sym"));
        let outcome = report().ok();
        assert_has(&outcome.stdout, &[" hot ", "p.c:10"]);
        assert!(!outcome.stderr.contains("stripped"), "{}", outcome.stderr);
    }
}
