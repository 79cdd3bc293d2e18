//! Who calls whom among the hot functions, as far as their code says.

use rustc_hash::FxHashMap;

use crate::costs::Costs;
use crate::graph::{Address, Flow, Offset, Origin, Overhead, Target};
use crate::isa::{Kind, idioms};
use crate::names::Name;
use crate::profile::{Function, Method, Profile};

/// Only so many of the hottest functions are considered, from this percentage of the profile.
const MOST_FUNCTIONS: usize = 64;
const LEAST_SHARE: f64 = 0.1;
/// A short function runs at most so many instructions besides its frame, which take so many cycles.
const SHORT: usize = 20;
const QUICK: u32 = 24;
/// If one load has this part of its wait, the time is that of memory and not of the call.
const ONE_LOAD: f64 = 0.85;
/// No larger function is decoded just to see whether it is short.
const MOST_BYTES: u64 = 1024;
/// How far above a call the instruction is looked for that put its target in a register.
const FURTHEST_DEFINITION: usize = 128;

pub(super) enum Callee<'p> {
    Direct(Function<'p>),
    /// It is fixed, but not among the hot functions.
    Cold,
    Indirect,
}

/// Works nothing out until it is asked.
pub(crate) struct Callees<'p> {
    profile: &'p Profile,
}

impl<'p> Callees<'p> {
    pub(crate) fn new(profile: &'p Profile) -> Self {
        Self { profile }
    }

    fn hot(&self) -> impl Iterator<Item = Function<'p>> + use<'p> {
        let profile = self.profile;
        let hottest = profile.functions().take(MOST_FUNCTIONS);
        hottest.filter(move |it| profile.share(it.costs(), &profile.total) >= LEAST_SHARE)
    }

    /// Of the call at `at`.
    pub(super) fn of(&self, method: Method<'p>, at: usize) -> Callee<'p> {
        let (graph, call) = (method.graph, &method.graph.instructions[at]);
        let name = graph.callee_name(call).map(|name| name.trim_end_matches("@plt"));
        let found = if let Some(address) = fixed_address(method, at) {
            let is_there =
                |it: &Function| (it.file_id(), it.address()) == (method.file_id(), address);
            // A call into another file goes to a stub, which has the name of the real callee.
            let here = self.hot().find(is_there).filter(|it| !it.name().ends_with("@plt"));
            here.or_else(|| self.named(name?))
        } else {
            let is_fixed = match graph.ir_of(call) {
                Some(ir) => !matches!(ir.kind(), "InvokeVirtual" | "InvokeInterface"),
                // Without IR, ART's calls all look alike.
                None => {
                    name.is_some() || graph.managed || call.flow != Flow::Call(Target::Indirect)
                }
            };
            if !is_fixed && !idioms::reads_thread(&call.operation) {
                return Callee::Indirect;
            }
            name.and_then(|name| self.named(name))
        };
        found.map_or(Callee::Cold, Callee::Direct)
    }

    /// The only hot function of that name. A Java call has no parameters in its name.
    fn named(&self, name: &str) -> Option<Function<'p>> {
        let mut found =
            self.hot().filter(|it| it.name() == name || Name::new(it.name()).path == name);
        found.next().filter(|_| found.next().is_none())
    }

    /// How many hot functions call `callee` directly, or with `None` often call through a pointer.
    pub(super) fn callers(&self, callee: Option<Function>) -> usize {
        let count = || {
            let mut counts = FxHashMap::default();
            for method in
                self.hot().filter(|it| it.is_worth_decoding()).filter_map(Function::method)
            {
                let blocks = method.graph.blocks.iter().zip(method.block_costs());
                let code = blocks
                    .filter(|(_, costs)| !costs.is_empty())
                    .flat_map(|(it, _)| &it.instructions);
                let calls = code.filter(|&&at| method.graph.instructions[at].flow.is_call());
                let is_busy = |at: usize| {
                    let costs = &method.block_costs()[method.graph.instructions[at].block];
                    self.profile.share(costs, &self.profile.total) >= LEAST_SHARE
                };
                let mut callees: Vec<_> = calls
                    .filter_map(|&at| match self.of(method, at) {
                        Callee::Direct(callee) => Some(Some(callee.id)),
                        Callee::Indirect => is_busy(at).then_some(None),
                        Callee::Cold => None,
                    })
                    .collect();
                callees.sort_unstable();
                callees.dedup();
                callees.into_iter().for_each(|callee| *counts.entry(callee).or_default() += 1);
            }
            counts
        };
        self.profile
            .lazy
            .hot_callers
            .get_or_init(count)
            .get(&callee.map(|it| it.id))
            .copied()
            .unwrap_or(0)
    }

