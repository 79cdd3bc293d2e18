//! The `perf2cfg` command.

fn main() -> std::process::ExitCode {
    perf2cfg::cli::main()
}
