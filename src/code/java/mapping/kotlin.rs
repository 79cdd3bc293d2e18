//! Finds the lines that Kotlin made up.
//!
//! The body of an inline function gets lines past the end of the calling file. The table that
//! explains them is lost in R8, which often copies them into the mapping as they are. Nothing says
//! where the file ends, but such lines lie far from their method's own, and either beyond the start
//! of another method or in the midst of the code of earlier lines.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::class::Class;
use super::line::Original;

/// Between a method's last statement and the first made-up line lie at least a closing brace and
/// a line that Kotlin skips.
const SMALLEST_GAP: u32 = 3;
/// The order of `if` and `else` can also put a later line first, once, but rarely one so far away.
const TELLING_GAP: u32 = 6;
/// The most gaps of a method that are examined, from its end.
const MOST_GAPS: usize = 64;

/// For each made-up line of a method, the real line before it, which is that of the call.
pub(super) struct FakeLines<'a>(FxHashMap<(Original<'a>, u32), u32>);

impl<'a> FakeLines<'a> {
    pub(super) fn find(class: &Class<'a>) -> Self {
        // The lines of each original method, in the order of the code.
        let mut runs: FxHashMap<Original, Vec<u32>> = FxHashMap::default();
        for stretch in class.methods.values().flatten() {
            for origin in &stretch.origins {
                let (first, last) = origin.lines.or(stretch.lines).unwrap_or_default();
                let lines = (first..=last.min(first.saturating_add(16))).filter(|&line| line > 0);
                runs.entry(origin.method).or_default().extend(lines);
            }
        }
        // Lambdas lie inside other methods, and initialisers are spread between them.
        let is_contiguous = |method: &Original| !method.name.contains(['$', '<']);
        let mut starts: FxHashMap<&str, BTreeSet<u32>> = FxHashMap::default();
        for (method, run) in runs.iter().filter(|(method, _)| is_contiguous(method)) {
            starts.entry(method.class).or_default().extend(run.iter().min());
        }
        let mut calls = FxHashMap::default();
        for (method, run) in &runs {
            let none = BTreeSet::new();
            let starts = starts.get(method.class).unwrap_or(&none);
            let Some(first_fake) = first_fake_line(run, starts, is_contiguous(method)) else {
                continue;
            };
            let mut call = run.iter().copied().find(|&line| line < first_fake).unwrap_or(0);
            for &line in run {
                if line < first_fake {
                    call = line;
                } else {
                    calls.entry((*method, line)).or_insert(call);
                }
            }
        }
        Self(calls)
    }

    pub(super) fn call_line(&self, method: Original<'a>, line: u32) -> Option<u32> {
        self.0.get(&(method, line)).copied()
    }
}

/// `starts` has the first line of each method of the class.
fn first_fake_line(run: &[u32], starts: &BTreeSet<u32>, is_contiguous: bool) -> Option<u32> {
    let lines = Vec::from_iter(BTreeSet::from_iter(run.iter().copied()));
    let gaps = lines.windows(2).filter(|pair| pair[1] - pair[0] >= SMALLEST_GAP);
    let is_end_of_file = |pair: &&[u32]| {
        let (below, above) = (pair[0], pair[1]);
        let skips_a_method = is_contiguous && starts.range(below + 1..above).next().is_some();
        let is_last = starts.range(above..).next().is_none();
        let enough = if above - below >= TELLING_GAP { 1 } else { 2 };
        skips_a_method || is_contiguous && is_last && excursions(run, above) >= enough
    };
    gaps.rev().take(MOST_GAPS).filter(is_end_of_file).last().map(|pair| pair[1])
}

/// How often the code goes to a line from `limit` on, and then carries on from where it was. None
/// count unless one goes to `limit` itself, as that to the first made-up line would.
fn excursions(run: &[u32], limit: u32) -> usize {
    let parts: Vec<_> = run.chunk_by(|a, b| (*a < limit) == (*b < limit)).collect();
    let returns = |parts: &&[&[u32]]| parts[1][0] >= limit && Some(&parts[2][0]) >= parts[0].last();
    let targets: Vec<_> = parts.windows(3).filter(returns).map(|parts| parts[1][0]).collect();
    if targets.contains(&limit) { targets.len() } else { 0 }
}
