//! Tells a function's instructions from its data.
//!
//! Control flow is followed from the entry, lowest address first, so that a literal is known to be
//! data before anything falls into it. What only the runtime jumps to, such as a catch block, is
//! then looked for in the gaps. Last, each sampled address gets an instruction, whatever it takes.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::decoder::{Decoded, Decoder};
use super::history::{History, Order};
use super::tables::{Bound, Table};
use super::trace::{self, Destination};
use crate::graph::{Address, Flow, Instruction, Isa, Offset, Target};
use crate::isa::jumps;

/// What the walk has learnt besides the instructions.
#[derive(Default)]
pub(super) struct Found {
    bytes: Vec<Byte>,
    /// The tables that the code directly before their jumps names, by the offset of the jump.
    pub(super) tables: FxHashMap<Offset, (Table, Bound)>,
    /// Calls to functions that are known by name never to return.
    pub(super) dead_ends: Vec<Offset>,
    pub(super) exits: Vec<Exit>,
    pub(super) has_indirect_jumps: bool,
    /// Whether some code was found that the walk from the entry had not reached.
    pub(super) has_gaps: bool,
    /// Whether it seems to have read past the end of a table, and so to have decoded from the middle
    /// of instructions.
    pub(super) was_misled: bool,
    pub(super) contradicted: bool,
}

/// Which jump tables outside the function's own bytes a walk follows. The cases of the others are
/// found in the gaps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Follow {
    AllTables,
    /// Only those whose length a comparison gives.
    ComparedTables,
}

/// A call or a jump to a known address outside the function.
pub(in crate::code) struct Exit {
    pub(super) from: Offset,
    pub(in crate::code) to: Address,
    pub(in crate::code) is_call: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Byte {
    Free,
    /// The first of this instruction, in the order in which they were found.
    Start(u32),
    /// A later byte of one.
    Inside,
    Data,
}

impl Found {
    pub(super) fn is_data(&self, offset: Offset) -> bool {
        self.bytes.get(offset.index()) == Some(&Byte::Data)
    }
}

struct Walk<'a, 'd> {
    decoder: &'a mut Decoder<'d>,
    bytes: Vec<Byte>,
    instructions: Vec<Instruction>,
    pending: BTreeSet<Offset>,
    /// Tables whose length no comparison gives away. They are read once all else has been followed.
    unbounded: Vec<Table>,
    known_tables: FxHashSet<(Table, u32)>,
    /// Where the tables in `unbounded` start. Another table ends there.
    table_starts: FxHashSet<Address>,
    indirect_jumps: usize,
    policy: Follow,
    /// Whether an instruction or the instruction set was unknown, so that boundaries are in doubt.
    is_unsure: bool,
    has_overlaps: bool,
    /// Whether it has followed a table outside the function without knowing its length.
    has_guessed: bool,
    found: Found,
}

/// Returns the instructions in the order of their offsets.
pub(super) fn walk(
    decoder: &mut Decoder,
    policy: Follow,
    sampled: &[Offset],
) -> (Vec<Instruction>, Found) {
    let mut bytes = vec![Byte::Data; decoder.code.len()];
    decoder.ranges().for_each(|range| bytes[range].fill(Byte::Free));
    let mut walk = Walk {
        policy,
        has_overlaps: false,
        has_guessed: false,
        is_unsure: decoder.is_mode_guessed(),
        decoder,
        bytes,
        instructions: Vec::new(),
        pending: BTreeSet::new(),
        unbounded: Vec::new(),
        known_tables: FxHashSet::default(),
        table_starts: FxHashSet::default(),
        indirect_jumps: 0,
        found: Found::default(),
    };
    walk.follow(Offset(0));
    let reached = walk.instructions.len();
    walk.search_gaps();
    let unsampled = walk.instructions.len();
    walk.found.has_gaps = unsampled > reached;
    walk.found.has_indirect_jumps = walk.indirect_jumps > 0;
    // Settled before the samples are added, so that they cannot change the graph's shape.
    let was_misled = walk.has_guessed && walk.has_overlaps;
    sampled.iter().for_each(|&offset| walk.add_sample(offset, reached));

    let Walk { decoder, bytes, mut instructions, found, .. } = walk;
    for (number, instruction) in instructions.iter_mut().enumerate() {
        instruction.unhashed |= number >= unsampled || decoder.is_cold(instruction.offset);
    }
    instructions.sort_by_key(|instruction| instruction.offset);
    (instructions, Found { bytes, was_misled, ..found })
}

impl Walk<'_, '_> {
    /// Makes an instruction start at `offset`. The first `reached` instructions are those that the
    /// entry leads to.
    fn add_sample(&mut self, offset: Offset, reached: usize) {
        let is_impossible = match self.bytes.get(offset.index()).copied() {
            None | Some(Byte::Start(_)) => return,
            Some(Byte::Free) if self.padding_at(offset).is_none() => {
                self.follow(offset);
                false
            }
            // A label or a landing pad may stand before a `nop`.
            Some(Byte::Free) => !self.found.has_gaps && !self.found.has_indirect_jumps,
            Some(Byte::Data) => true,
            // What was found in a gap may be data that happens to decode.
            Some(Byte::Inside) => starts_backwards(&self.bytes[..offset.index()])
                .next()
                .is_some_and(|number| number < reached),
        };
        self.found.contradicted |= is_impossible && !self.is_unsure && !self.has_overlaps;
        if !matches!(self.bytes[offset.index()], Byte::Start(_)) {
            let Decoded { instruction, .. } = self.decoder.decode(offset);
            self.keep(instruction);
        }
    }

