//! Which function a cold part belongs to.
//!
//! Compilers move code that they expect not to run into a part of its own, named `f.cold`. In a
//! stripped file the part still has an unwind entry, which directly follows that of its function.

use rustc_hash::FxHashMap;

use super::eh_frame::{self, EhFrame, Entry};
use super::{Binary, recover};
use crate::graph::{Address, ColdParts, Symbol};
use crate::names::without_cold_suffix;

/// Of one function, and of the static functions that share one name.
const MOST_PARTS: usize = 256;
const MOST_NAMESAKES: usize = 32;

/// The parts that the symbol table names, and the functions that they are named after.
#[derive(Default)]
pub(super) struct NamedParts {
    /// By the start of a function: each part's start, and whether a namesake could own it instead.
    parts: FxHashMap<Address, Vec<(Address, bool)>>,
    /// By the start of a part.
    owners: FxHashMap<Address, Vec<Address>>,
}

impl NamedParts {
    fn read(binary: &Binary) -> Self {
        let mut named = Self::default();
        if binary.elf.is_oat() {
            return named;
        }
        let mut by_name: FxHashMap<&[u8], (Vec<Address>, Vec<Address>)> = FxHashMap::default();
        for (start, name) in binary.symbols.raw_names() {
            if let Some(owner) = without_cold_suffix(name) {
                by_name.entry(owner).or_default().0.push(start);
            }
        }
        if by_name.is_empty() {
            return named;
        }
        for (start, name) in binary.symbols.raw_names() {
            if let Some((_, owners)) = by_name.get_mut(name) {
                owners.push(start);
            }
        }
        for (parts, owners) in by_name.into_values() {
            for &owner in owners.iter().take(MOST_NAMESAKES) {
                for &part in parts.iter().take(MOST_PARTS) {
                    named.parts.entry(owner).or_default().push((part, owners.len() > 1));
                    named.owners.entry(part).or_default().push(owner);
                }
            }
        }
        named
    }
}

impl Binary {
    /// The starts of the functions that `part` may have been split from. Their
    /// [`Self::cold_parts`] settle it.
    pub(super) fn possible_owners(&self, part: &Symbol) -> Vec<Address> {
        let by_unwind_table = || {
            let table = EhFrame::read(&self.elf)?;
            let entry = table.entry_at(part.start)?;
            let before = table.before(&entry).filter(|it| may_be_split(&table, it, &entry))?;
            Some(Address(before.initial_address()))
        };
        if without_cold_suffix(part.name.as_bytes()).is_none() && !part.name.is_empty() {
            Vec::new()
        } else if self.symbols.at(part.start).is_some() {
            self.named_parts().owners.get(&part.start).cloned().unwrap_or_default()
        } else {
            Vec::from_iter(by_unwind_table())
        }
    }

    pub(super) fn cold_parts(&self, function: &Symbol) -> ColdParts {
        if self.elf.is_oat() {
            return ColdParts::default();
        }
        let named = self.named_parts().parts.get(&function.start).into_iter().flatten();
        let mut targets = None;
        let named = named.take(MOST_PARTS).filter_map(|&(start, is_contested)| {
            let part = self.declared_at(start)?;
            let is_own = !is_contested
                || (targets.get_or_insert_with(|| recover::exits(self, function)).iter())
                    .any(|exit| part.offset_of(exit.to).is_some());
            is_own.then_some(part)
        });
        let mut parts: Vec<_> = named.chain(self.unnamed_part(function)).collect();
        parts.retain(|part| function.offset_of(part.start).is_none() && self.code(part).is_some());
        parts.sort_by_key(|part| part.start);
        parts.dedup();
        ColdParts::new(function, parts, recover::LARGEST_FUNCTION)
    }

    fn named_parts(&self) -> &NamedParts {
        self.named_parts.get_or_init(|| NamedParts::read(self))
    }

    /// A jump to other code could be a tail call, so two signs of three must agree: the function
    /// jumps into the part, the part jumps back behind the function's start, and the part starts
    /// with a stack frame.
    fn unnamed_part(&self, function: &Symbol) -> Option<Symbol> {
        let table = EhFrame::read(&self.elf)?;
        let entry = table.entry_at(function.start)?;
        let next = table.after(&entry).filter(|next| may_be_split(&table, &entry, next))?;
        let part = eh_frame::symbol(&next).filter(|it| self.symbols.at(it.start).is_none())?;
        let jumps = |from: &Symbol| recover::exits(self, from).into_iter().filter(|it| !it.is_call);
        let jumps_back =
            jumps(&part).any(|exit| function.offset_of(exit.to).is_some_and(|at| at.0 > 0));
        let is_entered = || jumps(function).any(|exit| part.offset_of(exit.to).is_some());
        let is_part = match (table.starts_in_frame(&next), jumps_back) {
            (true, true) => true,
            (false, false) => false,
            _ => is_entered(),
        };
        is_part.then_some(part)
    }
}

/// What can be told without decoding. Most entries are just those of neighbouring functions.
fn may_be_split<'a>(table: &EhFrame<'a>, function: &Entry<'a>, next: &Entry<'a>) -> bool {
    const MOST_PADDING: u64 = 64;
    let is_neighbour = next.initial_address().wrapping_sub(function.end_address()) <= MOST_PADDING;
    !table.starts_in_frame(function) && (!is_neighbour || table.starts_in_frame(next))
}
