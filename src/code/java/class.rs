//! The classes of one dex file, each read when it is first asked for.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::dex::{Definition, Dex, LineTable};
use super::layout::Layout;
use super::smap::Smap;
use crate::graph::bytecode::{Body, JavaName};

/// How many methods of a class are searched for one name, or for one line.
const MOST_METHODS: usize = 2048;
const MOST_OVERLOADS: usize = 16;

/// What D8 or R8 says of itself in a dex file that it wrote.
#[derive(Default)]
pub(super) struct Marker {
    /// R8 renames, inlines and numbers the lines anew. Only its mapping leads back to the source.
    pub(super) is_shrunk: bool,
    /// A release build has lines only for the bytecodes that can throw.
    pub(super) is_release: bool,
    /// The `pg_map_id` of the mapping that belongs to it.
    pub(super) map_id: Option<String>,
}

impl Marker {
    fn read(dex: &Dex) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "kebab-case")]
        struct Fields {
            compilation_mode: String,
            pg_map_id: Option<String>,
        }
        let shrinker = dex.marker("~~R8");
        let text = shrinker.or_else(|| dex.marker("~~D8")).unwrap_or_default();
        let fields: Fields = serde_json::from_slice(text).unwrap_or_default();
        let is_release = fields.compilation_mode == "release";
        Self { is_shrunk: shrinker.is_some(), is_release, map_id: fields.pg_map_id }
    }
}

pub(super) struct Classes {
    /// The APK or vdex that has the dex file.
    pub(super) path: PathBuf,
    dex: Arc<Dex>,
    marker: Arc<Marker>,
    by_name: Mutex<FxHashMap<Box<str>, Option<Arc<Class>>>>,
}

pub(super) struct Class {
    pub(super) definition: Definition,
    pub(super) marker: Arc<Marker>,
    dex: Arc<Dex>,
    /// These two run parallel to the definition's methods.
    names: Vec<OnceLock<Option<Arc<str>>>>,
    methods: Vec<OnceLock<Option<Box<Method>>>>,
    /// For each name, the numbers of its overloads.
    by_name: OnceLock<FxHashMap<String, Vec<usize>>>,
    layout: OnceLock<Layout>,
    smap: OnceLock<Option<Smap>>,
    /// For each line, the number of a method that has it.
    by_line: OnceLock<FxHashMap<u32, usize>>,
}

pub(super) struct Method {
    /// As ART prints it.
    pub(super) name: Arc<str>,
    /// An abstract or native method has none.
    pub(super) body: Option<Arc<Body>>,
    pub(super) lines: Option<LineTable>,
    /// Of its bytecode, in bytes.
    pub(super) size: usize,
}

impl Classes {
    pub(super) fn new((dex, path): (Dex, PathBuf)) -> Self {
        Self {
            path,
            marker: Arc::new(Marker::read(&dex)),
            dex: Arc::new(dex),
            by_name: Mutex::default(),
        }
    }

    pub(super) fn named(&self, name: &str) -> Option<Arc<Class>> {
        if let Some(known) = self.by_name.lock().expect("no holder panics").get(name) {
            return known.clone();
        }
        let class = self.dex.definition_of(name).map(|definition| {
            Arc::new(Class {
                names: definition.methods.iter().map(|_| OnceLock::new()).collect(),
                methods: definition.methods.iter().map(|_| OnceLock::new()).collect(),
                definition,
                marker: Arc::clone(&self.marker),
                dex: Arc::clone(&self.dex),
                by_name: OnceLock::new(),
                layout: OnceLock::new(),
                smap: OnceLock::new(),
                by_line: OnceLock::new(),
            })
        });
        self.by_name.lock().expect("no holder panics").entry(name.into()).or_insert(class).clone()
    }

    /// The name of a method, by the numbers that an oat file has for it and its class.
    pub(super) fn defined_method(&self, class: u32, number: usize) -> Option<String> {
        self.method_name(self.dex.definition(class)?.methods.get(number)?.index)
    }

    /// The name of a method, by its index in the dex file.
    pub(super) fn method_name(&self, index: u32) -> Option<String> {
        self.dex.method_name(index)
    }
}

impl Class {
    fn name(&self, number: usize) -> Option<&Arc<str>> {
        let read = || Some(self.dex.method_name(self.definition.methods[number].index)?.into());
        self.names[number].get_or_init(read).as_ref()
    }

    fn method(&self, number: usize) -> Option<&Method> {
        let entry = self.definition.methods[number];
        let read = || {
            let name = Arc::clone(self.name(number)?);
            let (body, lines) = (self.dex.body(entry).map(Arc::new), self.dex.lines(entry));
            Some(Box::new(Method { name, body, lines, size: self.dex.code_size(entry) }))
        };
        self.methods[number].get_or_init(read).as_deref()
    }

    /// Its methods with the name and, as far as that is known, the signature of `wanted`.
    pub(super) fn methods_like(&self, wanted: JavaName) -> impl Iterator<Item = &Method> {
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for (number, entry) in self.definition.methods.iter().enumerate() {
                let name = self.dex.short_method_name(entry.index).unwrap_or_default();
                by_name.entry(name).or_default().push(number);
            }
            by_name
        });
        let fits = move |name: &Arc<str>| JavaName::new(name).has_signature_of(&wanted);
        (by_name.get(wanted.method).into_iter().flatten().take(MOST_METHODS))
            .filter(move |&&number| self.name(number).is_some_and(fits))
            .filter_map(|&number| self.method(number))
            .take(MOST_OVERLOADS)
    }

    /// `start` is where the fields of its superclass end.
    pub(super) fn layout(&self, start: u32) -> &Layout {
        let fields = self.definition.fields.iter().filter_map(|&index| self.dex.field(index));
        self.layout.get_or_init(|| Layout::new(start, fields.collect()))
    }

    /// The same, unless there are several.
    pub(super) fn only_method_like(&self, wanted: JavaName) -> Option<&Method> {
        let mut methods = self.methods_like(wanted);
        let (Some(method), None) = (methods.next(), methods.next()) else { return None };
        Some(method)
    }

    /// What a stack trace would show: the line table's line, or the dex pc in a method that R8
    /// left without a table.
    pub(super) fn line_at(&self, method: &Method, pc: u32) -> Option<u32> {
        match &method.lines {
            Some(table) => table.line_at(pc),
            None => self.marker.is_shrunk.then_some(pc),
        }
    }

    pub(super) fn smap(&self) -> Option<&Smap> {
        self.smap.get_or_init(|| Smap::parse(&self.dex.debug_extension(&self.definition)?)).as_ref()
    }

    /// The method whose code has `line` of the class's source.
    pub(super) fn method_at_line(&self, line: u32) -> Option<&Method> {
        let by_line = self.by_line.get_or_init(|| {
            let mut by_line = FxHashMap::default();
            // A method comes before the helpers that are named after it and repeat its lines.
            for (number, &entry) in
                self.definition.methods.iter().enumerate().take(MOST_METHODS).rev()
            {
                let table = self.dex.lines(entry);
                by_line.extend(table.iter().flat_map(LineTable::lines).map(|line| (line, number)));
            }
            by_line
        });
        self.method(*by_line.get(&line)?)
    }
}
