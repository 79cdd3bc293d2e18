//! Finds the perf map of a process. A map has no build id, so its age and addresses must do.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashSet;

use crate::code::perf_map::PerfMap;
use crate::code::{Identity, Locator, Mismatch};
use crate::graph::Address;
use crate::placement::addresses::RecordedAddress;
use crate::placement::files::CodeFile;
use crate::placement::identity::Run;
use crate::recording::{Contents, Recording, Runtime};
use crate::text::perf_map_pid;

/// Of the maps with other numbers than any recorded process's, only so many are read.
const MOST_UNCLAIMED: usize = 64;

pub(super) struct PerfMaps<'a> {
    recording: &'a Recording,
    run: &'a Run,
    locator: &'a Locator,
    /// The maps at hand that are not named after a recorded process.
    unclaimed: OnceLock<Vec<Arc<PerfMap>>>,
}

impl<'a> PerfMaps<'a> {
    pub(super) fn new(recording: &'a Recording, run: &'a Run, locator: &'a Locator) -> Self {
        Self { recording, run, locator, unclaimed: OnceLock::new() }
    }

    /// Gives `file`, which is anonymous memory of `pid`, its map.
    pub(super) fn find(&self, file: &mut CodeFile, pid: u32, addresses: &[RecordedAddress]) {
        // A process that began during the run cannot have written its map before.
        let is_new = self.recording.processes.get(&pid).is_some_and(|it| !it.was_running);
        let is_too_old = |map: &PerfMap| is_new && self.run.began_after(map.path()) == Some(true);
        let mut own = None;
        for map in self.locator.perf_maps(pid).iter().filter_map(|path| PerfMap::read(path)) {
            if !is_too_old(&map) {
                own = Some(Arc::new(map));
                break;
            }
            file.rejected.push((map.path().to_owned(), Mismatch::Older));
        }

        let samples_in = |map: &PerfMap| -> u64 {
            let is_named = |it: &&RecordedAddress| map.covers(Address(it.location.offset.0));
            addresses.iter().filter(is_named).map(|it| it.costs.samples()).sum()
        };
        let samples: u64 = addresses.iter().map(|address| address.costs.samples()).sum();
        // In a container, a process names its map after the id that it has there. Addresses are
        // random, so a map that has most of the samples is that one. ART's are not: its apps all
        // get theirs from the zygote.
        if samples > 0
            && file.runtime != Some(Runtime::Art)
            && own.as_deref().is_none_or(|map| samples_in(map) == 0)
        {
            let in_container = self.in_running_container(pid);
            let maps = self.unclaimed().iter().chain(&in_container).filter(|map| !is_too_old(map));
            let mut fits: Vec<_> = maps.map(|map| (samples_in(map), map)).collect();
            fits.retain(|&(named, _)| named * 2 > samples);
            if let Some(&(most, best)) = fits.iter().max_by_key(|(named, _)| named) {
                let same_name = |map: &PerfMap| map.path().file_name() == best.path().file_name();
                if fits.iter().all(|&(named, map)| named < most || same_name(map)) {
                    own = Some(Arc::clone(best));
                } else {
                    file.rejected.push((best.path().to_owned(), Mismatch::Namesake));
                }
            }
        }
        if let Some(map) = own {
            file.use_source(map, Identity::Unverified);
        }
    }

    fn unclaimed(&self) -> &[Arc<PerfMap>] {
        self.unclaimed.get_or_init(|| {
            let at_hand = self.locator.files_at_hand().cloned();
            self.read_unclaimed(at_hand.chain(self.written_since_start(Path::new("/tmp"))))
        })
    }

    /// While a container runs, its `/tmp` can be seen from outside.
    fn in_running_container(&self, pid: u32) -> Vec<Arc<PerfMap>> {
        let folder = format!("/proc/{pid}/root/tmp");
        if same_file::is_same_file(&folder, "/tmp").unwrap_or(true) {
            return Vec::new();
        }
        self.read_unclaimed(self.written_since_start(folder.as_ref()).into_iter())
    }

    /// The perf maps in a folder of the recording machine that were written during or after the run.
    fn written_since_start(&self, folder: &Path) -> Vec<PathBuf> {
        if !self.run.is_on_this_host() {
            return Vec::new();
        }
        let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut paths: Vec<_> = entries.filter(|path| pid_of(path).is_some()).collect();
        paths.retain(|path| self.run.began_after(path) == Some(false));
        paths.sort();
        paths
    }

    fn read_unclaimed(&self, paths: impl Iterator<Item = PathBuf>) -> Vec<Arc<PerfMap>> {
        let contents: FxHashSet<_> = self.recording.files.iter().map(|it| it.contents).collect();
        let is_unclaimed = |pid| !contents.contains(&Contents::Anonymous { pid });
        let paths = paths.filter(|path| pid_of(path).is_some_and(is_unclaimed));
        paths.take(MOST_UNCLAIMED).filter_map(|path| PerfMap::read(&path)).map(Arc::new).collect()
    }
}

fn pid_of(path: &Path) -> Option<u32> {
    perf_map_pid(path.file_name()?.to_str()?)
}
