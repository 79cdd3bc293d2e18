//! Every pass of a compilation, for the few compilations whose history is shown.
//!
//! The index knows only the passes that all reports need, so the others are found by scanning the
//! compilation again.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;

use super::scan::{Mark, PassKind, Piece, header, scan};
use super::{Dump, LARGEST_PASS};
use crate::graph::Graph;
use crate::text::decode;

/// The compilations of a compressed dump that have been taken out of it, each packed by itself.
/// Passes repeat each other, so these take about a hundredth of their length.
#[derive(Default)]
pub(super) struct SetAside(Mutex<FxHashMap<usize, Arc<[u8]>>>);

/// ART writes the graph before and after each pass.
pub(crate) struct Snapshot {
    /// As the dump has it, such as `dead_code_elimination$initial`.
    pub(crate) pass: String,
    pub(crate) is_after: bool,
    /// `None` if it is the same as in the previous snapshot.
    pub(crate) graph: Option<Graph>,
}

impl Dump {
    /// Prepares for [`Self::snapshots`] of all these compilations at once. A compressed dump is
    /// otherwise decoded anew for each.
    pub(crate) fn set_aside(&self, indices: impl IntoIterator<Item = usize>) -> Result<()> {
        if self.source.packing.is_none() {
            return Ok(());
        }
        let mut packed = self.set_aside.0.lock().expect("no holder panics");
        let mut wanted = Vec::from_iter(indices.into_iter().filter(|it| !packed.contains_key(it)));
        wanted.sort_unstable();
        wanted.dedup();
        if wanted.is_empty() {
            return Ok(());
        }
        let mut text = self.text()?;
        for index in wanted {
            let span = self.span_of_passes(index);
            let bytes = text
                .skip_to(span.start)
                .and_then(|()| zstd::encode_all((&mut text).take(span.end - span.start), 1));
            let bytes = bytes.map_err(|error| self.source.unreadable(error));
            packed.insert(index, bytes.with_context(|| self.path.display().to_string())?.into());
        }
        Ok(())
    }

    /// Visits the snapshots of a compilation that come before its machine code, in order.
    pub(crate) fn snapshots(
        &self,
        index: usize,
        mut visit: impl FnMut(Snapshot) -> Result<()>,
    ) -> Result<()> {
        let mut previous_blocks = Vec::new();
        let mut finish = |text: &[u8]| {
            // What stands before the first pass is the compilation's own header.
            let Ok((blocks, (false, title))) = header(text) else { return Ok(()) };
            let title = decode(title);
            let pass = title.rsplit_once(" (").map_or(&*title, |(pass, _)| pass).to_owned();
            let mut graph = None;
            if blocks != previous_blocks {
                blocks.clone_into(&mut previous_blocks);
                graph = self.graph_of(index, text)?;
                ensure!(graph.is_some(), "{}: a pass breaks off", self.path.display());
            }
            visit(Snapshot { pass, is_after: !title.contains("before)"), graph })
        };
        let mut text = Vec::new();
        let scanned = scan(self.text_of_passes(index)?, 0..u64::MAX, |piece| {
            match piece {
                Piece::Text(_) if text.len() as u64 > LARGEST_PASS => {
                    return Err(io::Error::other("the dump has changed while it was read"));
                }
                Piece::Text(more) => text.extend_from_slice(more),
                Piece::Mark(_, Mark::Pass(_) | Mark::Compilation { .. }) => {
                    finish(&text).map_err(io::Error::other)?;
                    text.clear();
                }
            }
            Ok(())
        });
        scanned?;
        finish(&text)
    }

    fn span_of_passes(&self, index: usize) -> Range<u64> {
        let compilation = &self.compilations[index];
        let last = compilation.pass(PassKind::Disassembly);
        compilation.span.start..last.map_or(compilation.span.start, |pass| pass.span.start)
    }

    fn text_of_passes(&self, index: usize) -> Result<Box<dyn Read + '_>> {
        if self.source.packing.is_none() {
            return Ok(Box::new(self.source.input.reader(self.span_of_passes(index))));
        }
        self.set_aside([index])?;
        let packed = Arc::clone(&self.set_aside.0.lock().expect("no holder panics")[&index]);
        Ok(Box::new(zstd::Decoder::with_buffer(io::Cursor::new(packed))?))
    }
}
