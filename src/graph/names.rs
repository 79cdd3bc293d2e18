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

    /// `C.f` for Java; for C++ and Rust the path without template arguments.
    pub(crate) fn short(&self) -> String {
        if is_java(self.path) && !self.path.starts_with(DEDUPED) {
            let start = self.path.rmatch_indices('.').nth(1).map_or(0, |(at, _)| at + 1);
            return self.path[start..].to_owned();
        }
        without_templates(self.path)
    }

    /// The parameters without packages.
    pub(crate) fn short_parameters(&self) -> String {
        let parts = self.parameters.split_inclusive(['(', ' ']);
        if !is_java(self.path) {
            return without_templates(self.parameters);
        }
        parts.map(|part| part.rsplit('.').next().unwrap_or(part)).collect()
    }
}

pub(crate) const DEDUPED: &str = "[DEDUPED]";

/// The short name, with parameters: `Kernels.hash(String, int)`.
pub(crate) fn brief(full: &str) -> String {
    let name = Name::new(full);
    name.short() + &name.short_parameters()
}

/// GCC's clones (`f.part.0`), and names made of a file and an address, have dots too.
fn is_java(path: &str) -> bool {
    const CLONES: [&str; 6] = [".part.", ".isra.", ".constprop.", ".cold", ".llvm.", ".lto_priv."];
    path.contains('.')
        && !path.contains([':', '+', '@'])
        && !path.starts_with('[')
        && !CLONES.iter().any(|clone| path.contains(clone))
        || path.starts_with(DEDUPED)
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

/// Drops `<…>` after a name. Rust's `<T as Trait>::f` keeps its outer brackets.
fn without_templates(text: &str) -> String {
    let mut kept = String::new();
    let mut skipped = 0;
    let mut previous = ' ';
    for c in text.chars() {
        let follows_name = (previous.is_alphanumeric() || previous == '_' || previous == ':')
            && !kept.ends_with("operator");
        match c {
            '<' if skipped > 0 || follows_name => skipped += 1,
            '>' if skipped > 0 && previous != '-' => skipped -= 1,
            _ if skipped == 0 => kept.push(c),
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
                "ns::spmm(std::vector const&) const",
            ),
            ("(anonymous namespace)::f(int)", "(anonymous namespace)::f(int)"),
            ("<a::B<T> as c::D>::next", "<a::B as c::D>::next"),
            ("core::ptr::drop_in_place::<(u8, u8)>", "core::ptr::drop_in_place"),
            ("solve.part.0", "solve.part.0"),
            ("libc.so.6+0x1200", "libc.so.6+0x1200"),
        ] {
            assert_eq!(brief(full), expected);
        }
    }
}
