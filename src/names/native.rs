//! C, C++ and Rust: `ns::C<int>::f(int) const`, `<a::T as b::Trait>::f`, `f.part.0`.

use super::brackets::{Piece, group_length, inside, pieces, split_outside};
use super::detail::{ELLIPSIS, ParameterDetail, PathDetail};
use crate::text::file_name;

/// Template arguments that the standard library fills in, so that nobody wrote them.
const DEFAULT_ARGUMENTS: [&str; 6] =
    [", allocator", ", char_traits", ", default_delete", ", equal_to", ", hash", ", less"];

/// Whether `path` is a copy of a C function that the compiler specialised, or a part of one.
pub(super) fn is_clone(path: &str) -> bool {
    let is_number = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    path.split('.').any(is_number)
        || path.split_once('.').is_some_and(|(name, rest)| rest == "cold" && !name.contains(' '))
}

/// `f` for a clone or a symbol version of it: `f.part.0`, `f@@GLIBC_2.34`.
pub(super) fn original(path: &str) -> &str {
    path.split(['.', '@']).next().unwrap_or(path)
}

pub(super) fn path(path: &str, detail: PathDetail) -> String {
    let Some(method) = RustMethod::new(path) else { return shortened(path, detail) };
    let (own_type, rest) = (shortened(method.own_type, detail), shortened(method.rest, detail));
    match method.of_trait {
        Some(of_trait) if detail.is_qualified() => {
            format!("<{own_type} as {}>{rest}", shortened(&unqualified(of_trait), detail))
        }
        _ => own_type + &rest,
    }
}

/// `Trait::f` for Rust's `<Type as Trait>::f`.
pub(super) fn by_trait(path: &str) -> Option<String> {
    let method = RustMethod::new(path)?;
    Some(shortened(&[method.of_trait?, method.rest].concat(), PathDetail::Bare))
}

pub(super) fn parameters(parameters: &str, detail: ParameterDetail) -> String {
    let Some(length) = group_length(parameters).filter(|_| parameters.starts_with('(')) else {
        return parameters.to_owned();
    };
    let (list, qualifiers) = parameters.split_at(length);
    let arguments = match detail {
        ParameterDetail::Short => PathDetail::Bare,
        ParameterDetail::Long => PathDetail::Arguments,
    };
    format!("({}){qualifiers}", shortened(inside(list), arguments))
}

/// The words of a path's generic arguments, as labels spell them.
pub(super) fn argument_words(path: &str) -> Vec<String> {
    let shown = self::path(path, PathDetail::Arguments);
    let arguments = pieces(&shown).filter_map(|piece| match piece {
        Piece::Group(group) if group.starts_with('<') => Some(group),
        _ => None,
    });
    arguments.flat_map(words).map(str::to_owned).collect()
}

/// A lambda's number, `#2`, counts as a word.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !is_in_identifier(c) && c != '#').filter(|word| !word.is_empty())
}

fn is_in_identifier(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// `<Type>::f`, `<Type as Trait>::f`, or `module::<impl Trait for Type>::f`.
struct RustMethod<'a> {
    own_type: &'a str,
    of_trait: Option<&'a str>,
    /// From the `::` on.
    rest: &'a str,
}

impl<'a> RustMethod<'a> {
    fn new(path: &'a str) -> Option<Self> {
        let from_group = &path[path.find('<')?..];
        let (group, rest) = from_group.split_at(group_length(from_group)?);
        if !rest.starts_with("::") {
            return None;
        }
        let (own_type, of_trait) = match inside(group).strip_prefix("impl ") {
            Some(header) => split_outside(header, " for ")
                .map_or((header, None), |(of_trait, own_type)| (own_type, Some(of_trait))),
            None if from_group.len() == path.len() => split_outside(inside(group), " as ")
                .map_or((inside(group), None), |(own_type, of_trait)| (own_type, Some(of_trait))),
            None => return None,
        };
        Some(Self { own_type, of_trait, rest })
    }
}

/// `text` with as much of each bracketed group as `detail` asks for.
fn shortened(text: &str, detail: PathDetail) -> String {
    let mut shown = String::new();
    let mut pieces = pieces(text).peekable();
    while let Some(piece) = pieces.next() {
        let group = match piece {
            Piece::Text(text) => {
                shown += text;
                continue;
            }
            Piece::Group(group) => group,
        };
        if let Some(lambda) = lambda(group) {
            shown += &lambda;
        } else if group.starts_with('<') && !shown.is_empty() {
            // Rust writes `f::<T>`, and C++ `operator< <T>`.
            shown.truncate(shown.trim_end_matches([':', ' ']).len());
            shown += &arguments(group, detail);
        } else if group.starts_with('(')
            && !shown.ends_with([':', ' '])
            && !shown.is_empty()
            && let Some(Piece::Text(after)) = pieces.peek_mut()
            && after.trim_start_matches(" const").starts_with("::")
        {
            // These are the parameters of the function around a lambda or a local class.
            *after = after.trim_start_matches(" const");
        } else if !group.starts_with("[abi:") {
            shown += group;
        }
    }
    // A lambda's body is its call operator, so naming the operator says nothing more.
    shown.replace("}::operator()", "}")
}

/// One spelling for the closure types of the demangler, `{lambda(int)#1}`, of GCC's debug info,
/// `<lambda(int)>`, and of Clang's, `(lambda at a.cc:3:14)`.
fn lambda(group: &str) -> Option<String> {
    let rest = inside(group).strip_prefix("lambda")?;
    if let Some(place) = rest.strip_prefix(" at ") {
        return Some(format!("{{lambda at {}}}", file_name(place)));
    }
    let parameters = rest.starts_with('(').then(|| group_length(rest))??;
    // Debug info does not number the first lambda of a function.
    let number = &rest[parameters..];
    Some(format!("{{lambda{}}}", if number == "#1" { "" } else { number }))
}

fn arguments(group: &str, detail: PathDetail) -> String {
    if detail == PathDetail::Bare {
        return String::new();
    }
    // cpp_demangle leaves a comma where a parameter pack is empty.
    let arguments = unqualified(inside(group).trim_end_matches([',', ' ']));
    match detail {
        _ if detail.shows_arguments(&arguments) => format!("<{arguments}>"),
        PathDetail::Word(word) if words(&arguments).any(|own| own == word) => {
            format!("<{ELLIPSIS}{word}{ELLIPSIS}>")
        }
        _ => String::new(),
    }
}

/// Types without their namespaces and default arguments: `vector<basic_string<char>>`.
fn unqualified(types: &str) -> String {
    let mut shown = String::new();
    let mut rest = types;
    while let Some(next) = rest.chars().next() {
        let is_named = |after: &str| after.starts_with(|c: char| c.is_alphabetic() || c == '_');
        let mut length = next.len_utf8();
        if let Some(after) = rest.strip_prefix("(anonymous namespace)::") {
            length = rest.len() - after.len();
        } else if rest.strip_prefix("::").is_some_and(is_named) && shown.ends_with(is_in_identifier)
        {
            shown.truncate(shown.trim_end_matches(is_in_identifier).len());
            length = "::".len();
        } else if next == '<'
            && let Some(kept) = DEFAULT_ARGUMENTS.iter().find_map(|it| shown.strip_suffix(it))
        {
            shown.truncate(kept.len());
            length = group_length(rest).unwrap_or(rest.len());
        } else if !rest.starts_with(" >") {
            shown.push(next);
        }
        rest = &rest[length..];
    }
    shown.trim_end().to_owned()
}
