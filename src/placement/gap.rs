//! Why code can be without a graph, and the buckets that its samples are then counted in.

use crate::code::OatError;
use crate::recording::Runtime;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Placed,
    Stale,
    Ambiguous,
    NotDumped,
    BootImage,
    Jit,
    Interpreter,
    Runtime,
    Native,
    Kernel,
    Guest,
    Unknown,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Placed => "placed",
            Self::Stale => "stale",
            Self::Ambiguous => "ambiguous",
            Self::NotDumped => "not-dumped",
            Self::BootImage => "boot-image",
            Self::Jit => "jit",
            Self::Interpreter => "interpreter",
            Self::Runtime => "runtime",
            Self::Native => "native",
            Self::Kernel => "kernel",
            Self::Guest => "guest",
            Self::Unknown => "unknown",
        }
    }

    /// Whether it is code that ART compiled, which a dump could have covered.
    pub(crate) fn is_compiled_java(self) -> bool {
        matches!(
            self,
            Self::Stale | Self::Ambiguous | Self::NotDumped | Self::BootImage | Self::Jit
        )
    }
}

/// Why some code has no graph.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Gap {
    /// Code of this kind that nothing at hand describes.
    Uncovered(Kind),
    NoSymbols(Kind),
    /// In a file that was found, but in none of its functions.
    BetweenFunctions(Kind),
    /// In an oat file that has no symbols, and whose tables cannot be read.
    UnreadableOat(Kind, OatError),
    NoDisassembly(Kind),
    Deduplicated(Kind),
    OtherIsa(Kind),
    /// In a stripped file, where a changed method cannot be told from one that was not dumped.
    NoEqualListing,
    NoPerfMap(Option<Runtime>),
    /// JIT code that a perf map names, of a process that wrote no jitdump.
    OnlyPerfMap(Runtime),
    NoKernelSymbols,
    /// `kptr_restrict` hid the kernel's addresses from the recorder, or hides them now.
    HiddenKernel,
    /// The process wrote a jitdump of this name, which was not found.
    NoJitDump(String),
    /// That jitdump was found, but had no code there at the time.
    NotInJitDump(String),
    /// It had several pieces of code there, and its clock is not the recording's.
    UntimedJitDump,
    StaleDump,
    OtherBuild,
    /// Several files of one name, and nothing says which ran where.
    Namesakes,
    EqualFits,
    /// The recorded paths that one compilation fits.
    SeveralFiles(Vec<String>),
    ReusedAddress(Option<Runtime>),
}

/// Where graphs can come from in this run, which decides the remedies.
#[derive(Clone, Copy)]
pub(crate) struct GraphSources {
    pub(crate) dump: bool,
    pub(crate) machine_code: bool,
}

impl Gap {
    pub(crate) fn kind(&self) -> Kind {
        match *self {
            Self::Uncovered(kind)
            | Self::NoSymbols(kind)
            | Self::BetweenFunctions(kind)
            | Self::UnreadableOat(kind, _)
            | Self::NoDisassembly(kind)
            | Self::Deduplicated(kind)
            | Self::OtherIsa(kind) => kind,
            Self::NoKernelSymbols | Self::HiddenKernel => Kind::Kernel,
            Self::NoEqualListing => Kind::NotDumped,
            Self::NoPerfMap(_)
            | Self::OnlyPerfMap(_)
            | Self::NoJitDump(_)
            | Self::NotInJitDump(_) => Kind::Jit,
            Self::StaleDump | Self::OtherBuild => Kind::Stale,
            Self::EqualFits
            | Self::SeveralFiles(_)
            | Self::Namesakes
            | Self::ReusedAddress(_)
            | Self::UntimedJitDump => Kind::Ambiguous,
        }
    }
}
