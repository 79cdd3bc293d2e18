//! Which of the method's own calls each new instruction of the inliner can have come from.
//!
//! Across the inliner, an invoke vanishes and new instructions appear where it stood:
//!
//! ```text
//!   before:  l75 ClinitCheck   v76 Invoke insertionSort        i77 Rem
//!   after:   l75 ClinitCheck   v383 Goto … (new ids) … v428    i77 Rem
//! ```

use rustc_hash::FxHashMap;

use super::pass::Pass;
use crate::graph::Ir;

/// Calls with no other instruction of the method between them, and the code that replaced them.
pub(super) struct Stretch<'a> {
    pub(super) invokes: Vec<&'a Ir>,
    /// Indices in the pass after the inliner, in the order of their ids.
    pub(super) code: Vec<usize>,
}

pub(super) fn stretches<'a>(before: &Pass<'a>, after: &Pass) -> Vec<Stretch<'a>> {
    let names = after.graph.blocks.iter().enumerate();
    let blocks: FxHashMap<_, _> = names.map(|(index, block)| (&block.name, index)).collect();
    let mut visited = vec![false; after.graph.blocks.len()];
    let mut stretches = Vec::new();
    for (block, range) in before.graph.blocks.iter().zip(&before.by_block) {
        // Where the next stretch starts: a block, and an index in it.
        let mut start = blocks.get(&block.name).map(|&index| (index, after.by_block[index].start));
        let mut invokes = Vec::new();
        for ir in &before.graph.ir[range.clone()] {
            let Some(survivor) = after.find(ir).filter(|&index| !is_fallback(after, index)) else {
                // Object's constructor is empty, and would only blur the invoke beside it.
                let is_empty = ir.attribute(" method_name:") == Some("java.lang.Object.<init>");
                if ir.kind().starts_with("Invoke") && !is_empty {
                    invokes.push(ir);
                }
                continue;
            };
            let invokes = std::mem::take(&mut invokes);
            if let Some(start) = start
                && !invokes.is_empty()
            {
                let code = new_code_from(start, before, after, &mut visited);
                stretches.push(Stretch { invokes, code });
            }
            start = Some((after.graph.ir[survivor].block, survivor + 1));
        }
    }
    stretches
}

/// Whether it is a virtual call that was inlined for some classes, and is still made for the rest.
/// It then has a block to itself, beside those of the inlined bodies.
fn is_fallback(after: &Pass, index: usize) -> bool {
    let ir = &after.graph.ir[index];
    matches!(ir.kind(), "InvokeVirtual" | "InvokeInterface")
        && after.by_block[ir.block] == (index..index + 2)
        && after.graph.ir[index + 1].kind() == "Goto"
        && after.graph.ir[index + 1].id() > after.graph.ir[index].id()
}

/// The new instructions that control reaches before an old one.
fn new_code_from(
    start: (usize, usize),
    before: &Pass,
    after: &Pass,
    visited: &mut [bool],
) -> Vec<usize> {
    let graph = after.graph;
    let (mut code, mut pending) = (Vec::new(), vec![start]);
    'blocks: while let Some((block, first)) = pending.pop() {
        for index in first..after.by_block[block].end {
            if before.find(&graph.ir[index]).is_none() {
                code.push(index);
            } else if !is_fallback(after, index) {
                continue 'blocks;
            }
        }
        for &next in graph.blocks[block].successors.iter().chain(&graph.blocks[block].handlers) {
            if !std::mem::replace(&mut visited[next], true) {
                pending.push((next, after.by_block[next].start));
            }
        }
    }
    code.sort_by_key(|&index| graph.ir[index].id());
    code
}
