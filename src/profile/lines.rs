//! From a function to its source files and their text.

use std::sync::{Arc, OnceLock};

use super::function::Function;
use super::model::Profile;
use super::source::{Source, SourceFile};
use crate::code::source::NoText;
use crate::costs::Costs;
use crate::diagnostic::Diagnostic;
use crate::graph::{Frames, Offset};
use crate::names::{Name, shown_source};

impl<'p> Function<'p> {
    /// Adds up `sampled`, which are instructions and their costs, by their `frames`.
    pub(super) fn source_of<'a>(
        self,
        frames: Frames,
        sampled: impl Iterator<Item = (usize, &'a Costs)> + Clone,
    ) -> Box<Source> {
        Box::new(Source::new(frames, self.profile.primary_event(), sampled, |path| {
            let mut known = self.profile.lazy.source_files.lock().expect("no holder panics");
            let file = known.entry((self.file_id(), Arc::clone(path))).or_insert_with(|| {
                let shown_path = shown_source(path).into_owned();
                Arc::new(SourceFile { shown_path, text: OnceLock::new() })
            });
            Arc::clone(file)
        }))
    }

    /// The lines of a function that has no graph, where a symbol file gives them. Its sampled
    /// addresses stand for its instructions.
    pub(crate) fn source_without_graph(self) -> Option<&'p Source> {
        let symbol = self.symbol()?;
        if self.origin().is_ok() || self.costs().is_empty() || self.code_file().path().is_none() {
            return None;
        }
        Some(self.record().source.get_or_init(|| {
            let hits: Vec<&(Offset, Costs)> =
                self.placed_symbols().flat_map(|it| &it.hits).collect();
            let offsets: Vec<Offset> = hits.iter().map(|&&(offset, _)| offset).collect();
            let frames = self.code_file().frames_at(symbol, &offsets);
            self.source_of(frames, hits.iter().map(|(_, costs)| costs).enumerate())
        }))
    }

    /// If R8 merged several methods into this one, the index among its names of the one that an
    /// instruction is from.
    pub(super) fn merged_part(self, frames: &Frames, instruction: usize) -> Option<usize> {
        if self.mapping().is_none() || self.names().len() < 2 {
            return None;
        }
        let outermost = Name::new(&frames.stack(instruction).last()?.function).path;
        self.names().iter().position(|name| Name::new(name).path == outermost)
    }

    /// The lines of `file`, which its frames know as `path`, if they may be shown.
    pub(crate) fn source_text(self, path: &str, file: &'p SourceFile) -> Option<&'p [String]> {
        let read = || {
            let folders = &self.profile.source_folders;
            let found = if self.is_managed() || self.is_bytecode() {
                folders.java_text(path, || self.profile.java_lines(path))
            } else {
                folders.text(path, self.code_file().found())
            };
            if let Err(reason) = &found
                && *reason != NoText::NotFound
            {
                self.profile.remark(Diagnostic::SourceWithheld(reason.clone()));
            }
            found
        };
        Some(&file.text.get_or_init(read).as_ref().ok()?.lines)
    }
}

impl Profile {
    /// The lines of a Java or Kotlin file that the hottest methods have code from. One method's few
    /// lines could all fit an edited file by chance.
    fn java_lines(&self, path: &str) -> Vec<(u32, String)> {
        const MOST_METHODS: usize = 256;
        let managed = self.functions().filter(|it| it.is_managed() && it.is_sampled());
        let methods = managed.take(MOST_METHODS).filter_map(Function::method);
        let interpreted = self.interpreted().into_iter().take(MOST_METHODS);
        let sources = methods
            .map(|it| it.source())
            .chain(interpreted.filter_map(|it| it.0.interpreted_source()));
        let frames = sources.flat_map(|source| source.frames.all());
        frames
            .filter(|frame| frame.file.as_deref() == Some(path))
            .filter_map(|it| Some((it.line?, Name::new(&it.function).bare())))
            .collect()
    }
}
