//! Where links lead: to the hottest part of some code, and to the method that a call enters.

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::graph::names::{Name, brief};
use crate::graph::{Flow, Instruction, Origin, Target};
use crate::profile::{Event, Method, Profile};

/// A method of the page by its number, and a block or an instruction in it by theirs.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Place {
    method: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    block: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instruction: Option<usize>,
}

/// The methods that the page has a graph of.
pub(super) struct Places<'a> {
    profile: &'a Profile,
    pub(super) methods: &'a [Method],
    /// By full name, and by name without parameters. One that several methods have leads nowhere.
    by_name: FxHashMap<&'a str, Option<usize>>,
    by_address: FxHashMap<(&'a str, u64), usize>,
}

impl<'a> Places<'a> {
    pub(super) fn new(profile: &'a Profile, shown: usize) -> Self {
        let mut by_name = FxHashMap::default();
        let mut by_address = FxHashMap::default();
        for (number, method) in profile.methods.iter().enumerate() {
            let number = Some(number).filter(|&number| number < shown);
            for name in method.aliases.iter().chain([&method.name]) {
                for form in [name.as_str(), Name::new(name).path] {
                    let found = by_name.entry(form).or_insert(number);
                    *found = number.filter(|_| *found == number);
                }
            }
            by_address.extend(number.map(|number| ((&*method.file, method.address.0), number)));
        }
        Self { profile, methods: &profile.methods[..shown], by_name, by_address }
    }

    pub(super) fn named(&self, name: &str) -> Option<Place> {
        self.method((*self.by_name.get(name)?)?)
    }

    pub(super) fn method(&self, method: usize) -> Option<Place> {
        (method < self.methods.len()).then_some(Place { method, block: None, instruction: None })
    }

    pub(super) fn block(&self, method: usize, block: usize) -> Option<Place> {
        Some(Place { block: Some(block), ..self.method(method)? })
    }

    pub(super) fn instruction(&self, method: usize, instruction: usize) -> Option<Place> {
        Some(Place { instruction: Some(instruction), ..self.method(method)? })
    }

    /// The hottest of the instructions that `counts`.
    pub(super) fn hottest(&self, number: usize, counts: impl Fn(usize) -> bool) -> Option<Place> {
        let event = self.profile.primary_event()?;
        self.instruction(number, hottest_among(self.methods.get(number)?, event, counts)?)
    }

    /// The hottest instruction of a loop outside its inner loops, or else its header.
    pub(super) fn of_loop(&self, number: usize, index: usize) -> Option<Place> {
        let method = self.methods.get(number)?;
        self.hottest(number, |at| loop_of(method, at) == Some(index))
            .or_else(|| self.block(number, method.graph.loops[index].header))
    }

    /// Where a branch, jump or call leads, if the page has that code.
    pub(super) fn target(&self, number: usize, instruction: &Instruction) -> Option<Place> {
        let (method, graph) = (&self.methods[number], &self.methods[number].graph);
        let (Flow::Call(target) | Flow::Jump(target) | Flow::Branch(target)) = instruction.flow
        else {
            return None;
        };
        match target {
            Target::Local(offset) => self.instruction(number, graph.instruction_at(offset)?),
            Target::Outside if graph.origin == Origin::MachineCode => {
                let address = instruction
                    .target_address(
                        graph.cold_parts.address_of(method.address, instruction.offset),
                    )?
                    .0;
                let direct = self.by_address.get(&(&*method.file, address));
                direct.and_then(|&callee| self.method(callee)).or_else(|| {
                    self.named(callee_named_by(method, instruction)?.strip_suffix("@plt")?)
                })
            }
            _ => self.named(callee_named_by(method, instruction)?),
        }
    }

    /// What to call a caller or a callee. With METHOD, the page names no other method than those
    /// that the instruction `call` names itself.
    pub(super) fn label(&self, name: &str, call: Option<(&Method, &Instruction)>) -> String {
        let spelled = call.and_then(|(method, instruction)| callee_named_by(method, instruction));
        let is_known = self.profile.query.as_ref().is_none_or(|query| query.matches(name))
            || self.named(name).is_some()
            || spelled.is_some_and(|spelled| [name, Name::new(name).path].contains(&spelled));
        if is_known { brief(name) } else { "another method".to_owned() }
    }

    /// Where a method opens for `event`: in what METHOD names if that was inlined, and there in
    /// the hottest loop.
    pub(super) fn start(&self, method: &Method, event: &Event) -> Option<usize> {
        let callee = self.profile.query.as_ref().filter(|query| !method.is_called(query));
        let is_wanted = |at: usize| callee.is_none_or(|callee| method.is_inlined_from(at, callee));
        let mut counts = vec![0_u64; method.graph.loops.len()];
        for (at, costs) in method.sampled().filter(|&(at, _)| is_wanted(at)) {
            if let Some(index) = loop_of(method, at) {
                counts[index] = counts[index].saturating_add(event.of(costs).count);
            }
        }
        let sampled_loops = (0..counts.len()).rev().filter(|&index| counts[index] > 0);
        let hottest_loop = sampled_loops.max_by_key(|&index| counts[index]);
        hottest_among(method, event, |at| {
            is_wanted(at) && (hottest_loop.is_none() || loop_of(method, at) == hottest_loop)
        })
    }
}

fn loop_of(method: &Method, instruction: usize) -> Option<usize> {
    method.graph.blocks[method.graph.instructions[instruction].block].innermost_loop
}

/// Of equals, the first.
fn hottest_among(method: &Method, event: &Event, counts: impl Fn(usize) -> bool) -> Option<usize> {
    let sampled = method.sampled().filter(|&(at, costs)| event.of(costs).samples > 0 && counts(at));
    sampled.min_by_key(|(_, costs)| std::cmp::Reverse(event.of(costs).count)).map(|(at, _)| at)
}

/// A dump names a Java callee only in the IR. An invoke also has calls into the runtime, which
/// have names of their own.
fn callee_named_by<'a>(method: &'a Method, instruction: &'a Instruction) -> Option<&'a str> {
    match method.graph.origin {
        Origin::MachineCode => instruction.callee(),
        Origin::Dump if instruction.flow.is_call() && instruction.callee().is_none() => {
            method.graph.ir_of(instruction)?.attribute(" method_name:")
        }
        Origin::Dump => None,
    }
}
