//! Why samples are where they are in the coverage, and what would place them.

use super::profile::Diagnostic;
use crate::code::OatError;
use crate::graph::Origin;
use crate::placement::gap::{Gap, GraphSources, Kind};
use crate::recording::{Filter, Runtime, Warning};

/// Completes the sentence "There are no samples: …".
pub(crate) fn explain_no_samples(filter: &Filter, diagnostics: &[Diagnostic]) -> &'static str {
    let is_trace = |diagnostic: &Diagnostic| {
        matches!(
            diagnostic,
            Diagnostic::Recording { problem: Warning::OnlyHardwareTrace { .. }, .. }
        )
    };
    if diagnostics.iter().any(is_trace) {
        "the recording is a hardware trace; record a counted event, such as cpu-cycles"
    } else if filter.keeps_all() {
        "record for longer, while the code runs"
    } else if filter.limits_time() || !filter.cpus.is_empty() {
        "none passes --time, --cpu and the other filters; `perf2cfg report` without them shows what \
         ran, and --time counts seconds from the first sample"
    } else {
        "none passes --dso, --pid, --tid and --comm; `perf2cfg report` without them shows what ran"
    }
}

/// Completes the sentence "N % …".
pub(crate) fn explain_origin(origin: Origin) -> &'static str {
    match origin {
        Origin::Dump => "is on graphs from the dump",
        Origin::MachineCode => "is on graphs recovered from machine code",
    }
}

/// Completes the sentence "N % …", for samples in the file that is named `file`.
pub(crate) fn explain_gap(gap: &Gap, file: &str, sources: GraphSources) -> String {
    let needs = format!("needs {file}: pass --symfs");
    match gap {
        Gap::Uncovered(kind) => uncovered(*kind, file, sources),
        Gap::NoSymbols(Kind::BootImage) if !sources.machine_code => {
            uncovered(Kind::BootImage, file, sources)
        }
        Gap::NoSymbols(Kind::BootImage) => format!("ran in the boot image; {needs}"),
        Gap::NoSymbols(_) => {
            format!("ran in code that the recording has no symbols for; {needs}")
        }
        Gap::BetweenFunctions(Kind::Native) if !file.starts_with('[') => {
            format!("ran in {file}, outside the functions that it lists; install its debug symbols")
        }
        Gap::BetweenFunctions(_) => {
            format!("ran in {file}, outside the functions that it lists")
        }
        Gap::UnreadableOat(_, OatError::UnknownVersion(version)) => format!(
            "ran in {file}, which has no symbols and whose oat version, {version}, is unknown; \
                 compile it with --generate-mini-debug-info"
        ),
        Gap::UnreadableOat(_, OatError::Damaged) => format!(
            "ran in {file}, which has no symbols and whose list of methods is damaged; copy it \
                 again"
        ),
        Gap::NoDisassembly(_) => "ran in methods that have no disassembly in the dump; let \
                                       the compiler finish, and check that it can load \
                                       libart-disassembler.so"
            .to_owned(),
        Gap::NoEqualListing => format!(
            "ran in unnamed code of {file} that no listing equals: it was not dumped, or the \
                 dump is stale"
        ),
        Gap::Deduplicated(_) => format!(
            "ran in deduplicated code that no dumped method is known to share; pass {file} \
                 with --symfs, or compile with --deduplicate-code=false"
        ),
        Gap::OtherIsa(_) => format!(
            "ran in {file}, whose instruction set is not the dump's; dump the code that ran"
        ),
        Gap::NoPerfMap(None) => "ran in JIT code that nothing names; have its runtime write a \
                                 jit-PID.dump, or a perf-PID.map to pass with --symfs"
            .to_owned(),
        Gap::NoPerfMap(Some(runtime)) => {
            let (name, perf_map, _) = switches(*runtime);
            match runtime {
                Runtime::Art => format!(
                    "ran in JIT code that nothing names; run {name} with {perf_map} and pass its \
                     perf-PID.map with --symfs"
                ),
                _ => format!(
                    "ran in JIT code that nothing names; {} ({perf_map} gives only names)",
                    write_jit_dump(*runtime)
                ),
            }
        }
        Gap::OnlyPerfMap(runtime) => {
            format!(
                "ran in JIT code that a perf map only names; for graphs, {}",
                write_jit_dump(*runtime)
            )
        }
        Gap::NoKernelSymbols => {
            "ran in the kernel; for names, pass its /proc/kallsyms with --kallsyms".to_owned()
        }
        Gap::HiddenKernel => "ran in the kernel, whose addresses kptr_restrict hides; for names, \
                              copy /proc/kallsyms as root and pass it with --kallsyms"
            .to_owned(),
        Gap::NoJitDump(dump) => format!("ran in JIT code; needs {dump}: pass --symfs"),
        Gap::NotInJitDump(dump) => format!(
            "ran in JIT code that {dump} does not hold, or that the runtime reported only later"
        ),
        Gap::UntimedJitDump => "ran at addresses that the JIT used for several compilations, and \
                                the recording's clock is not the jitdump's; record with \
                                `perf record -k mono`"
            .to_owned(),
        Gap::Namesakes => format!(
            "ran in {file}, which cannot be told from another file of that name; pass each with \
             --symfs, in a folder named as its own was"
        ),
        Gap::StaleDump => "ran in methods whose code differs from the dump's; dump the build \
                                that was recorded"
            .to_owned(),
        Gap::OtherBuild => format!(
            "ran in another build of {file} than the one found; pass the right one with \
                 --symfs"
        ),
        Gap::EqualFits if file.starts_with("[JIT") => {
            "ran in JIT code that several compilations fit equally well".to_owned()
        }
        Gap::EqualFits => {
            format!("ran in code that several compilations fit equally well; {needs}")
        }
        Gap::SeveralFiles(paths) => format!(
            "ran in methods that several files have; choose with --dso: {}",
            paths.join(", ")
        ),
        Gap::ReusedAddress(runtime) => {
            let remedy = match runtime {
                Some(Runtime::Art) => "record with simpleperf, which knows when".to_owned(),
                Some(runtime) => write_jit_dump(*runtime),
                None => "record with simpleperf for ART, or else have the runtime write a jitdump"
                    .to_owned(),
            };
            format!("ran at addresses that the JIT used for several methods; {remedy}")
        }
    }
}

