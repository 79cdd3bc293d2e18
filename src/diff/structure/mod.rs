//! The loops and blocks of two compilations of a method, paired by what they are.
//!
//! Names and offsets all shift with the smallest change, so they are not used as evidence.

mod edits;
mod ir_edits;
mod matching;
mod part;
mod summary;

use anyhow::{Result, anyhow};

use super::read;
use super::stored::{Block, Cost, Method, difference};
use crate::text::clipped;
pub(crate) use edits::{Edit, Line};
pub(crate) use part::Part;
use summary::Summary;

pub(crate) struct Structure {
    pub(crate) instructions: [usize; 2],
    /// Whether one graph is from a dump and the other from machine code. They spell operands
    /// differently, so only mnemonics are compared.
    pub(crate) mixed_origins: bool,
    /// Each loop comes before those inside it.
    pub(crate) loops: Vec<Paired>,
    /// In the order of the code.
    pub(crate) blocks: Vec<Paired>,
}

/// A loop or a block. A side is `None` where the other has no counterpart.
pub(crate) struct Paired {
    pub(crate) sides: [Option<Part>; 2],
    /// All of a block's instructions, if any of them changed.
    pub(crate) lines: Vec<Line>,
    /// The IR that a block lost and gained, if both graphs are from dumps.
    pub(crate) ir_lines: Vec<Line>,
}

impl Paired {
    pub(crate) fn primary(&self) -> [Cost; 2] {
        self.sides.each_ref().map(|side| side.as_ref().map(|it| it.primary).unwrap_or_default())
    }

    pub(crate) fn depth(&self) -> usize {
        self.sides.iter().flatten().last().map_or(0, |part| part.depth)
    }
}

impl Structure {
    /// The loop that has at least half of a method's change, not counting its inner loops.
    pub(crate) fn main_loop(&self, method: [Cost; 2]) -> Option<&Paired> {
        let share = |paired: &Paired| {
            let own =
                |side: usize| paired.sides[side].as_ref().map_or(0.0, |it| it.own_count as f64);
            (own(1) - own(0)) / difference(method)
        };
        let large = self.loops.iter().filter(|it| (0.5..f64::INFINITY).contains(&share(it)));
        large.max_by(|a, b| share(a).total_cmp(&share(b)))
    }
}

pub(super) fn compare(
    methods: [&Method; 2],
    event: &str,
    labels: &[String; 2],
) -> Result<Structure> {
    let summary = |side: usize| {
        let method = methods[side];
        let summarise = |mut blocks: Vec<Block>| {
            if Method::count_overheads_differently(methods) {
                for instruction in blocks.iter_mut().flat_map(|block| &mut block.instructions) {
                    instruction.overhead.take_if(|kind| !method.always_counts(kind));
                }
            }
            Summary::new(method, blocks, event)
        };
        read::blocks(method).and_then(summarise).map_err(|cause| {
            anyhow!(
                "{}: the graph of {} is damaged: {cause}; write the report again",
                labels[side],
                clipped(&method.name)
            )
        })
    };
    let summaries = [summary(0)?, summary(1)?];
    let mixed_origins = methods[0].origin != methods[1].origin;
    let is_same_code =
        super::same_code::shared([&methods[..1], &methods[1..]], &mut read::Budget::new())[0][0];

    let loop_partners = matching::loops(&summaries);
    let block_partners = matching::blocks(&summaries, &loop_partners);
    let loops = rows(&loop_partners, summaries[1].loops.len()).into_iter().map(|row| Paired {
        sides: [0, 1].map(|side| row[side].map(|at| summaries[side].loops[at].part.clone())),
        lines: Vec::new(),
        ir_lines: Vec::new(),
    });
    let blocks = rows(&block_partners, summaries[1].blocks.len()).into_iter().map(|row| {
        let blocks = [0, 1].map(|side| row[side].map(|at| &summaries[side].blocks[at]));
        let code = blocks.map(|block| block.map_or(&[][..], |block| &block.code));
        Paired {
            sides: blocks.map(|block| block.map(|block| block.part.clone())),
            lines: if is_same_code { Vec::new() } else { edits::lines(code, event, mixed_origins) },
            ir_lines: if is_same_code || mixed_origins {
                Vec::new()
            } else {
                ir_edits::lines(code, event)
            },
        }
    });
    Ok(Structure {
        instructions: (summaries.each_ref())
            .map(|summary| summary.blocks.iter().map(|block| block.code.len()).sum()),
        mixed_origins,
        loops: loops.collect(),
        blocks: blocks.collect(),
    })
}

/// The pairs in the order of the code after. An item that is gone comes after its former predecessor.
fn rows(partners: &[Option<usize>], after_count: usize) -> Vec<[Option<usize>; 2]> {
    let mut rows: Vec<_> = (0..after_count).map(|at| ((at + 1, 0), [None, Some(at)])).collect();
    let mut place = 0;
    for (before, &partner) in partners.iter().enumerate() {
        match partner {
            Some(after) => (rows[after].1[0], place) = (Some(before), after + 1),
            None => rows.push(((place, before + 1), [Some(before), None])),
        }
    }
    rows.sort_unstable_by_key(|&(place, _)| place);
    rows.into_iter().map(|(_, row)| row).collect()
}
