//! Which functions a report is about: all that were sampled, or those that METHOD finds.

use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub(crate) use crate::diagnostic::Audience;
use crate::diagnostic::Diagnostic;
use crate::names::{Query, not_found, shown_file};
use crate::profile::{Costs, Function, FunctionId, Method, Profile};
use crate::text::time_span;

pub(crate) struct Selection {
    query: Option<Query>,
    /// Hottest first.
    functions: Vec<FunctionId>,
    /// What METHOD left out, or brought in, that the user would not expect.
    diagnostics: Vec<Diagnostic>,
    /// Whether their compiler passes are asked for.
    pub(crate) with_passes: bool,
}

/// A profile, and the functions of it that are shown.
#[derive(Clone, Copy)]
pub(crate) struct View<'p> {
    pub(crate) profile: &'p Profile,
    selection: &'p Selection,
}

impl Selection {
    pub(crate) fn all(profile: &Profile) -> Self {
        let sampled = profile.functions().filter(|function| function.is_sampled());
        let functions = sampled.map(|function| function.id).collect();
        Self { query: None, functions, diagnostics: Vec::new(), with_passes: false }
    }

    /// The functions that `typed` names, and those that such a function was inlined into.
    ///
    /// A host is another's code, which whoever shares one method's report does not expect to give
    /// away. So for that `audience` hosts are only there if the method has no graph of its own.
    pub(crate) fn matching(profile: &Profile, typed: &str, audience: Audience) -> Result<Self> {
        let mut query = Query::new(typed);
        let candidates = candidates(profile, &query);
        let names = || candidates.iter().flat_map(Candidate::names);
        query.narrow_to(names());
        let found = candidates.iter().filter(|it| it.names().any(|name| query.matches(name)));
        let (own, mut hosts): (Vec<Function>, Vec<Function>) =
            found.map(|it| it.function).partition(|&function| is_called(function, &query));
        ensure!(!own.is_empty() || !hosts.is_empty(), not_found(&query, names()));

        let mut diagnostics = Vec::new();
        if audience == Audience::Anyone && !hosts.is_empty() {
            let names = hosts.iter().map(|host| host.label()).collect();
            let typed = query.typed.clone();
            if own.iter().any(|function| function.is_sampled() && function.origin().is_ok()) {
                diagnostics.push(Diagnostic::HostsLeftOut { typed, hosts: names });
                hosts.clear();
            } else {
                diagnostics.push(Diagnostic::HostsIncluded { typed, hosts: names });
            }
        }
        let mut functions: Vec<_> = own.iter().chain(&hosts).map(|function| function.id).collect();
        functions.sort_unstable();
        Ok(Self { query: Some(query), functions, diagnostics, with_passes: false })
    }
}

fn is_called(function: Function, query: &Query) -> bool {
    names_of(function).any(|name| query.matches(name))
}

/// All that METHOD finds a function by.
fn names_of(function: Function<'_>) -> impl Iterator<Item = &str> {
    function.names().iter().map(String::as_str).chain(function.obfuscated_name())
}

struct Candidate<'p> {
    function: Function<'p>,
    /// Whether its own names are worth comparing.
    is_likely: bool,
    inlined: Vec<Arc<str>>,
}

impl Candidate<'_> {
    fn names(&self) -> impl Iterator<Item = &str> {
        let own = self.is_likely.then(|| names_of(self.function));
        own.into_iter().flatten().chain(self.inlined.iter().map(|name| &**name))
    }
}

/// Every function with the names that METHOD could find it by, hottest first.
///
/// A large program has thousands of names to demangle, and the C library's debug info takes longer
/// to read than all else. Both are avoided if some function has exactly that name: no other name can
/// then match, and native code is not inlined from one file into another.
fn candidates<'p>(profile: &'p Profile, query: &Query) -> Vec<Candidate<'p>> {
    let functions: Vec<Function> = profile
        .functions()
        .filter(|it| {
            it.origin().is_ok()
                || !it.costs().is_empty()
                || profile.has_stacks() && it.symbol().is_some()
        })
        .collect();
    let might_match = |function: Function| {
        !function.compilations().is_empty()
            || function.obfuscated_name().is_some()
            || function.symbol().is_some_and(|symbol| query.might_match(&symbol.name))
    };
    let homes: FxHashSet<usize> = (functions.par_iter())
        .filter(|&&it| might_match(it) && names_of(it).any(|name| query.is_exactly(name)))
        .map(|function| function.file_id())
        .collect();
    let describe = |function: Function<'p>| {
        let is_likely = homes.is_empty() || might_match(function);
        if is_likely {
            // Demangles it now, on all cores.
            function.names();
        }
        let inlined = if function.origin().is_err() || function.costs().is_empty() {
            Vec::new()
        } else if function.is_managed() {
            let callees = function.method().into_iter().flat_map(|it| &it.source().inlined);
            callees.map(|callee| Arc::clone(&callee.total.key)).collect()
        } else if homes.is_empty() || homes.contains(&function.file_id()) {
            Vec::from_iter(function.inlined_at_samples())
        } else {
            Vec::new()
        };
        Candidate { function, is_likely, inlined }
    };
    functions.into_par_iter().map(describe).collect()
}

