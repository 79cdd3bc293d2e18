//! Times each command beside its peer or limit, and prints a table. `doc/speed.md` has the results.
//!
//!     cargo bench --bench speed -- [art] [full] [native] [dwarf] [jit] [growth]
//!
//! `art` and `full` need the corpus in `PERF2CFG_CORPUS`. Peers that are not installed are left
//! out.

#[path = "../../tests/support/mod.rs"]
mod support;

mod growth;
mod timing;

use std::fs::File;

use support::{Sandbox, corpus, testdata};
use timing::Bench;

const COPY: &str = "cp --reflink=never art.cfg out";
const ANNOTATE: &str = "perf2cfg --cfg art.cfg --perf-data perf.data -o out";

fn main() {
    let chosen: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let groups: [(&str, fn()); 6] = [
        ("art", art),
        ("full", full),
        ("native", native),
        ("dwarf", dwarf),
        ("jit", jit),
        ("growth", growth::run),
    ];
    for (name, group) in groups
        .into_iter()
        .filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|word| word == name))
    {
        if matches!(name, "art" | "full") && std::env::var_os("PERF2CFG_CORPUS").is_none() {
            println!("\n`{name}` is left out: PERF2CFG_CORPUS is not set.");
        } else {
            group();
        }
    }
}

/// Unpacks a folder of the corpus, by streaming: its dump may not fit in memory.
fn unpack(folder: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let file = |name: &str| corpus("art").join(folder).join(name);
    zstd::stream::copy_decode(
        File::open(file("art.cfg.zst")).unwrap(),
        File::create(sandbox.path("art.cfg")).unwrap(),
    )
    .unwrap();
    let odex =
        [file("base.odex"), file("base.odex.zst")].into_iter().find(|path| path.exists()).unwrap();
    sandbox.copy("art.cfg.zst", &file("art.cfg.zst")).copy("base.odex", &odex);
    sandbox.copy("perf.data", &file("simpleperf-cpu-clock.data.zst"));
    sandbox
}

fn art() {
    let small = Sandbox::new();
    for (name, from) in
        [("art.cfg", "art.cfg.zst"), ("base.odex", "base.odex"), ("perf.data", "perf.data")]
    {
        small.copy(name, &testdata("x86_64").join(from));
    }
    let bench = Bench::start("A 27 MB dump, 10,711 samples", &small, 21);
    bench.compare("annotate", ANNOTATE, COPY);
    bench.compare("overview", "perf2cfg report --cfg art.cfg", COPY);

    let large = unpack("large/x86_64");
    large.copy("linux.data", &corpus("art/large/x86_64/perf-cpu-clock.data.zst"));
    let bench = Bench::start("A 504 MB dump, 880,064 samples", &large, 15);
    bench.compare("annotate", ANNOTATE, COPY);
    bench.compare(
        "annotate, Linux perf's recording",
        &ANNOTATE.replace("perf.data", "linux.data"),
        COPY,
    );
    bench.compare("annotate `--hot-only`", &format!("{ANNOTATE} --hot-only"), COPY);
    bench.compare(
        "annotate the `.zst`",
        &ANNOTATE.replace("art.cfg", "art.cfg.zst"),
        "zstd -qd --long=27 art.cfg.zst -o out",
    );
    for (name, options) in [
        ("overview", ""),
        ("listing", "toString"),
        ("JSON", "--format json"),
        ("DOT", "--format dot"),
        ("HTML", "--format html"),
    ] {
        bench.compare(name, &format!("perf2cfg report --cfg art.cfg {options}"), COPY);
    }
    // perf looks for the compiled file only at its recorded path.
    let report = large.report("--perf-data linux.data");
    let recorded = support::items(&report["methods"])
        .filter_map(|method| method["file"].as_str())
        .find(|file| file.ends_with("base.odex"));
    large.copy(&format!("symfs{}", recorded.unwrap()), &large.path("base.odex"));
    let perf_report = "perf report --stdio -i linux.data --symfs symfs";
    bench.compare(
        "overview without the dump",
        "perf2cfg report --perf-data linux.data",
        perf_report,
    );
    bench.compare("CFG without the dump", "perf2cfg --perf-data linux.data -o out", perf_report);
    large.run("report --cfg art.cfg -o a.json").ok();
    large.run("report --cfg art.cfg --perf-data linux.data -o b.json").ok();
    bench.compare("diff", "perf2cfg diff a.json b.json", "");
}

