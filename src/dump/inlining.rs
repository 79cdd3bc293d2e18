//! Infers which inlined callee each instruction came from. A dump never says.
//!
//! Across the inliner, an invoke vanishes and new instructions appear where it stood:
//!
//! ```text
//!   before:  l75 ClinitCheck   v76 Invoke insertionSort        i77 Rem
//!   after:   l75 ClinitCheck   v383 Goto … (new ids) … v428    i77 Rem
//! ```
//!
//! Instructions keep their ids through later passes. Those made later take the owner of their
//! neighbours. Whatever the evidence leaves open stays unattributed.

use std::ops::Range;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{Frame, Frames, Graph, Ir};

/// A callee's name, or `None` for the method's own code and for what cannot be told.
type Owner<'a> = Option<&'a str>;

/// The frames of `graph`, the last pass of `method`, given the passes around the inliner.
pub(super) fn frames_of(method: &str, graph: &Graph, before: &Graph, after: &Graph) -> Frames {
    let across = Across { before: Pass::new(before), after: Pass::new(after) };
    let mut owners = carry_forward(&across.after, &across.owners(), &Pass::new(graph));
    let frame = |function: &str, parent| Frame {
        function: function.into(),
        file: None,
        line: None,
        parent,
        approximate: false,
        in_library: false,
    };
    let mut frames = Frames::default();
    let outermost = frames.add(frame(method, None));
    for index in 0..graph.instructions.len() {
        // A slow path works for the instruction that branches to it.
        let slow_path =
            graph.slow_path_entered_by(index).and_then(|entry| graph.instructions[entry].ir);
        let owner = graph.instructions[index].ir.and_then(|ir| owners[ir]);
        if let Some(slow_path) = slow_path {
            owners[slow_path] = owner;
        }
        let innermost = owner.map_or(outermost, |name| frames.add(frame(name, Some(outermost))));
        frames.assign(index, innermost);
    }
    frames
}

/// A pass, with its IR found by id and by block.
struct Pass<'a> {
    graph: &'a Graph,
    by_id: FxHashMap<u32, usize>,
    by_block: Vec<Range<usize>>,
}

impl<'a> Pass<'a> {
    fn new(graph: &'a Graph) -> Self {
        let by_id =
            graph.ir.iter().enumerate().filter_map(|(index, ir)| Some((ir.id()?, index))).collect();
        let start = |block| graph.ir.partition_point(|ir| ir.block < block);
        Self {
            graph,
            by_id,
            by_block: (0..graph.blocks.len()).map(|block| start(block)..start(block + 1)).collect(),
        }
    }

    /// The index here of an instruction of another pass.
    fn find(&self, ir: &Ir) -> Option<usize> {
        self.by_id.get(&ir.id()?).copied()
    }
}

/// The lists of an instruction's environment, one per frame, innermost first.
fn frames(ir: &Ir) -> Vec<&str> {
    let lists = ir.attribute(" env:").map(|env| env.trim_start_matches('[').trim_end_matches(']'));
    lists.map_or_else(Vec::new, |lists| lists.split("],[").collect())
}

fn callee(invoke: &Ir) -> Owner<'_> {
    invoke.attribute(" method_name:")
}

struct Across<'a> {
    before: Pass<'a>,
    after: Pass<'a>,
}

