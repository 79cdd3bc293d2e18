//! Any bytes as the machine code of one function. The first byte picks the instruction set.

#![no_main]

use perf2cfg_fuzz::recording;

/// Where the code starts, in the file and in memory.
const CODE: u64 = 0x400;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, code @ ..] = input else { return };
    // ELF machine, and whether the symbol is Thumb.
    let (machine, thumb) =
        [(62, 0), (3, 0), (183, 0), (40, 0), (40, 1), (243, 0)][usize::from(choice % 6)];
    perf2cfg_fuzz::file("program", &elf(machine, thumb, choice & 0x80 != 0, code));
    let mut recording = recording::of_addresses(
        "",
        "/program",
        [CODE, CODE + (u64::from(choice >> 3) * 4).min(code.len() as u64)],
    );
    recording.build_id("/program", &[1; 4]);
    perf2cfg_fuzz::run(input, None, &recording.bytes());
});

fn words(values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// A 64-bit ELF file with one segment, a build id, the function `f`, and perhaps ART's `oatdata`.
fn elf(machine: u64, thumb: u64, is_oat: bool, code: &[u8]) -> Vec<u8> {
    let end = CODE + code.len() as u64;
    let section = |kind: u64, offset: u64, size: u64, link: u64| {
        words(&[kind << 32, 0, 0, offset, size, link, 4, 24])
    };
    let parts = [
        (
            0,
            [
                b"\x7fELF\x02\x01\x01\0".to_vec(),
                words(&[
                    0,
                    3 | machine << 16 | 1 << 32,
                    0,
                    0x40,
                    0x100,
                    64 << 32 | 56 << 48,
                    1 | 64 << 16 | 4 << 32 | 1 << 48,
                ]),
            ]
            .concat(),
        ),
        (0x40, words(&[1 | 5 << 32, 0, 0, 0, end, end, 1])),
        (
            0x140,
            [section(3, 0x200, 16, 0), section(11, 0x240, 72, 1), section(7, 0x300, 20, 0)]
                .concat(),
        ),
        (0x200, b"\0f\0oatdata\0".to_vec()),
        (
            0x258,
            words(&[
                1 | 0x12 << 32 | 1 << 48,
                CODE + thumb,
                code.len() as u64,
                if is_oat { 3 } else { 0 },
                0,
                0,
            ]),
        ),
        (0x300, b"\x04\0\0\0\x04\0\0\0\x03\0\0\0GNU\0\x01\x01\x01\x01".to_vec()),
        (CODE as usize, code.to_vec()),
    ];
    let mut file = Vec::new();
    for (offset, bytes) in parts {
        file.resize(offset, 0);
        file.extend(bytes);
    }
    file
}
