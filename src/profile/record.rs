//! What the profile keeps of each function.
//!
//! Placement knows symbols, each in one recording. Those that are the same code become one function
//! here, which has one id from then on: in call stacks, in rows and in links.

use std::collections::hash_map::Entry;
use std::path::Path;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::code::Code;
use super::source::Source;
use crate::costs::Costs;
use crate::graph::{Address, Symbol};
use crate::placement::gap::Gap;
use crate::placement::{Outcome, Placement};

#[derive(Default)]
pub(super) struct Record {
    /// Its symbols in the placement. The first stands for them all.
    pub(super) symbols: SmallVec<[usize; 2]>,
    /// The compilations of the dump that have its code.
    pub(super) compilations: Vec<usize>,
    pub(super) costs: Costs,
    /// Its name, and then those of other methods with the same code. Demangling is slow.
    pub(super) names: OnceLock<Vec<String>>,
    /// Whether the profile's mapping is that of its app, and the names that this gives it.
    pub(super) is_mapped: OnceLock<bool>,
    pub(super) original_names: OnceLock<Vec<String>>,
    pub(super) code: OnceLock<Option<Box<Code>>>,
    pub(super) source: OnceLock<Box<Source>>,
}

/// What symbols have in common if they are one function.
#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    Dumped { compilation: usize, start: Option<Address> },
    Recovered { found: Option<&'a Path>, recorded: &'a str, start: Option<Address> },
    Unplaced { recorded: &'a str, symbol: Option<&'a Symbol>, gap: &'a Gap },
}

/// Joins the symbols of `placement` into functions.
///
/// A JIT can put one compilation's code at several addresses. These are functions of their own
/// unless the profile is `of_dump_alone`, since a dump has no addresses to tell them apart by.
pub(super) fn gather(placement: &Placement, of_dump_alone: bool) -> Vec<Record> {
    let mut records: Vec<Record> = Vec::new();
    let mut known: FxHashMap<Key, usize> = FxHashMap::default();
    known.reserve(placement.symbols.len());
    for (index, placed) in placement.symbols.iter().enumerate() {
        let (file, symbol) = (&placement.files[placed.file], placed.symbol.as_ref());
        let (recorded, start) = (file.mapped.shown_path(), symbol.map(|symbol| symbol.start));
        let keys: SmallVec<[Key; 1]> = match &placed.outcome {
            Outcome::Dumped(found) => {
                let start = if of_dump_alone { None } else { start };
                let key = |&compilation| Key::Dumped { compilation, start };
                found.compilations.iter().map(key).collect()
            }
            Outcome::MachineCode => {
                smallvec![Key::Recovered { found: file.path(), recorded, start }]
            }
            Outcome::Unplaced(gap) => smallvec![Key::Unplaced { recorded, symbol, gap }],
        };
        let number = keys.iter().find_map(|key| known.get(key).copied()).unwrap_or_else(|| {
            records.push(Record::default());
            records.len() - 1
        });
        let record = &mut records[number];
        record.symbols.push(index);
        record.costs += &placed.costs;
        for key in keys {
            if let Entry::Vacant(entry) = known.entry(key) {
                if let Key::Dumped { compilation, .. } = *entry.key() {
                    record.compilations.push(compilation);
                }
                entry.insert(number);
            }
        }
    }
    records
}
