//! Traces machine code back to bytecode where there is no dump.
//!
//! The odex's stack maps give the exact position of calls, checks and slow paths. For the code in
//! between, the bytecode is laid out with the callees that were inlined (`program`), and the
//! machine code's blocks are aligned with it (`alignment`) by what each instruction does
//! (`likeness`). All that is not from a stack map is marked approximate.

mod alignment;
mod checks;
mod likeness;
mod program;
mod region;
mod roles;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::class_path::Scope;
use crate::graph::Graph;
use crate::graph::bytecode::{Action, Bytecode, JavaName, Operation, Position, Safepoint, Stack};
use program::Program;
use roles::{Code, Role, starts_read_barrier};

/// Names the callees in `graph`, and marks its checks.
pub(super) fn explain(graph: &mut Graph, scope: Option<&Scope>, safepoints: &[Safepoint]) {
    let operation_at = |safepoint: &Safepoint| -> Option<Operation> {
        let frame = safepoint.frames.last()?;
        scope?.body(frame.method.as_deref()?)?.at(frame.pc).cloned()
    };
    let code = Code::new(graph, safepoints);
    let overheads = checks::overheads(&code, operation_at);
    let callee = |index: usize| {
        let safepoint = code.safepoints[index].filter(|_| code.calls_java(index))?;
        let Action::Call(call) = operation_at(safepoint)?.action else { return None };
        let defined = scope?.callees(&call, JavaName::new(&call.method).class).pop();
        Some((index, defined.map_or(call.method, |callee| callee.name)))
    };
    let callees: Vec<_> = (0..graph.instructions.len()).filter_map(callee).collect();
    for (index, name) in callees {
        if graph.instructions[index].callee().is_none() {
            // The name needs the APK, so it must not be part of the code's hash.
            graph.instructions[index].name_callee(JavaName::new(&name).path, "");
        }
    }
    graph.recorded_overheads = overheads;
}

/// The stack of each instruction of `graph`, which is the code of `method`.
pub(super) fn stacks(
    graph: &Graph,
    scope: &Scope,
    method: &Arc<str>,
    safepoints: &[Safepoint],
) -> Option<Vec<Stack>> {
    let code = Code::new(graph, safepoints);
    let program = Program::new(scope, method, &code)?;
    let aligned = alignment::align(&program, &code);
    let mut known = FxHashMap::default();
    let mut stacks: Vec<Option<Stack>> = vec![None; graph.instructions.len()];
    for (index, stack) in stacks.iter_mut().enumerate() {
        let recorded = code.safepoints[index].and_then(|it| Some((it, program.state_at(it)?)));
        let is_barrier = starts_read_barrier(&graph.instructions[index]);
        let state = aligned.get(index + usize::from(is_barrier)).copied().flatten();
        *stack = match (code.roles[index], recorded, state) {
            (Role::Entry, ..) => Some(program.stack(0, true)),
            (Role::Recorded | Role::SlowPath, Some((safepoint, state)), _) => {
                Some(program.recorded_stack(state, safepoint, scope))
            }
            // A null check is recorded at the next access, which can be of an inlined callee.
            (Role::Access, Some((safepoint, state)), Some(aligned)) if aligned == state => {
                Some(program.recorded_stack(state, safepoint, scope))
            }
            (.., aligned) => aligned.map(|state| {
                Arc::clone(known.entry(state).or_insert_with(|| program.stack(state, true)))
            }),
        };
    }
    serve_neighbours(&code, &mut stacks);
    let unplaced = Position::somewhere_in(Arc::clone(method));
    Some(stacks.into_iter().map(|stack| stack.unwrap_or_else(|| Arc::clone(&unplaced))).collect())
}

/// A move serves the next instruction of its block. What has none serves the code that led to it.
fn serve_neighbours(code: &Code, stacks: &mut [Option<Stack>]) {
    let inferred = |stack: &Option<Stack>| -> Option<Stack> {
        let stack = stack.as_ref()?;
        if stack.iter().all(|position| position.approximate) {
            return Some(Arc::clone(stack));
        }
        Some(stack.iter().map(|it| Position { approximate: true, ..it.clone() }).collect())
    };
    for block in &code.graph.blocks {
        for &[index, next] in block.instructions.array_windows().rev() {
            if stacks[index].is_none() && code.roles[index] != Role::Follows {
                stacks[index] = inferred(&stacks[next]);
            }
        }
    }
    for (index, previous) in code.previous.iter().enumerate() {
        if let Some(previous) = previous.filter(|_| stacks[index].is_none()) {
            stacks[index] = inferred(&stacks[previous]);
        }
    }
}
