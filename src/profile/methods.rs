//! Turns placed functions into methods: merges those that are the same code, and fetches their
//! graphs.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Costs, Method, Profile};
use crate::code::{CodeSource, source};
use crate::dump::Dump;
use crate::graph::{Address, Frame, Frames, Graph, InlinedCall, Origin, Symbol};
use crate::names::{shown_file, shown_source};
use crate::placement::{Fate, Placement};

/// The functions, of any recording, that are one method.
pub(super) struct Group {
    pub(super) functions: Vec<usize>,
    compilations: Vec<usize>,
    /// The first is its name, and the rest are aliases.
    pub(super) names: IndexSet<String>,
    pub(super) costs: Costs,
}

/// A dump has one place for a compilation's figures, so for annotating, groups go `by_listing`
/// wherever their code lay. A report tells copies at different addresses apart.
pub(super) fn group(placement: &Placement, dump: Option<&Dump>, by_listing: bool) -> Vec<Group> {
    #[derive(PartialEq, Eq, Hash)]
    enum Key<'a> {
        Dumped(usize, Option<Address>),
        Recovered(&'a OsStr, &'a str, Option<Address>),
    }
    let mut groups: Vec<Group> = Vec::new();
    let mut known: FxHashMap<Key, usize> = FxHashMap::default();
    for (index, function) in placement.functions.iter().enumerate() {
        let (file, start) =
            (&placement.files[function.file], function.symbol.as_ref().map(|symbol| symbol.start));
        let keys: Vec<Key> = match (&function.fate, &file.binary) {
            (Fate::Dumped(found), _) => found
                .compilations
                .iter()
                .map(|&c| Key::Dumped(c, start.filter(|_| !by_listing)))
                .collect(),
            (Fate::MachineCode, Some(binary)) => {
                vec![Key::Recovered(binary.elf.path.as_os_str(), &file.mapped.path, start)]
            }
            _ => continue,
        };
        let number = keys.iter().find_map(|key| known.get(key).copied()).unwrap_or(groups.len());
        if number == groups.len() {
            groups.push(Group {
                functions: Vec::new(),
                compilations: Vec::new(),
                names: IndexSet::new(),
                costs: Costs::default(),
            });
        }
        let group = &mut groups[number];
        group.functions.push(index);
        group.costs += &function.costs;
        for key in keys {
            if let std::collections::hash_map::Entry::Vacant(entry) = known.entry(key) {
                if let (Key::Dumped(compilation, _), Some(dump)) = (entry.key(), dump) {
                    group.compilations.push(*compilation);
                    group.names.insert(dump.compilations[*compilation].name.clone());
                }
                entry.insert(number);
            }
        }
    }
    groups
}

impl Group {
    /// Demangling is slow, so a group without a name from the dump gets one only when it is needed.
    pub(super) fn find_name(&mut self, placement: &Placement) {
        if self.names.is_empty() {
            self.names.insert(placement.name(&placement.functions[self.functions[0]]));
        }
    }

    pub(super) fn is_active(&self, placement: &Placement) -> bool {
        self.functions.iter().any(|&index| placement.functions[index].active)
    }

    pub(super) fn file(&self, placement: &Placement) -> usize {
        placement.functions[self.functions[0]].file
    }

    /// The bytes that must be decoded for its graph.
    pub(super) fn bytes_to_decode(&self, placement: &Placement) -> u64 {
        let first = &placement.functions[self.functions[0]];
        first
            .symbol
            .as_ref()
            .filter(|_| self.compilations.is_empty())
            .map_or(0, |symbol| symbol.size.into())
    }
}

fn copy_frames(frames: &Frames, graph: &mut Graph) {
    let mut calls = IndexSet::new();
    for (index, instruction) in graph.instructions.iter_mut().enumerate() {
        instruction.source = frames.stack(index).next().and_then(Frame::source_line);
        instruction.inlined = Vec::from_iter(frames.inlined(index))
            .into_iter()
            .rfold(None, |parent, frame| Some(calls.insert_full((parent, &frame.function)).0));
    }
    let call = |(parent, name): (_, &Arc<str>)| InlinedCall { name: name.to_string(), parent };
    graph.inlined = calls.into_iter().map(call).collect();
}

