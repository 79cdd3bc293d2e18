//! What a runtime does for the code that calls it, known by the names of its entry points.

use crate::profile::Function;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Service {
    Allocation,
    TypeCheck,
    InterfaceDispatch,
    Locking,
}

/// How the names start: in ART's listing, among its symbols, and in C, C++ and Rust.
const ENTRY_POINTS: [(Service, &[&str]); 4] = [
    (
        Service::Allocation,
        &[
            "pAlloc",
            "art_quick_alloc_",
            "artAlloc",
            "operator new",
            "operator delete",
            "__rust_alloc",
            "__rust_dealloc",
            "__rust_realloc",
        ],
    ),
    (
        Service::TypeCheck,
        &[
            "pCheckInstanceOf",
            "pInstanceofNonTrivial",
            "pAputObject",
            "art_quick_check_instance_of",
            "art_quick_instance_of",
            "art_quick_aput_obj",
            "artInstanceOfFromCode",
            "artIsAssignableFromCode",
            "__dynamic_cast",
        ],
    ),
    (
        Service::InterfaceDispatch,
        &[
            "art_quick_imt_conflict_trampoline",
            "art_quick_invoke_interface_trampoline",
            "artInvokeInterfaceTrampoline",
        ],
    ),
    (
        Service::Locking,
        &["pLockObject", "pUnlockObject", "art_quick_lock_object", "art_quick_unlock_object"],
    ),
];
const C_ALLOCATOR: [&str; 5] = ["malloc", "calloc", "realloc", "free", "cfree"];

impl Service {
    pub(super) fn named(entry_point: &str) -> Option<Self> {
        let name = entry_point.split('@').next()?.trim_start_matches("__rustc::");
        if C_ALLOCATOR.contains(&name.trim_start_matches("__GI_").trim_start_matches("__libc_")) {
            return Some(Self::Allocation);
        }
        let found =
            ENTRY_POINTS.iter().find(|(_, starts)| starts.iter().any(|it| name.starts_with(it)));
        found.map(|&(service, _)| service)
    }

    /// Whether `function` is a part of a runtime.
    pub(super) fn provides(function: Function) -> bool {
        function.file_name().starts_with("libart") || Self::named(function.name()).is_some()
    }
}
