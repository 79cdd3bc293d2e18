//! Call stacks as rows: a tree of callees or callers, and the list of folded stacks.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::figures::Figures;
use super::place::Place;
use super::rows::FunctionRow;
use super::selection::View;
use crate::names::brief;
use crate::profile::call_tree::{Direction, Limits, Node, Subject};
use crate::profile::paths::{Callable, Path, Paths};
use crate::profile::{Costs, Function, FunctionId, StackFrame};

pub(crate) struct StacksView<'p> {
    view: View<'p>,
    pub(crate) paths: Paths<'p>,
    /// For each callable, whether METHOD names it. Empty without METHOD.
    matches: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum FrameKind {
    Function,
    Inlined,
    /// It stands for frames that the recording lacks.
    Missing,
    /// It stands for siblings that are too small to show.
    Rest,
}

pub(crate) struct TreeRow<'p> {
    /// An earlier row.
    pub(crate) parent: Option<usize>,
    pub(crate) label: String,
    /// Its full name.
    pub(crate) name: String,
    pub(crate) kind: FrameKind,
    pub(crate) is_inferred: bool,
    /// Shares are of the profile.
    pub(crate) total: Figures<'p>,
    pub(crate) own: Figures<'p>,
    /// By rank among the profile's threads.
    pub(crate) by_thread: Vec<(usize, Costs)>,
    frame: Option<StackFrame>,
}

impl<'p> TreeRow<'p> {
    /// The function whose code it is, or that it was inlined into.
    pub(crate) fn host(&self) -> Option<Function<'p>> {
        Some(self.total.profile.function(self.frame?.function()?))
    }

    /// Its costliest call of the next frame, or else its hottest instruction. This decodes the host.
    pub(crate) fn place(&self) -> Option<Place> {
        let method = self.host()?.method()?;
        let at = self.frame?.offset().and_then(|offset| method.instruction_in_stack(offset));
        Some(at.map_or(Place::whole(method.id), |at| Place::instruction(method.id, at)))
    }
}

impl<'p> StacksView<'p> {
    /// Only the functions that are `with_inlined` show what was inlined into them.
    pub(crate) fn new(view: View<'p>, with_inlined: impl Fn(Function) -> bool + Sync) -> Self {
        let paths = Paths::new(view.profile, with_inlined);
        let matches = view.query().map(|query| {
            let is_named = |function: &Function| view.inlined_only(*function).is_none();
            let named: Vec<_> = view.functions().filter(is_named).map(|it| it.id).collect();
            let is_match = |callable: &Callable| match callable {
                Callable::Function(id) => named.binary_search(id).is_ok(),
                Callable::Merged(id, name) => {
                    let function = view.profile.function(*id);
                    let names = [function.names()[*name].as_str()].into_iter();
                    names.chain(function.obfuscated_name()).any(|name| query.matches(name))
                }
                Callable::Inlined(name) => query.matches(name),
                Callable::UnknownCaller | Callable::Incomplete => false,
            };
            paths.callables.iter().map(is_match).collect()
        });
        Self { view, paths, matches: matches.unwrap_or_default() }
    }

    /// The depth of the outermost frame that METHOD names.
    fn match_in(&self, path: &Path) -> Option<usize> {
        self.paths.steps(path).position(|step| self.matches[step.callable])
    }

    /// With METHOD, the tree starts there. Otherwise it starts at one end of each stack.
    pub(crate) fn tree(&self, direction: Direction, limits: Limits) -> Vec<TreeRow<'p>> {
        let nodes = self.paths.tree(direction, limits, |path| match direction {
            _ if self.view.query().is_some() => self.match_in(path),
            Direction::ToCallees => Some(0),
            Direction::ToCallers => Some(path.depth() - 1),
        });
        let mut too_low: FxHashMap<_, bool> = FxHashMap::default();
        let mut is_under_incomplete: Vec<bool> = Vec::new();
        let mut rows = Vec::with_capacity(nodes.len());
        for node in nodes {
            let mut row = self.row(node);
            let is_incomplete = row.frame == Some(StackFrame::Incomplete)
                || row.parent.is_some_and(|parent| is_under_incomplete[parent]);
            is_under_incomplete.push(is_incomplete);
            // Callers that are counted from the samples up have all of those samples.
            let is_own_cost = direction == Direction::ToCallers
                && row.parent.is_none()
                && self.view.query().is_none();
            if let Some(host) = row.host().filter(|_| !is_incomplete && !is_own_cost) {
                row.total.is_lower_bound =
                    *too_low.entry(host.id).or_insert_with(|| host.total_is_lower_bound());
            }
            rows.push(row);
        }
        rows
    }

    fn row(&self, node: Node) -> TreeRow<'p> {
        let (label, name, kind, frame, is_inferred) = match node.subject {
            Subject::Rest(count) => {
                (format!("{count} more"), String::new(), FrameKind::Rest, None, false)
            }
            Subject::Call { callable, frame, is_inferred } => {
                let callable = &self.paths.callables[callable];
                let name = self.name(callable);
                let (label, kind) = match *callable {
                    Callable::Function(id) => (self.function(id).label(), FrameKind::Function),
                    Callable::Merged(..) => (brief(&name), FrameKind::Function),
                    Callable::Inlined(_) => (brief(&name), FrameKind::Inlined),
                    Callable::UnknownCaller | Callable::Incomplete => {
                        (name.clone(), FrameKind::Missing)
                    }
                };
                (label, name, kind, Some(frame), is_inferred)
            }
        };
        let figures = |costs| Figures::of_profile(self.view.profile, costs);
        let (total, own) = (figures(&node.costs), figures(&node.own_costs));
        TreeRow {
            parent: node.parent,
            label,
            name,
            kind,
            is_inferred,
            total,
            own,
            by_thread: node.by_thread,
            frame,
        }
    }

    fn function(&self, id: FunctionId) -> FunctionRow<'p> {
        FunctionRow::new(self.view, self.view.profile.function(id))
    }

    fn name(&self, callable: &Callable) -> String {
        match callable {
            Callable::Function(id) => self.function(*id).name_in_stacks(),
            Callable::Merged(id, name) => self.function(*id).function.names()[*name].clone(),
            Callable::Inlined(name) => name.to_string(),
            Callable::UnknownCaller => "[unknown caller]".to_owned(),
            Callable::Incomplete => "[incomplete]".to_owned(),
        }
    }

    /// The full name of each callable.
    pub(crate) fn names(&self) -> Vec<String> {
        let callables = &self.paths.callables;
        (0..callables.len()).into_par_iter().map(|index| self.name(&callables[index])).collect()
    }

    /// All of the stacks, or those that pass through METHOD.
    pub(crate) fn selected(&self) -> impl Iterator<Item = &Path> {
        let is_selected =
            |path: &&Path| self.view.query().is_none() || self.match_in(path).is_some();
        self.paths.all.iter().filter(is_selected)
    }
}
