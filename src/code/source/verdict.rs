//! Whether a file's text is the text that was compiled.
//!
//! A checksum settles it. Without one, the text must have code and function names where the debug
//! info has them. Ages say little, since copies and checkouts get new ones.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use super::folder::{AS_COMPILED, Candidate, Folder, NEIGHBOUR, is_java};
use super::text::Text;
use crate::code::source_evidence::SourceEvidence;
use crate::code::{Identity, Mismatch};

/// The languages whose columns are known to point at tokens. A parser generator's input, for one,
/// gets the columns of the generated file.
const WITH_COLUMNS: [&str; 12] =
    ["c", "h", "cc", "hh", "cpp", "hpp", "cxx", "hxx", "tcc", "inl", "inc", "rs"];

/// So many columns do not fit another file by chance.
const CONVINCING_COLUMNS: usize = 8;

/// A source file as the program knows it.
pub(super) struct Compiled<'a> {
    pub(super) file: &'a str,
    pub(super) evidence: SourceEvidence,
    pub(super) program: Option<&'a Path>,
}

/// `None` if the candidate is some other file of the same name, which is not worth a word.
pub(super) fn judge(
    compiled: &Compiled,
    folder: &Folder,
    candidate: &Candidate,
    text: &Text,
) -> Option<Identity> {
    let Compiled { file, evidence, .. } = compiled;
    if !evidence.checksums.is_empty() && evidence.checksums.iter().all(|it| text.has_checksum(it)) {
        return Some(Identity::Verified);
    }
    let is_moved = candidate.closeness != AS_COMPILED && !is_java(file);
    if is_java(file) && !is_in_package(file, candidate, text)
        || is_moved && belongs_to_namesake(compiled, folder, candidate)
    {
        return None;
    }
    let fit = Fit::of(compiled, text);
    let mismatch = if !evidence.checksums.is_empty() {
        Some(Mismatch::Checksum)
    } else if fit.misses > 0 {
        Some(Mismatch::Lines)
    } else if !is_moved && !is_java(file) && was_edited(compiled, &candidate.path) {
        Some(Mismatch::Edited)
    } else {
        None
    };
    if let Some(mismatch) = mismatch {
        return (!is_moved || !evidence.in_library).then_some(Identity::AnotherBuild(mismatch));
    }
    // Any folder can hold a `util.c`, so it takes more than the lack of a contradiction.
    let holds_program = || {
        let program = compiled.program.and_then(|program| program.canonicalize().ok());
        program.is_some_and(|program| program.starts_with(&folder.root))
    };
    let is_plausible = || {
        (fit.is_convincing || !evidence.in_library && (folder.is_chosen || holds_program()))
            && (folder.is_chosen || !differs_from_original(compiled, text))
    };
    (!is_moved || is_plausible()).then_some(Identity::Unverified)
}

/// How well a text agrees with the positions and functions in the debug info.
struct Fit {
    misses: usize,
    is_convincing: bool,
}

impl Fit {
    fn of(Compiled { file, evidence, .. }: &Compiled, text: &Text) -> Self {
        let extension = file.rsplit('.').next().unwrap_or_default();
        let has_columns = WITH_COLUMNS.contains(&extension);
        let (mut misses, mut columns, mut names, mut lost_names) = (0, 0, 0, 0);
        for &(line, column) in &evidence.positions {
            // Code that stands for a whole file gets line 1. Kotlin gives lines past the end to what
            // it inlines, and can give the line of a declaration's comment to what it generates.
            if line <= 1 || extension == "kt" && !text.is_blank(line) {
                continue;
            }
            let column = if has_columns { column } else { 0 };
            if !text.has_code_at(line, column) {
                misses += 1;
            } else if column > 0 {
                columns += 1;
            }
        }
        // A method's code starts below its header. One added import is enough to move it there.
        let on_header = |(line, method): &&(u32, String)| text.is_bare_header(*line, method);
        misses += evidence.statements.iter().filter(on_header).count();
        for function in &evidence.functions {
            match text.declares(function) {
                Some(true) => names += 1,
                Some(false) => lost_names += 1,
                None => {}
            }
        }
        // Among many functions there can be one that a macro has renamed beyond recognition.
        misses += lost_names - lost_names.min(names / 20);
        Self { misses, is_convincing: names > 1 || columns >= CONVINCING_COLUMNS }
    }
}

/// Whether `text` is of the package in `file`, and has its class if it does not have its name.
fn is_in_package(file: &str, candidate: &Candidate, text: &Text) -> bool {
    let (package, name) = file.rsplit_once('/').unwrap_or(("", file));
    let class = name.split('.').next().unwrap_or(name);
    text.package_path() == package
        && (candidate.closeness != NEIGHBOUR || text.declares_class(class))
}

/// Whether the program has another source file for which this is the closer candidate.
fn belongs_to_namesake(compiled: &Compiled, folder: &Folder, candidate: &Candidate) -> bool {
    let is_closer =
        |other: &Candidate| other.path == candidate.path && other.closeness > candidate.closeness;
    compiled.evidence.namesakes.iter().any(|file| folder.candidates(file).iter().any(is_closer))
}

fn built(compiled: &Compiled) -> Option<SystemTime> {
    fs::metadata(compiled.program?).ok()?.modified().ok()
}

/// An edit can leave every token in its place. So the very file that was compiled must be no newer
/// than the program, unless its whole folder is newer, as after a fresh checkout.
fn was_edited(compiled: &Compiled, path: &Path) -> bool {
    let is_newer = |time: std::io::Result<SystemTime>| {
        time.ok().zip(built(compiled)).is_some_and(|(time, built)| time > built)
    };
    is_newer(fs::metadata(path).and_then(|file| file.modified()))
        && !path.parent().is_some_and(|it| is_newer(fs::metadata(it).and_then(|it| it.created())))
}

/// Whether the file that was compiled is still in its place, unchanged, and has another size.
fn differs_from_original(compiled: &Compiled, text: &Text) -> bool {
    let original = Path::new(compiled.file);
    if original.is_relative() {
        return false;
    }
    let Ok(metadata) = original.metadata() else { return false };
    metadata.modified().ok().zip(built(compiled)).is_some_and(|(written, built)| written <= built)
        && !text.has_size(metadata.len())
}
