//! One pass of a compilation, with its IR found by id and by block.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::graph::{Graph, Ir};

pub(super) struct Pass<'a> {
    pub(super) graph: &'a Graph,
    pub(super) by_block: Vec<Range<usize>>,
    by_id: FxHashMap<u32, usize>,
}

impl<'a> Pass<'a> {
    pub(super) fn new(graph: &'a Graph) -> Self {
        let by_id =
            graph.ir.iter().enumerate().filter_map(|(index, ir)| Some((ir.id()?, index))).collect();
        let start = |block| graph.ir.partition_point(|ir| ir.block < block);
        let by_block = (0..graph.blocks.len()).map(|block| start(block)..start(block + 1));
        Self { graph, by_id, by_block: by_block.collect() }
    }

    pub(super) fn index_of(&self, id: u32) -> Option<usize> {
        self.by_id.get(&id).copied()
    }

    /// The index here of an instruction of another pass.
    pub(super) fn find(&self, ir: &Ir) -> Option<usize> {
        self.index_of(ir.id()?)
    }

    /// For each value of `later` that has taken the place of one of this pass, the id of that one.
    /// Their users show it: they keep their own ids, and change their inputs.
    pub(super) fn replaced_in(&self, later: &Pass) -> FxHashMap<u32, u32> {
        let mut replaced = FxHashMap::default();
        for user in &self.graph.ir {
            let Some(index) = later.find(user) else { continue };
            for (old, new) in user.inputs().zip(later.graph.ir[index].inputs()) {
                if later.index_of(old).is_none() && self.index_of(new).is_none() {
                    // A callee that returns its argument passes on an earlier callee's value.
                    let first = replaced.entry(new).or_insert(old);
                    *first = old.min(*first);
                }
            }
        }
        replaced
    }
}

/// In the bytecode of whichever method the instruction came from.
pub(super) fn dex_pc(ir: &Ir) -> Option<u32> {
    ir.attribute(" dex_pc:")?.parse().ok()
}

/// The values of the bytecode's registers at an instruction that can leave compiled code: one
/// list for each frame, outermost first. Other instructions have none.
pub(super) fn environment(ir: &Ir) -> SmallVec<[&str; 4]> {
    let lists = ir.attribute(" env:").and_then(|env| env.strip_prefix("[[")?.strip_suffix("]]"));
    let frames = lists.into_iter().flat_map(|lists| lists.rsplit('['));
    frames.map(|list| list.strip_suffix("],").unwrap_or(list)).collect()
}

/// The number of registers in one list of an [`environment`].
pub(super) fn registers(list: &str) -> usize {
    list.bytes().filter(|&byte| byte == b',').count() + usize::from(!list.is_empty())
}
