//! Finds where a function's indirect jumps lead, once its instructions are known.
//!
//! Each jump is traced back along a path from the function's entry, so a table's address is found
//! however far it was hoisted. A computed `goto` may have no table in the file at all. Its labels
//! are then the code that nothing else leads to.

use std::collections::{BTreeSet, VecDeque};

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::blocks::{Switch, Transfers};
use super::decoder::Decoder;
use super::history::{History, Order};
use super::tables::{Bound, Table};
use super::trace::{self, Destination};
use super::walk::Found;
use crate::graph::{Address, Flow, Graph, Offset, Target};

/// A table, and what its jumps have shown of it so far.
struct Shared {
    switch: Switch,
    table: Table,
    /// The loosest of its jumps'.
    bound: Bound,
    /// Whether its entries are distances from a label, as in `&&handler - &&base`.
    is_from_label: bool,
}

struct Search<'a, 'd> {
    graph: &'a Graph,
    decoder: &'a Decoder<'d>,
    found: &'a Found,
    transfers: &'a Transfers,
    is_reached: Vec<bool>,
    /// The instruction before each, on one path that leads to it.
    previous: Vec<Option<usize>>,
    pending: VecDeque<(Option<usize>, usize)>,
    tables: IndexMap<Table, Shared>,
    /// A table without a bound ends where another starts.
    table_starts: FxHashSet<Address>,
    /// Jumps for which no table was found, and which are no tail calls.
    open: Vec<(usize, Destination)>,
    /// The entries that may still be read and the steps that may still be traced, which keeps the
    /// work linear in the function's size.
    budget: usize,
}

/// `landing_pads` and the other targets in `transfers` are reached without any indirect jump.
pub(super) fn find(
    graph: &Graph,
    decoder: &Decoder,
    found: &Found,
    transfers: &Transfers,
    landing_pads: &[usize],
) -> Vec<Switch> {
    let count = graph.instructions.len();
    let mut search = Search {
        graph,
        decoder,
        found,
        transfers,
        is_reached: vec![false; count],
        previous: vec![None; count],
        pending: VecDeque::new(),
        tables: IndexMap::new(),
        table_starts: found.tables.values().map(|(table, _)| table.slot(0)).collect(),
        open: Vec::new(),
        budget: (1 << 20) + 64 * count,
    };
    search.spread_from(0);
    landing_pads.iter().for_each(|&pad| search.spread_from(pad));
    let mut orphans = Vec::new();
    for index in 0..count {
        if !search.is_reached[index] {
            orphans.push(index);
            search.spread_from(index);
        }
    }
    // What lies behind a call that never returns is dead code, and ART's orphans are catch blocks.
    let follows_call = |index: usize| graph.instructions[index - 1].flow.is_call();
    orphans.retain(|&index| {
        !(graph.managed || follows_call(index) && graph.instruction_after(index - 1).is_some())
    });
    search.finish(orphans)
}

impl Search<'_, '_> {
    /// Breadth first, so that paths are short.
    fn spread_from(&mut self, first: usize) {
        self.pending.push_back((None, first));
        while let Some((previous, index)) = self.pending.pop_front() {
            if std::mem::replace(&mut self.is_reached[index], true) {
                continue;
            }
            self.previous[index] = previous;
            let flow = self.graph.instructions[index].flow;
            let target = flow.local_target().and_then(|to| self.graph.instruction_at(to));
            let detour = self.transfers.detours.get(&index).copied();
            self.pending.extend(target.or(detour).map(|to| (Some(index), to)));
            if let Some(next) = self.graph.instruction_after(index) {
                if flow.runs_on() {
                    self.pending.push_front((Some(index), next));
                } else if flow.is_call() && !self.transfers.dead_ends.contains(&index) {
                    // The callee may not return, so any other way to the next instruction is surer.
                    self.pending.push_back((Some(index), next));
                }
            }
            if matches!(flow, Flow::Jump(Target::Indirect) | Flow::Branch(Target::Indirect)) {
                self.resolve(index);
            }
        }
    }

    fn resolve(&mut self, jump: usize) {
        let (graph, previous, budget) = (self.graph, &self.previous, &mut self.budget);
        let path = std::iter::successors(Some(jump), |&index| {
            *budget = budget.checked_sub(1)?;
            previous[index]
        });
        let history = History::new(Order::Path, path.map(|at| &graph.instructions[at]));
        let traced = trace::destination(self.decoder, history);
        let open = match traced {
            Destination::Table(table, bound) if self.join(jump, table, bound) => return,
            // A tail call through a table of functions.
            Destination::Table(table, _) if self.leads_to_code(&table) => return,
            Destination::Outside => return,
            // A table that is filled at run time, or a path through a call that does not return.
            Destination::Table(table, _) if table.holds_addresses() => Destination::Indexed,
            Destination::Table(..) => Destination::Computed,
            other => other,
        };
        let nearby = self.found.tables.get(&graph.instructions[jump].offset);
        let is_joined = open != Destination::Loaded
            && nearby.is_some_and(|&(table, bound)| self.join(jump, table, bound));
        if !is_joined {
            self.open.push((jump, open));
        }
    }

    fn leads_to_code(&self, table: &Table) -> bool {
        let first = table.target(0, self.decoder);
        first.is_some_and(|address| self.decoder.image.has_function_at(address))
    }

