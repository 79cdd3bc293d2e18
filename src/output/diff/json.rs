//! A comparison as JSON, which `doc/diff.md` describes. Scripts rely on these keys.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use indexmap::IndexSet;
use serde::{Serialize, Serializer};

use crate::diff::structure::{Edit, Line, Paired, Part};
use crate::diff::{Change, Cost, Costs, Diff, Drift, DriftSource, Ratios};

/// Not `format_version`, by which a report is recognised.
const DIFF_VERSION: u64 = 1;

pub(crate) fn write(diff: &Diff, out: &mut impl Write) -> Result<()> {
    let json = DiffJson {
        diff_version: DIFF_VERSION,
        primary_event: diff.primary_event(),
        events: &diff.events,
        totals: Measures::new(diff, &diff.totals, &diff.ratios),
        drift: diff.drift.as_ref().map(DriftJson::new),
        judged: diff.judged,
        warnings: diff.warnings.iter().map(ToString::to_string).collect(),
        methods: Changes { diff, changes: &diff.methods },
        other_symbols: Changes { diff, changes: &diff.other_symbols },
    };
    serde_json::to_writer(&mut *out, &json)?;
    Ok(writeln!(out)?)
}

#[derive(Serialize)]
struct DiffJson<'a> {
    diff_version: u64,
    primary_event: &'a str,
    events: &'a IndexSet<String>,
    #[serde(flatten)]
    totals: Measures<'a>,
    drift: Option<DriftJson>,
    judged: usize,
    warnings: Vec<String>,
    methods: Changes<'a>,
    other_symbols: Changes<'a>,
}

#[derive(Serialize)]
struct DriftJson {
    percent: f64,
    error_percent: f64,
    scatter_percent: f64,
    source: &'static str,
    witnesses: usize,
}

impl DriftJson {
    fn new(drift: &Drift) -> Self {
        Self {
            percent: drift.percent(),
            error_percent: drift.factor * drift.error * 100.0,
            scatter_percent: drift.scatter * 100.0,
            source: match drift.source {
                DriftSource::UnchangedMethods => "unchanged-methods",
                DriftSource::OtherSymbols => "other-symbols",
            },
            witnesses: drift.references,
        }
    }
}

#[derive(Serialize)]
struct Measures<'a> {
    before: &'a Costs,
    after: &'a Costs,
    changes: BTreeMap<&'a str, Shift<u64, i128>>,
    ratios: BTreeMap<&'a str, Shift<f64, f64>>,
}

#[derive(Serialize)]
struct Shift<Value, Difference> {
    before: Value,
    after: Value,
    change: Difference,
    percent: Option<f64>,
}

impl<'a> Measures<'a> {
    fn new(diff: &Diff, [before, after]: &'a [Costs; 2], ratios: &'a [Ratios; 2]) -> Self {
        let percent = |change: f64, before: f64| (before != 0.0).then(|| change / before * 100.0);
        let events = before.0.keys().chain(after.0.keys()).map(|event| &**event);
        let changes = events.filter(|&event| diff.events.contains(event)).map(|event| {
            let (before, after) = (before.of(event).count, after.of(event).count);
            let change = i128::from(after) - i128::from(before);
            (event, Shift { before, after, change, percent: percent(change as f64, before as f64) })
        });
        let ratios = ratios[0].iter().filter_map(|(key, &before)| {
            let after = *ratios[1].get(key)?;
            let change = after - before;
            Some((&**key, Shift { before, after, change, percent: percent(change, before) }))
        });
        Self { before, after, changes: changes.collect(), ratios: ratios.collect() }
    }
}

/// Converted one at a time, as they are written.
struct Changes<'a> {
    diff: &'a Diff,
    changes: &'a [Change],
}

impl Serialize for Changes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.changes.iter().map(|change| ChangeJson::new(self.diff, change)))
    }
}