    fn is_free(&self, offset: Offset) -> bool {
        self.bytes.get(offset.index()) == Some(&Byte::Free)
    }

    fn has_room(&self, instruction: &Instruction) -> bool {
        self.bytes[instruction.offset.index()..instruction.end().index()]
            .iter()
            .all(|&byte| byte == Byte::Free)
    }

    fn keep(&mut self, instruction: Instruction) {
        let (first, rest) =
            self.bytes[instruction.offset.index()..instruction.end().index()].split_at_mut(1);
        first[0] = Byte::Start(self.instructions.len() as u32);
        rest.iter_mut().filter(|byte| **byte == Byte::Free).for_each(|byte| *byte = Byte::Inside);
        self.instructions.push(instruction);
    }

    fn mark_data(&mut self, range: std::ops::Range<usize>) {
        let bytes = self.bytes.get_mut(range).unwrap_or_default();
        bytes
            .iter_mut()
            .take_while(|byte| **byte == Byte::Free)
            .for_each(|byte| *byte = Byte::Data);
    }

    fn follow(&mut self, first: Offset) {
        self.pending.insert(first);
        loop {
            while let Some(start) = self.pending.pop_first() {
                self.has_overlaps |= self.bytes.get(start.index()) == Some(&Byte::Inside);
                self.run_from(start);
            }
            let Some(table) = self.unbounded.pop() else { return };
            self.table_starts.remove(&table.slot(0));
            self.read_table(&table, Bound::None);
        }
    }

    /// Decodes until control cannot pass to the next instruction.
    fn run_from(&mut self, mut offset: Offset) {
        let mut after_call = false;
        while self.is_free(offset) && !(after_call && self.is_filler(offset)) {
            let Decoded { instruction, data, destination, never_returns } =
                self.decoder.decode(offset);
            self.is_unsure |= instruction.is_unknown();
            if !self.has_room(&instruction) {
                self.has_overlaps = true;
                return;
            }
            let (flow, next) = (instruction.flow, instruction.end());
            self.keep(instruction);
            self.mark_data(data.unwrap_or_default());
            self.pending.extend(flow.local_target());
            if matches!(flow, Flow::Jump(Target::Indirect) | Flow::Branch(Target::Indirect)) {
                self.resolve_switch(offset);
            }
            after_call = flow.is_call();
            let exit = destination.map(|to| Exit { from: offset, to, is_call: after_call });
            self.found.exits.extend(exit);
            if after_call && never_returns {
                self.found.dead_ends.push(offset);
            } else if after_call || flow.runs_on() {
                offset = next;
                continue;
            }
            return;
        }
    }

    /// Looks for a table in the code directly before `jump`, so that one which lies between the
    /// instructions is not decoded. Cases that this misses are found in the gaps.
    fn resolve_switch(&mut self, jump: Offset) {
        const LOOK_BACK: usize = 4096;
        const MOST_SWITCHES: usize = 4096;
        self.indirect_jumps += 1;
        if self.indirect_jumps > MOST_SWITCHES {
            return;
        }
        let window = &self.bytes[jump.index().saturating_sub(LOOK_BACK)..=jump.index()];
        let earlier = starts_backwards(window).map(|number| &self.instructions[number]);
        let history = History::new(Order::Addresses, earlier);
        let Destination::Table(table, bound) = trace::destination(self.decoder, history) else {
            return;
        };
        self.found.tables.insert(jump, (table, bound));
        let is_outside = self.decoder.offset_of(table.address).is_none();
        if is_outside && !matches!(bound, Bound::Compared(_)) {
            if self.policy == Follow::ComparedTables {
                return;
            }
            self.has_guessed = true;
        }
        if self.known_tables.insert((table, bound.most())) {
            match bound {
                Bound::None => {
                    self.table_starts.insert(table.slot(0));
                    self.unbounded.push(table);
                }
                _ => self.read_table(&table, bound),
            }
        }
    }

