//! A graph with the costs of its parts.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use indexmap::IndexMap;

use super::analysis::branches::{Branches, EdgeCounts};
use super::{Costs, Query};
use crate::graph::{Address, Edge, Graph, Instruction, Offset, Overhead, SourceLine};

pub(crate) struct Method {
    pub(crate) name: String,
    /// Other methods with the same code.
    pub(crate) aliases: Vec<String>,
    pub(crate) shared: bool,
    pub(crate) file: String,
    pub(crate) address: Address,
    pub(crate) graph: Graph,
    /// The compilations of the dump that get its figures.
    pub(crate) compilations: Vec<usize>,
    pub(crate) costs: Costs,
    /// These three run parallel to the graph's. A loop's costs include its inner loops'.
    pub(crate) instruction_costs: Vec<Costs>,
    pub(crate) block_costs: Vec<Costs>,
    pub(crate) loop_costs: Vec<Costs>,
    /// The sampled functions that were inlined into it, most costly first.
    pub(crate) inlined: Vec<Inlined>,
    /// With its callees, where there are call chains.
    pub(crate) total_costs: Option<Costs>,
    /// Most costly first.
    pub(crate) callers: Vec<(String, Costs)>,
    /// The callees of each call instruction, most costly first.
    pub(crate) calls: BTreeMap<usize, Vec<(String, Costs)>>,
    pub(crate) branches: Option<Branches>,
    overhead_kinds: OnceLock<Vec<Option<Overhead>>>,
    overheads: OnceLock<BTreeMap<Overhead, Costs>>,
    loop_blocks: OnceLock<Vec<Vec<usize>>>,
}

/// A function's cost in a method that it was inlined into.
pub(crate) struct Inlined {
    pub(crate) name: String,
    /// Without and with the functions that were inlined into it in turn.
    pub(crate) costs: Costs,
    pub(crate) total_costs: Costs,
}

