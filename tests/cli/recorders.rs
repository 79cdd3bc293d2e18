//! Records mean what the recorder that wrote them means.

use std::io::Write;

use serde_json::{Value, json};

use crate::built;
use crate::support::dump::{self, METHOD};
use crate::support::recording::*;
use crate::support::{Outcome, Sandbox, count, covered, items, method, testdata};

/// The markers in a call chain.
const IN_KERNEL: u64 = -128_i64 as u64;
const IN_USER: u64 = -512_i64 as u64;
const DEFERRED: u64 = -640_i64 as u64;
const KERNEL_CODE: u64 = 0xffff_ffff_8100_0000;

/// A sandbox with the files of one folder of `testdata/recorders/`, unpacked.
fn case(folder: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for entry in testdata("recorders").join(folder).read_dir().unwrap() {
        let path = entry.unwrap().path();
        sandbox.copy(path.file_stem().unwrap().to_str().unwrap(), &path);
    }
    sandbox
}

#[test]
fn a_file_that_simpleperf_could_not_open_goes_by_the_offsets_of_its_maps() {
    let report = case("unreadable").report("--symfs prog");
    assert_eq!(method(&report, "f200")["costs"]["cpu-clock:u"]["samples"], 104);
}

/// The report of `samples` samples on one method, for each event with its name and its period.
fn report_of_events(events: &[((u32, u64), &str, u64, u64)]) -> Outcome {
    let mut recording = Recording::with_symbol(METHOD);
    recording.events = events.iter().map(|&(number, ..)| (number, 0)).collect();
    recording.event_names(&Vec::from_iter(events.iter().map(|&(_, name, ..)| name)));
    for (&(.., samples, period), event) in events.iter().zip(0..) {
        (0..samples).for_each(|_| _ = recording.sample(event, BASE + START, period));
    }
    built(dump::base(), &recording).run("report --cfg art.cfg --format json").ok()
}

fn ratios(outcome: &Outcome) -> Value {
    outcome.json()["methods"][0]["ratios"].clone()
}

#[test]
fn only_the_kernels_mark_makes_an_event_precise() {
    for (marked, is_precise) in [(0, false), (100, false), (199, true), (200, true)] {
        let mut recording = Recording::with_symbol(METHOD);
        recording.events[0].1 = PRECISE;
        for sample in 0..200 {
            recording.sample_misc = Some(if sample < marked { USER | EXACT_IP } else { USER });
            recording.hit(0, 1);
        }
        assert_eq!(
            built("", &recording).report("")["events"][0]["precise"],
            is_precise,
            "{marked}"
        );
    }
}

#[test]
fn the_kinds_of_core_in_a_hybrid_cpu_count_one_event() {
    for (small, large) in [
        (((8, 2), "apple_icestorm_pmu/cycles/P"), ((9, 2), "apple_firestorm_pmu/cycles/P")),
        (((10, 0x3c), "cpu_atom/cycles/"), ((4, 0x3c), "cpu_core/cycles/")),
        (((0, 7 << 32), "cpu_atom/cycles:ppp/"), ((0, 4 << 32), "cpu_core/cycles:ppp/")),
    ] {
        let outcome = report_of_events(&[(small.0, small.1, 1, 2), (large.0, large.1, 1, 98)]);
        let report = outcome.json();
        let events = Vec::from_iter(items(&report["events"]).map(|it| (&it["name"], &it["count"])));
        assert_eq!(events, [(&json!("cpu-cycles"), &json!(100))], "{small:?}");
        assert!(!outcome.stderr.contains("hybrid"), "{}", outcome.stderr);
    }
}

#[test]
fn ratios_know_arms_names_and_names_with_terms() {
    let arm = report_of_events(&[
        ((8, 0x08), "inst_retired", 50, 200),
        ((8, 0x11), "cpu_cycles", 50, 100),
        ((8, 0x04), "l1d_cache", 50, 40),
        ((8, 0x03), "l1d_cache_refill", 50, 10),
    ]);
    assert_eq!(ratios(&arm), json!({"ipc": 2.0, "l1d_miss_percent": 25.0}));
    let with_terms = report_of_events(&[
        ((4, 0x76), "cycles/period=100/", 50, 100),
        ((4, 0xc0), "cpu/instructions,period=300/", 50, 300),
    ]);
    assert_eq!(ratios(&with_terms), json!({"ipc": 3.0}));
}

