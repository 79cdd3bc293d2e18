//! Findings that name a cause. The expected ones are those planted in `testdata/causes/`.

use object::{Object, ObjectSection, ObjectSymbol};
use serde_json::Value;

use crate::support::recording::{self, BASE, BRANCH_MISSES, CACHE_MISSES, CYCLES, Recording};
use crate::support::{Sandbox, embedded, instructions, items, optional_items, testdata, unpacked};

const CAUSES: [&str; 11] = [
    "recurrence",
    "pointer-chase",
    "scattered-load",
    "strided",
    "lane-shuffling",
    "remainder",
    "small-call",
    "indirect-call",
    "atomic",
    "divide",
    "data-branch",
];

fn recorded(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy(name, &testdata(&format!("causes/{name}.zst")));
    sandbox.copy("perf.data", &testdata(&format!("causes/{name}.data.zst")));
    sandbox
}

fn is_named(name: &Value, kernel: &str) -> bool {
    name.as_str().unwrap().rsplit("::").next() == Some(kernel)
}

fn findings<'a>(report: &'a Value, kernel: &'a str) -> impl Iterator<Item = &'a Value> {
    optional_items(&report["findings"]).filter(move |it| is_named(&it["method"], kernel))
}

fn causes<'a>(report: &'a Value, kernel: &'a str) -> Vec<&'a str> {
    let kinds = findings(report, kernel).map(|it| it["kind"].as_str().unwrap());
    let mut causes: Vec<&str> = kinds.filter(|kind| CAUSES.contains(kind)).collect();
    causes.dedup();
    causes
}

