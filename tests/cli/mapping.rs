//! Apps that R8 has shrunk, against R8's own retrace.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::native_frames::stack;
use crate::support::recording::{self, ODEX};
use crate::support::{Sandbox, assert_has, instructions, items, method, testdata, unpacked};

const BUILDS: [&str; 2] = ["pc-lines", "no-lines"];
const CHECKOUT: &str = "long com.example.shop.pricing.Checkout.run(int)";

fn text_of(build: &str, name: &str) -> String {
    String::from_utf8(unpacked(&testdata(&format!("r8/{build}/{name}.zst")))).unwrap()
}

struct Call {
    method: u64,
    offsets: std::ops::Range<u64>,
    frames: String,
}

fn calls(build: &str) -> Vec<Call> {
    let call = |row: &str| {
        let cells: Vec<_> = row.split('\t').collect();
        let number = |index: usize| cells[index].parse().unwrap();
        Call { method: number(0), offsets: number(1)..number(2), frames: cells[3].to_owned() }
    };
    text_of(build, "calls.tsv").lines().map(call).collect()
}

/// A build's files, with a sample on each call whose frames have `part`.
fn sampled(build: &str, part: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["base.odex", "base.apk", "mapping.txt"] {
        sandbox.copy(name, &testdata(&format!("r8/{build}/{name}.zst")));
    }
    let calls = calls(build).into_iter().filter(|call| call.frames.contains(part));
    let addresses = calls.map(|call| call.method + call.offsets.start);
    sandbox.write("perf.data", recording::of_addresses("x86_64", ODEX, addresses).bytes());
    sandbox
}

fn app(build: &str) -> Sandbox {
    sampled(build, "@")
}

fn remove(sandbox: &Sandbox, name: &str) {
    std::fs::remove_file(sandbox.path(name)).unwrap();
}

fn names(method: &Value) -> Vec<&str> {
    [&method["name"]]
        .into_iter()
        .chain(items(&method["aliases"]))
        .map(|it| it.as_str().unwrap())
        .collect()
}

#[test]
fn methods_have_their_original_names() {
    for build in BUILDS {
        let (report, table) = (app(build).report(""), text_of(build, "names.tsv"));
        let mut compared = 0;
        for method in items(&report["methods"]) {
            let Some(path) = method["obfuscated_name"].as_str() else { continue };
            let row = table.lines().find(|row| row.contains(&format!(" {path}("))).unwrap();
            // Of a merged method, retrace may list the bridge that R8 made, and not all the others.
            let expected = row.split(['\t', '|']).skip(1).map(str::trim);
            for name in expected.filter(|it| it.contains(" com.") && !it.ends_with("[synthesized]"))
            {
                assert!(names(method).contains(&name), "{build}: {row}: {:?}", names(method));
                compared += 1;
            }
        }
        assert!(compared >= 10, "{build}: {compared}");
    }
}

#[test]
fn calls_have_the_frames_that_retrace_gives_them() {
    for build in BUILDS {
        let (report, mut compared) = (app(build).report(""), 0);
        for call in calls(build) {
            let method = items(&report["methods"]).find(|it| it["address"] == call.method).unwrap();
            let inside = instructions(method)
                .filter(|it| call.offsets.contains(&it["offset"].as_u64().unwrap()));
            let Some(instruction) = inside.filter(|it| it["callee"].is_string()).last() else {
                continue;
            };
            let frames = stack(method, instruction);
            if frames.iter().any(|it| it["approximate"] == true || it["line"].is_null()) {
                continue;
            }
            let found: Vec<_> = frames
                .iter()
                .map(|it| format!("{}:{}", it["function"].as_str().unwrap(), it["line"]))
                .collect();
            let without_file = |frame: &str| {
                format!(
                    "{}:{}",
                    frame.split('@').next().unwrap(),
                    frame.rsplit(':').next().unwrap()
                )
            };
            let mut expected = Vec::from_iter(call.frames.split(" < ").map(without_file));
            // In an outline, retrace leaves out the caller of the method that the code was taken from.
            if expected.last().unwrap().contains("Receipts.label:") {
                expected.push("com.example.shop.report.Receipts.run:15".to_owned());
            }
            assert_eq!(found, expected, "{build}");
            compared += 1;
        }
        assert!(compared >= 50, "{build}: {compared}");
    }
}

#[test]
fn a_merged_method_goes_by_its_costliest_part() {
    for part in ["stock.Audit.run", "report.SalesReport.run"] {
        let report = sampled("pc-lines", part).report("");
        let merged = method(&report, part);
        assert_eq!((names(merged).len(), &merged["obfuscated_name"]), (3, &"d.b.a".into()));
    }
}

