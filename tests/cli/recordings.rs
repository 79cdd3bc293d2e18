//! The forms that perf.data comes in, whole and damaged.

use crate::support::dump::{self, METHOD};
use crate::support::recording::*;
use crate::support::{Outcome, Sandbox, covered, testdata};
use crate::{built, real};

const SECOND_BLOCK: &str = "cpu-cycles: 70 (70.00%) 0x00000008";

#[test]
fn unknown_records_are_passed_over() {
    let mut recording = Recording::with_symbol(METHOD);
    recording.record(55, 0, &[1; 16]).hit(0, 30).record(140, 0, &[2; 8]).record(32772, 0, &[3; 5]);
    // An aux trace's payload follows its record.
    recording
        .record(71, 0, &[&24_u64.to_le_bytes()[..], &[0; 32]].concat())
        .records
        .extend([0; 24]);
    built(dump::base(), recording.hit(8, 70)).annotate("").prints(&[SECOND_BLOCK]);
}

#[test]
fn records_may_straddle_compressed_ones() {
    let mut recording = Recording::base(METHOD);
    let packed = zstd::encode_all(&std::mem::take(&mut recording.records)[..], 0).unwrap();
    let (first, second) = packed.split_at(packed.len() / 2);
    recording.record(81, 0, first).record(
        83,
        0,
        &[&(second.len() as u64).to_le_bytes()[..], second, &[0; 3]].concat(),
    );
    built(dump::base(), &recording).annotate("").prints(&[SECOND_BLOCK]);
}

#[test]
fn compression_that_explodes_is_refused() {
    let mut recording = Recording::base(METHOD);
    let filler = [&[55, 0, 0, 0, 0, 0, 0, 0x80][..], &[0; 0x7ff8]].concat().repeat(1024);
    let packed = zstd::encode_all(&filler[..], 0).unwrap();
    (0..40).for_each(|_| _ = recording.record(81, 0, &packed));
    built(dump::base(), &recording).annotate("").fails(&["perf.data", "1000-fold"]);
}

#[test]
fn a_corrupt_record_is_an_error_with_its_offset() {
    for damage in [
        &[9, 0, 0, 0, 2, 0, 0, 0][..],
        &[9, 0, 0, 0, 2, 0, 16, 0, 1, 2, 3, 4, 5, 6, 7, 8],
        &[9, 0, 0, 0, 2, 0, 0, 0xf0],
    ] {
        let mut recording = Recording::base(METHOD);
        // After the header, one id and one attr.
        let offset = 104 + 8 + 152 + recording.records.len();
        recording.records.extend(damage);
        built(dump::base(), recording.hit(0, 1)).annotate("").fails(&[
            "perf.data",
            &format!("offset {offset} "),
            "corrupt",
        ]);
    }
}

#[test]
fn what_is_whole_of_an_unfinished_recording_is_used() {
    let sandbox = real("x86_64");
    let whole = std::fs::read(testdata("x86_64/linux-perf.data")).unwrap();
    let samples = |bytes: &[u8], warning: Option<&str>| {
        let outcome =
            sandbox.write("perf.data", bytes).run("report --cfg art.cfg --format json").ok();
        for words in ["cut short", "killed"] {
            let is_expected = warning == Some(words);
            assert_eq!(outcome.stderr.contains(words), is_expected, "{}", outcome.stderr);
        }
        assert!(covered(&outcome.json(), "placed") > 0);
        outcome.json()["events"][0]["samples"].as_u64().unwrap()
    };
    let all = samples(&whole, None);
    assert!((all / 3..all).contains(&samples(&whole[..whole.len() / 2], Some("cut short"))));
    let word = |at: usize| u64::from_le_bytes(whole[at..at + 8].try_into().unwrap()) as usize;
    let mut killed = whole[..word(40) + word(48)].to_vec();
    killed[48..56].fill(0);
    assert_eq!(samples(&killed, Some("killed")), all);
}

#[test]
fn a_recording_can_come_from_standard_input() {
    let sandbox = real("x86_64");
    let mut command =
        sandbox.command("report --cfg art.cfg --format json --perf-data -".split(' '));
    assert_eq!(
        Outcome::of(command.pipe_stdin(sandbox.path("perf.data")).unwrap()).ok().json(),
        sandbox.report("--cfg art.cfg")
    );
}

#[test]
fn linux_perfs_records_count_by_time_and_not_by_position() {
    let mut recording = Recording::new("x86_64", &[CYCLES]);
    recording.time = 50;
    recording.sample(0, BASE, 1).time = 10;
    recording.map("/early.so", BASE, 0x1000, 0, 5).time = 90;
    recording.map("/late.so", BASE, 0x1000, 0, 5).time = 60;
    let report = Sandbox::new().write("perf.data", recording.sample(0, BASE, 1).bytes()).report("");
    assert_eq!(report["other_symbols"][0]["file"], "/early.so");
    assert_eq!(report["other_symbols"][0]["costs"]["cpu-cycles"]["samples"], 2);
}

#[test]
fn lost_samples_are_mentioned_when_they_matter() {
    for (kept, is_mentioned) in [(98, true), (1000, false)] {
        let mut recording = Recording::with_symbol(METHOD);
        (0..kept).for_each(|_| _ = recording.hit(0, 1));
        recording.record(2, 0, &[1_u64, 2].map(u64::to_le_bytes).concat());
        assert_eq!(
            built(dump::base(), &recording)
                .annotate("")
                .ok()
                .stderr
                .contains("lost 2 samples (2.0 %)"),
            is_mentioned
        );
    }
}

#[test]
fn a_symbol_in_modified_utf8_does_not_lose_the_new_table() {
    let name = b"a.C.\xed\xa0\xbd\xed\xb8\x80";
    // Protobuf: address 0x1000, size 16 and the name, in a message with the path and type 2.
    let symbol = [&[0x08, 0x80, 0x20, 0x10, 16, 0x1a, name.len() as u8][..], name].concat();
    let file =
        [&[0x0a, ODEX.len() as u8], ODEX.as_bytes(), &[0x10, 2, 0x22, symbol.len() as u8], &symbol]
            .concat();
    let mut recording = Recording::base("");
    recording.features = [(132, [&(file.len() as u32).to_le_bytes()[..], &file].concat())].into();
    assert_eq!(built("", &recording).report("")["other_symbols"][0]["name"], "a.C.😀");
}

#[test]
fn a_recording_without_symbols_asks_for_the_compiled_file() {
    let sandbox = real("x86_64");
    sandbox.copy("perf.data", &testdata("x86_64/linux-perf.data"));
    std::fs::remove_file(sandbox.path("base.odex")).unwrap();
    sandbox.annotate("").fails(&["needs base.odex: pass --symfs"]);
    sandbox
        .copy("files/deep/renamed.bin", &testdata("x86_64/base.odex"))
        .copy("files/base.odex", &testdata("x86/base.odex"));
    for symfs in ["files", "files/deep/renamed.bin"] {
        sandbox
            .annotate(&format!("--hot-only --symfs {symfs}"))
            .prints(&["] long com.example.bench.Main.runAll"]);
    }
    sandbox
        .annotate("--symfs files/base.odex")
        .fails(&["another build of base.odex", "build id differs"]);
    sandbox
        .copy(
            "binary_cache/data/app/com.example.bench/oat/x86_64/base.odex",
            &testdata("x86_64/base.odex"),
        )
        .annotate("--hot-only")
        .ok();
}
