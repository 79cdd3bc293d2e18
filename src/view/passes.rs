//! A method's passes as rows: the story of each IR instruction, and what each pass did to a loop.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::figures::Figures;
use super::method::MethodView;
use super::rows::LoopRow;
use crate::graph::Overhead;
use crate::profile::Costs;
use crate::profile::passes::{Change, Edit, History, Pass, Reason, Reasons, Version};
use crate::text::{counted, some_of};

/// The percentage of its method from which an IR instruction is hot, and a loop.
const HOT_IR: f64 = 1.0;
const HOT_LOOP: f64 = 10.0;
/// The instructions that a list names. The rest are counted.
const FEW: usize = 5;

pub(crate) struct Passes<'p> {
    pub(crate) of: MethodView<'p>,
    pub(crate) history: History,
    reasons: Option<Reasons<'p>>,
    /// For each id in the last graph, its index there and its machine instructions.
    code: IndexMap<u32, (usize, Vec<usize>)>,
    /// For each kind of instruction, the index of the pass and of the change that removed each.
    removals: FxHashMap<String, Vec<(usize, usize)>>,
}

/// An IR instruction of the last graph.
pub(crate) struct IrRow<'p> {
    pub(crate) id: u32,
    pub(crate) text: &'p str,
    pub(crate) block: usize,
    /// Of its own machine instructions.
    pub(crate) figures: Figures<'p>,
    pub(crate) first_instruction: Option<usize>,
}

/// A pass, and what it did in words that have the pass as their subject.
pub(crate) struct Deed<'a> {
    pub(crate) pass: &'a str,
    pub(crate) text: String,
}

/// Every pass, by whether it changed a loop or the whole method.
#[derive(Default)]
pub(crate) struct Deeds<'a> {
    pub(crate) here: Vec<Deed<'a>>,
    pub(crate) elsewhere: Vec<&'a str>,
    pub(crate) idle: Vec<&'a str>,
}

impl<'p> MethodView<'p> {
    /// `None` unless it is from a dump that has its passes.
    pub(crate) fn passes(self) -> Option<Passes<'p>> {
        let (history, graph) = (self.method.history()?, self.method.graph);
        let ids = graph.ir.iter().enumerate();
        let mut code: IndexMap<_, _> =
            ids.filter_map(|(index, ir)| Some((ir.id()?, (index, Vec::new())))).collect();
        for (at, instruction) in graph.instructions.iter().enumerate() {
            if let Some(id) = graph.ir_of(instruction).and_then(|ir| ir.id()) {
                code[&id].1.push(at);
            }
        }
        let mut removals: FxHashMap<String, Vec<_>> = FxHashMap::default();
        for (number, pass) in history.passes.iter().enumerate() {
            for (index, change) in pass.changes.iter().enumerate() {
                if matches!(change.edit, Edit::Removed(_)) {
                    let kind = change.before.ir.kind().to_owned();
                    removals.entry(kind).or_default().push((number, index));
                }
            }
        }
        Some(Passes { of: self, history, reasons: self.method.reasons(), code, removals })
    }
}

