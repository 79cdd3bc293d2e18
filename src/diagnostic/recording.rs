//! The wording of a recording's warnings: the cause and the remedy, without the path.

use std::fmt;

use crate::costs::percent;
use crate::recording::Warning;
use crate::text::counted;

impl fmt::Display for Warning {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::CutShort => formatter.write_str(
                "the file is cut short, so its last samples and any stored symbols are missing; \
                 the rest was used. Copy or record it again",
            ),
            Self::Unfinished => formatter.write_str(
                "the recorder was killed before it finished the file, so build ids are missing; \
                 the samples were used",
            ),
            Self::LostSamples { lost, kept } => write!(
                formatter,
                "the recorder lost {} ({:.1} %), so busy phases are under-counted; record at a \
                 lower frequency or with a larger buffer (-m)",
                counted(lost, "sample"),
                percent(lost, lost.saturating_add(kept))
            ),
            Self::StacksNotUnwound => formatter.write_str(
                "its stacks can be unwound only for x86_64 and arm64, so there are no callers or \
                 total costs; record with -g and frame pointers, or let simpleperf unwind",
            ),
            Self::OnlyHardwareTrace { by_simpleperf } => write!(
                formatter,
                "it is a hardware trace (ETM, SPE or Intel PT), which holds no samples; {}",
                if by_simpleperf {
                    "record with a counted event, such as `-e cpu-cycles`"
                } else {
                    "turn it into samples with `perf inject --itrace=i10000i --strip -i FILE -o \
                     NEW`, or record with `-e cycles`"
                }
            ),
        }
    }
}
