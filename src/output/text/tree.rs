//! The call tree from the top, or the callers and callees of METHOD.

use super::cells::{self, title};
use super::page::{Cell, Column, DIM, PLAIN, Page};
use crate::profile::Function;
use crate::profile::call_tree::{Direction, Limits};
use crate::view::{Figure, FrameKind, StacksView, TreeRow, View};

const LEAST_SHARE: f64 = 0.5;
const MOST_ROWS: usize = 400;

/// Each row has up to `top` rows directly below it. `all` leaves nothing out.
pub(super) fn write(page: &mut Page, view: View, top: Option<usize>, all: bool) {
    let profile = view.profile;
    let limits = Limits {
        least_share: if all { 0.0 } else { LEAST_SHARE },
        most_nodes: if all { usize::MAX } else { MOST_ROWS },
        most_children: top.unwrap_or(usize::MAX),
    };
    // A function that is too small for a row needs no debug info, unless METHOD sets the scale.
    let stacks = StacksView::new(view, |function: Function| {
        let total = function.total_costs().unwrap_or(function.costs());
        let mut shares = profile.events.iter().map(|event| event.share(total, &profile.total));
        view.query().is_some() || shares.any(|share| share >= limits.least_share)
    });
    let event = profile.primary_event().map_or("", |event| &event.name);
    let callees = stacks.tree(Direction::ToCallees, limits);
    if let Some(query) = view.query() {
        page.heading(&format!("Callers of {}", query.typed), &format!("shares of {event}"));
        write_rows(page, &stacks.tree(Direction::ToCallers, limits), false);
        page.heading(&format!("Callees of {}", query.typed), "self: in that frame itself");
    } else {
        page.heading("Call tree", &format!("shares of {event}; self: in that frame itself"));
    }
    write_rows(page, &callees, true);

    page.gap();
    let mut notes = vec![Figure::legend()];
    if callees.iter().any(|row| row.total.is_lower_bound) {
        notes.push(Figure::LOWER_BOUND_LEGEND.to_owned());
    }
    if !profile.has_stacks() {
        notes.push("The recording has no call stacks; record with -g to get callers".to_owned());
    }
    page.paragraph("", &format!("{}.", notes.join(". ")), DIM);
}

fn write_rows(page: &mut Page, rows: &[TreeRow], with_own: bool) {
    let mut children = vec![Vec::new(); rows.len() + 1];
    for (index, row) in rows.iter().enumerate() {
        children[row.parent.map_or(0, |parent| parent + 1)].push(index);
    }
    for siblings in &mut children {
        let order =
            |row: &TreeRow| (row.kind == FrameKind::Rest, u64::MAX - row.total.primary().count);
        siblings.sort_by_key(|&index| order(&rows[index]));
    }
    // Deeper rows start again at the left, and say how deep they are.
    let most_levels = (page.width() - 20) / 4;

    let mut table =
        vec![vec![title("total"), title(if with_own { "self" } else { "" }), title("function")]];
    // For each level above the row, the siblings that are still to come.
    let mut levels = vec![children[0].iter()];
    while let Some(siblings) = levels.last_mut() {
        let Some(&index) = siblings.next() else {
            levels.pop();
            continue;
        };
        let (row, depth) = (&rows[index], levels.len() - 1);
        let hidden = depth.saturating_sub(1) / most_levels * most_levels;
        let mut text = if hidden > 0 { format!("+{hidden} ") } else { String::new() };
        for (level, siblings) in levels.iter().enumerate().skip(hidden + 1) {
            text += match (level == depth, siblings.len() > 0) {
                (true, true) => "├ ",
                (true, false) => "└ ",
                (false, true) => "│ ",
                (false, false) => "  ",
            };
        }
        let mark = match (row.kind == FrameKind::Inlined, row.is_inferred) {
            (true, true) => " (inlined, inferred)",
            (true, false) => " (inlined)",
            (false, true) => " (inferred)",
            (false, false) => "",
        };
        let room = page.width().saturating_sub(21 + text.chars().count() + mark.len());
        text = text + &Cell::name(&row.label, PLAIN).cut_to(room) + mark;
        let is_real = matches!(row.kind, FrameKind::Function | FrameKind::Inlined);
        let own = if with_own && is_real { cells::primary(&row.own) } else { Cell::default() };
        table.push(vec![
            cells::primary(&row.total),
            own,
            Cell::new(text, if is_real { PLAIN } else { DIM }),
        ]);
        levels.push(children[index + 1].iter());
    }
    page.table(&[Column::Right, Column::Right, Column::Flexible], &table);
}
