//! Which of several Java methods of one name a call in a dump means. The dump gives the call no
//! signature, but the ids of its inputs start with their types.

use crate::graph::{Ir, Isa};
use crate::names::Name;

/// Whether `call` passes what the method `name` takes.
pub(super) fn fits(call: &Ir, name: &str, isa: Isa) -> bool {
    let list = Name::new(name).parameters.trim_matches(['(', ')']);
    let parameters = list.split(',').map(str::trim).filter(|parameter| !parameter.is_empty());
    // ART prints this attribute for static calls only.
    let class_check = call.attribute(" clinit_check:");
    let receiver = class_check.is_none().then_some('l');
    let taken: String = receiver.into_iter().chain(parameters.map(letter_of)).collect();
    let passed: String = call.input_types().map(widened).collect();
    let Some(mut rest) = passed.strip_prefix(&taken) else { return false };
    // A direct call can have two more inputs: a pointer to load its callee by, and a class to check.
    if class_check == Some("explicit") {
        rest = rest.strip_suffix('l').unwrap_or(rest);
    }
    let pointer = if matches!(isa, Isa::X86 | Isa::Arm) { "i" } else { "j" };
    let may_take_pointer = match call.attribute(" method_load_kind:") {
        Some(kind) => isa == Isa::X86 || matches!(kind, "Recursive" | "RuntimeCall"),
        None => call.kind() == "InvokeStaticOrDirect",
    };
    rest.is_empty() || rest == pointer && may_take_pointer
}

fn letter_of(parameter: &str) -> char {
    match parameter {
        "boolean" | "byte" | "char" | "short" | "int" => 'i',
        "long" => 'j',
        "float" => 'f',
        "double" => 'd',
        _ => 'l',
    }
}

/// Any integer up to an `int` can be passed as any other.
fn widened(letter: char) -> char {
    if "jfdl".contains(letter) { letter } else { 'i' }
}
