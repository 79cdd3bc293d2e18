#![no_std]

#[unsafe(no_mangle)]
pub fn digest(values: &[u64]) -> u64 {
    values.iter().copied().fold(0, u64::wrapping_add)
        ^ values.iter().copied().max().unwrap_or(1)
}
