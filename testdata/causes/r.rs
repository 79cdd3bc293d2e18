//! Kernels as in `k.c`. `r` runs each for a tenth of a second, and prints its time for a call.
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};

struct Node { next: Option<Box<Node>>, value: u64 }
trait Shape { fn area(&self) -> u64; }
struct Square(u64);
struct Strip(u64, u64);
impl Shape for Square { fn area(&self) -> u64 { self.0 * self.0 } }
impl Shape for Strip { fn area(&self) -> u64 { self.0 * self.1 } }

#[inline(never)] fn divide(words: &[u64], buckets: &mut [u32]) { for word in words { buckets[*word as usize % buckets.len()] += 1 } }
#[inline(never)] fn divide_twin(words: &[u64], buckets: &mut [u32]) { for word in words { buckets[*word as usize & (buckets.len() - 1)] += 1 } }
#[inline(never)] fn chase(mut list: &Option<Box<Node>>) -> u64 { let mut sum = 0; while let Some(node) = list { sum += node.value; list = &node.next } sum }
#[inline(never)] fn scattered(big: &[u32], at: &[u32]) -> u64 { at.iter().map(|&at| big[at as usize] as u64).sum() }
#[inline(never)] fn strided(grid: &[Vec<u32>]) -> u64 { let mut sum = 0; for x in 0..grid[0].len() { for row in grid { sum += row[x] as u64 } } sum }
#[inline(never)] fn strided_flat(big: &[u32], side: usize) -> u64 { let mut sum = 0; for x in 0..side { for y in 0..side { sum += big[y * side + x] as u64 } } sum }
#[inline(never)] fn strided_twin(grid: &[Vec<u32>]) -> u64 { grid.iter().flatten().map(|&it| it as u64).sum() }
#[inline(never)] fn recurrence(xs: &[f64]) -> f64 { xs.iter().sum() }
#[inline(never)] fn atomic(words: &[u64], total: &AtomicU64) { for word in words { total.fetch_add(*word, Ordering::Relaxed); } }
#[inline(never)] fn indirect(shapes: &[Box<dyn Shape>]) -> u64 { shapes.iter().map(|it| it.area()).sum() }
#[inline(never)] fn branch(big: &[u32], kept: &mut Vec<u32>) { kept.clear(); for &it in big { if it & 64 != 0 { kept.push(it) } } }
#[inline(never)] fn bounds(a: &[u32], b: &[u32], c: &mut [u32], at: &[u8]) { for &i in at { let i = i as usize; c[i] = a[i] ^ b[i + 1] ^ a[i + 2] ^ b[i + 3] } }

fn time<T>(name: &str, mut kernel: impl FnMut() -> T) {
    unsafe extern "C" { fn clock() -> i64; }
    let (start, mut calls) = (unsafe { clock() }, 0);
    while unsafe { clock() } - start < 100_000 { black_box(kernel()); calls += 1 }
    println!("{name} {} us", (unsafe { clock() } - start) / calls);
}

fn main() {
    let mut seed = 1_u64;
    let mut next = move || { seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407); seed ^ seed >> 32 };
    let words: Vec<u64> = (0..1 << 16).map(|_| next()).collect();
    let big: Vec<u32> = (0..1 << 24).map(|_| next() as u32 >> 8).collect();
    let grid: Vec<Vec<u32>> = big.chunks(2048).take(2048).map(<[u32]>::to_vec).collect();
    let mut nodes: Vec<Box<Node>> = (0..1 << 19).map(|value| Box::new(Node { next: None, value })).collect();
    (1..nodes.len()).for_each(|at| nodes.swap(at, next() as usize % at));
    let list = nodes.into_iter().fold(None, |next, mut node| { node.next = next; Some(node) });
    let shape = |it: &u64| -> Box<dyn Shape> { if it & 8 == 0 { Box::new(Square(3)) } else { Box::new(Strip(2, 5)) } };
    let shapes: Vec<_> = words.iter().map(shape).collect();
    let (xs, bytes) = (vec![1.0; 1 << 12], Vec::from_iter(words.iter().map(|&it| it as u8)));
    let (mut buckets, mut kept, total) = (vec![0; 1024], Vec::new(), AtomicU64::new(0));
    time("divide", || divide(black_box(&words), black_box(&mut buckets)));
    time("divide_twin", || divide_twin(black_box(&words), black_box(&mut buckets)));
    time("chase", || chase(black_box(&list)));
    time("scattered", || scattered(black_box(&big), black_box(&big[..1 << 20])));
    time("strided", || strided(black_box(&grid)));
    time("strided_flat", || strided_flat(black_box(&big), black_box(2048)));
    time("strided_twin", || strided_twin(black_box(&grid)));
    time("recurrence", || recurrence(black_box(&xs)));
    time("atomic", || atomic(black_box(&words), black_box(&total)));
    time("indirect", || indirect(black_box(&shapes)));
    time("branch", || branch(black_box(&big[..1 << 20]), &mut kept));
    time("bounds", || bounds(black_box(&big), black_box(&big), black_box(&mut buckets), black_box(&bytes)));
    std::mem::forget(list);
}
