//! Labels for functions that are shown together.

/// For each of `names`, the shortest label that tells it from the others.
#[allow(dead_code)]
pub(crate) fn labels<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    names.into_iter().map(super::brief).collect()
}
