//! Finds what covers an address.

use std::ops::Range;

/// Any number of entries can name one long list of ranges, so their total needs a bound.
pub(super) const MOST_RANGES: usize = 1 << 22;

/// Address ranges, which may overlap, each with a value.
pub(super) struct RangeMap<T>(Vec<Entry<T>>);

struct Entry<T> {
    range: Range<u64>,
    /// The greatest end of this entry and those before it, which tells when a search can stop.
    reach: u64,
    value: T,
}

impl<T> RangeMap<T> {
    /// Leaves out ranges that start at 0, where linkers put the code that they have discarded.
    pub(super) fn new(mut ranges: Vec<(Range<u64>, T)>) -> Self {
        ranges.retain(|(range, _)| range.start != 0 && !range.is_empty());
        // A search runs backwards. Of equal ranges it should meet the first, since that is the copy
        // of the code which the linker kept.
        ranges.reverse();
        ranges.sort_by_key(|(range, _)| range.start);
        let mut reach = 0;
        let entries = ranges.into_iter().map(|(range, value)| {
            reach = reach.max(range.end);
            Entry { range, reach, value }
        });
        Self(entries.collect())
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|entry| &entry.value)
    }

    /// The values whose range holds `address`, the one that starts nearest to it first.
    pub(super) fn at(&self, address: u64) -> impl Iterator<Item = &T> {
        const MOST_OVERLAPS: usize = 4096;
        let before = &self.0[..self.0.partition_point(|entry| entry.range.start <= address)];
        before
            .iter()
            .rev()
            .take(MOST_OVERLAPS)
            .take_while(move |entry| entry.reach > address)
            .filter(move |entry| entry.range.end > address)
            .map(|entry| &entry.value)
    }
}

/// The ranges of a list, up to the first that is damaged.
pub(super) fn each_range<R: gimli::Reader>(
    list: gimli::Result<gimli::RangeIter<R>>,
) -> impl Iterator<Item = Range<u64>> {
    list.into_iter().flatten().map_while(Result::ok).map(|range| range.begin..range.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn discarded_code_is_left_out_and_the_first_copy_comes_first() {
        let map = RangeMap::new(vec![(0..99, 'x'), (8..64, 'a'), (16..24, 'b'), (16..24, 'c')]);
        assert_eq!(String::from_iter(map.at(16)), "bca");
        assert_eq!(String::from_iter(map.at(24)), "a");
        assert_eq!(String::from_iter(map.at(64)), "");
    }
}
