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
use super::smap::SourceFile;
use crate::graph::bytecode::{JavaName, Position, Stack};
use crate::graph::{Frame, Frames};

/// A position in the APK's own terms. In a build by R8, its names and lines are not the source's.
pub(super) struct DexPosition<'a> {
    /// Its class, its method and that method's signature.
    pub(super) name: JavaName<'a>,
    /// The definition, which has the dex file's marker. Unknown without the dex file.
    pub(super) class: Option<Arc<Class>>,
    /// What a stack trace would show: the line table's line, or the dex pc in a method that R8
    /// left without a table.
    pub(super) line: Option<u32>,
    /// A release build has no line for a bytecode that cannot, which so gets the one before it.
    pub(super) can_throw: bool,
    pub(super) approximate: bool,
}

/// A [`Frame`] that is not yet in a tree.
pub(super) struct SourceFrame {
    /// `a.b.C.f`
    pub(super) function: String,
    pub(super) file: Option<String>,
    pub(super) line: Option<u32>,
    pub(super) approximate: bool,
}

/// The frames of a method's instructions, given the stack of each.
pub(super) fn frames(scope: Option<&Scope>, stacks: &[Stack]) -> Frames {
    let mut frames = Frames::default();
    let mut known: FxHashMap<&[Position], Option<usize>> = FxHashMap::default();
    for (instruction, stack) in stacks.iter().enumerate() {
        let innermost = known.entry(stack).or_insert_with(|| {
            let positions: Vec<_> = stack.iter().map(|it| DexPosition::new(scope, it)).collect();
            let mut parent = None;
            for frame in source_frames(scope, &positions) {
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

/// What a stack of positions stands for in source. Both are outermost first.
fn source_frames(scope: Option<&Scope>, positions: &[DexPosition]) -> Vec<SourceFrame> {
    let of_position = |position: &DexPosition| match scope.zip(position.class.as_deref()) {
        Some((scope, class)) if !class.marker.is_shrunk => position.in_source(scope, class),
        _ => vec![position.by_name()],
    };
    positions.iter().flat_map(of_position).collect()
}

impl<'a> DexPosition<'a> {
    fn new(scope: Option<&Scope>, position: &'a Position) -> Self {
        let name = JavaName::new(&position.method);
        let class = scope.and_then(|scope| scope.class(name.class));
        let in_method = |class: &Class| {
            let pc = position.pc?;
            let mut methods = class.methods_like(name);
            let (Some(method), None) = (methods.next(), methods.next()) else { return None };
            let line = match &method.lines {
                Some(table) => table.line_at(pc),
                None => class.marker.is_shrunk.then_some(pc),
            };
            let operation = method.body.as_ref().and_then(|body| body.at(pc));
            Some((line, operation.is_some_and(|operation| operation.can_throw())))
        };
        let (line, can_throw) = class.as_deref().and_then(in_method).unwrap_or_default();
        Self { name, class, line, can_throw, approximate: position.approximate }
    }

    pub(super) fn by_name(&self) -> SourceFrame {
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

/// `a/b/File.kt` for a class of the package `a.b`. Tools also put words there that name no file.
pub(super) fn path(class: &str, file: &str) -> Option<String> {
    let file = crate::text::file_name(file);
    let package = &class[..class.rfind('.').map_or(0, |dot| dot + 1)];
    file.contains('.').then(|| package.replace('.', "/") + file)
}
