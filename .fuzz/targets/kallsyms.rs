//! Any list of kernel symbols, as simpleperf stores one, under samples in the kernel and a module.

#![no_main]

use perf2cfg_fuzz::recording::{CYCLES, KERNEL, Recording};

libfuzzer_sys::fuzz_target!(|list: &[u8]| {
    const TEXT: u64 = 0xffff_ffff_8100_0000;
    const MODULE: u64 = 0xffff_ffff_c000_0000;
    let mut recording = Recording::new("x86_64", &[CYCLES]);
    recording.kernel_map("[kernel.kallsyms]_text", TEXT, 0x1000, TEXT);
    recording.kernel_map("[m]", MODULE, 0x1000, 0).kallsyms(list);
    recording.sample_misc = Some(KERNEL);
    for offset in (0..0x1000).step_by(0x110) {
        recording.sample(0, TEXT + offset, 1).sample(0, MODULE + offset, 1);
    }
    perf2cfg_fuzz::run(list, None, &recording.bytes());
});
