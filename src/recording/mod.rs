//! perf.data, by simpleperf or Linux perf, added up by event and location in a file.
//!
//! Records are walked in place twice. The first walk learns the events, and how each process's
//! memory was mapped over time (`survey`); the second adds up the samples (`tally`). So nothing
//! is sorted or copied per sample.

mod attrs;
mod chain_list;
mod container;
mod counts;
mod deferred;
mod event_number;
mod events;
mod features;
mod files;
mod filter;
mod huge_pages;
mod jit_code;
mod kernel;
mod map_index;
mod maps;
mod parts;
mod processes;
mod records;
mod sample;
mod spelling;
mod stack_copy;
mod stored_symbols;
mod survey;
mod tally;
mod threads;
mod timeline;
mod warning;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;

use crate::files::Input;
use crate::graph::Family;
use chain_list::ChainList;
pub(crate) use chain_list::{Ending, Origin, Verdict};
use container::Container;
pub(crate) use counts::{BranchCounts, Cost, Cycles, Hit, TakenBranch};
pub(crate) use events::{Cores, RecordedEvent};
pub(crate) use features::WallClock;
pub(crate) use files::{Contents, Inode, Location, MappedFile};
pub use filter::Filter;
use jit_code::MappedDump;
pub(crate) use jit_code::{CodeLoad, DumpMap, FindJitDump, JitLog, Lookup};
pub(crate) use kernel::Kernel;
use processes::Process;
pub(crate) use processes::Runtime;
pub(crate) use spelling::canonical_event;
pub(crate) use stack_copy::{Caller, StackCopy, Unwinder, Walker};
use survey::Survey;
pub(crate) use threads::Thread;
pub(crate) use warning::Warning;

#[derive(Default)]
pub(crate) struct Recording {
    pub(crate) path: PathBuf,
    /// The recorder's `uname` machine.
    pub(crate) machine: Option<String>,
    pub(crate) family: Option<Family>,
    /// The name of the machine that made it. No output may show this.
    pub(crate) host: Option<String>,
    /// When it was made. Linux perf usually does not say.
    pub(crate) wall_clock: Option<WallClock>,
    /// From its first sample to its last.
    pub(crate) duration: Duration,
    pub(crate) processes: FxHashMap<u32, Process>,
    /// By the process that mapped them.
    pub(crate) jit_dumps: FxHashMap<u32, Vec<MappedDump>>,
    pub(crate) threads: Vec<Thread>,
    pub(crate) events: Vec<RecordedEvent>,
    pub(crate) files: Vec<Arc<MappedFile>>,
    /// Known only if call chains were read.
    pub(crate) kernel: Option<Kernel>,
    pub(crate) hits: Vec<Hit>,
    /// The distinct call chains as indices into `frames`, nearest caller first.
    pub(crate) chains: ChainList,
    /// The locations that call chains pass through. Each lies within a call instruction.
    pub(crate) frames: Vec<Location>,
    /// The files whose tables its stacks were unwound with: each one's number, and where it lies.
    pub(crate) unwound_with: Vec<(u32, PathBuf)>,
    pub(crate) branches: Vec<TakenBranch>,
    /// A hash of its samples, by which a second copy of it is recognised.
    fingerprint: u64,
    pub(crate) warnings: Vec<Warning>,
}