/// A runtime's name, and what makes it write a perf map, and its code.
fn switches(runtime: Runtime) -> (&'static str, &'static str, &'static str) {
    match runtime {
        Runtime::Art => ("ART", "--generate-debug-info", "-Xcompiler-option --dump-cfg"),
        Runtime::Node => ("Node", "--perf-basic-prof", "--perf-prof"),
        Runtime::HotSpot => (
            "Java",
            "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
            "-agentpath:libperf-jvmti.so",
        ),
        // Without the second variable, .NET 10 stops writing its dump at the first block of stubs.
        Runtime::DotNet => (
            ".NET",
            "DOTNET_PerfMapEnabled=3",
            "DOTNET_PerfMapEnabled=1 DOTNET_PerfMapStubGranularity=2",
        ),
        Runtime::Python => ("Python", "-X perf", "-X perf_jit"),
        Runtime::Wasmtime => ("wasmtime", "--profile=perfmap", "--profile=jitdump"),
    }
}

/// How to get the JIT code of a runtime other than ART.
fn write_jit_dump(runtime: Runtime) -> String {
    let (name, _, jitdump) = switches(runtime);
    format!("run {name} with {jitdump}, and record with -k mono")
}

fn uncovered(kind: Kind, file: &str, sources: GraphSources) -> String {
    let place = match kind {
        Kind::NotDumped if sources.dump => "methods that the dump does not have",
        Kind::NotDumped => "compiled Java",
        Kind::BootImage if sources.dump => "the boot image, which this dump does not cover",
        Kind::BootImage => "the boot image",
        Kind::Jit if sources.dump => {
            return "ran in JIT code, which this dump does not cover; dump the JIT with \
                    -Xcompiler-option --dump-cfg"
                .to_owned();
        }
        Kind::Jit => {
            return "ran in JIT code, which no file holds; for ART, pass the JIT's dump with --cfg"
                .to_owned();
        }
        Kind::Interpreter => {
            return "ran in the interpreter; compile those methods with the `speed` filter"
                .to_owned();
        }
        Kind::Runtime => "ART's runtime and stubs",
        Kind::Native => "native code",
        Kind::Kernel => return "ran in the kernel".to_owned(),
        Kind::Guest => return "ran in a virtual machine; record inside it".to_owned(),
        _ => return "ran at addresses that belong to no known file".to_owned(),
    };
    match kind {
        // The vDSO and its like are no files.
        _ if file.starts_with('[') => format!("ran in {place}: {file}"),
        _ if sources.machine_code => format!("ran in {place}; needs {file}: pass --symfs"),
        Kind::NotDumped => {
            format!("ran in {place}; `perf2cfg report` can recover them from {file}")
        }
        Kind::Native => format!("ran in {place}: {file}"),
        _ => format!("ran in {place}"),
    }
}
