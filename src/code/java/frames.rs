//! Turns positions in bytecode into frames in source.
//!
//! ```text
//!   Position  ->  DexPosition  ->  one or more SourceFrames  ->  Frames
//!   (inferred)    (as the APK      (as the programmer
//!                  has it)          wrote it)
//! ```

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::class::Class;
use super::class_path::Scope;
use super::library::is_library;
use super::mapping::{Mapping, Retracer};
use super::smap::SourceFile;
use super::source_frame::{SourceFrame, path};
use crate::graph::bytecode::{JavaName, Position, Stack};
use crate::graph::{Frame, Frames};

/// A position in the APK's own terms. In a build by R8, its names and lines are not the source's.
struct DexPosition<'a> {
    /// Its class, its method and that method's signature.
    name: JavaName<'a>,
    /// The definition, which has the dex file's marker. Unknown without the dex file.
    class: Option<Arc<Class>>,
    line: Option<u32>,
    /// A release build has no line for a bytecode that cannot, which so gets the one before it.
    can_throw: bool,
    approximate: bool,
}

/// The frames of a method's instructions, given the stack of each.
pub(super) fn frames(scope: Option<&Scope>, mapping: Option<&Mapping>, stacks: &[Stack]) -> Frames {
    let mut retracer = mapping.map(|mapping| Retracer::new(mapping, scope));
    let mut frames = Frames::default();
    let mut known: FxHashMap<&[Position], Option<usize>> = FxHashMap::default();
    for (instruction, stack) in stacks.iter().enumerate() {
        let innermost = known.entry(stack).or_insert_with(|| {
            let unmapped = |position: &Position| source_frames(scope, position);
            let in_source = match &mut retracer {
                Some(retracer) => retracer.frames(stack, unmapped),
                None => stack.iter().flat_map(unmapped).collect(),
            };
            let mut parent = None;
            for frame in in_source {
                parent = Some(frames.add(Frame {
                    in_library: is_library(&frame.function),
                    function: frame.function.into(),
                    file: frame.file.map(Arc::from),
                    line: frame.line,
                    parent,
                    approximate: frame.approximate,
                }));
            }
            parent
        });
        if let Some(innermost) = *innermost {
            frames.assign(instruction, innermost);
        }
    }
    frames
}

/// What a position stands for in source without a mapping, outermost first.
fn source_frames(scope: Option<&Scope>, position: &Position) -> Vec<SourceFrame> {
    let position = DexPosition::new(scope, position);
    match scope.zip(position.class.as_deref()) {
        Some((scope, class)) if !class.marker.is_shrunk => position.in_source(scope, class),
        _ => vec![position.by_name()],
    }
}

impl<'a> DexPosition<'a> {
    fn new(scope: Option<&Scope>, position: &'a Position) -> Self {
        let name = JavaName::new(&position.method);
        let class = scope.and_then(|scope| scope.class(name.class));
        let in_method = |class: &Class| {
            let pc = position.pc?;
            let method = class.only_method_like(name)?;
            let line = class.line_at(method, pc);
            let operation = method.body.as_ref().and_then(|body| body.at(pc));
            Some((line, operation.is_some_and(|operation| operation.can_throw())))
        };
        let (line, can_throw) = class.as_deref().and_then(in_method).unwrap_or_default();
        Self { name, class, line, can_throw, approximate: position.approximate }
    }

    fn by_name(&self) -> SourceFrame {
        let function = self.name.path.to_owned();
        SourceFrame { function, file: None, line: None, approximate: self.approximate }
    }

    /// For a class that has its own names and lines: its frame, and that of the Kotlin inline
    /// function that it is in, if any.
    fn in_source(&self, scope: &Scope, class: &Class) -> Vec<SourceFrame> {
        let approximate = self.approximate || class.marker.is_release && !self.can_throw;
        let source_file = class.definition.source_file.as_deref();
        let file = source_file.and_then(|file| path(self.name.class, file));
        let own = SourceFrame { file, approximate, ..self.by_name() };
        // Made-up methods have line 0.
        let Some(line) = self.line.filter(|&line| line > 0) else { return vec![own] };
        let Some(smap) = class.smap() else { return vec![SourceFrame { line: Some(line), ..own }] };
        let at = |function: String, (file, line): (&SourceFile, u32)| SourceFrame {
            function,
            file: path(&file.class, &file.name),
            line: Some(line),
            approximate,
        };
        match (smap.call(line), smap.source(line)) {
            (Some(call), Some(body)) => {
                vec![at(own.function, call), at(inline_function(scope, body), body)]
            }
            (Some(place), None) | (None, Some(place)) => vec![at(own.function, place)],
            (None, None) => vec![own],
        }
    }
}

/// A source map names only the class. An inline function is also compiled on its own, though, so
/// that class has a method with its lines.
fn inline_function(scope: &Scope, (file, line): (&SourceFile, u32)) -> String {
    let name =
        |class: Arc<Class>| Some(JavaName::new(&class.method_at_line(line)?.name).path.into());
    scope.class(&file.class).and_then(name).unwrap_or_else(|| format!("{}.<inline>", file.class))
}
