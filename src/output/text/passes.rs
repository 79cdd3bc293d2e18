//! `--passes`: which compiler pass made the hot code of a method, and why it stayed.

use super::page::{ACCENT, BOLD, DIM, PLAIN, Page};
use crate::graph::Origin;
use crate::text::counted;
use crate::view::{Deed, IrRow, MethodView, Passes};

/// Of the hot instructions, and of the colder ones that have a reason.
const MOST_INSTRUCTIONS: usize = 30;
/// As wide as the figure before an instruction.
const INDENT: &str = "          ";

pub(super) fn write(page: &mut Page, of: MethodView, all: bool) {
    let Some(passes) = of.passes() else {
        let why = match of.method.graph.origin {
            Origin::Dump => "The dump has no passes of it before the machine code.",
            Origin::MachineCode => "It has no passes, since its graph is not from the dump.",
        };
        page.gap();
        return page.paragraph("  ", why, PLAIN);
    };
    write_instructions(page, &passes, all);
    write_loops(page, &passes, all);
}

fn write_instructions(page: &mut Page, passes: &Passes, all: bool) {
    let most = if all { usize::MAX } else { MOST_INSTRUCTIONS };
    let [hot, explained] = passes.hot_and_explained(all);
    if !hot.is_empty() {
        page.heading("Hot IR", "share of the method, and the passes that made and changed each");
    }
    for row in hot.iter().take(most) {
        write_title(page, passes, row);
        for deed in passes.life(row.id).chain(passes.sibling_deeds(row.id)) {
            write_deed(page, INDENT, &deed);
        }
        write_reason(page, passes, row);
    }
    if !explained.is_empty() {
        page.heading("Colder IR that has a reason", "");
    }
    for row in explained.iter().take(most) {
        write_title(page, passes, row);
        for deed in passes.life(row.id).take(1).chain(passes.sibling_deeds(row.id)) {
            write_deed(page, INDENT, &deed);
        }
        write_reason(page, passes, row);
    }
    let left_out = hot.len().saturating_sub(most) + explained.len().saturating_sub(most);
    if left_out > 0 {
        let text = format!("--all shows {}.", counted(left_out as u64, "more instruction"));
        page.paragraph("  ", &text, DIM);
    }
}

fn write_title(page: &mut Page, passes: &Passes, row: &IrRow) {
    let graph = passes.of.method.graph;
    let block = &graph.blocks[row.block];
    let around = block.innermost_loop.map(|index| format!(", loop {}", graph.loop_name(index)));
    let text = format!("{}  ({}{})", row.text, block.name, around.unwrap_or_default());
    page.paragraph(&format!("{:>8}  ", row.figures.primary()), &text, BOLD);
}

fn write_reason(page: &mut Page, passes: &Passes, row: &IrRow) {
    if let Some(reason) = passes.reason(row.id) {
        page.paragraph(&format!("{INDENT}Why: "), &reason.text, ACCENT);
    }
}

fn write_deed(page: &mut Page, indent: &str, deed: &Deed) {
    page.paragraph(&format!("{indent}· "), &format!("{} {}", deed.pass, deed.text), PLAIN);
}

fn write_loops(page: &mut Page, passes: &Passes, all: bool) {
    let loops = passes.hot_loops(all);
    for row in &loops {
        let line = row.line().map(|line| format!("{line}, ")).unwrap_or_default();
        let remark = format!("{line}{} of the method, {}", row.own.primary(), row.shape());
        page.heading(&format!("Passes that changed loop {}", row.facts.name()), &remark);
        let deeds = passes.deeds(Some(row.facts.name()));
        deeds.here.iter().for_each(|deed| write_deed(page, "  ", deed));
        if let Some(reason) = passes.loop_reason(row.facts.index) {
            page.paragraph("  Why: ", &reason.text, ACCENT);
        }
        write_names(page, "Changed only other code", &deeds.elsewhere);
    }
    let deeds = passes.deeds(None);
    if loops.is_empty() {
        page.heading("Passes that changed the method", "");
        deeds.here.iter().for_each(|deed| write_deed(page, "  ", deed));
    }
    page.gap();
    write_names(page, "Changed nothing", &deeds.idle);
}

fn write_names(page: &mut Page, title: &str, passes: &[&str]) {
    if !passes.is_empty() {
        page.paragraph("  ", &format!("{title}: {}", passes.join(", ")), DIM);
    }
}
