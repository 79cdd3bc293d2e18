//! Heat-coloured graphs for Graphviz, with each loop in a box.

use std::io::{self, Write};

use crate::graph::EdgeKind;
use crate::graph::names::brief;
use crate::profile::analysis::ENOUGH_SAMPLES;
use crate::profile::{Costs, Hotness, Method, Profile};
use crate::text::{grouped, printable};

/// A hot block up to this long is shown whole. Others show only their hottest instructions.
const SHOWN_WHOLE: usize = 24;
const HOTTEST: usize = 6;

pub(crate) fn write(
    profile: &Profile,
    top: usize,
    all: bool,
    out: &mut impl Write,
) -> io::Result<()> {
    writeln!(
        out,
        "digraph perf2cfg {{\n  graph [fontname=\"Helvetica\", labeljust=l, labelloc=t]"
    )?;
    writeln!(out, "  node [shape=box, style=filled, fontname=\"Courier\", fontsize=10]")?;
    writeln!(out, "  edge [fontname=\"Helvetica\", fontsize=9]")?;
    for (number, method) in profile.methods.iter().take(top).enumerate() {
        Drawing { profile, method, number, all }.write(out)?;
    }
    if profile.methods.len() > top {
        writeln!(
            out,
            "  label={}",
            label([format!("The {top} hottest methods; --top N or --all draws more")])
        )?;
    } else if profile.methods.is_empty() {
        writeln!(
            out,
            "  label={}",
            label(["No sample is on a graph; perf2cfg report says why".to_owned()])
        )?;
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

struct Drawing<'a> {
    profile: &'a Profile,
    method: &'a Method,
    number: usize,
    all: bool,
}

impl Drawing<'_> {
    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let (method, graph, number) = (self.method, &self.method.graph, self.number);
        let title = [
            method.name.clone(),
            format!("Of the profile: {}", self.figures(&method.costs, &self.profile.total)),
        ];
        let ipc = method.branches.as_ref().and_then(|b| {
            Some(format!(
                "IPC {:.2} over {:.1}% of its instructions",
                b.average_ipc?,
                b.ipc_coverage()
            ))
        });
        writeln!(
            out,
            "  subgraph cluster_m{number} {{\n    label={}",
            label(title.into_iter().chain(ipc))
        )?;
        // What lies directly in each loop; the last entry is for the method itself.
        let mut contents = vec![(Vec::new(), Vec::new()); graph.loops.len() + 1];
        let slot = |around: Option<usize>| around.unwrap_or(graph.loops.len());
        graph
            .blocks
            .iter()
            .enumerate()
            .for_each(|(index, block)| contents[slot(block.innermost_loop)].0.push(index));
        graph
            .loops
            .iter()
            .enumerate()
            .for_each(|(index, inner)| contents[slot(inner.parent)].1.push(index));
        self.write_contents(&contents, graph.loops.len(), out)?;
        for edge in graph.edges() {
            let style = match edge.kind {
                EdgeKind::Normal => "",
                EdgeKind::Back => "color=\"#2166ac\", penwidth=2, constraint=false",
                EdgeKind::Exception => "color=\"#999999\", style=dashed",
                EdgeKind::SlowPath => "color=\"#bbbbbb\", style=dotted, weight=0",
            };
            let counts = method.edge_counts(&edge).map(|counts| {
                let missed =
                    counts.mispredict_percent().map(|rate| format!("{rate:.1}% mispredicted"));
                format!(" label={}", label([grouped(counts.count())].into_iter().chain(missed)))
            });
            writeln!(
                out,
                "    m{number}b{} -> m{number}b{} [{style}{}]",
                edge.from,
                edge.to,
                counts.unwrap_or_default()
            )?;
        }
        writeln!(out, "  }}")
    }

    fn write_contents(
        &self,
        contents: &[(Vec<usize>, Vec<usize>)],
        slot: usize,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let (blocks, loops) = &contents[slot];
        for &block in blocks {
            let costs = &self.method.block_costs[block];
            let colour = match self.profile.hotness(costs, &self.method.costs) {
                Some(Hotness::High) => "#f5502d",
                Some(Hotness::Considerable) => "#fd7d2d",
                Some(Hotness::Moderate) => "#fdaa37",
                Some(Hotness::Low) => "#ffdc50",
                None if costs.is_empty() => "#ffffff",
                None => "#fff6cc",
            };
            writeln!(
                out,
                "    m{}b{block} [fillcolor=\"{colour}\", label={}]",
                self.number,
                label(self.block_lines(block))
            )?;
        }
        for &index in loops {
            let method = self.method;
            let trips =
                method.trips(index).map(|trips| format!(", {trips:.1} trips")).unwrap_or_default();
            let title = format!(
                "loop {}: {}{trips}",
                method.graph.loop_name(index),
                self.figures(&method.loop_costs[index], &method.costs)
            );
            let callee =
                method.loop_callee(index).map(|callee| format!("inlined from {}", brief(callee)));
            let title = label([title].into_iter().chain(callee));
            writeln!(
                out,
                "    subgraph cluster_m{}l{index} {{\n    style=rounded\n    color=\"#2166ac\"\n    label={title}",
                self.number
            )?;
            self.write_contents(contents, index, out)?;
            writeln!(out, "    }}")?;
        }
        Ok(())
    }

    fn figures(&self, part: &Costs, whole: &Costs) -> String {
        let shares = self.profile.events.iter().map(|event| {
            format!(
                "{} {}{:.2}%",
                event.name,
                if (1..ENOUGH_SAMPLES).contains(&event.of(part).samples) { "~" } else { "" },
                event.share(part, whole)
            )
        });
        let ratios = self
            .profile
            .ratios
            .of(part)
            .map(|reading| format!("{} {reading}", reading.ratio.title()));
        shares.chain(ratios).collect::<Vec<_>>().join(", ")
    }

    fn block_lines(&self, index: usize) -> Vec<String> {
        let (profile, method) = (self.profile, self.method);
        let (block, costs) = (&method.graph.blocks[index], &method.block_costs[index]);
        let flag =
            profile.hotness(costs, &method.costs).map(|hotness| format!(" {}", hotness.flag()));
        let mut lines = vec![format!("{}{}", block.name, flag.as_deref().unwrap_or_default())];
        lines.extend((!costs.is_empty()).then(|| self.figures(costs, &method.costs)));
        let cycles = |at: &usize| {
            method
                .branches
                .as_ref()
                .and_then(|branches| Some((branches.cycles.get(at)?, branches.ipc[*at])))
        };
        let sampled =
            block.instructions.iter().filter(|&&at| !method.instruction_costs[at].is_empty());
        let hottest: Vec<_> = profile
            .ranked(sampled, |&&at| &method.instruction_costs[at])
            .into_iter()
            .take(HOTTEST)
            .collect();
        let is_whole = self.all || flag.is_some() && block.instructions.len() <= SHOWN_WHOLE;
        let (shown, hidden): (Vec<usize>, Vec<usize>) = block
            .instructions
            .iter()
            .partition(|at| is_whole || hottest.contains(at) || cycles(at).is_some());
        let mut last_source = None;
        for at in &shown {
            let (instruction, costs) =
                (&method.graph.instructions[*at], &method.instruction_costs[*at]);
            if let Some(line) =
                instruction.source.as_ref().filter(|&line| last_source.replace(line) != Some(line))
            {
                let text = profile.source_text(line).unwrap_or_default().trim();
                lines.push(format!("{}:{} {text}", crate::text::file_name(&line.file), line.line));
            }
            let share = if costs.is_empty() {
                String::new()
            } else {
                format!("{:.2}%", profile.share(costs, &method.costs))
            };
            let timing = cycles(at)
                .map(|(cycles, ipc)| format!("  cycles {cycles}, IPC {:.2}", ipc.unwrap_or(0.0)));
            lines.push(format!(
                "{share:>7} {:4x}  {}{}",
                instruction.offset.0,
                instruction.text,
                timing.unwrap_or_default()
            ));
        }
        if !shown.is_empty() && !hidden.is_empty() {
            let share = profile.share(
                &hidden.iter().map(|&at| &method.instruction_costs[at]).sum(),
                &method.costs,
            );
            lines.push(format!("{share:6.2}%       ⋯ {} more", hidden.len()));
        }
        lines
    }
}
