//! What a comparison shows of one loop or block.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexSet;

use crate::diff::stored::{Cost, Costs, Instruction};
use crate::text::clipped;

/// More than any version writes. It bounds the memory, since each loop sums up each kind.
const MOST_OVERHEAD_KINDS: usize = 32;

#[derive(Clone, Default)]
pub(crate) struct Part {
    /// A loop has its header's name.
    pub(crate) name: String,
    /// How many loops it is in. A loop is in itself.
    pub(crate) depth: usize,
    pub(crate) costs: Costs,
    /// Of the primary event: all of it, and what is in no inner loop.
    pub(crate) primary: Cost,
    pub(super) own_count: u64,
    pub(crate) instructions: usize,
    /// Of the primary event, by kind.
    pub(crate) overheads: BTreeMap<Arc<str>, Cost>,
}

impl Part {
    pub(super) fn new(name: &str, depth: usize, costs: &Costs, event: &str) -> Self {
        let (name, primary) = (name.to_owned(), costs.of(event));
        Self {
            name,
            depth,
            costs: costs.clone(),
            primary,
            own_count: primary.count,
            ..Self::default()
        }
    }

    pub(super) fn add_code(
        &mut self,
        code: &[Instruction],
        event: &str,
        kinds: &mut IndexSet<Arc<str>>,
    ) {
        self.instructions += code.len();
        for instruction in code {
            let cost = instruction.costs.of(event);
            let Some(kind) = instruction.overhead.as_deref().filter(|_| cost.samples > 0) else {
                continue;
            };
            if kinds.len() < MOST_OVERHEAD_KINDS {
                kinds.insert(clipped(kind).into());
            }
            if let Some(kind) = kinds.get(kind) {
                *self.overheads.entry(kind.clone()).or_default() += cost;
            }
        }
    }

    pub(super) fn include(&mut self, inner: &Self) {
        self.instructions += inner.instructions;
        for (kind, &cost) in &inner.overheads {
            *self.overheads.entry(kind.clone()).or_default() += cost;
        }
    }
}
