//! Heat-coloured graphs for Graphviz, with each loop in a box.

use std::io::{self, Write};

use crate::graph::EdgeKind;
use crate::profile::Hotness;
use crate::text::{grouped, printable};
use crate::view::{Audience, BlockRow, Figures, LoopRow, MethodView, View};

/// A hot block up to this long is shown whole. Others show only their hottest instructions.
const SHOWN_WHOLE: usize = 24;
const HOTTEST: usize = 6;
/// Of the graph's own label, in characters.
const CAPTION_WIDTH: usize = 100;

pub(crate) fn write(view: View, top: usize, all: bool, out: &mut impl Write) -> io::Result<()> {
    writeln!(
        out,
        "digraph perf2cfg {{\n  graph [fontname=\"Helvetica\", labeljust=l, labelloc=t]"
    )?;
    writeln!(out, "  node [shape=box, style=filled, fontname=\"Courier\", fontsize=10]")?;
    writeln!(out, "  edge [fontname=\"Helvetica\", fontsize=9]")?;
    for (number, of) in view.placed().take(top).filter_map(|it| view.method(it)).enumerate() {
        Drawing { of, loops: of.loops(), number, all }.write(out)?;
    }
    let scope = match view.placed().count() {
        0 => Some("No sample is on a graph; perf2cfg report says why".to_owned()),
        count if count > top => {
            Some(format!("The {top} hottest methods; --top N or --all draws more"))
        }
        _ => None,
    };
    let diagnostics = view.diagnostics().into_iter();
    let diagnostics =
        diagnostics.map(|it| format!("{}: {}", it.severity().name(), it.text(Audience::Anyone)));
    let caption: Vec<String> = (scope.into_iter().chain(diagnostics))
        .flat_map(|text| {
            Vec::from_iter(textwrap::wrap(&text, CAPTION_WIDTH).into_iter().map(String::from))
        })
        .collect();
    if !caption.is_empty() {
        writeln!(out, "  label={}", label(caption))?;
    }
    writeln!(out, "}}")
}

/// Lines as one left-aligned string, in which Graphviz finds no escape and no entity.
fn label(lines: impl IntoIterator<Item = String>) -> String {
    // Graphviz refuses a string of 16 KiB, so each line is one, and they are joined.
    const LONGEST: usize = 300;
    let quoted = |line: String| {
        let line: String = printable(&line).chars().take(LONGEST).collect();
        format!("\"{}\\l\"", line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"))
    };
    lines.into_iter().map(quoted).collect::<Vec<_>>().join(" + ")
}

/// The share of each event that has one, and the ratios.
fn spelled(figures: &Figures) -> String {
    let events = figures.profile.events.iter().map(|event| (&event.name, figures.of(event)));
    let shares = events.filter(|(_, it)| it.samples > 0).map(|(name, it)| format!("{name} {it}"));
    let ratios = figures.readings().map(|reading| format!("{} {reading}", reading.ratio.title()));
    if figures.is_empty() {
        "no samples".to_owned()
    } else {
        shares.chain(ratios).collect::<Vec<_>>().join(", ")
    }
}

struct Drawing<'p> {
    of: MethodView<'p>,
    loops: Vec<LoopRow<'p>>,
    number: usize,
    all: bool,
}

/// The blocks and the loops that lie directly in a loop, or in the method.
type Contents = (Vec<usize>, Vec<usize>);

