//! The Java methods that ART interpreted. Their samples are in the interpreter, and simpleperf's call
//! chains say which bytecode it was running.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::function::Function;
use super::id::FunctionId;
use super::model::Profile;
use super::source::Source;
use crate::costs::Costs;
use crate::graph::bytecode::{Position, Stack};
use crate::graph::{Frames, Offset};
use crate::recording::{Contents, Runtime};

impl Profile {
    fn interpreter_samples(&self) -> &BTreeMap<FunctionId, BTreeMap<Offset, Costs>> {
        self.lazy.interpreted.get_or_init(|| {
            let mut samples: BTreeMap<_, BTreeMap<_, Costs>> = BTreeMap::new();
            if self.placement.files.iter().any(|file| file.mapped.contents == Contents::Dex) {
                for (method, offset, costs) in self.stack_tree().interpreted() {
                    *samples.entry(method).or_default().entry(offset).or_default() += costs;
                }
            }
            samples
        })
    }

    /// Each with the interpreter's costs for it, most costly first.
    pub(crate) fn interpreted(&self) -> Vec<(Function<'_>, Costs)> {
        let methods = self.interpreter_samples().iter();
        let methods = methods.map(|(&id, samples)| (self.function(id), samples.values().sum()));
        self.ranked(methods, |(_, costs)| costs)
    }
}

impl<'p> Function<'p> {
    pub(crate) fn is_bytecode(self) -> bool {
        self.code_file().mapped.contents == Contents::Dex
    }

    pub(crate) fn is_from_arts_jit(self) -> bool {
        self.code_file().runtime == Some(Runtime::Art)
    }

    /// The interpreter's costs for it, by its source. Its sampled bytecodes stand for instructions.
    pub(crate) fn interpreted_source(self) -> Option<&'p Source> {
        let samples = self.profile.interpreter_samples().get(&self.id)?;
        Some(self.record().source.get_or_init(|| {
            let frames = self.frames_at(&Vec::from_iter(samples.keys().copied()));
            self.source_of(frames, samples.values().enumerate())
        }))
    }

    /// The frames at some offsets of its machine code or bytecode, each by its index. This needs no
    /// graph.
    pub(super) fn frames_at(self, offsets: &[Offset]) -> Frames {
        let Some(symbol) = self.symbol() else { return Frames::default() };
        if !self.is_bytecode() {
            return self.code_file().frames_at(symbol, offsets);
        }
        let in_dex = |java: &crate::code::java::Java| {
            let method = java.interpreted(&self.compiled_names()[0], symbol.size);
            let name = method.name()?;
            let stack = |offset: &Offset| {
                let pc = Some(offset.0 / 2);
                Stack::from([Position { method: Arc::clone(&name), pc, approximate: false }])
            };
            Some(method.frames(&Vec::from_iter(offsets.iter().map(stack)), self.mapping()))
        };
        self.profile.java.as_ref().and_then(in_dex).unwrap_or_default()
    }
}
