//! An interpreter's dispatch loop, and the blocks of each of its handlers.
//!
//! A threaded interpreter ends every handler with its own jump through one table. An edge from each
//! jump to each handler would be quadratic, and would read as hundreds of nested loops. So a graph
//! from machine code has a *dispatcher*: a block without code that stands for the table.
//!
//! ```text
//!           ╭──────► Dispatch ◄──────╮
//!           │       ╱    │    ╲      │
//!           ├── [add]  [load]  [call]┤
//!           ╰────────────╯
//! ```

use rustc_hash::FxHashMap;

use super::{Graph, Origin};

/// A `switch` makes its loop a dispatch loop if this many of its cases stay in the loop.
const LEAST_HANDLERS: usize = 8;

pub(crate) struct DispatchLoop {
    /// An index into [`Graph::loops`].
    pub(crate) index: usize,
    /// In address order. One that leaves the loop for good is not listed.
    pub(crate) handlers: Vec<Handler>,
}

pub(crate) struct Handler {
    /// Its first block, and then the blocks of the loop that no other handler leads to. Code that
    /// handlers share, such as the path of an error, belongs to none.
    pub(crate) blocks: Vec<usize>,
    /// The entries of the table that lead to it, which are usually opcodes. Empty where there is no
    /// table, and in a graph from a dump.
    pub(crate) cases: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Handler(usize),
    Several,
}

impl Graph {
    pub(crate) fn is_dispatcher(&self, block: usize) -> bool {
        self.origin == Origin::MachineCode && self.blocks[block].instructions.is_empty()
    }

    /// In the order of [`Graph::loops`].
    pub(crate) fn dispatch_loops(&self) -> Vec<DispatchLoop> {
        // For each loop: whether a dispatcher heads it, the number of handlers, and their block.
        let mut best = vec![None; self.loops.len()];
        for (number, block) in self.blocks.iter().enumerate() {
            let Some(index) = block.innermost_loop else { continue };
            let heads = self.is_dispatcher(number) && self.loops[index].header == number;
            let handlers = block.successors.iter().filter(|&&to| self.in_loop(to, index)).count();
            if heads || handlers >= LEAST_HANDLERS {
                best[index] = best[index].max(Some((heads, handlers, number)));
            }
        }
        let loops = best.into_iter().enumerate().filter_map(|(index, best)| {
            let (.., block) = best?;
            Some(DispatchLoop { index, handlers: self.handlers_of(block, index) })
        });
        loops.collect()
    }

    fn handlers_of(&self, dispatch: usize, index: usize) -> Vec<Handler> {
        let is_inside = |block: &usize| *block != dispatch && self.in_loop(*block, index);
        let mut pending: Vec<usize> =
            self.blocks[dispatch].successors.iter().copied().filter(is_inside).collect();
        let mut handlers: Vec<_> = (pending.iter())
            .map(|&first| Handler { blocks: vec![first], cases: Vec::new() })
            .collect();
        let firsts: FxHashMap<usize, usize> = pending.iter().copied().zip(0..).collect();
        for (case, first) in &self.blocks[dispatch].cases {
            if let Some(&handler) = firsts.get(first) {
                handlers[handler].cases.push(*case);
            }
        }

        // A block's owner changes at most twice: to a handler, and then to several.
        let mut owners: FxHashMap<usize, Owner> = FxHashMap::default();
        while let Some(from) = pending.pop() {
            let owner = firsts.get(&from).map_or_else(|| owners[&from], |&it| Owner::Handler(it));
            let block = &self.blocks[from];
            for to in block.successors.iter().chain(&block.handlers).copied().filter(is_inside) {
                // The header of a loop around a `switch` fetches the next opcode for all handlers.
                if firsts.contains_key(&to) || to == self.loops[index].header {
                    continue;
                }
                let known = owners.get(&to).copied();
                let joined =
                    if known.is_none_or(|it| it == owner) { owner } else { Owner::Several };
                if known != Some(joined) {
                    owners.insert(to, joined);
                    pending.push(to);
                }
            }
        }
        for (block, owner) in owners {
            if let Owner::Handler(handler) = owner {
                handlers[handler].blocks.push(block);
            }
        }
        handlers.iter_mut().for_each(|handler| handler.blocks[1..].sort_unstable());
        handlers
    }
}
