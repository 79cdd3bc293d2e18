//! Demangling, labels and METHOD, against names that real compilers and runtimes wrote.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[test]
fn symbols_become_full_names() {
    for (symbol, expected) in [
        ("_ZN2ns8csr_spmmEPKfi", "ns::csr_spmm(float const*, int)"),
        ("_Znwm@plt", "operator new(unsigned long)@plt"),
        ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"),
        ("_Z7größev", "größe()"),
        ("_ZN6行列3$a_E6行列", "行列::$a_(行列)"),
        ("_Zli3_kmy", "operator\"\"_km(unsigned long long)"),
        ("_ZN5unitsli3_kmEy", "units::operator\"\"_km(unsigned long long)"),
        ("__dl__ZN6soinfo10link_imageEv", "soinfo::link_image()"),
        ("__wrap__Znwm", "__wrap_operator new(unsigned long)"),
        (
            "_ZSt4swapIiENSt9enable_ifIXsrSt6__and_IJSt6__not_ISt15__is_tuple_likeIT_EESt21is_move_\
             constructibleIS4_ESt18is_move_assignableIS4_EEE5valueEvE4typeERS4_SE_",
            "std::swap<int>(...)",
        ),
        ("LW;main([Ljava/lang/String;)V", "void W.main(java.lang.String[])"),
        ("La/b/C$D;<init>([[IJZ)La/E;", "a.E a.b.C$D.<init>(int[][], long, boolean)"),
        ("Ljava/util/HashMap;::put", "java.util.HashMap.put"),
    ] {
        assert_eq!(demangle(symbol), expected);
        assert_eq!(demangle(expected), expected);
    }
    for plain in
        ["_Z!", "__dl_memcpy", "LZ4_compress", "La;f(Q)V", "a::operator/(int)", "io/fs.Stat"]
    {
        assert_eq!(demangle(plain), plain);
    }
}

/// Full names, their labels when alone, and what people type to find each.
#[rustfmt::skip]
const NAMES: &[(&str, &str, &str)] = &[
    ("long a.b.K.hash(java.lang.String, int)", "K.hash(String, int)", "hash"),
    ("void a.b.M$Ring.<init>(a.b.M)", "M$Ring.<init>(M)", "Ring.<init>"),
    ("long c.a.a(int)", "c.a.a(int)", "a.a"),
    ("a.b.K.fib", "K.fib", "fib"),
    ("[DEDUPED] a.b.C.?", "[DEDUPED] a.b.C.?", "C.?"),
    ("a.b.Twin.same [DEDUPED]", "Twin.same [DEDUPED]", "same"),
    ("a.cold.Flow shop.part.Cart.coldStart()", "Cart.coldStart()", "coldStart"),
    ("long a.Form$MH/0x7f.invoke(java.lang.Object)", "Form$MH/0x7f.invoke(Object)", "invoke"),
    ("ns::spmm<float>(std::vector<int> const&) const", "ns::spmm<float>(std::vector const&) const", "spmm"),
    ("(anonymous namespace)::f(void (*)(int))", "(anonymous namespace)::f(void (*)(int))", "f"),
    ("std::map<int, int, std::less<int>, std::allocator<int> >::operator[](int&&)", "std::map<int, int>::operator[](int&&)", "map::operator[]"),
    ("K::operator< <int>(K const&)", "K::operator<<int>(K const&)", "operator<"),
    ("K::operator<<(int)", "K::operator<<(int)", "operator<<"),
    ("K::operator()", "K::operator()", "K::operator ()"),
    ("h()::{lambda()#1}::operator() const", "h::{lambda} const", "h::{lambda}"),
    ("name[abi:cxx11](int)", "name(int)", "name"),
    ("run(int) const::{lambda(double)#2}::operator()(double) const", "run::{lambda#2}(double) const", "{lambda#2}"),
    ("main()::<lambda(double, double)>::operator()", "main::{lambda}", "main::{lambda}"),
    ("g::(lambda at ~0a1b2c/a.cc:3:14)::operator()", "g::{lambda at a.cc:3:14}", "a.cc:3"),
    ("solve.part.0", "solve.part.0", "solve"),
    ("main.cold", "main.cold", "main.cold"),
    ("memcpy@@GLIBC_2.14", "memcpy@@GLIBC_2.14", "memcpy"),
    ("libc.so.6+0x1200", "libc.so.6+0x1200", "0x1200"),
    ("<a::Circle<T> as c::Shape>::area", "a::Circle<T>::area", "Shape::area"),
    ("core::ptr::drop_in_place::<alloc::string::String>", "core::ptr::drop_in_place<String>", "drop_in_place"),
    ("j::from::<impl core::convert::From<f64> for j::Value>::from", "j::Value::from", "Value::from"),
    ("core::num::<impl u32>::pow", "u32::pow", "pow"),
    ("main.(*Grid).Step", "main.(*Grid).Step", "Grid.Step"),
    ("compress/flate.(*compressor).findMatch", "flate.(*compressor).findMatch", "findMatch"),
    ("github.com/a/b.(*Set[go.shape.struct { X a/b.T }]).Add", "b.(*Set).Add", "Set.Add"),
    ("slices.Sort[go.shape.int]", "slices.Sort[int]", "Sort"),
    ("runtime.traceWriter.flush.func1", "runtime.traceWriter.flush.func1", "func1"),
    ("JS:*matmul ~0a1b2c/w.js:9:16", "JS:*matmul w.js:9:16", "matmul"),
    ("LazyCompile:~get size ~0a1b2c/my file.js:2:3", "LazyCompile:~get size my file.js:2:3", "get size"),
    ("JS:^ node:internal/validators:161:40", "JS:^ node:internal/validators:161:40", "validators:161"),
    ("BytecodeHandler:Star.Wide", "BytecodeHandler:Star.Wide", "Star.Wide"),
    ("JS:crc-12-turbofan", "JS:crc-12-turbofan", "crc"),
    ("wasm[0]::function[3]::blur", "wasm[0]::function[3]::blur", "blur"),
    ("py::Board.tick:~0a1b2c/life.py", "py::Board.tick:life.py", "tick"),
    ("instance void [App] Shop.Bag`1[System.__Canon]::Put(int32[],class [App]Shop.Item)[Tier1]", "Bag`1::Put(int32[], Item)", "Put"),
];

