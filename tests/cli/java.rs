//! Java and Kotlin frames: from a dump or from stack maps, and the files that they need.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Write};

use object::{Object, ObjectSymbol};
use serde_json::Value;

use crate::real;
use crate::support::frames::{Oracle, is_inlined, place, stack};
use crate::support::{
    Sandbox, code_hash, instructions, items, method, recording, some_items, testdata, unpacked,
};

const ISAS: [(&str, &str); 4] =
    [("x86_64", "x86_64"), ("x86", "i686"), ("arm64", "aarch64"), ("arm", "armv7l")];

fn shop(files: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for &name in ["perf.data"].iter().chain(files) {
        let stored = if name == "base.apk" { name.to_owned() } else { format!("{name}.zst") };
        sandbox.copy(name, &testdata("shop/debug").join(stored));
    }
    sandbox
}

fn shop_truth() -> String {
    String::from_utf8(unpacked(&testdata("shop/debug/frames.tsv.zst"))).unwrap()
}

/// The benchmark with its APK, and a sample at the start of each method.
fn bench(isa: &str, machine: &str) -> Sandbox {
    let sandbox = real(isa);
    let odex = std::fs::read(sandbox.path("base.odex")).unwrap();
    let file = object::File::parse(&odex[..]).unwrap();
    let methods = file.symbols().filter(|symbol| symbol.name().unwrap().contains('.'));
    let starts = methods.map(|symbol| symbol.address() & !1);
    sandbox.write("perf.data", recording::of_addresses(machine, "/app/base.odex", starts).bytes());
    sandbox.copy("base.apk", &testdata("base.apk"));
    sandbox
}

/// The benchmark's one dex file.
fn bench_dex() -> Vec<u8> {
    let apk = std::fs::read(testdata("base.apk")).unwrap();
    let archive = rawzip::ZipArchive::from_slice(&apk).unwrap();
    let header = archive.entries().next_entry().unwrap().unwrap();
    let (start, end) = archive.get_entry(header.wayfinder()).unwrap().compressed_data_range();
    let mut dex = Vec::new();
    let packed = &apk[start as usize..end as usize];
    flate2::read::DeflateDecoder::new(packed).read_to_end(&mut dex).unwrap();
    dex
}

