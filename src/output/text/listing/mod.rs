//! A method's code in address order, with its costs, loops and jumps. Cold stretches are folded.

mod arrows;
mod layout;
mod rows;

use super::cells::{self, title};
use super::page::{Cell, DIM, Page};
use crate::profile::{Costs, Method, Profile, Query};
use layout::lay_out;
pub(super) use rows::origins_text;
use rows::{Body, Builder, Row};

/// Percentages of the listed code, in any event: a block from this one is shown whole unless it
/// is long, and an instruction from that one with its neighbours.
const HOT_BLOCK: f64 = 1.0;
const HOT_INSTRUCTION: f64 = 0.5;
const LONG_BLOCK: usize = 48;
const NEIGHBOURS: usize = 3;
/// What the code and its IR need at least, beside the figures.
const CODE_WIDTH: usize = 52;

/// With a `callee`, only what was inlined from it is shown.
pub(super) fn write(
    page: &mut Page,
    profile: &Profile,
    method: &Method,
    callee: Option<&Query>,
    all: bool,
) {
    let has_cycles = method.branches.as_ref().is_some_and(|branches| !branches.cycles.is_empty());
    let mut events = cells::events_by_importance(profile);
    let room = page.width().saturating_sub(CODE_WIDTH + if has_cycles { 18 } else { 0 });
    let left_out = events.split_off((room / 8).clamp(1, events.len().max(1)).min(events.len()));
    let shown = if all {
        vec![true; method.graph.instructions.len()]
    } else {
        choose(profile, method, callee)
    };
    let mut builder = Builder {
        profile,
        method,
        events,
        has_cycles,
        origins: method.graph.slow_path_origins(),
        rows: Vec::new(),
    };
    let mut start = 0;
    for stretch in shown.chunk_by(|a, b| a == b) {
        let range = start..start + stretch.len();
        start = range.end;
        if stretch[0] { builder.add_code(range) } else { builder.add_fold(range) }
    }

    let remark = if shown.contains(&false) {
        "shares of the method; --all unfolds the rest"
    } else {
        "shares of the method"
    };
    page.heading("Listing", remark);
    if !left_out.is_empty() {
        let names: Vec<_> = left_out.iter().map(|event| event.name.as_str()).collect();
        page.paragraph(
            "",
            &format!(
                "No room for {}: widen the terminal, or choose events with -e.",
                names.join(", ")
            ),
            DIM,
        );
    }
    let mut titles: Vec<String> = builder.events.iter().map(|event| event.name.clone()).collect();
    if titles.iter().map(|title| title.len().max(7) + 1).sum::<usize>() > room {
        let legend: Vec<_> = titles
            .iter_mut()
            .zip(1..)
            .map(|(name, n)| format!("[{n}] {}", std::mem::replace(name, format!("[{n}]"))))
            .collect();
        page.paragraph("", &legend.join("  "), DIM);
    }
    titles.extend(["cycles", "IPC"].into_iter().filter(|_| has_cycles).map(str::to_owned));
    builder.rows.insert(
        0,
        Row {
            figures: titles.iter().map(title).collect(),
            depth: 0,
            body: Body::Remark(Cell::default()),
        },
    );
    lay_out(page, method, &builder.rows);
}

/// Which instructions to show.
fn choose(profile: &Profile, method: &Method, callee: Option<&Query>) -> Vec<bool> {
    let graph = &method.graph;
    let count = graph.instructions.len();
    let wanted: Vec<bool> = (0..count)
        .map(|index| callee.is_none_or(|callee| method.is_inlined_from(index, callee)))
        .collect();
    let whole: Costs =
        method.sampled().filter(|&(index, _)| wanted[index]).map(|(_, costs)| costs).sum();
    let reaches = |costs: &Costs, least: f64| {
        profile.events.iter().any(|event| event.share(costs, &whole) >= least)
    };
    let all_runs: u64 =
        method.branches.iter().flat_map(|branches| &branches.runs).map(|run| run.count).sum();
    let mut shown = vec![false; count];
    for (index, instruction) in
        graph.instructions.iter().enumerate().filter(|&(index, _)| wanted[index])
    {
        let block = instruction.block;
        shown[index] |= graph.blocks[block].instructions.len() <= LONG_BLOCK
            && !graph.is_slow_path(block)
            && reaches(&method.block_costs[block], HOT_BLOCK);
        if reaches(&method.instruction_costs[index], HOT_INSTRUCTION)
            || method.calls.contains_key(&index)
        {
            shown[index.saturating_sub(NEIGHBOURS)..count.min(index + NEIGHBOURS + 1)].fill(true);
        }
    }
    let runs = method.branches.iter().flat_map(|branches| &branches.runs);
    runs.filter(|run| wanted[run.last] && run.count * 200 >= all_runs)
        .for_each(|run| shown[run.first..=run.last].fill(true));
    // A fold takes a line itself.
    for stretch in shown.chunk_by_mut(|a, b| a == b).filter(|stretch| stretch.len() <= NEIGHBOURS) {
        stretch.fill(true);
    }
    shown
}
