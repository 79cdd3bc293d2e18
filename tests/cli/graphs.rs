//! Loops in machine code. The expected ones are those in the sources of `testdata/graphs/`.

use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SymbolKind};
use serde_json::{Value, json};

use crate::support::recording::{self, BASE};
use crate::support::{Sandbox, cfg, count, instructions, items, testdata, unpacked};

const BUILDS: [&str; 11] = [
    "x86_64-gcc",
    "x86_64-gcc-O0",
    "x86_64-gcc-fixed",
    "x86_64-gcc-stripped",
    "x86_64-clang",
    "x86_64-clang-O0",
    "x86-gcc-stripped",
    "arm64-gcc",
    "arm64-clang",
    "arm-gcc",
    "riscv64-gcc",
];
const EVENT: &str = "cpu-cycles";

/// A file of `testdata/graphs/`, as `shapes` in a sandbox.
struct Program {
    sandbox: Sandbox,
    bytes: Vec<u8>,
    machine: &'static str,
}

impl Program {
    fn new(build: &str) -> Self {
        let bytes = unpacked(&testdata(&format!("graphs/{build}.zst")));
        let machine = match build.split('-').next().unwrap() {
            "x86" => "i686",
            "arm" => "armv7l",
            "arm64" => "aarch64",
            "riscv64" => "riscv64",
            _ => "x86_64",
        };
        let sandbox = Sandbox::new();
        sandbox.write("shapes", &bytes);
        Self { sandbox, bytes, machine }
    }

    /// The name and the file offset of each function.
    fn functions(&self) -> Vec<(String, u64)> {
        let file = object::File::parse(&self.bytes[..]).unwrap();
        let first = file.segments().next().unwrap().address();
        let mask = if self.machine == "armv7l" { !1 } else { !0 };
        let symbols = file.symbols().chain(file.dynamic_symbols()).filter(|symbol| {
            let is_code = symbol.kind() == SymbolKind::Text;
            symbol.size() > 0 && (is_code || symbol.name().unwrap().ends_with(".cold"))
        });
        symbols.map(|it| (it.name().unwrap().to_owned(), (it.address() & mask) - first)).collect()
    }

    fn start(&self, name: &str) -> u64 {
        self.functions().into_iter().find(|(found, _)| found == name).expect(name).1
    }

    fn report(&self, samples: impl IntoIterator<Item = u64>) -> Value {
        let recording = recording::of_addresses(self.machine, "/app/shapes", samples);
        self.sandbox.write("perf.data", recording.bytes()).report("--all")
    }

    /// The graph of one function, with a sample on its first instruction.
    fn graph(&self, name: &str) -> Value {
        named(&self.report([self.start(name)]), name).clone()
    }
}

fn named<'a>(report: &'a Value, name: &str) -> &'a Value {
    items(&report["methods"]).find(|method| method["name"] == name).expect(name)
}

fn block<'a>(method: &'a Value, name: &Value) -> &'a Value {
    items(&method["blocks"]).find(|block| block["name"] == *name).unwrap()
}

/// The depth of each loop, sorted.
fn depths(method: &Value) -> Vec<usize> {
    let depth = |inner: &Value| {
        let holds = |outer: &&Value| items(&outer["blocks"]).any(|name| *name == inner["header"]);
        items(&method["loops"]).filter(holds).count()
    };
    let mut depths: Vec<_> = items(&method["loops"]).map(depth).collect();
    depths.sort_unstable();
    depths
}

#[test]
fn every_build_has_the_loops_of_the_source() {
    for build in BUILDS {
        let program = Program::new(build);
        let report = program.report(program.functions().into_iter().map(|(_, start)| start));
        // The exception tables of 32-bit ARM are not read.
        let retry: &[usize] = if build == "arm-gcc" { &[] } else { &[1] };
        for (name, expected) in [
            ("threaded", &[1, 2][..]),
            ("direct", &[1]),
            ("rows", &[1, 2]),
            ("forward", &[]),
            ("split", &[1, 2]),
            ("retry", retry),
        ] {
            assert_eq!(depths(named(&report, name)), expected, "{build}: {name}");
        }
    }
}

