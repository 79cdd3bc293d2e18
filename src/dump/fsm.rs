//! The state machine that reads a pass. `doc/FSM.dot` draws it.
//!
//! It only says what each line is. Building a graph and rewriting the text are its two users.

use super::lines::{Token, classify};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Start,
    Pass,
    Block,
    States,
    Hir,
    Disassembly,
    End,
}

/// A line that has no transition from the current state means nothing there, and is passed over.
const TRANSITIONS: [(State, Token, State); 17] = [
    (State::Start, Token::BeginCfg, State::Pass),
    (State::Pass, Token::BeginBlock, State::Block),
    (State::Pass, Token::EndCfg, State::End),
    (State::Block, Token::Name, State::Block),
    (State::Block, Token::Successors, State::Block),
    (State::Block, Token::Handlers, State::Block),
    (State::Block, Token::Flags, State::Block),
    (State::Block, Token::BeginStates, State::States),
    (State::Block, Token::BeginHir, State::Hir),
    (State::Block, Token::EndBlock, State::Pass),
    (State::States, Token::EndStates, State::Block),
    (State::Hir, Token::Ir, State::Hir),
    (State::Hir, Token::IrWithCode, State::Disassembly),
    (State::Hir, Token::EndHir, State::Block),
    (State::Disassembly, Token::Code, State::Disassembly),
    (State::Disassembly, Token::LastCode, State::Hir),
    (State::Disassembly, Token::Terminator, State::Hir),
];

const NEXT: [[Option<State>; Token::Other as usize + 1]; State::End as usize + 1] = {
    let mut table = [[None; _]; _];
    let mut index = 0;
    while index < TRANSITIONS.len() {
        let (from, token, to) = TRANSITIONS[index];
        table[from as usize][token as usize] = Some(to);
        index += 1;
    }
    table
};

pub(crate) struct Line<'a> {
    /// [`Token::Other`] for a line that was passed over.
    pub(crate) token: Token,
    pub(crate) content: &'a [u8],
    /// With its indentation and line end.
    pub(crate) whole: &'a [u8],
}

impl Line<'_> {
    /// Its own line end, for the lines that are added beside it.
    pub(crate) fn end(&self) -> &'static [u8] {
        if self.whole.ends_with(b"\r\n") { b"\r\n" } else { b"\n" }
    }
}

/// Visits every line of a pass. Returns whether the pass was whole.
pub(crate) fn run<'a>(mut text: &'a [u8], mut visit: impl FnMut(Line<'a>)) -> bool {
    let mut state = State::Start;
    while !text.is_empty() {
        let (whole, rest) =
            text.split_at(memchr::memchr(b'\n', text).map_or(text.len(), |at| at + 1));
        let (token, content) = classify(whole);
        let next = NEXT[state as usize][token as usize];
        visit(Line { token: if next.is_some() { token } else { Token::Other }, content, whole });
        (state, text) = (next.unwrap_or(state), rest);
    }
    state == State::End
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_drawing_shows_exactly_these_transitions() {
        let mut drawn = BTreeSet::new();
        for line in include_str!("../../doc/FSM.dot").lines().filter(|line| line.contains("->")) {
            let (edge, labels) =
                line.trim().split_once(" [label=\"").expect("every edge has a label");
            let labels = labels.split('"').next().unwrap();
            drawn.extend(labels.split("\\n").map(|token| format!("{edge}: {token}")));
        }
        let coded =
            TRANSITIONS.iter().map(|(from, token, to)| format!("{from:?} -> {to:?}: {token:?}"));
        assert_eq!(drawn, coded.collect());
    }
}