#[test]
fn no_line_lies_past_the_end_of_its_file() {
    let report = app("pc-lines").report("");
    let frames = items(&report["methods"]).flat_map(|method| items(&method["frames"]));
    let in_file = frames.filter(|frame| frame["file"] == "com/example/shop/pricing/Checkout.kt");
    let last = in_file.filter_map(|frame| frame["line"].as_u64()).max();
    // The mapping has lines up to 99 for it. Its last statement that can throw is on line 62.
    assert_eq!(last, Some(62));
}

#[test]
fn a_loop_is_not_put_into_a_callee_that_ran_before_it() {
    let sandbox = sampled("pc-lines", "Checkout.run");
    sandbox.copy("art.cfg", &testdata("r8/pc-lines/art.cfg.zst"));
    let report = sandbox.report("--cfg art.cfg");
    let run = method(&report, CHECKOUT);
    // By the line table, everything after `Line.getCents` is in that getter, back edges included.
    let is_jump = |ir: &str| ir.contains(" Goto") || ir.contains(" If ");
    let jumps = instructions(run).filter(|it| it["ir"].as_str().is_some_and(is_jump));
    let innermost: BTreeSet<_> =
        jumps.map(|it| stack(run, it)[0]["function"].as_str().unwrap()).collect();
    assert!(innermost.contains("com.example.shop.pricing.Checkout.price"), "{innermost:?}");
    assert!(!innermost.iter().any(|name| name.contains("shop.model.")), "{innermost:?}");
}

#[test]
fn a_dumps_names_change_everywhere_but_in_the_annotated_dump() {
    let sandbox = sampled("pc-lines", "Checkout.run");
    sandbox.copy("art.cfg", &testdata("r8/pc-lines/art.cfg.zst"));
    let report = sandbox.report("--cfg art.cfg");
    let run = method(&report, CHECKOUT);
    assert_eq!(
        (&run["origin"], &run["obfuscated_name"]),
        (&"dump".into(), &"long c.a.a(int)".into())
    );
    let callee = "com.example.shop.pricing.Discount.saving";
    assert!(instructions(run).any(|it| it["callee"] == callee));
    assert_has(&run["blocks"].to_string(), &["pricing.Checkout.discounts"]);
    for typed in ["Checkout.run", "c.a.a"] {
        sandbox.run(&format!("report {typed} --cfg art.cfg")).prints(&[CHECKOUT]);
    }
    let annotated = sandbox.annotate("--mapping mapping.txt").prints(&["long c.a.a(int)"]);
    assert!(!annotated.stdout.contains("Checkout"));
}

#[test]
fn a_mapping_is_used_unasked_only_if_the_dex_has_its_id() {
    let sandbox = app("pc-lines");
    remove(&sandbox, "base.apk");
    sandbox.run("report").prints(&["c.a.a", "d.b.a"]).says(&["mapping.txt was not used"]);
    sandbox
        .run("report --proguard-mapping-file mapping.txt")
        .prints(&["Checkout.run"])
        .says(&["unverified"]);
    remove(&sandbox, "mapping.txt");
    sandbox.run("report").prints(&["c.a.a"]).says(&["--mapping"]);
}

#[test]
fn another_builds_mapping_is_refused() {
    let sandbox = app("pc-lines");
    sandbox.write(
        "mapping.txt",
        text_of("pc-lines", "mapping.txt").replace("pg_map_id: 2", "pg_map_id: 3"),
    );
    sandbox.run("report --mapping mapping.txt").fails(&["mapping.txt", "another build"]);
    sandbox.run("report").prints(&["c.a.a"]).says(&["another build"]);
    // Without the dex, its names give it away.
    remove(&sandbox, "base.apk");
    sandbox.write("mapping.txt", text_of("no-lines", "mapping.txt"));
    sandbox.run("report --mapping mapping.txt").fails(&["mapping.txt", "another build"]);
    sandbox.run("report --mapping base.odex").fails(&["base.odex", "not a mapping"]);
    sandbox.run("report --mapping lost.txt").fails(&["lost.txt", "--mapping"]);
}

#[test]
fn line_endings_and_blank_lines_change_nothing() {
    let sandbox = app("pc-lines");
    let clean = sandbox.report("");
    let text = text_of("pc-lines", "mapping.txt").replace('\n', "\r\n\r\n");
    sandbox.write("mapping.txt", format!("\u{feff}{text}"));
    assert_eq!(sandbox.report(""), clean);
}

