//! The address spaces that a sample passes through after it leaves its process.

/// A position in a file as it lies on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FileOffset(pub(crate) u64);

/// An ELF virtual address, as symbols give it. For JIT and kernel code, the address in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Address(pub(crate) u64);

/// A distance from a method's first byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Offset(pub(crate) u32);

impl Address {
    pub(crate) fn plus(self, offset: Offset) -> Self {
        Self(self.0.wrapping_add(offset.0.into()))
    }

    /// Its offset in the `size` bytes from `start`, if it lies there.
    pub(crate) fn offset_in(self, start: Self, size: u32) -> Option<Offset> {
        let distance = u32::try_from(self.0.checked_sub(start.0)?).ok()?;
        (distance < size).then_some(Offset(distance))
    }
}

impl Offset {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}
