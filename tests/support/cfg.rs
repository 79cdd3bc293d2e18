//! Reads a CFG as c1visualizer does, by tokens, and panics where it would fail.

use std::collections::{BTreeMap, BTreeSet};

struct Tokens<'a>(&'a str);

impl<'a> Tokens<'a> {
    fn peek(&mut self) -> &'a str {
        self.0 = self.0.trim_start_matches([' ', '\r', '\n']);
        let is_word = |c: char| c.is_ascii_alphanumeric() || "_-|:*".contains(c);
        &self.0[..self.0.find(|c| !is_word(c)).unwrap_or(self.0.len())]
    }

    fn word(&mut self) -> &'a str {
        let word = self.peek();
        assert!(!word.is_empty(), "a word at: {:.80}", self.0);
        self.0 = &self.0[word.len()..];
        word
    }

    fn accept(&mut self, word: &str) -> bool {
        self.peek() == word && !self.word().is_empty()
    }

    fn expect(&mut self, word: &str) -> &mut Self {
        assert!(self.accept(word), "`{word}` at: {:.80}", self.0);
        self
    }

    fn integer(&mut self) {
        self.word().parse::<i32>().unwrap();
    }

    fn strings(&mut self) -> Vec<&'a str> {
        let next = || {
            self.peek();
            let (text, rest) = self.0.strip_prefix('"')?.split_once('"').unwrap();
            self.0 = rest;
            Some(text)
        };
        std::iter::from_fn(next).collect()
    }

    fn string(&mut self) -> &'a str {
        let [only] = self.strings()[..] else { panic!("one string before: {:.80}", self.0) };
        only
    }

    fn skip_past(&mut self, end: &str) {
        self.0 = self.0.split_once(end).unwrap().1;
    }
}

/// The `name` of each compilation.
pub fn accepted_names(text: &str) -> Vec<String> {
    let mut tokens = Tokens(text.trim_start_matches('\u{feff}'));
    let mut names = Vec::new();
    while !tokens.0.trim().is_empty() {
        if names.is_empty() || tokens.peek() == "begin_compilation" {
            names.push(tokens.expect("begin_compilation").expect("name").string().to_owned());
            tokens.expect("method").string();
            tokens.expect("date").word().parse::<i64>().unwrap();
            tokens.expect("end_compilation");
        } else {
            pass(&mut tokens);
        }
    }
    names
}

fn pass(tokens: &mut Tokens) {
    tokens.expect("begin_cfg").expect("name").string();
    let mut listed = BTreeMap::new();
    let mut actual: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    while tokens.accept("begin_block") {
        let name = tokens.expect("name").string();
        tokens.expect("from_bci").integer();
        tokens.expect("to_bci").integer();
        listed.insert(name, BTreeSet::from_iter(tokens.expect("predecessors").strings()));
        for next in
            [tokens.expect("successors").strings(), tokens.expect("xhandlers").strings()].concat()
        {
            actual.entry(next).or_default().insert(name);
        }
        tokens.expect("flags").strings();
        if tokens.accept("dominator") {
            tokens.string();
        }
        for key in ["loop_index", "loop_depth"] {
            if tokens.accept(key) {
                tokens.integer();
            }
        }
        if tokens.accept("begin_states") {
            tokens.skip_past("end_states");
        }
        tokens.expect("begin_HIR");
        while !tokens.accept("end_HIR") {
            tokens.integer();
            tokens.integer();
            tokens.word();
            tokens.skip_past("<|@");
        }
        tokens.expect("end_block");
    }
    tokens.expect("end_cfg");
    for (name, predecessors) in listed.into_iter().filter(|(_, list)| !list.is_empty()) {
        assert_eq!(predecessors, actual[name], "predecessors of {name}");
    }
}

/// The text of each compilation that has figures, by its `method`.
pub fn annotated(text: &str) -> BTreeMap<&str, &str> {
    let compilations =
        text.split("begin_compilation").filter(|part| part.trim_start().starts_with("name \"["));
    compilations.map(|part| (part.split('"').nth(3).unwrap(), part)).collect()
}

/// Asserts that each compilation with figures in `theirs` is the same in `ours`, spaces at the ends
/// of lines aside. Returns how many there are.
#[track_caller]
pub fn assert_annotates_alike(ours: &str, theirs: &str) -> usize {
    let (ours, theirs) = (annotated(ours), annotated(theirs));
    for (name, text) in &theirs {
        assert!(
            ours[name].lines().map(str::trim_end).eq(text.lines().map(str::trim_end)),
            "{name}"
        );
    }
    theirs.len()
}
