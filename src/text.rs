//! Text and numbers as people read them.

use std::borrow::Cow;

/// Text from an input. Java names are in modified UTF-8.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    simd_cesu8::mutf8::decode_lossy(bytes)
}

/// `text` with the characters that a terminal would obey spelled out.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let obeyed =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(obeyed) {
        return text.into();
    }
    let spell = |c: char| if obeyed(c) { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(spell).collect::<String>().into()
}

/// The last part of a recorded path, which may have been written on Windows.
pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// The number in the name `perf-PID.map`.
pub(crate) fn perf_map_pid(name: &str) -> Option<u32> {
    name.strip_prefix("perf-")?.strip_suffix(".map")?.parse().ok()
}

/// Whether `name` is like `jit-PID.dump`. Some runtimes put more behind the number.
pub(crate) fn is_jit_dump(name: &str) -> bool {
    let middle = name.strip_prefix("jit-").and_then(|rest| rest.strip_suffix(".dump"));
    middle.is_some_and(|middle| middle.starts_with(|first: char| first.is_ascii_digit()))
}

/// `1,234,567`.
pub(crate) fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `1 method`, `2 methods`.
pub(crate) fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// The value of `--time` for the two ends of a span, in seconds.
pub(crate) fn time_span(ends: [Option<f64>; 2]) -> String {
    ends.map(|end| end.map(|seconds| seconds.to_string()).unwrap_or_default()).join(",")
}

/// The first few of `items`, and how many are left out.
pub(crate) fn some_of<T: AsRef<str>>(items: &[T], most: usize) -> String {
    let shown: Vec<&str> = items.iter().take(most).map(AsRef::as_ref).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The most bytes of an input that a message quotes.
pub(crate) const LONGEST_QUOTE: usize = 400;

/// `text` from an input, short enough for a message.
pub(crate) fn clipped(text: &str) -> String {
    let end = text.floor_char_boundary(LONGEST_QUOTE);
    [&text[..end], if end < text.len() { "…" } else { "" }].concat()
}

/// The first few of `names` from an input, short enough for a message.
pub(crate) fn quoted_list(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    clipped(&some_of(&names.into_iter().collect::<Vec<_>>(), 8))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\n\u{202e}é"), "a\\u{1b}[2J\\n\\u{202e}é");
    }

    #[test]
    fn surrogate_pairs_become_one_character() {
        assert_eq!(decode(b"f\xed\xa0\xbd\xed\xb8\x80"), "f😀");
    }
}
