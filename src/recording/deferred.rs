//! Call chains that the kernel wrote apart from their samples.
//!
//! With `defer_callchain`, a sample's chain ends in a cookie where its user frames would be. The
//! kernel unwinds the thread when it returns to user space, and writes the frames under that cookie.
//! The thread may be on another CPU by then, so they can lie before the sample or after it.

use indexmap::IndexSet;
use linux_perf_event_reader::{AttrFlags, RecordType, SampleFormat};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::attrs::Attr;
use crate::cursor::Cursor;

pub(super) const CALLCHAIN_DEFERRED: RecordType = RecordType(22);
/// In a sample's chain, this comes before the cookie.
pub(super) const PERF_CONTEXT_USER_DEFERRED: u64 = -640_i64 as u64;

#[derive(Default)]
pub(super) struct DeferredChains {
    distinct: IndexSet<Box<[[u8; 8]]>, FxBuildHasher>,
    /// Indices into `distinct`, by cookie and thread.
    by_cookie: FxHashMap<(u64, u32), u32>,
}

impl DeferredChains {
    /// `None` if the record is corrupt.
    pub(super) fn add(&mut self, body: &[u8], attr: &Attr) -> Option<()> {
        let mut body = Cursor(body);
        let (cookie, depth) = (body.u64()?, body.u64()?);
        let frames = body.words(depth)?;
        let tid = if names_thread(attr) { (body.u64()? >> 32) as u32 } else { 0 };
        let known = self.distinct.get_index_of(frames);
        let index = known.unwrap_or_else(|| self.distinct.insert_full(frames.into()).0);
        self.by_cookie.insert((cookie, tid), index as u32);
        Some(())
    }

    /// The user frames of a sample. There are none if its thread never returned to user space.
    pub(super) fn get(&self, cookie: u64, tid: u32, attr: &Attr) -> &[[u8; 8]] {
        let tid = if names_thread(attr) { tid } else { 0 };
        self.by_cookie.get(&(cookie, tid)).map_or(&[], |&index| &self.distinct[index as usize])
    }
}

fn names_thread(attr: &Attr) -> bool {
    attr.flags.contains(AttrFlags::SAMPLE_ID_ALL)
        && attr.layout.sample_format.contains(SampleFormat::TID)
}