    /// Without a bound, a table ends at the first entry that cannot be one.
    fn read_table(&mut self, table: &Table, bound: Bound) {
        const MOST_CASES: u32 = 1 << 12;
        let mut cases = BTreeSet::new();
        for number in 0..bound.most().min(MOST_CASES) {
            let slot = table.slot(number);
            let local_slot = self.decoder.offset_of(slot.0).filter(|_| !table.holds_code);
            let target = table.target(number, self.decoder);
            let target =
                target.and_then(|address| self.decoder.offset_of(address.0)).filter(|at| {
                    at.index() % self.decoder.alignment() == 0
                        && matches!(self.bytes[at.index()], Byte::Free | Byte::Start(_))
                });
            let runs_into_code = local_slot.is_some_and(|at| {
                cases.contains(&at)
                    || matches!(self.bytes[at.index()], Byte::Start(_) | Byte::Inside)
            });
            let may_have_ended =
                target.is_none() || number > 0 && self.table_starts.contains(&slot);
            if runs_into_code || may_have_ended && bound == Bound::None {
                break;
            }
            if let Some(at) = local_slot {
                self.mark_data(at.index()..at.index() + table.width);
            }
            cases.extend(target);
        }
        self.pending.extend(cases);
    }

    /// Whether the bytes at `offset` only lead up to data, or to the function's end.
    fn is_filler(&self, offset: Offset) -> bool {
        let (code, bytes) = (&self.decoder.code[offset.index()..], &self.bytes[offset.index()..]);
        let free = bytes.iter().take(8).take_while(|&&byte| byte == Byte::Free).count();
        let precedes_data = bytes.get(free).is_none_or(|&byte| byte == Byte::Data);
        // ART's assembler opens an arm64 literal pool with `ldr xzr`.
        let opens_pool = self.decoder.isa == Isa::Arm64
            && matches!(code, [low, _, _, 0x58, ..] if low & 31 == 31);
        opens_pool || precedes_data && code[..free].iter().all(|&byte| byte == 0)
    }

    /// The length of the padding at a free offset that nothing leads to.
    fn padding_at(&mut self, offset: Offset) -> Option<usize> {
        let step = self.decoder.alignment();
        if self.is_filler(offset)
            || self.decoder.code[offset.index()..].iter().take(step).all(|&byte| byte == 0)
        {
            return Some(step);
        }
        let Decoded { instruction, .. } = self.decoder.decode(offset);
        jumps::is_padding(&instruction).then_some(instruction.bytes.len())
    }

    fn search_gaps(&mut self) {
        let mut offset = Offset(0);
        while offset.index() < self.bytes.len() {
            let mut step = self.decoder.alignment();
            if self.is_free(offset) {
                match self.padding_at(offset).map_or_else(|| self.probe(offset), Err) {
                    Ok(()) => self.follow_gap(offset),
                    Err(length) => step = length,
                }
            }
            offset.0 += step as u32;
        }
    }

    fn follow_gap(&mut self, offset: Offset) {
        let first = self.instructions.len();
        self.follow(offset);
        if let Some(instruction) = self.instructions.get_mut(first) {
            instruction.unhashed = jumps::is_hashed_as_padding(instruction);
        }
    }

    /// Whether a gap reads as code up to a jump, a call or known code. If not, how much to skip.
    fn probe(&mut self, start: Offset) -> Result<(), usize> {
        let mut offset = start;
        while self.is_free(offset) {
            let Decoded { instruction, .. } = self.decoder.decode(offset);
            self.has_overlaps |= self.has_guessed && !self.has_room(&instruction);
            // Capstone lacks common RISC-V extensions, so there an unknown instruction proves
            // nothing.
            if !self.has_room(&instruction)
                || instruction.is_unknown() && self.decoder.isa != Isa::Riscv64
            {
                return Err(self.bytes[start.index()..]
                    .iter()
                    .take_while(|&&byte| byte == Byte::Free)
                    .count());
            }
            if !instruction.flow.runs_on() {
                return Ok(());
            }
            offset = instruction.end();
        }
        let joins_code = matches!(self.bytes.get(offset.index()), Some(Byte::Start(_)));
        if joins_code { Ok(()) } else { Err(offset.index() - start.index()) }
    }
}

/// The instructions that start in `bytes`, from the last to the first.
fn starts_backwards(bytes: &[Byte]) -> impl Iterator<Item = usize> {
    bytes.iter().rev().filter_map(|byte| match byte {
        Byte::Start(number) => Some(*number as usize),
        _ => None,
    })
}
