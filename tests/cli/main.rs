//! The real binary, on the files in `testdata/` and on inputs that the tests build.

#[path = "../support/mod.rs"]
mod support;

mod annotate;
mod bad_input;
mod branches;
mod causes;
mod events;
mod finding;
mod formats;
mod gate;
mod graphs;
mod hashes;
#[cfg(target_os = "linux")]
mod identity;
mod imports;
mod instructions;
mod java;
mod jitdump;
mod kernel;
mod mapping;
mod matching;
mod names;
mod native;
mod native_frames;
mod oat;
#[cfg(target_os = "linux")]
mod outputs;
mod own_lines;
mod passes;
mod recorders;
mod recordings;
mod recovery;
mod report;
mod source_text;
mod stacks;
mod stripped;
mod unwinding;
mod variants;

use support::recording::Recording;
use support::{Outcome, Sandbox, testdata};

/// A sandbox with `art.cfg` and `perf.data`.
fn built(dump: impl AsRef<[u8]>, recording: &Recording) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("art.cfg", dump).write("perf.data", recording.bytes());
    sandbox
}

/// The same, from one folder of `testdata/`, with its `base.odex`.
fn real(isa: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, from) in
        [("art.cfg", "art.cfg.zst"), ("base.odex", "base.odex"), ("perf.data", "perf.data")]
    {
        let from = testdata(isa).join(from);
        // Two instruction sets were only compiled, and have no recording.
        if name != "perf.data" || from.exists() {
            sandbox.copy(name, &from);
        }
    }
    sandbox
}

const ANNOTATE: &str = "--cfg art.cfg --perf-data perf.data";

impl Sandbox {
    /// Annotates `art.cfg` with `perf.data`, to standard output.
    fn annotate(&self, options: &str) -> Outcome {
        self.run(&format!("-o - {ANNOTATE} {options}"))
    }
}
