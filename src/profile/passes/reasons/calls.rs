//! Why a call was not inlined.

use super::Reason;
use super::values::Values;
use crate::graph::Ir;
use crate::graph::bytecode::{JavaName, LONGEST_INLINED};

pub(super) struct Site<'a> {
    /// The graph after the inliner, in which references have their types.
    pub(super) typed: &'a Values,
    pub(super) call: &'a Ir,
    /// Whether the compiler makes a virtual call direct once it knows the target. If not, a
    /// virtual call may be to a final method, whatever its receiver.
    pub(super) devirtualises: bool,
}

impl Site<'_> {
    /// `lengths` gives the methods of a name, and the code units that each has at least.
    /// `original` gives a class's name as the user knows it.
    pub(super) fn why_not_inlined(
        &self,
        lengths: impl Fn(&str) -> Vec<(String, u32)>,
        original: impl Fn(String) -> String,
    ) -> Option<Reason> {
        // The inliner leaves intrinsics to the code generator.
        if self.call.attribute(" intrinsic:").is_some_and(|name| name != "None") {
            return None;
        }
        let (kind, why) = match self.call.kind() {
            "InvokeUnresolved" => {
                ("unresolved-callee", "its target was not resolved at compile time".to_owned())
            }
            "InvokeVirtual" if !self.devirtualises => return None,
            "InvokeVirtual" | "InvokeInterface" => {
                let class = original(self.inexact_receiver()?.to_owned());
                let why = format!(
                    "its receiver is {class} exact:false, so its target is not known for certain"
                );
                ("inexact-receiver", why)
            }
            "InvokeStaticOrDirect" => {
                let overloads = lengths(self.call.attribute(" method_name:")?);
                let fitting = overloads.iter().filter(|(name, _)| self.could_call(name));
                let length = fitting.map(|&(_, length)| length).min()?;
                if length <= LONGEST_INLINED {
                    return None;
                }
                let why = format!(
                    "its callee has at least {length} code units, and the default limit is \
                     {LONGEST_INLINED}"
                );
                ("large-callee", why)
            }
            _ => return None,
        };
        Some(Reason::new(kind, format!("The call {} was not inlined: {why}.", self.call.name())))
    }

    fn inexact_receiver(&self) -> Option<&str> {
        // A call that a later pass copied is not in that graph, but its receiver may be.
        let call = self.typed.get(self.call.id()?).unwrap_or(self.call);
        let receiver = self.typed.get(call.inputs().next()?)?;
        if receiver.attribute(" exact:")? != "false" {
            return None;
        }
        receiver.attribute(" klass:")
    }

    /// Whether the call's types fit this method. A dump names a callee without its signature.
    fn could_call(&self, method: &str) -> bool {
        let name = JavaName::new(method);
        let parameters = name.parameters.trim_matches(['(', ')']).split(", ");
        let wanted: String = parameters.filter(|it| !it.is_empty()).map(letter_of_type).collect();
        let given: String = self.call.input_names().map(letter_of_value).collect();
        // A receiver can come first, and the compiler adds inputs of its own at the end.
        let without_receiver = given.strip_prefix('l').unwrap_or(&given);
        letter_of_type(name.result) == letter_of_value(self.call.name())
            && (given.starts_with(&wanted) || without_receiver.starts_with(&wanted))
    }
}

/// The letter that ART gives values of a Java type, with `i` for all that fit an `int`.
fn letter_of_type(name: &str) -> char {
    match name {
        "boolean" | "byte" | "char" | "short" | "int" => 'i',
        "long" => 'j',
        "float" => 'f',
        "double" => 'd',
        "void" => 'v',
        _ => 'l',
    }
}

fn letter_of_value(name: &str) -> char {
    name.chars().next().filter(|letter| "jfdvl".contains(*letter)).unwrap_or('i')
}
