//! Reads a stretch's new instructions, in the order of their ids, as a walk through the tree.
//!
//! ART numbers instructions as it makes them. It builds a whole callee, simplifies it, and then
//! inlines the callee's calls one by one. So the ids visit each node before its children, and the
//! children in order. Of all such walks, the one that fits best is found by dynamic programming,
//! from both ends, which also shows for each instruction how much worse its next best node is.

use std::cmp::Ordering;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::clues::{CONTRADICTION, Candidate, Clues, Penalty, UNUSUAL};
use super::tree::{Attribution, Certainty, Node, Tree};
use crate::graph::bytecode::Action;

/// For leaving an instruction out of the walk.
const SKIP: Penalty = 5;
/// How far back the walk looks for the last instruction that it did not leave out.
const REACH: usize = 4;
/// A node is certain if every other is worse by this much.
const CLEAR_MARGIN: Penalty = 2;
/// How many candidates of each instruction the walk goes on from.
const BEAM: usize = 8;
/// Instructions times nodes, in one stretch. ART's own limits on inlining keep it far lower.
const MOST_PAIRS: usize = 1 << 20;
/// The ids that building a method takes before its first operation: a suspend check and a jump.
const ENTRY_IDS: u32 = 2;
/// The most that one operation takes: a null check, a length, a bounds check, an access, a phi.
const MOST_IDS_PER_OPERATION: u32 = 5;

/// The candidate that an instruction was given.
#[derive(Clone, Copy)]
struct Choice {
    candidate: Candidate,
    is_clear: bool,
}

/// The attribution of each of `code`, among `nodes`. `blocks` lists the instructions of each block
/// in the order in which they run, by their indices in `code`.
pub(super) fn align(
    tree: &Tree,
    nodes: Range<usize>,
    code: &[Clues],
    blocks: &[Vec<usize>],
) -> Vec<Option<Attribution>> {
    if code.len().saturating_mul(nodes.len()) > MOST_PAIRS {
        return vec![None; code.len()];
    }
    let candidates_of = |clues: &Clues| {
        let mut all: Vec<_> = nodes.clone().filter_map(|it| clues.candidate(tree, it)).collect();
        let least = all.iter().map(|candidate| candidate.penalty).min().unwrap_or(0);
        all.retain(|candidate| candidate.penalty < least + CONTRADICTION);
        all
    };
    let mut walk = Walk { tree, code, candidates: code.iter().map(candidates_of).collect() };
    let mut choices = walk.choose();
    if choices.iter().flatten().any(|choice| !choice.is_clear) {
        walk.respect_remaining_calls(&choices);
        blocks.iter().for_each(|block| walk.respect_running_order(block, &choices));
        choices = walk.choose();
    }
    code.iter()
        .zip(choices)
        .map(|(clues, choice)| Some(attribution(tree, clues, choice?)))
        .collect()
}

fn attribution(tree: &Tree, clues: &Clues, choice: Choice) -> Attribution {
    let (index, node) = (choice.candidate.node, &tree.nodes[choice.candidate.node]);
    let certainty = |clear| if choice.is_clear { clear } else { Certainty::Approximate };
    if node.callee.is_none() {
        return Attribution {
            node: node.parent,
            pc: node.call_pc,
            certainty: certainty(Certainty::Exact),
        };
    }
    // Without a body, only an environment shows that the code is not of a further callee, and
    // nothing shows which override it is.
    let is_known = match node.body() {
        Some(_) => clues.pc.is_some(),
        None => !node.is_virtual && clues.frame_sizes.len() == node.path.len() + 1,
    };
    let certainty = certainty(if is_known { Certainty::Exact } else { Certainty::CallsOnly });
    let pc = if is_known { clues.pc } else { None };
    Attribution { node: index, pc, certainty }
}

struct Walk<'a> {
    tree: &'a Tree<'a>,
    code: &'a [Clues<'a>],
    /// For each instruction.
    candidates: Vec<Vec<Candidate>>,
}

