//! The distinct call chains. Samples differ in their own address, but share their callers.

use std::ops::Index;

use indexmap::{IndexMap, IndexSet};
use linux_perf_event_reader::constants::{PERF_CONTEXT_MAX, PERF_CONTEXT_USER};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::addresses::RuntimeAddress;
use crate::recording::maps::{AddressSpace, ProcessAddress};
use crate::recording::sample::Sample;

/// The numbers of call chains, by their words in the record. An `IndexMap` keeps its hashes, and so
/// grows without reading every chain again.
type Numbers = IndexMap<Box<[[u8; 8]]>, u32, FxBuildHasher>;

/// Call chains by number, end to end. Each is a list of frame numbers, nearest caller first.
#[derive(Debug, Default)]
pub(crate) struct ChainList {
    frames: Vec<u32>,
    ends: Vec<usize>,
}

impl ChainList {
    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }
}

impl Index<u32> for ChainList {
    type Output = [u32];

    fn index(&self, chain: u32) -> &[u32] {
        let start = chain.checked_sub(1).map_or(0, |previous| self.ends[previous as usize]);
        &self.frames[start..self.ends[chain as usize]]
    }
}

#[derive(Default)]
pub(super) struct Chains {
    pub(super) list: ChainList,
    pub(super) frames: IndexSet<RuntimeAddress, FxBuildHasher>,
    /// By the process's maps, and whether the chain starts in the kernel.
    known: FxHashMap<(AddressSpace, bool), Numbers>,
}

impl Chains {
    /// The number of the sample's callers, if it has any. Only `address_bits` of an address count.
    pub(super) fn add(
        &mut self,
        sample: &Sample,
        space: AddressSpace,
        mut in_kernel: bool,
        address_bits: u64,
    ) -> Option<u32> {
        let is_own = |word: &[u8; 8]| u64::from_le_bytes(*word) == sample.ip.0;
        let own = sample.call_chain.iter().take(2).position(is_own).map_or(0, |at| at + 1);
        let callers = Some(&sample.call_chain[own..]).filter(|callers| !callers.is_empty())?;
        let known = self.known.entry((space, in_kernel)).or_default();
        if let Some(&number) = known.get(callers) {
            return Some(number);
        }
        let number = self.list.len() as u32;
        known.insert(callers.into(), number);
        // A return address lies just past its call, unlike the one where the kernel was entered.
        let mut past_call = 1;
        for word in callers.iter().map(|word| u64::from_le_bytes(*word)) {
            if word >= PERF_CONTEXT_MAX {
                // Without frame pointers any number can turn up, but no chain re-enters the kernel.
                (in_kernel, past_call) = (in_kernel && word != PERF_CONTEXT_USER, 0);
                continue;
            }
            let address = ProcessAddress((word & address_bits).wrapping_sub(past_call));
            let site = RuntimeAddress { address, space: (!in_kernel).then_some(space) };
            self.list.frames.push(self.frames.insert_full(site).0 as u32);
            past_call = 1;
        }
        self.list.ends.push(self.list.frames.len());
        Some(number)
    }

    pub(super) fn stop_at_the_kernels_edge(&self) -> bool {
        self.frames.iter().all(|site| site.space.is_none())
    }
}
