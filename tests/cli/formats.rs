//! Text, JSON, DOT and HTML show the same figures, marks, findings and diagnostics.

use serde_json::Value;

use crate::support::dump::{self, METHOD, NOP};
use crate::support::recording::*;
use crate::support::{Sandbox, assert_has, embedded, items, method, some_items};
use crate::{built, real};

struct Formats {
    json: Value,
    text: String,
    /// What the text report said on standard error.
    remarks: String,
    dot: String,
    page: String,
}

impl Formats {
    fn of(sandbox: &Sandbox, args: &str) -> Self {
        let run = |format: &str| sandbox.run(&format!("report {args} --format {format}")).ok();
        let text = run("text");
        Self {
            json: run("json").json(),
            text: unwrapped(&text.stdout),
            remarks: text.stderr,
            dot: unwrapped(&run("dot").stdout.replace("\\l\" + \"", " ")),
            page: run("html").stdout,
        }
    }
}

fn unwrapped(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The share of `part` in `whole` as the manual defines it, with its mark.
fn share(part: &Value, whole: &Value, event: &str) -> Option<String> {
    let (part, whole) = (&part["costs"][event], &whole["costs"][event]);
    let percent = part["count"].as_f64()? / whole["count"].as_f64().unwrap() * 100.0;
    Some(format!("{}{percent:.2}%", if part["samples"].as_u64()? < 20 { "~" } else { "" }))
}

#[test]
fn every_instruction_block_and_loop_has_one_figure_and_one_mark() {
    let all = Formats::of(&real("x86_64"), "--cfg art.cfg sieve --all");
    let (sieve, page) = (method(&all.json, "sieve"), embedded(&all.page, "method-0"));
    let in_page = |item: &Value| item["figures"]["costs"][0]["share"].as_str().map(str::to_owned);
    let mut marks = Vec::new();
    for (block, shown) in some_items(&sieve["blocks"]).zip(items(&page["blocks"])) {
        let (name, expected) = (block["name"].as_str().unwrap(), share(block, sieve, "cpu-clock"));
        assert_eq!(in_page(shown), expected);
        if let Some(expected) = expected {
            assert_has(&all.text, &[&format!("{name}: {expected}")]);
            assert_has(&all.dot, &[&format!("cpu-clock {expected}")]);
        }
        for instruction in items(&block["instructions"]) {
            let offset = instruction["offset"].as_u64().unwrap();
            let shown = items(&page["instructions"]).find(|it| it["offset"] == offset).unwrap();
            let expected = share(instruction, sieve, "cpu-clock");
            assert_eq!(in_page(shown), expected);
            let Some(expected) = expected else { continue };
            assert_has(&all.dot, &[&format!("{expected} {offset:x} ")]);
            let row = all.text.replace(|c: char| !c.is_ascii(), "");
            assert_has(&unwrapped(&row), &[&format!("{expected} {offset:x} ")]);
            marks.push(expected.starts_with('~'));
        }
    }
    assert!(marks.contains(&true) && marks.contains(&false));
    for (found, shown) in some_items(&sieve["loops"]).zip(items(&page["loops"])) {
        let expected = share(found, sieve, "cpu-clock");
        assert_eq!(in_page(shown), expected);
        let Some(expected) = expected else { continue };
        assert_has(&all.text, &[&format!("loop of {expected}")]);
        assert_has(
            &all.dot,
            &[&format!("{}: cpu-clock {expected}", found["header"].as_str().unwrap())],
        );
    }
}

#[test]
fn a_loop_has_one_ipc_which_includes_its_inner_loops() {
    let blocks = [
        dump::block("B0", &["B1"], &[("i0 Add loop:B0", &[(0, NOP), (4, NOP)])]),
        dump::block(
            "B1",
            &["B1", "B0"],
            &[("i1 Add loop:B1 outer_loop:B0", &[(8, NOP), (12, NOP)])],
        ),
    ];
    let cfg = dump::metadata("arm64")
        + &dump::header(METHOD)
        + &dump::pass("disassembly (after)", &blocks);
    let mut recording = Recording::with_symbol(METHOD);
    recording.events.push((INSTRUCTIONS, 0));
    // The outer loop's own code has an IPC of 0.5, the inner loop one of 3, and the two one of 1.75.
    for (event, offset, period) in [(0, 0, 100), (1, 0, 50), (0, 8, 100), (1, 8, 300)] {
        (0..30).for_each(|_| _ = recording.sample(event, BASE + START + offset, period));
    }
    let sandbox = built(cfg, &recording);
    let all = Formats::of(&sandbox, "--cfg art.cfg");
    assert_eq!(all.json["methods"][0]["loops"][0]["ratios"]["ipc"], 1.75);
    assert_has(&all.text, &["50.00% 100.00% 1.75 B0 "]);
    assert_has(&all.dot, &["loop B0: cpu-cycles 100.00%, instructions 100.00%, IPC* 1.75"]);
    let (overview, summary) = (embedded(&all.page, "report"), embedded(&all.page, "method-0"));
    for loops in [&overview["loops"], &summary["summary"]["loops"]] {
        let outer = items(loops).find(|row| row["label"].as_str().unwrap().contains("B0")).unwrap();
        assert_eq!(outer["figures"]["ratios"][0]["text"], "1.75");
    }
}

#[test]
fn findings_are_the_same_however_much_is_shown() {
    for (isa, dump) in [("x86_64", "--cfg art.cfg"), ("x86_64", ""), ("arm64", "")] {
        let sandbox = real(isa);
        let all = Formats::of(&sandbox, &format!("{dump} --all"));
        let texts = |findings: &Value| {
            Vec::from_iter(some_items(findings).map(|it| it["text"].as_str().unwrap().to_owned()))
        };
        let expected = texts(&all.json["findings"]);
        assert!(expected.len() > 3);
        for (text, rank) in expected.iter().zip(1..) {
            assert_has(&all.text, &[&format!(" {rank}. {text}")]);
        }
        let few = Formats::of(&sandbox, &format!("{dump} --top 1"));
        assert_has(&few.text, &[&format!(" 1. {}", expected[0])]);
        for page in [&all.page, &few.page] {
            assert_eq!(texts(&embedded(page, "report")["findings"]), expected);
        }
    }
}

#[test]
fn what_nothing_proves_is_unverified_in_every_format() {
    let sandbox = real("arm64");
    let proven = Formats::of(&sandbox, "--cfg art.cfg collatz");
    assert_eq!(method(&proven.json, "collatz")["identity"], "verified");
    assert!(!proven.text.contains("unverified") && !proven.dot.contains("unverified"));

    std::fs::remove_file(sandbox.path("base.odex")).unwrap();
    let all = Formats::of(&sandbox, "--cfg art.cfg collatz");
    assert_eq!(method(&all.json, "collatz")["identity"], "unverified");
    let page = embedded(&all.page, "method-0");
    for text in [&all.text, &all.dot, page["provenance"].as_str().unwrap()] {
        assert_has(text, &["from the dump, unverified"]);
    }
    let diagnostic = some_items(&all.json["diagnostics"]).find(|it| it["kind"] == "unverified");
    let text = diagnostic.unwrap()["text"].as_str().unwrap();
    assert_has(text, &["pass base.odex with --symfs"]);
    for shown in [&all.remarks, &all.dot, &all.page] {
        assert_has(shown, &[text]);
    }
}

#[test]
fn each_file_that_is_needed_has_its_own_share() {
    let mut recording = Recording::new("aarch64", &[CYCLES]);
    for (name, base, samples) in [("/lib/big.so", BASE, 3), ("/lib/small.so", 2 * BASE, 1)] {
        recording.map(name, base, 0x1000, 0, 5);
        (0..samples).for_each(|_| _ = recording.sample(0, base, 1));
    }
    let sandbox = Sandbox::new();
    let text = unwrapped(&sandbox.write("perf.data", recording.bytes()).run("report").ok().stdout);
    let line = |share, name| format!("{share} % native ran in native code; needs {name}:");
    assert_has(&text, &[&line("75.0", "big.so"), &line("25.0", "small.so")]);
}

/// `Kernels.fib` has code of its own, and `Kernels.insertionSort` only exists inside `Main.runAll`.
#[test]
fn a_shared_report_of_one_method_holds_no_other_code_unannounced() {
    let sandbox = real("x86_64");
    for format in ["json", "dot", "html"] {
        let inlined = sandbox.run(&format!("report --cfg art.cfg insertionSort --format {format}"));
        inlined.prints(&["Main.runAll"]).says(&["holds all the code of Main.runAll(int)"]);
    }
    // Some of `Kernels.*` have graphs, and others were inlined.
    let all = Formats::of(&sandbox, "--cfg art.cfg Kernels. --all");
    assert_has(&all.text, &["inlined in Main.runAll"]);
    assert!(
        some_items(&all.json["methods"])
            .all(|it| it["name"].as_str().unwrap().contains("Kernels."))
    );
    assert!(!all.page.contains("runAll") && !all.dot.contains("runAll"));
    sandbox
        .run("report --cfg art.cfg Kernels. --format html")
        .says(&["also inlined into Main.runAll"]);
}
