//! Any mapping, as that of a real app with samples in a plain and a merged method.

#![no_main]

use perf2cfg_fuzz::recording::{self, ODEX};

const HEADER: &str = "# pg_map_id: 2ddfeaafbc118d7e1dd336c048aa3360f1feced25fc5d90412736ea551a13d3c\n";

libfuzzer_sys::fuzz_target!(init: {
    let unpacked = |packed: &[u8]| zstd::decode_all(packed).unwrap();
    perf2cfg_fuzz::file("base.odex", &unpacked(include_bytes!("../../testdata/r8/pc-lines/base.odex.zst")));
    perf2cfg_fuzz::file("base.apk", &unpacked(include_bytes!("../../testdata/r8/pc-lines/base.apk.zst")));
}, |mapping: &[u8]| {
    // With the dex's id in front, it is used unasked.
    perf2cfg_fuzz::file("mapping.txt", &[HEADER.as_bytes(), mapping].concat());
    let recording = recording::of_addresses("x86_64", ODEX, [0x7630, 0x8b00]);
    perf2cfg_fuzz::run(mapping, None, &recording.bytes());
});
