//! How an instruction's result follows from its inputs, as far as addresses and counters need it.

use smallvec::{SmallVec, smallvec};

use super::effects::Effects;
use super::instruction::Instruction;
use super::kind::Kind;
use super::operand::{Operand, ShiftKind};
use super::register::Register;
use super::set::Isa;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Input {
    Register(Register),
    /// What its memory operand holds.
    Loaded,
}

/// Integers are taken not to overflow, so widening one of 32 bits is a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Formula {
    /// Each input times its factor, plus a constant. Copies and constants are sums too.
    Sum {
        factors: [i64; 3],
        constant: i64,
    },
    /// The first two inputs multiplied, plus any third.
    Product,
    /// Some bits of an input. The result is at most this, where the mask is a constant.
    Masked(Option<u64>),
    /// An input without its lowest `bits`.
    Shifted {
        bits: u8,
        most: u64,
    },
    /// A quotient, a remainder, or the upper half of a product, by which compilers divide.
    Quotient,
    /// An `or` or an `xor`, which sets no bit that is clear in all inputs.
    Mixed,
    /// One of the inputs, by a condition.
    Choice,
    /// 0 or 1.
    Truth,
    Other,
}

pub(crate) type Inputs = SmallVec<[Input; 3]>;

const COPY: Formula = Formula::Sum { factors: [1, 0, 0], constant: 0 };

impl Instruction {
    /// What it writes to a register or to memory. `effects` are its own.
    pub(crate) fn formula(&self, effects: &Effects) -> (Formula, Inputs) {
        self.with_ordered_inputs(effects)
            .unwrap_or_else(|| (self.unordered_formula(), self.all_inputs(effects)))
    }

    /// Without the registers that only form an address.
    fn all_inputs(&self, effects: &Effects) -> Inputs {
        let operation = &self.operation;
        let mut registers = effects.reads;
        let memory = operation.memory().filter(|_| effects.load.or(effects.store).is_some());
        for register in memory.iter().flat_map(|&it| Operand::Memory(it).registers().iter()) {
            if !operation.operands().any(|operand| operand == Operand::Register(register)) {
                registers.remove(register);
            }
        }
        let loaded = memory.and(effects.load).map(|_| Input::Loaded);
        registers.iter().map(Input::Register).chain(loaded).collect()
    }

    fn with_ordered_inputs(&self, effects: &Effects) -> Option<(Formula, Inputs)> {
        let operation = &self.operation;
        let (last, mnemonic) = (operation.last(), self.text_parts()[0]);
        let before_last = || operation.operand(operation.count().checked_sub(2)?);
        let power = |bits: i64| 1_i64.checked_shl(u32::try_from(bits).ok()?);
        let last_factor = match operation.shift {
            None => Some(1),
            Some(shift) if shift.kind == ShiftKind::Right => None,
            Some(shift) => power(shift.amount.into()),
        };
        let is_arm = operation.isa == Isa::Arm64;
        match operation.kind {
            Kind::Load => Some((COPY, smallvec![Input::Loaded])),
            Kind::Store if is_arm => sum([(operation.operand(0)?, 1)]),
            Kind::Move | Kind::Store => sum([(last?, last_factor?)]),
            Kind::Extend
                if !matches!(operation.width(1), 1 | 2) && !mnemonic.ends_with(['b', 'h']) =>
            {
                Some((COPY, self.all_inputs(effects).into_iter().take(1).collect()))
            }
            Kind::Address => {
                let memory = operation.memory()?;
                let term =
                    |register: Option<_>| Operand::Register(register.unwrap_or(Register::ZERO));
                let displacement = Operand::Immediate(memory.displacement.into());
                sum([
                    (term(memory.base), 1),
                    (term(memory.index), memory.scale.into()),
                    (displacement, 1),
                ])
            }
            _ if self.is_floating() => None,
            Kind::Add | Kind::Subtract => {
                let sign = if operation.kind == Kind::Add { 1 } else { -1 };
                let carry = [Register::CARRY, Register::FLAGS]
                    .into_iter()
                    .find(|&it| effects.reads.contains(it));
                let carry = Operand::Register(carry.unwrap_or(Register::ZERO));
                sum([(before_last()?, 1), (last?, last_factor?.wrapping_mul(sign)), (carry, sign)])
            }
            // Compilers add to an aligned counter like this.
            Kind::Or if matches!(last?, Operand::Immediate(0..64)) => {
                sum([(before_last()?, 1), (last?, 1)])
            }
            Kind::ShiftLeft => sum([(before_last()?, power(constant(last?)?)?)]),
            Kind::Other
                if matches!(mnemonic, "sbfiz" | "ubfiz") && operation.immediate(3)? >= 32 =>
            {
                sum([(operation.operand(1)?, power(operation.immediate(2)?)?)])
            }
            Kind::Multiply if !self.keeps_upper_half() => match last? {
                Operand::Immediate(factor) => sum([(before_last()?, factor)]),
                last => Some((Formula::Product, smallvec![input(before_last()?)?, input(last)?])),
            },
            Kind::MultiplyAdd if is_arm && operation.count() == 4 => {
                let inputs: Option<Inputs> = operation.operands().skip(1).map(input).collect();
                Some((Formula::Product, inputs?))
            }
            _ => None,
        }
    }

