//! The functions of oat files that have no symbols.

use std::collections::BTreeSet;
use std::ops::Range;

use object::{Object, ObjectSection, ObjectSymbol};

use crate::support::{Sandbox, covered, instructions, items, recording, testdata};

/// A copy of a `base.odex` of `testdata/`, to strip and rewrite.
struct Odex {
    bytes: Vec<u8>,
    /// From its symbols.
    methods: BTreeSet<(u64, u64)>,
    /// These are addresses and offsets in the file alike.
    tables: Range<usize>,
    code: Range<usize>,
}

impl Odex {
    fn stripped(isa: &str) -> Self {
        let mut bytes = std::fs::read(testdata(isa).join("base.odex")).unwrap();
        let file = object::File::parse(&bytes[..]).unwrap();
        let methods = file.symbols().filter(|symbol| symbol.name().unwrap().contains('.'));
        let methods = methods.map(|symbol| (symbol.address() & !1, symbol.size())).collect();
        let range = |name| {
            let (start, size) = file.section_by_name(name).unwrap().file_range().unwrap();
            start as usize..(start + size) as usize
        };
        let (tables, code) = (range(".rodata"), range(".text"));
        for section in [range(".symtab"), range(".gnu_debugdata")] {
            bytes[section].fill(0);
        }
        Self { bytes, methods, tables, code }
    }

    fn put(&mut self, at: usize, bytes: &[u8]) {
        self.bytes[at..at + bytes.len()].copy_from_slice(bytes);
    }

    fn set_version(&mut self, version: u32) {
        self.put(self.tables.start + 4, format!("{version:03}").as_bytes());
    }

    /// Replaces its contents with three methods, as Android 8 to 11 list them.
    fn rewrite_as(&mut self, version: u32) {
        const RET: u32 = 0xd65f_03c0;
        const NOP: u32 = 0xd503_201f;
        let (tables, code) = (self.tables.start, self.code.start);
        self.bytes[tables + 8..self.code.end].fill(0);
        self.set_version(version);
        self.methods.clear();
        let mut offsets = Vec::new();
        for (number, nops) in [3, 40, 7].into_iter().enumerate() {
            let start = code + 0x20 + number * 0x100;
            let size = (nops + 1) * 4;
            self.put(
                start - 4,
                &words(&[vec![size], vec![NOP; nops as usize], vec![RET]].concat()),
            );
            self.methods.insert((start as u64, size.into()));
            offsets.push((start - tables) as u32);
        }
        // One dex file, whose record follows the 72 bytes of the header.
        self.put(tables + 20, &words(&[1, 72]));
        self.put(tables + 72, &[words(&[8]), b"base.apk".to_vec(), words(&[7, 0, 128])].concat());
        // Its classes have no compiled method, the second of several, and all of them.
        let classes = [140, 144, 160, 2 << 16, 1 << 16, 4, 0b10, offsets[1], 0];
        self.put(tables + 128, &words(&[&classes[..], &[offsets[2], offsets[0]]].concat()));
    }

    /// With a sample at the start of each method.
    fn sandbox(&self, machine: &str) -> Sandbox {
        let starts = self.methods.iter().map(|&(start, _)| start);
        let recording = recording::of_addresses(machine, "/app/base.odex", starts);
        let sandbox = Sandbox::new();
        sandbox.write("base.odex", &self.bytes).write("perf.data", recording.bytes());
        sandbox
    }

    #[track_caller]
    fn assert_has_its_methods(&self, machine: &str) {
        let report = self.sandbox(machine).report("");
        let found: BTreeSet<_> = items(&report["methods"])
            .map(|method| {
                let first = instructions(method).find(|it| it["offset"] == 0).unwrap();
                assert!(first["costs"].as_object().is_some_and(|costs| !costs.is_empty()));
                method["name"].as_str().unwrap().to_owned()
            })
            .collect();
        let expected = self.methods.iter().map(|(start, _)| format!("base.odex+{start:#x}"));
        assert_eq!(found, expected.collect());
    }

    #[track_caller]
    fn assert_has_no_methods(&self, machine: &str, reason: &str) {
        let report = self.sandbox(machine).report("");
        assert_eq!(items(&report["methods"]).count(), 0);
        assert_eq!(covered(&report, "not-dumped"), self.methods.len() as u64);
        assert!(report["coverage"].to_string().contains(reason), "{}", report["coverage"]);
    }
}

fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

#[test]
fn a_stripped_odex_has_the_methods_of_its_symbols() {
    for (isa, machine) in
        [("x86_64", "x86_64"), ("x86", "i686"), ("arm64", "aarch64"), ("arm", "armv7l")]
    {
        let odex = Odex::stripped(isa);
        assert!(odex.methods.len() > 30);
        odex.assert_has_its_methods(machine);
    }
}

#[test]
fn bytes_between_methods_that_look_like_a_header_start_no_method() {
    let mut odex = Odex::stripped("arm");
    // Padding gets a header that points at the tables of the method after it.
    let methods =
        Vec::from_iter(odex.methods.iter().map(|&(at, size)| (at as usize, size as usize)));
    let gaps = methods.array_windows().filter(|[(at, size), (next, _)]| at + size <= next - 12);
    let starts: Vec<_> = gaps.map(|[_, (next, _)]| *next).collect();
    assert!(!starts.is_empty());
    for start in starts {
        let distance = u32::from_le_bytes(*odex.bytes[start - 4..].first_chunk().unwrap());
        odex.put(start - 12, &words(&[distance - 8]));
    }
    odex.assert_has_its_methods("armv7l");
}

#[test]
fn the_tables_of_android_8_to_11_are_read() {
    for version in [124, 131, 138, 170, 183] {
        let mut odex = Odex::stripped("arm64");
        odex.rewrite_as(version);
        odex.assert_has_its_methods("aarch64");
    }
}

#[test]
fn an_unknown_version_has_no_methods_and_says_so() {
    for version in [88, 210, 999] {
        let mut odex = Odex::stripped("arm64");
        odex.set_version(version);
        odex.assert_has_no_methods("aarch64", &format!("oat version, {version}, is unknown"));
    }
}

#[test]
fn tables_that_are_not_of_their_version_have_no_methods() {
    let mut odex = Odex::stripped("arm64");
    odex.set_version(131);
    odex.assert_has_no_methods("aarch64", "list of methods is damaged");
}
