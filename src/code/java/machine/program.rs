//! A method's bytecode, with that of its inlined callees in the place of their calls.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::roles::Code;
use crate::code::java::class_path::Scope;
use crate::graph::bytecode::{
    Action, Body, Bytecode, Call, Callee, JavaName, LONGEST_INLINED, Operation, Position,
    RecordedFrame, Safepoint, Stack,
};

/// No more callees are added once there are so many states.
const MOST_STATES: usize = 1 << 15;
/// The same for callees of which no stack map says that they were inlined.
const MOST_GUESSED_STATES: usize = 1 << 12;
const DEEPEST_GUESS: usize = 6;

/// A method at one place in the tree of inlined calls.
struct Instance {
    name: Arc<str>,
    body: Arc<Body>,
    /// The state of its call.
    caller: Option<usize>,
    first_state: usize,
}

/// One operation of one instance.
pub(super) struct State {
    instance: usize,
    /// In the instance's body.
    operation: usize,
    pub(super) successors: SmallVec<[usize; 2]>,
    pub(super) loop_depth: usize,
    /// Of the field that it accesses.
    pub(super) offset: Option<u32>,
    /// For a call, whether the machine code makes it, and the instances that stand for it.
    pub(super) is_made: bool,
    callees: Range<usize>,
}

impl State {
    pub(super) fn is_inlined(&self) -> bool {
        !self.callees.is_empty()
    }

    pub(super) fn is_outermost(&self) -> bool {
        self.instance == 0
    }
}

pub(super) struct Program {
    instances: Vec<Instance>,
    /// The first is the method's entry.
    pub(super) states: Vec<State>,
}

impl Program {
    pub(super) fn new(scope: &Scope, method: &Arc<str>, code: &Code) -> Option<Self> {
        let body = scope.body(method).filter(|body| !body.operations.is_empty())?;
        let mut program = Self { instances: Vec::new(), states: Vec::new() };
        program.add(scope, Arc::clone(method), body, None);
        // For each instance, the stack maps that lie in it or in its callees, from its own frame
        // on.
        let all = code.safepoints.iter().enumerate().filter_map(|(index, safepoint)| {
            Some((&(*safepoint)?.frames[..], code.calls_java(index)))
        });
        let mut recorded = vec![Vec::from_iter(all)];
        let mut instance = 0;
        while instance < program.instances.len() {
            let mut by_pc: FxHashMap<u32, Vec<_>> = FxHashMap::default();
            for (frames, is_call) in std::mem::take(&mut recorded[instance]) {
                by_pc.entry(frames[0].pc).or_default().push((&frames[1..], is_call));
            }
            let Instance { ref body, first_state, .. } = program.instances[instance];
            for (index, operation) in Arc::clone(body).operations.iter().enumerate() {
                if let Action::Call(call) = &operation.action {
                    let at_call = by_pc.remove(&operation.pc).unwrap_or_default();
                    recorded.extend(program.inline(scope, first_state + index, call, &at_call));
                }
            }
            instance += 1;
        }
        Some(program)
    }

