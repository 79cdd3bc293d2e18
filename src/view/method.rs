//! Where the time goes in one method. Shares are of the method.

use rustc_hash::FxHashMap;

use super::figures::Figures;
use super::place::Place;
use super::rows::{CallRow, FunctionRow, Line, LoopRow, Related, Rest, Row};
use super::selection::View;
use crate::graph::{Frame, Origin, Overhead};
use crate::names::labels;
use crate::profile::{Call, Costs, Event, Function, Inlined, Method, Sum};
use crate::text::some_of;

/// A handle that is cheap to copy.
#[derive(Clone, Copy)]
pub(crate) struct MethodView<'p> {
    pub(crate) view: View<'p>,
    pub(crate) method: Method<'p>,
}

pub(crate) struct InlinedCallee<'p> {
    pub(crate) facts: &'p Inlined,
    pub(crate) label: String,
}

/// The code that an interpreter's dispatch loop runs for some of its opcodes.
pub(crate) struct Handler<'p> {
    /// The index of that loop.
    pub(crate) in_loop: usize,
    /// The name of its first block. `None` for the code that several handlers share.
    pub(crate) block: Option<&'p str>,
    /// The entries of the table that lead to it, where they are known.
    pub(crate) cases: Vec<u32>,
    /// The own line of its hottest instruction.
    pub(crate) line: Option<Line<'p>>,
}

impl Handler<'_> {
    /// `vm.c:40 B12, case 3`.
    pub(crate) fn label(&self) -> String {
        let Some(block) = self.block else { return "code that several handlers share".to_owned() };
        let line = self.line.as_ref().map(|line| format!("{line} ")).unwrap_or_default();
        let cases: Vec<String> = self.cases.iter().map(u32::to_string).collect();
        let cases =
            if cases.is_empty() { String::new() } else { format!(", case {}", some_of(&cases, 4)) };
        format!("{line}{block}{cases}")
    }
}

impl<'p> View<'p> {
    /// `None` if it has no graph.
    pub(crate) fn method(self, function: Function<'p>) -> Option<MethodView<'p>> {
        Some(MethodView { view: self, method: function.method()? })
    }
}

impl<'p> MethodView<'p> {
    pub(crate) fn row(self) -> FunctionRow<'p> {
        FunctionRow::new(self.view, self.method.function)
    }

    /// Which code it is, and how sure that is: `base.odex at 0x2920, arm64, from the dump`.
    pub(crate) fn provenance(self) -> String {
        let (method, isa) = (self.method, self.method.graph.isa.name());
        let origin = match method.graph.origin {
            Origin::Dump => "from the dump",
            Origin::MachineCode => "recovered from machine code",
        };
        let doubt = if method.is_unverified() { ", unverified" } else { "" };
        let name = method.obfuscated_name().map(|name| format!("{name} in ")).unwrap_or_default();
        format!("{name}{}, {isa}, {origin}{doubt}", self.row().which_code())
    }