    /// The hot functions that no hot function calls directly, so that a pointer may lead to them.
    pub(super) fn without_caller(&self) -> impl Iterator<Item = Function<'p>> {
        self.hot().filter(|&it| self.callers(Some(it)) == 0)
    }

    /// What the call at `at` spent in each callee, by call stacks.
    pub(super) fn by_stacks(method: Method<'p>, at: usize) -> Vec<(Function<'p>, &'p Costs)> {
        // Without frame pointers, a stack skips the caller of a leaf and blames the call before.
        let calls = method.callees(at).into_iter();
        let calls =
            Vec::from_iter(calls.map(|it| (method.profile.function(it.function), &it.costs)));
        let total: Costs = calls.iter().map(|(_, costs)| *costs).sum();
        if method.profile.share(&total, &method.profile.total) >= LEAST_SHARE {
            calls
        } else {
            Vec::new()
        }
    }
}

/// Where a call leads, if the instruction says so, or one above it that loads a constant.
fn fixed_address(method: Method, at: usize) -> Option<Address> {
    let (graph, call) = (method.graph, &method.graph.instructions[at]);
    if graph.origin != Origin::MachineCode {
        return None;
    }
    let here = |offset| graph.cold_parts.address_of(method.address(), offset);
    let Some(register) = call.operation.register(0) else {
        return call.target_address(here(call.offset));
    };
    let mut above = graph.instructions[..at].iter().rev().take(FURTHEST_DEFINITION);
    let definition =
        above.find(|it| it.effects().is_some_and(|it| it.writes.contains(register)))?;
    let distance =
        definition.operation.distance().filter(|_| definition.kind() == Kind::Address)?;
    Some(Address(here(definition.offset).0.wrapping_add_signed(distance)))
}

/// The number of instructions that `function` runs, if it does so little that calling it costs as
/// much. A call of itself does not count as work.
pub(crate) fn short_length(function: Function) -> Option<usize> {
    if function.bytes_to_decode() > MOST_BYTES {
        return None;
    }
    let method = function.method()?;
    let (graph, kinds) = (method.graph, method.overhead_kinds());
    let ran = graph.blocks.iter().zip(method.block_costs()).filter(|(_, costs)| !costs.is_empty());
    let (mut length, mut work, mut cycles) = (0, 0, 0);
    for &at in ran.flat_map(|(block, _)| &block.instructions) {
        let instruction = &graph.instructions[at];
        let leaves = matches!(
            instruction.flow,
            Flow::Call(_) | Flow::Jump(Target::Outside | Target::Indirect)
        );
        let recurses = instruction.flow == Flow::Call(Target::Local(Offset(0)))
            || graph
                .callee_name(instruction)
                .is_some_and(|name| Name::new(name).path == Name::new(method.name()).path);
        if method.loop_of(at).is_some()
            || leaves && !recurses
            || instruction.divides()
            || instruction.synchronises()
        {
            return None;
        }
        length += 1;
        if !matches!(kinds[at], Some(Overhead::Frame | Overhead::SuspendCheck)) {
            work += 1;
            cycles += u32::from(instruction.latency());
        }
    }
    let whole = method.profile.weight(method.costs()) as f64;
    let misses = |(at, wait): (usize, u64)| {
        let is_load = graph.instructions[at].effects().is_some_and(|it| it.load.is_some());
        // The samples on the first instruction wait for the call.
        let of_call =
            if at == 0 { method.profile.weight(&method.instruction_costs()[0]) } else { 0 };
        is_load
            && !graph.instructions[at].flow.is_transfer()
            && wait.saturating_sub(of_call) as f64 >= ONE_LOAD * whole
    };
    let is_short = length > 0 && work <= SHORT && cycles <= QUICK;
    (is_short && !method.likely_waits().into_iter().any(misses)).then_some(length)
}
