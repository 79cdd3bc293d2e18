//! Kotlin's source maps, in the SMAP format of JSR 45.
//!
//! The compiler numbers the lines of inlined functions as if they followed the end of the file.
//! The stratum `Kotlin` says where each really is, and `KotlinDebug` which line made the call.

use std::ops::Range;

use rustc_hash::FxHashMap;

#[derive(Default)]
pub(super) struct Smap {
    bodies: Stratum,
    calls: Stratum,
}

#[derive(Default)]
struct Stratum {
    files: FxHashMap<u32, SourceFile>,
    /// By their first stored line.
    runs: Vec<Run>,
}

pub(super) struct SourceFile {
    pub(super) name: String,
    /// The class that it was compiled to, with dots.
    pub(super) class: String,
}

/// Stored lines that stand for consecutive lines of one file.
struct Run {
    stored: Range<u32>,
    file: u32,
    first: u32,
    /// How many stored lines stand for each.
    step: u32,
}

impl Smap {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut smap = Self::default();
        let mut lines = text.strip_prefix("SMAP")?.lines();
        let (mut stratum, mut section, mut file) = (None, "", 0);
        while let Some(line) = lines.next() {
            if let Some(name) = line.strip_prefix("*S ") {
                stratum = match name {
                    "Kotlin" => Some(&mut smap.bodies),
                    "KotlinDebug" => Some(&mut smap.calls),
                    _ => None,
                };
            }
            match (&mut stratum, section) {
                _ if line.starts_with('*') => section = line,
                (Some(stratum), "*F") => {
                    let (id, name) = line.trim_start_matches("+ ").split_once(' ')?;
                    let class = if line.starts_with('+') { lines.next()? } else { "" };
                    let source =
                        SourceFile { name: name.to_owned(), class: class.replace('/', ".") };
                    stratum.files.insert(id.parse().ok()?, source);
                }
                (Some(stratum), "*L") => stratum.runs.push(Run::parse(line, &mut file)?),
                _ => {}
            }
        }
        for stratum in [&mut smap.bodies, &mut smap.calls] {
            stratum.runs.sort_by_key(|run| run.stored.start);
        }
        (!smap.bodies.runs.is_empty()).then_some(smap)
    }

    /// The file and line that a stored line stands for.
    pub(super) fn source(&self, stored: u32) -> Option<(&SourceFile, u32)> {
        let (file, run) = self.bodies.run_of(stored)?;
        let line = run.first.checked_add((stored - run.stored.start) / run.step)?;
        // Code that the compiler made up for an inlined function is in a file that does not exist.
        (file.class != "kotlin.jvm.internal.FakeKt").then_some((file, line))
    }

    /// The call of the outermost inline function that a stored line is in.
    pub(super) fn call(&self, stored: u32) -> Option<(&SourceFile, u32)> {
        self.calls.run_of(stored).map(|(file, run)| (file, run.first))
    }
}

impl Stratum {
    fn run_of(&self, stored: u32) -> Option<(&SourceFile, &Run)> {
        let after = self.runs.partition_point(|run| run.stored.start <= stored);
        let run = self.runs[..after].last().filter(|run| run.stored.contains(&stored))?;
        Some((self.files.get(&run.file)?, run))
    }
}

impl Run {
    /// `FIRST[#FILE][,COUNT]:STORED[,STEP]`. Without a file, it is of the same as the run before.
    fn parse(line: &str, file: &mut u32) -> Option<Self> {
        fn with_number(text: &str, separator: char, default: u32) -> Option<(&str, u32)> {
            match text.split_once(separator) {
                Some((rest, number)) => Some((rest, number.parse().ok()?)),
                None => Some((text, default)),
            }
        }
        let (source, stored) = line.split_once(':')?;
        let ((source, count), (stored, step)) =
            (with_number(source, ',', 1)?, with_number(stored, ',', 1)?);
        let first;
        (first, *file) = with_number(source, '#', *file)?;
        let start: u32 = stored.parse().ok()?;
        let stored = start..start.checked_add(count.checked_mul(step)?)?;
        Some(Self { stored, file: *file, first: first.parse().ok()?, step })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_line_has_its_file_its_line_and_its_call() {
        let smap = Smap::parse(
            "SMAP\nA.kt\nKotlin\n*S Kotlin\n*F\n+ 1 A.kt\np/A\n+ 2 B.kt\nq/BKt\n+ 3 fake.kt\n\
             kotlin/jvm/internal/FakeKt\n*L\n1#1,30:1\n15#2,2:31\n7:33\n1#3:34\n*S KotlinDebug\n*F\n\
             + 1 A.kt\np/A\n*L\n24#1:31,3\n*E\n",
        )
        .unwrap();
        let source = |line| smap.source(line).map(|(file, line)| (file.class.as_str(), line));
        let call = |line| smap.call(line).map(|(_, line)| line);
        assert_eq!((source(30), call(30)), (Some(("p.A", 30)), None));
        assert_eq!((source(32), call(32)), (Some(("q.BKt", 16)), Some(24)));
        assert_eq!((source(33), call(33)), (Some(("q.BKt", 7)), Some(24)));
        assert_eq!((source(34), source(35)), (None, None));
    }
}
