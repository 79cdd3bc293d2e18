//! The file around the records: what it is, and where its sections lie.
//!
//! `linux-perf-data` allocates whatever size a header claims, so the sections are located here.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use linux_perf_data::{Feature, FeatureSet};

use super::attrs::{Attrs, MOST_ATTRS};
use super::features::Features;
use super::warning::Warning;
use crate::cursor::{Cursor, words};
use crate::files::{Format, Input, Wanted, expansion_limit};

const PIPE_HEADER: u64 = 16;
const FILE_HEADER: u64 = 104;
const LARGEST_SECTION: u64 = 1 << 29;

const DAMAGED_HEADER: &str = "its header is damaged or cut short; copy or record it again";

pub(super) struct Container<'a> {
    pub(super) input: &'a Input,
    /// The most bytes that compressed records may expand to.
    pub(super) expansion_limit: u64,
    pub(super) records: Range<u64>,
    /// Whether the records end where the header says. In pipe mode the header has no sizes.
    pub(super) complete: bool,
    pub(super) damage: Option<Warning>,
    /// Both are empty in pipe mode, where they come as records.
    pub(super) attrs: Attrs,
    pub(super) features: Features,
}

/// Opens a recording, and unpacks it if it was packed as a whole. Also returns how far it may
/// expand, which goes by the size on disk so that two layers of compression gain nothing.
pub(super) fn open(path: &Path) -> Result<(Input, u64)> {
    let (input, packing) = Input::open(path, |head| match Format::of(head) {
        Format::Packed(packing) => Ok(Some(packing)),
        format => check_format(format).map(|()| None),
    })?;
    let limit = expansion_limit(input.len(), 1 << 29);
    let Some(packing) = packing else { return Ok((input, limit)) };
    check_format(Format::of(&packing.head(&input)?))?;
    Ok((packing.unpack(&input, limit)?, limit))
}

fn check_format(format: Format) -> Result<()> {
    if format == Format::Recording { Ok(()) } else { Err(format.instead_of(Wanted::Recording)) }
}

impl<'a> Container<'a> {
    pub(super) fn new(input: &'a Input, expansion_limit: u64) -> Result<Self> {
        let header = parse_header(&input.bytes(0..input.len().min(FILE_HEADER))?)?;
        let mut container = Self {
            input,
            expansion_limit,
            records: PIPE_HEADER..input.len(),
            complete: false,
            damage: None,
            attrs: Attrs::default(),
            features: Features::default(),
        };
        if let Some(header) = header {
            container.read_attrs(&header).context(DAMAGED_HEADER)?;
            container.locate_records(&header)?;
        }
        Ok(container)
    }

    fn section(&self, range: Range<u64>) -> Option<Vec<u8>> {
        let fits = range.end <= self.input.len() && range.end - range.start <= LARGEST_SECTION;
        fits.then(|| self.input.bytes(range).ok())?
    }

    fn read_attrs(&mut self, header: &Header) -> Option<()> {
        let attr_length = header.attr_size.checked_sub(16)?;
        let section = self.section(header.attrs.clone())?;
        let entries = section.chunks_exact(usize::try_from(header.attr_size).ok()?);
        if entries.len() > MOST_ATTRS {
            return None;
        }
        let mut id_bytes = 0;
        for entry in entries {
            let mut entry = Cursor(entry);
            let attr = entry.bytes(attr_length)?;
            let ids = self.section(entry.section()?)?;
            // Sections that overlap could make a small file list billions of ids.
            id_bytes += ids.len() as u64;
            if id_bytes > self.input.len() {
                return None;
            }
            self.attrs.add(attr, words(&ids))?;
        }
        Some(())
    }

    fn locate_records(&mut self, header: &Header) -> Result<()> {
        let length = self.input.len();
        ensure!((FILE_HEADER..=length).contains(&header.data.start), DAMAGED_HEADER);
        self.records = header.data.clone();
        self.features.by_simpleperf = header.features.iter().any(|feature| feature.0 >= 128);
        ensure!(
            !header.features.has_feature(Feature::DIR_FORMAT),
            "its samples are in other files, one per thread; record without --threads"
        );
        let table_end = header.data.end.saturating_add(16 * header.features.len() as u64);
        let table = self.section(header.data.end..table_end).unwrap_or_default();
        let mut table = Cursor(&table);
        let sections: Vec<_> = header.features.iter().map(|f| (f, table.section())).collect();
        let is_there = |range: &Option<Range<u64>>| {
            range.as_ref().is_some_and(|range| {
                range.is_empty() || range.start >= table_end && range.end <= length
            })
        };
        if header.data.is_empty()
            && length > header.data.end
            && !sections.first().is_some_and(|s| is_there(&s.1))
        {
            // The size of the data is the last thing that a recorder writes.
            self.records.end = length;
            self.damage = Some(Warning::Unfinished);
            return Ok(());
        }
        self.complete = header.data.end <= length;
        if !self.complete {
            self.damage = Some(Warning::CutShort);
        }
        for (feature, range) in sections {
            if !is_there(&range) {
                self.damage = Some(Warning::CutShort);
            } else if let Some(range) =
                range.filter(|range| !range.is_empty() && Features::uses(feature))
            {
                let bytes = self.section(range).context(DAMAGED_HEADER)?;
                self.features.add(feature, bytes)?;
            }
        }
        Ok(())
    }
}

struct Header {
    attr_size: u64,
    attrs: Range<u64>,
    data: Range<u64>,
    features: FeatureSet,
}

/// The header of a file, or `None` in pipe mode.
fn parse_header(head: &[u8]) -> Result<Option<Header>> {
    let mut cursor = Cursor(head);
    let _magic = cursor.u64();
    if cursor.u64() == Some(PIPE_HEADER) {
        return Ok(None);
    }
    let mut read = || {
        let (attr_size, attrs, data) = (cursor.u64()?, cursor.section()?, cursor.section()?);
        let _event_types = cursor.bytes(16)?;
        let features = FeatureSet([cursor.u64()?, cursor.u64()?, cursor.u64()?, cursor.u64()?]);
        Some(Header { attr_size, attrs, data, features })
    };
    read().map(Some).context(DAMAGED_HEADER)
}

/// Whether every LF at the start of a file follows a CR. The type of a map record is the byte LF,
/// so no recording is like that unless it was copied as text.
pub(super) fn has_crlf_line_ends(input: &Input) -> bool {
    let start = input.bytes(0..input.len().min(1 << 20)).unwrap_or_default();
    let mut line_feeds = memchr::memchr_iter(b'\n', &start).peekable();
    line_feeds.peek().is_some() && line_feeds.all(|at| start[..at].ends_with(b"\r"))
}
