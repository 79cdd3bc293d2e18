//! C++ and Rust programs, built here. These need compilers, binutils and Linux perf, so they are
//! `#[ignore]`d, and `.ci/run` installs the tools and runs them.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::time::{Duration, SystemTime};

use object::{Object, ObjectSegment};
use serde_json::Value;

use crate::support::recording::{self, BASE, Recording};
use crate::support::{
    Sandbox, assert_has, cfg, code_hash, covered, instructions, items, method, testdata,
};

fn tool(sandbox: &Sandbox, line: &str) -> String {
    let words = shlex::split(line).unwrap();
    let output = Command::new(&words[0])
        .args(&words[1..])
        .current_dir(sandbox.path(""))
        .output()
        .expect(line);
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// A sandbox with `work.cpp`, built into `work`. It uses nothing of C++'s library.
fn build(target: &str, flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy("work.cpp", &testdata("native/work.cpp"));
    tool(
        &sandbox,
        &format!(
            "{target}-gcc -g -fno-exceptions --param=case-values-threshold=4 {flags} work.cpp -o \
             work"
        ),
    );
    sandbox
}

/// The addresses of a function's instructions by objdump, without padding and data.
fn disassembled(sandbox: &Sandbox, target: &str, mangled: &str) -> Vec<u64> {
    let text =
        tool(sandbox, &format!("{target}-objdump --no-show-raw-insn --disassemble={mangled} work"));
    let lines = text.lines().filter_map(|line| line.trim().split_once(":\t"));
    let is_padding = |text: &str| {
        ["nop", "xchg   %ax,%ax", "0x0(%esi", "0x0(%edi"].iter().any(|part| text.contains(part))
            || text.starts_with('.')
    };
    lines
        .filter(|(_, text)| !is_padding(text))
        .map(|(address, _)| u64::from_str_radix(address, 16).unwrap())
        .collect()
}

/// One sample on each of `addresses` in `work`.
fn record(sandbox: &Sandbox, machine: &str, addresses: &[u64]) -> Recording {
    let bytes = std::fs::read(sandbox.path("work")).unwrap();
    let file = object::File::parse(&bytes[..]).unwrap();
    let code = file.segments().find(|segment| segment.permissions().executable()).unwrap();
    let offsets = addresses.iter().map(|address| address - code.address() + code.file_range().0);
    let recording = recording::of_addresses(machine, "/home/ada/work", offsets);
    sandbox.write("perf.data", recording.bytes());
    recording
}

const HOST: &str = "x86_64-linux-gnu";
const NESTED: &str = "_ZN4work6nestedEPKdii";
const INTERPRET: &str = "_ZN4work9interpretEPKhil";

fn sampled(flags: &str) -> (Sandbox, Recording) {
    let sandbox = build(HOST, flags);
    let recording = record(&sandbox, "x86_64", &disassembled(&sandbox, HOST, NESTED));
    (sandbox, recording)
}

fn addresses(method: &Value) -> impl Iterator<Item = (u64, &Value)> {
    let number = |value: &Value| value.as_u64().unwrap();
    instructions(method).map(move |instruction| {
        let offset = number(&instruction["offset"]);
        let parts = method["cold_parts"].as_array().into_iter().flatten();
        let address = match parts.rev().find(|part| number(&part["offset"]) <= offset) {
            Some(part) => number(&part["address"]) + offset - number(&part["offset"]),
            None => number(&method["address"]) + offset,
        };
        (address, instruction)
    })
}

#[test]
#[ignore = "needs cross compilers"]
fn every_instruction_set_agrees_with_objdump() {
    for (target, machine, mode) in [
        (HOST, "x86_64", ""),
        ("i686-linux-gnu", "i686", ""),
        ("aarch64-linux-gnu", "aarch64", ""),
        ("arm-linux-gnueabihf", "armv7l", "-mthumb"),
        ("arm-linux-gnueabihf", "armv7l", "-marm"),
        ("riscv64-linux-gnu", "riscv64", "-march=rv64gc_zba_zbb"),
    ] {
        for options in ["-O2", "-O2 -fno-pie -no-pie", "-O0"] {
            let case = format!("{target} {mode} {options}");
            let sandbox = build(target, &format!("{mode} {options}"));
            let listed = [NESTED, INTERPRET].map(|name| {
                [name.to_owned(), format!("{name}.cold")]
                    .map(|part| disassembled(&sandbox, target, &part))
                    .concat()
            });
            record(&sandbox, machine, &[listed[0][0], listed[1][0]]);
            let report = sandbox.report("");
            let (nested, interpret) = (
                method(&report, "work::nested(double const*, int, int)"),
                method(&report, "work::interpret"),
            );
            for (function, listed) in [nested, interpret].into_iter().zip(listed) {
                let found = addresses(function).filter(|(_, i)| {
                    !i["text"].as_str().unwrap().contains("nop") && i["text"] != "lea esi, [esi]"
                });
                assert_eq!(
                    found.map(|(address, _)| address).collect::<BTreeSet<_>>(),
                    listed.into_iter().collect(),
                    "{case}"
                );
            }
            assert_eq!(
                items(&nested["loops"]).map(|found| found["parent"].is_null()).collect::<Vec<_>>(),
                [true, false],
                "{case}"
            );
            let cases = items(&interpret["blocks"])
                .map(|block| items(&block["successors"]).count())
                .max()
                .unwrap();
            assert!(cases >= 8 && items(&interpret["loops"]).count() >= 1, "{case}: {cases} cases");
            assert!(
                instructions(interpret)
                    .any(|i| i["text"].as_str().unwrap().ends_with("; rand@plt")),
                "{case}"
            );
        }
    }
}

#[test]
#[ignore = "needs compilers and Linux perf"]
fn counts_per_instruction_equal_perf_scripts() {
    let cpp = build(HOST, "-O2");
    let rust = Sandbox::new();
    tool(rust.copy("work.rs", &testdata("native/work.rs")), "rustc -O -g work.rs");
    for (sandbox, function, callee) in
        [(cpp, "work::nested", "scaled"), (rust, "work::interpret", "step")]
    {
        for options in ["-g", "-z", "-c 200000"] {
            tool(
                &sandbox,
                &format!(
                    "perf record -o perf.data --no-buildid-cache -e cpu-clock {options} ./work \
                     1500"
                ),
            );
            let mut expected: BTreeMap<u64, u64> = BTreeMap::new();
            for line in tool(&sandbox, "perf script -i perf.data -G -F ip,sym,symoff").lines() {
                let Some((_, offset)) =
                    line.rsplit_once("+0x").filter(|(name, _)| name.contains(function))
                else {
                    continue;
                };
                *expected.entry(u64::from_str_radix(offset.trim(), 16).unwrap()).or_default() += 1;
            }
            let report = sandbox.report(function);
            let samples = |i: &Value| {
                Some((
                    i["offset"].as_u64()?,
                    i["costs"].as_object()?.values().next()?["samples"].as_u64()?,
                ))
            };
            assert!(!expected.is_empty());
            assert_eq!(
                instructions(method(&report, function))
                    .filter_map(samples)
                    .collect::<BTreeMap<_, _>>(),
                expected
            );
        }
        sandbox
            .run(&format!("report {callee}"))
            .prints(&[&format!("inlined in {function}"), "\nSource  "]);
    }
}

#[test]
#[ignore = "needs a compiler"]
fn shared_outputs_hold_neither_source_text_nor_a_home_directory() {
    let (sandbox, _) = sampled("-O2 -fdebug-prefix-map=/=/home/ada/");
    sandbox.run("report nested").prints(&["work.cpp:9", "// inlined line"]);
    for args in ["report --format json", "report --format dot --all", "--perf-data perf.data -o -"]
    {
        let text = sandbox.run(args).prints(&["work.cpp"]).stdout;
        assert!(!text.contains("inlined line") && !text.contains("/home/ada"), "{args}");
        sandbox.run(&format!("{args} --embed-source")).prints(&["inlined line"]);
    }
    assert_eq!(
        cfg::accepted_names(&sandbox.run("--perf-data perf.data -o - --embed-source").stdout).len(),
        1
    );
}

#[test]
#[ignore = "needs a compiler"]
fn source_is_read_only_from_its_folder_and_only_if_unchanged() {
    let (sandbox, _) = sampled("-O2");
    let shows_source = |options: &str| {
        sandbox
            .run(&format!("report nested {options}"))
            .prints(&["work.cpp:9"])
            .stdout
            .contains("inlined line")
    };
    assert!(shows_source(""));
    sandbox.write("elsewhere/other.txt", "");
    assert!(!shows_source("--source-dir elsewhere"));
    let source = std::fs::File::options().append(true).open(sandbox.path("work.cpp")).unwrap();
    source.set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
    assert!(!shows_source(""));
}

#[test]
#[ignore = "needs a compiler"]
fn a_namesake_in_the_working_directory_is_not_a_foreign_programs_source() {
    let (home, _) = sampled("-O2 -fdebug-prefix-map=/=/elsewhere/");
    let stranger = Sandbox::new();
    stranger.write("work.cpp", "// unrelated\n".repeat(50));
    std::fs::File::options()
        .append(true)
        .open(stranger.path("work.cpp"))
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH)
        .unwrap();
    let outcome =
        stranger.run(&format!("report nested --perf-data {}", home.path("perf.data").display()));
    assert!(!outcome.prints(&["work.cpp:9"]).stdout.contains("unrelated"));
}

