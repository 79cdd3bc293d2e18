//! One walk over a jitdump's records, which notes where each compilation lies and reads no code.
//!
//! linux-perf-data parses the fields of loads and moves. Its reader is not used, because it copies
//! every record, allocates whatever size one claims, and cannot go on behind a damaged one.

use std::ops::Range;

use linux_perf_data::jitdump::{JitCodeLoadRecord, JitCodeMoveRecord, JitDumpRecordType as Type};
use linux_perf_event_reader::{Endianness, RawData};
use memchr::memmem;
use rustc_hash::FxHashMap;

use crate::cursor::Cursor;
use crate::graph::Address;

/// Each takes about a hundred bytes of memory.
const MOST_LOADS: usize = 4_000_000;
/// A type, a size and a timestamp.
const RECORD_HEADER: usize = 16;
/// Where the fields of a load end, and its name starts.
const NAME_AT: usize = JitCodeLoadRecord::NAME_OFFSET_FROM_RECORD_START;
/// The format has five types of record. A few more may be added, but a large number is garbage.
const MOST_TYPES: u32 = 32;
/// How often reading goes on behind a damaged record. Each time, some bytes may be read again.
const MOST_DAMAGES: usize = 256;
/// Where the first compilation's id is. No recorded offset in the file itself gets that far.
const FIRST_ID: u64 = 1 << 40;

/// One piece of code, as the JIT wrote it down. Ranges are bytes of the dump.
pub(super) struct Compilation {
    /// Compilations can share an address in the process. So each has a range of ids, one for each
    /// byte, and these stand for addresses outside this folder.
    pub(super) id: Address,
    pub(super) size: u32,
    /// The index of the load that brought it.
    pub(super) load: usize,
    pub(super) name: Range<usize>,
    /// Empty if the runtime left the code out.
    pub(super) code: Range<usize>,
    /// The body of its line record, or nothing.
    pub(super) lines: Range<usize>,
}

/// From `time` on, a process had a compilation at `address`. A move is one more load.
pub(super) struct Load {
    pub(super) pid: u32,
    pub(super) time: u64,
    pub(super) address: u64,
    /// On 32-bit ARM, whether the runtime marked the address as that of Thumb code.
    pub(super) has_thumb_bit: bool,
    pub(super) compilation: usize,
}

/// Why a jitdump lacks some of the code that ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Flaw {
    CutOff,
    Garbled,
    TooLarge,
}

#[derive(Default)]
pub(super) struct Index {
    /// By id.
    pub(super) compilations: Vec<Compilation>,
    /// In the order of the file.
    pub(super) loads: Vec<Load>,
    pub(super) flaw: Option<Flaw>,
}

struct Walk<'a> {
    dump: &'a [u8],
    is_arm: bool,
    index: Index,
    /// Line records come before their code, and name it by its address.
    waiting_lines: FxHashMap<u64, Range<usize>>,
    /// The compilation that last started at each address.
    latest: FxHashMap<u64, usize>,
}

impl Index {
    /// The records start at `position`, and `pid` wrote them.
    pub(super) fn new(dump: &[u8], mut position: usize, pid: u32, is_arm: bool) -> Self {
        let (index, waiting_lines, latest) = Default::default();
        let mut walk = Walk { dump, is_arm, index, waiting_lines, latest };
        let (mut last_sound, mut searches) = (position, 0..MOST_DAMAGES);
        while position < dump.len() {
            if walk.index.loads.len().max(walk.waiting_lines.len()) == MOST_LOADS {
                walk.index.flaw = Some(Flaw::TooLarge);
                break;
            }
            if let Some(end) = walk.visit(position) {
                (last_sound, position) = (position, end);
            } else if searches.next().is_some()
                && let Some(next) = next_load(dump, last_sound, pid)
            {
                // The search starts in the record before, whose size may be what is wrong.
                walk.index.flaw = Some(Flaw::Garbled);
                walk.waiting_lines.clear();
                (last_sound, position) = (next, next);
            } else {
                // A runtime that writes through a map leaves the rest of the file as zeros.
                if dump[position..].iter().any(|&byte| byte != 0) {
                    walk.index.flaw.get_or_insert(Flaw::CutOff);
                }
                break;
            }
        }
        walk.index
    }

    /// The addresses that `load` fills.
    pub(super) fn extent(&self, load: &Load) -> Range<u64> {
        let size = self.compilations[load.compilation].size;
        load.address..load.address.saturating_add(size.into())
    }
}