#[test]
fn handlers_have_their_opcodes_and_their_own_blocks() {
    for build in BUILDS {
        let program = Program::new(build);
        let (graph, start) = (program.graph("threaded"), program.start("threaded"));
        let offsets = instructions(&graph).map(|it| start + it["offset"].as_u64().unwrap());
        let report = program.report(offsets);
        let method = named(&report, "threaded");
        let [outer, inner] = [0, 1].map(|index| &method["loops"][index]);
        assert_eq!(outer["header"], "Dispatch", "{build}");
        let mut cases: Vec<_> =
            items(&outer["handlers"]).map(|it| it["cases"].to_string()).collect();
        cases.sort();
        assert_eq!(cases, ["[1,5]", "[2]", "[3]", "[4]", "[6]"], "{build}");
        let repeat = items(&outer["handlers"]).find(|it| it["cases"] == json!([4])).unwrap();
        assert!(count(repeat, EVENT) >= count(inner, EVENT), "{build}: its loop is its own");
        let all: u64 = items(&outer["handlers"]).map(|it| count(it, EVENT)).sum();
        assert!(all <= count(outer, EVENT), "{build}: no block counts twice");
    }
}

#[test]
fn a_call_to_a_function_named_nop_is_no_padding() {
    for build in ["x86_64-gcc", "x86_64-clang", "arm64-gcc"] {
        let graph = Program::new(build).graph("direct");
        let calls =
            instructions(&graph).filter(|it| it["text"].as_str().unwrap().contains("op_nop"));
        assert_eq!(calls.count(), 1, "{build}");
    }
}

#[test]
fn a_dispatch_has_as_many_edges_as_jumps_and_handlers_together() {
    let program = Program::new("big");
    let graph = program.graph("big");
    assert_eq!(depths(&graph), [1]);
    // Each of the 1,025 jumps has a range check with two edges before it.
    assert_eq!(items(&graph["edges"]).count(), 3 * 1025 + 1024);
    for format in ["text", "dot", "html"] {
        program.sandbox.run(&format!("report big --all --format {format}")).prints(&["big"]);
    }
    program.sandbox.run("--perf-data perf.data").ok();
    assert_eq!(cfg::accepted_names(&program.sandbox.read("perf-annotated.cfg")).len(), 1);
}

#[test]
fn a_branch_record_counts_on_both_edges_of_a_dispatch() {
    let program = Program::new("x86_64-gcc");
    let (graph, start) = (program.graph("threaded"), BASE + program.start("threaded"));
    let address = |instruction: &Value| start + instruction["offset"].as_u64().unwrap();
    let entry = items(&graph["blocks"]).next().unwrap();
    let handler = block(&graph, &block(&graph, &json!("Dispatch"))["successors"][2]);
    let from = address(items(&entry["instructions"]).last().unwrap());
    let to = address(&handler["instructions"][0]);
    let mut recording = recording::of_addresses("x86_64", "/app/shapes", []);
    recording.branch_type = recording::ANY_BRANCH;
    recording.branches(to, &[(from, to, 0, false)]);
    let report = program.sandbox.write("perf.data", recording.bytes()).report("");
    let taken = items(&named(&report, "threaded")["edges"]).filter(|edge| edge["taken"] == 1);
    let ends: Vec<_> = taken.map(|edge| json!([edge["from"], edge["to"]])).collect();
    assert_eq!(ends, [json!([entry["name"], "Dispatch"]), json!(["Dispatch", handler["name"]])]);
}

#[test]
fn calls_that_never_return_and_the_stack_retry_of_go_close_no_loop() {
    let program = Program::new("by-hand");
    for name in ["own_callee", "imported_callee", "go_step"] {
        assert_eq!(depths(&program.graph(name)), [0; 0], "{name}");
    }
}

