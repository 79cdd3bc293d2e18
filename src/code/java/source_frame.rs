//! A position in Java or Kotlin source.

/// A [`Frame`](crate::graph::Frame) that is not yet in a tree.
#[derive(Clone)]
pub(super) struct SourceFrame {
    /// `a.b.C.f`
    pub(super) function: String,
    pub(super) file: Option<String>,
    pub(super) line: Option<u32>,
    pub(super) approximate: bool,
}

/// `a/b/File.kt` for a class of the package `a.b`. Tools also put words there that name no file.
pub(super) fn path(class: &str, file: &str) -> Option<String> {
    let file = crate::text::file_name(file);
    let package = &class[..class.rfind('.').map_or(0, |dot| dot + 1)];
    file.contains('.').then(|| package.replace('.', "/") + file)
}