#[test]
#[ignore = "needs a compiler and binutils"]
fn a_stripped_program_has_its_functions_and_with_its_debug_file_their_names() {
    let (sandbox, _) = sampled("-O2");
    let whole = sandbox.report("");
    tool(&sandbox, "objcopy --only-keep-debug --compress-debug-sections work work.debug");
    tool(&sandbox, "objcopy --strip-all --add-gnu-debuglink=work.debug work");
    assert_eq!(sandbox.report(""), whole);
    std::fs::remove_file(sandbox.path("work.debug")).unwrap();
    let bare = sandbox.report("");
    assert_eq!(code_hash(method(&bare, "work+0x")), code_hash(&whole["methods"][0]));
}

#[test]
#[ignore = "needs compilers"]
fn the_hash_ignores_addresses_but_not_constants_fields_or_callees() {
    for (target, machine, flags) in [
        (HOST, "x86_64", ""),
        (HOST, "x86_64", "-fno-pie -no-pie"),
        ("i686-linux-gnu", "i686", ""),
        ("aarch64-linux-gnu", "aarch64", ""),
    ] {
        let hash = |padding: u32, constant: u32, field: u32, callee: &str| {
            let sandbox = Sandbox::new();
            let source = format!(
                "int pad[{padding}] = {{1}}, table[9]; int one(int x) {{ return x + pad[1]; }} \
                 int two(int x) {{ return x; }}\nint f(int *p) {{ return {callee}(p[{field}]) * \
                 {constant} + table[*p]; }} int main() {{}}"
            );
            tool(
                sandbox.write("f.c", source),
                &format!("{target}-gcc -O1 -fno-inline -fno-ipa-ra {flags} f.c -o work"),
            );
            record(&sandbox, machine, &disassembled(&sandbox, target, "f")[..1]);
            sandbox.report("")["methods"][0]["code_hash"].clone()
        };
        let base = hash(2000, 5_000_011, 64, "one");
        assert_eq!(hash(3000, 5_000_011, 64, "one"), base, "{target} {flags}");
        for changed in [
            hash(2000, 9_000_011, 64, "one"),
            hash(2000, 5_000_011, 67, "one"),
            hash(2000, 5_000_011, 64, "two"),
        ] {
            assert_ne!(changed, base, "{target} {flags}");
        }
    }
}

