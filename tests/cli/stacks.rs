//! Call trees, folded stacks, threads and time. `testdata/stacks/calls.c` says what its stacks are.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::recording::{BASE, CYCLES, Recording};
use crate::support::{Sandbox, assert_has, count, count_or_zero, items, method, testdata};

const CLOCK: &str = "cpu-clock:u";

fn calls() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["calls", "library.so", "perf.data"] {
        sandbox.copy(name, &testdata(&format!("stacks/{name}.zst")));
    }
    sandbox
}

fn folded(sandbox: &Sandbox, args: &str) -> BTreeMap<String, u64> {
    let text = sandbox.run(&format!("report --format folded {args}")).ok().stdout;
    let lines = text.lines().map(|line| line.rsplit_once(' ').unwrap());
    lines.map(|(stack, count)| (stack.to_owned(), count.parse().unwrap())).collect()
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    items(list).find(|it| it["name"] == name).unwrap_or_else(|| panic!("no {name}"))
}

#[test]
fn callers_that_frame_pointers_skip_are_put_back_or_said_to_be_unknown() {
    let sandbox = calls();
    // What lies outside the program depends on the C library at hand.
    let from_own_code = |(stack, count): (String, u64)| {
        let start = stack.find(";main;").or(stack.find(";worker;")).unwrap();
        format!(
            "{} {} {}",
            stack.split(';').next().unwrap(),
            &stack[start + 1..],
            count / 1_000_000
        )
    };
    assert_eq!(
        Vec::from_iter(folded(&sandbox, "--symfs .").into_iter().map(from_own_code)),
        [
            "calls main;[unknown caller];leaf_under_pointer 7",
            "calls main;calls_jumper;leaf_by_tail 7",
            "calls main;direct;inlined;leaf_direct 7",
            "calls main;library_entry;leaf_in_library 7",
            "calls main;tail_called;leaf_after_tail 8",
            "work:er worker;work;leaf_in_thread 7",
        ]
    );
    let report = sandbox.report("--symfs .");
    let caller = &method(&report, "leaf_direct")["callers"][0];
    assert_eq!((&caller["name"], &caller["inferred"]), (&json!("direct"), &json!(true)));
    let hidden = method(&report, "leaf_under_pointer");
    assert_eq!(
        (&hidden["callers"], &hidden["unknown_caller_costs"]),
        (&Value::Null, &hidden["costs"])
    );
    sandbox.run("report leaf_direct --symfs .").prints(&["Callers", "direct (inferred)"]);
    let page = sandbox.run("report leaf_after_tail --symfs . --format html");
    assert!(!page.prints(&["another method (inferred)"]).stdout.contains("tail_called"));
}

#[test]
fn a_caller_without_samples_has_a_total_which_is_a_lower_bound_if_frames_are_missing() {
    let sandbox = calls();
    let report = sandbox.report("--symfs .");
    let [main, direct, leaf] =
        ["main", "direct", "leaf_direct"].map(|it| named(&report["methods"], it));
    assert_eq!((&main["costs"], &main["total_costs"][CLOCK]["samples"]), (&json!({}), &json!(36)));
    // `main` is on the stack that lacks a frame, and a leaf cannot be the one that is missing.
    let is_bound = [main, direct, leaf].map(|it| it["total_is_lower_bound"] == true);
    assert_eq!(is_bound, [false, true, false]);

    // A report without them, as older releases wrote it.
    let mut older = report.clone();
    for list in ["methods", "other_symbols"] {
        older[list].as_array_mut().unwrap().retain(|it| it["costs"] != json!({}));
    }
    sandbox.write("new.json", report.to_string()).write("old.json", older.to_string());
    let diff = sandbox.run("diff old.json new.json --all --format json").ok().stdout;
    assert!(diff.contains("leaf_direct") && !diff.contains("calls_jumper"), "{diff}");
}