#[test]
fn a_ratio_covers_only_the_cores_that_counted_both_events() {
    let large_cycles = ((0, 4 << 32), "cpu_core/cycles/", 50, 100);
    let small_cycles = ((0, 10 << 32), "cpu_atom/cycles/", 50, 300);
    let large_instructions = ((4, 0xc0), "cpu_core/instructions/", 50, 200);
    let one_half = report_of_events(&[large_cycles, small_cycles, large_instructions]);
    assert_eq!(ratios(&one_half), json!({"ipc": 2.0}));
    one_half.says(&["instructions was counted on only some"]);

    let never_sampled = ((0, 10 << 32 | 1), "cpu_atom/instructions/", 0, 1);
    let both = report_of_events(&[large_cycles, small_cycles, large_instructions, never_sampled]);
    assert_eq!(ratios(&both), json!({"ipc": 0.5}));

    let clock = (CPU_CLOCK, "cpu-clock", 50, 100);
    assert_eq!(ratios(&report_of_events(&[large_cycles, clock])), json!({}));
    assert_eq!(
        ratios(&report_of_events(&[large_cycles, small_cycles, clock])),
        json!({"ghz": 4.0})
    );
}

#[test]
fn a_ring_that_is_newest_first_gives_every_sample() {
    let report = case("kernel").report("--perf-data overwrite.data --symfs p");
    let event = items(&report["events"]).find(|event| event["name"] == "cpu-clock").unwrap();
    assert_eq!(event["samples"], 449);
    let share =
        count(method(&report, "leaf"), "cpu-clock") as f64 / event["count"].as_f64().unwrap();
    assert_eq!(format!("{:.1}", share * 100.0), "35.4");
}

#[test]
fn the_oldest_sample_of_a_wrapped_ring_does_not_get_what_was_overwritten() {
    let mut recording = Recording::with_symbol(METHOD);
    recording.events = vec![(CYCLES, WRITE_BACKWARD), (INSTRUCTIONS, 0)];
    for values in [[9200, 75], [9100, 70], [9000, 60]] {
        recording.counters(BASE + START, &values);
    }
    let report = built("", &recording).report("");
    assert_eq!([&report["events"][0]["count"], &report["events"][1]["count"]], [200, 15]);
}

#[test]
fn a_guests_samples_are_not_looked_up_in_the_hosts_maps() {
    let mut recording = Recording::base(METHOD);
    for (guest_mode, period) in [(4, 5), (5, 20)] {
        recording.sample_misc = Some(guest_mode);
        recording.hit(0, period);
    }
    let report = built(dump::base(), &recording).report("--cfg art.cfg");
    assert_eq!([covered(&report, "placed"), covered(&report, "guest")], [100, 25]);
}

#[test]
fn samples_that_a_bpf_filter_dropped_are_not_lost() {
    for (misc, is_lost) in [(0, true), (1 << 15, false)] {
        let mut recording = Recording::base(METHOD);
        recording.record(13, misc, &words(&[18]));
        let outcome = built(dump::base(), &recording).annotate("").ok();
        assert_eq!(outcome.stderr.contains("lost 18 samples (90.0 %)"), is_lost);
    }
}

#[test]
fn a_hardware_trace_says_what_it_is() {
    let mut recording = Recording::new("aarch64", &[(9, 0)]);
    recording.record(70, 0, &words(&[4, 9]));
    let outcome = built("", &recording).run("report").says(&["perf inject --itrace"]);
    outcome.prints(&["No samples: the recording is a hardware trace"]);
}

#[test]
fn a_recording_that_was_copied_as_text_says_so() {
    for name in ["x86_64/perf.data", "x86_64/linux-perf.data"] {
        let whole = std::fs::read(testdata(name)).unwrap();
        for line_end in [&b"\r\n"[..], b"\r\r\n"] {
            let mangled = Vec::from_iter(whole.split(|&byte| byte == b'\n')).join(line_end);
            let outcome = Sandbox::new().write("perf.data", mangled).run("report");
            outcome.fails(&["perf.data", "CRLF", "adb pull"]);
        }
    }
}

