//! One graph's IR as values: found by id and by loop, and traced back through their inputs.

use rustc_hash::FxHashMap;

use crate::graph::{Graph, Ir};

/// How far a value is traced back, which also ends the walk through a cycle.
pub(super) const LONGEST_CHAIN: usize = 16;

pub(super) struct Values {
    pub(super) graph: Graph,
    by_id: FxHashMap<u32, usize>,
    /// For each loop, the indices of its IR, that of its inner loops included.
    by_loop: Vec<Vec<usize>>,
    pub(super) loop_blocks: Vec<Vec<usize>>,
}

/// What a phi in a loop's header becomes in each iteration.
pub(super) enum Stride<'a> {
    Constant,
    /// It grows or shrinks by this value.
    Variable(&'a Ir),
    /// It comes from this instruction, and not by adding to itself.
    Irregular(&'a Ir),
}

impl Values {
    pub(super) fn new(graph: Graph) -> Self {
        let ids = graph.ir.iter().enumerate().filter_map(|(index, ir)| Some((ir.id()?, index)));
        let mut by_loop = vec![Vec::new(); graph.loops.len()];
        for (index, ir) in graph.ir.iter().enumerate() {
            graph.loops_around(ir.block).for_each(|around| by_loop[around].push(index));
        }
        Self { by_id: ids.collect(), by_loop, loop_blocks: graph.loop_blocks(), graph }
    }

    pub(super) fn get(&self, id: u32) -> Option<&Ir> {
        self.by_id.get(&id).map(|&index| &self.graph.ir[index])
    }

    /// An input of `ir`. A check passes its first input on, so it is looked through.
    pub(super) fn input(&self, ir: &Ir, number: usize) -> Option<&Ir> {
        let first = self.get(ir.inputs().nth(number)?)?;
        let through = |it: &&Ir| match it.kind() {
            "BoundsCheck" | "NullCheck" | "DivZeroCheck" => self.get(it.inputs().next()?),
            _ => None,
        };
        std::iter::successors(Some(first), through).take(LONGEST_CHAIN).last()
    }

    pub(super) fn loop_of(&self, ir: &Ir) -> Option<usize> {
        self.graph.blocks[ir.block].innermost_loop
    }

    pub(super) fn is_in(&self, ir: &Ir, around: usize) -> bool {
        self.graph.in_loop(ir.block, around)
    }

    pub(super) fn in_loop(&self, index: usize) -> impl Iterator<Item = &Ir> + Clone {
        self.by_loop[index].iter().map(|&at| &self.graph.ir[at])
    }

    /// The loop whose header has this phi.
    pub(super) fn loop_carrying(&self, ir: &Ir) -> Option<usize> {
        let around = self.loop_of(ir)?;
        (ir.kind() == "Phi" && self.graph.loops[around].header == ir.block).then_some(around)
    }

    /// `ir` without the constants that are added to it or taken from it.
    pub(super) fn without_offset<'a>(&'a self, ir: &'a Ir) -> &'a Ir {
        let base = |it: &&'a Ir| match (it.kind(), self.input(it, 0)?, self.input(it, 1)?) {
            ("Add" | "Sub", base, offset) | ("Add", offset, base) if is_constant(offset) => {
                Some(base)
            }
            _ => None,
        };
        std::iter::successors(Some(ir), base).take(LONGEST_CHAIN).last().unwrap_or(ir)
    }

    /// How a phi in a loop's header advances. `None` if the paths back to the header differ only
    /// in a way that ART's induction analysis may see through.
    pub(super) fn stride<'a>(&'a self, phi: &'a Ir) -> Option<Stride<'a>> {
        // The first input comes from before the loop.
        let updates = (1..phi.inputs().count().min(LONGEST_CHAIN)).map(|at| self.input(phi, at));
        let updates: Vec<&Ir> = updates.collect::<Option<_>>()?;
        let &update = updates.first()?;
        if updates.iter().any(|other| other.id() != update.id()) {
            return None;
        }
        let is_phi = |ir: &Ir| self.without_offset(ir).id() == phi.id();
        if is_phi(update) {
            return Some(Stride::Constant);
        }
        let sum = self.without_offset(update);
        Some(match (sum.kind(), self.input(sum, 0), self.input(sum, 1)) {
            ("Add" | "Sub", Some(own), Some(step)) | ("Add", Some(step), Some(own))
                if is_phi(own) =>
            {
                Stride::Variable(step)
            }
            _ => Stride::Irregular(sum),
        })
    }
}

pub(super) fn is_constant(ir: &Ir) -> bool {
    ir.kind().ends_with("Constant")
}

/// `i46 BoundsCheck`.
pub(super) fn titled(ir: &Ir) -> String {
    format!("{} {}", ir.name(), ir.kind())
}
