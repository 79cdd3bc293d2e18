//! What branch records say of a graph: cycles and IPC of straight runs, edge counts, trip counts.
//!
//! A record's cycles are those of the run from the previous branch's target to its own branch.
//! The figures follow `perf annotate`, but only runs that the code could have made are counted.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::id::FunctionId;
use crate::costs::percent;
use crate::graph::{Graph, Offset};
use crate::recording::{BranchCounts, Cycles, Location, Recording};

/// A trip count needs to have seen the loop left this often.
const ENOUGH_EXITS: u64 = 5;

#[derive(Default)]
pub(crate) struct Branches {
    /// By their last instruction, and then their first.
    pub(crate) runs: Vec<Run>,
    /// Of all runs that end at an instruction.
    pub(crate) cycles: BTreeMap<usize, Cycles>,
    /// For each instruction.
    pub(crate) ipc: Vec<Option<f64>>,
    pub(crate) average_ipc: Option<f64>,
    /// By the blocks at their ends.
    pub(crate) edges: FxHashMap<(usize, usize), EdgeCounts>,
    /// For each branch instruction, its own records.
    pub(crate) taken: BTreeMap<usize, EdgeCounts>,
    /// For each loop, its average number of iterations.
    pub(crate) trips: Vec<Option<f64>>,
}

pub(crate) struct Run {
    pub(crate) first: usize,
    pub(crate) last: usize,
    pub(crate) count: u64,
    pub(crate) cycles: Cycles,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct EdgeCounts {
    /// By a taken branch, and by running on.
    pub(crate) taken: u64,
    pub(crate) fallen: u64,
    pub(crate) mispredicted: u64,
    judged: u64,
    /// The part that lies in whole runs. Only that part counts both ways without bias.
    in_runs: u64,
}

impl EdgeCounts {
    pub(crate) fn count(&self) -> u64 {
        self.taken + self.fallen
    }

    /// Of the taken branches, where the processor says.
    pub(crate) fn mispredict_percent(&self) -> Option<f64> {
        (self.judged > 0).then(|| percent(self.mispredicted, self.judged))
    }

    /// That percentage as reports show it, unless it is zero.
    pub(crate) fn mispredictions(&self) -> Option<String> {
        self.mispredict_percent().filter(|&rate| rate > 0.0).map(|rate| format!("{rate:.1}%"))
    }

    fn add(&mut self, other: Self) {
        self.taken += other.taken;
        self.fallen += other.fallen;
        self.mispredicted += other.mispredicted;
        self.judged += other.judged;
        self.in_runs += other.in_runs;
    }
}

impl Cycles {
    /// Rounded down, as perf shows it.
    pub(crate) fn average(&self) -> u64 {
        self.sum / self.runs.max(1)
    }
}

/// `avg(min/max)`.
impl std::fmt::Display for Cycles {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}({}/{})", self.average(), self.min, self.max)
    }
}

/// Like branch records that start in one function. An end that lies in another is `None`.
pub(crate) struct BranchRecord {
    start: Option<Offset>,
    from: Offset,
    to: Option<Offset>,
    repeats_next: bool,
    counts: BranchCounts,
}

/// `locate` finds the function and the offset of a location in the recording with that number.
pub(super) fn by_function(
    recordings: &[Recording],
    locate: impl Fn(usize, &Location) -> (FunctionId, Offset),
) -> FxHashMap<FunctionId, Vec<BranchRecord>> {
    let mut records: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (number, recording) in recordings.iter().enumerate() {
        for branch in &recording.branches {
            let (function, from) = locate(number, &branch.from);
            let local = |location: Location| {
                let (other, offset) = locate(number, &location);
                (other == function).then_some(offset)
            };
            records.entry(function).or_default().push(BranchRecord {
                start: branch.start.and_then(local),
                from,
                to: local(branch.to),
                repeats_next: branch.repeats_next,
                counts: branch.counts,
            });
        }
    }
    records
}

impl Branches {
    pub(super) fn new(graph: &Graph, entries: &[BranchRecord]) -> Self {
        let instructions = &graph.instructions;
        // Instructions have the same number if control can run from one to the other unrecorded.
        let mut stretch = vec![0; instructions.len()];
        for (index, pair) in instructions.windows(2).enumerate() {
            stretch[index + 1] = stretch[index]
                + usize::from(!pair[0].flow.runs_on() || pair[0].end() != pair[1].offset);
        }
        let mut branches = Self::default();
        let mut runs: BTreeMap<(usize, usize), Run> = BTreeMap::new();
        for entry in entries {
            let Some(last) = graph
                .instruction_at(entry.from)
                .filter(|&last| instructions[last].flow.is_transfer())
            else {
                continue;
            };
            let first = entry.start.and_then(|start| graph.instruction_at(start));
            let first = first.filter(|&first| first <= last && stretch[first] == stretch[last]);
            if entry.repeats_next && first.is_none() {
                continue;
            }
            let BranchCounts { taken, judged, mispredicted, cycles } = entry.counts;
            if let Some(first) = first {
                let run = runs.entry((last, first)).or_insert(Run {
                    first,
                    last,
                    count: 0,
                    cycles: Cycles::default(),
                });
                run.count += taken;
                run.cycles += cycles;
            }
            let counts = EdgeCounts {
                taken,
                fallen: 0,
                mispredicted,
                judged,
                in_runs: if first.is_some() { taken } else { 0 },
            };
            branches.taken.entry(last).or_default().add(counts);
            if let Some(to) = entry.to.filter(|_| !instructions[last].flow.is_call()) {
                branches.count_edge(graph, last, to, counts);
            }
        }
        branches.runs = runs.into_values().collect();
        branches.count_fall_through(graph);
        branches.time_runs(instructions.len());
        branches.trips = branches.count_trips(graph);
        branches
    }