/// Makes the unwinder for a recording, which has its files but no samples yet.
pub(crate) type NewUnwinder<'a> = &'a (dyn Fn(&Recording) -> Box<dyn Unwinder + 'a> + Sync);

/// Below this share, lost samples change no conclusion.
const LOSS_THAT_MATTERS: f64 = 0.01;

impl Recording {
    /// Call chains and threads cost time and memory, so they are kept only with `unwinding`.
    pub(crate) fn read(
        path: &Path,
        filter: &Filter,
        unwinding: Option<NewUnwinder>,
        find_jit_dump: Option<FindJitDump>,
    ) -> Result<Self> {
        Self::read_unnamed(path, filter, unwinding, find_jit_dump)
            .with_context(|| path.display().to_string())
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

    /// For JIT code, what compiled it, if that is known.
    pub(crate) fn runtime_of(&self, file: &MappedFile) -> Option<Runtime> {
        match file.contents {
            Contents::Jit => Some(Runtime::Art),
            // An app's process also hosts the JITs of its libraries, whose maps simpleperf stores.
            Contents::Anonymous { .. } if !file.symbols.is_empty() => None,
            Contents::Anonymous { pid } | Contents::JitDump { pid } => {
                Runtime::of_path(&file.path).or_else(|| self.processes.get(&pid)?.runtime)
            }
            _ => None,
        }
    }

    /// Ends each stack at its innermost frame in one of `files`, as if those were missing.
    pub(crate) fn cut_chains_at(&mut self, files: &[u32]) {
        let ending = Ending::MissingFile;
        let no_callers = self.chains.end_chain(Verdict { origin: Origin::Unwinding, ending });
        for hit in self.hits.iter_mut().filter(|hit| files.contains(&hit.location.file)) {
            hit.chain = hit.chain.and(Some(no_callers));
        }
        let mut is_used = vec![false; self.chains.len()];
        self.hits.iter().filter_map(|hit| hit.chain).for_each(|it| is_used[it as usize] = true);
        let is_last: Vec<_> = self.frames.iter().map(|it| files.contains(&it.file)).collect();
        self.chains.cut(&mut self.frames, ending, |chain, frames, _| {
            if !is_used[chain as usize] {
                return Some(0);
            }
            frames.iter().position(|&frame| is_last[frame as usize]).map(|last| last + 1)
        });
    }

    fn read_unnamed(
        path: &Path,
        filter: &Filter,
        unwinding: Option<NewUnwinder>,
        find_jit_dump: Option<FindJitDump>,
    ) -> Result<Self> {
        let (input, limit) = container::open(path)?;
        let read = Self::parse(path, &input, limit, filter, unwinding, find_jit_dump);
        let is_whole = read.as_ref().is_ok_and(|it| !it.warnings.iter().any(|it| it.is_damage()));
        ensure!(
            is_whole || !container::has_crlf_line_ends(&input),
            "it was copied as text, so each LF byte became CRLF, as `adb shell cat` does; fetch it \
             again with `adb pull` or `adb exec-out cat`"
        );
        read
    }

    fn parse(
        path: &Path,
        input: &Input,
        expansion_limit: u64,
        filter: &Filter,
        unwinding: Option<NewUnwinder>,
        find_jit_dump: Option<FindJitDump>,
    ) -> Result<Self> {
        let container = Container::new(input, expansion_limit)?;
        let with_chains = unwinding.is_some();
        let mut survey = Survey::take(&container, with_chains, find_jit_dump)?;
        let outline = Self {
            path: path.to_owned(),
            machine: survey.machine.take(),
            family: survey.family,
            host: survey.host.take(),
            wall_clock: survey.wall_clock,
            duration: survey.parts.duration(),
            processes: std::mem::take(&mut survey.processes),
            jit_dumps: std::mem::take(&mut survey.jit_dumps),
            files: survey.files.clone(),
            ..Self::default()
        };
        let unwinder = match unwinding {
            Some(new_unwinder) if survey.parts.have_copies => Some(new_unwinder(&outline)),
            _ => None,
        };
        let tally = tally::add_up(&container, &survey, filter, with_chains, unwinder.as_deref())?;
        let mut warnings = Vec::from_iter(survey.damage);
        let (lost, kept) = (survey.lost, tally.records);
        if lost as f64 / (lost as f64 + kept as f64) >= LOSS_THAT_MATTERS {
            warnings.push(Warning::LostSamples { lost, kept });
        }
        if tally.not_unwound {
            warnings.push(Warning::StacksNotUnwound);
        }
        if survey.has_hardware_trace && tally.records == 0 {
            warnings.push(Warning::OnlyHardwareTrace { by_simpleperf: survey.by_simpleperf });
        }
        Ok(Self {
            duration: tally.duration,
            threads: tally.threads,
            events: tally.events,
            files: survey
                .files
                .into_iter()
                .chain(tally.more_files.into_iter().map(Arc::new))
                .collect(),
            kernel: survey.kernel,
            hits: tally.hits,
            chains: tally.chains,
            frames: tally.frames,
            branches: tally.branches,
            fingerprint: tally.fingerprint,
            unwound_with: unwinder.map(|it| it.files_used()).unwrap_or_default(),
            warnings,
            ..outline
        })
    }
}