    fn unordered_formula(&self) -> Formula {
        let (operation, mnemonic) = (&self.operation, self.text_parts()[0]);
        let amount = operation.last().and_then(constant).and_then(|it| u64::try_from(it).ok());
        let ones = |bits: u64| u64::MAX.checked_shr(64 - bits.min(64) as u32).unwrap_or(0);
        match (operation.kind, mnemonic) {
            (_, "cset" | "csetm") => Formula::Truth,
            (Kind::Select, _) if operation.count() == 1 => Formula::Truth,
            (Kind::Select, _) => Formula::Choice,
            _ if self.is_floating() => Formula::Other,
            (Kind::And, _) => Formula::Masked(amount),
            (Kind::Extend, _) if operation.width(1) == 1 || mnemonic.ends_with('b') => {
                Formula::Masked(Some(0xff))
            }
            (Kind::Extend, _) => Formula::Masked(Some(0xffff)),
            (_, "ubfiz") => {
                let bits = operation.immediate(2).unwrap_or(0).unsigned_abs();
                Formula::Masked(amount.map(|width| ones(width.saturating_add(bits))))
            }
            (_, "ubfx") => Formula::Shifted {
                bits: operation.immediate(2).unwrap_or(0) as u8,
                most: ones(amount.unwrap_or(64)),
            },
            (_, "cdq" | "cqo") => Formula::Shifted { bits: 63, most: 1 },
            (Kind::ShiftRight, _) => {
                let width =
                    if operation.width(0) == 0 { 64 } else { u64::from(operation.width(0)) * 8 };
                let bits = amount.unwrap_or(0);
                Formula::Shifted { bits: bits as u8, most: ones(width.saturating_sub(bits)) }
            }
            (Kind::Divide | Kind::Multiply, _) => Formula::Quotient,
            (Kind::Or | Kind::Xor, _) if operation.shift.is_none() => Formula::Mixed,
            _ => Formula::Other,
        }
    }

    fn keeps_upper_half(&self) -> bool {
        self.operation.count() == 1 || matches!(self.text_parts()[0], "mulx" | "umulh" | "smulh")
    }

    /// Whether it computes with floating-point numbers.
    pub(crate) fn is_floating(&self) -> bool {
        let mnemonic = self.text_parts()[0];
        let is_sse = matches!(self.operation.isa, Isa::X86 | Isa::X86_64)
            && self.operation.register(0).is_some_and(Register::is_vector)
            && ["ss", "sd", "ps", "pd"].iter().any(|end| mnemonic.ends_with(end))
            && !mnemonic.trim_start_matches('v').starts_with('p');
        is_sse || mnemonic.starts_with('f')
    }

    /// The registers of arm64's `ldp` and `stp`, each with its distance from the address.
    pub(crate) fn pair(&self) -> Option<[(Register, i32); 2]> {
        let operation = &self.operation;
        let is_plain = operation.kind == Kind::Load || operation.written == 0;
        let (first, second) = (operation.register(0)?, operation.register(1)?);
        let half = i32::from(operation.memory()?.size / 2);
        (operation.isa == Isa::Arm64 && is_plain).then_some([(first, 0), (second, half)])
    }
}

fn constant(operand: Operand) -> Option<i64> {
    if let Operand::Immediate(value) = operand { Some(value) } else { None }
}

fn input(operand: Operand) -> Option<Input> {
    match operand {
        Operand::Register(register) => Some(Input::Register(register)),
        Operand::Memory(_) => Some(Input::Loaded),
        _ => None,
    }
}

/// Of up to three operands, each with its factor.
fn sum(terms: impl IntoIterator<Item = (Operand, i64)>) -> Option<(Formula, Inputs)> {
    let (mut factors, mut constant, mut inputs) = ([0; 3], 0_i64, Inputs::new());
    for (operand, factor) in terms {
        match operand {
            Operand::Immediate(value) => {
                constant = constant.wrapping_add(value.wrapping_mul(factor))
            }
            Operand::Register(Register::ZERO) => {}
            _ => {
                factors[inputs.len()] = factor;
                inputs.push(input(operand)?);
            }
        }
    }
    Some((Formula::Sum { factors, constant }, inputs))
}
