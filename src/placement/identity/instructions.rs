//! Whether the recorded addresses fit a file's instructions.
//!
//! A sample starts an instruction, a return address follows a call, and a branch record comes from
//! a branch. In another build, each does so only by chance.

use std::cmp::Reverse;

use rayon::prelude::*;

use crate::code::Binary;
use crate::graph::{Address, Isa, Offset, Symbol};
use crate::isa::boundaries::{Boundaries, Role};
use crate::placement::addresses::RecordedAddress;

/// Of a file that a build id vouches for, this many addresses of each kind are checked.
const SPOT_CHECKS: usize = 128;
/// Recovering graphs is slow, so suspect functions are recovered only up to this many bytes.
const MOST_RECOVERED: u64 = 1 << 20;

type Point<'a> = (Address, &'a RecordedAddress);

/// The recorded addresses in one function.
struct PlacedSymbol<'a> {
    symbol: Symbol,
    addresses: Vec<(Offset, &'a RecordedAddress)>,
}

#[derive(Default)]
struct Findings {
    /// Samples that seem to start no instruction, and how many fell on each.
    stray_samples: Vec<(Offset, u64)>,
    callers: Tally,
    branches: Tally,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    fits: usize,
    misfits: usize,
}

impl Tally {
    fn add(&mut self, fits: bool) {
        *if fits { &mut self.fits } else { &mut self.misfits } += 1;
    }

    /// Signals, interrupts and broken chains leave some misfits in the right file too.
    fn contradicts(all: impl Iterator<Item = Self>) -> bool {
        let (fits, misfits) = all.fold((0, 0), |sum, it| (sum.0 + it.fits, sum.1 + it.misfits));
        misfits >= 2 && misfits * 2 >= fits
    }
}

/// `points` are in order. Without other evidence, all are checked and one stray sample decides. A
/// file that `is_vouched_for` is doubted only for more, since programs may patch their own code.
pub(super) fn contradict(binary: &Binary, mut points: Vec<Point>, is_vouched_for: bool) -> bool {
    let all_samples: u64 = points.iter().map(|(_, point)| point.costs.samples()).sum();
    if is_vouched_for {
        points = spot_checks(points);
    }
    let (functions, outside) = by_function(binary, points);
    let mut strays: Vec<u64> = (outside.iter())
        .filter(|(address, point)| point.is_sampled() && binary.is_padding(*address))
        .map(|(_, point)| point.costs.samples())
        .collect();
    let decides = |strays: &[u64]| match is_vouched_for {
        true => strays.len() >= 2 && strays.iter().sum::<u64>() * 100 >= all_samples,
        false => !strays.is_empty(),
    };

    let findings: Vec<_> = functions.par_iter().map(|it| it.examine(binary)).collect();
    if Tally::contradicts(findings.iter().map(|found| found.callers))
        || Tally::contradicts(findings.iter().map(|found| found.branches))
    {
        return true;
    }

    // Data between instructions misleads the quick reading, so following control flow must agree.
    let mut suspects: Vec<_> = functions.iter().zip(&findings).collect();
    suspects.retain(|(_, found)| !found.stray_samples.is_empty());
    suspects.sort_by_key(|(function, _)| function.symbol.size);
    let mut spent = 0;
    for (function, found) in suspects {
        if decides(&strays) || spent > MOST_RECOVERED {
            break;
        }
        spent += u64::from(function.symbol.size);
        let (offsets, samples): (Vec<_>, Vec<_>) = found.stray_samples.iter().copied().unzip();
        if binary.recover(&function.symbol, &offsets).is_some_and(|it| it.contradicted) {
            strays.extend(samples);
        }
    }
    decides(&strays)
}

/// The hottest addresses, and evenly spaced ones of the callers and branches, in order.
fn spot_checks(points: Vec<Point>) -> Vec<Point> {
    let (mut chosen, others): (Vec<_>, Vec<_>) =
        points.into_iter().partition(|it| it.1.is_sampled());
    if chosen.len() > SPOT_CHECKS {
        chosen.select_nth_unstable_by_key(SPOT_CHECKS, |it| (Reverse(it.1.costs.samples()), it.0));
        chosen.truncate(SPOT_CHECKS);
    }
    chosen.extend(others.iter().step_by(others.len() / SPOT_CHECKS + 1));
    chosen.sort_unstable_by_key(|&(address, _)| address);
    chosen
}

/// The functions that hold `points`, and the points that none holds.
fn by_function<'a>(
    binary: &Binary,
    points: Vec<Point<'a>>,
) -> (Vec<PlacedSymbol<'a>>, Vec<Point<'a>>) {
    let (mut functions, mut outside) = (Vec::<PlacedSymbol>::new(), Vec::new());
    for (address, point) in points {
        if functions.last().is_none_or(|last| last.symbol.offset_of(address).is_none()) {
            let Some(symbol) = binary.function_at(address) else {
                outside.push((address, point));
                continue;
            };
            functions.push(PlacedSymbol { symbol, addresses: Vec::new() });
        }
        if let Some(function) = functions.last_mut() {
            function.addresses.extend(function.symbol.offset_of(address).map(|at| (at, point)));
        }
    }
    (functions, outside)
}

impl PlacedSymbol<'_> {
    fn examine(&self, binary: &Binary) -> Findings {
        let mut found = Findings::default();
        let last = self.addresses.iter().map(|&(offset, _)| offset).max();
        let Some(code) = last.and_then(|last| binary.boundaries(&self.symbol, last)) else {
            return found;
        };
        for &(offset, point) in &self.addresses {
            let role = code.at(offset);
            if point.is_sampled() && role.is_none_or(|role| role == Role::NeverRuns) {
                found.stray_samples.push((offset, point.costs.samples()));
            }
            if code.over(offset) == Some(Role::Unknown) {
                continue;
            }
            // A pointer to the next function looks like a return address at the end of this one.
            if point.is_caller && offset.0 + 1 < self.symbol.size {
                found.callers.add(can_be_caller(&code, offset, binary.elf.isa));
            }
            if point.is_branch_source {
                found.branches.add(matches!(role, Some(Role::Call | Role::Branch | Role::Jump)));
            }
        }
        found
    }
}

/// `offset` is one byte before a return address, unless it is where the kernel was entered.
fn can_be_caller(code: &Boundaries, offset: Offset, isa: Isa) -> bool {
    let next = Offset(offset.0 + 1);
    // simpleperf's unwinder has already stepped back, so the call may begin at the next byte.
    let is_call = [offset, next].iter().any(|&at| code.over(at) == Some(Role::Call));
    // Without frame pointers a chain picks up the address of any instruction. Code for arm64 keeps
    // them, and there this would let everything pass.
    let is_pointer = isa != Isa::Arm64 && code.at(next).is_some();
    is_call || is_pointer || code.at(offset).is_some()
}
