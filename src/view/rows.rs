//! The rows that both the overview and a method have.

use std::fmt;

use super::figures::Figures;
use super::place::Place;
use super::selection::View;
use crate::graph::{Origin, SourceLine};
use crate::names::{brief, labels};
use crate::profile::analysis::findings::{self, Finding};
use crate::profile::analysis::loops::Loop;
use crate::profile::{Costs, Function, Method, Source, SourceFile};
use crate::text::file_name;

/// Something that a table lists, what it cost, and where most of that is.
pub(crate) struct Row<'p, T> {
    pub(crate) subject: T,
    pub(crate) figures: Figures<'p>,
    pub(crate) place: Place,
}

impl<'p, T> Row<'p, T> {
    pub(super) fn map<U>(self, convert: impl FnOnce(T) -> U) -> Row<'p, U> {
        Row { subject: convert(self.subject), figures: self.figures, place: self.place }
    }
}

/// A caller or a callee. Its figures are shares of a method's cost with its callees.
pub(crate) type CallRow<'p> = Row<'p, Related<'p>>;

#[derive(Clone, Copy)]
pub(crate) struct Related<'p> {
    pub(crate) function: FunctionRow<'p>,
    /// Whether most stacks lack this call, because frame pointers skipped a frame.
    pub(crate) is_inferred: bool,
}

impl Related<'_> {
    pub(crate) fn marked(self, label: String) -> String {
        if self.is_inferred { label + " (inferred)" } else { label }
    }

    pub(crate) fn label(self) -> String {
        self.marked(self.function.label())
    }
}

/// What stands for the rows that a table has no room for, or that are not known.
pub(crate) struct Rest<'p> {
    pub(crate) label: String,
    pub(crate) figures: Figures<'p>,
}

impl<'p> Rest<'p> {
    /// Takes all but the `most` first out of `rows`.
    pub(super) fn cut<T>(rows: &mut Vec<Row<'p, T>>, most: usize) -> Option<Self> {
        let rest = rows.split_off(most.min(rows.len()));
        let mut figures = rest.first()?.figures.clone();
        figures.costs = rest.iter().map(|row| &row.figures.costs).sum();
        Some(Self { label: format!("{} more", rest.len()), figures })
    }
}

/// A line of a source file.
#[derive(Clone)]
pub(crate) struct Line<'p> {
    /// A function whose frames have it.
    function: Function<'p>,
    file: &'p SourceFile,
    position: SourceLine,
}

impl<'p> Line<'p> {
    pub(super) fn new(method: Method<'p>, position: &SourceLine) -> Self {
        Self::in_source(method.function, method.source(), position)
    }

    pub(super) fn in_source(
        function: Function<'p>,
        source: &'p Source,
        position: &SourceLine,
    ) -> Self {
        Self { function, file: source.file(&position.file), position: position.clone() }
    }

    pub(crate) fn path(&self) -> &'p str {
        &self.file.shown_path
    }

    pub(crate) fn number(&self) -> u32 {
        self.position.line
    }

    /// As it is in the file, if that may be shown.
    pub(crate) fn text(&self) -> Option<&'p str> {
        let lines = self.function.source_text(&self.position.file, self.file)?;
        Some(lines.get(self.number().checked_sub(1)? as usize)?)
    }

    /// The same for a table: without indentation, and empty if there is none.
    pub(crate) fn trimmed(&self) -> String {
        self.text().unwrap_or_default().trim().replace('\t', " ")
    }
}

/// `Kernels.java:42`.
impl fmt::Display for Line<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", file_name(self.path()), self.number())
    }
}

/// A function as a view names it. Its figures are shares of the profile.
#[derive(Clone, Copy)]
pub(crate) struct FunctionRow<'p> {
    view: View<'p>,
    pub(crate) function: Function<'p>,
}

impl<'p> FunctionRow<'p> {
    pub(crate) fn new(view: View<'p>, function: Function<'p>) -> Self {
        Self { view, function }
    }

