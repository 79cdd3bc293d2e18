//! Divides recovered instructions into basic blocks.

use std::collections::{BTreeMap, BTreeSet};

use crate::graph::{Block, Flow, Graph, Offset, Target};

pub(super) fn divide(
    graph: &mut Graph,
    cases: &BTreeMap<Offset, Vec<Offset>>,
    dead_ends: &BTreeSet<Offset>,
) {
    let count = graph.instructions.len();
    let targets = |index: usize| {
        let instruction = &graph.instructions[index];
        let cases = cases.get(&instruction.offset).into_iter().flatten().copied();
        instruction
            .flow
            .local_target()
            .into_iter()
            .chain(cases)
            .filter_map(|offset| graph.instruction_at(offset))
    };
    let mut is_target = vec![false; count];
    (0..count).flat_map(targets).for_each(|index| is_target[index] = true);

    // ART puts its slow paths behind the last return, one after another. One that ends in a call
    // throws; it does not go on into the next.
    let last_return =
        graph.instructions.iter().rposition(|instruction| instruction.flow == Flow::Return);
    let throws = |index: usize| {
        graph.managed && last_return.is_some_and(|last| index > last) && is_target[index + 1]
    };
    let goes_on = |index: usize| {
        let instruction = &graph.instructions[index];
        graph.instructions.get(index + 1).is_some_and(|next| next.offset == instruction.end())
            && (instruction.flow.runs_on()
                || instruction.flow.is_call()
                    && !dead_ends.contains(&instruction.offset)
                    && !throws(index))
    };
    let ends_block = |index: usize| {
        let branches = match graph.instructions[index].flow {
            // ART's read barriers branch to a thunk that comes straight back.
            Flow::Branch(Target::Outside) => !graph.managed,
            flow => matches!(flow, Flow::Branch(_)),
        };
        branches || !goes_on(index) || is_target[index + 1]
    };

    let lasts: Vec<usize> = (0..count).filter(|&index| ends_block(index)).collect();
    let block_of = |index: usize| lasts.partition_point(|&last| last < index);
    let blocks: Vec<_> = (lasts.iter().enumerate())
        .map(|(number, &last)| {
            let first = number.checked_sub(1).map_or(0, |before| lasts[before] + 1);
            let mut successors: Vec<_> = targets(last).map(block_of).collect();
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
    graph.blocks = blocks;
}
