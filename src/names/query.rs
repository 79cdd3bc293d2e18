//! METHOD: part of a name, as people type it.

use super::demangle::demangle;
use super::detail::{ELLIPSIS, FORMS, ParameterDetail, PathDetail};
use super::name::{Language, Name};
use super::native;

#[derive(Clone)]
pub(crate) struct Query {
    /// Demangled, and so without private folders.
    pub(crate) typed: String,
    /// The same without spaces, which nobody types as a demangler does.
    packed: String,
    /// The closest match there is, once that is known. Looser ones then do not count.
    best: Closeness,
    /// Its last word, in lower case. Every name that matches has it.
    word: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Closeness {
    /// The full name, with parameters.
    Full,
    /// One of its labels, with parameters.
    Label,
    /// The whole path, or its last parts.
    Exact,
    Substring,
    /// In another letter case, or perhaps another overload.
    Loose,
}

impl Query {
    pub(crate) fn new(typed: &str) -> Self {
        let typed = demangle(typed.trim()).into_owned();
        let path = typed.split(['(', '<']).next().unwrap_or(&typed);
        let word = path
            .rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .find(|word| !word.is_empty());
        Self {
            packed: packed(&typed),
            best: Closeness::Loose,
            word: word.unwrap_or_default().to_ascii_lowercase(),
            typed,
        }
    }

    /// From now on, matches only as closely as the best of `names` does.
    pub(crate) fn narrow_to<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        self.best =
            names.into_iter().filter_map(|name| self.closeness(name)).fold(self.best, Ord::min);
    }

    pub(crate) fn is_exactly(&self, name: &str) -> bool {
        self.closeness(name).is_some_and(|closeness| closeness <= Closeness::Exact)
    }

    /// A quick test that also holds for most mangled names, which keep their identifiers.
    pub(crate) fn might_match(&self, name: &str) -> bool {
        name.to_ascii_lowercase().contains(&self.word)
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        self.closeness(name).is_some_and(|closeness| closeness <= self.best)
    }

    fn closeness(&self, full: &str) -> Option<Closeness> {
        if !self.might_match(full) {
            return None;
        }
        let name = Name::new(full);
        let of_paths = self.paths(&name).into_iter().filter_map(|path| self.closeness_of(&path));
        let mut found: Vec<_> = of_paths.collect();
        // Parameters count only if some were typed, or else `Node` would find all that take one.
        // What follows a path without parentheses, such as a script's position, always counts.
        if self.typed.contains('(') || name.parameters.starts_with(|first| first != '(') {
            if packed(full) == self.packed && !name.parameters.is_empty() {
                return Some(Closeness::Full);
            }
            found.extend(self.closeness_of(full));
            for label in self.labels(&name) {
                let is_whole = packed(&label) == self.packed && !name.parameters.is_empty();
                found.extend(if is_whole {
                    Some(Closeness::Label)
                } else {
                    self.closeness_of(&label)
                });
            }
        }
        // Inlined methods and those under mini debug info have no parameters to compare.
        if name.is_java()
            && name.parameters.is_empty()
            && let Some((path, _)) = self.packed.split_once('(')
            && !path.is_empty()
            && name.path.ends_with(path)
        {
            found.push(Closeness::Loose);
        }
        found.into_iter().min()
    }

    /// The ways to write `name` without parameters.
    fn paths(&self, name: &Name) -> Vec<String> {
        let mut paths = vec![name.path.to_owned(), name.bare()];
        if name.language == Language::Native {
            paths.push(native::original(name.path).to_owned());
            paths.extend(native::by_trait(name.path));
        }
        // What the other forms add is in brackets, and they are slow to make for long templates.
        if self.typed.contains(['<', '[', '(']) {
            paths.extend(self.forms().map(|(detail, _)| name.shown_path(detail)));
        }
        paths
    }

    /// The ways to write `name` with parameters.
    fn labels(&self, name: &Name) -> impl Iterator<Item = String> {
        let short_parameters = name.shown_parameters(ParameterDetail::Short);
        let mixed = [name.path.to_owned(), name.bare()]
            .map(|path| [path.clone() + name.parameters, path + &short_parameters]);
        self.forms().map(|form| name.label(form)).chain(mixed.into_iter().flatten())
    }

    /// The forms of label that may have been typed.
    fn forms(&self) -> impl Iterator<Item = (PathDetail<'_>, ParameterDetail)> {
        let word = self.typed.split(ELLIPSIS).nth(1);
        FORMS.into_iter().chain(word.map(|word| (PathDetail::Word(word), ParameterDetail::Short)))
    }

    fn closeness_of(&self, form: &str) -> Option<Closeness> {
        let form = packed(form);
        match form.strip_suffix(&self.packed) {
            Some(before) if before.is_empty() || before.ends_with(['.', ':', '$', '/']) => {
                Some(Closeness::Exact)
            }
            _ if form.contains(&self.packed) => Some(Closeness::Substring),
            _ if form.to_lowercase().contains(&self.packed.to_lowercase()) => {
                Some(Closeness::Loose)
            }
            _ => None,
        }
    }
}

fn packed(text: &str) -> String {
    text.replace(' ', "")
}

/// The message for a METHOD that matches none of `names`, which come hottest first.
pub(crate) fn not_found<'a>(query: &Query, names: impl IntoIterator<Item = &'a str>) -> String {
    const NEAR: f64 = 0.5;
    let wanted = Name::new(&query.typed).path.to_lowercase();
    let likeness = |short: &str| {
        let short = short.to_lowercase();
        let last = short.rsplit(['.', ':']).next().unwrap_or_default();
        [short.as_str(), last]
            .map(|form| strsim::normalized_damerau_levenshtein(&wanted, form))
            .into_iter()
            .fold(0.0, f64::max)
    };
    let shorts: indexmap::IndexSet<_> = names
        .into_iter()
        .filter(|name| *name != "unknown")
        .map(|name| Name::new(name).bare())
        .collect();
    let mut near: Vec<_> = shorts
        .iter()
        .map(|short| (likeness(short), short.as_str()))
        .filter(|(score, _)| *score >= NEAR)
        .collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    let list = |names: &mut dyn Iterator<Item = &str>| names.take(4).collect::<Vec<_>>().join(", ");
    let hint = match (&near[..], shorts.is_empty()) {
        ([], true) => "no sample has a symbol; `perf2cfg report` says why".to_owned(),
        ([], false) => format!("the hottest are {}", list(&mut shorts.iter().map(String::as_str))),
        _ => format!("did you mean {}?", list(&mut near.iter().map(|(_, short)| *short))),
    };
    format!("no sampled method matches `{}`; {hint}", query.typed)
}
