//! What call chains add: total costs, callers, and the cost behind each call instruction.

use std::hash::Hash;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::graph::Offset;
use crate::placement::{FunctionOffset, Placement};
use crate::profile::{Costs, Event, Method, Profile, percent};
use crate::recording::{Contents, Location, Recording};

/// Adds up by key. Under recursion a chain has a key several times, and must count once.
struct Sums<K>(IndexMap<K, (Costs, usize), FxBuildHasher>);

impl<K: Hash + Eq> Sums<K> {
    fn add(&mut self, key: K, costs: &Costs, stack: usize) {
        let (sum, last) = self.0.entry(key).or_insert((Costs::default(), usize::MAX));
        if std::mem::replace(last, stack) != stack {
            *sum += costs;
        }
    }
}

/// Returns each function's total. Callers and callees are named only `with_names`.
pub(in crate::profile) fn attach(
    methods: &mut [Method],
    method_of: &[Option<usize>],
    placement: &Placement,
    recordings: &[Recording],
    profile: &Profile,
    with_names: bool,
) -> Vec<Costs> {
    let mut totals = vec![(Costs::default(), usize::MAX); placement.functions.len()];
    let (mut callers, mut sites) = (Sums(IndexMap::default()), Sums(IndexMap::default()));
    let mut stack = 0;
    for (number, (recording, offsets)) in recordings.iter().zip(&placement.offsets).enumerate() {
        let series = Event::series_of(&profile.events, number, recording);
        let (frames, stacks): (Vec<FunctionOffset>, _) = rayon::join(
            || recording.frames.iter().map(|place| offsets[place]).collect(),
            || stacks(recording, &series, offsets),
        );
        for ((chain, leaf), costs) in stacks {
            stack += 1;
            let chain = chain
                .map_or(&[][..], |chain| &recording.chains[chain])
                .iter()
                .map(|&frame| frames[frame as usize]);
            for function in chain.clone().map(|at| at.function).chain([leaf]) {
                let (total, last) = &mut totals[function];
                if std::mem::replace(last, stack) != stack {
                    *total += &costs;
                }
            }
            let mut callee = leaf;
            for caller in chain.take_while(|_| with_names) {
                method_of[callee]
                    .inspect(|&method| callers.add((method, caller.function), &costs, stack));
                method_of[caller.function]
                    .inspect(|&method| sites.add((method, caller.offset, callee), &costs, stack));
                callee = caller.function;
            }
        }
    }
    let totals: Vec<Costs> = totals.into_iter().map(|(total, _)| total).collect();
    for (method, total) in method_of.iter().zip(&totals) {
        method.inspect(|&method| *methods[method].total_costs.get_or_insert_default() += total);
    }

    let mut names: FxHashMap<usize, String> = FxHashMap::default();
    let mut name = |methods: &[Method], function: usize| match method_of[function] {
        Some(method) => methods[method].name.clone(),
        None => names
            .entry(function)
            .or_insert_with(|| placement.label(&placement.functions[function]))
            .clone(),
    };
    let mut named: IndexMap<(usize, Option<usize>), IndexMap<String, Costs>> = IndexMap::new();
    for ((method, caller), (costs, _)) in callers.0 {
        *named.entry((method, None)).or_default().entry(name(methods, caller)).or_default() +=
            &costs;
    }
    for ((method, offset, callee), (costs, _)) in sites.0 {
        if let Some(call) = call_at(&methods[method], offset) {
            *named
                .entry((method, Some(call)))
                .or_default()
                .entry(name(methods, callee))
                .or_default() += &costs;
        }
    }
    for ((method, call), list) in named {
        let list = profile.ranked(list.sorted_by(|a, _, b, _| a.cmp(b)), |(_, costs)| costs);
        match call {
            Some(call) => drop(methods[method].calls.insert(call, list)),
            None => methods[method].callers = list,
        }
    }
    totals
}

/// Without frame pointers, the kernel follows whatever the register holds. That shows as chains
/// that lead out of all code.
pub(in crate::profile) fn doubt(recording: &Recording) -> Option<String> {
    const TOO_MANY: f64 = 20.0;
    let contents = |place: Location| recording.files[place.file as usize].contents;
    let is_broken = |chain: u32| {
        let frames =
            recording.chains[chain].iter().map(|&frame| contents(recording.frames[frame as usize]));
        frames
            .filter(|&contents| contents != Contents::Kernel)
            .take(2)
            .any(|contents| contents == Contents::Unknown)
    };
    let in_user = recording.hits.iter().filter(|hit| contents(hit.location) != Contents::Kernel);
    let broken = in_user
        .clone()
        .filter(|hit| hit.chain.is_none_or(is_broken))
        .map(|hit| hit.cost.samples)
        .sum();
    let share = percent(broken, in_user.map(|hit| hit.cost.samples).sum());
    (share >= TOO_MANY && !recording.chains.is_empty()).then(|| {
        format!(
            "{share:.0} % of the call chains break off at once, so total costs are too low \
             and callers are missing; build with frame pointers, or record with simpleperf -g"
        )
    })
}

/// The costs of each call chain and sampled function, in the order of the chains in memory.
fn stacks(
    recording: &Recording,
    series: &[Option<usize>],
    offsets: &FxHashMap<Location, FunctionOffset>,
) -> IndexMap<(Option<u32>, usize), Costs, FxBuildHasher> {
    let mut stacks: IndexMap<_, Costs, _> =
        IndexMap::with_capacity_and_hasher(recording.chains.len(), FxBuildHasher);
    for (hit, series) in
        recording.hits.iter().filter_map(|hit| Some((hit, series[hit.event as usize]?)))
    {
        stacks
            .entry((hit.chain, offsets[&hit.location].function))
            .or_default()
            .add(series, hit.cost);
    }
    stacks.sort_unstable_keys();
    stacks
}

/// simpleperf's unwinder has already stepped back from the return address, so a frame can point
/// just before its call.
fn call_at(method: &Method, offset: Offset) -> Option<usize> {
    let candidates = [offset, Offset(offset.0.saturating_add(1))]
        .map(|offset| method.graph.instruction_over(offset));
    candidates.into_iter().flatten().find(|&index| method.graph.instructions[index].flow.is_call())
}
