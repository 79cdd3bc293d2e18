//! The values of a region in static single assignment form.
//!
//! A variable is a register, or memory at an address that the region does not change, such as a
//! stack slot. So spilled and unoptimised code gives the same values as code in registers. Stores
//! through other pointers, and callees, are taken to leave such memory alone.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::region::Region;
use crate::graph::{Graph, Instruction};
use crate::isa::timing::LOAD_LATENCY;
use crate::isa::{
    Effects, Formula, Input, Kind, Memory, Operand, Register, Registers, Writeback, idioms,
};

/// Larger regions are not analysed, since each block keeps the value of each variable.
const MOST_INSTRUCTIONS: usize = 4096;
const MOST_VARIABLES: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    /// Made before the region.
    Entry,
    /// What a variable holds at the loop's header. Its inputs are those of the back edges.
    Carried,
    /// What it holds where paths meet.
    Join,
    /// Its input is the address.
    Load {
        size: u8,
    },
    /// The flags that its input set.
    Condition,
    /// From a callee, another thread or an inner loop.
    Unknown,
    Computed(Formula),
}

/// Except in a carried value, its inputs come before it.
pub(super) struct Value {
    pub(super) source: Source,
    pub(super) inputs: SmallVec<[usize; 3]>,
    /// The instruction that makes it.
    pub(super) at: Option<usize>,
    pub(super) latency: u8,
}

/// A load or a store of something other than a variable.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub(crate) at: usize,
    pub(crate) size: u8,
    pub(crate) address: usize,
    pub(crate) stores: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Variable {
    Register(Register),
    Memory { base: Option<Register>, index: Option<Register>, displacement: i64 },
}

#[derive(Default)]
pub(super) struct Values {
    pub(super) all: Vec<Value>,
    pub(super) accesses: Vec<Access>,
    /// By instruction: what a branch tests, where a call leads, and what a division divides by.
    pub(super) subjects: FxHashMap<usize, usize>,
}

struct Builder {
    values: Values,
    /// The registers that the region writes.
    changing: Registers,
    /// The variables that it writes, and what each holds now.
    variables: IndexSet<Variable, FxBuildHasher>,
    current: Vec<usize>,
    /// The values of all other variables.
    entries: FxHashMap<Variable, usize>,
}

impl Values {
    /// `None` if the region is too large, or has an instruction whose effects are not known.
    pub(super) fn new(graph: &Graph, region: &Region) -> Option<Self> {
        let with_effects = |at: usize| Some((at, effects_of(graph, &graph.instructions[at])?));
        let code = region.instructions(graph).take(MOST_INSTRUCTIONS + 1);
        let effects: FxHashMap<usize, Effects> = code.map(with_effects).collect::<Option<_>>()?;
        if effects.len() > MOST_INSTRUCTIONS || region.blocks.len() > MOST_INSTRUCTIONS {
            return None;
        }
        let mut builder = Builder {
            values: Self::default(),
            changing: effects.values().fold(Registers::default(), |all, it| all | it.writes),
            variables: IndexSet::default(),
            current: Vec::new(),
            entries: FxHashMap::default(),
        };
        // Each variable with each loop that writes it.
        let mut written_in: FxHashSet<(usize, usize)> = FxHashSet::default();
        for at in region.instructions(graph) {
            let instruction = &graph.instructions[at];
            for variable in builder.written(instruction, &effects[&at]) {
                let variable = builder.variables.insert_full(variable).0;
                written_in.extend(graph.loops_around(instruction.block).map(|it| (variable, it)));
            }
        }
        let count = builder.variables.len();
        if count > MOST_VARIABLES {
            return None;
        }
        let first = if region.repeats { Source::Carried } else { Source::Entry };
        builder.current = (0..count).map(|_| builder.add(first, [], None, 0)).collect();
        let mut ends: Vec<Vec<usize>> = Vec::new();
        for (position, &block) in region.blocks.iter().enumerate() {
            if position > 0 {
                let predecessors = &region.predecessors[position];
                let inner_loop = graph.blocks[block].innermost_loop;
                let is_header = predecessors.iter().any(|&from| from >= position);
                for variable in 0..count {
                    let incoming = predecessors.iter().filter_map(|&from| ends.get(from));
                    let varies = is_header
                        && inner_loop.is_none_or(|it| written_in.contains(&(variable, it)));
                    builder.join(variable, incoming.map(|end| end[variable]).collect(), varies);
                }
            }
            for &at in &graph.blocks[block].instructions {
                builder.run(at, &graph.instructions[at], &effects[&at]);
            }
            ends.push(builder.current.clone());
        }
        if region.repeats {
            for (variable, carried) in builder.values.all[..count].iter_mut().enumerate() {
                carried.inputs.extend(region.predecessors[0].iter().map(|&it| ends[it][variable]));
            }
        }
        Some(builder.values)
    }

