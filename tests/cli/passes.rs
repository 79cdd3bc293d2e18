//! `--passes`: the history of the IR, and the reasons. Expected values are read from the dumps.

use std::collections::HashMap;

use serde_json::Value;

use crate::support::dump::{self, METHOD, NOP};
use crate::support::recording::*;
use crate::support::{
    Outcome, Sandbox, assert_has, embedded, instructions, items, method, some_items, testdata,
};
use crate::{built, real};

fn unwrapped(outcome: Outcome) -> String {
    outcome.ok().stdout.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The last graph's instruction with this id.
fn ir<'a>(method: &'a Value, id: &str) -> &'a Value {
    let has_id = |ir: &&Value| ir["text"].as_str().unwrap().split(' ').next() == Some(id);
    items(&method["ir"]).find(has_id).unwrap_or_else(|| panic!("no {id}"))
}

/// For each compilation of `name`, the first pass that lists each id.
fn first_listings<'a>(dump: &'a str, name: &str) -> Vec<HashMap<&'a str, &'a str>> {
    let title = format!("  name \"{name}\"");
    let compilations = dump.split("begin_compilation\n").filter(|it| it.starts_with(&title));
    let listings = compilations.map(|compilation| {
        let (mut first, mut pass) = (HashMap::new(), "");
        for line in compilation.lines() {
            if let Some(title) = line.strip_prefix("  name \"") {
                pass = title.split(" (").next().unwrap();
            } else if line.starts_with("      0 ") {
                first.entry(&line.split_whitespace().nth(2).unwrap()[1..]).or_insert(pass);
            }
        }
        first
    });
    listings.collect()
}

#[track_caller]
fn assert_makers(sandbox: &Sandbox, args: &str) {
    let (report, dump) = (sandbox.report(&format!("--passes {args}")), sandbox.read("art.cfg"));
    let mut checked = 0;
    for method in items(&report["methods"]).filter(|it| it["origin"] == "dump") {
        let made: Vec<_> = instructions(method)
            .filter_map(|it| {
                let id = it["ir"].as_str()?.split(' ').next()?.get(1..)?;
                id.parse::<u32>().is_ok().then(|| (id, it["made_by"].as_str().unwrap()))
            })
            .collect();
        let listings = first_listings(&dump, method["name"].as_str().unwrap());
        let fits = |first: &HashMap<_, _>| made.iter().all(|(id, by)| first.get(id) == Some(by));
        assert!(listings.iter().any(fits), "{}", method["name"]);
        checked += made.len();
    }
    assert!(checked > 100, "{checked}");
}

#[test]
fn an_instruction_is_made_by_the_first_pass_that_lists_it() {
    for isa in ["arm64", "x86_64"] {
        assert_makers(&real(isa), "--cfg art.cfg");
    }
    let jit = Sandbox::new();
    jit.copy("art.cfg", &testdata("variants/jit.cfg.zst"))
        .copy("perf.data", &testdata("variants/jit.data.zst"));
    assert_makers(&jit, "--cfg art.cfg");
}

#[test]
fn compressed_piped_appended_and_crlf_dumps_have_the_same_passes() {
    let sandbox = real("arm64");
    let plain = sandbox.read("art.cfg");
    let other = real("x86_64").read("art.cfg");
    sandbox.copy("art.cfg.zst", &testdata("arm64/art.cfg.zst"));
    sandbox.write("crlf.cfg", plain.replace('\n', "\r\n"));
    sandbox.write("both.zst", zstd::encode_all((other + &plain).as_bytes(), 1).unwrap());
    let args = |dump: &str| format!("report Kernels --passes --format json --cfg {dump}");
    let methods = |outcome: Outcome| outcome.ok().json()["methods"].take();
    let expected = methods(sandbox.run(&args("art.cfg")));
    assert!(some_items(&expected).all(|method| items(&method["passes"]).count() > 30));
    for dump in ["art.cfg.zst", "crlf.cfg", "both.zst"] {
        assert!(methods(sandbox.run(&args(dump))) == expected, "{dump}");
    }
    let mut piped = sandbox.command(args("-").split(' '));
    assert!(
        methods(Outcome::of(piped.pipe_stdin(sandbox.path("art.cfg.zst")).unwrap())) == expected
    );
}

