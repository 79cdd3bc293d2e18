//! The file around the records: what it is, and where its sections lie.
//!
//! `linux-perf-data` allocates whatever size a header claims, so the sections are located here.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use linux_perf_data::{Feature, FeatureSet};

use super::attrs::{Attrs, MOST_ATTRS};
use super::features::Features;
use crate::cursor::{Cursor, words};
use crate::files::Input;

const PIPE_HEADER: u64 = 16;
const FILE_HEADER: u64 = 104;
const LARGEST_SECTION: u64 = 1 << 29;

pub(super) const CUT_SHORT: &str = "the file is cut short, so its last samples and any stored \
                                    symbols are missing; the rest was used. Copy or record it \
                                    again";
const UNFINISHED: &str = "the recorder was killed before it finished the file, so build ids are \
                          missing; the samples were used";
const DAMAGED_HEADER: &str = "its header is damaged or cut short; copy or record it again";

pub(super) struct Container {
    pub(super) input: Input,
    pub(super) records: Range<u64>,
    /// Whether the records end where the header says. A pipe has nobody to say so.
    pub(super) complete: bool,
    pub(super) damage: Option<&'static str>,
    /// Both are empty in pipe mode, where they come as records.
    pub(super) attrs: Attrs,
    pub(super) features: Features,
}

impl Container {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let (input, header) = Input::open(path, identify)?;
        let (attrs, features) = Default::default();
        let records = PIPE_HEADER..input.len();
        let mut container = Self { input, records, complete: false, damage: None, attrs, features };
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
        let mut id_bytes = 0;
        for entry in (entries.len() <= MOST_ATTRS).then_some(entries)? {
            let mut entry = Cursor(entry);
            let attr = entry.bytes(attr_length)?;
            let ids = self.section(entry.section()?)?;
            // Honest id sections do not overlap.
            id_bytes += ids.len() as u64;
            (id_bytes <= self.input.len()).then(|| self.attrs.add(attr, words(&ids)))??;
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
            self.damage = Some(UNFINISHED);
            return Ok(());
        }
        self.complete = header.data.end <= length;
        if !self.complete {
            self.damage = Some(CUT_SHORT);
        }
        for (feature, range) in sections {
            if !is_there(&range) {
                self.damage = Some(CUT_SHORT);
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
fn identify(head: &[u8]) -> Result<Option<Header>> {
    let Some(rest) = head.strip_prefix(b"PERFILE2") else { bail!(mistaken_for(head)) };
    let mut cursor = Cursor(rest);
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

fn mistaken_for(head: &[u8]) -> &'static str {
    let starts = |magic: &[u8]| head.starts_with(magic);
    if head.is_empty() {
        "the file is empty; record again with `simpleperf record` or `perf record`"
    } else if starts(b"SIMPLEPERF") {
        "this is an Android Studio trace (simpleperf's protobuf report), not a perf.data \
         recording; pass the perf.data it was made from, or record with `simpleperf record`"
    } else if starts(b"PERFFILE") || starts(b"ELIFFREP") {
        "this is a version 1 perf.data file, from before 2012; record again with a current perf"
    } else if starts(b"2ELIFREP") {
        "it was recorded on a big-endian machine, whose code perf2cfg cannot read; use `perf \
         annotate`"
    } else if starts(b"\x28\xb5\x2f\xfd") || starts(b"\x1f\x8b") || starts(b"\xfd7zXZ") {
        "the file is compressed, not a perf.data recording; unpack it, or pipe it to `--perf-data \
         -`"
    } else if starts(b"\x7fELF") {
        "this is a compiled file, not a perf.data recording; pass it with --symfs"
    } else if memchr::memmem::find(head, b"begin_compilation").is_some() {
        "this is a CFG dump, not a perf.data recording; pass it with --cfg"
    } else {
        "this is not a perf.data recording: it does not start with PERFILE2. Pass the file that \
         `simpleperf record` or `perf record` wrote, and let the recorder finish"
    }
}
