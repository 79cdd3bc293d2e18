//! What inodes and the times of files say about a recorded run.
//!
//! A copy has a new inode and often a new time, and so has a rebuilt file. The two can be told apart
//! only at the recorded path on the machine that made the recording. Anywhere else, an inode can
//! speak for a file but never against it.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::files::{FileStatus, host_name};
use crate::recording::{Inode, Recording, WallClock};

/// The longest that a recorder is taken to work before its first sample and after its last.
const RECORDERS_OVERHEAD: Duration = Duration::from_secs(30);
/// No recorder writes its file in less time, and a copy of a small file takes much less.
const SHORTEST_RUN: Duration = Duration::from_millis(50);
/// Files that one command copies get times this close together.
const ONE_COPY: Duration = Duration::from_secs(2);

/// When and where a recording was made, as far as that can be told.
pub(in crate::placement) struct Run {
    /// It began no earlier than this.
    start: Option<SystemTime>,
    /// It ended no later than this.
    end: Option<SystemTime>,
    /// Whether the recorder itself wrote the file at hand, so that both times are exact.
    is_original: bool,
    /// The recording's folder, if the recording is a copy whose time is that of copying it, and the
    /// folder is too new for the run to have taken place in it.
    copied_to: Option<PathBuf>,
    /// `None` if the recording names no machine.
    on_this_host: Option<bool>,
}

/// What became of a recorded path after a file was mapped from it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PathHistory {
    Unknown,
    Replaced,
    /// The recorder read build ids at the end, so the one that it stored is the replacement's.
    ReplacedDuringRun,
}

/// How sure it is that a file is the very one that was mapped, with the contents that it had then.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sameness {
    Unknown,
    /// It has the inode's number, but a new file may have been given that again.
    SameNumber,
    /// It is the same file, but may have been overwritten in place.
    SameFile,
    /// It is the same file, and nothing has written to it since before the run.
    Untouched,
}

impl Run {
    pub(in crate::placement) fn of(recording: &Recording) -> Self {
        let file =
            if recording.path == Path::new("-") { None } else { FileStatus::of(&recording.path) };
        let longest = recording.duration + RECORDERS_OVERHEAD;
        // A recorder creates its file when it starts, and last writes to it when it ends.
        let writing = file.and_then(|file| Some(file.modified.duration_since(file.created?)));
        let usual = recording.duration.max(SHORTEST_RUN)..=longest;
        let is_original = matches!(writing, Some(Ok(time)) if usual.contains(&time));
        // Written before it was created: an archive or `cp -p` has kept its time.
        let kept_its_time = matches!(writing, Some(Err(_)));
        let (start, end) = match (file, recording.wall_clock) {
            (Some(file), _) if is_original => (file.created, Some(file.modified)),
            (_, Some(WallClock::Started(time))) => (Some(time), time.checked_add(longest)),
            (_, Some(WallClock::Finished(time))) => {
                (time.checked_sub(longest), time.checked_add(RECORDERS_OVERHEAD))
            }
            (Some(file), None) if kept_its_time => (file.modified.checked_sub(longest), None),
            _ => (None, None),
        };
        let folder = || {
            let folder = recording.path.canonicalize().ok()?.parent()?.to_owned();
            let age = file?.created?.duration_since(FileStatus::of(&folder)?.created?).ok()?;
            (age < *usual.start()).then_some(folder)
        };
        Self {
            start,
            end: end.into_iter().chain(file.map(|file| file.modified)).min(),
            is_original,
            copied_to: if is_original || kept_its_time { None } else { folder() },
            on_this_host: recording.host.as_ref().map(|host| Some(host) == host_name().as_ref()),
        }
    }

    pub(in crate::placement) fn is_on_this_host(&self) -> bool {
        self.on_this_host == Some(true)
    }

    /// Whether the file at `path` was last written before the run began. `None` if nothing says.
    pub(in crate::placement) fn began_after(&self, path: &Path) -> Option<bool> {
        Some(FileStatus::of(path)?.modified < self.start?)
    }

    /// `file` is what lies at the recorded `path` now, and `mapped` what lay there.
    pub(super) fn history(
        &self,
        path: &Path,
        file: &FileStatus,
        mapped: Option<Inode>,
    ) -> PathHistory {
        let inodes = mapped.zip(file.inode);
        let same_device = inodes.is_some_and(|(mapped, (device, _))| mapped.device == device);
        let same_number = inodes.is_some_and(|(mapped, (_, number))| mapped.number == number);
        // Many machines share a device number. Containers change their name from run to run.
        let is_local =
            self.is_on_this_host() || same_device && (same_number || self.on_this_host.is_none());
        if !is_local {
            return PathHistory::Unknown;
        }
        // Old versions of perf write garbage for the generation of a running process's files, so
        // a file that is older than the run is not doubted for that alone.
        let predates_run = file.created.zip(self.start).is_some_and(|(file, run)| file < run);
        let is_reused = generations_agree(file, mapped) == Some(false) && !predates_run;
        let is_other_file = same_device && (!same_number || is_reused);
        let Some(end) = self.end else {
            return if is_other_file { PathHistory::Replaced } else { PathHistory::Unknown };
        };
        let came_along = self.copied_to.as_ref().is_some_and(|folder| path.starts_with(folder));
        if let Ok(later) = file.modified.duration_since(end)
            && !later.is_zero()
        {
            let is_copy = came_along && later < ONE_COPY;
            return if is_copy { PathHistory::Unknown } else { PathHistory::Replaced };
        }
        // A file that is old by its time but was created later is a copy from a backup.
        let is_restored = match file.created {
            Some(created) if self.is_original => created > end,
            created => created.is_none_or(|created| created > file.modified),
        };
        if !is_other_file || is_restored || came_along {
            PathHistory::Unknown
        } else if !self.is_original {
            // `end` may be the time at which the recording was copied or packed, long after the run.
            PathHistory::Replaced
        } else if self.start.is_some_and(|start| (start..=end).contains(&file.changed)) {
            PathHistory::ReplacedDuringRun
        } else {
            PathHistory::Replaced
        }
    }

    pub(super) fn sameness(
        &self,
        file: &FileStatus,
        mapped: Inode,
        at_recorded_path: bool,
    ) -> Sameness {
        let Some((device, number)) = file.inode else { return Sameness::Unknown };
        let generations = generations_agree(file, Some(mapped));
        // On btrfs and overlayfs, maps have another device than the files' status shows.
        let same_file_system = device == mapped.device
            || generations == Some(true)
            || at_recorded_path && self.is_on_this_host();
        let by_the_end = |time: SystemTime| self.end.is_none_or(|end| time <= end);
        if number != mapped.number
            || !same_file_system
            || generations == Some(false)
            || !by_the_end(file.modified)
        {
            Sameness::Unknown
        } else if !by_the_end(file.changed) {
            Sameness::SameNumber
        } else if self.is_original && self.start.is_some_and(|start| file.modified <= start) {
            Sameness::Untouched
        } else if generations == Some(true) {
            Sameness::SameFile
        } else {
            Sameness::SameNumber
        }
    }
}

fn generations_agree(file: &FileStatus, mapped: Option<Inode>) -> Option<bool> {
    Some(file.generation? == mapped?.generation?)
}
