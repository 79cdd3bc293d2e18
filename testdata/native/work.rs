//! A Rust program with an inlined callee and a jump table.

use std::hint::black_box;

#[inline(always)]
fn step(state: u64, operation: u8) -> u64 {
    match operation % 6 {
        0 => state.wrapping_add(3),
        1 => state.wrapping_mul(5),
        2 => state ^ state >> 7,
        3 => state.rotate_left(9),
        4 => black_box(state) / 3,
        _ => !state,
    }
}

#[inline(never)]
fn interpret(code: &[u8], state: u64) -> u64 {
    code.iter().fold(state, |state, &operation| step(state, operation))
}

fn main() {
    let code: Vec<u8> = (0..4096_u32).map(|at| (at.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    println!("{}", (0..20_000).fold(1, |state, _| interpret(black_box(&code), state)));
}
