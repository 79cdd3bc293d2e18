//! METHOD: part of a name, as people type it.

use super::name::{Name, brief};

#[derive(Clone)]
pub(crate) struct Query {
    pub(crate) typed: String,
    /// The closest match there is, once that is known. Looser ones then do not count.
    best: Closeness,
    /// Its last word, in lower case. Every name that matches has it.
    word: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Closeness {
    /// The whole name, or its last parts.
    Exact,
    Substring,
    /// In another letter case, or perhaps another overload.
    Loose,
}

impl Query {
    pub(crate) fn new(typed: &str) -> Self {
        let path = typed.split(['(', '<']).next().unwrap_or(typed);
        let word = path
            .rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .find(|word| !word.is_empty());
        Self {
            typed: typed.trim().to_owned(),
            best: Closeness::Loose,
            word: word.unwrap_or_default().to_ascii_lowercase(),
        }
    }

    /// From now on, matches only as closely as the best of `names` does.
    pub(crate) fn narrow_to<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        self.best =
            names.into_iter().filter_map(|name| self.closeness(name)).fold(self.best, Ord::min);
    }

    pub(crate) fn is_exactly(&self, name: &str) -> bool {
        self.closeness(name) == Some(Closeness::Exact)
    }

    /// A quick test that also holds for most mangled names, which keep their identifiers.
    pub(crate) fn might_match(&self, name: &str) -> bool {
        name.to_ascii_lowercase().contains(&self.word)
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        self.closeness(name).is_some_and(|closeness| closeness <= self.best)
    }

    fn closeness(&self, full: &str) -> Option<Closeness> {
        let name = Name::new(Some(full).filter(|full| self.might_match(full))?);
        let (wanted, forms) = if self.typed.contains('(') {
            let packed = |text: &str| text.replace(' ', "");
            (
                packed(&self.typed),
                vec![
                    packed(full),
                    packed(&(name.path.to_owned() + &name.short_parameters())),
                    packed(&brief(full)),
                    packed(&[name.path, name.parameters].concat()),
                ],
            )
        } else {
            // A clone such as `f.part.0` is still `f`.
            let original =
                name.path.split('.').next().filter(|_| !name.is_java()).unwrap_or_default();
            let forms = [name.path.to_owned(), name.short(), name.bare(), original.to_owned()];
            (self.typed.clone(), forms.into_iter().chain(name.by_trait()).collect())
        };
        let of_form = |form: &String| match form.strip_suffix(&wanted) {
            Some(before) if before.is_empty() || before.ends_with(['.', ':', '$']) => {
                Some(Closeness::Exact)
            }
            _ if form.contains(&wanted) => Some(Closeness::Substring),
            _ => form.to_lowercase().contains(&wanted.to_lowercase()).then_some(Closeness::Loose),
        };
        // Inlined methods and those under mini debug info have no parameters to compare.
        let might_be = name.is_java()
            && name.parameters.is_empty()
            && wanted
                .split_once('(')
                .is_some_and(|(path, _)| !path.is_empty() && name.path.ends_with(path));
        forms.iter().filter_map(of_form).min().or(might_be.then_some(Closeness::Loose))
    }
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
        .map(|name| Name::new(name).short())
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

#[cfg(test)]
mod tests {
    use super::*;

    fn found(typed: &str) -> Vec<usize> {
        let names = [
            "long a.K.hash(byte[])",
            "long a.K.hash(java.lang.String, int)",
            "int a.K.hashAll(a.Fib)",
            "ns::spmm<float>(int)",
            "<m::Circle as m::Shape>::area",
            "a.K.fill",
        ];
        let mut query = Query::new(typed);
        query.narrow_to(names);
        (0..names.len()).filter(|&index| query.matches(names[index])).collect()
    }

    #[test]
    fn exact_names_beat_substrings_and_parameters_count_only_when_typed() {
        assert_eq!(found("hash"), [0, 1]);
        assert_eq!(found("has"), [0, 1, 2]);
        assert_eq!(found("K.hash(String,int)"), [1]);
        assert_eq!(found("hash(byte"), [0]);
        assert_eq!(found("long a.K.hash(byte[])"), [0]);
        assert_eq!(found("HASHALL"), [2]);
        assert_eq!(found("spmm"), [3]);
        assert_eq!([found("Circle::area"), found("Shape::area")], [[4], [4]]);
        assert_eq!(found("fill(int[])"), [5]);
        assert_eq!(found("Fib"), [0_usize; 0]);
    }
}
