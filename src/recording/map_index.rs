//! Looks up one address at a time, for an unwinder, which needs each answer to ask the next.
//!
//! A JIT can add a hundred thousand maps, so going back through the versions would take too long.
//! Each map is filed under the aligned blocks of addresses that it touches instead. The blocks are
//! at least as large as the map, so that there are at most two.

use rustc_hash::FxHashMap;

use super::files::Location;
use super::maps::{AddressSpace, ProcessAddress, Versions, advanced};

/// Block sizes are powers of 2 to this power.
const SIZE_STEP: u32 = 4;

/// The versions of one process since its fork.
struct Lineage {
    /// The parent's version that it started from.
    inherited: AddressSpace,
    /// The sizes of its blocks, in bits.
    block_sizes: Vec<u32>,
}

pub(super) struct MapIndex<'a> {
    versions: &'a Versions,
    lineages: Vec<Lineage>,
    lineage_of: FxHashMap<AddressSpace, usize>,
    /// By lineage, block size and block number: the versions that added a map there, oldest first.
    blocks: FxHashMap<(usize, u32, u64), Vec<AddressSpace>>,
}

impl<'a> MapIndex<'a> {
    pub(super) fn new(versions: &'a Versions) -> Self {
        let (lineages, lineage_of, blocks) = Default::default();
        let mut index = Self { versions, lineages, lineage_of, blocks };
        for (space, version) in versions.iter() {
            let lineage = match index.lineage_of.get(&version.parent) {
                Some(&lineage) if version.added.is_some() => lineage,
                _ => {
                    index
                        .lineages
                        .push(Lineage { inherited: version.parent, block_sizes: Vec::new() });
                    index.lineages.len() - 1
                }
            };
            index.lineage_of.insert(space, lineage);
            let Some((range, _)) = version.added.as_ref().filter(|it| !it.0.is_empty()) else {
                continue;
            };
            let size = ((range.end - range.start).ilog2() + 1).next_multiple_of(SIZE_STEP).min(63);
            let sizes = &mut index.lineages[lineage].block_sizes;
            if !sizes.contains(&size) {
                sizes.push(size);
            }
            for block in range.start >> size..=(range.end - 1) >> size {
                index.blocks.entry((lineage, size, block)).or_default().push(space);
            }
        }
        index
    }

    pub(super) fn find(
        &self,
        mut space: AddressSpace,
        address: ProcessAddress,
    ) -> Option<Location> {
        let located = |&version: &AddressSpace| {
            let (range, location) = self.versions.get(version)?.added.as_ref()?;
            let offset = address.0.wrapping_sub(range.start);
            range.contains(&address.0).then(|| (version, advanced(*location, offset)))
        };
        loop {
            let lineage = *self.lineage_of.get(&space)?;
            let Lineage { inherited, block_sizes } = &self.lineages[lineage];
            let latest_of_each_size = block_sizes.iter().filter_map(|&size| {
                let block = self.blocks.get(&(lineage, size, address.0 >> size))?;
                block[..block.partition_point(|&it| it <= space)].iter().rev().find_map(located)
            });
            match latest_of_each_size.max() {
                Some((_, location)) => return Some(location),
                None => space = *inherited,
            }
        }
    }
}
