//! Choosing events and samples, adding up recordings, and ratios.

use serde_json::json;

use crate::built;
use crate::support::dump::{self, METHOD};
use crate::support::recording::*;
use crate::support::{Sandbox, count};

/// `samples` samples of each event in B0, with these periods.
fn with_events(events: &[((u32, u64), u64, u64)], samples: u64) -> Recording {
    let mut recording = Recording::with_symbol(METHOD);
    recording.events = events.iter().map(|&(event, flags, _)| (event, flags)).collect();
    for (&(.., period), event) in events.iter().zip(0..) {
        (0..samples).for_each(|_| _ = recording.sample(event, BASE + START, period));
    }
    recording
}

fn sandbox(events: &[((u32, u64), u64, u64)], samples: u64) -> Sandbox {
    built(dump::base(), &with_events(events, samples))
}

#[test]
fn restricted_events_keep_their_order_their_rows_and_their_bare_names() {
    let sandbox = sandbox(&[(INSTRUCTIONS, USER_ONLY, 5), (CYCLES, USER_ONLY, 10)], 1);
    sandbox.annotate("").prints(&[
        "[cpu-cycles:u: 100.00%, instructions:u: 100.00%] int",
        "cpu-cycles:u:  10 (100.00%) 0x00000000: d503201f\tnop\ninstructions:u: 5 (100.00%)\n",
    ]);
    for spelling in ["cpu-cycles", "CYCLES", "cycles:P", "cycles:u"] {
        sandbox
            .annotate(&format!("-e {spelling} --primary-event {spelling}"))
            .prints(&["[cpu-cycles:u: 100.00%] int"]);
    }
}

#[test]
fn a_missing_event_is_an_error_that_lists_the_others() {
    let sandbox = sandbox(&[(CYCLES, 0, 1), (CACHE_MISSES, 0, 1)], 1);
    for options in ["-e cpu-cycles,bogus", "--primary-event bogus"] {
        sandbox.annotate(options).fails(&["perf.data", "`bogus`", "cpu-cycles, cache-misses"]);
    }
}

#[test]
fn the_primary_event_is_one_that_hits_placed_code() {
    let mut recording = with_events(&[(CACHE_MISSES, 0, 1), (CPU_CLOCK, 0, 1)], 1);
    recording.events.push((CYCLES, 0));
    let sandbox = built(dump::base(), recording.sample(2, 0x10, 1));
    assert_eq!(sandbox.report("--cfg art.cfg")["primary_event"], "cpu-clock");
    sandbox.annotate("").prints(&["[cache-misses: 100.00%, cpu-clock: 100.00%] int"]);
    sandbox.annotate("-e cache-misses").prints(&["\"cache-misses: 100.00%\" \"HI\""]);
    sandbox.annotate("--primary-event cycles").fails(&["`cpu-cycles`", "cache-misses, cpu-clock"]);
}

#[test]
fn recordings_add_up_and_say_what_differs() {
    let sandbox = sandbox(&[(CYCLES, 0, 100), (INSTRUCTIONS, 0, 200)], 30);
    let mut other = with_events(&[(CYCLES, 0, 50), (CYCLES, USER_ONLY, 1)], 30);
    other.machine = "armv8l".into();
    sandbox.write("other.data", other.bytes()).copy("copy.data", &sandbox.path("perf.data"));
    let outcome = sandbox.annotate("other.data").prints(&[
        "cpu-cycles:   4500 (100.00%)",
        "cpu-cycles:u:   30 (100.00%)",
        "ipc: 2.00]",
    ]);
    outcome.says(&[
        "different runs",
        "instructions from perf.data",
        "cpu-cycles, cpu-cycles:u count different things",
    ]);
    for repeated in ["perf.data", "copy.data"] {
        sandbox.annotate(repeated).fails(&[repeated, "same recording"]);
    }
}

