//! Any tables in an oat file: its header, its classes and its stack maps.

#![no_main]

use perf2cfg_fuzz::{APK, ODEX, file, run_benchmark};

libfuzzer_sys::fuzz_target!(|changes: &[u8]| {
    let mut odex = ODEX.to_vec();
    let tables = odex.windows(4).position(|bytes| bytes == b"oat\n").unwrap();
    for (byte, change) in odex[tables..].iter_mut().zip(changes) {
        *byte ^= change;
    }
    file("base.odex", &odex);
    file("base.apk", APK);
    run_benchmark(changes);
});
