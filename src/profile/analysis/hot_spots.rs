//! Rankings across all methods: loops, overheads and, with branch records, blocks.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rayon::prelude::*;

use crate::graph::names::{Name, is_library_source};
use crate::graph::{Overhead, SourceLine};
use crate::profile::{Costs, Method, Profile};
use crate::recording::Cycles;

pub(crate) struct HotLoop<'a> {
    /// An index into the profile's methods, and one into that method's loops.
    pub(crate) method: usize,
    pub(crate) index: usize,
    /// Without its inner loops.
    pub(crate) own_costs: Costs,
    pub(crate) vectorised: bool,
    /// The inlined function that all of its sampled code came from.
    pub(crate) callee: Option<&'a str>,
    /// Where most of its own cost is, in the program's own source if any is there.
    pub(crate) source: Option<&'a SourceLine>,
}

impl Profile {
    /// The `most` loops with the highest cost of their own. By total cost, the loop that merely
    /// repeats a benchmark would come first.
    pub(crate) fn hot_loops(&self, most: usize) -> Vec<HotLoop<'_>> {
        let loops = self.methods.iter().enumerate().flat_map(|(number, method)| {
            method
                .own_loop_costs()
                .into_iter()
                .enumerate()
                .map(move |(index, costs)| (number, index, costs))
        });
        let ranked =
            self.ranked(loops.filter(|(.., costs)| self.samples(costs) > 0), |(.., costs)| costs);
        let mut vectorised = IndexMap::new();
        let describe = |(number, index, own_costs)| {
            let method: &Method = &self.methods[number];
            let flags: &mut Vec<bool> =
                vectorised.entry(number).or_insert_with(|| method.graph.vectorised_loops());
            HotLoop {
                method: number,
                index,
                own_costs,
                vectorised: flags[index],
                callee: method.loop_callee(index),
                source: self.loop_source(method, index),
            }
        };
        ranked.into_iter().take(most).map(describe).collect()
    }

    pub(crate) fn loop_source<'a>(
        &self,
        method: &'a Method,
        index: usize,
    ) -> Option<&'a SourceLine> {
        let graph = &method.graph;
        let mut lines: IndexMap<&SourceLine, u64> = IndexMap::new();
        for (instruction, costs) in method.sampled_in_loop(index) {
            if let Some(line) = instruction
                .source
                .as_ref()
                .filter(|_| graph.blocks[instruction.block].innermost_loop == Some(index))
            {
                let weight = lines.entry(line).or_default();
                *weight = weight.saturating_add(self.weight(costs));
            }
        }
        lines
            .into_iter()
            .rev()
            .max_by_key(|&(line, weight)| (!is_library_source(&line.file), weight))
            .map(|(line, _)| line)
    }

    /// Over all methods, most costly first.
    pub(crate) fn overheads(&self) -> Vec<(Overhead, Costs)> {
        let of_methods: Vec<_> = self.methods.par_iter().map(Method::overheads).collect();
        let mut sums: BTreeMap<Overhead, Costs> = BTreeMap::new();
        of_methods
            .into_iter()
            .flatten()
            .for_each(|(&kind, costs)| *sums.entry(kind).or_default() += costs);
        self.ranked(sums, |(_, costs)| costs)
    }

    /// Each method and block that timed runs end in, by their total cycles.
    pub(crate) fn blocks_by_cycles(&self) -> Vec<(usize, usize, Cycles)> {
        let mut blocks = Vec::new();
        for (number, method) in self.methods.iter().enumerate() {
            let sums =
                method.branches.iter().flat_map(|branches| branches.block_cycles(&method.graph));
            blocks.extend(sums.map(|(block, cycles)| (number, block, cycles)));
        }
        blocks.sort_by_key(|&(.., cycles)| std::cmp::Reverse(cycles.sum));
        blocks
    }

    /// The block with the highest cost among the sampled instructions that `counts`.
    pub(crate) fn hottest_block(&self, method: &Method, counts: impl Fn(usize) -> bool) -> usize {
        let mut blocks: BTreeMap<usize, Costs> = BTreeMap::new();
        for (index, costs) in method.sampled().filter(|&(index, _)| counts(index)) {
            *blocks.entry(method.graph.instructions[index].block).or_default() += costs;
        }
        self.ranked(blocks, |(_, costs)| costs).first().map_or(0, |&(block, _)| block)
    }
}

impl Method {
    /// The innermost inlined function that holds all of a loop's sampled code, an iterator's
    /// `fold` and its like aside.
    pub(crate) fn loop_callee(&self, index: usize) -> Option<&str> {
        let graph = &self.graph;
        let mut instructions = self.sampled_in_loop(index).map(|(instruction, _)| instruction);
        let mut common: Vec<usize> = graph.inlined_through(instructions.next()?).collect();
        for instruction in instructions {
            common.retain(|&call| graph.inlined_through(instruction).any(|other| other == call));
        }
        common
            .iter()
            .map(|&call| graph.inlined[call].name.as_str())
            .find(|name| !Name::new(name).is_library())
    }
}
