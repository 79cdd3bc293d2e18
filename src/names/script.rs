//! JavaScript, WebAssembly and Python, as perf maps name them: `JS:*matmul w.js:9:16`,
//! `JS:fib-0-turbofan`, `py::Grid.step:life.py`.
//!
//! Where the function was written stands in for its parameters, since that tells namesakes apart.

use super::detail::{ParameterDetail, PathDetail};
use crate::text::file_name;

const V8_KINDS: [&str; 6] =
    ["JS:", "Eval:", "Function:", "InterpretedFunction:", "LazyCompile:", "Script:"];
/// V8 marks which of its compilers made the code.
pub(super) const V8_TIERS: [char; 5] = ['~', '^', '+', '*', '\''];
pub(super) const WASM_TIERS: [&str; 2] = ["-liftoff", "-turbofan"];
const PYTHON: &str = "py::";

/// The function, and its position with the separator before it.
pub(super) fn split(full: &str) -> Option<(&str, &str)> {
    if let Some(rest) = full.strip_prefix(PYTHON) {
        // C++ has namespaces of this name, in which a colon never stands alone.
        let at = rest.find(':').filter(|&at| !rest[at..].starts_with("::"))?;
        return Some(full.split_at(PYTHON.len() + at));
    }
    let rest = without_kind(full).filter(|rest| !rest.starts_with(':'))?;
    // Both a function's name (`get size`) and a file's may hold a space.
    let before_folder = rest.find('/').map_or(rest, |at| &rest[..at]);
    let has_line = rest.rsplit_once(':').is_some_and(|(_, line)| line.parse::<u32>().is_ok());
    let position = match before_folder.rfind(' ') {
        Some(at) if has_line => &rest[at..],
        _ => "",
    };
    Some(full.split_at(full.len() - position.len()))
}

pub(super) fn path<'a>(path: &'a str, detail: PathDetail) -> &'a str {
    if detail != PathDetail::Bare {
        return path;
    }
    let name = path.strip_prefix(PYTHON).or(without_kind(path)).unwrap_or(path);
    let name = name.trim_start_matches(V8_TIERS);
    // V8 appends a WebAssembly function's index and its compiler.
    let indexed = WASM_TIERS.iter().find_map(|tier| name.strip_suffix(tier)?.rsplit_once('-'));
    match indexed {
        Some((name, _)) => name,
        None if name.is_empty() => path,
        None => name,
    }
}

pub(super) fn position(position: &str, detail: ParameterDetail) -> String {
    match position.split_at_checked(1) {
        // Node's own modules, `node:fs/promises`, have no folder to leave out.
        Some((separator, file))
            if detail == ParameterDetail::Short && !file.starts_with("node:") =>
        {
            [separator, file_name(file)].concat()
        }
        _ => position.to_owned(),
    }
}

/// The file in the name of a JavaScript function.
pub(crate) fn script_file(full: &str) -> Option<&str> {
    let (_, position) = split(full)?;
    Some(position.strip_prefix(' ')?.rsplit_once(':')?.0.rsplit_once(':')?.0)
}

/// A script's function and the name of its file, which stay the same when lines are added above it.
/// `None` for an anonymous function, which has only its position to go by.
pub(crate) fn without_position(full: &str) -> Option<(&str, &str)> {
    let (function, _) = split(full)?;
    let name = without_kind(function)?.trim_start_matches(V8_TIERS);
    (!name.is_empty()).then_some((name, file_name(script_file(full)?)))
}

pub(super) fn without_kind(full: &str) -> Option<&str> {
    V8_KINDS.iter().find_map(|kind| full.strip_prefix(kind))
}
