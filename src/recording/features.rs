//! The feature sections that say what was recorded, and in which files.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use indexmap::IndexMap;
use linux_perf_data::{DsoKey, Feature};
use linux_perf_event_reader::CpuMode;
use linux_perf_event_reader::constants::PERF_RECORD_MISC_BUILD_ID_SIZE;

use super::event_number::EventNumber;
use super::stored_symbols::{self, StoredFile};
use crate::cursor::{Cursor, unpadded, words};
use crate::text::decode;

/// simpleperf's map records from before the recording started.
const INIT_MAP: Feature = Feature(134);

/// What is known of when a recording was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WallClock {
    /// When Linux perf began to record, by its machine's clock. It says so only with `-k`.
    Started(SystemTime),
    /// When simpleperf finished the file, by the device's clock, rounded down to a second.
    Finished(SystemTime),
}

#[derive(Clone, Default)]
pub(super) struct Features {
    pub(super) by_simpleperf: bool,
    /// Whether Linux perf lists several kinds of core, which it does for Intel's hybrid CPUs.
    pub(super) is_hybrid: bool,
    /// Whether the recorder's command line asks for unwinding, if the recorder is simpleperf.
    pub(super) asks_for_unwinding: bool,
    pub(super) machine: Option<String>,
    pub(super) kernel_release: Option<String>,
    pub(super) host: Option<String>,
    pub(super) wall_clock: Option<WallClock>,
    pub(super) build_ids: std::collections::HashMap<DsoKey, Vec<u8>>,
    pub(super) stored_files: IndexMap<String, StoredFile>,
    /// The recorder's names for events. simpleperf does not list them in the order of the attrs,
    /// so they go by number.
    pub(super) event_names: Vec<(EventNumber, String)>,
    pub(super) lost: u64,
    pub(super) initial_records: Vec<u8>,
}

impl Features {
    pub(super) fn uses(feature: Feature) -> bool {
        use Feature as F;
        [
            F::BUILD_ID,
            F::HOSTNAME,
            F::OSRELEASE,
            F::ARCH,
            F::CMDLINE,
            F::EVENT_DESC,
            F::CLOCK_DATA,
            F::HYBRID_TOPOLOGY,
            F::SIMPLEPERF_FILE,
            F::SIMPLEPERF_META_INFO,
            F::SIMPLEPERF_FILE2,
            INIT_MAP,
        ]
        .contains(&feature)
    }

    pub(super) fn add(&mut self, feature: Feature, bytes: Vec<u8>) -> Result<()> {
        let mut cursor = Cursor(&bytes);
        let read = match feature {
            Feature::ARCH => cursor.sized().map(|machine| self.machine = Some(unpadded(machine))),
            Feature::HOSTNAME => {
                self.host = cursor.sized().map(unpadded);
                Some(())
            }
            Feature::OSRELEASE => {
                self.kernel_release = cursor.sized().map(unpadded);
                Some(())
            }
            Feature::CMDLINE => {
                self.read_command_line(cursor);
                Some(())
            }
            Feature::BUILD_ID => self.read_build_ids(cursor),
            Feature::EVENT_DESC => self.read_event_descriptions(cursor),
            Feature::CLOCK_DATA => {
                // A version and a clock id come first. The time is optional, so damage costs only it.
                let since_epoch = words(&bytes).nth(1).map(Duration::from_nanos);
                self.wall_clock = since_epoch.and_then(after_epoch).map(WallClock::Started);
                Some(())
            }
            Feature::HYBRID_TOPOLOGY => {
                self.is_hybrid = cursor.u32().is_some_and(|kinds| kinds > 1);
                Some(())
            }
            Feature::SIMPLEPERF_META_INFO => {
                self.read_meta_info(cursor);
                Some(())
            }
            Feature::SIMPLEPERF_FILE => self.read_files(cursor, stored_symbols::parse_file),
            Feature::SIMPLEPERF_FILE2 => self.read_files(cursor, stored_symbols::parse_file2),
            INIT_MAP => {
                self.initial_records = bytes;
                Some(())
            }
            _ => Some(()),
        };
        read.with_context(|| format!("its {feature:?} section is damaged; copy or record it again"))
    }

