//! perf.data, by simpleperf or Linux perf, added up by event and location in a file.
//!
//! Records are walked in place twice. The first walk learns the events, and how each process's
//! memory was mapped over time (`survey`); the second adds up the samples (`tally`). So nothing
//! is sorted or copied per sample.

mod attrs;
mod container;

pub(crate) mod events;
mod features;
mod files;
mod maps;
mod records;
mod sample;
mod stored_symbols;
mod survey;
mod tally;
mod timeline;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::graph::Family;
use crate::text::counted;
use container::Container;
pub(crate) use events::RecordedEvent;
pub(crate) use features::WallClock;
pub(crate) use files::{Contents, Inode, Location, MappedFile};
use survey::Survey;

/// Which samples to keep. An empty list keeps all.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Recorded paths, or their last parts.
    pub dsos: Vec<String>,
    /// Process ids.
    pub pids: Vec<u32>,
    /// Thread ids.
    pub tids: Vec<u32>,
    /// Thread names.
    pub comms: Vec<String>,
}

impl Filter {
    pub(crate) fn keeps_all(&self) -> bool {
        self.dsos.is_empty()
            && self.pids.is_empty()
            && self.tids.is_empty()
            && self.comms.is_empty()
    }
}

pub(crate) struct Recording {
    pub(crate) path: PathBuf,
    /// The recorder's `uname` machine.
    pub(crate) machine: Option<String>,
    pub(crate) family: Option<Family>,
    /// When it was made. A pipe from Linux perf usually does not say.
    pub(crate) wall_clock: Option<WallClock>,
    pub(crate) events: Vec<RecordedEvent>,
    pub(crate) files: Vec<Arc<MappedFile>>,
    pub(crate) hits: Vec<Hit>,
    /// The distinct call chains as indices into `frames`, nearest caller first.
    pub(crate) chains: tally::ChainList,
    /// The locations that call chains pass through. Each lies within a call instruction.
    pub(crate) frames: Vec<Location>,
    pub(crate) branches: Vec<TakenBranch>,
    /// A hash of its samples.
    fingerprint: u64,
    pub(crate) warnings: Vec<String>,
}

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

/// The samples of one event at one location, under one call chain.
pub(crate) struct Hit {
    pub(crate) location: Location,
    pub(crate) event: u32,
    pub(crate) chain: Option<u32>,
    pub(crate) cost: Cost,
}

/// Like entries of the branch stacks, added up.
pub(crate) struct TakenBranch {
    /// Where the branch before it landed: the start of the straight run that it ends.
    pub(crate) start: Option<Location>,
    pub(crate) from: Location,
    pub(crate) to: Location,
    /// The newest entry of its stack and a copy of the next, which some CPUs write by mistake.
    pub(crate) repeats_next: bool,
    pub(crate) counts: BranchCounts,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BranchCounts {
    pub(crate) taken: u64,
    /// The entries that say whether the branch was predicted, and those that say it was not.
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

/// Below this share, lost samples change no conclusion.
const LOSS_THAT_MATTERS: f64 = 0.01;

impl Recording {
    /// Call chains cost time and memory, so they are kept only `with_chains`.
    pub(crate) fn read(path: &Path, filter: &Filter, with_chains: bool) -> Result<Self> {
        Self::read_unnamed(path, filter, with_chains).with_context(|| path.display().to_string())
    }

    pub(crate) fn is_copy_of(&self, other: &Self) -> bool {
        let events = |recording: &Self| {
            recording.events.iter().map(|e| (e.base.clone(), e.modifier)).collect::<Vec<_>>()
        };
        let paths = |recording: &Self| {
            recording.files.iter().map(|file| file.path.clone()).collect::<Vec<_>>()
        };
        !self.hits.is_empty()
            && (self.fingerprint, &self.machine) == (other.fingerprint, &other.machine)
            && (events(self), paths(self)) == (events(other), paths(other))
    }

    fn read_unnamed(path: &Path, filter: &Filter, with_chains: bool) -> Result<Self> {
        let container = Container::open(path)?;
        let survey = Survey::take(&container)?;
        let tally = tally::add_up(&container, &survey, filter, with_chains)?;
        let mut warnings = Vec::from_iter(survey.damage.map(str::to_owned));
        let lost_share = survey.lost as f64 / (survey.lost as f64 + tally.records as f64);
        if lost_share >= LOSS_THAT_MATTERS {
            warnings.push(format!(
                "the recorder lost {} ({:.1} %), so busy phases are under-counted; record at a \
                 lower frequency or with a larger buffer (-m)",
                counted(survey.lost, "sample"),
                lost_share * 100.0
            ));
        }
        if survey.attrs.iter().any(attrs::Attr::has_branch_call_stack) {
            warnings.push(
                "its branch records are call stacks (--call-graph lbr), which hold neither cycles \
                 nor edge counts; record with -b for those"
                    .to_owned(),
            );
        }
        if tally.not_unwound {
            warnings.push(
                "its stacks were copied but not unwound, so there are no callers or total costs; \
                 record with -g and frame pointers, or let simpleperf unwind"
                    .to_owned(),
            );
        }
        let mut events = survey.events;
        events.iter_mut().zip(tally.scales).for_each(|(event, scale)| event.scale = scale);
        Ok(Self {
            path: path.to_owned(),
            machine: survey.machine,
            family: survey.family,
            wall_clock: survey.wall_clock.or_else(|| WallClock::of_file(path)),
            events,
            files: survey.files.into_iter().chain(tally.more_files).map(Arc::new).collect(),
            hits: tally.hits,
            chains: tally.chains,
            frames: tally.frames,
            branches: tally.branches,
            fingerprint: tally.fingerprint,
            warnings,
        })
    }
}
