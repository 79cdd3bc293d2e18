//! Which bytecode each kind of IR instruction can come from.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::pass::{dex_pc, environment, registers};
use crate::graph::bytecode::{Action, Arithmetic, Body, Call, Field, JavaName, Operation};
use crate::graph::{Graph, Ir};

/// The bytecode that `ir` is the main result of. Checks and other helpers have none.
pub(super) fn action_of(ir: &Ir) -> Option<Action> {
    use Arithmetic::*;
    let kind = ir.kind();
    Some(match kind {
        "Add" => Action::Arithmetic(Add),
        "Sub" => Action::Arithmetic(Subtract),
        "Mul" => Action::Arithmetic(Multiply),
        "Div" => Action::Arithmetic(Divide),
        "Rem" => Action::Arithmetic(Remainder),
        "And" => Action::Arithmetic(And),
        "Or" => Action::Arithmetic(Or),
        "Xor" => Action::Arithmetic(Xor),
        "Shl" => Action::Arithmetic(ShiftLeft),
        "Shr" => Action::Arithmetic(ShiftRight),
        "UShr" => Action::Arithmetic(ShiftRightUnsigned),
        "Neg" => Action::Arithmetic(Negate),
        "Not" => Action::Arithmetic(Not),
        "TypeConversion" => Action::Convert,
        "Compare" => Action::Compare,
        "If" => Action::Branch,
        "PackedSwitch" => Action::Switch,
        "Goto" => Action::Goto,
        "Return" | "ReturnVoid" => Action::Return,
        "Throw" => Action::Throw,
        "ArrayGet" => Action::ReadElement,
        "ArraySet" => Action::WriteElement,
        "ArrayLength" => Action::Length,
        "NewInstance" => Action::New("".into()),
        "NewArray" => Action::NewArray,
        "CheckCast" => Action::Cast,
        "InstanceOf" => Action::InstanceOf,
        "LoadString" => Action::LoadString,
        "MonitorOperation" => Action::Monitor,
        _ if is_condition(kind) => Action::Branch,
        _ if kind.starts_with("Invoke") => Action::Call(Call {
            method: ir.attribute(" method_name:").unwrap_or_default().into(),
            is_virtual: matches!(kind, "InvokeVirtual" | "InvokeInterface"),
        }),
        _ if kind.ends_with("FieldGet") || kind.ends_with("FieldSet") => {
            let name = JavaName::new(ir.attribute(" field_name:").unwrap_or_default());
            Action::Field(Field {
                class: name.class.into(),
                name: name.method.into(),
                is_static: kind.contains("Static"),
                is_write: kind.ends_with("Set"),
            })
        }
        _ => return None,
    })
}

fn is_condition(kind: &str) -> bool {
    let plain = kind.strip_suffix("OrEqual").unwrap_or(kind);
    matches!(plain, "Equal" | "NotEqual" | "LessThan" | "GreaterThan" | "Below" | "Above")
}

/// Whether it is so common, or made at so many stages, that it is no clue to where it came from.
pub(super) fn is_bookkeeping(ir: &Ir) -> bool {
    let kind = ir.kind();
    kind.ends_with("Constant")
        || matches!(
            kind,
            "Goto"
                | "Phi"
                | "SuspendCheck"
                | "TryBoundary"
                | "BoundType"
                | "ConstructorFence"
                | "CurrentMethod"
                | "ParameterValue"
                | "Nop"
                | "Exit"
        )
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    /// ART builds such an instruction from such bytecode.
    Built,
    /// ART could have made it by simplifying what it built.
    Simplified,
}

