//! Turns a method's positions in the dex into frames of the original source.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::index::{Entry, Index};
use super::inherited::{Inherited, inherit};
use super::method::{Method, Place};
use crate::code::java::source_frame::{SourceFrame, path};
use crate::graph::bytecode::{Action, Body, JavaName};

/// Outermost first.
type Stack = Arc<[SourceFrame]>;

/// The frames of every bytecode of one method.
pub(super) struct Retraced {
    /// In the order of their dex pcs.
    bytecodes: Vec<Bytecode>,
    /// For code whose bytecode is not known: the method alone, without a line.
    unplaced: Stack,
    pub(super) is_outline: bool,
}

struct Bytecode {
    pc: u32,
    line: Option<u32>,
    frames: Option<Stack>,
    /// If it calls an outline, the frames that each line of the outline stands for here.
    outlined: Vec<(u32, Stack)>,
}

impl Retraced {
    /// `None` if the mapping does not have the method's class.
    pub(super) fn new(
        index: &Index,
        name: &JavaName,
        body: Option<&Body>,
        line_at: impl Fn(u32) -> Option<u32>,
    ) -> Option<Self> {
        let class = index.class(name.class)?;
        let method = Method::find(index, name);
        let originals = method.as_ref().map(|method| method.originals(name)).unwrap_or_default();
        let (owner, called) = match originals.first() {
            Some(original) => (original.class, original.name),
            None => (class.original, name.method),
        };
        let unplaced = Arc::new([SourceFrame {
            function: format!("{owner}.{called}"),
            file: source_file(index, class, owner),
            line: None,
            approximate: originals.len() > 1,
        }]);
        let is_outline = method.as_ref().is_some_and(Method::is_outline);
        let bytecodes =
            method.zip(body).map(|(method, body)| bytecodes(index, &method, body, line_at));
        Some(Self { bytecodes: bytecodes.unwrap_or_default(), unplaced, is_outline })
    }

    fn at(&self, pc: Option<u32>) -> Option<&Bytecode> {
        let index = self.bytecodes.binary_search_by_key(&pc?, |bytecode| bytecode.pc).ok()?;
        Some(&self.bytecodes[index])
    }

    /// The line in the dex.
    pub(super) fn line_at(&self, pc: Option<u32>) -> Option<u32> {
        self.at(pc)?.line
    }

    /// Outermost first. If the bytecode calls an outline, they can be those of one of its lines.
    pub(super) fn frames_at(&self, pc: Option<u32>, outline_line: Option<u32>) -> &[SourceFrame] {
        let Some(bytecode) = self.at(pc) else { return &self.unplaced };
        let outlined = outline_line.and_then(|line| {
            let after = bytecode.outlined.partition_point(|(own, _)| *own <= line);
            Some(&bytecode.outlined[after.checked_sub(1)?].1)
        });
        outlined.or(bytecode.frames.as_ref()).unwrap_or(&self.unplaced)
    }
}

fn bytecodes<'a>(
    index: &Index<'a>,
    method: &Method<'_, 'a>,
    body: &Body,
    line_at: impl Fn(u32) -> Option<u32>,
) -> Vec<Bytecode> {
    let operations = &body.operations;
    let lines: Vec<_> = operations.iter().map(|operation| line_at(operation.pc)).collect();
    let offset = |at: usize| lines[at].map(|line| line.wrapping_sub(operations[at].pc));
    let lines_are_pcs = (1..lines.len()).all(|at| offset(at) == offset(0));
    let has_position = |at: usize| {
        operations[at].can_throw() || !lines_are_pcs && at > 0 && lines[at] != lines[at - 1]
    };
    let outline_lines = |at: usize| {
        let stretch = match operations[at].action {
            Action::Call(_) => lines[at].and_then(|line| method.stretch_at(line)),
            _ => None,
        };
        stretch.map_or(&[][..], |stretch| &stretch.outline_lines)
    };
    // The call of an outline has no line of its own. That of the outline's start comes closest.
    let line = |at: usize| outline_lines(at).first().map(|&(_, line)| line).or(lines[at]);
    let known: Vec<_> = (0..lines.len())
        .map(|at| match line(at) {
            Some(line) if has_position(at) => method.places(line),
            _ => Vec::new(),
        })
        .collect();

    let mut made: FxHashMap<(Vec<Place>, bool), Stack> = FxHashMap::default();
    let mut stack = |places: &[Place<'a>], approximate| {
        let make = || stack_of(index, method.class, places, approximate);
        Arc::clone(made.entry((places.to_vec(), approximate)).or_insert_with(make))
    };
    let mut bytecodes = Vec::new();
    for (at, inherited) in inherit(body, &known).into_iter().enumerate() {
        let frames = match inherited {
            Some(Inherited { from, depth }) => {
                Some(stack(&known[from][..depth], from != at || !outline_lines(at).is_empty()))
            }
            // Nothing near it can throw. The mapping may still have the line of the method's start.
            None => lines[at].and_then(|line| Some(stack(method.places(line).get(..1)?, true))),
        };
        let outlined = (outline_lines(at).iter())
            .map(|&(inner, outer)| (inner, stack(&method.places(outer), false)))
            .filter(|(_, frames)| !frames.is_empty())
            .collect();
        bytecodes.push(Bytecode { pc: operations[at].pc, line: lines[at], frames, outlined });
    }
    bytecodes
}

fn stack_of<'a>(
    index: &Index<'a>,
    host: &Entry<'a>,
    places: &[Place<'a>],
    approximate: bool,
) -> Stack {
    let frame = |(depth, &Place { method, line }): (usize, &Place<'a>)| {
        let file = source_file(index, host, method.class);
        let is_kotlin = file.as_ref().is_some_and(|file| file.ends_with(".kt"));
        let call = if is_kotlin { host.fake_lines().call_line(method, line) } else { None };
        SourceFrame {
            function: format!("{}.{}", method.class, method.name),
            file,
            line: Some(call.unwrap_or(line)).filter(|&line| line > 0),
            approximate: call.is_some() || approximate && depth + 1 == places.len(),
        }
    };
    places.iter().enumerate().map(frame).collect()
}

/// The file of the original `class`, whose code now lies in `host`.
///
/// A class that R8 merged into another may not be listed. Its file is then taken to be named after
/// it, as is usual, and to be in the language of its host.
fn source_file(index: &Index, host: &Entry, class: &str) -> Option<String> {
    if class.contains("$$External") {
        return None;
    }
    let outer = &class[..class.find('$').unwrap_or(class.len())];
    let listed = |class| index.class_once_named(class)?.source_file();
    let file = listed(class).or_else(|| listed(outer)).unwrap_or_else(|| {
        let name = outer.rsplit('.').next().unwrap_or(outer);
        match name.strip_suffix("Kt") {
            Some(stem) => format!("{stem}.kt"),
            None if host.source_file().is_some_and(|it| it.ends_with(".kt")) => {
                format!("{name}.kt")
            }
            None => format!("{name}.java"),
        }
    });
    path(class, &file)
}
