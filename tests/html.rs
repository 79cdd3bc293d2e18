//! The data and geometry in the HTML page. `tests/browser` tests what the page does with them.

mod support;

use serde_json::Value;
use support::recording::{BASE, CYCLES, ODEX, Recording, START};
use support::{Outcome, Sandbox, dump, embedded, items, some_items, testdata};

fn method_count(page: &str) -> usize {
    page.matches("application/json\" id=\"method-").count()
}

fn bench(isa: &str, recording: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy("art.cfg", &testdata(&format!("{isa}/art.cfg.zst")));
    sandbox.copy("perf.data", &testdata(&format!("{isa}/{recording}")));
    sandbox
}

fn page(sandbox: &Sandbox, args: &str) -> String {
    sandbox.run(&format!("report --cfg art.cfg -o page.html {args}")).ok();
    sandbox.read("page.html")
}

/// Left, top, right and bottom.
fn sides(shape: &Value) -> [i64; 4] {
    let [x, y, width, height] =
        ["x", "y", "width", "height"].map(|key| shape[key].as_i64().unwrap());
    [x, y, x + width, y + height]
}

fn overlap(a: [i64; 4], b: [i64; 4]) -> bool {
    a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3]
}

#[track_caller]
fn assert_each_block_is_drawn_once_and_apart(drawing: &Value, blocks: usize) {
    let nodes = || items(&drawing["nodes"]);
    let mut drawn: Vec<_> = nodes().flat_map(|node| items(&node["blocks"])).map(index).collect();
    drawn.sort_unstable();
    assert!(drawn.into_iter().eq(0..blocks));
    let boxes: Vec<_> = nodes().map(sides).collect();
    for (at, &one) in boxes.iter().enumerate() {
        assert!(!boxes[..at].iter().any(|&other| overlap(one, other)), "node {at} overlaps");
    }
}

fn index(number: &Value) -> usize {
    number.as_u64().unwrap() as usize
}

#[test]
fn blocks_have_the_figures_of_the_json_for_every_event() {
    let sandbox = bench("arm64", "perf.data");
    let page = page(&sandbox, "runAll");
    let method = embedded(&page, "method-0");
    for (number, event) in ["cpu-cycles", "instructions"].into_iter().enumerate() {
        let report = sandbox.report(&format!("--cfg art.cfg runAll --primary-event {event}"));
        let expected = &report["methods"][0]["blocks"];
        assert_eq!(items(&method["blocks"]).count(), some_items(expected).count());
        assert!(items(expected).any(|it| it["costs"][event]["count"].is_u64()));
        assert!(items(expected).any(|it| it["hotness"].is_string()));
        for (block, expected) in items(&method["blocks"]).zip(items(expected)) {
            let cost = &block["figures"]["costs"][number];
            assert_eq!(cost["count"], expected["costs"][event]["count"]);
            assert_eq!(cost["flag"], expected["hotness"]);
        }
    }
}

#[test]
fn a_loops_box_holds_just_its_blocks_and_its_exits_lie_below() {
    let sandbox = bench("x86_64", "perf.data");
    let (page, report) = (page(&sandbox, ""), sandbox.report("--cfg art.cfg"));
    let mut exits = 0;
    for (number, expected) in items(&report["methods"]).enumerate() {
        let method = embedded(&page, &format!("method-{number}"));
        let (full, blocks) = (&method["full"], items(&expected["blocks"]).count());
        for drawing in [full, &method["folded"]].into_iter().filter(|found| !found.is_null()) {
            assert_each_block_is_drawn_once_and_apart(drawing, blocks);
        }
        for drawn in items(&full["loops"]) {
            let members = &expected["loops"][index(&drawn["index"])]["blocks"];
            let is_member = |node: &Value| {
                let name = &expected["blocks"][index(&node["blocks"][0])]["name"];
                items(members).any(|member| member == name)
            };
            for node in items(&full["nodes"]) {
                assert_eq!(overlap(sides(node), sides(drawn)), is_member(node));
            }
            for edge in items(&full["edges"]).filter(|edge| edge["kind"] == "normal") {
                let [from, to] = ["from", "to"].map(|end| &full["nodes"][index(&edge[end])]);
                if is_member(from) && !is_member(to) {
                    assert!(sides(to)[1] > sides(drawn)[3], "{}", expected["name"]);
                    exits += 1;
                }
            }
        }
    }
    assert!(exits > 20);
}

