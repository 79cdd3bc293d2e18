//! A full name, cut into its parts by the rules of its language.

use super::brackets::split_parameters;
use super::detail::{ParameterDetail, PathDetail};
use super::java::DEDUPED;
use super::{dotnet, go, java, native, script};

/// A name cut where people cut it: `int a.b.C.f(int)` is `a.b.C.f` and `(int)`.
#[derive(Clone, Copy)]
pub(crate) struct Name<'a> {
    /// Without a return type. This is all that mini debug info keeps of a Java method.
    pub(crate) path: &'a str,
    /// With their parentheses and what follows them. For a script, where it was written.
    pub(crate) parameters: &'a str,
    pub(super) language: Language,
}

/// Symbols do not say which language they are in, so it is read from their shape.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    DotNet,
    Go,
    Java,
    /// C, C++, Rust, and whatever fits no other.
    Native,
    Script,
}

impl<'a> Name<'a> {
    pub(crate) fn new(full: &'a str) -> Self {
        if let Some((path, parameters)) = script::split(full) {
            return Self { path, parameters, language: Language::Script };
        }
        if go::is_function(full) && (full.contains(['/', '(', '[']) || !native::is_clone(full)) {
            return Self { path: full, parameters: "", language: Language::Go };
        }
        let (path, parameters) = split_parameters(full);
        // Code without a symbol is named after its file and address, and file names have dots.
        let is_native = || path.contains("+0x") || native::is_clone(path);
        let (path, language) = if let Some(method) = dotnet::method(path) {
            (method, Language::DotNet)
        } else if java::is_method(path, parameters) && !is_native() || path.starts_with(DEDUPED) {
            (java::without_return_type(path, parameters), Language::Java)
        } else {
            (path, Language::Native)
        };
        Self { path, parameters, language }
    }

    pub(crate) fn is_java(&self) -> bool {
        self.language == Language::Java
    }

    /// A Java method's class and its own name.
    pub(crate) fn class_and_method(&self) -> (&'a str, &'a str) {
        self.path.rsplit_once('.').unwrap_or(("", self.path))
    }

    /// The path without a package, and with only its short generic arguments: `C.f`,
    /// `ns::spmm<float>`.
    pub(crate) fn short(&self) -> String {
        self.shown_path(PathDetail::Short)
    }

    /// The same without any generic arguments, as people type it.
    pub(crate) fn bare(&self) -> String {
        self.shown_path(PathDetail::Bare)
    }

    pub(super) fn label(&self, (path, parameters): (PathDetail, ParameterDetail)) -> String {
        self.shown_path(path) + &self.shown_parameters(parameters)
    }

    pub(super) fn shown_path(&self, detail: PathDetail) -> String {
        match self.language {
            Language::DotNet => dotnet::path(self.path, detail),
            Language::Go => go::path(self.path, detail),
            Language::Java => java::path(self.path, detail).to_owned(),
            Language::Native => native::path(self.path, detail),
            Language::Script => script::path(self.path, detail).to_owned(),
        }
    }

    pub(super) fn shown_parameters(&self, detail: ParameterDetail) -> String {
        match self.language {
            Language::DotNet => dotnet::parameters(self.parameters, detail),
            Language::Go => String::new(),
            Language::Java => java::parameters(self.parameters, detail),
            Language::Native => native::parameters(self.parameters, detail),
            Language::Script => script::position(self.parameters, detail),
        }
    }
}

/// The label of a function that is shown alone: `Kernels.hash(String, int)`.
pub(crate) fn brief(full: &str) -> String {
    Name::new(full).label((PathDetail::Short, ParameterDetail::Short))
}