/// Builds the method of each group.
/// With `history`, dumped graphs get what its earlier passes show.
pub(super) fn build(
    placement: &mut Placement,
    groups: Vec<Group>,
    history: Option<&Dump>,
) -> Result<Vec<(Group, Method)>> {
    let at_hand: Vec<_> = groups.iter().map(|group| take_graph(placement, group)).collect();
    let shared = &*placement;
    let built = groups.into_par_iter().zip(at_hand).with_max_len(4).map(|(mut group, graph)| {
        group.find_name(shared);
        let Some(mut graph) = graph.map(Arc::unwrap_or_clone).or_else(|| recover(shared, &group))
        else {
            return Ok((group, None));
        };
        if let Some((dump, &compilation)) = history.zip(group.compilations.first()) {
            dump.explain(compilation, &mut graph)?;
        }
        let method = assemble(shared, &group, graph);
        Ok((group, Some(method)))
    });
    let built = built.collect::<Result<Vec<_>>>()?;
    Ok(built.into_iter().filter_map(|(group, method)| Some((group, method?))).collect())
}

/// Takes the graph that matching or checking has left with the group's functions.
fn take_graph(placement: &mut Placement, group: &Group) -> Option<Arc<Graph>> {
    let first = &mut placement.functions[group.functions[0]];
    match &mut first.fate {
        Fate::Dumped(found) => found.graph.take(),
        _ => None,
    }
}

fn recover(placement: &Placement, group: &Group) -> Option<Graph> {
    let file = &placement.files[group.file(placement)];
    let mut sampled: Vec<_> = group
        .functions
        .iter()
        .flat_map(|&index| placement.functions[index].sampled_offsets())
        .collect();
    sampled.sort_unstable();
    let symbol = placement.functions[group.functions[0]].symbol.as_ref()?;
    file.graph(symbol, &sampled)
}

fn assemble(placement: &Placement, group: &Group, graph: Graph) -> Method {
    let functions = || group.functions.iter().map(|&index| &placement.functions[index]);
    let first = &placement.functions[group.functions[0]];
    let file = shown_file(placement.files[first.file].mapped.shown_path()).into_owned();
    let address = first.symbol.as_ref().map_or(Address(0), |symbol| symbol.start);
    let mut method = Method::new(
        group.names[0].clone(),
        file,
        address,
        graph,
        functions().flat_map(|function| &function.hits),
    );
    method.aliases = group.names.iter().skip(1).cloned().collect();
    method.shared = group.names.len() > 1
        || functions().any(|f| matches!(&f.fate, Fate::Dumped(found) if found.shared));
    method.compilations.clone_from(&group.compilations);
    method
}

/// Gives recovered methods their source lines and inlined calls, and `profile` the text of those
/// source files that may be read from `source_dir`.
pub(super) fn describe<'a>(
    profile: &mut Profile,
    placement: &Placement,
    methods: impl Iterator<Item = &'a mut (Group, Method)>,
    source_dir: Option<&Path>,
) {
    let mut recovered: Vec<_> = methods
        .filter(|(_, m)| m.graph.origin == Origin::MachineCode)
        .map(|(g, m)| (g.file(placement), m))
        .collect();
    recovered.par_iter_mut().for_each(|(file, method)| {
        if let Some(binary) = &placement.files[*file].binary {
            let symbol = Symbol { start: method.address, size: 0, name: String::new() };
            copy_frames(&binary.frames(&symbol, &method.graph), &mut method.graph);
        }
    });
    let folders = source::SourceFolders::new(source_dir.map(Path::to_owned));
    let mut shown: FxHashMap<Arc<str>, Arc<str>> = FxHashMap::default();
    for (file, method) in recovered {
        for line in method
            .graph
            .instructions
            .iter_mut()
            .filter_map(|instruction| instruction.source.as_mut())
        {
            line.file = Arc::clone(shown.entry(Arc::clone(&line.file)).or_insert_with(|| {
                let name: Arc<str> = shown_source(&line.file).into();
                let binary = placement.files[file].binary.as_ref();
                if let Ok(text) =
                    folders.text(&line.file, binary.map(|it| &**it as &dyn CodeSource))
                {
                    profile.found_files.push(text.path);
                    profile.sources.insert(Arc::clone(&name), text.lines);
                }
                name
            }));
        }
    }
}
