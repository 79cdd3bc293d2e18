//! A compilation's line record: the source position from each of some addresses on.
//!
//! linux-perf-data's parser is not used. It allocates whatever count a record claims, and ends a
//! file name at its first NUL, which the garbage that Node 20 writes there is full of.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::code::library::is_library;
use crate::cursor::Cursor;
use crate::graph::{Frame, Frames, Offset};

/// An address, a line and a column. The file's name follows.
const FIELDS: usize = 16;
const LONGEST_PATH: usize = 4096;
/// Stands for the file of the entry before.
const SAME_FILE: &[u8] = b"\xff";
/// Node 20 writes names from memory that it has freed, in which `malloc` overwrites so many bytes.
const OVERWRITTEN: usize = 16;

struct Entry<'a> {
    address: u64,
    line: u32,
    file: &'a [u8],
}

pub(super) struct Lines<'a> {
    /// By address.
    entries: Vec<Entry<'a>>,
    /// What the entries call the address of the code.
    start: u64,
    /// The file that the function's name mentions.
    own_file: Option<&'a str>,
}

/// How far behind the start of the code the first entry of a record lies.
pub(super) fn first_offset(record: &[u8]) -> Option<u64> {
    let mut fields = Cursor(record);
    let (code, _count, first) = (fields.u64()?, fields.u64()?, fields.u64()?);
    Some(first.wrapping_sub(code))
}

impl<'a> Lines<'a> {
    /// `record` is for `size` bytes of code, and its writer has added `bias` to each address.
    pub(super) fn read(
        record: &'a [u8],
        size: u32,
        bias: u64,
        own_file: Option<&'a str>,
    ) -> Option<Self> {
        let mut fields = Cursor(record);
        let (start, count) = (fields.u64()?.checked_add(bias)?, fields.u64()?);
        let addresses = start..start.checked_add(u64::from(size) + 1)?;
        // A sound record may have entries outside the code, and a garbled one may not.
        let is_sound = |entry: &Entry| entry.file == SAME_FILE || text(entry.file).is_some();
        let mut entries = split(fields.0, count, None)
            .filter(|entries| entries.iter().all(is_sound))
            .or_else(|| split(fields.0, count, Some(&addresses)))?;
        for index in 1..entries.len() {
            if entries[index].file == SAME_FILE {
                entries[index].file = entries[index - 1].file;
            }
        }
        for entry in entries.iter_mut().filter(|entry| entry.file.len() > LONGEST_PATH) {
            entry.file = &[];
        }
        entries.retain(|entry| addresses.contains(&entry.address));
        entries.sort_by_key(|entry| entry.address);
        Some(Self { entries, start, own_file })
    }

    /// The frames of `function` for the instructions at `offsets`. The format has no inlined calls.
    pub(super) fn frames(&self, function: &str, offsets: impl Iterator<Item = Offset>) -> Frames {
        let function: Arc<str> = function.into();
        let (mut frames, mut files) = (Frames::default(), FxHashMap::default());
        for (instruction, offset) in offsets.enumerate() {
            let address = self.start + u64::from(offset.0);
            let earlier = self.entries.partition_point(|entry| entry.address <= address);
            let Some(entry) = self.entries[..earlier].last().filter(|it| it.line > 0) else {
                continue;
            };
            let Some((file, in_library)) =
                files.entry(entry.file).or_insert_with(|| self.file(entry.file))
            else {
                continue;
            };
            let frame = frames.add(Frame {
                function: Arc::clone(&function),
                file: Some(Arc::clone(file)),
                line: Some(entry.line),
                parent: None,
                approximate: false,
                in_library: *in_library,
            });
            frames.assign(instruction, frame);
        }
        frames
    }

    /// The path that `name` stands for, and whether that is a library's.
    fn file(&self, name: &[u8]) -> Option<(Arc<str>, bool)> {
        let is_what_is_left = |own: &&str| {
            name.len() > OVERWRITTEN && own.as_bytes().get(OVERWRITTEN..) == name.get(OVERWRITTEN..)
        };
        let path = text(name).or(self.own_file.filter(is_what_is_left))?;
        let path = path.strip_prefix("file://").unwrap_or(path);
        Some((path.into(), path.starts_with("node:") || is_library(path, "")))
    }
}

fn text(name: &[u8]) -> Option<&str> {
    str::from_utf8(name).ok().filter(|name| !name.is_empty() && !name.contains(char::is_control))
}

/// Cuts `bytes` into `count` entries. With `addresses`, a name ends only at a NUL that is followed
/// by one of them, or by nothing but padding.
fn split<'a>(
    mut bytes: &'a [u8],
    count: u64,
    addresses: Option<&Range<u64>>,
) -> Option<Vec<Entry<'a>>> {
    let mut entries: Vec<Entry> = Vec::new();
    for left in (0..count).rev() {
        let (mut fields, rest) = (Cursor(bytes), bytes.get(FIELDS..)?);
        let mut ends = memchr::memchr_iter(0, rest);
        let length = match addresses {
            None => ends.next()?,
            Some(_) if left == 0 => rest.iter().rposition(|&byte| byte != 0).map_or(0, |at| at + 1),
            Some(addresses) => ends.find(|&end| {
                Cursor(&rest[end + 1..]).u64().is_some_and(|next| addresses.contains(&next))
            })?,
        };
        entries.push(Entry { address: fields.u64()?, line: fields.u32()?, file: &rest[..length] });
        bytes = rest.get(length + 1..)?;
    }
    Some(entries)
}
