//! What qualifies the figures of a profile.

use std::fmt;
use std::path::{Path, PathBuf};

use super::events::EventNote;
use super::unwinding::UnwindingProblem;
use crate::code::Mismatch;
use crate::code::java::JavaProblem;
use crate::code::java::mapping::MappingProblem;
use crate::code::jitdump::Flaw;
use crate::code::source::NoText;
use crate::graph::Isa;
use crate::names::shown_file;
use crate::recording;
use crate::text::{counted, file_name, some_of};

/// Who will read an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Audience {
    /// The user, in a terminal.
    User,
    /// Whoever gets a file that is attached to a bug. It names no local path, and no method that
    /// the report does not show.
    Anyone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Severity {
    /// The figures are doubtful, or some are missing.
    Warning,
    /// Good to know when reading them.
    Note,
}

impl Severity {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Diagnostic {
    Recording {
        path: PathBuf,
        problem: recording::Warning,
    },
    Events(EventNote),
    /// So many percent of a recording's call chains lead out of all code at once.
    BrokenChains {
        path: PathBuf,
        percent: u8,
    },
    /// So many percent of a recording's stacks could not be unwound to their end.
    Unwinding {
        path: PathBuf,
        percent: u8,
        problem: UnwindingProblem,
    },
    /// The list that --kallsyms names does not fit a recording.
    OtherKernel(PathBuf),

    DumpCutOff(PathBuf),
    StaleDump {
        path: PathBuf,
        methods: Vec<String>,
    },
    DumpOfOtherIsa {
        path: PathBuf,
        dumped: Vec<Isa>,
        conflict: IsaConflict,
    },
    /// The error that reading a compilation's earlier passes gave.
    UnreadablePasses(String),
    /// Dumped methods were placed in these recorded files, which were not at hand.
    DumpNotCompared(Vec<String>),

    /// A file that was found is not the one that ran. `replaced` if another was.
    AnotherBuild {
        path: PathBuf,
        mismatch: Mismatch,
        replaced: bool,
    },
    /// Nothing proves that these files are the ones that ran.
    Unverified(Vec<PathBuf>),
    /// Much of the profile is in functions of these recorded files that have no names.
    Stripped(Vec<String>),
    JitDump(PathBuf, Flaw),
    SourceWithheld(NoText),
    Java(JavaProblem),
    Mapping(MappingProblem),
    UnusedSymfs(PathBuf),
    DsoMatchesSeveral {
        typed: String,
        paths: Vec<String>,
    },

    /// METHOD was also inlined into these methods, which a shared report leaves out.
    HostsLeftOut {
        typed: String,
        hosts: Vec<String>,
    },
    /// METHOD has no code of its own, so a shared report holds that of these methods.
    HostsIncluded {
        typed: String,
        hosts: Vec<String>,
    },
}

/// What shows that a dump is for another instruction set.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum IsaConflict {
    Recording { path: PathBuf, machine: String },
    File { recorded: String, isa: Option<Isa> },
}

