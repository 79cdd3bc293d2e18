//! The Java and Kotlin source of code that ART compiled.
//!
//! An odex names its dex files by their checksums (`apps`), which find them in an APK or a vdex
//! (`search`). Their bytecode shows where each instruction came from: with a dump, through the
//! compiler's passes, and without one, through the odex's stack maps (`machine`). Their line tables
//! then give the frames (`frames`). Nothing is opened until a method is asked for.

mod apps;
mod class;
mod class_path;
mod container;
mod dex;
mod frames;
mod layout;
mod library;
mod machine;
pub(crate) mod mapping;
mod safepoints;
mod search;
mod smap;
mod source_frame;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::oat::{CompiledMethod, Oat};
use super::{Elf, Locator, OatError};
use crate::graph::bytecode::{Bytecode, JavaName, Position, Safepoint, Stack};
use crate::graph::{Address, Frames, Graph};
use class_path::{ClassPath, Scope};
pub(crate) use library::is_platform;
use mapping::{MadeBy, Mapping};
pub(crate) use search::JavaProblem;
use search::Search;

/// The apps of one profile.
pub(crate) struct Java {
    search: Arc<Search>,
    /// The paths of the apps' files that the recordings have maps of.
    recorded: Vec<String>,
    /// By the path of the oat file.
    compiled: Mutex<FxHashMap<PathBuf, Arc<App>>>,
    /// For code that has no oat file at hand.
    loaded: OnceLock<Arc<ClassPath>>,
    problems: Mutex<BTreeSet<JavaProblem>>,
}

/// What one oat file was compiled from.
struct App {
    class_path: Arc<ClassPath>,
    /// By address.
    methods: Result<Vec<CompiledMethod>, OatError>,
}

impl App {
    fn methods_at(&self, start: Address) -> Result<&[CompiledMethod], OatError> {
        let methods = self.methods.as_ref().map_err(|&error| error)?;
        let from_start = &methods[methods.partition_point(|method| method.start < start)..];
        Ok(&from_start[..from_start.partition_point(|method| method.start == start)])
    }
}

/// One compiled method, with as much of its app as could be found.
#[derive(Default)]
pub(crate) struct JavaMethod {
    /// Its app and its full name, if its dex file was found.
    found: Option<(Scope, Arc<str>)>,
    pub(crate) safepoints: Vec<Safepoint>,
}

