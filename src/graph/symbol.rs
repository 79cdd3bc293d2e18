//! A named stretch of code, wherever the name came from.

use super::{Address, Offset};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Symbol {
    pub(crate) start: Address,
    pub(crate) size: u32,
    /// As stored, not demangled. Empty where only the extent is known.
    pub(crate) name: String,
}

impl Symbol {
    pub(crate) fn offset_of(&self, address: Address) -> Option<Offset> {
        address.offset_in(self.start, self.size)
    }
}

/// The last of `sorted` that starts at or before `address`, if it reaches that far.
pub(crate) fn covering<T>(
    sorted: &[T],
    address: Address,
    extent: impl Fn(&T) -> (Address, u32),
) -> Option<&T> {
    let last = sorted[..sorted.partition_point(|item| extent(item).0 <= address)].last()?;
    let (start, size) = extent(last);
    address.offset_in(start, size).map(|_| last)
}
