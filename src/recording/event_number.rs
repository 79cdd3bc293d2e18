//! The type and config by which the kernel knows an event, and the names of the usual ones.

use crate::cursor::Cursor;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct EventNumber {
    /// One of the fixed types below, or the number that the kernel gave a PMU at boot.
    pub(super) kind: u32,
    pub(super) config: u64,
}

pub(super) const HARDWARE: u32 = 0;
const SOFTWARE: u32 = 1;
const TRACEPOINT: u32 = 2;
pub(super) const CACHE: u32 = 3;
pub(super) const RAW: u32 = 4;
pub(super) const FIRST_PMU: u32 = 6;

const HARDWARE_NAMES: [&str; 10] = [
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
const SOFTWARE_NAMES: [&str; 10] = [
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
const CACHE_OPERATIONS: [(&str, &str); 3] =
    [("loads", "load"), ("stores", "store"), ("prefetches", "prefetch")];

/// The events of the Arm architecture that ratios use, which have one number on all its cores.
const ARM_NAMES: [(u64, &str); 18] = [
    (0x01, "raw-l1i-cache-refill"),
    (0x02, "raw-l1i-tlb-refill"),
    (0x03, "raw-l1d-cache-refill"),
    (0x04, "raw-l1d-cache"),
    (0x05, "raw-l1d-tlb-refill"),
    (0x08, "raw-inst-retired"),
    (0x10, "raw-br-mis-pred"),
    (0x11, "raw-cpu-cycles"),
    (0x12, "raw-br-pred"),
    (0x14, "raw-l1i-cache"),
    (0x21, "raw-br-retired"),
    (0x22, "raw-br-mis-pred-retired"),
    (0x23, "raw-stall-frontend"),
    (0x24, "raw-stall-backend"),
    (0x25, "raw-l1d-tlb"),
    (0x26, "raw-l1i-tlb"),
    (0x36, "raw-ll-cache-rd"),
    (0x37, "raw-ll-cache-miss-rd"),
];

impl EventNumber {
    pub(super) fn of_attr(attr: &[u8]) -> Option<Self> {
        let mut attr = Cursor(attr);
        let (kind, _size, config) = (attr.u32()?, attr.u32()?, attr.u64()?);
        Some(Self { kind, config })
    }

    pub(super) fn tracepoint(config: u64) -> Self {
        Self { kind: TRACEPOINT, config }
    }

    /// Its name, if the kernel gives the number one meaning on every machine.
    pub(super) fn generic_name(self) -> Option<String> {
        // On a hybrid CPU the upper half of the config says which PMU counts it.
        let low = self.config as u32 as usize;
        match self.kind {
            HARDWARE => HARDWARE_NAMES.get(low).map(|name| name.to_string()),
            SOFTWARE => SOFTWARE_NAMES.get(low).map(|name| name.to_string()),
            CACHE => cache_name(low & 0xff, low >> 8 & 0xff, low >> 16 != 0),
            _ => None,
        }
    }

    /// Its name, if it is known to be an event of an Arm core.
    pub(super) fn arm_name(self) -> Option<&'static str> {
        ARM_NAMES.iter().find(|(config, _)| *config == self.config).map(|(_, name)| *name)
    }

    /// The name of last resort.
    pub(super) fn numeric_name(self) -> String {
        match self.kind {
            TRACEPOINT => format!("tracepoint-{}", self.config),
            RAW => format!("r{:x}", self.config),
            kind => format!("pmu{kind}-{:x}", self.config),
        }
    }
}

/// The generic hardware or cache event of this name, whatever its case.
pub(super) fn generic_event_called(name: &str) -> Option<String> {
    let caches = (0..CACHES.len()).flat_map(|cache| {
        (0..CACHE_OPERATIONS.len())
            .flat_map(move |operation| [false, true].map(|miss| cache_name(cache, operation, miss)))
    });
    let mut names = HARDWARE_NAMES.into_iter().map(str::to_owned).chain(caches.flatten());
    names.find(|generic| generic.eq_ignore_ascii_case(name))
}

fn cache_name(cache: usize, operation: usize, miss: bool) -> Option<String> {
    let (cache, (accesses, access)) = (CACHES.get(cache)?, CACHE_OPERATIONS.get(operation)?);
    Some(if miss { format!("{cache}-{access}-misses") } else { format!("{cache}-{accesses}") })
}