    pub(crate) fn name(self) -> &'p str {
        self.view.name_of(self.function)
    }

    /// The names of other methods with the same code.
    pub(crate) fn aliases(self) -> impl Iterator<Item = &'p str> {
        let name = self.name();
        self.function.names().iter().map(String::as_str).filter(move |alias| *alias != name)
    }

    /// What tells it from other code of its name: `base.odex at 0x2920`, and before that a JIT's
    /// `optimized (TurboFan), compilation 3 of 4`.
    pub(crate) fn which_code(self) -> String {
        let function = self.function;
        let ordinal = function.ordinal().filter(|ordinal| ordinal.of > 1);
        let parts = [
            function.tier().map(str::to_owned),
            ordinal.map(|it| format!("compilation {} of {}", it.number, it.of)),
            Some(format!("{} at {:#x}", function.file_name(), function.address().0)),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(", ")
    }

    pub(crate) fn label(self) -> String {
        match self.name() {
            name if name == self.function.name() => self.function.label(),
            alias => brief(alias),
        }
    }

    /// Its full name as a caller or a callee, where code without a symbol goes by its file.
    pub(crate) fn name_in_stacks(self) -> String {
        match self.function.symbol() {
            Some(_) => self.name().to_owned(),
            None => format!("[{}]", self.function.file_name().trim_matches(['[', ']'])),
        }
    }

    pub(crate) fn figures(self) -> Figures<'p> {
        Figures::of_profile(self.view.profile, self.function.costs())
    }

    /// With its callees, where there are call stacks.
    pub(crate) fn total(self) -> Option<Figures<'p>> {
        let mut total = Figures::of_profile(self.view.profile, self.function.total_costs()?);
        total.is_lower_bound = self.function.total_is_lower_bound();
        Some(total)
    }

    /// Its own lines if it has no graph, most costly first. Shares are of the function.
    pub(crate) fn lines_without_graph(self) -> Vec<Row<'p, Line<'p>>> {
        self.lines(self.function.source_without_graph(), self.function.costs())
    }

    /// The own lines at which the interpreter was, most costly first. Shares are of the profile.
    pub(crate) fn interpreted_lines(self) -> Vec<Row<'p, Line<'p>>> {
        self.lines(self.function.interpreted_source(), &self.view.profile.total)
    }

    fn lines(self, source: Option<&'p Source>, whole: &'p Costs) -> Vec<Row<'p, Line<'p>>> {
        let function = self.function;
        let Some(source) = source else { return Vec::new() };
        let rows = source.lines.iter().map(|line| Row {
            subject: Line::in_source(function, source, &line.key),
            figures: Figures::new(function.profile, &line.costs, whole),
            place: Place::whole(function.id),
        });
        rows.collect()
    }

    /// The little that a table says after its name.
    pub(crate) fn remark(self) -> String {
        let function = self.function;
        let origin = match function.origin() {
            Err(gap) => Some(format!("no graph: {}", gap.kind().name())),
            Ok(Origin::Dump) => function.is_shared().then(|| "shared".to_owned()),
            Ok(Origin::MachineCode)
                if self.view.profile.dump.is_some() && function.is_managed() =>
            {
                Some("machine code".to_owned())
            }
            Ok(Origin::MachineCode) => Some(function.file_name()),
        };
        let doubt = function.is_unverified().then(|| "unverified".to_owned());
        origin.into_iter().chain(doubt).collect::<Vec<_>>().join(", ")
    }
}

pub(crate) struct LoopRow<'p> {
    pub(crate) facts: Loop<'p>,
    /// Without its inner loops.
    pub(crate) own: Figures<'p>,
    /// With them. The ratios of these are the loop's.
    pub(crate) all: Figures<'p>,
}

impl<'p> LoopRow<'p> {
    /// The name and the label of the method that it was written in.
    pub(crate) fn host(&self, view: View<'p>) -> (&'p str, String) {
        let method = FunctionRow::new(view, self.facts.method.function);
        match self.facts.merged_from() {
            Some(name) => (name, brief(name)),
            None => (method.name(), method.label()),
        }
    }

    pub(super) fn new(facts: Loop<'p>, whole: &'p Costs) -> Self {
        let figures = |part| Figures::new(facts.method.profile, part, whole);
        Self { own: figures(&facts.own_costs), all: figures(facts.costs()), facts }
    }