/// Each of `expected` is a cause, or "" for none, and the kernels that have it.
fn assert_causes(report: &Value, expected: &[(&str, &str)]) {
    let mut wrong = Vec::new();
    for (cause, kernels) in expected {
        for kernel in kernels.split(' ') {
            assert!(items(&report["methods"]).any(|it| is_named(&it["name"], kernel)), "{kernel}");
            let found = causes(report, kernel).join(" ");
            if found != *cause {
                wrong.push(format!("{kernel}: `{found}` instead of `{cause}`"));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

const C_CAUSES: [(&str, &str); 8] = [
    ("divide", "divide"),
    ("pointer-chase", "chase chase_index"),
    ("scattered-load", "scattered scattered_hash scattered_divided"),
    ("strided", "strided strided_rows strided_unknown strided_store"),
    ("recurrence", "recurrence strided_bound"),
    ("atomic", "atomic"),
    ("small-call", "small_call"),
    ("data-branch", "branch"),
];
const C_CONTROLS: &str = "divide_twin divide_control scattered_twin scattered_control strided_twin \
    recurrence_twin recurrence_control atomic_twin atomic_control small_call_twin indirect_twin \
    branch_twin branch_control branch_sorted branch_counted work";

#[test]
fn planted_causes_in_c_are_named_and_twins_and_controls_get_none() {
    for build in ["c-gcc-O0", "c-gcc"] {
        let report = recorded(build).report("");
        assert_causes(&report, &C_CAUSES);
        assert_causes(&report, &[("", C_CONTROLS)]);
        for control in ["small_call_control", "indirect_control"] {
            assert!(causes(&report, control).is_empty(), "{control}");
        }
    }
    let optimised = [
        ("recurrence", "recurrence_hash recurrence_crc recurrence_dot"),
        ("divide", "root"),
        ("indirect-call", "indirect"),
    ];
    assert_causes(&recorded("c-gcc").report(""), &optimised);
}

#[test]
fn planted_causes_in_cpp_are_named() {
    let expected = [
        ("pointer-chase", "chase chase_tree"),
        ("scattered-load", "scattered"),
        ("indirect-call", "indirect"),
        ("atomic", "atomic"),
        ("strided", "strided_product"),
        ("recurrence", "recurrence_horner recurrence_random"),
        ("divide", "divide_float divide_gcd"),
        ("data-branch", "branch_merge"),
        ("lane-shuffling", "shuffling"),
        ("remainder", "remainders"),
        (
            "",
            "scattered_control scattered_control_read branch_control shuffling_twin remainders_twin",
        ),
    ];
    let report = recorded("cpp-clang").report("");
    assert_causes(&report, &expected);
    assert!(findings(&report, "spills").any(|it| it["kind"] == "spill" || it["kind"] == "reload"));
}

#[test]
fn planted_causes_in_rust_are_named_and_its_bounds_checks_are_overhead() {
    let expected = [
        ("divide", "divide"),
        ("pointer-chase", "chase"),
        ("scattered-load", "scattered"),
        ("strided", "strided strided_flat"),
        ("recurrence", "recurrence"),
        ("atomic", "atomic"),
        ("indirect-call", "indirect"),
        ("data-branch", "branch"),
        ("", "divide_twin strided_twin bounds"),
    ];
    let report = recorded("rust").report("");
    assert_causes(&report, &expected);
    // The source indexes five times.
    let bounds = items(&report["methods"]).find(|it| is_named(&it["name"], "bounds")).unwrap();
    let checks = instructions(bounds).filter(|it| it["overhead"] == "bounds-check");
    assert_eq!(checks.filter(|it| it["text"].as_str().unwrap().starts_with('j')).count(), 5);
}

#[test]
fn a_cause_has_its_line_evidence_and_remedy_in_every_format() {
    let sandbox = recorded("c-gcc");
    let report = sandbox.report("divide");
    let finding = findings(&report, "divide").next().unwrap();
    let source = std::fs::read_to_string(testdata("causes/k.c")).unwrap();
    let line = source.lines().position(|it| it.starts_with("KERNEL divide(")).unwrap() + 1;
    assert_eq!(finding["source"]["line"], line);
    let method = items(&report["methods"]).find(|it| it["name"] == "divide").unwrap();
    let division =
        instructions(method).find(|it| it["text"].as_str().unwrap().starts_with("div ")).unwrap();
    assert_eq!(finding["evidence"], Value::from(vec![division["offset"].clone()]));
    assert!(
        finding["text"].as_str().unwrap().ends_with("whose divisor does not change in the loop")
    );
    assert!(finding["possibly"].is_null());

    let text = sandbox.run("report divide").prints(&["reciprocal"]).stdout;
    let marked: Vec<&str> = text.lines().filter(|line| line.contains("◆ divide")).collect();
    assert!(matches!(marked[..], [only] if only.contains(" div ")), "{text}");
    sandbox.run("report divide -o page.html").ok();
    assert_eq!(
        embedded(&sandbox.read("page.html"), "report")["findings"][0]["remedy"],
        finding["remedy"]
    );

    let report = sandbox.report("branch");
    let guess = findings(&report, "branch").next().unwrap();
    assert_eq!(guess["possibly"], true);
    assert!(guess["remedy"].as_str().unwrap().contains("perf record -e cycles,branch-misses"));
}

/// A program of `testdata/causes/` that the tests put samples on.
struct Program {
    sandbox: Sandbox,
    bytes: Vec<u8>,
    machine: &'static str,
}

impl Program {
    fn new(name: &str) -> Self {
        let (sandbox, bytes) = (Sandbox::new(), unpacked(&testdata(&format!("causes/{name}.zst"))));
        sandbox.write("k", &bytes);
        Self {
            sandbox,
            bytes,
            machine: if name.starts_with("arm64") { "aarch64" } else { "x86_64" },
        }
    }

    /// The file offset of a function, and its graph.
    fn function(&self, name: &str) -> (u64, Value) {
        let file = object::File::parse(&self.bytes[..]).unwrap();
        let text = file.section_by_name(".text").unwrap();
        let start = file.symbol_by_name(name).unwrap().address() - text.address()
            + text.file_range().unwrap().0;
        let report = self.report(&recording::of_addresses(self.machine, "/app/k", [start]));
        (start, report["methods"][0].clone())
    }

    /// The file offset and text of each instruction in the kernel's longest innermost loop.
    fn main_loop(&self, kernel: &str) -> Vec<(u64, String)> {
        let (start, method) = self.function(kernel);
        let is_innermost =
            |it: &&Value| items(&method["loops"]).all(|other| other["parent"] != it["header"]);
        let code = |found: &Value| {
            let blocks = items(&method["blocks"])
                .filter(|block| items(&found["blocks"]).any(|it| *it == block["name"]));
            let code = blocks.flat_map(|block| optional_items(&block["instructions"]));
            Vec::from_iter(code.map(|it| {
                (start + it["offset"].as_u64().unwrap(), it["text"].as_str().unwrap().to_owned())
            }))
        };
        items(&method["loops"]).filter(is_innermost).map(code).max_by_key(Vec::len).unwrap()
    }

    fn report(&self, recording: &Recording) -> Value {
        self.sandbox.write("perf.data", recording.bytes()).report("")
    }

    /// With a sample on each instruction of that loop, and 2,000 behind the last that starts with `slow`.
    fn waiting_for(&self, kernel: &str, slow: &str) -> Value {
        let code = self.main_loop(kernel);
        let slow = code.iter().rposition(|(_, text)| text.starts_with(slow)).expect(kernel);
        let addresses = code.iter().map(|it| it.0).chain([code[slow].0 + 4; 2000]);
        self.report(&recording::of_addresses(self.machine, "/app/k", addresses))
    }
}

#[test]
fn arm64_code_has_the_same_causes() {
    let mut wrong = Vec::new();
    for build in ["arm64-gcc", "arm64-clang"] {
        let program = Program::new(build);
        let atomic = if build == "arm64-gcc" { "stlxr" } else { "ldadd" };
        for (kernel, slow, cause) in [
            ("divide", "udiv", "divide"),
            ("root", "fdiv", "divide"),
            ("chase", "ld", "pointer-chase"),
            ("chase_index", "ldr", "pointer-chase"),
            ("scattered", "ldr", "scattered-load"),
            ("scattered_hash", "ldr", "scattered-load"),
            ("scattered_divided", "ldr", "scattered-load"),
            ("strided", "ld", "strided"),
            ("strided_rows", "ldr", "strided"),
            ("strided_unknown", "ldr", "strided"),
            ("strided_store", "str", "strided"),
            ("recurrence", "fadd", "recurrence"),
            ("recurrence_hash", "mul", "recurrence"),
            ("recurrence_crc", "ldr", "recurrence"),
            ("atomic", atomic, "atomic"),
            ("scattered_twin", "ld", ""),
            ("scattered_control", "ld", ""),
            ("strided_twin", "ld", ""),
            ("recurrence_twin", "fadd", ""),
            ("recurrence_control", "ld", ""),
            ("divide_twin", "ld", ""),
        ] {
            let found = causes(&program.waiting_for(kernel, slow), kernel).join(" ");
            if found != cause {
                wrong.push(format!("{build} {kernel}: `{found}` instead of `{cause}`"));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_recorded_counter_confirms_or_refutes() {
    let program = Program::new("c-gcc");
    for (kernel, counter, kind) in
        [("branch", BRANCH_MISSES, "data-branch"), ("scattered", CACHE_MISSES, "scattered-load")]
    {
        let code = program.main_loop(kernel);
        let behind_load = code.iter().rposition(|(_, text)| text.contains("*4]")).unwrap() + 1;
        let with_misses = |period: u64| {
            let mut recording = Recording::new("x86_64", &[CYCLES, counter]);
            recording.map("/app/k", BASE, 0x100_0000, 0, 5);
            for (address, _) in code.iter().cycle().take(60 * code.len()) {
                let address = if kernel == "branch" { *address } else { code[behind_load].0 };
                recording.sample(0, BASE + address, 10_000).sample(1, BASE + address, period);
            }
            program.report(&recording)
        };
        let (many, few) = (with_misses(500), with_misses(1));
        let confirmed = findings(&many, kernel).find(|it| it["kind"] == kind).expect(kind);
        assert!(
            confirmed["possibly"].is_null()
                && confirmed["text"].as_str().unwrap().ends_with("were measured")
        );
        assert!(causes(&few, kernel).is_empty(), "{kernel}");
    }
}

#[test]
fn java_has_causes_with_and_without_a_dump_and_checks_add_up_across_methods() {
    for dump in ["--cfg art.cfg", ""] {
        let report = crate::real("x86_64").report(dump);
        let has = |method: &str, kind: &str| {
            items(&report["findings"])
                .any(|it| it["method"].as_str().unwrap().contains(method) && it["kind"] == kind)
        };
        assert!(has("Kernels.integrate", "divide") && has("Kernels.collatz", "data-branch"));
    }
    let report = crate::real("arm64").report("--cfg art.cfg");
    let is_spread =
        |it: &Value| it["text"].as_str().unwrap().contains("goes to suspend checks, in");
    assert!(items(&report["findings"]).any(is_spread));
}

#[test]
fn a_stored_report_of_the_same_recording_has_the_same_overheads() {
    let sandbox = crate::real("x86_64");
    sandbox.copy("old.json", &testdata("x86_64/report-v1.json"));
    sandbox.run("report --cfg art.cfg -o new.json").ok();
    let diff = sandbox.run("diff old.json new.json --format json --all").ok().json();
    let sieve =
        items(&diff["methods"]).find(|it| it["name"].as_str().unwrap().contains("sieve")).unwrap();
    for kind in ["bounds-check", "suspend-check"] {
        let sides = &sieve["overheads"][kind];
        assert!(sides["before"].is_object() && sides["before"] == sides["after"], "{sides}");
    }
}

#[test]
fn hot_code_without_a_loop_is_named() {
    let program = Program::new("c-gcc");
    let kinds = |name: &str, index: usize| {
        let (start, method) = program.function(name);
        let at = start + instructions(&method).nth(index).unwrap()["offset"].as_u64().unwrap();
        let report = program.report(&recording::of_addresses("x86_64", "/app/k", [at; 100]));
        Vec::from_iter(findings(&report, name).map(|it| it["kind"].clone()))
    };
    assert_eq!(kinds("plus", 1), ["small-call"]);
    assert_eq!(kinds("main", 3), ["hot-instruction"]);
}

#[test]
fn time_in_the_allocator_goes_to_the_line_that_called_it() {
    const LIBC: u64 = 0x9000_0000;
    let program = Program::new("c-gcc");
    let (start, main) = program.function("main");
    let mut code =
        instructions(&main).skip_while(|it| !it["text"].as_str().unwrap().contains("malloc"));
    let returns_to = BASE + start + code.nth(1).unwrap()["offset"].as_u64().unwrap();
    let mut recording = Recording::new("x86_64", &[CYCLES]);
    recording.map("/app/k", BASE, 0x100_0000, 0, 5).file(
        "/app/libheap.so",
        LIBC,
        &[(0x100, 64, b"malloc")],
    );
    (0..100).for_each(|_| _ = recording.chain(&[LIBC + 0x110, returns_to], 1));
    let report = program.report(&recording);
    let finding = findings(&report, "main").find(|it| it["kind"] == "allocation").unwrap();
    let source = std::fs::read_to_string(testdata("causes/k.c")).unwrap();
    assert_eq!(
        finding["source"]["line"],
        source.lines().position(|it| it.contains("malloc(")).unwrap() + 1
    );
}

#[test]
#[ignore = "needs rustc for x86_64"]
fn overflow_checks_of_rust_are_overhead() {
    let sandbox = Sandbox::new();
    let source = "#[no_mangle] #[inline(never)] fn add(a: u32, b: u32) -> u32 { a + b }
        fn main() { std::hint::black_box(add as fn(u32, u32) -> u32); }";
    sandbox.write("k.rs", source).tool("rustc -O -C overflow-checks=on k.rs");
    let bytes = std::fs::read(sandbox.path("k")).unwrap();
    let (_, add) = Program { sandbox, bytes, machine: "x86_64" }.function("add");
    assert_eq!(instructions(&add).filter(|it| it["overhead"] == "overflow-check").count(), 1);
}
