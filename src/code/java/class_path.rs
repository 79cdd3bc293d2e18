//! The dex files of one app, and the look-up of a method among them.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::class::{Class, Classes, Method};
use super::layout::platform_size;
use super::library::is_platform;
use super::search::{JavaProblem, Search, WantedDex};
use crate::graph::bytecode::{Body, Bytecode, Call, Callee, Field, JavaName};

/// A damaged file can have a class that inherits from itself.
const MOST_SUPERCLASSES: usize = 64;

pub(super) struct ClassPath {
    search: Arc<Search>,
    files: Vec<(WantedDex, OnceLock<Result<Classes, JavaProblem>>)>,
    /// Whether the checksums came from an odex or a vdex, and not from the APKs themselves.
    is_verified: bool,
}

impl ClassPath {
    pub(super) fn new(search: &Arc<Search>, wanted: Vec<WantedDex>, is_verified: bool) -> Self {
        let files = wanted.into_iter().map(|wanted| (wanted, OnceLock::new())).collect();
        Self { search: Arc::clone(search), files, is_verified }
    }

    /// The classes of the `number`th dex file, which is found and unpacked at the first call.
    pub(super) fn classes(&self, number: usize) -> Result<&Classes, Option<&JavaProblem>> {
        let (wanted, classes) = self.files.get(number).ok_or(None)?;
        classes.get_or_init(|| self.search.dex(wanted).map(Classes::new)).as_ref().map_err(Some)
    }

    /// The number of the dex file that has `class`, or what may have kept it from being found.
    pub(super) fn home_of(&self, class: &str) -> Result<usize, Option<&JavaProblem>> {
        if is_platform(class) && !self.is_platforms() {
            return Err(None);
        }
        let mut problem = None;
        for number in 0..self.files.len() {
            match self.classes(number) {
                Ok(classes) if classes.named(class).is_some() => return Ok(number),
                Ok(_) => {}
                Err(found) => problem = problem.or(found),
            }
        }
        Err(problem)
    }

    /// The platform's own code comes in JARs.
    fn is_platforms(&self) -> bool {
        self.files.iter().any(|(wanted, _)| wanted.apk.ends_with(".jar"))
    }

    /// The APK of a dex file, if nothing shows that it is the one that ran.
    pub(super) fn unverified(&self, number: usize) -> Option<&PathBuf> {
        if self.is_verified { None } else { Some(&self.files[number].0.described_by) }
    }
}

/// A class path as one method sees it. Most of what it calls is in its own dex file, so the others
/// often need not be unpacked.
#[derive(Clone)]
pub(super) struct Scope {
    pub(super) class_path: Arc<ClassPath>,
    pub(super) home: usize,
}

impl Scope {
    pub(super) fn class(&self, name: &str) -> Option<Arc<Class>> {
        let in_file = |number| self.class_path.classes(number).ok()?.named(name);
        in_file(self.home).or_else(|| in_file(self.class_path.home_of(name).ok()?))
    }

    /// The class `name` and those above it, as far as the app has them.
    fn hierarchy(&self, name: &str) -> impl Iterator<Item = Arc<Class>> {
        let superclass = |class: &Arc<Class>| self.class(class.definition.superclass.as_ref()?);
        std::iter::successors(self.class(name), superclass).take(MOST_SUPERCLASSES)
    }

    /// Where an instance field lies in its object.
    pub(super) fn offset_of(&self, field: &Field) -> Option<u32> {
        let classes: Vec<_> = self.hierarchy(&field.class).collect();
        let mut end = platform_size(classes.last()?.definition.superclass.as_ref()?)?;
        let mut offset = None;
        for class in classes.iter().rev() {
            let layout = class.layout(end);
            (end, offset) = (layout.end, layout.offsets.get(&*field.name).copied().or(offset));
        }
        offset
    }
}

impl Bytecode for Scope {
    fn body(&self, method: &str) -> Option<Arc<Body>> {
        let name = JavaName::new(method);
        self.class(name.class)?.methods_like(name).next()?.body.clone()
    }

    fn callees(&self, call: &Call, class: &str) -> Vec<Callee> {
        let called = JavaName::new(&call.method);
        let mut class_name = class.to_owned();
        for class in self.hierarchy(class) {
            let callee = |it: &Method| Callee { name: Arc::clone(&it.name), body: it.body.clone() };
            let found: Vec<_> = class.methods_like(called).map(callee).collect();
            match &class.definition.superclass {
                Some(superclass) if found.is_empty() => class_name.clone_from(superclass),
                _ => return found,
            }
        }
        // It is a method of the platform. One that `Object` lacks is an interface's instead.
        let of_object = ["equals", "getClass", "hashCode", "toString"].contains(&called.method);
        if class_name == "java.lang.Object" && !of_object {
            return Vec::new();
        }
        let JavaName { result, method, parameters, .. } = called;
        let name = format!("{result} {class_name}.{method}{parameters}");
        vec![Callee { name: name.trim_start().into(), body: None }]
    }
}