impl Method {
    /// Each of `hits` must start an instruction of `graph`.
    pub(super) fn new<'a>(
        name: String,
        file: String,
        address: Address,
        graph: Graph,
        hits: impl Iterator<Item = &'a (Offset, Costs)>,
    ) -> Self {
        let mut instruction_costs = vec![Costs::default(); graph.instructions.len()];
        let mut block_costs = vec![Costs::default(); graph.blocks.len()];
        let mut loop_costs = vec![Costs::default(); graph.loops.len()];
        for (index, costs) in
            hits.filter_map(|(offset, costs)| Some((graph.instruction_at(*offset)?, costs)))
        {
            instruction_costs[index] += costs;
            block_costs[graph.instructions[index].block] += costs;
        }
        for (block, costs) in block_costs.iter().enumerate() {
            graph.loops_around(block).for_each(|around| loop_costs[around] += costs);
        }
        Self {
            name,
            aliases: Vec::new(),
            shared: false,
            file,
            address,
            graph,
            compilations: Vec::new(),
            costs: block_costs.iter().sum(),
            instruction_costs,
            block_costs,
            loop_costs,
            inlined: Vec::new(),
            total_costs: None,
            callers: Vec::new(),
            calls: BTreeMap::new(),
            branches: None,
            overhead_kinds: OnceLock::new(),
            overheads: OnceLock::new(),
            loop_blocks: OnceLock::new(),
        }
    }

    /// The sampled instructions, and their costs.
    pub(crate) fn sampled(&self) -> impl Iterator<Item = (usize, &Costs)> {
        self.instruction_costs.iter().enumerate().filter(|(_, costs)| !costs.is_empty())
    }

    /// The same in one loop, with the loops inside it.
    pub(crate) fn sampled_in_loop(
        &self,
        index: usize,
    ) -> impl Iterator<Item = (&Instruction, &Costs)> {
        let blocks = self.loop_blocks.get_or_init(|| self.graph.loop_blocks())[index].iter();
        let indices = blocks.flat_map(|&block| &self.graph.blocks[block].instructions);
        indices
            .map(|&at| (&self.graph.instructions[at], &self.instruction_costs[at]))
            .filter(|(_, costs)| !costs.is_empty())
    }

    /// Makes the alias that `query` asked for its name.
    pub(super) fn go_by(&mut self, query: &Query) {
        if let Some(alias) = self
            .aliases
            .iter_mut()
            .find(|alias| query.matches(alias))
            .filter(|_| !query.matches(&self.name))
        {
            std::mem::swap(&mut self.name, alias);
        }
    }

    pub(crate) fn is_called(&self, query: &Query) -> bool {
        self.aliases.iter().chain([&self.name]).any(|name| query.matches(name))
    }

    /// With METHOD, a page may name no other method.
    pub(crate) fn shown_aliases(&self, query: Option<&Query>) -> impl Iterator<Item = &str> {
        let aliases = self.aliases.iter().map(String::as_str);
        aliases.filter(move |alias| query.is_none_or(|query| query.matches(alias)))
    }

    /// For each instruction.
    pub(crate) fn overhead_kinds(&self) -> &[Option<Overhead>] {
        self.overhead_kinds.get_or_init(|| self.graph.overheads())
    }

    pub(crate) fn overheads(&self) -> &BTreeMap<Overhead, Costs> {
        self.overheads.get_or_init(|| self.overheads_among(|_| true))
    }

    /// Of the instructions that `counts`.
    pub(crate) fn overheads_among(
        &self,
        counts: impl Fn(usize) -> bool,
    ) -> BTreeMap<Overhead, Costs> {
        let mut sums: BTreeMap<Overhead, Costs> = BTreeMap::new();
        for (index, costs) in self.sampled().filter(|&(index, _)| counts(index)) {
            self.overhead_kinds()[index].inspect(|&kind| *sums.entry(kind).or_default() += costs);
        }
        sums
    }

    /// Whether the instruction at `index` came from a function that `query` names.
    pub(crate) fn is_inlined_from(&self, index: usize, query: &Query) -> bool {
        self.graph
            .inlined_through(&self.graph.instructions[index])
            .any(|call| query.matches(&self.graph.inlined[call].name))
    }

    pub(crate) fn trips(&self, index: usize) -> Option<f64> {
        self.branches.as_ref()?.trips[index]
    }

    pub(crate) fn edge_counts(&self, edge: &Edge) -> Option<&EdgeCounts> {
        self.branches.as_ref()?.edges.get(&(edge.from, edge.to))
    }

    pub(super) fn sum_inlined(&self) -> Vec<Inlined> {
        let mut sums: IndexMap<&str, Inlined> = IndexMap::new();
        for (index, costs) in self.sampled() {
            let mut seen = Vec::new();
            for call in self.graph.inlined_through(&self.graph.instructions[index]) {
                let name = self.graph.inlined[call].name.as_str();
                let sum = sums.entry(name).or_insert_with(|| Inlined {
                    name: name.to_owned(),
                    costs: Costs::default(),
                    total_costs: Costs::default(),
                });
                if seen.is_empty() {
                    sum.costs += costs;
                }
                if !seen.contains(&name) {
                    sum.total_costs += costs;
                    seen.push(name);
                }
            }
        }
        sums.into_values().collect()
    }

    pub(crate) fn source_lines(&self) -> IndexMap<&SourceLine, Costs> {
        let mut sums: IndexMap<&SourceLine, Costs> = IndexMap::new();
        for (line, costs) in self.sampled().filter_map(|(index, costs)| {
            Some((self.graph.instructions[index].source.as_ref()?, costs))
        }) {
            *sums.entry(line).or_default() += costs;
        }
        sums
    }

    /// Each loop's costs without those of its inner loops.
    pub(crate) fn own_loop_costs(&self) -> Vec<Costs> {
        let mut own = vec![Costs::default(); self.graph.loops.len()];
        for (block, costs) in self.graph.blocks.iter().zip(&self.block_costs) {
            block.innermost_loop.inspect(|&index| own[index] += costs);
        }
        own
    }
}
