//! The IR instructions that came and went between two blocks.
//!
//! Ids shift with the smallest change, and the scheduler reorders freely. So an instruction is
//! known by its structure: its kind, its types and the names in it.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::edits::{Edit, Line};
use crate::diff::stored::{Cost, Instruction};

struct Ir<'a> {
    text: &'a str,
    offset: u64,
    cost: Cost,
}

/// Those that went, and then those that came. A report has only the IR that has machine code.
pub(super) fn lines(code: [&[Instruction]; 2], event: &str) -> Vec<Line> {
    let sides = code.map(|code| ir_of(code, event));
    let mut unpaired = sides.each_ref().map(|side| side.iter().collect::<Vec<_>>());
    // Of several that are alike, the one with other inputs is the one that came or went.
    let kinds = sides.each_ref().map(|side| {
        FxHashMap::from_iter(side.iter().filter_map(|ir| {
            let mut words = ir.text.split(' ');
            words.next().zip(words.next())
        }))
    });
    drop_pairs(&mut unpaired, |side, ir| structure(ir.text, &kinds[side]));
    drop_pairs(&mut unpaired, |_, ir| structure(ir.text, &FxHashMap::default()));
    let line = |side: usize, ir: &Ir| {
        let (mut offsets, mut costs) = ([None; 2], [Cost::default(); 2]);
        (offsets[side], costs[side]) = (Some(ir.offset), ir.cost);
        Line { edit: [Edit::Removed, Edit::Added][side], text: ir.text.to_owned(), offsets, costs }
    };
    (0..2).flat_map(|side| unpaired[side].iter().map(move |ir| line(side, ir))).collect()
}

fn ir_of<'a>(code: &'a [Instruction], event: &str) -> Vec<Ir<'a>> {
    let runs = code.chunk_by(|a, b| a.ir == b.ir).filter_map(|run| {
        let mut cost = Cost::default();
        run.iter().for_each(|instruction| cost += instruction.costs.of(event));
        Some(Ir { text: run[0].ir.as_deref()?, offset: run[0].offset, cost })
    });
    runs.collect()
}

/// Takes out those that have a partner with the same `key` on the other side.
fn drop_pairs(unpaired: &mut [Vec<&Ir>; 2], key: impl Fn(usize, &Ir) -> String) {
    let mut waiting: FxHashMap<String, VecDeque<usize>> = FxHashMap::default();
    for (place, ir) in unpaired[0].iter().enumerate() {
        waiting.entry(key(0, ir)).or_default().push_back(place);
    }
    let mut is_paired = vec![false; unpaired[0].len()];
    unpaired[1].retain(|ir| {
        let partner = waiting.get_mut(&key(1, ir)).and_then(VecDeque::pop_front);
        if let Some(place) = partner {
            is_paired[place] = true;
        }
        partner.is_none()
    });
    let mut is_paired = is_paired.into_iter();
    unpaired[0].retain(|_| is_paired.next() == Some(false));
}

/// `text` with each id as its type letter, and as its kind too if `kinds` has it.
fn structure(text: &str, kinds: &FxHashMap<&str, &str>) -> String {
    // Registers are the allocator's choice, so parallel moves differ only in their use of the stack.
    if text.contains(" ParallelMove") {
        return format!("ParallelMove {}", text.matches("(sp)").count());
    }
    let is_id = |word: &str| {
        let number = word.get(1..).unwrap_or_default();
        !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit())
    };
    let words = text.split([' ', '[', ',', ']']).map(|word| match is_id(word) {
        true => format!("{}{}", &word[..1], kinds.get(word).unwrap_or(&"")),
        false => word.to_owned(),
    });
    words.collect::<Vec<_>>().join(" ")
}
