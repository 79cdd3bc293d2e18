//! One method of the dex in the mapping: its original names, and the origin of each line.

use indexmap::IndexSet;

use super::class::Stretch;
use super::index::{Entry, Index};
use super::line::Original;
use crate::graph::bytecode::JavaName;

/// A position in an original method.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place<'a> {
    pub(super) method: Original<'a>,
    /// 0 is unknown.
    pub(super) line: u32,
}

pub(super) struct Method<'m, 'a> {
    pub(super) class: &'m Entry<'a>,
    /// Those of its obfuscated name that have its signature too, as far as that is known.
    own: Vec<&'m Stretch<'a>>,
    /// Those that have a range, ordered by it.
    by_line: Vec<&'m Stretch<'a>>,
    /// Whether the mapping has its name only with other signatures.
    pub(super) is_foreign: bool,
}

impl<'m, 'a> Method<'m, 'a> {
    /// `None` if the mapping has no method of this name, as it need not for one that R8 left alone.
    pub(super) fn find(index: &'m Index<'a>, name: &JavaName) -> Option<Self> {
        let class = index.class(name.class)?;
        let all = class.members().methods.get(name.method)?;
        let types = || parameter_types(name.parameters);
        let descriptor = descriptor(types(), name.result);
        let parameters = types().map(|it| index.original_type(it)).collect::<Vec<_>>().join(",");
        let result = index.original_type(name.result);
        let fits = |stretch: &&Stretch| match stretch.descriptor {
            _ if name.parameters.is_empty() => true,
            Some(stated) => stated == descriptor,
            None => {
                let method = stretch.outermost();
                method.parameters == parameters && method.result == result
            }
        };
        let mut own: Vec<_> = all.iter().filter(fits).collect();
        // Older versions of R8 change signatures without saying so.
        let is_foreign = own.is_empty();
        if is_foreign {
            own.extend(all.iter().filter(|stretch| stretch.descriptor.is_none()));
        }
        let mut by_line: Vec<_> = own.iter().copied().filter(|it| it.lines.is_some()).collect();
        by_line.sort_by_key(|stretch| stretch.lines);
        Some(Self { class, own, by_line, is_foreign })
    }

    /// What it was made from: several methods if R8 merged them. Empty if it cannot be told from an
    /// overload.
    pub(super) fn originals(&self, name: &JavaName) -> IndexSet<Original<'a>> {
        let members = self.class.members();
        if self.is_foreign || name.parameters.is_empty() {
            let signature = |stretch: &Stretch<'a>| Original { class: "", ..stretch.outermost() };
            let is_one = |pair: &[&Stretch<'a>]| match (pair[0].descriptor, pair[1].descriptor) {
                (None, None) => signature(pair[0]) == signature(pair[1]),
                (first, second) => first == second,
            };
            if !self.own.windows(2).all(is_one) {
                return IndexSet::new();
            }
        }
        let written = self.own.iter().filter_map(|stretch| {
            Some(stretch.origins.iter().rfind(|origin| !members.is_synthesized(origin))?.method)
        });
        let mut originals: IndexSet<_> = written.collect();
        if originals.is_empty()
            && let Some(made) = self.own.first()
        {
            // R8 names the class of what it makes after moving that class to another package.
            originals.insert(Original { class: self.class.original, ..made.outermost() });
        }
        originals
    }

    pub(super) fn is_outline(&self) -> bool {
        self.own.first().is_some_and(|it| self.class.members().is_outline(&it.outermost()))
    }

    pub(super) fn stretch_at(&self, line: u32) -> Option<&'m Stretch<'a>> {
        let started = self.by_line.partition_point(|it| it.lines <= Some((line, u32::MAX)));
        let last = self.by_line[..started].last();
        let covering = last.filter(|it| it.lines.is_some_and(|(_, last)| line <= last));
        covering.or(self.own.first().filter(|it| it.lines.is_none())).copied()
    }

    /// Where `line` of the dex came from, outermost first, without the methods that R8 made.
    pub(super) fn places(&self, line: u32) -> Vec<Place<'a>> {
        let Some(stretch) = self.stretch_at(line) else { return Vec::new() };
        let origins = stretch.origins.iter().rev();
        origins
            .filter(|origin| !self.class.members().is_synthesized(origin))
            .map(|origin| Place {
                method: origin.method,
                line: stretch.original_line(origin, line),
            })
            .collect()
    }
}

/// The types in `(int, a.B)`.
pub(super) fn parameter_types(parameters: &str) -> impl Iterator<Item = &str> {
    parameters.split(['(', ',', ')']).map(str::trim).filter(|name| !name.is_empty())
}

/// `(ILa/B;)V` for a method that takes `int` and `a.B` and returns `void`.
fn descriptor<'a>(parameters: impl Iterator<Item = &'a str>, result: &str) -> String {
    let of_type = |name: &str| {
        let element = name.trim_end_matches("[]");
        let letter = match element {
            "boolean" => "Z".to_owned(),
            "long" => "J".to_owned(),
            "byte" | "char" | "double" | "float" | "int" | "short" | "void" => {
                element[..1].to_uppercase()
            }
            class => format!("L{};", class.replace('.', "/")),
        };
        "[".repeat((name.len() - element.len()) / 2) + &letter
    };
    format!("({}){}", parameters.map(of_type).collect::<String>(), of_type(result))
}
