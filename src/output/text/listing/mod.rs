//! A method's code in address order, with its costs, loops and jumps. Cold stretches are folded.

mod arrows;
mod layout;
mod rows;

use super::cells::{self, title};
use super::page::{Cell, DIM, Page};
use crate::view::{MethodView, hot_instructions};
use layout::lay_out;
use rows::{Body, Formatter, Row};

/// What the code and its IR need at least, beside the figures.
const CODE_WIDTH: usize = 52;

pub(super) fn write(page: &mut Page, of: MethodView, all: bool) {
    let method = of.method;
    let has_cycles = method.branches().is_some_and(|branches| !branches.cycles.is_empty());
    let mut events = cells::events_by_importance(of.view.profile);
    let room = page.width().saturating_sub(CODE_WIDTH + if has_cycles { 18 } else { 0 });
    let left_out = events.split_off((room / 8).clamp(1, events.len().max(1)).min(events.len()));
    let shown =
        if all { vec![true; method.graph.instructions.len()] } else { hot_instructions(of) };

    let remark = if shown.contains(&false) {
        "shares of the method; --all unfolds the rest"
    } else {
        "shares of the method"
    };
    page.heading("Listing", remark);
    if !left_out.is_empty() {
        let names: Vec<_> = left_out.iter().map(|event| event.name.as_str()).collect();
        let names = names.join(", ");
        let text = format!("No room for {names}: widen the terminal, or choose events with -e.");
        page.paragraph("", &text, DIM);
    }
    let mut titles: Vec<String> = events.iter().map(|event| event.name.clone()).collect();
    if titles.iter().map(|title| title.len().max(7) + 1).sum::<usize>() > room {
        let legend: Vec<_> = titles
            .iter_mut()
            .zip(1..)
            .map(|(name, n)| format!("[{n}] {}", std::mem::replace(name, format!("[{n}]"))))
            .collect();
        page.paragraph("", &legend.join("  "), DIM);
    }
    if has_cycles {
        titles.extend(["cycles", "IPC"].map(str::to_owned));
    }
    let figures = titles.iter().map(title).collect();
    let mut rows = vec![Row { figures, depth: 0, body: Body::Remark(Cell::default()) }];
    let formatter = Formatter { of, loops: of.loops(), events, has_cycles };
    rows.extend(of.listing(&shown).into_iter().map(|(at, row)| formatter.row(at, row)));
    lay_out(page, of, &rows);
}
