//! Any dex file, in a vdex that vouches for it. The benchmark's `classes.dex` is a good seed.

#![no_main]

use perf2cfg_fuzz::{APK, ODEX, file, run_benchmark};

libfuzzer_sys::fuzz_target!(|dex: &[u8]| {
    let entry = APK.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    let checksum = &APK[entry + 16..][..4];
    let sections = [4, 0, 60, 4, 1, 64, dex.len() as u32, 2, 0, 0, 3, 0, 0].map(u32::to_le_bytes);
    file("base.vdex", &[b"vdex027\0", sections.as_flattened(), checksum, dex].concat());
    file("base.odex", ODEX);
    run_benchmark(dex);
});
