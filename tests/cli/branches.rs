//! Branch records: cycles of runs, IPC, edge counts and trip counts.

use serde_json::{Value, json};

use crate::built;
use crate::support::dump::{self, METHOD, NOP};
use crate::support::recording::*;
use crate::support::{Sandbox, cfg, instructions, items};

/// Eight instructions. The loop B1, B2 spans 4 to 0x14, and its last branch is taken to `target`.
fn sandbox(branch_type: u64, stacks: &[&[Branch]]) -> Sandbox {
    let in_loop = "loop:B1 outer_loop:none";
    let blocks = [
        dump::block("B0", &["B1"], &[("i0 Add loop:none", &[(0, NOP)])]),
        dump::block(
            "B1",
            &["B3", "B2"],
            &[(&format!("v1 If {in_loop}"), &[(4, NOP), (8, "54000080\tb.eq #+0x10 (addr 0x18)")])],
        ),
        dump::block(
            "B2",
            &["B1"],
            &[(
                &format!("v2 Goto {in_loop}"),
                &[(12, NOP), (16, NOP), (20, "17fffffc\tb #-0x10 (addr 0x4)")],
            )],
        ),
        dump::block("B3", &[], &[("v3 Return loop:none", &[(24, NOP), (28, "d65f03c0\tret")])]),
    ];
    let mut recording = Recording::new("aarch64", &[CYCLES]);
    recording.file(ODEX, BASE, &[(START, 32, METHOD.as_bytes())]).branch_type = branch_type;
    for stack in stacks {
        let absolute = stack.iter().map(|&(from, to, cycles, missed)| {
            (BASE + START + from, BASE + START + to, cycles, missed)
        });
        recording.branches(BASE + START + 4, &absolute.collect::<Vec<_>>());
    }
    built(
        dump::metadata("arm64")
            + &dump::header(METHOD)
            + &dump::pass("disassembly (after)", &blocks),
        &recording,
    )
}

fn only_method(sandbox: &Sandbox) -> Value {
    sandbox.report("--cfg art.cfg")["methods"][0].clone()
}

fn at(method: &Value, offset: u64) -> &Value {
    instructions(method).find(|instruction| instruction["offset"] == offset).unwrap()
}

fn edge<'a>(method: &'a Value, from: &str, to: &str) -> &'a Value {
    items(&method["edges"]).find(|edge| edge["from"] == from && edge["to"] == to).unwrap()
}

/// The example that perf's own rules give: the longest run, 5 instructions, 3 times in 9 cycles.
const WORKED: [Branch; 5] = [
    (20, 4, 9, false),
    (20, 4, 2, false),
    (20, 4, 3, false),
    (20, 12, 4, false),
    (20, 12, 1, false),
];

#[test]
fn cycles_and_ipc_are_perf_annotates() {
    let sandbox = sandbox(ANY_BRANCH, &[&WORKED]);
    let method = only_method(&sandbox);
    assert_eq!(
        at(&method, 20)["cycles"],
        json!({"runs": 4, "avg": 2, "min": 1, "max": 4, "sum": 10})
    );
    assert_eq!((&at(&method, 4)["ipc"], &at(&method, 0)["ipc"]), (&json!(5.0 / 3.0), &Value::Null));
    sandbox
        .run("report f --cfg art.cfg")
        .prints(&["2(1/4) 1.67", "Average IPC: 1.67, IPC coverage: 62.5%"]);
    sandbox.run("report --cfg art.cfg").prints(&["Blocks with the most cycles", "2(1/4)  B2"]);
    sandbox.run("report --cfg art.cfg --format dot").prints(&["cycles 2(1/4), IPC 1.67"]);
    let text =
        sandbox.annotate("").prints(&["lbr-cycles:      2(1/4) 0x00000014", "lbr-ipc:"]).stdout;
    assert_eq!(
        cfg::accepted_names(&text)[1],
        "[cpu-cycles: 100.00%, lbr-ipc: 1.67, lbr-coverage: 62.5%] int a.C.f(int)"
    );
}

