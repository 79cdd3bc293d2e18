//! How unlike a machine instruction is to what ART makes of an operation.

use super::program::State;
use crate::graph::bytecode::{Action, Arithmetic, Call, JavaName, Operation};
use crate::graph::{Flow, Instruction};
use crate::isa::{Kind, Memory, Operand, Register, Trait, idioms};

/// Penalties add up, and the alignment with the least wins.
pub(super) type Penalty = i32;

/// It is the operation's main instruction, and has the same constant or field.
const SAME: Penalty = -3;
/// It is of the main instruction's kind.
pub(super) const ALIKE: Penalty = 0;
/// The operation often needs such an instruction beside its main one.
const HELPS: Penalty = 2;
/// The operation can be compiled to anything: it is an intrinsic, or a callee without bytecode.
const UNSEEN: Penalty = 4;
pub(super) const UNLIKE: Penalty = 8;

/// Where an array keeps its length, and where its elements start at the earliest.
const LENGTH: i32 = 8;
const ELEMENTS: i32 = 12;
/// A class keeps its static fields behind its own, and behind its table of methods.
const STATIC_FIELDS: i32 = 100;

/// What is compared of an instruction.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Traits {
    pub(super) kind: Kind,
    flow: Flow,
    /// What it reads or writes of an object.
    memory: Option<Memory>,
    stores: bool,
    /// Whether it forms or reads the address of a class, a string, a method or a constant.
    is_pc_relative: bool,
    constant: Option<i64>,
    is_floating: bool,
    is_packed: bool,
}

impl Traits {
    pub(super) fn of(instruction: &Instruction) -> Self {
        let operation = &instruction.operation;
        let is_pc_relative = instruction.flow == Flow::Next && operation.distance().is_some();
        let is_object = |memory: &Memory| !is_pc_relative && memory.base != Some(Register::SP);
        let constant = match operation.last() {
            Some(Operand::Immediate(value)) if operation.kind != Kind::Store => Some(value),
            Some(Operand::Memory(it)) if operation.kind == Kind::Address && it.index.is_none() => {
                Some(it.displacement.into())
            }
            _ => None,
        };
        let is_packed = operation.is(Trait::Packed);
        let in_vector = operation.register(0).is_some_and(Register::is_vector);
        Self {
            kind: operation.kind,
            flow: instruction.flow,
            memory: operation
                .memory()
                .filter(is_object)
                .filter(|_| operation.kind != Kind::Address),
            stores: idioms::stores(operation)
                && !matches!(operation.kind, Kind::Compare | Kind::Test | Kind::Transfer),
            is_pc_relative,
            constant,
            is_floating: in_vector && !is_packed,
            is_packed,
        }
    }

    fn compares(&self) -> bool {
        matches!(self.kind, Kind::Compare | Kind::Test) || matches!(self.flow, Flow::Branch(_))
    }

    /// Whether it can be a step in loading a class, a string or a method, and checking it.
    fn resolves(&self) -> bool {
        self.is_pc_relative
            || self.compares()
            || self.kind == Kind::Load && self.memory.is_some_and(|it| it.index.is_none())
    }

    /// Whether it can be a step in marking the card of an object that now refers to another.
    fn marks_card(&self) -> bool {
        self.kind == Kind::ShiftRight && self.constant == Some(10)
            || self.stores
                && self
                    .memory
                    .is_some_and(|it| it.size == 1 && it.index.is_some() && it.displacement == 0)
    }
}

/// `depth` is the number of loops that the instruction is in.
pub(super) fn penalty(
    traits: &Traits,
    depth: usize,
    state: &State,
    operation: &Operation,
) -> Penalty {
    // Code is moved out of loops far more often than into them.
    let misplaced = match depth.cmp(&state.loop_depth) {
        std::cmp::Ordering::Less => 1,
        std::cmp::Ordering::Equal => 0,
        std::cmp::Ordering::Greater => 3,
    };
    misplaced + unlikeness(traits, state, operation).unwrap_or(UNLIKE)
}

