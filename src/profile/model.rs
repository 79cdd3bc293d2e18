//! The profile itself, and what holds for all of its functions.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::branches::{self, BranchRecord};
use super::events::Event;
use super::id::FunctionId;
use super::ratios::Ratios;
use super::record::Record;
use super::source::SourceFile;
use super::stacks::{self, Stacks};
use super::sums::rank;
use crate::code::java::Java;
use crate::code::java::mapping::{Fit, Mapping};
use crate::code::source::SourceFolders;
use crate::costs::{Costs, percent};
use crate::diagnostic::Diagnostic;
use crate::dump::Dump;
use crate::graph::Offset;
use crate::placement::gap::GraphSources;
use crate::placement::{HiddenCallers, Placement};
use crate::recording::{Filter, Recording};

pub(crate) struct Profile {
    /// In display order.
    pub(crate) events: Vec<Event>,
    /// An index into `events`, unless there are no samples.
    pub(crate) primary: Option<usize>,
    pub(crate) total: Costs,
    pub(crate) ratios: Ratios,
    pub(crate) filter: Filter,
    pub(crate) dump: Option<Dump>,
    /// What placing the samples gave cause to say.
    pub(crate) diagnostics: Vec<Diagnostic>,

    pub(super) recordings: Vec<Recording>,
    pub(super) placement: Placement,
    /// For each recording.
    pub(super) hidden_callers: Vec<HiddenCallers>,
    pub(super) graph_sources: GraphSources,
    pub(super) source_folders: SourceFolders,
    /// A profile that reads only samples has none, and so opens no APK.
    pub(super) java: Option<Java>,
    pub(super) mapping: Option<(Mapping, Fit)>,
    /// By [`FunctionId`].
    pub(super) records: Vec<Record>,
    /// For each symbol of the placement.
    pub(super) function_of: Vec<FunctionId>,
    pub(super) lazy: Lazy,
}

/// A compiled file, and a path in its debug info.
type SourceKey = (usize, Arc<str>);

/// What is worked out on first use. None of it may use rayon: a thread that waits for a cell while
/// it steals the work that needs the same cell would wait for ever.
#[derive(Default)]
pub(super) struct Lazy {
    stacks: OnceLock<Stacks>,
    /// The interpreter's costs, by Java method and offset in its bytecode.
    pub(super) interpreted: OnceLock<BTreeMap<FunctionId, BTreeMap<Offset, Costs>>>,
    branch_records: OnceLock<FxHashMap<FunctionId, Vec<BranchRecord>>>,
    /// How many hot functions call each. `None` stands for calls through pointers.
    pub(super) hot_callers: OnceLock<FxHashMap<Option<FunctionId>, usize>>,
    pub(super) labels: OnceLock<Vec<String>>,
    pub(super) source_files: Mutex<FxHashMap<SourceKey, Arc<SourceFile>>>,
    diagnostics: Mutex<IndexSet<Diagnostic>>,
}

impl Profile {
    pub(crate) fn primary_event(&self) -> Option<&Event> {
        self.primary.map(|index| &self.events[index])
    }

    /// The count of the primary event, by which everything is ranked.
    pub(crate) fn weight(&self, costs: &Costs) -> u64 {
        self.primary_event().map_or(0, |event| event.of(costs).count)
    }

    pub(crate) fn samples(&self, costs: &Costs) -> u64 {
        self.primary_event().map_or(0, |event| event.of(costs).samples)
    }

    /// The percentage of `whole` that `part` is, in the primary event.
    pub(crate) fn share(&self, part: &Costs, whole: &Costs) -> f64 {
        percent(self.weight(part), self.weight(whole))
    }

    /// `items` from the most costly down. Ties keep their order.
    pub(crate) fn ranked<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        costs: impl Fn(&T) -> &Costs,
    ) -> Vec<T> {
        let mut items: Vec<T> = items.into_iter().collect();
        items.sort_by_cached_key(|item| std::cmp::Reverse(rank(self.primary_event(), costs(item))));
        items
    }

    pub(crate) fn has_stacks(&self) -> bool {
        self.recordings.iter().any(|recording| !recording.chains.is_empty())
    }

    pub(super) fn stacks(&self) -> Option<&Stacks> {
        self.has_stacks().then(|| self.stack_tree())
    }

    /// Without call chains, each stack is just its sample.
    pub(super) fn stack_tree(&self) -> &Stacks {
        let Self { recordings, events, placement, hidden_callers, function_of, .. } = self;
        let build = || stacks::build(recordings, events, placement, hidden_callers, function_of);
        self.lazy.stacks.get_or_init(build)
    }

    pub(super) fn branch_records(&self, function: FunctionId) -> &[BranchRecord] {
        let all = self.lazy.branch_records.get_or_init(|| {
            branches::by_function(&self.recordings, |number, location| {
                let found = self.placement.offsets[number][location];
                (self.function_of[found.symbol], found.offset)
            })
        });
        all.get(&function).map_or(&[], Vec::as_slice)
    }

    /// Notes something that came up while a part of the profile was worked out.
    pub(super) fn remark(&self, diagnostic: Diagnostic) {
        self.lazy.diagnostics.lock().expect("no holder panics").insert(diagnostic);
    }

    /// What there is to say of the parts that have been worked out so far, such as source text that
    /// was withheld. Ask last.
    pub(crate) fn late_diagnostics(&self) -> Vec<Diagnostic> {
        let mut all =
            Vec::from_iter(self.lazy.diagnostics.lock().expect("no holder panics").clone());
        all.extend(self.java.iter().flat_map(Java::problems).map(Diagnostic::Java));
        // Threads found them in any order.
        all.sort_by_cached_key(ToString::to_string);
        all
    }

    /// The files that have been found and read so far. No output may replace one.
    pub(crate) fn found_files(&self) -> Vec<PathBuf> {
        let sources = self.lazy.source_files.lock().expect("no holder panics");
        let texts =
            sources.values().filter_map(|file| Some(file.text.get()?.as_ref().ok()?.path.clone()));
        let compiled = self.placement.files.iter().flat_map(|file| file.paths());
        compiled
            .map(PathBuf::from)
            .chain(texts)
            .chain(self.mapping.iter().map(|(mapping, _)| mapping.path.clone()))
            .chain(self.java.iter().flat_map(Java::paths))
            .collect()
    }
}
