//! A function's graph with the costs of its parts, and the room for what is later asked of it.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::branches::Branches;
use super::stacks::Call;
use super::sums::Sum;
use crate::costs::Costs;
use crate::graph::{Graph, Offset, Overhead};

pub(super) struct Code {
    pub(super) graph: Arc<Graph>,
    /// These three run parallel to the graph's. A loop's costs include its inner loops'.
    pub(super) instruction_costs: Vec<Costs>,
    pub(super) block_costs: Vec<Costs>,
    pub(super) loop_costs: Vec<Costs>,
    /// The instructions that have samples, in address order.
    pub(super) sampled: Vec<usize>,

    // `Method` fills these in, and says what each is.
    pub(super) overhead_kinds: OnceLock<Vec<Option<Overhead>>>,
    pub(super) overheads: OnceLock<Vec<Sum<Overhead>>>,
    pub(super) vectorised: OnceLock<Vec<bool>>,
    pub(super) ir: OnceLock<Vec<String>>,
    pub(super) original_callees: OnceLock<BTreeMap<String, String>>,
    pub(super) branches: OnceLock<Option<Branches>>,
    pub(super) callees: OnceLock<BTreeMap<usize, Vec<Call>>>,
}

impl Code {
    /// Each of `hits` must start an instruction of `graph`.
    pub(super) fn new<'a>(
        graph: Arc<Graph>,
        hits: impl Iterator<Item = &'a (Offset, Costs)>,
    ) -> Self {
        let mut instruction_costs = vec![Costs::default(); graph.instructions.len()];
        let mut block_costs = vec![Costs::default(); graph.blocks.len()];
        let mut loop_costs = vec![Costs::default(); graph.loops.len()];
        let mut sampled = Vec::new();
        for (offset, costs) in hits {
            let Some(index) = graph.instruction_at(*offset) else { continue };
            instruction_costs[index] += costs;
            block_costs[graph.instructions[index].block] += costs;
            sampled.push(index);
        }
        sampled.sort_unstable();
        sampled.dedup();
        for (block, costs) in block_costs.iter().enumerate().filter(|(_, costs)| !costs.is_empty())
        {
            graph.loops_around(block).for_each(|around| loop_costs[around] += costs);
        }
        Self {
            graph,
            instruction_costs,
            block_costs,
            loop_costs,
            sampled,
            overhead_kinds: OnceLock::new(),
            overheads: OnceLock::new(),
            vectorised: OnceLock::new(),
            ir: OnceLock::new(),
            original_callees: OnceLock::new(),
            branches: OnceLock::new(),
            callees: OnceLock::new(),
        }
    }
}
