//! A function that has a graph: the costs of its parts, and what is worked out from them.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::branches::{Branches, EdgeCounts};
use super::code::Code;
use super::function::Function;
use super::id::FunctionId;
use super::source::Source;
use super::stacks::Call;
use super::sums::{Sum, sums};
use super::waits;
use crate::costs::Costs;
use crate::diagnostic::Diagnostic;
use crate::dump::Dump;
use crate::graph::{Edge, Frames, Graph, Ir, Offset, Origin, Overhead};
use crate::placement::Outcome;

/// A handle that is cheap to copy. It does all that its [`Function`] does.
#[derive(Clone, Copy)]
pub(crate) struct Method<'p> {
    pub(crate) function: Function<'p>,
    pub(crate) graph: &'p Graph,
    code: &'p Code,
    has_source: bool,
}

impl<'p> Deref for Method<'p> {
    type Target = Function<'p>;

    fn deref(&self) -> &Function<'p> {
        &self.function
    }
}

impl<'p> Function<'p> {
    /// The function with its graph, which is recovered from machine code now if need be.
    pub(crate) fn method(self) -> Option<Method<'p>> {
        let hits = || self.placed_symbols().flat_map(|symbol| &symbol.hits);
        let code = self.record().code.get_or_init(|| {
            let graph = match &self.placed().outcome {
                Outcome::Unplaced(_) => return None,
                Outcome::Dumped(found) => Arc::clone(&found.graph),
                Outcome::MachineCode => {
                    let mut sampled: Vec<Offset> = hits().map(|&(offset, _)| offset).collect();
                    sampled.sort_unstable();
                    let mut graph = self.code_file().graph(self.symbol()?, &sampled)?;
                    if let Some(method) = self.compiled_method() {
                        method.explain(&mut graph);
                    }
                    if let Some(mapping) = self.mapping() {
                        for instruction in &mut graph.instructions {
                            instruction.rename_callee(|name| mapping.original_path(name));
                        }
                    }
                    Arc::new(graph)
                }
            };
            Some(Box::new(Code::new(graph, hits())))
        });
        let code = code.as_deref()?;
        Some(Method { function: self, graph: &code.graph, code, has_source: true })
    }
}