impl Diagnostic {
    /// Its key in JSON, and its severity.
    pub(crate) fn class(&self) -> (&'static str, Severity) {
        use Severity::{Note, Warning};
        match self {
            Self::Recording { .. } => ("recording", Warning),
            Self::Events(_) => ("events", Note),
            Self::BrokenChains { .. } | Self::Unwinding { .. } => ("broken-call-chains", Warning),
            Self::DumpCutOff(_) => ("dump-cut-off", Warning),
            Self::StaleDump { .. } => ("stale-dump", Warning),
            Self::DumpOfOtherIsa { .. } => ("dump-of-other-isa", Warning),
            Self::UnreadablePasses(_) => ("unreadable-passes", Warning),
            Self::DumpNotCompared(_) | Self::Unverified(_) => ("unverified", Note),
            Self::AnotherBuild { .. } | Self::OtherKernel(_) => ("another-build", Warning),
            Self::Stripped(_) => ("stripped", Note),
            Self::JitDump(..) => ("jitdump", Warning),
            Self::SourceWithheld(_) => ("source-withheld", Note),
            Self::Mapping(MappingProblem::Missing | MappingProblem::NotProven(_)) => {
                ("obfuscated", Note)
            }
            Self::Mapping(MappingProblem::OtherBuild(_)) => ("another-build", Warning),
            Self::Mapping(MappingProblem::Unverified(_)) => ("unverified", Note),
            Self::Mapping(MappingProblem::Unused(_)) => ("unused-mapping", Warning),
            Self::Java(JavaProblem::UnreadableOat(..)) => ("unreadable-oat", Warning),
            Self::Java(JavaProblem::Missing(_)) => ("missing-apk", Note),
            Self::Java(JavaProblem::OtherBuild(_)) => ("another-build", Warning),
            Self::Java(JavaProblem::Damaged(_)) => ("damaged-apk", Warning),
            Self::Java(JavaProblem::Unverified(_)) => ("unverified", Note),
            Self::UnusedSymfs(_) => ("unused-symfs", Warning),
            Self::DsoMatchesSeveral { .. } => ("dso-matches-several", Note),
            Self::HostsLeftOut { .. } => ("hosts-left-out", Note),
            Self::HostsIncluded { .. } => ("hosts-included", Note),
        }
    }

    pub(crate) fn severity(&self) -> Severity {
        self.class().1
    }