impl<'a> Across<'a> {
    /// The owner of each instruction after the inliner.
    fn owners(&self) -> Vec<Owner<'a>> {
        let (before, after) = (self.before.graph, self.after.graph);
        let mut owners = vec![None; after.ir.len()];
        let blocks: FxHashMap<_, _> =
            after.blocks.iter().enumerate().map(|(index, b)| (&b.name, index)).collect();
        let results = self.results();
        let mut visited = vec![false; after.blocks.len()];
        for (block, range) in before.blocks.iter().zip(&self.before.by_block) {
            // Where the stretch of vanished invokes now starts: a block, and an index in it.
            let mut start =
                blocks.get(&block.name).map(|&index| (index, self.after.by_block[index].start));
            let mut invokes = Vec::new();
            for ir in &before.ir[range.clone()] {
                let Some(survivor) = self.after.find(ir) else {
                    // Object's constructor is empty, and would only blur the invoke beside it.
                    let has_body = callee(ir).is_some_and(|name| name != "java.lang.Object.<init>");
                    invokes.extend((has_body && ir.kind().starts_with("Invoke")).then_some(ir));
                    continue;
                };
                if let Some(start) = start.filter(|_| !invokes.is_empty()) {
                    let body = self.new_code_from(start, &mut visited);
                    let shares = self.share_out(&body, &invokes, &results);
                    body.into_iter().zip(shares).for_each(|(index, owner)| owners[index] = owner);
                }
                invokes.clear();
                start = Some((after.ir[survivor].block, survivor + 1));
            }
        }
        owners
    }

    /// For the id of a value that took the place of an invoke's result, that invoke's id.
    fn results(&self) -> FxHashMap<u32, u32> {
        let mut results = FxHashMap::default();
        for user in &self.before.graph.ir {
            let Some(index) = self.after.find(user) else { continue };
            for (old, new) in user
                .inputs()
                .zip(self.after.graph.ir[index].inputs())
                .filter(|(old, new)| old != new)
            {
                // A callee that returns its argument passes on an earlier callee's value.
                results
                    .entry(new)
                    .and_modify(|first: &mut u32| *first = old.min(*first))
                    .or_insert(old);
            }
        }
        results
    }

    /// The new instructions that control reaches before an old one, by id.
    fn new_code_from(&self, start: (usize, usize), visited: &mut [bool]) -> Vec<usize> {
        let graph = self.after.graph;
        let (mut body, mut pending) = (Vec::new(), vec![start]);
        while let Some((block, first)) = pending.pop() {
            let rest = first..self.after.by_block[block].end;
            let count = body.len();
            body.extend(
                rest.clone().take_while(|&index| self.before.find(&graph.ir[index]).is_none()),
            );
            if body.len() - count == rest.len() {
                for &next in
                    graph.blocks[block].successors.iter().chain(&graph.blocks[block].handlers)
                {
                    if !std::mem::replace(&mut visited[next], true) {
                        pending.push((next, self.after.by_block[next].start));
                    }
                }
            }
        }
        body.sort_by_key(|&index| graph.ir[index].id());
        body
    }

    /// Divides `body` among invokes that stood side by side. Their ids rise in the invokes' order,
    /// so whatever lies between two instructions of one callee is that callee's too.
    fn share_out(
        &self,
        body: &[usize],
        invokes: &[&'a Ir],
        results: &FxHashMap<u32, u32>,
    ) -> Vec<Owner<'a>> {
        let graph = self.after.graph;
        let anchors = if invokes.len() > 1 {
            self.anchors(body, invokes, results)
        } else {
            vec![None; body.len()]
        };
        let (mut earliest, mut latest) = (0, invokes.len() - 1);
        let lower: Vec<_> = anchors
            .iter()
            .map(|anchor| {
                earliest = anchor.unwrap_or(earliest);
                earliest
            })
            .collect();
        let mut owners = vec![None; body.len()];
        for (at, anchor) in anchors.iter().enumerate().rev() {
            latest = anchor.unwrap_or(latest);
            let possible = invokes.get(lower[at]..=latest).unwrap_or_default();
            let name = possible.first().and_then(|first| callee(first));
            let ir = &graph.ir[body[at]];
            // A call in the method's own frame was only devirtualised, or is a guard's fallback.
            let is_own_call = ir.kind().starts_with("Invoke") && frames(ir).len() == 1;
            owners[at] =
                name.filter(|_| !is_own_call && possible.iter().all(|other| callee(other) == name));
        }
        owners
    }

    /// For the instructions of `body` that give their invoke away, its position in `invokes`.
    fn anchors(
        &self,
        body: &[usize],
        invokes: &[&Ir],
        results: &FxHashMap<u32, u32>,
    ) -> Vec<Option<usize>> {
        let graph = self.after.graph;
        let result_of = |ir: &Ir| {
            let invoke = results.get(&ir.id()?)?;
            invokes.iter().position(|candidate| candidate.id() == Some(*invoke))
        };
        let mut anchors: Vec<_> = body.iter().map(|&index| result_of(&graph.ir[index])).collect();
        // The outer frame is the invoke's own. Where two invokes share it, the callee's size
        // differs.
        let framed: Vec<_> = (body.iter().enumerate())
            .filter_map(|(at, &index)| match frames(&graph.ir[index])[..] {
                [.., callee, outer] => Some((at, outer, callee.split(',').count())),
                _ => None,
            })
            .collect();
        for same_outer in framed.chunk_by(|a, b| a.1 == b.1) {
            let fitting: Vec<_> = (0..invokes.len())
                .filter(|&at| self.same_frame(invokes[at], same_outer[0].1))
                .collect();
            let runs: Vec<_> = same_outer.chunk_by(|a, b| a.2 == b.2).collect();
            for (run, &invoke) in runs.iter().zip(&fitting).filter(|_| runs.len() == fitting.len())
            {
                run.iter().for_each(|&(at, ..)| anchors[at] = Some(invoke));
            }
        }
        // A loop that came with a callee is wholly that callee's.
        let members: FxHashSet<_> = body.iter().copied().collect();
        let new_loop = |index: usize| {
            let is_new = |around: &usize| {
                members.contains(&self.after.by_block[graph.loops[*around].header].start)
            };
            graph.loops_around(graph.ir[index].block).take_while(is_new).last()
        };
        let of_loop: FxHashMap<_, _> = body
            .iter()
            .zip(&anchors)
            .filter_map(|(&index, &anchor)| new_loop(index).zip(anchor))
            .collect();
        body.iter()
            .zip(anchors)
            .map(|(&index, anchor)| anchor.or_else(|| of_loop.get(&new_loop(index)?).copied()))
            .collect()
    }

    /// Whether `frame` is the invoke's, allowing for values that inlining replaced.
    fn same_frame(&self, invoke: &Ir, frame: &str) -> bool {
        let Some(own) = frames(invoke).pop() else { return false };
        let was_replaced = |value: &str| {
            value
                .get(1..)
                .and_then(|id| id.parse().ok())
                .is_some_and(|id| !self.after.by_id.contains_key(&id))
        };
        own.split(',').count() == frame.split(',').count()
            && own
                .split(',')
                .zip(frame.split(','))
                .all(|(old, new)| old == new || was_replaced(old))
    }
}