#[test]
fn reading_past_the_end_of_a_table_invents_no_instructions() {
    let graph = Program::new("by-hand").graph("unbounded");
    assert_eq!((instructions(&graph).count(), depths(&graph).len()), (10, 0));
    // As release 0.1.0 gives it.
    assert_eq!(graph["code_hash"], "e1d17bff997ff552");
}

#[test]
fn the_samples_of_a_cold_part_count_in_the_loop_that_passes_through_it() {
    for (build, function, part) in [
        ("x86_64-gcc", "split", "split.cold"),
        ("x86_64-gcc-fixed", "split", "split.cold"),
        ("x86_64-gcc", "retry", "retry.cold"),
        ("x86_64-clang", "split", "split.cold"),
        ("arm64-gcc", "split", "split.cold"),
        ("by-hand", "outlined", "outlined.cold.1"),
    ] {
        let program = Program::new(build);
        let report = program.report([program.start(part); 3]);
        assert_eq!(items(&report["methods"]).count(), 1, "{build}: {part}");
        let method = named(&report, function);
        assert_eq!(count(&method["loops"][0], EVENT), 3, "{build}: {part}");
        let sampled = instructions(method).find(|it| it["costs"].get(EVENT).is_some()).unwrap();
        let (found, address) = (&method["cold_parts"][0], method["address"].as_u64().unwrap());
        assert_eq!(sampled["offset"], found["offset"]);
        assert_eq!(found["address"], address + program.start(part) - program.start(function));
    }
}

#[test]
fn a_cold_part_has_its_own_source_lines() {
    let program = Program::new("x86_64-gcc");
    let report = program.report([program.start("split.cold")]);
    let source = std::fs::read_to_string(testdata("graphs/shapes.cpp")).unwrap();
    let line = source.lines().position(|line| line.contains("note(sum)")).unwrap() + 1;
    assert_eq!(named(&report, "split")["lines"][0]["line"], line);
}

#[test]
fn a_stripped_file_has_its_cold_parts_in_the_unwind_table() {
    for build in ["x86_64-gcc-stripped", "x86-gcc-stripped"] {
        // The linker puts cold code first: the function `note`, and then the part of `split`.
        let program = Program::new(build);
        let file = object::File::parse(&program.bytes[..]).unwrap();
        let text = file.section_by_name(".text").unwrap().address();
        let note = file.dynamic_symbols().find(|it| it.name() == Ok("note")).unwrap();
        assert_eq!(note.address(), text);
        let report = program.report([note.address() + note.size()]);
        assert_eq!(count(&named(&report, "split")["loops"][0], EVENT), 1, "{build}");
    }
}

#[test]
fn a_report_that_lists_cold_parts_apart_has_the_same_code() {
    for build in ["x86_64-gcc", "x86_64-gcc-stripped", "x86_64-clang"] {
        let program = Program::new(build);
        program.sandbox.copy("old.json", &testdata(&format!("graphs/{build}-v1.json.zst")));
        let old: Value = serde_json::from_str(&program.sandbox.read("old.json")).unwrap();
        let mut samples = Vec::new();
        for method in items(&old["methods"]) {
            for it in instructions(method).filter(|it| it["costs"].get(EVENT).is_some()) {
                let address = method["address"].as_u64().unwrap() + it["offset"].as_u64().unwrap();
                samples.extend((0..count(it, EVENT)).map(|_| address));
            }
        }
        let new = program.report(samples);
        assert!(items(&new["methods"]).count() < items(&old["methods"]).count());
        program.sandbox.write("new.json", new.to_string());
        for files in ["old.json new.json", "new.json old.json"] {
            let arguments = format!("diff {files} --format json --fail-above 1");
            let diff = program.sandbox.run(&arguments).ok().json();
            assert_eq!(items(&diff["methods"]).count(), items(&new["methods"]).count(), "{build}");
            for method in items(&diff["methods"]) {
                assert_eq!(method["code_changed"], false, "{build}: {}", method["name"]);
            }
        }
    }
}
