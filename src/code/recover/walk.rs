//! Tells a function's instructions from its data.
//!
//! Control flow is followed from the entry, lowest address first, so that a literal is known to be
//! data before anything falls into it. What only the runtime jumps to, such as a catch block, is
//! then looked for in the gaps. Last, each sampled address gets an instruction, whatever it takes.

use std::collections::{BTreeMap, BTreeSet};

use super::decoder::{Decoded, Decoder};
use super::tables::{self, Table};
use super::unknown::UNKNOWN;
use crate::graph::{Flow, Instruction, Isa, Offset, Target};

pub(super) struct Found {
    /// In address order.
    pub(super) instructions: Vec<Instruction>,
    /// The targets of each switch, by the offset of its jump.
    pub(super) cases: BTreeMap<Offset, Vec<Offset>>,
    /// Calls that never return.
    pub(super) dead_ends: BTreeSet<Offset>,
    pub(super) contradicted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Byte {
    Free,
    /// The first of this instruction.
    Start(u32),
    Inside,
    Data,
}

struct Walk<'a> {
    decoder: Decoder<'a>,
    bytes: Vec<Byte>,
    pending: BTreeSet<Offset>,
    /// Tables whose length no comparison gives away, and their jumps.
    unbounded: Vec<(Offset, Table)>,
    indirect_jumps: usize,
    /// Whether an instruction was unknown, or two overlapped, so that boundaries are in doubt.
    irregular: bool,
    found: Found,
}

pub(super) fn walk(decoder: Decoder, sampled: &[Offset]) -> Found {
    let mut walk = Walk {
        bytes: vec![Byte::Free; decoder.code.len()],
        decoder,
        pending: BTreeSet::new(),
        unbounded: Vec::new(),
        indirect_jumps: 0,
        irregular: false,
        found: Found {
            instructions: Vec::new(),
            cases: BTreeMap::new(),
            dead_ends: BTreeSet::new(),
            contradicted: false,
        },
    };
    walk.follow(Offset(0));
    walk.search_gaps();
    let certain = walk.found.instructions.len();
    for &offset in sampled {
        match walk.bytes.get(offset.index()).copied() {
            None | Some(Byte::Start(_)) => continue,
            Some(Byte::Free) if !walk.is_padding(offset) => walk.follow(offset),
            Some(_) => walk.found.contradicted |= !walk.irregular,
        }
        if !matches!(walk.bytes[offset.index()], Byte::Start(_)) {
            let Decoded { instruction, .. } = walk.decoder.decode(offset);
            walk.keep(instruction);
        }
    }
    let mut found = walk.found;
    found.instructions[certain..]
        .iter_mut()
        .for_each(|instruction| instruction.only_sampled = true);
    found.instructions.sort_by_key(|instruction| instruction.offset);
    found
}

impl Walk<'_> {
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
        first[0] = Byte::Start(self.found.instructions.len() as u32);
        rest.iter_mut().filter(|byte| **byte == Byte::Free).for_each(|byte| *byte = Byte::Inside);
        self.found.instructions.push(instruction);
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
                self.irregular |= self.bytes.get(start.index()) == Some(&Byte::Inside);
                self.run_from(start);
            }
            let Some((jump, table)) = self.unbounded.pop() else { return };
            self.read_table(jump, &table);
        }
    }

    /// Decodes until control cannot pass to the next instruction.
    fn run_from(&mut self, mut offset: Offset) {
        let mut after_call = false;
        while self.is_free(offset) && !(after_call && self.is_filler(offset)) {
            let Decoded { instruction, data, never_returns } = self.decoder.decode(offset);
            self.irregular |= instruction.text == UNKNOWN || !self.has_room(&instruction);
            if !self.has_room(&instruction) {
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
            if after_call && never_returns {
                self.found.dead_ends.insert(offset);
            } else if after_call || flow.runs_on() {
                offset = next;
                continue;
            }
            return;
        }
    }

    fn resolve_switch(&mut self, jump: Offset) {
        // Compilers hoist a table's address out of loops, but rarely further than this.
        const LOOK_BACK: usize = 4096;
        const MOST_SWITCHES: usize = 4096;
        self.indirect_jumps += 1;
        if self.indirect_jumps > MOST_SWITCHES {
            return;
        }
        let window = &self.bytes[jump.index().saturating_sub(LOOK_BACK)..=jump.index()];
        let earlier = window.iter().rev().filter_map(|byte| match byte {
            Byte::Start(index) => Some(&self.found.instructions[*index as usize]),
            _ => None,
        });
        match tables::find(&mut self.decoder, &earlier.collect::<Vec<_>>()) {
            Some(table) if table.entries.is_some() => self.read_table(jump, &table),
            Some(table) => self.unbounded.push((jump, table)),
            None => {}
        }
    }

    /// Without a known length, a table ends at the first entry that cannot be one.
    fn read_table(&mut self, jump: Offset, table: &Table) {
        const MOST_CASES: u64 = 1 << 12;
        let mut cases = BTreeSet::new();
        for number in 0..table.entries.unwrap_or(MOST_CASES).min(MOST_CASES) {
            let slot = table.slot(number);
            let local_slot = self.decoder.offset_of(slot.0);
            let target = table
                .target(number, &self.decoder)
                .and_then(|address| self.decoder.offset_of(address));
            let target = target.filter(|at| {
                at.index() % self.decoder.alignment() == 0
                    && matches!(self.bytes[at.index()], Byte::Free | Byte::Start(_))
            });
            let runs_into_code = local_slot.is_some_and(|at| {
                !table.holds_code
                    && (cases.contains(&at)
                        || matches!(self.bytes[at.index()], Byte::Start(_) | Byte::Inside))
            });
            let is_anothers =
                number > 0 && self.unbounded.iter().any(|(_, other)| other.slot(0) == slot);
            if runs_into_code || table.entries.is_none() && (target.is_none() || is_anothers) {
                break;
            }
            if let Some(at) = local_slot.filter(|_| !table.holds_code) {
                self.mark_data(at.index()..at.index() + table.width);
            }
            cases.extend(target);
        }
        self.pending.extend(&cases);
        self.found.cases.insert(jump, cases.into_iter().collect());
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
        let text = instruction.text.as_str();
        let does_nothing = text.contains("nop")
            || matches!(text, "int3" | "mov r8, r8" | "mov esi, esi")
            || text.starts_with("lea esi, [esi") && !text.contains('+')
            || text.starts_with("lea edi, [edi") && !text.contains('+');
        does_nothing.then_some(instruction.bytes.len())
    }

    fn is_padding(&mut self, offset: Offset) -> bool {
        self.padding_at(offset).is_some()
    }

    fn search_gaps(&mut self) {
        let mut offset = Offset(0);
        while offset.index() < self.bytes.len() {
            let mut step = self.decoder.alignment();
            if self.is_free(offset) {
                match self.padding_at(offset).map_or_else(|| self.probe(offset), Err) {
                    Ok(()) => self.follow(offset),
                    Err(length) => step = length,
                }
            }
            offset.0 += step as u32;
        }
    }

    /// Whether a gap reads as code up to a jump, a call or known code. If not, how much to skip.
    fn probe(&mut self, start: Offset) -> Result<(), usize> {
        let mut offset = start;
        while self.is_free(offset) {
            let Decoded { instruction, .. } = self.decoder.decode(offset);
            // Capstone lacks common RISC-V extensions, so there an unknown instruction proves
            // nothing.
            if !self.has_room(&instruction)
                || instruction.text == UNKNOWN && self.decoder.isa != Isa::Riscv64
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
