//! The part of a recording that the user asked for.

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
