//! What the fuzz targets share. Each goes through the library's API, so a finding is one that a
//! user could meet. An error is a good result; a panic, an abort or a hang is not.

#[path = "../tests/support/dump.rs"]
pub mod dump;
#[path = "../tests/support/recording.rs"]
pub mod recording;

use std::io::sink;
use std::path::PathBuf;
use std::sync::LazyLock;

use perf2cfg::{Annotation, AnnotationOptions, Format, Inputs, Report, ReportOptions};

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| {
    // Coverage is counted on one thread.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    tempfile::tempdir().unwrap()
});

pub fn file(name: &str, bytes: &[u8]) -> PathBuf {
    let path = FOLDER.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    path
}

/// Writes an output of these files, and of the compiled ones beside them. The fuzzer's `input`
/// decides which.
pub fn run(input: &[u8], dump: Option<&[u8]>, recording: &[u8]) {
    let inputs = Inputs {
        recordings: vec![file("perf.data", recording)],
        dump: dump.map(|dump| file("art.cfg", dump)),
        ..Inputs::default()
    };
    // One output for each input, because speed finds more than breadth.
    let (format, method) = match input.iter().map(|&byte| usize::from(byte)).sum::<usize>() % 6 {
        0 => (Format::Text, None),
        1 => (Format::Text, Some(String::new())),
        2 => (Format::Json, None),
        3 => (Format::Dot, None),
        4 => (Format::Html, None),
        _ => {
            let annotation = Annotation::new(&inputs, AnnotationOptions::default());
            return annotation.iter().for_each(|job| _ = job.write(&mut sink()).unwrap());
        }
    };
    if let Ok(report) = Report::new(&inputs, ReportOptions { format, method, ..Default::default() })
    {
        report.write(&mut sink()).unwrap();
    }
}

/// The benchmark as dex2oat compiled it for arm64.
pub const ODEX: &[u8] = include_bytes!("../testdata/arm64/base.odex");
pub const APK: &[u8] = include_bytes!("../testdata/base.apk");

/// Writes an output of the benchmark, with samples all over the `base.odex` that the target wrote.
pub fn run_benchmark(input: &[u8]) {
    let recording =
        recording::of_addresses("aarch64", "/base.odex", (0x2020..0x5000).step_by(0x40));
    // The dump takes far longer to read than all the rest.
    let dump = include_bytes!("../testdata/arm64/art.cfg.zst");
    run(input, input.len().is_multiple_of(16).then_some(&dump[..]), &recording.bytes());
}
