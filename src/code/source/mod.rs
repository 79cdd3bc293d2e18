//! Source text: finds the file that a frame names, and checks that it is the one that was compiled.
//!
//! Debug info may come from anyone, so only files under the user's folders are ever read.

mod folder;
mod text;
mod verdict;

use std::cell::LazyCell;
use std::path::PathBuf;

use super::source_evidence::SourceEvidence;
use super::{CodeSource, Identity, Mismatch};
use folder::Folder;
use verdict::{Compiled, judge};

/// The folders whose source text may be read.
#[derive(Default)]
pub(crate) struct SourceFolders(Vec<Folder>);

pub(crate) struct SourceText {
    pub(crate) path: PathBuf,
    /// A Kotlin frame can name a line past their end, so they are to be read with `get`.
    pub(crate) lines: Vec<String>,
}

/// Why a file has no text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum NoText {
    NotFound,
    AnotherBuild(PathBuf, Mismatch),
    /// These two differ, and either could be the file, as in two variants of an app.
    Ambiguous(PathBuf, PathBuf),
}

impl SourceFolders {
    pub(crate) fn new<'a>(folders: impl Iterator<Item = &'a PathBuf>) -> Self {
        Self(folders.filter_map(|folder| Folder::open(folder)).collect())
    }

    /// The text of `file`, which is that of a frame of `code`. The first folder that has it wins.
    pub(crate) fn text(
        &self,
        file: &str,
        code: Option<&dyn CodeSource>,
    ) -> Result<SourceText, NoText> {
        self.find(file, || Compiled {
            file,
            evidence: code.map(|code| code.source_evidence(file)).unwrap_or_default(),
            program: code.and_then(|code| code.paths().first().copied()),
        })
    }

    /// The same for a Java or Kotlin file, of which it is known only which lines have code, and of
    /// which methods.
    pub(crate) fn java_text(
        &self,
        file: &str,
        statements: impl FnOnce() -> Vec<(u32, String)>,
    ) -> Result<SourceText, NoText> {
        self.find(file, || {
            let statements = statements();
            let positions = statements.iter().map(|&(line, _)| (line, 0)).collect();
            Compiled {
                file,
                evidence: SourceEvidence { positions, statements, ..Default::default() },
                program: None,
            }
        })
    }

    fn find<'a>(
        &self,
        file: &str,
        compiled: impl FnOnce() -> Compiled<'a>,
    ) -> Result<SourceText, NoText> {
        // Evidence costs far more than a search, and most files are not at hand.
        let compiled = LazyCell::new(compiled);
        let mut reason = NoText::NotFound;
        for folder in &self.0 {
            let mut best: Option<(usize, SourceText)> = None;
            for candidate in folder.candidates(file) {
                if best.as_ref().is_some_and(|(closeness, _)| *closeness > candidate.closeness) {
                    break;
                }
                let Some(text) = text::Text::read(&candidate.path) else { continue };
                let path = candidate.path.clone();
                match (judge(&compiled, folder, &candidate, &text), &best) {
                    (None, _) => {}
                    (Some(Identity::AnotherBuild(mismatch)), _) => {
                        if reason == NoText::NotFound {
                            reason = NoText::AnotherBuild(path, mismatch);
                        }
                    }
                    (Some(_), None) => {
                        let found = SourceText { path, lines: text.into_lines() };
                        best = Some((candidate.closeness, found));
                    }
                    (Some(_), Some((_, first))) => {
                        if first.lines != text.into_lines() {
                            return Err(NoText::Ambiguous(first.path.clone(), path));
                        }
                    }
                }
            }
            if let Some((_, found)) = best {
                return Ok(found);
            }
        }
        Err(reason)
    }
}