    pub(crate) fn line(&self) -> Option<Line<'p>> {
        Some(Line::new(self.facts.method, self.facts.source.as_ref()?))
    }

    /// Its hottest instruction outside its inner loops, or else its header.
    pub(crate) fn place(&self) -> Place {
        let Loop { method, index, hottest, .. } = self.facts;
        let header = Place::block(method.id, method.graph.loops[index].header);
        hottest.map_or(header, |at| Place::instruction(method.id, at))
    }

    /// `B21 in B18 in B2`: its header, and those of the loops around it.
    pub(crate) fn nest(&self) -> String {
        let graph = self.facts.method.graph;
        let around = graph.loops_around(graph.loops[self.facts.index].header);
        let mut headers: Vec<&str> = around.map(|index| graph.loop_name(index)).collect();
        if headers.len() > 3 {
            headers.splice(2..headers.len() - 1, ["…"]);
        }
        headers.join(" in ")
    }

    /// Its line and then its block, such as `Kernels.java:42 B4`.
    pub(crate) fn name(&self) -> String {
        let line = self.line().map(|line| format!("{line} ")).unwrap_or_default();
        format!("{line}{}", self.facts.name())
    }

    pub(crate) fn shape(&self) -> &'static str {
        if self.facts.is_vectorised() { "vector" } else { "scalar" }
    }

    /// What else is known of it: its trip count, and the callee that it came from.
    pub(crate) fn remarks(&self) -> Vec<String> {
        let trips = self.facts.trips().map(|trips| format!("{trips:.1} trips"));
        let callee = self.facts.callee.as_ref().map(|callee| format!("from {}", brief(callee)));
        trips.into_iter().chain(callee).collect()
    }
}

pub(crate) struct FindingRow<'p> {
    pub(crate) finding: Finding<'p>,
}

impl<'p> FindingRow<'p> {
    pub(crate) fn block_name(&self) -> &'p str {
        &self.finding.method.graph.blocks[self.finding.block()].name
    }

    pub(crate) fn line(&self) -> Option<Line<'p>> {
        Some(Line::new(self.finding.method, &self.finding.source()?))
    }

    pub(crate) fn figures(&self) -> Figures<'p> {
        Figures::of_profile(self.finding.method.profile, &self.finding.costs)
    }

    pub(crate) fn place(&self) -> Place {
        Place::instruction(self.finding.method.id, self.finding.evidence[0])
    }

    /// The offsets of the instructions that show it, the most telling first.
    pub(crate) fn evidence(&self) -> impl Iterator<Item = u32> {
        self.finding.evidence.iter().map(|&at| self.finding.method.graph.instructions[at].offset.0)
    }

    /// Its text with where to look and what to try, for an output that has no links.
    pub(crate) fn sentence(&self) -> String {
        let text = &self.finding.words.text;
        let line = self.line().map(|line| format!("{line} ")).filter(|line| !text.contains(line));
        let line = line.map(|line| format!("{}, ", line.trim_end())).unwrap_or_default();
        let estimate = if self.finding.estimate { " (estimate)" } else { "" };
        let remedy =
            self.finding.words.remedy.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
        format!("{text}; see {line}block {}{estimate}.{remedy}", self.block_name())
    }
}

impl<'p> View<'p> {
    /// `functions`, each with a label that tells it from the others.
    pub(crate) fn labelled(
        self,
        functions: impl Iterator<Item = Function<'p>>,
    ) -> Vec<(FunctionRow<'p>, String)> {
        let rows: Vec<_> = functions.map(|function| FunctionRow::new(self, function)).collect();
        // A function's own label only tells it from the hottest ones.
        let among_these = labels(rows.iter().map(|row| row.name()));
        let longer = |(row, label): (FunctionRow<'p>, String)| {
            (row, std::cmp::max_by_key(label, row.label(), String::len))
        };
        rows.into_iter().zip(among_these).map(longer).collect()
    }

    /// Most costly first.
    pub(crate) fn findings(self) -> Vec<FindingRow<'p>> {
        let mut findings = findings::find(self.profile, self.placed());
        // Whoever asks for an inlined callee is not asking about the rest of its host.
        findings.retain(|finding| {
            let block = &finding.method.graph.blocks[finding.block()];
            block.instructions.iter().copied().any(self.wants(finding.method))
        });
        if self.query().is_none() {
            findings.extend(findings::across(self.profile));
        }
        let findings = self.profile.ranked(findings, |finding| &finding.costs);
        findings.into_iter().map(|finding| FindingRow { finding }).collect()
    }
}
