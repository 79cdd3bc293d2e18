//! The names of kernel functions, which must never come from another kernel.

use std::collections::BTreeMap;

use crate::support::recording::{CYCLES, KERNEL, Recording};
use crate::support::{Sandbox, items, testdata};

const TEXT: u64 = 0xffff_ffff_9a00_0000;
const MODULE: u64 = 0xffff_ffff_c012_3000;
/// Of a boot that put the kernel elsewhere.
const LIST: &str = "\
ffffffff81000000 T _text
ffffffff81000100 t alias
ffffffff81000100 T schedule
ffffffff81000200 d data
ffffffff81000800 T _etext
ffffffffc0123000 t nat_in\t[nf_nat]
ffffffffc0123080 t nat_out\t[nf_nat]
";
const BUILD_ID: [u8; 20] = [0xab; 20];

/// With 1 sample in `schedule`, 2 in data and 4 in `nat_out`.
fn recording(module_at: u64) -> Recording {
    let mut recording = Recording::new("x86_64", &[CYCLES]);
    recording.kernel_map("[kernel.kallsyms]_text", TEXT, 0x800, TEXT);
    recording.kernel_map("/lib/modules/6.1/nf-nat.ko.xz", module_at, 0x2000, 0);
    recording.build_id("[kernel.kallsyms]", &BUILD_ID).sample_misc = Some(KERNEL);
    for (address, samples) in [(TEXT + 0x110, 1), (TEXT + 0x210, 2), (MODULE + 0x90, 4)] {
        (0..samples).for_each(|_| _ = recording.sample(0, address, 1));
    }
    recording
}

fn with(recording: &Recording) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("perf.data", recording.bytes()).write("kallsyms", LIST);
    sandbox
}

/// The samples in each named function without a graph.
fn named(sandbox: &Sandbox, options: &str) -> BTreeMap<String, u64> {
    let report = sandbox.report(options);
    let rows = items(&report["other_symbols"]).filter_map(|symbol| {
        let samples = symbol["costs"].as_object()?.values().next()?["samples"].as_u64()?;
        Some((symbol["name"].as_str()?.to_owned(), samples))
    });
    rows.filter(|(name, samples)| name != "unknown" && *samples > 0).collect()
}

fn both() -> BTreeMap<String, u64> {
    [("schedule".into(), 1), ("nat_out".into(), 4)].into()
}

#[test]
fn a_real_kernel_has_the_names_that_perf_gives() {
    let sandbox = Sandbox::new();
    sandbox.copy("perf.data", &testdata("unwind/kernel.data.zst"));
    sandbox.copy("kallsyms", &testdata("unwind/kallsyms"));
    let table = std::fs::read_to_string(testdata("unwind/kernel.tsv")).unwrap();
    let rows =
        table.lines().filter_map(|line| line.strip_suffix("\t[kernel.kallsyms]")?.split_once('\t'));
    let expected = rows.map(|(samples, name)| (name.to_owned(), samples.parse().unwrap()));
    assert_eq!(named(&sandbox, "--kallsyms kallsyms"), expected.collect());
}

#[test]
fn a_list_is_moved_to_where_the_kernel_was_whatever_its_line_ends() {
    let sandbox = with(&recording(MODULE));
    assert_eq!(named(&sandbox, "--kallsyms kallsyms"), both());
    sandbox.write("kallsyms", format!("\u{feff}{}", LIST.replace('\n', "\r\n\r\n")));
    assert_eq!(named(&sandbox, "--kallsyms kallsyms"), both());
}

#[test]
fn perfs_cache_and_simpleperfs_copy_need_no_option() {
    let sandbox = with(&recording(MODULE));
    sandbox.run("report").prints(&["--kallsyms"]);
    sandbox.write(&format!("home/.debug/.build-id/ab/{}/kallsyms", "ab".repeat(19)), LIST);
    assert_eq!(named(&sandbox, ""), both());
    assert_eq!(named(&with(recording(MODULE).kallsyms(LIST.as_bytes())), ""), both());
}

#[test]
fn a_module_that_was_loaded_elsewhere_gets_no_names() {
    let sandbox = with(&recording(MODULE - 0x1000));
    assert_eq!(named(&sandbox, "--kallsyms kallsyms"), [("schedule".into(), 1)].into());
}

#[test]
fn another_kernels_list_is_not_used() {
    let sandbox = with(&recording(MODULE));
    sandbox.write("kallsyms", LIST.replace("81000800", "81000900"));
    assert_eq!(named(&sandbox, "--kallsyms kallsyms"), BTreeMap::new());
    sandbox.run("report --kallsyms kallsyms").ok().says(&["kallsyms was not used", "another"]);
}

#[test]
fn hidden_addresses_and_other_files_get_their_remedy() {
    let mut hidden = Recording::new("x86_64", &[CYCLES]);
    hidden.kernel_map("[kernel.kallsyms]_text", 0, 0, 0).sample_misc = Some(KERNEL);
    let sandbox = with(hidden.sample(0, TEXT, 1));
    sandbox.run("report").prints(&["kptr_restrict"]);
    sandbox.write("zeros", "0000000000000000 T _text\n0000000000000000 T schedule\n");
    sandbox.run("report --kallsyms zeros").fails(&["zeros", "kptr_restrict", "as root"]);
    sandbox.run("report --kallsyms perf.data").fails(&["lists no symbols"]);
    sandbox.run("report --kallsyms missing").fails(&["missing", "check the path"]);
    sandbox.run("report --kallsyms kallsyms --format json -o kallsyms").fails(&["kallsyms"]);
    assert_eq!(sandbox.read("kallsyms"), LIST);
}

#[test]
fn names_that_only_one_report_has_are_no_regression() {
    let mut recording = recording(MODULE);
    (0..500).for_each(|_| _ = recording.sample(0, TEXT + 0x110, 1));
    let sandbox = with(&recording);
    sandbox.run("report -o before.json").ok();
    sandbox.run("report --kallsyms kallsyms -o after.json").ok();
    let outcome = sandbox.run("diff before.json after.json --fail-above 5");
    assert!(!outcome.stderr.contains("got slower"), "{}", outcome.stderr);
    assert!(outcome.stderr.contains("no graphs for the kernel"), "{}", outcome.stderr);
}