    /// They come first.
    pub(super) fn carried(&self) -> std::ops::Range<usize> {
        0..self.all.partition_point(|value| value.source == Source::Carried)
    }
}

/// A call is taken to write only its result: code that reads another register afterwards knows that
/// the callee keeps it. The stack pointer is taken to stay where it is.
fn effects_of(graph: &Graph, instruction: &Instruction) -> Option<Effects> {
    if graph.managed && idioms::is_implicit_suspend_check(&instruction.operation) {
        return Some(Effects::default());
    }
    let mut effects = instruction.effects().filter(|_| instruction.has_exact_effects())?;
    effects.writes.remove(Register::SP);
    if instruction.flow.is_call() {
        effects.writes = graph.isa.result_registers().into_iter().collect();
    }
    if instruction.flow.is_call() || instruction.kind() == Kind::Push {
        effects.store = None;
    }
    Some(effects)
}

impl Builder {
    fn add(
        &mut self,
        source: Source,
        inputs: impl IntoIterator<Item = usize>,
        at: Option<usize>,
        latency: u8,
    ) -> usize {
        self.values.all.push(Value { source, inputs: inputs.into_iter().collect(), at, latency });
        self.values.all.len() - 1
    }

    /// The variable that lies `further` bytes behind an instruction's address, if that is one.
    fn variable_at(&self, instruction: &Instruction, further: i32) -> Option<Variable> {
        let memory = instruction.operation.memory()?;
        let Memory { base, index, displacement, .. } = memory;
        let moves = Operand::Memory(memory).registers().iter().any(|it| self.changing.contains(it));
        let here = if base == Some(Register::PC) { instruction.offset.0 } else { 0 };
        let displacement = i64::from(displacement) + i64::from(further) + i64::from(here);
        (!moves && !instruction.synchronises()).then_some(Variable::Memory {
            base,
            index,
            displacement,
        })
    }

    fn written(&self, instruction: &Instruction, effects: &Effects) -> Vec<Variable> {
        let second = instruction.pair().map(|[_, (_, further)]| further);
        let stored = effects.store.iter().flat_map(|_| [0].into_iter().chain(second));
        let stored = stored.filter_map(|further| self.variable_at(instruction, further));
        effects.writes.iter().map(Variable::Register).chain(stored).collect()
    }

    fn read(&mut self, variable: Variable) -> usize {
        if let Some(index) = self.variables.get_index_of(&variable) {
            return self.current[index];
        }
        let known = self.entries.get(&variable).copied();
        let value = known.unwrap_or_else(|| self.add(Source::Entry, [], None, 0));
        self.entries.insert(variable, value);
        value
    }

    fn write(&mut self, variable: Variable, value: usize) {
        if let Some(index) = self.variables.get_index_of(&variable) {
            self.current[index] = value;
        }
    }

    /// `varies` says that the block heads an inner loop which writes the variable.
    fn join(&mut self, variable: usize, mut incoming: SmallVec<[usize; 3]>, varies: bool) {
        incoming.sort_unstable();
        incoming.dedup();
        self.current[variable] = match incoming[..] {
            _ if varies => self.add(Source::Unknown, incoming, None, 0),
            [only] => only,
            _ => self.add(Source::Join, incoming, None, 0),
        };
    }

