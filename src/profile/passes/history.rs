//! The changes that each pass made, found by comparing its graph with the one before.
//!
//! An instruction keeps the number in its id for as long as it lives, and no other ever gets it.

use std::sync::Arc;

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::change::{Change, Edit, Version};
use crate::dump::Snapshot;
use crate::graph::Graph;

/// ART runs under a hundred passes. These bound the memory that a history takes.
const MOST_PASSES: usize = 1000;
const MOST_ENTRIES: usize = 1_000_000;

#[derive(Default)]
pub(crate) struct History {
    pub(crate) passes: Vec<Pass>,
    /// The blocks, edges and loops that the passes went through, without any IR.
    pub(crate) shapes: Vec<Graph>,
    /// For each id, the index of each pass that changed it, and that of the change in the pass.
    lives: FxHashMap<u32, Vec<(usize, usize)>>,
    /// The instructions after the last pass.
    last: Versions,
}

pub(crate) struct Pass {
    pub(crate) name: String,
    pub(crate) changes: Vec<Change>,
    /// An index into [`History::shapes`].
    pub(crate) shape: usize,
    /// The ids in each block that differs from the pass before. Those that this pass removed are
    /// still among them, where they were.
    pub(crate) blocks: Vec<(Arc<str>, Vec<u32>)>,
}

/// By id, in the order of the dump.
type Versions = IndexMap<u32, Arc<Version>, FxBuildHasher>;

impl History {
    /// All that happened to an instruction. The first change made it.
    pub(crate) fn life(&self, id: u32) -> impl Iterator<Item = (&Pass, &Change)> {
        let places = self.lives.get(&id).into_iter().flatten();
        places.map(|&(pass, change)| (&self.passes[pass], &self.passes[pass].changes[change]))
    }

    pub(crate) fn made_by(&self, id: u32) -> Option<&str> {
        Some(&self.life(id).next()?.0.name)
    }

    /// An instruction as the last pass left it.
    pub(crate) fn last(&self, id: u32) -> Option<&Version> {
        self.last.get(&id).map(|version| &**version)
    }

    /// Whether the pass at `index` changed any instruction, block or edge.
    pub(crate) fn has_effect(&self, index: usize) -> bool {
        let pass = &self.passes[index];
        !pass.changes.is_empty()
            || !pass.blocks.is_empty()
            || index.checked_sub(1).is_none_or(|before| self.passes[before].shape != pass.shape)
    }
}

#[derive(Default)]
pub(super) struct Builder {
    history: History,
    entries: usize,
}

impl Builder {
    pub(super) fn add(&mut self, Snapshot { pass, is_after, graph }: Snapshot) -> Result<()> {
        let history = &mut self.history;
        let (changes, blocks) = graph.map(|graph| history.advance_to(graph)).unwrap_or_default();
        // The graph before a pass is the one after the previous, unless an unnamed step came between.
        let name = match is_after {
            true => pass,
            false if changes.is_empty() => return Ok(()),
            false => format!("before {pass}"),
        };
        let Some(shape) = history.shapes.len().checked_sub(1) else { return Ok(()) };
        if history.passes.last().is_none_or(|last| last.shape != shape) {
            self.entries += history.shapes[shape].blocks.len();
        }
        // A place in a block takes far less memory than a change.
        self.entries += changes.len() + blocks.iter().map(|(_, ids)| ids.len() / 16).sum::<usize>();
        ensure!(
            history.passes.len() < MOST_PASSES && self.entries <= MOST_ENTRIES,
            "a method has over 1,000 passes or a million changes, which is beyond the limit"
        );
        for (index, change) in changes.iter().enumerate() {
            history.lives.entry(change.id).or_default().push((history.passes.len(), index));
        }
        history.passes.push(Pass { name, changes, shape, blocks });
        Ok(())
    }

    pub(super) fn finish(self) -> History {
        self.history
    }
}

type Blocks = Vec<(Arc<str>, Vec<u32>)>;

impl History {
    fn advance_to(&mut self, mut graph: Graph) -> (Vec<Change>, Blocks) {
        let new = take_versions(&mut graph);
        let step = Step::new(&self.last, &new);
        let changes = step.changes();
        let blocks = step.changed_blocks(&changes);
        if self.shapes.last().is_none_or(|last| !has_same_shape(last, &graph)) {
            self.shapes.push(graph);
        }
        self.last = new;
        (changes, blocks)
    }
}

fn take_versions(graph: &mut Graph) -> Versions {
    let names: Vec<Arc<str>> =
        graph.blocks.iter().map(|block| block.name.as_str().into()).collect();
    let versions = std::mem::take(&mut graph.ir).into_iter().filter_map(|ir| {
        let around = graph.blocks[ir.block].innermost_loop;
        let version = Version {
            block: Arc::clone(&names[ir.block]),
            in_loop: around.map(|index| Arc::clone(&names[graph.loops[index].header])),
            loop_depth: graph.loops_around(ir.block).count(),
            ir,
        };
        Some((version.ir.id()?, Arc::new(version)))
    });
    versions.collect()
}

