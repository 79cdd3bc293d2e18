//! Events are identified by number, because every recorder spells them differently.

use indexmap::IndexMap;
use linux_perf_event_reader::{AttrFlags, SampleFormat};
use rustc_hash::FxHashMap;

use super::attrs::Attr;
use super::features::Features;
use crate::cursor::Cursor;
use crate::graph::Family;

/// An event as one recording has it. The halves of a hybrid CPU are one event.
#[derive(Clone, Debug)]
pub(crate) struct RecordedEvent {
    /// simpleperf's spelling, without `:u` or `:k`.
    pub(crate) base: String,
    /// `""`, `":u"` or `":k"`.
    pub(crate) modifier: &'static str,
    /// What the recorder called it.
    pub(crate) spelled: Option<String>,
    /// Whether its samples are free of skid.
    pub(crate) precise: bool,
    /// Whether it was counted together with the recording's other grouped events.
    pub(crate) grouped: bool,
    /// Time enabled over time running, where samples carry them.
    pub(crate) scale: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct EventNumber {
    pub(super) kind: u32,
    pub(super) config: u64,
}

const HARDWARE: [&str; 10] = [
    "cpu-cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branch-instructions",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
];
const SOFTWARE: [&str; 10] = [
    "cpu-clock",
    "task-clock",
    "page-faults",
    "context-switches",
    "cpu-migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "dummy",
];
const CACHES: [&str; 7] = ["L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"];
const ARM_RAW: [(u64, &str); 8] = [
    (0x11, "raw-cpu-cycles"),
    (0x08, "raw-inst-retired"),
    (0x04, "raw-l1d-cache"),
    (0x03, "raw-l1d-cache-refill"),
    (0x21, "raw-br-retired"),
    (0x22, "raw-br-mis-pred-retired"),
    (0x12, "raw-br-pred"),
    (0x10, "raw-br-mis-pred"),
];

impl EventNumber {
    pub(super) fn of_attr(attr: &[u8]) -> Option<Self> {
        let mut attr = Cursor(attr);
        let (kind, _size, config) = (attr.u32()?, attr.u32()?, attr.u64()?);
        Some(Self { kind, config })
    }

    pub(super) fn tracepoint(config: u64) -> Self {
        Self { kind: 2, config }
    }

