//! The profile's events: gathered from all recordings, chosen by name, and put in order.

use anyhow::{Result, bail, ensure};
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use crate::costs::{Costs, Hotness, percent};
use crate::diagnostic::EventNote;
use crate::recording::{Cores, Cost, RecordedEvent, Recording, canonical_event};
use crate::text::some_of;

const DISPLAY_ORDER: [&str; 11] = [
    "cpu-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "instructions",
    "branch-instructions",
    "branch-misses",
    "cache-references",
    "cache-misses",
    "task-clock",
    "context-switches",
    "page-faults",
];
const BEST_PRIMARY: [&str; 4] = ["cpu-cycles", "raw-cpu-cycles", "cpu-clock", "task-clock"];

/// The most events in one profile, since every figure has a column or a row for each.
const MOST_EVENTS: usize = 256;

pub(crate) struct Event {
    /// With `:u` or `:k` where it is so restricted.
    pub(crate) name: String,
    pub(super) base: String,
    pub(super) modifier: &'static str,
    /// One for each recording that has it, and on a hybrid CPU for each kind of core.
    pub(super) series: Vec<Series>,
    indices: Vec<usize>,
}

pub(super) struct Series {
    /// Its index in [`Costs`].
    pub(super) index: usize,
    pub(super) recording: usize,
    /// Its index among that recording's events.
    pub(super) position: usize,
    pub(super) recorded: RecordedEvent,
    has_samples: bool,
}

impl Series {
    /// The kinds of core that any of these series of one recording was counted on.
    pub(super) fn cores<'a>(series: impl IntoIterator<Item = &'a Self>) -> Cores {
        Cores::union(series.into_iter().map(|series| series.recorded.cores))
    }

    /// Whether the two were recorded together, and restricted alike.
    pub(super) fn is_comparable(&self, other: &Self) -> bool {
        (self.recording, self.recorded.modifier) == (other.recording, other.recorded.modifier)
    }
}

impl Event {
    pub(crate) fn of(&self, costs: &Costs) -> Cost {
        costs.of_series(&self.indices)
    }

    /// The percentage of `whole` that `part` is.
    pub(crate) fn share(&self, part: &Costs, whole: &Costs) -> f64 {
        percent(self.of(part).count, self.of(whole).count)
    }

    pub(crate) fn hotness(&self, part: &Costs, whole: &Costs) -> Option<Hotness> {
        Hotness::of(self.of(part).count, self.of(whole).count)
    }

    /// Whether it counts nanoseconds.
    pub(crate) fn is_time(&self) -> bool {
        self.base.starts_with("cpu-clock") || self.base.starts_with("task-clock")
    }

    /// Whether samples fall on the very instruction that caused them.
    pub(crate) fn is_precise(&self) -> bool {
        self.series.iter().all(|series| series.recorded.precise || !series.has_samples)
    }

    /// Whether its samples land behind the instruction that caused them. A fault or a tracepoint
    /// stops the program at the very instruction.
    pub(crate) fn skids(&self) -> bool {
        !self.is_precise() && !self.base.ends_with("-faults") && !self.base.contains(':')
    }

    /// Whether it counts time or cycles, so that its samples show what the processor waits for.
    pub(crate) fn measures_duration(&self) -> bool {
        self.is_time()
            || BEST_PRIMARY.contains(&self.base.as_str())
            || self.base.starts_with("cpu_clk_unhalted")
    }

    /// What `costs` has of this event alone.
    pub(crate) fn part_of(&self, costs: &Costs) -> Costs {
        let mut part = Costs::default();
        let series = self.indices.iter().map(|&series| (series, costs.of_series(&[series])));
        series
            .filter(|(_, cost)| cost.samples > 0)
            .for_each(|(series, cost)| part.add(series, cost));
        part
    }

    /// How far sums over single instructions, such as overheads, can be trusted.
    pub(crate) fn skid_remark(&self) -> &'static str {
        if self.is_precise() {
            "from precise samples"
        } else {
            "an estimate: samples skid onto later instructions"
        }
    }

    /// For each event of a recording, its series, unless it was left out.
    pub(super) fn series_of(
        events: &[Self],
        number: usize,
        recording: &Recording,
    ) -> Vec<Option<usize>> {
        let mut indices = vec![None; recording.events.len()];
        let own = events
            .iter()
            .flat_map(|event| &event.series)
            .filter(|series| series.recording == number);
        own.for_each(|series| indices[series.position] = Some(series.index));
        indices
    }

    /// Its series, recording by recording.
    pub(super) fn by_recording(&self) -> impl Iterator<Item = &[Series]> {
        self.series.chunk_by(|one, next| one.recording == next.recording)
    }

    fn is_spelled(&self, base: &str) -> bool {
        let spellings = self.series.iter().filter_map(|series| series.recorded.spelled.as_ref());
        spellings.chain([&self.base]).any(|spelling| canonical_event(spelling).0 == base)
    }
}

