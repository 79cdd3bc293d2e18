//! Threads as a reader chooses among them, and when they were active.

use indexmap::IndexMap;

use super::figures::Figures;
use crate::profile::{Costs, Profile, ThreadCosts};
use crate::text::counted;

/// One thread, or several where there are too many to list.
pub(crate) struct ThreadRow<'p> {
    pub(crate) label: String,
    /// The option that keeps just its samples.
    pub(crate) filter: Option<String>,
    pub(crate) figures: Figures<'p>,
    /// Indices into the threads.
    pub(crate) members: Vec<usize>,
}

/// At `most` so many rows, and one for the rest. `threads` are the profile's.
pub(crate) fn thread_rows<'p>(
    profile: &'p Profile,
    threads: &[ThreadCosts],
    most: usize,
) -> Vec<ThreadRow<'p>> {
    let mut by_name: IndexMap<&str, Vec<usize>> = IndexMap::new();
    threads
        .iter()
        .enumerate()
        .for_each(|(rank, it)| by_name.entry(&it.name).or_default().push(rank));
    let groups: Vec<Vec<usize>> = if threads.len() > most && by_name.len() > 1 {
        by_name.into_values().collect()
    } else {
        (0..threads.len()).map(|rank| vec![rank]).collect()
    };
    let row = |label, filter, members: Vec<usize>| {
        let costs: Costs = members.iter().map(|&rank| &threads[rank].costs).sum();
        ThreadRow { label, filter, figures: Figures::of_profile(profile, &costs), members }
    };
    let rows = groups.into_iter().map(|members| {
        let ThreadCosts { name, tid, .. } = &threads[members[0]];
        if members.len() == 1 {
            return row(format!("{name} (tid {tid})"), Some(format!("--tid {tid}")), members);
        }
        let filter = shlex::try_quote(name).ok().map(|name| format!("--comm {name}"));
        row(format!("{name} ({})", counted(members.len() as u64, "thread")), filter, members)
    });
    let mut rows = profile.ranked(rows, |row| &row.figures.costs);
    if rows.len() > most {
        let members: Vec<usize> = rows.drain(most..).flat_map(|row| row.members).collect();
        rows.push(row(counted(members.len() as u64, "other thread"), None, members));
    }
    rows
}

/// The samples of some threads over time.
pub(crate) struct Activity {
    /// The length of an interval, in nanoseconds.
    pub(crate) interval: u64,
    /// For each row of threads, the samples in each interval from the first sample on.
    pub(crate) samples: Vec<Vec<u64>>,
}

impl Activity {
    /// `None` if samples have no times.
    pub(crate) fn new(
        profile: &Profile,
        threads: &[ThreadCosts],
        rows: &[ThreadRow],
    ) -> Option<Self> {
        // With fewer samples than this in an interval, chance would draw a pattern.
        const LEAST_SAMPLES: u64 = 8;
        let duration = Some(profile.duration()).filter(|&duration| duration > 0)?;
        let busiest = rows.iter().map(|row| row.figures.costs.samples()).max()?;
        // The recording's own intervals are powers of two as well, so each falls into one of these.
        let interval = (duration / (busiest / LEAST_SAMPLES).clamp(16, 256)).next_power_of_two();
        let last = duration / interval;
        let of_row = |row: &ThreadRow| {
            let mut samples = vec![0; last as usize + 1];
            let parts = row.members.iter().flat_map(|&rank| &threads[rank].parts);
            for &(time, count) in parts.flat_map(|(.., thread)| &thread.activity) {
                samples[last.min(time / interval) as usize] += u64::from(count);
            }
            samples
        };
        Some(Self { interval, samples: rows.iter().map(of_row).collect() })
    }
}
