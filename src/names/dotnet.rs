//! .NET, as its perf map names methods:
//! `instance void [Assembly] Name.Space.Class::Method(int32,class [Assembly]A.B)[OptimizedTier1]`.

use super::brackets::{Piece, inside, pieces};
use super::detail::{ParameterDetail, PathDetail};

/// `path` without its return type and assembly, if it is a .NET method's.
pub(super) fn method(path: &str) -> Option<&str> {
    let (head, _) = path.split_once("::")?;
    let (before, class) = head.rsplit_once("] ")?;
    let (_, assembly) = before.rsplit_once(" [")?;
    // C++ has `int [3] const`.
    assembly.starts_with(char::is_alphabetic).then(|| &path[head.len() - class.len()..])
}

pub(super) fn path(path: &str, detail: PathDetail) -> String {
    let (class, method) = path.split_once("::").unwrap_or(("", path));
    let shown = pieces(class).map(|piece| match piece {
        Piece::Group(group) if group.starts_with('[') && !detail.shows_arguments(group) => "",
        Piece::Text(text) | Piece::Group(text) => text,
    });
    let class = String::from_iter(shown);
    let namespace_end = class.split(['[', '<']).next().and_then(|name| name.rfind('.'));
    match namespace_end {
        Some(at) if !detail.is_qualified() => format!("{}::{method}", &class[at + 1..]),
        _ => format!("{class}::{method}"),
    }
}

/// The long form adds the tier, because one method is compiled several times.
pub(super) fn parameters(parameters: &str, detail: ParameterDetail) -> String {
    let Some(Piece::Group(list)) = pieces(parameters).next() else { return parameters.to_owned() };
    let without_arguments = pieces(inside(list)).map(|piece| match piece {
        Piece::Group(group) if group != "[]" => "",
        Piece::Text(text) | Piece::Group(text) => text,
    });
    let types = String::from_iter(without_arguments);
    let types: Vec<_> = types.split(',').filter_map(|it| it.rsplit(['.', ' ']).next()).collect();
    let tier = if detail == ParameterDetail::Long { &parameters[list.len()..] } else { "" };
    format!("({}){tier}", types.join(", "))
}
