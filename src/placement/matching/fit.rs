//! Whether one compilation can be the code of one symbol: by name, then by shape, then by bytes.

use std::ops::RangeInclusive;

use crate::dump::{Compilation, possible_sizes};
use crate::graph::patches::Likeness;
use crate::graph::{Flow, Graph, Isa, Symbol};
use crate::names::{DEDUPED, Name};
use crate::placement::gap::Kind;
use crate::placement::{CodeFile, PlacedSymbol};

/// What a symbol says of the method behind it.
#[derive(Clone, Copy)]
pub(super) enum SymbolName<'a> {
    /// With its signature, or under mini debug info without.
    Named(&'a str),
    /// Before Android 12, deduplicated code has the name of the first of its methods.
    FirstOf(&'a str),
    /// Since then, it has whatever class and name its methods have in common.
    Common { class: Option<&'a str>, method: Option<&'a str> },
    /// A stripped file says nothing.
    Nameless,
}

impl<'a> SymbolName<'a> {
    pub(super) fn new(symbol: &'a Symbol) -> Self {
        let known = |part: &'a str| Some(part).filter(|part| !matches!(*part, "" | "?"));
        if let Some(pattern) = symbol.name.strip_prefix(DEDUPED) {
            let (class, method) = pattern.trim().rsplit_once('.').unwrap_or_default();
            return Self::Common { class: known(class), method: known(method) };
        }
        match symbol.name.strip_suffix(DEDUPED) {
            Some(first) => Self::FirstOf(first.trim_end()),
            None if symbol.name.is_empty() => Self::Nameless,
            None => Self::Named(&symbol.name),
        }
    }

    pub(super) fn names(self, compilation: &str) -> bool {
        let (Self::Named(name) | Self::FirstOf(name)) = self else { return false };
        name == compilation || name == Name::new(compilation).path
    }

    pub(super) fn allows(self, name: Name) -> bool {
        let Self::Common { class, method } = self else { return true };
        let (own_class, own_method) = name.class_and_method();
        class.is_none_or(|class| class == own_class)
            && method.is_none_or(|method| method == own_method)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    /// The JIT made the listing and dex2oat the symbol, or the other way round.
    OtherCompiler,
    OtherIsa,
    NoDisassembly,
    Misfit,
    /// With the result of comparing bytes, if there were any.
    Fits(Option<Likeness>),
}

/// A compilation's graph, and what is worked out once for all symbols that might be it.
pub(super) struct Listing<'a> {
    graph: &'a Graph,
    declared_isa: Option<Isa>,
    sizes: RangeInclusive<u64>,
}

impl<'a> Listing<'a> {
    pub(super) fn new(compilation: &Compilation, graph: &'a Graph) -> Self {
        Self { graph, declared_isa: compilation.isa, sizes: possible_sizes(graph) }
    }

    pub(super) fn judge(
        &self,
        file: &CodeFile,
        function: &PlacedSymbol,
        symbol: &Symbol,
        by_name: bool,
    ) -> Fit {
        let graph = self.graph;
        let file_isa = file.binary.as_ref().map(|binary| binary.elf.isa);
        let other_family = file_isa
            .map(Isa::family)
            .or(file.family)
            .is_some_and(|family| family != graph.isa.family());
        if other_family || file_isa.zip(self.declared_isa).is_some_and(|(file, dump)| file != dump)
        {
            return Fit::OtherIsa;
        }
        if graph.by_jit.is_some_and(|by_jit| by_jit != (file.kind() == Kind::Jit)) {
            return Fit::OtherCompiler;
        }
        let code = file.code(symbol);
        // A name and equal bytes leave no doubt, whatever a later ART puts behind the code.
        let size_fits = self.sizes.contains(&symbol.size.into()) || by_name && code.is_some();
        let starts_instruction = |offset| {
            graph
                .instruction_at(offset)
                .is_some_and(|index| graph.instructions[index].flow != Flow::Data)
        };
        if !size_fits || !function.hits.iter().all(|&(offset, _)| starts_instruction(offset)) {
            return Fit::Misfit;
        }
        match code.map(|code| graph.compare(code)) {
            Some(Likeness::Different) => Fit::Misfit,
            likeness => Fit::Fits(likeness),
        }
    }
}
