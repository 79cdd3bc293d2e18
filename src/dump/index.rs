//! Turns the marks of a scan into compilations, and refuses dumps that cannot be used.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::scan::{Mark, PassKind, Piece, scan};
use super::source::Source;
use super::{Compilation, Dump, LARGEST_PASS, Pass};
use crate::files::expansion_limit;
use crate::graph::Isa;

/// What one thread scans at a time.
const SEGMENT: u64 = 8 << 20;
const MOST_MARKS: usize = 10_000_000;
const MOST_NAME_BYTES: usize = 256 << 20;
/// Enough of a text's end to hold its last keyword.
const TAIL: usize = 16;

pub(super) fn build(path: &Path, with_history: bool, progress: &ProgressBar) -> Result<Dump> {
    let mut source = Source::open(path)?;
    let found = match source.packing {
        None => scan_in_parallel(&source, with_history, progress),
        Some(_) => scan_in_order(&source, with_history, progress),
    };
    let mut found = found.map_err(|error| match error.downcast::<Refusal>() {
        Ok(refusal) => refusal.into(),
        Err(error) => source.unreadable(error),
    })?;
    let excerpts =
        found.excerpts.take().map(|file| file.into_inner().map_err(io::IntoInnerError::into_error));
    source.excerpts = excerpts.transpose().context(NO_ROOM)?;
    let mut compilations = group(found.marks, found.length, source.excerpts.is_some())?;
    found.breaks.extend((!is_whole(&found.tail)).then_some(found.length));
    for cut in compilations.iter_mut().filter(|it| found.breaks.binary_search(&it.span.end).is_ok())
    {
        keep_what_is_whole(cut, &source)?;
    }
    let dump = Dump {
        path: path.to_owned(),
        compilations,
        length: found.length,
        is_cut_off: !found.breaks.is_empty(),
        source,
        overloads: Default::default(),
        set_aside: Default::default(),
        usual_isa: OnceLock::new(),
    };
    ensure!(
        dump.compilations.iter().any(|compilation| !compilation.is_metadata()),
        "the dump is empty: it holds no whole method. Check dex2oat's --compiler-filter and \
         --verbose-methods, and that no later run truncated the file"
    );
    ensure!(
        dump.compilations.iter().any(|compilation| compilation.disassembly().is_some()),
        "no method has a whole `disassembly (after)` pass, so there is no machine code to put \
         samples on. Pass a dump that ART (dex2oat --dump-cfg) has finished; those of other \
         compilers cannot be used"
    );
    Ok(dump)
}

fn is_whole(tail: &[u8]) -> bool {
    tail.ends_with(b"end_cfg") || tail.ends_with(b"end_compilation")
}

const NO_ROOM: &str = "cannot write a temporary file; point TMPDIR at a disk with room";

/// A reason to stop that is not a failure to read.
#[derive(Debug)]
struct Refusal(&'static str);

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.0)
    }
}

impl std::error::Error for Refusal {}

fn refuse<T>(reason: &'static str) -> io::Result<T> {
    Err(io::Error::other(Refusal(reason)))
}

const PASS_TOO_LARGE: &str =
    "it has a pass over the limit of 256 MiB, which ART does not write; dump it again";

#[derive(Default)]
struct Found {
    marks: Vec<(u64, Mark)>,
    length: u64,
    since_mark: u64,
    name_bytes: usize,
    /// Where a compilation stops without having ended.
    breaks: Vec<u64>,
    /// The last bytes that are not white space.
    tail: Vec<u8>,
    excerpts: Option<BufWriter<File>>,
}

impl Found {
    fn take(&mut self, piece: Piece, with_history: bool) -> io::Result<()> {
        let last = self.marks.last().map(|(_, mark)| mark);
        match piece {
            Piece::Text(text) => {
                if let (Some(excerpts), Some(Mark::Pass(Some(_)))) = (&mut self.excerpts, last) {
                    excerpts.write_all(text).or_else(|_| refuse(NO_ROOM))?;
                }
                self.length += text.len() as u64;
                self.since_mark += text.len() as u64;
                self.end_with(text);
            }
            Piece::Mark(at, mark) => {
                self.since_mark = 0;
                if let Mark::Compilation { name, .. } = &mark {
                    self.name_bytes += name.len();
                    self.breaks
                        .extend((self.tail.len() == TAIL && !is_whole(&self.tail)).then_some(at));
                }
                let mark = match mark {
                    Mark::Pass(kind) => Mark::Pass(
                        kind.filter(|&kind| with_history || kind == PassKind::Disassembly),
                    ),
                    other => other,
                };
                // Of a row of useless passes, only the first matters: it ends the one before.
                if !matches!((last, &mark), (Some(Mark::Pass(None)), Mark::Pass(None))) {
                    self.marks.push((at, mark));
                }
            }
        }
        self.check_limits()
    }