fn unlikeness(traits: &Traits, state: &State, operation: &Operation) -> Option<Penalty> {
    let helps = |condition: bool| condition.then_some(HELPS);
    let field = traits.memory.filter(|memory| memory.index.is_none()).map(|it| it.displacement);
    if traits.flow == Flow::Return {
        return (operation.action == Action::Return && state.is_outermost()).then_some(ALIKE);
    }
    match &operation.action {
        Action::Move | Action::Constant | Action::Goto | Action::Return => None,
        Action::Arithmetic(arithmetic) => computes(traits, *arithmetic, operation),
        Action::Convert => match traits.kind {
            Kind::Extend | Kind::Convert => Some(ALIKE),
            _ => helps(traits.kind == Kind::And || operation.is_floating && traits.compares()),
        },
        Action::Compare | Action::Branch | Action::Switch => decides(traits, operation),
        Action::Field(accessed) => match (field, state.offset) {
            (Some(at), offset) if traits.stores == accessed.is_write => match offset {
                Some(offset) => (i64::from(offset) == i64::from(at)).then_some(SAME),
                None if accessed.is_static => Some(if at >= STATIC_FIELDS { ALIKE } else { HELPS }),
                None => (at >= LENGTH).then_some(ALIKE + 1),
            },
            _ => helps(
                accessed.is_static && traits.resolves()
                    || accessed.is_write && traits.marks_card()
                    || traits.kind == Kind::Fence,
            ),
        },
        Action::ReadElement | Action::WriteElement => {
            let is_write = operation.action == Action::WriteElement;
            match traits.memory {
                _ if is_write && traits.marks_card() => Some(HELPS),
                Some(memory) if traits.stores == is_write && memory.index.is_some() => {
                    Some(ALIKE - 1)
                }
                Some(_)
                    if traits.stores == is_write
                        && (traits.is_packed || field >= Some(ELEMENTS)) =>
                {
                    Some(HELPS)
                }
                Some(_) => helps(!traits.stores && (field == Some(LENGTH) || is_write)),
                None => helps(
                    traits.kind == Kind::Compare
                        || traits.kind == Kind::Add && matches!(traits.constant, Some(12 | 16)),
                ),
            }
        }
        Action::Length => (field == Some(LENGTH) && !traits.stores).then_some(ALIKE),
        Action::Cast | Action::InstanceOf if field == Some(0) => Some(ALIKE),
        // It steps through the table of a class's interfaces.
        Action::Cast
            if matches!(
                (traits.kind, traits.constant),
                (Kind::Add, Some(8)) | (Kind::Subtract, Some(2))
            ) =>
        {
            Some(ALIKE)
        }
        Action::Cast | Action::InstanceOf | Action::LoadString | Action::LoadClass => {
            if traits.is_pc_relative {
                Some(ALIKE + 1)
            } else {
                traits.resolves().then_some(HELPS + 1)
            }
        }
        Action::New(_) | Action::NewArray => {
            let fills = operation.action == Action::NewArray && traits.stores;
            helps(traits.is_pc_relative || traits.kind == Kind::Fence || fills)
                .or(traits.resolves().then_some(UNSEEN))
        }
        Action::Call(_) if state.is_made || state.is_inlined() => {
            let is_needed = state.is_made && traits.kind == Kind::Load || traits.is_pc_relative;
            helps(is_needed).or(traits.resolves().then_some(UNSEEN + 1))
        }
        Action::Call(call) if picks_a_value(call) => match traits.kind {
            Kind::Select | Kind::Other => Some(ALIKE),
            _ => helps(
                traits.compares()
                    || matches!(traits.kind, Kind::ShiftRight | Kind::Xor | Kind::Subtract),
            ),
        },
        // What no bytecode is compiled to must be an intrinsic.
        Action::Call(_) if matches!(traits.kind, Kind::Other | Kind::SquareRoot) => Some(ALIKE),
        Action::Call(_) | Action::Other => Some(UNSEEN),
        Action::Throw | Action::Monitor => None,
    }
}

fn picks_a_value(call: &Call) -> bool {
    let name = JavaName::new(&call.method);
    name.class == "java.lang.Math" && matches!(name.method, "abs" | "max" | "min")
}