fn has_same_shape(a: &Graph, b: &Graph) -> bool {
    a.blocks.len() == b.blocks.len()
        && a.blocks.iter().zip(&b.blocks).all(|(a, b)| {
            (&a.name, &a.successors, &a.handlers, a.innermost_loop)
                == (&b.name, &b.successors, &b.handlers, b.innermost_loop)
        })
}

/// The instructions on both sides of a pass.
struct Step<'a> {
    old: &'a Versions,
    new: &'a Versions,
    old_blocks: IndexMap<&'a Arc<str>, Vec<u32>>,
    new_blocks: IndexMap<&'a Arc<str>, Vec<u32>>,
}

impl<'a> Step<'a> {
    fn new(old: &'a Versions, new: &'a Versions) -> Self {
        let by_block = |versions: &'a Versions| {
            let mut blocks: IndexMap<_, Vec<u32>> = IndexMap::new();
            versions.iter().for_each(|(&id, it)| blocks.entry(&it.block).or_default().push(id));
            blocks
        };
        Self { old, new, old_blocks: by_block(old), new_blocks: by_block(new) }
    }

    fn changes(&self) -> Vec<Change> {
        let mut changes = Vec::new();
        let mut heirs: FxHashMap<u32, &str> = FxHashMap::default();
        // For each block, the latest old position of the instructions that have stayed in it so far.
        let mut reached: FxHashMap<&str, usize> = FxHashMap::default();
        for (&id, after) in self.new {
            let found = self.old.get_full(&id);
            let before = found.map_or(after, |(_, _, before)| before);
            let mut add = |edit| {
                changes.push(Change { id, edit, before: before.clone(), after: after.clone() })
            };
            let Some((position, ..)) = found else {
                add(Edit::Added);
                continue;
            };
            if self.has_moved(before, after) {
                add(Edit::Moved);
            } else if before.block == after.block {
                let reached = reached.entry(&after.block).or_default();
                if position < *reached {
                    add(Edit::Reordered);
                }
                *reached = position.max(*reached);
            }
            if before.ir.text == after.ir.text {
                continue;
            }
            if !before.ir.inputs().eq(after.ir.inputs()) {
                add(Edit::Inputs);
                heirs.extend(self.replaced_inputs(before, after));
            }
            if let Some(changed) = after.attributes_changed_since(before) {
                add(Edit::Attributes(changed));
            }
        }
        for (&id, last) in self.old.iter().filter(|(id, _)| !self.new.contains_key(*id)) {
            let edit = Edit::Removed(heirs.get(&id).map(|&name| name.to_owned()));
            changes.push(Change { id, edit, before: last.clone(), after: last.clone() });
        }
        changes
    }

    fn has_moved(&self, before: &Version, after: &Version) -> bool {
        // A block that is split keeps its start, and the rest goes to a new one.
        let both_last = self.new_blocks.contains_key(&before.block)
            && self.old_blocks.contains_key(&after.block);
        before.in_loop != after.in_loop || before.block != after.block && both_last
    }

    /// The inputs of one user that are gone, each with the name of the one in its place. A user
    /// that has lost, gained or swapped inputs shows nothing.
    fn replaced_inputs(&self, before: &Version, after: &'a Version) -> Vec<(u32, &'a str)> {
        let pairs = || before.ir.inputs().zip(after.ir.inputs());
        let is_in_place = before.ir.inputs().count() == after.ir.inputs().count()
            && pairs().all(|(old, new)| old == new || !self.new.contains_key(&old));
        if !is_in_place {
            return Vec::new();
        }
        let named = pairs().zip(after.ir.input_names());
        named.filter(|((old, new), _)| old != new).map(|((old, _), name)| (old, name)).collect()
    }

    fn changed_blocks(&self, changes: &[Change]) -> Blocks {
        let moves = changes.iter().filter(|change| change.edit == Edit::Moved);
        let moved: FxHashSet<u32> = moves.map(|change| change.id).collect();
        // A removed instruction is shown before the next that stayed, or else last in its block.
        let mut in_front_of: FxHashMap<u32, Vec<u32>> = FxHashMap::default();
        let mut last_in: FxHashMap<&str, Vec<u32>> = FxHashMap::default();
        for (&block, ids) in &self.old_blocks {
            let mut removed = Vec::new();
            for &id in ids {
                if !self.new.contains_key(&id) {
                    removed.push(id);
                } else if !removed.is_empty() && !moved.contains(&id) {
                    in_front_of.insert(id, std::mem::take(&mut removed));
                }
            }
            last_in.insert(block, removed);
        }
        let changed = self.new_blocks.iter().filter_map(|(&block, ids)| {
            let mut shown = Vec::with_capacity(ids.len());
            for &id in ids {
                shown.extend(in_front_of.get(&id).into_iter().flatten());
                shown.push(id);
            }
            shown.extend(last_in.get(&**block).into_iter().flatten());
            let is_same = shown == *ids && self.old_blocks.get(block) == Some(ids);
            (!is_same).then(|| (Arc::clone(block), shown))
        });
        changed.collect()
    }
}
