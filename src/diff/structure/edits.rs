//! The instructions that differ between two blocks.

use std::borrow::Cow;

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};

use crate::diff::stored::{Cost, Instruction};
use crate::isa::stored::Stored;

/// Myers' algorithm is quadratic at worst, so longer blocks are compared in pieces.
const PIECE: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Edit {
    Kept,
    Removed,
    Added,
}

pub(crate) struct Line {
    pub(crate) edit: Edit,
    pub(crate) text: String,
    pub(crate) offsets: [Option<u64>; 2],
    /// Of the primary event.
    pub(crate) costs: [Cost; 2],
}

/// Every instruction of both blocks, or none if they are the same.
pub(super) fn lines<'a>(code: [&'a [Instruction]; 2], event: &str, by_mnemonic: bool) -> Vec<Line> {
    let key =
        if by_mnemonic { |it: Stored<'a>| it.mnemonic().into() } else { Stored::without_addresses };
    let keys = code.map(|code| code.iter().map(Instruction::code).map(key).collect::<Vec<_>>());
    if keys[0] == keys[1] {
        return Vec::new();
    }
    let line = |edit, places: [Option<usize>; 2]| {
        let sides = [0, 1].map(|side| places[side].map(|place| &code[side][place]));
        Line {
            edit,
            text: sides[1].or(sides[0]).map(|it| it.text.clone()).unwrap_or_default(),
            offsets: sides.map(|side| side.map(|it| it.offset)),
            costs: sides.map(|side| side.map(|it| it.costs.of(event)).unwrap_or_default()),
        }
    };
    let (mut lines, mut done) = (Vec::new(), [0, 0]);
    while done != code.map(<[_]>::len) {
        for step in first_steps([0, 1].map(|side| &keys[side][done[side]..])) {
            let before = done[0]..done[0] + step.old_range().len();
            let after = done[1]..done[1] + step.new_range().len();
            done = [before.end, after.end];
            if step.tag() == DiffTag::Equal {
                lines.extend(before.zip(after).map(|(a, b)| line(Edit::Kept, [Some(a), Some(b)])));
            } else {
                lines.extend(before.map(|place| line(Edit::Removed, [Some(place), None])));
                lines.extend(after.map(|place| line(Edit::Added, [None, Some(place)])));
            }
        }
    }
    lines
}

/// The steps for the first piece of each side. They cover at least half a piece, or all there is.
fn first_steps(keys: [&[Cow<str>]; 2]) -> Vec<DiffOp> {
    let [before, after] = keys.map(|keys| &keys[..keys.len().min(PIECE)]);
    let mut steps = capture_diff_slices(Algorithm::Myers, before, after);
    // What is left over at the end of a piece may well match the start of the next.
    let is_cut = keys.iter().any(|keys| keys.len() > PIECE);
    steps.pop_if(|last| {
        is_cut && last.tag() != DiffTag::Equal && last.old_range().start >= PIECE / 2
    });
    steps
}