#[test]
fn proguards_overloads_are_told_apart_by_their_types() {
    let mapping = "shop.Cart -> a.a:\n    5:5:int total(shop.Item) -> a\n    5:5:int count(long) -> a\n\
                   shop.Item -> a.b:\n";
    for (symbol, original) in [
        ("int a.a.a(a.b)", "int shop.Cart.total(shop.Item)"),
        ("int a.a.a(long)", "int shop.Cart.count(long)"),
        ("a.a.a", "shop.Cart.a"),
        ("[DEDUPED] a.a.?", "[DEDUPED] shop.Cart.?"),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .write("perf.data", recording::Recording::base(symbol).bytes())
            .write("m.txt", mapping);
        let report = sandbox.report("--mapping m.txt");
        assert_eq!(report["other_symbols"][0]["name"], original);
        assert_eq!(report["other_symbols"][0]["obfuscated_name"], symbol);
    }
}

#[test]
fn builds_with_other_obfuscated_names_are_compared_by_the_original_ones() {
    let sandbox = Sandbox::new();
    for build in BUILDS {
        sandbox.write(&format!("{build}.json"), app(build).report("").to_string());
    }
    let diff = sandbox.run("diff pc-lines.json no-lines.json --format json").ok().json();
    assert_eq!(method(&diff, CHECKOUT)["status"], "both");
}

#[test]
fn kotlin_files_are_found_by_package_in_any_folder() {
    let sandbox = app("pc-lines");
    let source = |name: &str| std::fs::read_to_string(testdata("r8/src").join(name)).unwrap();
    let shows = |typed: &str, text: &str| {
        sandbox.run(&format!("report {typed}")).ok().stdout.contains(text)
    };
    let (checkout, line) = (source("Checkout.kt"), "discount.saving(line)");
    sandbox.write("other/Checkout.kt", checkout.replace("shop.pricing", "shop.other"));
    assert!(!shows("Checkout.run", line));
    sandbox.write("app/flat/Checkout.kt", &checkout);
    assert!(shows("Checkout.run", line));
    sandbox.write("variant/Checkout.kt", checkout.replace("15", "20"));
    assert!(!shows("Checkout.run", line));
    remove(&sandbox, "variant/Checkout.kt");
    sandbox.write("app/flat/Checkout.kt", format!("// A new line\n{checkout}"));
    assert!(!shows("Checkout.run", line));
    // The mapping does not say which file the merged class `Audit` was in.
    sandbox.write("app/stock/Jobs.kt", source("Jobs.kt"));
    assert!(shows("Audit.run", "Hashing.hash(catalog.sold)"));
}

#[test]
fn a_damaged_mapping_costs_only_names_and_lines() {
    let sandbox = sampled("pc-lines", "Checkout.run");
    let (events, whole) =
        (sandbox.report("")["events"].clone(), text_of("pc-lines", "mapping.txt"));
    for damaged in [
        whole[..whole.len() / 5].to_owned(),
        whole.replace(":24 ->", ":4294967295:0 ->").replace("    14:24:", "    4294967295:0:"),
        whole.replace("(int)", "(int").replace("\"}", ""),
    ] {
        sandbox.write("mapping.txt", damaged);
        assert_eq!(sandbox.report("")["events"], events);
    }
}

#[test]
fn in_stacks_a_sample_is_under_the_merged_method_that_retrace_names() {
    let folded = app("pc-lines").run("report --format folded").ok().stdout;
    let roots: BTreeSet<_> = folded.lines().filter_map(|line| line.split(';').nth(1)).collect();
    let calls = calls("pc-lines");
    let outermost =
        calls.iter().filter_map(|call| call.frames.rsplit(" < ").next()?.split('@').next());
    let merged: BTreeSet<_> =
        outermost.filter(|it| it.starts_with("com.") && it.ends_with(".run")).collect();
    assert!(merged.len() >= 2, "{merged:?}");
    for name in merged {
        assert!(roots.iter().any(|root| root.contains(name)), "no {name} in {roots:?}");
    }
}

#[test]
fn a_loop_in_a_merged_method_is_named_for_the_part_that_it_came_from() {
    let sandbox = app("pc-lines");
    let report = sandbox.report("");
    let is_merged = |it: &&Value| names(it).iter().any(|name| name.contains("Forecast.run"));
    let merged = items(&report["methods"]).find(is_merged).unwrap();
    let start = merged["address"].as_u64().unwrap();
    // The other part gets more samples, so that the method goes by its name.
    let samples = instructions(merged).flat_map(|it| {
        let is_other = stack(merged, it)
            .iter()
            .any(|frame| frame["function"].as_str().unwrap().contains("Recommender"));
        vec![start + it["offset"].as_u64().unwrap(); if is_other { 5 } else { 1 }]
    });
    sandbox.write("perf.data", recording::of_addresses("x86_64", ODEX, samples).bytes());
    let text = sandbox.run("report --all").ok().stdout;
    let is_loop = |line: &&str| line.contains("Warehouse.java:26") && line.contains(" scalar ");
    let loops: Vec<_> = text.lines().filter(is_loop).collect();
    assert!(!loops.is_empty() && loops.iter().all(|it| it.contains("Forecast.run")), "{text}");
}