#[test]
fn a_packed_recording_is_read_from_a_file_or_a_pipe() {
    let recording = Recording::base(METHOD);
    let sandbox = built("", &recording);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(&recording.bytes()).unwrap();
    for packed in [gzip.finish().unwrap(), zstd::encode_all(&recording.bytes()[..], 0).unwrap()] {
        assert_eq!(
            sandbox.write("packed", &packed).report("--perf-data packed"),
            sandbox.report("")
        );
        let mut piped = sandbox.command("report --format json --perf-data -".split(' '));
        assert_eq!(Outcome::of(piped.write_stdin(&packed[..])).ok().json(), sandbox.report(""));
        sandbox.write("cut", &packed[..packed.len() - 9]);
        sandbox.run("report --perf-data cut").fails(&["cut", "cannot decompress"]);
    }
    sandbox.write("dump.zst", zstd::encode_all(dump::base().as_bytes(), 0).unwrap());
    sandbox.run("report --perf-data dump.zst").fails(&["a CFG dump", "--cfg"]);
}

/// Three functions of 16 bytes, and their addresses.
fn with_three_functions() -> (Recording, [u64; 3]) {
    let mut recording = Recording::new("x86_64", &[CYCLES]);
    recording.with_chains = true;
    recording.file("/p", BASE, &[(0x10, 16, b"main"), (0x20, 16, b"middle"), (0x30, 16, b"leaf")]);
    (recording, [BASE + 0x10, BASE + 0x20, BASE + 0x30])
}

/// The total costs of `main`, `middle` and `leaf`.
fn totals(recording: &Recording) -> [Value; 3] {
    let report = built("", recording).report("");
    ["main", "middle", "leaf"].map(|name| {
        let symbol = items(&report["other_symbols"]).find(|symbol| symbol["name"] == name).unwrap();
        symbol["total_costs"]["cpu-cycles"]["count"].clone()
    })
}

#[test]
fn the_branch_records_of_call_graph_lbr_are_the_stack() {
    let (mut recording, [main, middle, leaf]) = with_three_functions();
    recording.branch_type = CALL_STACK;
    // Without frame pointers, the kernel's own chain goes astray after its first address.
    recording.sample_with(0, main, 1, &[3, IN_USER, main, leaf + 4, 0]);
    // A call may be a function's first instruction.
    recording.sample_with(0, middle, 10, &[2, IN_USER, middle, 1, main, middle, 0]);
    let calls = [2, middle, leaf, 0, main, middle, 0];
    recording.sample_with(0, leaf, 100, &[&[3, IN_USER, leaf, 0x1234][..], &calls].concat());
    recording.sample_misc = Some(KERNEL);
    let chain = [4, IN_KERNEL, KERNEL_CODE, IN_USER, leaf + 4];
    recording.sample_with(0, KERNEL_CODE, 1000, &[&chain[..], &calls].concat());
    assert_eq!(totals(&recording), [1111, 1110, 1100]);
}

#[test]
fn a_deferred_call_chain_may_lie_before_its_sample_or_never_come() {
    let (mut recording, [main, middle, leaf]) = with_three_functions();
    recording.events[0].1 = DEFER_CALLCHAIN;
    let deferred = |cookie, thread: u32, frames: &[u64]| {
        let sample_id = [u64::from(thread) * 0x1_0000_0001, 0, 1];
        words(&[&[cookie, frames.len() as u64], frames, &sample_id].concat())
    };
    recording.record(22, USER, &deferred(7, PID, &[leaf, middle + 5, main + 5]));
    recording.sample_with(0, leaf, 100, &[2, DEFERRED, 7]);
    recording.sample_with(0, middle, 10, &[2, DEFERRED, 9]);
    recording.record(22, USER, &deferred(9, PID, &[middle, main + 5]));
    recording.sample_with(0, main, 1, &[2, DEFERRED, 11]);
    recording.record(22, USER, &deferred(11, PID + 1, &[leaf, middle + 5]));
    assert_eq!(totals(&recording), [111, 110, 100]);
}

#[test]
fn real_deferred_call_chains_reach_the_callers_of_kernel_samples_too() {
    let report = case("kernel").report("--perf-data deferred.data --symfs p");
    let (leaf, samples) =
        (method(&report, "leaf"), |costs: &Value| costs["task-clock"]["samples"].clone());
    // Five of its samples are in interrupts that came while it ran.
    assert_eq!([samples(&leaf["costs"]), samples(&leaf["total_costs"])], [161, 166]);
    assert_eq!(leaf["callers"][0]["name"], "mid");
    assert_eq!(samples(&leaf["callers"][0]["costs"]), 166);
}