    fn name(self, spelled: Option<&str>, family: Option<Family>) -> String {
        // A hybrid CPU puts its PMU's number in the upper half.
        let low = self.config as u32 as usize;
        let is_arm_core = self.kind == 4 || spelled.is_some_and(|name| name.starts_with("armv"));
        let known = match self.kind {
            0 => HARDWARE.get(low).map(|name| name.to_string()),
            1 => SOFTWARE.get(low).map(|name| name.to_string()),
            3 => cache_event(low),
            _ if family == Some(Family::Arm) && is_arm_core => ARM_RAW
                .iter()
                .find(|(config, _)| *config == self.config)
                .map(|raw| raw.1.to_owned()),
            _ => None,
        };
        let spelled = || {
            spelled.map(|name| split_modifiers(name).0.to_owned()).filter(|name| !name.is_empty())
        };
        known.or_else(spelled).unwrap_or_else(|| match self.kind {
            2 => format!("tracepoint-{}", self.config),
            4 => format!("r{:x}", self.config),
            kind => format!("pmu{kind}-{:x}", self.config),
        })
    }
}

fn cache_event(config: usize) -> Option<String> {
    let cache = CACHES.get(config & 0xff)?;
    let operations = [("loads", "load"), ("stores", "store"), ("prefetches", "prefetch")];
    let (accesses, access) = operations.get(config >> 8 & 0xff)?;
    Some(if config >> 16 == 0 {
        format!("{cache}-{accesses}")
    } else {
        format!("{cache}-{access}-misses")
    })
}

/// The distinct events of `attrs`, and the event of each attr.
pub(super) fn identify(
    attrs: &[Attr],
    features: &Features,
    family: Option<Family>,
) -> (Vec<RecordedEvent>, Vec<u32>) {
    const READS_GROUP: u64 = 8;
    let mut names: FxHashMap<EventNumber, Vec<&str>> = FxHashMap::default();
    features
        .event_names
        .iter()
        .for_each(|(number, name)| names.entry(*number).or_default().push(name));
    let (mut of_number, mut openings) = (FxHashMap::default(), FxHashMap::default());
    let mut events = IndexMap::new();
    let of_attr = attrs.iter().map(|attr| {
        let position = of_number.entry(attr.number).and_modify(|count| *count += 1).or_insert(0);
        let spelled = names
            .get(&attr.number)
            .and_then(|names| names.get(*position).or(names.first()))
            .copied();
        let mut base = attr.number.name(spelled, family);
        let modifier =
            match attr.flags.intersection(AttrFlags::EXCLUDE_USER | AttrFlags::EXCLUDE_KERNEL) {
                AttrFlags::EXCLUDE_KERNEL => ":u",
                AttrFlags::EXCLUDE_USER => ":k",
                _ => "",
            };
        // Linux perf can open an event twice, and each then counts all of it. simpleperf repeats one
        // only for other CPUs.
        let opening =
            openings.entry((attr.number, modifier)).and_modify(|count| *count += 1).or_insert(1);
        if *opening > 1 && !features.by_simpleperf {
            base = format!("{base}-{opening}");
        }
        let entry = events.entry((base.clone(), modifier));
        let index = entry.index() as u32;
        let event = entry.or_insert(RecordedEvent {
            base,
            modifier,
            spelled: spelled.map(str::to_owned),
            precise: true,
            grouped: attr.read_format & READS_GROUP != 0
                && attr.layout.sample_format.contains(SampleFormat::READ),
            scale: None,
        });
        // Levels 2 and 3 ask for no skid. A software event is a timer, whatever was asked.
        event.precise &= attr.flags.contains(AttrFlags::PRECISE_IP_BIT_16) && attr.number.kind != 1;
        index
    });
    let of_attr = of_attr.collect();
    (events.into_values().collect(), of_attr)
}

/// `cycles` and `Pu` from `cycles:Pu` or `cpu_atom/cycles/Pu`.
fn split_modifiers(name: &str) -> (&str, &str) {
    let are_modifiers = |letters: &str| letters.chars().all(|c| "ukhpPGHSDIWeUK".contains(c));
    let mut parts = name.splitn(3, '/');
    match (parts.next(), parts.next(), parts.next()) {
        (Some(pmu), Some(""), Some(modifiers)) => (pmu, modifiers),
        (Some(pmu), Some(event), Some(modifiers))
            if pmu.starts_with("cpu") || pmu.starts_with("armv") =>
        {
            (event, modifiers.trim_start_matches(':'))
        }
        _ => name
            .rsplit_once(':')
            .filter(|(_, letters)| are_modifiers(letters))
            .unwrap_or((name, "")),
    }
}

/// A name as typed, reduced to what identifies the event: its lower-case base and its modifier.
pub(crate) fn canonical(typed: &str) -> (String, &'static str) {
    let (name, modifiers) = split_modifiers(typed.trim());
    let name = name.to_lowercase().replace('_', "-");
    let base = match name.as_str() {
        "cycles" | "unhalted-core-cycles" => "cpu-cycles",
        "instructions-retired" | "instruction-retired" => "instructions",
        "branches" => "branch-instructions",
        "stalled-cycles" | "idle-cycles-frontend" => "stalled-cycles-frontend",
        "idle-cycles-backend" => "stalled-cycles-backend",
        "l1-dcache-misses" => "l1-dcache-load-misses",
        "l1-dcache-refs" => "l1-dcache-loads",
        "l1-icache-misses" => "l1-icache-load-misses",
        "l1-icache-refs" => "l1-icache-loads",
        "faults" => "page-faults",
        "cs" => "context-switches",
        "migrations" => "cpu-migrations",
        other => other
            .strip_prefix("perf-count-hw-")
            .or(other.strip_prefix("perf-count-sw-"))
            .unwrap_or(other),
    };
    let modifier = match (modifiers.contains(['u', 'U']), modifiers.contains(['k', 'K'])) {
        (true, false) => ":u",
        (false, true) => ":k",
        _ => "",
    };
    (base.to_owned(), modifier)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_spellings() {
        for (typed, base, modifier) in [
            ("CYCLES", "cpu-cycles", ""),
            ("cycles:Pu", "cpu-cycles", ":u"),
            ("cpu_atom/cycles/P", "cpu-cycles", ""),
            ("l1-dcache-refs", "l1-dcache-loads", ""),
            ("sched:sched_switch", "sched:sched-switch", ""),
            ("PERF_COUNT_SW_CPU_CLOCK:k", "cpu-clock", ":k"),
        ] {
            assert_eq!(canonical(typed), (base.to_owned(), modifier));
        }
    }

    #[test]
    fn numbers_have_simpleperfs_names() {
        let name = |kind, config, family| EventNumber { kind, config }.name(None, Some(family));
        assert_eq!(name(3, 0x1_0000, Family::X86), "L1-dcache-load-misses");
        assert_eq!(name(0, 8 << 32 | 1, Family::X86), "instructions");
        assert_eq!(name(4, 0x11, Family::Arm), "raw-cpu-cycles");
        assert_eq!(name(4, 0x11, Family::X86), "r11");
    }
}
