//! The cost of the user's own lines: in the overview, in a method's source, and in JSON.

use std::collections::BTreeMap;

use crate::source_text::sampled;
use crate::support::{Sandbox, count, embedded, items, method, some_items, testdata};

/// With one sample on each instruction, `addr2line` has this many on each line of `work.cpp`: as
/// the innermost frame that is in that file, or with `outermost` as the outermost.
fn expected(outermost: bool) -> BTreeMap<u64, u64> {
    let mut lines = BTreeMap::new();
    for row in std::fs::read_to_string(testdata("lines/gcc.tsv")).unwrap().lines() {
        let mut own = row.split('\t').filter_map(|frame| frame.strip_prefix("work.cpp:"));
        let line = if outermost { own.next_back() } else { own.next() };
        *lines.entry(line.unwrap().parse().unwrap()).or_default() += 1;
    }
    lines
}

fn with_source() -> Sandbox {
    let sandbox = sampled("gcc", "gcc");
    sandbox.copy("work.cpp", &testdata("lines/work.cpp"));
    sandbox
}

#[test]
fn lines_and_loops_are_the_users_own_and_not_the_librarys() {
    let sandbox = with_source();
    let report = sandbox.report("");
    let digest = method(&report, "digest");
    let lines = some_items(&digest["lines"])
        .map(|it| (it["line"].as_u64().unwrap(), count(it, "cpu-cycles")));
    assert_eq!(lines.collect::<BTreeMap<_, _>>(), expected(false));
    for found in some_items(&digest["loops"]) {
        assert!(found["source"]["file"].as_str().unwrap().ends_with("work.cpp"), "{found}");
    }
    let (line, _) = expected(false).into_iter().max_by_key(|&(_, samples)| samples).unwrap();
    let overview = sandbox.run("report").ok().stdout;
    let hottest = overview.split_once("Hottest lines").unwrap().1.lines().nth(1).unwrap();
    let text = sandbox.read("work.cpp").lines().nth(line as usize - 1).unwrap().trim().to_owned();
    assert!(hottest.ends_with(&format!("work.cpp:{line}  {text}")), "{overview}");
    assert!(!overview.contains("stl_"), "{overview}");
}

#[test]
fn inlined_code_is_charged_to_the_line_that_called_it_and_can_be_opened() {
    let sandbox = with_source();
    let page = embedded(&sandbox.run("report --format html").ok().stdout, "method-0");
    let outermost = items(&page["source"]).filter(|row| row["depth"] == 0 && row["kind"] == "line");
    let lines = outermost.map(|row| {
        let samples = row["figures"]["costs"][0]["samples"].as_u64().unwrap();
        (row["label"].as_str().unwrap().parse().unwrap(), samples)
    });
    assert_eq!(lines.collect::<BTreeMap<_, _>>(), expected(true));

    let source = |args: &str| {
        let text = sandbox.run(&format!("report {args}")).ok().stdout;
        text.split_once("\nSource").unwrap().1.split_once("\n\n").unwrap().0.to_owned()
    };
    let (whole, opened) = (source("digest"), source("mix"));
    assert!(
        whole.contains("12    unsigned sum = std::accumulate")
            && whole.contains("15    return sum"),
        "{whole}"
    );
    assert!(opened.contains("std::accumulate") && opened.contains("x ^= x << 13;"), "{opened}");
    assert!(!opened.contains("return sum + *"), "{opened}");
}
