//! What qualifies the figures of one recording. `diagnostic/recording.rs` words these.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Warning {
    /// The file ends before its header says, or within a record.
    CutShort,
    /// The recorder was killed before it wrote the header and the feature sections.
    Unfinished,
    /// The recorder could not keep up, and lost enough samples to matter.
    LostSamples { lost: u64, kept: u64 },
    /// Samples hold copies of the stack, but of a processor that cannot be unwound.
    StacksNotUnwound,
    /// It has no samples, because all of it is an instruction trace (ETM, SPE, Intel PT).
    OnlyHardwareTrace { by_simpleperf: bool },
}

impl Warning {
    /// Whether the file is not as its recorder meant to leave it.
    pub(super) fn is_damage(self) -> bool {
        matches!(self, Self::CutShort | Self::Unfinished)
    }
}
