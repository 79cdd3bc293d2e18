//! Any compiled file or APK, with its symbols, unwind tables and DWARF.

#![no_main]

use perf2cfg_fuzz::recording::{self, Recording};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    perf2cfg_fuzz::file("program", file);
    // A stored symbol vouches for the file, so that stray samples do not end the run early.
    let mut recording: Recording =
        recording::of_addresses("", "/program", (0..0x3000).step_by(0x1a0));
    recording.symbols("/program", &[(0, 1, b"start")]);
    perf2cfg_fuzz::run(file, None, &recording.bytes());
});
