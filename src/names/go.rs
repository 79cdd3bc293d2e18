//! Go: `compress/flate.(*compressor).findMatch`, `slices.Sort[go.shape.int]`, `main.main.func1`.

use super::brackets::{Piece, inside, pieces};
use super::detail::PathDetail;
use super::java::DEDUPED;

/// Whether only Go would write `full`. A plain `sort.Sort` reads as Java, and is shown alike.
pub(super) fn is_function(full: &str) -> bool {
    let Some((package, rest)) = full.split_once('.') else { return false };
    let last = rest.rsplit('.').next().unwrap_or(rest);
    let is_numbered =
        |stem: &&str| last.strip_prefix(stem).is_some_and(|n| n.parse::<u32>().is_ok());
    let is_go = package.contains('/')
        || ["main", "runtime"].contains(&package) && rest != "cold"
        || rest.starts_with('(')
        || rest.contains(['/', '['])
        || ["func", "abi", "deferwrap", "gowrap"].iter().any(is_numbered);
    // Java has brackets and slashes too, but ends in its parameters or in dex2oat's mark.
    let is_java = full.ends_with(')') || full.ends_with(DEDUPED);
    let is_native = full.contains("::") || full.contains("+0x");
    is_go && !is_java && !is_native && !package.contains([' ', '(', '['])
}

pub(super) fn path(path: &str, detail: PathDetail) -> String {
    let package_end = path.find(['(', '[']).unwrap_or(path.len());
    let start = match path[..package_end].rfind('/') {
        Some(at) if !detail.is_qualified() => at + 1,
        _ => 0,
    };
    let mut shown = String::new();
    for piece in pieces(&path[start..]) {
        match piece {
            Piece::Group(receiver) if receiver.starts_with('(') => {
                let receiver = with_arguments(pieces(inside(receiver)), detail);
                if detail == PathDetail::Bare {
                    shown += receiver.trim_start_matches('*');
                } else {
                    shown += &format!("({receiver})");
                }
            }
            _ => shown += &with_arguments([piece], detail),
        }
    }
    shown
}

fn with_arguments<'a>(pieces: impl IntoIterator<Item = Piece<'a>>, detail: PathDetail) -> String {
    let shown = pieces.into_iter().map(|piece| match piece {
        Piece::Group(group) if group.starts_with('[') => {
            let arguments = group.replace("go.shape.", "");
            if detail.shows_arguments(inside(&arguments)) { arguments } else { String::new() }
        }
        Piece::Text(text) | Piece::Group(text) => text.to_owned(),
    });
    shown.collect()
}
