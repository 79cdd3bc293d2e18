//! Whether two graphs are the same code.
//!
//! Equal hashes say so. But a hash covers the addresses that ART's JIT builds in several
//! instructions, and these differ from run to run. So dumped methods are also compared by their
//! text without those addresses, which every stored report has.

use rustc_hash::FxHashSet;

use super::read::Budget;
use super::stored::{Block, Instruction, Method};
use crate::isa::{Isa, stored};

/// For each graph of each side, whether the other side has the same code.
pub(super) fn shared(graphs: [&[&Method]; 2], budget: &mut Budget) -> [Vec<bool>; 2] {
    let hashes = graphs.map(|it| it.iter().map(|it| &it.code_hash).collect::<FxHashSet<_>>());
    let mut is_shared: [Vec<bool>; 2] = [0, 1].map(|side| {
        graphs[side].iter().map(|method| hashes[1 - side].contains(&method.code_hash)).collect()
    });
    if is_shared.iter().flatten().all(|&it| it) {
        return is_shared;
    }
    let texts: [Vec<_>; 2] =
        graphs.map(|graphs| graphs.iter().map(|method| text(method, budget)).collect());
    for side in 0..2 {
        let others: FxHashSet<_> = texts[1 - side].iter().flatten().collect();
        for (is_shared, text) in is_shared[side].iter_mut().zip(&texts[side]) {
            *is_shared |= text.as_ref().is_some_and(|text| others.contains(text));
        }
    }
    is_shared
}

fn text(method: &Method, budget: &mut Budget) -> Option<Vec<String>> {
    if method.origin != "dump" {
        return None;
    }
    let blocks: Vec<Block> = budget.blocks(method)?;
    let instructions = blocks.iter().flat_map(|block| &block.instructions);
    let mut code: Vec<_> = instructions.map(Instruction::code).collect();
    code.sort_by_key(|instruction| instruction.offset);
    stored::without_jit_addresses(Isa::named(&method.isa)?, &code)
}
