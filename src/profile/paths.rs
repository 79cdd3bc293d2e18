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
        let inlined = inlined_functions(profile, &frames, with_inlined);
        let steps_of: Vec<_> = frames
            .iter()
            .zip(inlined)
            .map(|(&frame, inlined)| paths.add_steps(frame, inlined))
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

    fn add_steps(&mut self, frame: StackFrame, inlined: Vec<(Arc<str>, bool)>) -> Range<usize> {
        let own = match frame.function() {
            Some(function) => Callable::Function(function),
            None if frame == StackFrame::Incomplete => Callable::Incomplete,
            None => Callable::UnknownCaller,
        };
        let start = self.steps.len();
        let inlined =
            inlined.into_iter().map(|(name, approximate)| (Callable::Inlined(name), approximate));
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

/// For each of `frames`, what was inlined there, outermost first, and whether that was inferred.
fn inlined_functions(
    profile: &Profile,
    frames: &IndexSet<StackFrame, FxBuildHasher>,
    is_wanted: impl Fn(Function) -> bool + Sync,
) -> Vec<Vec<(Arc<str>, bool)>> {
    let mut places: Vec<(FunctionId, Offset, usize)> = (frames.iter().enumerate())
        .filter_map(|(number, frame)| Some((frame.function()?, frame.offset()?, number)))
        .collect();
    places.sort_unstable();
    let of_function = |places: &[(FunctionId, Offset, usize)]| {
        let function = profile.function(places[0].0);
        let names = |frames: &Frames, instruction: usize| {
            let inner =
                frames.inlined(instruction).map(|it| (Arc::clone(&it.function), it.approximate));
            Vec::from_iter(inner.collect::<Vec<_>>().into_iter().rev())
        };
        let offsets: Vec<Offset> = places.iter().map(|&(_, offset, _)| offset).collect();
        let inlined: Vec<_> = if !is_wanted(function) {
            Vec::new()
        } else if function.is_managed()
            && let Some(method) = function.method()
        {
            // The frames of ART's code are worked out from its graph.
            let at = |&offset| Some(names(method.frames(), method.instruction_in_stack(offset)?));
            offsets.iter().map(|offset| at(offset).unwrap_or_default()).collect()
        } else {
            let frames = function.frames_at(&offsets);
            (0..offsets.len()).map(|index| names(&frames, index)).collect()
        };
        Vec::from_iter(places.iter().map(|&(.., number)| number).zip(inlined))
    };
    let found: Vec<_> = places.par_chunk_by(|a, b| a.0 == b.0).flat_map_iter(of_function).collect();
    let mut inlined = vec![Vec::new(); frames.len()];
    found.into_iter().for_each(|(number, names)| inlined[number] = names);
    inlined
}
