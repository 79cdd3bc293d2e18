//! Gives the methods of an app that R8 or ProGuard has shrunk their original names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use indexmap::IndexSet;

use super::function::Function;
use super::inputs::Inputs;
use super::model::Profile;
use crate::code::java::is_platform;
use crate::code::java::mapping::{Fit, MadeBy, Mapping, MappingProblem};
use crate::diagnostic::Diagnostic;
use crate::graph::bytecode::JavaName;
use crate::names::{DEDUPED, Name, is_obfuscated};

/// So many of the hottest Java methods decide whether a mapping fits.
const MOST_EXAMINED: usize = 1024;

impl Profile {
    /// Settles which mapping is used, if any. One that was asked for is `given`.
    pub(super) fn choose_mapping(&mut self, inputs: &Inputs, given: Option<Mapping>) -> Result<()> {
        let of_apps = self.functions().take_while(|it| given.is_some() || it.is_sampled());
        let methods: Vec<_> =
            of_apps.filter(|it| it.is_apps_method()).take(MOST_EXAMINED).collect();
        let fit = |mapping: &Mapping| {
            mapping.fit(methods.iter().map(|it| (unmarked(&it.compiled_names()[0]), it.in_dex().0)))
        };
        let mut problem = None;
        let mut chosen = None;
        if let Some(mapping) = given {
            let path = mapping.path.clone();
            let fit = fit(&mapping);
            match fit {
                _ if methods.is_empty() => problem = Some(MappingProblem::Unused(path)),
                Fit::OtherBuild => {
                    bail!("{}", Diagnostic::Mapping(MappingProblem::OtherBuild(path)))
                }
                Fit::Unverified => problem = Some(MappingProblem::Unverified(path)),
                Fit::Verified => {}
            }
            chosen = Some((mapping, fit));
        } else if !methods.is_empty() {
            let is_needed =
                methods.iter().any(|it| is_obfuscated(Name::new(&it.compiled_names()[0]).path));
            problem = is_needed.then_some(MappingProblem::Missing);
            for mapping in beside(inputs).iter().filter_map(|path| Mapping::open(path).ok()) {
                match fit(&mapping) {
                    Fit::Verified => {
                        (chosen, problem) = (Some((mapping, Fit::Verified)), None);
                        break;
                    }
                    _ if !is_needed => {}
                    Fit::Unverified => problem = Some(MappingProblem::NotProven(mapping.path)),
                    Fit::OtherBuild => problem = Some(MappingProblem::OtherBuild(mapping.path)),
                }
            }
        }
        self.mapping = chosen;
        self.diagnostics.extend(problem.map(Diagnostic::Mapping));
        Ok(())
    }
}

/// Where a build's `mapping.txt` is if it was copied along with the other inputs.
fn beside(inputs: &Inputs) -> IndexSet<PathBuf> {
    let files = inputs.recordings.iter().chain(&inputs.dump).filter_map(|path| path.parent());
    let symfs = inputs.symfs.iter().map(PathBuf::as_path);
    let symfs = symfs.filter_map(|path| if path.is_dir() { Some(path) } else { path.parent() });
    files.chain(symfs).map(|folder: &Path| folder.join("mapping.txt")).collect()
}

/// Without the mark of code that several methods share.
fn unmarked(name: &str) -> &str {
    name.trim_start_matches(DEDUPED).trim_end_matches(DEDUPED).trim()
}

impl<'p> Function<'p> {
    /// Whether it is a Java method, compiled or not, that did not come with Android.
    fn is_apps_method(self) -> bool {
        let Some(symbol) = self.symbol() else { return false };
        let is_compiled = self.is_managed() || !self.compilations().is_empty();
        // A stripped odex has no names, but its dex files do.
        if is_compiled && symbol.name.is_empty() && self.compilations().is_empty() {
            return true;
        }
        let path = &self.code_file().mapped.path;
        let is_bytecode = || {
            !path.ends_with(".so")
                && [".apk", ".dex", ".jar", ".vdex"].iter().any(|it| path.contains(it))
        };
        (is_compiled || is_bytecode()) && {
            let name = unmarked(&self.compiled_names()[0]);
            Name::new(name).is_java() && !is_platform(JavaName::new(name).class)
        }
    }

    /// What wrote its dex file, and its full name there.
    fn in_dex(self) -> (MadeBy, Option<Arc<str>>) {
        let name = unmarked(&self.compiled_names()[0]);
        let found = self.profile.java.as_ref().map(|java| java.named(name, self.in_oat_file()));
        found.map_or((MadeBy::Unknown, None), |method| (method.made_by(), method.name()))
    }

    /// The mapping, if it is that of this function's app.
    pub(super) fn mapping(self) -> Option<&'p Mapping> {
        let (mapping, fit) = self.profile.mapping.as_ref()?;
        let applies = || {
            // Once the app's dex files are at hand, a method that is in none of them is another's.
            self.is_apps_method()
                && match self.in_dex().0 {
                    MadeBy::Unknown => *fit != Fit::Verified,
                    made_by => mapping.is_for(&made_by),
                }
        };
        self.record().is_mapped.get_or_init(applies).then_some(mapping)
    }

    /// The methods that it was made from, the most costly first.
    pub(super) fn original_names(self, mapping: &Mapping) -> Vec<String> {
        let compiled = self.compiled_names();
        // The mark must stay, since the code is also that of methods which are not named.
        let name = unmarked(&compiled[0]);
        if name != compiled[0] {
            return vec![compiled[0].replacen(name, &mapping.original_path(name), 1)];
        }
        let full = if name.ends_with(')') { None } else { self.in_dex().1 };
        let mut names: IndexSet<String> = match full {
            Some(full) => mapping.original_names(&full).into_iter().collect(),
            None => compiled.iter().flat_map(|name| mapping.original_names(name)).collect(),
        };
        if names.len() > compiled.len()
            && let Some(method) = self.method()
        {
            let outermost = |at| Some(&*method.frames().stack(at).last()?.function);
            let ranked = method.sums_by(outermost);
            let rank =
                |name: &String| ranked.iter().position(|sum| sum.key == Name::new(name).path);
            names.sort_by_cached_key(|name| rank(name).unwrap_or(usize::MAX));
        }
        Vec::from_iter(names)
    }

    /// What it is called in the app, if a mapping gave it another name.
    pub(crate) fn obfuscated_name(self) -> Option<&'p str> {
        let compiled = &self.compiled_names()[0];
        let is_kept = |name: &String| name == compiled || Name::new(name).path == compiled;
        (self.mapping().is_some() && !self.names().iter().any(is_kept)).then_some(compiled)
    }
}
