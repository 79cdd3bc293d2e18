//! Source text is shown if it is the text that was compiled, and only then.

use std::fs::File;
use std::time::{Duration, SystemTime};

use crate::support::{Sandbox, recording, testdata};

/// What only the text of `work.cpp` holds.
const TEXT: &str = "+ mix(x); }";

/// A sandbox with `testdata/lines/BUILD.so`, and a sample on each address that `table` lists.
pub(crate) fn sampled(build: &str, table: &str) -> Sandbox {
    let rows = std::fs::read_to_string(testdata(&format!("lines/{table}.tsv"))).unwrap();
    let addresses =
        rows.lines().map(|row| u64::from_str_radix(row.split('\t').next().unwrap(), 16).unwrap());
    let recording = recording::of_addresses("x86_64", &format!("/lib/{build}.so"), addresses);
    let sandbox = Sandbox::new();
    sandbox.copy(&format!("{build}.so"), &testdata(&format!("lines/{build}.so.zst")));
    sandbox.write("perf.data", recording.bytes());
    sandbox
}

fn original() -> String {
    std::fs::read_to_string(testdata("lines/work.cpp")).unwrap()
}

fn set_age(sandbox: &Sandbox, name: &str, time: SystemTime) {
    File::options().append(true).open(sandbox.path(name)).unwrap().set_modified(time).unwrap();
}

fn shows_text(sandbox: &Sandbox, options: &str) -> bool {
    let outcome = sandbox.run(&format!("report digest --all {options}"));
    outcome.prints(&["work.cpp:11"]).stdout.contains(TEXT)
}

#[test]
fn a_fresh_copy_is_shown_wherever_the_program_was_built() {
    for build in ["gcc", "clang"] {
        for text in [original(), format!("\u{feff}{}", original().replace('\n', "\r\n"))] {
            let sandbox = sampled(build, build);
            sandbox.write("checkout/work.cpp", text);
            set_age(&sandbox, "checkout/work.cpp", SystemTime::now() + Duration::from_secs(60));
            sandbox.write("stale/work.cpp", "// Another\n".repeat(50));
            assert!(shows_text(&sandbox, "--source-dir stale --source-dir checkout"), "{build}");
            assert!(!shows_text(&sandbox, ""), "{build}");
        }
    }
}

#[test]
fn an_edited_file_is_withheld_however_old_it_is() {
    let shifted = format!("// A comment\n{}", original());
    let last_line = original().replace("  return sum + *", "  sum++;\n  return sum + *");
    let renamed = original().replace("unsigned digest", "unsigned hasher");
    for text in [shifted, last_line, renamed] {
        let sandbox = sampled("gcc", "gcc");
        sandbox.write("work.cpp", &text);
        set_age(&sandbox, "work.cpp", SystemTime::UNIX_EPOCH);
        assert!(!shows_text(&sandbox, ""), "{text}");
        sandbox.run("report digest").says(&["work.cpp", "its lines do not fit the debug info"]);
    }
}

#[test]
fn a_checksum_tells_an_edit_that_moves_nothing() {
    let sandbox = sampled("md5", "md5");
    let text = std::fs::read_to_string(testdata("lines/work.c")).unwrap();
    for (text, is_shown) in [(text.replace('\n', "\r\n"), true), (text.replace("33", "31"), false)]
    {
        sandbox.write("work.c", text);
        let outcome = sandbox.run("report digest --all").prints(&["work.c:"]);
        assert_eq!(outcome.stdout.contains("while (count"), is_shown);
    }
}

#[test]
fn another_file_of_the_same_name_is_withheld() {
    let sandbox = sampled("gcc", "gcc");
    sandbox.write("work.cpp", format!("int f(int x) {{ return 1 {TEXT}\n").repeat(50));
    set_age(&sandbox, "work.cpp", SystemTime::UNIX_EPOCH);
    assert!(!shows_text(&sandbox, ""));
}

#[test]
#[cfg(unix)]
fn a_link_does_not_lead_out_of_the_folder() {
    let sandbox = sampled("gcc", "gcc");
    sandbox.write("private/work.cpp", original()).write("src/other.txt", "");
    std::os::unix::fs::symlink("../private/work.cpp", sandbox.path("src/work.cpp")).unwrap();
    assert!(!shows_text(&sandbox, "--source-dir src"));
    assert!(shows_text(&sandbox, "--source-dir private"));
}
