//! Gives the frames of a method's stack maps their names.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::class_path::Scope;
use crate::code::oat::{DexFile, InlinedFrame, StackMap};
use crate::graph::Offset;
use crate::graph::bytecode::{RecordedFrame, Safepoint};

/// `method` is unknown without its dex file, and then so are its callees.
pub(super) fn named(method: Option<&(Scope, Arc<str>)>, stack_maps: &[StackMap]) -> Vec<Safepoint> {
    let mut names = FxHashMap::default();
    let mut name_of = |frame: &InlinedFrame| {
        let (scope, _) = method?;
        let file = match frame.dex_file {
            DexFile::Same => scope.home,
            DexFile::Numbered(number) => number,
            DexFile::Boot => return None,
        };
        let read = || scope.class_path.classes(file).ok()?.method_name(frame.method).map(Arc::from);
        names.entry((file, frame.method)).or_insert_with(read).clone()
    };
    let safepoint = |map: &StackMap| {
        let mut frames = vec![RecordedFrame {
            method: method.map(|(_, name)| Arc::clone(name)),
            pc: map.dex_pc,
        }];
        frames.extend(
            map.inlined.iter().map(|it| RecordedFrame { method: name_of(it), pc: it.dex_pc }),
        );
        Safepoint { end: Offset(map.end), frames }
    };
    stack_maps.iter().map(safepoint).collect()
}
