//! Holds the rules against what the passes really did, in the corpus's large app.
//!
//! A rule is applied to the graph before its pass. It holds where the pass then gave up.

use std::collections::BTreeMap;
use std::path::Path;

use indicatif::ProgressBar;

use super::values::Values;
use super::{Reason, bounds, calls, vectors};
use crate::dump::Dump;
use crate::graph::Ir;

/// For each rule: how often it held, and how often it applied.
type Tally = BTreeMap<&'static str, (usize, usize)>;

#[test]
#[ignore = "needs the corpus"]
fn where_a_rule_applies_the_pass_gives_up() {
    let corpus = std::env::var_os("PERF2CFG_CORPUS").expect("PERF2CFG_CORPUS names the corpus");
    let path = Path::new(&corpus).join("art/large/x86_64/art.cfg.zst");
    let dump = Dump::open(&path, true, &ProgressBar::hidden()).unwrap();
    dump.set_aside(0..dump.compilations.len()).unwrap();
    let mut tally = Tally::new();
    for index in 0..dump.compilations.len() {
        let mut current: Option<Values> = None;
        let visit = |snapshot: crate::dump::Snapshot| {
            let after = snapshot.graph.map(Values::new);
            if let Some(before) = current.as_ref().filter(|_| snapshot.is_after) {
                judge(&dump, &snapshot.pass, before, after.as_ref().unwrap_or(before), &mut tally);
            }
            current = after.or(current.take());
            Ok(())
        };
        dump.snapshots(index, visit).unwrap();
    }
    println!("{tally:?}");
    assert!(tally.len() >= 10, "{tally:?}");
    for (rule, (held, applied)) in tally {
        assert!(held * 100 >= applied * 90, "{rule} held {held} times of {applied}");
    }
}

fn judge(dump: &Dump, pass: &str, before: &Values, after: &Values, tally: &mut Tally) {
    let mut count = |reason: Option<Reason>, gave_up: bool| {
        if let Some(reason) = reason {
            let (held, applied) = tally.entry(reason.kind).or_default();
            (*held, *applied) = (*held + usize::from(gave_up), *applied + 1);
        }
    };
    let stays = |ir: &Ir| ir.id().and_then(|id| after.get(id)).is_some();
    match pass {
        "BCE" => {
            for check in before.graph.ir.iter().filter(|ir| ir.kind() == "BoundsCheck") {
                let reason = bounds::why_kept(before, check);
                // These rules do not deny that an index can be proven to be in range.
                let is_about_hoisting = reason.as_ref().is_some_and(|it| {
                    matches!(it.kind, "array-varies" | "early-exit" | "conditional-check")
                });
                let is_proven = is_about_hoisting && !gained_test_before_loop(before, after, check);
                count(reason, stays(check) || is_proven);
            }
        }
        "inliner" => {
            let lengths = |path: &str| {
                let found = dump.bytecode_lengths(path).unwrap().into_iter();
                found.map(|(name, length)| (name.to_owned(), length)).collect()
            };
            for call in before.graph.ir.iter().filter(|ir| ir.kind().starts_with("Invoke")) {
                // Before the inliner, a virtual call may still be one to a final method.
                let site = calls::Site { typed: before, call, devirtualises: false };
                count(site.why_not_inlined(lengths, |it| it), stays(call));
            }
        }
        "loop_optimization" => {
            for (index, header) in before.graph.loops.iter().map(|it| it.header).enumerate() {
                // Vectorising replaces a loop with new ones.
                let name = &before.graph.blocks[header].name;
                let is_replaced = after.graph.blocks.iter().all(|block| block.name != *name);
                let has_vectors = after.graph.ir.iter().any(|ir| ir.kind().starts_with("Vec"));
                count(vectors::why_scalar(before, index), !(is_replaced && has_vectors));
            }
        }
        _ => {}
    }
}

/// The test that BCE puts before a loop has the dex pc of that loop's suspend check.
fn gained_test_before_loop(before: &Values, after: &Values, check: &Ir) -> bool {
    let around = before.loop_of(check).unwrap();
    let is_own = |ir: &&Ir| ir.kind() == "SuspendCheck" && before.loop_of(ir) == Some(around);
    let pc = before.in_loop(around).find(is_own).and_then(|ir| ir.attribute(" dex_pc:"));
    let mut added = after.graph.ir.iter().filter(|ir| before.get(ir.id().unwrap()).is_none());
    added.any(|ir| ir.kind() == "Deoptimize" && ir.attribute(" dex_pc:") == pc)
}
