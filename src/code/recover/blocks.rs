//! Divides recovered instructions into basic blocks, and joins them.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{Block, Flow, Graph, Target};

/// The ways in which control goes other than as each instruction says. All numbers are indices of
/// instructions.
#[derive(Default)]
pub(super) struct Transfers {
    pub(super) switches: Vec<Switch>,
    /// Calls and jumps after which the function does not go on.
    pub(super) dead_ends: FxHashSet<usize>,
    /// From a call into a cold part, and from that part's returns to the code behind the call.
    pub(super) detours: FxHashMap<usize, usize>,
    /// From a call to the landing pad that catches its exceptions.
    pub(super) catches: Vec<(usize, usize)>,
}

/// Jumps that have the same targets. Both are indices of instructions.
#[derive(Default)]
pub(super) struct Switch {
    pub(super) jumps: Vec<usize>,
    /// Each entry of the table that leads into the function, and its target.
    pub(super) cases: Vec<(u32, usize)>,
    /// Targets that no known entry leads to.
    pub(super) labels: Vec<usize>,
    /// Whether these are an interpreter's computed `goto`s, and not a `switch`.
    pub(super) is_threaded: bool,
}

impl Switch {
    pub(super) fn targets(&self) -> impl Iterator<Item = usize> {
        self.cases.iter().map(|&(_, to)| to).chain(self.labels.iter().copied())
    }
}

/// Returns the dispatchers of threaded code, each of which is to head a loop.
pub(super) fn divide(graph: &mut Graph, transfers: &Transfers) -> Vec<usize> {
    let count = graph.instructions.len();
    let target = |index: usize| match graph.instructions[index].flow.local_target() {
        Some(_) if transfers.dead_ends.contains(&index) => None,
        Some(offset) => graph.instruction_at(offset),
        None => transfers.detours.get(&index).copied(),
    };
    let mut is_target = vec![false; count];
    let cases = transfers.switches.iter().flat_map(Switch::targets);
    let pads = transfers.catches.iter().map(|&(_, pad)| pad);
    for index in (0..count).filter_map(target).chain(cases).chain(pads) {
        is_target[index] = true;
    }

    // ART puts its slow paths behind the last return, one after another. One that ends in a call
    // throws; it does not go on into the next.
    let last_return =
        graph.instructions.iter().rposition(|instruction| instruction.flow == Flow::Return);
    let throws = |index: usize| {
        graph.managed && last_return.is_some_and(|last| index > last) && is_target[index + 1]
    };
    let goes_on = |index: usize| {
        let flow = graph.instructions[index].flow;
        let returns = || !transfers.dead_ends.contains(&index) && !throws(index);
        graph.instruction_after(index).is_some() && (flow.runs_on() || flow.is_call() && returns())
    };
    let ends_block = |index: usize| {
        let branches = match graph.instructions[index].flow {
            // ART's read barriers branch to a thunk that comes straight back.
            Flow::Branch(Target::Outside) => !graph.managed,
            Flow::Call(_) => transfers.detours.contains_key(&index),
            flow => matches!(flow, Flow::Branch(_)),
        };
        branches || !goes_on(index) || is_target[index + 1]
    };

    let lasts: Vec<usize> = (0..count).filter(|&index| ends_block(index)).collect();
    let block_of = |index: usize| lasts.partition_point(|&last| last < index);
    let mut blocks: Vec<_> = (lasts.iter().enumerate())
        .map(|(number, &last)| {
            let first = number.checked_sub(1).map_or(0, |before| lasts[before] + 1);
            let mut successors = Vec::from_iter(target(last).map(block_of));
            if goes_on(last) && !successors.contains(&(number + 1)) {
                successors.push(number + 1);
            }
            Block {
                name: format!("B{number}"),
                successors,
                instructions: (first..=last).collect(),
                ..Block::default()
            }
        })
        .collect();
    for (number, block) in blocks.iter().enumerate() {
        block.instructions.iter().for_each(|&index| graph.instructions[index].block = number);
    }
    for &(call, pad) in &transfers.catches {
        blocks[block_of(call)].handlers.push(block_of(pad));
    }
    for block in &mut blocks {
        block.handlers.sort_unstable();
        block.handlers.dedup();
    }
    graph.blocks = blocks;
    join_switches(graph, &transfers.switches)
}

fn join_switches(graph: &mut Graph, switches: &[Switch]) -> Vec<usize> {
    let (with_code, mut threaded) = (graph.blocks.len(), Vec::new());
    let block_of = |index: usize| graph.instructions[index].block;
    for switch in switches {
        let from = match switch.jumps[..] {
            [jump] if !switch.is_threaded => block_of(jump),
            _ => {
                let dispatcher = graph.blocks.len();
                let name = match dispatcher - with_code {
                    0 => "Dispatch".to_owned(),
                    earlier => format!("Dispatch{}", earlier + 1),
                };
                graph.blocks.push(Block { name, ..Block::default() });
                for &jump in &switch.jumps {
                    graph.blocks[block_of(jump)].successors.push(dispatcher);
                }
                if switch.is_threaded {
                    threaded.push(dispatcher);
                }
                dispatcher
            }
        };
        let block = &mut graph.blocks[from];
        block.cases = switch.cases.iter().map(|&(case, to)| (case, block_of(to))).collect();
        block.successors.extend(switch.targets().map(block_of));
        block.successors.sort_unstable();
        block.successors.dedup();
    }
    threaded
}