impl Java {
    /// `mapped` are the paths of the files that the recordings have maps of.
    pub(crate) fn new<'a>(locator: Locator, mapped: impl Iterator<Item = &'a str>) -> Self {
        let is_apps =
            |path: &&str| [".apk", ".odex", ".vdex"].iter().any(|end| path.ends_with(end));
        Self {
            search: Arc::new(Search::new(locator)),
            recorded: mapped.filter(is_apps).map(str::to_owned).collect(),
            compiled: Mutex::default(),
            loaded: OnceLock::new(),
            problems: Mutex::default(),
        }
    }

    /// What has gone wrong for the methods that were asked for so far.
    pub(crate) fn problems(&self) -> Vec<JavaProblem> {
        let problems = self.problems.lock().expect("no holder panics");
        let is_settled = |problem: &JavaProblem| matches!(problem, JavaProblem::Unverified(path) if problems.contains(&JavaProblem::OtherBuild(path.clone())));
        problems.iter().filter(|problem| !is_settled(problem)).cloned().collect()
    }

    /// The APKs and vdex files that have been opened so far.
    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        self.search.opened()
    }

    /// Notes that the bytecode of `method` is not what a dump was compiled from.
    pub(crate) fn contradicts(&self, method: &JavaMethod) {
        let path = method.scope().and_then(|scope| scope.class_path.classes(scope.home).ok());
        self.note(path.map(|classes| JavaProblem::OtherBuild(classes.path.clone())));
    }

    fn note(&self, problem: Option<JavaProblem>) {
        // Few people have the platform's own JARs at hand, or any use for their lines.
        let matters =
            |it: &JavaProblem| !matches!(it, JavaProblem::Missing(name) if name.ends_with(".jar"));
        self.problems.lock().expect("no holder panics").extend(problem.filter(matters));
    }

    /// The method with the full name `name`, whose code a dump has. `code` is where it lies in an
    /// oat file, if that was found.
    pub(crate) fn dumped(&self, name: &str, code: Option<(&Elf, Address)>) -> JavaMethod {
        let in_oat = |(elf, start)| {
            let oat = Oat::read(elf).ok()?;
            let found = self.method_at(&oat, elf, start, Some(name)).ok()?;
            // The passes say nearly as much, so stack maps that cannot be read are no loss.
            let stack_maps = oat.stack_maps(start).unwrap_or_default();
            Some(JavaMethod { safepoints: safepoints::named(found.as_ref(), &stack_maps), found })
        };
        code.and_then(in_oat).unwrap_or_else(|| self.named(name, None))
    }

    /// The same without its stack maps, for a method of which `name` may lack the signature.
    pub(crate) fn named(&self, name: &str, code: Option<(&Elf, Address)>) -> JavaMethod {
        let in_oat =
            |(elf, start)| self.method_at(&Oat::read(elf).ok()?, elf, start, Some(name)).ok();
        let found = code.and_then(in_oat).unwrap_or_else(|| {
            let load = || Arc::new(apps::loaded(&self.search, &self.recorded));
            self.method_named(self.loaded.get_or_init(load), name)
        });
        JavaMethod { found, safepoints: Vec::new() }
    }

    /// A method that the interpreter ran. Its `name` has no signature, so only the `size` of its
    /// bytecode tells it from its overloads.
    pub(crate) fn interpreted(&self, name: &str, size: u32) -> JavaMethod {
        let overload = |scope: &Scope| {
            let wanted = JavaName::new(name);
            let class = scope.class(wanted.class)?;
            let mut fitting = class.methods_like(wanted).filter(|it| it.size == size as usize);
            match (fitting.next(), fitting.next()) {
                (Some(only), None) => Some((scope.clone(), Arc::clone(&only.name))),
                _ => None,
            }
        };
        JavaMethod {
            found: self.named(name, None).scope().and_then(overload),
            safepoints: Vec::new(),
        }
    }

    /// The method at `start` in an oat file. `None` for a thunk, and if the file's stack maps
    /// cannot be read.
    pub(crate) fn compiled(&self, elf: &Elf, start: Address) -> Option<JavaMethod> {
        let read = |oat: Oat| {
            if self.app(&oat, elf).methods_at(start)?.is_empty() {
                return Ok(None);
            }
            let stack_maps = oat.stack_maps(start)?;
            let found = self.method_at(&oat, elf, start, None)?;
            Ok(Some(JavaMethod {
                safepoints: safepoints::named(found.as_ref(), &stack_maps),
                found,
            }))
        };
        Oat::read(elf).and_then(read).unwrap_or_else(|error| {
            self.note(Some(JavaProblem::UnreadableOat(elf.path.clone(), error)));
            None
        })
    }

    fn app(&self, oat: &Oat, elf: &Elf) -> Arc<App> {
        let mut compiled = self.compiled.lock().expect("no holder panics");
        let read = || {
            let class_path = Arc::new(apps::compiled(&self.search, oat, &elf.path));
            Arc::new(App { class_path, methods: oat.methods() })
        };
        Arc::clone(compiled.entry(elf.path.clone()).or_insert_with(read))
    }

    /// Methods with equal code share it, and then only a `name` says which is meant.
    fn method_at(
        &self,
        oat: &Oat,
        elf: &Elf,
        start: Address,
        name: Option<&str>,
    ) -> Result<Option<(Scope, Arc<str>)>, OatError> {
        let app = self.app(oat, elf);
        let class_path = &app.class_path;
        let [method] = app.methods_at(start)? else {
            return Ok(name.and_then(|name| self.method_named(class_path, name)));
        };
        Ok(match class_path.classes(method.dex_file) {
            Ok(classes) => classes.defined_method(method.class, method.number).map(|name| {
                (Scope { class_path: Arc::clone(class_path), home: method.dex_file }, name.into())
            }),
            Err(problem) => {
                self.note(problem.cloned());
                None
            }
        })
    }

    fn method_named(&self, class_path: &Arc<ClassPath>, name: &str) -> Option<(Scope, Arc<str>)> {
        match class_path.home_of(JavaName::new(name).class) {
            Ok(home) => {
                self.note(class_path.unverified(home).cloned().map(JavaProblem::Unverified));
                Some((Scope { class_path: Arc::clone(class_path), home }, name.into()))
            }
            Err(problem) => {
                self.note(problem.cloned());
                None
            }
        }
    }
}

impl JavaMethod {
    fn scope(&self) -> Option<&Scope> {
        self.found.as_ref().map(|(scope, _)| scope)
    }

    /// As its dex file has it.
    pub(crate) fn name(&self) -> Option<Arc<str>> {
        self.found.as_ref().map(|(_, name)| Arc::clone(name))
    }

    pub(crate) fn made_by(&self) -> MadeBy {
        let Some((scope, name)) = &self.found else { return MadeBy::Unknown };
        let Some(class) = scope.class(JavaName::new(name).class) else { return MadeBy::Unknown };
        let is_proven = scope.class_path.unverified(scope.home).is_none();
        class.marker.map_id.clone().map_or(MadeBy::Other, |id| MadeBy::R8 { id, is_proven })
    }

    /// Its app's bytecode, if that was found.
    pub(crate) fn bytecode(&self) -> Option<&dyn Bytecode> {
        self.scope().map(|scope| scope as &dyn Bytecode)
    }

    /// The frames of its instructions, given the stack of each.
    pub(crate) fn frames(&self, stacks: &[Stack], mapping: Option<&Mapping>) -> Frames {
        frames::frames(self.scope(), mapping, stacks)
    }

    /// Names the callees in the graph that was recovered from its code, and marks the checks.
    pub(crate) fn explain(&self, graph: &mut Graph) {
        machine::explain(graph, self.scope(), &self.safepoints);
    }

    /// The stack of each instruction of that graph. Without its bytecode, only `name` is known.
    pub(crate) fn stacks(&self, graph: &Graph, name: &str) -> Vec<Stack> {
        let traced = |(scope, name): &(_, _)| machine::stacks(graph, scope, name, &self.safepoints);
        self.found
            .as_ref()
            .and_then(traced)
            .unwrap_or_else(|| vec![Position::somewhere_in(name.into()); graph.instructions.len()])
    }
}
