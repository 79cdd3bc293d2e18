//! The annotated CFG: its figures, its format, and where it goes.

use std::io::Write;

use crate::support::dump::{self, METHOD, NOP};
use crate::support::expected::Expected;
use crate::support::recording::{BASE, CYCLES, ODEX, Recording, START};
use crate::support::{Outcome, Sandbox, cfg, testdata};
use crate::{ANNOTATE, built, real};

#[test]
fn figures_go_on_the_name_the_blocks_and_the_instructions() {
    built(dump::base(), &Recording::base(METHOD)).annotate("").prints(&[
        "  name \"[cpu-cycles: 100.00%] int a.C.f(int)\"\n  method \"int a.C.f(int)\"\n",
        "    flags \"cpu-cycles: 30.00%\" \"CO\"\n",
        "    flags \"cpu-cycles: 70.00%\" \"HI\"\n",
        "\ncpu-cycles: 30 (30.00%) 0x00000000: d503201f\tnop\n_                       0x00000004: \
         d503201f\tnop\n",
    ]);
}

#[test]
fn real_output_is_accepted_and_only_adds_figures() {
    let sandbox = real("x86_64");
    let summary = sandbox.run(ANNOTATE).ok().stderr;
    insta::assert_snapshot!("summary", summary);
    let (before, after) = (sandbox.read("art.cfg"), sandbox.read("art-annotated.cfg"));
    assert_eq!(cfg::accepted_names(&after).len(), cfg::accepted_names(&before).len());
    assert_eq!(before.lines().count(), after.lines().count());
    assert!(cfg::annotated(&after).len() >= 7);
    for (before, after) in
        before.lines().zip(after.lines()).filter(|(before, after)| before != after)
    {
        let is_name = after.ends_with(before.trim_start_matches("  name \""));
        assert!(
            is_name
                || before.starts_with("    flags")
                || before.starts_with("0x") && after.ends_with(before),
            "{after}"
        );
    }
}

#[test]
fn snapshot_of_a_method_with_two_events() {
    let text = real("arm64").annotate("--hot-only").ok().stdout;
    let compilation = cfg::annotated(&text)["double com.example.bench.Kernels.integrate(int)"];
    let is_figure = |line: &&str| line.contains('%') || line.starts_with('_');
    insta::assert_snapshot!(
        "integrate",
        compilation.lines().filter(is_figure).collect::<Vec<_>>().join("\n")
    );
}

#[test]
fn counts_equal_the_recorders() {
    for (isa, name) in [("x86_64", "perf"), ("x86_64", "linux-perf"), ("arm64", "perf")] {
        let sandbox = real(isa);
        sandbox.copy("perf.data", &testdata(&format!("{isa}/{name}.data")));
        let expected = Expected::read(&testdata(&format!("{isa}/{name}.expected.tsv")));
        assert_eq!(expected.check(&sandbox.report("--cfg art.cfg"), "dump"), 1.0);
        assert_eq!(expected.check(&sandbox.report(""), "machine-code"), 1.0);
    }
}

#[test]
fn every_instruction_set_has_its_own_lengths() {
    let x86 = [
        (0, "                    55    \t       push ebp"),
        (1, "            B803000000    \t       mov eax, 3"),
        (6, "                    C3    \t       ret "),
    ];
    let thumb = [
        (0, "b523    \tpush {r0,lr}"),
        (2, "f8d9c000\tldr ip, [r1]"),
        (6, "bd2c    \tpop {r2,pc}"),
    ];
    let riscv = [
        (0, "1141    \tc.addi sp, -16"),
        (2, "00b50463\tbeq a0, a1, +4 ; 0x00000006"),
        (6, "8082    \tc.jr ra"),
    ];
    for (isa, machine, lines, size) in [
        ("x86", "i686", x86, 7),
        ("x86_64", "x86_64", x86, 7),
        ("arm", "aarch64", thumb, 8),
        ("arm", "armv8l", thumb, 8),
        ("riscv64", "riscv64", riscv, 8),
    ] {
        let mut recording = Recording::new(machine, &[CYCLES]);
        recording.file(ODEX, BASE, &[(START, size, METHOD.as_bytes())]).hit(6, 9);
        let dump = dump::metadata(isa) + &dump::compilation(METHOD, &lines);
        built(dump, &recording).annotate("").prints(&["cpu-cycles: 9 (100.00%) 0x00000006: "]);
    }
}

#[test]
fn the_flag_follows_the_exact_share() {
    for (part, flags) in [
        (10, "00.00%\"\n"),
        (6250, "00.62%\"\n"),
        (10_000, "01.00%\" \"LO\""),
        (99_996, "10.00%\" \"LO\""),
        (100_000, "10.00%\" \"MO\""),
        (500_000, "50.00%\" \"HI\""),
    ] {
        let mut recording = Recording::with_symbol(METHOD);
        recording.hit(0, part).hit(8, 1_000_000 - part);
        built(dump::base(), &recording)
            .annotate("")
            .prints(&[&format!("flags \"cpu-cycles: {flags}")]);
    }
}

#[test]
fn a_methods_share_is_of_the_whole_profile() {
    let mut recording = Recording::base(METHOD);
    recording
        .file(
            "/system/framework/arm64/boot.oat",
            0x1000_0000,
            &[(0, 8, b"java.lang.String.length")],
        )
        .sample(0, 0x1000_0000, 9000);
    recording
        .file("/system/lib64/libc.so", 0x2000_0000, &[])
        .sample(0, 0x2000_0000, 700)
        .hit(0x5000, 200);
    let sandbox = built(dump::base(), &recording);
    let outcome = sandbox.annotate("").prints(&["[cpu-cycles: 01.00%] int"]);
    outcome.says(&[
        "90.0 %  boot-image  ran in the boot image, which this dump does not cover",
        "7.0 %  native",
        "2.0 %  not-dumped",
        "needs base.odex: pass --symfs",
    ]);
    sandbox.annotate("--dso base.odex").prints(&["[cpu-cycles: 33.33%] int"]);
}

