//! The overview, listings, JSON and DOT.

use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::support::dump::{self, METHOD};
use crate::support::recording::*;
use crate::support::{
    Outcome, Sandbox, count, instructions, items, method, optional_items, testdata,
};
use crate::{built, real};

fn at_width(sandbox: &Sandbox, args: &str, width: usize) -> String {
    Outcome::of(sandbox.command(args.split(' ')).env("COLUMNS", width.to_string())).ok().stdout
}

#[test]
fn snapshots_of_real_reports() {
    let (x86_64, arm64) = (real("x86_64"), real("arm64"));
    insta::assert_snapshot!("overview", at_width(&x86_64, "report --cfg art.cfg", 80));
    insta::assert_snapshot!(
        "inlined_listing",
        at_width(&x86_64, "report insertionSort --cfg art.cfg", 100)
    );
    insta::assert_snapshot!("overview_with_ratios", at_width(&arm64, "report --cfg art.cfg", 160));
    insta::assert_snapshot!("recovered_listing", at_width(&arm64, "report sieve", 80));
    insta::assert_snapshot!(
        "dot",
        at_width(&x86_64, "report integrate --cfg art.cfg --format dot", 80)
    );
}

#[test]
fn text_fits_the_screen_and_has_no_colour_in_a_pipe() {
    let sandbox = real("arm64");
    for (args, width) in ["report", "report runAll --all", "report 计算"]
        .into_iter()
        .flat_map(|args| [40, 80, 160].map(|width| (args, width)))
    {
        let text = at_width(&sandbox, &format!("{args} --cfg art.cfg"), width);
        assert!(text.lines().count() > 10, "{args} at {width}");
        assert_eq!(
            text.lines().find(|line| line.width() > width || line.contains('\x1b')),
            None,
            "{args} at {width}"
        );
    }
}

#[test]
fn most_of_run_all_is_insertion_sort() {
    for (isa, event, shares) in
        [("x86_64", "cpu-clock", 0.6..0.72), ("arm64", "cpu-cycles", 0.7..0.9)]
    {
        let report = real(isa).report("insertionSort --cfg art.cfg");
        let (host, callee) = (&report["methods"][0], &report["methods"][0]["inlined"][0]);
        assert_eq!(
            (items(&report["methods"]).count(), &callee["name"]),
            (1, &json!("com.example.bench.Kernels.insertionSort"))
        );
        assert!(
            shares.contains(&(count(callee, event) as f64 / count(host, event) as f64)),
            "{isa}"
        );
    }
}

#[test]
fn overheads_are_the_code_under_their_ir_or_idiom() {
    let report = real("x86_64").report("--cfg art.cfg");
    let mut checked = [0, 0];
    for method in items(&report["methods"]) {
        let under = |kind: &str| -> u64 {
            let code = instructions(method)
                .filter(|i| i["ir"].as_str().is_some_and(|ir| ir.split(' ').nth(1) == Some(kind)));
            code.map(|instruction| count(instruction, "cpu-clock")).sum()
        };
        let overhead = |kind: &str| {
            method["sampled_overheads"][kind]["cpu-clock"]["count"].as_u64().unwrap_or(0)
        };
        assert_eq!(overhead("bounds-check"), under("BoundsCheck"));
        assert_eq!(
            overhead("spill") + overhead("reload") + overhead("register-move"),
            under("ParallelMove")
        );
        checked = [checked[0] + under("BoundsCheck"), checked[1] + under("ParallelMove")];
    }
    assert!(!checked.contains(&0), "{checked:?}");
    let at = |name, offset: u64| {
        instructions(method(&report, name)).find(|i| i["offset"] == offset).unwrap()
    };
    assert_eq!(
        [0xcc, 0xd8, 0xca].map(|offset| at("sieve", offset)["overhead"].as_str()),
        [Some("suspend-check"), Some("suspend-check"), None]
    );
    assert_eq!(
        (&at("runAll", 0x3ed)["overhead"], &at("sieve", 0x15)["ir"]),
        (&json!("reload"), &json!("v97 ParallelMove [rcx->rdx]"))
    );
    let vectorised =
        items(&method(&report, "sieve")["loops"]).filter(|found| found["vectorised"] == true);
    assert_eq!(vectorised.map(|found| &found["header"]).collect::<Vec<_>>(), ["B16"]);
}

