//! Names and paths as this version spells them, whichever version wrote the report.
//!
//! An older report may hold a mangled name, which would find no partner, or a private folder, which
//! would be copied into the comparison.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::stored::{Report, generic_event};
use crate::names::{demangle, shown_file};
use crate::text::file_name;

pub(super) fn update(report: &mut Report) {
    for name in
        report.events.iter_mut().map(|event| &mut event.name).chain(&mut report.primary_event)
    {
        *name = generic_event(std::mem::take(name));
    }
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

/// An older report lists a cold part by itself, and in a stripped file it has no name to tell that
/// by. It gets one from the function that includes it in the other report.
pub(super) fn name_cold_parts(report: &mut Report, other: &Report) {
    if report.methods.iter().any(|method| !method.cold_parts.is_empty()) {
        return;
    }
    let mut owners = FxHashMap::default();
    for method in &other.methods {
        let place = |address: u64| (file_name(&method.file), address);
        owners.extend(method.cold_parts.iter().map(|part| (place(part.address), &method.name)));
    }
    for method in &mut report.methods {
        let owner = owners.get(&(file_name(&method.file), method.address));
        if let Some(owner) =
            owner.filter(|_| method.name.ends_with(&format!("+{:#x}", method.address)))
        {
            method.name = format!("{owner} [clone .cold]");
        }
    }
}

fn respell(text: &mut String, spell: fn(&str) -> Cow<'_, str>) {
    if let Cow::Owned(spelled) = spell(text) {
        *text = spelled;
    }
}
