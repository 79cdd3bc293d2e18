//! Any records of a jitdump, with samples wherever its loads claim to have put code.

#![no_main]

use perf2cfg_fuzz::recording::{CYCLES, MONOTONIC, Recording};

libfuzzer_sys::fuzz_target!(|dump: &[u8]| {
    perf2cfg_fuzz::file("jit-100.dump", dump);
    let mut recording = Recording::new("x86_64", &[CYCLES]);
    recording.events[0].1 = if dump.len().is_multiple_of(2) { MONOTONIC } else { 0 };
    recording.map("//anon", 0, u64::MAX, 0, 7).map("/jit-100.dump", 0, 0x1000, 0, 5);
    recording.time = u64::MAX / 2;
    // A load has its address twice in a row.
    let twice = dump.windows(16).filter(|it| it[..8] == it[8..] && it[..8] != [0; 8]);
    for address in twice.take(32).map(|it| u64::from_le_bytes(it[..8].try_into().unwrap())) {
        recording.sample(0, address, 1).sample(0, address.wrapping_add(5), 1);
    }
    perf2cfg_fuzz::run(dump, None, &recording.bytes());
});