    /// Adds the callees of the call at `state`, and returns the stack maps of each.
    fn inline<'a>(
        &mut self,
        scope: &Scope,
        state: usize,
        call: &Call,
        recorded: &[Recorded<'a>],
    ) -> Vec<Vec<Recorded<'a>>> {
        let is_made = recorded.iter().any(|&(callees, is_call)| is_call && callees.is_empty());
        let mut seen = FxHashSet::default();
        let named = recorded.iter().filter_map(|(callees, _)| callees.first()?.method.as_ref());
        let mut callees: Vec<_> = (named.filter(|&name| seen.insert(name)))
            .map(|name| Callee { name: Arc::clone(name), body: scope.body(name) })
            .collect();
        let has_frames = recorded.iter().any(|(callees, _)| !callees.is_empty());
        if !has_frames && !is_made && self.states.len() < MOST_GUESSED_STATES {
            callees.extend(self.guess(scope, state, call));
        }
        let (first, mut of_callees) = (self.instances.len(), Vec::new());
        let after_call = self.states[state].successors.clone();
        for Callee { name, body } in callees {
            let Some(body) = body.filter(|body| !body.operations.is_empty()) else { continue };
            if self.states.len() > MOST_STATES {
                break;
            }
            let is_own = |frame: &RecordedFrame| frame.method.as_ref() == Some(&name);
            let own = recorded.iter().filter(|(callees, _)| callees.first().is_some_and(is_own));
            of_callees.push(own.copied().collect());
            let entry = self.states.len();
            self.add(scope, name, body, Some(state));
            for index in entry..self.states.len() {
                if self.operation(index).action == Action::Return {
                    self.states[index].successors.clone_from(&after_call);
                }
            }
        }
        let entries = self.instances[first..].iter().map(|callee| callee.first_state);
        let state = &mut self.states[state];
        (state.is_made, state.callees) = (is_made, first..self.instances.len());
        if state.is_inlined() && !is_made {
            state.successors.clear();
        }
        state.successors.extend(entries);
        of_callees
    }

    /// A call that has left no stack map was inlined, if it ever runs. For an abstract method, ART
    /// must have known the receiver's class, most likely by seeing the object made.
    fn guess(&self, scope: &Scope, state: usize, call: &Call) -> Option<Callee> {
        if self.callers(state).count() > DEEPEST_GUESS {
            return None;
        }
        let callers = self.callers(state).map(|state| &self.instances[self.states[state].instance]);
        let made = callers.flat_map(|it| &it.body.operations).filter_map(|it| match &it.action {
            Action::New(class) if call.is_virtual => Some(&**class),
            _ => None,
        });
        let classes = std::iter::once(JavaName::new(&call.method).class).chain(made.take(16));
        let mut callees = classes.flat_map(|class| scope.callees(call, class));
        callees.find(|it| it.body.as_ref().is_some_and(|body| body.length() <= LONGEST_INLINED))
    }

    fn add(&mut self, scope: &Scope, name: Arc<str>, body: Arc<Body>, caller: Option<usize>) {
        let (instance, first_state) = (self.instances.len(), self.states.len());
        let around = caller.map_or(0, |caller| self.states[caller].loop_depth);
        for ((index, operation), depth) in
            body.operations.iter().enumerate().zip(loop_depths(&body))
        {
            self.states.push(State {
                instance,
                operation: index,
                successors: operation.successors.iter().map(|next| first_state + next).collect(),
                loop_depth: around + depth,
                offset: match &operation.action {
                    Action::Field(field) if !field.is_static => scope.offset_of(field),
                    _ => None,
                },
                is_made: false,
                callees: 0..0,
            });
        }
        self.instances.push(Instance { name, body, caller, first_state });
    }

    pub(super) fn operation(&self, state: usize) -> &Operation {
        let State { instance, operation, .. } = self.states[state];
        &self.instances[instance].body.operations[operation]
    }

    /// `state`, and then the call of each instance around it.
    fn callers(&self, state: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(state), |&it| self.instances[self.states[it].instance].caller)
    }

    /// The state of a stack map, or that of the call if it lies in a callee without bytecode.
    pub(super) fn state_at(&self, safepoint: &Safepoint) -> Option<usize> {
        let in_instance =
            |instance: &Instance, pc| Some(instance.first_state + instance.body.index_at(pc)?);
        let (outermost, inlined) = safepoint.frames.split_first()?;
        let mut state = in_instance(&self.instances[0], outermost.pc)?;
        for frame in inlined {
            let mut callees = self.instances[self.states[state].callees.clone()].iter();
            let callee = callees.find(|callee| frame.method.as_ref() == Some(&callee.name));
            let Some(inner) = callee.and_then(|callee| in_instance(callee, frame.pc)) else {
                break;
            };
            state = inner;
        }
        Some(state)
    }

    pub(super) fn stack(&self, state: usize, approximate: bool) -> Stack {
        let position = |state: usize| Position {
            method: Arc::clone(&self.instances[self.states[state].instance].name),
            pc: Some(self.operation(state).pc),
            approximate,
        };
        let mut stack: Vec<_> = self.callers(state).map(position).collect();
        stack.reverse();
        stack.into()
    }

    /// The stack of a stack map at `state`. A callee of the platform has only the name that its
    /// call gives it, and its own callees have none.
    pub(super) fn recorded_stack(
        &self,
        state: usize,
        safepoint: &Safepoint,
        scope: &Scope,
    ) -> Stack {
        let stack = self.stack(state, false);
        let (Action::Call(call), Some(unnamed @ [first, ..])) =
            (&self.operation(state).action, safepoint.frames.get(stack.len()..))
        else {
            return stack;
        };
        let resolved =
            scope.callees(call, JavaName::new(&call.method).class).pop().map(|it| it.name);
        let method = first.method.clone().or(resolved).unwrap_or_else(|| Arc::clone(&call.method));
        let approximate = unnamed.len() > 1 || call.is_virtual;
        stack.iter().cloned().chain([Position { method, pc: None, approximate }]).collect()
    }
}

/// The frames of a stack map below some call, and whether it is at a call of a Java method.
type Recorded<'a> = (&'a [RecordedFrame], bool);

/// For each operation, how many loops it lies in, taking every jump backwards for the end of one.
fn loop_depths(body: &Body) -> impl Iterator<Item = usize> {
    let mut ends = FxHashMap::default();
    for (index, operation) in body.operations.iter().enumerate() {
        let returns = |next: usize| body.operations[next].rank <= operation.rank;
        let headers = operation.successors.iter().filter(|&&next| next <= index && returns(next));
        ends.extend(headers.map(|&header| (header, index)));
    }
    let mut changes = vec![0; body.operations.len() + 1];
    for (header, end) in ends {
        changes[header] += 1;
        changes[end + 1] -= 1;
    }
    changes.into_iter().scan(0, |depth: &mut isize, change| {
        *depth += change;
        Some(*depth as usize)
    })
}
