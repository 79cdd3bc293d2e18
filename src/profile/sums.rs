//! Adds up the costs of instructions by what they have in common, such as a line or a loop.

use std::hash::Hash;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::events::Event;
use crate::costs::Costs;

/// The cost of some instructions of one method.
#[derive(Clone)]
pub(crate) struct Sum<K> {
    pub(crate) key: K,
    pub(crate) costs: Costs,
    /// The most costly of them, where a link to this sum leads. Of equals, the first.
    pub(crate) hottest: usize,
}

/// What ranks one cost above another: the count of the primary event, and then any samples.
pub(super) fn rank(primary: Option<&Event>, costs: &Costs) -> (u64, u64) {
    (primary.map_or(0, |event| event.of(costs).count), costs.samples())
}

/// The sums of `parts`, most costly first. Each part is a key, an instruction and its costs.
pub(super) fn sums<'a, K: Hash + Eq + Clone>(
    primary: Option<&Event>,
    parts: impl Iterator<Item = (K, usize, &'a Costs)>,
) -> Vec<Sum<K>> {
    let mut sums: IndexMap<K, (Sum<K>, (u64, u64)), FxBuildHasher> = IndexMap::default();
    for (key, instruction, costs) in parts {
        let (sum, highest) = sums.entry(key).or_insert_with_key(|key| {
            (Sum { key: key.clone(), costs: Costs::default(), hottest: instruction }, (0, 0))
        });
        sum.costs += costs;
        if rank(primary, costs) > *highest {
            (sum.hottest, *highest) = (instruction, rank(primary, costs));
        }
    }
    let mut sums: Vec<Sum<K>> = sums.into_values().map(|(sum, _)| sum).collect();
    sums.sort_by_cached_key(|sum| std::cmp::Reverse(rank(primary, &sum.costs)));
    sums
}
