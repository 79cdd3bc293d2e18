//! Any recording, with a small dump.

#![no_main]

libfuzzer_sys::fuzz_target!(|recording: &[u8]| {
    perf2cfg_fuzz::run(recording, Some(perf2cfg_fuzz::dump::base().as_bytes()), recording);
});
