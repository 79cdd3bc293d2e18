//! What compiled code remembers of a source file.

#[derive(Default)]
pub(crate) struct SourceEvidence {
    /// The MD5 of the file as each unit saw it. Clang writes one with DWARF 5; GCC does not.
    pub(crate) checksums: Vec<[u8; 16]>,
    /// The lines and columns that have code. Both count from 1, and column 0 is unknown.
    pub(crate) positions: Vec<(u32, u32)>,
    pub(crate) functions: Vec<Declaration>,
    /// For Java and Kotlin, the lines that have code, each with its method, as `Class.method`.
    pub(crate) statements: Vec<(u32, String)>,
    /// The program's other source files of the same name.
    pub(crate) namesakes: Vec<String>,
    pub(crate) in_library: bool,
}

/// A function, and the line that has its name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Declaration {
    pub(crate) line: u32,
    pub(crate) name: String,
}
