//! What the samples and their branch records add up to.

use super::files::Location;

/// A number of samples, and the sum of their periods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Cost {
    pub(crate) samples: u64,
    pub(crate) count: u64,
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.samples += other.samples;
        self.count = self.count.saturating_add(other.count);
    }
}

/// The samples of one event at one location, in one thread, under one call chain.
pub(crate) struct Hit {
    pub(crate) location: Location,
    pub(crate) event: u32,
    /// An index into the recording's threads. They are told apart only where chains are read.
    pub(crate) thread: u32,
    pub(crate) chain: Option<u32>,
    pub(crate) cost: Cost,
}

/// The entries of the branch stacks that have the same addresses, added up.
pub(crate) struct TakenBranch {
    /// Where the branch before it landed: the start of the straight run that it ends.
    pub(crate) start: Option<Location>,
    pub(crate) from: Location,
    pub(crate) to: Location,
    /// Whether it is the newest entry of its stack and equals the next. Some Intel CPUs write the
    /// newest entry twice by mistake.
    pub(crate) repeats_next: bool,
    pub(crate) counts: BranchCounts,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BranchCounts {
    pub(crate) taken: u64,
    /// The entries that say whether the branch was predicted. Not every CPU does.
    pub(crate) judged: u64,
    pub(crate) mispredicted: u64,
    pub(crate) cycles: Cycles,
}

/// The cycles of a number of timed runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Cycles {
    pub(crate) runs: u64,
    pub(crate) sum: u64,
    pub(crate) min: u64,
    pub(crate) max: u64,
}

impl std::ops::AddAssign for Cycles {
    fn add_assign(&mut self, other: Self) {
        if other.runs > 0 {
            self.min = if self.runs == 0 { other.min } else { self.min.min(other.min) };
            self.max = self.max.max(other.max);
            self.runs += other.runs;
            self.sum += other.sum;
        }
    }
}
