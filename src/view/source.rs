//! A method's source, line by line with its cost.
//!
//! Inlined code is charged to the line that called it, and its own source follows that line one
//! level deeper. So the rows are a tree, listed from the top down.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::figures::Figures;
use super::method::MethodView;
use super::rows::Line;
use crate::graph::{Frame, SourceLine};
use crate::names::brief;
use crate::profile::Costs;
use crate::text::file_name;

/// Lines without code are shown up to this many in a row, since they make the text readable.
const LONGEST_GAP: u32 = 6;
/// The percentage of the method from which an inlined function is opened.
const HOT_CALLEE: f64 = 10.0;

pub(crate) struct SourceRow<'p> {
    pub(crate) kind: SourceRowKind<'p>,
    /// The row of the function that it is in. For an inlined function, that of the call's line.
    pub(crate) parent: Option<usize>,
    /// How many inlined calls lead to it.
    pub(crate) depth: usize,
    /// With what was inlined there.
    pub(crate) figures: Figures<'p>,
    /// The cost of the real calls made there, as shares of the method's cost with its callees.
    pub(crate) calls: Figures<'p>,
    /// Whether most of its cost is on instructions whose frames were inferred.
    pub(crate) approximate: bool,
    /// Its hottest instruction, or else its first.
    pub(crate) instruction: Option<usize>,
    /// The instructions that are its own, and not those of a row below it.
    pub(crate) instructions: Vec<usize>,
}

impl SourceRow<'_> {
    /// Whether its own cost or that of its calls is at least `percent` in some event.
    pub(crate) fn reaches(&self, percent: f64) -> bool {
        self.figures.reaches(percent) || self.calls.reaches(percent)
    }

    /// Whether it is an inlined function whose lines are shown unasked: a hot one of the user's.
    pub(crate) fn is_worth_opening(&self) -> bool {
        matches!(self.kind, SourceRowKind::Function { in_library: false, .. })
            && self.reaches(HOT_CALLEE)
    }
}

pub(crate) enum SourceRowKind<'p> {
    /// The method itself, or a callee that was inlined into it.
    Function {
        name: &'p str,
        title: String,
        in_library: bool,
    },
    Line(Line<'p>),
    /// Code of the function for which no line is known.
    NoLine,
    /// Lines that have no code here are left out.
    Gap,
}

/// What is known of a function, or of one of its lines, where it stands in the tree.
#[derive(Default)]
struct Totals {
    costs: Costs,
    calls: Costs,
    inferred_samples: u64,
    /// With its weight.
    hottest: Option<(usize, u64)>,
    instructions: Vec<usize>,
}

/// Functions by name and file.
type Scopes<'p> = IndexMap<(&'p Arc<str>, Option<&'p Arc<str>>), Scope<'p>>;

#[derive(Default)]
struct Scope<'p> {
    in_library: bool,
    totals: Totals,
    lines: BTreeMap<Option<u32>, (Totals, Scopes<'p>)>,
}

