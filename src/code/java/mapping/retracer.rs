//! Retraces the stacks of one compiled method, with the callees that ART inlined into it.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::file::Mapping;
use super::retrace::Retraced;
use crate::code::java::class_path::Scope;
use crate::code::java::source_frame::SourceFrame;
use crate::graph::bytecode::{JavaName, Position};

pub(in crate::code::java) struct Retracer<'a> {
    mapping: &'a Mapping,
    /// Without the dex files there are no lines to retrace, but the names still are.
    scope: Option<&'a Scope>,
    methods: FxHashMap<Arc<str>, Option<Rc<Retraced>>>,
}

impl<'a> Retracer<'a> {
    pub(in crate::code::java) fn new(mapping: &'a Mapping, scope: Option<&'a Scope>) -> Self {
        Self { mapping, scope, methods: FxHashMap::default() }
    }

    /// The frames of `positions`, both outermost first. Those of classes that the mapping does not
    /// have, such as the platform's, come from `unmapped`.
    pub(in crate::code::java) fn frames(
        &mut self,
        positions: &[Position],
        unmapped: impl Fn(&Position) -> Vec<SourceFrame>,
    ) -> Vec<SourceFrame> {
        let mut frames = Vec::new();
        let mut positions = positions.iter().peekable();
        while let Some(position) = positions.next() {
            let Some(method) = self.method(&position.method) else {
                frames.extend(unmapped(position));
                continue;
            };
            // An outline is no callee. Its code is the caller's, which R8 moved away.
            let outline = positions.peek().and_then(|callee| {
                let outline = self.method(&callee.method).filter(|it| it.is_outline)?;
                Some((outline.line_at(callee.pc), callee.approximate))
            });
            if outline.is_some() {
                positions.next();
            }
            let (line, is_inferred) = outline.unwrap_or_default();
            frames.extend(method.frames_at(position.pc, line).iter().map(|frame| SourceFrame {
                approximate: frame.approximate || position.approximate || is_inferred,
                ..frame.clone()
            }));
        }
        frames
    }

    fn method(&mut self, full_name: &Arc<str>) -> Option<Rc<Retraced>> {
        let retrace = || {
            let name = JavaName::new(full_name);
            let class = self.scope.and_then(|scope| scope.class(name.class));
            let found =
                class.as_deref().and_then(|class| Some((class, class.only_method_like(name)?)));
            let body = found.and_then(|(_, method)| method.body.as_deref());
            let line_at = |pc| found.and_then(|(class, method)| class.line_at(method, pc));
            self.mapping.with_index(|index| Retraced::new(index, &name, body, line_at)).map(Rc::new)
        };
        self.methods.entry(Arc::clone(full_name)).or_insert_with(retrace).clone()
    }
}
