//! What the test programs share: running the real binary, and making inputs for it.

#![allow(dead_code, unreachable_pub, reason = "each test program uses a part")]

pub mod cfg;
pub mod dump;
pub mod expected;
pub mod frames;
pub mod jitdump;
mod json;
pub mod recording;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value;
use tempfile::TempDir;

pub use json::*;

pub fn testdata(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(path)
}

/// A file of the corpus. Tests that call this are `#[ignore]`d, and `.ci/run` runs them.
pub fn corpus(path: &str) -> PathBuf {
    let root = std::env::var_os("PERF2CFG_CORPUS").expect("PERF2CFG_CORPUS names the corpus");
    Path::new(&root).canonicalize().unwrap().join(path)
}

pub fn unpacked(path: &Path) -> Vec<u8> {
    zstd::decode_all(fs::File::open(path).unwrap()).unwrap()
}

/// An empty working directory, with an empty home directory inside.
pub struct Sandbox(TempDir);

pub struct Outcome {
    pub status: Option<i32>,
    pub bytes: Vec<u8>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
        self
    }

    /// Copies a file in, and unpacks it if only the original is `.zst`.
    pub fn copy(&self, name: &str, from: &Path) -> &Self {
        let unpack = from.extension() == Some("zst".as_ref()) && !name.ends_with(".zst");
        self.write(name, if unpack { unpacked(from) } else { fs::read(from).unwrap() })
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into_owned()
    }

    pub fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_perf2cfg"));
        for name in ["COLUMNS", "NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE"] {
            command.env_remove(name);
        }
        for cache in ["PERF_BUILDID_DIR", "DEBUGINFOD_CACHE_PATH", "XDG_CACHE_HOME"] {
            command.env_remove(cache);
        }
        command.args(args).current_dir(self.0.path()).env("HOME", self.path("home"));
        command
    }

    /// Runs perf2cfg with arguments as a shell would split them.
    pub fn run(&self, args: &str) -> Outcome {
        Outcome::of(&mut self.command(shlex::split(args).unwrap()))
    }

    /// Runs another program, such as a compiler, which must succeed. Returns what it printed.
    #[track_caller]
    pub fn tool(&self, line: &str) -> String {
        let words = shlex::split(line).unwrap();
        let mut command = Command::new(&words[0]);
        let outcome = Outcome::of(command.args(&words[1..]).current_dir(self.0.path()));
        assert_eq!(outcome.status, Some(0), "{line}: {}", outcome.stderr);
        outcome.stdout
    }

    /// The JSON of a report that must succeed.
    pub fn report(&self, args: &str) -> Value {
        self.run(&format!("report --format json {args}")).ok().json()
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
            bytes: output.stdout,
        }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self
    }

    /// Exit status 1, with one message that has all of `words`.
    #[track_caller]
    pub fn fails(self, words: &[&str]) -> Self {
        assert_eq!((self.status, self.stderr.lines().count()), (Some(1), 1), "{}", self.stderr);
        self.says(words)
    }

    /// All of `words` are on standard error.
    #[track_caller]
    pub fn says(self, words: &[&str]) -> Self {
        assert_has(&self.stderr, words);
        self
    }

    /// Success, with all of `words` on standard output.
    #[track_caller]
    pub fn prints(self, words: &[&str]) -> Self {
        let outcome = self.ok();
        assert_has(&outcome.stdout, words);
        outcome
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.bytes).unwrap()
    }
}

#[track_caller]
pub fn assert_has(text: &str, words: &[&str]) {
    assert!(!words.is_empty() && !words.contains(&""), "every text has {words:?}");
    for word in words {
        assert!(text.contains(word), "no `{word}` in:\n{text:.6000}");
    }
}
