//! Bad input gets one message and exit 1, and nothing is lost.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::dump::{self, METHOD};
use crate::support::recording::{self, Recording};
use crate::support::{Sandbox, testdata};
use crate::{ANNOTATE, built, real};

fn base() -> Sandbox {
    built(dump::base(), &Recording::base(METHOD))
}

/// Fails with `words`, and leaves the earlier output and no other file.
#[track_caller]
fn refuses(sandbox: &Sandbox, args: &str, words: &[&str]) {
    let before = sandbox.write("art-annotated.cfg", "earlier").files();
    sandbox.run(args).fails(words);
    assert_eq!(
        (sandbox.files(), sandbox.read("art-annotated.cfg")),
        (before, "earlier".to_owned())
    );
}

#[test]
fn missing_files_and_files_of_the_wrong_kind() {
    let sandbox = base();
    sandbox
        .write("empty", "")
        .write("trace", b"SIMPLEPERF\x01\0")
        .write("old", "PERFFILE")
        .write("wide", b"\xff\xfeb\0");
    sandbox.copy("base.odex", &testdata("arm64/base.odex"));
    for (args, words) in [
        ("--cfg none.cfg --perf-data perf.data", ["none.cfg", "check the path"]),
        ("--cfg art.cfg --perf-data none.data", ["none.data", "check the path"]),
        ("--cfg perf.data --perf-data perf.data", ["perf.data", "pass it with --perf-data"]),
        ("--cfg art.cfg --perf-data art.cfg", ["art.cfg", "pass it with --cfg"]),
        ("--cfg art.cfg --perf-data base.odex", ["base.odex", "pass it with --symfs"]),
        ("--cfg art.cfg --perf-data .", [".", "folder"]),
        ("--cfg art.cfg --perf-data empty", ["empty", "record again"]),
        ("--cfg art.cfg --perf-data trace", ["Android Studio", "simpleperf record"]),
        ("--cfg art.cfg --perf-data old", ["version 1", "record again"]),
        ("--cfg empty --perf-data perf.data", ["empty", "no whole method"]),
        ("--cfg wide --perf-data perf.data", ["wide", "UTF-16"]),
        ("--cfg art.cfg --perf-data perf.data --symfs none", ["none", "--symfs"]),
        ("--cfg art.cfg --perf-data perf.data -o none/out.cfg", ["none/out.cfg", "-o"]),
    ] {
        refuses(&sandbox, args, &words);
    }
}

#[test]
fn dumps_that_cannot_be_used() {
    let annotated = base().annotate("").ok().stdout;
    let twice = dump::base() + &dump::pass("disassembly (after)", &[]);
    for (dump, words) in [
        (dump::metadata("arm64"), ["art.cfg", "empty"]),
        (annotated, ["art.cfg", "already annotated"]),
        (twice, ["two disassembly passes", "-j1"]),
        (dump::base().replace("isa:arm64", "isa:x86_64"), ["for x86_64", "aarch64"]),
        (
            dump::base().replace("a.C.f", "b.D.g"),
            ["art.cfg", "methods that the dump does not have"],
        ),
        (dump::base().replace("disassembly", "register"), ["art.cfg", "no machine code"]),
    ] {
        refuses(&built(dump, &Recording::base(METHOD)), ANNOTATE, &words);
    }
}

#[test]
fn a_dump_of_the_same_family_but_another_width() {
    let sandbox = real("x86_64");
    sandbox.copy("art.cfg", &testdata("x86/art.cfg.zst"));
    refuses(&sandbox, ANNOTATE, &["the dump is for x86, but", "is x86_64 code"]);
    std::fs::remove_file(sandbox.path("base.odex")).unwrap();
    refuses(&sandbox, ANNOTATE, &["the dump is for x86, but", "is x86_64 code"]);
}

#[test]
fn dumps_past_the_limits() {
    let name = zstd::encode_all(dump::header(&"x".repeat(200_000)).as_bytes(), 1).unwrap();
    refuses(base().write("art.cfg", name.repeat(1400)), ANNOTATE, &["art.cfg", "256 MiB of names"]);
    let lines = dump::base().replace("nop\n <|@", &format!("nop{}<|@", "\n".repeat(2_100_000)));
    refuses(base().write("art.cfg", lines), ANNOTATE, &["art.cfg", "4 million lines"]);
}

#[test]
fn a_damaged_compiled_file_is_named_and_spared() {
    let sandbox = real("x86_64");
    sandbox.write("base.odex", &std::fs::read(testdata("x86_64/base.odex")).unwrap()[..20_000]);
    sandbox.annotate("--hot-only").ok().says(&["base.odex was not used: it is damaged"]);
    refuses(&sandbox, &format!("{ANNOTATE} -o base.odex"), &["would overwrite"]);
}

