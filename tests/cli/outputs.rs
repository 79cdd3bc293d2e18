//! Writing a result loses nothing: not an earlier file, and not the result itself.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use crate::support::dump::{self, METHOD};
use crate::support::recording::Recording;
use crate::support::{Outcome, Sandbox, testdata};
use crate::{built, real};

fn base() -> Sandbox {
    built(dump::base(), &Recording::base(METHOD))
}

/// bash, with perf2cfg as `$0`.
fn bash(sandbox: &Sandbox, script: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-c", script, env!("CARGO_BIN_EXE_perf2cfg")]).current_dir(sandbox.path(""));
    command
}

fn shell(sandbox: &Sandbox, script: &str) -> Outcome {
    Outcome::of(&mut bash(sandbox, script).into())
}

#[test]
fn an_open_descriptor_is_written_where_it_stands() {
    let sandbox = base();
    let report = sandbox.run("report").ok().stdout;
    symlink("/dev/stdout", sandbox.path("out")).unwrap();
    for script in [
        "$0 report -o /dev/stdout >> log",
        "$0 report -o out >> log",
        "$0 report -o /dev/fd/7 7>> log",
        "$0 report -o /proc/self/fd/1 >> log",
        "exec 7>> log; $0 report -o /proc/$$/fd/7 7>&-; true",
        "{ echo earlier; $0 report -o /dev/stdout; } > log",
        "mkfifo fifo; cat fifo >> log & $0 report -o fifo; wait",
    ] {
        shell(sandbox.write("log", "earlier\n"), script).ok();
        assert_eq!(sandbox.read("log"), format!("earlier\n{report}"), "{script}");
    }
    shell(&sandbox, "$0 report -o /dev/stdout >> perf.data").fails(&["would overwrite"]);
    sandbox.run("report -o /dev/fd/77").fails(&["/dev/fd/77", "cannot write"]);
}

#[test]
fn dangling_links_are_followed_and_circles_refused() {
    let sandbox = base();
    sandbox.write("sub/keep", "");
    for (link, target) in [("one", "sub/two"), ("sub/two", "../three"), ("circle", "circle")] {
        symlink(target, sandbox.path(link)).unwrap();
    }
    sandbox.run("report -o one").ok();
    assert_eq!(sandbox.read("three"), sandbox.run("report").stdout);
    sandbox.run("report -o circle").fails(&["circle", "cannot write"]);
    assert!(["one", "sub/two", "circle"].iter().all(|link| sandbox.path(link).is_symlink()));
}

#[test]
fn a_read_only_file_is_refused() {
    let sandbox = base();
    sandbox.write("kept", "earlier");
    fs::set_permissions(sandbox.path("kept"), Permissions::from_mode(0o444)).unwrap();
    sandbox.run("report -o kept").fails(&["kept", "read-only"]);
    assert_eq!(sandbox.read("kept"), "earlier");
}

#[test]

fn the_report_is_shown_once_whatever_the_pager_does() {
    let sandbox = base();
    let on_terminal = |pager: &str| {
        let script = format!(
            "PAGER='{pager}' script -qec \"stty rows 3 cols 100; $0 report\" /dev/null < /dev/null"
        );
        shell(&sandbox, &script).ok().stdout
    };
    for pager in ["cat | cat", "", "true", "false", "absent", "absent | cat", "cat | absent", "("] {
        assert_eq!(on_terminal(pager).matches("C.f(int)").count(), 1, "{pager}");
    }
    assert_eq!(on_terminal("cat | tr f g").matches("C.g(int)").count(), 1);
    assert!(!on_terminal("head -c 1").contains("C.f(int)"));
}

/// A dump that is small on disk, and whose annotated copy takes a while to write.
fn long_dump() -> Sandbox {
    let sandbox = real("x86_64");
    let padding = zstd::encode_all(dump::nops("void a.C.cold()", 200_000).as_bytes(), 1).unwrap();
    let dump = fs::read(testdata("x86_64/art.cfg.zst")).unwrap();
    sandbox.write("long.cfg.zst", [dump, padding.repeat(20)].concat());
    sandbox.write("out/long.cfg", "earlier");
    sandbox
}

const ANNOTATE_LONG: &str = "exec $0 --cfg long.cfg.zst --perf-data perf.data -o out/long.cfg";

fn kill(sandbox: &Sandbox, signal: &str, child: &Child) {
    shell(sandbox, &format!("kill -s {signal} {}", child.id())).ok();
}

/// Starts a run, and stops it while its output is half written. A run that finishes before it can
/// be stopped would prove nothing, so it is repeated.
fn stopped_while_writing(sandbox: &Sandbox, setup: &str) -> Child {
    let out = sandbox.path("out").canonicalize().unwrap();
    for _ in 0..20 {
        let mut command = bash(sandbox, &format!("ulimit -c 0; {setup} {ANNOTATE_LONG}"));
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        let process = format!("/proc/{}", child.id());
        let is_writing = || {
            let open = fs::read_dir(format!("{process}/fd")).into_iter().flatten().flatten();
            open.filter_map(|file| fs::read_link(file.path()).ok())
                .any(|path| path.starts_with(&out) && !path.ends_with("long.cfg"))
        };
        let state_is = |states: &[&str]| {
            let status = fs::read_to_string(format!("{process}/status")).unwrap();
            states.iter().any(|state| status.contains(state))
        };
        while !is_writing() && !state_is(&["(zombie)"]) {}
        kill(sandbox, "STOP", &child);
        while !state_is(&["(stopped)", "(zombie)"]) {}
        if is_writing() && sandbox.read("out/long.cfg") == "earlier" {
            return child;
        }
        child.kill().unwrap();
        child.wait().unwrap();
        sandbox.write("out/long.cfg", "earlier");
    }
    panic!("no run was caught while it wrote");
}

fn assert_only_the_earlier_file_is_left(sandbox: &Sandbox) {
    assert_eq!(fs::read_dir(sandbox.path("out")).unwrap().count(), 1);
    assert_eq!(sandbox.read("out/long.cfg"), "earlier");
}

#[test]
fn a_signal_ends_the_run_and_leaves_nothing_behind() {
    let sandbox = long_dump();
    // A background job inherits SIGINT and SIGQUIT as ignored, and then they must stay so.
    let ignored = shell(&sandbox, "trap -p").stdout;
    for (name, number) in [("HUP", 1), ("INT", 2), ("QUIT", 3), ("TERM", 15)] {
        if ignored.contains(name) {
            continue;
        }
        let mut child = stopped_while_writing(&sandbox, "");
        kill(&sandbox, name, &child);
        kill(&sandbox, "CONT", &child);
        assert_eq!(child.wait().unwrap().signal(), Some(number));
        assert_only_the_earlier_file_is_left(&sandbox);
    }
    let too_large = shell(&sandbox, &format!("ulimit -c 0 -f 8000; {ANNOTATE_LONG}"));
    assert_ne!(too_large.status, Some(0));
    assert_only_the_earlier_file_is_left(&sandbox);
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let sandbox = long_dump();
    let mut child = stopped_while_writing(&sandbox, "trap '' HUP;");
    kill(&sandbox, "HUP", &child);
    kill(&sandbox, "CONT", &child);
    assert!(child.wait().unwrap().success());
    assert!(sandbox.path("out/long.cfg").metadata().unwrap().len() > 1 << 20);
}
