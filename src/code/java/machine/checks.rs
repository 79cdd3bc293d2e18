//! Tells the runtime's checks by their slow paths.

use super::roles::{Code, SlowPath};
use crate::graph::bytecode::{Action, Arithmetic, JavaName, Operation, Safepoint};
use crate::graph::{Flow, Instruction, Overhead};
use crate::isa::{Condition, Kind};

/// The instructions of checks and of slow paths. `operation_at` gives the bytecode, if it is known.
pub(super) fn overheads(
    code: &Code,
    operation_at: impl Fn(&Safepoint) -> Option<Operation>,
) -> Vec<(usize, Overhead)> {
    let instructions = &code.graph.instructions;
    let mut overheads = Vec::new();
    for path in &code.slow_paths {
        overheads.extend(path.code.clone().map(|index| (index, Overhead::SlowPath)));
        let branch = &instructions[path.branch];
        if !matches!(branch.flow, Flow::Branch(_)) {
            continue;
        }
        let compares = |it: &Instruction| {
            it.block == branch.block && matches!(it.kind(), Kind::Compare | Kind::Test)
        };
        // `cbz` and the branches of RISC-V compare by themselves.
        let comparison = instructions[..path.branch].last().filter(|it| compares(it));
        let comparison = comparison.filter(|_| branch.operation.register(0).is_none());
        let kind = match code.safepoints[path.branch] {
            Some(safepoint) => check(code, path, comparison, operation_at(safepoint)),
            None if path.returns && code.safepoints[path.code.start].is_none() => {
                Some(Overhead::ReadBarrier)
            }
            None => None,
        };
        let Some(kind) = kind else { continue };
        let mut first = path.branch - usize::from(comparison.is_some());
        // An object's class is its first word.
        let loads_class = |it: &Instruction| {
            it.kind() == Kind::Load && it.operation.memory().is_some_and(|it| it.displacement == 0)
        };
        if kind == Overhead::TypeCheck && instructions[..first].last().is_some_and(loads_class) {
            first -= 1;
        }
        overheads.extend((first..=path.branch).map(|index| (index, kind)));
    }
    overheads
}

fn check(
    code: &Code,
    path: &SlowPath,
    comparison: Option<&Instruction>,
    operation: Option<Operation>,
) -> Option<Overhead> {
    use Condition::*;
    let branch = &code.graph.instructions[path.branch].operation;
    let is_unsigned = matches!(branch.condition, Some(Below | BelowOrEqual | Above | AboveOrEqual));
    let is_with_zero =
        comparison.is_none_or(|it| it.kind() == Kind::Test || it.operation.immediate(1) == Some(0));
    let is_if_zero = branch.condition == Some(Equal) && is_with_zero;
    let throws = !path.returns;
    let Some(operation) = operation else {
        // Without bytecode, a null check cannot be told from the check of a divisor by its branch.
        let following = code.graph.instructions[path.branch..].iter().take(8);
        let divides = || following.clone().any(|it| it.kind() == Kind::Divide);
        return match () {
            () if throws && is_unsigned => Some(Overhead::BoundsCheck),
            () if throws && is_if_zero && divides() => Some(Overhead::DivZeroCheck),
            () if throws && is_if_zero => Some(Overhead::NullCheck),
            () => None,
        };
    };
    Some(match &operation.action {
        Action::Arithmetic(Arithmetic::Divide | Arithmetic::Remainder) if throws => {
            Overhead::DivZeroCheck
        }
        // A test for zero there asks whether the class has been loaded.
        Action::Cast | Action::InstanceOf if !is_if_zero => Overhead::TypeCheck,
        Action::ReadElement | Action::WriteElement | Action::NewArray if throws && is_unsigned => {
            Overhead::BoundsCheck
        }
        Action::Call(call)
            if throws && is_unsigned && JavaName::new(&call.method).method == "charAt" =>
        {
            Overhead::BoundsCheck
        }
        Action::WriteElement if !throws => Overhead::TypeCheck,
        Action::Field(_) | Action::Call(_) | Action::New(_) if !throws && is_unsigned => {
            Overhead::ClassInitCheck
        }
        Action::ReadElement
        | Action::WriteElement
        | Action::Length
        | Action::Field(_)
        | Action::Call(_)
        | Action::Monitor
            if throws && is_if_zero =>
        {
            Overhead::NullCheck
        }
        _ => return None,
    })
}
