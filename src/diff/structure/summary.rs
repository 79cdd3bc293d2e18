//! One stored graph, with its references checked and its loops and blocks summed up.

use std::hash::{BuildHasher, Hash, Hasher};

use anyhow::{Result, bail};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

use super::part::Part;
use crate::diff::stored::{self, Instruction, Method};
use crate::text::clipped;

pub(super) struct Summary {
    /// Each comes before those inside it.
    pub(super) loops: Vec<Loop>,
    /// Without the empty ones, which a dump has and machine code has not.
    pub(super) blocks: Vec<Block>,
}

pub(super) struct Loop {
    pub(super) part: Part,
    pub(super) parent: Option<usize>,
    /// How many levels of loops are inside it.
    pub(super) height: usize,
    /// Of the blocks that are in no inner loop.
    pub(super) content: Content,
}

pub(super) struct Block {
    pub(super) part: Part,
    pub(super) innermost_loop: Option<usize>,
    pub(super) role: Role,
    pub(super) content: Content,
    pub(super) code: Vec<Instruction>,
}

/// A block's place in the flow of control.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Role {
    pub(super) is_header: bool,
    is_latch: bool,
    successors: usize,
}

/// What some code is made of, in a form that is compared in constant time.
#[derive(Clone)]
pub(super) struct Content {
    /// Equal for equal instructions.
    pub(super) fingerprint: u64,
    /// How often each mnemonic occurs, by its hash.
    mix: [u32; 61],
}

impl Content {
    const EMPTY: Self = Self { fingerprint: 0, mix: [0; _] };

    fn add(&mut self, code: &[Instruction]) {
        let mut hasher = FxHasher::with_seed(self.fingerprint as usize);
        for instruction in code {
            instruction.code().without_addresses().hash(&mut hasher);
            let hash = FxBuildHasher.hash_one(instruction.code().mnemonic());
            self.mix[(hash % self.mix.len() as u64) as usize] += 1;
        }
        self.fingerprint = hasher.finish();
    }

    /// Dice's coefficient: from 0 for no mnemonic in common, to 1.
    pub(super) fn similarity(&self, other: &Self) -> f32 {
        let (common, all) = (self.mix.iter().zip(&other.mix))
            .fold((0, 0), |(common, all), (a, b)| (common + a.min(b), all + a + b));
        2.0 * common as f32 / all.max(1) as f32
    }
}

impl Summary {
    pub(super) fn new(method: &Method, blocks: Vec<stored::Block>, event: &str) -> Result<Self> {
        let nest = nest(&method.loops)?;
        let mut loops: Vec<Loop> = Vec::with_capacity(nest.len());
        let mut innermost = FxHashMap::default();
        for (index, &(stored, parent)) in nest.iter().enumerate() {
            innermost.extend(stored.blocks.iter().map(|name| (name.as_str(), index)));
            let depth = parent.map_or(0, |parent| loops[parent].part.depth) + 1;
            let part = Part::new(&stored.header, depth, &stored.costs, event);
            loops.push(Loop { part, parent, height: 0, content: Content::EMPTY });
        }

        let mut kinds = IndexSet::new();
        let with_code = blocks.into_iter().filter(|block| !block.instructions.is_empty());
        let blocks = with_code.map(|block| {
            let innermost_loop = innermost.get(block.name.as_str()).copied();
            let around = innermost_loop.map(|index| &loops[index].part);
            let header = around.map(|part| &part.name);
            let role = Role {
                is_header: header == Some(&block.name),
                is_latch: header.is_some_and(|header| block.successors.contains(header)),
                successors: block.successors.len(),
            };
            let mut part =
                Part::new(&block.name, around.map_or(0, |it| it.depth), &block.costs, event);
            part.add_code(&block.instructions, event, &mut kinds);
            let mut content = Content::EMPTY;
            content.add(&block.instructions);
            Block { part, innermost_loop, role, content, code: block.instructions }
        });
        let mut summary = Self { blocks: blocks.collect(), loops };
        summary.sum_loops();
        Ok(summary)
    }

    fn sum_loops(&mut self) {
        for block in &self.blocks {
            if let Some(around) = block.innermost_loop.map(|index| &mut self.loops[index]) {
                around.part.include(&block.part);
                around.content.add(&block.code);
            }
        }
        for index in (0..self.loops.len()).rev() {
            let (earlier, rest) = self.loops.split_at_mut(index);
            let inner = &rest[0];
            if let Some(outer) = inner.parent.map(|parent| &mut earlier[parent]) {
                outer.part.include(&inner.part);
                outer.part.own_count =
                    outer.part.own_count.saturating_sub(inner.part.primary.count);
                outer.height = outer.height.max(inner.height + 1);
            }
        }
    }
}

/// The loops from the outside in, each with the index of its parent in the result.
fn nest(loops: &[stored::Loop]) -> Result<Vec<(&stored::Loop, Option<usize>)>> {
    let mut inside: FxHashMap<Option<&str>, Vec<_>> = FxHashMap::default();
    for stored in loops.iter().rev() {
        inside.entry(stored.parent.as_deref()).or_default().push(stored);
    }
    let mut take = |header, parent| {
        inside.remove(&header).into_iter().flatten().map(move |stored| (stored, parent))
    };
    let (mut nest, mut pending) = (Vec::new(), take(None, None).collect::<Vec<_>>());
    while let Some((stored, parent)) = pending.pop() {
        pending.extend(take(Some(&stored.header), Some(nest.len())));
        nest.push((stored, parent));
    }
    if let Some(header) = inside.into_keys().flatten().min() {
        bail!("the parent loop {} is missing, or is inside itself", clipped(header));
    }
    Ok(nest)
}
