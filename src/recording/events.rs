//! Which events a recording's attrs stand for.
//!
//! Every recorder spells events differently, so the number decides wherever it has a fixed meaning.

use indexmap::{IndexMap, IndexSet};
use linux_perf_event_reader::AttrFlags;
use rustc_hash::FxHashMap;

use super::attrs::Attr;
use super::event_number::{CACHE, EventNumber, FIRST_PMU, HARDWARE, RAW, generic_event_called};
use super::features::Features;
use super::spelling::Spelling;
use crate::graph::Family;

/// An event as one recording has it. A hybrid CPU has one of the same name for each kind of core.
#[derive(Clone, Debug)]
pub(crate) struct RecordedEvent {
    /// simpleperf's spelling, without `:u` or `:k`.
    pub(crate) base: String,
    /// `""`, `":u"` or `":k"`.
    pub(crate) modifier: &'static str,
    /// What the recorder called it.
    pub(crate) spelled: Option<String>,
    /// The kinds of core that counted it.
    pub(crate) cores: Cores,
    /// Whether the kernel marked its samples as free of skid.
    pub(crate) precise: bool,
    /// Whether it was counted together with the recording's other grouped events.
    pub(crate) grouped: bool,
    /// Time enabled over time running, where samples carry them.
    pub(crate) scale: Option<f64>,
}

/// A set of the kinds of core in one recording, as bits. The default is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Cores(u8);

impl Cores {
    pub(crate) const ALL: Self = Self(u8::MAX);
    const MOST_KINDS: usize = 8;

    /// One of `count` kinds. The last takes all the spare bits, so that together they are `ALL`.
    fn one_of(index: usize, count: usize) -> Self {
        let last = count.min(Self::MOST_KINDS) - 1;
        if index < last { Self(1 << index) } else { Self(u8::MAX << last) }
    }

    pub(crate) fn union(sets: impl IntoIterator<Item = Self>) -> Self {
        Self(sets.into_iter().fold(0, |bits, set| bits | set.0))
    }

    pub(crate) fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

/// The distinct events of `attrs`, and the event of each attr.
pub(super) fn identify(
    attrs: &[Attr],
    features: &Features,
    family: Option<Family>,
) -> (Vec<RecordedEvent>, Vec<u32>) {
    let spelled = recorded_names(attrs, features);
    let spellings: Vec<_> = spelled.iter().map(|text| text.map(Spelling::parse)).collect();
    let cores = cores(attrs, &spellings, features);
    let mut openings = Openings::default();
    let mut events = IndexMap::new();
    let mut of_attr = Vec::new();
    for (index, attr) in attrs.iter().enumerate() {
        let mut base = name(attr.number, spellings[index].as_ref(), family);
        let modifier =
            match attr.flags.intersection(AttrFlags::EXCLUDE_USER | AttrFlags::EXCLUDE_KERNEL) {
                AttrFlags::EXCLUDE_KERNEL => ":u",
                AttrFlags::EXCLUDE_USER => ":k",
                _ => "",
            };
        // Linux perf can open an event twice, and each then counts all of it. simpleperf repeats one
        // only for other CPUs.
        let opening = openings.count(&base, modifier, cores[index]);
        if opening > 1 && !features.by_simpleperf {
            base = format!("{base}-{opening}");
        }
        let entry = events.entry((base.clone(), modifier, cores[index]));
        of_attr.push(entry.index() as u32);
        entry.or_insert(RecordedEvent {
            base,
            modifier,
            spelled: spelled[index].map(str::to_owned),
            cores: cores[index],
            precise: false,
            grouped: attr.reads_group(),
            scale: None,
        });
    }
    (events.into_values().collect(), of_attr)
}

/// What the recorder called each attr. Attrs of one number take the names of that number in turn.
fn recorded_names<'a>(attrs: &[Attr], features: &'a Features) -> Vec<Option<&'a str>> {
    let mut names: FxHashMap<EventNumber, (Vec<&str>, usize)> = FxHashMap::default();
    for (number, name) in &features.event_names {
        names.entry(*number).or_default().0.push(name);
    }
    let next_name = |attr: &Attr| {
        let (names, taken) = names.get_mut(&attr.number)?;
        *taken += 1;
        names.get(*taken - 1).or(names.first()).copied()
    };
    attrs.iter().map(next_name).collect()
}

