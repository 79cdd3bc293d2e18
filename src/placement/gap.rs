//! Every sample is on an instruction, or in a named bucket with a reason and a remedy.

use std::sync::Arc;

use crate::code::OatError;
use crate::costs::Costs;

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

pub(crate) struct Coverage {
    pub(crate) kind: Kind,
    pub(crate) costs: Costs,
    /// Each completes the sentence "N % …", largest first. They hold no local path.
    pub(crate) reasons: Vec<(Arc<str>, Costs)>,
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
    NoPerfMap,
    StaleDump,
    OtherBuild,
    EqualFits,
    /// The recorded paths that one compilation fits.
    SeveralFiles(Vec<String>),
    ReusedAddress,
}

/// Where graphs can come from in this run, which decides the remedies.
#[derive(Clone, Copy)]
pub(crate) struct Means {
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
            Self::NoEqualListing => Kind::NotDumped,
            Self::NoPerfMap => Kind::Jit,
            Self::StaleDump | Self::OtherBuild => Kind::Stale,
            Self::EqualFits | Self::SeveralFiles(_) | Self::ReusedAddress => Kind::Ambiguous,
        }
    }

    /// `file` names the file in which most of it ran.
    pub(crate) fn explain(&self, file: &str, means: Means) -> String {
        let needs = format!("needs {file}: pass --symfs");
        match self {
            Self::Uncovered(kind) => uncovered(*kind, file, means),
            Self::NoSymbols(Kind::BootImage) if !means.machine_code => {
                uncovered(Kind::BootImage, file, means)
            }
            Self::NoSymbols(Kind::BootImage) => format!("ran in the boot image; {needs}"),
            Self::NoSymbols(_) => {
                format!("ran in code that the recording has no symbols for; {needs}")
            }
            Self::BetweenFunctions(_) => {
                format!("ran in {file}, outside the functions that it lists")
            }
            Self::UnreadableOat(_, OatError::UnknownVersion(version)) => format!(
                "ran in {file}, which has no symbols and whose oat version, {version}, is unknown; \
                 compile it with --generate-mini-debug-info"
            ),
            Self::UnreadableOat(_, OatError::Damaged) => format!(
                "ran in {file}, which has no symbols and whose list of methods is damaged; copy it \
                 again"
            ),
            Self::NoDisassembly(_) => "ran in methods that have no disassembly in the dump; let \
                                       the compiler finish, and check that it can load \
                                       libart-disassembler.so"
                .to_owned(),
            Self::NoEqualListing => format!(
                "ran in unnamed code of {file} that no listing equals: it was not dumped, or the \
                 dump is stale"
            ),
            Self::Deduplicated(_) => format!(
                "ran in deduplicated code that no dumped method is known to share; pass {file} \
                 with --symfs, or compile with --deduplicate-code=false"
            ),
            Self::OtherIsa(_) => format!(
                "ran in {file}, whose instruction set is not the dump's; dump the code that ran"
            ),
            Self::NoPerfMap => "ran in JIT code that nothing names; run ART with \
                                --generate-debug-info and pass its perf-PID.map with --symfs"
                .to_owned(),
            Self::StaleDump => "ran in methods whose code differs from the dump's; dump the build \
                                that was recorded"
                .to_owned(),
            Self::OtherBuild => format!(
                "ran in another build of {file} than the one found; pass the right one with \
                 --symfs"
            ),
            Self::EqualFits if file.starts_with("[JIT") => {
                "ran in JIT code that several compilations fit equally well".to_owned()
            }
            Self::EqualFits => {
                format!("ran in code that several compilations fit equally well; {needs}")
            }
            Self::SeveralFiles(paths) => format!(
                "ran in methods that several files have; choose with --dso: {}",
                paths.join(", ")
            ),
            Self::ReusedAddress => "ran at addresses that the JIT used for several methods; \
                                    record with simpleperf, which knows when"
                .to_owned(),
        }
    }
}

fn uncovered(kind: Kind, file: &str, means: Means) -> String {
    let place = match kind {
        Kind::NotDumped if means.dump => "methods that the dump does not have",
        Kind::NotDumped => "compiled Java",
        Kind::BootImage if means.dump => "the boot image, which this dump does not cover",
        Kind::BootImage => "the boot image",
        Kind::Jit if means.dump => {
            return "ran in JIT code, which this dump does not cover; dump the JIT with \
                    -Xcompiler-option --dump-cfg"
                .to_owned();
        }
        Kind::Jit => {
            return "ran in JIT code, which no file holds; for ART, pass the JIT's dump with --cfg"
                .to_owned();
        }
        Kind::Interpreter => {
            return "ran in the interpreter; compile those methods with the `speed` filter"
                .to_owned();
        }
        Kind::Runtime => "ART's runtime and stubs",
        Kind::Native => "native code",
        Kind::Kernel => return "ran in the kernel".to_owned(),
        Kind::Guest => return "ran in a virtual machine; record inside it".to_owned(),
        _ => return "ran at addresses that belong to no known file".to_owned(),
    };
    match kind {
        // The vDSO and its like are no files.
        _ if file.starts_with('[') => format!("ran in {place}, mostly {file}"),
        _ if means.machine_code => format!("ran in {place}; needs {file}: pass --symfs"),
        Kind::NotDumped => {
            format!("ran in {place}; `perf2cfg report` can recover them from {file}")
        }
        Kind::Native => format!("ran in {place}, mostly {file}"),
        _ => format!("ran in {place}"),
    }
}