    fn end_with(&mut self, text: &[u8]) {
        let text = text.trim_ascii_end();
        self.tail.extend(&text[text.len().saturating_sub(TAIL)..]);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL));
    }

    fn check_limits(&self) -> io::Result<()> {
        if self.since_mark > LARGEST_PASS {
            return refuse(PASS_TOO_LARGE);
        }
        if self.marks.len() > MOST_MARKS || self.name_bytes > MOST_NAME_BYTES {
            return refuse(
                "it has over a million methods or 256 MiB of names; dump fewer with \
                 --verbose-methods",
            );
        }
        Ok(())
    }
}

fn scan_in_parallel(
    source: &Source,
    with_history: bool,
    progress: &ProgressBar,
) -> io::Result<Found> {
    let length = source.input.len();
    progress.inc_length(length);
    let segments = (0..length.div_ceil(SEGMENT)).into_par_iter().map(|number| {
        let (start, mut found) = (number * SEGMENT, Found::default());
        let range = start..length.min(start + SEGMENT);
        scan(source.input.reader(start..length), range, |piece| found.take(piece, with_history))?;
        progress.inc(found.length);
        Ok(found)
    });
    segments.try_reduce(Found::default, |mut left, right| {
        left.since_mark =
            right.since_mark + if right.marks.is_empty() { left.since_mark } else { 0 };
        left.length += right.length;
        left.name_bytes += right.name_bytes;
        left.breaks.extend(right.breaks);
        left.end_with(&right.tail);
        left.marks.extend(right.marks);
        left.check_limits().map(|()| left)
    })
}

fn scan_in_order(source: &Source, with_history: bool, progress: &ProgressBar) -> io::Result<Found> {
    let excerpts = tempfile::tempfile().or_else(|_| refuse(NO_ROOM))?;
    let mut found =
        Found { excerpts: Some(BufWriter::with_capacity(256 << 10, excerpts)), ..Found::default() };
    let limit = expansion_limit(source.input.len(), 8 << 30);
    // The real length is not known yet.
    progress.inc_length(source.input.len().saturating_mul(150));
    scan(source.text().map_err(io::Error::other)?, 0..u64::MAX, |piece| {
        if matches!(piece, Piece::Mark(_, Mark::Compilation { .. })) {
            progress.set_position(found.length);
        }
        if found.length > limit {
            return refuse(
                "it expands over 1000-fold and beyond 8 GiB, which no dump does; unpack it first \
                 if it is one",
            );
        }
        found.take(piece, with_history)
    })?;
    progress.set_length(found.length);
    Ok(found)
}

/// With `set_aside`, the useful passes lie one after another in a file of their own.
fn group(marks: Vec<(u64, Mark)>, length: u64, set_aside: bool) -> Result<Vec<Compilation>> {
    let mut compilations: Vec<Compilation> = Vec::new();
    let (mut isa, mut stored) = (None, 0);
    let mut marks = marks.into_iter().peekable();
    while let Some((start, mark)) = marks.next() {
        let span = start..marks.peek().map_or(length, |(next, _)| *next);
        match mark {
            Mark::Compilation { name, name_at } => {
                ensure!(
                    !(name.starts_with('[') && name.contains('%')),
                    "it is already annotated; pass the dump as ART wrote it"
                );
                if let Some(description) = name.strip_prefix("isa:") {
                    let word = description.split(' ').next().unwrap_or_default();
                    isa = Some(Isa::named(word).with_context(|| {
                        format!(
                            "its instruction set `{word}` is not one of x86, x86_64, arm, arm64 \
                             and riscv64"
                        )
                    })?);
                }
                compilations.push(Compilation {
                    name,
                    span,
                    name_at,
                    isa,
                    whole_until: None,
                    passes: Default::default(),
                });
            }
            Mark::Pass(kind) => {
                let Some(compilation) = compilations.last_mut() else {
                    bail!("its first compilation is damaged; dump it again")
                };
                compilation.span.end = span.end;
                let Some(kind) = kind else { continue };
                ensure!(span.end - span.start <= LARGEST_PASS, PASS_TOO_LARGE);
                let stored_at = if set_aside { stored } else { span.start };
                stored += span.end - span.start;
                let earlier = compilation.passes[kind as usize].replace(Pass { span, stored_at });
                ensure!(
                    earlier.is_none() || kind != PassKind::Disassembly,
                    "`{}` has two disassembly passes: several compiler threads have interleaved \
                     their methods. Dump again with dex2oat's -j1",
                    compilation.name
                );
            }
        }
    }
    Ok(compilations)
}

/// A compiler that was killed, or is still running, breaks off in the middle of a method.
fn keep_what_is_whole(compilation: &mut Compilation, source: &Source) -> Result<()> {
    compilation.whole_until = Some(compilation.span.start);
    if let Some(pass) = &mut compilation.passes[PassKind::Disassembly as usize] {
        let text = source.excerpt(pass.stored_at, pass.span.end - pass.span.start)?;
        if let Some(at) = memchr::memmem::find(&text, b"\nend_cfg") {
            let line =
                memchr::memchr(b'\n', &text[at + 1..]).map_or(text.len(), |length| at + length + 2);
            pass.span.end = pass.span.start + line as u64;
            compilation.whole_until = Some(pass.span.end);
            return Ok(());
        }
    }
    compilation.passes = Default::default();
    Ok(())
}
