//! Code that a program has moved onto huge pages.
//!
//! To spare the TLB, some programs copy their code to anonymous memory and put that at the same
//! addresses. The kernel then reports memory without a file, but it still holds the file's code.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::files::{Contents, Location, MappedFile};
use super::timeline::{Change, Timestamp};
use crate::graph::FileOffset;

const HUGE_PAGE: u64 = 2 << 20;

/// A file's code, as some process mapped it.
struct Text {
    range: Range<u64>,
    location: Location,
    timestamp: Timestamp,
    /// A process maps its program first, and never unloads it.
    is_program: bool,
}

/// Gives such anonymous maps back to their files. `changes` are in order.
pub(super) fn restore_files(changes: &mut [(Timestamp, Change)], files: &[MappedFile]) {
    let is_anonymous =
        |at: &Location| matches!(files[at.file as usize].contents, Contents::Anonymous { .. });
    let mut processes: FxHashMap<u32, BTreeMap<u64, Text>> = FxHashMap::default();
    for (_, change) in changes.iter() {
        if let Change::Map { pid, location, .. } = change
            && is_anonymous(location)
        {
            processes.entry(*pid).or_default();
        }
    }
    // The maps of a process that was already running all have one timestamp, in any order.
    for batch in changes.chunk_by_mut(|a, b| a.0 == b.0) {
        for &(timestamp, ref change) in batch.iter() {
            if let Change::Map { pid, ref range, location } = *change
                && let Some(texts) = processes.get_mut(&pid)
                && !files[location.file as usize].extents.is_empty()
            {
                let (range, is_program) = (range.clone(), texts.is_empty());
                texts.insert(range.start, Text { range, location, timestamp, is_program });
            }
        }
        for (timestamp, change) in batch {
            if let Change::Map { pid, range, location } = change
                && is_anonymous(location)
            {
                let mut nearest = processes[pid].range(..=range.end).rev().take(2);
                if let Some(moved) = nearest.find_map(|(_, text)| text.moved_to(range, *timestamp))
                {
                    (*range, *location) = moved;
                }
            }
        }
    }
}

impl Text {
    /// The part of `anonymous` that holds this file's code, and the location at its start.
    fn moved_to(
        &self,
        anonymous: &Range<u64>,
        timestamp: Timestamp,
    ) -> Option<(Range<u64>, Location)> {
        // No record says when a library is unloaded, and a JIT may get its addresses next. So in
        // a library, only whole huge pages count.
        let is_huge = (anonymous.start | anonymous.end).is_multiple_of(HUGE_PAGE);
        let shared = anonymous.start.max(self.range.start)..anonymous.end.min(self.range.end);
        let margin = (shared.start - anonymous.start).max(anonymous.end - shared.end);
        // Where the move came before the recording, only what lies around the pages is left.
        let adjoins = shared.start == shared.end && timestamp == self.timestamp;
        let range = if is_huge && adjoins {
            anonymous.clone()
        } else if !shared.is_empty()
            && (is_huge && margin < HUGE_PAGE || self.is_program && margin == 0)
        {
            shared
        } else {
            return None;
        };
        let offset =
            self.location.offset.0.checked_add(range.start)?.checked_sub(self.range.start)?;
        Some((range, Location { offset: FileOffset(offset), ..self.location }))
    }
}
