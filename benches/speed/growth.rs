//! Built inputs that are large in one way each, at one size and at ten times that.

use crate::support::Sandbox;
use crate::support::dump::{self, NOP};
use crate::support::recording::{BASE, CYCLES, ODEX, Recording};
use crate::timing::{self, median, peak_memory, shown};

/// A dump, and a recording of it.
type Inputs = (String, Recording);
type Maker = fn(u64) -> Inputs;

pub(crate) fn run() {
    println!(
        "\n### Ten times the input\n\n| Input | Command | Time | Times ten | Memory | Times ten \
         |\n|---|---|--:|--:|--:|--:|"
    );
    let cases: [(&str, Maker); 7] = [
        ("300,000 samples", samples),
        ("2,000 methods", |scale| methods(2000 * scale)),
        ("2,000 blocks in one method", blocks),
        ("200 processes, 20,000 maps", maps),
        ("10,000 call chains, 100 deep", chains),
        ("20,000 branch stacks", branches),
        ("6 events", events),
    ];
    for (name, make) in cases {
        let sandboxes = [1, 10].map(|scale| {
            let (sandbox, (dump, recording)) = (Sandbox::new(), make(scale));
            sandbox.write("art.cfg", dump).write("perf.data", recording.bytes());
            sandbox
        });
        for (command, options) in [
            ("annotate", "-o out"),
            ("overview", "report"),
            ("listing", "report m0"),
            ("JSON", "report --format json"),
        ] {
            let line = format!("perf2cfg {options} --cfg art.cfg --perf-data perf.data");
            let [time, ten_times] = sandboxes.each_ref().map(|sandbox| {
                median((0..5).map(|_| timing::run(sandbox, &line).expect(&line)).collect())
            });
            let [memory, ten_memory] =
                sandboxes.each_ref().map(|sandbox| peak_memory(sandbox, &line));
            let figures = [
                shown(time, 0, " ms"),
                shown(ten_times, 0, " ms"),
                shown(memory, 0, " MB"),
                shown(ten_memory, 0, " MB"),
            ];
            println!("| {name} | {command} | {} |", figures.join(" | "));
        }
    }
}

/// Spreads numbers evenly and without order.
fn scatter(number: u64, below: u64) -> u64 {
    let mixed = number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) % below
}

/// Methods of 16 instructions, each sampled once.
fn methods(count: u64) -> Inputs {
    let names: Vec<_> = (0..count).map(|number| format!("int a.C.m{number}(int)")).collect();
    let symbols: Vec<_> =
        names.iter().zip(0..).map(|(name, number)| (64 * number, 64, name.as_bytes())).collect();
    let mut recording = Recording::new("aarch64", &[CYCLES]);
    recording.file(ODEX, BASE, &symbols);
    let code: Vec<_> = (0..16)
        .map(|number| (4 * number, if number % 4 == 3 { "d63f03c0\tblr lr" } else { NOP }))
        .collect();
    (0..count).for_each(|number| _ = recording.sample(0, BASE + 64 * number, 1));
    (
        dump::metadata("arm64")
            + &names.iter().map(|name| dump::compilation(name, &code)).collect::<String>(),
        recording,
    )
}

/// 100 methods, with a recording that has no sample yet.
fn unsampled() -> Inputs {
    let (dump, mut recording) = methods(100);
    recording.records.clear();
    recording.map(ODEX, BASE, 0x10000, 0, 5);
    (dump, recording)
}

fn anywhere(number: u64) -> u64 {
    BASE + 4 * scatter(number, 1600)
}

fn samples(scale: u64) -> Inputs {
    let (dump, mut recording) = unsampled();
    (0..300_000 * scale).for_each(|number| _ = recording.sample(0, anywhere(number), 1));
    (dump, recording)
}

/// A row of loops, of two blocks each.
fn blocks(scale: u64) -> Inputs {
    let count = 2000 * scale as u32;
    let block = |number: u32| {
        let (header, next) = (format!("B{}", number & !1), format!("B{}", number + 1));
        let branch = format!("54000001\tb.ne #-0xc (addr {:#x})", 8 * (number & !1));
        let (successors, last) = if number.is_multiple_of(2) {
            (vec![&*next], NOP)
        } else {
            (vec![&*header, &*next], &*branch)
        };
        let ir = format!("v{number} If loop:{header} outer_loop:none");
        dump::block(
            &format!("B{number}"),
            &successors,
            &[(&ir, &[(8 * number, NOP), (8 * number + 4, last)])],
        )
    };
    let mut recording = Recording::new("aarch64", &[CYCLES]);
    recording.file(ODEX, BASE, &[(0, 8 * count, b"a.C.m0")]);
    (0..20 * u64::from(count)).for_each(|number| {
        _ = recording.sample(0, BASE + 4 * scatter(number, 2 * u64::from(count)), 1)
    });
    let pass = dump::pass("disassembly (after)", &(0..count).map(block).collect::<Vec<_>>());
    (dump::metadata("arm64") + &dump::header("int a.C.m0(int)") + &pass, recording)
}

/// Each process is a child of the one before, and maps more while it runs.
fn maps(scale: u64) -> Inputs {
    let (dump, mut recording) = unsampled();
    for number in 0..20_000 * scale {
        if number % 100 == 0 {
            recording.fork(1000 + number as u32);
        }
        let start = (1 << 40) + 0x1000 * scatter(number, 100_000 * scale);
        recording
            .map(&format!("/lib{}.so", number % 500), start, 0x2000, 0, 5)
            .sample(0, start, 1)
            .sample(0, anywhere(number), 1);
    }
    (dump, recording)
}

fn chains(scale: u64) -> Inputs {
    let (dump, mut recording) = unsampled();
    for number in 0..10_000 * scale {
        let callers = (1..100).map(|depth| BASE + 16 * (1 + scatter(number * 100 + depth, 400)));
        recording.chain(&[anywhere(number)].into_iter().chain(callers).collect::<Vec<_>>(), 1);
    }
    (dump, recording)
}

fn branches(scale: u64) -> Inputs {
    let (dump, mut recording) = unsampled();
    for number in 0..20_000 * scale {
        let run = |step: u64| BASE + 16 * ((number + step) % 400);
        let stack: Vec<_> = (0..32)
            .map(|step| (run(step) + 12, run(step + 1), 1 + scatter(number + step, 9), false))
            .collect();
        recording.branches(anywhere(number), &stack);
    }
    (dump, recording)
}

fn events(scale: u64) -> Inputs {
    let (dump, mut recording) = unsampled();
    recording.events.extend((1..6 * scale).map(|config| ((4, 0x100 + config), 0)));
    (0..300_000 * scale)
        .for_each(|number| _ = recording.sample(number % (6 * scale), anywhere(number), 1));
    (dump, recording)
}
