//! The number by which call stacks, rows and links refer to a function.

/// A function's rank in its profile. The hottest is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FunctionId(pub(super) u32);

impl FunctionId {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}
