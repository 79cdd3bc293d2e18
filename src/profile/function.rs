//! A function of the profile: what is known of it without looking at its code.

use std::sync::Arc;

use indexmap::IndexSet;

use super::id::FunctionId;
use super::model::Profile;
use super::record::Record;
use super::stacks::Call;
use crate::code::{Identity, Ordinal};
use crate::costs::Costs;
use crate::diagnostic::explain_gap;
use crate::graph::{Address, Origin, Symbol};
use crate::names::{DEDUPED, Tier, brief, labels, shown_file};
use crate::placement::gap::{Gap, Kind};
use crate::placement::{self, CodeFile, Outcome};
use crate::recording::Contents;
use crate::text::file_name;

/// The hottest functions meet in every table, so their labels are chosen together.
const LABELLED_TOGETHER: usize = 32;
/// A total is a lower bound once stacks with this percentage of the profile may have lost it.
const LOSS_THAT_MATTERS: f64 = 1.0;

/// A handle that is cheap to copy. Code that no symbol covers counts as one function for each file.
#[derive(Clone, Copy)]
pub(crate) struct Function<'p> {
    pub(crate) profile: &'p Profile,
    pub(crate) id: FunctionId,
}

impl Profile {
    pub(crate) fn function(&self, id: FunctionId) -> Function<'_> {
        Function { profile: self, id }
    }

    /// Hottest first. Those that are only ever callers come last.
    pub(crate) fn functions(&self) -> impl Iterator<Item = Function<'_>> + Clone {
        (0..self.records.len() as u32).map(|rank| self.function(FunctionId(rank)))
    }
}