#[test]
fn with_method_no_other_is_named() {
    let sandbox = bench("x86_64", "linux-perf.data");
    let page = page(sandbox.copy("base.odex", &testdata("x86_64/base.odex")), "collatz");
    assert_eq!(method_count(&page), 1);
    for private in ["runAll", "sieve", "Main.main", env!("CARGO_TARGET_TMPDIR")] {
        assert!(!page.contains(private), "{private}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn source_text_needs_embed_source() {
    const LINK_BASE: u64 = 0x40_0000;
    const TEXT: &str = "trade secret";
    let sandbox = Sandbox::new();
    sandbox.write("f.c", format!("int f(int x) {{ return x + 1; /* {TEXT} */ }}\n"));
    let mut compiler = std::process::Command::new("cc");
    compiler.args(["-g", "-static", "-nostdlib", "-Wl,-e,f", "f.c", "-o", "program"]);
    assert!(compiler.current_dir(sandbox.path("")).status().unwrap().success());
    let program = std::fs::read(sandbox.path("program")).unwrap();
    let entry = object::Object::entry(&object::File::parse(&*program).unwrap());
    let mut recording = Recording::new(std::env::consts::ARCH, &[CYCLES]);
    recording.map("/bin/program", LINK_BASE, 0x2000, 0, 5).sample(0, entry, 1);
    sandbox.write("perf.data", recording.bytes());

    let page =
        |args| sandbox.run(&format!("report --format html --symfs program {args}")).ok().stdout;
    let plain = page("");
    assert_eq!(embedded(&plain, "method-0")["summary"]["lines"][0]["label"], "f.c:1");
    assert!(!plain.contains(TEXT));
    assert!(page("--embed-source").contains(TEXT));
}

#[test]
fn methods_that_are_left_out_are_counted() {
    let sandbox = bench("x86_64", "perf.data");
    let methods = items(&sandbox.report("--cfg art.cfg")["methods"]).count();
    let (few, all) = (page(&sandbox, "--top 2"), page(&sandbox, "--all"));
    assert_eq!((method_count(&few), method_count(&all)), (2, methods));
    assert_eq!(embedded(&few, "report")["leftOut"]["methods"], methods - 2);
    assert!(embedded(&all, "report")["leftOut"].is_null());
}

#[test]
fn symbols_past_the_end_of_the_list_are_counted() {
    let names: Vec<_> = (0..310).map(|number| format!("int a.C.m{number}()")).collect();
    let symbols: Vec<_> =
        names.iter().zip(0..).map(|(name, number)| (64 * number, 64, name.as_bytes())).collect();
    let mut recording = Recording::new("aarch64", &[CYCLES]);
    recording.file(ODEX, BASE, &symbols);
    (0..310).for_each(|number| _ = recording.sample(0, BASE + 64 * number, 1));
    let sandbox = Sandbox::new();
    sandbox.write("perf.data", recording.bytes()).run("report -o page.html").ok();
    let report = embedded(&sandbox.read("page.html"), "report");
    assert_eq!(items(&report["symbols"]).count(), 300);
    assert_eq!(report["leftOut"]["methods"], 10);
}

#[test]
fn a_stale_dump_is_mentioned_without_its_path() {
    let mut recording = Recording::new("aarch64", &[CYCLES]);
    recording.file(ODEX, BASE, &[(0, 8, b"int a.C.kept()"), (64, 8, b"int a.C.changed()")]);
    recording.sample(0, BASE, 1).sample(0, BASE + 64, 1);
    let sandbox = Sandbox::new();
    sandbox.write("perf.data", recording.bytes());
    let page_with = |length: u32| {
        let nops = |count: u32| Vec::from_iter((0..count).map(|at| (4 * at, dump::NOP)));
        let kept = dump::compilation("int a.C.kept()", &nops(2));
        let changed = dump::compilation("int a.C.changed()", &nops(length));
        sandbox.write("art.cfg", dump::metadata("arm64") + &kept + &changed);
        page(&sandbox, "kept")
    };
    let warnings = |page: &str| -> Vec<String> {
        let report = embedded(page, "report");
        let all = items(&report["diagnostics"]).filter(|it| it["severity"] == "warning");
        all.map(|it| it["text"].as_str().unwrap().to_owned()).collect()
    };
    assert_eq!(warnings(&page_with(2)), [""; 0]);
    let page = page_with(20);
    assert!(warnings(&page)[0].contains("dump is stale"));
    assert!(!page.contains("art.cfg") && !page.contains("C.changed"));
}

#[test]
fn threads_do_not_change_the_page() {
    let sandbox = bench("arm64", "perf.data");
    let [one, many] = ["1", "4"].map(|threads| {
        let mut command = sandbox.command(["report", "--cfg", "art.cfg", "--format", "html"]);
        Outcome::of(command.env("RAYON_NUM_THREADS", threads)).ok().bytes
    });
    assert!(one == many);
}

/// The browser tests read these inputs too, from `testdata/branches`.
#[test]
fn edges_and_instructions_have_their_branch_records() {
    let back = (12, "54ffffa1\tb.ne #-0xc (addr 0x0)");
    let blocks = [
        dump::block("B0", &["B1"], &[("i0 Add loop:B0", &[(0, dump::NOP), (4, dump::NOP)])]),
        dump::block("B1", &["B0"], &[("v1 If loop:B0", &[(8, dump::NOP), back])]),
    ];
    let pass = dump::pass("disassembly (after)", &blocks);
    let cfg = dump::metadata("arm64") + &dump::header(dump::METHOD) + &pass;
    let head = BASE + START;
    let mut recording = Recording::with_symbol(dump::METHOD);
    recording.branches(head, &[1, 4, 6, 8].map(|cycles| (head + 12, head, cycles, false)));
    assert!(cfg == include_str!("../testdata/branches/art.cfg"));
    assert!(recording.bytes() == include_bytes!("../testdata/branches/perf.data"));

    let sandbox = Sandbox::new();
    sandbox.write("art.cfg", cfg).write("perf.data", recording.bytes());
    let method = embedded(&page(&sandbox, ""), "method-0");
    // The oldest record has no start, so it times no run.
    let cycles = serde_json::json!({"runs": 3, "avg": 6, "min": 4, "max": 8});
    assert_eq!(method["instructions"][3]["cycles"], cycles);
    let back = items(&method["full"]["edges"]).find(|edge| edge["to"] == 0).unwrap();
    assert_eq!(back["count"], 4);
}

/// The data of a method with one instruction in each block, and a sample in every 50th.
fn drawn(blocks: usize, successors: impl Fn(usize) -> Vec<usize>) -> Value {
    let block = |at: usize| {
        let onwards = successors(at).into_iter().filter(|&to| to < blocks);
        let names: Vec<String> = onwards.map(|to| format!("B{to}")).collect();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        dump::block(
            &format!("B{at}"),
            &names,
            &[("i0 Add loop:none", &[(4 * at as u32, dump::NOP)])],
        )
    };
    let pass = dump::pass("disassembly (after)", &(0..blocks).map(block).collect::<Vec<_>>());
    let mut recording = Recording::new("aarch64", &[CYCLES]);
    recording.file(ODEX, BASE, &[(START, 4 * blocks as u32, dump::METHOD.as_bytes())]);
    for at in (0..blocks as u64).step_by(50) {
        recording.hit(4 * at, 1);
    }
    let sandbox = Sandbox::new();
    sandbox.write("art.cfg", dump::metadata("arm64") + &dump::header(dump::METHOD) + &pass);
    sandbox.write("perf.data", recording.bytes());
    embedded(&page(&sandbox, ""), "method-0")
}

#[test]
fn huge_and_odd_graphs_are_drawn() {
    type Successors = fn(usize) -> Vec<usize>;
    let shapes: [(usize, Successors); 6] = [
        (2000, |at| if at % 3 == 0 { vec![at + 1, at + 2] } else { vec![at + 3 - at % 3] }),
        (12_000, |at| vec![at + 1]),
        (3000, |at| vec![at + 1, 2999]),
        (3000, |at| vec![at + 1, at * 7919 % 3000, at]),
        (502, |at| if at == 0 { (1..=500).collect() } else { vec![0, 501] }),
        (100, |_| Vec::new()),
    ];
    for (blocks, successors) in shapes {
        let method = drawn(blocks, successors);
        assert_each_block_is_drawn_once_and_apart(&method["full"], blocks);
        assert_each_block_is_drawn_once_and_apart(&method["folded"], blocks);
    }
}

#[test]
fn a_slow_path_is_reached_without_crossing_a_block() {
    let method = embedded(&page(&bench("x86_64", "perf.data"), "runAll"), "method-0");
    for drawing in [&method["full"], &method["folded"]] {
        let slow = Vec::from_iter(items(&drawing["edges"]).filter(|it| it["kind"] == "slow-path"));
        assert!(slow.len() > 10);
        for edge in slow {
            let points: Vec<[i64; 2]> = serde_json::from_value(edge["points"].clone()).unwrap();
            for step in points.windows(2) {
                let ([x, y], [to_x, to_y]) = (step[0], step[1]);
                let line = [x.min(to_x), y.min(to_y), x.max(to_x), y.max(to_y)];
                assert!(!items(&drawing["nodes"]).any(|node| overlap(sides(node), line)));
            }
        }
    }
}

#[test]
fn a_call_leads_to_the_overload_that_its_inputs_fit() {
    let call = |inputs: &str, more: &str| format!("v9 {inputs} method_name:a.C.f {more} loop:none");
    let calls = [
        (call("InvokeVirtual [l0]", ""), Some(0)),
        (call("InvokeVirtual [l0,i3]", ""), None),
        (call("InvokeVirtual [l0,l1,z2]", ""), Some(1)),
        (
            call("InvokeStaticOrDirect [d1,j2]", "method_load_kind:RuntimeCall clinit_check:none"),
            Some(2),
        ),
    ];
    let lines = [0, 4, 8, 12].map(|offset| [(offset, "d63f03c0\tblr lr")]);
    let code = Vec::from_iter(calls.iter().zip(&lines).map(|((ir, _), line)| (&**ir, &line[..])));
    let pass = dump::pass("disassembly (after)", &[dump::block("B0", &[], &code)]);
    let sampled = ["int a.C.f()", "int a.C.f(a.D, boolean)", "int a.C.f(double)"];
    let others = [sampled[1], sampled[2], "int a.C.f(int)"].map(|name| dump::nops(name, 4));
    let mut recording = Recording::new("aarch64", &[CYCLES]);
    let symbols = sampled.iter().zip(0..).map(|(name, at)| (64 * at, 16, name.as_bytes()));
    recording.file(ODEX, BASE, &Vec::from_iter(symbols));
    (0..3).for_each(|at| _ = recording.sample(0, BASE + 64 * at, 9 - at));
    let sandbox = Sandbox::new();
    let caller = dump::header(sampled[0]) + &pass;
    sandbox.write("art.cfg", dump::metadata("arm64") + &caller + &others.concat());
    let method = embedded(&page(sandbox.write("perf.data", recording.bytes()), ""), "method-0");
    let targets = items(&method["instructions"]).map(|it| it["target"]["method"].as_u64());
    assert_eq!(Vec::from_iter(targets), calls.map(|(_, expected)| expected));
}

/// `one` and `two` each call a `helper` of their own, and `three` calls one that has no samples.
#[test]
#[cfg(target_os = "linux")]
fn static_functions_of_one_name_keep_their_links() {
    use object::{Object, ObjectSymbol};
    let sandbox = Sandbox::new();
    for name in ["one", "two", "three"] {
        let code =
            format!("static int helper() {{ return 1; }} int {name}() {{ return helper(); }}");
        sandbox.write(&format!("{name}.c"), code);
    }
    let mut compiler = std::process::Command::new("cc");
    compiler.args(["-static", "-nostdlib", "-Wl,-e,one", "one.c", "two.c", "three.c", "-o", "p"]);
    assert!(compiler.current_dir(sandbox.path("")).status().unwrap().success());
    let program = std::fs::read(sandbox.path("p")).unwrap();
    let program = object::File::parse(&*program).unwrap();
    let addresses = |name| program.symbols().filter(move |it| it.name() == Ok(name));
    let mut recording = Recording::new(std::env::consts::ARCH, &[CYCLES]);
    recording.map("/bin/p", 0x40_0000, 0x2000, 0, 5);
    let callers = ["one", "two", "three"].into_iter().flat_map(addresses);
    for (symbol, rank) in callers.chain(addresses("helper").take(2)).zip(0..) {
        recording.sample(0, symbol.address(), 9 - rank);
    }
    sandbox.write("perf.data", recording.bytes());
    let page = sandbox.run("report --format html --symfs p").ok().stdout;
    let callees = [0, 1, 2].map(|number| {
        let method = embedded(&page, &format!("method-{number}"));
        items(&method["instructions"]).find_map(|it| it["target"]["method"].as_u64())
    });
    assert_eq!(callees, [Some(3), Some(4), None]);
}

#[test]
fn code_that_has_no_name_but_its_mark_goes_by_its_place() {
    let sandbox = Sandbox::new();
    sandbox.write("perf.data", Recording::with_symbol("[DEDUPED]").hit(0, 1).bytes());
    let report = embedded(&sandbox.run("report --format html").ok().stdout, "report");
    assert_eq!(report["symbols"][0]["label"], format!("shared code at base.odex+{START:#x}"));
}

#[test]
fn a_huge_method_is_cut_to_its_hot_regions() {
    let method = drawn(40_000, |at| if at % 10 == 9 { vec![at + 1, at - 8] } else { vec![at + 1] });
    assert_eq!(items(&method["instructions"]).filter(|it| it["figures"].is_object()).count(), 800);
    let kept = items(&method["instructions"]).count();
    assert!((800 * 9 - 4..8000).contains(&kept), "{kept}");
    let statement = method["excerpt"].as_str().unwrap();
    assert!(statement.contains("of its 40,000 instructions, which have none of its cost"));
    assert_each_block_is_drawn_once_and_apart(&method["full"], kept);
    let left_out = items(&method["full"]["nodes"]).filter_map(|node| node["leftOut"].as_u64());
    assert_eq!(left_out.sum::<u64>() as usize, 40_000 - kept);
    for (number, block) in items(&method["blocks"]).enumerate() {
        let instruction = &method["instructions"][index(&block["entry"])];
        assert_eq!(instruction["block"], number);
        assert_eq!(block["name"], format!("B{}", index(&instruction["offset"]) / 4));
    }
}
