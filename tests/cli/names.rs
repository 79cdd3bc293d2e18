//! Names are whole and can be typed, and shared outputs name nobody.

use crate::support::recording::{self, BASE, CYCLES, Recording};
use crate::support::{Sandbox, assert_has, cfg, items, testdata};

/// A recording of one file, with a stored symbol and a sample for each of `names`.
fn with_symbols(path: &str, names: &[&str]) -> Sandbox {
    let starts = (0x1000..).step_by(16);
    let symbols: Vec<_> = starts.zip(names).map(|(at, name)| (at, 16, name.as_bytes())).collect();
    let mut recording = Recording::new("x86_64", &[CYCLES]);
    recording.file(path, BASE, &symbols);
    for (start, ..) in &symbols {
        recording.sample(0, BASE + start, 1);
    }
    let sandbox = Sandbox::new();
    sandbox.write("perf.data", recording.bytes());
    sandbox
}

/// The names in the report of METHOD.
fn found(sandbox: &Sandbox, method: &str) -> Vec<String> {
    let report = sandbox.report(&shlex::try_quote(method).unwrap());
    items(&report["other_symbols"]).map(|it| it["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn functions_of_every_runtime_are_shown_whole_and_found() {
    let rows = [
        ("JS:*matmul /a/w.js:9:16", "JS:*matmul w.js:9:16", "matmul"),
        ("main.(*Grid).Step", "main.(*Grid).Step", "Step"),
        ("compress/flate.(*compressor).findMatch", "flate.(*compressor).findMatch", "findMatch"),
        ("LW;main([Ljava/lang/String;)V", "W.main(String[])", "W.main"),
        ("_Z7größev", "größe()", "größe"),
        ("_Zli3_kmy", "operator\"\"_km(unsigned long long)", "_km"),
        ("__dl__ZN6soinfo10link_imageEv", "soinfo::link_image()", "link_image"),
    ];
    let sandbox = with_symbols("/w", &rows.map(|(symbol, ..)| symbol));
    let overview = sandbox.run("report --all").ok().stdout;
    for (symbol, label, typed) in rows {
        assert_has(&overview, &[label]);
        let by_symbol = found(&sandbox, symbol);
        assert_eq!(by_symbol.len(), 1, "{symbol}");
        assert_eq!([&found(&sandbox, label), &found(&sandbox, typed)], [&by_symbol; 2]);
    }
}

#[test]
fn shared_outputs_name_nobody() {
    let symbol = "JS:*matmul /nfs/lovelace/w.js:9:16";
    let sandbox = with_symbols("/export/lovelace/node", &[symbol]);
    for args in ["", "--dso /export/lovelace/node", "--dso lovelace/node", &format!("'{symbol}'")] {
        for format in ["json", "html"] {
            let shared = sandbox.run(&format!("report --format {format} {args}")).ok().stdout;
            assert!(shared.contains("matmul") && !shared.contains("lovelace"), "{format} {args}");
        }
    }
}

#[test]
fn a_report_with_older_spellings_is_paired_and_its_paths_stay_out_of_the_comparison() {
    let symbols = ["JS:*matmul /nfs/lovelace/w.js:9:16", "LW;maps()J", "_Z7größev"];
    let sandbox = with_symbols("/export/lovelace/node", &symbols);
    let mut report = sandbox.report("");
    sandbox.write("new.json", report.to_string());
    for symbol in report["other_symbols"].as_array_mut().unwrap() {
        let name = symbol["name"].as_str().unwrap();
        let index = ["matmul", "maps", "größe"].iter().position(|part| name.contains(part));
        symbol["name"] = symbols[index.unwrap()].into();
        symbol["file"] = "/export/lovelace/node".into();
    }
    sandbox.write("old.json", report.to_string().replace("cpu-cycles", "cycles"));
    let compare = |files: &str| {
        let comparison = sandbox.run(&format!("diff --format json {files}")).ok().stdout;
        comparison.replace("old.json", "new.json")
    };
    let same = compare("new.json new.json");
    assert_has(&same, &["matmul", "long W.maps()", "größe()"]);
    assert_eq!([compare("old.json new.json"), compare("old.json old.json")], [same.clone(), same]);
}

/// `callers.so`, with one sample on each of its functions.
fn callers() -> Sandbox {
    use object::{Object, ObjectSymbol, SymbolKind};
    let sandbox = Sandbox::new();
    sandbox.copy("callers.so", &testdata("names/callers.so.zst"));
    let bytes = std::fs::read(sandbox.path("callers.so")).unwrap();
    let file = object::File::parse(&bytes[..]).unwrap();
    let functions = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
    let starts = functions.map(|function| function.address());
    sandbox.write("perf.data", recording::of_addresses("x86_64", "/callers.so", starts).bytes());
    sandbox
}

/// What c1visualizer keeps of a name before its parameters.
fn short_in_c1visualizer(name: &str) -> String {
    let name = name.split('(').next().unwrap().replace("::", ".");
    name[name.rmatch_indices('.').nth(1).map_or(0, |(at, _)| at + 1)..].to_owned()
}

#[test]
fn c1visualizers_short_names_keep_the_share_and_the_name() {
    let sandbox = callers();
    let short_names = |args: &str| {
        let text = sandbox.run(&format!("-o - --symfs callers.so {args}")).ok().stdout;
        let names = cfg::accepted_names(&text);
        names.iter().map(|name| short_in_c1visualizer(name)).collect::<Vec<_>>()
    };
    let names = short_names("--perf-data perf.data");
    for name in ["geo:deep:area", "solve_part_0", "main_[*Grid]_Step"] {
        assert!(names.contains(&format!("[cpu-cycles: 12.50%] {name}")), "{name} in {names:?}");
    }
    let mut clock = Recording::new("x86_64", &[(1, 0)]);
    clock.map("/callers.so", BASE, 0x10_0000, 0, 5).sample(0, BASE + 0x1000, 1);
    sandbox.write("clock.data", clock.bytes());
    assert_eq!(short_names("--perf-data perf.data clock.data"), names);
}

/// The value is what release 0.1.0 gives, to which these callees' names were partly unreadable.
#[test]
fn better_names_for_callees_do_not_change_a_code_hash() {
    let report = callers().report("caller --symfs callers.so");
    assert_has(&report["methods"][0].to_string(), &["größe()", "soinfo::link()", "_km(unsigned"]);
    assert_eq!(report["methods"][0]["code_hash"], "adfb28376a01d25b");
}
