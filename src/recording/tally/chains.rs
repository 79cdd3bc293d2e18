//! The distinct call chains. Samples differ in their own address, but share their callers.

use indexmap::{IndexMap, IndexSet};
use linux_perf_event_reader::constants::{PERF_CONTEXT_MAX, PERF_CONTEXT_USER};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::addresses::RuntimeAddress;
use crate::recording::attrs::{Attr, UserFrames};
use crate::recording::chain_list::{ChainList, Ending, Origin, Verdict};
use crate::recording::deferred::{DeferredChains, PERF_CONTEXT_USER_DEFERRED};
use crate::recording::files::Location;
use crate::recording::maps::{AddressSpace, ProcessAddress};
use crate::recording::sample::Sample;
use crate::recording::survey::Survey;

/// The numbers of call chains, by their words in the record. An `IndexMap` keeps its hashes, and so
/// grows without reading every chain again.
type Numbers = IndexMap<Box<[[u8; 8]]>, u32, FxBuildHasher>;

/// The fewest calls that a processor's branch stack holds.
const SMALLEST_BRANCH_STACK: usize = 16;

/// The user part of a chain, from a copy of the stack.
#[derive(Clone, Copy)]
pub(super) struct Unwound<'a> {
    /// As the kernel would write it: a marker, the address in the registers, and the callers.
    pub(super) chain: &'a [[u8; 8]],
    pub(super) verdict: Verdict,
}

pub(super) struct Chains<'a> {
    survey: &'a Survey,
    list: ChainList,
    pub(super) frames: IndexSet<RuntimeAddress, FxBuildHasher>,
    /// By the process's maps, whether the chain starts in the kernel, and the verdict so far.
    known: FxHashMap<(AddressSpace, bool, Verdict), Numbers>,
    /// The bits of an address that count.
    address_bits: u64,
    /// A buffer for chains that come in two parts.
    joined: Vec<[u8; 8]>,
    /// The most calls that a branch stack held, and the chains that have so many.
    fullest_branch_stacks: (usize, FxHashSet<u32>),
}

impl<'a> Chains<'a> {
    pub(super) fn new(survey: &'a Survey, address_bits: u64) -> Self {
        let (list, frames, known, joined) = Default::default();
        let fullest_branch_stacks = (SMALLEST_BRANCH_STACK, FxHashSet::default());
        Self { survey, list, frames, known, address_bits, joined, fullest_branch_stacks }
    }

    pub(super) fn clear(&mut self) {
        *self = Self::new(self.survey, self.address_bits);
    }

    /// The number of the sample's callers, if they were recorded.
    #[inline]
    pub(super) fn add(
        &mut self,
        sample: &Sample,
        unwound: Option<Unwound>,
        attr: &Attr,
        space: AddressSpace,
        in_kernel: bool,
    ) -> Option<u32> {
        let key = |origin| (space, in_kernel, Verdict { origin, ending: Ending::Outermost });
        if attr.user_frames == UserFrames::InCallChain && unwound.is_none() {
            let key = key(self.survey.origin_of_chains);
            return self.number(sample.call_chain, sample.ip, attr, key);
        }
        let mut joined = std::mem::take(&mut self.joined);
        joined.clear();
        let number = if let Some(Unwound { chain, verdict }) = unwound {
            join_unwound(sample, chain, in_kernel, &mut joined);
            self.number(&joined, sample.ip, attr, (space, in_kernel, verdict))
        } else if attr.user_frames == UserFrames::Deferred {
            join_deferred(sample, attr, &self.survey.deferred_chains, &mut joined);
            self.number(&joined, sample.ip, attr, key(Origin::FramePointers))
        } else {
            join_branch_stack(sample, in_kernel, &mut joined);
            let number = self.number(&joined, sample.ip, attr, key(Origin::BranchRecords));
            self.note_branch_stack(sample.branches.len(), number);
            number
        };
        self.joined = joined;
        number
    }

    /// No record says how many calls the processor keeps, so the fullest stacks count as cut.
    fn note_branch_stack(&mut self, calls: usize, chain: Option<u32>) {
        let (most, chains) = &mut self.fullest_branch_stacks;
        if calls > *most {
            (*most, *chains) = (calls, FxHashSet::default());
        }
        if calls == *most {
            chains.extend(chain);
        }
    }

