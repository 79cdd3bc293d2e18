//! Runs whole commands, in turns, so that both see the same machine.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::Sandbox;

/// How long a command line took, unless it failed or is not installed.
pub(crate) fn run(sandbox: &Sandbox, line: &str) -> Option<Duration> {
    let words = shlex::split(line)?;
    let mut words = words
        .iter()
        .map(|word| if word == "perf2cfg" { env!("CARGO_BIN_EXE_perf2cfg") } else { word });
    let program = words.next()?;
    let mut command = Command::new(program);
    // Both tools must use the same build-id cache, and perf does not take it from the environment.
    if program == "perf" {
        command.arg("--buildid-dir").arg(sandbox.path("cache"));
    }
    command
        .args(words)
        .current_dir(sandbox.path(""))
        .env("PERF_BUILDID_DIR", sandbox.path("cache"));
    // Replacing a file makes ext4 start writing it to disk, whoever does it.
    let _ = std::fs::remove_file(sandbox.path("out"));
    let start = Instant::now();
    command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()
        .ok()?
        .success()
        .then(|| start.elapsed())
}

/// In milliseconds. Writes sometimes stall, so a mean would not do.
pub(crate) fn median(mut times: Vec<Duration>) -> Option<f64> {
    times.sort();
    times.get(times.len() / 2).map(|time| time.as_secs_f64() * 1000.0)
}

/// In MB, by GNU time: a child of this process would inherit its peak.
pub(crate) fn peak_memory(sandbox: &Sandbox, line: &str) -> Option<f64> {
    run(sandbox, &format!("/usr/bin/time -f %M -o peak {line}"))?;
    Some(sandbox.read("peak").trim().parse::<f64>().ok()? * 1024.0 / 1e6)
}

pub(crate) fn shown(value: Option<f64>, decimals: usize, unit: &str) -> String {
    value.map(|value| format!("{value:.decimals$}{unit}")).unwrap_or_default()
}

pub(crate) struct Bench<'a> {
    sandbox: &'a Sandbox,
    runs: usize,
}

impl<'a> Bench<'a> {
    pub(crate) fn start(title: &str, sandbox: &'a Sandbox, runs: usize) -> Self {
        run(sandbox, "sync");
        println!(
            "\n### {title}\n\n| Work | Time | Memory | Beside | Its time | Ratio \
             |\n|---|--:|--:|---|--:|--:|"
        );
        Self { sandbox, runs }
    }

    pub(crate) fn compare(&self, name: &str, ours: &str, peer: &str) {
        let memory = peak_memory(self.sandbox, ours);
        let (mut own_times, mut peer_times) = (Vec::new(), Vec::new());
        for _ in 0..self.runs {
            own_times.push(run(self.sandbox, ours).expect(ours));
            peer_times.extend(run(self.sandbox, peer));
        }
        let (own, other) = (median(own_times), median(peer_times));
        let words: Vec<_> =
            peer.split(' ').take(2).take_while(|word| !word.starts_with('-')).collect();
        let peer = other.map(|_| format!("`{}`", words.join(" "))).unwrap_or_default();
        let ratio = own.zip(other).map(|(own, other)| own / other);
        println!(
            "| {name} | {} | {} | {peer} | {} | {} |",
            shown(own, 0, " ms"),
            shown(memory, 0, " MB"),
            shown(other, 0, " ms"),
            shown(ratio, 2, "")
        );
    }
}