#[test]
fn runs_that_the_code_cannot_make_are_left_out() {
    // Backwards, across the jump at 0x14, ending on no branch, and starting inside an instruction.
    let stacks: [&[Branch]; 4] = [
        &[(8, 24, 5, false), (8, 24, 1, false)],
        &[(20, 4, 5, false), (28, 900, 7, false)],
        &[(20, 4, 5, false), (16, 4, 7, false)],
        &[(20, 6, 5, false), (20, 4, 7, false)],
    ];
    let method = only_method(&sandbox(ANY_BRANCH, &stacks));
    assert_eq!(method["branch_records"]["runs"], json!([]));
    assert_eq!(edge(&method, "B1", "B3")["taken"], 1, "the newest entry only echoes the next");
}

#[test]
fn records_without_cycles_still_count_edges_and_trips() {
    let back = (20, 4, 0, false);
    let visit: &[Branch] =
        &[(900, 0, 0, false), back, back, back, (8, 24, 0, true), (28, 900, 0, false)];
    let sandbox = sandbox(ANY_BRANCH, &[visit; 10]);
    let method = only_method(&sandbox);
    assert_eq!(
        edge(&method, "B2", "B1"),
        &json!({"from": "B2", "to": "B1", "kind": "back", "count": 30, "taken": 30, "mispredicted": 0, "mispredict_percent": 0.0})
    );
    assert_eq!(
        (&edge(&method, "B1", "B2")["count"], &edge(&method, "B1", "B3")["mispredict_percent"]),
        (&json!(30), &json!(100.0))
    );
    assert_eq!(
        (&method["loops"][0]["trip_count"], &at(&method, 20)["cycles"]),
        (&json!(3.0), &Value::Null)
    );
    sandbox.run("report f --cfg art.cfg").prints(&["3.0 trips", "taken 10, 100.0% mispredicted"]);
    sandbox.annotate("").prints(&["\"to B3: 10\" \"to B2: 30\" \"trips: 3.0\""]);
}

#[test]
fn filtered_branches_give_no_runs_and_call_stacks_nothing() {
    const CONDITIONAL_ONLY: u64 = 1 << 10;
    let filtered = only_method(&sandbox(CONDITIONAL_ONLY, &[&WORKED]));
    assert_eq!(
        (&filtered["branch_records"]["runs"], &edge(&filtered, "B2", "B1")["taken"]),
        (&json!([]), &json!(3))
    );
    let stacks = sandbox(CALL_STACK, &[&WORKED]);
    assert_eq!(only_method(&stacks)["branch_records"], Value::Null);
}

#[test]
fn an_entry_on_the_wrong_path_counts_as_if_it_were_absent() {
    const WRONG_PATH: u64 = 1 << 24 | 2;
    let with = |extra: &[u64]| {
        let mut recording = Recording::new("aarch64", &[CYCLES]);
        recording.file(ODEX, BASE, &[(START, 32, METHOD.as_bytes())]).branch_type = ANY_BRANCH;
        let entry = |&(from, to, cycles, _): &Branch| {
            [BASE + START + from, BASE + START + to, cycles << 4 | 2]
        };
        let mut stack = Vec::from_iter(WORKED.iter().rev().flat_map(entry));
        stack.splice(3..3, extra.iter().copied());
        recording.sample_with(0, BASE + START, 1, &[vec![stack.len() as u64 / 3], stack].concat());
        only_method(sandbox(ANY_BRANCH, &[]).write("perf.data", recording.bytes()))
    };
    let (from, to, ..) = WORKED[1];
    assert_ne!(with(&[BASE + START + from, BASE + START + to, 2]), with(&[]));
    assert_eq!(with(&[BASE + START + from, BASE + START + to, WRONG_PATH]), with(&[]));
}
