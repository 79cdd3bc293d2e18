//! Any dump, with samples in a method of every size that the dump's last offset suggests.

#![no_main]

use perf2cfg_fuzz::recording::{BASE, CYCLES, ODEX, Recording};

libfuzzer_sys::fuzz_target!(|dump: &[u8]| {
    let text = String::from_utf8_lossy(dump);
    let name = text.split('"').skip(1).step_by(2).find(|name| name.contains('(')).unwrap_or("f");
    let offsets = text
        .lines()
        .filter_map(|line| u64::from_str_radix(line.strip_prefix("0x")?.get(..8)?, 16).ok());
    let offsets: Vec<u64> = offsets.filter(|offset| *offset < 0x8000).collect();
    let last = offsets.iter().max().map_or(0, |&last| last as u32);
    // No machine is named, so that every instruction set is accepted.
    let mut recording = Recording::new("", &[CYCLES]);
    let symbols: Vec<_> = (1..12)
        .map(|length| (0x10000 * u64::from(length), last + length, name.as_bytes()))
        .collect();
    recording.file(ODEX, BASE, &symbols);
    for (start, ..) in symbols {
        for pair in offsets.windows(2).take(60) {
            let (first, second) = (BASE + start + pair[0], BASE + start + pair[1]);
            recording.branches(first, &[(second, first, 1, false), (second, first, 2, true)]);
        }
    }
    perf2cfg_fuzz::run(dump, Some(dump), &recording.bytes());
});