/// The owner of each instruction of the `last` pass.
fn carry_forward<'a>(after: &Pass, inlined: &[Owner<'a>], last: &Pass) -> Vec<Owner<'a>> {
    // A copy made by peeling or unrolling has a new id, but its original's frames and dex pc.
    let signature = |ir: &Ir| {
        let sizes: Vec<_> = frames(ir).iter().map(|frame| frame.split(',').count()).collect();
        (!sizes.is_empty()).then(|| (sizes, ir.attribute(" dex_pc:").map(str::to_owned)))
    };
    let mut by_signature = FxHashMap::default();
    for (ir, &owner) in after.graph.ir.iter().zip(inlined) {
        if let Some(signature) = signature(ir) {
            let agreed = by_signature.entry(signature).or_insert(Some(owner));
            *agreed = agreed.filter(|&earlier| earlier == owner);
        }
    }
    let known =
        |ir: &Ir| match after.find(ir).filter(|&index| after.graph.ir[index].kind() == ir.kind()) {
            Some(index) => Some(inlined[index]),
            None => *by_signature.get(&signature(ir)?)?,
        };
    let mut owners: Vec<Option<Owner>> = last.graph.ir.iter().map(known).collect();
    for range in &last.by_block {
        // A new instruction, such as a move, serves the next known one, or else the one before.
        let block = &mut owners[range.clone()];
        let mut neighbour = block.iter().rev().find_map(|owner| *owner);
        for owner in block.iter_mut().rev() {
            neighbour = owner.or(neighbour);
            *owner = neighbour;
        }
    }
    adopt_new_blocks(last, &mut owners);
    owners.into_iter().map(Option::flatten).collect()
}

/// Gives each group of wholly new blocks the owner of the code around it, if that is all one's.
fn adopt_new_blocks(last: &Pass, owners: &mut [Option<Owner>]) {
    // A neighbour, and its instruction nearest to the block.
    let mut neighbours = vec![Vec::new(); last.by_block.len()];
    for (from, block) in last.graph.blocks.iter().enumerate() {
        for &to in &block.successors {
            neighbours[from].extend(last.by_block[to].clone().next().map(|ir| (to, ir)));
            neighbours[to].extend(last.by_block[from].clone().last().map(|ir| (from, ir)));
        }
    }
    let mut visited = vec![false; neighbours.len()];
    for first in 0..neighbours.len() {
        if visited[first] || last.by_block[first].clone().all(|ir| owners[ir].is_some()) {
            continue;
        }
        let (mut group, mut around, mut next) = (vec![first], IndexSet::new(), 0);
        visited[first] = true;
        while let Some(&block) = group.get(next) {
            for &(neighbour, ir) in &neighbours[block] {
                match owners[ir] {
                    Some(owner) => drop(around.insert(owner)),
                    None if !std::mem::replace(&mut visited[neighbour], true) => {
                        group.push(neighbour)
                    }
                    None => {}
                }
            }
            next += 1;
        }
        let owner = around.first().copied().filter(|_| around.len() == 1).flatten();
        group.iter().for_each(|&block| owners[last.by_block[block].clone()].fill(Some(owner)));
    }
}
