//! An event as people and Linux perf write it: `cycles:u`, `cycles/period=9/`, `cpu_atom/cycles/P`.

/// The terms that say how an event is sampled, as opposed to what it counts.
const SAMPLING_TERMS: [&str; 18] = [
    "aux-action",
    "aux-output",
    "aux-sample-size",
    "branch_type",
    "call-graph",
    "cpu",
    "freq",
    "inherit",
    "max-stack",
    "metric-id",
    "no-inherit",
    "no-overwrite",
    "nr",
    "overwrite",
    "percore",
    "period",
    "stack-size",
    "time",
];

pub(super) struct Spelling<'a> {
    /// The PMU that was named, if it is that of the CPU's cores. Any other is part of `event`.
    pub(super) core_pmu: Option<&'a str>,
    /// What is counted.
    pub(super) event: String,
    modifiers: &'a str,
}

impl<'a> Spelling<'a> {
    pub(super) fn parse(text: &'a str) -> Self {
        let mut parts = text.splitn(3, '/');
        let (Some(first), Some(terms), Some(modifiers)) =
            (parts.next(), parts.next(), parts.next())
        else {
            let (event, modifiers) = split_modifiers(text);
            return Self { core_pmu: None, event: event.to_owned(), modifiers };
        };
        // Some versions of perf put the modifiers inside the slashes.
        let (terms, inner_modifiers) = split_modifiers(terms);
        let modifiers = if modifiers.is_empty() { inner_modifiers } else { modifiers };
        let is_sampling = |term: &str| {
            SAMPLING_TERMS.contains(&term.split_once('=').map_or(term, |(key, _)| key))
        };
        let terms = Vec::from_iter(terms.split(',').filter(|term| !is_sampling(term))).join(",");
        let is_core = ["cpu", "armv", "apple_"].iter().any(|start| first.starts_with(start));
        let (core_pmu, event) = match (terms.is_empty(), is_core) {
            (true, _) => (None, first.to_owned()),
            (false, true) => (Some(first), terms),
            (false, false) => (None, format!("{first}/{terms}/")),
        };
        Self { core_pmu, event, modifiers }
    }

    /// The event in lower case, under simpleperf's name if it has several.
    pub(super) fn canonical_event(&self) -> String {
        let name = self.event.to_lowercase().replace('_', "-");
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
        base.to_owned()
    }
}

/// `cycles` and `Pu` from `cycles:Pu`. The colon in a tracepoint's name splits nothing.
fn split_modifiers(text: &str) -> (&str, &str) {
    let are_modifiers = |letters: &str| letters.chars().all(|c| "ukhpPGHSDIWeUKbRX".contains(c));
    text.rsplit_once(':').filter(|(_, letters)| are_modifiers(letters)).unwrap_or((text, ""))
}

/// A name as typed, reduced to what identifies the event: its lower-case base and its modifier.
pub(crate) fn canonical_event(typed: &str) -> (String, &'static str) {
    let spelling = Spelling::parse(typed.trim());
    let has = |letters: [char; 2]| spelling.modifiers.contains(letters);
    let modifier = match (has(['u', 'U']), has(['k', 'K'])) {
        (true, false) => ":u",
        (false, true) => ":k",
        _ => "",
    };
    (spelling.canonical_event(), modifier)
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
            ("cpu_core/cycles:ppu/", "cpu-cycles", ":u"),
            ("apple_icestorm_pmu/cycles/u", "cpu-cycles", ":u"),
            ("cycles/period=1000,call-graph=no/k", "cpu-cycles", ":k"),
            ("cpu-cycles/freq=99/", "cpu-cycles", ""),
            ("cpu/instructions,period=7/", "instructions", ""),
            ("cpu/event=0x3c,period=7,umask=1/", "event=0x3c,umask=1", ""),
            ("arm_dsu_0/cycles/", "arm-dsu-0/cycles/", ""),
            ("l1-dcache-refs", "l1-dcache-loads", ""),
            ("sched:sched_switch", "sched:sched-switch", ""),
            ("PERF_COUNT_SW_CPU_CLOCK:k", "cpu-clock", ":k"),
        ] {
            assert_eq!(canonical_event(typed), (base.to_owned(), modifier));
        }
    }
}
