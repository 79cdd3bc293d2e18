//! Each distinct stack in full: its thread, and every frame from the outermost to the sampled
//! instruction, with the functions that were inlined on the way.

use std::ops::Range;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::events::Event;
use super::function::Function;
use super::id::FunctionId;
use super::model::Profile;
use super::stacks::{NodeId, StackFrame};
use super::threads::ThreadCosts;
use crate::costs::Costs;
use crate::graph::{Frames, Offset};

/// What a flame graph has one box for, wherever in its caller it was called.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Callable {
    Function(FunctionId),
    /// One of the methods that R8 merged into a function, by its index among the names.
    Merged(FunctionId, usize),
    Inlined(Arc<str>),
    UnknownCaller,
    Incomplete,
}

/// One frame of a path.
pub(crate) struct Step {
    /// An index into [`Paths::callables`].
    pub(crate) callable: usize,
    /// The real frame that it is, or that it was inlined into.
    pub(crate) frame: StackFrame,
    pub(crate) is_inferred: bool,
}

pub(crate) struct Path {
    /// An index into [`Paths::threads`].
    pub(crate) thread: usize,
    pub(crate) costs: Costs,
    /// In [`Paths::callers`]. Paths with the same callers share these.
    callers: Range<usize>,
    /// In [`Paths::steps`].
    leaf: Range<usize>,
}

impl Path {
    pub(crate) fn depth(&self) -> usize {
        self.callers.len() + self.leaf.len()
    }
}

pub(crate) struct Paths<'p> {
    pub(crate) profile: &'p Profile,
    pub(crate) threads: Vec<ThreadCosts<'p>>,
    pub(crate) callables: IndexSet<Callable, FxBuildHasher>,
    pub(crate) all: Vec<Path>,
    steps: Vec<Step>,
    /// Indices into `steps`.
    callers: Vec<u32>,
}

/// A thread, the node of the nearest caller, and the number of the sampled frame.
type Key = (usize, NodeId, Option<usize>);

impl<'p> Paths<'p> {
    /// Debug info is read only for the functions that are shown `with_inlined`.
    pub(crate) fn new(
        profile: &'p Profile,
        with_inlined: impl Fn(Function) -> bool + Sync,
    ) -> Self {
        let (tree, threads) = (&profile.stack_tree().tree, profile.threads());
        let mut frames = tree.frames.clone();
        let stacks = distinct_stacks(profile, &threads, &mut frames);

        let mut paths = Self {
            profile,
            threads,
            callables: IndexSet::default(),
            all: Vec::with_capacity(stacks.len()),
            steps: Vec::new(),
            callers: Vec::new(),
        };
        let sources = in_source(profile, &frames, with_inlined);
        let steps_of: Vec<_> = frames
            .iter()
            .zip(sources)
            .map(|(&frame, source)| paths.add_steps(frame, source))
            .collect();
        let mut callers_at: FxHashMap<NodeId, Range<usize>> = FxHashMap::default();
        for ((thread, caller, leaf), costs) in stacks {
            let callers = callers_at.entry(caller).or_insert_with(|| {
                let start = paths.callers.len();
                let steps =
                    tree.upwards(caller).flat_map(|(_, frame)| steps_of[frame].clone().rev());
                paths.callers.extend(steps.map(|step| step as u32));
                paths.callers[start..].reverse();
                start..paths.callers.len()
            });
            let leaf = leaf.map_or(0..0, |frame| steps_of[frame].clone());
            paths.all.push(Path { thread, costs, callers: callers.clone(), leaf });
        }
        paths
    }

    fn add_steps(&mut self, frame: StackFrame, source: InSource) -> Range<usize> {
        let own = match frame.function() {
            Some(id) => {
                source.merged.map_or(Callable::Function(id), |name| Callable::Merged(id, name))
            }
            None if frame == StackFrame::Incomplete => Callable::Incomplete,
            None => Callable::UnknownCaller,
        };
        let start = self.steps.len();
        let inlined = source
            .inlined
            .into_iter()
            .map(|(name, approximate)| (Callable::Inlined(name), approximate));
        for (callable, approximate) in [(own, false)].into_iter().chain(inlined) {
            let callable = self.callables.insert_full(callable).0;
            self.steps.push(Step {
                callable,
                frame,
                is_inferred: approximate || frame.is_inferred(),
            });
        }
        start..self.steps.len()
    }

