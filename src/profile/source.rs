//! A method's cost in the terms of its source: own lines and inlined callees.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::events::Event;
use super::sums::{Sum, sums};
use crate::code::source::{NoText, SourceText};
use crate::costs::Costs;
use crate::graph::{Frames, SourceLine};

#[derive(Default)]
pub(crate) struct Source {
    pub(crate) frames: Frames,
    /// By own line, most costly first.
    pub(crate) lines: Vec<Sum<SourceLine>>,
    /// The sampled functions that were inlined, most costly first.
    pub(crate) inlined: Vec<Inlined>,
    /// The files of the frames, by their paths in the debug info.
    pub(super) files: FxHashMap<Arc<str>, Arc<SourceFile>>,
}

/// A function's cost in a method that it was inlined into.
pub(crate) struct Inlined {
    /// Its name, and its costs with those of the functions that were inlined into it in turn.
    pub(crate) total: Sum<Arc<str>>,
    pub(crate) own_costs: Costs,
    /// Whether most of its samples are on instructions whose frames were inferred.
    pub(crate) approximate: bool,
}

/// A file that frames name.
pub(crate) struct SourceFile {
    /// As much of its path as a reader needs.
    pub(crate) shown_path: String,
    pub(super) text: OnceLock<Result<SourceText, NoText>>,
}

impl Source {
    pub(super) fn new<'a>(
        frames: Frames,
        primary: Option<&Event>,
        sampled: impl Iterator<Item = (usize, &'a Costs)> + Clone,
        mut file_named: impl FnMut(&Arc<str>) -> Arc<SourceFile>,
    ) -> Self {
        let mut files = FxHashMap::default();
        for path in frames.all().filter_map(|frame| frame.file.as_ref()) {
            if !files.contains_key(path) {
                files.insert(Arc::clone(path), file_named(path));
            }
        }
        let own_line = |(at, costs)| Some((frames.own(at)?.source_line()?, at, costs));
        let lines = sums(primary, sampled.clone().filter_map(own_line));
        Self { inlined: inlined(&frames, primary, sampled), frames, lines, files }
    }

    /// Whether the text of one of its files was found, and not shown because it may be another's.
    pub(crate) fn withholds_text(&self) -> bool {
        let mut reasons = self.files.values().filter_map(|file| file.text.get()?.as_ref().err());
        reasons.any(|reason| *reason != NoText::NotFound)
    }

    /// `path` must be that of one of its frames.
    pub(crate) fn file(&self, path: &str) -> &SourceFile {
        &self.files[path]
    }
}

fn inlined<'a>(
    frames: &Frames,
    primary: Option<&Event>,
    sampled: impl Iterator<Item = (usize, &'a Costs)>,
) -> Vec<Inlined> {
    #[derive(Default)]
    struct Details {
        own_costs: Costs,
        approximate_samples: u64,
    }
    let mut details: FxHashMap<&Arc<str>, Details> = FxHashMap::default();
    let mut parts: Vec<(Arc<str>, usize, &Costs)> = Vec::new();
    for (at, costs) in sampled {
        let first = parts.len();
        for frame in frames.inlined(at) {
            // A function can be inlined into itself, and must count once.
            if parts[first..].iter().any(|(name, ..)| *name == frame.function) {
                continue;
            }
            let details = details.entry(&frame.function).or_default();
            if frame.approximate {
                details.approximate_samples += costs.samples();
            }
            if parts.len() == first {
                details.own_costs += costs;
            }
            parts.push((Arc::clone(&frame.function), at, costs));
        }
    }
    let describe = |total: Sum<Arc<str>>| {
        let Details { own_costs, approximate_samples } =
            details.remove(&total.key).unwrap_or_default();
        let approximate = approximate_samples * 2 > total.costs.samples();
        Inlined { total, own_costs, approximate }
    };
    sums(primary, parts.into_iter()).into_iter().map(describe).collect()
}
