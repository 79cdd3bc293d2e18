//! What a reader must know before comparing the figures of one event with those of another.

use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum EventNote {
    /// The events do not all come from the same recordings. Has those of each event.
    DifferentRuns(Vec<(String, Vec<PathBuf>)>),
    /// These are one event under different restrictions, such as `:u` and `:k`.
    KeptApart(Vec<String>),
    /// Not every kind of core in a hybrid CPU counted this event.
    SomeCoresOnly(String),
    /// One of the events is the scheduler's switch, whose figures are not time.
    SleepNotCounted,
}

impl EventNote {
    /// Its sentence. A report that gets shared must ask for it without local paths.
    pub(super) fn words(&self, with_paths: bool) -> String {
        match self {
            Self::DifferentRuns(sources) if with_paths => {
                let sources = sources.iter().map(|(event, paths)| {
                    let paths = Vec::from_iter(paths.iter().map(|path| path.to_string_lossy()));
                    format!("{event} from {}", paths.join(", "))
                });
                format!("the events cover different runs: {}", Vec::from_iter(sources).join("; "))
            }
            Self::DifferentRuns(_) => "the events cover different runs".to_owned(),
            Self::KeptApart(events) => {
                format!("{} count different things, and are kept apart", events.join(", "))
            }
            Self::SomeCoresOnly(event) => format!(
                "{event} was counted on only some of a hybrid CPU's cores, and its ratios are of \
                 those cores"
            ),
            Self::SleepNotCounted => "sched:sched_switch counts the switches away from the CPU; \
                                      time asleep is in no figure. After --trace-offcpu, \
                                      simpleperf's report_html.py shows it"
                .to_owned(),
        }
    }
}