    /// Adds `jump` to those that go through `table`, if that leads into the function.
    fn join(&mut self, jump: usize, table: Table, bound: Bound) -> bool {
        let known = self.tables.get(&table).map(|shared| shared.bound);
        if known.is_none_or(|known| bound.most() > known.most()) {
            let cases = self.read(&table, bound);
            if cases.is_empty() {
                return false;
            }
            self.pending.extend(cases.iter().map(|&(_, to)| (Some(jump), to)));
            self.table_starts.insert(table.slot(0));
            let is_from_label = table.width == 4
                && table.base != table.address
                && self.decoder.offset_of(table.base).is_some();
            let new = Shared { switch: Switch::default(), table, bound, is_from_label };
            let shared = self.tables.entry(table).or_insert(new);
            shared.bound = bound;
            if cases.len() > shared.switch.cases.len() {
                shared.switch.cases = cases;
            }
        }
        self.tables[&table].switch.jumps.push(jump);
        true
    }

    /// Unless a comparison gives its length, a table ends at the first entry that cannot be one.
    fn read(&mut self, table: &Table, bound: Bound) -> Vec<(u32, usize)> {
        // A table of labels may leave out opcodes, and an opcode is mostly a byte.
        const SPARSE: u32 = 256;
        let mut cases = Vec::new();
        for number in 0..bound.most().min(self.budget.try_into().unwrap_or(u32::MAX)) {
            self.budget -= 1;
            let slot = table.slot(number);
            // The walk has marked a table that lies between the instructions as data.
            let is_data = |at: Offset| table.holds_code || self.found.is_data(at);
            if number > 0 && self.table_starts.contains(&slot)
                || !self.decoder.offset_of(slot.0).is_none_or(is_data)
            {
                break;
            }
            let Some(address) = table.target(number, self.decoder) else { break };
            match self.decoder.offset_of(address.0).and_then(|at| self.graph.instruction_from(at)) {
                Some(index) => cases.push((number, index)),
                None if matches!(bound, Bound::Compared(_)) => {}
                None if address == Address(0) && number < SPARSE => {}
                // Compilers aim cases that cannot happen at the function's end.
                None if self.decoder.offset_of(address.0.wrapping_sub(1)).is_some()
                    && self.decoder.offset_of(address.0).is_none() => {}
                None => break,
            }
        }
        cases
    }

    /// Gives the jumps without a table the `orphans`, which nothing else leads to, or the targets
    /// of the interpreter that they are part of.
    fn finish(mut self, mut orphans: Vec<usize>) -> Vec<Switch> {
        let targets: FxHashSet<_> =
            self.tables.values().flat_map(|it| it.switch.targets()).collect();
        orphans.retain(|orphan| !targets.contains(orphan));
        let mut take_open = |wanted: Destination| {
            let jumps = self.open.extract_if(.., |(_, destination)| *destination == wanted);
            jumps.map(|(jump, _)| jump).collect::<Vec<_>>()
        };
        let (mut indexed, mut loaded) =
            (take_open(Destination::Indexed), take_open(Destination::Loaded));

        let is_movable = self.graph.fixed_addresses.is_empty();
        let of_labels = (self.tables.values_mut())
            .filter(|shared| shared.may_hold_labels() || shared.is_threaded(is_movable))
            .max_by_key(|shared| shared.switch.cases.len());
        if let Some(shared) = of_labels {
            shared.switch.jumps.append(&mut indexed);
            if shared.is_threaded(is_movable) && !loaded.is_empty() {
                shared.switch.jumps.append(&mut loaded);
                shared.switch.labels.append(&mut orphans);
            }
        }
        let finished = self.tables.into_values().map(|shared| Switch {
            is_threaded: !self.graph.managed && shared.is_threaded(is_movable),
            ..shared.switch
        });
        let mut switches: Vec<_> = finished.collect();

        let gotos = [indexed, loaded].concat();
        match self.open[..] {
            // One label alone is more likely dead code, beside a tail call.
            _ if orphans.len() < 2 => {}
            // Each of the linker's stubs is an orphan that jumps through a pointer.
            _ if self.decoder.image.is_among_stubs(self.decoder.start) => {}
            [] if gotos.is_empty() => {}
            [] => switches.push(Switch::untabled(gotos, orphans, true)),
            [(jump, _)] if gotos.is_empty() => {
                switches.push(Switch::untabled(vec![jump], orphans, false));
            }
            // Nothing tells which jump leads where, and a guess could close a false loop.
            _ => {}
        }
        switches
    }
}

impl Switch {
    fn untabled(jumps: Vec<usize>, labels: Vec<usize>, is_threaded: bool) -> Self {
        Self { jumps, cases: Vec::new(), labels, is_threaded }
    }
}

impl Shared {
    /// A `goto *table[opcode]` checks no range, and mostly takes a whole address from the table.
    fn may_hold_labels(&self) -> bool {
        (self.table.holds_addresses() || self.is_from_label && self.switch.jumps.len() > 1)
            && !matches!(self.bound, Bound::Compared(_))
    }

    /// A compiler copies the jump of a `switch` a few times at most. In position-independent code
    /// it also fills the table with distances, so a table of addresses is the programmer's.
    fn is_threaded(&self, is_movable: bool) -> bool {
        const MANY_JUMPS: usize = 16;
        const MANY_TARGETS: usize = 32;
        let (jumps, targets) =
            (self.switch.jumps.len(), self.switch.targets().collect::<BTreeSet<_>>().len());
        let is_no_switch =
            is_movable || targets >= MANY_TARGETS || jumps > 1 && 2 * jumps > targets;
        jumps >= MANY_JUMPS || self.may_hold_labels() && is_no_switch
    }
}
