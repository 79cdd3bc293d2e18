//! From the recordings' call chains to the tree: hidden callers are put back, ART's glue is folded
//! away, and a chain that broke off is hung under [`StackFrame::Incomplete`].

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::roles::{Role, roles};
use super::sums::{Leaf, Stacks};
use super::tree::{NodeId, ROOT, StackFrame, Tree};
use crate::costs::Costs;
use crate::placement::{HiddenCaller, HiddenCallers, Placement, SymbolOffset};
use crate::profile::events::Event;
use crate::profile::id::FunctionId;
use crate::recording::{Ending, Origin, Recording};

/// `function_of` has the id of each of the placement's symbols.
pub(crate) fn build(
    recordings: &[Recording],
    events: &[Event],
    placement: &Placement,
    hidden_callers: &[HiddenCallers],
    function_of: &[FunctionId],
) -> Stacks {
    let mut by_id =
        vec![Role::Other; function_of.iter().map(|id| id.index() + 1).max().unwrap_or(0)];
    let roles = roles(placement);
    function_of.iter().zip(&roles).for_each(|(id, &role)| by_id[id.index()] = role);
    let has_chains = recordings.iter().any(|recording| !recording.chains.is_empty());
    let mut tree = Tree::new();
    let mut leaves: IndexMap<(NodeId, FunctionId), Costs, FxBuildHasher> = IndexMap::default();
    let mut callers_of_hits = Vec::new();
    for (number, recording) in recordings.iter().enumerate() {
        let (series, offsets) =
            (Event::series_of(events, number, recording), &placement.offsets[number]);
        let frames: Vec<_> = recording.frames.iter().map(|location| offsets[location]).collect();
        let recorded = |at: &SymbolOffset| StackFrame::Recorded(function_of[at.symbol], at.offset);
        let roles_of_frames: Vec<Role> = frames.iter().map(|at| roles[at.symbol]).collect();
        let mut builder = Builder {
            recording,
            function_of,
            hidden: &hidden_callers[number],
            numbers: frames.iter().map(|at| tree.number(recorded(at))).collect(),
            is_named: (frames.iter())
                .map(|at| placement.symbols[at.symbol].symbol.as_ref())
                .map(|symbol| symbol.is_some_and(|symbol| !symbol.name.is_empty()))
                .collect(),
            has_glue: roles_of_frames.iter().any(|it| matches!(it, Role::Interpreted | Role::Jit)),
            roles: roles_of_frames,
            tree: &mut tree,
        };
        // In the order of the chains, since that is kinder to the cache than the order of the hits.
        let chains = 0..recording.chains.len() as u32;
        let nearest: Vec<NodeId> = chains.map(|chain| builder.add_chain(chain, false)).collect();
        let mut callers = Vec::with_capacity(recording.hits.len());
        leaves.reserve(nearest.len());
        for (index, hit) in recording.hits.iter().enumerate() {
            let leaf = offsets[&hit.location].symbol;
            let mut caller = match hit.chain {
                Some(chain) if builder.has_glue && roles[leaf] == Role::Glue => {
                    builder.add_chain(chain, true)
                }
                Some(chain) => nearest[chain as usize],
                None if has_chains => builder.add_frame(ROOT, StackFrame::Incomplete),
                None => ROOT,
            };
            if let Some(&hidden) = builder.hidden.of_hits.get(&index) {
                caller = builder.add_hidden(caller, hidden);
            }
            callers.push(caller);
            if let Some(series) = series[hit.event as usize] {
                leaves.entry((caller, function_of[leaf])).or_default().add(series, hit.cost);
            }
        }
        callers_of_hits.push(callers);
    }
    // Walking the stacks in the order of their nodes is kinder to the cache too.
    leaves.sort_unstable_keys();
    let leaf = |((caller, function), costs)| Leaf { caller, function, costs };
    Stacks::new(tree, leaves.into_iter().map(leaf).collect(), callers_of_hits, by_id)
}

