//! Why a check, a call or a reload is in the code, and why a loop is scalar.
//!
//! Each rule names a condition under which ART's compiler is known to give up, and that the graph
//! shows. A dump does not hold the passes' own verdicts, so where no rule holds there is no reason.
//! `doc/passes.md` has the rules, and how often each holds.

mod bounds;
mod calls;
#[cfg(test)]
mod measure;
mod reloads;
mod values;
mod vectors;

use std::cell::OnceCell;

use crate::dump::Dump;
use crate::graph::bytecode::{Call, Callee, JavaName};
use crate::graph::{Graph, Ir, Isa, Overhead};
use crate::isa::idioms;
use crate::profile::method::Method;
use crate::text::some_of;
use values::Values;

/// Some rules walk a loop for each of its instructions, so a larger method gets no reasons.
const MOST_IR: usize = 20_000;

#[derive(Clone)]
pub(crate) struct Reason {
    /// The name of the rule.
    pub(crate) kind: &'static str,
    /// A whole sentence.
    pub(crate) text: String,
}

impl Reason {
    fn new(kind: &'static str, text: String) -> Self {
        Self { kind, text }
    }
}

/// The reasons for one method. It reads an earlier pass only when a rule needs it.
pub(crate) struct Reasons<'p> {
    method: Method<'p>,
    last: Values,
    is_baseline: bool,
    after_inliner: OnceCell<Option<Values>>,
    after_registers: OnceCell<Option<Values>>,
    has_implicit_suspend_checks: OnceCell<bool>,
}

impl<'p> Method<'p> {
    /// `None` unless its graph is from a dump.
    pub(crate) fn reasons(self) -> Option<Reasons<'p>> {
        if !(1..=MOST_IR).contains(&self.graph.ir.len()) {
            return None;
        }
        Some(Reasons {
            method: self,
            is_baseline: self.read_dump(|dump, index| dump.is_baseline(index))?,
            last: Values::new(self.graph.clone()),
            after_inliner: OnceCell::new(),
            after_registers: OnceCell::new(),
            has_implicit_suspend_checks: OnceCell::new(),
        })
    }
}

impl Reasons<'_> {
    /// Why the machine instruction at `index` is there, if it is an overhead.
    pub(crate) fn for_instruction(&self, index: usize) -> Option<Reason> {
        let ir = self.method.graph.ir_of(&self.method.graph.instructions[index])?;
        match self.method.overhead_kinds()[index]? {
            Overhead::BoundsCheck => {
                self.baseline("BCE").or_else(|| bounds::why_kept(&self.last, ir))
            }
            Overhead::Call => self.why_not_inlined(ir),
            Overhead::Reload => {
                let read = || self.read(|dump, index| dump.after_registers(index));
                let allocated = self.after_registers.get_or_init(read).as_ref()?;
                reloads::why_reloaded(allocated, &self.last, ir.id()?)
            }
            Overhead::SuspendCheck => self.why_explicit(index),
            _ => None,
        }
    }

    /// Why the loop at `index` was not vectorised.
    pub(crate) fn for_loop(&self, index: usize) -> Option<Reason> {
        if self.method.is_vectorised(index) || self.method.graph.isa == Isa::Riscv64 {
            return None;
        }
        self.baseline("the vectoriser").or_else(|| vectors::why_scalar(&self.last, index))
    }

    fn baseline(&self, pass: &str) -> Option<Reason> {
        let text = || format!("This is baseline code, which is compiled without {pass}.");
        self.is_baseline.then(|| Reason::new("baseline", text()))
    }

    fn read(&self, pass: impl Fn(&Dump, usize) -> anyhow::Result<Option<Graph>>) -> Option<Values> {
        self.method.read_dump(pass)?.filter(|graph| graph.ir.len() <= MOST_IR).map(Values::new)
    }

    fn why_not_inlined(&self, call: &Ir) -> Option<Reason> {
        let method = self.method;
        let read = || self.read(|dump, index| dump.after_inliner(index));
        let Some(typed) = self.after_inliner.get_or_init(read) else {
            return self.baseline("the inliner");
        };
        // The inliner of baseline code has rules of its own.
        if self.is_baseline {
            return None;
        }
        let (dump, index) = (method.profile.dump.as_ref()?, *method.compilations().first()?);
        let site = calls::Site {
            typed,
            call,
            // Metadata came with Android 12, as did this.
            devirtualises: dump.compilations[index].isa.is_some(),
        };
        let original = |text: String| match method.mapping() {
            Some(mapping) => mapping.original_type(&text),
            None => text,
        };
        site.why_not_inlined(|path| self.bytecode_lengths(path), original)
    }

    /// Those of the methods called `a.b.C.f`, from the dex if it is at hand and else from the dump.
    fn bytecode_lengths(&self, path: &str) -> Vec<(String, u32)> {
        let method = self.method;
        let in_dex = || {
            let java = method.profile.java.as_ref()?;
            let caller = java.named(&method.compiled_names()[0], method.in_oat_file());
            let call = Call { method: path.into(), is_virtual: false };
            let callees = caller.bytecode()?.callees(&call, JavaName::new(path).class);
            let length = |it: &Callee| {
                (it.name.to_string(), it.body.as_ref().map_or(0, |body| body.length()))
            };
            callees.iter().any(|it| it.body.is_some()).then(|| callees.iter().map(length).collect())
        };
        let in_dump = || {
            method.read_dump(|dump, _| {
                let lengths = dump.bytecode_lengths(path)?.into_iter();
                Ok(lengths.map(|(name, length)| (name.to_owned(), length)).collect())
            })
        };
        in_dex().or_else(in_dump).unwrap_or_default()
    }

    fn why_explicit(&self, index: usize) -> Option<Reason> {
        let (method, graph) = (self.method, self.method.graph);
        if graph.isa != Isa::Arm64 {
            let text = "The suspend check is explicit, since ART has implicit ones only on arm64.";
            return Some(Reason::new("explicit-on-this-isa", text.to_owned()));
        }
        let vectorised = (0..graph.loops.len()).filter(|&index| method.is_vectorised(index));
        let loops: Vec<&str> = vectorised.map(|index| graph.loop_name(index)).collect();
        let could_be_implicit = || {
            let read = method.read_dump(|dump, index| Ok(dump.has_implicit_suspend_checks(index)));
            read.unwrap_or(false)
        };
        if idioms::is_implicit_suspend_check(&graph.instructions[index].operation)
            || loops.is_empty()
            || !self.has_implicit_suspend_checks.get_or_init(could_be_implicit)
        {
            return None;
        }
        let text = format!(
            "The suspend check is explicit, since loop_optimization vectorised loop {}, and any \
             SIMD turns off implicit checks for the whole method.",
            some_of(&loops, 3)
        );
        Some(Reason::new("simd-in-method", text))
    }
}