#[test]
fn findings_need_samples_and_are_exact_only_for_a_precise_event() {
    let in_loop = |kind: &str| format!("i0 {kind} loop:B0 outer_loop:none");
    let block = dump::block(
        "B0",
        &["B0"],
        &[
            (&in_loop("BoundsCheck"), &[(0, dump::NOP), (4, dump::NOP)]),
            (&in_loop("Add"), &[(8, dump::NOP), (12, dump::NOP)]),
        ],
    );
    let dump = dump::metadata("arm64")
        + &dump::header(METHOD)
        + &dump::pass("disassembly (after)", &[block]);
    let finding = |samples: u32, flags: u64| {
        let mut recording = Recording::with_symbol(METHOD);
        recording.events[0].1 = flags;
        (0..samples).for_each(|_| _ = recording.hit(0, 1).hit(8, 1).hit(8, 1).hit(12, 1));
        items(&built(&dump, &recording).report("--cfg art.cfg")["findings"])
            .find(|finding| finding["kind"] == "bounds-check")
            .cloned()
    };
    assert_eq!(finding(5, 0), None);
    let found = finding(100, 0).unwrap();
    // The samples at 8 waited for the check's second instruction, unless they are precise.
    assert_eq!(
        found["text"],
        "75 % of the samples in the hottest loop of C.f(int) (B0) fall on bounds checks"
    );
    assert_eq!(
        (&found["method"], &found["block"], &found["estimate"]),
        (&json!(METHOD), &json!("B0"), &json!(true))
    );
    let exact = finding(100, PRECISE).unwrap();
    assert!(exact["estimate"] == false && exact["text"].as_str().unwrap().starts_with("25 %"));
}

#[test]
fn call_chains_give_totals_callers_and_callees_once_under_recursion() {
    let call = "d63f03c0\tblr lr";
    let dump = dump::metadata("arm64")
        + &dump::compilation(METHOD, &[(0, call), (4, dump::NOP), (8, call), (12, dump::NOP)]);
    let mut recording = Recording::new("aarch64", &[CYCLES]);
    recording.file(
        ODEX,
        BASE,
        &[(START, 16, METHOD.as_bytes()), (0x100, 8, b"a.C.leaf"), (0x200, 8, b"a.C.main")],
    );
    let (f, leaf, main) = (BASE + START, BASE + 0x100, BASE + 0x204);
    recording.chain(&[f + 4, main], 10).chain(&[leaf, f + 12, f + 4, f + 4, main], 90);
    let sandbox = built(dump, &recording);
    let method = &sandbox.report("--cfg art.cfg")["methods"][0];
    let named = |list: &Value| {
        optional_items(list)
            .map(|entry| (entry["name"].as_str().unwrap().to_owned(), count(entry, "cpu-cycles")))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (count(method, "cpu-cycles"), &method["total_costs"]["cpu-cycles"]["count"]),
        (10, &json!(100))
    );
    assert_eq!(named(&method["callers"]), [("a.C.main".to_owned(), 100), (METHOD.to_owned(), 90)]);
    let callees: Vec<_> =
        instructions(method).flat_map(|instruction| named(&instruction["callees"])).collect();
    assert_eq!(callees, [(METHOD.to_owned(), 90), ("a.C.leaf".to_owned(), 90)]);
    sandbox.run("report C.f --cfg art.cfg").prints(&["Callers", "90.00% of the total in C.leaf"]);
    sandbox.run("report --cfg art.cfg").prints(&["cpu-cycles self", "total"]);
}

#[test]
fn chains_without_frame_pointers_get_a_warning() {
    let mut recording = Recording::with_symbol(METHOD);
    recording.chain(&[BASE + START, 0x1234], 1);
    built(dump::base(), &recording)
        .run("report")
        .ok()
        .says(&["100 % of the call chains", "frame pointers"]);
}