impl<'p> Passes<'p> {
    /// In the order of the dump.
    pub(crate) fn rows(&self) -> impl Iterator<Item = IrRow<'p>> {
        let method = self.of.method;
        self.code.iter().map(move |(&id, (index, code))| IrRow {
            id,
            text: &method.ir()[*index],
            block: method.graph.ir[*index].block,
            figures: self.figures([id]),
            first_instruction: code.first().copied(),
        })
    }

    /// The cost that these instructions end up with. One that a pass removes has none.
    pub(crate) fn figures(&self, ids: impl IntoIterator<Item = u32>) -> Figures<'p> {
        let code = ids.into_iter().filter_map(|id| self.code.get(&id)).flat_map(|(_, code)| code);
        let costs: Costs = code.map(|&at| &self.of.method.instruction_costs()[at]).sum();
        self.of.figures(&costs)
    }

    /// The hot instructions of what METHOD asks for, or `all` that have code, hottest first. Then
    /// the others that have a reason, from the hottest blocks and callees down.
    pub(crate) fn hot_and_explained(&self, all: bool) -> [Vec<IrRow<'p>>; 2] {
        let (method, profile) = (self.of.method, self.of.view.profile);
        let wants = self.of.view.wants(method);
        let rows = self.rows().filter(|row| row.first_instruction.is_some_and(&wants));
        let rows = profile.ranked(rows, |row| &row.figures.costs);
        let (hot, cold): (Vec<_>, Vec<_>) =
            rows.into_iter().partition(|row| all || row.figures.reaches(HOT_IR));
        // One reason holds for all of a method's suspend checks, so the cold ones add nothing.
        let is_news = |row: &IrRow| {
            let mut code = self.code[&row.id].1.iter();
            code.all(|&at| method.overhead_kinds()[at] != Some(Overhead::SuspendCheck))
                && self.reason(row.id).is_some()
        };
        let explained = cold.into_iter().filter(is_news).map(|row| {
            let called = self.code[&row.id].1.iter().flat_map(|&at| method.callees(at));
            let around = called.map(|call| &call.costs).chain([&method.block_costs()[row.block]]);
            (around.sum::<Costs>(), row)
        });
        let explained = profile.ranked(explained, |(costs, _)| costs);
        [hot, explained.into_iter().map(|(_, row)| row).collect()]
    }

    /// The passes that made, moved and changed an instruction.
    pub(crate) fn life(&self, id: u32) -> impl Iterator<Item = Deed<'_>> {
        self.history.life(id).map(|(pass, change)| Deed { pass: &pass.name, text: change.phrase() })
    }

    /// For each pass that removed some, the names of the other instructions of its kind. Those of a
    /// check or a call can be anywhere; others count only in the same loop.
    pub(crate) fn removed_siblings(&self, id: u32) -> Vec<(&str, Vec<&str>)> {
        /// There are as many lists as instructions, so each must be short.
        const MOST: usize = 256;
        let Some(last) = self.history.last(id).filter(|last| !is_plumbing(last)) else {
            return Vec::new();
        };
        let can_leave_code = last.ir.attribute(" env:").is_some();
        let mut by_pass: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
        let removed = self.removals.get(last.ir.kind()).into_iter().flatten();
        let siblings = removed
            .map(|&(pass, change)| (pass, &*self.history.passes[pass].changes[change].before))
            .filter(|(_, it)| can_leave_code || it.in_loop == last.in_loop);
        for (pass, sibling) in siblings.take(MOST) {
            by_pass.entry(pass).or_default().push(sibling.ir.name());
        }
        by_pass.into_iter().map(|(pass, names)| (&*self.history.passes[pass].name, names)).collect()
    }

    /// [`Self::removed_siblings`] in words.
    pub(crate) fn sibling_deeds(&self, id: u32) -> Vec<Deed<'_>> {
        let kind = self.history.last(id).map_or("", |last| last.ir.kind());
        let deed = |(pass, names): (_, Vec<&str>)| Deed {
            pass,
            text: format!("kept it, and removed {kind} {}", some_of(&names, FEW)),
        };
        // A pass that ran before the instruction was made has not kept it.
        let made = self.history.made_by(id);
        let earlier = self.history.passes.iter().take_while(|pass| Some(&*pass.name) != made);
        let earlier: Vec<&str> = earlier.map(|pass| &*pass.name).chain(made).collect();
        let siblings = self.removed_siblings(id).into_iter();
        siblings.filter(|(pass, _)| !earlier.contains(pass)).map(deed).collect()
    }

    /// Why an instruction of the last graph, or the overhead that its code holds, is there.
    pub(crate) fn reason(&self, id: u32) -> Option<Reason> {
        let (reasons, kinds) = (self.reasons.as_ref()?, self.of.method.overhead_kinds());
        let of_one_kind = self.code.get(&id)?.1.chunk_by(|&a, &b| kinds[a] == kinds[b]);
        of_one_kind.into_iter().find_map(|code| reasons.for_instruction(code[0]))
    }

    /// Why a loop is scalar.
    pub(crate) fn loop_reason(&self, index: usize) -> Option<Reason> {
        self.reasons.as_ref()?.for_loop(index)
    }

    /// The hottest loop of what METHOD asks for and the other hot ones, or `all` with samples.
    pub(crate) fn hot_loops(&self, all: bool) -> Vec<LoopRow<'p>> {
        let wants = self.of.view.wants(self.of.method);
        let loops = self.of.hot_loops().into_iter();
        let wanted = loops.filter(|row| row.facts.hottest.is_some_and(&wants)).enumerate();
        let hot = wanted.filter(|(rank, row)| all || *rank == 0 || row.own.reaches(HOT_LOOP));
        hot.map(|(_, row)| row).collect()
    }

    /// What the passes did to the loop with this header, without its inner loops; or else to the
    /// whole method.
    pub(crate) fn deeds(&self, header: Option<&str>) -> Deeds<'_> {
        let is_here = |change: &&Change| {
            let places =
                [Some(&*change.before), Some(&*change.after), self.history.last(change.id)];
            header.is_none()
                || places.into_iter().flatten().any(|it| it.in_loop.as_deref() == header)
        };
        let mut deeds = Deeds::default();
        for (index, pass) in self.history.passes.iter().enumerate() {
            let changes: Vec<&Change> = pass.changes.iter().filter(is_here).collect();
            if !self.history.has_effect(index) {
                deeds.idle.push(&pass.name);
            } else if changes.is_empty() && header.is_some() {
                deeds.elsewhere.push(&pass.name);
            } else {
                deeds.here.push(Deed { pass: &pass.name, text: summary(&changes) });
            }
        }
        deeds
    }
}

