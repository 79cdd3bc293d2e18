//! The functions that are known by name never to return.

/// Whether a function of this name is known never to return. What follows a call to it is not its
/// continuation, and taking it for one can close a loop that is not there.
pub(in crate::code) fn never_returns(name: &str) -> bool {
    const NAMES: [&str; 20] = [
        "abort",
        "exit",
        "_exit",
        "_Exit",
        "longjmp",
        "siglongjmp",
        "__longjmp_chk",
        "pthread_exit",
        "__assert_fail",
        "__assert2",
        "__stack_chk_fail",
        "__stack_chk_fail_local",
        "__fortify_fail",
        "__cxa_throw",
        "__cxa_rethrow",
        "__cxa_throw_bad_array_new_length",
        "__cxa_call_unexpected",
        "__clang_call_terminate",
        "_Unwind_Resume",
        "std::terminate()",
    ];
    const RUST_ENDS: [&str; 7] = [
        "_fail",
        "_failed",
        "::handle_error",
        "::handle_alloc_error",
        "::capacity_overflow",
        "process::exit",
        "process::abort",
    ];
    let name = name.trim_end_matches("@plt");
    let is_rust_library =
        ["core::", "alloc::", "std::"].iter().any(|start| name.starts_with(start));
    NAMES.contains(&name)
        || name.starts_with("core::panicking::")
        || name.starts_with("std::") && name.contains("::__throw_")
        || is_rust_library
            && (RUST_ENDS.iter().any(|end| name.ends_with(end)) || name.contains("::panic_"))
}
