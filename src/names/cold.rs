//! The names that compilers give to the cold parts of a function.

/// The name of the function that `name` is a part of, if it is one: `f` for `f.cold`, `f.cold.2`,
/// `f.__part.2`, and for the demangled `f() [clone .cold]`.
pub(crate) fn without_cold_suffix(name: &[u8]) -> Option<&[u8]> {
    let (name, opening) = match name.strip_suffix(b"]") {
        Some(name) => (name, &b" [clone "[..]),
        None => (name, &b""[..]),
    };
    let digits = name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let owner = match &name[..name.len() - digits] {
        name if digits == 0 => name.strip_suffix(b".cold"),
        name => name.strip_suffix(b".cold.").or_else(|| name.strip_suffix(b".__part.")),
    };
    owner?.strip_suffix(opening)
}