    /// The frame of `path` at a depth, where the outermost is at 0.
    pub(crate) fn step(&self, path: &Path, depth: usize) -> Option<&Step> {
        let index = match depth.checked_sub(path.callers.len()) {
            None => self.callers[path.callers.start + depth] as usize,
            Some(in_leaf) => path.leaf.clone().nth(in_leaf)?,
        };
        Some(&self.steps[index])
    }

    /// Outermost first.
    pub(crate) fn steps(&self, path: &Path) -> impl Iterator<Item = &Step> {
        (0..path.depth()).filter_map(move |depth| self.step(path, depth))
    }
}

/// The sampled instructions are added to `frames`.
fn distinct_stacks(
    profile: &Profile,
    threads: &[ThreadCosts],
    frames: &mut IndexSet<StackFrame, FxBuildHasher>,
) -> IndexMap<Key, Costs, FxBuildHasher> {
    let (stacks, mut distinct) = (profile.stack_tree(), IndexMap::<Key, Costs, _>::default());
    let ranks: FxHashMap<(usize, u32), usize> = (threads.iter().enumerate())
        .flat_map(|(rank, it)| it.parts.iter().map(move |part| ((part.0, part.1), rank)))
        .collect();
    for (number, recording) in profile.recordings.iter().enumerate() {
        let series = Event::series_of(&profile.events, number, recording);
        for (hit, &caller) in recording.hits.iter().zip(&stacks.callers_of_hits[number]) {
            let Some(series) = series[hit.event as usize] else { continue };
            let at = profile.placement.offsets[number][&hit.location];
            let (thread, function) = (ranks[&(number, hit.thread)], profile.function_of[at.symbol]);
            let key = match stacks.interpreted_at(caller, function) {
                Some(method) => (thread, method, None),
                None => (
                    thread,
                    caller,
                    Some(frames.insert_full(StackFrame::Recorded(function, at.offset)).0),
                ),
            };
            distinct.entry(key).or_default().add(series, hit.cost);
        }
    }
    distinct
}

/// What a frame is in the terms of the source.
#[derive(Clone, Default)]
struct InSource {
    /// If R8 merged methods into its function, which of the names it has.
    merged: Option<usize>,
    /// What was inlined there, outermost first, and whether that was inferred.
    inlined: Vec<(Arc<str>, bool)>,
}

impl InSource {
    fn new(function: Function, frames: &Frames, instruction: usize) -> Self {
        let inlined = frames.inlined(instruction);
        let mut inlined: Vec<_> =
            inlined.map(|it| (Arc::clone(&it.function), it.approximate)).collect();
        inlined.reverse();
        Self { merged: function.merged_part(frames, instruction), inlined }
    }
}

/// For each of `frames`.
fn in_source(
    profile: &Profile,
    frames: &IndexSet<StackFrame, FxBuildHasher>,
    is_wanted: impl Fn(Function) -> bool + Sync,
) -> Vec<InSource> {
    let mut places: Vec<(FunctionId, Offset, usize)> = (frames.iter().enumerate())
        .filter_map(|(number, frame)| Some((frame.function()?, frame.offset()?, number)))
        .collect();
    places.sort_unstable();
    let of_function = |places: &[(FunctionId, Offset, usize)]| {
        let function = profile.function(places[0].0);
        let offsets: Vec<Offset> = places.iter().map(|&(_, offset, _)| offset).collect();
        let sources: Vec<_> = if !is_wanted(function) {
            Vec::new()
        } else if function.is_managed()
            && let Some(method) = function.method()
        {
            // The frames of ART's code are worked out from its graph.
            let source = |at| InSource::new(function, method.frames(), at);
            let at = |&offset| method.instruction_in_stack(offset).map(source).unwrap_or_default();
            offsets.iter().map(at).collect()
        } else {
            let frames = function.frames_at(&offsets);
            (0..offsets.len()).map(|index| InSource::new(function, &frames, index)).collect()
        };
        Vec::from_iter(places.iter().map(|&(.., number)| number).zip(sources))
    };
    let found: Vec<_> = places.par_chunk_by(|a, b| a.0 == b.0).flat_map_iter(of_function).collect();
    let mut sources = vec![InSource::default(); frames.len()];
    found.into_iter().for_each(|(number, source)| sources[number] = source);
    sources
}
