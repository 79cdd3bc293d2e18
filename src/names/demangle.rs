//! C++ and Rust names as their authors wrote them.

use std::borrow::Cow;
use std::fmt::{self, Write};

use cpp_demangle::{DemangleOptions, Symbol};

/// Back-references let a short symbol expand without bound.
const LONGEST: usize = 8192;

pub(crate) fn demangle(symbol: &str) -> Cow<'_, str> {
    if !symbol.starts_with("_Z") && !symbol.starts_with("_R") {
        return symbol.into();
    }
    let (mangled, suffix) = symbol.split_at(symbol.find('@').unwrap_or(symbol.len()));
    let mut name = Bounded(String::new());
    // Rust's older scheme is valid C++ too, but always ends in a hash.
    let is_rust = |rust: &rustc_demangle::Demangle| {
        mangled.starts_with("_R") || rust.as_str().contains("17h")
    };
    let written = match rustc_demangle::try_demangle(mangled).ok().filter(is_rust) {
        Some(rust) => write!(name, "{rust:#}"),
        None => Symbol::new(mangled).map_err(|_| fmt::Error).and_then(|cpp| {
            cpp.structured_demangle(&mut name, &DemangleOptions::new().no_return_type())
        }),
    };
    written.map_or(symbol.into(), |()| (name.0 + suffix).into())
}

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST { Err(fmt::Error) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_match_binutils() {
        assert_eq!(demangle("_ZN2ns8csr_spmmEPKfi"), "ns::csr_spmm(float const*, int)");
        assert_eq!(demangle("_Znwm@plt"), "operator new(unsigned long)@plt");
        assert_eq!(demangle("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
        assert_eq!(demangle("_Z!"), "_Z!");
    }
}