#[test]
#[ignore = "needs a compiler"]
fn a_rebuilt_program_is_stale() {
    let (sandbox, mut recording) = sampled("-O2 -Wl,--build-id=0x0102030405060708");
    sandbox.write(
        "perf.data",
        recording.build_id("/home/ada/work", &[1, 2, 3, 4, 5, 6, 7, 8]).bytes(),
    );
    assert_eq!(covered(&sandbox.report(""), "stale"), 0);
    tool(&sandbox, &format!("{HOST}-gcc -O2 work.cpp -o work"));
    let outcome = sandbox.run("report --format json").ok();
    assert_has(&outcome.stderr, &["build id differs"]);
    assert_eq!(covered(&outcome.json(), "placed"), 0);
}

#[test]
#[ignore = "needs a compiler and zip"]
fn a_library_is_found_inside_its_apk() {
    let sandbox = build(HOST, "-O2 -shared -fPIC");
    let (start, library) =
        (disassembled(&sandbox, HOST, NESTED)[0], std::fs::read(sandbox.path("work")).unwrap());
    tool(
        sandbox.write("lib/x86_64/libwork.so", &library),
        "zip -0 base.apk work.cpp lib/x86_64/libwork.so",
    );
    let apk = std::fs::read(sandbox.path("base.apk")).unwrap();
    let entry = apk.windows(library.len()).position(|part| part == library).unwrap() as u64;
    for (path, offset) in
        [("/data/app/base.apk!/lib/x86_64/libwork.so", 0), ("/data/app/base.apk", entry)]
    {
        let mut recording = Recording::new("x86_64", &[recording::CYCLES]);
        recording.map(path, BASE, 0x2000, offset, 5).sample(0, BASE + start, 1);
        assert_eq!(
            method(&sandbox.write("perf.data", recording.bytes()).report(""), "work::nested")["address"],
            start,
            "{path}"
        );
    }
}