#[derive(Serialize)]
struct ChangeJson<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    former_name: Option<&'a str>,
    file: &'a str,
    status: &'static str,
    #[serde(flatten)]
    measures: Measures<'a>,
    code_changed: Option<bool>,
    significant: bool,
    sigmas: Option<f64>,
    net_percent: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    moved: Option<MoveJson<'a>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    overheads: BTreeMap<&'a str, Sides<Cost>>,
    #[serde(flatten)]
    structure: Option<StructureJson<'a>>,
}

#[derive(Serialize)]
struct MoveJson<'a> {
    count: i64,
    with: &'a str,
}

#[derive(Serialize)]
struct Sides<T> {
    before: T,
    after: T,
}

fn sides<T>([before, after]: [T; 2]) -> Sides<T> {
    Sides { before, after }
}

#[derive(Serialize)]
struct StructureJson<'a> {
    instructions: Sides<usize>,
    main_loop: Option<Sides<Option<&'a str>>>,
    loops: Vec<PairedJson<'a>>,
    blocks: Vec<PairedJson<'a>>,
}

impl<'a> ChangeJson<'a> {
    fn new(diff: &Diff, change: &'a Change) -> Self {
        let verdict = change.verdict.as_ref();
        let moved = verdict.and_then(|verdict| verdict.moved.as_ref());
        Self {
            name: &change.name,
            former_name: change.former_name.as_deref(),
            file: &change.file,
            status: match change.present {
                [false, _] => "appeared",
                [_, false] => "vanished",
                _ => "both",
            },
            measures: Measures::new(diff, &change.costs, &change.ratios),
            code_changed: change.code_changed,
            significant: change.is_significant(),
            sigmas: verdict.map(|verdict| verdict.sigmas),
            net_percent: verdict.and_then(|verdict| verdict.net_percent),
            moved: moved.map(|it| MoveJson { count: it.count.round() as i64, with: &it.partner }),
            overheads: change.overheads.iter().map(|(kind, &it)| (&**kind, sides(it))).collect(),
            structure: change.structure.as_ref().map(|structure| StructureJson {
                instructions: sides(structure.instructions),
                main_loop: structure.main_loop(change.primary).map(|found| {
                    sides(found.sides.each_ref().map(|side| side.as_ref().map(|it| &*it.name)))
                }),
                loops: structure.loops.iter().map(PairedJson::new).collect(),
                blocks: structure.blocks.iter().map(PairedJson::new).collect(),
            }),
        }
    }
}

#[derive(Serialize)]
struct PairedJson<'a> {
    before: Option<PartJson<'a>>,
    after: Option<PartJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    edits: Vec<EditJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ir_edits: Vec<EditJson<'a>>,
}

#[derive(Serialize)]
struct PartJson<'a> {
    name: &'a str,
    depth: usize,
    costs: &'a Costs,
    instructions: usize,
    overheads: BTreeMap<&'a str, Cost>,
}

#[derive(Serialize)]
struct EditJson<'a> {
    kind: &'static str,
    offset: Option<u64>,
    text: &'a str,
}

impl<'a> PairedJson<'a> {
    fn new(paired: &'a Paired) -> Self {
        let part = |part: &'a Part| PartJson {
            name: &part.name,
            depth: part.depth,
            costs: &part.costs,
            instructions: part.instructions,
            overheads: part.overheads.iter().map(|(kind, &cost)| (&**kind, cost)).collect(),
        };
        let edit = |line: &'a Line| {
            let (kind, offset) = match line.edit {
                Edit::Kept => return None,
                Edit::Removed => ("removed", line.offsets[0]),
                Edit::Added => ("added", line.offsets[1]),
            };
            Some(EditJson { kind, offset, text: &line.text })
        };
        let [before, after] = paired.sides.each_ref().map(|side| side.as_ref().map(part));
        let edits = |lines: &'a [Line]| lines.iter().filter_map(edit).collect();
        Self { before, after, edits: edits(&paired.lines), ir_edits: edits(&paired.ir_lines) }
    }
}
