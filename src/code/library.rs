//! Tells the source of standard libraries, system headers and dependencies from the user's own.

/// Runs of folders that only toolchains and package managers use, wherever they are installed.
/// A `*` ends a name with anything.
const INSTALLED: &[&[&str]] = &[
    // Rust
    &["lib", "rustlib"],
    &["usr", "src", "rustc-*"],
    &[".cargo"],
    &["cargo", "registry"],
    &["cargo", "git", "checkouts"],
    &["registry", "src", "index.crates.io-*"],
    // Compilers and their C and C++ libraries
    &["usr", "include"],
    &["usr", "*", "include"],
    &["usr", "lib*", "*", "include"],
    &["include", "c++"],
    &["lib*", "gcc*"],
    &["lib*", "clang"],
    &["libstdc++-v3"],
    &["libcxx", "include"],
    &["sysroot"],
    &["sysdeps"],
    &["lib", "zig"],
    &["ndk", "*", "sources"],
    &["android-ndk-*"],
    &["cuda*", "include"],
    &["cuda*", "targets"],
    &["bionic", "libc", "include"],
    // Package managers
    &["nix", "store", "*", "include"],
    &["gnu", "store", "*", "include"],
    &["opt", "*", "include"],
    &["conda", "include"],
    &["miniconda*", "include"],
    &["anaconda*", "include"],
    &["miniforge*", "include"],
    &["envs", "*", "include"],
    &["site-packages"],
    &["dist-packages"],
    &["Cellar"],
    &[".conan*"],
    &["vcpkg_installed"],
    &["vcpkg", "installed"],
    &["opt", "spack"],
    &[".gradle", "caches"],
    &["pkg", "mod"],
];

/// Folders in which projects keep other people's code.
const VENDORED: &[&str] = &[
    "vendor",
    "vendored",
    "third_party",
    "third-party",
    "thirdparty",
    "3rdparty",
    "3rd_party",
    "external",
    "externals",
    "extern",
    "deps",
    "_deps",
    "subprojects",
    "node_modules",
    "prebuilts",
];

/// The top folders of Go's standard library.
const GO_PACKAGES: &str = "archive bufio bytes cmp compress container context crypto database debug \
    embed encoding errors expvar flag fmt go hash html image index internal io iter log maps math \
    mime net os path plugin reflect regexp runtime slices sort strconv strings sync syscall testing \
    text time unicode unique vendor weak";

/// Whether the file at `path` is a library's. Both paths have `/` between their parts.
///
/// The folders that lead to `compilation_dir` say where the project lies, not what a file is to
/// it. So a project in `/mnt/external/app` or `/opt/app` is the user's own, headers included.
pub(super) fn is_library(path: &str, compilation_dir: &str) -> bool {
    let mut folders: Vec<_> = path.split('/').collect();
    let name = folders.pop().unwrap_or_default();
    let shared =
        folders.iter().zip(compilation_dir.split('/')).take_while(|(a, b)| *a == b).count();
    let is_installed = |run: &&[&str]| {
        let mut windows = folders.windows(run.len()).enumerate();
        windows.any(|(start, window)| {
            // Where the wildcard is the project's own folder, `include` is the project's too.
            let is_projects =
                matches!(run, [.., "*", "include"]) && start + run.len() - 1 <= shared;
            !is_projects && window.iter().zip(*run).all(|(folder, pattern)| fits(folder, pattern))
        })
    };
    let is_vendored = |folder: &&str| VENDORED.iter().any(|name| name.eq_ignore_ascii_case(folder));
    name.starts_with('<')
        || matches!(folders[..], ["", "rustc", ..] | ["", "rust", "deps", ..])
        || INSTALLED.iter().any(is_installed)
        || folders[shared..].iter().any(is_vendored)
        || (name.ends_with(".go") || name.ends_with(".s")) && is_go_library(&folders)
}