impl<'p> View<'p> {
    pub(crate) fn new(profile: &'p Profile, selection: &'p Selection) -> Self {
        Self { profile, selection }
    }

    pub(crate) fn query(self) -> Option<&'p Query> {
        self.selection.query.as_ref()
    }

    pub(crate) fn shows_passes(self) -> bool {
        self.selection.with_passes
    }

    /// Hottest first.
    pub(crate) fn functions(self) -> impl Iterator<Item = Function<'p>> + Clone {
        self.selection.functions.iter().map(move |&id| self.profile.function(id))
    }

    pub(crate) fn has(self, function: FunctionId) -> bool {
        self.selection.functions.binary_search(&function).is_ok()
    }

    /// Its functions, and after them those that are only ever callers.
    pub(crate) fn functions_and_callers(self) -> impl Iterator<Item = Function<'p>> + Clone {
        self.profile.functions().filter(move |function| {
            self.has(function.id)
                || self.query().is_none() && function.total_costs().is_some_and(|it| !it.is_empty())
        })
    }

    /// Those of [`Self::functions`] that have a graph. This decodes nothing.
    pub(crate) fn placed(self) -> impl Iterator<Item = Function<'p>> + Clone {
        self.functions().filter(|function| function.origin().is_ok())
    }

    /// The name that a function goes by. Of several for the same code, it is the one that was typed.
    pub(crate) fn name_of(self, function: Function<'p>) -> &'p str {
        let typed =
            self.query().and_then(|query| function.names().iter().find(|it| query.matches(it)));
        typed.map_or(function.name(), String::as_str)
    }

    /// METHOD, if `function` is shown only for what was inlined into it.
    pub(crate) fn inlined_only(self, function: Function) -> Option<&'p Query> {
        self.query().filter(|query| !is_called(function, query))
    }

    /// Whether the instruction at `index` is part of what METHOD asks for.
    pub(crate) fn wants(self, method: Method<'p>) -> impl Fn(usize) -> bool + use<'p> {
        // Matching a name is slow, and a frame comes after its parent.
        let wanted_frames = self.inlined_only(method.function).map(|query| {
            let mut wanted: Vec<bool> = Vec::new();
            for frame in method.frames().all() {
                let is_wanted = |parent: usize| wanted[parent] || query.matches(&frame.function);
                wanted.push(frame.parent.is_some_and(is_wanted));
            }
            wanted
        });
        move |index| match &wanted_frames {
            None => true,
            Some(wanted) => method.frames().innermost(index).is_some_and(|frame| wanted[frame]),
        }
    }

    /// The costs of the part of `method` that METHOD asks for.
    pub(crate) fn wanted_costs(self, method: Method<'p>) -> Costs {
        let wants = self.wants(method);
        method.sampled().filter(|&(at, _)| wants(at)).map(|(_, costs)| costs).sum()
    }

    /// The filters, as they were typed.
    pub(crate) fn filters(self) -> Vec<String> {
        let filter = &self.profile.filter;
        (filter.dsos.iter().map(|dso| format!("--dso {}", shown_file(dso))))
            .chain(filter.pids.iter().map(|pid| format!("--pid {pid}")))
            .chain(filter.tids.iter().map(|tid| format!("--tid {tid}")))
            .chain(filter.comms.iter().map(|comm| format!("--comm {comm}")))
            .chain(filter.cpus.iter().map(|cpu| format!("--cpu {cpu}")))
            .chain(filter.seconds().map(|ends| format!("--time {}", time_span(ends))))
            .collect()
    }

    /// What is known to qualify the figures before any row is made.
    pub(crate) fn early_diagnostics(self) -> impl Iterator<Item = &'p Diagnostic> {
        self.profile.diagnostics.iter().chain(&self.selection.diagnostics)
    }

    /// All that qualifies the rows that have been made so far. Ask last.
    pub(crate) fn diagnostics(self) -> Vec<Diagnostic> {
        self.early_diagnostics().cloned().chain(self.profile.late_diagnostics()).collect()
    }
}