/// An APK whose entries are not compressed.
fn apk(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
    for &(name, bytes) in entries {
        let (mut entry, config) = archive.new_file(name).start().unwrap();
        let mut data = config.wrap(&mut entry);
        data.write_all(bytes).unwrap();
        let (_, descriptor) = data.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap()
}

/// A vdex with a copy of `dex`, as Android 11 (`021`) or Android 12 (`027`) writes it.
fn vdex(version: &str, dex: &[u8]) -> Vec<u8> {
    let mut crc = flate2::Crc::new();
    crc.update(dex);
    let (checksum, size) = (crc.sum(), dex.len() as u32);
    let header = match version {
        "021" => vec![u32::from_le_bytes(*b"002\0"), 1, 0, 0, 0, checksum, size, 0, 0, 0],
        _ => vec![4, 0, 60, 4, 1, 64, size, 2, 0, 0, 3, 0, 0, checksum],
    };
    let header: Vec<u8> = header.into_iter().flat_map(u32::to_le_bytes).collect();
    [format!("vdex{version}\0").as_bytes(), &header, dex].concat()
}

/// Every `File:line` of a method's frames.
fn places(report: &Value, name: &str) -> BTreeSet<String> {
    items(&method(report, name)["frames"]).filter_map(place).collect()
}

fn diagnostics(report: &Value) -> Vec<&str> {
    let kinds = items(&report["diagnostics"]).map(|it| it["kind"].as_str().unwrap());
    kinds.filter(|&kind| kind != "unverified").collect()
}

/// The number of the first line of the benchmark's `file` that has `text`.
fn place_of(file: &str, text: &str) -> String {
    let source = std::fs::read_to_string(testdata("src").join(file)).unwrap();
    format!("{file}:{}", source.lines().position(|line| line.contains(text)).unwrap() + 1)
}

#[track_caller]
fn assert_has_lines(report: &Value) {
    assert!(places(report, "Kernels.collatz").contains(&place_of("Kernels.java", "n = n / 2;")));
    assert_eq!(diagnostics(report), [""; 0]);
}

#[track_caller]
fn assert_has_no_lines(report: &Value, diagnostic: &str) {
    assert!(instructions(method(report, "Kernels.collatz")).count() > 10);
    assert_eq!(places(report, "Kernels.collatz"), BTreeSet::new());
    assert_eq!(diagnostics(report), [diagnostic]);
}

#[test]
fn with_a_dump_inlined_samples_have_their_true_lines() {
    let truth = shop_truth();
    for files in [&["art.cfg", "base.apk", "base.odex"][..], &["art.cfg", "base.apk"]] {
        let score = Oracle::new(&truth).lines(&shop(files).report("--cfg art.cfg"), is_inlined);
        assert!(score.right > 97.0 && score.wrong < 0.1, "{files:?}: {score:?}");
    }
}

#[test]
fn a_dump_alone_has_the_innermost_of_nested_callees() {
    let report = shop(&["art.cfg"]).report("--cfg art.cfg");
    let score = Oracle::new(&shop_truth()).methods(&report, is_inlined);
    assert!(score.right > 99.0 && score.wrong_as_fact < 0.1, "{score:?}");
    let caller = method(&report, "Clearance.saving");
    let division = instructions(caller).find(|it| it["ir"].to_string().contains(" Div ")).unwrap();
    let functions = stack(caller, division).into_iter().map(|it| it["function"].as_str().unwrap());
    let names: Vec<_> = functions.map(|name| name.rsplit('.').next().unwrap()).collect();
    assert_eq!(names, ["divideRounded", "share", "saving"]);
}

#[test]
fn without_a_dump_stack_maps_and_bytecode_give_the_lines() {
    let report = shop(&["base.apk", "base.odex"]).report("");
    let score = Oracle::new(&shop_truth()).lines(&report, |_| true);
    assert!(score.right > 95.0 && score.wrong_as_fact < 0.1, "{score:?}");
}

#[test]
fn kotlin_inline_functions_have_frames_and_no_line_is_past_a_file() {
    let report = shop(&["art.cfg", "base.apk", "base.odex"]).report("--cfg art.cfg");
    let run = method(&report, "Checkout.run");
    let inline =
        items(&run["frames"]).find(|it| place(it).as_deref() == Some("Inline.kt:17")).unwrap();
    assert_eq!(inline["function"], "com.example.shop.util.InlineKt.total");
    assert_eq!(inline["file"], "com/example/shop/util/Inline.kt");
    let call = &run["frames"][inline["parent"].as_u64().unwrap() as usize];
    assert_eq!(place(call).unwrap(), "Checkout.kt:24");
    // The file has 66 lines, and its classes number inlined lines from 68 on.
    let frames = some_items(&report["methods"]).flat_map(|method| items(&method["frames"]));
    let own = frames.filter(|it| it["file"] == "com/example/shop/pricing/Checkout.kt");
    assert!(own.filter_map(|frame| frame["line"].as_u64()).max().unwrap() <= 66);
    // The cost of the standard library's inline functions goes to the line that called them.
    let lines = items(&method(&report, "SalesReport.run(")["lines"]);
    assert!(places(&report, "SalesReport.run(").iter().any(|it| it.starts_with("_Collections.kt")));
    assert!(
        lines.into_iter().all(|line| line["file"].as_str().unwrap().starts_with("com/example"))
    );
}

#[test]
fn recovered_code_has_the_callees_checks_and_lines_of_the_dump() {
    for (isa, machine) in ISAS {
        let sandbox = bench(isa, machine);
        let (dumped, recovered) = (sandbox.report("--cfg art.cfg"), sandbox.report(""));
        let (mut calls, mut checks, mut agreeing, mut exact) = (0, 0, 0, 0);
        for dumped in some_items(&dumped["methods"]).filter(|it| it["origin"] == "dump") {
            let is_same = |it: &&Value| it["address"] == dumped["address"];
            let recovered = items(&recovered["methods"]).find(is_same).unwrap();
            assert_eq!(code_hash(dumped), code_hash(recovered));
            let by_offset: BTreeMap<_, _> =
                instructions(dumped).map(|it| (it["offset"].as_u64(), it)).collect();
            for instruction in instructions(recovered) {
                let listed = by_offset[&instruction["offset"].as_u64()];
                let context = format!("{isa}: {listed} in {}", dumped["name"]);
                if let Some(callee) = instruction["callee"]
                    .as_str()
                    .filter(|it| !it.contains('(') && it.starts_with("com."))
                {
                    let name = callee.rsplit('.').next().unwrap();
                    assert!(listed["ir"].to_string().contains(name), "{callee}, {context}");
                    calls += 1;
                }
                for kind in ["bounds-check", "type-check", "null-check", "div-zero-check"] {
                    if instruction["overhead"] == kind {
                        assert_eq!(listed["overhead"], kind, "{context}");
                        checks += 1;
                    }
                }
                let expected = stack(dumped, listed)[0];
                if expected["approximate"] != true {
                    exact += 1;
                    agreeing +=
                        u32::from(place(expected) == place(stack(recovered, instruction)[0]));
                }
            }
        }
        assert!(calls > 20 && checks > 30, "{isa}: {calls} calls, {checks} checks");
        assert!(agreeing * 100 > exact * 80, "{isa}: {agreeing} of {exact}");
    }
}

#[test]
fn dex_files_are_found_in_any_apk_or_vdex_by_their_checksums() {
    let dex = bench_dex();
    let among_others = apk(&[("a.txt", b"a"), ("classes.dex", b"other"), ("classes2.dex", &dex)]);
    let cases = [
        ("base.apk", among_others, ""),
        ("base.vdex", vdex("021", &dex), ""),
        ("base.vdex", vdex("027", &dex), ""),
        ("out/app-debug.apk", apk(&[("classes.dex", &dex)]), "--symfs out"),
        ("out/split_feature.apk", apk(&[("classes.dex", &dex)]), "--symfs out/split_feature.apk"),
    ];
    for (name, bytes, options) in cases {
        let sandbox = real("arm64");
        assert_has_lines(&sandbox.write(name, bytes).report(options));
    }
}

#[test]
fn a_missing_foreign_or_damaged_apk_costs_only_the_lines() {
    let dex = bench_dex();
    let whole = apk(&[("classes.dex", &dex)]);
    let (mut edited, mut corrupt) = (dex.clone(), whole.clone());
    edited[dex.len() / 2] ^= 1;
    corrupt[whole.len() / 2] ^= 1;
    let cases = [
        (None, "missing-apk"),
        (Some(apk(&[("classes.dex", &edited)])), "another-build"),
        (Some(corrupt), "damaged-apk"),
        (Some(whole[..whole.len() / 2].to_vec()), "damaged-apk"),
    ];
    for (bytes, diagnostic) in cases {
        let sandbox = real("arm64");
        if let Some(bytes) = bytes {
            sandbox.write("base.apk", bytes);
        }
        for options in ["", "--cfg art.cfg"] {
            assert_has_no_lines(&sandbox.report(options), diagnostic);
        }
    }
}

#[test]
fn damage_anywhere_in_a_vdex_leaves_the_report() {
    let (sandbox, dex) = (real("arm64"), bench_dex());
    let whole = vdex("027", &dex);
    for step in [7, 23, 61, 97, 211, 499] {
        let mut damaged = whole.clone();
        damaged.iter_mut().skip(64 + 0x70).step_by(step).for_each(|byte| *byte = !*byte);
        sandbox.write("base.vdex", damaged);
        for options in ["", "--cfg art.cfg"] {
            assert!(instructions(method(&sandbox.report(options), "Kernels.collatz")).count() > 10);
        }
    }
}

#[test]
fn without_an_odex_an_apk_is_unverified_and_must_have_the_dumps_bytecode() {
    let sandbox = real("arm64");
    std::fs::remove_file(sandbox.path("base.odex")).unwrap();
    let report = sandbox.copy("base.apk", &testdata("base.apk")).report("--cfg art.cfg");
    assert_has_lines(&report);
    assert!(report["diagnostics"].to_string().contains("lines from base.apk are unverified"));

    // The dump of another program that has a method of the same name.
    let dump = sandbox.read("art.cfg").replace("Kernels.collatz(", "Kernels.other(");
    let dump = dump.replace(" dex_pc:", " dex_pc:1").replace("Kernels.other(", "Kernels.collatz(");
    assert_has_no_lines(&sandbox.write("art.cfg", dump).report("--cfg art.cfg"), "another-build");
}

#[test]
fn jit_code_has_lines_too() {
    let sandbox = Sandbox::new();
    sandbox.copy("base.apk", &testdata("base.apk"));
    sandbox.copy("art.cfg", &testdata("variants/jit.cfg.zst"));
    let report =
        sandbox.copy("perf.data", &testdata("variants/jit.data.zst")).report("--cfg art.cfg");
    let frames = some_items(&report["methods"]).flat_map(|method| items(&method["frames"]));
    let expected = place_of("Kernels.java", "n = n / 2;");
    assert!(frames.filter_map(place).any(|found| found == expected));
}

#[test]
fn an_unknown_oat_version_has_no_frames_and_says_so() {
    let sandbox = bench("arm64", "aarch64");
    let mut odex = std::fs::read(sandbox.path("base.odex")).unwrap();
    let at = memchr::memmem::find(&odex, b"oat\n230").unwrap();
    odex[at + 4..at + 7].copy_from_slice(b"999");
    let report = sandbox.write("base.odex", odex).report("");
    assert_has_no_lines(&report, "unreadable-oat");
    assert!(instructions(method(&report, "Kernels.collatz")).all(|it| it.get("frame").is_none()));
    assert!(report["diagnostics"].to_string().contains("oat version 999"));
}

#[test]
fn annotating_opens_no_apk_and_a_report_does_not_replace_one() {
    let sandbox = real("arm64");
    sandbox.write("base.apk", "damaged");
    assert!(!sandbox.annotate("").ok().stderr.contains("base.apk"));
    sandbox.copy("base.apk", &testdata("base.apk"));
    sandbox.run("report --format json -o base.apk").fails(&["base.apk"]);
    assert_has_lines(&sandbox.report(""));
}
