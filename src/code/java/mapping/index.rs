//! Finds a mapping's classes. A large app has hundreds of megabytes of them and a profile touches
//! few, so each is parsed only when it is asked for.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::class::{self, Class};
use super::kotlin::FakeLines;
use super::line::class_names;

/// Classes beyond these limits keep their obfuscated names.
const MOST_CLASSES: usize = 1 << 21;
const LARGEST_CLASS: usize = 32 << 20;

pub(super) struct Index<'a> {
    classes: Vec<Entry<'a>>,
    by_obfuscated: FxHashMap<&'a str, u32>,
    by_original: FxHashMap<&'a str, u32>,
}

pub(super) struct Entry<'a> {
    pub(super) original: &'a str,
    obfuscated: &'a str,
    /// The lines of its members.
    text: &'a [u8],
    parsed: OnceLock<Box<Class<'a>>>,
    fake_lines: OnceLock<Box<FakeLines<'a>>>,
}

impl<'a> Index<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        // Only a class's line starts with a name.
        let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', text).map(|at| at + 1));
        let mut starts = starts
            .filter(|&at| text.get(at).is_some_and(|byte| !b" \t\r\n#".contains(byte)))
            .peekable();
        let mut classes = Vec::new();
        while classes.len() < MOST_CLASSES
            && let Some(start) = starts.next()
        {
            let whole = &text[start..starts.peek().copied().unwrap_or(text.len())];
            let (line, text) = whole.split_at(memchr::memchr(b'\n', whole).unwrap_or(whole.len()));
            if let Some((original, obfuscated)) = class_names(line) {
                let text = if text.len() <= LARGEST_CLASS { text } else { &[] };
                let (parsed, fake_lines) = Default::default();
                classes.push(Entry { original, obfuscated, text, parsed, fake_lines });
            }
        }
        Self {
            by_obfuscated: classes.iter().map(|class| class.obfuscated).zip(0..).collect(),
            by_original: classes.iter().map(|class| class.original).zip(0..).collect(),
            classes,
        }
    }

    /// The class that has this name in the dex.
    pub(super) fn class(&self, obfuscated: &str) -> Option<&Entry<'a>> {
        Some(&self.classes[*self.by_obfuscated.get(obfuscated)? as usize])
    }

    /// The class that had this name. One that R8 removed is listed only if it was inlined.
    pub(super) fn class_once_named(&self, original: &str) -> Option<&Entry<'a>> {
        Some(&self.classes[*self.by_original.get(original)? as usize])
    }

    /// A type of the dex, which may be an array, as it was.
    pub(super) fn original_type(&self, obfuscated: &str) -> String {
        let (element, brackets) =
            obfuscated.split_at(obfuscated.find('[').unwrap_or(obfuscated.len()));
        [self.class(element).map_or(element, |class| class.original), brackets].concat()
    }
}

impl<'a> Entry<'a> {
    pub(super) fn members(&self) -> &Class<'a> {
        self.parsed.get_or_init(|| Box::new(Class::parse(self.original, self.text)))
    }

    pub(super) fn fake_lines(&self) -> &FakeLines<'a> {
        self.fake_lines.get_or_init(|| Box::new(FakeLines::find(self.members())))
    }

    /// `None` too where the app was built with a placeholder for all file names.
    pub(super) fn source_file(&self) -> Option<String> {
        let name = class::source_file(self.text)?;
        name.contains('.').then(|| name.into_owned())
    }
}
