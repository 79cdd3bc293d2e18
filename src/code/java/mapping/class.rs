//! What a mapping says of one class of the dex.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::line::{self, Line, MethodLine, Note, Original};

/// Frames that are inlined deeper are left out.
const DEEPEST: usize = 64;

#[derive(Default)]
pub(super) struct Class<'a> {
    /// By obfuscated name, which overloads share. In the mapping's order.
    pub(super) methods: FxHashMap<&'a str, Vec<Stretch<'a>>>,
    /// The original name of each obfuscated one, perhaps with a class in front.
    pub(super) fields: FxHashMap<&'a str, Vec<&'a str>>,
    synthesized: FxHashSet<Original<'a>>,
    outlines: FxHashSet<Original<'a>>,
}

/// Lines of a method in the dex that all came through the same calls.
pub(super) struct Stretch<'a> {
    /// `None` stands for all.
    pub(super) lines: Option<(u32, u32)>,
    /// Innermost first, and never empty.
    pub(super) origins: SmallVec<[Origin<'a>; 1]>,
    /// The method's descriptor in the dex, where the mapping states it.
    pub(super) descriptor: Option<&'a str>,
    /// See [`Note::OutlineCallsite`].
    pub(super) outline_lines: Vec<(u32, u32)>,
}

#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    pub(super) method: Original<'a>,
    /// The first and the last. `None` if they are those in the dex.
    pub(super) lines: Option<(u32, u32)>,
    /// Whether this very line of the mapping has the note.
    is_synthesized: bool,
}

impl<'a> Stretch<'a> {
    /// The method that the others were inlined into.
    pub(super) fn outermost(&self) -> Original<'a> {
        self.origins[self.origins.len() - 1].method
    }

    /// The line of `origin` for a `line` of the dex. 0 is unknown.
    pub(super) fn original_line(&self, origin: &Origin, line: u32) -> u32 {
        let offset = self.lines.map_or(0, |(first, _)| line.saturating_sub(first));
        origin.lines.map_or(line, |(first, last)| first.saturating_add(offset).min(last.max(first)))
    }
}

impl<'a> Class<'a> {
    /// `text` is what follows the line of the class that was called `name`.
    pub(super) fn parse(name: &'a str, text: &'a [u8]) -> Self {
        let mut class = Self::default();
        // The obfuscated name and the method of the line that notes refer to.
        let mut above = None;
        for line in lines(text).filter_map(|line| line::parse(line, name)) {
            match line {
                Line::Method(line) => {
                    let follows_same = above.is_some_and(|(name, _)| name == line.obfuscated);
                    above = Some((line.obfuscated, line.method));
                    class.add(&line, follows_same);
                }
                Line::Field { original, obfuscated } => {
                    above = None;
                    class.fields.entry(obfuscated).or_default().push(original);
                }
                Line::Note(note) => {
                    if let Some((obfuscated, method)) = above {
                        class.annotate(obfuscated, method, note);
                    }
                }
            }
        }
        class.methods.values_mut().for_each(|stretches| spread_descriptors(stretches));
        class
    }

    fn add(&mut self, line: &MethodLine<'a>, follows_same: bool) {
        let lines = line.first_original.map(|first| (first, line.last_original.unwrap_or(first)));
        let origin = Origin { method: line.method, lines, is_synthesized: false };
        let stretches = self.methods.entry(line.obfuscated).or_default();
        // Two methods on one line of source repeat a range too, but only a caller has a single line.
        let is_caller = line.lines.is_some() && lines.is_some() && line.last_original.is_none();
        match stretches.last_mut() {
            Some(inner) if follows_same && is_caller && inner.lines == line.lines => {
                if inner.origins.len() == DEEPEST {
                    inner.origins.remove(0);
                }
                inner.origins.push(origin);
            }
            _ => stretches.push(Stretch {
                lines: line.lines,
                origins: smallvec![origin],
                descriptor: None,
                outline_lines: Vec::new(),
            }),
        }
    }

    fn annotate(&mut self, obfuscated: &str, method: Original<'a>, note: Note<'a>) {
        let Some(stretch) = self.methods.get_mut(obfuscated).and_then(|all| all.last_mut()) else {
            return;
        };
        match note {
            Note::Synthesized => {
                self.synthesized.insert(method);
                if let Some(origin) = stretch.origins.last_mut() {
                    origin.is_synthesized = true;
                }
            }
            Note::Outline => drop(self.outlines.insert(method)),
            Note::ResidualSignature { signature } => stretch.descriptor = Some(signature),
            Note::OutlineCallsite { positions } => {
                let parse = |(inner, outer): (&str, u32)| Some((inner.parse().ok()?, outer));
                stretch.outline_lines = positions.into_iter().filter_map(parse).collect();
                stretch.outline_lines.sort_unstable();
            }
            Note::SourceFile { .. } => {}
        }
    }

    /// Whether R8 made the method of `origin`. It says so only once, and the method may be called
    /// like a real one that it has inlined, but it has no lines. Of those that R8 inlined in turn it
    /// says nothing, so they are known by their names.
    pub(super) fn is_synthesized(&self, origin: &Origin<'a>) -> bool {
        let method = &origin.method;
        origin.is_synthesized
            || matches!(origin.lines, Some((0, _))) && self.synthesized.contains(method)
            || ["$$ExternalSynthetic", "$$InternalSynthetic"]
                .iter()
                .any(|it| method.class.contains(it))
            || ["$r8$", "-$$Nest$"].iter().any(|start| method.name.starts_with(start))
    }

    pub(super) fn is_outline(&self, method: &Original<'a>) -> bool {
        self.outlines.contains(method)
    }
}

/// R8 states a descriptor once. It holds for the method's later stretches, among which are those
/// of its namesakes in the classes that were merged with this one.
fn spread_descriptors(stretches: &mut [Stretch]) {
    let mut known = FxHashMap::default();
    let mut previous: Option<(Original, Option<&str>)> = None;
    for stretch in stretches {
        let method = stretch.outermost();
        let of_namesake = previous
            .filter(|(above, _)| Original { class: method.class, ..*above } == method)
            .and_then(|(_, descriptor)| descriptor);
        stretch.descriptor = stretch.descriptor.or(known.get(&method).copied()).or(of_namesake);
        known.extend(stretch.descriptor.map(|descriptor| (method, descriptor)));
        previous = Some((method, stretch.descriptor));
    }
}

/// The source file that is named before a class's first member.
pub(super) fn source_file(text: &[u8]) -> Option<Cow<'_, str>> {
    let lines = lines(text).map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    lines.take_while(|line| line.starts_with(b"#")).find_map(|note| match line::parse(note, "")? {
        Line::Note(Note::SourceFile { file_name }) => Some(file_name),
        _ => None,
    })
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n')
}
