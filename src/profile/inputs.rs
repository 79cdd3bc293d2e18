//! What a profile is made from.

use std::path::PathBuf;

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use rayon::prelude::*;

use crate::code::Locator;
use crate::dump::Dump;
use crate::placement::find_jit_dump;
use crate::placement::unwinding::FileUnwinder;
use crate::recording::{Filter, FindJitDump, NewUnwinder, Recording};

/// The files to read, and which of their samples to use.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// Recordings by simpleperf or Linux perf. Their events add up.
    pub recordings: Vec<PathBuf>,
    /// ART's dump. Without one, graphs are recovered from machine code.
    pub dump: Option<PathBuf>,
    /// Compiled files, or folders of them.
    pub symfs: Vec<PathBuf>,
    /// The mapping that R8 or ProGuard wrote for the app.
    pub mapping: Option<PathBuf>,
    /// A copy of `/proc/kallsyms` from the recorded kernel.
    pub kallsyms: Option<PathBuf>,
    /// The events to use, in any usual spelling. Empty means all.
    pub events: Vec<String>,
    /// The event behind hotness and ranking.
    pub primary_event: Option<String>,
    /// Which samples to keep.
    pub filter: Filter,
}

/// How much of the inputs is read. This cannot be lazy, because recordings and dumps are walked
/// only once, and may be pipes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Only where each sample hit. If there is a dump, it is the only source of graphs.
    Samples,
    /// Also the call stacks and the dump's earlier passes. Machine code fills in for the dump.
    Everything,
}

impl Inputs {
    /// Reads the recordings and indexes the dump, side by side.
    pub(super) fn read(
        &self,
        depth: Depth,
        locator: &Locator,
        progress: &ProgressBar,
    ) -> Result<(Vec<Recording>, Option<Dump>)> {
        if let Some(missing) = self.symfs.iter().find(|path| !path.exists()) {
            bail!(
                "{}: there is no such file or folder; check the path given to --symfs",
                missing.display()
            );
        }
        let everything = depth == Depth::Everything;
        let new_unwinder: NewUnwinder =
            &|recording| Box::new(FileUnwinder::new(recording, locator));
        let unwinding = everything.then_some(new_unwinder);
        // ART's own dump knows more of its JIT's code than a jitdump does.
        let find: FindJitDump = &|map| find_jit_dump(map, locator);
        let find = self.dump.is_none().then_some(find);
        let read = |path: &PathBuf| Recording::read(path, &self.filter, unwinding, find);
        let (recordings, dump) = rayon::join(
            || self.recordings.par_iter().map(read).collect::<Vec<_>>(),
            || self.dump.as_ref().map(|path| Dump::open(path, everything, progress)).transpose(),
        );
        let (dump, recordings) = (dump?, recordings.into_iter().collect::<Result<Vec<_>>>()?);
        for (number, recording) in recordings.iter().enumerate() {
            if let Some(earlier) =
                recordings[..number].iter().find(|earlier| earlier.is_copy_of(recording))
            {
                bail!(
                    "{}: this is the same recording as {}, and would count twice; give it once",
                    recording.path.display(),
                    earlier.path.display()
                );
            }
        }
        Ok((recordings, dump))
    }
}