    /// `chain` is as the kernel writes it: addresses, with markers where the context changes.
    fn number(
        &mut self,
        chain: &[[u8; 8]],
        ip: ProcessAddress,
        attr: &Attr,
        key: (AddressSpace, bool, Verdict),
    ) -> Option<u32> {
        if chain.is_empty() {
            return None;
        }
        let is_own = |word: &[u8; 8]| u64::from_le_bytes(*word) == ip.0;
        let own = chain.iter().take(2).position(is_own).map_or(0, |at| at + 1);
        let callers = &chain[own..];
        let known = self.known.entry(key).or_default();
        if let Some(&number) = known.get(callers) {
            return Some(number);
        }
        let (space, mut in_kernel, mut verdict) = key;
        // Both count the sample's own address.
        let (mut depth, mut user_depth) = (1, usize::from(!in_kernel));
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
            self.list.push_frame(self.frames.insert_full(frame).0 as u32);
            (past_call, depth, user_depth) = (1, depth + 1, user_depth + usize::from(!in_kernel));
        }
        if verdict.origin == Origin::FramePointers && depth == attr.depth_limit {
            verdict.ending = Ending::DepthLimit;
        } else if user_depth == 1 && verdict.origin != Origin::BranchRecords && !verdict.broke_off()
        {
            // Code that takes any time has a caller.
            verdict.ending = Ending::Garbage;
        }
        let number = self.list.end_chain(verdict);
        known.insert(callers.into(), number);
        Some(number)
    }

    /// Whether stacks were copied, but only on a processor that cannot be unwound.
    pub(super) fn are_of_other_processor(&self) -> bool {
        self.known.keys().any(|(.., verdict)| verdict.ending == Ending::OtherProcessor)
            && self.frames.iter().all(|frame| frame.space.is_none())
    }

    /// The chains without their garbage, and the locations of their frames. `locations` has one
    /// for each of [`Self::frames`].
    pub(super) fn finish(self, locations: &[Location]) -> (ChainList, Vec<Location>) {
        let (mut list, mut locations) = (self.list, locations.to_vec());
        for chain in self.fullest_branch_stacks.1 {
            list.set_ending(chain, Ending::DepthLimit);
        }
        let is_code: Vec<bool> = (locations.iter())
            .map(|it| {
                self.survey.files.get(it.file as usize).is_none_or(|file| file.may_run(it.offset))
            })
            .collect();
        if is_code.contains(&false) {
            let is_code = |frame: &u32| is_code[*frame as usize];
            list.cut(&mut locations, Ending::Garbage, |_, frames, verdict| {
                if verdict.origin == Origin::FramePointers {
                    // What seems to be code after garbage is left over from earlier calls.
                    return frames.iter().position(|frame| !is_code(frame));
                }
                // An unwinder that came back to known code has passed code whose map was lost.
                let kept = frames.iter().rposition(is_code).map_or(0, |last| last + 1);
                (kept < frames.len()).then_some(kept)
            });
        }
        (list, locations)
    }
}

pub(super) const USER_MARKER: [u8; 8] = PERF_CONTEXT_USER.to_le_bytes();

fn split_at_user(chain: &[[u8; 8]]) -> (&[[u8; 8]], &[[u8; 8]]) {
    chain.split_at(chain.iter().position(|word| *word == USER_MARKER).unwrap_or(chain.len()))
}

/// The kernel's part of the sample's own chain, and then the unwound one.
fn join_unwound(sample: &Sample, unwound: &[[u8; 8]], in_kernel: bool, chain: &mut Vec<[u8; 8]>) {
    if in_kernel {
        chain.extend(split_at_user(sample.call_chain).0);
        chain.extend(unwound);
    } else {
        // After a precise event, the registers are those of a later instruction than the sample's.
        chain.push(sample.ip.0.to_le_bytes());
        chain.extend(unwound.iter().skip(2));
    }
}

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
    let (kernel, user) = split_at_user(sample.call_chain);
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
