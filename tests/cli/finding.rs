//! The right file is found and used, in whatever form it is at hand.

use std::io::Write;

use flate2::write::DeflateEncoder;
use rawzip::{CompressionMethod, ZipArchiveWriter};
use serde_json::Value;

use crate::built;
use crate::support::recording::{self, BASE, CYCLES, Recording};
use crate::support::{Sandbox, covered, instructions, items, method, testdata};

/// In `p.so`, by readelf and objdump: its build id, and an instruction in the loop of `hot`.
pub(crate) const BUILD_ID: &[u8] =
    b"\x99\x25\x46\xad\xd3\x4f\xf3\xeb\xb7\x6a\xcc\x8d\x3b\xe4\x01\x34\x56\x80\x58\xcf";
const IN_HOT: u64 = 0x1010;
const HUGE_PAGE: u64 = 2 << 20;

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(testdata("identity").join(name)).unwrap()
}

fn zip(entries: &[(&str, &[u8])], method: CompressionMethod) -> Vec<u8> {
    let mut archive = ZipArchiveWriter::new(Vec::new());
    for (name, bytes) in entries {
        let (mut entry, config) =
            archive.new_file(name).compression_method(method).start().unwrap();
        let encoder: Box<dyn Write> = match method {
            CompressionMethod::STORE => Box::new(&mut entry),
            _ => Box::new(DeflateEncoder::new(&mut entry, Default::default())),
        };
        let mut writer = config.wrap(encoder);
        writer.write_all(bytes).unwrap();
        let descriptor = writer.finish().unwrap().1;
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap()
}

/// One sample in `hidden` of `libl.so`, whose code was mapped with this length.
fn in_library(length: u64) -> Recording {
    let mut recording = Recording::new("aarch64", &[CYCLES]);
    recording.map("/data/app/x/lib/arm64/libl.so", BASE + 0x5000, length, 0x1000, 5);
    recording.sample(0, BASE + 0x5720, 1);
    recording
}

fn unplaced_names(report: &Value) -> Vec<&str> {
    items(&report["other_symbols"]).map(|symbol| symbol["name"].as_str().unwrap()).collect()
}

#[test]
fn bionic_may_stretch_a_map_up_to_the_next_segment_and_no_further() {
    for (length, kind) in
        [(0x1000, "placed"), (0x4000, "placed"), (0x2000, "stale"), (0x5000, "stale")]
    {
        let report = built("", &in_library(length)).write("libl.so", fixture("libl.so")).report("");
        assert_eq!(covered(&report, kind), 1, "{length:#x}");
    }
}

#[test]
fn a_library_that_the_phone_extracted_is_found_in_the_apk() {
    let (arm, arm64) = (fixture("stripped-arm.so"), fixture("libl.so"));
    let entries = [("lib/armeabi-v7a/libl.so", &arm[..]), ("lib/arm64-v8a/libl.so", &arm64[..])];
    for compression in [CompressionMethod::DEFLATE, CompressionMethod::STORE] {
        let sandbox = built("", &in_library(0x1000));
        sandbox.write("out/app.apk", zip(&entries, compression));
        let outcome = sandbox.run("report --format json --symfs out/app.apk").ok();
        assert!(!outcome.stderr.contains("not used"), "{}", outcome.stderr);
        assert_eq!(method(&outcome.json(), "hidden")["address"], 0x5720);
    }
}

#[test]
fn an_odex_is_found_in_its_sdm_file() {
    let odex = std::fs::read(testdata("arm64/base.odex")).unwrap();
    let sdm = zip(&[("primary.odex", &odex)], CompressionMethod::STORE);
    let start = sdm.windows(4).position(|bytes| bytes == b"\x7fELF").unwrap() as u64;
    for (path, offset) in [("base.arm64.sdm!/primary.odex", 0), ("base.arm64.sdm", start)] {
        let mut recording = Recording::new("aarch64", &[CYCLES]);
        recording.map(&format!("/data/app/x/{path}"), BASE, 0x4000, offset + 0x2000, 5);
        let sandbox = built("", recording.sample(0, BASE + 0x20, 1));
        let report = sandbox.write("out/base.arm64.sdm", &sdm).report("--symfs out/base.arm64.sdm");
        assert_eq!(method(&report, "collatz")["address"], 0x2020, "{path}");
    }
}

#[test]
fn a_stripped_arm_library_has_the_functions_of_its_unwind_table() {
    let sandbox = built("", &recording::of_addresses("armv7l", "/app/l.so", [0x23e]));
    let report = sandbox.write("l.so", fixture("stripped-arm.so")).report("");
    // Before it was stripped, `hidden` had these 28 bytes.
    let function = method(&report, "l.so+0x123e");
    assert_eq!(instructions(function).last().unwrap()["offset"], 26);
    assert_eq!(items(&function["loops"]).count(), 1);
}

#[test]
fn a_symbol_file_alone_gives_names_and_lines() {
    let mut recording = Recording::new("x86_64", &[CYCLES]);
    recording.map("/app/libapp.so", BASE + 0x1000, 0x1000, 0x1000, 5).sample(0, BASE + IN_HOT, 1);
    let sandbox = built("", recording.build_id("/app/libapp.so", BUILD_ID));
    let report = sandbox.write("any.name", fixture("p.sym")).report("--symfs any.name");
    assert_eq!((unplaced_names(&report), covered(&report, "native")), (vec!["hot"], 1));
    assert_eq!(report["other_symbols"][0]["lines"][0]["line"], 10);
    let report = sandbox.write("z/libapp.so", fixture("p.so")).report("--symfs any.name --symfs z");
    assert_eq!(covered(&report, "placed"), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_recorded_path_need_not_be_utf8() {
    use std::os::unix::ffi::OsStrExt;
    let mut bytes = recording::of_addresses("x86_64", "/app/caf?", [IN_HOT]).bytes();
    let at = bytes.windows(4).position(|part| part == b"caf?").unwrap();
    bytes[at + 3] = 0xe9;
    let sandbox = Sandbox::new();
    let path = sandbox.path("").join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    std::fs::write(path, fixture("p.so")).unwrap();
    assert_eq!(covered(&sandbox.write("perf.data", bytes).report(""), "placed"), 1);
}

#[test]
fn code_that_was_moved_to_huge_pages_keeps_its_file() {
    let placed = |length, was_running: bool| {
        let mut recording = Recording::new("x86_64", &[CYCLES]);
        recording.map("/app/main", 0x40_0000, 0x1000, 0, 5);
        if was_running {
            // Only the page before the huge one is left, and the recorder lists both at once.
            recording.map("/app/p.so", BASE - 0x1000, 0x1000, 0, 5).time -= 1;
        } else {
            recording.map("/app/p.so", BASE - 0x1000, 2 * HUGE_PAGE, 0, 5);
        }
        recording.map("//anon", BASE, length, BASE, 5).sample(0, BASE - 0x1000 + IN_HOT, 1);
        covered(&built("", &recording).write("p.so", fixture("p.so")).report(""), "placed")
    };
    assert_eq!([placed(HUGE_PAGE, false), placed(HUGE_PAGE, true)], [1, 1]);
    // A JIT has taken the addresses of a library that was unloaded.
    assert_eq!(placed(0x4000, false), 0);
}

/// Three samples in anonymous memory of a process that runs `program`.
fn in_jit_code(program: &str) -> Recording {
    let mut recording = Recording::new("x86_64", &[CYCLES]);
    recording.pid = 4_100_000_003;
    recording.map(program, 0x40_0000, 0x1000, 0, 5).map("//anon", BASE, 0x1000, BASE, 7);
    [0, 4, 8].iter().for_each(|offset| _ = recording.sample(0, BASE + offset, 1));
    recording
}

#[test]
fn a_containers_perf_map_is_known_by_its_addresses() {
    let sandbox = built("", &in_jit_code("/app/node"));
    sandbox.write("perf-7.map", "60000000 10 stranger\n").write("perf-1.map", "70000000 10 f\n");
    assert_eq!(unplaced_names(&sandbox.report("")), ["f"]);
    sandbox.write("perf-7.map", "70000000 10 rival\n");
    assert_eq!(unplaced_names(&sandbox.report("")), ["unknown"]);
}

#[test]
fn a_perf_map_that_simpleperf_stored_names_code_that_no_map_covers() {
    let mut recording = Recording::new("x86_64", &[CYCLES]);
    recording.map("/app/main", 0x40_0000, 0x1000, 0, 5).sample(0, BASE + 4, 2);
    recording.sample(0, BASE + 16, 1).symbols("perf-100.map", &[(BASE, 16, b"jitted")]);
    // The kind of file follows the entry's length and its path. 4 is a symbol map.
    recording.features.get_mut(&128).unwrap()[4 + "perf-100.map\0".len()] = 4;
    let report = built("", &recording).report("");
    assert_eq!((unplaced_names(&report), covered(&report, "jit")), (vec!["jitted", "unknown"], 2));
}

#[test]
fn the_remedy_for_jit_code_fits_the_runtime() {
    for (program, without_map, with_map) in [
        ("/app/node", "--perf-basic-prof", "--perf-prof"),
        ("/jdk/libjvm.so", "-XX:+DumpPerfMapAtExit", "libperf-jvmti.so"),
        ("/dotnet/libcoreclr.so", "DOTNET_PerfMapEnabled=3", "DOTNET_PerfMapEnabled=1"),
        ("/app/python3.13", "perf_jit", "perf_jit"),
        ("/app/wasmtime", "--profile=perfmap", "--profile=jitdump"),
        ("/apex/libart.so", "--generate-debug-info", "--cfg"),
    ] {
        let sandbox = built("", &in_jit_code(program));
        sandbox.run("report").prints(&["100.0 %  jit", without_map]);
        sandbox.write("perf-4100000003.map", "70000000 10 f\n").run("report").prints(&[with_map]);
    }
}

#[test]
fn only_arts_own_libraries_are_its_runtime() {
    for (path, kind) in [("/apex/libart.so", "runtime"), ("/app/libartemis.so", "native")] {
        let report = built("", &recording::of_addresses("aarch64", path, [0])).report("");
        assert_eq!(covered(&report, kind), 1, "{path}");
    }
}
