//! The parts of a Java, C++ or Rust function's name.

/// A name cut where people cut it: `int a.b.C.f(int)` is `a.b.C.f` and `(int)`.
#[derive(Clone, Copy)]
pub(crate) struct Name<'a> {
    /// Without a Java return type. This is all that mini debug info keeps.
    pub(crate) path: &'a str,
    /// With their parentheses and what follows them.
    pub(crate) parameters: &'a str,
}

impl<'a> Name<'a> {
    pub(crate) fn new(full: &'a str) -> Self {
        let (path, parameters) = full.split_at(parameters_start(full).unwrap_or(full.len()));
        let path = match path.split_once(' ') {
            Some((result, method)) if is_java(path) && result != DEDUPED => method,
            _ => path,
        };
        Self { path, parameters }
    }

    pub(crate) fn is_java(&self) -> bool {
        is_java(self.path)
    }

    /// A Java method's class and its own name.
    pub(crate) fn class_and_method(&self) -> (&'a str, &'a str) {
        self.path.rsplit_once('.').unwrap_or(("", self.path))
    }

    /// `C.f` for Java. For C++ and Rust, the path with only its shortest template arguments, which
    /// are what tells `Vec<int>` from `Vec<float>`.
    pub(crate) fn short(&self) -> String {
        self.shortened(SHORT_ARGUMENTS)
    }

    /// The same without any, as people type it.
    pub(crate) fn bare(&self) -> String {
        self.shortened(0)
    }

    fn shortened(&self, longest_arguments: usize) -> String {
        if is_java(self.path) && !self.path.starts_with(DEDUPED) {
            let start = self.path.rmatch_indices('.').nth(1).map_or(0, |(at, _)| at + 1);
            return self.path[start..].to_owned();
        }
        let path = without_templates(self.path, longest_arguments);
        implementation(&path)
            .map_or_else(|| path.clone(), |(own_type, _, rest)| [own_type, rest].concat())
    }

    /// `Trait::f` for Rust's `<Type as Trait>::f`.
    pub(crate) fn by_trait(&self) -> Option<String> {
        let path = without_templates(self.path, 0);
        implementation(&path).and_then(|(_, of_trait, rest)| Some([of_trait?, rest].concat()))
    }

    /// Whether it belongs to C++'s or Rust's standard library, where users do not look for a fault.
    pub(crate) fn is_library(&self) -> bool {
        let path = self.path.trim_start_matches(['<', '&']);
        ["std::", "core::", "alloc::", "__", "_M_", "_S_"]
            .iter()
            .any(|start| path.starts_with(start))
    }

    /// The parameters without packages.
    pub(crate) fn short_parameters(&self) -> String {
        let parts = self.parameters.split_inclusive(['(', ' ']);
        if !is_java(self.path) {
            return without_templates(self.parameters, 0);
        }
        parts.map(|part| part.rsplit('.').next().unwrap_or(part)).collect()
    }
}

const SHORT_ARGUMENTS: usize = 16;
pub(crate) const DEDUPED: &str = "[DEDUPED]";

/// The short name, with parameters: `Kernels.hash(String, int)`.
pub(crate) fn brief(full: &str) -> String {
    let name = Name::new(full);
    name.short() + &name.short_parameters()
}

/// The clones of a C function (`f.part.0`, `f.cold`), and names made of a file and an address, have
/// dots too. No part of a Java name is a number.
fn is_java(path: &str) -> bool {
    let is_number = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let is_clone = path.split('.').any(is_number)
        || path.split_once('.').is_some_and(|(name, rest)| rest == "cold" && !name.contains(' '));
    let is_native = path.contains("::") || path.contains("+0x") || path.starts_with('[');
    path.contains('.') && !is_clone && !is_native || path.starts_with(DEDUPED)
}

/// The parenthesis that the last one closes. Earlier ones belong to a namespace or a lambda.
fn parameters_start(full: &str) -> Option<usize> {
    let close = full.rfind(')').filter(|&at| !full[at..].contains([':', '>']))?;
    let mut depth = 0;
    full.as_bytes()[..=close].iter().rposition(|&byte| {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        depth == 0
    })
}

/// The type, the trait and the rest of Rust's `<Type as Trait>::f`.
fn implementation(path: &str) -> Option<(&str, Option<&str>, &str)> {
    let mut depth = 0;
    let close = path.strip_prefix('<')?.bytes().position(|byte| {
        depth += i32::from(byte == b'<') - i32::from(byte == b'>');
        depth < 0
    })?;
    let (inside, rest) = (&path[1..=close], &path[close + 2..]);
    Some(
        inside
            .rsplit_once(" as ")
            .map_or((inside, None, rest), |(own, of_trait)| (own, Some(of_trait), rest)),
    )
}

/// Drops each `<…>` after a name that holds more than `longest` bytes.
fn without_templates(text: &str, longest: usize) -> String {
    let mut kept = String::new();
    let (mut depth, mut opened, mut previous) = (0, 0, ' ');
    for (at, c) in text.char_indices() {
        let follows_name = (previous.is_alphanumeric() || previous == '_' || previous == ':')
            && !kept.ends_with("operator");
        match c {
            '<' if depth == 0 && follows_name => (depth, opened) = (1, at),
            '<' if depth > 0 => depth += 1,
            '>' if depth > 0 && previous != '-' => {
                depth -= 1;
                kept.push_str(if depth == 0 && at - opened <= longest {
                    &text[opened..=at]
                } else {
                    ""
                });
            }
            _ if depth == 0 => kept.push(c),
            _ => {}
        }
        previous = c;
    }
    kept.replace("::::", "::").trim_end_matches(':').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brief_names() {
        for (full, expected) in [
            ("long a.b.K.hash(java.lang.String, int)", "K.hash(String, int)"),
            ("void a.b.M$Ring.<init>(a.b.M)", "M$Ring.<init>(M)"),
            ("a.b.K.fib", "K.fib"),
            ("[DEDUPED] a.b.C.?", "[DEDUPED] a.b.C.?"),
            (
                "ns::spmm<float>(std::vector<int> const&) const",
                "ns::spmm<float>(std::vector const&) const",
            ),
            ("(anonymous namespace)::f(int)", "(anonymous namespace)::f(int)"),
            ("<a::B<T> as c::D>::next", "a::B<T>::next"),
            ("core::ptr::drop_in_place::<(alloc::string::String, u8)>", "core::ptr::drop_in_place"),
            ("solve.part.0", "solve.part.0"),
            ("solve.cold", "solve.cold"),
            ("a.cold.Flow shop.part.Cart.coldStart()", "Cart.coldStart()"),
            ("libc.so.6+0x1200", "libc.so.6+0x1200"),
        ] {
            assert_eq!(brief(full), expected);
        }
    }
}
