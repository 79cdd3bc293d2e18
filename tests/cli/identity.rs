//! A file is used only if it is the one that ran. Addresses are those that objdump lists.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::finding::BUILD_ID;
use crate::support::recording::{self, BASE, CYCLES, Recording};
use crate::support::{Sandbox, covered, items, method, testdata};
use crate::{built, real};

/// The loop of the first function: `hot` in `p.so`, and `cold` in `swapped.so`.
const LOOP: [u64; 3] = [0x1010, 0x1013, 0x101a];
const MINUTE: Duration = Duration::from_secs(60);

impl Sandbox {
    fn set_time(&self, name: &str, time: SystemTime) -> &Self {
        File::open(self.path(name)).unwrap().set_modified(time).unwrap();
        self
    }

    /// A build from before the run.
    fn build(&self, name: &str, fixture: &str) -> &Self {
        self.copy(name, &testdata("identity").join(fixture))
            .set_time(name, SystemTime::now() - MINUTE)
    }

    /// A build from after the run, which is a new file as a linker makes it.
    fn rebuild(&self, name: &str, fixture: &str) -> &Self {
        self.build("new", fixture).set_time("new", SystemTime::now() + MINUTE);
        fs::rename(self.path("new"), self.path(name)).unwrap();
        self
    }

    /// A recording on this machine with three samples in each of the files, which it maps by inode.
    fn run_of(&self, names: &[&str]) -> Recording {
        let mut recording = Recording::new("x86_64", &[CYCLES]);
        recording.host(fs::read_to_string("/proc/sys/kernel/hostname").unwrap().trim());
        for (name, base) in names.iter().zip((BASE..).step_by(0x10000)) {
            let status = fs::metadata(self.path(name)).unwrap();
            let (major, minor) = (rustix::fs::major(status.dev()), rustix::fs::minor(status.dev()));
            recording.inode = [u64::from(major) | u64::from(minor) << 32, status.ino(), 0];
            recording.map(self.path(name).to_str().unwrap(), base + 0x1000, 0x1000, 0x1000, 5);
            LOOP.iter().for_each(|address| _ = recording.sample(0, base + address, 1));
        }
        recording
    }

    /// Writes `perf.data` with the times of a run that starts now and takes 20 seconds.
    fn record(&self, recording: &Recording) -> &Self {
        self.write("perf.data", recording.bytes())
            .set_time("perf.data", SystemTime::now() + MINUTE / 3)
    }

    /// Another folder with new copies of these files, and of the recording before them.
    fn copied(&self, names: &[&str]) -> Self {
        let copy = Self::new();
        ["perf.data"].iter().chain(names).for_each(|name| _ = copy.copy(name, &self.path(name)));
        copy
    }
}

/// Each method's name, and what is said of its file.
fn verdicts(report: &Value) -> Vec<String> {
    let verdict = |it: &Value| format!("{} {}", it["name"], it["identity"]).replace('"', "");
    let mut verdicts: Vec<_> = items(&report["methods"]).map(verdict).collect();
    verdicts.sort();
    verdicts
}

#[test]
fn without_a_build_id_a_rebuilt_file_is_stale() {
    let sandbox = Sandbox::new();
    sandbox.build("p", "p.so").record(&sandbox.run_of(&["p"]));
    assert_eq!(verdicts(&sandbox.report("")), ["hot verified"]);
    sandbox.rebuild("p", "swapped.so");
    let outcome = sandbox.run("report --format json").ok().says(&["rebuilt or replaced"]);
    assert_eq!(covered(&outcome.json(), "stale"), 3);
}

#[test]
fn a_file_that_was_overwritten_in_place_is_stale_and_so_is_a_copy_of_it() {
    let sandbox = Sandbox::new();
    sandbox.build("build/p", "p.so").record(&sandbox.run_of(&["build/p"]));
    for (name, minutes) in [("build/p", 1), ("p", 2)] {
        sandbox.build(name, "swapped.so").set_time(name, SystemTime::now() + minutes * MINUTE);
        assert_eq!(covered(&sandbox.report(""), "stale"), 3, "{name}");
    }
}