#[test]
fn the_tree_has_callees_and_with_method_also_callers() {
    let sandbox = calls();
    sandbox.run("report --tree --symfs . --top 2").prints(&["83.72%", "└ main", "└ 3 more"]);
    let text = sandbox.run("report --tree direct --symfs .").ok().stdout;
    let (callers, callees) = text.split_once("Callees of direct").unwrap();
    assert_has(callers, &["└ main"]);
    assert_has(callees, &["≥~16.28%", "└ inlined (inlined, inferred)", "  └ leaf_direct"]);
    assert!(!text.contains("tail"));
    assert_eq!(sandbox.run("report --tree -o tree.json").status, Some(2));
}

#[test]
fn threads_and_files_add_up_and_the_overview_names_them() {
    let sandbox = calls();
    let report = sandbox.report("--symfs .");
    let samples = |list: &str, key: &str| {
        Vec::from_iter(
            items(&report[list]).map(|it| json!([it[key], it["costs"][CLOCK]["samples"]])),
        )
    };
    // As `perf script` counts them.
    assert_eq!(samples("threads", "name"), [json!(["calls", 36]), json!(["work;er", 7])]);
    assert_eq!(samples("threads", "tid"), [json!([14898, 36]), json!([14905, 7])]);
    assert_eq!(items(&report["files"]).map(|it| count(it, CLOCK)).sum::<u64>(), 43_000_000);
    sandbox.run("report --symfs .").prints(&["16 % work;er (tid 14905)", "16 % library.so"]);
}

#[test]
fn time_and_cpu_choose_samples_and_must_be_equal_for_diff() {
    let sandbox = calls();
    let samples = |args: &str| {
        let report = sandbox.report(args);
        items(&report["events"]).map(|event| event["samples"].as_u64().unwrap()).sum::<u64>()
    };
    // There is a sample in each millisecond, all on CPU 1.
    let chosen = ["--time ,0.0045", "--time 0.0045,", "--time 9,", "--cpu 0,1", "--cpu 0"];
    assert_eq!(chosen.map(samples), [5, 38, 0, 43, 0]);
    assert_eq!(sandbox.report("--time 0.01, --cpu 1")["scope"]["time"], json!([0.01, null]));
    for span in ["1", "2,1", "-1,2", "nan,", "1,2,3"] {
        assert_eq!(sandbox.run(&format!("report --time {span}")).status, Some(2), "{span}");
    }
    sandbox.run("report -o all.json").ok();
    sandbox.run("report -o part.json --time 0.01,").ok();
    sandbox.run("diff all.json part.json").fails(&["different scopes", "--time", "0.01,"]);

    sandbox.write("perf.data", Recording::base("f").bytes());
    sandbox.run("report --cpu 0").fails(&["perf.data", "--sample-cpu"]);
}

#[test]
fn a_stack_that_breaks_off_hangs_under_its_own_root() {
    let mut recording = Recording::new("x86_64", &[CYCLES]);
    let symbols: [(u64, u32, &[u8]); 3] =
        [(0x100, 16, b"main"), (0x200, 16, b"f"), (0x300, 16, b"g")];
    let [main, f, g] = symbols.map(|(start, ..)| BASE + start + 8);
    recording.rename("p").file("/bin/none", BASE, &symbols);
    // Garbage just outside `main` loses nothing of interest.
    recording.chain(&[g, f, main, 0x1234], 70).chain(&[g, f, 0x1234], 30);
    let sandbox = Sandbox::new();
    sandbox.write("perf.data", recording.bytes());
    let expected = [("p;[incomplete];f;g".to_owned(), 30), ("p;main;f;g".to_owned(), 70)];
    assert_eq!(folded(&sandbox, ""), BTreeMap::from(expected));
    sandbox.run("report --tree").prints(&["≥~70.00%", "[incomplete]"]);
    let report = sandbox.report("");
    let is_bound = |name| named(&report["other_symbols"], name)["total_is_lower_bound"] == true;
    assert_eq!(["main", "f"].map(is_bound), [true, false]);
}

