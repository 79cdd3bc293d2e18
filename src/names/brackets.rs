//! Nested brackets in names. Every search here takes one pass, since a name may be of any length.

/// The longest come first, so that `<<=` is not taken for `<`.
const OPERATORS: [&str; 13] =
    ["<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "[]", "<", ">"];

pub(super) enum Piece<'a> {
    Text(&'a str),
    /// With its brackets.
    Group(&'a str),
}

/// `text` as its outermost bracketed groups and what lies between them. A group that is never
/// closed is text.
pub(super) fn pieces(mut text: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let opening = brackets(text).find(|&(_, step)| step > 0).map(|(at, _)| at);
        let group = if opening == Some(0) { group_length(text) } else { None };
        let length = group.or(opening.filter(|&at| at > 0)).unwrap_or(text.len());
        let piece;
        (piece, text) = text.split_at(length);
        match group {
            Some(_) => Some(Piece::Group(piece)),
            None if piece.is_empty() => None,
            None => Some(Piece::Text(piece)),
        }
    })
}

/// The length of the group that `text` starts with.
pub(super) fn group_length(text: &str) -> Option<usize> {
    let mut depth = 0;
    brackets(text).find_map(|(at, step)| {
        depth += step;
        (depth == 0).then_some(at + 1)
    })
}

/// A group without its brackets.
pub(super) fn inside(group: &str) -> &str {
    &group[1..group.len() - 1]
}

/// `text` around the first `word` that is in no brackets.
pub(super) fn split_outside<'a>(text: &'a str, word: &str) -> Option<(&'a str, &'a str)> {
    let mut start = 0;
    for piece in pieces(text) {
        if let Piece::Text(part) = piece
            && let Some(at) = part.find(word)
        {
            return Some((&text[..start + at], &text[start + at + word.len()..]));
        }
        let (Piece::Text(part) | Piece::Group(part)) = piece;
        start += part.len();
    }
    None
}

/// A name as its path and its parameters, which keep what follows them, such as `const`. Earlier
/// parentheses belong to a namespace, a lambda or `operator()`.
pub(super) fn split_parameters(full: &str) -> (&str, &str) {
    let start =
        full.rfind(')').filter(|&at| !full[at..].contains([':', '>', '}'])).and_then(|at| {
            let mut depth = 0;
            full.as_bytes()[..=at].iter().rposition(|&byte| {
                depth += i32::from(byte == b')') - i32::from(byte == b'(');
                depth == 0
            })
        });
    let end_of_path = match start {
        Some(at) if ends_in_operator(&full.as_bytes()[..at]) && full[at..].starts_with("()") => {
            at + "()".len()
        }
        None | Some(0) => full.len(),
        Some(at) => at,
    };
    full.split_at(end_of_path)
}

/// Where each bracket is, and whether it opens (1) or closes (-1). Those in `operator<` and `->`
/// are none.
fn brackets(text: &str) -> impl Iterator<Item = (usize, i32)> {
    let bytes = text.as_bytes();
    let mut operator_end = 0;
    bytes.iter().enumerate().filter_map(move |(at, byte)| {
        let step = match byte {
            b'<' | b'(' | b'[' | b'{' => 1,
            b'>' if bytes[..at].ends_with(b"-") => return None,
            b'>' | b')' | b']' | b'}' => -1,
            _ => return None,
        };
        if ends_in_operator(&bytes[..at]) {
            let operator = OPERATORS.iter().find(|operator| text[at..].starts_with(**operator));
            operator_end = at + operator.map_or(0, |operator| operator.len());
        }
        (at >= operator_end).then_some((at, step))
    })
}

fn ends_in_operator(text: &[u8]) -> bool {
    text.strip_suffix(b"operator").is_some_and(|before| matches!(before.last(), None | Some(b':')))
}
