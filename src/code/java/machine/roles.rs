//! What each machine instruction is good for when tracing it back.

use std::ops::Range;

use crate::graph::bytecode::Safepoint;
use crate::graph::{Address, Flow, Graph, Instruction, Offset, Target};
use crate::isa::{Kind, Register, idioms};

/// A slow path saves and restores the live registers around its call.
const LONGEST_SLOW_PATH: usize = 128;
/// How far behind its branch a slow path comes back, in instructions.
const LONGEST_FAST_PATH: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// It sets up the frame.
    Entry,
    /// A call, or a check's branch, that has a stack map.
    Recorded,
    /// A load or store that has a stack map, because it also checks for null.
    Access,
    /// It asks whether the thread should be suspended, at the end of a loop.
    Suspend,
    SlowPath,
    /// A move or the like, which says nothing of the bytecode but precedes what needs it.
    Leads,
    /// The same for a jump or a barrier, which follows.
    Follows,
    /// Any other. What it does is a clue.
    Works,
}

/// Code out of line that calls the runtime, and then throws or comes back.
pub(super) struct SlowPath {
    pub(super) branch: usize,
    pub(super) code: Range<usize>,
    pub(super) returns: bool,
}

pub(super) struct Code<'a> {
    pub(super) graph: &'a Graph,
    /// These two run parallel to the instructions. A slow path and its branch have the stack map
    /// of its call.
    pub(super) roles: Vec<Role>,
    pub(super) safepoints: Vec<Option<&'a Safepoint>>,
    pub(super) slow_paths: Vec<SlowPath>,
    /// For each instruction, an earlier one that can run just before it.
    pub(super) previous: Vec<Option<usize>>,
}

impl<'a> Code<'a> {
    pub(super) fn new(graph: &'a Graph, safepoints: &'a [Safepoint]) -> Self {
        let mut code = Self {
            graph,
            roles: graph.instructions.iter().map(role).collect(),
            safepoints: vec![None; graph.instructions.len()],
            slow_paths: Vec::new(),
            previous: previous(graph),
        };
        for safepoint in safepoints {
            let last_byte = safepoint.end.0.checked_sub(1).map(Offset);
            let Some(index) = last_byte.and_then(|it| graph.instruction_over(it)) else { continue };
            code.safepoints[index] = Some(safepoint);
            let instruction = &graph.instructions[index];
            let is_all = instruction.flow.is_call() || only_checks_null(instruction);
            code.roles[index] = if is_all { Role::Recorded } else { Role::Access };
        }
        code.slow_paths = (0..code.roles.len()).filter_map(|it| code.slow_path_from(it)).collect();
        for path in &code.slow_paths {
            let safepoint = code.safepoints[path.code.clone()].iter().find_map(|it| *it);
            code.safepoints[path.code.clone()].fill(safepoint);
            code.roles[path.code.clone()].fill(Role::SlowPath);
            code.safepoints[path.branch] = safepoint;
            // Only read barriers have no stack map.
            code.roles[path.branch] = safepoint.map_or(Role::Follows, |_| Role::Recorded);
        }
        code.mark_preparations();
        code.mark_suspend_checks();
        code.mark_entry();
        code
    }

    fn slow_path_from(&self, branch: usize) -> Option<SlowPath> {
        let (graph, flow) = (self.graph, self.graph.instructions[branch].flow);
        let start =
            graph.instruction_at(flow.local_target()?).filter(|&start| start > branch + 1)?;
        let ends_block = |index: usize| {
            let block = &graph.blocks[graph.instructions[index].block];
            block.instructions.last() == Some(&index) && block.successors.is_empty()
        };
        let before = graph.instructions[start - 1].flow;
        if before.runs_on() || before.is_call() && !ends_block(start - 1) {
            return None;
        }
        let mut has_call = false;
        for (index, instruction) in
            graph.instructions.iter().enumerate().skip(start).take(LONGEST_SLOW_PATH)
        {
            let found = |returns| Some(SlowPath { branch, code: start..index + 1, returns });
            match instruction.flow {
                Flow::Call(_) if self.calls_java(index) => return None,
                Flow::Call(_) if ends_block(index) => return found(false),
                Flow::Call(_) => has_call = true,
                Flow::Jump(Target::Local(back)) if has_call => {
                    let back = graph.instruction_at(back)?;
                    return if back <= branch + LONGEST_FAST_PATH { found(true) } else { None };
                }
                Flow::Next => {}
                _ => return None,
            }
        }
        None
    }

    /// Whether it is a call, and not one of the runtime.
    pub(super) fn calls_java(&self, index: usize) -> bool {
        let call = &self.graph.instructions[index];
        // ARM loads the runtime's entry point just before.
        let loaded =
            self.graph.instructions[..index].last().filter(|_| call.operation.memory().is_none());
        match call.flow {
            Flow::Call(Target::Indirect) => {
                !idioms::reads_thread(&loaded.unwrap_or(call).operation)
            }
            // A method calls only itself directly. Other direct calls lead to the runtime.
            Flow::Call(_) => call.target_address(Address(call.offset.0.into())) == Some(Address(0)),
            _ => false,
        }
    }

