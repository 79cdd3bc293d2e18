//! The distinct call chains of a recording, and how far each can be trusted.

use std::ops::Index;

use super::files::Location;

/// How the user part of a chain was found, and why it ends where it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Verdict {
    pub(crate) origin: Origin,
    pub(crate) ending: Ending,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    /// The kernel followed frame pointers. A function that sets up no frame hides its caller.
    #[default]
    FramePointers,
    /// simpleperf or perf2cfg unwound a copy of the stack.
    Unwinding,
    /// The processor kept the calls that had not returned (`--call-graph lbr`).
    BranchRecords,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ending {
    /// Nothing shows that a caller is missing. Only the unwind tables prove that none is.
    Outermost,
    /// A frame pointer led nowhere, or a return address was in no code. What followed is cut off.
    /// Start-up code seldom keeps frame pointers, so this also happens just outside `main`.
    Garbage,
    /// The kernel or the processor keeps no more frames than this.
    DepthLimit,
    /// The stack was deeper than the copy that the sample holds.
    EndOfStackCopy,
    /// The kernel could not read so much of the stack, as when the process starts another program.
    UnreadableStack,
    /// The file of the outermost frame was not found, or is another build.
    MissingFile,
    /// No table describes the code of the outermost frame, and it keeps no frame pointer.
    NoUnwindRule,
    /// The stack was copied on a processor that perf2cfg cannot unwind.
    OtherProcessor,
}

impl Verdict {
    /// Whether the outer callers are missing, so that their total costs are too low.
    pub(crate) fn broke_off(self) -> bool {
        self.ending != Ending::Outermost
    }
}

/// Call chains by number, end to end. Each is a list of frame numbers, nearest caller first. One
/// that broke off at once is empty.
#[derive(Debug, Default)]
pub(crate) struct ChainList {
    frames: Vec<u32>,
    ends: Vec<usize>,
    verdicts: Vec<Verdict>,
}

impl ChainList {
    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub(crate) fn verdict(&self, chain: u32) -> Verdict {
        self.verdicts[chain as usize]
    }

    pub(super) fn push_frame(&mut self, frame: u32) {
        self.frames.push(frame);
    }

    /// Makes a chain of the frames that were pushed since the last one, and returns its number.
    pub(super) fn end_chain(&mut self, verdict: Verdict) -> u32 {
        self.ends.push(self.frames.len());
        self.verdicts.push(verdict);
        self.ends.len() as u32 - 1
    }

    pub(super) fn set_ending(&mut self, chain: u32, ending: Ending) {
        self.verdicts[chain as usize].ending = ending;
    }

    /// Shortens each chain for which `frames_to_keep` has an answer, and gives it `ending`. Frames
    /// that no chain has any more leave `locations`, and the others are numbered anew.
    pub(super) fn cut(
        &mut self,
        locations: &mut Vec<Location>,
        ending: Ending,
        frames_to_keep: impl Fn(u32, &[u32], Verdict) -> Option<usize>,
    ) {
        let (whole, all_locations) = (std::mem::take(self), std::mem::take(locations));
        let mut numbers = vec![None; all_locations.len()];
        for chain in 0..whole.len() as u32 {
            let (mut frames, mut verdict) = (&whole[chain], whole.verdict(chain));
            if let Some(kept) = frames_to_keep(chain, frames, verdict) {
                (frames, verdict.ending) = (&frames[..kept], ending);
            }
            self.frames.extend(frames.iter().map(|&frame| {
                *numbers[frame as usize].get_or_insert_with(|| {
                    locations.push(all_locations[frame as usize]);
                    locations.len() as u32 - 1
                })
            }));
            self.end_chain(verdict);
        }
    }
}

impl Index<u32> for ChainList {
    type Output = [u32];

    fn index(&self, chain: u32) -> &[u32] {
        let start = chain.checked_sub(1).map_or(0, |previous| self.ends[previous as usize]);
        &self.frames[start..self.ends[chain as usize]]
    }
}
