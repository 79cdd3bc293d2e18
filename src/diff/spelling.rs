//! Names and paths as this version spells them, whichever version wrote the report.
//!
//! An older report may hold a mangled name, which would find no partner, or a private folder, which
//! would be copied into the comparison.

use std::borrow::Cow;

use super::stored::Report;
use crate::names::{demangle, shown_file};

pub(super) fn update(report: &mut Report) {
    for method in &mut report.methods {
        let inlined = method.inlined.iter_mut().map(|callee| &mut callee.name);
        for name in inlined.chain(&mut method.aliases).chain([&mut method.name]) {
            respell(name, demangle);
        }
        respell(&mut method.file, shown_file);
    }
    for symbol in &mut report.other_symbols {
        respell(&mut symbol.name, demangle);
        respell(&mut symbol.file, shown_file);
    }
    if let Some(method) = &mut report.scope.method {
        respell(method, demangle);
    }
}

fn respell(text: &mut String, spell: fn(&str) -> Cow<'_, str>) {
    if let Cow::Owned(spelled) = spell(text) {
        *text = spelled;
    }
}