impl<'p> Method<'p> {
    pub(crate) fn instruction_costs(self) -> &'p [Costs] {
        &self.code.instruction_costs
    }

    pub(crate) fn block_costs(self) -> &'p [Costs] {
        &self.code.block_costs
    }

    /// Each includes those of its inner loops.
    pub(crate) fn loop_costs(self) -> &'p [Costs] {
        &self.code.loop_costs
    }

    /// The sampled instructions, and their costs.
    pub(crate) fn sampled(self) -> impl Iterator<Item = (usize, &'p Costs)> + Clone {
        self.code.sampled.iter().map(move |&at| (at, &self.code.instruction_costs[at]))
    }

    /// The costs of the sampled instructions that have a `key`, by that key, most costly first.
    pub(crate) fn sums_by<K: Hash + Eq + Clone>(
        self,
        key: impl Fn(usize) -> Option<K>,
    ) -> Vec<Sum<K>> {
        let parts = self.sampled().filter_map(|(at, costs)| Some((key(at)?, at, costs)));
        sums(self.profile.primary_event(), parts)
    }

    /// For each instruction.
    pub(crate) fn overhead_kinds(self) -> &'p [Option<Overhead>] {
        self.code.overhead_kinds.get_or_init(|| self.graph.overheads())
    }

    /// Each sampled cost, with the instruction that was waited for where that is certain.
    pub(super) fn waits(self) -> Vec<(usize, Costs)> {
        waits::certain(self.graph, &self.profile.events, self.sampled())
    }

    /// The waits for overhead that could be removed.
    pub(crate) fn overhead_waits(self) -> Vec<(Overhead, usize, Costs)> {
        let kinds = self.overhead_kinds();
        let waits = self.waits().into_iter();
        let overheads = waits.filter_map(|(at, costs)| Some((kinds[at]?, at, costs)));
        overheads.filter(|&(_, at, _)| !self.graph.closes_loop(at)).collect()
    }

    /// The same by kind, most costly first.
    pub(crate) fn overheads(self) -> &'p [Sum<Overhead>] {
        self.code.overheads.get_or_init(|| {
            let waits = self.overhead_waits();
            sums(
                self.profile.primary_event(),
                waits.iter().map(|(kind, at, costs)| (*kind, *at, costs)),
            )
        })
    }

    /// The count of the primary event that each instruction was most likely waited for.
    pub(super) fn likely_waits(self) -> FxHashMap<usize, u64> {
        let primary = self.profile.primary_event();
        primary.map(|event| waits::likely(self.graph, event, self.sampled())).unwrap_or_default()
    }

    pub(crate) fn is_vectorised(self, index: usize) -> bool {
        self.code.vectorised.get_or_init(|| self.graph.vectorised_loops())[index]
    }

    /// Each IR instruction as people read it, with the real operands of parallel moves.
    pub(crate) fn ir(self) -> &'p [String] {
        self.code.ir.get_or_init(|| {
            let restored = self.read_dump(|dump, index| dump.ir_with_moves(index, self.graph));
            let brief = |ir: &Ir| match self.mapping() {
                Some(mapping) => {
                    Ir { text: mapping.original_ir(&ir.text), block: ir.block }.brief()
                }
                None => ir.brief(),
            };
            restored.as_ref().unwrap_or(&self.graph.ir).iter().map(brief).collect()
        })
    }

    /// The function that the instruction at `index` says it calls.
    pub(crate) fn callee_name(self, index: usize) -> Option<&'p str> {
        let instruction = &self.graph.instructions[index];
        let name = self.graph.callee_name(instruction)?;
        // A dump's graph keeps the dump's names, by which its other passes are read.
        let Some(mapping) = self.mapping().filter(|_| self.graph.origin == Origin::Dump) else {
            return Some(name);
        };
        let originals = self.code.original_callees.get_or_init(|| {
            let names = self.graph.instructions.iter().filter_map(|it| self.graph.callee_name(it));
            names.map(|name| (name.to_owned(), mapping.original_path(name))).collect()
        });
        Some(&originals[name])
    }

    /// What branch records say, if any start in it.
    pub(crate) fn branches(self) -> Option<&'p Branches> {
        let analyse = || match self.profile.branch_records(self.id) {
            [] => None,
            records => Some(Branches::new(self.graph, records)),
        };
        self.code.branches.get_or_init(analyse).as_ref()
    }

    pub(crate) fn edge_counts(self, edge: &Edge) -> Option<&'p EdgeCounts> {
        self.branches()?.edges.get(&(edge.from, edge.to))
    }

    /// The instructions that call stacks pass through.
    pub(crate) fn call_sites(self) -> impl Iterator<Item = usize> {
        self.calls().keys().copied()
    }

    /// What the instruction at `index` called, most costly first.
    pub(crate) fn callees(self, index: usize) -> Vec<&'p Call> {
        self.profile.ranked(self.calls().get(&index).into_iter().flatten(), |call| &call.costs)
    }

    fn calls(self) -> &'p BTreeMap<usize, Vec<Call>> {
        self.code.callees.get_or_init(|| {
            let mut by_site: BTreeMap<(usize, FunctionId), Call> = BTreeMap::new();
            for (offset, call) in self.profile.stacks().iter().flat_map(|it| it.callees(self.id)) {
                if let Some(at) = call_at(self.graph, *offset) {
                    let sum = by_site.entry((at, call.function));
                    sum.and_modify(|sum| sum.add(call)).or_insert_with(|| call.clone());
                }
            }
            let mut calls: BTreeMap<usize, Vec<Call>> = BTreeMap::new();
            for ((at, _), call) in by_site {
                calls.entry(at).or_default().push(call);
            }
            calls
        })
    }

    /// The instruction that a frame of a stack is at: a sampled one, or a call.
    pub(crate) fn instruction_in_stack(self, offset: Offset) -> Option<usize> {
        let is_sampled = |at: &usize| !self.instruction_costs()[*at].is_empty();
        (self.graph.instruction_at(offset).filter(is_sampled))
            .or_else(|| call_at(self.graph, offset))
            .or_else(|| self.graph.instruction_over(offset))
    }

    /// The same method as summaries of the whole profile see it. In a system library it has frames
    /// only if it is hot and they are quick to read. They would otherwise take longer than all the
    /// rest, to name lines that nobody can change.
    pub(crate) fn in_summary(self) -> Self {
        const HOT: f64 = 2.0;
        let file = self.code_file();
        let is_worth_it = || {
            self.profile.share(self.costs(), &self.profile.total) >= HOT
                && file.found().is_none_or(|code| code.has_quick_frames())
        };
        Self { has_source: self.is_managed() || !file.is_system_library() || is_worth_it(), ..self }
    }

    pub(crate) fn frames(self) -> &'p Frames {
        &self.source().frames
    }

    pub(crate) fn source(self) -> &'p Source {
        static NONE: LazyLock<Source> = LazyLock::new(Source::default);
        if !self.has_source {
            return &NONE;
        }
        self.record().source.get_or_init(|| {
            let frames = self
                .read_dump(|dump, index| self.dumped_frames(dump, index, self.graph))
                .or_else(|| self.recovered_java_frames(self.graph))
                .or_else(|| Some(self.code_file().frames(self.symbol()?, self.graph)));
            self.source_of(frames.unwrap_or_default(), self.sampled())
        })
    }

    /// Reads more of its compilation, if it has one. Its graph and figures stand without that, so
    /// a failure is only a warning.
    pub(super) fn read_dump<T>(
        self,
        read: impl Fn(&Dump, usize) -> anyhow::Result<T>,
    ) -> Option<T> {
        let result = read(self.profile.dump.as_ref()?, *self.compilations().first()?);
        let remark =
            |error| self.profile.remark(Diagnostic::UnreadablePasses(format!("{error:#}")));
        result.map_err(remark).ok()
    }
}

/// The call that a stack frame at `offset` is in. simpleperf's unwinder has already stepped back
/// from the return address, so its frames can point just before the call.
fn call_at(graph: &Graph, offset: Offset) -> Option<usize> {
    let candidates = [offset, Offset(offset.0.saturating_add(1))];
    let mut instructions = candidates.into_iter().filter_map(|at| graph.instruction_over(at));
    instructions.find(|&index| graph.instructions[index].flow.is_call())
}