    pub(crate) fn figures(self, part: &Costs) -> Figures<'p> {
        Figures::new(self.view.profile, part, self.method.costs())
    }

    /// As shares of its cost with its callees.
    pub(super) fn figures_of_total(self, part: &Costs) -> Figures<'p> {
        let total = self.method.total_costs().unwrap_or(self.method.costs());
        Figures::new(self.view.profile, part, total)
    }

    fn row_of<K, T>(self, subject: T, sum: &Sum<K>) -> Row<'p, T> {
        let place = Place::instruction(self.method.id, sum.hottest);
        Row { subject, figures: self.figures(&sum.costs), place }
    }

    /// In the order of the graph's.
    pub(crate) fn loops(self) -> Vec<LoopRow<'p>> {
        let row = |facts| LoopRow::new(facts, self.method.costs());
        self.method.loops().into_iter().map(row).collect()
    }

    /// Those with samples, by their own cost.
    pub(crate) fn hot_loops(self) -> Vec<LoopRow<'p>> {
        let sampled = self.loops().into_iter().filter(|row| !row.all.is_empty());
        self.view.profile.ranked(sampled, |row| &row.own.costs)
    }

    /// By own line, most costly first.
    pub(crate) fn lines(self) -> impl Iterator<Item = Row<'p, Line<'p>>> {
        let lines = self.method.source().lines.iter();
        lines.map(move |line| self.row_of(Line::new(self.method, &line.key), line))
    }

    /// The `most` costly, each with what was inlined into it in turn.
    pub(crate) fn inlined(self, most: usize) -> Vec<Row<'p, InlinedCallee<'p>>> {
        let callees = self.method.source().inlined.iter().take(most);
        let labels = labels(callees.clone().map(|callee| &*callee.total.key));
        let row = |(facts, label)| self.row_of(InlinedCallee { facts, label }, &facts.total);
        callees.zip(labels).map(row).collect()
    }

    pub(crate) fn overheads(self) -> Vec<Row<'p, Overhead>> {
        self.method.overheads().iter().map(|kind| self.row_of(kind.key, kind)).collect()
    }

    /// The same by where the samples landed, not by what was waited for.
    pub(crate) fn sampled_overheads(self) -> Vec<Row<'p, Overhead>> {
        let kinds = self.method.sums_by(|at| self.method.overhead_kinds()[at]);
        kinds.iter().map(|kind| self.row_of(kind.key, kind)).collect()
    }

    /// The sampled handlers of its dispatch loops, most costly first.
    pub(crate) fn handlers(self) -> Vec<Row<'p, Handler<'p>>> {
        let (method, graph) = (self.method, self.method.graph);
        let mut rows = Vec::new();
        for dispatch in graph.dispatch_loops() {
            let numbered = dispatch.handlers.iter().enumerate();
            let handler_of: FxHashMap<usize, usize> = numbered
                .flat_map(|(number, handler)| {
                    handler.blocks.iter().map(move |&block| (block, number))
                })
                .collect();
            let handler = |at: usize| {
                let block = graph.instructions[at].block;
                graph.in_loop(block, dispatch.index).then(|| handler_of.get(&block))
            };
            for sum in method.sums_by(handler) {
                let handler = sum.key.map(|&number| &dispatch.handlers[number]);
                let line = method.frames().own(sum.hottest).and_then(Frame::source_line);
                let subject = Handler {
                    in_loop: dispatch.index,
                    block: handler.map(|it| &*graph.blocks[it.blocks[0]].name),
                    cases: handler.map(|it| it.cases.clone()).unwrap_or_default(),
                    line: line.map(|line| Line::new(method, &line)),
                };
                rows.push(self.row_of(subject, &sum));
            }
        }
        self.view.profile.ranked(rows, |row| &row.figures.costs)
    }

    /// The sampled slow paths of a dump, each by the index of its IR.
    pub(crate) fn slow_paths(self) -> Vec<Row<'p, usize>> {
        let graph = self.method.graph;
        let paths = self.method.sums_by(|at| {
            let instruction = &graph.instructions[at];
            if graph.is_slow_path(instruction.block) { instruction.ir } else { None }
        });
        paths.iter().map(|path| self.row_of(path.key, path)).collect()
    }

    /// The `most` costly, and then rows for the others and for those that are unknown.
    pub(crate) fn callers(self, most: usize) -> (Vec<CallRow<'p>>, Vec<Rest<'p>>) {
        let mut callers = self.call_rows(self.method.callers());
        let others = Rest::cut(&mut callers, most);
        let unknown = self
            .unknown_callers()
            .map(|figures| Rest { label: "unknown: the stack is incomplete".to_owned(), figures });
        (callers, others.into_iter().chain(unknown).collect())
    }

    pub(crate) fn unknown_callers(self) -> Option<Figures<'p>> {
        Some(self.figures_of_total(self.method.unknown_callers()?))
    }

    pub(super) fn call_rows(self, calls: Vec<&Call>) -> Vec<CallRow<'p>> {
        let row = |call: &Call| Row {
            subject: Related {
                function: FunctionRow::new(self.view, self.view.profile.function(call.function)),
                is_inferred: call.is_inferred(),
            },
            figures: self.figures_of_total(&call.costs),
            place: Place::whole(call.function),
        };
        calls.into_iter().map(row).collect()
    }

    /// What branch records say of the whole method, as `perf annotate` words it.
    pub(crate) fn timing(self) -> Option<String> {
        let branches = self.method.branches()?;
        let (ipc, coverage) = (branches.average_ipc?, branches.ipc_coverage());
        Some(format!("Average IPC: {ipc:.2}, IPC coverage: {coverage:.1}%"))
    }

    /// The instruction to look at first: the hottest of the hottest loop, in what METHOD asks for.
    pub(crate) fn start(self, event: &Event) -> Option<usize> {
        let (method, wants) = (self.method, self.view.wants(self.method));
        let sampled = method.sampled().map(|(at, costs)| (at, event.of(costs)));
        let wanted: Vec<_> = sampled.filter(|&(at, cost)| cost.samples > 0 && wants(at)).collect();
        let mut counts = vec![0_u64; method.graph.loops.len()];
        for &(at, cost) in &wanted {
            if let Some(index) = method.loop_of(at) {
                counts[index] = counts[index].saturating_add(cost.count);
            }
        }
        // Of equals, `max_by_key` takes the last.
        let sampled_loops = (0..counts.len()).rev().filter(|&index| counts[index] > 0);
        let hottest_loop = sampled_loops.max_by_key(|&index| counts[index]);
        let inside = |at: usize| hottest_loop.is_none() || method.loop_of(at) == hottest_loop;
        let candidates = wanted.into_iter().rev().filter(|&(at, _)| inside(at));
        candidates.max_by_key(|(_, cost)| cost.count).map(|(at, _)| at)
    }
}
