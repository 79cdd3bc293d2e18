//! Java and Kotlin: `int a.b.C.f(int)`, or only `a.b.C.f` from mini debug info.

use super::detail::{ParameterDetail, PathDetail};

/// How dex2oat marks a symbol whose code several methods share.
pub(crate) const DEDUPED: &str = "[DEDUPED]";

/// Whether a path with dots, which no other language has claimed, is a method's.
pub(super) fn is_method(path: &str, parameters: &str) -> bool {
    // Only a whole signature has a return type, and so a space.
    let is_spaced =
        parameters.is_empty() && path.trim_end_matches(DEDUPED).trim_end().contains(' ');
    path.contains('.') && !path.starts_with('[') && !path.contains(':') && !is_spaced
}

pub(super) fn without_return_type<'a>(path: &'a str, parameters: &str) -> &'a str {
    match path.split_once(' ') {
        Some((result, method)) if !parameters.is_empty() && result != DEDUPED => method,
        _ => path,
    }
}

pub(super) fn path<'a>(path: &'a str, detail: PathDetail) -> &'a str {
    if detail.is_qualified() || path.starts_with(DEDUPED) {
        return path;
    }
    // Every package of an obfuscated app has an `a.a`.
    let parts = if is_obfuscated(path) { 3 } else { 2 };
    &path[path.rmatch_indices('.').nth(parts - 1).map_or(0, |(at, _)| at + 1)..]
}

/// Whether both the class and the method of `a.b.c` are named as R8 and ProGuard name them.
pub(crate) fn is_obfuscated(path: &str) -> bool {
    let mut parts = path.rsplit('.');
    let (Some(method), Some(class)) = (parts.next(), parts.next()) else { return false };
    let is_unusual = class.starts_with(char::is_lowercase)
        || class.len() == 2 && class.ends_with(char::is_numeric);
    method.len() <= 2 && method.starts_with(char::is_alphabetic) && class.len() <= 3 && is_unusual
}

pub(super) fn parameters(parameters: &str, detail: ParameterDetail) -> String {
    if detail == ParameterDetail::Long {
        return parameters.to_owned();
    }
    let parts = parameters.split_inclusive(['(', ' ']);
    parts.map(|part| part.rsplit('.').next().unwrap_or(part)).collect()
}

/// The name that ART would give a method that a JVM agent calls `La/C;f([I)V`, or `La/C;::f`.
pub(super) fn from_descriptor(symbol: &str) -> Option<String> {
    let (class, rest) = symbol.strip_prefix('L')?.split_once(';')?;
    if class.is_empty() || class.contains([' ', ':', '(']) {
        return None;
    }
    let class = class.replace('/', ".");
    let Some((method, signature)) = rest.trim_start_matches([':', '.']).split_once('(') else {
        return Some(format!("{class}.{}", rest.strip_prefix("::")?));
    };
    let (mut descriptors, mut result) = signature.split_once(')')?;
    let mut parameters = Vec::new();
    while !descriptors.is_empty() {
        parameters.push(take_type(&mut descriptors)?);
    }
    let result_type = take_type(&mut result)?;
    Some(format!("{result_type} {class}.{method}({}){result}", parameters.join(", ")))
}

/// The type that `descriptors` start with, which is then removed from them.
fn take_type(descriptors: &mut &str) -> Option<String> {
    let element = descriptors.trim_start_matches('[');
    let dimensions = descriptors.len() - element.len();
    let (letter, rest) = element.split_at_checked(1)?;
    let (name, rest) = match letter {
        "L" => rest.split_once(';')?,
        "B" => ("byte", rest),
        "C" => ("char", rest),
        "D" => ("double", rest),
        "F" => ("float", rest),
        "I" => ("int", rest),
        "J" => ("long", rest),
        "S" => ("short", rest),
        "V" => ("void", rest),
        "Z" => ("boolean", rest),
        _ => return None,
    };
    *descriptors = rest;
    Some(name.replace('/', ".") + &"[]".repeat(dimensions))
}
