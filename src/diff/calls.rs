//! Which functions a stored graph calls by name.

use serde::Deserialize;

use super::clones::source_name;
use super::read;
use super::stored::Method;
use crate::names::Name;

#[derive(Deserialize)]
struct Block {
    instructions: Vec<Instruction>,
}

#[derive(Deserialize)]
struct Instruction {
    callee: Option<String>,
    ir: Option<String>,
    text: String,
}

/// The names of its callees, without signatures. A graph that cannot be read has none.
pub(super) fn callees(method: &Method) -> Vec<String> {
    let blocks: Vec<Block> = read::Budget::new().blocks(method).unwrap_or_default();
    let instructions = || blocks.iter().flat_map(|block| &block.instructions);
    let mut names: Vec<_> = instructions().filter_map(|it| it.callee.as_deref()).collect();
    if names.is_empty() {
        names.extend(instructions().filter_map(Instruction::callee_in_text));
    }
    names.into_iter().map(|name| Name::new(source_name(name)).path.to_owned()).collect()
}

impl Instruction {
    /// Reports of release 0.1.0 have no `callee`. Their calls read
    /// `j7 InvokeStaticOrDirect [i1] a.B.callee` in a dump, and `call 0x1180 ; callee` otherwise.
    fn callee_in_text(&self) -> Option<&str> {
        match &self.ir {
            Some(ir) if ir.contains(" Invoke") => ir.rsplit(' ').find(|word| !word.contains(':')),
            Some(_) => None,
            None => crate::isa::stored::callee(&self.text),
        }
    }
}
