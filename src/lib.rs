//! Puts a CPU profile on the control-flow graph of the code that ran.
//!
//! This library does what the `perf2cfg` command does. [`Annotation`] writes an annotated dump for
//! c1visualizer, [`Report`] says where the time goes, and [`Comparison`] what changed since.
//!
//! ```
//! use perf2cfg::{Format, Inputs, Report, ReportOptions};
//!
//! let inputs = Inputs {
//!     recordings: vec!["testdata/x86_64/perf.data".into()],
//!     dump: Some("testdata/x86_64/art.cfg.zst".into()),
//!     ..Inputs::default()
//! };
//! let options = ReportOptions { format: Format::Json, ..ReportOptions::default() };
//! let mut json = Vec::new();
//! Report::new(&inputs, options)?.write(&mut json)?;
//!
//! let report: serde_json::Value = serde_json::from_slice(&json)?;
//! assert_eq!(report["methods"][0]["name"], "long com.example.bench.Main.runAll(int)");
//! # Ok::<(), anyhow::Error>(())
//! ```
//!
//! Every error is one message for a person: the file, the cause and the remedy. Print it with
//! `{:#}`.

// Data flows from the three sources, through the profile, to the outputs.
mod code;
mod dump;
mod recording;

mod diff;
mod placement;
mod profile;

mod output;
mod view;

// What they share, and what drives them.
mod address;
mod costs;
mod cursor;
mod diagnostic;
mod disjoint_sets;
mod files;
mod graph;
mod isa;
mod names;
mod text;

#[doc(hidden)]
pub mod cli;
mod comparison;
mod jobs;

pub use comparison::{Comparison, ComparisonFormat, ComparisonOptions};
pub use jobs::{Annotation, AnnotationOptions, Format, Report, ReportOptions};
pub use output::text::Screen;
pub use profile::Inputs;
pub use recording::Filter;
