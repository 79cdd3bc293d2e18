//! Any APK or vdex, beside an odex.

#![no_main]

use perf2cfg_fuzz::{ODEX, file, run_benchmark};

libfuzzer_sys::fuzz_target!(|container: &[u8]| {
    // A file's contents, and not its name, say which of the two it is.
    file("base.apk", container);
    file("base.odex", ODEX);
    run_benchmark(container);
});
