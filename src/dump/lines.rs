//! The grammar of one line of a pass.

use std::ops::Range;

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_while1};
use nom::character::complete::{char, digit1, hex_digit1, space0, space1};
use nom::combinator::{eof, iterator, opt};
use nom::number::complete::hex_u32;
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use crate::graph::{Graph, Offset};

/// Ends an IR instruction's free text.
const TERMINATOR: &[u8] = b"<|@";

/// What a line is. The state machine decides whether it can be that where it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token {
    BeginCfg,
    EndCfg,
    BeginBlock,
    EndBlock,
    BeginStates,
    EndStates,
    BeginHir,
    EndHir,
    Name,
    Successors,
    Handlers,
    Flags,
    /// An IR instruction that ends on its line, and one that has code below it.
    Ir,
    IrWithCode,
    /// A machine instruction, and one with the terminator behind it.
    Code,
    LastCode,
    Terminator,
    Other,
}

/// A line's token, and the part of it that has something to say.
pub(super) fn classify(line: &[u8]) -> (Token, &[u8]) {
    let line = line.trim_ascii();
    let (text, ends) =
        line.strip_suffix(TERMINATOR).map_or((line, false), |text| (text.trim_ascii_end(), true));
    if code(text).is_some() {
        return (if ends { Token::LastCode } else { Token::Code }, text);
    }
    if let Ok((rest, ())) = counts(text) {
        return (if ends { Token::Ir } else { Token::IrWithCode }, rest);
    }
    if ends {
        return (Token::Terminator, text);
    }
    let Ok((rest, word)) = keyword(text) else { return (Token::Other, text) };
    let token = match word {
        b"begin_cfg" => Token::BeginCfg,
        b"end_cfg" => Token::EndCfg,
        b"begin_block" => Token::BeginBlock,
        b"end_block" => Token::EndBlock,
        b"begin_states" => Token::BeginStates,
        b"end_states" => Token::EndStates,
        b"begin_HIR" => Token::BeginHir,
        b"end_HIR" => Token::EndHir,
        b"name" => Token::Name,
        b"successors" => Token::Successors,
        b"xhandlers" => Token::Handlers,
        b"flags" => Token::Flags,
        _ => Token::Other,
    };
    (token, rest)
}

fn keyword(text: &[u8]) -> IResult<&[u8], &[u8]> {
    terminated(take_while1(|byte: u8| byte.is_ascii_alphabetic() || byte == b'_'), space0)
        .parse(text)
}

/// The bytecode index and the number of uses that open an IR instruction.
fn counts(text: &[u8]) -> IResult<&[u8], ()> {
    (opt(char('-')), digit1, space1, digit1, space1).map(drop).parse(text)
}

pub(crate) struct Code<'a> {
    pub(crate) offset: Offset,
    pub(super) hex: &'a [u8],
    pub(super) text: &'a [u8],
}

impl Code<'_> {
    /// The instruction of `graph` that starts where this line does, and those that start inside it.
    /// They differ from the line only where ART's listing of x86 was wrong, and was decoded again.
    pub(crate) fn instructions_in(&self, graph: &Graph) -> (Option<usize>, Range<usize>) {
        let Some(first) = graph.instruction_over(self.offset) else { return (None, 0..0) };
        let (instruction, end) =
            (&graph.instructions[first], self.offset.index() + self.hex.len() / 2);
        // A wrong line can reach into the next IR instruction, whose code has lines of its own.
        let later = graph.instructions[first + 1..].iter();
        let inside =
            later.take_while(|next| next.offset.index() < end && next.ir == instruction.ir);
        (
            (instruction.offset == self.offset).then_some(first),
            first + 1..first + 1 + inside.count(),
        )
    }
}

/// `0x00000004: d503201f nop`.
pub(crate) fn code(line: &[u8]) -> Option<Code<'_>> {
    let offset = delimited(tag("0x"), hex_u32, (char(':'), space0));
    let parsed: IResult<_, _, ()> =
        (offset, terminated(hex_digit1, alt((space1, eof)))).parse(line);
    let (text, (offset, hex)) = parsed.ok()?;
    (hex.len() % 2 == 0).then_some(Code { offset: Offset(offset), hex, text })
}

/// The quoted strings of a `name`, `successors` or `xhandlers` line.
pub(crate) fn strings(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    fn string(text: &[u8]) -> IResult<&[u8], &[u8]> {
        preceded(space0, delimited(char('"'), take_till(|byte| byte == b'"'), char('"')))
            .parse(text)
    }
    iterator(list, string)
}
