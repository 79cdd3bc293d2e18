//! Checks a JSON report against the counts of simpleperf or `perf script`, and against itself.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;

use super::{instructions, items};

/// Samples and count, by event.
type Costs = BTreeMap<String, (u64, u64)>;

pub struct Expected {
    totals: Costs,
    /// By the address of a method: its names, and the costs at each offset.
    methods: BTreeMap<u64, (BTreeSet<String>, BTreeMap<u64, Costs>)>,
}

fn add(sum: &mut Costs, event: &str, (samples, count): (u64, u64)) {
    let cost = sum.entry(event.to_owned()).or_default();
    *cost = (cost.0 + samples, cost.1 + count);
}

fn sum<'a>(parts: impl IntoIterator<Item = &'a Value>) -> Costs {
    let mut sum = Costs::new();
    for (event, cost) in parts.into_iter().flat_map(|part| part["costs"].as_object().unwrap()) {
        add(&mut sum, bare(event), figures(cost));
    }
    sum
}

/// The expected files leave out `:u`.
fn bare(event: &str) -> &str {
    event.trim_end_matches(":u")
}

fn figures(cost: &Value) -> (u64, u64) {
    (cost["samples"].as_u64().unwrap(), cost["count"].as_u64().unwrap())
}

fn totals(report: &Value) -> Costs {
    items(&report["events"])
        .map(|event| (bare(event["name"].as_str().unwrap()).to_owned(), figures(event)))
        .collect()
}

impl Expected {
    pub fn read(path: &Path) -> Self {
        let mut expected = Self { totals: Costs::new(), methods: BTreeMap::new() };
        let hex = |text: &str| u64::from_str_radix(&text[2..], 16).unwrap();
        let is_packed = path.extension() == Some("zst".as_ref());
        let bytes = if is_packed { super::unpacked(path) } else { std::fs::read(path).unwrap() };
        for line in str::from_utf8(&bytes).unwrap().lines().skip(1) {
            let [event, symbol, address, _, offset, samples, count] =
                line.split('\t').collect::<Vec<_>>()[..]
            else {
                panic!("{line}")
            };
            let event = bare(event);
            let cost = (samples.parse().unwrap(), count.parse().unwrap());
            if symbol == "*" {
                add(&mut expected.totals, event, cost);
            } else {
                let (names, offsets) = expected.methods.entry(hex(address)).or_default();
                names.insert(symbol.to_owned());
                add(offsets.entry(hex(offset)).or_default(), event, cost);
            }
        }
        expected
    }

    /// Asserts that the totals are right and that no count is on the wrong code. Returns the
    /// fraction of the samples in Java methods that lie on graphs of `origin`.
    #[track_caller]
    pub fn check(&self, report: &Value, origin: &str) -> f64 {
        assert_adds_up(report);
        assert_eq!(totals(report), self.totals);
        let is_java = |method: &&Value| {
            ["base.odex", "JIT"].iter().any(|part| method["file"].as_str().unwrap().contains(part))
        };
        assert!(items(&report["methods"]).any(|method| is_java(&method)), "no Java method");
        let mut placed = BTreeSet::new();
        let has_samples = |method: &&Value| !sum([*method]).is_empty();
        for method in items(&report["methods"]).filter(is_java).filter(has_samples) {
            let address = method["address"].as_u64().unwrap();
            let (symbols, offsets) = &self.methods[&address];
            let found = instructions(method)
                .map(|i| (i["offset"].as_u64().unwrap(), sum([i])))
                .filter(|(_, costs)| !costs.is_empty());
            assert_eq!(&found.collect::<BTreeMap<_, _>>(), offsets, "{}", method["name"]);
            let names: Vec<_> = items(&method["aliases"])
                .chain([&method["name"]])
                .map(|name| name.as_str().unwrap())
                .collect();
            let agrees = |symbol: &String| {
                symbol.contains("[DEDUPED]")
                    || names
                        .iter()
                        .any(|name| name == symbol || name.contains(&format!(" {symbol}(")))
            };
            assert!(
                method["origin"] != "dump" || symbols.iter().any(agrees),
                "{names:?} for {symbols:?}"
            );
            placed.extend((method["origin"] == origin).then_some(address));
        }
        let samples = |only_placed: bool| -> u64 {
            let java = self
                .methods
                .iter()
                .filter(|(_, (names, _))| names.iter().any(|name| name.contains(['.', '['])));
            let counted = java.filter(|(address, _)| !only_placed || placed.contains(*address));
            counted
                .flat_map(|(_, (_, offsets))| offsets.values().flat_map(Costs::values))
                .map(|cost| cost.0)
                .sum()
        };
        samples(true) as f64 / samples(false) as f64
    }
}

/// Asserts that the parts of a report add up at every level.
#[track_caller]
pub fn assert_adds_up(report: &Value) {
    assert_eq!(sum(items(&report["coverage"])), totals(report));
    assert_eq!(
        sum(items(&report["methods"]).chain(items(&report["other_symbols"]))),
        totals(report)
    );
    assert_eq!(
        sum(items(&report["methods"])),
        sum(items(&report["coverage"]).filter(|row| row["kind"] == "placed"))
    );
    for method in items(&report["methods"]) {
        assert_eq!(sum(items(&method["blocks"])), sum([method]));
        for block in items(&method["blocks"]) {
            assert_eq!(sum(items(&block["instructions"])), sum([block]));
        }
        for found in items(&method["loops"]) {
            let members = items(&method["blocks"])
                .filter(|block| items(&found["blocks"]).any(|name| *name == block["name"]));
            assert_eq!(sum(members), sum([found]));
        }
    }
}
