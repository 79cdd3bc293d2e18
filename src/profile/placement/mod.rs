//! Which function each sample hit, and where that function's graph is to come from.

mod files;
mod fit;
pub(super) mod matching;
mod ownership;
mod symbolize;
mod trust;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Costs;
use super::coverage::Gap;
use crate::binary::demangle::demangle;
use crate::graph::{Graph, Offset, Symbol};
use crate::recording::Place;
use crate::text::file_name;
pub(super) use files::CodeFile;
pub(super) use symbolize::symbolize;

pub(super) struct Placement<'a> {
    pub(super) files: Vec<CodeFile<'a>>,
    pub(super) functions: Vec<Function>,
    /// For each recording, where its places lie.
    pub(super) spots: Vec<FxHashMap<Place, Spot>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Spot {
    pub(super) function: usize,
    pub(super) offset: Offset,
}

/// A symbol in one recording, or all of a file that has none.
pub(super) struct Function {
    pub(super) file: usize,
    pub(super) symbol: Option<Symbol>,
    pub(super) hits: Vec<(Offset, Costs)>,
    pub(super) costs: Costs,
    /// Whether a sample or a branch record fell in it. If not, only call chains pass through it.
    pub(super) active: bool,
    pub(super) fate: Fate,
    /// Its graph, if checking the compiled file has already decoded it.
    pub(super) recovered: Option<Graph>,
}

pub(super) enum Fate {
    Unplaced(Gap),
    Dumped(Match),
    MachineCode,
}

pub(super) struct Match {
    /// Those with equal listings, in the dump's order.
    pub(super) compilations: Vec<usize>,
    /// Until a method takes it.
    pub(super) graph: Option<Arc<Graph>>,
    /// Whether other methods may run the same code.
    pub(super) shared: bool,
    /// Whether the listing was compared with the compiled file.
    pub(super) compared: bool,
}

impl Function {
    pub(super) fn sampled_offsets(&self) -> Vec<Offset> {
        self.hits.iter().map(|&(offset, _)| offset).collect()
    }
}

impl Placement<'_> {
    /// What the symbols call a function.
    pub(super) fn name(&self, function: &Function) -> String {
        match &function.symbol {
            None => "unknown".to_owned(),
            Some(symbol) if symbol.name.is_empty() => {
                format!(
                    "{}+{:#x}",
                    file_name(self.files[function.file].mapped.shown_path()),
                    symbol.start.0
                )
            }
            Some(symbol) => demangle(&symbol.name).into_owned(),
        }
    }

    /// The same, but with the file's name if there is no symbol.
    pub(super) fn label(&self, function: &Function) -> String {
        match function.symbol {
            Some(_) => self.name(function),
            None => format!(
                "[{}]",
                file_name(self.files[function.file].mapped.shown_path()).trim_matches(['[', ']'])
            ),
        }
    }

    /// Samples of these functions contradict their machine code. Unless stored symbols vouch for
    /// the rest of the file, nothing that was taken from it can be believed.
    pub(super) fn distrust(&mut self, functions: &[usize]) {
        let number = self.functions[functions[0]].file;
        let file = &mut self.files[number];
        if let Some(binary) = file.binary.take_if(|_| file.mapped.symbols.is_empty()) {
            file.rejected.insert(0, (binary.elf.path, trust::STRAY));
            let from_file = self
                .functions
                .iter_mut()
                .filter(|f| f.file == number && matches!(f.fate, Fate::MachineCode));
            from_file.for_each(|function| {
                (function.symbol, function.fate) = (None, Fate::Unplaced(Gap::OtherBuild))
            });
        }
        functions
            .iter()
            .for_each(|&index| self.functions[index].fate = Fate::Unplaced(Gap::OtherBuild));
    }

    /// Marks what the dump has not placed, but a compiled file can.
    pub(super) fn fall_back_on_machine_code(&mut self) {
        for function in
            self.functions.iter_mut().filter(|function| matches!(function.fate, Fate::Unplaced(_)))
        {
            let binary = self.files[function.file].binary.as_ref();
            if binary
                .zip(function.symbol.as_ref())
                .is_some_and(|(binary, symbol)| binary.can_recover(symbol))
            {
                function.fate = Fate::MachineCode;
            }
        }
    }
}