/// `12 added, 3 removed`.
pub(crate) fn tally(pass: &Pass) -> String {
    let counts = ["added", "removed", "moved", "changed"].into_iter().filter_map(|key| {
        let count = pass.changes.iter().filter(|change| change.edit.key() == key).count();
        (count > 0).then(|| format!("{count} {key}"))
    });
    counts.collect::<Vec<_>>().join(", ")
}

/// What only holds a graph together, and is of no interest by itself.
fn is_plumbing(version: &Version) -> bool {
    matches!(version.ir.kind(), "Goto" | "Exit")
}

/// `removed i60 BoundsCheck; changed the inputs of z29 ArrayGet`.
fn summary(changes: &[&Change]) -> String {
    let mut groups: BTreeMap<(u8, &str, String), Vec<&Version>> = BTreeMap::new();
    for change in changes {
        let (rank, verb) = match change.edit {
            Edit::Added => (0, "added"),
            Edit::Removed(_) => (1, "removed"),
            Edit::Moved => (2, "moved"),
            Edit::Reordered => (3, "reordered"),
            Edit::Inputs => (4, "changed the inputs of"),
            Edit::Attributes(_) => (5, "changed attributes of"),
        };
        let whither = change.loop_crossing().map(|it| format!(" {it}")).unwrap_or_default();
        groups.entry((rank, verb, whither)).or_default().push(&change.after);
    }
    let clauses = groups.into_iter().map(|((_, verb, whither), mut versions)| {
        if verb == "added" && versions.len() > 2 * FEW {
            return format!("added {}", counted(versions.len() as u64, "instruction"));
        }
        versions.sort_by_key(|version| is_plumbing(version));
        let names: Vec<_> =
            versions.iter().map(|it| format!("{} {}", it.ir.name(), it.ir.kind())).collect();
        format!("{verb} {}{whither}", some_of(&names, FEW))
    });
    let text = clauses.collect::<Vec<_>>().join("; ");
    if text.is_empty() { "changed only blocks and edges".to_owned() } else { text }
}
