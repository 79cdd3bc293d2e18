//! Walks the records in place, through compression and past payloads that lie between them.

use std::io::Read;

use anyhow::{Context, Result, anyhow, ensure};
use linux_perf_data::UserRecordType;
use linux_perf_event_reader::RecordType;
use zstd::stream::raw::{DParameter, Decoder, Operation};

use crate::cursor::Cursor;

/// Larger than any record that is read, and small enough to stay in the CPU's cache.
const BUFFER: usize = 256 << 10;
const HEADER: usize = 8;
const FIRST_SIMPLEPERF_TYPE: u32 = 32768;

#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub(super) kind: RecordType,
    pub(super) misc: u16,
    pub(super) body: &'a [u8],
    /// Its offset in the file, or that of the compressed record which completed it.
    pub(super) position: u64,
    pub(super) was_compressed: bool,
}

impl Record<'_> {
    pub(super) fn corrupt(&self) -> anyhow::Error {
        corrupt(self.position)
    }
}

pub(super) fn corrupt(position: u64) -> anyhow::Error {
    anyhow!(
        "the record at offset {position} ({position:#x}) is corrupt; copy or record the file again"
    )
}

/// Calls `visit` for each record of `source`, which starts at `start` in its file. Compressed
/// records may expand to `limit` bytes. Returns the position of a last record that is not whole.
pub(super) fn walk(
    mut source: impl Read,
    start: u64,
    limit: u64,
    mut visit: impl FnMut(Record) -> Result<()>,
) -> Result<Option<u64>> {
    let mut outer = Splitter::new(start);
    let mut inner: Option<Inflater> = None;
    loop {
        let count = source.read(outer.spare())?;
        if count == 0 {
            return Ok(outer.is_mid_record().then_some(outer.position));
        }
        outer.take(count, |record| {
            let packed = match UserRecordType::try_from(record.kind) {
                Some(UserRecordType::PERF_COMPRESSED) => record.body,
                Some(UserRecordType::PERF_COMPRESSED2) => {
                    let mut body = Cursor(record.body);
                    body.u64()
                        .and_then(|length| body.bytes(length))
                        .ok_or_else(|| record.corrupt())?
                }
                _ => return visit(record),
            };
            let inflater = match &mut inner {
                Some(inflater) => inflater,
                None => inner.insert(Inflater::new(limit)?),
            };
            inflater.feed(packed, record.position, &mut visit)
        })?;
    }
}

/// Cuts a stream of bytes into records.
struct Splitter {
    buffer: Vec<u8>,
    filled: usize,
    /// The offset in the stream of the buffer's first byte.
    position: u64,
    /// Bytes yet to come that belong to no record.
    skip: u64,
}

impl Splitter {
    fn new(position: u64) -> Self {
        Self { buffer: vec![0; BUFFER], filled: 0, position, skip: 0 }
    }

    fn spare(&mut self) -> &mut [u8] {
        &mut self.buffer[self.filled..]
    }

    fn is_mid_record(&self) -> bool {
        self.filled > 0 || self.skip > 0
    }

    /// Visits the records that `count` more bytes in [`Self::spare`] complete.
    #[inline]
    fn take(&mut self, count: usize, mut visit: impl FnMut(Record) -> Result<()>) -> Result<()> {
        self.filled += count;
        let mut rest = &self.buffer[..self.filled];
        loop {
            if self.skip > 0 {
                let skipped = self.skip.min(rest.len() as u64);
                rest = &rest[skipped as usize..];
                self.skip -= skipped;
            }
            let Some(&[k0, k1, k2, k3, m0, m1, s0, s1]) = rest.first_chunk() else { break };
            let (kind, misc) = (u32::from_le_bytes([k0, k1, k2, k3]), u16::from_le_bytes([m0, m1]));
            let size = usize::from(u16::from_le_bytes([s0, s1]));
            if kind >= FIRST_SIMPLEPERF_TYPE && misc != 0 && kind >> 16 == 0 {
                // simpleperf keeps the upper half of a size here. No record that long is needed.
                self.skip = u64::from(misc) << 16 | size as u64;
                continue;
            }
            let position = self.position + (self.filled - rest.len()) as u64;
            if size < HEADER || kind == 0 || kind >> 16 != 0 {
                return Err(corrupt(position));
            }
            let Some(bytes) = rest.split_off(..size) else { break };
            let record = Record {
                kind: RecordType(kind),
                misc,
                body: &bytes[HEADER..],
                position,
                was_compressed: false,
            };
            if record.kind.is_user_type() {
                self.skip = payload_after(&record);
            }
            visit(record)?;
        }
        let used = self.filled - rest.len();
        self.buffer.copy_within(used..self.filled, 0);
        self.filled -= used;
        self.position += used as u64;
        Ok(())
    }
}

fn payload_after(record: &Record) -> u64 {
    let mut body = Cursor(record.body);
    let length = match UserRecordType::try_from(record.kind) {
        Some(UserRecordType::PERF_AUXTRACE) => body.u64(),
        // simpleperf keeps this payload inside the record.
        Some(UserRecordType::PERF_HEADER_TRACING_DATA) if record.body.len() <= 8 => {
            body.u32().map(u64::from)
        }
        _ => None,
    };
    length.unwrap_or(0)
}

/// The bodies of compressed records are one zstd stream, and records straddle them.
struct Inflater {
    decoder: Decoder<'static>,
    records: Splitter,
    limit: u64,
}

impl Inflater {
    fn new(limit: u64) -> Result<Self> {
        let mut decoder = Decoder::new()?;
        decoder.set_parameter(DParameter::WindowLogMax(27))?;
        Ok(Self { decoder, records: Splitter::new(0), limit })
    }

    fn feed(
        &mut self,
        mut packed: &[u8],
        position: u64,
        visit: &mut dyn FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        loop {
            let room = self.records.spare().len();
            let step = self.decoder.run_on_buffers(packed, self.records.spare());
            let step = step.ok().with_context(|| corrupt(position))?;
            packed = &packed[step.bytes_read..];
            let mut failure = None;
            let taken = self.records.take(step.bytes_written, |record| {
                visit(Record { position, was_compressed: true, ..record })
                    .map_err(|error| anyhow!("{}", failure.insert(error)))
            });
            // A position in the unpacked stream would mean nothing to the reader.
            taken.map_err(|_| failure.unwrap_or_else(|| corrupt(position)))?;
            ensure!(
                self.records.position <= self.limit,
                "its compressed records expand more than 1000-fold, which no recording does; \
                 record it again"
            );
            if packed.is_empty() && step.bytes_written < room {
                return Ok(());
            }
        }
    }
}