    /// Books a step from the instruction at `from` to `to`, on each edge that it passes.
    fn count_edge(&mut self, graph: &Graph, from: usize, to: Offset, counts: EdgeCounts) {
        let source = graph.instructions[from].block;
        let slow_path = graph
            .slow_path_entered_by(from)
            .filter(|&entry| graph.instructions[entry].offset == to);
        let route = slow_path
            .map_or_else(|| graph.route(source, to), |entry| vec![graph.instructions[entry].block]);
        route.into_iter().fold(source, |from, to| {
            self.edges.entry((from, to)).or_default().add(counts);
            to
        });
    }

    fn count_fall_through(&mut self, graph: &Graph) {
        let mut change = vec![0_i64; graph.instructions.len()];
        for run in &self.runs {
            change[run.first] += run.count as i64;
            change[run.last] -= run.count as i64;
        }
        let mut passing = 0;
        for (index, pair) in graph.instructions.windows(2).enumerate() {
            passing += change[index];
            if passing > 0 && pair[0].block != pair[1].block {
                let counts = EdgeCounts {
                    fallen: passing as u64,
                    in_runs: passing as u64,
                    ..EdgeCounts::default()
                };
                self.count_edge(graph, index, pair[1].offset, counts);
            }
        }
    }

    /// As in `perf annotate`, only the longest run to each end gives an IPC. Where such runs overlap,
    /// an instruction gets that of the run that ends last.
    fn time_runs(&mut self, instructions: usize) {
        self.ipc = vec![None; instructions];
        let (mut executed, mut cycles) = (0, 0);
        for same_end in self.runs.chunk_by(|a, b| a.last == b.last).rev() {
            let mut timed = same_end.iter().filter(|run| run.cycles.runs > 0).peekable();
            let Some(&longest) = timed.peek() else { continue };
            timed.for_each(|run| *self.cycles.entry(run.last).or_default() += run.cycles);
            let retired = (longest.last - longest.first + 1) as u64 * longest.cycles.runs;
            let mut without = self.ipc[longest.first..=longest.last]
                .iter_mut()
                .take_while(|ipc| ipc.is_none())
                .peekable();
            if without.peek().is_some() {
                executed += retired;
                cycles += longest.cycles.sum;
            }
            without.for_each(|ipc| *ipc = Some(retired as f64 / longest.cycles.sum as f64));
        }
        self.average_ipc = (cycles > 0).then(|| executed as f64 / cycles as f64);
    }

    fn count_trips(&self, graph: &Graph) -> Vec<Option<f64>> {
        // Per loop: iterations, and times that it was left.
        let mut seen = vec![(0, 0); graph.loops.len()];
        for (&(from, to), counts) in
            self.edges.iter().filter(|((_, to), _)| !graph.is_slow_path(*to))
        {
            for index in graph.loops_around(from) {
                let header = graph.loops[index].header;
                let leaves = !graph.in_loop(to, index);
                // A test at the top of a loop ends it without another iteration.
                let tests_first =
                    from == header && !graph.blocks[header].successors.contains(&header);
                seen[index].0 +=
                    if to == header || leaves && !tests_first { counts.in_runs } else { 0 };
                seen[index].1 += if leaves { counts.in_runs } else { 0 };
            }
        }
        seen.into_iter()
            .map(|(iterations, exits)| {
                (exits >= ENOUGH_EXITS).then(|| iterations as f64 / exits as f64)
            })
            .collect()
    }

    /// The percentage of the instructions that have an IPC.
    pub(crate) fn ipc_coverage(&self) -> f64 {
        percent(self.ipc.iter().flatten().count() as u64, self.ipc.len() as u64)
    }

    /// The cycles of the runs that end in each block.
    pub(crate) fn block_cycles(&self, graph: &Graph) -> BTreeMap<usize, Cycles> {
        let mut sums: BTreeMap<usize, Cycles> = BTreeMap::new();
        self.cycles.iter().for_each(|(&last, &cycles)| {
            *sums.entry(graph.instructions[last].block).or_default() += cycles
        });
        sums
    }
}
