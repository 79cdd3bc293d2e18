//! Unwinds the copies of stacks in a recording, with the files that ran.
//!
//! This happens while the recording is read, so a file is chosen before its samples can speak
//! against it. [`forget_other_builds`] takes back what a wrong choice has led to.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::Placement;
use super::identity::Run;
use super::search;
use crate::code::unwinder::{Frame, Rule, RuleCache, Stop, UnwindTables};
use crate::code::{Elf, Locator, Wanted};
use crate::graph::{Family, Isa};
use crate::recording::{
    Caller, Contents, Ending, Location, MappedFile, Origin, Recording, Runtime, StackCopy,
    Unwinder, Verdict, Walker,
};

/// The largest copy of a stack has room for no more frames, so only a cycle gets this far.
const MOST_FRAMES: usize = 4096;

pub(crate) struct FileUnwinder<'a> {
    locator: &'a Locator,
    run: Run,
    family: Option<Family>,
    files: Vec<File>,
}

struct File {
    mapped: Arc<MappedFile>,
    /// Whether it is JIT code of ART's, which keeps no frame pointer.
    is_by_art: bool,
    tables: OnceLock<Option<Box<UnwindTables>>>,
}

impl<'a> FileUnwinder<'a> {
    /// `recording` needs no samples yet.
    pub(crate) fn new(recording: &Recording, locator: &'a Locator) -> Self {
        let file = |mapped: &Arc<MappedFile>| File {
            mapped: Arc::clone(mapped),
            is_by_art: recording.runtime_of(mapped) == Some(Runtime::Art),
            tables: OnceLock::new(),
        };
        let files = recording.files.iter().map(file).collect();
        Self { locator, run: Run::of(recording), family: recording.family, files }
    }

    fn tables(&self, location: Location) -> Option<&UnwindTables> {
        let file = &self.files[location.file as usize];
        // The search may use rayon, whose threads must not wait for each other. So two may search.
        if file.tables.get().is_none() {
            let (run, offset) = (&self.run, location.offset);
            let elf = search::find_early(&file.mapped, offset, self.family, run, self.locator);
            _ = file.tables.set(elf.map(|elf| Box::new(UnwindTables::read(elf))));
        }
        file.tables.get()?.as_deref()
    }

    fn debug_file(&self, elf: &Elf, mapped: &MappedFile) -> Option<Elf> {
        self.locator.debug_file(elf, &Wanted::new(&mapped.path_bytes, None, 0).path)
    }

    /// The rule for a frame at `location`, or why the stack ends there.
    fn rule(&self, location: Location, is_interrupted: bool, isa: Isa) -> Result<Rule<'_>, Ending> {
        let File { mapped, is_by_art, .. } = &self.files[location.file as usize];
        if !mapped.may_run(location.offset) {
            return Err(Ending::Garbage);
        }
        match mapped.contents {
            Contents::Compiled => {}
            Contents::Anonymous { .. } | Contents::JitDump { .. } if !is_by_art => {
                return Ok(Rule::FramePointer);
            }
            _ => return Err(Ending::NoUnwindRule),
        }
        match self.tables(location) {
            Some(tables) if tables.elf().isa == isa => {
                let address = tables.elf().address(location.offset).ok_or(Ending::Garbage)?;
                let debug_file = || self.debug_file(tables.elf(), mapped);
                tables.rule_at(address, is_interrupted, debug_file).ok_or(Ending::NoUnwindRule)
            }
            // The vDSO is seldom at hand. It keeps frame pointers, and on arm64 it makes no calls.
            _ if mapped.path == "[vdso]" && isa == Isa::Arm64 && !is_interrupted => {
                Ok(Rule::SignalReturn)
            }
            _ if mapped.path == "[vdso]" => Ok(Rule::FramePointer),
            _ => Err(Ending::MissingFile),
        }
    }
}

impl Unwinder for FileUnwinder<'_> {
    fn walker(&self) -> Box<dyn Walker + '_> {
        Box::new(FileWalker {
            unwinder: self,
            rules: Default::default(),
            cache: Default::default(),
        })
    }

    fn files_used(&self) -> Vec<(u32, PathBuf)> {
        let path = |file: &File| Some(file.tables.get()?.as_ref()?.elf().path.clone());
        (0..).zip(&self.files).filter_map(|(number, file)| Some((number, path(file)?))).collect()
    }
}

struct FileWalker<'a> {
    unwinder: &'a FileUnwinder<'a>,
    /// By location, and whether the frame was interrupted there.
    rules: FxHashMap<(Location, bool), Result<Rule<'a>, Ending>>,
    cache: RuleCache,
}

impl Walker for FileWalker<'_> {
    fn walk(
        &mut self,
        stack: &StackCopy,
        locate: &mut dyn FnMut(u64) -> Option<Location>,
        callers: &mut Vec<Caller>,
    ) -> Verdict {
        let mut frame = Frame::new(stack.isa, stack.pc, &stack.registers, stack.bytes);
        let (mut origin, mut was_guessed) = (Origin::Unwinding, false);
        let ending = loop {
            let is_interrupted = frame.is_interrupted();
            let rule = locate(frame.position()).map_or(Err(Ending::Garbage), |location| {
                let find = || self.unwinder.rule(location, is_interrupted, stack.isa);
                *self.rules.entry((location, is_interrupted)).or_insert_with(find)
            });
            let rule = match rule {
                Ok(rule) => rule,
                Err(Ending::Garbage) => {
                    callers.pop();
                    break Ending::Garbage;
                }
                Err(ending) => break ending,
            };
            let is_guess = matches!(rule, Rule::FramePointer);
            match frame.step(rule, &mut self.cache) {
                Ok(()) if callers.len() == MOST_FRAMES => break Ending::DepthLimit,
                Ok(()) if frame.is_interrupted() => callers.push(Caller::InterruptedAt(frame.pc())),
                Ok(()) => callers.push(Caller::ReturnsTo(frame.pc())),
                // Only at the end of a chain of frame pointers does a zero mean that it is whole.
                Err(Stop::Outermost) if !is_guess || was_guessed => break Ending::Outermost,
                Err(Stop::EndOfCopy) => break Ending::EndOfStackCopy,
                Err(_) if is_guess => break Ending::NoUnwindRule,
                Err(_) => break Ending::Garbage,
            }
            if is_guess && is_interrupted {
                origin = Origin::FramePointers;
            }
            was_guessed = is_guess;
        };
        Verdict { origin, ending }
    }
}

/// Cuts the stacks where they were unwound with a file that has turned out to be another build.
/// Returns whether there was one.
pub(crate) fn forget_other_builds(recordings: &mut [Recording], placement: &Placement) -> bool {
    let mut any = false;
    for (number, recording) in recordings.iter_mut().enumerate() {
        let is_rejected = |(index, path): &&(u32, PathBuf)| {
            let mapped = &recording.files[*index as usize];
            let mut files = placement.files.iter().filter(|file| file.recording == number);
            let file = files.find(|file| Arc::ptr_eq(&file.mapped, mapped));
            file.is_some_and(|file| {
                file.path().is_none() || file.rejected.iter().any(|it| it.0 == *path)
            })
        };
        let wrong: Vec<_> =
            recording.unwound_with.iter().filter(is_rejected).map(|it| it.0).collect();
        if !wrong.is_empty() {
            recording.cut_chains_at(&wrong);
            any = true;
        }
    }
    any
}