fn found<'a>(typed: &str, names: &[&'a str]) -> Vec<&'a str> {
    let mut query = Query::new(typed);
    query.narrow_to(names.iter().copied());
    names.iter().copied().filter(|name| query.matches(name)).collect()
}

#[test]
fn each_language_is_shown_briefly_and_found_by_what_is_shown() {
    let names: Vec<_> = NAMES.iter().map(|(full, ..)| *full).collect();
    for &(full, label, typed) in NAMES {
        assert_eq!(brief(full), label);
        for typed in [full, label, typed] {
            assert_eq!(found(typed, &names), [full], "{typed}");
        }
    }
}

#[test]
fn exact_names_beat_substrings_and_parameters_count_only_when_typed() {
    let names @ [bytes, string, all, fill] = [
        "long a.K.hash(byte[])",
        "long a.K.hash(java.lang.String, int)",
        "int a.K.hashAll(a.Fib)",
        "a.K.fill",
    ];
    assert_eq!(found("hash", &names), [bytes, string]);
    assert_eq!(found("has", &names), [bytes, string, all]);
    assert_eq!(found("K.hash(String,int)", &names), [string]);
    assert_eq!(found("hash(byte", &names), [bytes]);
    assert_eq!(found("La/K;hash([B)J", &names), [bytes]);
    assert_eq!(found("HASHALL", &names), [all]);
    assert_eq!(found("fill(int[])", &names), [fill]);
    assert!(found("Fib", &names).is_empty());
}

#[test]
fn labels_show_what_tells_namesakes_apart() {
    #[rustfmt::skip]
    let (names, expected): (Vec<_>, Vec<_>) = [
        ("int a.K.f(x.T)", "a.K.f(x.T)"),
        ("int a.K.f(y.T)", "K.f(y.T)"),
        ("int b.K.f(x.T)", "b.K.f(T)"),
        ("a.T a.K.get()", "a.T a.K.get()"),
        ("java.lang.Object a.K.get()", "java.lang.Object a.K.get()"),
        ("sum(std::vector<int, std::allocator<int> >)", "sum(std::vector<int>)"),
        ("sum(std::vector<float, std::allocator<float> >)", "sum(std::vector<float>)"),
        ("sort<gnu::normal_iterator<int*, std::vector<int> >, gnu::Compare>(long)", "sort<...int...>(long)"),
        ("sort<gnu::normal_iterator<char*, std::vector<char> >, gnu::Compare>(long)", "sort<...char...>(long)"),
        ("merge<gnu::normal_iterator<int*> >(gnu::normal_iterator, gnu::normal_iterator, gnu::normal_iterator, A)", "merge<normal_iterator<int*>>(gnu::normal_iterator, gnu::normal_iterator, gnu::normal_iterator, A)"),
        ("merge<gnu::normal_iterator<char*> >(gnu::normal_iterator, gnu::normal_iterator, gnu::normal_iterator, B)", "merge<normal_iterator<char*>>(gnu::normal_iterator, gnu::normal_iterator, gnu::normal_iterator, B)"),
        ("drop_in_place<alloc::vec::Vec<a::LineSequence>>", "drop_in_place<Vec<LineSequence>>"),
        ("drop_in_place<core::option::Option<a::LineSequence>>", "drop_in_place<Option<LineSequence>>"),
        ("<a::T as core::fmt::Debug>::fmt", "<a::T as Debug>::fmt"),
        ("a::<impl core::fmt::Display for a::T>::fmt", "<a::T as Display>::fmt"),
        ("math/rand.Int", "math/rand.Int"),
        ("crypto/rand.Int", "crypto/rand.Int"),
        ("JS:*f ~0a1b2c/w.js:1:1", "JS:*f ~0a1b2c/w.js:1:1"),
        ("JS:*f ~3d4e5f/w.js:1:1", "JS:*f ~3d4e5f/w.js:1:1"),
        ("void [App] A.P::Main()[QuickJitted]", "P::Main()[QuickJitted]"),
        ("void [App] A.P::Main()[Optimized]", "P::Main()[Optimized]"),
        ("void a.K.alone(a.T)", "K.alone(T)"),
    ].into_iter().unzip();
    assert_eq!(labels(names.iter().copied()), expected);
    for (name, label) in names.iter().zip(expected) {
        assert_eq!(found(label, &names), [*name]);
    }
    assert_eq!(labels(["int a.K.f()"; 2]), ["K.f()"; 2]);
}