/// Adds the chains of one recording.
struct Builder<'a> {
    tree: &'a mut Tree,
    recording: &'a Recording,
    function_of: &'a [FunctionId],
    hidden: &'a HiddenCallers,
    /// These three run parallel to the recording's frames. A number is the tree's.
    numbers: Vec<u32>,
    roles: Vec<Role>,
    is_named: Vec<bool>,
    /// Whether there is any Java frame that glue could lie next to.
    has_glue: bool,
}

impl Builder<'_> {
    /// Returns the node of the nearest caller. Where the sample itself is `in_glue`, the glue that
    /// led to it is kept, so that the runtime's own work still shows in its totals.
    fn add_chain(&mut self, chain: u32, in_glue: bool) -> NodeId {
        let frames = &self.recording.chains[chain];
        let mut node =
            if self.broke_off(chain) { self.add_frame(ROOT, StackFrame::Incomplete) } else { ROOT };
        let folded = if self.has_glue { self.folded(frames, in_glue) } else { Vec::new() };
        let has_hidden = !self.hidden.of_frames.is_empty();
        for (position, &frame) in frames.iter().enumerate().rev() {
            if folded.get(position) == Some(&true) {
                continue;
            }
            if has_hidden
                && self.hidden.frameless[frame as usize]
                && let Some(&caller) = frames.get(position + 1)
                && let Some(&hidden) = self.hidden.of_frames.get(&(frame, caller))
            {
                node = self.add_hidden(node, hidden);
            }
            node = self.tree.child(node, self.numbers[frame as usize]);
        }
        node
    }

    fn broke_off(&self, chain: u32) -> bool {
        let (frames, verdict) =
            (&self.recording.chains[chain], self.recording.chains.verdict(chain));
        if verdict.ending == Ending::DepthLimit {
            return true;
        }
        // Start-up code seldom keeps frame pointers, so nearly every chain ends in it.
        if frames.iter().rev().take(3).any(|&frame| self.roles[frame as usize] == Role::Start) {
            return false;
        }
        // A function without a frame can use the pointer for a number, at which the kernel stops.
        let lost_the_pointer = |&outermost: &u32| {
            self.hidden.frameless[outermost as usize] && self.is_named[outermost as usize]
        };
        verdict.broke_off()
            || verdict.origin == Origin::FramePointers
                && frames.last().is_some_and(lost_the_pointer)
    }

    /// For each of `frames`, whether it is in a run of glue next to an interpreted or JIT method.
    fn folded(&self, frames: &[u32], keeps_innermost: bool) -> Vec<bool> {
        let role = |frame: &u32| self.roles[*frame as usize];
        let is_java = |position: Option<usize>| {
            matches!(
                position.and_then(|it| frames.get(it)).map(role),
                Some(Role::Interpreted | Role::Jit)
            )
        };
        let mut folded = Vec::with_capacity(frames.len());
        for run in frames.chunk_by(|a, b| (role(a) == Role::Glue) == (role(b) == Role::Glue)) {
            let (start, end) = (folded.len(), folded.len() + run.len());
            let is_next_to_java = is_java(start.checked_sub(1)) || is_java(Some(end));
            let is_kept = keeps_innermost && start == 0;
            folded.resize(end, role(&run[0]) == Role::Glue && is_next_to_java && !is_kept);
        }
        folded
    }

    fn add_hidden(&mut self, parent: NodeId, hidden: HiddenCaller) -> NodeId {
        let frame = match hidden {
            HiddenCaller::Inferred { symbol, call } => {
                StackFrame::Inferred(self.function_of[symbol], call)
            }
            HiddenCaller::Unknown => StackFrame::UnknownCaller,
        };
        self.add_frame(parent, frame)
    }

    fn add_frame(&mut self, parent: NodeId, frame: StackFrame) -> NodeId {
        let number = self.tree.number(frame);
        self.tree.child(parent, number)
    }
}
