//! What a function's app adds to it, if ART compiled it.

use super::function::Function;
use crate::code::Elf;
use crate::code::java::JavaMethod;
use crate::dump::Dump;
use crate::graph::{Address, Frames, Graph};

impl<'p> Function<'p> {
    /// Its oat file, and where it lies there.
    pub(super) fn in_oat_file(self) -> Option<(&'p Elf, Address)> {
        let elf = &self.code_file().binary.as_ref()?.elf;
        elf.is_oat().then_some((elf, self.symbol()?.start))
    }

    /// What the stack maps of its oat file say of it.
    pub(super) fn compiled_method(self) -> Option<JavaMethod> {
        let (elf, start) = self.in_oat_file()?;
        self.profile.java.as_ref()?.compiled(elf, start)
    }

    /// The frames of the `graph` that was recovered from its oat file.
    pub(super) fn recovered_java_frames(self, graph: &Graph) -> Option<Frames> {
        let method = self.compiled_method()?;
        Some(method.frames(&method.stacks(graph, &self.compiled_names()[0]), self.mapping()))
    }

    /// The frames of `graph`, which is that of one of the dump's compilations.
    pub(super) fn dumped_frames(
        self,
        dump: &Dump,
        index: usize,
        graph: &Graph,
    ) -> anyhow::Result<Frames> {
        let name = &dump.compilations[index].name;
        if let Some(java) = &self.profile.java {
            let method = java.dumped(name, self.in_oat_file());
            match dump.stacks(index, graph, method.bytecode(), &method.safepoints)? {
                Some(stacks) => return Ok(method.frames(&stacks, self.mapping())),
                None => java.contradicts(&method),
            }
        }
        let stacks = dump.stacks(index, graph, None, &[])?.unwrap_or_default();
        Ok(JavaMethod::default().frames(&stacks, self.mapping()))
    }
}
