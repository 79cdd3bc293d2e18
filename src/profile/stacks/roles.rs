//! The functions that play a part of their own in a call stack.

use crate::placement::gap::Kind;
use crate::placement::{PlacedSymbol, Placement};
use crate::recording::Contents;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// A Java method that the interpreter runs. simpleperf adds its frame to the chain.
    Interpreted,
    /// One that ART's JIT compiled.
    Jit,
    /// ART's own code, which leads from one such method to the next.
    Glue,
    /// It starts a program or a thread, so no caller beyond it is of interest.
    Start,
    Other,
}

/// For each of the placement's symbols.
pub(super) fn roles(placement: &Placement) -> Vec<Role> {
    let of_files: Vec<Role> = (placement.files.iter())
        .map(|file| match file.mapped.contents {
            Contents::Dex => Role::Interpreted,
            Contents::Jit => Role::Jit,
            _ if file.kind() == Kind::Runtime => Role::Glue,
            _ => Role::Other,
        })
        .collect();
    let role = |function: &PlacedSymbol| match function.symbol.as_ref().map(|it| it.name.as_str()) {
        Some(name) if name.ends_with("jni_trampoline") => Role::Glue,
        Some(name) if starts_a_thread(name) => Role::Start,
        _ => of_files[function.file],
    };
    placement.symbols.iter().map(role).collect()
}

/// In glibc, musl, bionic and Go.
fn starts_a_thread(symbol: &str) -> bool {
    const NAMES: [&str; 16] = [
        "main",
        "_start",
        "start",
        "start_thread",
        "thread_start",
        "clone",
        "clone3",
        "__clone",
        "__clone3",
        "__libc_init",
        "__start_thread",
        "__start_context",
        "libc_start_main_stage2",
        "runtime.goexit.abi0",
        "runtime.mstart.abi0",
        "_ZL15__pthread_startPv",
    ];
    NAMES.contains(&symbol)
        || symbol.starts_with("__libc_start_")
        || symbol.starts_with("_dl_start")
}
