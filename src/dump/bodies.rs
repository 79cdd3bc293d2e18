//! The bodies of methods, as far as a dump's own compilations of them show.
//!
//! They stand in for the bytecode where there is no APK, and for methods of the platform that the
//! JIT has compiled.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::scan::PassKind;
use super::{Dump, inlining};
use crate::graph::bytecode::{Body, Bytecode, Call, Callee, JavaName};

/// A method that is small enough to inline has a far shorter pass.
const LONGEST_PASS: u64 = 64 << 10;
const MOST_OVERLOADS: usize = 16;

/// The compilations of a dump by `a.b.C.f`, one for each overload.
#[derive(Default)]
pub(super) struct Overloads(OnceLock<FxHashMap<Box<str>, Vec<Overload>>>);

struct Overload {
    compilation: usize,
    body: OnceLock<Option<Arc<Body>>>,
}

impl Overloads {
    fn of(&self, dump: &Dump, path: &str) -> &[Overload] {
        self.0.get_or_init(|| overloads(dump)).get(path).map_or(&[], Vec::as_slice)
    }

    pub(super) fn compilations(&self, dump: &Dump, path: &str) -> Vec<usize> {
        self.of(dump, path).iter().map(|overload| overload.compilation).collect()
    }
}

/// The bytecode where it is known, and else the dump.
pub(super) struct Bodies<'a> {
    pub(super) dump: &'a Dump,
    pub(super) bytecode: Option<&'a dyn Bytecode>,
}

impl Bytecode for Bodies<'_> {
    fn body(&self, method: &str) -> Option<Arc<Body>> {
        self.bytecode?.body(method)
    }

    fn callees(&self, call: &Call, class: &str) -> Vec<Callee> {
        let known = self.bytecode.map(|it| it.callees(call, class)).unwrap_or_default();
        if known.iter().any(|callee| callee.body.is_some()) {
            return known;
        }
        // The bytecode may have shown that the class inherits the method.
        let class = known.first().map_or(class, |callee| JavaName::new(&callee.name).class);
        let dumped = self.dumped(class, JavaName::new(&call.method));
        if dumped.is_empty() { known } else { dumped }
    }
}

impl Bodies<'_> {
    fn dumped(&self, class: &str, called: JavaName) -> Vec<Callee> {
        let dump = self.dump;
        let overloads = dump.overloads.of(dump, &format!("{class}.{}", called.method));
        let callee = |overload: &Overload| {
            let compilation = &dump.compilations[overload.compilation];
            let (name, span) =
                (&compilation.name, &compilation.pass(PassKind::BeforeInliner)?.span);
            if span.end - span.start > LONGEST_PASS
                || !JavaName::new(name).has_signature_of(&called)
            {
                return None;
            }
            let read = || {
                let pass = dump.parse(overload.compilation, PassKind::BeforeInliner).ok()??;
                Some(Arc::new(inlining::body_of(&pass)))
            };
            Some(Callee {
                name: name.as_str().into(),
                body: Some(overload.body.get_or_init(read).clone()?),
            })
        };
        overloads.iter().filter_map(callee).collect()
    }
}

fn overloads(dump: &Dump) -> FxHashMap<Box<str>, Vec<Overload>> {
    let mut by_path: FxHashMap<Box<str>, Vec<Overload>> = FxHashMap::default();
    for (index, compilation) in dump.compilations.iter().enumerate() {
        if compilation.pass(PassKind::BeforeInliner).is_none() {
            continue;
        }
        let overloads = by_path.entry(JavaName::new(&compilation.name).path.into()).or_default();
        let is_new =
            overloads.iter().all(|it| dump.compilations[it.compilation].name != compilation.name);
        if is_new && overloads.len() < MOST_OVERLOADS {
            overloads.push(Overload { compilation: index, body: OnceLock::new() });
        }
    }
    by_path
}
