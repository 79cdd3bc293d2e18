//! Where a jump or a call leads, among the methods that a page shows.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::excerpt::Excerpt;
use super::instructions::InstructionRow;
use super::method::MethodView;
use super::overloads;
use super::place::Place;
use super::rows::{FunctionRow, Related};
use super::selection::View;
use crate::graph::{Address, Flow, Origin, Target};
use crate::names::Name;
use crate::profile::{Costs, Function, FunctionId};

pub(crate) struct Links<'p> {
    view: View<'p>,
    shown: IndexMap<FunctionId, Excerpt, FxBuildHasher>,
    /// By full name, and by name without parameters. One that several methods have leads nowhere.
    by_name: FxHashMap<&'p str, Option<FunctionId>>,
    by_address: FxHashMap<(usize, Address), FunctionId>,
    /// For the name of a shown method without parameters, the full names of the dump that have it.
    overloads: FxHashMap<&'p str, IndexSet<&'p str>>,
    /// By the name in the dump, which a mapping does not change.
    by_dumped_name: FxHashMap<&'p str, Option<FunctionId>>,
}

impl<'p> Links<'p> {
    /// With `whole`, even the longest methods are shown in full.
    pub(crate) fn new(view: View<'p>, shown: &[MethodView<'p>], whole: bool) -> Self {
        let shown_functions = || shown.iter().map(|it| it.method.function);
        let (mut by_name, mut by_dumped_name) = (FxHashMap::default(), FxHashMap::default());
        let mut overloads: FxHashMap<_, IndexSet<_>> = FxHashMap::default();
        // A name without parameters could also mean a sampled overload that is not shown.
        let managed = view.profile.functions().filter(|it| it.is_managed());
        for function in shown_functions().chain(managed) {
            for name in function.names() {
                claim(&mut by_name, name, function.id);
                claim(&mut by_name, Name::new(name).path, function.id);
            }
        }
        for function in shown_functions().filter(|it| !it.compilations().is_empty()) {
            for name in function.compiled_names() {
                claim(&mut by_dumped_name, name, function.id);
                overloads.entry(Name::new(name).path).or_default();
            }
        }
        for compilation in view.profile.dump.iter().flat_map(|dump| &dump.compilations) {
            if let Some(names) = overloads.get_mut(Name::new(&compilation.name).path) {
                names.insert(compilation.name.as_str());
            }
        }
        let by_address =
            |function: Function| ((function.file_id(), function.address()), function.id);
        let excerpt = |of| if whole { Excerpt::default() } else { Excerpt::new(of) };
        Self {
            view,
            shown: shown.iter().map(|&of| (of.method.id, excerpt(of))).collect(),
            by_name,
            by_address: shown_functions().map(by_address).collect(),
            overloads,
            by_dumped_name,
        }
    }

    /// `function` must be shown.
    pub(crate) fn excerpt(&self, function: FunctionId) -> &Excerpt {
        &self.shown[&function]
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
        let callee = match of.method.graph.origin {
            Origin::Dump => self.dumped_callee(of, row),
            Origin::MachineCode => self.recovered_callee(of, row),
        };
        callee.map(Place::whole)
    }

    fn dumped_callee(&self, of: MethodView, row: InstructionRow) -> Option<FunctionId> {
        let graph = of.method.graph;
        let (call, path) = (graph.ir_of(row.instruction)?, graph.callee_name(row.instruction)?);
        let overloads = self.overloads.get(path)?.iter();
        let fitting: Vec<_> = overloads.filter(|it| overloads::fits(call, it, graph.isa)).collect();
        let [&name] = fitting[..] else { return None };
        *self.by_dumped_name.get(name)?
    }

    fn recovered_callee(&self, of: MethodView, row: InstructionRow) -> Option<FunctionId> {
        let (method, instruction) = (of.method, row.instruction);
        let here = method.graph.cold_parts.address_of(method.address(), instruction.offset);
        let address = instruction.target_address(here);
        if let Some(&callee) = address.and_then(|at| self.by_address.get(&(method.file_id(), at))) {
            return Some(callee);
        }
        let name = row.callee()?;
        let is_direct = !matches!(
            instruction.flow,
            Flow::Call(Target::Indirect) | Flow::Jump(Target::Indirect)
        );
        // The function at that address is not shown, and a namesake is another function.
        if is_direct && !method.is_managed() && !name.ends_with("@plt") {
            return None;
        }
        let named = (*self.by_name.get(name.trim_end_matches("@plt"))?)?;
        // A method that calls its own name may be calling an overload. Only stacks can tell.
        let is_confirmed = || row.callees().iter().any(|callee| callee.place.function == named);
        (named != method.id || is_confirmed()).then_some(named)
    }

    /// The call in `caller` under which `callee` cost most, or else all of `caller`.
    pub(crate) fn call_site(&self, caller: FunctionId, callee: FunctionId) -> Place {
        let profile = self.view.profile;
        let costliest = || {
            self.number_of(caller)?;
            let of = self.view.method(profile.function(caller))?;
            let cost = |at: usize| {
                let rows = of.instruction(at).callees();
                let row = rows.into_iter().find(|row| row.place.function == callee)?;
                Some((at, row.figures.costs))
            };
            let sites = of.method.call_sites().filter_map(cost);
            sites.max_by_key(|(_, costs): &(_, Costs)| profile.weight(costs))
        };
        costliest().map_or(Place::whole(caller), |(at, _)| Place::instruction(caller, at))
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
            || self.shown.contains_key(&other.function.id)
            || spelled.is_some_and(|spelled| [name, Name::new(name).path].contains(&spelled));
        related.marked(if is_known { other.label() } else { "another method".to_owned() })
    }
}

/// Lets `name` lead to `function`, unless another has it too.
fn claim<'p>(
    names: &mut FxHashMap<&'p str, Option<FunctionId>>,
    name: &'p str,
    function: FunctionId,
) {
    let found = names.entry(name).or_insert(Some(function));
    if *found != Some(function) {
        *found = None;
    }
}
