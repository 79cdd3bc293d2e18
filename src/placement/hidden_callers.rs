//! The callers that a chain of frame pointers skips.
//!
//! A function's frame holds the address that it returns to. While `leaf` has no frame, the newest one
//! is that of its caller `mid`, so the chain goes from `leaf` straight to a call in `main`. That call
//! is of `mid`, though, which is how `mid` is found again.

use std::rc::Rc;

use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Outcome, PlacedSymbol, Placement, SymbolOffset};
use crate::code::{Binary, Callee, Parts};
use crate::costs::Costs;
use crate::graph::{Address, Isa, Offset, Symbol};
use crate::recording::{Origin, Recording};

/// The most functions that are followed through tail calls from one call.
const MOST_TAIL_CALLS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HiddenCaller {
    /// One of the placement's symbols, and its call if only one fits.
    Inferred { symbol: usize, call: Option<Offset> },
    /// A caller is missing, and the code does not show which.
    Unknown,
}

/// Those of one recording.
#[derive(Default)]
pub(crate) struct HiddenCallers {
    /// Between a hit, by its index, and the first frame of its chain.
    pub(crate) of_hits: FxHashMap<usize, HiddenCaller>,
    /// Between a frame and the next of a chain.
    pub(crate) of_frames: FxHashMap<(u32, u32), HiddenCaller>,
    /// For each frame, whether its function is known to have no frame of its own there.
    pub(crate) frameless: Vec<bool>,
}

/// A function in one of the placement's files.
type Located = (usize, Symbol);
/// The offset of each call or tail call of a function, whether it is a call, and what it reaches.
type Exits = Rc<[(Offset, bool, Callee)]>;

impl Placement {
    /// For each recording. The callers that nothing else led to are added to the symbols.
    pub(crate) fn find_hidden_callers(&mut self, recordings: &[Recording]) -> Vec<HiddenCallers> {
        let mut search = Search {
            frameless: Vec::new(),
            known: FxHashMap::default(),
            by_start: FxHashMap::default(),
            only_callees: FxHashMap::default(),
            mains: FxHashMap::default(),
            exits: FxHashMap::default(),
            exports: FxHashMap::default(),
            placement: self,
        };
        recordings.iter().enumerate().map(|(number, it)| search.in_recording(number, it)).collect()
    }
}

fn frameless_parts(placement: &Placement) -> Vec<Option<Parts>> {
    const BATCH: usize = 1024;
    let of_files = placement.symbols.chunk_by(|a, b| a.file == b.file);
    let batches: Vec<_> = of_files.flat_map(|symbols| symbols.chunks(BATCH)).collect();
    let of_batch = |symbols: &[PlacedSymbol]| match native_binary(placement, symbols[0].file) {
        Some(binary) => binary.frameless_parts(symbols.iter().map(|it| it.symbol.as_ref())),
        None => vec![None; symbols.len()],
    };
    batches.into_par_iter().flat_map_iter(of_batch).collect()
}

/// ART's code is left out, because it keeps no frame pointers at all.
fn native_binary(placement: &Placement, file: usize) -> Option<&Binary> {
    placement.files[file].binary.as_deref().filter(|binary| !binary.elf.is_oat())
}

struct Search<'a> {
    placement: &'a mut Placement,
    /// For each symbol, its [`Binary::frameless_parts`]. It is filled at the first use.
    frameless: Vec<Option<Parts>>,
    /// By the callee, whether it is sure to have no frame, and the next recorded call.
    known: FxHashMap<(usize, bool, SymbolOffset), Option<HiddenCaller>>,
    /// The placement's symbols. It is filled at the first use.
    by_start: FxHashMap<(usize, Address), usize>,
    /// For each recorded call, the function that it reached in all stacks that show one.
    only_callees: FxHashMap<SymbolOffset, usize>,
    /// By file, where `main` starts.
    mains: FxHashMap<usize, Option<Address>>,
    exits: FxHashMap<(usize, Address), Exits>,
    exports: FxHashMap<usize, FxHashMap<String, Address>>,
}

