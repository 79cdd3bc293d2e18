//! The distinct call chains. Samples differ in their own address, but share their callers.

use std::ops::Index;

use indexmap::{IndexMap, IndexSet};
use linux_perf_event_reader::constants::{PERF_CONTEXT_MAX, PERF_CONTEXT_USER};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::addresses::RuntimeAddress;
use crate::recording::attrs::{Attr, UserFrames};
use crate::recording::deferred::{DeferredChains, PERF_CONTEXT_USER_DEFERRED};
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

pub(super) struct Chains<'a> {
    pub(super) list: ChainList,
    pub(super) frames: IndexSet<RuntimeAddress, FxBuildHasher>,
    /// By the process's maps, and whether the chain starts in the kernel.
    known: FxHashMap<(AddressSpace, bool), Numbers>,
    deferred: &'a DeferredChains,
    /// The bits of an address that count.
    address_bits: u64,
    /// A buffer for chains that come in two parts.
    joined: Vec<[u8; 8]>,
}

impl<'a> Chains<'a> {
    pub(super) fn new(deferred: &'a DeferredChains, address_bits: u64) -> Self {
        let (list, frames, known, joined) = Default::default();
        Self { list, frames, known, deferred, address_bits, joined }
    }

    pub(super) fn clear(&mut self) {
        *self = Self::new(self.deferred, self.address_bits);
    }

    /// The number of the sample's callers, if it has any.
    #[inline]
    pub(super) fn add(
        &mut self,
        sample: &Sample,
        attr: &Attr,
        space: AddressSpace,
        in_kernel: bool,
    ) -> Option<u32> {
        if attr.user_frames == UserFrames::InCallChain {
            return self.number(sample.call_chain, sample.ip, space, in_kernel);
        }
        let mut joined = std::mem::take(&mut self.joined);
        joined.clear();
        if attr.user_frames == UserFrames::Deferred {
            join_deferred(sample, attr, self.deferred, &mut joined);
        } else {
            join_branch_stack(sample, in_kernel, &mut joined);
        }
        let number = self.number(&joined, sample.ip, space, in_kernel);
        self.joined = joined;
        number
    }

    /// `chain` is as the kernel writes it: addresses, with markers where the context changes.
    fn number(
        &mut self,
        chain: &[[u8; 8]],
        ip: ProcessAddress,
        space: AddressSpace,
        mut in_kernel: bool,
    ) -> Option<u32> {
        let is_own = |word: &[u8; 8]| u64::from_le_bytes(*word) == ip.0;
        let own = chain.iter().take(2).position(is_own).map_or(0, |at| at + 1);
        let callers = Some(&chain[own..]).filter(|callers| !callers.is_empty())?;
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
            let address = ProcessAddress((word & self.address_bits).wrapping_sub(past_call));
            let frame = RuntimeAddress { address, space: (!in_kernel).then_some(space) };
            self.list.frames.push(self.frames.insert_full(frame).0 as u32);
            past_call = 1;
        }
        self.list.ends.push(self.list.frames.len());
        Some(number)
    }

    pub(super) fn have_no_user_frames(&self) -> bool {
        self.frames.iter().all(|frame| frame.space.is_none())
    }
}

const USER_MARKER: [u8; 8] = PERF_CONTEXT_USER.to_le_bytes();

/// The sample's own chain, with the deferred frames in place of its cookie.
fn join_deferred(
    sample: &Sample,
    attr: &Attr,
    deferred: &DeferredChains,
    chain: &mut Vec<[u8; 8]>,
) {
    match sample.call_chain {
        [kernel @ .., marker, cookie] if *marker == PERF_CONTEXT_USER_DEFERRED.to_le_bytes() => {
            chain.extend(kernel);
            chain.push(USER_MARKER);
            chain.extend(deferred.get(u64::from_le_bytes(*cookie), sample.tid, attr));
        }
        whole => chain.extend(whole),
    }
}

/// The sample's own chain up to its first user address, and then the calls in its branch stack.
/// The rest of its own chain follows frame pointers, which such a program is not expected to have.
fn join_branch_stack(sample: &Sample, in_kernel: bool, chain: &mut Vec<[u8; 8]>) {
    let user = sample.call_chain.iter().position(|word| *word == USER_MARKER);
    let (kernel, user) = sample.call_chain.split_at(user.unwrap_or(sample.call_chain.len()));
    chain.extend(kernel);
    let innermost = if in_kernel {
        // The target of the newest call is at least in the function that entered the kernel.
        user.get(1).or(sample.branches.first().map(|[_, to, _]| to)).copied()
    } else {
        Some(sample.ip.0.to_le_bytes())
    };
    chain.extend(innermost.into_iter().flat_map(|address| [USER_MARKER, address]));
    // An entry has the call's own address. No call is shorter than two bytes, so stepping back
    // from there as from a return address stays within the call.
    let as_return_address = |from| u64::from_le_bytes(from).wrapping_add(2).to_le_bytes();
    chain.extend(sample.branches.iter().map(|&[from, ..]| as_return_address(from)));
}
