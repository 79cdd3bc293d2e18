//! The loops and blocks of two compilations of a method, paired by what they are.
//!
//! Names and offsets all shift with the smallest change, so they play no part in it.

mod edits;
mod matching;
mod outline;

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};

use super::stored::{Cost, Costs, Method, Report};
use super::{clipped, difference, read};
pub(crate) use edits::{Edit, Line};
use outline::Outline;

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
}

#[derive(Clone, Default)]
pub(crate) struct Part {
    /// A loop has its header's name.
    pub(crate) name: String,
    /// How many loops it is in. A loop is in itself.
    pub(crate) depth: usize,
    pub(crate) costs: Costs,
    /// Of the primary event: all of it, and what is in no inner loop.
    pub(crate) primary: Cost,
    own_count: u64,
    pub(crate) instructions: usize,
    /// Of the primary event, by kind.
    pub(crate) overheads: BTreeMap<std::sync::Arc<str>, Cost>,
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
    pub(crate) fn loop_behind(&self, method: [Cost; 2]) -> Option<&Paired> {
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
    reports: &[Report; 2],
) -> Result<Structure> {
    let outline = |side: usize| {
        let method = methods[side];
        read::blocks(method).and_then(|blocks| Outline::new(method, blocks, event)).map_err(
            |cause| {
                anyhow!(
                    "{}: the graph of {} is damaged: {cause}; write the report again",
                    reports[side].label,
                    clipped(&method.name)
                )
            },
        )
    };
    let outlines = [outline(0)?, outline(1)?];
    let mixed_origins = methods[0].origin != methods[1].origin;
    let is_same_code = methods[0].code_hash == methods[1].code_hash;

    let loop_partners = matching::loops(&outlines);
    let block_partners = matching::blocks(&outlines, &loop_partners);
    let loops = rows(&loop_partners, outlines[1].loops.len()).into_iter().map(|row| Paired {
        sides: [0, 1].map(|side| row[side].map(|at| outlines[side].loops[at].part.clone())),
        lines: Vec::new(),
    });
    let blocks = rows(&block_partners, outlines[1].blocks.len()).into_iter().map(|row| {
        let blocks = [0, 1].map(|side| row[side].map(|at| &outlines[side].blocks[at]));
        let code = blocks.map(|block| block.map_or(&[][..], |block| &block.code));
        Paired {
            sides: blocks.map(|block| block.map(|block| block.part.clone())),
            lines: if is_same_code { Vec::new() } else { edits::lines(code, event, mixed_origins) },
        }
    });
    Ok(Structure {
        instructions: (outlines.each_ref())
            .map(|outline| outline.blocks.iter().map(|block| block.code.len()).sum()),
        mixed_origins,
        loops: loops.collect(),
        blocks: blocks.collect(),
    })
}

/// Both sides in the order of the second. What only the first has follows what it followed there.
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