impl Search<'_> {
    fn in_recording(&mut self, number: usize, recording: &Recording) -> HiddenCallers {
        let (chains, mut found) = (&recording.chains, HiddenCallers::default());
        let by_pointers = |chain: &u32| chains.verdict(*chain).origin == Origin::FramePointers;
        if !(0..chains.len() as u32).any(|chain| by_pointers(&chain)) {
            return found;
        }
        if self.frameless.is_empty() {
            self.frameless = frameless_parts(self.placement);
        }
        let offsets = &self.placement.offsets[number];
        let frames: Vec<_> = recording.frames.iter().map(|location| offsets[location]).collect();
        found.frameless = frames.iter().map(|&at| self.is_frameless(at) == Some(true)).collect();

        // For each frame, the function that was seen directly below it, and whether any other was.
        let mut below: Vec<Option<(usize, bool)>> = vec![None; frames.len()];
        let mut see = |call: u32, callee: usize| {
            let (first, has_others) = below[call as usize].get_or_insert((callee, false));
            *has_others |= *first != callee;
        };
        let (mut gaps, mut leaves) = (IndexSet::<_, FxBuildHasher>::default(), Vec::new());
        for chain in (0..chains.len() as u32).filter(by_pointers) {
            for pair in chains[chain].windows(2) {
                if found.frameless[pair[0] as usize] {
                    gaps.insert((pair[0], pair[1]));
                } else {
                    see(pair[1], frames[pair[0] as usize].symbol);
                }
            }
        }
        for (index, hit) in recording.hits.iter().enumerate() {
            let first = hit.chain.filter(by_pointers).and_then(|chain| chains[chain].first());
            let Some(&call) = first else { continue };
            let leaf = offsets[&hit.location];
            match self.is_frameless(leaf) {
                Some(false) => see(call, leaf.symbol),
                verdict => leaves.push((index, leaf.symbol, verdict.is_some(), call)),
            }
        }
        for (&call, seen) in frames.iter().zip(below) {
            if let Some((callee, false)) = seen {
                self.only_callees.insert(call, callee);
            }
        }

        for (callee, call) in gaps {
            let hidden = self.between(frames[callee as usize].symbol, true, frames[call as usize]);
            found.of_frames.extend(hidden.map(|hidden| ((callee, call), hidden)));
        }
        for (index, leaf, is_sure, call) in leaves {
            let hidden = self.between(leaf, is_sure, frames[call as usize]);
            found.of_hits.extend(hidden.map(|hidden| (index, hidden)));
        }
        found
    }

    /// `None` if only the calls around it can tell.
    fn is_frameless(&self, at: SymbolOffset) -> Option<bool> {
        let PlacedSymbol { file, symbol, .. } = &self.placement.symbols[at.symbol];
        let (Some(binary), Some(symbol)) = (native_binary(self.placement, *file), symbol) else {
            return Some(false);
        };
        let address = symbol.start.plus(at.offset);
        match self.frameless[at.symbol].as_ref()?.iter().any(|part| part.contains(&address)) {
            // Its tables say when the old frame pointer is saved, but not when the new one is set.
            false if binary.elf.isa == Isa::Arm64 => None,
            is_frameless => Some(is_frameless),
        }
    }

    /// Who is missing between `callee` and the recorded `call`.
    fn between(
        &mut self,
        callee: usize,
        is_sure: bool,
        call: SymbolOffset,
    ) -> Option<HiddenCaller> {
        if let Some(&known) = self.known.get(&(callee, is_sure, call)) {
            return known;
        }
        let hidden = self.infer(callee, is_sure, call);
        self.known.insert((callee, is_sure, call), hidden);
        hidden
    }

    fn infer(&mut self, callee: usize, is_sure: bool, call: SymbolOffset) -> Option<HiddenCaller> {
        let (callee, unknown) = (self.located(callee)?, is_sure.then_some(HiddenCaller::Unknown));
        let Some((file, caller)) = self.located(call.symbol) else { return unknown };
        // A frame lies in the last byte of its call.
        let return_address =
            self.placement.files[file].address_in(&caller, call.offset).plus(Offset(1));
        let called = native_binary(self.placement, file)
            .map_or(Callee::Unknown, |it| it.called_before(return_address));
        // A call through a pointer names no function. The C library's is of `main`, though, and any
        // other is likely to be of the one function that it is known to reach.
        let seen = self.only_callees.get(&call).and_then(|&symbol| self.located(symbol));
        let (entered, is_proven) = match (self.resolve(file, &called, callee.0), seen) {
            (Some(entered), _) => (entered, true),
            (None, _) if !is_sure => return None,
            (None, Some(seen)) => {
                let is_main = seen.1.name == "main";
                (seen, is_main)
            }
            (None, None) if caller.name.starts_with("__libc_start_") => {
                let Some(main) = self.main(callee.0) else { return unknown };
                (main, true)
            }
            (None, None) => return unknown,
        };
        if is_proven && entered == callee {
            return None;
        }

        let Some((owner, calls)) = self.frame_owner(entered, &callee, is_sure) else {
            return unknown;
        };
        if !is_proven && calls.is_empty() {
            return unknown;
        }
        let call = if let [only] = calls[..] { Some(only) } else { None };
        Some(HiddenCaller::Inferred { symbol: self.index_of(&owner), call })
    }

    /// The frame that holds a return address is that of the function that was `entered` there, or of
    /// one that took its place by a tail call. This is the only one of them that can have led to
    /// `callee`, with its calls of it.
    fn frame_owner(
        &mut self,
        entered: Located,
        callee: &Located,
        is_sure: bool,
    ) -> Option<(Located, Vec<Offset>)> {
        let wanted = Some((callee.0, callee.1.start));
        let (mut owners, mut has_all) = (vec![entered], true);
        let mut callers: Vec<(Located, Vec<Offset>)> = Vec::new();
        for index in 0..MOST_TAIL_CALLS {
            let Some(owner) = owners.get(index).cloned() else { break };
            let (exits, mut calls) = (self.exits(&owner), Vec::new());
            for (offset, is_call, target) in exits.iter() {
                let stub = if let Callee::Import(_, Some(stub)) = target {
                    Some((owner.0, *stub))
                } else {
                    None
                };
                if *is_call {
                    if stub == wanted || self.start_of(owner.0, target, callee.0) == wanted {
                        calls.push(*offset);
                    }
                    continue;
                }
                match self.resolve(owner.0, target, callee.0) {
                    Some(next) if owners.len() > MOST_TAIL_CALLS || owners.contains(&next) => {}
                    // A cold part is no function of its own.
                    Some(next) if self.placement.files[next.0].owner(&next.1).is_some() => {}
                    Some(next) => owners.push(next),
                    None => has_all &= !matches!(target, Callee::Import(..)),
                }
            }
            if exits.iter().any(|&(_, is_call, _)| is_call) {
                callers.push((owner, calls));
            }
        }
        // If `callee` has a frame after all, it may own this one itself.
        if !is_sure && owners.contains(callee) {
            return None;
        }
        let is_only_one = has_all && callers.len() == 1 && owners.len() <= MOST_TAIL_CALLS;
        if !(is_sure && is_only_one) {
            callers.retain(|(_, calls)| !calls.is_empty());
        }
        if callers.len() == 1 { callers.pop() } else { None }
    }

    fn located(&self, symbol: usize) -> Option<Located> {
        let PlacedSymbol { file, symbol, .. } = &self.placement.symbols[symbol];
        Some((*file, symbol.clone()?))
    }

    fn main(&mut self, file: usize) -> Option<Located> {
        let find =
            || Some(self.placement.files[file].symbols().find(|it| it.name == "main")?.start);
        let start = (*self.mains.entry(file).or_insert_with(find))?;
        self.resolve(file, &Callee::Local(start), file)
    }

    fn exits(&mut self, (file, function): &Located) -> Exits {
        if let Some(known) = self.exits.get(&(*file, function.start)) {
            return Rc::clone(known);
        }
        let of_binary = |binary: &Binary| {
            let exits = binary.exits(function)?.into_iter();
            Some(exits.map(|it| (it.offset, it.is_call, binary.callee(it.destination))).collect())
        };
        let exits: Exits =
            native_binary(self.placement, *file).and_then(of_binary).unwrap_or_default();
        self.exits.insert((*file, function.start), Rc::clone(&exits));
        exits
    }

    /// The function that code in `file` reaches.
    fn resolve(&mut self, file: usize, target: &Callee, likely_file: usize) -> Option<Located> {
        let (file, start) = self.start_of(file, target, likely_file)?;
        let symbol = self.placement.files[file].symbol_at(start).ok()?;
        (symbol.start == start).then_some((file, symbol))
    }

    /// An import is looked for in `likely_file`, and in `file` itself, since a library calls its own
    /// exports like imports.
    fn start_of(
        &mut self,
        file: usize,
        target: &Callee,
        likely_file: usize,
    ) -> Option<(usize, Address)> {
        match target {
            Callee::Local(start) => Some((file, *start)),
            Callee::Import(name, _) => [likely_file, file].into_iter().find_map(|file| {
                let binary = self.placement.files[file].binary.as_ref()?;
                Some((
                    file,
                    *self.exports.entry(file).or_insert_with(|| binary.exports()).get(name)?,
                ))
            }),
            Callee::Unknown => None,
        }
    }

    /// Its index among the placement's symbols, where it is added if need be.
    fn index_of(&mut self, (file, symbol): &Located) -> usize {
        let Placement { files, symbols, .. } = self.placement;
        if self.by_start.is_empty() {
            let start = |(index, it): (usize, &PlacedSymbol)| {
                Some(((it.file, it.symbol.as_ref()?.start), index))
            };
            self.by_start = symbols.iter().enumerate().filter_map(start).collect();
        }
        *self.by_start.entry((*file, symbol.start)).or_insert_with(|| {
            symbols.push(PlacedSymbol {
                file: *file,
                symbol: Some(symbol.clone()),
                hits: Vec::new(),
                costs: Costs::default(),
                active: false,
                outcome: Outcome::Unplaced(files[*file].gap(symbol)),
            });
            symbols.len() - 1
        })
    }
}
