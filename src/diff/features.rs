//! How alike the code of two functions is, where neither names nor hashes say so.

use std::cmp::Ordering;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::stored::Block;

/// A sorted multiset of hashes, each of which stands for a trait of an instruction.
pub(super) struct Features(Vec<u64>);

impl Features {
    /// The mnemonics of `blocks`, alone and in consecutive pairs. They survive other registers, and
    /// so inlining.
    pub(super) fn of_mnemonics<'a>(blocks: impl IntoIterator<Item = &'a Block>) -> Self {
        let mut hashes = Vec::new();
        for block in blocks {
            let mnemonics: Vec<_> =
                block.instructions.iter().map(|it| it.code().mnemonic()).collect();
            let runs = mnemonics.windows(1).chain(mnemonics.windows(2));
            hashes.extend(runs.map(|run| FxBuildHasher.hash_one(run)));
        }
        hashes.sort_unstable();
        Self(hashes)
    }

    /// The same and the whole instructions, which tell functions of one shape apart.
    pub(super) fn of_instructions(blocks: &[Block]) -> Self {
        let Self(mut hashes) = Self::of_mnemonics(blocks);
        let instructions = blocks.iter().flat_map(|block| &block.instructions);
        hashes.extend(instructions.map(|it| FxBuildHasher.hash_one(it.code().without_addresses())));
        hashes.sort_unstable();
        Self(hashes)
    }

    /// Dice's coefficient: from 0 for nothing in common, to 1 for equal features.
    pub(super) fn similarity(&self, other: &Self) -> f64 {
        2.0 * self.common(other) as f64 / (self.0.len() + other.0.len()).max(1) as f64
    }

    /// The fraction of these features that `other` has too.
    pub(super) fn fraction_in(&self, other: &Self) -> f64 {
        self.common(other) as f64 / self.0.len().max(1) as f64
    }

    fn common(&self, other: &Self) -> usize {
        let (mut left, mut right, mut common) = (0, 0, 0);
        while let (Some(a), Some(b)) = (self.0.get(left), other.0.get(right)) {
            match a.cmp(b) {
                Ordering::Less => left += 1,
                Ordering::Greater => right += 1,
                Ordering::Equal => (left, right, common) = (left + 1, right + 1, common + 1),
            }
        }
        common
    }
}