impl<'p> Function<'p> {
    pub(super) fn record(self) -> &'p Record {
        &self.profile.records[self.id.index()]
    }

    pub(super) fn placed_symbols(self) -> impl Iterator<Item = &'p placement::PlacedSymbol> {
        self.record().symbols.iter().map(|&index| &self.profile.placement.symbols[index])
    }

    /// The placed symbol that stands for all of them.
    pub(super) fn placed(self) -> &'p placement::PlacedSymbol {
        &self.profile.placement.symbols[self.record().symbols[0]]
    }

    pub(super) fn code_file(self) -> &'p CodeFile {
        &self.profile.placement.files[self.placed().file]
    }

    /// As its file or the recording has it, so not demangled.
    pub(crate) fn symbol(self) -> Option<&'p Symbol> {
        self.placed().symbol.as_ref()
    }

    /// Of its own instructions.
    pub(crate) fn costs(self) -> &'p Costs {
        &self.record().costs
    }

    /// Whether a sample or a branch record fell in it. If not, only call stacks pass through it.
    pub(crate) fn is_sampled(self) -> bool {
        self.placed_symbols().any(|symbol| symbol.active)
    }

    /// Its full name, and then those of other methods with the same code.
    pub(crate) fn names(self) -> &'p [String] {
        match self.mapping() {
            Some(mapping) => {
                self.record().original_names.get_or_init(|| self.original_names(mapping))
            }
            None => self.compiled_names(),
        }
    }

    /// The same as the dump or the symbols have them, which a mapping does not change.
    pub(crate) fn compiled_names(self) -> &'p [String] {
        self.record().names.get_or_init(|| match (&self.profile.dump, self.compilations()) {
            (Some(dump), compilations @ [_, ..]) => {
                let names = compilations.iter().map(|&index| dump.compilations[index].name.clone());
                Vec::from_iter(names.collect::<IndexSet<_>>())
            }
            _ => vec![self.profile.placement.name(self.placed())],
        })
    }

    pub(crate) fn name(self) -> &'p str {
        &self.names()[0]
    }

    /// As much of its name as tells it from the other hot functions.
    pub(crate) fn label(self) -> String {
        if self.symbol().is_none() {
            return format!("unknown in {}", self.file_name());
        }
        if self.name() == DEDUPED {
            return format!("shared code at {}+{:#x}", self.file_name(), self.address().0);
        }
        if self.id.index() >= LABELLED_TOGETHER {
            return brief(self.name());
        }
        let hottest = self.profile.functions().take(LABELLED_TOGETHER).map(Self::name);
        self.profile.lazy.labels.get_or_init(|| labels(hottest))[self.id.index()].clone()
    }

    /// The recorded path, or as much of it as may be shared.
    pub(crate) fn file(self) -> String {
        shown_file(self.code_file().mapped.shown_path()).into_owned()
    }

    pub(crate) fn file_name(self) -> String {
        file_name(&self.file()).to_owned()
    }

    /// The same for all functions of one mapped file, and for no others.
    pub(crate) fn file_id(self) -> usize {
        self.placed().file
    }

    pub(crate) fn address(self) -> Address {
        self.symbol().map_or(Address(0), |symbol| self.code_file().shown_address(symbol))
    }

    /// Which of a JIT's compilers made it, where its name says.
    pub(crate) fn tier(self) -> Option<&'p str> {
        Tier::of(self.name()).map(Tier::name)
    }

    /// Which of a jitdump's compilations of its function it is.
    pub(crate) fn ordinal(self) -> Option<Ordinal> {
        self.code_file().found()?.ordinal(self.symbol()?)
    }

    /// The compilations of the dump that have its code.
    pub(crate) fn compilations(self) -> &'p [usize] {
        &self.record().compilations
    }

    /// Where its graph comes from, or why it has none. This decodes nothing.
    pub(crate) fn origin(self) -> Result<Origin, &'p Gap> {
        match &self.placed().outcome {
            Outcome::Dumped(_) => Ok(Origin::Dump),
            Outcome::MachineCode => Ok(Origin::MachineCode),
            Outcome::Unplaced(gap) => Err(gap),
        }
    }

    pub(crate) fn kind(self) -> Kind {
        self.origin().map_or_else(Gap::kind, |_| Kind::Placed)
    }

    /// Why it has no graph, with the remedy. This completes the sentence "It …".
    pub(crate) fn reason(self) -> Option<String> {
        let gap = self.origin().err()?;
        Some(explain_gap(gap, &self.file_name(), self.profile.graph_sources))
    }

    /// Whether ART compiled it.
    pub(crate) fn is_managed(self) -> bool {
        self.code_file().is_managed()
    }

    /// The bytes that must be decoded for its graph. A dumped one has been parsed by now.
    pub(crate) fn bytes_to_decode(self) -> u64 {
        match (self.origin(), self.symbol()) {
            (Ok(Origin::MachineCode), Some(symbol)) => {
                let cold_parts = self.code_file().found().map(|code| code.cold_parts(symbol));
                let cold_parts = cold_parts.unwrap_or_default();
                let symbols = cold_parts.all().iter().map(|part| &part.symbol).chain([symbol]);
                symbols.map(|symbol| u64::from(symbol.size)).sum()
            }
            _ => 0,
        }
    }

    /// Whether a summary of the whole profile should look inside it. A compiler has functions of a
    /// megabyte that take a percent of its time, and longer to decode than the rest of a report.
    pub(crate) fn is_worth_decoding(self) -> bool {
        const ALWAYS: f64 = 32.0 * 1024.0;
        const BYTES_PER_PERCENT: f64 = 64.0 * 1024.0;
        let share = self.profile.share(self.costs(), &self.profile.total);
        self.bytes_to_decode() as f64 <= ALWAYS.max(share * BYTES_PER_PERCENT)
    }

    /// Whether other methods may run the same code.
    pub(crate) fn is_shared(self) -> bool {
        let says_so = |symbol: &placement::PlacedSymbol| matches!(&symbol.outcome, Outcome::Dumped(found) if found.shared);
        self.placed_symbols().any(says_so)
            || (self.compilations().len() > 1 || self.mapping().is_some()) && self.names().len() > 1
    }

    /// Whether it has a graph of which nothing proves that it is of the code that ran.
    pub(crate) fn is_unverified(self) -> bool {
        self.placed_symbols().any(|symbol| {
            let file = &self.profile.placement.files[symbol.file];
            match &symbol.outcome {
                Outcome::Unplaced(_) => false,
                Outcome::Dumped(found) if !found.compared => true,
                _ => file.identity() != Some(Identity::Verified),
            }
        })
    }

    /// Its costs with those of its callees, where there are call stacks.
    pub(crate) fn total_costs(self) -> Option<&'p Costs> {
        Some(&self.profile.stacks()?.totals[self.id.index()])
    }

    /// Whether so many stacks lack frames that its total costs may be too low.
    pub(crate) fn total_is_lower_bound(self) -> bool {
        let Profile { events, total, .. } = self.profile;
        let Some(stacks) = self.profile.stacks() else { return false };
        let lost = stacks.incomplete_without(self.id);
        // Stacks lose their outer frames, so never one in the kernel, nor one that calls nothing.
        let makes_calls = || {
            let exits = self.code_file().binary.as_ref().zip(self.symbol());
            let exits = exits.and_then(|(binary, symbol)| binary.exits(symbol));
            exits.is_none_or(|exits| exits.iter().any(|exit| exit.is_call))
        };
        events.iter().any(|event| event.share(&lost, total) >= LOSS_THAT_MATTERS)
            && !self.is_in_kernel()
            && makes_calls()
    }

    pub(crate) fn is_in_kernel(self) -> bool {
        self.code_file().mapped.contents == Contents::Kernel
    }

    /// Most costly first.
    pub(crate) fn callers(self) -> Vec<&'p Call> {
        let callers = self.profile.stacks().into_iter().flat_map(|stacks| stacks.callers(self.id));
        self.profile.ranked(callers, |call| &call.costs)
    }

    /// The costs of the stacks that lack its caller.
    pub(crate) fn unknown_callers(self) -> Option<&'p Costs> {
        self.profile.stacks()?.unknown_callers(self.id)
    }

    /// The functions that debug info has as inlined at its samples. This decodes nothing, and so
    /// does not work for ART's code, whose frames are inferred from its graph.
    pub(crate) fn inlined_at_samples(self) -> IndexSet<Arc<str>> {
        let (file, Some(symbol)) = (self.code_file(), self.symbol()) else {
            return IndexSet::new();
        };
        let hits = self.placed_symbols().flat_map(|symbol| &symbol.hits);
        hits.flat_map(|&(offset, _)| file.inlined_at(file.address_in(symbol, offset))).collect()
    }
}