#[test]
fn a_copy_of_the_recording_does_not_hide_a_rebuild() {
    for copies_first in [true, false] {
        let sandbox = Sandbox::new();
        sandbox.build("p", "p.so");
        let recording = sandbox.run_of(&["p"]).bytes();
        // The run takes place in this folder, so the folder is older than any copy.
        std::thread::sleep(Duration::from_millis(60));
        let copy = || sandbox.write("before.data", &recording);
        let rebuild = || {
            sandbox.build("new", "swapped.so").set_time("new", SystemTime::now());
            fs::rename(sandbox.path("new"), sandbox.path("p")).unwrap();
        };
        if copies_first {
            copy();
            rebuild();
        } else {
            rebuild();
            copy().set_time("before.data", SystemTime::now() + MINUTE);
        }
        assert_eq!(covered(&sandbox.report("--perf-data before.data"), "stale"), 3);
    }
}

#[test]
fn the_file_that_ran_comes_before_its_namesakes() {
    let sandbox = Sandbox::new();
    sandbox.build("build/p", "p.so").build("p", "swapped.so").record(&sandbox.run_of(&["build/p"]));
    assert_eq!(verdicts(&sandbox.report("")), ["hot verified"]);
    let outcome = sandbox.run("report --format json --symfs p").ok().says(&["its code differs"]);
    assert_eq!(verdicts(&outcome.json()), ["hot verified"]);
    let copy = sandbox.copied(&["p", "build/p"]);
    drop(sandbox);
    assert_eq!(verdicts(&copy.report("")), ["hot unverified"]);
}

#[test]
fn an_honest_copy_needs_no_option() {
    let sandbox = Sandbox::new();
    sandbox.build("p", "p.so").record(&sandbox.run_of(&["p"]));
    let copy = sandbox.copied(&["p"]);
    sandbox.rebuild("p", "swapped.so");
    assert_eq!(verdicts(&copy.report("")), ["hot unverified"]);
    // At the same path on another machine, a later time means nothing.
    sandbox.write("perf.data", sandbox.run_of(&["p"]).host("elsewhere").bytes());
    assert_eq!(verdicts(&sandbox.rebuild("p", "p.so").report("")), ["hot unverified"]);
}

#[test]
fn two_libraries_of_one_name_each_get_their_own_samples() {
    let sandbox = Sandbox::new();
    sandbox.build("a/libx.so", "p.so").build("b/libx.so", "swapped.so");
    sandbox.record(&sandbox.run_of(&["a/libx.so", "b/libx.so"]));
    assert_eq!(verdicts(&sandbox.report("--symfs .")), ["cold verified", "hot verified"]);
    let copy = sandbox.copied(&["a/libx.so", "b/libx.so"]);
    drop(sandbox);
    assert_eq!(verdicts(&copy.report("--symfs .")), ["cold unverified", "hot unverified"]);

    let rename = |from, to| fs::rename(copy.path(from), copy.path(to)).unwrap();
    rename("b/libx.so", "b/gone");
    let report = copy.report("--symfs .");
    assert_eq!((covered(&report, "placed"), covered(&report, "ambiguous")), (3, 3));
    rename("b/gone", "b/libx.so");
    rename("a", "c");
    rename("b", "d");
    assert_eq!(covered(&copy.report("--symfs ."), "ambiguous"), 6);
}

#[test]
fn a_build_id_that_was_read_from_a_replacement_proves_nothing() {
    let sandbox = Sandbox::new();
    let mut recording = sandbox.build("p", "swapped.so").run_of(&["p"]);
    sandbox.record(recording.build_id(sandbox.path("p").to_str().unwrap(), BUILD_ID));
    fs::rename(sandbox.path("p"), sandbox.path("ran")).unwrap();
    assert_eq!(covered(&sandbox.build("p", "p.so").report(""), "stale"), 3);
    sandbox.build("old/p", "swapped.so");
    assert_eq!(verdicts(&sandbox.report("--symfs old")), ["cold unverified"]);
}

#[test]
fn a_path_that_two_builds_ran_from_is_only_the_later_ones() {
    let mut recording = Recording::new("x86_64", &[CYCLES]);
    for (inode, period) in [(7, 10), (8, 1)] {
        recording.inode = [8, inode, 0];
        recording.map("/app/p", BASE, 0x1000, 0x1000, 5).sample(0, BASE + 0x10, period);
    }
    let sandbox = built("", recording.build_id("/app/p", BUILD_ID));
    let report = sandbox.build("p", "p.so").report("");
    assert_eq!((covered(&report, "stale"), covered(&report, "placed")), (10, 1));
}

