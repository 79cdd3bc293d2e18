//! Stored reports hold each method's `code_hash`, so the same code must keep its hash for good.

use std::collections::BTreeMap;

use crate::support::{Sandbox, items, recording, testdata};

#[test]
fn every_instruction_set_keeps_the_hashes_of_the_first_release() {
    let table = std::fs::read_to_string(testdata("hashes/hashes.tsv")).unwrap();
    assert_eq!(table.lines().count(), 17);
    for row in table.lines().skip(1) {
        let [machine, file, dump, hashes] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("a row has four columns: {row}")
        };
        let pinned: BTreeMap<u64, &str> = (hashes.split(' '))
            .map(|pair| pair.split_once(':').unwrap())
            .map(|(offset, hash)| (u64::from_str_radix(offset, 16).unwrap(), hash))
            .collect();
        let name = if file.ends_with(".odex") { "base.odex" } else { "native" };
        let samples =
            recording::of_addresses(machine, &format!("/app/{name}"), pinned.keys().copied());
        let sandbox = Sandbox::new();
        sandbox.copy(name, &testdata(file)).write("perf.data", samples.bytes());
        let report = match dump {
            "-" => sandbox.report(""),
            _ => sandbox.copy("art.cfg", &testdata(dump)).report("--cfg art.cfg"),
        };
        let found: BTreeMap<u64, &str> = items(&report["methods"])
            .map(|it| (it["address"].as_u64().unwrap(), it["code_hash"].as_str().unwrap()))
            .collect();
        assert!(found.values().eq(pinned.values()), "{file}, {dump}: {found:x?}\n{pinned:x?}");
    }
}