fn fits(folder: &str, pattern: &str) -> bool {
    pattern.strip_suffix('*').map_or(folder == pattern, |start| folder.starts_with(start))
}

/// With `-trimpath`, a path starts with its package, and a dependency's holds `@` and a version.
fn is_go_library(folders: &[&str]) -> bool {
    let is_standard = |top: &str| GO_PACKAGES.split(' ').any(|package| package == top);
    let is_root = |folder: &str| {
        matches!(folder, "go" | "golang" | "libexec" | "x64" | "$GOROOT")
            || folder.starts_with("go1.")
            || folder.starts_with("go-1.")
    };
    folders.first().is_some_and(|top| is_standard(top))
        || folders.iter().any(|folder| folder.contains("@v"))
        || folders.windows(3).any(|run| is_root(run[0]) && run[1] == "src" && is_standard(run[2]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn toolchains_and_dependencies_are_libraries() {
        for path in [
            "/rustc/4a4ef493/library/core/src/iter/traits/accum.rs",
            "/rust/deps/hashbrown-0.15.2/src/raw/mod.rs",
            "/home/a/.rustup/toolchains/stable/lib/rustlib/src/rust/library/core/src/cmp.rs",
            "/home/a/.cargo/registry/src/index.crates.io-6f17/memchr-2.7.4/src/lib.rs",
            "/usr/local/cargo/git/checkouts/serde-1b10/c0ffee/src/lib.rs",
            "/usr/include/c++/12/bits/stl_tree.h",
            "/usr/local/include/eigen3/Eigen/src/Core/Redux.h",
            "/usr/aarch64-linux-gnu/include/stdlib.h",
            "/usr/lib/gcc/x86_64-linux-gnu/12/include/avxintrin.h",
            "/usr/lib/llvm-14/lib/clang/14.0.6/include/arm_neon.h",
            "C:/sdk/ndk/27.0/toolchains/llvm/prebuilt/windows-x86_64/sysroot/usr/include/math.h",
            "/home/a/miniconda3/envs/ml/include/boost/any.hpp",
            "/nix/store/9x2-boost-1.81.0-dev/include/boost/any.hpp",
            "/opt/homebrew/include/fmt/core.h",
            "/usr/src/app/third_party/absl/hash/hash.h",
            "/usr/src/app/build/_deps/fmt-src/include/fmt/core.h",
            "/usr/src/app/vendor/itoa/src/lib.rs",
            "/usr/local/go/src/sort/sort.go",
            "/usr/share/go-1.19/src/math/bits/bits.go",
            "/home/a/go/pkg/mod/golang.org/x/text@v0.3.0/width/width.go",
            "runtime/asm_amd64.s",
            "../sysdeps/x86_64/multiarch/memmove-vec-unaligned-erms.S",
        ] {
            assert!(is_library(path, "/usr/src/app/build"), "{path}");
        }
    }

    #[test]
    fn a_project_is_the_users_own_wherever_it_lies() {
        for (path, compilation_dir) in [
            ("/usr/src/app/src/main.c", "/usr/src/app"),
            ("/usr/src/app/include/app.h", "/usr/src/app/build"),
            ("/usr/local/google/home/a/p/p.cc", "/usr/local/google/home/a/p"),
            ("/usr/local/src/p/p.c", ""),
            ("/usr/app/include/app.h", "/usr/app"),
            ("/opt/app/include/app.h", "/opt/app/build"),
            ("/mnt/external/app/src/lib.rs", "/mnt/external/app"),
            ("/home/a/rustc/src/main.rs", "/home/a/rustc"),
            ("/home/a/p/src/core/vendor.c", "/home/a/p"),
            ("/nix/store/9x2-source/src/main.c", "/build"),
            ("/home/a/go/src/example.com/p/sort/sort.go", ""),
            ("/home/a/p/src/runtime/vm.go", ""),
        ] {
            assert!(!is_library(path, compilation_dir), "{path}");
        }
    }
}
