//! Puts a Go function's lines and inlined calls together as frames.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::table::{Function, GoTable, Values};
use crate::code::library::is_library;
use crate::graph::{Address, Frame, Frames, Offset, Symbol};
use crate::names::demangle;
use crate::text::decode;

/// Only a damaged table has a cycle of inlined calls.
const DEEPEST: usize = 256;

impl GoTable {
    /// The frames of the instructions at `offsets` in `symbol`.
    pub(in crate::code) fn frames(
        &self,
        symbol: &Symbol,
        offsets: impl Iterator<Item = Offset>,
    ) -> Frames {
        let mut frames = Frames::default();
        let Some(function) = self.function_at(symbol.start).filter(|it| it.start == symbol.start)
        else {
            return frames;
        };
        let (lines, files, calls) = (function.lines(), function.files(), function.inlined_calls());
        let own_name: Arc<str> = demangle(&symbol.name).into();
        // Most instructions repeat a position, and hashing a frame's names costs more than all else.
        let mut known = FxHashMap::default();
        for (instruction, offset) in offsets.enumerate() {
            let mut parent = None;
            for (callee, offset) in stack(function, &calls, offset) {
                let (file, line) = (files.at(offset), lines.at(offset).filter(|&line| line > 0));
                let new_frame = || {
                    let file = file.and_then(|number| function.file(number)).map(decode);
                    frames.add(Frame {
                        function: callee.map_or_else(|| Arc::clone(&own_name), full_name),
                        in_library: file.as_ref().is_some_and(|path| is_library(path, "")),
                        file: file.map(Arc::from),
                        line,
                        parent,
                        approximate: false,
                    })
                };
                parent = Some(*known.entry((parent, callee, file, line)).or_insert_with(new_frame));
            }
            if let Some(innermost) = parent {
                frames.assign(instruction, innermost);
            }
        }
        frames
    }

    /// The functions that were inlined at `address`, outermost first.
    pub(in crate::code) fn inlined_at(&self, address: Address) -> Vec<Arc<str>> {
        let Some(function) = self.function_at(address) else { return Vec::new() };
        let offset = Offset((address.0 - function.start.0) as u32);
        let stack = stack(function, &function.inlined_calls(), offset);
        stack.into_iter().filter_map(|(callee, _)| callee).map(full_name).collect()
    }
}

fn full_name(stored: &[u8]) -> Arc<str> {
    demangle(&decode(stored)).into()
}

/// The function itself, which has no name here, and each callee that is inlined at `offset`. Each
/// comes with an offset that has its position.
fn stack<'a>(
    function: Function<'a>,
    calls: &Values,
    mut offset: Offset,
) -> Vec<(Option<&'a [u8]>, Offset)> {
    let mut stack = Vec::new();
    while let Some(number) = calls.at(offset) {
        // The line is the callee's, so it would be wrong without the callee's frame.
        let Some((callee, site)) = function.inlined_call(number).filter(|_| stack.len() < DEEPEST)
        else {
            return Vec::new();
        };
        stack.push((Some(callee), offset));
        offset = site;
    }
    stack.push((None, offset));
    stack.reverse();
    stack
}