#[test]
fn method_narrows_every_format_and_suggests_near_names() {
    let sandbox = real("x86_64");
    let report = sandbox.report("collatz --cfg art.cfg");
    assert_eq!(
        (items(&report["methods"]).count(), &report["scope"]["method"]),
        (1, &json!("collatz"))
    );
    assert!(
        !sandbox
            .run("report collatz --cfg art.cfg --format dot")
            .prints(&["collatz"])
            .stdout
            .contains("sieve")
    );
    let finds_the_sort = |args| {
        items(&sandbox.report(args)["findings"]).any(|it| it.to_string().contains("insertionSort"))
    };
    assert!(finds_the_sort("--cfg art.cfg") && !finds_the_sort("计算 --cfg art.cfg"));
    sandbox.run("report twinB --cfg art.cfg").prints(&["shared with Oddities.twinA"]);
    sandbox.run("report artInstanceOfFromCode").prints(&["has no graph", "libart.so"]);
    sandbox.run("report colatz --cfg art.cfg").fails(&["`colatz`", "did you mean Kernels.collatz"]);
}

#[test]
fn the_extension_chooses_the_format() {
    let sandbox = real("x86_64");
    for (name, start) in
        [("r.json", "{\"format_version\":1,"), ("r.dot", "digraph"), ("r.txt", "Events")]
    {
        sandbox.run(&format!("report -o {name}")).ok();
        assert!(sandbox.read(name).starts_with(start), "{name}");
    }
    assert_eq!(sandbox.run("report -o r.svg").says(&["dot -Tsvg"]).status, Some(2));
}

#[test]
fn a_report_explains_even_an_empty_profile() {
    let sandbox = built(dump::base(), &Recording::with_symbol(METHOD));
    sandbox.run("report --cfg art.cfg").prints(&["No samples"]);
    assert_eq!(sandbox.report("").get("primary_event"), Some(&Value::Null));
    sandbox.annotate("").fails(&["no samples"]);
    sandbox
        .copy("perf.data", &testdata("x86_64/perf.data"))
        .run("report")
        .prints(&["needs base.odex: pass --symfs", "Main.runAll"]);
}

#[test]
fn the_smallest_share_differs_from_none() {
    let mut recording = Recording::with_symbol(METHOD);
    built(dump::base(), recording.hit(0, 1).hit(8, 99_999))
        .run("report f --cfg art.cfg")
        .prints(&["B0: <0.01%"]);
}

#[test]
fn hostile_names_stay_text() {
    let name = "int a.C.f\x1b]0;x\x07\\N&amp;(int)";
    let sandbox = built(dump::metadata("arm64") + &dump::nops(name, 4), &Recording::base(name));
    for args in
        ["report", "report C.f", "report --format dot", "report nothing", "--perf-data perf.data"]
    {
        let outcome = sandbox.run(&format!("{args} --cfg art.cfg"));
        assert_eq!(outcome.status, Some(i32::from(args == "report nothing")), "{args}");
        assert!(!(outcome.stdout + &outcome.stderr).contains(['\x1b', '\x07']), "{args}");
    }
    sandbox.run("report --cfg art.cfg --format dot").prints(&[r"\\N&amp;amp;(int)"]);
}

#[test]
fn the_schema_page_names_every_key() {
    fn check(value: &Value, page: &str) {
        for (key, inner) in value.as_object().into_iter().flatten() {
            assert!(
                page.contains(&format!("`{key}`")) || page.contains(&format!("`{key}[]`")),
                "doc/json.md lacks `{key}`"
            );
            if !key.ends_with("costs") && !key.ends_with("overheads") {
                check(inner, page);
            }
        }
        optional_items(value).for_each(|item| check(item, page));
    }
    let sandbox = real("x86_64");
    sandbox.copy("perf.data", &testdata("x86_64/linux-perf.data"));
    for sandbox in [sandbox, real("arm64")] {
        check(&sandbox.report("--cfg art.cfg"), include_str!("../../doc/json.md"));
    }
}