fn full() {
    let sandbox = unpack("large/x86_64-full");
    let bench = Bench::start("A 7.5 GB dump", &sandbox, 5);
    bench.compare("annotate", ANNOTATE, COPY);
    bench.compare(
        "annotate the `.zst`",
        &ANNOTATE.replace("art.cfg", "art.cfg.zst"),
        "zstd -qd --long=27 art.cfg.zst -o out",
    );
    bench.compare("overview", "perf2cfg report --cfg art.cfg", "");
    for format in ["json", "html"] {
        bench.compare(
            &format!("{} from the `.zst`", format.to_uppercase()),
            &format!("perf2cfg report --cfg art.cfg.zst --format {format}"),
            "",
        );
    }
}

fn dwarf() {
    const SAMPLES: u64 = 34_000;
    let sandbox = Sandbox::new();
    sandbox.copy("stacks.c", &testdata("unwind/stacks.c"));
    let record = |rounds: u64| {
        let options = "-e cpu-clock -F 10000 -m 1024 --call-graph dwarf -o perf.data";
        timing::run(&sandbox, &format!("perf record {options} ./stacks {rounds}"))?;
        let report = sandbox.report("");
        support::items(&report["events"]).next()?["samples"].as_u64()
    };
    // A short run shows how long the program must run on this machine.
    const TRIAL: u64 = 50_000_000;
    let built = timing::run(&sandbox, "gcc -O2 -g -pthread stacks.c -o stacks");
    let Some(samples) = built.and_then(|_| record(TRIAL * SAMPLES / record(TRIAL)?)) else {
        return println!("\n`dwarf` is left out: it needs gcc and a perf that may record.");
    };
    let bench = Bench::start(&format!("{samples} samples with `--call-graph dwarf`"), &sandbox, 15);
    bench.compare("overview", "perf2cfg report", "samply import perf.data --save-only -o out");
    bench.compare("overview", "perf2cfg report", "perf report --stdio --no-inline -i perf.data");
    bench.compare("annotate", "perf2cfg --perf-data perf.data -o out", "");
}

fn native() {
    let sandbox = Sandbox::new();
    sandbox.copy("work.cpp", &testdata("native/work.cpp"));
    let functions = (0..1500).map(|n| {
        format!(
            "pub fn f{n}(v: Vec<[u8; {n}]>) -> String {{ v.iter().map(|x| \
             format!(\"{{x:?}}\")).collect() }}\n"
        )
    });
    sandbox.write("many.rs", functions.collect::<String>());
    let record = "perf record -e cpu-clock -o perf.data";
    for (title, runs, preparation) in [
        (
            "A small C++ program, with call chains",
            15,
            vec!["g++ -O2 -g work.cpp -o work".to_owned(), format!("{record} -g ./work 20000")],
        ),
        (
            "rustc, with call chains",
            5,
            vec![format!("{record} -g rustc --crate-type lib -C opt-level=1 many.rs")],
        ),
    ] {
        if !preparation.iter().all(|line| timing::run(&sandbox, line).is_some()) {
            return println!(
                "\n`native` is left out: it needs g++, rustc and a perf that may record."
            );
        }
        let report = sandbox.run("report --format dot --top 1").ok().stdout;
        // The hottest function, as both tools spell it.
        let label = report
            .split("label=\"")
            .nth(1)
            .and_then(|label| label.split(['(', '\\']).next())
            .unwrap();
        let function = shlex::try_quote(label).unwrap();
        let bench = Bench::start(title, &sandbox, runs);
        bench.compare("overview", "perf2cfg report", "perf report --stdio -i perf.data");
        bench.compare(
            "listing of the hottest function",
            &format!("perf2cfg report {function}"),
            &format!("perf annotate --stdio -i perf.data -s {function}"),
        );
        bench.compare("HTML", "perf2cfg report --format html", "");
        bench.compare("JSON", "perf2cfg report --format json", "");
    }
}

fn jit() {
    let sandbox = Sandbox::new();
    let lib = "node_modules/typescript/lib";
    sandbox.write("package.json", "{}").write(
        "inject-and-report",
        "perf inject --jit -i perf.data -o injected.data && perf report --stdio -i injected.data",
    );
    let preparation = [
        "npm install typescript@5.9".to_owned(),
        format!(
            "perf record -k mono -g -e cpu-clock -o perf.data node --perf-prof {lib}/tsc.js \
             --noEmit --target es2022 {lib}/typescript.d.ts"
        ),
    ];
    if !preparation.iter().all(|line| timing::run(&sandbox, line).is_some()) {
        return println!("\n`jit` is left out: it needs Node, npm and a perf that may record.");
    }
    let bench = Bench::start("The TypeScript compiler on Node, with call chains", &sandbox, 3);
    bench.compare("overview", "perf2cfg report", "sh inject-and-report");
    bench.compare("listing", "perf2cfg report scan", "");
    bench.compare("HTML", "perf2cfg report --format html", "");
    bench.compare("JSON", "perf2cfg report --format json", "");
}
