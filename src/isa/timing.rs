//! Roughly how long instructions take on a wide out-of-order core.
//!
//! One model stands for all processors. Its latencies are at the low end of recent cores, so that
//! a chain of instructions is not blamed for more than it costs.

use super::instruction::Instruction;
use super::kind::{Kind, Trait};
use super::register::Register;
use super::set::Isa;

pub(crate) const CACHE_LINE: u64 = 64;
/// The cycles of a load that hits the first cache.
pub(crate) const LOAD_LATENCY: u8 = 4;

/// How many of each a core starts in one cycle.
const INSTRUCTIONS: f64 = 5.0;
const LOADS: f64 = 2.0;
const STORES: f64 = 1.0;
const MULTIPLICATIONS: f64 = 1.0;
const FLOATING: f64 = 2.0;
const DIVISIONS: f64 = 0.2;

impl Instruction {
    /// The cycles from its inputs to its result, without those of a load.
    pub(crate) fn latency(&self) -> u8 {
        match self.kind() {
            // A load of what was just stored waits for it. Recent cores hide that for integers.
            Kind::Store
                if self
                    .operation
                    .operands()
                    .any(|it| it.registers().iter().any(Register::is_vector)) =>
            {
                5
            }
            Kind::Move | Kind::Load | Kind::Store | Kind::Nop | Kind::Extend => 0,
            Kind::Divide | Kind::SquareRoot => 12,
            Kind::MultiplyAdd if self.is_floating() => 4,
            Kind::Multiply | Kind::MultiplyAdd | Kind::Convert => 3,
            Kind::Add | Kind::Subtract if self.is_floating() => 3,
            Kind::Other if self.is_floating() => 2,
            Kind::Other if self.text_parts()[0].starts_with("crc32") => 3,
            _ => 1,
        }
    }

    pub(crate) fn divides(&self) -> bool {
        matches!(self.kind(), Kind::Divide | Kind::SquareRoot)
    }

    /// Whether it waits until other cores can see what this one has written.
    pub(crate) fn synchronises(&self) -> bool {
        self.operation.is(Trait::Atomic) || self.kind() == Kind::Fence
    }

    /// Whether its effects say which value goes where. x87 renames its registers as it goes.
    pub(crate) fn has_exact_effects(&self) -> bool {
        match self.operation.isa {
            Isa::X86 | Isa::X86_64 => !self.text_parts()[0].starts_with('f'),
            Isa::Arm64 => true,
            Isa::Arm | Isa::Riscv64 => false,
        }
    }
}

/// The cycles that `code` would take if no instruction had to wait for another.
pub(crate) fn throughput_bound<'a>(code: impl Iterator<Item = &'a Instruction>) -> f64 {
    let mut cycles = [0.0; 6];
    for instruction in code {
        let (kind, effects) = (instruction.kind(), instruction.effects().unwrap_or_default());
        let computes = instruction.latency() > 1;
        let uses = [
            // A comparison is fused with its branch.
            (!matches!(kind, Kind::Compare | Kind::Test | Kind::Nop), INSTRUCTIONS),
            (effects.load.is_some(), LOADS),
            (effects.store.is_some(), STORES),
            (kind == Kind::Multiply && !instruction.is_floating(), MULTIPLICATIONS),
            (computes && instruction.is_floating(), FLOATING),
            (instruction.divides(), DIVISIONS),
        ];
        for (total, (is_used, per_cycle)) in cycles.iter_mut().zip(uses) {
            *total += f64::from(u8::from(is_used)) / per_cycle;
        }
    }
    cycles.into_iter().fold(1.0, f64::max)
}