    /// One line, with the cause and the remedy.
    pub(crate) fn text(&self, audience: Audience) -> String {
        let is_shared = audience == Audience::Anyone;
        // The user's own files go by their role, and the files that ran by the end of their path.
        let input = |path: &Path, role: &str| {
            if is_shared { role.to_owned() } else { path.display().to_string() }
        };
        let found = |path: &Path| {
            let path = path.to_string_lossy();
            if is_shared { file_name(&path).to_owned() } else { path.into_owned() }
        };
        let recorded =
            |path: &str| if is_shared { shown_file(path).into_owned() } else { path.to_owned() };
        let methods = |names: &[String]| {
            if is_shared { counted(names.len() as u64, "method") } else { some_of(names, 10) }
        };
        match self {
            Self::Recording { path, problem } => {
                format!("{}: {problem}", input(path, "the recording"))
            }
            Self::Events(note) => note.words(!is_shared),
            Self::BrokenChains { path, percent } => format!(
                "{}: {percent} % of the call chains break off at once, so total costs are too low \
                 and callers are missing; build with frame pointers, or record with --call-graph dwarf",
                input(path, "the recording")
            ),
            Self::Unwinding { path, percent, problem } => format!(
                "{}: {percent} % of the stacks break off {problem}",
                input(path, "the recording")
            ),
            Self::OtherKernel(path) => format!(
                "{} was not used: its symbols do not span the kernel that was recorded, so it is of \
                 another. Pass that one's /proc/kallsyms",
                found(path)
            ),
            Self::DumpCutOff(path) => format!(
                "{}the dump is cut off, so only its whole compilations were used; let the compiler \
                 finish",
                if is_shared { String::new() } else { format!("{}: ", path.display()) }
            ),
            Self::StaleDump { path, methods: names } => format!(
                "{} is stale for {}: the code that ran is not the code in the dump. Dump the build \
                 that was recorded",
                input(path, "the dump"),
                methods(names)
            ),
            Self::DumpOfOtherIsa { path, dumped, conflict } => {
                let names: Vec<_> = dumped.iter().map(|isa| isa.name()).collect();
                let other = match conflict {
                    IsaConflict::Recording { path, machine } => {
                        format!("{} was recorded on {machine}", input(path, "the profile"))
                    }
                    IsaConflict::File { recorded: path, isa } => {
                        format!("{} is {} code", recorded(path), isa.map_or("other", Isa::name))
                    }
                };
                format!(
                    "{}the dump is for {}, but {other}; dump the code that ran",
                    if is_shared { String::new() } else { format!("{}: ", path.display()) },
                    if names.is_empty() {
                        "another instruction set".to_owned()
                    } else {
                        names.join(" and ")
                    }
                )
            }
            Self::UnreadablePasses(error) => format!(
                "{}, so some methods lack their inlined callees or passes",
                if is_shared { "a part of the dump could not be read" } else { error }
            ),
            Self::DumpNotCompared(paths) => {
                let names: Vec<_> = paths.iter().map(|path| file_name(path)).collect();
                format!(
                    "the dump is unverified: no bytes were compared with it, so a change of equal \
                     size would go unseen; pass {} with --symfs",
                    some_of(&names, 3)
                )
            }
            Self::AnotherBuild { path, mismatch: mismatch @ Mismatch::Namesake, .. } => {
                format!("{} was not used for all the code of its name: {mismatch}", found(path))
            }
            Self::AnotherBuild { path, mismatch: mismatch @ Mismatch::OtherRun, .. } => {
                format!("{} was not used: {mismatch}. Pass the right one with --symfs", found(path))
            }
            Self::AnotherBuild { path, mismatch, replaced } => format!(
                "{} was not used: {mismatch}, so it is not the build that ran{}",
                found(path),
                if *replaced { "" } else { ". Pass that one with --symfs" }
            ),
            Self::Unverified(paths) => format!(
                "unverified: {}. The recording has no build id to compare, so a rebuild that kept \
                 the layout would go unseen; link with --build-id (dex2oat: --generate-build-id), \
                 and let Linux perf record with --buildid-mmap",
                some_of(&Vec::from_iter(paths.iter().map(|path| found(path))), 3)
            ),
            Self::Stripped(paths) => format!(
                "stripped: {}. Functions go by their addresses there; install the debug symbols, \
                 fetch them with `debuginfod-find debuginfo FILE`, or pass them with --symfs",
                some_of(&Vec::from_iter(paths.iter().map(|path| file_name(path))), 3)
            ),
            Self::JitDump(path, flaw) => format!(
                "{} {}, so some code may be missing, or be taken for what was at its address before",
                found(path),
                match flaw {
                    Flaw::CutOff => "is cut off or still growing",
                    Flaw::Garbled => "has damaged records",
                    Flaw::TooLarge => "has more records than are read",
                }
            ),
            Self::SourceWithheld(NoText::NotFound) => {
                "a source file was not found; pass its folder with --source-dir".to_owned()
            }
            Self::SourceWithheld(NoText::AnotherBuild(path, mismatch)) => format!(
                "the text of {} is not shown: {mismatch}, so it is not what was compiled. Pass the \
                 sources of that build with --source-dir",
                found(path)
            ),
            Self::SourceWithheld(NoText::Ambiguous(one, other)) => format!(
                "no source text is shown for {}, because {} could as well be the file that was \
                 compiled; choose a narrower --source-dir",
                found(one),
                input(other, "another of that name")
            ),
            Self::Java(problem) => problem.words(found),
            Self::Mapping(problem) => problem.words(|path| input(path, "the mapping")),
            Self::UnusedSymfs(path) => {
                format!("{} was not used: no sampled file has its name or build id", found(path))
            }
            Self::DsoMatchesSeveral { typed, paths } => format!(
                "--dso {} matches several files: {}",
                recorded(typed),
                some_of(&Vec::from_iter(paths.iter().map(|path| recorded(path))), 10)
            ),
            Self::HostsLeftOut { typed, hosts } => format!(
                "`{typed}` was also inlined into {}; that code and its cost are left out of a \
                 report that gets shared. The text report has them",
                methods(hosts)
            ),
            Self::HostsIncluded { typed, hosts } => format!(
                "`{typed}` has no sampled code of its own, so the report holds all the code of {}, \
                 where it was inlined",
                if is_shared { methods(hosts) } else { hosts.join(", ") }
            ),
        }
    }
}

/// For the user.
impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text(Audience::User))
    }
}