impl Drawing<'_> {
    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let (row, graph, number) = (self.of.row(), self.of.method.graph, self.number);
        let share = format!("Of the profile: {}", spelled(&row.figures()));
        let title = [row.name().to_owned(), self.of.provenance(), share];
        let title = label(title.into_iter().chain(self.of.timing()));
        writeln!(out, "  subgraph cluster_m{number} {{\n    label={title}")?;
        // The last entry is for the method itself.
        let mut contents = vec![Contents::default(); graph.loops.len() + 1];
        let slot = |around: Option<usize>| around.unwrap_or(graph.loops.len());
        for (index, block) in graph.blocks.iter().enumerate() {
            contents[slot(block.innermost_loop)].0.push(index);
        }
        for (index, inner) in graph.loops.iter().enumerate() {
            contents[slot(inner.parent)].1.push(index);
        }
        self.write_contents(&contents, graph.loops.len(), out)?;
        for edge in graph.edges() {
            let style = match edge.kind {
                EdgeKind::Normal => "",
                EdgeKind::Back => "color=\"#2166ac\", penwidth=2, constraint=false",
                EdgeKind::Exception => "color=\"#999999\", style=dashed",
                EdgeKind::SlowPath => "color=\"#bbbbbb\", style=dotted, weight=0",
            };
            let counts = self.of.method.edge_counts(&edge).map(|counts| {
                let missed = counts.mispredictions().map(|rate| format!("{rate} mispredicted"));
                format!(" label={}", label([grouped(counts.count())].into_iter().chain(missed)))
            });
            let (from, to, counts) = (edge.from, edge.to, counts.unwrap_or_default());
            writeln!(out, "    m{number}b{from} -> m{number}b{to} [{style}{counts}]")?;
        }
        writeln!(out, "  }}")
    }

    fn write_contents(
        &self,
        contents: &[Contents],
        slot: usize,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let ((blocks, loops), number) = (&contents[slot], self.number);
        for &index in blocks {
            let block = self.of.block(index);
            let colour = match block.figures.primary().hotness {
                Some(Hotness::High) => "#f5502d",
                Some(Hotness::Considerable) => "#fd7d2d",
                Some(Hotness::Moderate) => "#fdaa37",
                Some(Hotness::Low) => "#ffdc50",
                None if block.figures.is_empty() => "#ffffff",
                None => "#fff6cc",
            };
            let text = label(self.block_lines(&block));
            writeln!(out, "    m{number}b{index} [fillcolor=\"{colour}\", label={text}]")?;
        }
        for &index in loops {
            let row = &self.loops[index];
            let title = format!("loop {}: {}", row.name(), spelled(&row.all));
            let title = label([title].into_iter().chain(row.remarks()));
            writeln!(out, "    subgraph cluster_m{number}l{index} {{")?;
            writeln!(out, "    style=rounded\n    color=\"#2166ac\"\n    label={title}")?;
            self.write_contents(contents, index, out)?;
            writeln!(out, "    }}")?;
        }
        Ok(())
    }

    fn block_lines(&self, row: &BlockRow) -> Vec<String> {
        let flag = row.figures.primary().hotness.map(|hotness| format!(" {}", hotness.flag()));
        let mut lines = vec![format!("{}{}", row.block.name, flag.as_deref().unwrap_or_default())];
        if !row.figures.is_empty() {
            lines.push(spelled(&row.figures));
        }
        let primary = self.of.view.profile.primary_event();
        let hottest = primary.map_or_else(Vec::new, |event| row.hottest(event, HOTTEST));
        let is_whole = self.all || flag.is_some() && row.block.instructions.len() <= SHOWN_WHOLE;
        let (shown, hidden): (Vec<usize>, Vec<usize>) =
            row.block.instructions.iter().partition(|&&at| {
                is_whole || hottest.contains(&at) || self.of.instruction(at).cycles().is_some()
            });
        let mut origins = self.of.origins(&shown).into_iter().peekable();
        for code in shown.iter().map(|&at| self.of.instruction(at)) {
            if let Some((_, origin)) = origins.next_if(|(at, _)| *at == code.index) {
                let text = origin.line.as_ref().map(|line| line.trimmed()).unwrap_or_default();
                lines.push(format!("{} {text}", origin.title()).trim_end().to_owned());
            }
            let cycles = code.cycles().map(|cycles| format!("  cycles {cycles}"));
            let ipc = code.cycles().and(code.ipc()).map(|ipc| format!(", IPC {ipc:.2}"));
            let timing: String = cycles.into_iter().chain(ipc).collect();
            let (share, offset) = (code.figures().primary(), code.instruction.offset.0);
            lines.push(format!("{share:>7} {offset:4x}  {}{timing}", code.text()));
        }
        if !shown.is_empty() && !hidden.is_empty() {
            let costs = hidden.iter().map(|&at| self.of.instruction(at).costs()).sum();
            lines.push(format!(
                "{:>7}       ⋯ {} more",
                self.of.figures(&costs).primary(),
                hidden.len()
            ));
        }
        lines
    }
}