/// The events that have samples and are `wanted`; all of them if none is.
pub(super) fn gather(recordings: &[Recording], wanted: &[String]) -> Result<Vec<Event>> {
    let mut events = IndexMap::new();
    for (number, recording) in recordings.iter().enumerate() {
        let mut sampled = vec![false; recording.events.len()];
        recording.hits.iter().for_each(|hit| sampled[hit.event as usize] = true);
        let name_of = |event: &RecordedEvent| format!("{}{}", event.base, event.modifier);
        let with_samples = recording.events.iter().zip(&sampled).filter(|(_, sampled)| **sampled);
        let with_samples: FxHashSet<_> = with_samples.map(|(event, _)| name_of(event)).collect();
        for (position, recorded) in recording.events.iter().enumerate() {
            // A kind of core that counted an event but gave no sample still belongs in its ratios.
            let name = name_of(recorded);
            if !with_samples.contains(&name) {
                continue;
            }
            let (base, modifier) = (recorded.base.clone(), recorded.modifier);
            let event = events.entry(name.clone()).or_insert(Event {
                name,
                base,
                modifier,
                series: Vec::new(),
                indices: Vec::new(),
            });
            event.series.push(Series {
                index: 0,
                recording: number,
                position,
                recorded: recorded.clone(),
                has_samples: sampled[position],
            });
        }
    }
    let mut events: Vec<Event> = events.into_values().collect();
    events.sort_by_key(|event| {
        DISPLAY_ORDER.iter().position(|base| *base == event.base).unwrap_or(usize::MAX)
    });
    if !wanted.is_empty() {
        let chosen = wanted
            .iter()
            .map(|typed| find(&events, typed, recordings))
            .collect::<Result<Vec<_>>>()?;
        events = events
            .into_iter()
            .enumerate()
            .filter(|(index, _)| chosen.contains(index))
            .map(|(_, event)| event)
            .collect();
    }
    ensure!(
        events.len() <= MOST_EVENTS,
        "{}: there are more than {MOST_EVENTS} events; choose some with -e",
        paths(recordings)
    );
    let mut indices = 0..;
    for event in &mut events {
        event.series.iter_mut().zip(&mut indices).for_each(|(series, index)| series.index = index);
        event.indices = event.series.iter().map(|series| series.index).collect();
    }
    Ok(events)
}

/// A bare name also finds its `:u` form, unless the unrestricted event is there.
fn find(events: &[Event], typed: &str, recordings: &[Recording]) -> Result<usize> {
    let (base, modifier) = canonical_event(typed);
    let with = |modifier| {
        events.iter().position(|event| event.modifier == modifier && event.is_spelled(&base))
    };
    if let Some(index) = with(modifier).or_else(|| with(":u").filter(|_| modifier.is_empty())) {
        return Ok(index);
    }
    let present: Vec<_> = events.iter().map(|event| &event.name).collect();
    let remedy = match events {
        [] => "none has samples, or passes --dso, --pid, --tid and --comm".to_owned(),
        _ => format!("choose from: {}", some_of(&present, 40)),
    };
    bail!("{}: `{typed}` is not among the events in use; {remedy}", paths(recordings))
}

/// The event behind hotness and ranking. `placed` is what fell on code with a graph.
pub(super) fn choose_primary(
    events: &[Event],
    typed: Option<&str>,
    placed: &Costs,
    recordings: &[Recording],
) -> Result<Option<usize>> {
    let hits = |event: &Event| event.of(placed).samples > 0;
    let Some(typed) = typed else {
        let preference = |event: &Event| {
            BEST_PRIMARY.iter().position(|base| *base == event.base).unwrap_or(usize::MAX)
        };
        return Ok((0..events.len())
            .min_by_key(|&index| (!hits(&events[index]), preference(&events[index]))));
    };
    let index = find(events, typed, recordings)?;
    ensure!(
        hits(&events[index]) || !events.iter().any(hits),
        "{}: no sample of the primary event `{}` fell on code with a graph; choose from: {}",
        paths(recordings),
        events[index].name,
        names(events.iter().filter(|event| hits(event)))
    );
    Ok(Some(index))
}

/// What a reader must know before comparing one column with another.
pub(super) fn notes(events: &[Event], recordings: &[Recording]) -> Vec<EventNote> {
    let mut notes = Vec::new();
    let source = |event: &Event| {
        let paths = event.by_recording().map(|series| recordings[series[0].recording].path.clone());
        (event.name.clone(), Vec::from_iter(paths))
    };
    let sources: Vec<_> = events.iter().map(source).collect();
    if sources.windows(2).any(|pair| pair[0].1 != pair[1].1) {
        notes.push(EventNote::DifferentRuns(sources));
    }
    let mut by_base: IndexMap<&str, Vec<String>> = IndexMap::new();
    events
        .iter()
        .for_each(|event| by_base.entry(&event.base).or_default().push(event.name.clone()));
    notes.extend(by_base.into_values().filter(|alike| alike.len() > 1).map(EventNote::KeptApart));
    for event in events {
        if event.by_recording().any(|series| Series::cores(series) != Cores::ALL) {
            notes.push(EventNote::SomeCoresOnly(event.name.clone()));
        }
    }
    if events.iter().any(|event| event.base == "sched:sched_switch") && events.len() > 1 {
        notes.push(EventNote::SleepNotCounted);
    }
    notes
}

fn names<'a>(events: impl Iterator<Item = &'a Event>) -> String {
    events.map(|event| event.name.as_str()).collect::<Vec<_>>().join(", ")
}

pub(super) fn paths<'a>(recordings: impl IntoIterator<Item = &'a Recording>) -> String {
    recordings
        .into_iter()
        .map(|recording| recording.path.display().to_string())
        .collect::<Vec<_>>()
        .join(", ")
}