#[test]
fn callers_and_callees_that_are_cut_off_are_summed() {
    use crate::support::dump;
    use crate::support::recording::{ODEX, START};
    let listing = [(0, "d63f03c0\tblr lr"), (4, dump::NOP), (8, dump::NOP), (12, dump::NOP)];
    let dump = dump::metadata("arm64") + &dump::compilation(dump::METHOD, &listing);
    let names: Vec<_> = (0..10).map(|number| format!("a.C.other{number}")).collect();
    let others = (1..).zip(&names).map(|(at, name)| (at * 0x10, 16, name.as_bytes()));
    let symbols: Vec<_> = others.chain([(START, 16, dump::METHOD.as_bytes())]).collect();
    let mut recording = Recording::new("aarch64", &[CYCLES]);
    recording.file(ODEX, BASE, &symbols);
    for other in (1..=10).map(|at| BASE + at * 0x10 + 8) {
        recording.chain(&[other, BASE + START + 4, other], 9).chain(&[BASE + START + 8, other], 1);
    }
    let listing = crate::built(dump, &recording).run("report C.f --cfg art.cfg");
    listing.prints(&["40.00%  4 more", "63.00% of the total in 7 more"]);
}

#[test]
fn interpreted_java_has_methods_and_lines_and_no_glue() {
    let sandbox = Sandbox::new();
    sandbox.copy("perf.data", &testdata("stacks/interpreted.data.zst"));
    sandbox.copy("base.apk", &testdata("shop/debug/base.apk"));
    let report = sandbox.report("");
    let hottest = &report["interpreted"][0];
    assert_eq!(hottest["name"], "com.example.shop.stock.Warehouse.deliver");
    // By dexdump's line table, for the frames that simpleperf lists.
    let line = &hottest["lines"][0];
    assert_eq!(
        json!([line["file"], line["line"]]),
        json!(["com/example/shop/stock/Warehouse.java", 18])
    );
    let in_lines: u64 = items(&hottest["lines"]).map(|it| count_or_zero(it, "cpu-clock")).sum();
    assert!(in_lines * 100 > count(hottest, "cpu-clock") * 99);

    let stacks = folded(&sandbox, "Warehouse.deliver");
    let (stack, &cost) = stacks.iter().max_by_key(|(_, count)| **count).unwrap();
    let callers =
        "MainKt.main;com.example.shop.stock.Restock.run;com.example.shop.stock.Warehouse.deliver";
    assert!(stack.ends_with(callers), "{stack}");
    assert_eq!(cost, count(hottest, "cpu-clock"));
    let overview = crate::support::Outcome::of(sandbox.command(["report"]).env("COLUMNS", "80"));
    let overview = overview.prints(&["baseline profile", "Warehouse.java:18"]).stdout;
    assert!(overview.lines().count() <= 45, "{overview}");
}

#[test]
fn on_arm64_callers_are_put_back_through_the_plt_and_behind_a_known_pointer() {
    // From objdump: the leaves, and the return addresses of calls in `main` and `by_pointer`.
    let [leaf_direct, leaf_after_tail, leaf_under_pointer] =
        [0x8f4, 0x964, 0xa84].map(|at| BASE + at);
    let [after_direct, after_tail, after_pointer] = [0x89c, 0x8a0, 0x8b4].map(|at| BASE + at);
    let in_by_pointer = BASE + 0xac0 + 12;
    let mut recording = Recording::new("aarch64", &[CYCLES]);
    recording.rename("p").map("/arm64.so", BASE, 0x1000, 0, 5);
    recording.chain(&[leaf_direct, after_direct], 1).chain(&[leaf_after_tail, after_tail], 2);
    recording
        .chain(&[leaf_under_pointer, after_pointer], 4)
        .chain(&[leaf_direct, after_pointer], 8);
    recording.chain(&[BASE + 0x93c, in_by_pointer, after_pointer], 16);
    let sandbox = Sandbox::new();
    sandbox
        .copy("arm64.so", &testdata("stacks/arm64.so.zst"))
        .write("perf.data", recording.bytes());
    let stacks =
        folded(&sandbox, "--symfs .").into_iter().map(|(stack, count)| format!("{stack} {count}"));
    assert_eq!(
        Vec::from_iter(stacks),
        [
            "p;main;[unknown caller];leaf_direct 8",
            "p;main;by_pointer;direct 16",
            "p;main;by_pointer;leaf_under_pointer 4",
            "p;main;direct;leaf_direct 1",
            "p;main;tail_called;leaf_after_tail 2",
        ]
    );
}