impl<'p> MethodView<'p> {
    /// Empty unless some line is known.
    pub(crate) fn source(self) -> Vec<SourceRow<'p>> {
        let frames = self.method.frames();
        if !frames.all().any(|frame| frame.line.is_some()) {
            return Vec::new();
        }
        let mut outermost = Scopes::default();
        for index in 0..self.method.graph.instructions.len() {
            self.charge(index, &mut outermost);
        }
        let mut rows = Vec::new();
        self.list_scopes(outermost, None, 0, &mut rows);
        rows
    }

    /// The frames of an instruction that get a row, outermost first. Where library code calls back
    /// into the user's, as an iterator does, the library's frames in between would only bury it.
    /// Below the user's last frame, the first one says which library function was called.
    fn shown_frames(self, index: usize) -> Vec<&'p Frame> {
        let mut stack: Vec<&Frame> = self.method.frames().stack(index).collect();
        stack.reverse();
        let own = stack.iter().rposition(|frame| !frame.in_library).unwrap_or(0);
        // GCC can put the edge of an inlined call on the caller's line. That code is the caller's.
        let callers_file = stack.get(own).map(|frame| &frame.file);
        let is_shown = |&(depth, frame): &(usize, &Frame)| {
            depth == 0 || !frame.in_library || depth == own + 1 && Some(&frame.file) != callers_file
        };
        stack.into_iter().enumerate().filter(is_shown).map(|(_, frame)| frame).collect()
    }

    fn charge(self, index: usize, mut scopes: &mut Scopes<'p>) {
        let row = self.instruction(index);
        let calls: Costs = row.callees().iter().map(|callee| &callee.figures.costs).sum();
        let weight = self.view.profile.weight(row.costs());
        let is_inferred = self.method.frames().stack(index).any(|frame| frame.approximate);
        let add_to = |totals: &mut Totals| {
            totals.costs += row.costs();
            totals.calls += &calls;
            if is_inferred {
                totals.inferred_samples += row.costs().samples();
            }
            if totals.hottest.is_none_or(|(_, highest)| weight > highest) {
                totals.hottest = Some((index, weight));
            }
        };
        let frames = self.shown_frames(index);
        for (depth, frame) in frames.iter().enumerate() {
            let scope = scopes.entry((&frame.function, frame.file.as_ref())).or_default();
            scope.in_library = frame.in_library;
            add_to(&mut scope.totals);
            let line = frame.file.as_ref().and(frame.line);
            let (totals, inlined) = scope.lines.entry(line).or_default();
            add_to(totals);
            if depth + 1 == frames.len() {
                totals.instructions.push(index);
            }
            scopes = inlined;
        }
    }

    fn list_scopes(
        self,
        scopes: Scopes<'p>,
        parent: Option<usize>,
        depth: usize,
        rows: &mut Vec<SourceRow<'p>>,
    ) {
        for ((name, file), scope) in self.view.profile.ranked(scopes, |(_, it)| &it.totals.costs) {
            // An inlined callee without cost gets no rows. Its code goes to the line that called it.
            if let Some(call) = parent.filter(|_| scope.totals.is_free()) {
                scope.collect_instructions(&mut rows[call].instructions);
                continue;
            }
            let path = file.map(|file| &self.method.source().file(file).shown_path);
            let place = path.map(|path| format!(", {}", file_name(path))).unwrap_or_default();
            let title = format!("{}{place}", brief(name));
            let kind = SourceRowKind::Function { name, title, in_library: scope.in_library };
            let function = Some(rows.len());
            rows.push(self.source_row(kind, parent, depth, scope.totals));

            let line =
                |line| Some(Line::new(self.method, &SourceLine { file: file?.clone(), line }));
            let mut previous: Option<u32> = None;
            for (number, (totals, inlined)) in scope.lines {
                if let Some((last, next)) = previous.zip(number) {
                    let between = (last + 1..next).filter_map(line).take(LONGEST_GAP as usize + 1);
                    let between: Vec<Line> = between.filter(|line| line.text().is_some()).collect();
                    let kinds = if between.len() > LONGEST_GAP as usize {
                        vec![SourceRowKind::Gap]
                    } else {
                        between.into_iter().map(SourceRowKind::Line).collect()
                    };
                    let row = |kind| self.source_row(kind, function, depth, Totals::default());
                    rows.extend(kinds.into_iter().map(row));
                }
                previous = number;
                let kind = number.and_then(line).map_or(SourceRowKind::NoLine, SourceRowKind::Line);
                rows.push(self.source_row(kind, function, depth, totals));
                self.list_scopes(inlined, Some(rows.len() - 1), depth + 1, rows);
            }
        }
    }

    fn source_row(
        self,
        kind: SourceRowKind<'p>,
        parent: Option<usize>,
        depth: usize,
        totals: Totals,
    ) -> SourceRow<'p> {
        SourceRow {
            kind,
            parent,
            depth,
            figures: self.figures(&totals.costs),
            calls: self.figures_of_total(&totals.calls),
            approximate: totals.inferred_samples * 2 > totals.costs.samples(),
            instruction: totals.hottest.map(|(index, _)| index),
            instructions: totals.instructions,
        }
    }
}

impl Totals {
    fn is_free(&self) -> bool {
        self.costs.is_empty() && self.calls.is_empty()
    }
}

impl Scope<'_> {
    fn collect_instructions(self, all: &mut Vec<usize>) {
        for (totals, inlined) in self.lines.into_values() {
            all.extend(totals.instructions);
            inlined.into_values().for_each(|scope| scope.collect_instructions(all));
        }
    }
}
