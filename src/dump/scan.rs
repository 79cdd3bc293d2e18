//! Finds where compilations and passes begin, without looking at the lines in between.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::LazyLock;

use memchr::arch::all::packedpair::HeuristicFrequencyRank;
use memchr::memmem::{Finder, FinderBuilder};
use nom::branch::alt;
use nom::bytes::streaming::{tag, take_till};
use nom::character::streaming::{char, multispace0, multispace1};
use nom::combinator::value;
use nom::sequence::terminated;
use nom::{IResult, Parser};

use crate::text::decode;

/// Small enough to stay in the CPU's cache between the read and the search. Also the longest name.
const BUFFER: usize = 256 << 10;
/// The start of both `begin_compilation` and `begin_cfg`.
const NEEDLE: &[u8] = b"begin_c";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PassKind {
    Disassembly,
    BeforeInliner,
    AfterInliner,
    AfterRegisters,
}

#[derive(Debug)]
pub(super) enum Mark {
    Compilation {
        name: String,
        name_at: u64,
    },
    /// `None` for a pass of no use.
    Pass(Option<PassKind>),
}

/// What the scan comes across, in order.
pub(super) enum Piece<'a> {
    Mark(u64, Mark),
    Text(&'a [u8]),
}

/// The search is fastest if it first looks for a pair of bytes that a dump rarely has.
struct RareInDumps;

impl HeuristicFrequencyRank for RareInDumps {
    fn rank(&self, byte: u8) -> u8 {
        if matches!(byte, b'g' | b'c') { 0 } else { 200 }
    }
}

static FINDER: LazyLock<Finder> =
    LazyLock::new(|| FinderBuilder::new().build_forward_with_ranker(RareInDumps, NEEDLE));

/// Visits `range` of a dump. `text` starts there, and runs on so that the last mark can be read.
pub(super) fn scan(
    mut text: impl Read,
    range: Range<u64>,
    mut visit: impl FnMut(Piece) -> io::Result<()>,
) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER];
    let (mut position, mut filled) = (range.start, 0);
    while position < range.end {
        let count = text.read(&mut buffer[filled..])?;
        filled += count;
        let at_end = count == 0;
        let window = &buffer[..filled];
        // A needle may straddle two reads.
        let searched = if at_end { filled } else { filled.saturating_sub(NEEDLE.len() - 1) };
        let mut settled = (range.end - position).min(searched as u64) as usize;
        let mut passed = 0;
        for at in FINDER.find_iter(window) {
            if at >= settled {
                break;
            }
            match header(&window[at..]) {
                Ok((rest, (is_compilation, name))) => {
                    let name_at = position + (filled - rest.len() - 1 - name.len()) as u64;
                    let mark = match is_compilation {
                        true => Mark::Compilation { name: decode(name).into_owned(), name_at },
                        false => Mark::Pass(pass_kind(name)),
                    };
                    visit(Piece::Text(&window[passed..at]))?;
                    visit(Piece::Mark(position + at as u64, mark))?;
                    passed = at;
                }
                Err(nom::Err::Incomplete(_)) if !at_end && filled - at < BUFFER => settled = at,
                Err(_) => {}
            }
        }
        visit(Piece::Text(&window[passed..settled]))?;
        if at_end {
            break;
        }
        buffer.copy_within(settled..filled, 0);
        filled -= settled;
        position += settled as u64;
    }
    Ok(())
}

/// Whether it starts a compilation, and its name.
pub(super) fn header(text: &[u8]) -> IResult<&[u8], (bool, &[u8])> {
    let keyword = alt((value(false, tag("begin_cfg")), value(true, tag("begin_compilation"))));
    let opening = (multispace1, tag("name"), multispace0, char('"'));
    (terminated(keyword, opening), terminated(take_till(|byte| byte == b'"'), char('"')))
        .parse(text)
}

/// Baseline code has `(baseline after)` where other code has `(after)`.
fn pass_kind(name: &[u8]) -> Option<PassKind> {
    let is_after = name.ends_with(b"after)");
    match name.split(|&byte| byte == b' ').next()? {
        b"disassembly" if is_after => Some(PassKind::Disassembly),
        b"register" if is_after => Some(PassKind::AfterRegisters),
        b"inliner" if is_after => Some(PassKind::AfterInliner),
        b"inliner" if name.ends_with(b"before)") => Some(PassKind::BeforeInliner),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives a few bytes at a time, so that every mark straddles a read somewhere.
    struct Trickle<'a>(&'a [u8], usize);

    impl Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            (&mut self.0).take(self.1 as u64).read(buffer)
        }
    }

    #[test]
    fn marks_are_found_once_wherever_reads_and_ranges_end() {
        let text = b"begin_compilation\r\n name \"f\"\n field_name:begin_cfg x\nbegin_cfg\n\n name \"a (after)\"\n";
        for (step, cut) in (1..12).flat_map(|step| (0..text.len()).map(move |cut| (step, cut))) {
            let (mut marks, mut seen) = (Vec::new(), Vec::new());
            for range in [0..cut, cut..text.len()] {
                scan(
                    Trickle(&text[range.start..], step),
                    range.start as u64..range.end as u64,
                    |piece| {
                        match piece {
                            Piece::Mark(at, _) => marks.push(at),
                            Piece::Text(bytes) => seen.extend_from_slice(bytes),
                        }
                        Ok(())
                    },
                )
                .unwrap();
            }
            assert_eq!(
                (marks, &seen[..]),
                (vec![0, 53], &text[..]),
                "reads of {step}, cut at {cut}"
            );
        }
    }
}
