//! Which compilation gets a symbol's samples, and when none does.

use crate::support::dump::{self, METHOD, NOP};
use crate::support::recording::*;
use crate::support::{cfg, covered, method, testdata};
use crate::{built, real};

const OVERLOAD: &str = "int a.C.f(long)";
const OTHER_CODE: [(u32, &str); 4] = [(0, NOP), (4, NOP), (8, NOP), (12, "d65f03c0\tret")];

/// The names that get figures, with them.
fn annotated(dump: &str, recording: &Recording) -> Vec<String> {
    let mut names = cfg::accepted_names(&built(dump, recording).annotate("").ok().stdout);
    names.retain(|name| name.starts_with('['));
    names
}

#[test]
fn overloads_without_signatures_are_told_apart_by_fit() {
    let recording = Recording::base("a.C.f");
    assert_eq!(
        annotated(&(dump::base() + &dump::nops(OVERLOAD, 5)), &recording),
        ["[cpu-cycles: 100.00%] int a.C.f(int)"]
    );
    assert_eq!(
        annotated(&(dump::base() + &dump::nops(OVERLOAD, 4)), &recording),
        [
            "[cpu-cycles: 100.00%, shared] int a.C.f(int)",
            "[cpu-cycles: 100.00%, shared] int a.C.f(long)"
        ]
    );
    let sandbox = built(dump::base() + &dump::compilation(OVERLOAD, &OTHER_CODE), &recording);
    sandbox.annotate("").fails(&["fit equally well", "needs base.odex"]);
    assert_eq!(covered(&sandbox.report("--cfg art.cfg"), "ambiguous"), 100);
}

#[test]
fn names_that_look_like_gccs_clones_are_java_all_the_same() {
    let dump = dump::metadata("arm64") + &dump::nops("a.cold.Flow shop.part.Cart.coldStart()", 4);
    assert_eq!(annotated(&dump, &Recording::base("shop.part.Cart.coldStart")).len(), 1);
}

#[test]
fn an_overload_that_was_not_dumped_is_not_stale() {
    let mut recording = Recording::new("aarch64", &[CYCLES]);
    recording
        .file(ODEX, BASE, &[(START, 16, b"a.C.f"), (START + 32, 24, b"a.C.f")])
        .hit(0, 1)
        .hit(32, 3);
    assert_eq!(covered(&built(dump::base(), &recording).report("--cfg art.cfg"), "not-dumped"), 3);
}

#[test]
fn dex2oats_dump_is_not_the_jits() {
    let loads = dump::nops("int a.C.g()", 2).replace("i0 Add", "l0 LoadClass load_kind:BssEntry");
    let mut recording = Recording::new("aarch64", &[CYCLES]);
    recording
        .map("jit", BASE, 64, 0, 0x4005)
        .symbols("jit", &[(BASE, 16, b"a.C.f"), (BASE + 32, 8, b"a.C.g")]);
    recording.sample(0, BASE, 1).sample(0, BASE + 32, 1);
    built(dump::base() + &loads, &recording)
        .annotate("")
        .fails(&["100.0 % ran in JIT code, which this dump does not cover"]);
}

#[test]
fn two_overloads_cannot_both_be_the_one_that_was_dumped() {
    let mut recording = Recording::new("aarch64", &[CYCLES]);
    recording
        .file(ODEX, BASE, &[(START, 16, b"a.C.f"), (START + 32, 16, b"a.C.f")])
        .hit(0, 1)
        .hit(32, 1);
    assert_eq!(covered(&built(dump::base(), &recording).report("--cfg art.cfg"), "ambiguous"), 2);
}

#[test]
fn deduplicated_code_is_shared_in_both_spellings() {
    let twins = dump::base()
        + &dump::nops("int a.C.g(int)", 4)
        + &dump::compilation("int a.C.h(int)", &OTHER_CODE);
    for symbol in ["[DEDUPED] a.C.?", "[DEDUPED]", "int a.C.f(int) [DEDUPED]", "a.C.g [DEDUPED]"] {
        let expected = [
            "[cpu-cycles: 100.00%, shared] int a.C.f(int)",
            "[cpu-cycles: 100.00%, shared] int a.C.g(int)",
        ];
        assert_eq!(annotated(&twins, &Recording::base(symbol)), expected, "{symbol}");
        assert_eq!(
            covered(&built(&twins, &Recording::base(symbol)).report("--cfg art.cfg"), "placed"),
            100
        );
    }
    for symbol in ["[DEDUPED]", "[DEDUPED] a.C.?", "[DEDUPED] b.D.?", "[DEDUPED] ?.other"] {
        built(dump::base(), &Recording::base(symbol))
            .annotate("")
            .fails(&["--deduplicate-code=false"]);
    }
}

