//! What the indexed passes show of how a method was compiled. None of it needs the dump's other
//! passes, so it is cheap enough for an overview.

use anyhow::Result;
use memchr::memmem;

use super::Dump;
use super::scan::{PassKind, header};
use crate::graph::{Graph, Isa};
use crate::isa::idioms;

impl Dump {
    /// The graph in which references have their types.
    pub(crate) fn after_inliner(&self, index: usize) -> Result<Option<Graph>> {
        self.parse(index, PassKind::AfterInliner)
    }

    /// The graph in which values have their registers, and parallel moves their operands.
    pub(crate) fn after_registers(&self, index: usize) -> Result<Option<Graph>> {
        self.parse(index, PassKind::AfterRegisters)
    }

    /// Whether it is the JIT's first, quick compilation. Newer versions of ART say so in the names
    /// of the passes, and older ones leave out the inliner.
    pub(crate) fn is_baseline(&self, index: usize) -> Result<bool> {
        const TITLE: u64 = 100;
        let compilation = &self.compilations[index];
        let Some(pass) = compilation.pass(PassKind::AfterRegisters) else { return Ok(false) };
        let start = self.read(pass.stored_at, TITLE.min(pass.span.end - pass.span.start))?;
        let is_named = header(&start).is_ok_and(|(_, (_, it))| it.ends_with(b"(baseline after)"));
        Ok(is_named || compilation.pass(PassKind::BeforeInliner).is_none())
    }

    /// Whether the compilations around this one show that their compiler makes implicit suspend
    /// checks. Before Android 13 it makes none.
    pub(crate) fn has_implicit_suspend_checks(&self, index: usize) -> bool {
        const NEIGHBOURS: usize = 16;
        let near =
            index.saturating_sub(NEIGHBOURS)..self.compilations.len().min(index + NEIGHBOURS);
        let on_arm64 = near.filter(|&other| self.compilations[other].isa == Some(Isa::Arm64));
        on_arm64.filter_map(|other| self.graph(other).ok()?).any(|graph| {
            graph.instructions.iter().any(|it| idioms::is_implicit_suspend_check(&it.operation))
        })
    }

    /// The methods of the dump that are called `a.b.C.f`, each with the number of code units that
    /// its bytecode has at least.
    pub(crate) fn bytecode_lengths(&self, path: &str) -> Result<Vec<(&str, u32)>> {
        const KEY: &[u8] = b" dex_pc:";
        let mut lengths = Vec::new();
        for index in self.overloads.compilations(self, path) {
            let compilation = &self.compilations[index];
            let Some(pass) = compilation.pass(PassKind::BeforeInliner) else { continue };
            let text = self.read(pass.stored_at, pass.span.end - pass.span.start)?;
            let pcs = memmem::find_iter(&text, KEY).filter_map(|at| {
                let digits = text[at + KEY.len()..].split(|byte| !byte.is_ascii_digit()).next()?;
                str::from_utf8(digits).ok()?.parse::<u32>().ok()
            });
            lengths.push((&*compilation.name, pcs.max().map_or(0, |pc| pc.saturating_add(1))));
        }
        Ok(lengths)
    }
}
