//! Finds dex files by the checksums that an odex or a vdex has for them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::container::{Container, Damaged};
use super::dex::Dex;
use crate::code::{Locator, OatError};
use crate::text::file_name;

/// How many APKs, JARs and vdex files are opened in search of one that was renamed.
const MOST_CONTAINERS: usize = 2048;
/// Of all dex files together.
const MOST_UNPACKED: u64 = 1 << 30;

/// What cost some Java code its source lines, or puts them in doubt.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum JavaProblem {
    /// The stack maps of this oat file cannot be read.
    UnreadableOat(PathBuf, OatError),
    /// No file has the dex file that was compiled. This is the name of its APK.
    Missing(String),
    OtherBuild(PathBuf),
    Damaged(PathBuf),
    /// Its bytecode is that of the dump, but no odex or vdex shows that it is the APK that ran.
    Unverified(PathBuf),
}

/// A dex file as an odex or a vdex describes it.
pub(super) struct WantedDex {
    pub(super) checksum: u32,
    /// The path of its APK on the device.
    pub(super) apk: String,
    /// The file that describes it. A vdex lies beside an odex.
    pub(super) described_by: PathBuf,
}

type Opened = Option<Result<Arc<Container>, Damaged>>;

pub(super) struct Search {
    locator: Locator,
    opened: Mutex<FxHashMap<PathBuf, Opened>>,
    containers: OnceLock<Vec<PathBuf>>,
    unpacked: AtomicU64,
}

impl Search {
    pub(super) fn new(locator: Locator) -> Self {
        Self {
            locator,
            opened: Mutex::default(),
            containers: OnceLock::new(),
            unpacked: AtomicU64::new(0),
        }
    }

    pub(super) fn named(&self, recorded: &str) -> Vec<PathBuf> {
        self.locator.files_named(recorded.as_ref())
    }

    /// Every APK, JAR and vdex in the folders that are searched.
    pub(super) fn containers(&self) -> &[PathBuf] {
        self.containers.get_or_init(|| {
            let holds_dex = |end: &OsStr| ["apk", "jar", "vdex"].iter().any(|&own| end == own);
            let files =
                self.locator.files_at_hand().filter(|it| it.extension().is_some_and(holds_dex));
            files.take(MOST_CONTAINERS).cloned().collect()
        })
    }

    pub(super) fn open(&self, path: &Path) -> Opened {
        let mut opened = self.opened.lock().expect("no holder panics");
        let open = || Some(Container::open(path)?.map(Arc::new));
        opened.entry(path.to_owned()).or_insert_with(open).clone()
    }

    pub(super) fn opened(&self) -> Vec<PathBuf> {
        let opened = self.opened.lock().expect("no holder panics");
        opened.iter().filter(|(_, found)| found.is_some()).map(|(path, _)| path.clone()).collect()
    }

    /// The dex file, and the path of the file that has it.
    pub(super) fn dex(&self, wanted: &WantedDex) -> Result<(Dex, PathBuf), JavaProblem> {
        let name = file_name(&wanted.apk);
        // An app's odex lies in `oat/ISA` below its APK.
        let folders = wanted.described_by.ancestors().skip(1).step_by(2).take(2);
        let mut likely: Vec<_> = folders.map(|folder| folder.join(name)).collect();
        likely.extend(self.named(&wanted.apk));
        let vdex = wanted.described_by.with_extension("vdex");
        let vdex_name = vdex.file_name().unwrap_or_default().to_string_lossy().into_owned();
        likely.extend([vdex].into_iter().chain(self.named(&vdex_name)));
        let mut problem = None;
        for path in likely {
            match self.dex_in(&path, wanted.checksum) {
                Ok(dex) => return Ok(dex),
                Err(found) => problem = problem.or(found),
            }
        }
        // A build folder has other names for an APK than a device has.
        let renamed = self.containers().iter().find_map(|it| self.dex_in(it, wanted.checksum).ok());
        renamed.ok_or_else(|| problem.unwrap_or_else(|| JavaProblem::Missing(name.to_owned())))
    }

    fn dex_in(&self, path: &Path, checksum: u32) -> Result<(Dex, PathBuf), Option<JavaProblem>> {
        let damaged = |Damaged| Some(JavaProblem::Damaged(path.to_owned()));
        let container = self.open(path).ok_or(None)?.map_err(damaged)?;
        match container.entries.iter().find(|entry| entry.checksum == checksum) {
            Some(entry) if entry.has_dex() => {
                let size = entry.unpacked_size();
                if size > 0 && self.unpacked.fetch_add(size, Ordering::Relaxed) > MOST_UNPACKED {
                    return Err(damaged(Damaged));
                }
                Ok((container.dex(entry).map_err(damaged)?, path.to_owned()))
            }
            None if container.entries.iter().any(|entry| entry.has_dex()) => {
                Err(Some(JavaProblem::OtherBuild(path.to_owned())))
            }
            _ => Err(None),
        }
    }
}
