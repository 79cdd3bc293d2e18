//! Symbols as their authors wrote them.

use std::borrow::Cow;
use std::fmt::{self, Write};

use cpp_demangle::{BorrowedSymbol, DemangleOptions, Symbol};

use super::java;
use super::paths::without_private_folders;

/// Back-references let a short symbol expand without bound.
const LONGEST: usize = 8192;

/// bionic's dynamic linker puts this before each of its own symbols.
const LINKER_PREFIX: &str = "__dl_";

/// The full name of a symbol, or of a function in debug info or a perf map. Paths inside it are
/// shortened, so it may be shared. A full name is returned as it is.
pub(crate) fn demangle(symbol: &str) -> Cow<'_, str> {
    // Linkers name a thunk or a wrapper by a prefix to its target: `__wrap__Znwm`.
    let start = match symbol.find("__Z").or_else(|| symbol.find("__R")) {
        Some(at) if symbol.starts_with("__") || symbol.starts_with("_GLOBAL__") => at + 1,
        _ => 0,
    };
    let (prefix, mangled) = symbol.split_at(start);
    match with_version(mangled, |mangled| rust(mangled).or_else(|| repaired_cpp(mangled))) {
        Some(name) if ["", "_", LINKER_PREFIX].contains(&prefix) => name.into(),
        Some(name) => (prefix.to_owned() + &name).into(),
        None => java::from_descriptor(symbol)
            .or_else(|| repaired_literal_operator(symbol))
            .map_or_else(|| without_private_folders(symbol), Cow::Owned),
    }
}

/// A callee as `code_hash` spells it. Stored reports hold that hash, so this must not change when
/// [`demangle`] improves. Pass it through that before it is shown.
pub(crate) fn hashed_name(symbol: &str) -> Cow<'_, str> {
    let name = with_version(symbol, |mangled| rust(mangled).or_else(|| cpp(mangled)));
    name.map_or(symbol.into(), Cow::Owned)
}

/// Demangles what precedes `@plt` or a symbol's version, and keeps that.
fn with_version(symbol: &str, demangle: impl Fn(&str) -> Option<String>) -> Option<String> {
    if !symbol.starts_with("_Z") && !symbol.starts_with("_R") {
        return None;
    }
    let (mangled, version) = symbol.split_at(symbol.find('@').unwrap_or(symbol.len()));
    Some(demangle(mangled)? + version)
}

fn rust(mangled: &str) -> Option<String> {
    let symbol = rustc_demangle::try_demangle(mangled).ok()?;
    // Rust's older scheme is valid C++ too, but always ends in a hash.
    if !mangled.starts_with("_R") && !symbol.as_str().contains("17h") {
        return None;
    }
    let mut name = Bounded(String::new());
    write!(name, "{symbol:#}").ok().map(|()| name.0)
}

fn cpp(mangled: &str) -> Option<String> {
    written(&Symbol::new(mangled.as_bytes()).ok()?)
}

fn written(symbol: &BorrowedSymbol) -> Option<String> {
    let mut name = Bounded(String::new());
    symbol.structured_demangle(&mut name, &DemangleOptions::new().no_return_type()).ok()?;
    Some(name.0)
}

/// C++, with what cpp_demangle gets wrong put right.
fn repaired_cpp(mangled: &str) -> Option<String> {
    let stand_ins = ascii_stand_ins(mangled)?;
    let mut ascii = Cow::from(mangled);
    for (letter, stand_in) in &stand_ins {
        ascii = ascii.replace(*letter, stand_in).into();
    }
    // It cannot read some of GCC's `enable_if` return types. The name before them is still whole.
    let name_alone = || {
        let name = written(&Symbol::with_tail(ascii.as_bytes()).ok()?.0)?;
        name.ends_with('>').then(|| name + "(...)")
    };
    let mut name = cpp(&ascii).or_else(name_alone)?;
    for (letter, stand_in) in &stand_ins {
        name = name.replace(stand_in, &letter.to_string());
    }
    Some(repaired_literal_operator(&name).unwrap_or(name))
}

/// cpp_demangle writes `operator""_km` as `operator_km::operator ""`.
fn repaired_literal_operator(name: &str) -> Option<String> {
    let (before, after) = name.split_once("::operator \"\"")?;
    let (scope, suffix) = before.rsplit_once("operator")?;
    Some(format!("{scope}operator\"\"{suffix}{after}"))
}

/// cpp_demangle takes only ASCII identifiers. A symbol states their lengths in bytes, so each other
/// letter gets a stand-in of its own length that the symbol does not hold: `$a` for `ö`.
fn ascii_stand_ins(mangled: &str) -> Option<Vec<(char, String)>> {
    let codes = ('a'..='z').chain('A'..='Z').chain('0'..='9');
    let mut unused = codes.filter(|code| !mangled.contains(&format!("${code}")));
    let mut stand_ins: Vec<(char, String)> = Vec::new();
    for letter in mangled.chars().filter(|letter| !letter.is_ascii()) {
        if stand_ins.iter().all(|(known, _)| *known != letter) {
            let code = unused.next()?.to_string();
            stand_ins.push((letter, format!("${}", code.repeat(letter.len_utf8() - 1))));
        }
    }
    Some(stand_ins)
}

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST { Err(fmt::Error) } else { Ok(()) }
    }
}