#[test]
fn the_text_tells_the_story_of_a_hot_loop() {
    let sandbox = real("arm64");
    let text = unwrapped(sandbox.run("report sieve --cfg art.cfg --passes"));
    assert_has(
        &text,
        &[
            "i46 BoundsCheck [i39,i5] (B10, loop B9) · builder made it in B10",
            "GVN changed its inputs from [i39,i45] to [i39,i5]",
            "BCE kept it, and removed BoundsCheck i60, i28",
            "its index i39 advances by i19, which is not a constant",
            "loop_optimization vectorised loop B16, and any SIMD turns off implicit checks",
            "instruction_simplifier_arm64 made it in B10",
            "GVN removed l44 NullCheck, i45 ArrayLength",
            "Loop B9 was not vectorised: i46 BoundsCheck can throw",
            "Changed nothing: constant_folding, inliner,",
        ],
    );
    let text = unwrapped(sandbox.run("report collatz --cfg art.cfg --passes"));
    assert_has(&text, &["Loop B4 was not vectorised: it has 5 blocks"]);
    // Its checks are implicit.
    assert!(!text.contains("is explicit"), "{text}");
}

#[test]
fn findings_have_their_reasons_without_being_asked() {
    let sandbox = real("arm64");
    let report = sandbox.report("sieve --cfg art.cfg");
    let reason_of = |kind: &str| {
        let finding = items(&report["findings"]).find(|it| it["kind"] == kind).unwrap();
        finding["reason"]["kind"].clone()
    };
    assert_eq!(reason_of("suspend-check"), "simd-in-method");
    assert_eq!(reason_of("bounds-check"), "variable-stride");
    let overview = unwrapped(sandbox.run("report --cfg art.cfg"));
    assert_has(&overview, &["Loop B4 was not vectorised: it has 5 blocks"]);
}

#[test]
fn a_large_callee_is_why_a_call_stayed() {
    let report = real("x86_64").report("runAll --cfg art.cfg --passes");
    let call = ir(method(&report, "runAll"), "i86");
    assert_has(call["text"].as_str().unwrap(), &["Kernels.sieve"]);
    assert_eq!(call["reason"]["kind"], "large-callee");
}

#[test]
fn json_has_passes_only_when_asked() {
    let sandbox = real("arm64");
    let report = sandbox.report("sieve --cfg art.cfg");
    assert!(!report.to_string().contains("made_by"));
    let report = sandbox.report("sieve --cfg art.cfg --passes");
    let sieve = method(&report, "sieve");
    let bce = items(&sieve["passes"]).find(|pass| pass["name"] == "BCE").unwrap();
    assert_eq!(bce["removed"], serde_json::json!(["i60", "i28"]));
    let reasons: HashMap<_, _> = items(&sieve["loops"])
        .map(|it| (it["header"].as_str().unwrap(), it["reason"]["kind"].as_str()))
        .collect();
    let expected = [
        ("B5", Some("outer-loop")),
        ("B9", Some("can-throw")),
        ("B16", None),
        ("B19", Some("clean-up-loop")),
    ];
    assert_eq!(reasons, HashMap::from(expected));
}

#[test]
fn the_page_holds_changes_and_no_snapshots() {
    let page = real("arm64").run("report sieve --cfg art.cfg --format html").ok().stdout;
    let passes = embedded(&page, "method-0")["passes"].take();
    // The dump has this instruction 68 times. GVN changes its inputs once.
    assert_eq!(passes["passes"].to_string().matches("i46 BoundsCheck").count(), 2);
    assert!(items(&passes["shapes"]).count() < 6);
}

#[test]
fn passes_need_a_dump_and_a_format_that_shows_them() {
    let sandbox = real("arm64");
    assert_eq!(sandbox.run("report sieve --passes").says(&["--cfg"]).status, Some(2));
    let dot = sandbox.run("report sieve --passes --cfg art.cfg --format dot");
    assert_eq!(dot.says(&["text, JSON or HTML"]).status, Some(2));
}

const IN_LOOP: &str = "loop:B1 outer_loop:none";

/// A method whose loop B1 has a call with a reload behind it, in passes with these `titles`. All
/// but the first have `i3` before the loop.
fn calling_loop(titles: &[&str]) -> String {
    let blocks = |number: usize, has_code: bool| {
        let code = |lines: &'static [(u32, &str)]| if has_code { lines } else { &[] };
        let inside = [
            "i3 Mul [i1,i1]",
            "i4 InvokeInterface [l0] method_name:a.I.g liveness:8",
            "v5 ParallelMove liveness:10 moves:[16(sp)->x1,x2->x3]",
            "v6 If [i4]",
        ]
        .map(|text| format!("{text} {IN_LOOP}"));
        let mut entry: Vec<dump::Ir> = vec![
            ("l0 ParameterValue loop:none klass:a.I exact:false", &[]),
            ("i1 ParameterValue loop:none", &[]),
            ("i3 Mul [i1,i1] loop:none", code(&[(0, NOP)])),
        ];
        let mut body: Vec<dump::Ir> = vec![
            (&inside[1], code(&[(4, "d63f03c0\tblr lr")])),
            (&inside[2], code(&[(8, "b94013e1\tldr w1, [sp, #16]")])),
            (&inside[3], code(&[(12, "35ffffc0\tcbnz w0, #-0x8 (addr 0x4)")])),
        ];
        if number == 0 {
            entry.pop();
            body.insert(0, (&inside[0], &[]));
        }
        [dump::block("B0", &["B1"], &entry), dump::block("B1", &["B1"], &body)]
    };
    let passes = titles.iter().enumerate();
    let passes = passes.map(|(at, title)| dump::pass(title, &blocks(at, at == titles.len() - 1)));
    dump::metadata("arm64") + &dump::header(METHOD) + &passes.collect::<String>()
}