    /// Adds the value `base + index * scale + displacement`.
    fn address(&mut self, at: usize, memory: Memory) -> usize {
        let terms = [(memory.base, 1), (memory.index, memory.scale.into())];
        let (mut factors, mut inputs) = ([0; 3], SmallVec::<[usize; 3]>::new());
        for (register, factor) in terms.into_iter().filter_map(|(it, factor)| Some((it?, factor))) {
            factors[inputs.len()] = factor;
            inputs.push(self.read(Variable::Register(register)));
        }
        let sum = Formula::Sum { factors, constant: memory.displacement.into() };
        self.add(Source::Computed(sum), inputs, Some(at), 0)
    }

    /// Notes an instruction's access to memory. Returns what it loads, and the new value of a base
    /// register that it advances.
    fn access(
        &mut self,
        at: usize,
        instruction: &Instruction,
        effects: &Effects,
    ) -> [Option<usize>; 2] {
        let memory =
            instruction.operation.memory().filter(|_| effects.load.or(effects.store).is_some());
        let Some(memory) = memory else { return [None; 2] };
        if let Some(variable) = self.variable_at(instruction, 0) {
            return [effects.load.map(|_| self.read(variable)), None];
        }
        // x86's string instructions advance their pointers by themselves.
        let advances = memory.base.is_some_and(|base| effects.writes.contains(base));
        if instruction.synchronises() || instruction.kind() == Kind::Other && advances {
            return [Some(self.add(Source::Unknown, [], Some(at), 0)), None];
        }
        let whole = self.address(at, memory);
        let address = match (memory.writeback, memory.base) {
            (Some(Writeback::After), Some(base)) => self.read(Variable::Register(base)),
            _ => whole,
        };
        let size = memory.size;
        let loaded = effects
            .load
            .map(|_| self.add(Source::Load { size }, [address], Some(at), LOAD_LATENCY));
        self.values.accesses.push(Access { at, size, address, stores: effects.store.is_some() });
        [loaded, memory.writeback.map(|_| whole)]
    }

    /// Does what `ldp` or `stp` does to two variables. Returns whether it was such.
    fn move_pair(&mut self, instruction: &Instruction) -> bool {
        let Some(pair) = instruction.pair() else { return false };
        for (register, further) in pair {
            let Some(slot) = self.variable_at(instruction, further) else { return false };
            let register = Variable::Register(register);
            let (from, to) =
                if instruction.kind() == Kind::Load { (slot, register) } else { (register, slot) };
            let value = self.read(from);
            self.write(to, value);
        }
        true
    }

    fn run(&mut self, at: usize, instruction: &Instruction, effects: &Effects) {
        if *effects == Effects::default() || self.move_pair(instruction) {
            return;
        }
        let [loaded, advanced] = self.access(at, instruction, effects);
        let mut value_of = |input: Input| match (input, loaded) {
            (Input::Register(register), _) => self.read(Variable::Register(register)),
            (Input::Loaded, Some(loaded)) => loaded,
            (Input::Loaded, None) => self.add(Source::Unknown, [], Some(at), 0),
        };
        let (formula, inputs) = instruction.formula(effects);
        let inputs: SmallVec<[usize; 3]> = inputs.into_iter().map(&mut value_of).collect();
        let last = match instruction.operation.last() {
            Some(Operand::Register(register)) => Some(value_of(Input::Register(register))),
            _ => loaded,
        };
        let is_call = instruction.flow.is_call();
        let result = if is_call {
            self.add(Source::Unknown, [], Some(at), 0)
        } else {
            self.add(Source::Computed(formula), inputs, Some(at), instruction.latency())
        };
        let subject = if is_call || instruction.divides() { last } else { Some(result) };
        self.values.subjects.extend(subject.map(|subject| (at, subject)));

        let mut condition = None;
        for variable in self.written(instruction, effects) {
            let value = match variable {
                Variable::Register(Register::FLAGS | Register::CARRY) => *condition
                    .get_or_insert_with(|| self.add(Source::Condition, [result], Some(at), 0)),
                _ => result,
            };
            self.write(variable, value);
        }
        if let Some((base, value)) =
            instruction.operation.memory().and_then(|it| it.base).zip(advanced)
        {
            self.write(Variable::Register(base), value);
        }
    }
}