/// The penalty for an instruction of the main kind, by its constant.
fn by_constant(traits: &Traits, operation: &Operation) -> Penalty {
    let is_same = |a: i64, b: i64| a as i32 == b as i32 || a as i32 == b.wrapping_neg() as i32;
    match (traits.constant, operation.literal) {
        (Some(constant), Some(literal)) if is_same(constant, literal) => SAME,
        (Some(_), Some(_)) => UNSEEN,
        // The constant can have come from a caller, or be too large to be an operand.
        (Some(_), None) | (None, Some(_)) => ALIKE + 1,
        (None, None) => ALIKE,
    }
}

fn decides(traits: &Traits, operation: &Operation) -> Option<Penalty> {
    let is_branch = operation.action != Action::Compare;
    match traits.kind {
        // A jump table.
        _ if operation.action == Action::Switch => {
            Some(if traits.compares() { ALIKE } else { UNSEEN })
        }
        Kind::Test => Some(if operation.literal == Some(0) { ALIKE } else { HELPS }),
        Kind::Compare if traits.memory.is_none() || traits.constant.is_none() => {
            Some(by_constant(traits, operation))
        }
        Kind::Select if is_branch => Some(ALIKE + 1),
        _ if matches!(traits.flow, Flow::Branch(_)) => Some(if is_branch { ALIKE } else { HELPS }),
        _ => (traits.kind == Kind::Other).then_some(UNSEEN),
    }
}

fn computes(traits: &Traits, arithmetic: Arithmetic, operation: &Operation) -> Option<Penalty> {
    use Arithmetic as A;
    use Kind as K;
    if traits.is_floating != operation.is_floating && !traits.is_packed {
        return None;
    }
    let (main, helpers): (&[Kind], &[Kind]) = match arithmetic {
        A::Add => (&[K::Add, K::Address, K::MultiplyAdd], &[K::Subtract]),
        A::Subtract => (&[K::Subtract], &[K::Add, K::Address, K::MultiplyAdd]),
        A::Multiply if operation.literal.is_none() => (&[K::Multiply, K::MultiplyAdd], &[]),
        A::Multiply => {
            (&[K::Multiply, K::MultiplyAdd], &[K::ShiftLeft, K::Add, K::Subtract, K::Address])
        }
        // Division by a constant is a multiplication and some corrections.
        A::Divide | A::Remainder => (
            &[K::Divide],
            &[
                K::Multiply,
                K::MultiplyAdd,
                K::ShiftRight,
                K::Add,
                K::Subtract,
                K::Address,
                K::And,
                K::Extend,
                K::Convert,
                K::Select,
                K::Compare,
                K::Test,
                K::Transfer,
                K::Other,
            ],
        ),
        A::And => (&[K::And], &[K::Extend, K::Test]),
        A::Or => (&[K::Or], &[K::Other]),
        A::Xor => (&[K::Xor], &[K::Other]),
        A::ShiftLeft => (&[K::ShiftLeft], &[]),
        A::ShiftRight | A::ShiftRightUnsigned => (&[K::ShiftRight], &[]),
        A::Negate | A::Not => (&[], &[K::Subtract, K::Xor, K::Other]),
    };
    if main.contains(&traits.kind) {
        return Some(by_constant(traits, operation));
    }
    let divides = matches!(arithmetic, A::Divide | A::Remainder) && !operation.is_floating;
    let takes_sign = traits.kind == K::ShiftRight && matches!(traits.constant, Some(31..=63));
    if divides && (traits.kind == K::Multiply || takes_sign) {
        return Some(ALIKE);
    }
    let is_sum = matches!(arithmetic, A::Add | A::Subtract);
    let has_same_constant = is_sum && by_constant(traits, operation) == SAME;
    helpers.contains(&traits.kind).then_some(if has_same_constant {
        SAME
    } else {
        HELPS + Penalty::from(is_sum)
    })
}

/// The penalty for an operation having left no instruction.
pub(super) fn absence(state: &State, operation: &Operation) -> Penalty {
    match &operation.action {
        Action::Move | Action::Constant | Action::Goto => 0,
        Action::Return if !state.is_outermost() => 0,
        Action::Call(_) if state.is_inlined() => 0,
        Action::Call(_) if state.is_made => UNLIKE,
        // These are often known already, or not needed at all.
        Action::Field(field) if !field.is_write => 1,
        Action::Call(_) | Action::Cast | Action::Convert | Action::Length | Action::Compare => 1,
        _ => 2,
    }
}