    /// Once simpleperf has unwound its samples, nothing else tells them from frame pointers.
    fn read_command_line(&mut self, mut section: Cursor) {
        let _count = section.u32();
        let mut words = std::iter::from_fn(|| section.sized().map(unpadded));
        self.asks_for_unwinding = match words.find(|word| word == "-g" || word == "--call-graph") {
            Some(option) => option == "-g" || words.next().is_some_and(|it| it != "fp"),
            None => false,
        };
    }

    fn read_build_ids(&mut self, mut section: Cursor) -> Option<()> {
        while !section.0.is_empty() {
            let (_kind, misc, size) = (section.u32()?, section.u16()?, section.u16()?);
            self.add_build_id(misc, section.bytes(u64::from(size).checked_sub(8)?)?)?;
        }
        Some(())
    }

    pub(super) fn add_build_id(&mut self, misc: u16, body: &[u8]) -> Option<()> {
        let mut body = Cursor(body);
        let (_pid, id) = (body.u32()?, body.bytes(24)?);
        let length = if misc & PERF_RECORD_MISC_BUILD_ID_SIZE == 0 { 20 } else { id[20].min(20) };
        let path = body.0.split(|&byte| byte == 0).next()?;
        if let Some(key) = DsoKey::detect(path, CpuMode::from_misc(misc)) {
            self.build_ids.insert(key, id[..length.into()].to_vec());
        }
        Some(())
    }

    fn read_event_descriptions(&mut self, mut section: Cursor) -> Option<()> {
        let (count, attr_size) = (section.u32()?, section.u32()?);
        for _ in 0..count {
            let number = EventNumber::of_attr(section.bytes(attr_size.into())?)?;
            let ids = section.u32()?;
            self.event_names.push((number, unpadded(section.sized()?)));
            section.words(ids.into())?;
        }
        Some(())
    }

    /// Pipe mode before 2013 named tracepoints in records of their own.
    pub(super) fn add_tracepoint_name(&mut self, body: &[u8]) -> Option<()> {
        let number = EventNumber::tracepoint(words(body).next()?);
        self.event_names.push((number, unpadded(&body[8..])));
        Some(())
    }

    fn read_meta_info(&mut self, mut section: Cursor) {
        while let Some((key, value)) = section.c_string().zip(section.c_string()) {
            let value = decode(value);
            match key {
                b"event_type_info" => self.event_names.extend(value.lines().filter_map(|line| {
                    let mut fields = line.rsplitn(3, ',');
                    let (config, kind) =
                        (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
                    Some((EventNumber { kind, config }, fields.next()?.to_owned()))
                })),
                b"timestamp" => {
                    let since_epoch = value.parse().ok().map(Duration::from_secs);
                    self.wall_clock = since_epoch.and_then(after_epoch).map(WallClock::Finished);
                }
                b"record_stat" => {
                    let counts = value.split(',').filter_map(|field| field.split_once('='));
                    let lost = counts.filter(|(name, _)| {
                        matches!(*name, "kernelspace_lost_records" | "userspace_lost_samples")
                    });
                    self.lost =
                        lost.filter_map(|(_, n)| n.parse().ok()).fold(0, u64::saturating_add);
                }
                _ => {}
            }
        }
    }

    fn read_files(
        &mut self,
        mut section: Cursor,
        parse: fn(&[u8]) -> Option<(String, StoredFile)>,
    ) -> Option<()> {
        while !section.0.is_empty() {
            let (path, file) = parse(section.sized()?)?;
            self.stored_files.entry(path).or_insert(file);
        }
        Some(())
    }
}

fn after_epoch(duration: Duration) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(duration)
}