impl Walk<'_> {
    fn choose(&self) -> Vec<Option<Choice>> {
        let steps: Vec<_> =
            (0..self.code.len()).filter(|&at| !self.candidates[at].is_empty()).collect();
        let until = self.best_until(&steps);
        let from = self.best_from(&steps, &until);
        let totals = |step: usize| until[step].iter().zip(&from[step]).map(|((_, a), b)| a + b);
        let best = (0..steps.len()).flat_map(totals).min().unwrap_or(0);
        let mut choices = vec![None; self.code.len()];
        for (step, &at) in steps.iter().enumerate() {
            let Some(chosen) = totals(step).position(|total| total == best) else { continue };
            let rivals = totals(step).filter(|&total| total < best + CLEAR_MARGIN).count() - 1;
            let (candidate, _) = until[step][chosen];
            // A rival that was dropped from a full beam could have been as good.
            let is_crowded =
                until[step].len() == BEAM && until[step][BEAM - 1].1 <= until[step][chosen].1;
            let is_clear = rivals == 0 && !is_crowded && candidate.penalty < CONTRADICTION;
            choices[at] = Some(Choice { candidate, is_clear });
        }
        choices
    }

    /// For each step, its most promising candidates, best first, each with the least penalty of a
    /// walk up to and including it.
    fn best_until(&self, steps: &[usize]) -> Vec<Vec<(Candidate, Penalty)>> {
        let mut best: Vec<Vec<(Candidate, Penalty)>> = Vec::with_capacity(steps.len());
        for (step, &at) in steps.iter().enumerate() {
            let reach = |candidate: &Candidate| {
                let mut least = self.opening(candidate.node, 0) + SKIP * step as Penalty;
                for earlier in (step.saturating_sub(REACH)..step).rev() {
                    let skipped = SKIP * (step - earlier - 1) as Penalty;
                    for (last, penalty) in &best[earlier] {
                        if penalty + skipped - UNUSUAL >= least {
                            break;
                        }
                        let moved = self.step((steps[earlier], last), (at, candidate));
                        least = least.min(penalty + skipped + moved);
                    }
                }
                (*candidate, least + candidate.penalty)
            };
            let mut reached: Vec<_> = self.candidates[at].iter().map(reach).collect();
            reached.sort_by_key(|&(_, penalty)| penalty);
            reached.truncate(BEAM);
            best.push(reached);
        }
        best
    }

    /// For each of those candidates, the least penalty of the rest of a walk.
    fn best_from(&self, steps: &[usize], until: &[Vec<(Candidate, Penalty)>]) -> Vec<Vec<Penalty>> {
        let mut best: Vec<Vec<Penalty>> = vec![Vec::new(); steps.len()];
        for (step, &at) in steps.iter().enumerate().rev() {
            let finish = |(candidate, _): &(Candidate, Penalty)| {
                let mut least = SKIP * (steps.len() - step - 1) as Penalty;
                for later in step + 1..steps.len().min(step + 1 + REACH) {
                    let skipped = SKIP * (later - step - 1) as Penalty;
                    for ((next, _), penalty) in until[later].iter().zip(&best[later]) {
                        let rest = skipped + next.penalty + penalty;
                        if rest - UNUSUAL < least {
                            least =
                                least.min(rest + self.step((at, candidate), (steps[later], next)));
                        }
                    }
                }
                least
            };
            best[step] = until[step].iter().map(finish).collect();
        }
        best
    }

    /// The penalty for believing that the nodes of a path were inlined, but for the first `open`.
    /// It is never below minus [`UNUSUAL`].
    fn opening(&self, node: usize, open: usize) -> Penalty {
        let penalty = |(depth, &node): (usize, &usize)| {
            let node = &self.tree.nodes[node];
            match depth {
                _ if node.callee.is_none() => 0,
                // The passes show that it was inlined, so it has most likely left some code.
                0 if !node.is_virtual => -UNUSUAL,
                0 => 0,
                _ => UNUSUAL * Penalty::from(node.is_override || node.body().is_none()),
            }
        };
        self.tree.nodes[node].path.iter().enumerate().skip(open).map(penalty).sum()
    }

    /// The penalty for going from one instruction's candidate straight to a later one's.
    fn step(&self, (from, last): (usize, &Candidate), (to, next): (usize, &Candidate)) -> Penalty {
        let (earlier, later) = (&self.code[from], &self.code[to]);
        let ids = later.id.saturating_sub(earlier.id);
        let (left, entered) = (&self.tree.nodes[last.node], &self.tree.nodes[next.node]);
        if last.node == next.node {
            return step_within(left, (earlier, last.rank), (later, next.rank), ids);
        }
        let shared = left.path.iter().zip(&entered.path).take_while(|(a, b)| a == b).count();
        let rank = |path: &[usize]| path.get(shared).map(|&node| self.tree.nodes[node].call_rank);
        // The callees of one virtual call come in any order.
        let is_backwards = rank(&entered.path) < rank(&left.path);
        if is_backwards {
            return 2 * CONTRADICTION;
        }
        let mut needed = 0;
        if let Some(rank) = last.rank.filter(|_| !earlier.may_be_pattern()) {
            needed += left.last_rank - rank;
        }
        for &passed in entered.path.iter().skip(shared).filter(|&&node| node != next.node) {
            needed += ENTRY_IDS + self.tree.nodes[passed].last_rank;
        }
        if entered.callee.is_some() && !later.may_be_pattern() {
            needed += ENTRY_IDS + next.rank.unwrap_or(entered.last_rank);
        }
        self.opening(next.node, shared) + CONTRADICTION * Penalty::from(ids < needed)
    }

    /// A call that is still there was not inlined.
    fn respect_remaining_calls(&mut self, choices: &[Option<Choice>]) {
        let remaining: FxHashSet<_> = (self.code.iter().zip(choices))
            .filter(|(clues, _)| matches!(clues.action, Some(Action::Call(_))))
            .filter_map(|(clues, choice)| {
                Some((choice.filter(|it| it.is_clear)?.candidate.node, clues.pc))
            })
            .collect();
        for candidate in self.candidates.iter_mut().flatten() {
            let mut path =
                self.tree.nodes[candidate.node].path.iter().map(|&it| &self.tree.nodes[it]);
            // A virtual call can remain beside its callees, as a fallback.
            let is_refuted = |node: &Node| {
                remaining.contains(&(node.parent, node.call_pc))
                    && node.callee.is_some()
                    && !(node.is_virtual && node.body().is_some())
            };
            candidate.penalty += CONTRADICTION * Penalty::from(path.any(is_refuted));
        }
    }

    /// Nothing has been moved yet, so an instruction comes from code that runs after that of the
    /// instructions before it in its block, and before that of those after it.
    fn respect_running_order(&mut self, block: &[usize], choices: &[Option<Choice>]) {
        let tree = self.tree;
        let moment = |it: &Candidate| tree.ranks(it.node).chain(it.rank);
        let mut sweep = |order: &mut dyn Iterator<Item = &usize>, forbidden: Ordering| {
            let mut bound = None;
            for &at in order {
                if let Some(choice) = choices[at].filter(|choice| choice.is_clear) {
                    bound = Some(choice.candidate);
                    continue;
                }
                let Some(bound) = &bound else { continue };
                for candidate in &mut self.candidates[at] {
                    let mut orders = moment(candidate).zip(moment(bound)).map(|(a, b)| a.cmp(&b));
                    if orders.find(|order| order.is_ne()) == Some(forbidden) {
                        candidate.penalty += CONTRADICTION;
                    }
                }
            }
        };
        sweep(&mut block.iter(), Ordering::Less);
        sweep(&mut block.iter().rev(), Ordering::Greater);
    }
}

/// The penalty for two instructions, `ids` apart, that are both from `node`.
fn step_within(
    node: &Node,
    (earlier, last_rank): (&Clues, Option<u32>),
    (later, next_rank): (&Clues, Option<u32>),
    ids: u32,
) -> Penalty {
    let Some(body) = node.body() else { return 0 };
    let (Some(last_rank), Some(next_rank)) = (last_rank, next_rank) else {
        // The simplifier runs when the whole method has been built.
        return CONTRADICTION * Penalty::from(next_rank.is_some());
    };
    let Some(operations) = next_rank.checked_sub(last_rank) else { return CONTRADICTION };
    let action = later.pc.and_then(|pc| body.at(pc)).map(|operation| &operation.action);
    let makes_several = matches!(action, Some(Action::NewArray | Action::Switch | Action::Call(_)));
    let is_repeated = earlier.pc == later.pc && earlier.ir.kind() == later.ir.kind();
    let phis = body.registers.unwrap_or(0) as u32;
    if ids < operations || is_repeated && !makes_several {
        2 * CONTRADICTION
    } else if ids > (operations + 1).saturating_mul(MOST_IDS_PER_OPERATION).saturating_add(phis) {
        2 * UNUSUAL
    } else {
        0
    }
}