#[test]
fn a_ratio_needs_one_run_equal_restrictions_and_enough_samples() {
    let ratios = |sandbox: &Sandbox, options: &str| {
        sandbox.report(&format!("--cfg art.cfg {options}"))["methods"][0]["ratios"].clone()
    };
    let events =
        [(CYCLES, 0, 100), (INSTRUCTIONS, 0, 150), (BRANCHES, 0, 40), (BRANCH_MISSES, 0, 10)];
    let enough = sandbox(&events, 50);
    assert_eq!(ratios(&enough, ""), json!({"ipc": 1.5, "branch_miss_percent": 25.0}));
    enough.annotate("").prints(&[
        "ipc: 1.50, branch-miss: 25.00%] int",
        "\"HI\" \"ipc: 1.50\" \"branch-miss: 25.00%\"",
    ]);
    let coloured =
        enough.command(["report", "--cfg", "art.cfg"]).env("CLICOLOR_FORCE", "1").unwrap().stdout;
    assert!(String::from_utf8(coloured).unwrap().contains("\x1b[31m25.00%"));

    assert_eq!(ratios(&sandbox(&events, 5), ""), json!({}));
    assert_eq!(
        ratios(&sandbox(&[(CYCLES, USER_ONLY, 1), (INSTRUCTIONS, 0, 1)], 50), ""),
        json!({})
    );
    let apart = sandbox(&events[..1], 50);
    apart.write("other.data", with_events(&events[1..2], 50).bytes());
    assert_eq!(ratios(&apart, "--perf-data perf.data --perf-data other.data"), json!({}));
}

#[test]
fn counters_give_differences_even_across_filtered_samples() {
    let mut recording = Recording::with_symbol(METHOD);
    recording.events.push((INSTRUCTIONS, 0));
    recording
        .counters(BASE + START, &[100, 10])
        .counters(0x10, &[1100, 1010])
        .counters(BASE + START + 8, &[1300, 1040]);
    let outcome = built(dump::base(), &recording).annotate("--dso base.odex");
    outcome.prints(&[
        "cpu-cycles:  100 (33.33%) 0x00000000",
        "instructions: 10 (25.00%)",
        "cpu-cycles:  200 (66.67%) 0x00000008",
    ]);
}

#[test]
fn an_event_that_linux_perf_opened_twice_is_not_added_to_itself() {
    let mut recording = with_events(&[(CYCLES, 0, 10), (CYCLES, PRECISE, 11)], 1);
    recording.features.clear();
    let report = built("", &recording).report("");
    assert_eq!(
        [&report["events"][0]["count"], &report["events"][1]["name"]],
        [&json!(10), &json!("cpu-cycles-2")]
    );
}

#[test]
fn too_many_events_are_refused() {
    let events: Vec<_> = (0..300).map(|config| ((4, 0x100 + config), 0, 1)).collect();
    sandbox(&events, 1).annotate("").fails(&["256 events", "-e"]);
}

#[test]
fn sleep_is_not_cpu_time() {
    let mut recording = with_events(&[(CPU_CLOCK, 0, 1000)], 1);
    recording.events.push(((2, 91), 0));
    recording
        .meta("trace_offcpu", "true")
        .meta("event_type_info", "cpu-clock,1,0\nsched:sched_switch,2,91")
        .meta("empty", "");
    recording.sample(1, BASE + START + 8, 1).time += 1_000_000_000;
    built(dump::base(), recording.hit(0, 1000)).annotate("").prints(&[
        "flags \"cpu-clock: 100.00%\" \"sched:sched_switch: 00.00%\" \"HI\"",
        "flags \"cpu-clock: 00.00%\" \"sched:sched_switch: 100.00%\"\n",
    ]);
}

#[test]
fn filters_take_samples_out_of_the_totals() {
    let mut recording = Recording::with_symbol(METHOD);
    recording.rename("main").hit(0, 1).fork(200).hit(0, 10).rename("worker").hit(0, 100);
    let sandbox = built(dump::base(), &recording);
    for (filter, expected) in [
        ("", 111),
        ("--pid 100", 1),
        ("--tid 200", 110),
        ("--comm main", 11),
        ("--comm worker --pid 100,200", 100),
    ] {
        let report = sandbox.report(&format!("--cfg art.cfg {filter}"));
        assert_eq!(
            (count(&report["methods"][0], "cpu-cycles"), &report["events"][0]["count"]),
            (expected, &json!(expected)),
            "{filter}"
        );
    }
    sandbox.annotate("--dso ase.odex").fails(&["none passes --dso"]);
}