    /// A check's comparison, and the loads of a class or a string, belong to the
    /// instruction with the stack map that they lead up to.
    fn mark_preparations(&mut self) {
        let instructions = &self.graph.instructions;
        let mut page = None;
        for (index, instruction) in instructions.iter().enumerate() {
            let operation = &instruction.operation;
            let is_load = matches!(operation.kind, Kind::Load | Kind::Address | Kind::PageAddress);
            let is_from_page = page.is_some() && operation.memory().and_then(|it| it.base) == page;
            let is_before_record = self.roles.get(index + 1) == Some(&Role::Recorded);
            let prepares = is_load && (operation.distance().is_some() || is_from_page)
                || is_before_record && matches!(operation.kind, Kind::Compare | Kind::Test);
            if prepares && self.roles[index] == Role::Works {
                self.roles[index] = Role::Leads;
            }
            if operation.kind == Kind::PageAddress {
                page = operation.register(0);
            } else if is_from_page {
                page = None;
            }
        }
    }

    /// A suspend check has the stack map of its loop's start, but runs at the loop's end.
    fn mark_suspend_checks(&mut self) {
        let instructions = &self.graph.instructions;
        for (index, instruction) in instructions.iter().enumerate() {
            if idioms::is_implicit_suspend_check(&instruction.operation) {
                self.roles[index] = Role::Suspend;
            } else if idioms::reads_thread_flags(&instruction.operation) {
                let rest = index + 1..instructions.len().min(index + 4);
                let leaves = rest.clone().find(|&it| self.roles[it] == Role::Recorded);
                let branch = rest.into_iter().find(|&it| instructions[it].flow != Flow::Next);
                let Some(branch) = branch else { continue };
                let last = leaves.filter(|&it| it <= branch + 1).unwrap_or(branch);
                self.safepoints[index] = self.safepoints[last];
                self.safepoints[index + 1..=last].fill(None);
                self.roles[index] = Role::Suspend;
                self.roles[index + 1..=last].fill(Role::Follows);
            }
        }
    }

    /// The entry probes the stack, saves registers and the method, and may check for suspension.
    fn mark_entry(&mut self) {
        for (role, instruction) in self.roles.iter_mut().zip(&self.graph.instructions) {
            let operation = &instruction.operation;
            let is_probe = only_checks_null(instruction) && instruction.offset.0 <= 8;
            let is_setup = operation.mentions(Register::SP) && operation.kind != Kind::Load
                || operation.kind == Kind::Push;
            if !(is_probe || is_setup || *role == Role::Suspend) {
                break;
            }
            *role = Role::Entry;
        }
    }
}

/// Whether it reads memory only to fault if it cannot.
fn only_checks_null(instruction: &Instruction) -> bool {
    let operation = &instruction.operation;
    let discards = operation.kind == Kind::Test || operation.register(0) == Some(Register::ZERO);
    let is_read = matches!(operation.kind, Kind::Test | Kind::Load);
    is_read && discards && operation.memory().is_some_and(|memory| memory.displacement <= 0)
}

/// x86 tests a bit in an object's header before it loads a reference from it.
pub(super) fn starts_read_barrier(instruction: &Instruction) -> bool {
    let operation = &instruction.operation;
    operation.kind == Kind::Test && operation.memory().is_some_and(|it| it.displacement == 7)
}

fn role(instruction: &Instruction) -> Role {
    let operation = &instruction.operation;
    let is_on_stack = operation.memory().is_some_and(|memory| memory.base == Some(Register::SP));
    match (operation.kind, instruction.flow) {
        (_, Flow::Return) => Role::Works,
        (_, Flow::Jump(Target::Local(_)) | Flow::Data | Flow::Trap) => Role::Follows,
        // A read barrier's thunk.
        (_, Flow::Branch(Target::Outside)) => Role::Leads,
        _ if idioms::changes_frame(operation) || idioms::sets_return_address(operation) => {
            Role::Leads
        }
        (Kind::Load | Kind::Store, _) if is_on_stack => Role::Leads,
        (Kind::Move | Kind::MovePart | Kind::Nop | Kind::Push | Kind::Pop | Kind::Unknown, _) => {
            Role::Leads
        }
        (Kind::Exchange, _) if operation.memory().is_none() || is_on_stack => Role::Leads,
        // x86 clears a register so.
        (Kind::Xor, _)
            if operation.count() == 2 && operation.operand(0) == operation.operand(1) =>
        {
            Role::Leads
        }
        _ if starts_read_barrier(instruction) => Role::Leads,
        _ if idioms::reads_thread(operation) && !instruction.flow.is_call() => Role::Leads,
        _ => Role::Works,
    }
}

/// ART lays a block out after the blocks that lead to it, the ends of loops aside. A block is
/// taken to continue the nearest of those.
fn previous(graph: &Graph) -> Vec<Option<usize>> {
    let mut entered_from: Vec<Option<usize>> = vec![None; graph.instructions.len()];
    for block in &graph.blocks {
        let Some(&last) = block.instructions.last() else { continue };
        for &[previous, index] in block.instructions.array_windows() {
            entered_from[index] = Some(previous);
        }
        let firsts =
            block.successors.iter().filter_map(|&it| graph.blocks[it].instructions.first());
        for &first in firsts.filter(|&&first| first > last) {
            entered_from[first] = entered_from[first].max(Some(last));
        }
    }
    entered_from
}