#[test]
fn the_boot_images_deduplicated_code_is_not_the_apps() {
    let twins = dump::base() + &dump::nops("int a.C.g(int)", 4) + &dump::nops("int a.C.h()", 2);
    let mut recording = Recording::new("aarch64", &[CYCLES]);
    recording.file("/system/framework/boot.oat", 0x1000_0000, &[(0, 16, b"[DEDUPED]")]).sample(
        0,
        0x1000_0000,
        3,
    );
    built(&twins, &recording).annotate("").fails(&["boot image"]);
    recording.file(ODEX, BASE, &[(START, 8, b"a.C.h")]).hit(0, 1);
    assert_eq!(annotated(&twins, &recording), ["[cpu-cycles: 25.00%] int a.C.h()"]);
}

#[test]
fn of_two_compilations_of_a_name_the_one_that_fits_gets_the_figures() {
    let baseline = dump::nops(METHOD, 4).replace("(after)", "(baseline after)");
    let dump = dump::metadata("arm64") + &dump::nops(METHOD, 6) + &baseline;
    let text = built(dump, &Recording::base(METHOD))
        .annotate("")
        .prints(&["cpu-cycles: 70 (70.00%) 0x00000008"])
        .stdout;
    assert_eq!(cfg::accepted_names(&text)[1..], [METHOD, "[cpu-cycles: 100.00%] int a.C.f(int)"]);
}

#[test]
fn appended_dumps_are_matched_section_by_section() {
    for (isa, dump, sections) in [
        ("x86_64", "v1-then-v2", [true, true, false, true]),
        ("x86_64", "x86_64-then-arm64", [true, true, false, false]),
        ("arm64", "x86_64-then-arm64", [false, false, true, true]),
    ] {
        let sandbox = real(isa);
        let text = sandbox
            .copy("art.cfg", &testdata(&format!("append/{dump}.cfg.zst")))
            .annotate("")
            .ok()
            .stdout;
        let names = cfg::accepted_names(&text);
        assert_eq!(
            names
                .iter()
                .filter(|name| !name.starts_with("isa:"))
                .map(|name| name.starts_with('['))
                .collect::<Vec<_>>(),
            sections
        );
    }
}

#[test]
fn code_that_does_not_fit_is_stale() {
    for (size, offset) in [(20, 16), (16, 2), (20, 0), (12, 0)] {
        let mut recording = Recording::new("aarch64", &[CYCLES]);
        recording
            .file(ODEX, BASE, &[(START, size, METHOD.as_bytes()), (START + 64, 8, b"a.C.g")])
            .hit(0, 10)
            .hit(offset, 80)
            .hit(64, 10);
        let outcome =
            built(dump::base() + &dump::nops("int a.C.g()", 2), &recording).annotate("").ok();
        assert_eq!(
            cfg::annotated(&outcome.stdout).into_keys().collect::<Vec<_>>(),
            ["int a.C.g()"]
        );
        outcome.says(&["90.0 %  stale", "warning: art.cfg is stale for a.C.f:"]);
    }
}

#[test]
fn a_literal_pool_may_follow_the_code_only_as_far_as_it_is_used() {
    let dump = dump::metadata("arm64")
        + &dump::compilation(
            METHOD,
            &[(0, "5c000080\tldr d0, pc+16 (addr 0x10) (3.14)"), (4, NOP), (8, NOP)],
        );
    for (size, kind) in [(12, "stale"), (24, "placed"), (32, "stale")] {
        let mut recording = Recording::new("aarch64", &[CYCLES]);
        recording.file(ODEX, BASE, &[(START, size, METHOD.as_bytes())]).hit(0, 1);
        assert_eq!(covered(&built(&dump, &recording).report("--cfg art.cfg"), kind), 1, "{size}");
    }
}

#[test]
fn a_change_of_equal_size_shows_in_the_bytes() {
    let sandbox = real("arm64");
    let dump = sandbox.read("art.cfg");
    let collatz = dump.find("Kernels.collatz(int)").unwrap();
    let word = collatz + dump[collatz..].find("0x00000010: ").unwrap() + "0x00000010: ".len();
    sandbox.write("art.cfg", [&dump[..word], "d503201f", &dump[word + 8..]].concat());
    sandbox.annotate("--hot-only").ok().says(&["stale for com.example.bench.Kernels.collatz:"]);
    let report = sandbox.report("--cfg art.cfg");
    assert_eq!(
        (&method(&report, "collatz")["origin"], &method(&report, "sieve")["origin"]),
        (&"machine-code".into(), &"dump".into())
    );
    std::fs::remove_file(sandbox.path("base.odex")).unwrap();
    sandbox
        .annotate("--hot-only")
        .ok()
        .says(&["no bytes were compared", "pass base.odex with --symfs"]);
}

