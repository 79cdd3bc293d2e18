//! Which source each instruction came from, through every call that was inlined.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// A position in one function's source. The outermost frame of an instruction is in the compiled
/// function itself, and each further one is in a callee that was inlined there.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Frame {
    pub(crate) function: Arc<str>,
    pub(crate) file: Option<Arc<str>>,
    /// In a frame that is another's parent, the line of the call.
    pub(crate) line: Option<u32>,
    /// The frame that made the call. It has a lower index.
    pub(crate) parent: Option<usize>,
    /// Whether it was inferred, because the compiler recorded no position for this code.
    pub(crate) approximate: bool,
    /// Whether it is in a standard library, a system header or a dependency.
    pub(crate) in_library: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct SourceLine {
    pub(crate) file: Arc<str>,
    pub(crate) line: u32,
}

/// The frames of one graph. Instructions with the same callers share them, so they form a tree.
#[derive(Clone, Debug, Default)]
pub(crate) struct Frames {
    frames: IndexSet<Frame, FxBuildHasher>,
    /// Runs parallel to the graph's instructions, and may end early.
    innermost: Vec<Option<usize>>,
}

impl Frame {
    pub(crate) fn source_line(&self) -> Option<SourceLine> {
        Some(SourceLine { file: Arc::clone(self.file.as_ref()?), line: self.line? })
    }
}

impl Frames {
    /// Returns the index of `frame`, which is stored once however often it is added.
    pub(crate) fn add(&mut self, frame: Frame) -> usize {
        self.frames.insert_full(frame).0
    }

    pub(crate) fn assign(&mut self, instruction: usize, frame: usize) {
        if self.innermost.len() <= instruction {
            self.innermost.resize(instruction + 1, None);
        }
        self.innermost[instruction] = Some(frame);
    }

    pub(crate) fn all(&self) -> impl ExactSizeIterator<Item = &Frame> {
        self.frames.iter()
    }

    pub(crate) fn innermost(&self, instruction: usize) -> Option<usize> {
        self.innermost.get(instruction).copied().flatten()
    }

    /// An instruction's frames, innermost first.
    pub(crate) fn stack(&self, instruction: usize) -> impl Iterator<Item = &Frame> {
        let frame = |index: Option<usize>| index.map(|index| &self.frames[index]);
        std::iter::successors(frame(self.innermost(instruction)), move |inner| frame(inner.parent))
    }

    /// The same without the outermost, which leaves the functions that were inlined.
    pub(crate) fn inlined(&self, instruction: usize) -> impl Iterator<Item = &Frame> {
        self.stack(instruction).filter(|frame| frame.parent.is_some())
    }

    /// The frame of an instruction's own line, which is the one that its user can change: the
    /// innermost that is in no library, or else the outermost.
    pub(crate) fn own(&self, instruction: usize) -> Option<&Frame> {
        self.stack(instruction).find(|frame| !frame.in_library || frame.parent.is_none())
    }
}

impl std::ops::Index<usize> for Frames {
    type Output = Frame;

    fn index(&self, index: usize) -> &Frame {
        &self.frames[index]
    }
}
