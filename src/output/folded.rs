//! Folded stacks, which every flame graph tool reads: `thread;root;…;leaf COUNT`.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use rustc_hash::FxHashMap;

use crate::text::printable;
use crate::view::{StacksView, View};

pub(crate) fn write(view: View, out: &mut impl Write) -> Result<()> {
    let stacks = StacksView::new(view, |_| true);
    let paths = &stacks.paths;
    // The callables' names, and then the threads'. Whatever reads alike has one rank, and so one line.
    let names = stacks.names().into_iter().chain(paths.threads.iter().map(|it| it.name.clone()));
    let names: Vec<String> = names.map(|name| as_frame(&name)).collect();
    let mut sorted: Vec<&str> = names.iter().map(String::as_str).collect();
    sorted.sort_unstable();
    sorted.dedup();
    let ranks: Vec<u32> =
        names.iter().map(|name| sorted.partition_point(|it| *it < name.as_str()) as u32).collect();

    let mut counts: FxHashMap<Vec<u32>, u64> = FxHashMap::default();
    for path in stacks.selected().filter(|path| view.profile.weight(&path.costs) > 0) {
        let thread = ranks[paths.callables.len() + path.thread];
        let frames = [thread].into_iter().chain(paths.steps(path).map(|step| ranks[step.callable]));
        let count = counts.entry(frames.collect()).or_default();
        *count = count.saturating_add(view.profile.weight(&path.costs));
    }
    for (frames, count) in BTreeMap::from_iter(counts) {
        let names: Vec<&str> = frames.iter().map(|&rank| sorted[rank as usize]).collect();
        writeln!(out, "{} {count}", names.join(";"))?;
    }
    Ok(())
}

/// The format has no way to quote its separators.
fn as_frame(name: &str) -> String {
    if name.is_empty() { "[unnamed]".to_owned() } else { printable(name).replace(';', ":") }
}