#[test]
fn samples_inside_instructions_outweigh_a_build_id_that_was_read_afterwards() {
    for (addresses, kind) in [(LOOP, "placed"), ([0x1011, 0x1014, 0x101a], "stale")] {
        let mut recording = recording::of_addresses("x86_64", "/app/p", addresses);
        let sandbox = built("", recording.build_id("/app/p", BUILD_ID));
        assert_eq!(covered(&sandbox.build("p", "p.so").report(""), kind), 3);
    }
}

#[test]
fn one_stray_sample_in_a_cold_function_decides_for_every_output() {
    let addresses = std::iter::repeat_n(LOOP[0], 999).chain([0x1051]);
    let sandbox = built("", &recording::of_addresses("x86_64", "/app/p", addresses));
    sandbox.build("p", "p.so").run("report --top 1").prints(&["100.0 %  stale"]);
    assert_eq!(covered(&sandbox.report(""), "stale"), 1000);
}

#[test]
fn on_arm64_return_addresses_and_branch_records_reveal_another_build() {
    // `libl.so` has its code 0x4000 above its offsets.
    let at = |address: u64| BASE + address - 0x4000;
    for (shift, kind) in [(0, "placed"), (4, "stale")] {
        let mut calls = recording::of_addresses("aarch64", "/app/libl.so", []);
        let mut branches = calls.clone();
        for after_call in [0x56fc, 0x570c] {
            calls.chain(&[at(0x5730), at(after_call + shift)], 1);
            branches.branches(at(0x5730), &[(at(after_call - 4 + shift), at(0x5720), 1, false)]);
        }
        for recording in [calls, branches] {
            let report = built("", &recording).build("libl.so", "libl.so").report("");
            assert_eq!(covered(&report, kind), 2, "{shift}");
        }
    }
}

#[test]
fn a_dump_that_equals_another_build_is_stale() {
    let sandbox = real("arm64");
    sandbox.copy("base.odex", &testdata("identity/v2.odex.zst"));
    let of_the_right_dump = sandbox.report("--cfg art.cfg");
    assert_eq!(method(&of_the_right_dump, "collatz")["identity"], "unverified");
    let report = sandbox.copy("art.cfg", &testdata("identity/v2.cfg.zst")).report("--cfg art.cfg");
    let collatz =
        items(&report["other_symbols"]).find(|it| it["name"].to_string().contains("collatz"));
    assert_eq!((covered(&report, "placed"), &collatz.unwrap()["kind"]), (0, &"stale".into()));
}

#[test]
fn a_perf_map_from_before_the_process_began_is_not_its_own() {
    let mut recording = Recording::new("x86_64", &[CYCLES]);
    recording.pid = 4_100_000_002;
    recording.map("//anon", BASE, 0x1000, 0, 7).sample(0, BASE + 8, 1);
    let (sandbox, map) = (Sandbox::new(), "perf-4100000002.map");
    sandbox.record(&recording).write(map, "70000000 10 earlier\n");
    assert_eq!(sandbox.report("")["other_symbols"][0]["name"], "earlier");
    sandbox.set_time(map, SystemTime::now() - MINUTE);
    let outcome = sandbox.run("report --format json").ok().says(&["older than the process"]);
    assert_eq!(outcome.json()["other_symbols"][0]["name"], "unknown");
}

#[test]
#[ignore = "needs a compiler and Linux perf"]
fn perfs_own_recordings_notice_a_rebuild() {
    let sandbox = Sandbox::new();
    sandbox.copy("p.c", &testdata("identity/p.c"));
    sandbox.write("main.c", "long hot(long); int main() { return hot(200000000) < 0; }");
    let record = "perf record --no-buildid-cache -e cpu-clock:u -o perf.data";
    for (options, command) in [("-z", "./p"), ("", "sh -c './p; gcc -O2 -DSWAP main.c p.c -o p'")] {
        sandbox.tool("gcc -O2 main.c p.c -o p");
        sandbox.tool(&format!("{record} {options} {command}"));
        if options == "-z" {
            assert_eq!(method(&sandbox.report("--dso p"), "hot")["identity"], "verified");
            sandbox.tool("gcc -O2 -DSWAP main.c p.c -o p");
        }
        let report = sandbox.report("--dso p");
        assert!(covered(&report, "stale") > 0 && covered(&report, "placed") == 0, "{command}");
    }
}