#[test]
fn a_name_in_two_files_is_not_merged() {
    let mut recording = Recording::base(METHOD);
    recording
        .file(
            "/data/app/b/oat/base.odex",
            0x1000_0000,
            &[(START, 16, METHOD.as_bytes()), (0, 8, b"a.C.g")],
        )
        .sample(0, 0x1000_0000 + START, 300);
    let sandbox = built(dump::base() + &dump::nops("int a.C.g()", 2), &recording);
    sandbox.annotate("--dso base.odex").fails(&["--dso", ODEX, "/data/app/b/oat/base.odex"]);
    sandbox.annotate(&format!("--dso {ODEX}")).prints(&["cpu-cycles: 70 (70.00%)"]);
    // Another method shows whose dump it is.
    sandbox.write("perf.data", recording.sample(0, 0x1000_0000, 100).bytes());
    let outcome = sandbox
        .annotate("--dso base.odex")
        .prints(&["[cpu-cycles: 60.00%] int a.C.f", "cpu-cycles: 300 (100.00%)"]);
    outcome.says(&["matches several files", ODEX]);
}

#[test]
fn all_compiled_java_is_used() {
    for path in [
        "/system/framework/arm64/boot-core.oat",
        "/data/dalvik-cache/arm64/data@app@a.apk@classes.dex",
    ] {
        let mut recording = Recording::new("aarch64", &[CYCLES]);
        recording.file(path, BASE, &[(START, 16, b"a.C.f")]).hit(0, 1);
        assert_eq!(annotated(&dump::base(), &recording).len(), 1, "{path}");
    }
}

#[test]
fn jit_code_at_a_reused_address_keeps_to_its_own_time() {
    let mut recording = Recording::new("aarch64", &[CYCLES]);
    for (path, size, period) in
        [("/tmp/perf.data_jit_app_cache:0-1", 24, 25), ("/tmp/perf.data_jit_app_cache:1-2", 16, 75)]
    {
        recording
            .map(path, BASE, size, 0, 0x4005)
            .symbols(path, &[(BASE, size as u32, b"a.C.f")])
            .sample(0, BASE, period);
    }
    let expected = ["[cpu-cycles: 75.00%] int a.C.f(int)", "[cpu-cycles: 25.00%] int a.C.f(int)"];
    assert_eq!(annotated(&(dump::base() + &dump::nops(METHOD, 6)), &recording), expected);
}

#[test]
fn a_perf_map_names_jit_code_unless_it_names_it_twice() {
    let mut recording = Recording::new("aarch64", &[CYCLES]);
    recording.pid = 4_100_000_000;
    recording
        .map("/memfd:jit-cache (deleted)", BASE, 0x1000, 0x200_0000, 5)
        .sample(0, BASE + 8, 3)
        .sample(0, BASE + 0x100, 1);
    let sandbox = built(dump::base(), &recording);
    sandbox.annotate("").fails(&["perf-PID.map"]);
    sandbox.write(
        "perf-4100000000.map",
        format!(
            "\u{feff}70000000 10 {METHOD}\r\n\r\n70000100 8 void a.C.g()\r\n70000100 10 \
             {METHOD}\r\n"
        ),
    );
    sandbox
        .annotate("")
        .prints(&["cpu-cycles: 3 (100.00%) 0x00000008"])
        .says(&["25.0 %  ambiguous"]);
    // A child inherits the memory, but compiles its own code into it.
    sandbox.write("perf.data", recording.fork(4_100_000_001).sample(0, BASE + 8, 4).bytes());
    sandbox.write("perf-4100000001.map", "70000000 10 void a.C.child()\n");
    sandbox.annotate("").prints(&["cpu-cycles: 3 (100.00%) 0x00000008"]).says(&["50.0 %  jit"]);
}

#[test]
fn a_method_without_disassembly_is_reported() {
    let mut recording = Recording::new("aarch64", &[CYCLES]);
    recording
        .file(ODEX, BASE, &[(START, 16, METHOD.as_bytes()), (START + 64, 8, b"a.C.g")])
        .hit(0, 1)
        .hit(64, 1);
    let outcome = built(dump::base() + &dump::header("int a.C.g()"), &recording).annotate("");
    outcome.prints(&["name \"int a.C.g()\""]).says(&["50.0 %  not-dumped", "no disassembly"]);
}

#[test]
fn the_thumb_bit_of_a_sample_is_ignored() {
    let mut recording = Recording::new("armv7l", &[CYCLES]);
    recording.file(ODEX, BASE, &[(START, 4, METHOD.as_bytes())]).hit(3, 4).hit(2, 1);
    let dump = dump::metadata("arm")
        + &dump::compilation(METHOD, &[(0, "bf00    \tnop"), (2, "4770    \tbx lr")]);
    built(dump, &recording).annotate("").prints(&["cpu-cycles: 5 (100.00%) 0x00000002"]);
}

#[test]
fn a_dump_without_metadata_is_matched() {
    assert_eq!(annotated(&dump::nops(METHOD, 4), &Recording::base(METHOD)).len(), 1);
    let sandbox = real("x86_64");
    let (dump, expected) = (sandbox.read("art.cfg"), sandbox.report("--cfg art.cfg"));
    sandbox.write("art.cfg", dump.split_once("end_compilation\n").unwrap().1);
    assert_eq!(sandbox.report("--cfg art.cfg"), expected);
}
