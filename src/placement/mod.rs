//! Which function each sample hit, and where that function's graph is to come from.

mod addresses;
mod files;
pub(crate) mod gap;
mod hidden_callers;
mod identity;
pub(crate) mod matching;
mod search;
mod symbolize;
pub(crate) mod unwinding;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::costs::Costs;
use crate::graph::{Graph, Offset, Symbol};
use crate::names::demangle;
use crate::recording::Location;
use crate::text::file_name;
pub(crate) use files::CodeFile;
use gap::{Gap, Kind};
pub(crate) use hidden_callers::{HiddenCaller, HiddenCallers};
pub(crate) use search::find_jit_dump;
pub(crate) use search::is_of_other_kernel;
pub(crate) use symbolize::symbolize;

pub(crate) struct Placement {
    pub(crate) files: Vec<CodeFile>,
    pub(crate) symbols: Vec<PlacedSymbol>,
    /// For each recording, where each of its locations lies.
    pub(crate) offsets: Vec<FxHashMap<Location, SymbolOffset>>,
}

/// An offset in one of [`Placement::symbols`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SymbolOffset {
    pub(crate) symbol: usize,
    pub(crate) offset: Offset,
}

/// A symbol in one recording with its samples, or all of a file that has no symbols. The profile
/// joins those that are the same code into one function.
pub(crate) struct PlacedSymbol {
    pub(crate) file: usize,
    pub(crate) symbol: Option<Symbol>,
    pub(crate) hits: Vec<(Offset, Costs)>,
    pub(crate) costs: Costs,
    /// Whether a sample or a branch record fell in it. If not, only call chains pass through it.
    pub(crate) active: bool,
    pub(crate) outcome: Outcome,
}

/// Where a symbol's graph comes from, or why it has none.
pub(crate) enum Outcome {
    Unplaced(Gap),
    Dumped(Match),
    MachineCode,
}

pub(crate) struct Match {
    /// Those with equal listings, in the dump's order.
    pub(crate) compilations: Vec<usize>,
    pub(crate) graph: Arc<Graph>,
    /// Whether other methods may run the same code.
    pub(crate) shared: bool,
    /// Whether the listing was compared with the compiled file.
    pub(crate) compared: bool,
}

impl Placement {
    /// What the symbols call a function.
    pub(crate) fn name(&self, function: &PlacedSymbol) -> String {
        match &function.symbol {
            None => "unknown".to_owned(),
            Some(symbol) if symbol.name.is_empty() => {
                format!(
                    "{}+{:#x}",
                    file_name(self.files[function.file].mapped.shown_path()),
                    self.files[function.file].shown_address(symbol).0
                )
            }
            Some(symbol) => demangle(&symbol.name).into_owned(),
        }
    }

    /// Marks what the dump has not placed, but a compiled file can.
    pub(crate) fn fall_back_on_machine_code(&mut self) {
        for function in self
            .symbols
            .iter_mut()
            .filter(|function| matches!(function.outcome, Outcome::Unplaced(_)))
        {
            let file = &self.files[function.file];
            if function.symbol.as_ref().is_some_and(|symbol| file.has_code(symbol)) {
                function.outcome = Outcome::MachineCode;
            } else if let Outcome::Unplaced(Gap::Uncovered(kind)) = function.outcome
                && matches!(kind, Kind::NotDumped | Kind::BootImage | Kind::Native)
                && let Some(gap) = file.rejection()
            {
                // The recording names the function, but the file at hand cannot give its code.
                function.outcome = Outcome::Unplaced(gap);
            }
        }
    }
}
