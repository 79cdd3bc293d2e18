//! The memory around a compilation, as it was when the JIT loaded that.

use std::ops::Range;

use super::JitDump;
use super::index::{Compilation, Index};
use crate::code::recover::{self, Image};
use crate::graph::{Address, Graph, Isa, Offset, Symbol};
use crate::isa::boundaries::is_arm_code;
use crate::isa::jit;

/// The loads of a dump by their addresses.
pub(super) struct ByAddress {
    /// The addresses and the index of each.
    loads: Vec<(Range<u64>, usize)>,
    /// For each of those, the furthest that it or an earlier one reaches.
    reach: Vec<u64>,
}

impl ByAddress {
    pub(super) fn new(index: &Index) -> Self {
        let mut loads: Vec<_> = (index.loads.iter().enumerate())
            .map(|(number, load)| (index.extent(load), number))
            .collect();
        loads.sort_unstable_by_key(|(extent, _)| extent.start);
        let reach = loads.iter().scan(0, |furthest, (extent, _)| {
            *furthest = extent.end.max(*furthest);
            Some(*furthest)
        });
        Self { reach: reach.collect(), loads }
    }

    /// The load over `address` at the time of the load `now`, or else the first one after that.
    fn at(&self, address: Address, now: usize) -> Option<usize> {
        /// Where an address was used more often, it is not worth the search.
        const MOST_CANDIDATES: usize = 1024;
        let end = self.loads.partition_point(|(extent, _)| extent.start <= address.0);
        let start = self.reach[..end].partition_point(|&reach| reach <= address.0);
        if end - start > MOST_CANDIDATES {
            return None;
        }
        let over = self.loads[start..end].iter().filter(|(extent, _)| extent.contains(&address.0));
        over.map(|&(_, load)| load).min_by_key(|&load| (load > now, load.abs_diff(now)))
    }
}

pub(super) struct Snapshot<'a> {
    dump: &'a JitDump,
    compilation: &'a Compilation,
    isa: Isa,
    /// At its address in the process, which its relative calls and its tables count from.
    function: Symbol,
    has_thumb_bit: bool,
}

impl<'a> Snapshot<'a> {
    pub(super) fn new(dump: &'a JitDump, compilation: &'a Compilation) -> Option<Self> {
        let (isa, load) = (dump.isa?, &dump.index.loads[compilation.load]);
        let start = Address(load.address);
        let function = Symbol { start, size: compilation.size, name: String::new() };
        Some(Self { dump, compilation, isa, function, has_thumb_bit: load.has_thumb_bit })
    }

    pub(super) fn graph(&self, sampled: &[Offset]) -> Option<Graph> {
        let mut graph = recover::function(self, &self.function, sampled)?.graph;
        // The addresses that a JIT builds into its code differ in every run of the same code.
        let at = |index: usize| Some((graph.instructions.get(index)?.operation, false));
        let holds_address: Vec<_> =
            (0..graph.instructions.len()).map(|index| jit::holds_pointer(index, at)).collect();
        for (instruction, holds_address) in graph.instructions.iter_mut().zip(holds_address) {
            instruction.unhashed |= holds_address;
        }
        Some(graph)
    }

    fn load_at(&self, address: Address) -> Option<usize> {
        let by_address = self.dump.by_address.get_or_init(|| ByAddress::new(&self.dump.index));
        by_address.at(address, self.compilation.load)
    }
}

impl Image for Snapshot<'_> {
    fn isa(&self) -> Isa {
        self.isa
    }

    fn is_managed(&self) -> bool {
        self.dump.is_by_art
    }

    fn code(&self, function: &Symbol) -> Option<&[u8]> {
        (*function == self.function).then(|| self.dump.bytes(&self.compilation.code))
    }

    /// Only its own bytes are known. A JIT puts tables and literals there.
    fn number_at(&self, address: Address, width: usize) -> Option<u64> {
        let code = self.dump.bytes(&self.compilation.code);
        let bytes = code.get(self.function.offset_of(address)?.index()..)?.get(..width)?;
        Some(crate::cursor::number(bytes))
    }

    fn has_function_at(&self, address: Address) -> bool {
        self.load_at(address).is_some()
    }

    fn name_of_code(&self, address: Address) -> Option<String> {
        let load = &self.dump.index.loads[self.load_at(address)?];
        let name = self.dump.name(&self.dump.index.compilations[load.compilation]);
        Some(match address.0 - load.address {
            0 => name.into_owned(),
            offset => format!("{name}+{offset:#x}"),
        })
    }

    fn is_thumb(&self, start: Address) -> bool {
        self.isa == Isa::Arm
            && (self.states_mode(start)
                || !is_arm_code(start, self.dump.bytes(&self.compilation.code)))
    }

    fn states_mode(&self, _start: Address) -> bool {
        self.has_thumb_bit || self.dump.is_by_art
    }

    fn fixed_addresses(&self) -> Range<u64> {
        self.function.start.0..self.function.start.0.saturating_add(self.function.size.into())
    }
}