/// Whether an instruction of `kind`, whose [`action_of`] is `own`, can come from `action`.
pub(super) fn fit(kind: &str, own: Option<&Action>, action: &Action) -> Option<Fit> {
    use Action::*;
    let uses_class = matches!(kind, "LoadClass" | "ClinitCheck");
    let is_built = match (own, action) {
        (Some(Field(own)), Field(field)) => {
            // An unresolved field has no name in the dump.
            (own.is_static, own.is_write) == (field.is_static, field.is_write)
                && (own.name == field.name || own.name.is_empty())
        }
        (Some(Call(own)), Call(call)) => {
            let (own, called) = (JavaName::new(&own.method), JavaName::new(&call.method));
            // A String's constructor becomes a call of a factory.
            own.method == called.method || own.method.is_empty() || own.class.ends_with("Factory")
        }
        (Some(New(_)), New(_)) => true,
        (Some(Length), ReadElement | WriteElement | NewArray) => true,
        (Some(WriteElement), NewArray) | (Some(Branch), Switch) => true,
        (Some(own), _) => own == action,
        (None, Field(field)) if field.is_static => uses_class,
        (None, Field(_) | Length | Throw | Monitor) => kind == "NullCheck",
        (None, ReadElement | WriteElement) => matches!(kind, "NullCheck" | "BoundsCheck"),
        (None, NewArray) => uses_class || matches!(kind, "NullCheck" | "BoundsCheck"),
        (None, New(_) | Cast | InstanceOf | LoadClass) => uses_class,
        (None, Call(_)) => uses_class || kind == "NullCheck",
        (None, Arithmetic(self::Arithmetic::Divide | self::Arithmetic::Remainder)) => {
            kind == "DivZeroCheck"
        }
        (None, _) => false,
    };
    if is_built {
        return Some(Fit::Built);
    }
    let is_simplified = match action {
        Other => true,
        // ART has its own IR for `String.charAt`, `Math.abs` and the like.
        Call(call) => {
            let class = JavaName::new(&call.method).class;
            let has_intrinsics = ["java.lang.", "sun.misc.", "jdk.internal."];
            has_intrinsics.iter().any(|package| class.starts_with(package))
                && !uses_class
                && !matches!(own, Some(Field(_) | New(_) | LoadString | Throw | Cast))
                && kind != "If"
        }
        _ => is_rewrite(kind, own, action),
    };
    is_simplified.then_some(Fit::Simplified)
}

/// Whether the simplifier makes an instruction of `kind` out of `action`, as it makes shifts out
/// of a multiplication. Most of what it makes has no dex pc.
pub(super) fn is_rewrite(kind: &str, own: Option<&Action>, action: &Action) -> bool {
    use Arithmetic::*;
    match (own, action) {
        (Some(Action::Arithmetic(made)), Action::Arithmetic(from)) => match from {
            Multiply => matches!(made, ShiftLeft | Add | Subtract | Negate),
            Add | Subtract | Negate => matches!(made, Add | Subtract | Negate),
            Divide => matches!(made, Multiply | Negate),
            And | Or | Xor | Not => matches!(made, And | Or | Not | ShiftRightUnsigned),
            _ => false,
        },
        (None, Action::Arithmetic(Or | Xor | Add)) => matches!(kind, "Ror" | "Rol" | "BooleanNot"),
        (Some(Action::Convert), Action::Arithmetic(And) | Action::Convert) => true,
        (Some(Action::Branch), Action::Branch | Action::Compare) => true,
        _ => false,
    }
}

/// Whether the inliner makes such instructions at a call, to check the receiver's class and to
/// make the call after all if it is another.
pub(super) fn guards_call(ir: &Ir) -> bool {
    let kind = ir.kind();
    let guards =
        ["LoadClass", "NotEqual", "If", "Deoptimize", "ClassTableGet", "ShouldDeoptimizeFlag"];
    guards.contains(&kind)
        || kind.starts_with("Invoke")
        || ir.attribute(" field_name:") == Some("java.lang.Object.shadow$_klass_")
}

/// What a method's IR shows of its bytecode, in a pass in which nothing has been inlined yet.
pub(in crate::dump) fn body_of(pass: &Graph) -> Body {
    let mut ir: Vec<_> = pass.ir.iter().filter(|ir| !is_bookkeeping(ir)).collect();
    ir.sort_by_key(|ir| ir.id());
    let mut operations = BTreeMap::new();
    for (ir, pc) in ir.into_iter().filter_map(|ir| Some((ir, dex_pc(ir)?))) {
        let rank = operations.len() as u32;
        let operation = operations.entry(pc).or_insert_with(|| Operation {
            pc,
            action: Action::Other,
            rank,
            successors: SmallVec::new(),
            literal: None,
            is_floating: ir.text.starts_with(['f', 'd']),
        });
        // The checks and loads that a bytecode needs come before its main instruction.
        if let Some(action) = action_of(ir) {
            operation.action = action;
        }
    }
    let registers = pass.ir.iter().find_map(|ir| environment(ir).first().copied().map(registers));
    Body { registers, operations: operations.into_values().collect() }
}

/// Whether `body` can be the bytecode that a pass was built from.
pub(super) fn agrees(body: &Body, pass: &Graph) -> bool {
    let (mut all, mut misfits) = (0, 0);
    for ir in pass.ir.iter().filter(|ir| !is_bookkeeping(ir) && environment(ir).len() <= 1) {
        let Some(pc) = dex_pc(ir) else { continue };
        let fits = |it: &Operation| fit(ir.kind(), action_of(ir).as_ref(), &it.action).is_some();
        all += 1;
        misfits += usize::from(!body.at(pc).is_some_and(fits));
    }
    // The simplifier makes a few instructions that no rule here expects.
    misfits <= 1 + all / 8
}