fn name(number: EventNumber, spelling: Option<&Spelling>, family: Option<Family>) -> String {
    let canonical = spelling.map(Spelling::canonical_event).unwrap_or_default();
    // An Arm core's PMU has no fixed type, and other PMUs use the same configs for other things.
    let is_of_arm_core = |name: &&str| {
        let pmu = spelling.and_then(|spelling| spelling.core_pmu);
        family == Some(Family::Arm) && number.kind == RAW
            || pmu.is_some_and(|pmu| pmu.starts_with("armv"))
            || family == Some(Family::Arm) && name.strip_prefix("raw-") == Some(&canonical)
    };
    (number.generic_name())
        .or_else(|| number.arm_name().filter(is_of_arm_core).map(str::to_owned))
        // Newer perf opens `cycles` and its like by the PMU's own number for them.
        .or_else(|| generic_event_called(&canonical))
        .or_else(|| spelling.map(|it| it.event.clone()).filter(|event| !event.is_empty()))
        .unwrap_or_else(|| number.numeric_name())
}

/// The cores that each attr counts on. Each kind of core in a hybrid CPU has a PMU of its own.
fn cores(attrs: &[Attr], spellings: &[Option<Spelling>], features: &Features) -> Vec<Cores> {
    let mut named_pmus = spellings.iter().flatten().filter_map(|spelling| spelling.core_pmu);
    let is_intel_hybrid =
        features.is_hybrid || named_pmus.clone().any(|pmu| pmu.starts_with("cpu_"));
    let is_hybrid = is_intel_hybrid || named_pmus.any(|pmu| pmu.starts_with("apple_"));
    let pmu_of = |attr: &Attr| match attr.number.kind {
        HARDWARE | CACHE => Some((attr.number.config >> 32) as u32).filter(|&pmu| pmu != 0),
        // Intel's large cores have the raw type for their own. Elsewhere it reaches every core.
        RAW if is_intel_hybrid => Some(RAW),
        pmu @ FIRST_PMU.. => Some(pmu),
        _ => None,
    };
    let pmus: IndexSet<u32> = attrs.iter().filter_map(pmu_of).collect();
    let kinds = pmus.len().max(if is_hybrid { 2 } else { 1 });
    let of_attr = |attr| match pmu_of(attr).and_then(|pmu| pmus.get_index_of(&pmu)) {
        Some(index) => Cores::one_of(index, kinds),
        None => Cores::ALL,
    };
    attrs.iter().map(of_attr).collect()
}

/// How often each event has been opened so far, on each kind of core.
#[derive(Default)]
struct Openings(FxHashMap<(String, &'static str), [u32; Cores::MOST_KINDS]>);

impl Openings {
    /// Counts one more opening, and says which it is.
    fn count(&mut self, base: &str, modifier: &'static str, cores: Cores) -> u32 {
        let counts = self.0.entry((base.to_owned(), modifier)).or_default();
        let kinds = (0..Cores::MOST_KINDS).filter(|kind| cores.0 >> kind & 1 == 1);
        let opening = kinds.clone().map(|kind| counts[kind]).max().unwrap_or(0) + 1;
        kinds.for_each(|kind| counts[kind] = opening);
        opening
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_have_simpleperfs_names() {
        for (kind, config, spelled, family, expected) in [
            (3, 0x1_0000, None, Family::X86, "L1-dcache-load-misses"),
            (0, 8 << 32 | 1, None, Family::X86, "instructions"),
            (4, 0x11, None, Family::Arm, "raw-cpu-cycles"),
            (4, 0x11, None, Family::X86, "r11"),
            (4, 0x76, Some("cycles/period=9/u"), Family::X86, "cpu-cycles"),
            (8, 0x08, Some("inst_retired"), Family::Arm, "raw-inst-retired"),
            (8, 0x08, Some("armv9_cortex_x2/event=8/"), Family::Arm, "raw-inst-retired"),
            (9, 0x11, Some("arm_dsu_0/cycles/"), Family::Arm, "arm_dsu_0/cycles/"),
        ] {
            let spelling = spelled.map(Spelling::parse);
            assert_eq!(
                name(EventNumber { kind, config }, spelling.as_ref(), Some(family)),
                expected
            );
        }
    }
}