impl Walk<'_> {
    /// Notes the record at `start`, and returns its end. `None` if it makes no sense.
    fn visit(&mut self, start: usize) -> Option<usize> {
        let (kind, time, body) = record_at(self.dump, start)?;
        let end = start + RECORD_HEADER + body.len();
        match kind {
            Type::JIT_CODE_LOAD => self.load(time, start..end)?,
            Type::JIT_CODE_MOVE => {
                let body = RawData::Single(body);
                let moved = JitCodeMoveRecord::parse(Endianness::LittleEndian, body).ok()?;
                if let Some(compilation) = self.latest.remove(&moved.old_code_addr) {
                    self.add(moved.pid, time, moved.new_code_addr, compilation);
                }
            }
            Type::JIT_CODE_DEBUG_INFO => {
                self.waiting_lines.insert(Cursor(body).u64()?, start + RECORD_HEADER..end);
            }
            _ => {}
        }
        Some(end)
    }

    fn load(&mut self, time: u64, record: Range<usize>) -> Option<()> {
        let body = &self.dump[record.start + RECORD_HEADER..record.end];
        let name_at = record.start + NAME_AT;
        let (pid, address, size, name, code) = match parse_load(body) {
            Some(load) => {
                let code_at = record.start + load.code_bytes_offset_from_record_header_start();
                let (size, code) =
                    (load.code_bytes.len(), code_at..code_at + load.code_bytes.len());
                (load.pid, load.code_addr, size as u32, name_at..code_at - 1, code)
            }
            // .NET can end the record of a block of stubs behind its name.
            None => {
                let mut fields = Cursor(body);
                let (pid, _tid, _vma) = (fields.u32()?, fields.u32()?, fields.u64()?);
                let (address, size, _index) = (fields.u64()?, fields.u64()?, fields.u64()?);
                let name = name_at..name_at + fields.c_string()?.len();
                if !fields.0.is_empty() {
                    return None;
                }
                (pid, address, size.try_into().ok()?, name, 0..0)
            }
        };
        let lines = self.waiting_lines.remove(&address).unwrap_or_default();
        if size == 0 {
            return Some(());
        }
        let compilations = &mut self.index.compilations;
        let is_equal =
            |a: &Range<usize>, b: &Range<usize>| self.dump[a.clone()] == self.dump[b.clone()];
        // An agent that attaches to a running JVM is told of some code twice.
        let repeated = self.latest.get(&address).copied().filter(|&earlier| {
            let earlier = &compilations[earlier];
            earlier.size == size && is_equal(&earlier.name, &name) && is_equal(&earlier.code, &code)
        });
        let compilation = repeated.unwrap_or_else(|| {
            let id = compilations.last().map_or(FIRST_ID, |last| last.id.0 + u64::from(last.size));
            let load = self.index.loads.len();
            compilations.push(Compilation { id: Address(id), size, load, name, code, lines });
            compilations.len() - 1
        });
        self.add(pid, time, address, compilation);
        Some(())
    }

    fn add(&mut self, pid: u32, time: u64, address: u64, compilation: usize) {
        self.latest.insert(address, compilation);
        let has_thumb_bit = self.is_arm && address & 1 == 1;
        let address = address - u64::from(has_thumb_bit);
        self.index.loads.push(Load { pid, time, address, has_thumb_bit, compilation });
    }
}

/// A record's type, time and body, if the dump has all of it.
fn record_at(dump: &[u8], start: usize) -> Option<(Type, u64, &[u8])> {
    let mut fields = Cursor(dump.get(start..)?);
    let (kind, size, time) = (fields.u32()?, fields.u32()?, fields.u64()?);
    let body = fields.bytes(u64::from(size).checked_sub(RECORD_HEADER as u64)?)?;
    (kind < MOST_TYPES).then_some((Type(kind), time, body))
}

fn parse_load(body: &[u8]) -> Option<JitCodeLoadRecord<'_>> {
    JitCodeLoadRecord::parse(Endianness::LittleEndian, RawData::Single(body)).ok()
}

/// The start of the first whole load by `pid` that lies after `position`.
fn next_load(dump: &[u8], position: usize, pid: u32) -> Option<usize> {
    /// Names are looked at no further, so that the search takes linear time.
    const LONGEST_NAME: usize = 1024;
    /// Runtimes pad a record to a multiple of eight bytes at most.
    const MOST_PADDING: u64 = 7;
    let is_load = |start: usize| {
        let (kind, _, body) = record_at(dump, start)?;
        let size = Cursor(body.get(24..)?).u64()?;
        let rest = body.get(NAME_AT - RECORD_HEADER..)?;
        let name = memchr::memchr(0, &rest[..rest.len().min(LONGEST_NAME)])?;
        let padding = ((rest.len() - name - 1) as u64).checked_sub(size)?;
        Some(kind == Type::JIT_CODE_LOAD && padding <= MOST_PADDING)
    };
    // The body of a load starts with the pid.
    let bodies = dump.get(position + 1 + RECORD_HEADER..)?;
    let pid = pid.to_le_bytes();
    let mut starts = memmem::find_iter(bodies, &pid).map(|at| position + 1 + at);
    starts.find(|&start| is_load(start) == Some(true))
}