#[test]
fn paths_keep_no_folder_that_could_name_a_person() {
    for (path, kept) in [
        ("/home/ada/w.c", "/w.c"),
        ("/nfs/users/ada/demo/src/w.c", "/src/w.c"),
        ("/usr/local/google/home/ada/w.c", "/w.c"),
        ("/data/user/ada/w.c", "/w.c"),
        ("/usr/lib/../../srv/ada/w.c", "/w.c"),
        ("/var/cache/_bazel_ada/w.c", "/w.c"),
        ("/mnt/c/Users/Ada L/w.c", "/w.c"),
        ("C:\\Users\\ada\\w.c", "/w.c"),
        ("\\\\server\\ada\\w.c", "/w.c"),
        ("../../home/ada/w.c", "/w.c"),
        ("x/../../ada/w.c", "/w.c"),
        ("./home/ada/demo/w.c", "/w.c"),
        (
            "/home/ada/.cargo/registry/src/i/log-1/src/lib.rs",
            "/.cargo/registry/src/i/log-1/src/lib.rs",
        ),
    ] {
        for shown in [shown_source(path), shown_file(path)] {
            assert_eq!((&shown[..1], &shown[7..]), ("~", kept));
            assert_eq!(shown_source(&shown), shown);
        }
    }
    assert_ne!(shown_source("/home/ada/w.c"), shown_source("/home/bob/w.c"));
    // FNV-1a of "/a" is 0x70d2182d.
    assert_eq!(shown_file("/a/b.apk!/lib/x86/c.so"), "~d2185d/b.apk!/lib/x86/c.so");
    assert_eq!(shown_source("com/example/home/Main.kt"), "com/example/home/Main.kt");
    for public in [
        "/data/app/~~Zx==/com.example-Qy==/oat/arm64/base.odex",
        "/apex/com.android.art/lib64/libart.so",
        "/usr/lib/x86_64-linux-gnu/libc.so.6",
        "[kernel.kallsyms]",
        "[anon:dalvik-jit-code-cache]",
        "/memfd:jit-cache",
        "//anon",
        "/tmp/perf-7.map",
        "libm.so",
    ] {
        assert_eq!(shown_file(public), public);
    }
}

#[test]
fn paths_inside_names_are_shortened_too() {
    for (name, expected) in [
        ("JS:*f /a/w.js:9:16", "JS:*f ~d2185d/w.js:9:16"),
        ("JS:*f file:///a/w.mjs:9:16", "JS:*f ~d2185d/w.mjs:9:16"),
        ("py::f:/a/w.py", "py::f:~d2185d/w.py"),
        (
            "g<(lambda at /a/x.cc:1:2), (lambda at /a/y.cc:3:4)>",
            "g<(lambda at ~d2185d/x.cc:1:2), (lambda at ~d2185d/y.cc:3:4)>",
        ),
    ] {
        assert_eq!(demangle(name), expected);
    }
    assert!(!demangle("JS:~f C:\\Users\\Ada Byron (2)\\w.js:1:1").contains("Byron"));
}

fn odd_name() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    let parts = &[
        "a", "b", "LongEnoughToBeLeftOut", "é", "1", "::", ".", ", ", " ", "<", ">::", "(", ")", "[", "]",
        "{", "}", "/", "operator", "lambda", " as ", "impl ", "JS:", "py::", "_Z", "L", ";", "main",
    ];
    prop::collection::vec(prop::sample::select(&parts[..]), 1..12).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_names_get_distinct_labels_that_find_them(symbols in prop::collection::vec(odd_name(), 1..8)) {
        let names: indexmap::IndexSet<_> = symbols.iter().map(|symbol| demangle(symbol)).collect();
        let names: Vec<_> = names.iter().map(|name| &**name).collect();
        let labels = labels(names.iter().copied());
        prop_assert_eq!(labels.iter().collect::<indexmap::IndexSet<_>>().len(), names.len());
        for (name, label) in names.iter().zip(&labels) {
            prop_assert!(found(label, &[name]) == [*name], "{name:?} as {label:?}");
        }
    }
}
