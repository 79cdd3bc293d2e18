//! Labels for functions that are shown together.
#![allow(dead_code)]

use std::hash::Hash;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::detail::{FORMS, ParameterDetail, PathDetail};
use super::name::{Name, brief};
use super::native::argument_words;

/// A label may grow by this many bytes before one word stands for its generic arguments.
const MOST_GROWTH: usize = 32;

/// For each of `names`, in their order, a short label that tells it from the others. Equal names
/// get equal labels, and METHOD finds each function by its label.
pub(crate) fn labels<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut distinct: IndexSet<&str, FxBuildHasher> = IndexSet::default();
    let indices: Vec<_> = names.into_iter().map(|name| distinct.insert_full(name).0).collect();
    let mut labels: Vec<_> = distinct.iter().map(|name| brief(name)).collect();
    for group in collisions(&labels) {
        let namesakes: Vec<_> = group.iter().map(|&index| distinct[index]).collect();
        for (index, label) in group.into_iter().zip(tell_apart(&namesakes)) {
            labels[index] = label;
        }
    }
    // A longer label may happen to read like another function's. Full names never do.
    while let groups @ [_, ..] = &collisions(&labels)[..] {
        for &index in groups.iter().flatten() {
            labels[index] = distinct[index].to_owned();
        }
    }
    indices.into_iter().map(|index| labels[index].clone()).collect()
}

/// The indices of the labels that read alike, by label.
fn collisions(labels: &[String]) -> Vec<Vec<usize>> {
    let mut groups: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for (index, label) in labels.iter().enumerate() {
        groups.entry(label).or_default().push(index);
    }
    groups.into_values().filter(|group| group.len() > 1).collect()
}

/// For names that have one brief label, the first form of each that none of the others has.
fn tell_apart(namesakes: &[&str]) -> Vec<String> {
    let names: Vec<_> = namesakes.iter().map(|full| Name::new(full)).collect();
    let mut chosen: Vec<Option<String>> = vec![None; names.len()];
    for &form in &FORMS[1..] {
        let labels: Vec<_> = names.iter().map(|name| name.label(form)).collect();
        let uses = counts(&labels);
        for (choice, label) in chosen.iter_mut().zip(&labels) {
            if choice.is_none() && uses[label] == 1 {
                *choice = Some(label.clone());
            }
        }
        if chosen.iter().all(Option::is_some) {
            break;
        }
    }
    let or_full = |(label, full): (Option<String>, &&str)| label.unwrap_or_else(|| (*full).into());
    let mut labels: Vec<_> = chosen.into_iter().zip(namesakes).map(or_full).collect();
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
