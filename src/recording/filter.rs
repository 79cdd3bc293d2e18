//! The part of a recording that the user asked for.

use std::time::Duration;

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
    /// The numbers of CPUs.
    pub cpus: Vec<u32>,
    /// Keep samples from this long after the recording's first sample on.
    pub from: Option<Duration>,
    /// Keep samples from before this time, which is counted in the same way.
    pub until: Option<Duration>,
}

impl Filter {
    pub(crate) fn keeps_all(&self) -> bool {
        self.dsos.is_empty()
            && self.pids.is_empty()
            && self.tids.is_empty()
            && self.comms.is_empty()
            && self.cpus.is_empty()
            && !self.limits_time()
    }

    pub(crate) fn limits_time(&self) -> bool {
        self.from.is_some() || self.until.is_some()
    }

    /// The two ends of `--time` in seconds, if it was given.
    pub(crate) fn seconds(&self) -> Option<[Option<f64>; 2]> {
        let seconds = |end: Duration| end.as_nanos() as f64 / 1e9;
        self.limits_time().then(|| [self.from, self.until].map(|end| end.map(seconds)))
    }
}
