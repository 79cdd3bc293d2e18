//! What makes a comparison of two reports doubtful, in words.

use std::fmt;

use crate::text::{counted, quoted_list};

#[derive(Clone, Debug)]
pub(crate) enum ComparisonWarning {
    DifferentPrimaryEvents {
        chosen: String,
    },
    EventsInOneReport {
        events: Vec<String>,
    },
    /// Unchanged code differs by more than a busy machine explains.
    LargeDrift {
        percent: f64,
    },
    GraphsTooLarge {
        methods: u64,
    },
    /// This share of a report's cost is in code that has no graph.
    HotCodeWithoutGraph {
        percent: f64,
        code: CodeWithoutGraph,
    },
    /// Code that has no graph got significantly slower.
    SlowerCodeWithoutGraph {
        code: CodeWithoutGraph,
    },
    /// A hot method seems much slower, but chance could explain it.
    TooFewSamples {
        method: String,
        samples: [u64; 2],
    },
}

#[derive(Clone, Debug)]
pub(crate) struct CodeWithoutGraph {
    /// The report that lacks the graph.
    pub(crate) report: String,
    /// The name of the file that holds most of the code.
    pub(crate) file: String,
    pub(crate) cause: NoGraph,
}

/// Why a report has no graph for some code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum NoGraph {
    /// The compiled file was not found, and the recording has no symbols for it.
    NoNames,
    /// The recording has symbols, but the compiled file was not found.
    NoFile,
    Stale,
    Ambiguous,
    Jit,
    Interpreter,
    Kernel,
}

impl fmt::Display for ComparisonWarning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::DifferentPrimaryEvents { chosen } => write!(
                f,
                "the reports have different primary events; methods are judged by {}",
                quoted_list([chosen])
            ),
            Self::EventsInOneReport { events } => {
                write!(f, "not compared, because only one report has it: {}", quoted_list(events))
            }
            Self::LargeDrift { percent } => write!(
                f,
                "code that did not change differs by {percent:+.0} % throughout, which counts as \
                 drift; check that both runs did the same work, on the same quiet machine"
            ),
            Self::GraphsTooLarge { methods } => write!(
                f,
                "the graphs are too large to pair loops and blocks in {}; name fewer with METHOD",
                counted(*methods, "method")
            ),
            Self::HotCodeWithoutGraph { percent, code } => {
                write!(f, "{percent:.0} % of the cost cannot be judged, because {code}")
            }
            Self::SlowerCodeWithoutGraph { code } => {
                write!(f, "hot code got slower but cannot be judged, because {code}")
            }
            Self::TooFewSamples { method, samples: [before, after] } => write!(
                f,
                "{method} seems much slower, but {before} and {after} samples are too few to \
                 judge it; record for longer, or at a higher rate"
            ),
        }
    }
}

/// The cause and the remedy.
impl fmt::Display for CodeWithoutGraph {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const PASS_THE_FILE: &str = "write that report again with --symfs and the file that ran, \
                                     or choose other code for both reports with --dso";
        let Self { report, file, cause } = self;
        match cause {
            NoGraph::NoNames => {
                write!(f, "{report} has no graphs and no names for code in {file}; {PASS_THE_FILE}")
            }
            NoGraph::NoFile => {
                write!(f, "{report} has no graphs for code in {file}; {PASS_THE_FILE}")
            }
            NoGraph::Stale => write!(
                f,
                "{report} was written with a stale dump or another build of {file}; write it \
                 again with the build that ran (--cfg, --symfs)"
            ),
            NoGraph::Ambiguous => write!(
                f,
                "{report} cannot tell which compilation ran in {file}; its `coverage` says how to \
                 settle that"
            ),
            NoGraph::Jit => write!(
                f,
                "{report} has no graphs for JIT code; pass ART's JIT dump with --cfg, or for \
                 another runtime run `perf inject --jit` first"
            ),
            NoGraph::Interpreter => write!(
                f,
                "{report} has no graphs for interpreted methods; compile them with the `speed` \
                 filter, and record again"
            ),
            NoGraph::Kernel => write!(
                f,
                "{report} has no graphs for the kernel; record with `-e EVENT:u`, or choose other \
                 code for both reports with --dso"
            ),
        }
    }
}
