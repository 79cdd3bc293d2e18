//! Where a jump or a call leads, among the methods that a page shows.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::instructions::InstructionRow;
use super::method::MethodView;
use super::place::Place;
use super::rows::{FunctionRow, Related};
use super::selection::View;
use crate::graph::{Address, Flow, Origin, Target};
use crate::names::Name;
use crate::profile::{Function, FunctionId};

pub(crate) struct Links<'p> {
    view: View<'p>,
    shown: IndexSet<FunctionId, FxBuildHasher>,
    /// By full name, and by name without parameters. One that several methods have leads nowhere.
    by_name: FxHashMap<&'p str, Option<FunctionId>>,
    by_address: FxHashMap<(usize, Address), FunctionId>,
}

impl<'p> Links<'p> {
    pub(crate) fn new(view: View<'p>, shown: &[MethodView<'p>]) -> Self {
        let shown_functions = || shown.iter().map(|it| it.method.function);
        // A call in a dump names no parameters, so it could also mean an overload that is not shown.
        let dumped = view.profile.functions().filter(|it| !it.compilations().is_empty());
        let mut by_name = FxHashMap::default();
        for function in shown_functions().chain(dumped) {
            for name in function.names() {
                for form in [name.as_str(), Name::new(name).path] {
                    let found = by_name.entry(form).or_insert(Some(function.id));
                    if *found != Some(function.id) {
                        *found = None;
                    }
                }
            }
        }
        let by_address =
            |function: Function| ((function.file_id(), function.address()), function.id);
        Self {
            view,
            shown: shown_functions().map(|function| function.id).collect(),
            by_name,
            by_address: shown_functions().map(by_address).collect(),
        }
    }

    /// A function's position among those that are shown.
    pub(crate) fn number_of(&self, function: FunctionId) -> Option<usize> {
        self.shown.get_index_of(&function)
    }

    pub(crate) fn target(&self, of: MethodView, row: InstructionRow) -> Option<Place> {
        let (Flow::Call(target) | Flow::Jump(target) | Flow::Branch(target)) = row.instruction.flow
        else {
            return None;
        };
        if let Target::Local(offset) = target {
            return Some(Place::instruction(of.method.id, of.method.graph.instruction_at(offset)?));
        }
        let graph = of.method.graph;
        let here = graph.cold_parts.address_of(of.method.address(), row.instruction.offset);
        let address = match graph.origin {
            Origin::MachineCode => row.instruction.target_address(here),
            Origin::Dump => None,
        };
        let direct =
            address.and_then(|at| self.by_address.get(&(of.method.file_id(), at)).copied());
        let named = || *self.by_name.get(row.callee()?.trim_end_matches("@plt"))?;
        direct.or_else(named).map(Place::whole)
    }

    /// A function's other names. A page of one METHOD has only those that it matches.
    pub(crate) fn aliases(&self, row: FunctionRow<'p>) -> impl Iterator<Item = &'p str> + use<'p> {
        let query = self.view.query();
        row.aliases().filter(move |alias| query.is_none_or(|query| query.matches(alias)))
    }

    /// What to call a caller, or a callee of the instruction `call`. A page of one METHOD gives away
    /// no other method's name, unless its own code has that name anyway.
    pub(crate) fn label(&self, related: Related, call: Option<InstructionRow>) -> String {
        let other = related.function;
        let name = other.name();
        let spelled = call.and_then(InstructionRow::callee);
        let is_known = self.view.query().is_none_or(|query| query.matches(name))
            || self.shown.contains(&other.function.id)
            || spelled.is_some_and(|spelled| [name, Name::new(name).path].contains(&spelled));
        related.marked(if is_known { other.label() } else { "another method".to_owned() })
    }
}