fn sampled(dump: String) -> Sandbox {
    let mut recording = Recording::with_symbol(METHOD);
    for offset in [0, 4, 8, 12].repeat(30) {
        recording.hit(offset, 1);
    }
    built(dump, &recording)
}

#[test]
fn a_move_out_of_a_loop_a_receiver_and_a_reload_are_told() {
    let titles = ["inliner (before)", "inliner (after)", "register (after)", "disassembly (after)"];
    let titles = [&["builder (after)", "licm (after)"], &titles[..]].concat();
    let text = unwrapped(sampled(calling_loop(&titles)).run("report C.f --cfg art.cfg --passes"));
    assert_has(
        &text,
        &[
            "licm moved it out of loop B1, to B0",
            "licm moved i3 Mul out of loop B1",
            "its receiver is a.I exact:false",
            "v5 reloads 1 value kept on the stack across the call i4",
            "Changed nothing: inliner, register",
        ],
    );
}

#[test]
fn newer_baseline_passes_have_their_plain_names() {
    let titles = ["builder", "inliner", "register", "disassembly"]
        .map(|pass| format!("{pass} (baseline after)"));
    let sandbox = sampled(calling_loop(&titles.each_ref().map(String::as_str)));
    let report = sandbox.report("--cfg art.cfg --passes");
    let method = method(&report, "C.f");
    assert!(instructions(method).all(|it| it["made_by"] == "builder"));
    assert_eq!(method["loops"][0]["reason"]["kind"], "baseline");
}

#[test]
fn a_damaged_or_missing_pass_costs_only_the_history() {
    let whole = calling_loop(&["builder (after)", "licm (after)", "disassembly (after)"]);
    let sandbox = sampled(whole.replacen("end_cfg", "", 1));
    let outcome = sandbox.run("report C.f --cfg art.cfg --passes");
    outcome.prints(&["no passes"]).says(&["a pass breaks off"]);
    let sandbox = sampled(
        calling_loop(&["builder (after)"; 1002]) + &whole[whole.rfind("begin_cfg").unwrap()..],
    );
    sandbox.run("report C.f --cfg art.cfg --passes").prints(&["no passes"]).says(&["1,000 passes"]);
}

#[test]
fn diff_shows_the_ir_that_came_and_went_whatever_its_ids() {
    let version = |ir: [&str; 4]| {
        let lines = [[(0, NOP)], [(4, NOP)], [(8, NOP)], [(12, ir[3].split('|').nth(1).unwrap())]];
        let texts = ir.map(|text| text.split('|').next().unwrap());
        let code: Vec<dump::Ir> = texts.into_iter().zip(lines.iter().map(|it| &it[..])).collect();
        let last = dump::pass("disassembly (after)", &[dump::block("B0", &[], &code)]);
        let dump = dump::metadata("arm64") + &dump::header(METHOD) + &last;
        sampled(dump).report("--cfg art.cfg").to_string()
    };
    let before = [
        "i1 ArrayGet [l0,i9]",
        "i2 Add [i1,i9]",
        "i3 Add [i2,i9]",
        "i4 Div [i3,i9]|1ac10c00\tsdiv w0, w0, w1",
    ];
    let after = [
        "i12 ArrayGet [l1,i7]",
        "i13 Add [i12,i7]",
        "i14 Add [i13,i7]",
        "i15 Shr [i14,i7]|1ac12800\tasr w0, w0, w1",
    ];
    let sandbox = Sandbox::new();
    sandbox.write("a.json", version(before)).write("b.json", version(after));
    let text = unwrapped(sandbox.run("diff a.json b.json C.f"));
    assert_has(&text, &["Changed IR", "- i4 Div [i3,i9]", "+ i15 Shr [i14,i7]"]);
    let diff = sandbox.run("diff a.json b.json C.f --format json").ok().json();
    let edits = items(&diff["methods"][0]["blocks"][0]["ir_edits"]);
    let edits: Vec<_> = edits.map(|it| [&it["kind"], &it["text"]]).collect();
    assert_eq!(edits, [["removed", "i4 Div [i3,i9]"], ["added", "i15 Shr [i14,i7]"]]);
}
