//! Labels for functions that are shown together.

use std::hash::Hash;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::detail::{FORMS, ParameterDetail, PathDetail};
use super::name::{Name, brief};
use super::native::argument_words;

/// A label may grow by this many bytes before one word stands for its generic arguments.
const MOST_GROWTH: usize = 32;

/// Tables cut long labels, so a difference in parameters after this many bytes may never be seen.
const VISIBLE: usize = 60;

/// For each of `names`, in their order, a short label that tells it from the others. Equal names
/// get equal labels, and METHOD finds each function by its label.
pub(crate) fn labels<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut distinct: IndexSet<&str, FxBuildHasher> = IndexSet::default();
    let indices: Vec<_> = names.into_iter().map(|name| distinct.insert_full(name).0).collect();
    let mut labels: Vec<_> = distinct.iter().map(|name| brief(name)).collect();
    for group in collisions(labels.iter().map(|label| visible(label))) {
        let namesakes: Vec<_> = group.iter().map(|&index| distinct[index]).collect();
        for (index, label) in group.into_iter().zip(tell_apart(&namesakes)) {
            labels[index] = label;
        }
    }
    // A longer label may happen to read like another function's. Full names never do.
    while let groups @ [_, ..] = &collisions(labels.iter().map(String::as_str))[..] {
        for &index in groups.iter().flatten() {
            labels[index] = distinct[index].to_owned();
        }
    }
    indices.into_iter().map(|index| labels[index].clone()).collect()
}

/// The indices of the labels that read alike, by label.
fn collisions<'a>(labels: impl Iterator<Item = &'a str>) -> Vec<Vec<usize>> {
    let mut groups: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for (index, label) in labels.enumerate() {
        groups.entry(label).or_default().push(index);
    }
    groups.into_values().filter(|group| group.len() > 1).collect()
}

/// All of a label's path, and as much of its parameters as a table has room for.
fn visible(label: &str) -> &str {
    let path_length = label.len() - Name::new(label).parameters.len();
    &label[..label.floor_char_boundary(VISIBLE).max(path_length)]
}

/// For names whose brief labels look alike, the first form of each that visibly differs from the
/// others'. Failing that, the first that differs at all, or else the full name.
fn tell_apart(namesakes: &[&str]) -> Vec<String> {
    let names: Vec<_> = namesakes.iter().map(|full| Name::new(full)).collect();
    let mut visibly_distinct: Vec<Option<String>> = vec![None; names.len()];
    let mut distinct = visibly_distinct.clone();
    for form in FORMS {
        let labels: Vec<_> = names.iter().map(|name| name.label(form)).collect();
        let (uses, visible_uses) = (counts(&labels), counts(labels.iter().map(|it| visible(it))));
        for (index, label) in labels.iter().enumerate() {
            if visible_uses[visible(label)] == 1 {
                visibly_distinct[index].get_or_insert_with(|| label.clone());
            } else if uses[label] == 1 {
                distinct[index].get_or_insert_with(|| label.clone());
            }
        }
        if visibly_distinct.iter().all(Option::is_some) {
            break;
        }
    }
    let chosen = visibly_distinct.into_iter().zip(distinct).zip(namesakes);
    let mut labels: Vec<_> = chosen
        .map(|((best, next), full)| best.or(next).unwrap_or_else(|| (*full).to_owned()))
        .collect();
    abridge(&mut labels, &names, brief(namesakes[0]).len() + MOST_GROWTH);
    labels
}

/// Replaces each label longer than `longest` by one like `sort<...double...>`, where its generic
/// arguments have a word that no other name's have.
fn abridge(labels: &mut [String], names: &[Name], longest: usize) {
    if labels.iter().all(|label| label.len() <= longest) {
        return;
    }
    let words: Vec<_> = names.iter().map(|name| argument_words(name.path)).collect();
    let uses = counts(words.iter().flat_map(FxHashSet::from_iter));
    for ((label, name), words) in labels.iter_mut().zip(names).zip(&words) {
        if label.len() > longest
            && let Some(word) = words.iter().find(|word| uses[word] == 1)
        {
            *label = name.label((PathDetail::Word(word), ParameterDetail::Short));
        }
    }
}

fn counts<T: Hash + Eq>(items: impl IntoIterator<Item = T>) -> FxHashMap<T, usize> {
    let mut counts = FxHashMap::default();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    counts
}