#[test]
fn a_dump_as_people_save_it_gives_the_same_figures() {
    let clean = built(dump::base(), &Recording::base(METHOD)).annotate("").ok().stdout;
    let changes: [fn(&str) -> String; 5] = [
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| format!("\n \n{}", text.replace('\n', "\n\n")),
        |text| text.trim_end().to_owned(),
        |text| text.replace("nop\n <|@", "nop\n0\nno offset\n <|@"),
    ];
    for change in changes {
        assert_eq!(
            built(change(&dump::base()), &Recording::base(METHOD)).annotate("").ok().stdout,
            change(&clean)
        );
    }
}

#[test]
fn names_in_modified_utf8_match_and_stay_as_they_are() {
    let name = b"int a.C.\xed\xa0\xbd\xed\xb8\x80(int)";
    let dump = dump::base().split(METHOD).map(str::as_bytes).collect::<Vec<_>>().join(&name[..]);
    let sandbox = built(dump, &Recording::base(name));
    let wanted = [b"[cpu-cycles: 100.00%] ", &name[..]].concat();
    assert!(
        sandbox
            .annotate("")
            .ok()
            .says(&["C.😀(int)"])
            .bytes
            .windows(wanted.len())
            .any(|part| part == wanted)
    );
}

#[test]
fn arts_own_flags_and_odd_compilations_survive() {
    let flagged = dump::base().replace("flags\n", "flags \"catch_block\" \"try_start B1\" \n");
    let dump = flagged
        + &dump::header("void a.C.noPass()")
        + &dump::compilation("void a.C.g()", &[(0, NOP), (4, NOP)]);
    let outcome = built(&dump, &Recording::base(METHOD))
        .annotate("")
        .prints(&["\"CO\" \"catch_block\" \"try_start B1\"\n"]);
    assert!(
        outcome
            .stdout
            .ends_with(&dump[dump.find("begin_compilation\n  name \"void a.C.noPass").unwrap()..])
    );
}

#[test]
fn hot_only_keeps_the_metadata_and_the_sampled_methods() {
    let dump = dump::metadata("arm64")
        + &dump::nops("void a.C.before()", 2)
        + &dump::nops(METHOD, 4)
        + &dump::nops("void a.C.after()", 2);
    let sandbox = built(&dump, &Recording::base(METHOD));
    sandbox.write("art.cfg.zst", zstd::encode_all(dump.as_bytes(), 0).unwrap());
    for name in ["art.cfg", "art.cfg.zst"] {
        let text =
            sandbox.run(&format!("--cfg {name} --perf-data perf.data --hot-only -o -")).ok().stdout;
        assert_eq!(
            cfg::accepted_names(&text),
            ["isa:arm64 isa_features:none", "[cpu-cycles: 100.00%] int a.C.f(int)"]
        );
    }
}

#[test]
fn compressed_and_piped_dumps_give_the_same_output() {
    let sandbox = real("x86_64");
    let plain = sandbox.annotate("").ok().stdout;
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(sandbox.read("art.cfg").as_bytes()).unwrap();
    sandbox
        .write("a.cfg.gz", gzip.finish().unwrap())
        .copy("b.cfg.zst", &testdata("x86_64/art.cfg.zst"));
    for (dump, output) in [("a.cfg.gz", "a-annotated.cfg"), ("b.cfg.zst", "b-annotated.cfg")] {
        sandbox.run(&format!("--cfg {dump} --perf-data perf.data")).ok();
        assert!(sandbox.read(output) == plain, "{dump}");
    }
    for dump in ["art.cfg", "b.cfg.zst"] {
        let mut command = sandbox.command("--cfg - --perf-data perf.data -o -".split(' '));
        assert!(
            Outcome::of(command.pipe_stdin(sandbox.path(dump)).unwrap()).ok().stdout == plain,
            "{dump}"
        );
    }
    assert_eq!(sandbox.run("--cfg - --perf-data perf.data").says(&["-o"]).status, Some(2));
}

#[test]
fn a_cut_off_dump_keeps_its_whole_compilations() {
    let (whole, last) = (dump::base(), dump::nops("void a.C.g()", 4));
    let expected = built(&whole, &Recording::base(METHOD)).annotate("").ok().stdout;
    for length in [5, 25, 130, last.len() - 60] {
        let outcome = built(whole.clone() + &last[..length], &Recording::base(METHOD)).annotate("");
        assert_eq!(outcome.ok().says(&["warning", "cut off"]).stdout, expected, "{length}");
    }
    let appended =
        built([&whole, &last[..last.len() - 60], &last].concat(), &Recording::base(METHOD))
            .annotate("");
    assert_eq!(appended.ok().says(&["cut off"]).stdout, expected + &last);
}

#[test]
fn help_completions_and_the_man_page_know_every_option() {
    let sandbox = Sandbox::new();
    sandbox.run("--help").prints(&["--hot-only", "Examples:"]);
    sandbox.run("completions bash").prints(&["--primary-event", "--format"]);
    sandbox.run("man").prints(&[".TH perf2cfg", "hot\\-only", ".SH REPORT", "\\-\\-top"]);
}