#[test]
fn a_damaged_compressed_dump() {
    let packed = std::fs::read(testdata("x86_64/art.cfg.zst")).unwrap();
    refuses(
        base().write("art.cfg", &packed[..packed.len() / 2]),
        ANNOTATE,
        &["art.cfg", "cut short"],
    );
}

#[test]
fn an_input_is_never_the_output() {
    let sandbox = real("x86_64");
    std::fs::hard_link(sandbox.path("art.cfg"), sandbox.path("link")).unwrap();
    for name in ["art.cfg", "./perf.data", "link", "base.odex"] {
        let before = sandbox.read(name);
        refuses(&sandbox, &format!("{ANNOTATE} -o {name}"), &[name, "would overwrite"]);
        assert!(sandbox.read(name) == before);
    }
    refuses(&sandbox, "report -o perf.data", &["would overwrite"]);
}

#[cfg(target_os = "linux")]
mod on_linux {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn shell(sandbox: &Sandbox, script: &str) -> crate::Outcome {
        let mut command = assert_cmd::Command::new("bash");
        command.args(["-c", script, env!("CARGO_BIN_EXE_perf2cfg")]).current_dir(sandbox.path(""));
        crate::Outcome::of(&mut command)
    }

    #[test]
    fn a_full_disk() {
        let sandbox = real("x86_64");
        refuses(&sandbox, &format!("{ANNOTATE} -o /dev/full"), &["/dev/full", "free some space"]);
        let before = sandbox.files();
        shell(&sandbox, &format!("trap '' XFSZ; ulimit -f 2000; $0 {ANNOTATE}"))
            .fails(&["art-annotated.cfg", "free some space"]);
        assert_eq!(
            (sandbox.files(), sandbox.read("art-annotated.cfg")),
            (before, "earlier".to_owned())
        );
    }

    #[test]
    fn links_and_permissions_of_the_output_are_respected() {
        let sandbox = base();
        symlink("art.cfg", sandbox.path("to-input")).unwrap();
        refuses(&sandbox, &format!("{ANNOTATE} -o to-input"), &["would overwrite"]);
        shell(&sandbox, &format!("$0 {ANNOTATE} -o - >> art.cfg")).fails(&["would overwrite"]);
        symlink("art-annotated.cfg", sandbox.path("to-output")).unwrap();
        std::fs::set_permissions(
            sandbox.path("art-annotated.cfg"),
            PermissionsExt::from_mode(0o640),
        )
        .unwrap();
        sandbox.run(&format!("{ANNOTATE} -o to-output")).ok();
        assert!(
            sandbox.path("to-output").is_symlink()
                && sandbox.read("art-annotated.cfg").contains("100.00%")
        );
        assert_eq!(
            sandbox.path("to-output").metadata().unwrap().permissions().mode() & 0o777,
            0o640
        );
    }

    #[test]
    fn a_closed_pipe_is_success_and_an_endless_one_is_refused() {
        let sandbox = real("x86_64");
        for args in [format!("{ANNOTATE} -o -"), "report --cfg art.cfg --format json".to_owned()] {
            assert_eq!(
                shell(&sandbox, &format!("set -o pipefail; $0 {args} | head -c 1")).ok().stderr,
                ""
            );
        }
        refuses(&sandbox, "--cfg /dev/zero --perf-data perf.data -o -", &["not a CFG dump"]);
    }
}

/// Overwrites a few bytes, and perhaps cuts the file short.
fn damaged(
    mut bytes: Vec<u8>,
    edits: &[(prop::sample::Index, u8)],
    cut: Option<prop::sample::Index>,
) -> Vec<u8> {
    for (at, byte) in edits {
        *at.get_mut(&mut bytes) = *byte;
    }
    bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len())));
    bytes
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damage_ends_in_a_result_or_one_message(
        file in prop::sample::select(&["art.cfg", "perf.data", "base.odex"][..]),
        edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..12),
        cut in prop::option::weighted(0.2, any::<prop::sample::Index>()),
    ) {
        let sandbox = base();
        if file == "base.odex" {
            sandbox.copy(file, &testdata("arm64/base.odex"));
            sandbox.write("perf.data", recording::of_addresses("aarch64", "/base.odex", [0x2020, 0x2100, 0x3000, 0x4000]).bytes());
        }
        sandbox.write(file, damaged(std::fs::read(sandbox.path(file)).unwrap(), &edits, cut));
        for outcome in [sandbox.annotate(""), sandbox.run("report --cfg art.cfg --format json")] {
            if outcome.status != Some(0) {
                outcome.fails(&["error: "]);
            }
        }
    }
}
