//! The parts of a function's name that a compiler makes up, and that differ between builds.

use crate::names::{Name, without_cold_suffix};

/// What GCC and LLVM append, after a dot and mostly before a number, to the name of a function
/// that they specialised, split or made unique.
const SUFFIXES: [&str; 13] = [
    "constprop",
    "isra",
    "part",
    "cold",
    "clone",
    "lto_priv",
    "localalias",
    "llvm",
    "__uniq",
    "__part",
    "specialized",
    "argprom",
    "argelim",
];

/// The name of the function in the source: `f` for `f.part.0.cold` and for `f::h0123456789abcdef`.
pub(super) fn source_name(mut name: &str) -> &str {
    while let Some(shorter) = without_last_suffix(name).filter(|shorter| !shorter.is_empty()) {
        name = shorter;
    }
    name
}

/// Whether `name` is that of the seldom run blocks that a compiler moved out of a function.
pub(super) fn is_cold_part(name: &str) -> bool {
    source_name(name) != name && without_cold_suffix(name.as_bytes()).is_some()
}

/// Whether a compiler tells the function from its siblings by counting them, so that adding one
/// renames the others.
pub(super) fn is_numbered(name: &str) -> bool {
    ["lambda$", "lambda-", "Lambda", "{lambda(", "{closure#", "$_", ".func", "_omp_fn"]
        .iter()
        .any(|mark| name.contains(mark))
}

fn without_last_suffix(name: &str) -> Option<&str> {
    // The GNU demangler writes `f(int) [clone .isra.0]`, and LLVM's `f(int) (.isra.0)`.
    if name.ends_with(']') {
        return name.rsplit_once(" [clone .").map(|(function, _)| function);
    }
    if name.ends_with(')') {
        let (function, suffix) = name.rsplit_once(" (.")?;
        return (!suffix.starts_with('.')).then_some(function);
    }
    if let Some((function, hash)) = name.rsplit_once("::h")
        && hash.len() == 16
        && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
    {
        return Some(function);
    }
    let (rest, last) = name.rsplit_once('.')?;
    if last.bytes().all(|byte| byte.is_ascii_digit()) {
        let (function, suffix) = rest.rsplit_once('.')?;
        return SUFFIXES.contains(&suffix).then_some(function);
    }
    // A Java method may be called `cold` or `clone`.
    (SUFFIXES.contains(&last) && !Name::new(name).is_java()).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_compiler_appends_is_dropped() {
        for (name, source) in [
            ("hot.constprop.0.isra.0", "hot"),
            ("hot.part.0.cold", "hot"),
            ("hot.cold.1", "hot"),
            ("hot.lto_priv.2", "hot"),
            ("hot.__uniq.2074.llvm.1234567", "hot"),
            ("ns::f(int) [clone .isra.0] [clone .cold]", "ns::f(int)"),
            ("ns::f(int) (.llvm.77)", "ns::f(int)"),
            ("core::fmt::write::h0123456789abcdef.llvm.9", "core::fmt::write"),
        ] {
            assert_eq!(source_name(name), source);
        }
        for name in ["a.b.C.clone", "shop.Cart.cold", "main.init.0", "libc.so.6+0x10", "f (...)"] {
            assert_eq!(source_name(name), name);
        }
    }
}
